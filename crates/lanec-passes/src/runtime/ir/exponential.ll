; Exponentials, logarithms, powers and hyperbolic functions, of the float type $T and in it.

; Beyond this limit every exponential is zero or infinite. A NaN stays one.
define $T @limited($T %x) alwaysinline {
  %size = call $T @llvm.fabs($T %x)
  %is.beyond = fcmp ogt $T %size, $EXP_LIMIT
  %limit = call $T @llvm.copysign($T $EXP_LIMIT, $T %x)
  %limited = select i1 %is.beyond, $T %limit, $T %x
  ret $T %limited
}

; e^(x + low) as (head + tail) * 2^k. With r = x - k ln 2, the head is 1 + r.
define { $T, $T, i32 } @exp_parts($T %x, $T %low) alwaysinline {
  ; Adding ROUNDER leaves the nearest whole number in the last bits.
  %shifted = call $T @llvm.fma($T %x, $T $LOG2_E.0, $T $ROUNDER)
  %minus.k = fsub $T $ROUNDER, %shifted
  %shifted.bits = bitcast $T %shifted to $I
  %rounder.bits = bitcast $T $ROUNDER to $I
  %k.wide = sub $I %shifted.bits, %rounder.bits
  %k = call i32 @llvm.resize($I %k.wide)
  %r = call $T @llvm.fma($T %minus.k, $T $LN_2.0, $T %x)
  %r.low = call $T @llvm.fma($T %minus.k, $T $LN_2.1, $T %low)
  %head = fadd $T 1.0, %r
  %head.error = call $T @ordered_sum_error($T 1.0, $T %r, $T %head)
  %series = call $T @llvm.series.exp($T %r)
  %square = fmul $T %r, %r
  %higher = call $T @llvm.fma($T %square, $T %series, $T %head.error)
  %estimate = fadd $T %head, %higher
  %tail = call $T @llvm.fma($T %r.low, $T %estimate, $T %higher)
  %parts = call { $T, $T, i32 } @llvm.build($T %head, $T %tail, i32 %k)
  ret { $T, $T, i32 } %parts
}

define $T @assemble({ $T, $T, i32 } %parts) alwaysinline {
  %head = extractvalue { $T, $T, i32 } %parts, 0
  %tail = extractvalue { $T, $T, i32 } %parts, 1
  %k = extractvalue { $T, $T, i32 } %parts, 2
  %sum = fadd $T %head, %tail
  %result = call $T @scale($T %sum, i32 %k)
  ret $T %result
}

define $T @exp($T %x) alwaysinline {
  %limited = call $T @limited($T %x)
  %parts = call { $T, $T, i32 } @exp_parts($T %limited, $T -0.0)
  %result = call $T @assemble({ $T, $T, i32 } %parts)
  ret $T %result
}

; e^(y * (log + log.low)).
define $T @exp_of_product($T %y, $T %log, $T %log.low) alwaysinline {
  %x = call $T @product($T %y, $T %log)
  %error = call $T @product_error($T %y, $T %log, $T %x)
  %low = call $T @llvm.fma($T %y, $T %log.low, $T %error)
  %limited = call $T @limited($T %x)
  %is.within = fcmp oeq $T %limited, %x
  %limited.low = select i1 %is.within, $T %low, $T 0.0
  %parts = call { $T, $T, i32 } @exp_parts($T %limited, $T %limited.low)
  %result = call $T @assemble({ $T, $T, i32 } %parts)
  ret $T %result
}

define $T @exp2($T %x) alwaysinline {
  %result = call $T @exp_of_product($T %x, $T $LN_2.0, $T $LN_2.1)
  ret $T %result
}

define $T @exp10($T %x) alwaysinline {
  %result = call $T @exp_of_product($T %x, $T $LN_10.0, $T $LN_10.1)
  ret $T %result
}

; e^x + sign * e^-x, halved, for x >= 0, in the form that exp_parts gives.
define { $T, $T, i32 } @hyperbolic_parts($T %x, $T %sign) alwaysinline {
  %size = call $T @llvm.fabs($T %x)
  %limited = call $T @limited($T %size)
  %minus = fneg $T %limited
  %up = call { $T, $T, i32 } @exp_parts($T %limited, $T -0.0)
  %down = call { $T, $T, i32 } @exp_parts($T %minus, $T -0.0)
  %up.head = extractvalue { $T, $T, i32 } %up, 0
  %up.tail = extractvalue { $T, $T, i32 } %up, 1
  %k = extractvalue { $T, $T, i32 } %up, 2
  %down.head = extractvalue { $T, $T, i32 } %down, 0
  %down.tail = extractvalue { $T, $T, i32 } %down, 1
  %capped = call i32 @llvm.umin(i32 %k, i32 40)
  %gap = mul i32 %capped, -2
  %power = call $T @power_of_two(i32 %gap)
  %weight = fmul $T %power, %sign
  %weighted = fmul $T %down.head, %weight
  %head = fadd $T %up.head, %weighted
  %error = call $T @sum_error($T %up.head, $T %weighted, $T %head)
  %tails = call $T @llvm.fma($T %down.tail, $T %weight, $T %up.tail)
  %tail = fadd $T %tails, %error
  %halved = sub i32 %k, 1
  %parts = call { $T, $T, i32 } @llvm.build($T %head, $T %tail, i32 %halved)
  ret { $T, $T, i32 } %parts
}

define $T @cosh($T %x) {
  %parts = call { $T, $T, i32 } @hyperbolic_parts($T %x, $T 1.0)
  %result = call $T @assemble({ $T, $T, i32 } %parts)
  ret $T %result
}

define $T @sinh($T %x) {
  %parts = call { $T, $T, i32 } @hyperbolic_parts($T %x, $T -1.0)
  %size = call $T @assemble({ $T, $T, i32 } %parts)
  %result = call $T @llvm.copysign($T %size, $T %x)
  ret $T %result
}

define $T @tanh($T %x) {
  %odd = call { $T, $T, i32 } @hyperbolic_parts($T %x, $T -1.0)
  %even = call { $T, $T, i32 } @hyperbolic_parts($T %x, $T 1.0)
  %odd.head = extractvalue { $T, $T, i32 } %odd, 0
  %odd.tail = extractvalue { $T, $T, i32 } %odd, 1
  %even.head = extractvalue { $T, $T, i32 } %even, 0
  %even.tail = extractvalue { $T, $T, i32 } %even, 1
  %size = call $T @quotient($T %odd.head, $T %odd.tail, $T %even.head, $T %even.tail)
  %result = call $T @llvm.copysign($T %size, $T %x)
  ret $T %result
}

; For x = m * 2^e with m near 1, and s = (m - 1) / (m + 1), log x is e ln 2 + 2 (s + s^3/3 + s^5/5 ...).
; Yields e ln 2 + 2s as a pair, and s as a pair.
define { $T, $T, $T, $T } @log_parts($T %x) alwaysinline {
  %is.subnormal = fcmp olt $T %x, $LEAST_NORMAL
  %lift = call $T @power_of_two(i32 $FRACTION)
  %lifted = fmul $T %x, %lift
  %normal = select i1 %is.subnormal, $T %lifted, $T %x
  %bits = bitcast $T %normal to $I
  %least.bits = bitcast $T 0.7071067811865476 to $I
  %above = sub $I %bits, %least.bits
  %e.wide = ashr $I %above, $FRACTION
  %e.field = shl $I %e.wide, $FRACTION
  %m.bits = sub $I %bits, %e.field
  %m = bitcast $I %m.bits to $T
  %e.lifted = call i32 @llvm.resize($I %e.wide)
  %excess = select i1 %is.subnormal, i32 $FRACTION, i32 0
  %e.whole = sub i32 %e.lifted, %excess
  %e = sitofp i32 %e.whole to $T

  %f = fsub $T %m, 1.0
  %denominator = fadd $T %m, 1.0
  %inverse = fdiv arcp afn $T 1.0, %denominator
  %s = call $T @product($T %f, $T %inverse)
  %residue.part = call $T @llvm.fma($T %s, $T -2.0, $T %f)
  %minus.s = fneg $T %s
  %residue = call $T @llvm.fma($T %minus.s, $T %f, $T %residue.part)
  %s.low = fmul $T %residue, %inverse

  %whole = call $T @product($T %e, $T $LN_2.0)
  %whole.error = call $T @product_error($T %e, $T $LN_2.0, $T %whole)
  %whole.low = call $T @llvm.fma($T %e, $T $LN_2.1, $T %whole.error)
  %twice = fadd $T %s, %s
  %high = fadd $T %whole, %twice
  %error = call $T @ordered_sum_error($T %whole, $T %twice, $T %high)
  %errors = fadd $T %error, %whole.low
  %low = call $T @llvm.fma($T %s.low, $T 2.0, $T %errors)
  %parts = call { $T, $T, $T, $T } @llvm.build($T %high, $T %low, $T %s, $T %s.low)
  ret { $T, $T, $T, $T } %parts
}

; The logarithm of zero, an infinity, a NaN or a negative number; of any other x, `ordinary`.
define $T @with_special_logs($T %x, $T %ordinary) alwaysinline {
  %is.finite = fcmp olt $T %x, inf
  %large = select i1 %is.finite, $T %ordinary, $T inf
  %is.zero = fcmp oeq $T %x, 0.0
  %small = select i1 %is.zero, $T -inf, $T qnan
  %is.positive = fcmp ogt $T %x, 0.0
  %result = select i1 %is.positive, $T %large, $T %small
  ret $T %result
}

; log x * (factor + factor.low).
define $T @scaled_log($T %x, $T %factor, $T %factor.low) alwaysinline {
  %parts = call { $T, $T, $T, $T } @log_parts($T %x)
  %high = extractvalue { $T, $T, $T, $T } %parts, 0
  %low = extractvalue { $T, $T, $T, $T } %parts, 1
  %s = extractvalue { $T, $T, $T, $T } %parts, 2
  %square = fmul $T %s, %s
  %cube = fmul $T %square, %s
  %series = call $T @llvm.series.log($T %square)
  %tail = call $T @llvm.fma($T %cube, $T %series, $T %low)
  %scaled.low = fmul $T %high, %factor.low
  %scaled.tail = call $T @llvm.fma($T %tail, $T %factor, $T %scaled.low)
  %ordinary = call $T @llvm.fma($T %high, $T %factor, $T %scaled.tail)
  %result = call $T @with_special_logs($T %x, $T %ordinary)
  ret $T %result
}

define $T @log($T %x) alwaysinline {
  %result = call $T @scaled_log($T %x, $T 1.0, $T 0.0)
  ret $T %result
}

define $T @log2($T %x) alwaysinline {
  %result = call $T @scaled_log($T %x, $T $LOG2_E.0, $T $LOG2_E.1)
  ret $T %result
}

define $T @log10($T %x) alwaysinline {
  %result = call $T @scaled_log($T %x, $T $LOG10_E.0, $T $LOG10_E.1)
  ret $T %result
}

; x^y, given e^(y log |x|).
define $T @with_special_powers($T %x, $T %y, $T %ordinary) alwaysinline {
  %x.size = call $T @llvm.fabs($T %x)
  %is.unit = fcmp oeq $T %x.size, 1.0
  %size = select i1 %is.unit, $T 1.0, $T %ordinary
  %y.whole = call $T @llvm.trunc($T %y)
  %is.whole = fcmp oeq $T %y.whole, %y
  %half = fmul $T %y, 0.5
  %half.whole = call $T @llvm.trunc($T %half)
  %is.not.even = fcmp one $T %half.whole, %half
  %is.odd = and i1 %is.whole, %is.not.even
  %has.sign = call i1 @has_sign($T %x)
  %is.negative = and i1 %is.odd, %has.sign
  %signed = call $T @negated_if($T %size, i1 %is.negative)
  %is.not.finite.negative = call i1 @llvm.is.fpclass($T %x, i32 999)
  %is.real = or i1 %is.whole, %is.not.finite.negative
  %real = select i1 %is.real, $T %signed, $T qnan
  %is.zeroth = fcmp oeq $T %y, 0.0
  %result = select i1 %is.zeroth, $T 1.0, $T %real
  ret $T %result
}

; The exponential magnifies the logarithm's error by as much as the exponent, so the cubic term is a pair too.
define $T @pow($T %x, $T %y) {
  %size = call $T @llvm.fabs($T %x)
  %parts = call { $T, $T, $T, $T } @log_parts($T %size)
  %linear = extractvalue { $T, $T, $T, $T } %parts, 0
  %linear.low = extractvalue { $T, $T, $T, $T } %parts, 1
  %s = extractvalue { $T, $T, $T, $T } %parts, 2
  %s.low = extractvalue { $T, $T, $T, $T } %parts, 3
  %square = call $T @product($T %s, $T %s)
  %square.low = call $T @product_correction($T %s, $T %s.low, $T %s, $T %s.low, $T %square)
  %cube = call $T @product($T %square, $T %s)
  %cube.low = call $T @product_correction($T %square, $T %square.low, $T %s, $T %s.low, $T %cube)
  %series = call $T @llvm.series.pow($T %square)
  %rest = call $T @product($T %series, $T %square)
  %factor = fadd $T $TWO_THIRDS.0, %rest
  %factor.error = call $T @ordered_sum_error($T $TWO_THIRDS.0, $T %rest, $T %factor)
  %factor.part = fadd $T %factor.error, $TWO_THIRDS.1
  %factor.low = call $T @llvm.fma($T %square.low, $T %series, $T %factor.part)
  %cubic = call $T @product($T %cube, $T %factor)
  %cubic.low = call $T @product_correction($T %cube, $T %cube.low, $T %factor, $T %factor.low, $T %cubic)
  %high = fadd $T %linear, %cubic
  %error = call $T @ordered_sum_error($T %linear, $T %cubic, $T %high)
  %lows = fadd $T %linear.low, %cubic.low
  %low = fadd $T %lows, %error
  %log = call $T @with_special_logs($T %size, $T %high)
  %ordinary = call $T @exp_of_product($T %y, $T %log, $T %low)
  %result = call $T @with_special_powers($T %x, $T %y, $T %ordinary)
  ret $T %result
}

; A float may lack the last bit of n, on which the sign hangs.
define $T @powi($T %x, i32 %n) alwaysinline {
  %x.size = call $T @llvm.fabs($T %x)
  %y = sitofp i32 %n to $T
  %size = call $T @pow($T %x.size, $T %y)
  %is.odd = trunc i32 %n to i1
  %has.sign = call i1 @has_sign($T %x)
  %is.negative = and i1 %is.odd, %has.sign
  %result = call $T @negated_if($T %size, i1 %is.negative)
  ret $T %result
}

; What `afn` allows of a float: the hardware's base-2 functions.

define $T @approximate_exp($T %x) alwaysinline {
  %scaled = fmul $T %x, $LOG2_E.0
  %result = call afn $T @llvm.exp2($T %scaled)
  ret $T %result
}

define $T @approximate_exp10($T %x) alwaysinline {
  %scaled = fmul $T %x, 3.321928094887362
  %result = call afn $T @llvm.exp2($T %scaled)
  ret $T %result
}

define $T @approximate_log($T %x) alwaysinline {
  %log2 = call afn $T @llvm.log2($T %x)
  %result = fmul $T %log2, $LN_2.0
  ret $T %result
}

define $T @approximate_log10($T %x) alwaysinline {
  %log2 = call afn $T @llvm.log2($T %x)
  %result = fmul $T %log2, 0.3010299956639812
  ret $T %result
}

define $T @approximate_pow($T %x, $T %y) alwaysinline {
  %size = call $T @llvm.fabs($T %x)
  %log2 = call afn $T @llvm.log2($T %size)
  %scaled = fmul $T %log2, %y
  %ordinary = call afn $T @llvm.exp2($T %scaled)
  %result = call $T @with_special_powers($T %x, $T %y, $T %ordinary)
  ret $T %result
}
