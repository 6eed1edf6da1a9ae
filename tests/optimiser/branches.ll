; Calls are inlined, short arms become selects, and a test that an earlier one settles goes.
; check-not sm: bra
; check-not sm: call
; check-not sm: 777

define internal i32 @clamp(i32 %x, i32 %low, i32 %high) {
entry:
  %under = icmp slt i32 %x, %low
  br i1 %under, label %end, label %next
next:
  %over = icmp sgt i32 %x, %high
  br i1 %over, label %cut, label %end
cut:
  br label %end
end:
  %result = phi i32 [ %low, %entry ], [ %x, %next ], [ %high, %cut ]
  ret i32 %result
}

; run: @byte(-4) == 0
; run: @byte(9) == 9
; run: @byte(300) == 255
define i32 @byte(i32 %x) {
  %clamped = call i32 @clamp(i32 %x, i32 0, i32 255)
  ret i32 %clamped
}

; run: @both(3, 4) == 7
; run: @both(3, 40) == 1
; run: @both(30, 4) == 1
define i32 @both(i32 %x, i32 %y) {
entry:
  %small = icmp ult i32 %x, 10
  br i1 %small, label %second, label %join
second:
  %also = icmp ult i32 %y, 10
  br label %join
join:
  %holds = phi i1 [ false, %entry ], [ %also, %second ]
  br i1 %holds, label %add, label %end
add:
  %sum = add i32 %x, %y
  br label %end
end:
  %result = phi i32 [ %sum, %add ], [ 1, %join ]
  ret i32 %result
}

; run: @settled(3) == 3
; run: @settled(30) == 1
define i32 @settled(i32 %x) {
entry:
  %small = icmp ult i32 %x, 10
  br i1 %small, label %again, label %end
again:
  %huge = icmp ugt i32 %x, 20
  %checked = select i1 %huge, i32 777, i32 %x
  br label %end
end:
  %result = phi i32 [ %checked, %again ], [ 1, %entry ]
  ret i32 %result
}
