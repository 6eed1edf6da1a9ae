; A 512-byte kernel argument is copied to a local variable (what inlining a by-value callee leaves
; behind) and then read at a run-time index. Nothing writes the copy, so no stack is needed.
; Right result: out[t] = table.weights[t mod 128].
; run: @pick_weight<<<130>>>({0.5, 1.5, 2.5 x 125, 3.5}, -> [float 0.5, 1.5, 2.5 x 125, 3.5, 0.5, 1.5])
; check-not sm -O0: .local

target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

%Table = type { [128 x float] }

define ptx_kernel void @pick_weight(ptr byval(%Table) align 4 %table, ptr addrspace(1) %out) {
  %copy = alloca %Table, align 4
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 %table, i64 512, i1 false)
  %k = and i64 %i, 127
  %slot = getelementptr inbounds float, ptr %copy, i64 %k
  %w = load float, ptr %slot
  %out.addr = getelementptr inbounds float, ptr addrspace(1) %out, i64 %i
  store float %w, ptr addrspace(1) %out.addr
  ret void
}
