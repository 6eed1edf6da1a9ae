; Unsigned division of values known to fit in 24 bits. A float reciprocal can overshoot here, so
; the quotient needs a correction in both directions.
; Right result: x[t] = 16777214 and y[t] = 3 give quotients[t] = 5592404 and remainders[t] = 2.
; run: @divide([i32 16777214], [i32 3], -> [i32 5592404], -> [i32 2])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @divide(ptr addrspace(1) %x, ptr addrspace(1) %y, ptr addrspace(1) %quotients, ptr addrspace(1) %remainders) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %a.addr = getelementptr inbounds i32, ptr addrspace(1) %x, i64 %i
  %a = load i32, ptr addrspace(1) %a.addr
  %b.addr = getelementptr inbounds i32, ptr addrspace(1) %y, i64 %i
  %b = load i32, ptr addrspace(1) %b.addr
  %a24 = and i32 %a, 16777215
  %b24 = and i32 %b, 16777215
  %q = udiv i32 %a24, %b24
  %r = urem i32 %a24, %b24
  %quotients.addr = getelementptr inbounds i32, ptr addrspace(1) %quotients, i64 %i
  store i32 %q, ptr addrspace(1) %quotients.addr
  %remainders.addr = getelementptr inbounds i32, ptr addrspace(1) %remainders, i64 %i
  store i32 %r, ptr addrspace(1) %remainders.addr
  ret void
}
