; A 256-bit integer converted to float. Values beyond the float range must become infinity.
; Right result: in[t] = 2^200 gives +infinity (0x7F800000); in[t] = 2^100 gives 0x71800000.
; run: @to_float([i256 0x100000000000000000000000000000000000000000000000000], -> [float 0x7F800000])
; run: @to_float([i256 0x10000000000000000000000000], -> [float 0x71800000])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @to_float(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %x.addr = getelementptr inbounds i256, ptr addrspace(1) %in, i64 %i
  %x = load i256, ptr addrspace(1) %x.addr
  %r = sitofp i256 %x to float
  %out.addr = getelementptr inbounds float, ptr addrspace(1) %out, i64 %i
  store float %r, ptr addrspace(1) %out.addr
  ret void
}
