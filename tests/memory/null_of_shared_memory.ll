; On AMD, address 0 of shared memory is in use, and null is all ones: whatever alignment the pointer promised.
target triple = "amdgcn-amd-amdhsa"

; run: @low_bits(null) == 15
define i32 @low_bits(ptr align 16 %p) {
  %shared = addrspacecast ptr %p to ptr addrspace(3)
  %address = ptrtoint ptr addrspace(3) %shared to i32
  %low = and i32 %address, 15
  ret i32 %low
}
