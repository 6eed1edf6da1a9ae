use lanec_ir::{AddressSpace, Type};

use super::*;
use crate::Cpu;
use crate::operand::{Class, Place};

fn register(ty: Type, number: u32) -> Operand {
    let bits = if ty.is_pointer() { 64 } else { ty.element_bits() * ty.lanes() };
    Operand { ty, class: Class::for_bits(bits), place: Place::Register(number) }
}

fn registers(ty: Type, numbers: std::ops::Range<u32>) -> Vec<Operand> {
    numbers.map(|number| register(ty, number)).collect()
}

fn constant(ty: Type, bits: u64) -> Operand {
    Operand { place: Place::Constant(bits), ..register(ty, 0) }
}

fn printed(cpu: &str, name: &str, results: &[Operand], args: &[Operand]) -> Result<String> {
    let (mut out, mut features) = (String::new(), Features::new(Cpu::from_name(cpu).unwrap(), None)?);
    Lowering::lookup(name)?.write(&mut out, &mut features, results, args)?;
    Ok(out.trim().into())
}

#[test]
fn operands_take_the_order_that_ptx_wants() {
    let args =
        [constant(Type::I32, u32::MAX.into()), register(Type::F32, 2), register(Type::I32, 3), constant(Type::I32, 31)];
    let results = [register(Type::F32, 1), register(Type::I1, 1)];
    let expected = "shfl.sync.bfly.b32 %r1|%p1, %r2, %r3, 31, -1;";
    assert_eq!(printed("sm_80", "nvvm.shfl.sync.bfly.f32p", &results, &args).unwrap(), expected);
}

#[test]
fn types_spaces_and_flags_choose_among_forms() {
    let (half, shared) = (register(Type::F16, 1), register(Type::pointer(AddressSpace::SHARED), 1));
    assert_eq!(printed("sm_80", "nvvm.fabs", &[half], &[half]).unwrap(), "abs.f16 %rs1, %rs1;");
    let load = printed("sm_80", "nvvm.ldmatrix.sync.aligned.m8n8.x2.b16", &registers(Type::I32, 1..3), &[shared]);
    assert_eq!(load.unwrap(), "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r1, %r2}, [%rd1];");
    let find =
        printed("sm_80", "nvvm.flo.u", &[register(Type::I32, 1)], &[register(Type::I64, 1), constant(Type::I1, 1)]);
    assert_eq!(find.unwrap(), "bfind.shiftamt.u64 %r1, %rd1;");
}

#[test]
fn fragments_have_the_size_of_their_shape() {
    let args = [registers(Type::I32, 10..16), registers(Type::F32, 20..24)].concat();
    let expected = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 \
                    {%r0, %r1, %r2, %r3}, {%r10, %r11, %r12, %r13}, {%r14, %r15}, {%r20, %r21, %r22, %r23};";
    assert_eq!(
        printed("sm_80", "nvvm.mma.m16n8k16.row.col.bf16", &registers(Type::F32, 0..4), &args).unwrap(),
        expected
    );
}

#[test]
fn a_constant_goes_to_a_register_where_ptx_takes_none() {
    let vote = printed(
        "sm_80",
        "nvvm.vote.any.sync",
        &[register(Type::I1, 1)],
        &[constant(Type::I32, 3), constant(Type::I1, 0)],
    );
    assert_eq!(vote.unwrap(), "{ .reg .pred %k2; mov.pred %k2, 0; vote.sync.any.pred %p1, %k2, 3; }");
}

#[test]
fn wrong_calls_are_errors() {
    let message = |cpu, name, args: &[Operand]| printed(cpu, name, &[], args).unwrap_err().message().to_owned();
    assert!(
        message("sm_80", "nvvm.nanosleep", &[register(Type::I64, 1)]).contains("does not suit `llvm.nvvm.nanosleep`")
    );
    assert!(message("sm_80", "nvvm.cp.async.wait.group", &[register(Type::I32, 1)]).contains("does not suit"));
    assert!(message("sm_80", "nvvm.barrier.cluster.wait", &[]).contains("needs sm_90"));
    assert!(message("sm_80", "amdgcn.s.barrier", &[]).contains("`llvm.amdgcn.s.barrier` is not supported"));
}

/// Building a form asserts that its types exist and that its template uses only what its signature has.
#[test]
fn every_row_is_well_formed() {
    for &(pattern, ..) in table::rows() {
        let names = pattern::names(pattern);
        for name in [&names[0], &names[names.len() - 1]] {
            assert!(Lowering::lookup(&format!("nvvm.{name}")).is_ok(), "{name}");
        }
    }
}
