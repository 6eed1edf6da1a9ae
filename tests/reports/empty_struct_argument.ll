; A device function has a zero-sized argument (a unit or tag type) between two real ones.
; Right result: in[t] = 50 gives out[t] = 42.
; run: @less_eight([i32 50], -> [i32 42])
; run: @difference(50, {}, 8) == 42

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define i32 @difference(i32 %a, {} %tag, i32 %b) noinline {
  %r = sub i32 %a, %b
  ret i32 %r
}

define ptx_kernel void @less_eight(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %x.addr = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %i
  %x = load i32, ptr addrspace(1) %x.addr
  %r = call i32 @difference(i32 %x, {} zeroinitializer, i32 8)
  %out.addr = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %i
  store i32 %r, ptr addrspace(1) %out.addr
  ret void
}
