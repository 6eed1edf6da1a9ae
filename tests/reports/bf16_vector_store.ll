; Four floats are rounded to bfloat and stored as one vector with 2-byte alignment.
; Right result: <1.0, 1.00390625, 1.01171875, -2.0> gives bits <0x3F80, 0x3F80, 0x3F82, 0xC000>
; (ties go to even).
; run: @narrow([float 1.0, 1.00390625, 1.01171875, -2.0], -> [i16 0x3F80, 0x3F80, 0x3F82, 0xC000])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @narrow(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %wide.addr = getelementptr inbounds <4 x float>, ptr addrspace(1) %in, i64 %i
  %wide = load <4 x float>, ptr addrspace(1) %wide.addr
  %r = fptrunc <4 x float> %wide to <4 x bfloat>
  %slot = getelementptr inbounds <4 x bfloat>, ptr addrspace(1) %out, i64 %i
  store <4 x bfloat> %r, ptr addrspace(1) %slot, align 2
  ret void
}
