//! Each rule objects to one wait state too few, and to no more than that.

use lanec_sim::hazards::check;

use crate::object;

fn count(target: &str, code: &str, directives: &str) -> usize {
    check(&object(target, &format!("{code} / s_endpgm"), directives)).unwrap().len()
}

const MFMA: &str = "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[16:31]";
const DOUBLE: &str = "v_mfma_f64_16x16x4f64 v[8:15], v[0:1], v[2:3], 0";
const DPP: &str = "v_mov_b32_dpp v2, v1 row_shr:1 row_mask:0xf bank_mask:0xf";

/// Two instructions, and the wait states between them on gfx90a and on gfx942.
#[rustfmt::skip]
const WAIT_STATES: &[(&str, &str, [usize; 2])] = &[
    ("v_readfirstlane_b32 s2, v0", "global_load_dword v1, v0, s[2:3]", [5, 5]),
    ("v_readfirstlane_b32 s2, v0", "v_readlane_b32 s3, v1, s2", [4, 4]),
    ("v_cmp_eq_u32 vcc, v0, v1", "v_div_fmas_f32 v0, v1, v2, v3", [4, 4]),
    ("v_mov_b32 v1, 0", DPP, [2, 2]),
    ("v_cmpx_eq_u32 vcc, v0, v1", DPP, [5, 5]),
    ("s_setreg_b32 hwreg(1), s0", "s_getreg_b32 s1, hwreg(1)", [2, 2]),
    ("s_mov_b32 m0, 0", "s_sendmsg 1", [1, 1]),
    ("global_store_dwordx4 v0, v[4:7], s[2:3]", "v_mov_b32 v7, 0", [1, 2]),
    ("v_cmp_eq_u32 vcc, v0, v1", "v_cndmask_b32 v0, v1, v2, vcc", [0, 2]),
    ("v_add_co_u32 v0, vcc, v1, v2", "v_addc_co_u32 v3, vcc, v4, v5, vcc", [0, 0]),
    ("v_mov_b32 v1, 0", "v_readfirstlane_b32 s2, v1", [0, 1]),
    ("v_rcp_f32 v1, v0", "v_mov_b32 v2, v1", [0, 1]),
    ("v_mov_b32_sdwa v1, v0 dst_sel:WORD_1", "v_mov_b32 v1, 0", [0, 1]),
    ("v_dot4c_i32_i8 v1, v2, v3", "v_dot4c_i32_i8 v1, v2, v3", [0, 0]),
    ("v_dot4c_i32_i8 v1, v2, v3", "v_mov_b32 v0, v1", [3, 3]),
    ("v_accvgpr_write_b32 a16, 0", MFMA, [2, 2]),
    (MFMA, "v_accvgpr_read_b32 v4, a15", [19, 11]),
    (MFMA, "v_accvgpr_write_b32 a16, 0", [15, 7]),
    (MFMA, "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]", [0, 0]),
    (MFMA, "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]", [16, 9]),
    (DOUBLE, "v_mov_b32 v4, v8", [11, 11]),
    (DOUBLE, "ds_write_b32 v0, v8", [18, 18]),
];

#[test]
fn cdna_wait_states() {
    for &(first, second, needed) in WAIT_STATES {
        for (cpu, needed) in ["gfx90a", "gfx942"].into_iter().zip(needed) {
            let with = |nops: usize| count(cpu, &format!("{first} / {}{second}", "s_nop 0 / ".repeat(nops)), "");
            assert_eq!(with(needed), 0, "{cpu}: {first}, then {second}");
            assert!(needed == 0 || with(needed - 1) == 1, "{cpu}: {first}, then {second}");
        }
    }
}

/// A target, what comes before the cure, the cure, and what comes after.
#[rustfmt::skip]
const CURES: &[(&str, &str, &str, &str)] = &[
    ("gfx90a", "top: v_mov_b32_dpp v2, v1 row_shr:1 / v_mov_b32 v1, 0", "s_nop 0", "s_cbranch_scc0 top"),
    ("gfx90a", "v_mov_b32 v1, 0 / s_cbranch_scc0 on / s_nop 7 / on:", "s_nop 0", DPP),
    ("gfx90a", "s_load_dword s4, s[0:1], 0", "s_nop 0", "s_load_dword s0, s[2:3], 0"),
    ("gfx1030", "global_atomic_fmin v0, v1, s[0:1]", "s_nop 2", "s_denorm_mode 0"),
    ("gfx1100", "v_rcp_f32 v1, v0 / s_nop 7", "s_waitcnt_depctr depctr_va_vdst(0)", "v_mov_b32 v2, v1"),
    ("gfx1100", "v_cmpx_eq_u32 v0, v1", "v_mov_b32 v0, v0", "v_permlane16_b32 v0, v1, s0, s1"),
    ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], 0", "v_nop", "v_wmma_f32_16x16x16_f16 v[8:15], v[0:7], v[0:7], 0"),
    ("gfx1100", "global_store_b32 v0, v1, s[0:1]", "s_nop 0", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
];

#[test]
fn each_cure_is_needed_and_enough() {
    for &(target, before, cure, after) in CURES {
        assert_eq!(count(target, &format!("{before} / {after}"), ""), 1, "{before}");
        assert_eq!(count(target, &format!("{before} / {cure} / {after}"), ""), 0, "{before}");
    }
}

#[test]
fn loads_are_not_replayed_without_xnack() {
    assert_eq!(count("gfx90a:xnack-", "s_load_dword s4, s[0:1], 0 / s_load_dword s0, s[2:3], 0", ""), 0);
}

#[test]
fn gfx11_has_two_more_in_wave64() {
    for (before, cure, after) in [
        ("v_mov_b32 v1, 0 / s_mov_b32 exec_lo, -1 / v_mov_b32 v2, 0", "depctr_va_vdst(0)", "v_add_f32 v3, v1, v2"),
        ("v_cndmask_b32 v1, v2, v3, s2 / s_mov_b32 s2, 0", "depctr_sa_sdst(0)", "s_mov_b32 s4, s2"),
    ] {
        let wave64 = ".amdhsa_wavefront_size32 0";
        assert_eq!(count("gfx1100", &format!("{before} / {after}"), ""), 0);
        assert_eq!(count("gfx1100", &format!("{before} / {after}"), wave64), 1);
        assert_eq!(count("gfx1100", &format!("{before} / s_waitcnt_depctr {cure} / {after}"), wave64), 0);
    }
}
