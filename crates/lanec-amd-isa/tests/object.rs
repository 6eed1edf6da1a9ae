//! Whole files: assembling, linking and reading back.

use lanec_amd_isa::Cpu;
use lanec_amd_isa::object::{CodeObject, DescriptorField, Module, ObjectError, TargetId};

const SOURCE: &str = r#"
    .amdgcn_target "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"
    .amdhsa_code_object_version 5
    .text
    .globl   café
    .p2align 8
    .type    café,@function
café:
    s_getpc_b64 s[0:1]
    s_add_u32 s0, s0, table@rel32@lo+4
    s_addc_u32 s1, s1, table@rel32@hi+12
    s_mov_b32 s2, (.Lend-café)*2
    s_endpgm
.Lend:
    .size café, .Lend-café
    .section .rodata,"a",@progbits
    .type table,@object
table:
    .asciz "a;\"\101\n"
    .size table, 6
    .amdhsa_kernel café
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_next_free_vgpr max(totalnumvgprs(agprs, 9), 1)
        .amdhsa_next_free_sgpr 15
        .amdhsa_accum_offset alignto(9, 4)
        .amdhsa_reserve_flat_scratch 0
    .end_amdhsa_kernel
    .set agprs, 1 + 2 << 2
    .data
    .p2align 3
pointers:
    .quad table+2, elsewhere
    .amdgpu_metadata
amdhsa.kernels:
  - .name: café
    .symbol: café.kd
    .args: [{.offset: 0, .size: 8, .value_kind: global_buffer}]
    .end_amdgpu_metadata
"#;

fn assemble(source: &str) -> Result<Module, String> {
    Module::assemble(source, TargetId::new(Cpu::named("gfx90a").unwrap()), true).map_err(|error| error.to_string())
}

#[test]
fn a_linked_file_reads_back() {
    let object = CodeObject::read(&assemble(SOURCE).unwrap().linked().unwrap()).unwrap();
    assert_eq!(object.target.to_string(), "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-");
    let kernel = object.kernel("café").unwrap();
    let isa = object.isa(kernel);
    assert_eq!((kernel.entry % 256, object.function_at(kernel.entry).unwrap().size), (0, 32));
    assert_eq!(kernel.metadata.arguments[0].kind, "global_buffer");
    assert_eq!((kernel.descriptor.vector_registers(isa), kernel.descriptor.scalar_registers(isa)), ((12, 12), 24));
    assert_eq!(kernel.descriptor.get(DescriptorField::USER_SGPRS), 2);

    let literal = |offset| u64::from(isa.decode(object.bytes_at(kernel.entry + offset)).unwrap().inst.imm);
    let table = (kernel.entry + 4).wrapping_add(literal(12) << 32 | literal(4));
    assert_eq!(&object.bytes_at(table)[..6], b"a;\"A\n\0");
    assert_eq!(literal(20), 64);
    let targets: Vec<_> = object.relocations.iter().map(|relocation| relocation.target.clone()).collect();
    assert_eq!(targets, [Ok(table + 2), Err("elsewhere".to_owned())]);
}

#[test]
fn a_file_saved_on_windows_is_the_same() {
    assert_eq!(assemble(&format!("\u{feff}{}", SOURCE.trim_end().replace('\n', "\r\n"))), assemble(SOURCE));
}

#[test]
fn an_unlinked_file_is_named_as_such() {
    let bytes = assemble(SOURCE).unwrap().relocatable().unwrap();
    assert!(matches!(CodeObject::read(&bytes), Err(ObjectError::NotLinked)));
}

#[test]
fn a_call_to_nothing_does_not_link() {
    let error = assemble("s_add_u32 s0, s0, f@rel32@lo+4").unwrap().linked().unwrap_err();
    assert!(error.to_string().starts_with("`f` is not defined"));
}

#[test]
fn mistakes_name_their_line() {
    for (source, message) in [
        ("a:\na:", "line 2: `a` is defined twice"),
        (".byte 256", "line 1: 256 does not fit in 1 bytes"),
        (".long 1/0", "line 1: `1/0` has no value"),
        (".set a, a\n.long a", "line 2: `a` is nested too deeply, or defined by itself"),
        (".zero 1<<40", "line 1: 1099511627776 items of 1 bytes do not fit in a section"),
        (".amdhsa_kernel k\n.end_amdhsa_kernel", "line 2: `.amdhsa_next_free_sgpr` is missing"),
        (
            ".amdhsa_kernel k\n.amdhsa_ieee_mode 2\n.end_amdhsa_kernel",
            "line 2: 2 is out of range for `.amdhsa_ieee_mode`",
        ),
        (".amdgcn_target \"gfx942\"", "line 1: \"gfx942\" is not a target id of gfx90a"),
    ] {
        assert_eq!(assemble(source).unwrap_err(), message);
    }
}

#[test]
fn damaged_files_fail_without_a_panic() {
    let bytes = assemble(SOURCE).unwrap().linked().unwrap();
    let damaged = |index: usize| {
        let mut bytes = bytes.clone();
        bytes[index] ^= 0xff;
        CodeObject::read(&bytes).is_err()
    };
    assert!((0..bytes.len()).filter(|&index| damaged(index)).count() > 50);
    let shortened =
        |(index, _)| assemble(&[&SOURCE[..index], &SOURCE[SOURCE.ceil_char_boundary(index + 1)..]].concat());
    assert!(
        SOURCE
            .char_indices()
            .map(shortened)
            .filter(|module| !module.as_ref().is_ok_and(|module| module.linked().is_ok()))
            .count()
            > 300
    );
}
