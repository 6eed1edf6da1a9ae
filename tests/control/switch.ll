; Switches on any width, with few cases or many.

; run: @truth(true) == 1
; run: @truth(false) == 2
define i32 @truth(i1 %c) {
entry:
  switch i1 %c, label %never [ i1 true, label %yes  i1 false, label %no ]
never:
  unreachable
yes:
  ret i32 1
no:
  ret i32 2
}

; The sum leaves a carry above the byte, which must not count.
; run: @dense(0xFF) == 10
; run: @dense(4) == 20
; run: @dense(5) == 0
; run: @dense(7) == 0
define i32 @dense(i8 %x) {
  ; check sm_80: brx.idx
entry:
  %next = add i8 %x, 1
  switch i8 %next, label %done [
    i8 0, label %even  i8 1, label %odd  i8 2, label %even  i8 3, label %odd
    i8 4, label %even  i8 5, label %odd  i8 7, label %odd
  ]
even:
  br label %done
odd:
  br label %done
done:
  %result = phi i32 [ 0, %entry ], [ 10, %even ], [ 20, %odd ]
  ret i32 %result
}

; run: @wide(-1) == 1
; run: @wide(0xFFFFFFFFFFFFFFFF) == 0
; run: @wide(0x10000000000000000) == 2
; run: @wide(0) == 2
define i32 @wide(i128 %x) {
entry:
  switch i128 %x, label %other [ i128 -1, label %ones  i128 0, label %done  i128 18446744073709551616, label %done ]
ones:
  br label %done
other:
  br label %done
done:
  %result = phi i32 [ 2, %entry ], [ 2, %entry ], [ 1, %ones ], [ 0, %other ]
  ret i32 %result
}
