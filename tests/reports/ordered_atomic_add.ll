; Each thread writes its slot and then announces it with a sequentially consistent atomic add. The
; atomic must keep its ordering (a fence, or .release/.acq_rel on the atom) and its system scope.
; Right result: with 64 threads the counter grows by 64, and whoever sees that count also sees
; every slots[t] = t.
; run: @publish<<<64>>>(-> [i32 0, 1, 2, _ x 60, 63], [i32 5] -> [69], [i32 0 x 64])
; check sm_75 sm_80 sm_90 -O0: fence.sc.sys; atom.acq_rel.sys.global.add
; check sm_50 -O0: membar.sys; atom.global.add

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @publish(ptr addrspace(1) %slots, ptr addrspace(1) %counter, ptr addrspace(1) %tickets) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %slots.addr = getelementptr inbounds i32, ptr addrspace(1) %slots, i64 %i
  store i32 %tid, ptr addrspace(1) %slots.addr
  %ticket = atomicrmw add ptr addrspace(1) %counter, i32 1 seq_cst
  %tickets.addr = getelementptr inbounds i32, ptr addrspace(1) %tickets, i64 %i
  store i32 %ticket, ptr addrspace(1) %tickets.addr
  ret void
}
