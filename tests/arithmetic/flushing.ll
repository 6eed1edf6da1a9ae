; Subnormal floats count as zero only in a function that says so, in the words of any version.
target triple = "nvptx64-nvidia-cuda"

; run: @kept(0x00000001, 0x00000002) == 0x00000003
define float @kept(float %x, float %y) {
  ; check-not -O0: .ftz
  %sum = fadd float %x, %y
  ret float %sum
}

define float @flushed(float %x, float %y) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  ; check -O0: add.rn.ftz.f32
  %sum = fadd float %x, %y
  ret float %sum
}

define float @flushed_by_llvm_10(float %x, float %y) "nvptx-f32ftz"="true" {
  ; check -O0: add.rn.ftz.f32
  %sum = fadd float %x, %y
  ret float %sum
}
