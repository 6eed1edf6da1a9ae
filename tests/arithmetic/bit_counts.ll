; Trailing zeros and set bits, like leading zeros, need no branch for zero and no conversion of the count.
; check-not sm -O0: bra

; run: @trailing_as_i32(0) == 64
; run: @trailing_as_i32(0x10000000000) == 40
define i32 @trailing_as_i32(i64 %x) {
  ; check-not sm: cvt.
  %count = call i64 @llvm.cttz.i64(i64 %x, i1 false)
  %low = trunc i64 %count to i32
  ret i32 %low
}

; run: @trailing_of_short(0) == 16
; run: @trailing_of_short(0x8000) == 15
define i32 @trailing_of_short(i16 %x) {
  ; check-not sm: cvt.
  ; check-not sm: and.
  %count = call i16 @llvm.cttz.i16(i16 %x, i1 false)
  %wide = zext i16 %count to i32
  ret i32 %wide
}

; run: @population_as_i32(-1) == 64
define i32 @population_as_i32(i64 %x) {
  ; check-not sm: cvt.
  %count = call i64 @llvm.ctpop.i64(i64 %x)
  %low = trunc i64 %count to i32
  ret i32 %low
}

; run: @population_of_short(-1) == 16
define i32 @population_of_short(i16 %x) {
  ; check-not sm: cvt.
  ; check-not sm: and.
  %count = call i16 @llvm.ctpop.i16(i16 %x)
  %wide = zext i16 %count to i32
  ret i32 %wide
}

; run: @leading_of_odd_width(0) == 100
; run: @leading_of_odd_width(0x10000000000000000) == 35
define i100 @leading_of_odd_width(i100 %x) {
  %count = call i100 @llvm.ctlz.i100(i100 %x, i1 false)
  ret i100 %count
}
