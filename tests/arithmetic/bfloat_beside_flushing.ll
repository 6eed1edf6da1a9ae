; A function that flushes subnormal floats still keeps subnormal bfloats.

; run: @quotient(0x0040, 0x4000) == 0x0020
; run: @quotient(0x0080, 0xC080) == 0x8020
; run: @quotient(0x0003, 0x4000) == 0x0002
; run: @quotient(0x0001, 0x0002) == 0x3F00
; run: @quotient(0x4040, 0x4000) == 0x3FC0
define i16 @quotient(i16 %a, i16 %b) #0 {
  %x = bitcast i16 %a to bfloat
  %y = bitcast i16 %b to bfloat
  %z = fdiv bfloat %x, %y
  %c = bitcast bfloat %z to i16
  ret i16 %c
}

; run: @sum(0x007F, 0x0001) == 0x0080
; run: @sum(0x8003, 0x0001) == 0x8002
define i16 @sum(i16 %a, i16 %b) #0 {
  %x = bitcast i16 %a to bfloat
  %y = bitcast i16 %b to bfloat
  %z = fadd bfloat %x, %y
  %c = bitcast bfloat %z to i16
  ret i16 %c
}

; run: @remainder(0x0007, 0x0004) == 0x0003
define i16 @remainder(i16 %a, i16 %b) #0 {
  %x = bitcast i16 %a to bfloat
  %y = bitcast i16 %b to bfloat
  %z = frem bfloat %x, %y
  %c = bitcast bfloat %z to i16
  ret i16 %c
}

; run: @fused(0x0003, 0x4000) == 0x0009
define i16 @fused(i16 %a, i16 %b) #0 {
  %x = bitcast i16 %a to bfloat
  %y = bitcast i16 %b to bfloat
  %z = call bfloat @llvm.fma.bf16(bfloat %x, bfloat %y, bfloat %x)
  %c = bitcast bfloat %z to i16
  ret i16 %c
}

; run: @widened(0x8001) == 0xB7A0000000000000
define i64 @widened(i16 %a) #0 {
  %x = bitcast i16 %a to bfloat
  %wide = fpext bfloat %x to double
  %bits = bitcast double %wide to i64
  ret i64 %bits
}

attributes #0 = { "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
