; IEEE 754 binary128 in integer arithmetic. It is rare on a GPU, so this aims at being small: sums and products all go
; through one fused multiply-add. A rounding mode is 0 to nearest even, 1 toward zero, 2 down, 3 up, or 4 ties away.

define i1 @is_negative(fp128 %x) alwaysinline {
  %bits = bitcast fp128 %x to i128
  %sign = icmp slt i128 %bits, 0
  ret i1 %sign
}

define i1 @is_finite(fp128 %x) alwaysinline {
  %is.finite = call i1 @llvm.is.fpclass(fp128 %x, i32 504)
  ret i1 %is.finite
}

; A double of the same sign and kind (zero, finite, infinite or NaN), on which the hardware settles the special cases.
define double @stand_in(fp128 %x) alwaysinline {
  %is.zero = call i1 @llvm.is.fpclass(fp128 %x, i32 96)
  %is.nan = call i1 @llvm.is.fpclass(fp128 %x, i32 3)
  %is.finite = call i1 @is_finite(fp128 %x)
  %small = select i1 %is.zero, double 0.0, double 1.0
  %large = select i1 %is.nan, double qnan, double inf
  %size = select i1 %is.finite, double %small, double %large
  %minus = fneg double %size
  %is.negative = call i1 @is_negative(fp128 %x)
  %signed = select i1 %is.negative, double %minus, double %size
  ret double %signed
}

; The size of a finite x as significand * 2^exponent, with bit 112 set. Zero gets an exponent below all others.
define { i128, i32 } @unpack(fp128 %x) {
  %size = call fp128 @llvm.fabs(fp128 %x)
  %bits = bitcast fp128 %size to i128
  %field = lshr i128 %bits, 112
  %above.least = call i128 @llvm.usub.sat(i128 %field, i128 1)
  %excess = shl i128 %above.least, 112
  %raw = sub i128 %bits, %excess
  %zeros = call i128 @llvm.ctlz(i128 %raw, i1 false)
  %lift = sub i128 %zeros, 15
  %significand = shl i128 %raw, %lift
  %net.wide = sub i128 %above.least, %lift
  %net = trunc i128 %net.wide to i32
  %unbiased = sub i32 %net, 16494
  %is.zero = icmp eq i128 %bits, 0
  %exponent = select i1 %is.zero, i32 -100000, i32 %unbiased
  %parts = call { i128, i32 } @llvm.build(i128 %significand, i32 %exponent)
  ret { i128, i32 } %parts
}

; A right shift by any amount, whose last bit says whether anything was lost.
define i256 @shift_sticky(i256 %x, i32 %amount) alwaysinline {
  %capped = call i32 @llvm.umin(i32 %amount, i32 255)
  %wide = zext i32 %capped to i256
  %kept = lshr i256 %x, %wide
  %back = shl i256 %kept, %wide
  %is.inexact = icmp ne i256 %back, %x
  %sticky = zext i1 %is.inexact to i256
  %result = or i256 %kept, %sticky
  ret i256 %result
}

define i1 @rounds_outward(i1 %is.negative, i32 %mode) alwaysinline {
  %outward = select i1 %is.negative, i32 2, i32 3
  %result = icmp eq i32 %mode, %outward
  ret i1 %result
}

; The size x / 2^amount, rounded, for an amount of at least 2.
define i128 @shift_rounding(i1 %is.negative, i256 %x, i32 %amount, i32 %mode) alwaysinline {
  %less = sub i32 %amount, 2
  %quarters.wide = call i256 @shift_sticky(i256 %x, i32 %less)
  %quarters = trunc i256 %quarters.wide to i128
  %odd.bit = and i128 %quarters, 4
  %is.odd = icmp ne i128 %odd.bit, 0
  %to.even = select i1 %is.odd, i32 2, i32 1
  %is.outward = call i1 @rounds_outward(i1 %is.negative, i32 %mode)
  %directed = select i1 %is.outward, i32 3, i32 0
  %is.away = icmp eq i32 %mode, 4
  %not.even = select i1 %is.away, i32 2, i32 %directed
  %is.even = icmp eq i32 %mode, 0
  %bias = select i1 %is.even, i32 %to.even, i32 %not.even
  %bias.wide = zext i32 %bias to i128
  %biased = add i128 %quarters, %bias.wide
  %rounded = lshr i128 %biased, 2
  ret i128 %rounded
}

; The bits of size * 2^exponent in the format that has these widths.
define i128 @pack(i1 %is.negative, i256 %size, i32 %exponent, i32 %fraction.bits, i32 %exponent.bits, i32 %mode) noinline {
  %odd.size = or i256 %size, 1
  %zeros.wide = call i256 @llvm.ctlz(i256 %odd.size, i1 true)
  %normal = shl i256 %size, %zeros.wide
  %zeros = trunc i256 %zeros.wide to i32
  %limit = shl i32 1, %exponent.bits
  %all.ones = sub i32 %limit, 1
  %bias = lshr i32 %all.ones, 1
  %lowest = sub i32 %exponent, %zeros
  %highest = add i32 %lowest, 255
  %biased = add i32 %highest, %bias
  %clamped = call i32 @llvm.smax(i32 %biased, i32 1)
  %shortfall = sub i32 %clamped, %biased
  %spare = sub i32 255, %fraction.bits
  %dropped = add i32 %spare, %shortfall
  ; A little room above lets a number far below the least be shifted out whole.
  %roomy = call i256 @shift_sticky(i256 %normal, i32 2)
  %amount = sub i32 %dropped, 2
  %significand = call i128 @shift_rounding(i1 %is.negative, i256 %roomy, i32 %amount, i32 %mode)

  ; The significand's leading bit, and any carry out of it, add to the exponent.
  %place = zext i32 %fraction.bits to i128
  %field = sub i32 %clamped, 1
  %field.wide = zext i32 %field to i128
  %placed = shl i128 %field.wide, %place
  %ordinary = add i128 %placed, %significand
  %all.ones.wide = zext i32 %all.ones to i128
  %infinity = shl i128 %all.ones.wide, %place
  %is.outward = call i1 @rounds_outward(i1 %is.negative, i32 %mode)
  %direction = and i32 %mode, 3
  %is.nearest = icmp eq i32 %direction, 0
  %reaches.infinity = or i1 %is.outward, %is.nearest
  %greatest = sub i128 %infinity, 1
  %too.large = select i1 %reaches.infinity, i128 %infinity, i128 %greatest
  %overflows = icmp sge i32 %biased, %all.ones
  %nonzero = select i1 %overflows, i128 %too.large, i128 %ordinary
  %is.zero = icmp eq i256 %size, 0
  %unsigned = select i1 %is.zero, i128 0, i128 %nonzero
  %sign.field = select i1 %is.negative, i32 %limit, i32 0
  %sign.wide = zext i32 %sign.field to i128
  %sign = shl i128 %sign.wide, %place
  %bits = or i128 %unsigned, %sign
  ret i128 %bits
}

define fp128 @make(i1 %is.negative, i256 %size, i32 %exponent, i32 %mode) alwaysinline {
  %bits = call i128 @pack(i1 %is.negative, i256 %size, i32 %exponent, i32 112, i32 15, i32 %mode)
  %result = bitcast i128 %bits to fp128
  ret fp128 %result
}

; An infinity or a NaN, from a double that is one.
define fp128 @non_finite(double %x) alwaysinline {
  %is.nan = fcmp uno double %x, %x
  %is.negative = fcmp olt double %x, 0.0
  %infinity = select i1 %is.negative, fp128 -inf, fp128 inf
  %result = select i1 %is.nan, fp128 qnan, fp128 %infinity
  ret fp128 %result
}

define fp128 @extend(double %x) {
  %bits = bitcast double %x to i64
  %is.negative = icmp slt i64 %bits, 0
  %size.bits = and i64 %bits, 9223372036854775807
  %field = lshr i64 %size.bits, 52
  %above.least = call i64 @llvm.usub.sat(i64 %field, i64 1)
  %excess = shl i64 %above.least, 52
  %significand = sub i64 %size.bits, %excess
  %size = zext i64 %significand to i256
  %net = trunc i64 %above.least to i32
  %exponent = sub i32 %net, 1074
  %finite = call fp128 @make(i1 %is.negative, i256 %size, i32 %exponent, i32 0)
  %special = call fp128 @non_finite(double %x)
  %is.finite = icmp ne i64 %field, 2047
  %result = select i1 %is.finite, fp128 %finite, fp128 %special
  ret fp128 %result
}

; The bits of x in a narrower format.
define i64 @truncate(fp128 %x, i32 %fraction.bits, i32 %exponent.bits, i32 %mode) {
  %is.negative = call i1 @is_negative(fp128 %x)
  %parts = call { i128, i32 } @unpack(fp128 %x)
  %significand = extractvalue { i128, i32 } %parts, 0
  %exponent = extractvalue { i128, i32 } %parts, 1
  %size = zext i128 %significand to i256
  ; An infinity or a NaN overflows, and then gets its quiet bit.
  %is.finite = call i1 @is_finite(fp128 %x)
  %rounding = select i1 %is.finite, i32 %mode, i32 0
  %wide = call i128 @pack(i1 %is.negative, i256 %size, i32 %exponent, i32 %fraction.bits, i32 %exponent.bits, i32 %rounding)
  %bits = trunc i128 %wide to i64
  %is.nan = call i1 @llvm.is.fpclass(fp128 %x, i32 3)
  %nan = zext i1 %is.nan to i64
  %place = zext i32 %fraction.bits to i64
  %above.quiet = shl i64 %nan, %place
  %quiet = lshr i64 %above.quiet, 1
  %result = or i64 %bits, %quiet
  ret i64 %result
}

define fp128 @fma(fp128 %a, fp128 %b, fp128 %c) noinline {
  %a.stand.in = call double @stand_in(fp128 %a)
  %b.stand.in = call double @stand_in(fp128 %b)
  %c.stand.in = call double @stand_in(fp128 %c)
  %stand.in = call double @llvm.fma(double %a.stand.in, double %b.stand.in, double %c.stand.in)
  %is.finite = call i1 @llvm.is.fpclass(double %stand.in, i32 504)
  br i1 %is.finite, label %finite, label %special

special:
  %non.finite = call fp128 @non_finite(double %stand.in)
  ret fp128 %non.finite

finite:
  %a.parts = call { i128, i32 } @unpack(fp128 %a)
  %b.parts = call { i128, i32 } @unpack(fp128 %b)
  %c.parts = call { i128, i32 } @unpack(fp128 %c)
  %a.significand = extractvalue { i128, i32 } %a.parts, 0
  %b.significand = extractvalue { i128, i32 } %b.parts, 0
  %c.significand = extractvalue { i128, i32 } %c.parts, 0
  %a.exponent = extractvalue { i128, i32 } %a.parts, 1
  %b.exponent = extractvalue { i128, i32 } %b.parts, 1
  %c.exponent = extractvalue { i128, i32 } %c.parts, 1
  %a.wide = zext i128 %a.significand to i256
  %b.wide = zext i128 %b.significand to i256
  %c.wide = zext i128 %c.significand to i256

  ; Both terms reach up to bit 253. Bits are lost from one only if it is too small to cancel the other.
  %exact = mul i256 %a.wide, %b.wide
  %product = shl i256 %exact, 28
  %exponents = add i32 %a.exponent, %b.exponent
  %product.exponent = sub i32 %exponents, 28
  %addend = shl i256 %c.wide, 141
  %addend.exponent = sub i32 %c.exponent, 141
  %exponent = call i32 @llvm.smax(i32 %product.exponent, i32 %addend.exponent)
  %product.gap = sub i32 %exponent, %product.exponent
  %addend.gap = sub i32 %exponent, %addend.exponent
  %first = call i256 @shift_sticky(i256 %product, i32 %product.gap)
  %second = call i256 @shift_sticky(i256 %addend, i32 %addend.gap)

  %a.is.negative = call i1 @is_negative(fp128 %a)
  %b.is.negative = call i1 @is_negative(fp128 %b)
  %c.is.negative = call i1 @is_negative(fp128 %c)
  %product.is.negative = xor i1 %a.is.negative, %b.is.negative
  %signs.differ = xor i1 %product.is.negative, %c.is.negative
  %minus.second = sub i256 0, %second
  %signed.second = select i1 %signs.differ, i256 %minus.second, i256 %second
  %sum = add i256 %first, %signed.second
  %size = call i256 @llvm.abs(i256 %sum, i1 false)
  %flips = icmp slt i256 %sum, 0
  %nonzero.is.negative = xor i1 %product.is.negative, %flips
  %zero.is.negative = and i1 %product.is.negative, %c.is.negative
  %is.zero = icmp eq i256 %sum, 0
  %is.negative = select i1 %is.zero, i1 %zero.is.negative, i1 %nonzero.is.negative
  %result = call fp128 @make(i1 %is.negative, i256 %size, i32 %exponent, i32 0)
  ret fp128 %result
}

define fp128 @fadd(fp128 %a, fp128 %b) alwaysinline {
  %sum = call fp128 @fma(fp128 %a, fp128 1.0, fp128 %b)
  ret fp128 %sum
}

define fp128 @fsub(fp128 %a, fp128 %b) alwaysinline {
  %difference = call fp128 @fma(fp128 %b, fp128 -1.0, fp128 %a)
  ret fp128 %difference
}

define fp128 @fmul(fp128 %a, fp128 %b) alwaysinline {
  %product = call fp128 @fma(fp128 %a, fp128 %b, fp128 -0.0)
  ret fp128 %product
}

define fp128 @fmuladd(fp128 %a, fp128 %b, fp128 %c) alwaysinline {
  %product = call fp128 @fmul(fp128 %a, fp128 %b)
  %sum = call fp128 @fadd(fp128 %product, fp128 %c)
  ret fp128 %sum
}

define fp128 @canonicalize(fp128 %x) alwaysinline {
  %is.nan = call i1 @llvm.is.fpclass(fp128 %x, i32 3)
  %result = select i1 %is.nan, fp128 qnan, fp128 %x
  ret fp128 %result
}

define fp128 @fdiv(fp128 %a, fp128 %b) noinline {
  %a.stand.in = call double @stand_in(fp128 %a)
  %b.stand.in = call double @stand_in(fp128 %b)
  %stand.in = fdiv double %a.stand.in, %b.stand.in
  %is.ordinary = call i1 @llvm.is.fpclass(double %stand.in, i32 264)
  br i1 %is.ordinary, label %ordinary, label %special

special:
  %extended = call fp128 @extend(double %stand.in)
  ret fp128 %extended

ordinary:
  %a.parts = call { i128, i32 } @unpack(fp128 %a)
  %b.parts = call { i128, i32 } @unpack(fp128 %b)
  %a.significand = extractvalue { i128, i32 } %a.parts, 0
  %b.significand = extractvalue { i128, i32 } %b.parts, 0
  %a.exponent = extractvalue { i128, i32 } %a.parts, 1
  %b.exponent = extractvalue { i128, i32 } %b.parts, 1
  %a.wide = zext i128 %a.significand to i256
  %dividend = shl i256 %a.wide, 128
  %divisor = zext i128 %b.significand to i256
  %quotient = udiv i256 %dividend, %divisor
  %remainder = urem i256 %dividend, %divisor
  %is.inexact = icmp ne i256 %remainder, 0
  %sticky = zext i1 %is.inexact to i256
  %size = or i256 %quotient, %sticky
  %difference = sub i32 %a.exponent, %b.exponent
  %exponent = sub i32 %difference, 128
  %is.negative = fcmp olt double %stand.in, 0.0
  %result = call fp128 @make(i1 %is.negative, i256 %size, i32 %exponent, i32 0)
  ret fp128 %result
}

; One bit of the root to a step.
define fp128 @sqrt(fp128 %x) noinline {
  %is.ordinary = call i1 @llvm.is.fpclass(fp128 %x, i32 384)
  br i1 %is.ordinary, label %start, label %special

special:
  %is.own.root = call i1 @llvm.is.fpclass(fp128 %x, i32 608)
  %unchanged = select i1 %is.own.root, fp128 %x, fp128 qnan
  ret fp128 %unchanged

start:
  %parts = call { i128, i32 } @unpack(fp128 %x)
  %significand = extractvalue { i128, i32 } %parts, 0
  %x.exponent = extractvalue { i128, i32 } %parts, 1
  %is.odd = trunc i32 %x.exponent to i1
  %lift = select i1 %is.odd, i256 121, i256 120
  %wide = zext i128 %significand to i256
  %square = shl i256 %wide, %lift
  br label %step

step:
  %rest = phi i256 [ %square, %start ], [ %next.rest, %step ]
  %root = phi i256 [ 0, %start ], [ %next.root, %step ]
  %bit = phi i256 [ u0x10000000000000000000000000000000000000000000000000000000000, %start ], [ %next.bit, %step ]
  %trial = or i256 %root, %bit
  %fits = icmp uge i256 %rest, %trial
  %taken = select i1 %fits, i256 %trial, i256 0
  %next.rest = sub i256 %rest, %taken
  %halved = lshr i256 %root, 1
  %gained = select i1 %fits, i256 %bit, i256 0
  %next.root = or i256 %halved, %gained
  %next.bit = lshr i256 %bit, 2
  %is.done = icmp eq i256 %next.bit, 0
  br i1 %is.done, label %finish, label %step

finish:
  %is.inexact = icmp ne i256 %next.rest, 0
  %sticky = zext i1 %is.inexact to i256
  %size = or i256 %next.root, %sticky
  %half = ashr i32 %x.exponent, 1
  %exponent = sub i32 %half, 60
  %result = call fp128 @make(i1 false, i256 %size, i32 %exponent, i32 0)
  ret fp128 %result
}

define fp128 @round(fp128 %x, i32 %mode) {
  %is.negative = call i1 @is_negative(fp128 %x)
  %parts = call { i128, i32 } @unpack(fp128 %x)
  %significand = extractvalue { i128, i32 } %parts, 0
  %exponent = extractvalue { i128, i32 } %parts, 1
  %wide = zext i128 %significand to i256
  %quadrupled = shl i256 %wide, 2
  %amount = sub i32 2, %exponent
  %whole = call i128 @shift_rounding(i1 %is.negative, i256 %quadrupled, i32 %amount, i32 %mode)
  %size = zext i128 %whole to i256
  %rounded = call fp128 @make(i1 %is.negative, i256 %size, i32 0, i32 0)
  %quiet = call fp128 @canonicalize(fp128 %x)
  %has.fraction = icmp slt i32 %exponent, 0
  %result = select i1 %has.fraction, fp128 %rounded, fp128 %quiet
  ret fp128 %result
}

; An integer that is ordered as the floats are, with -0 just below +0.
define i128 @rank(fp128 %x) alwaysinline {
  %bits = bitcast fp128 %x to i128
  %sign = ashr i128 %bits, 127
  %mask = lshr i128 %sign, 1
  %rank = xor i128 %bits, %mask
  ret i128 %rank
}

; A predicate has a bit each for equal, greater, less and unordered.
define i1 @fcmp(fp128 %a, fp128 %b, i32 %predicate) alwaysinline {
  %a.rank = call i128 @rank(fp128 %a)
  %b.rank = call i128 @rank(fp128 %b)
  %is.less = icmp slt i128 %a.rank, %b.rank
  %unequal = select i1 %is.less, i32 4, i32 2
  %are.same = icmp eq i128 %a.rank, %b.rank
  %a.is.zero = call i1 @llvm.is.fpclass(fp128 %a, i32 96)
  %b.is.zero = call i1 @llvm.is.fpclass(fp128 %b, i32 96)
  %are.zero = and i1 %a.is.zero, %b.is.zero
  %are.equal = or i1 %are.same, %are.zero
  %ordered = select i1 %are.equal, i32 1, i32 %unequal
  %a.is.nan = call i1 @llvm.is.fpclass(fp128 %a, i32 3)
  %b.is.nan = call i1 @llvm.is.fpclass(fp128 %b, i32 3)
  %are.unordered = or i1 %a.is.nan, %b.is.nan
  %order = select i1 %are.unordered, i32 8, i32 %ordered
  %common = and i32 %order, %predicate
  %holds = icmp ne i32 %common, 0
  ret i1 %holds
}

define fp128 @extreme(fp128 %a, fp128 %b, i1 %wants.greater, i1 %wants.nan) alwaysinline {
  %a.rank = call i128 @rank(fp128 %a)
  %b.rank = call i128 @rank(fp128 %b)
  %is.less = icmp slt i128 %a.rank, %b.rank
  %by.order = xor i1 %is.less, %wants.greater
  %a.is.nan = call i1 @llvm.is.fpclass(fp128 %a, i32 3)
  %b.is.nan = call i1 @llvm.is.fpclass(fp128 %b, i32 3)
  %by.nan = icmp eq i1 %a.is.nan, %wants.nan
  %has.nan = or i1 %a.is.nan, %b.is.nan
  %takes.a = select i1 %has.nan, i1 %by.nan, i1 %by.order
  %chosen = select i1 %takes.a, fp128 %a, fp128 %b
  %result = call fp128 @canonicalize(fp128 %chosen)
  ret fp128 %result
}
