; Global variables of 3 and 24 bits. PTX has no such types, so they need a wider storage type.
; Right result: out[t] = 5 + 70000 = 70005.
; run: @sum_settings(-> [i32 70005])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

@mode = addrspace(1) global i3 5
@colour = addrspace(1) global i24 70000

define ptx_kernel void @sum_settings(ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %m = load i3, ptr addrspace(1) @mode
  %c = load i24, ptr addrspace(1) @colour
  %m32 = zext i3 %m to i32
  %c32 = zext i24 %c to i32
  %r = add i32 %m32, %c32
  %out.addr = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %i
  store i32 %r, ptr addrspace(1) %out.addr
  ret void
}
