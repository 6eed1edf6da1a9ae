; The functions of a float type $T whose results are exact, where $I is the integer type of the same width.

; 2^k, for a k that gives a normal number.
define $T @power_of_two(i32 %k) alwaysinline {
  %biased = add i32 %k, $BIAS
  %wide = call $I @llvm.resize(i32 %biased)
  %bits = shl $I %wide, $FRACTION
  %power = bitcast $I %bits to $T
  ret $T %power
}

; x * 2^k for an x near 1. The first step is exact, so a subnormal result is rounded once.
define $T @scale($T %x, i32 %k) alwaysinline {
  %half = ashr i32 %k, 1
  %rest = sub i32 %k, %half
  %first = call $T @power_of_two(i32 %half)
  %second = call $T @power_of_two(i32 %rest)
  %partial = fmul $T %x, %first
  %scaled = fmul $T %partial, %second
  ret $T %scaled
}

define { $T, i32 } @frexp($T %x) alwaysinline {
  %size = call $T @llvm.fabs($T %x)
  %is.subnormal = fcmp olt $T %size, $LEAST_NORMAL
  %lift = call $T @power_of_two(i32 $FRACTION)
  %lifted = fmul $T %x, %lift
  %normal = select i1 %is.subnormal, $T %lifted, $T %x
  %bits = bitcast $T %normal to $I
  %field = and $I %bits, $INFINITY_BITS
  %cleared = xor $I %bits, %field
  %half.bits = bitcast $T 0.5 to $I
  %fraction.bits = or $I %cleared, %half.bits
  %fraction = bitcast $I %fraction.bits to $T
  %biased.wide = lshr $I %field, $FRACTION
  %biased = call i32 @llvm.resize($I %biased.wide)
  %excess = select i1 %is.subnormal, i32 add (i32 $BIAS, i32 sub (i32 $FRACTION, i32 1)), i32 sub (i32 $BIAS, i32 1)
  %exponent = sub i32 %biased, %excess
  %is.zero = icmp eq $I %field, 0
  %is.infinite = icmp eq $I %field, $INFINITY_BITS
  %is.special = or i1 %is.zero, %is.infinite
  %first = select i1 %is.special, $T %x, $T %fraction
  %second = select i1 %is.special, i32 0, i32 %exponent
  %pair = call { $T, i32 } @llvm.build($T %first, i32 %second)
  ret { $T, i32 } %pair
}

; The caller has brought n within 2^20 of zero.
define $T @ldexp($T %x, i32 %n) alwaysinline {
  %parts = call { $T, i32 } @frexp($T %x)
  %fraction = extractvalue { $T, i32 } %parts, 0
  %exponent = extractvalue { $T, i32 } %parts, 1
  %sum = add i32 %exponent, %n
  %capped = call i32 @llvm.smin(i32 %sum, i32 add (i32 $BIAS, i32 2))
  %k = call i32 @llvm.smax(i32 %capped, i32 sub (i32 -2, i32 add (i32 $BIAS, i32 $FRACTION)))
  %result = call $T @scale($T %fraction, i32 %k)
  ret $T %result
}

; Long division of the significands, with almost a whole significand of quotient to a step. Each partial remainder
; lies within the divisor of zero and is a multiple of its last place, so one fused operation gives it exactly.
define $T @frem($T %x, $T %y) {
  %x.size = call $T @llvm.fabs($T %x)
  %y.size = call $T @llvm.fabs($T %y)
  %x.is.finite = fcmp olt $T %x.size, inf
  %y.is.nonzero = fcmp ogt $T %y.size, 0.0
  %is.valid = and i1 %x.is.finite, %y.is.nonzero
  %is.large = fcmp oge $T %x.size, %y.size
  %needs.work = and i1 %is.valid, %is.large
  br i1 %needs.work, label %start, label %trivial

trivial:
  %unchanged = select i1 %is.valid, $T %x, $T qnan
  ret $T %unchanged

start:
  %x.parts = call { $T, i32 } @frexp($T %x.size)
  %y.parts = call { $T, i32 } @frexp($T %y.size)
  %dividend = extractvalue { $T, i32 } %x.parts, 0
  %x.exponent = extractvalue { $T, i32 } %x.parts, 1
  %divisor = extractvalue { $T, i32 } %y.parts, 0
  %y.exponent = extractvalue { $T, i32 } %y.parts, 1
  %gap = sub i32 %x.exponent, %y.exponent
  %minus.inverse = fdiv arcp afn $T -1.0, %divisor
  br label %step

step:
  %partial = phi $T [ %dividend, %start ], [ %reduced, %step ]
  %left = phi i32 [ %gap, %start ], [ %still.left, %step ]
  %bits = call i32 @llvm.smin(i32 %left, i32 sub (i32 $FRACTION, i32 5))
  %still.left = sub i32 %left, %bits
  %power = call $T @power_of_two(i32 %bits)
  %shifted = fmul $T %partial, %power
  %estimate = fmul $T %shifted, %minus.inverse
  %minus.digit = call $T @llvm.rint($T %estimate)
  %reduced = call $T @llvm.fma($T %minus.digit, $T %divisor, $T %shifted)
  %is.done = icmp eq i32 %still.left, 0
  br i1 %is.done, label %finish, label %step

finish:
  %overshot = fcmp olt $T %reduced, 0.0
  %restored = fadd $T %reduced, %divisor
  %remainder = select i1 %overshot, $T %restored, $T %reduced
  %size = call $T @scale($T %remainder, i32 %y.exponent)
  %result = call $T @llvm.copysign($T %size, $T %x)
  ret $T %result
}
