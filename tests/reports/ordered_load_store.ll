; A sequentially consistent atomic load and store of a float.
; Right result: from = 2.5 gives to = 2.5, with a fence.sc before each access.
; run: @relay([float 2.5], -> [float 2.5])

define ptx_kernel void @relay(ptr addrspace(1) %from, ptr addrspace(1) %to) {
  %x = load atomic float, ptr addrspace(1) %from seq_cst, align 4
  store atomic float %x, ptr addrspace(1) %to seq_cst, align 4
  ret void
}
