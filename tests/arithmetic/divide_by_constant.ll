; Division by a constant is a multiplication, exact up to the ends of the range.
; check-not sm -O0: div.
; check-not sm -O0: rem.

; The reciprocal fits 32 bits.
; run: @by_3(0xFFFFFFFF) == 0x55555555
; run: @by_3(2) == 0
define i32 @by_3(i32 %x) {
  ; check-once sm: mul.hi.u32
  ; check-not sm: add.
  %q = udiv i32 %x, 3
  ret i32 %q
}

; The reciprocal takes 33 bits.
; run: @by_7(0xFFFFFFFF) == 613566756
; run: @by_7(0xFFFFFFFB) == 613566755
define i32 @by_7(i32 %x) {
  %q = udiv i32 %x, 7
  ret i32 %q
}

; Halving first makes room for it.
; run: @by_14(0xFFFFFFFF) == 306783378
define i32 @by_14(i32 %x) {
  ; check-not sm: sub.
  %q = udiv i32 %x, 14
  ret i32 %q
}

; run: @by_most(0x80000001) == 1
; run: @by_most(0x80000000) == 0
define i32 @by_most(i32 %x) {
  ; check-not sm: mul.
  %q = udiv i32 %x, -2147483647
  ret i32 %q
}

; run: @byte_by_10(255) == 25
define i8 @byte_by_10(i8 %x) {
  ; check-not sm: mul.hi
  %q = udiv i8 %x, 10
  ret i8 %q
}

; run: @signed_by_minus_7(-2147483648) == 306783378
; run: @signed_by_minus_7(13) == -1
; run: @signed_by_minus_7(-6) == 0
define i32 @signed_by_minus_7(i32 %x) {
  %q = sdiv i32 %x, -7
  ret i32 %q
}

; run: @signed_by_8(-15) == -1
; run: @signed_by_8(-16) == -2
define i32 @signed_by_8(i32 %x) {
  ; check-not sm: mul.
  %q = sdiv i32 %x, 8
  ret i32 %q
}

; run: @signed_by_least(0x8000000000000000) == 1
; run: @signed_by_least(-1) == 0
define i64 @signed_by_least(i64 %x) {
  %q = sdiv i64 %x, -9223372036854775808
  ret i64 %q
}

; run: @remainder_of_long(0xFFFFFFFFFFFFFFFF) == 582344007
define i64 @remainder_of_long(i64 %x) {
  %r = urem i64 %x, 1000000007
  ret i64 %r
}

; run: @signed_remainder(-7) == -1
define i24 @signed_remainder(i24 %x) {
  %r = srem i24 %x, 3
  ret i24 %r
}

; run: @exactly(-36) == -3
define i32 @exactly(i32 %x) {
  ; check-not sm: mul.hi
  %q = sdiv exact i32 %x, 12
  ret i32 %q
}

; run: @wide_by_power_of_two(-17) == -1
define i128 @wide_by_power_of_two(i128 %x) {
  ; check-not sm: call
  %q = sdiv i128 %x, 16
  ret i128 %q
}
