; A load takes the value of an earlier access only if nothing between them may write the same bytes.
; check-not sm: 12345

@cells = internal addrspace(1) global [4 x i32] zeroinitializer
@other = internal addrspace(1) global i32 0

; run: @overwritten(0, 5) == 5
; run: @overwritten(1, 5) == 7
define i32 @overwritten(i32 %index, i32 %x) {
  store i32 12345, ptr addrspace(1) @cells
  store i32 %x, ptr addrspace(1) @other
  store i32 7, ptr addrspace(1) @cells
  %bounded = and i32 %index, 3
  %at = getelementptr i32, ptr addrspace(1) @cells, i32 %bounded
  store i32 %x, ptr addrspace(1) %at
  %first = load i32, ptr addrspace(1) @cells
  ret i32 %first
}

; run: @one_arm(0) == 0x01020304
; run: @one_arm(1) == 0x0102FF04
define i32 @one_arm(i32 %flag) {
entry:
  store i32 u0x01020304, ptr addrspace(1) @cells
  %set = icmp ne i32 %flag, 0
  br i1 %set, label %write, label %end
write:
  store i8 -1, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @cells, i32 1)
  br label %end
end:
  %word = load i32, ptr addrspace(1) @cells
  ret i32 %word
}

; run: @narrow(0x1F0) == -16
define i32 @narrow(i32 %x) {
  %byte = trunc i32 %x to i8
  store i8 %byte, ptr addrspace(1) @cells
  %back = load i8, ptr addrspace(1) @cells
  %wide = sext i8 %back to i32
  ret i32 %wide
}

; The load of @other leaves the loop; that of the cell, which the loop writes, stays.
; run: @in_loop(0, 3) == 1
; run: @in_loop(4, 3) == 13
define i32 @in_loop(i32 %n, i32 %x) {
entry:
  %count = and i32 %n, 15
  store volatile i32 %x, ptr addrspace(1) @other
  store i32 1, ptr addrspace(1) @cells
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %i.next, %body ]
  %more = icmp ult i32 %i, %count
  br i1 %more, label %body, label %end
body:
  %step = load i32, ptr addrspace(1) @other
  %old = load i32, ptr addrspace(1) @cells
  %new = add i32 %old, %step
  store i32 %new, ptr addrspace(1) @cells
  %i.next = add i32 %i, 1
  br label %test
end:
  %last = load i32, ptr addrspace(1) @cells
  ret i32 %last
}
