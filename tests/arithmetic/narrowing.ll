; 64-bit arithmetic is done in 32 bits when only those are wanted, or when the values are known to fit, and only then.

; run: @through_select_and_shift(true, 0x100000003, 0x200000005) == 24
define i32 @through_select_and_shift(i1 %c, i64 %x, i64 %y) {
  ; check-not sm: 64
  %chosen = select i1 %c, i64 %x, i64 %y
  %shifted = shl i64 %chosen, 3
  %low = trunc i64 %shifted to i32
  ret i32 %low
}

; run: @round_a_loop(0x100000002, 3) == 67
define i32 @round_a_loop(i64 %seed, i32 %rounds) {
  ; check-not sm: 64
entry:
  %limit = and i32 %rounds, 7
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %state = phi i64 [ %seed, %entry ], [ %stepped, %loop ]
  %scaled = mul i64 %state, 3
  %stepped = add i64 %scaled, 1
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done
done:
  %low = trunc i64 %stepped to i32
  ret i32 %low
}

; A shift to the right brings high bits down, so the product stays wide.
; run: @high_bits_come_down(0x80000000, 6) == 0x80000000
; run: @high_bits_come_down(0x80000000, 2) == 0x80000000
define i32 @high_bits_come_down(i64 %x, i64 %y) {
  ; check sm: mul.lo.s64
  %product = mul i64 %x, %y
  %shifted = lshr i64 %product, 1
  %low = trunc i64 %shifted to i32
  ret i32 %low
}

; An amount of 32 or more means nothing to a 32-bit shift.
; run: @shifted_out(1, 33) == 0
define i32 @shifted_out(i64 %x, i64 %by) {
  %amount = and i64 %by, 63
  %shifted = shl i64 %x, %amount
  %low = trunc i64 %shifted to i32
  ret i32 %low
}

; run: @unsigned_product(-1, -1) == 0xFFFFFFFE00000001
define i64 @unsigned_product(i32 %x, i32 %y) {
  ; check-once sm: mul.
  ; check sm: mul.wide.u32
  %a = zext i32 %x to i64
  %b = zext i32 %y to i64
  %product = mul i64 %a, %b
  ret i64 %product
}

; run: @signed_product(-2147483648, 3) == -6442450944
define i64 @signed_product(i32 %x, i16 %y) {
  ; check-once sm: mul.
  ; check sm: mul.wide.s32
  %a = sext i32 %x to i64
  %b = sext i16 %y to i64
  %product = mul i64 %a, %b
  ret i64 %product
}

; Neither widening multiply takes one factor of each kind.
; run: @mixed_product(-1, -1) == -4294967295
define i64 @mixed_product(i32 %x, i32 %y) {
  %a = zext i32 %x to i64
  %b = sext i32 %y to i64
  %product = mul i64 %a, %b
  ret i64 %product
}

; run: @small_quotient(0xFFFFFFFF, 2) == 0x7FFFFFFF
define i64 @small_quotient(i32 %x, i32 %y) {
  ; check sm: div.u32
  %a = zext i32 %x to i64
  %b = zext i32 %y to i64
  %q = udiv i64 %a, %b
  ret i64 %q
}

; Both operands fit 32 bits, but the quotient does not.
; run: @quotient_that_grows(-2147483648, -1) == 2147483648
define i64 @quotient_that_grows(i32 %x, i32 %y) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %q = sdiv i64 %a, %b
  ret i64 %q
}
