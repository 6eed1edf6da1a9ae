; A kernel takes a <2 x i8> by value. The launch passes two adjacent bytes, so the parameter must
; be two bytes long and lane 1 must come from the second byte.
; Right result: pair = <-3, 100> gives out[t] = <-3.0, 100.0>.
; run: @widen_pair(<-3, 100>, -> [double -3.0, 100.0])
; check sm: .b8 $param0[2]

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @widen_pair(<2 x i8> %pair, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %wide = sitofp <2 x i8> %pair to <2 x double>
  %out.addr = getelementptr inbounds <2 x double>, ptr addrspace(1) %out, i64 %i
  store <2 x double> %wide, ptr addrspace(1) %out.addr
  ret void
}
