; Copies of a loop keep every way out of it, and the values that leave by each.

; run: @search(0) == 0
; run: @search(10) == 4
; run: @search(1000) == 1091
define i32 @search(i32 %limit) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %i.next, %step ]
  %total = phi i32 [ 0, %entry ], [ %total.next, %step ]
  %more = icmp ult i32 %i, 7
  br i1 %more, label %body, label %missed
body:
  %square = mul i32 %i, %i
  %found = icmp uge i32 %square, %limit
  br i1 %found, label %end, label %step
step:
  %total.next = add i32 %total, %square
  %i.next = add i32 %i, 1
  br label %test
missed:
  %marked = add i32 %total, 1000
  br label %end
end:
  %result = phi i32 [ %i, %body ], [ %marked, %missed ]
  ret i32 %result
}

; The factor that is asked for divides neither an unknown count nor 50.
; run: @asked(0) == 0
; run: @asked(5) == 58
; run: @asked(9) == 4916
define i32 @asked(i32 %n) {
entry:
  %count = and i32 %n, 63
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %i.next, %body ]
  %hash = phi i32 [ 0, %entry ], [ %hash.next, %body ]
  %more = icmp slt i32 %i, %count
  br i1 %more, label %body, label %end
body:
  %tripled = mul i32 %hash, 3
  %hash.next = add i32 %tripled, %i
  %i.next = add nsw i32 %i, 1
  br label %test, !llvm.loop !0
end:
  ret i32 %hash
}

; run: @uneven(2) == 2450
define i32 @uneven(i32 %x) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %i.next, %body ]
  %total = phi i32 [ 0, %entry ], [ %total.next, %body ]
  %term = mul i32 %i, %x
  %total.next = add i32 %total, %term
  %i.next = add i32 %i, 1
  %more = icmp ne i32 %i.next, 50
  br i1 %more, label %body, label %end, !llvm.loop !0
end:
  ret i32 %total.next
}

; The counter wraps before it meets its limit.
; run: @wrapping(1) == 8
define i32 @wrapping(i32 %x) {
entry:
  br label %body
body:
  %i = phi i32 [ 1, %entry ], [ %i.next, %body ]
  %total = phi i32 [ 0, %entry ], [ %total.next, %body ]
  %total.next = add i32 %total, %x
  %i.next = add i32 %i, 1610612736
  %more = icmp ne i32 %i.next, 1
  br i1 %more, label %body, label %end
end:
  ret i32 %total.next
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
