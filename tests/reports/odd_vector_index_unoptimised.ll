; A run-time index into a vector of five floats, compiled without optimisation.
; Right result: in[t] = <1,2,3,4,5> and lane = 3 give out[t] = <1,2,3,-4,5>.
; run: @negate_lane([float 1, 2, 3, 4, 5, 0 x 3], 3, -> [float 1, 2, 3, -4, 5, _ x 3])
; check-not sm -O0: .local

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @negate_lane(ptr addrspace(1) %in, i32 %lane, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %v.addr = getelementptr inbounds <5 x float>, ptr addrspace(1) %in, i64 %i
  %v = load <5 x float>, ptr addrspace(1) %v.addr
  %x = extractelement <5 x float> %v, i32 %lane
  %negated = fneg float %x
  %r = insertelement <5 x float> %v, float %negated, i32 %lane
  %out.addr = getelementptr inbounds <5 x float>, ptr addrspace(1) %out, i64 %i
  store <5 x float> %r, ptr addrspace(1) %out.addr
  ret void
}
