; 64-bit arithmetic whose result is cut to 32 bits. It can be done in 32 bits unless the wide
; value is needed too.
; Right result: the values given with each function, for x = 0x1FFFFFFFF and y = 0x200000003.
; check-not sm -O0: .local

; Gives 0xFFFFFFFF, with no 64-bit operation.
; run: @or_narrow(0x1FFFFFFFF, 0x200000003) == 0xFFFFFFFF
define i32 @or_narrow(i64 %x, i64 %y) {
  ; check-not sm: 64
  %wide = or i64 %x, %y
  %low = trunc i64 %wide to i32
  ret i32 %low
}

; Gives 0xFFFFFFFF and stores 0x3FFFFFFFF. One 64-bit or serves both uses.
; run: @or_kept_wide(0x1FFFFFFFF, 0x200000003, -> [i64 0x3FFFFFFFF]) == 0xFFFFFFFF
define i32 @or_kept_wide(i64 %x, i64 %y, ptr %keep) {
  ; check-once sm: or.b64
  ; check-not sm: or.b32
  %wide = or i64 %x, %y
  store i64 %wide, ptr %keep
  %low = trunc i64 %wide to i32
  ret i32 %low
}

; Gives 0xFFFFFFFF, with no 64-bit operation.
; run: @add_or_narrow(0x1FFFFFFFF, 0x200000003) == 0xFFFFFFFF
define i32 @add_or_narrow(i64 %x, i64 %y) {
  ; check-not sm: 64
  %sum = add i64 %x, %y
  %wide = or i64 %sum, %x
  %low = trunc i64 %wide to i32
  ret i32 %low
}

; Gives 0xFFFFFFFF and stores 0x400000002. The add stays wide; the or need not.
; run: @add_kept_wide(0x1FFFFFFFF, 0x200000003, -> [i64 0x400000002]) == 0xFFFFFFFF
define i32 @add_kept_wide(i64 %x, i64 %y, ptr %keep) {
  ; check-once sm: add.s64
  ; check-not sm: add.s32
  ; check-once sm: or.b32
  %sum = add i64 %x, %y
  store i64 %sum, ptr %keep
  %wide = or i64 %sum, %x
  %low = trunc i64 %wide to i32
  ret i32 %low
}

; Gives 0xFFFFFFFD, with one 32-bit multiply.
; run: @mul_narrow(0x1FFFFFFFF, 0x200000003) == 0xFFFFFFFD
define i32 @mul_narrow(i64 %x, i64 %y) {
  ; check-once sm: mul.
  ; check sm: mul.lo.s32
  %wide = mul i64 %x, %y
  %low = trunc i64 %wide to i32
  ret i32 %low
}

; Gives 0xFFFFFFFD, with one 32-bit multiply.
; run: @mul128_narrow(0x1FFFFFFFF, 0x200000003) == 0xFFFFFFFD
define i32 @mul128_narrow(i128 %x, i128 %y) {
  ; check-once sm: mul.
  ; check sm: mul.lo.s32
  %wide = mul i128 %x, %y
  %low = trunc i128 %wide to i32
  ret i32 %low
}
