; Each thread fills its own 16-byte-aligned 4096-byte page. The loop should store 16 bytes at a
; time, not one.
; Right result: value = 0xAB sets every byte of pages[t] to 0xAB.
; run: @fill_pages<<<2>>>(-> [i8 0xAB x 8192], 0xAB)
; check sm: st.global.v2.b64
; check-not sm: st.global.u8

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.memset.p1.i64(ptr addrspace(1), i8, i64, i1)

define ptx_kernel void @fill_pages(ptr addrspace(1) %pages, i8 %value) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %page = getelementptr inbounds [4096 x i8], ptr addrspace(1) %pages, i64 %i
  call void @llvm.memset.p1.i64(ptr addrspace(1) align 16 %page, i8 %value, i64 4096, i1 false)
  ret void
}
