//! What instructions compute.

use crate::{run, run_with};

/// A cpu, code, and what `v1` then holds in every lane.
#[rustfmt::skip]
const UNIFORM: &[(&str, &str, u32)] = &[
    ("gfx90a", "s_add_u32 s2, -1, 2 / s_addc_u32 s2, 5, 0 / v_mov_b32 v1, s2", 6),
    ("gfx90a", "s_add_i32 s2, 0x7fffffff, 1 / s_cselect_b32 s2, 7, 9 / v_mov_b32 v1, s2", 7),
    ("gfx90a", "s_mov_b32 s2, 0xf80 / s_bfe_i32 s2, s2, 0x80004 / v_mov_b32 v1, s2", 0xffff_fff8),
    ("gfx1100", "s_mov_b64 s[2:3], -16 / s_cls_i32_i64 s2, s[2:3] / v_mov_b32 v1, s2", 60),
    ("gfx1030", "s_mov_b32 m0, 1 / s_mov_b32 s3, 42 / s_movrels_b32 s4, s2 / v_mov_b32 v1, s4", 42),
    ("gfx90a", "v_mov_b32 v2, 3 / v_sub_u32 v1, 2, v2 clamp", 0),
    ("gfx1030", "v_mad_i32_i24 v1, 0xffffff, 5, 1", 0xffff_fffc),
    ("gfx1030", "v_mad_u64_u32 v[1:2], s2, -1, -1, -1 / v_cndmask_b32 v1, 0, v2, s2", 0xffff_fffe),
    ("gfx1030", "v_mov_b32 v2, 0x80112233 / v_perm_b32 v1, v2, 0, 0x0b0c0d05", 0xff00_ff22),
    // CDNA's old 16-bit instructions clear the high half, and RDNA's keep it.
    ("gfx90a", "v_mov_b32 v1, -1 / v_add_u16 v1, 2, v1", 1),
    ("gfx90a", "v_mov_b32 v1, -1 / v_mad_u16 v1, 2, 3, 4", 0xffff_000a),
    ("gfx1030", "v_mov_b32 v1, -1 / v_add_nc_u16 v1, 2, v1", 0xffff_0001),
    ("gfx1100", "v_mov_b32 v1, 0x3c004000 / v_add_f16 v1.h, v1.l, v1.h", 0x4200_4000),
    ("gfx90a", "v_mov_b32 v1, 0x1280 / v_add_u32_sdwa v1, sext(v1), 1 dst_sel:WORD_1 src0_sel:BYTE_0", 0xff81_1280),
    ("gfx90a", "v_mov_b32 v2, 0x3c004000 / v_pk_add_f16 v1, v2, v2 op_sel:[1,0] neg_hi:[0,1]", 0x0000_4200),
    ("gfx1030", "v_pk_add_i16 v1, 0x7fff8000, -1 clamp", 0x7ffe_8000),
    ("gfx1030", "v_fma_mix_f32 v1, 0x40000001, 2.0, -1.0 op_sel:[1,0,0] op_sel_hi:[1,0,0]", 0x4040_0000),
    ("gfx1100", "v_mov_b32 v2, 0xff02 / v_dot4_i32_iu8 v1, v2, v2, 1 neg_lo:[1,0,0]", -250_i32 as u32),
    ("gfx1100", "v_mov_b32 v1, 1 / v_mov_b32 v2, 2 / v_dual_mov_b32 v2, v1 :: v_dual_add_nc_u32 v1, v2, v2", 4),
    ("gfx90a", "v_cvt_i32_f32 v1, 3.0e10", 0x7fff_ffff),
    ("gfx90a", "v_mov_b32 v2, 0x7f800001 / v_min_f32 v1, 1.0, v2", 0x7fc0_0000),
    ("gfx90a", "v_fract_f32 v1, 0xb0000000", 0x3f7f_ffff),
    ("gfx90a", "v_add_f32 v1, 4.0, -2.0 clamp", 0x3f80_0000),
    ("gfx90a", "v_cos_f32 v1, 0.5", 0xbf80_0000),
    ("gfx1030", "v_add_f32 v1, 1, 1", 0),
    ("gfx1030", "s_denorm_mode 3 / v_add_f32 v1, 1, 1", 2),
    ("gfx1030", "s_round_mode 1 / v_add_f32 v1, 1.0, 1.0e-20", 0x3f80_0001),
    ("gfx942", "v_mov_b32 v1, 0 / v_mov_b32 v2, 240.0 / v_cvt_pk_fp8_f32 v1, -1.0, v2 op_sel:[0,0,1]", 0x7fc0_0000),
    ("gfx942", "v_mov_b32 v2, 0x0100 / v_cvt_f32_bf8_sdwa v1, v2 src0_sel:BYTE_1", 0x3700_0000),
    ("gfx90a", "v_mov_b32 v4, 9 / s_set_gpr_idx_on 2, gpr_idx(SRC0) / v_mov_b32 v1, v2 / s_set_gpr_idx_off", 9),
    ("gfx90a", "s_getpc_b64 s[2:3] / s_call_b64 s[4:5], f / s_branch on / f: v_mov_b32 v1, 8 / s_setpc_b64 s[4:5] / on:", 8),
];

#[test]
fn uniform_results() {
    for &(cpu, body, expected) in UNIFORM {
        let found = run(cpu, body).unwrap_or_else(|error| panic!("{body}: {error}"));
        assert!(found.iter().all(|&value| value == expected), "{body}: {:#x}, not {expected:#x}", found[0]);
    }
}

type ByLane = fn(u32) -> u32;

#[rustfmt::skip]
const BY_LANE: &[(&str, &str, ByLane)] = &[
    ("gfx90a", "v_mbcnt_lo_u32_b32 v1, -1, 0 / v_mbcnt_hi_u32_b32 v1, -1, v1", |lane| lane),
    ("gfx90a", "v_mov_b32 v1, 99 / v_mov_b32_dpp v1, v0 row_shr:1 row_mask:0x7 bank_mask:0xf",
        |lane| if lane % 16 == 0 || lane >= 48 { 99 } else { lane - 1 }),
    ("gfx1030", "v_mov_b32_dpp v1, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7),
    ("gfx1100", "s_mov_b32 s2, 0x76543210 / v_permlanex16_b32 v1, v0, s2, 0xfedcba98", |lane| lane ^ 16),
    ("gfx90a", "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,4) / s_waitcnt 0", |lane| lane ^ 4),
    ("gfx90a", "ds_bpermute_b32 v1, v31, v0 offset:4 / s_waitcnt 0", |lane| (lane + 1) % 64),
    ("gfx90a", "ds_permute_b32 v1, v31, v0 offset:4 / s_waitcnt 0", |lane| (lane + 63) % 64),
    ("gfx1030", "v_mov_b32 v1, 0 / v_cmpx_gt_u32 5, v0 / v_mov_b32 v1, 1 / s_mov_b32 exec_lo, -1", |lane| (lane < 5).into()),
    ("gfx90a", "v_mov_b32 v2, 0 / ds_write_b32 v2, v2 / ds_add_rtn_u32 v1, v2, v0 / s_waitcnt 0", |lane| (0..lane).sum()),
    // Beyond its 40 bytes, a buffer reads as zero.
    ("gfx90a", "s_mov_b64 s[4:5], s[14:15] / s_mov_b64 s[6:7], 40 / buffer_load_dword v1, v31, s[4:7], 0 offen / s_waitcnt 0",
        |lane| if lane < 10 { lane } else { 0 }),
    ("gfx942", "s_mov_b32 m0, 0 / global_load_lds_dword v31, s[14:15] / s_waitcnt 0 / ds_read_b32 v1, v31 / s_waitcnt 0", |lane| lane),
    // Row 1 of each of the 16 blocks: A's second lane times each lane's B.
    ("gfx90a", "v_cvt_f32_u32 v2, v0 / v_mfma_f32_4x4x1f32 v[4:7], v2, v2, 0 / v_cvt_u32_f32 v1, v5", |lane| (lane / 4 * 4 + 1) * lane),
];

#[test]
fn results_by_lane() {
    for &(cpu, body, expected) in BY_LANE {
        let found = run(cpu, body).unwrap_or_else(|error| panic!("{body}: {error}"));
        assert_eq!(found, (0..found.len() as u32).map(expected).collect::<Vec<_>>(), "{body}");
    }
}

#[test]
fn a_barrier_orders_the_waves() {
    let body = "v_cmp_gt_u32 vcc_lo, 32, v0 / s_cbranch_vccnz on / s_movk_i32 s2, 500 / slow: s_sub_u32 s2, s2, 1 / \
        s_cbranch_scc0 slow / on: ds_write_b32 v31, v0 / s_waitcnt 0 / s_barrier / v_xor_b32 v2, 128, v31 / \
        ds_read_b32 v1, v2 / s_waitcnt 0";
    let expected: Vec<_> = (0..64).map(|thread| thread ^ 32).collect();
    assert_eq!(run_with("gfx1030", 64, body, "").unwrap(), expected);
    assert_ne!(run_with("gfx1030", 64, &body.replace("s_barrier", ""), "").unwrap(), expected);
}

#[test]
fn each_lane_has_its_own_scratch() {
    let directives = ".amdhsa_private_segment_fixed_size 16 / .amdhsa_enable_private_segment 1";
    let body = "scratch_store_dword off, v0, off offset:8 / s_mov_b64 s[2:3], src_private_base / v_mov_b32 v2, 8 / \
        v_mov_b32 v3, s3 / flat_load_dword v1, v[2:3] / s_waitcnt 0";
    assert_eq!(run_with("gfx942", 128, body, directives).unwrap(), (0..128).collect::<Vec<_>>());
}

#[test]
fn registers_start_as_garbage() {
    let found = run("gfx90a", "").unwrap();
    assert!(found.windows(2).all(|pair| pair[0] != pair[1]));
}
