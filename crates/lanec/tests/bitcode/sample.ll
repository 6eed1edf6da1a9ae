; Made into sample-14.bc and sample-22.bc by those versions of `llvm-as < sample.ll`.
target triple = "nvptx64-nvidia-cuda"

%pair = type { i32, <2 x half> }

@table = addrspace(4) constant [3 x %pair] [%pair { i32 -7, <2 x half> <half 1.0, half 2.0> }, %pair zeroinitializer, %pair { i32 9, <2 x half> undef }]
@text = addrspace(1) global [4 x i8] c"abc\00", align 4
@second = addrspace(1) global i8 addrspace(1)* getelementptr inbounds ([4 x i8], [4 x i8] addrspace(1)* @text, i64 0, i64 1)
@tile = internal addrspace(3) global [64 x float] undef, align 16
@kept = internal addrspace(1) global i128 -170141183460469231731687303715884105727
@llvm.used = appending global [1 x i8*] [i8* addrspacecast (i8 addrspace(1)* bitcast (i128 addrspace(1)* @kept to i8 addrspace(1)*) to i8*)], section "llvm.metadata"

define internal signext i8 @first(%pair* byval(%pair) align 4 %from) noinline {
  %at = getelementptr %pair, %pair* %from, i64 0, i32 0
  %word = load i32, i32* %at
  %byte = trunc i32 %word to i8
  ret i8 %byte
}

define void @kernel(float addrspace(1)* noalias %out, i32* %count, i32 %n) #0 !dbg !6 {
entry:
  %copy = alloca %pair
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !1, !dbg !8
  %row = getelementptr inbounds [3 x %pair], [3 x %pair] addrspace(4)* @table, i32 0, i32 %n, !dbg !8
  %whole = load %pair, %pair addrspace(4)* %row, !dbg !9
  %changed = insertvalue %pair %whole, i32 %id, 0
  store %pair %changed, %pair* %copy
  %byte = call signext i8 @first(%pair* byval(%pair) align 4 %copy), !dbg !9
  switch i8 %byte, label %loop [ i8 -1, label %end  i8 3, label %end ]
after:
  %halves = extractvalue %pair %whole, 1
  %swapped = shufflevector <2 x half> %halves, <2 x half> poison, <2 x i32> <i32 1, i32 0>
  %half = extractelement <2 x half> %swapped, i32 %i.next
  %wide = fpext half %half to float
  %less = fcmp nnan olt float %wide, %sum.next
  %negated = fneg float %wide
  %chosen = select i1 %less, float %negated, float %sum.next
  store float %chosen, float addrspace(1)* %out, !nontemporal !2
  br label %end
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi float [ 0.5, %entry ], [ %sum.next, %loop ]
  %cell = getelementptr [64 x float], [64 x float] addrspace(3)* @tile, i32 0, i32 %i
  %term = load volatile float, float addrspace(3)* %cell
  %product = fmul contract float %term, %term
  %sum.next = fadd contract float %sum, %product
  %i.next = add nuw nsw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %after, !llvm.loop !3
end:
  %lane = call i32 asm sideeffect "mov.u32 $0, %laneid;", "=r"()
  %old = atomicrmw umax i32* %count, i32 %lane monotonic
  %swap = cmpxchg i32* %count, i32 %old, i32 0 acq_rel acquire
  fence seq_cst
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

attributes #0 = { "denormal-fp-math-f32"="preserve-sign" }

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!11}
!llvm.dbg.cu = !{!5}
!0 = !{void (float addrspace(1)*, i32*, i32)* @kernel, !"kernel", i32 1, !"maxntidx", i32 64}
!1 = !{i32 0, i32 64}
!2 = !{i32 1}
!3 = distinct !{!3, !4}
!4 = !{!"llvm.loop.unroll.disable"}
!5 = distinct !DICompileUnit(language: DW_LANG_C, file: !7, emissionKind: LineTablesOnly)
!6 = distinct !DISubprogram(name: "kernel", scope: !7, file: !7, line: 3, type: !12, spFlags: DISPFlagDefinition, unit: !5)
!7 = !DIFile(filename: "sample.cu", directory: "src")
!8 = !DILocation(line: 4, column: 7, scope: !6)
!9 = !DILocation(line: 6, column: 2, scope: !10)
!10 = distinct !DILexicalBlock(scope: !6, file: !7, line: 5, column: 1)
!11 = !{i32 2, !"Debug Info Version", i32 3}
!12 = !DISubroutineType(types: !{})
