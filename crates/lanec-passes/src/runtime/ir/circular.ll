; Circular functions of $T, and their inverses.

; The first 1,216 bits of 2/pi as one integer, lowest word first.
@two_over_pi = addrspace(4) constant [20 x i64] [
  i64 u0x56033046FC7B6BAB, i64 u0x6BFB5FB11F8D5D08, i64 u0x3D0739F78A5292EA, i64 u0x7527BAC7EBE5F17B,
  i64 u0x4F463F669E5FEA2D, i64 u0x6D367ECF27CB09B7, i64 u0xEF2F118B5A0A6D1F, i64 u0x1FF897FFDE05980F,
  i64 u0x9C845F8BBDF9283B, i64 u0x3991D639835339F4, i64 u0xE99C7026B45F7E41, i64 u0xE88235F52EBB4484,
  i64 u0xFE1DEB1CB129A73E, i64 u0x06492EEA09D1921C, i64 u0xB7246E3A424DD2E0, i64 u0xFE5163ABDEBBC561,
  i64 u0xDB6295993C439041, i64 u0xFC2757D1F534DDC0, i64 u0xA2F9836E4E441529, i64 u0x0000000000000000
]

; A large x >= 0 as n * pi/2 + (high + low), after Payne and Hanek. Of 2/pi it takes only a window: the bits above it
; give whole turns, and those below it are too small to count. The product has 190 bits after its point.
define { $T, $T, i32 } @reduce_large($T %x) {
  %bits = bitcast $T %x to $I
  %biased.wide = lshr $I %bits, $FRACTION
  %biased = call i32 @llvm.resize($I %biased.wide)
  %with.one = or $I %bits, shl ($I 1, $I $FRACTION)
  %significand = and $I %with.one, sub ($I shl ($I 2, $I $FRACTION), $I 1)
  %start = sub i32 add (i32 1026, i32 add (i32 $BIAS, i32 $FRACTION)), %biased
  %word = lshr i32 %start, 6
  %address = getelementptr i64, ptr addrspace(4) @two_over_pi, i32 %word
  %words = load i256, ptr addrspace(4) %address, align 8
  %within = and i32 %start, 63
  %within.wide = zext i32 %within to i256
  %aligned = lshr i256 %words, %within.wide
  %window = trunc i256 %aligned to i192
  %multiplier = zext $I %significand to i192
  %turns = mul i192 %window, %multiplier
  %upper = lshr i192 %turns, 64
  %fixed = trunc i192 %upper to i128
  %shifted = shl i128 %fixed, 2
  %fraction = ashr i128 %shifted, 2
  %whole = sub i128 %fixed, %fraction
  %n.wide = lshr i128 %whole, 126
  %n = trunc i128 %n.wide to i32

  %head = sitofp i128 %fraction to $T
  %taken = fptosi $T %head to i128
  %rest = sub i128 %fraction, %taken
  %tail = sitofp i128 %rest to $T
  %unit = call $T @power_of_two(i32 -126)
  %quarters = fmul $T %head, %unit
  %quarters.low = fmul $T %tail, %unit
  %product = call $T @product($T %quarters, $T $HALF_PI.0)
  %low = call $T @product_correction($T %quarters, $T %quarters.low, $T $HALF_PI.0, $T $HALF_PI.1, $T %product)
  %is.finite = fcmp olt $T %x, inf
  %high = select i1 %is.finite, $T %product, $T qnan
  %parts = call { $T, $T, i32 } @llvm.build($T %high, $T %low, i32 %n)
  ret { $T, $T, i32 } %parts
}

; |x| as n * pi/2 + (high + low), with high within about pi/4 of zero.
define { $T, $T, i32 } @reduce($T %signed) {
  %x = call $T @llvm.fabs($T %signed)
  %is.small = fcmp olt $T %x, $REDUCTION_LIMIT
  br i1 %is.small, label %small, label %large

large:
  %large.parts = call { $T, $T, i32 } @reduce_large($T %x)
  ret { $T, $T, i32 } %large.parts

small:
  %shifted = call $T @llvm.fma($T %x, $T 0.6366197723675814, $T $ROUNDER)
  %minus.n = fsub $T $ROUNDER, %shifted
  %shifted.bits = bitcast $T %shifted to $I
  %n = call i32 @llvm.resize($I %shifted.bits)
  %first = call $T @llvm.fma($T %minus.n, $T $HALF_PI.0, $T %x)
  %second = call $T @product($T %minus.n, $T $HALF_PI.1)
  %second.error = call $T @product_error($T %minus.n, $T $HALF_PI.1, $T %second)
  %third = call $T @llvm.fma($T %minus.n, $T $HALF_PI.2, $T %second.error)
  %high = fadd $T %first, %second
  %error = call $T @sum_error($T %first, $T %second, $T %high)
  %low = fadd $T %error, %third
  %parts = call { $T, $T, i32 } @llvm.build($T %high, $T %low, i32 %n)
  ret { $T, $T, i32 } %parts
}

; The sine of a reduced angle that is turned on by some right angles, as a head and a tail.
define { $T, $T } @sin_parts({ $T, $T, i32 } %angle, i32 %turn) alwaysinline {
  %r = extractvalue { $T, $T, i32 } %angle, 0
  %r.low = extractvalue { $T, $T, i32 } %angle, 1
  %n = extractvalue { $T, $T, i32 } %angle, 2
  %square = call $T @product($T %r, $T %r)

  %minus.half = fmul $T %r, -0.5
  %cos.head = call $T @llvm.fma($T %minus.half, $T %r, $T 1.0)
  %cos.taken = fsub $T 1.0, %cos.head
  %cos.error = call $T @llvm.fma($T %minus.half, $T %r, $T %cos.taken)
  %minus.r = fneg $T %r
  %cos.low = call $T @llvm.fma($T %minus.r, $T %r.low, $T %cos.error)
  %cos.series = call $T @llvm.series.cos($T %square)
  %fourth = fmul $T %square, %square
  %cos.tail = call $T @llvm.fma($T %fourth, $T %cos.series, $T %cos.low)

  %sin.low = fmul $T %r.low, %cos.head
  %sin.series = call $T @llvm.series.sin($T %square)
  %cube = fmul $T %square, %r
  %sin.tail = call $T @llvm.fma($T %cube, $T %sin.series, $T %sin.low)

  %quadrant = add i32 %n, %turn
  %is.odd = trunc i32 %quadrant to i1
  %head = select i1 %is.odd, $T %cos.head, $T %r
  %tail = select i1 %is.odd, $T %cos.tail, $T %sin.tail
  %half.turns = and i32 %quadrant, 2
  %is.negative = icmp ne i32 %half.turns, 0
  %signed.head = call $T @negated_if($T %head, i1 %is.negative)
  %signed.tail = call $T @negated_if($T %tail, i1 %is.negative)
  %parts = call { $T, $T } @llvm.build($T %signed.head, $T %signed.tail)
  ret { $T, $T } %parts
}

define $T @turned_sin($T %x, i32 %turn) alwaysinline {
  %angle = call { $T, $T, i32 } @reduce($T %x)
  %parts = call { $T, $T } @sin_parts({ $T, $T, i32 } %angle, i32 %turn)
  %head = extractvalue { $T, $T } %parts, 0
  %tail = extractvalue { $T, $T } %parts, 1
  %result = fadd $T %head, %tail
  ret $T %result
}

define $T @cos($T %x) {
  %result = call $T @turned_sin($T %x, i32 1)
  ret $T %result
}

define $T @sin($T %x) {
  %of.size = call $T @turned_sin($T %x, i32 0)
  %has.sign = call i1 @has_sign($T %x)
  %result = call $T @negated_if($T %of.size, i1 %has.sign)
  ret $T %result
}

define $T @tan($T %x) {
  %angle = call { $T, $T, i32 } @reduce($T %x)
  %sin = call { $T, $T } @sin_parts({ $T, $T, i32 } %angle, i32 0)
  %cos = call { $T, $T } @sin_parts({ $T, $T, i32 } %angle, i32 1)
  %sin.head = extractvalue { $T, $T } %sin, 0
  %sin.tail = extractvalue { $T, $T } %sin, 1
  %cos.head = extractvalue { $T, $T } %cos, 0
  %cos.tail = extractvalue { $T, $T } %cos, 1
  %of.size = call $T @quotient($T %sin.head, $T %sin.tail, $T %cos.head, $T %cos.tail)
  %has.sign = call i1 @has_sign($T %x)
  %result = call $T @negated_if($T %of.size, i1 %has.sign)
  ret $T %result
}

; The angle of the point (x, y), where each coordinate's size has a correction. For t, the smaller size over the
; larger, and c, the nearest of 0, 1/2 and 1, atan t is atan c + atan((t - c) / (1 + tc)).
define $T @angle($T %y, $T %y.low, $T %x, $T %x.low) alwaysinline {
  %x.size = call $T @llvm.fabs($T %x)
  %y.size = call $T @llvm.fabs($T %y)
  %is.steep = fcmp ogt $T %y.size, %x.size
  %n = select i1 %is.steep, $T %x.size, $T %y.size
  %n.low = select i1 %is.steep, $T %x.low, $T %y.low
  %d = select i1 %is.steep, $T %y.size, $T %x.size
  %d.low = select i1 %is.steep, $T %y.low, $T %x.low
  %ratio = fdiv $T %n, %d
  %are.equal = fcmp oeq $T %n, %d
  %are.zero = fcmp oeq $T %d, 0.0
  %equal.ratio = select i1 %are.zero, $T 0.0, $T 1.0
  %t = select i1 %are.equal, $T %equal.ratio, $T %ratio
  %t.residue = call $T @residue($T %n, $T %n.low, $T %d, $T %d.low, $T %t)
  %t.correction = fdiv $T %t.residue, %d
  %is.corrected = fcmp ord $T %t.correction, 0.0
  %t.low = select i1 %is.corrected, $T %t.correction, $T 0.0

  %is.small = fcmp olt $T %t, 0.25
  %is.middling = fcmp olt $T %t, 0.75
  %c.upper = select i1 %is.middling, $T 0.5, $T 1.0
  %c = select i1 %is.small, $T 0.0, $T %c.upper
  %anchor.upper = select i1 %is.middling, $T $ATAN_HALF.0, $T $QUARTER_PI.0
  %anchor = select i1 %is.small, $T 0.0, $T %anchor.upper
  %anchor.low.upper = select i1 %is.middling, $T $ATAN_HALF.1, $T $QUARTER_PI.1
  %anchor.low = select i1 %is.small, $T 0.0, $T %anchor.low.upper
  %above = fsub $T %t, %c
  %tc = fmul $T %t, %c
  %below = fadd $T 1.0, %tc
  %below.error = call $T @ordered_sum_error($T 1.0, $T %tc, $T %below)
  %below.low = call $T @llvm.fma($T %t.low, $T %c, $T %below.error)
  %inverse = fdiv arcp afn $T 1.0, %below
  %u = call $T @product($T %above, $T %inverse)
  %u.residue = call $T @residue($T %above, $T %t.low, $T %below, $T %below.low, $T %u)
  %u.low = fmul $T %u.residue, %inverse

  %square = fmul $T %u, %u
  %series = call $T @llvm.series.atan($T %square)
  %series.part = fmul $T %u, %series
  %higher = fsub $T %series.part, %u.low
  %lows = fadd $T %u.low, %anchor.low
  %tail = call $T @llvm.fma($T %square, $T %higher, $T %lows)
  %flat = fadd $T %anchor, %u
  %flat.error = call $T @ordered_sum_error($T %anchor, $T %u, $T %flat)
  %flat.low = fadd $T %tail, %flat.error

  ; That angle is measured from the nearest axis.
  %is.behind = call i1 @has_sign($T %x)
  %level.axis = select i1 %is.behind, $T 2.0, $T 0.0
  %right.angles = select i1 %is.steep, $T 1.0, $T %level.axis
  %axis = fmul $T %right.angles, $HALF_PI.0
  %is.backwards = xor i1 %is.behind, %is.steep
  %step = call $T @negated_if($T %flat, i1 %is.backwards)
  %step.low = call $T @negated_if($T %flat.low, i1 %is.backwards)
  %high = fadd $T %axis, %step
  %error = call $T @ordered_sum_error($T %axis, $T %step, $T %high)
  %low.part = call $T @llvm.fma($T %right.angles, $T $HALF_PI.1, $T %step.low)
  %low = fadd $T %low.part, %error
  %size = fadd $T %high, %low
  %result = call $T @llvm.copysign($T %size, $T %y)
  ret $T %result
}

define $T @atan2($T %y, $T %x) {
  %result = call $T @angle($T %y, $T 0.0, $T %x, $T 0.0)
  ret $T %result
}

define $T @atan($T %x) {
  %result = call $T @angle($T %x, $T 0.0, $T 1.0, $T 0.0)
  ret $T %result
}

; The square root of 1 - x^2, as a pair.
define { $T, $T } @other_side($T %x) alwaysinline {
  %minus.x = fneg $T %x
  %minus.square = call $T @product($T %minus.x, $T %x)
  %square.error = call $T @product_error($T %minus.x, $T %x, $T %minus.square)
  %rest = fadd $T 1.0, %minus.square
  %rest.error = call $T @ordered_sum_error($T 1.0, $T %minus.square, $T %rest)
  %rest.low = fadd $T %rest.error, %square.error
  %root = call $T @llvm.sqrt($T %rest)
  %residue = call $T @residue($T %rest, $T %rest.low, $T %root, $T 0.0, $T %root)
  %twice = fadd $T %root, %root
  %root.low = fdiv arcp afn $T %residue, %twice
  %parts = call { $T, $T } @llvm.build($T %root, $T %root.low)
  ret { $T, $T } %parts
}

define $T @asin($T %x) {
  %side = call { $T, $T } @other_side($T %x)
  %high = extractvalue { $T, $T } %side, 0
  %low = extractvalue { $T, $T } %side, 1
  %result = call $T @angle($T %x, $T 0.0, $T %high, $T %low)
  ret $T %result
}

define $T @acos($T %x) {
  %side = call { $T, $T } @other_side($T %x)
  %high = extractvalue { $T, $T } %side, 0
  %low = extractvalue { $T, $T } %side, 1
  %result = call $T @angle($T %high, $T %low, $T %x, $T 0.0)
  ret $T %result
}
