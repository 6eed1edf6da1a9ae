; A kernel takes a struct holding a 128-bit integer by value.
; Right result: range = { 2^64 - 1, 2 } gives out[t] = 2^64 - 1 + 2t, so out[1] = 2^64 + 1.
; run: @fill_range<<<2>>>({0xFFFFFFFFFFFFFFFF, 2}, -> [i128 0xFFFFFFFFFFFFFFFF, 0x10000000000000001])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @fill_range({ i128, i64 } %range, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %start = extractvalue { i128, i64 } %range, 0
  %step = extractvalue { i128, i64 } %range, 1
  %offset = mul i64 %step, %i
  %wide = zext i64 %offset to i128
  %r = add i128 %start, %wide
  %out.addr = getelementptr inbounds i128, ptr addrspace(1) %out, i64 %i
  store i128 %r, ptr addrspace(1) %out.addr
  ret void
}
