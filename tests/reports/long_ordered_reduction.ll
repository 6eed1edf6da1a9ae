; An in-order sum of the squares of 4096 floats held in one vector. Compile time should grow no
; faster than the length.
; Right result: an input of all 0.5 gives out = 1024.0.
; run: @energy([float 0.5 x 4096], -> [float 1024.0])
; check-not sm -O0: .local

declare float @llvm.vector.reduce.fadd.v4096f32(float, <4096 x float>)

define ptx_kernel void @energy(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %row = load <4096 x float>, ptr addrspace(1) %in, align 16
  %squares = fmul <4096 x float> %row, %row
  %sum = call float @llvm.vector.reduce.fadd.v4096f32(float 0.0, <4096 x float> %squares)
  store float %sum, ptr addrspace(1) %out
  ret void
}
