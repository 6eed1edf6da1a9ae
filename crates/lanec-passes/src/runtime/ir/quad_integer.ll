; Conversions between fp128 and the integer type $I, which has $WIDTH bits: more than 256, and one to spare for a sign.

define fp128 @from_integer($I %x, i32 %mode) {
  %is.negative = icmp slt $I %x, 0
  %size = call $I @llvm.abs($I %x, i1 false)
  %zeros = call $I @llvm.ctlz($I %size, i1 false)
  %excess = call $I @llvm.usub.sat($I sub ($I $WIDTH, $I 256), $I %zeros)
  %leading.wide = lshr $I %size, %excess
  %back = shl $I %leading.wide, %excess
  %is.inexact = icmp ne $I %back, %size
  %sticky = zext i1 %is.inexact to i256
  %leading = trunc $I %leading.wide to i256
  %odd = or i256 %leading, %sticky
  %exponent = trunc $I %excess to i32
  %result = call fp128 @make(i1 %is.negative, i256 %odd, i32 %exponent, i32 %mode)
  ret fp128 %result
}

; Saturates at the integers whose size has this many bits.
define $I @to_integer(fp128 %x, i32 %bits, i1 %is.signed) {
  %parts = call { i128, i32 } @unpack(fp128 %x)
  %significand = extractvalue { i128, i32 } %parts, 0
  %exponent = extractvalue { i128, i32 } %parts, 1
  %minus.exponent = sub i32 0, %exponent
  %down.any = call i32 @llvm.smax(i32 %minus.exponent, i32 0)
  %down = call i32 @llvm.smin(i32 %down.any, i32 127)
  %down.wide = zext i32 %down to i128
  %whole = lshr i128 %significand, %down.wide
  %whole.wide = zext i128 %whole to $I
  %up = call i32 @llvm.smax(i32 %exponent, i32 0)
  %up.wide = zext i32 %up to $I
  %size = shl $I %whole.wide, %up.wide
  %minus.size = sub $I 0, %size
  %is.negative = call i1 @is_negative(fp128 %x)
  %ordinary = select i1 %is.negative, $I %minus.size, $I %size

  %bits.wide = zext i32 %bits to $I
  %least = shl $I -1, %bits.wide
  %greatest = xor $I %least, -1
  %limit = select i1 %is.negative, $I %least, $I %greatest
  %highest = add i32 %exponent, 112
  %room = call i32 @llvm.smin(i32 %bits, i32 16384)
  %fits = icmp slt i32 %highest, %room
  %limited = select i1 %fits, $I %ordinary, $I %limit
  %is.nan = call i1 @llvm.is.fpclass(fp128 %x, i32 3)
  %is.too.low = icmp ugt i1 %is.negative, %is.signed
  %is.zero = or i1 %is.nan, %is.too.low
  %result = select i1 %is.zero, $I 0, $I %limited
  ret $I %result
}
