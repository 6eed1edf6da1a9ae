; Addition modulo 2^64 - 2^32 + 1: a carry out of 64 bits is folded back in as 2^32 - 1. The carry
; should come from the add itself, not from a second comparison.
; Right result: x[t] = 2^63 and y[t] = 2^63 + 5 give out[t] = 2^32 + 4.
; run: @field_add([i64 0x8000000000000000], [i64 0x8000000000000005], -> [i64 0x100000004])
; check sm: add.cc.u64
; check-not sm: setp.lt
; check-not sm: setp.gt

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare { i64, i1 } @llvm.uadd.with.overflow.i64(i64, i64)

define ptx_kernel void @field_add(ptr addrspace(1) %x, ptr addrspace(1) %y, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %a.addr = getelementptr inbounds i64, ptr addrspace(1) %x, i64 %i
  %a = load i64, ptr addrspace(1) %a.addr
  %b.addr = getelementptr inbounds i64, ptr addrspace(1) %y, i64 %i
  %b = load i64, ptr addrspace(1) %b.addr
  %both = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %a, i64 %b)
  %sum = extractvalue { i64, i1 } %both, 0
  %carry = extractvalue { i64, i1 } %both, 1
  %fold = select i1 %carry, i64 4294967295, i64 0
  %r = add i64 %sum, %fold
  %out.addr = getelementptr inbounds i64, ptr addrspace(1) %out, i64 %i
  store i64 %r, ptr addrspace(1) %out.addr
  ret void
}
