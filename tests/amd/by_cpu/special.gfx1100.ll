; Intrinsics whose operands are fields of an instruction, hints and traps. The instructions are those that llc picks.
; cpus: gfx1100
target triple = "amdgcn-amd-amdhsa"

; check: neg_lo:[0,1,0]
; check: neg_lo:[1,1,0] clamp
; check: dpp8:[1,0,0,0,0,0,0,7]
; check: s_delay_alu instid0(VALU_DEP_1)
; check: s_sendmsg_rtn_b64
; check: s_trap 2
; check: s_sethalt 5
define amdgpu_kernel void @fields(ptr addrspace(1) %out, i32 %a, i32 %lanes) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mixed = call i32 @llvm.amdgcn.sudot4(i1 false, i32 %a, i1 true, i32 %id, i32 1, i1 false)
  %signed = call i32 @llvm.amdgcn.sdot8(i32 %mixed, i32 %id, i32 %a, i1 true)
  %moved = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %signed, i32 14680065)
  %is_chosen = call i1 @llvm.amdgcn.inverse.ballot.i32(i32 %lanes)
  %chosen = select i1 %is_chosen, i32 %moved, i32 %id
  store volatile i32 %chosen, ptr addrspace(1) %out
  %time = call i64 @llvm.readsteadycounter()
  store volatile i64 %time, ptr addrspace(1) %out
  call void @llvm.trap()
  unreachable
}
