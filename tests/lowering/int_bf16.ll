; Conversions between integers and bfloat. An integer must be rounded once, to nearest even. Going
; through a round-to-nearest float rounds twice, which is wrong for some values above 2^24.
; Right result: the values given with each function (bfloat results as bit patterns).
; check-not sm -O0: .local

; -2.75 gives -2.
; run: @bf16_to_s16(-2.75) == -2
define i16 @bf16_to_s16(bfloat %x) {
  ; check-once sm_90: cvt.
  %r = fptosi bfloat %x to i16
  ret i16 %r
}

; 40960.0 gives 40960.
; run: @bf16_to_u16(40960.0) == 40960
define i16 @bf16_to_u16(bfloat %x) {
  ; check-once sm_90: cvt.
  %r = fptoui bfloat %x to i16
  ret i16 %r
}

; -257 gives 0xC380 (-256).
; run: @s16_to_bf16(-257) == 0xC380
define bfloat @s16_to_bf16(i16 %x) {
  ; check-once sm_90: cvt.
  ; check sm_80: cvt.rn.f32.s32
  ; check-not sm_80: cvt.rz
  ; check-not sm_50 sm_75: .bf16
  %r = sitofp i16 %x to bfloat
  ret bfloat %r
}

; true gives 0x3F80 (1).
; run: @u1_to_bf16(true) == 0x3F80
define bfloat @u1_to_bf16(i1 %x) {
  %r = uitofp i1 %x to bfloat
  ret bfloat %r
}

; 255 gives 0x437F (255).
; run: @u8_to_bf16(255) == 0x437F
define bfloat @u8_to_bf16(i8 %x) {
  ; check-once sm_90: cvt.
  %r = uitofp i8 %x to bfloat
  ret bfloat %r
}

; 65535 gives 0x4780 (65536).
; run: @u16_to_bf16(65535) == 0x4780
define bfloat @u16_to_bf16(i16 %x) {
  ; check-once sm_90: cvt.
  %r = uitofp i16 %x to bfloat
  ret bfloat %r
}

; 16842753 gives 0x4B81 (16908288); rounding twice gives 0x4B80.
; run: @u32_to_bf16(16842753) == 0x4B81
define bfloat @u32_to_bf16(i32 %x) {
  ; check-once sm_90: cvt.
  %r = uitofp i32 %x to bfloat
  ret bfloat %r
}

; -16842753 gives 0xCB81; rounding twice gives 0xCB80.
; run: @s32_to_bf16(-16842753) == 0xCB81
define bfloat @s32_to_bf16(i32 %x) {
  ; check-once sm_90: cvt.
  %r = sitofp i32 %x to bfloat
  ret bfloat %r
}

; 2^40 + 2^32 + 1 gives 0x5381; rounding twice gives 0x5380.
; run: @u64_to_bf16(0x10100000001) == 0x5381
define bfloat @u64_to_bf16(i64 %x) {
  ; check-once sm_90: cvt.
  %r = uitofp i64 %x to bfloat
  ret bfloat %r
}
