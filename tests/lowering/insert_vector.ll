; Inserting elements, at constant and run-time indices, and subvectors into short vectors.
; Right result: the values given with each kernel, with no scratch memory reserved or used.
; check-not sm -O0: .local

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare <2 x half> @llvm.fma.v2f16(<2 x half>, <2 x half>, <2 x half>)
declare <4 x half> @llvm.vector.insert.v4f16.v2f16(<4 x half>, <2 x half>, i64)
declare <8 x i8> @llvm.vector.insert.v8i8.v2i8(<8 x i8>, <2 x i8>, i64)
declare <8 x half> @llvm.vector.insert.v8f16.v2f16(<8 x half>, <2 x half>, i64)
declare <8 x i8> @llvm.vector.insert.v8i8.v3i8(<8 x i8>, <3 x i8>, i64)
declare <16 x i32> @llvm.vector.insert.v16i32.v4i32(<16 x i32>, <4 x i32>, i64)

; <1, 2> gives <100, 2>.
; run: @set_first_lane(-> [i16 100, 2], <1, 2>)
define ptx_kernel void @set_first_lane(ptr addrspace(1) %out, <2 x i16> %pair) {
  %r = insertelement <2 x i16> %pair, i16 100, i32 0
  store <2 x i16> %r, ptr addrspace(1) %out
  ret void
}

; <1, 2> and lane 1 give <1, 100>.
; run: @set_chosen_lane(-> [i16 1, 100], <1, 2>, 1)
define ptx_kernel void @set_chosen_lane(ptr addrspace(1) %out, <2 x i16> %pair, i32 %lane) {
  %r = insertelement <2 x i16> %pair, i16 100, i32 %lane
  store <2 x i16> %r, ptr addrspace(1) %out
  ret void
}

; <1,2,3,4>, value 9 and lane 2 give <1,2,9,4>.
; run: @set_lane_v4i16([i16 1, 2, 3, 4], [i16 9], [i32 2], -> [i16 1, 2, 9, 4])
define ptx_kernel void @set_lane_v4i16(ptr addrspace(1) %vectors, ptr addrspace(1) %values, ptr addrspace(1) %lanes, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %v.addr = getelementptr inbounds <4 x i16>, ptr addrspace(1) %vectors, i64 %i
  %v = load <4 x i16>, ptr addrspace(1) %v.addr
  %x.addr = getelementptr inbounds i16, ptr addrspace(1) %values, i64 %i
  %x = load i16, ptr addrspace(1) %x.addr
  %lane.addr = getelementptr inbounds i32, ptr addrspace(1) %lanes, i64 %i
  %lane = load i32, ptr addrspace(1) %lane.addr
  %r = insertelement <4 x i16> %v, i16 %x, i32 %lane
  %out.addr = getelementptr inbounds <4 x i16>, ptr addrspace(1) %out, i64 %i
  store <4 x i16> %r, ptr addrspace(1) %out.addr
  ret void
}

; The same with 128 bits of halves.
; run: @set_lane_v8f16([half 1 x 8], [half 9], [i32 5], -> [half 1 x 5, 9, 1, 1])
define ptx_kernel void @set_lane_v8f16(ptr addrspace(1) %vectors, ptr addrspace(1) %values, ptr addrspace(1) %lanes, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %v.addr = getelementptr inbounds <8 x half>, ptr addrspace(1) %vectors, i64 %i
  %v = load <8 x half>, ptr addrspace(1) %v.addr
  %x.addr = getelementptr inbounds half, ptr addrspace(1) %values, i64 %i
  %x = load half, ptr addrspace(1) %x.addr
  %lane.addr = getelementptr inbounds i32, ptr addrspace(1) %lanes, i64 %i
  %lane = load i32, ptr addrspace(1) %lane.addr
  %r = insertelement <8 x half> %v, half %x, i32 %lane
  %out.addr = getelementptr inbounds <8 x half>, ptr addrspace(1) %out, i64 %i
  store <8 x half> %r, ptr addrspace(1) %out.addr
  ret void
}

; The same with 128 bits of bytes.
; run: @set_lane_v16i8([i8 1 x 16], [i8 9], [i32 13], -> [i8 1 x 13, 9, 1, 1])
define ptx_kernel void @set_lane_v16i8(ptr addrspace(1) %vectors, ptr addrspace(1) %values, ptr addrspace(1) %lanes, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %v.addr = getelementptr inbounds <16 x i8>, ptr addrspace(1) %vectors, i64 %i
  %v = load <16 x i8>, ptr addrspace(1) %v.addr
  %x.addr = getelementptr inbounds i8, ptr addrspace(1) %values, i64 %i
  %x = load i8, ptr addrspace(1) %x.addr
  %lane.addr = getelementptr inbounds i32, ptr addrspace(1) %lanes, i64 %i
  %lane = load i32, ptr addrspace(1) %lane.addr
  %r = insertelement <16 x i8> %v, i8 %x, i32 %lane
  %out.addr = getelementptr inbounds <16 x i8>, ptr addrspace(1) %out, i64 %i
  store <16 x i8> %r, ptr addrspace(1) %out.addr
  ret void
}

; <1,2,3,4> and <8,9> give <1,2,8,9>.
; run: @insert_v2f16_in_v4f16([half 1, 2, 3, 4], [half 8, 9], -> [half 1, 2, 8, 9])
define ptx_kernel void @insert_v2f16_in_v4f16(ptr addrspace(1) %wholes, ptr addrspace(1) %parts, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %whole.addr = getelementptr inbounds <4 x half>, ptr addrspace(1) %wholes, i64 %i
  %whole = load <4 x half>, ptr addrspace(1) %whole.addr
  %part.addr = getelementptr inbounds <2 x half>, ptr addrspace(1) %parts, i64 %i
  %part = load <2 x half>, ptr addrspace(1) %part.addr
  %r = call <4 x half> @llvm.vector.insert.v4f16.v2f16(<4 x half> %whole, <2 x half> %part, i64 2)
  %out.addr = getelementptr inbounds <4 x half>, ptr addrspace(1) %out, i64 %i
  store <4 x half> %r, ptr addrspace(1) %out.addr
  ret void
}

; Lanes 2 and 3 are replaced.
; run: @insert_v2i8_in_v8i8([i8 1 x 8], [i8 8, 9], -> [i8 1, 1, 8, 9, 1 x 4])
define ptx_kernel void @insert_v2i8_in_v8i8(ptr addrspace(1) %wholes, ptr addrspace(1) %parts, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %whole.addr = getelementptr inbounds <8 x i8>, ptr addrspace(1) %wholes, i64 %i
  %whole = load <8 x i8>, ptr addrspace(1) %whole.addr
  %part.addr = getelementptr inbounds <2 x i8>, ptr addrspace(1) %parts, i64 %i
  %part = load <2 x i8>, ptr addrspace(1) %part.addr
  %r = call <8 x i8> @llvm.vector.insert.v8i8.v2i8(<8 x i8> %whole, <2 x i8> %part, i64 2)
  %out.addr = getelementptr inbounds <8 x i8>, ptr addrspace(1) %out, i64 %i
  store <8 x i8> %r, ptr addrspace(1) %out.addr
  ret void
}

; Lanes 4 and 5 are replaced.
; run: @insert_v2f16_in_v8f16([half 1 x 8], [half 8, 9], -> [half 1 x 4, 8, 9, 1, 1])
define ptx_kernel void @insert_v2f16_in_v8f16(ptr addrspace(1) %wholes, ptr addrspace(1) %parts, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %whole.addr = getelementptr inbounds <8 x half>, ptr addrspace(1) %wholes, i64 %i
  %whole = load <8 x half>, ptr addrspace(1) %whole.addr
  %part.addr = getelementptr inbounds <2 x half>, ptr addrspace(1) %parts, i64 %i
  %part = load <2 x half>, ptr addrspace(1) %part.addr
  %r = call <8 x half> @llvm.vector.insert.v8f16.v2f16(<8 x half> %whole, <2 x half> %part, i64 4)
  %out.addr = getelementptr inbounds <8 x half>, ptr addrspace(1) %out, i64 %i
  store <8 x half> %r, ptr addrspace(1) %out.addr
  ret void
}

; Lanes 3 to 5 are replaced.
; run: @insert_v3i8_in_v8i8([i8 1 x 8], [i8 7, 8, 9, 0], -> [i8 1 x 3, 7, 8, 9, 1, 1])
define ptx_kernel void @insert_v3i8_in_v8i8(ptr addrspace(1) %wholes, ptr addrspace(1) %parts, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %whole.addr = getelementptr inbounds <8 x i8>, ptr addrspace(1) %wholes, i64 %i
  %whole = load <8 x i8>, ptr addrspace(1) %whole.addr
  %part.addr = getelementptr inbounds <3 x i8>, ptr addrspace(1) %parts, i64 %i
  %part = load <3 x i8>, ptr addrspace(1) %part.addr
  %r = call <8 x i8> @llvm.vector.insert.v8i8.v3i8(<8 x i8> %whole, <3 x i8> %part, i64 3)
  %out.addr = getelementptr inbounds <8 x i8>, ptr addrspace(1) %out, i64 %i
  store <8 x i8> %r, ptr addrspace(1) %out.addr
  ret void
}

; Lanes 8 to 11 are replaced.
; run: @insert_v4i32_in_v16i32([i32 1 x 16], [i32 6, 7, 8, 9], -> [i32 1 x 8, 6, 7, 8, 9, 1 x 4])
define ptx_kernel void @insert_v4i32_in_v16i32(ptr addrspace(1) %wholes, ptr addrspace(1) %parts, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %whole.addr = getelementptr inbounds <16 x i32>, ptr addrspace(1) %wholes, i64 %i
  %whole = load <16 x i32>, ptr addrspace(1) %whole.addr
  %part.addr = getelementptr inbounds <4 x i32>, ptr addrspace(1) %parts, i64 %i
  %part = load <4 x i32>, ptr addrspace(1) %part.addr
  %r = call <16 x i32> @llvm.vector.insert.v16i32.v4i32(<16 x i32> %whole, <4 x i32> %part, i64 8)
  %out.addr = getelementptr inbounds <16 x i32>, ptr addrspace(1) %out, i64 %i
  store <16 x i32> %r, ptr addrspace(1) %out.addr
  ret void
}

; C += A * B for 2x2 row-major matrices: four packed fused multiply-adds.
; A = <1,2,3,4>, B = <5,6,7,8> and C = <1,1,1,1> give C = <20,23,44,51>.
; run: @matrix_fma([half 1, 2, 3, 4], [half 5, 6, 7, 8], [half 1 x 4] -> [20, 23, 44, 51])
define ptx_kernel void @matrix_fma(ptr addrspace(1) %as, ptr addrspace(1) %bs, ptr addrspace(1) %cs) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %a.addr = getelementptr inbounds <4 x half>, ptr addrspace(1) %as, i64 %i
  %a = load <4 x half>, ptr addrspace(1) %a.addr
  %b.addr = getelementptr inbounds <4 x half>, ptr addrspace(1) %bs, i64 %i
  %b = load <4 x half>, ptr addrspace(1) %b.addr
  %c.addr = getelementptr inbounds <4 x half>, ptr addrspace(1) %cs, i64 %i
  %c = load <4 x half>, ptr addrspace(1) %c.addr
  %b.top = shufflevector <4 x half> %b, <4 x half> poison, <2 x i32> <i32 0, i32 1>
  %b.bottom = shufflevector <4 x half> %b, <4 x half> poison, <2 x i32> <i32 2, i32 3>
  %a00 = shufflevector <4 x half> %a, <4 x half> poison, <2 x i32> <i32 0, i32 0>
  %a01 = shufflevector <4 x half> %a, <4 x half> poison, <2 x i32> <i32 1, i32 1>
  %c.top = shufflevector <4 x half> %c, <4 x half> poison, <2 x i32> <i32 0, i32 1>
  %top.part = call <2 x half> @llvm.fma.v2f16(<2 x half> %a00, <2 x half> %b.top, <2 x half> %c.top)
  %top = call <2 x half> @llvm.fma.v2f16(<2 x half> %a01, <2 x half> %b.bottom, <2 x half> %top.part)
  %top.wide = shufflevector <2 x half> %top, <2 x half> poison, <4 x i32> <i32 0, i32 1, i32 poison, i32 poison>
  %c.half = shufflevector <4 x half> %top.wide, <4 x half> %c, <4 x i32> <i32 0, i32 1, i32 6, i32 7>
  %a10 = shufflevector <4 x half> %a, <4 x half> poison, <2 x i32> <i32 2, i32 2>
  %a11 = shufflevector <4 x half> %a, <4 x half> poison, <2 x i32> <i32 3, i32 3>
  %c.bottom = shufflevector <4 x half> %c.half, <4 x half> poison, <2 x i32> <i32 2, i32 3>
  %bottom.part = call <2 x half> @llvm.fma.v2f16(<2 x half> %a10, <2 x half> %b.top, <2 x half> %c.bottom)
  %bottom = call <2 x half> @llvm.fma.v2f16(<2 x half> %a11, <2 x half> %b.bottom, <2 x half> %bottom.part)
  %bottom.wide = shufflevector <2 x half> %bottom, <2 x half> poison, <4 x i32> <i32 0, i32 1, i32 poison, i32 poison>
  %c.full = shufflevector <4 x half> %c.half, <4 x half> %bottom.wide, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  store <4 x half> %c.full, ptr addrspace(1) %c.addr
  ret void
}
