; Shared arrays without a size all start at one address, even where they are definitions.
; cpus: sm_80
; check: .extern .shared
; check: ld.shared

@a = internal addrspace(3) global [0 x i32] undef, align 4
@b = internal addrspace(3) global [0 x i32] undef, align 4

define ptx_kernel void @overlap(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(3) @a
  store i32 2, ptr addrspace(3) @b
  %found = load i32, ptr addrspace(3) @a
  store i32 %found, ptr addrspace(1) %out
  ret void
}
