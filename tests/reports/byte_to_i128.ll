; A loaded byte is widened straight to 128 bits, with and without its sign.
; Right result: in[t] = 0xF0 gives unsigned[t] = 240 and signed[t] = -16.
; run: @widen([i8 0xF0], -> [i128 240], -> [i128 -16])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @widen(ptr addrspace(1) %in, ptr addrspace(1) %unsigned, ptr addrspace(1) %signed) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %byte.addr = getelementptr inbounds i8, ptr addrspace(1) %in, i64 %i
  %byte = load i8, ptr addrspace(1) %byte.addr
  %u = zext i8 %byte to i128
  %s = sext i8 %byte to i128
  %unsigned.addr = getelementptr inbounds i128, ptr addrspace(1) %unsigned, i64 %i
  store i128 %u, ptr addrspace(1) %unsigned.addr
  %signed.addr = getelementptr inbounds i128, ptr addrspace(1) %signed, i64 %i
  store i128 %s, ptr addrspace(1) %signed.addr
  ret void
}
