; A 64-bit value is added to a 96-bit one, with the carry written as a comparison. Three adds with
; carry are enough; no compare is needed.
; Right result: low[t] = 2^64 - 1, high[t] = 7 and step[t] = 2 give low[t] = 1 and high[t] = 8.
; run: @advance([i64 -1] -> [1], [i32 7] -> [8], [i64 2])
; check sm: addc.u32
; check-not sm: setp

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @advance(ptr addrspace(1) %low, ptr addrspace(1) %high, ptr addrspace(1) %step) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %lo.addr = getelementptr inbounds i64, ptr addrspace(1) %low, i64 %i
  %lo = load i64, ptr addrspace(1) %lo.addr
  %hi.addr = getelementptr inbounds i32, ptr addrspace(1) %high, i64 %i
  %hi = load i32, ptr addrspace(1) %hi.addr
  %by.addr = getelementptr inbounds i64, ptr addrspace(1) %step, i64 %i
  %by = load i64, ptr addrspace(1) %by.addr
  %sum = add i64 %lo, %by
  %wrapped = icmp ult i64 %sum, %by
  %carry = zext i1 %wrapped to i32
  %top = add i32 %hi, %carry
  store i64 %sum, ptr addrspace(1) %lo.addr
  store i32 %top, ptr addrspace(1) %hi.addr
  ret void
}
