; Division of integers of the type $I, which has $WIDTH bits: a multiple of 64, from 128 up.

; The leading 64 bits of a number with this many leading zeros.
define double @leading($I %x, $I %zeros) alwaysinline {
  %normal = shl $I %x, %zeros
  %top.wide = lshr $I %normal, sub ($I $WIDTH, $I 64)
  %top = trunc $I %top.wide to i64
  %leading = uitofp i64 %top to double
  ret double %leading
}

; Quotient and remainder. Each step estimates about 48 bits of the quotient in floating point, always too low.
define { $I, $I } @divide_unsigned($I %dividend, $I %any.divisor) {
entry:
  ; Division by zero is undefined, but should not hang.
  %is.zero = icmp eq $I %any.divisor, 0
  %one = zext i1 %is.zero to $I
  %divisor = or $I %any.divisor, %one
  %divisor.zeros = call $I @llvm.ctlz($I %divisor, i1 true)
  %divisor.leading = call double @leading($I %divisor, $I %divisor.zeros)
  ; 2^52 (1 - 2^-50), which outweighs the four roundings.
  %inverse = fdiv double 4503599627370492.0, %divisor.leading
  br label %test

test:
  %quotient = phi $I [ 0, %entry ], [ %more, %step ]
  %remainder = phi $I [ %dividend, %entry ], [ %less, %step ]
  %is.done = icmp ult $I %remainder, %divisor
  br i1 %is.done, label %done, label %step

step:
  %zeros = call $I @llvm.ctlz($I %remainder, i1 true)
  %leading = call double @leading($I %remainder, $I %zeros)
  %ratio = fmul double %leading, %inverse
  %estimate = fptoui double %ratio to i64
  %gap.wide = sub $I %divisor.zeros, %zeros
  %gap = trunc $I %gap.wide to i32
  %up = call i32 @llvm.usub.sat(i32 %gap, i32 52)
  %down = call i32 @llvm.usub.sat(i32 52, i32 %gap)
  %down.wide = zext i32 %down to i64
  %whole = lshr i64 %estimate, %down.wide
  %digit = call i64 @llvm.umax(i64 %whole, i64 1)
  %digit.wide = zext i64 %digit to $I
  %up.wide = zext i32 %up to $I
  %placed = shl $I %digit.wide, %up.wide
  %product = mul $I %divisor, %digit.wide
  %taken = shl $I %product, %up.wide
  %more = add $I %quotient, %placed
  %less = sub $I %remainder, %taken
  br label %test

done:
  %both = call { $I, $I } @llvm.build($I %quotient, $I %remainder)
  ret { $I, $I } %both
}

define $I @negated_if_negative($I %x, $I %sign) alwaysinline {
  %mask = ashr $I %sign, sub ($I $WIDTH, $I 1)
  %flipped = xor $I %x, %mask
  %result = sub $I %flipped, %mask
  ret $I %result
}

define { $I, $I } @divide_signed($I %dividend, $I %divisor) alwaysinline {
  %dividend.size = call $I @negated_if_negative($I %dividend, $I %dividend)
  %divisor.size = call $I @negated_if_negative($I %divisor, $I %divisor)
  %sizes = call { $I, $I } @divide_unsigned($I %dividend.size, $I %divisor.size)
  %quotient.size = extractvalue { $I, $I } %sizes, 0
  %remainder.size = extractvalue { $I, $I } %sizes, 1
  %signs = xor $I %dividend, %divisor
  %quotient = call $I @negated_if_negative($I %quotient.size, $I %signs)
  %remainder = call $I @negated_if_negative($I %remainder.size, $I %dividend)
  %both = call { $I, $I } @llvm.build($I %quotient, $I %remainder)
  ret { $I, $I } %both
}
