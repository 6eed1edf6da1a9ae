//! What hardware would let pass, and the simulator does not.

use lanec_amd_isa::Cpu;
use lanec_sim::ErrorKind;

use crate::{run, run_with};

const LOAD: &str = "global_load_dword v1, v31, s[14:15]";

#[rustfmt::skip]
const FAULTS: &[(&str, &str, &str)] = &[
    ("gfx90a", LOAD, "v1 is used before its load was waited for: it needs `s_waitcnt vmcnt(0)`"),
    ("gfx90a", "ds_read_b32 v1, v31 / ds_read_b32 v2, v31 / s_waitcnt lgkmcnt(2)", "it needs `s_waitcnt lgkmcnt(1)`"),
    ("gfx90a", "ds_read_b32 v2, v31 / v_mov_b32 v2, 0", "v2 is used before"),
    // A later scalar load may finish first, and so may a store on RDNA.
    ("gfx90a", "ds_read_b32 v1, v31 / s_load_dword s2, s[0:1], 0 / s_waitcnt lgkmcnt(1)", "v1 is used before"),
    ("gfx90a", "s_load_dword s2, s[0:1], 0 / s_load_dword s3, s[0:1], 0 / s_waitcnt lgkmcnt(1) / s_mov_b32 s4, s2", "s2 is used before"),
    ("gfx1030", "global_load_dword v1, v31, s[14:15] / global_store_dword v31, v0, s[14:15] / s_waitcnt vmcnt(1)", "v1 is used before"),
    ("gfx942", "s_mov_b32 m0, 0 / global_load_lds_dword v31, s[14:15] / ds_read_b32 v1, v31", "LDS at 0 is used before"),
    ("gfx1100", "v_mov_b32 v32, 0", "v32 is beyond the 32 VGPRs that the descriptor declares"),
    ("gfx90a", "v_accvgpr_write_b32 a0, 0", "a0 is beyond the 0 AGPRs"),
    ("gfx942", "s_mov_b32 s18, 0", "s18 is beyond the 18 SGPRs"),
    ("gfx90a", "ds_write_b32 v31, v0 offset:4", "4 bytes at offset 256 of LDS, of which there are 256 bytes"),
    ("gfx1100", "scratch_store_b32 off, v0, off", "of scratch, of which there are 0 bytes"),
    ("gfx90a", "s_load_dword s2, s[0:1], 16", "of the kernel arguments"),
    ("gfx90a", "v_lshlrev_b64 v[1:2], 1, v[2:3]", "must start at a multiple of 2"),
    ("gfx90a", "v_add_f32 v1, s2, s3", "it reads 2 scalar values, and the constant bus carries 1"),
    ("gfx1100", "v_dual_mov_b32 v1, v4 :: v_dual_mov_b32 v2, v8", "the same VGPR bank"),
    ("gfx90a", "ds_add_u64 v31, v[2:3]", "misaligned"),
    ("gfx90a", "s_setpc_b64 s[14:15]", "the wave has left the code"),
    ("gfx90a", "s_mov_b32 vcc_hi, 0 / s_cbranch_vccz 0", "VCCZ is stale"),
    ("gfx90a", "s_trap 2", "the kernel trapped"),
];

#[test]
fn faults() {
    for &(cpu, body, message) in FAULTS {
        let error = run(cpu, body).expect_err(body);
        assert!(error.kind() == ErrorKind::Fault && error.to_string().contains(message), "{body}: {error}");
    }
}

#[test]
fn a_partial_wait_is_enough_for_what_finishes_in_order() {
    for (cpu, later) in
        [("gfx1030", "global_load_dword v2, v31, s[14:15]"), ("gfx90a", "global_store_dword v31, v0, s[14:15]")]
    {
        assert_eq!(run(cpu, &format!("{LOAD} / {LOAD} / {later} / s_waitcnt vmcnt(1)")).unwrap()[7], 7);
    }
}

#[test]
fn a_fault_names_the_instruction_and_the_thread() {
    assert_eq!(
        run_with("gfx1100", 40, "global_store_b32 v31, v0, s[14:15] offset:4", "").unwrap_err().to_string(),
        "out-of-bounds write of 4 bytes at offset 160 of `out`, which has 160 bytes\n  \
         at `global_store_b32 v31, v0, s[14:15] offset:4` (k+0x10)\n  in thread [39, 0, 0] of block [0, 0, 0]"
    );
}

#[test]
fn scratch_needs_its_prologue_where_hardware_has_none() {
    let directives = ".amdhsa_user_sgpr_private_segment_buffer 1 / .amdhsa_private_segment_fixed_size 8 / \
        .amdhsa_system_sgpr_private_segment_wavefront_offset 1";
    let body =
        "buffer_store_dword v0, off, s[0:3], 0 offset:4 / buffer_load_dword v1, off, s[0:3], 0 offset:4 / s_waitcnt 0";
    let prologue = "s_add_u32 s0, s0, s7 / s_addc_u32 s1, s1, 0";
    assert_eq!(run_with("gfx90a", 128, &format!("{prologue} / {body}"), directives).unwrap()[100], 100);
    assert_eq!(run_with("gfx90a", 128, body, directives).unwrap_err().kind(), ErrorKind::Fault);
}

#[test]
fn an_endless_kernel_and_an_unknown_instruction_are_told_apart() {
    assert_eq!(run("gfx90a", "again: s_branch again").unwrap_err().kind(), ErrorKind::Endless);
    assert_eq!(run("gfx90a", "s_getreg_b32 s2, hwreg(HW_REG_HW_ID)").unwrap_err().kind(), ErrorKind::Unsupported);
}

/// Whatever the table has runs without a panic, unless it is one of those that the manual lists.
#[test]
fn the_instructions_that_are_not_simulated_are_known() {
    let listed = ["format", "smfmac", "qsad", "cvt_sr", "s_rfe", "s_setvskip", "s_getreg", "s_setreg"];
    let mut missing = Vec::new();
    for cpu in Cpu::ALL {
        for inst in cpu.isa().samples().filter(|inst| inst.branch_offset().is_none()) {
            let text = cpu.isa().display(&inst);
            let directives = ".amdhsa_next_free_vgpr 128 / .amdhsa_next_free_sgpr 96";
            let accum_offset =
                if cpu.generation.is_cdna() { "/ .amdhsa_accum_offset 96 / .amdhsa_next_free_vgpr 192" } else { "" };
            let outcome = run_with(cpu.name, 32, &text, &format!("{directives} {accum_offset}"));
            if outcome.is_err_and(|error| error.kind() == ErrorKind::Unsupported)
                && !listed.iter().any(|name| text.contains(name))
            {
                missing.push(text);
            }
        }
    }
    assert_eq!(missing, [""; 0]);
}
