; A device function takes and returns a 24-bit integer, as front ends do for a three-byte struct.
; Right result: in[t] = 0x00123456 gives out[t] = 0x00561234.
; run: @rotate_pixels([i32 0x00123456], -> [i32 0x00561234])
; run: @rotate_channels(0x123456) == 0x561234

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define i24 @rotate_channels(i24 %rgb) noinline {
  %low = shl i24 %rgb, 16
  %rest = lshr i24 %rgb, 8
  %r = or i24 %low, %rest
  ret i24 %r
}

define ptx_kernel void @rotate_pixels(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %word.addr = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %i
  %word = load i32, ptr addrspace(1) %word.addr
  %rgb = trunc i32 %word to i24
  %turned = call i24 @rotate_channels(i24 %rgb)
  %wide = zext i24 %turned to i32
  %out.addr = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %i
  store i32 %wide, ptr addrspace(1) %out.addr
  ret void
}
