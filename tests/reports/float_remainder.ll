; frem is exact, like C fmod, however large the quotient. x - trunc(x / y) * y is not.
; Right result: x[t] = 1.0e10 and y[t] = 3.0 give out[t] = 1.0.
; run: @remainder([float 1.0e10], [float 3.0], -> [float 1.0])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @remainder(ptr addrspace(1) %x, ptr addrspace(1) %y, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %a.addr = getelementptr inbounds float, ptr addrspace(1) %x, i64 %i
  %a = load float, ptr addrspace(1) %a.addr
  %b.addr = getelementptr inbounds float, ptr addrspace(1) %y, i64 %i
  %b = load float, ptr addrspace(1) %b.addr
  %r = frem float %a, %b
  %out.addr = getelementptr inbounds float, ptr addrspace(1) %out, i64 %i
  store float %r, ptr addrspace(1) %out.addr
  ret void
}
