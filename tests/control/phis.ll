; Phis take their operands all at once, and only on their own edge.

; run: @swap(1, 2, 1) == 12
; run: @swap(1, 2, 2) == 21
; run: @swap(1, 2, 3) == 12
define i32 @swap(i32 %x, i32 %y, i8 %rounds) {
entry:
  br label %loop
loop:
  %a = phi i32 [ %x, %entry ], [ %b, %loop ]
  %b = phi i32 [ %y, %entry ], [ %a, %loop ]
  %left = phi i8 [ %rounds, %entry ], [ %fewer, %loop ]
  %fewer = add i8 %left, -1
  %again = icmp ne i8 %fewer, 0
  br i1 %again, label %loop, label %done
done:
  %tens = mul i32 %a, 10
  %both = add i32 %tens, %b
  ret i32 %both
}

; The exit wants the value from the start of the last round, not the one for the next.
; run: @value_before_the_step(5) == 4
define i8 @value_before_the_step(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %again = icmp ult i8 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i8 %i
}

; A cycle with two ways in.
; run: @irreducible(true) == 12
; run: @irreducible(false) == 10
define i32 @irreducible(i1 %c) {
entry:
  br i1 %c, label %one, label %two
one:
  %x = phi i32 [ 0, %entry ], [ %after_two, %two ]
  %after_one = add i32 %x, 1
  br label %two
two:
  %y = phi i32 [ 2, %entry ], [ %after_one, %one ]
  %after_two = add i32 %y, 2
  %again = icmp ult i32 %after_two, 10
  br i1 %again, label %one, label %done
done:
  ret i32 %after_two
}

; Folding the switch cuts off both ways into the cycle.
; run: @dead_cycle() == 5
define i32 @dead_cycle() {
entry:
  switch i32 2, label %one [ i32 1, label %two  i32 2, label %done ]
one:
  %x = phi i32 [ 0, %entry ], [ %after_two, %two ]
  br label %two
two:
  %y = phi i32 [ 1, %entry ], [ %x, %one ]
  %after_two = add i32 %y, 2
  %again = icmp ult i32 %after_two, 20
  br i1 %again, label %one, label %done
done:
  %result = phi i32 [ 5, %entry ], [ %after_two, %two ]
  ret i32 %result
}

; Where nothing can reach, a value may be made from itself.
; run: @unreachable_block(3) == 3
define i32 @unreachable_block(i32 %n) {
entry:
  br label %done
dead:
  %p = getelementptr i8, ptr %p, i64 1
  %x = load i32, ptr %p
  br i1 undef, label %dead, label %done
done:
  %result = phi i32 [ %n, %entry ], [ %x, %dead ]
  ret i32 %result
}

; The same, where only the last pass learns enough of the loop's phi to fold the switch.
; run: @cycle_that_dies_late(3) == 5
define i32 @cycle_that_dies_late(i8 %rounds) {
entry:
  br label %loop
loop:
  %even = phi i32 [ 0, %entry ], [ %doubled, %loop ]
  %left = phi i8 [ %rounds, %entry ], [ %fewer, %loop ]
  %wide = zext i8 %left to i32
  %doubled = shl i32 %wide, 2
  %fewer = lshr i8 %left, 1
  %more = icmp ne i8 %fewer, 0
  br i1 %more, label %loop, label %choose
choose:
  %low = and i32 %even, 3
  %start = mul i32 %wide, 7
  switch i32 %low, label %one [ i32 1, label %two  i32 0, label %done ]
one:
  %x = phi i32 [ 0, %choose ], [ %after_two, %two ]
  br label %two
two:
  %y = phi i32 [ 1, %choose ], [ %x, %one ]
  %after_two = add i32 %y, %start
  %again = icmp ult i32 %after_two, 20
  br i1 %again, label %one, label %done
done:
  %result = phi i32 [ 5, %choose ], [ %after_two, %two ]
  ret i32 %result
}
