; A product and a sum round once only where the IR allows it. Here x * x is 1 + 2^-11 + 2^-24, which no float holds.

; run: @strict(0x3F800800, 0xBF801000) == 0.0
define float @strict(float %x, float %y) {
  ; check-not sm: fma
  %product = fmul float %x, %x
  %sum = fadd float %product, %y
  ret float %sum
}

; run: @only_the_sum_allows_it(0x3F800800, 0xBF801000) == 0.0
define float @only_the_sum_allows_it(float %x, float %y) {
  %product = fmul float %x, %x
  %sum = fadd contract float %product, %y
  ret float %sum
}

; run: @allowed(3.0, 10.0) == 1.0
define float @allowed(float %x, float %y) {
  ; check sm: fma.rn.f32
  ; check-not sm: mul.
  %product = fmul contract float %x, %x
  %difference = fsub contract float %y, %product
  ret float %difference
}

; run: @demanded(0x3F800800, 0xBF801000) == 0x33800000
define float @demanded(float %x, float %y) {
  %sum = call float @llvm.fma.f32(float %x, float %x, float %y)
  ret float %sum
}
