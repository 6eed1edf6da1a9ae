//! The encoder, decoder, printer and assembler agree with each other, and with bytes that `llvm-mc` gave.

use lanec_amd_isa::{Cpu, DecodeError, Isa};

fn isa(cpu: &str) -> Isa {
    Cpu::named(cpu).unwrap().isa()
}

#[test]
fn every_row_survives_bytes_and_text() {
    for isa in Cpu::ALL.iter().flat_map(|cpu| [cpu.isa(), Isa { wave64: true, ..cpu.isa() }]) {
        for inst in isa.samples() {
            let (text, mut code) = (isa.display(&inst), Vec::new());
            isa.encode(&inst, &mut code).expect(&text);
            let decoded = isa.decode(&code).expect(&text);
            assert_eq!((decoded.inst, decoded.size), (inst, code.len()), "{text}");
            assert_eq!(isa.assemble(&text).expect(&text).code, code, "{text}");
        }
    }
}

#[test]
fn modifiers_encode_as_llvm_mc_has_them() {
    for line in include_str!("encodings.txt").lines().filter(|line| !line.starts_with('#')) {
        let [cpu, words, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let code: Vec<u8> =
            words.split(',').flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes()).collect();
        assert_eq!(isa(cpu).assemble(text).expect(line).code, code, "{line}");
        assert_eq!(isa(cpu).display_decoded(&isa(cpu).decode(&code).expect(line)), text);
    }
}

#[test]
fn labels_reach_both_ways() {
    let assembly = isa("gfx942").assemble("\u{feff}top: s_cbranch_scc1 end ; out\r\n s_branch top\r\nend:").unwrap();
    assert_eq!(assembly.code, [1, 0, 0x85, 0xbf, 0xfe, 0xff, 0x82, 0xbf]);
    assert_eq!(assembly.labels["end"], 8);
}

#[test]
fn what_does_not_fit_is_an_error() {
    for (cpu, source, message) in [
        ("gfx90a", "s_nop 0\nv_fma_f32 v0, v1, v2, 1.5", "line 2: v_fma_f32: this form has no room for the literal"),
        ("gfx90a", "v_add_f32_e32 v0, -v1, v2", "line 1: v_add_f32_e32: this form has no room for a modifier"),
        ("gfx90a", "v_add_f64 v0, v[2:3], 1.0", "line 1: v_add_f64: an operand has 1 registers where it needs 2"),
        (
            "gfx1030",
            "global_load_dword v0, v[0:1], off offset:2048",
            "line 1: global_load_dword: the offset is out of range",
        ),
        ("gfx1030", "v_mov_b32 v0, a0", "line 1: v_mov_b32: the first source cannot be this register or constant"),
        ("gfx1100", "v_pk_add_f32 v[0:1], 0, 0", "line 1: `v_pk_add_f32` is not an instruction of this processor"),
        ("gfx1100", "v_mov_b32 v0, v300", "line 1: `v300` has no value that is known here"),
        ("gfx1100", "s_branch nowhere", "line 1: the label `nowhere` is not defined"),
    ] {
        assert_eq!(isa(cpu).assemble(source).unwrap_err().to_string(), message);
    }
    assert_eq!(isa("gfx90a").decode(&[0xff, 0, 0x80, 0xbe]), Err(DecodeError::Truncated));
}

#[test]
fn any_bytes_decode_or_fail_and_encode_to_the_same_instruction() {
    let (mut state, mut agreed) = (1_u128, 0);
    for isa in Cpu::ALL.iter().map(Cpu::isa) {
        for _ in 0..100_000 {
            state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
            let Ok(decoded) = isa.decode(&(state >> 32).to_le_bytes()) else { continue };
            let (text, mut code) = (isa.display_decoded(&decoded), Vec::new());
            if isa.encode(&decoded.inst, &mut code).is_ok() {
                assert_eq!(isa.decode(&code).unwrap().inst, decoded.inst, "{text}");
                agreed += 1;
            }
        }
    }
    assert!(agreed > 100_000);
}
