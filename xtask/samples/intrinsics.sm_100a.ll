; One intrinsic of each family, on operands that come from memory.

define ptx_kernel void @read_ptx_sreg_cluster_ctarank(ptr addrspace(1) %p) {
  %r = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @read_ptx_sreg_lanemask_lt(ptr addrspace(1) %p) {
  %r = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @barrier_cta_red_popc_aligned_count(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i1, ptr addrspace(1) %p
  %r = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.count(i32 %a0, i32 %a1, i1 %a2)
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @barrier_cluster_arrive_relaxed_aligned(ptr addrspace(1) %p) {
  call void @llvm.nvvm.barrier.cluster.arrive.relaxed.aligned()
  ret void
}

define ptx_kernel void @shfl_sync_up_f32p(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile float, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %r = call {float, i1} @llvm.nvvm.shfl.sync.up.f32p(i32 %a0, float %a1, i32 %a2, i32 %a3)
  store volatile {float, i1} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @vote_ballot_sync(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i1, ptr addrspace(1) %p
  %r = call i32 @llvm.nvvm.vote.ballot.sync(i32 %a0, i1 %a1)
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @match_all_sync_i64p(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i64, ptr addrspace(1) %p
  %r = call {i32, i1} @llvm.nvvm.match.all.sync.i64p(i32 %a0, i64 %a1)
  store volatile {i32, i1} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @redux_sync_umax(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %r = call i32 @llvm.nvvm.redux.sync.umax(i32 %a0, i32 %a1)
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @elect_sync(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %r = call {i32, i1} @llvm.nvvm.elect.sync(i32 %a0)
  store volatile {i32, i1} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @mapa_shared_cluster(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(3), ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %r = call ptr addrspace(7) @llvm.nvvm.mapa.shared.cluster(ptr addrspace(3) %a0, i32 %a1)
  store volatile ptr addrspace(7) %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @fma_rz_ftz_sat_f(ptr addrspace(1) %p) {
  %a0 = load volatile float, ptr addrspace(1) %p
  %a1 = load volatile float, ptr addrspace(1) %p
  %a2 = load volatile float, ptr addrspace(1) %p
  %r = call float @llvm.nvvm.fma.rz.ftz.sat.f(float %a0, float %a1, float %a2)
  store volatile float %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @fmin_nan_xorsign_abs_bf16x2(ptr addrspace(1) %p) {
  %a0 = load volatile <2 x bfloat>, ptr addrspace(1) %p
  %a1 = load volatile <2 x bfloat>, ptr addrspace(1) %p
  %r = call <2 x bfloat> @llvm.nvvm.fmin.nan.xorsign.abs.bf16x2(<2 x bfloat> %a0, <2 x bfloat> %a1)
  store volatile <2 x bfloat> %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @mulhi_us(ptr addrspace(1) %p) {
  %a0 = load volatile i16, ptr addrspace(1) %p
  %a1 = load volatile i16, ptr addrspace(1) %p
  %r = call i16 @llvm.nvvm.mulhi.us(i16 %a0, i16 %a1)
  store volatile i16 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @idp2a_s_u(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %r = call i32 @llvm.nvvm.idp2a.s.u(i32 %a0, i32 %a1, i1 1, i32 %a3)
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @prmt_rc8(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %r = call i32 @llvm.nvvm.prmt.rc8(i32 %a0, i32 %a1)
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @fshl_clamp(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %r = call i32 @llvm.nvvm.fshl.clamp(i32 %a0, i32 %a1, i32 %a2)
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @d2i_hi(ptr addrspace(1) %p) {
  %a0 = load volatile double, ptr addrspace(1) %p
  %r = call i32 @llvm.nvvm.d2i.hi(double %a0)
  store volatile i32 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @f2ull_rp_ftz(ptr addrspace(1) %p) {
  %a0 = load volatile float, ptr addrspace(1) %p
  %r = call i64 @llvm.nvvm.f2ull.rp.ftz(float %a0)
  store volatile i64 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @ff2bf16x2_rn_relu(ptr addrspace(1) %p) {
  %a0 = load volatile float, ptr addrspace(1) %p
  %a1 = load volatile float, ptr addrspace(1) %p
  %r = call <2 x bfloat> @llvm.nvvm.ff2bf16x2.rn.relu(float %a0, float %a1)
  store volatile <2 x bfloat> %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @ff_to_e4m3x2_rn(ptr addrspace(1) %p) {
  %a0 = load volatile float, ptr addrspace(1) %p
  %a1 = load volatile float, ptr addrspace(1) %p
  %r = call i16 @llvm.nvvm.ff.to.e4m3x2.rn(float %a0, float %a1)
  store volatile i16 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @ff_to_e2m1x2_rn_satfinite(ptr addrspace(1) %p) {
  %a0 = load volatile float, ptr addrspace(1) %p
  %a1 = load volatile float, ptr addrspace(1) %p
  %r = call i16 @llvm.nvvm.ff.to.e2m1x2.rn.satfinite(float %a0, float %a1)
  store volatile i16 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @fence_proxy_async_shared_cta(ptr addrspace(1) %p) {
  call void @llvm.nvvm.fence.proxy.async.shared_cta()
  ret void
}

define ptx_kernel void @isspacep_shared(ptr addrspace(1) %p) {
  %a0 = load volatile ptr, ptr addrspace(1) %p
  %r = call i1 @llvm.nvvm.isspacep.shared(ptr %a0)
  store volatile i1 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @mbarrier_arrive_expect_tx_scope_cluster_space_cta(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(3), ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %r = call i64 @llvm.nvvm.mbarrier.arrive.expect.tx.scope.cluster.space.cta(ptr addrspace(3) %a0, i32 %a1)
  store volatile i64 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @mbarrier_try_wait_parity_tl_scope_cta_space_cta(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(3), ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %r = call i1 @llvm.nvvm.mbarrier.try.wait.parity.tl.scope.cta.space.cta(ptr addrspace(3) %a0, i32 %a1, i32 %a2)
  store volatile i1 %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @cp_async_cg_shared_global_16_s(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(3), ptr addrspace(1) %p
  %a1 = load volatile ptr addrspace(1), ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %a0, ptr addrspace(1) %a1, i32 %a2)
  ret void
}

define ptx_kernel void @cp_async_bulk_global_to_shared_cluster(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(7), ptr addrspace(1) %p
  %a1 = load volatile ptr addrspace(3), ptr addrspace(1) %p
  %a2 = load volatile ptr addrspace(1), ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %a4 = load volatile i16, ptr addrspace(1) %p
  %a5 = load volatile i64, ptr addrspace(1) %p
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster(ptr addrspace(7) %a0, ptr addrspace(3) %a1, ptr addrspace(1) %a2, i32 %a3, i16 %a4, i64 %a5, i1 1, i1 1)
  ret void
}

define ptx_kernel void @cp_async_bulk_tensor_g2s_im2col_4d(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(7), ptr addrspace(1) %p
  %a1 = load volatile ptr addrspace(3), ptr addrspace(1) %p
  %a2 = load volatile ptr, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %a4 = load volatile i32, ptr addrspace(1) %p
  %a5 = load volatile i32, ptr addrspace(1) %p
  %a6 = load volatile i32, ptr addrspace(1) %p
  %a7 = load volatile i16, ptr addrspace(1) %p
  %a8 = load volatile i16, ptr addrspace(1) %p
  %a9 = load volatile i16, ptr addrspace(1) %p
  %a10 = load volatile i64, ptr addrspace(1) %p
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.im2col.4d(ptr addrspace(7) %a0, ptr addrspace(3) %a1, ptr %a2, i32 %a3, i32 %a4, i32 %a5, i32 %a6, i16 %a7, i16 %a8, i16 %a9, i64 %a10, i1 1, i1 1, i32 1)
  ret void
}

define ptx_kernel void @cp_async_bulk_tensor_reduce_add_tile_2d(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(3), ptr addrspace(1) %p
  %a1 = load volatile ptr, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %a4 = load volatile i64, ptr addrspace(1) %p
  call void @llvm.nvvm.cp.async.bulk.tensor.reduce.add.tile.2d(ptr addrspace(3) %a0, ptr %a1, i32 %a2, i32 %a3, i64 %a4, i1 1)
  ret void
}

define ptx_kernel void @ldmatrix_sync_aligned_m8n8_x4_trans_b16(ptr addrspace(1) %p) {
  %a0 = load volatile ptr, ptr addrspace(1) %p
  %r = call {i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16(ptr %a0)
  store volatile {i32, i32, i32, i32} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @stmatrix_sync_aligned_m8n8_x2_b16(ptr addrspace(1) %p) {
  %a0 = load volatile ptr, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  call void @llvm.nvvm.stmatrix.sync.aligned.m8n8.x2.b16(ptr %a0, i32 %a1, i32 %a2)
  ret void
}

define ptx_kernel void @mma_m16n8k16_row_col_f32_f32(ptr addrspace(1) %p) {
  %a0 = load volatile <2 x half>, ptr addrspace(1) %p
  %a1 = load volatile <2 x half>, ptr addrspace(1) %p
  %a2 = load volatile <2 x half>, ptr addrspace(1) %p
  %a3 = load volatile <2 x half>, ptr addrspace(1) %p
  %a4 = load volatile <2 x half>, ptr addrspace(1) %p
  %a5 = load volatile <2 x half>, ptr addrspace(1) %p
  %a6 = load volatile float, ptr addrspace(1) %p
  %a7 = load volatile float, ptr addrspace(1) %p
  %a8 = load volatile float, ptr addrspace(1) %p
  %a9 = load volatile float, ptr addrspace(1) %p
  %r = call {float, float, float, float} @llvm.nvvm.mma.m16n8k16.row.col.f32.f32(<2 x half> %a0, <2 x half> %a1, <2 x half> %a2, <2 x half> %a3, <2 x half> %a4, <2 x half> %a5, float %a6, float %a7, float %a8, float %a9)
  store volatile {float, float, float, float} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @mma_m8n8k32_row_col_satfinite_s4_u4(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %r = call {i32, i32} @llvm.nvvm.mma.m8n8k32.row.col.satfinite.s4.u4(i32 %a0, i32 %a1, i32 %a2, i32 %a3)
  store volatile {i32, i32} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @mma_sp_ordered_metadata_m16n8k16_row_col_tf32(ptr addrspace(1) %p) {
  %a0 = load volatile i32, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %a4 = load volatile i32, ptr addrspace(1) %p
  %a5 = load volatile i32, ptr addrspace(1) %p
  %a6 = load volatile i32, ptr addrspace(1) %p
  %a7 = load volatile i32, ptr addrspace(1) %p
  %a8 = load volatile float, ptr addrspace(1) %p
  %a9 = load volatile float, ptr addrspace(1) %p
  %a10 = load volatile float, ptr addrspace(1) %p
  %a11 = load volatile float, ptr addrspace(1) %p
  %a12 = load volatile i32, ptr addrspace(1) %p
  %r = call {float, float, float, float} @llvm.nvvm.mma.sp.ordered.metadata.m16n8k16.row.col.tf32(i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %a4, i32 %a5, i32 %a6, i32 %a7, float %a8, float %a9, float %a10, float %a11, i32 %a12, i32 1)
  store volatile {float, float, float, float} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @wmma_m32n8k16_load_b_col_stride_bf16(ptr addrspace(1) %p) {
  %a0 = load volatile ptr, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %r = call {i32, i32} @llvm.nvvm.wmma.m32n8k16.load.b.col.stride.bf16(ptr %a0, i32 %a1)
  store volatile {i32, i32} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @wmma_m16n16k16_mma_row_col_f32_f16(ptr addrspace(1) %p) {
  %a0 = load volatile <2 x half>, ptr addrspace(1) %p
  %a1 = load volatile <2 x half>, ptr addrspace(1) %p
  %a2 = load volatile <2 x half>, ptr addrspace(1) %p
  %a3 = load volatile <2 x half>, ptr addrspace(1) %p
  %a4 = load volatile <2 x half>, ptr addrspace(1) %p
  %a5 = load volatile <2 x half>, ptr addrspace(1) %p
  %a6 = load volatile <2 x half>, ptr addrspace(1) %p
  %a7 = load volatile <2 x half>, ptr addrspace(1) %p
  %a8 = load volatile <2 x half>, ptr addrspace(1) %p
  %a9 = load volatile <2 x half>, ptr addrspace(1) %p
  %a10 = load volatile <2 x half>, ptr addrspace(1) %p
  %a11 = load volatile <2 x half>, ptr addrspace(1) %p
  %a12 = load volatile <2 x half>, ptr addrspace(1) %p
  %a13 = load volatile <2 x half>, ptr addrspace(1) %p
  %a14 = load volatile <2 x half>, ptr addrspace(1) %p
  %a15 = load volatile <2 x half>, ptr addrspace(1) %p
  %a16 = load volatile <2 x half>, ptr addrspace(1) %p
  %a17 = load volatile <2 x half>, ptr addrspace(1) %p
  %a18 = load volatile <2 x half>, ptr addrspace(1) %p
  %a19 = load volatile <2 x half>, ptr addrspace(1) %p
  %r = call {float, float, float, float, float, float, float, float} @llvm.nvvm.wmma.m16n16k16.mma.row.col.f32.f16(<2 x half> %a0, <2 x half> %a1, <2 x half> %a2, <2 x half> %a3, <2 x half> %a4, <2 x half> %a5, <2 x half> %a6, <2 x half> %a7, <2 x half> %a8, <2 x half> %a9, <2 x half> %a10, <2 x half> %a11, <2 x half> %a12, <2 x half> %a13, <2 x half> %a14, <2 x half> %a15, <2 x half> %a16, <2 x half> %a17, <2 x half> %a18, <2 x half> %a19)
  store volatile {float, float, float, float, float, float, float, float} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @wmma_m8n8k4_store_d_row_f64(ptr addrspace(1) %p) {
  %a0 = load volatile ptr, ptr addrspace(1) %p
  %a1 = load volatile double, ptr addrspace(1) %p
  %a2 = load volatile double, ptr addrspace(1) %p
  call void @llvm.nvvm.wmma.m8n8k4.store.d.row.f64(ptr %a0, double %a1, double %a2)
  ret void
}

define ptx_kernel void @tcgen05_ld_16x128b_x2(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(6), ptr addrspace(1) %p
  %r = call <4 x i32> @llvm.nvvm.tcgen05.ld.16x128b.x2(ptr addrspace(6) %a0, i1 1)
  store volatile <4 x i32> %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @tcgen05_mma_shared(ptr addrspace(1) %p) {
  %a0 = load volatile ptr addrspace(6), ptr addrspace(1) %p
  %a1 = load volatile i64, ptr addrspace(1) %p
  %a2 = load volatile i64, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %a4 = load volatile i1, ptr addrspace(1) %p
  call void @llvm.nvvm.tcgen05.mma.shared(ptr addrspace(6) %a0, i64 %a1, i64 %a2, i32 %a3, i1 %a4, i32 1, i32 1, i32 1)
  ret void
}

define ptx_kernel void @tex_unified_2d_array_level_v4f32_f32(ptr addrspace(1) %p) {
  %a0 = load volatile i64, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile float, ptr addrspace(1) %p
  %a3 = load volatile float, ptr addrspace(1) %p
  %a4 = load volatile float, ptr addrspace(1) %p
  %r = call {float, float, float, float} @llvm.nvvm.tex.unified.2d.array.level.v4f32.f32(i64 %a0, i32 %a1, float %a2, float %a3, float %a4)
  store volatile {float, float, float, float} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @suld_2d_v2i32_clamp(ptr addrspace(1) %p) {
  %a0 = load volatile i64, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %r = call {i32, i32} @llvm.nvvm.suld.2d.v2i32.clamp(i64 %a0, i32 %a1, i32 %a2)
  store volatile {i32, i32} %r, ptr addrspace(1) %p
  ret void
}

define ptx_kernel void @sust_b_3d_i16_trap(ptr addrspace(1) %p) {
  %a0 = load volatile i64, ptr addrspace(1) %p
  %a1 = load volatile i32, ptr addrspace(1) %p
  %a2 = load volatile i32, ptr addrspace(1) %p
  %a3 = load volatile i32, ptr addrspace(1) %p
  %a4 = load volatile i16, ptr addrspace(1) %p
  call void @llvm.nvvm.sust.b.3d.i16.trap(i64 %a0, i32 %a1, i32 %a2, i32 %a3, i16 %a4)
  ret void
}
