; Intrinsics whose operands are fields of an instruction, with a line table. The instructions are those that llc picks.
; cpus: gfx942
target triple = "amdgcn-amd-amdhsa"

; check: src0_sel:BYTE_2
; check: src0_sel:WORD_1
; check: op_sel:[0,0,1]
; check: op_sel:[0,0,1,0]
; check: v_div_scale_f32
; check: v_cmp_nlt_f32
; check: .file 1 "/src" "fields.hip"
; check: .loc 1 7 3
define amdgpu_kernel void @fields(ptr addrspace(1) %out, i32 %packed) !dbg !3 {
  %one = call float @llvm.amdgcn.cvt.f32.fp8(i32 %packed, i32 2), !dbg !5
  %two = call <2 x float> @llvm.amdgcn.cvt.pk.f32.bf8(i32 %packed, i1 true), !dbg !6
  %second = extractelement <2 x float> %two, i32 1
  %upper = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %one, float %second, i32 %packed, i1 true), !dbg !5
  %byte = call i32 @llvm.amdgcn.cvt.sr.fp8.f32(float %one, i32 %packed, i32 %upper, i32 1)
  store volatile i32 %byte, ptr addrspace(1) %out, !dbg !6
  %scaled = call { float, i1 } @llvm.amdgcn.div.scale.f32(float %one, float %second, i1 true)
  %quotient = extractvalue { float, i1 } %scaled, 0
  %lanes = call i64 @llvm.amdgcn.fcmp.i64.f32(float %quotient, float %one, i32 11)
  store volatile i64 %lanes, ptr addrspace(1) %out
  ret void
}

; check: s_memtime
; check: s_setreg_b32 hwreg(1, 0, 4)
; check: global_load_lds_dword
; check: offen offset:8 lds
; check: ds_append
define amdgpu_kernel void @state(ptr addrspace(1) %out, ptr addrspace(3) %tile, ptr addrspace(8) %buffer) {
  %time = call i64 @llvm.readcyclecounter()
  store volatile i64 %time, ptr addrspace(1) %out
  %mode = call i32 @llvm.amdgcn.s.getreg(i32 6145)
  call void @llvm.amdgcn.s.setreg(i32 6145, i32 %mode)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %out, ptr addrspace(3) %tile, i32 4, i32 16, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) %tile, i32 4, i32 %mode, i32 0, i32 8, i32 0)
  %next = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) %tile, i1 false)
  store volatile i32 %next, ptr addrspace(1) %out
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "fields.hip", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "fields", file: !1, line: 5, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 7, column: 3, scope: !3)
!6 = !DILocation(line: 9, column: 12, scope: !3)
