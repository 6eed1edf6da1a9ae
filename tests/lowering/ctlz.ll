; Counting leading zeros at 16, 32 and 64 bits. PTX clz gives the operand width for zero, so no
; branch or select is needed.
; Right result: the values given with each function.
; check-not sm -O0: bra
; check-not sm -O0: selp
; check-not sm -O0: .local

declare i16 @llvm.ctlz.i16(i16, i1)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i64 @llvm.ctlz.i64(i64, i1)

; 1 gives 31; 0 gives 32.
; run: @clz32(1) == 31
; run: @clz32(0) == 32
define i32 @clz32(i32 %x) {
  %n = call i32 @llvm.ctlz.i32(i32 %x, i1 false)
  ret i32 %n
}

; 1 gives 31; 0 is not allowed.
; run: @clz32_nonzero(1) == 31
define i32 @clz32_nonzero(i32 %x) {
  %n = call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  ret i32 %n
}

; 1 gives 63; 0 gives 64.
; run: @clz64(1) == 63
; run: @clz64(0) == 64
define i64 @clz64(i64 %x) {
  %n = call i64 @llvm.ctlz.i64(i64 %x, i1 false)
  ret i64 %n
}

; 1 gives 63; 0 is not allowed.
; run: @clz64_nonzero(1) == 63
define i64 @clz64_nonzero(i64 %x) {
  %n = call i64 @llvm.ctlz.i64(i64 %x, i1 true)
  ret i64 %n
}

; 1 gives 63; 0 gives 64.
; run: @clz64_as_i32(1) == 63
; run: @clz64_as_i32(0) == 64
define i32 @clz64_as_i32(i64 %x) {
  ; check-once sm: clz.b64
  ; check-not sm: cvt.
  %n = call i64 @llvm.ctlz.i64(i64 %x, i1 false)
  %low = trunc i64 %n to i32
  ret i32 %low
}

; 1 gives 63; 0 is not allowed.
; run: @clz64_as_i32_nonzero(1) == 63
define i32 @clz64_as_i32_nonzero(i64 %x) {
  ; check-once sm: clz.b64
  ; check-not sm: cvt.
  %n = call i64 @llvm.ctlz.i64(i64 %x, i1 true)
  %low = trunc i64 %n to i32
  ret i32 %low
}

; 1 gives 15; 0 gives 16.
; run: @clz16(1) == 15
; run: @clz16(0) == 16
define i16 @clz16(i16 %x) {
  ; check-once sm: clz.b32
  ; check-once sm: add.s32
  ; check-not sm: or.
  %n = call i16 @llvm.ctlz.i16(i16 %x, i1 false)
  ret i16 %n
}

; 1 gives 15; 0 is not allowed.
; run: @clz16_nonzero(1) == 15
define i16 @clz16_nonzero(i16 %x) {
  %n = call i16 @llvm.ctlz.i16(i16 %x, i1 true)
  ret i16 %n
}

; 1 gives 15; 0 gives 16.
; run: @clz16_stored(1, -> [i16 15])
; run: @clz16_stored(0, -> [i16 16])
define void @clz16_stored(i16 %x, ptr %out) {
  %n = call i16 @llvm.ctlz.i16(i16 %x, i1 false)
  store i16 %n, ptr %out
  ret void
}

; 1 gives 15; 0 is not allowed.
; run: @clz16_stored_nonzero(1, -> [i16 15])
define void @clz16_stored_nonzero(i16 %x, ptr %out) {
  %n = call i16 @llvm.ctlz.i16(i16 %x, i1 true)
  store i16 %n, ptr %out
  ret void
}

; 0 gives 16 and 0x00FF gives 8, with no conversion after the count.
; run: @clz16_as_i32(0) == 16
; run: @clz16_as_i32(0x00FF) == 8
define i32 @clz16_as_i32(i16 %x) {
  ; check-not sm: cvt.
  ; check-not sm: and.
  %count = call i16 @llvm.ctlz.i16(i16 %x, i1 false)
  %wide = zext i16 %count to i32
  ret i32 %wide
}
