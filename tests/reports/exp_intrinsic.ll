; The generic exponential intrinsic on a float, with no maths library linked in.
; Right result: in[t] = 0.0 gives 1.0; in[t] = 1.0 gives 2.7182817 to within 2 ulp.
; run: @exponential<<<2>>>([float 0.0, 1.0], -> [float 1.0, 2.7182817 ~ 2])
; check-not sm: .extern

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare float @llvm.exp.f32(float)

define ptx_kernel void @exponential(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %x.addr = getelementptr inbounds float, ptr addrspace(1) %in, i64 %i
  %x = load float, ptr addrspace(1) %x.addr
  %r = call float @llvm.exp.f32(float %x)
  %out.addr = getelementptr inbounds float, ptr addrspace(1) %out, i64 %i
  store float %r, ptr addrspace(1) %out.addr
  ret void
}
