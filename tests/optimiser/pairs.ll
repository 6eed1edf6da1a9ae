; Scalar arithmetic on both halves of a register becomes packed arithmetic.
; check sm_80: mul.rn.f16x2
; check sm_80: add.rn.f16x2

; run: @scale(<half 1.0, half 2.0>, <half 3.0, half 4.0>) == <half 4.0, half 10.0>
define <2 x half> @scale(<2 x half> %x, <2 x half> %y) {
  %x0 = extractelement <2 x half> %x, i32 0
  %x1 = extractelement <2 x half> %x, i32 1
  %y0 = extractelement <2 x half> %y, i32 0
  %y1 = extractelement <2 x half> %y, i32 1
  %p0 = fmul half %x0, %y0
  %p1 = fmul half %x1, %y1
  %s0 = fadd half %p0, 1.0
  %s1 = fadd half %p1, 2.0
  %low = insertelement <2 x half> poison, half %s0, i32 0
  %both = insertelement <2 x half> %low, half %s1, i32 1
  ret <2 x half> %both
}

; The results need not be packed, if the operands are.
; run: @dot(<half 1.0, half 2.0>, <half 3.0, half 4.0>) == 11.0
define float @dot(<2 x half> %x, <2 x half> %y) {
  ; check-once sm_80: mul.rn.f16
  %x0 = extractelement <2 x half> %x, i32 0
  %x1 = extractelement <2 x half> %x, i32 1
  %y0 = extractelement <2 x half> %y, i32 0
  %y1 = extractelement <2 x half> %y, i32 1
  %p0 = fmul half %x0, %y0
  %p1 = fmul half %x1, %y1
  %w0 = fpext half %p0 to float
  %w1 = fpext half %p1 to float
  %sum = fadd float %w0, %w1
  ret float %sum
}
