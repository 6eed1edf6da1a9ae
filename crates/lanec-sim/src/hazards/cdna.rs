//! The wait states of gfx90a and gfx942: how many issue slots must lie between two instructions.

use lanec_amd_isa::Slot::{Dst0, Dst1, Src0, Src1, Src2, Src3};
use lanec_amd_isa::{Form, Format, Generation, Modifier, Op, Type};

use super::flow::{EXEC, Flow, Found, M0, Node, SCALARS, VCC, VECTORS, Verdict, overlap};

/// No rule needs more slots than this.
const WINDOW: u32 = 19;

/// How far back LLVM looks for the members of a run that XNACK may replay.
const REPLAY_WINDOW: usize = 5;

/// What goes wrong, the slots needed on gfx90a and on gfx942, and the pairs that it applies to.
type Rule = (&'static str, [u32; 2], fn(&Node, &Node) -> bool);

#[rustfmt::skip]
const RULES: &[Rule] = &[
    ("memory reads an SGPR that the vector ALU wrote", [5, 5],
        |a, b| is_valu(a) && b.format.is_vector_memory() && a.feeds(b, &SCALARS)),
    ("the lane index comes from the vector ALU", [4, 4],
        |a, b| is_valu(a) && matches!(b.op(), Op::VReadlaneB32 | Op::VWritelaneB32) && a.writes_any(b.slot(Src1))),
    ("`v_div_fmas` reads a VCC that the vector ALU wrote", [4, 4],
        |a, b| is_valu(a) && matches!(b.op(), Op::VDivFmasF32 | Op::VDivFmasF64) && a.writes_any(&VCC)),
    ("DPP reads a VGPR that was just written", [2, 2],
        |a, b| b.inst().form.is_dpp() && a.feeds(b, &VECTORS)),
    ("DPP follows a vector write of EXEC", [5, 5],
        |a, b| is_valu(a) && b.inst().form.is_dpp() && a.writes_any(&EXEC)),
    ("a hardware register is used after `s_setreg`", [2, 2],
        |a, b| sets_register(a) && hardware_register(a) == hardware_register(b)),
    ("`s_rfe` follows a write of TRAPSTS", [1, 1],
        |a, b| sets_register(a) && hardware_register(a) == Some(3) && b.op() == Op::SRfeB64),
    ("M0 is used after the scalar ALU wrote it", [1, 1],
        |a, b| a.format.is_scalar_alu() && a.writes_any(&M0) && needs_m0_early(b)),
    ("the data of a wide store is overwritten", [1, 2],
        |a, b| is_wide_store(a) && is_valu(b) && b.writes_any(a.slot(Src1))),
    ("the vector ALU reads an SGPR that it wrote", [0, 2],
        |a, b| is_valu(a) && is_valu(b) && a.feeds(b, &SCALARS) && !is_carry_chain(a, b)),
    ("a lane is read from a VGPR that was just written", [0, 1],
        |a, b| is_valu(a) && b.inst().ty(Dst0) == Type::S32 && a.writes_any(b.slot(Src0))),
    ("a lane access follows a vector write of EXEC", [0, 4],
        |a, b| is_valu(a) && a.writes_any(&EXEC) && (b.inst().ty(Dst0) == Type::S32 || b.op() == Op::VWritelaneB32)),
    ("the result of a transcendental is read", [0, 1],
        |a, b| a.op().info().trans && is_valu(b) && !b.op().info().trans && a.feeds(b, &VECTORS)),
    ("a register is used after part of it was written", [0, 1],
        |a, b| writes_part(a) && is_valu(b) && (b.reads_any(a.slot(Dst0)) || b.writes_any(a.slot(Dst0)))),
    ("the result of a dot product is used", [3, 3], dot_result_is_used),
    ("an MFMA reads a register that the vector ALU wrote", [2, 2],
        |a, b| is_plain_valu(a) && b.format == Format::Mfma && a.feeds(b, &VECTORS)),
    ("an MFMA follows a vector write of EXEC", [4, 4],
        |a, b| is_plain_valu(a) && b.format == Format::Mfma && a.writes_any(&EXEC)),
    ("an `f64` FMA follows an `f64` MFMA", [2, 2],
        |a, b| unit(a) == Some(Unit::Double) && matches!(b.op(), Op::VFmaF64 | Op::VFmacF64)),
];

fn is_valu(node: &Node) -> bool {
    node.format.is_vector_alu()
}

fn is_plain_valu(node: &Node) -> bool {
    is_valu(node) && node.format != Format::Mfma
}

fn sets_register(node: &Node) -> bool {
    node.inst().ty(Src0) == Type::Hwreg && node.op() != Op::SGetregB32
}

fn hardware_register(node: &Node) -> Option<u32> {
    (node.inst().ty(Src0) == Type::Hwreg).then(|| node.inst().get(Modifier::IMM16) & 63)
}

fn needs_m0_early(node: &Node) -> bool {
    let inst = node.inst();
    let loads_to_lds = node.format.is_vector_memory() && (inst.has(Modifier::LDS) || inst.op.name().contains("_lds_"));
    loads_to_lds
        || node.format == Format::Ds && inst.has(Modifier::GDS)
        || matches!(inst.op, Op::SSendmsg | Op::SSendmsghalt | Op::STtracedata)
        || inst.op.name().starts_with("s_movrel")
}

/// A buffer store with its offset in an SGPR reads its data in time.
fn is_wide_store(node: &Node) -> bool {
    node.format.is_vector_memory() && node.slot(Src1).len() > 2 && node.slot(Src3).is_empty()
}

/// Whether the only SGPR that passes from `a` to `b` is a carry.
fn is_carry_chain(a: &Node, b: &Node) -> bool {
    b.inst().ty(Dst1) == Type::Mask
        && a.slot(Dst1) == b.slot(Src2)
        && !a.writes_any(b.slot(Src0))
        && !a.writes_any(b.slot(Src1))
}

fn writes_part(node: &Node) -> bool {
    let inst = node.inst();
    match inst.form {
        Form::Sdwa => !inst.is_compare() && inst.get(Modifier::DST_SEL) != 6,
        Form::Long if inst.op.name().starts_with("v_cvt_sr") => inst.has(Modifier::OP_SEL),
        Form::Long => inst.has_on(Modifier::OP_SEL, Dst0),
        _ => false,
    }
}

/// The same instruction may take it as its accumulator at once.
fn dot_result_is_used(a: &Node, b: &Node) -> bool {
    let result = a.slot(Dst0);
    if b.format == Format::Mfma || !(b.reads_any(result) || b.writes_any(result)) || !a.op().name().starts_with("v_dot")
    {
        return false;
    }
    a.op() != b.op() || overlap(result, b.slot(Src0)) || overlap(result, b.slot(Src1))
}

/// The kinds of MFMA, which have different pipelines.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Double,
    Single,
    Narrow,
}

fn unit(node: &Node) -> Option<Unit> {
    (node.format == Format::Mfma).then(|| match node.op().name().rsplit('_').next() {
        Some("f64") => Unit::Double,
        Some("f32") => Unit::Single,
        _ => Unit::Narrow,
    })
}

/// How an instruction meets the registers of an earlier MFMA.
#[derive(Clone, Copy)]
enum Use {
    SameAccumulator,
    OtherAccumulator(Unit),
    Factor,
    AluRead,
    MemoryRead,
    Overwrite,
    OverwriteInput,
}

fn uses(mfma: &Node, node: &Node) -> [Option<Use>; 3] {
    let result = mfma.slot(Dst0);
    let Some(unit) = unit(node) else {
        let read = if node.is_memory() { Use::MemoryRead } else { Use::AluRead };
        let input = if mfma.op().info().tied { result } else { mfma.slot(Src2) };
        return [
            node.reads_any(result).then_some(read),
            node.writes_any(result).then_some(Use::Overwrite),
            node.writes_any(input).then_some(Use::OverwriteInput),
        ];
    };
    // A sparse MFMA accumulates in place, and has an index where the others have C.
    let sparse = node.op().info().tied;
    let accumulator = node.slot(if sparse { Dst0 } else { Src2 });
    let factors = &[Src0, Src1, Src2][..2 + usize::from(sparse)];
    let kind = if accumulator == result { Use::SameAccumulator } else { Use::OtherAccumulator(unit) };
    [
        overlap(accumulator, result).then_some(kind),
        factors.iter().any(|&slot| overlap(node.slot(slot), result)).then_some(Use::Factor),
        None,
    ]
}

fn after_mfma(generation: Generation, mfma: &Node, kind: Unit, usage: Use, same_op: bool) -> (u32, &'static str) {
    let (passes, gfx942) = (u32::from(mfma.op().passes(generation)), generation >= Generation::Gfx942);
    let single = gfx942 && kind == Unit::Single;
    let slots = match (kind, usage) {
        (Unit::Double, _) => {
            let [small, large] = match usage {
                Use::SameAccumulator if same_op => [4, 0],
                Use::OtherAccumulator(Unit::Double) => [4, 9],
                Use::OtherAccumulator(Unit::Single) if gfx942 => [4, 9],
                Use::SameAccumulator | Use::OtherAccumulator(_) | Use::OverwriteInput => [0, 0],
                Use::Factor | Use::AluRead | Use::Overwrite => [6, 11],
                Use::MemoryRead => [9, 18],
            };
            if passes == 4 { small } else { large }
        }
        (_, Use::SameAccumulator) => 2 * u32::from(gfx942 && passes == 2),
        (_, Use::OtherAccumulator(Unit::Narrow) | Use::OverwriteInput) if single => 0,
        (_, Use::OtherAccumulator(_)) if single => passes,
        (_, Use::OtherAccumulator(reader)) => passes + u32::from(gfx942 || reader == Unit::Double),
        (_, Use::OverwriteInput) => passes - 1,
        _ => passes + if single { 2 } else { 3 },
    };
    let rule = match usage {
        Use::SameAccumulator | Use::OtherAccumulator(_) => "an MFMA accumulates onto the result of another",
        Use::Factor | Use::AluRead | Use::MemoryRead => "the result of an MFMA is read",
        Use::Overwrite => "the result of an MFMA is overwritten",
        Use::OverwriteInput => "the accumulator input of an MFMA is overwritten",
    };
    (slots, rule)
}

pub(super) fn find(flow: &Flow, index: usize) -> Found {
    let (generation, second) = (flow.isa.generation, &flow.nodes[index]);
    let column = usize::from(generation >= Generation::Gfx942);
    // The state is the slots so far, and whether an `f64` MFMA fills one of them.
    flow.search(index, (0, false), |(between, double), first| {
        let mut needs = RULES
            .iter()
            .filter(|(_, slots, applies)| slots[column] > between && applies(first, second))
            .map(|&(rule, slots, _)| (slots[column], rule))
            .max();
        if let Some(kind) = unit(first) {
            let needed = |usage| after_mfma(generation, first, kind, usage, first.op() == second.op());
            needs = uses(first, second).into_iter().flatten().map(needed).chain(needs).max();
        } else if double && column == 0 && is_valu(first) && second.is_memory() && first.feeds(second, &VECTORS) {
            needs = needs.max(Some((2, "memory reads a result of the vector ALU across an `f64` MFMA")));
        }
        match needs {
            Some((slots, rule)) if slots > between => {
                Verdict::Hazard(format!("{rule}: {between} of {slots} wait states"))
            }
            _ if between + first.wait_states() >= WINDOW => Verdict::Clear,
            _ => Verdict::Continue((between + first.wait_states(), double || unit(first) == Some(Unit::Double))),
        }
    })
}

/// With XNACK, a run of scalar loads or of vector memory instructions can start again, so it must not spoil its inputs.
pub(super) fn replay(flow: &Flow, index: usize) -> Found {
    let kind = |node: &Node| (node.format == Format::Smem, node.format.is_vector_memory());
    let last = &flow.nodes[index];
    if kind(last) == (false, false) {
        return None;
    }
    let length =
        flow.nodes[..index].iter().rev().take(REPLAY_WINDOW).take_while(|node| kind(node) == kind(last)).count();
    let run = &flow.nodes[index - length..=index];
    let writer = index - length + run[..length].iter().position(|node| !node.writes.is_empty())?;
    if last.format.is_vector_memory() && !last.slot(Src1).is_empty() {
        return Some((writer, "a store joins a run of loads that XNACK may replay: break the run".to_owned()));
    }
    let spoils = |node: &Node| run.iter().any(|member| member.feeds(node, &(0..VECTORS.end)));
    let reader = run.iter().position(spoils)?;
    let rule = "a run of loads that XNACK may replay overwrites one of its inputs: break the run";
    Some((index - length + reader.min(length - 1), rule.to_owned()))
}
