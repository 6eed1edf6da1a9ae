; Where a kernel's arguments and variables lie, and what its descriptor and metadata say.
; cpus: gfx942 gfx1100
target triple = "amdgcn-amd-amdhsa"

@own = internal addrspace(3) global i16 poison
@common = internal addrspace(3) global [3 x i32] poison
@dynamic = external addrspace(3) global [0 x i64]

define internal void @fill(i32 %x) noinline {
  store volatile i32 %x, ptr addrspace(3) @common
  store volatile i32 %x, ptr addrspace(3) @dynamic
  ret void
}

; check: .amdhsa_group_segment_fixed_size 16
; check: .amdhsa_kernarg_size 304
; check: .name: !str "n" .offset: 8 .size: 1 .value_kind: by_value
; check: .name: triple .offset: 16 .size: 16
; check: .name: pair .offset: 32 .size: 16
; check: .offset: 168 .size: 4 .value_kind: hidden_dynamic_lds_size
; check: .max_flat_workgroup_size: 256
; check gfx942: .amdhsa_user_sgpr_kernarg_preload_length 3
; check gfx942: s_branch .Lpreloaded
; check gfx1100: .amdhsa_user_sgpr_count 13
; check: ; ScratchSize: 0
define amdgpu_kernel void @layout(ptr addrspace(1) inreg %out, i8 inreg %n, <3 x i32> %triple, ptr addrspace(4) byref({ i8, i64 }) %pair) "amdgpu-flat-work-group-size"="1,256" {
  %x = extractelement <3 x i32> %triple, i32 2
  call void @fill(i32 %x)
  store volatile i8 %n, ptr addrspace(3) @own
  %byte = load i8, ptr addrspace(4) %pair
  store i8 %byte, ptr addrspace(1) %out
  ret void
}
