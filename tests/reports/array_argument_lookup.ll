; A kernel takes an array of 64 integers as a value and indexes it by thread id through a stack
; slot. The element can be read straight from parameter space.
; Right result: out[t] = values[t mod 64], with no stack use.
; run: @spread<<<66>>>([10, 11, 12 x 61, 13], -> [i64 10, 11, 12 x 61, 13, 10, 11])
; check-not sm -O0: .local

target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @spread([64 x i64] %values, ptr addrspace(1) %out) {
  %spill = alloca [64 x i64], align 8
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  store [64 x i64] %values, ptr %spill
  %k = and i64 %i, 63
  %slot = getelementptr inbounds i64, ptr %spill, i64 %k
  %v = load i64, ptr %slot
  %out.addr = getelementptr inbounds i64, ptr addrspace(1) %out, i64 %i
  store i64 %v, ptr addrspace(1) %out.addr
  ret void
}
