; A sequentially consistent atomic load and store of a float.
; Right result: from = 2.5 gives to = 2.5, with a fence.sc before each access.
; run: @relay([float 2.5], -> [float 2.5])
; check sm_75 sm_80 sm_90 -O0: fence.sc.sys; ld.acquire.sys
; check sm_75 sm_80 sm_90 -O0: fence.sc.sys; st.release.sys
; check sm_50 -O0: membar.sys; ld.volatile
; check sm_50 -O0: membar.sys; st.volatile

define ptx_kernel void @relay(ptr addrspace(1) %from, ptr addrspace(1) %to) {
  %x = load atomic float, ptr addrspace(1) %from seq_cst, align 4
  store atomic float %x, ptr addrspace(1) %to seq_cst, align 4
  ret void
}
