//! The hazards of gfx10.3 and gfx11, whose interlocks cover all but a few sequences.

use lanec_amd_isa::{Cpu, Dependency, Generation, Modifier, Op, Operand, Slot, Type};

use super::flow::{EXEC, Flow, Found, Node, Registers, SCALARS, VECTORS, Verdict, overlap};

pub(super) fn find(flow: &Flow, index: usize, cpu: &Cpu) -> Found {
    if cpu.generation == Generation::Gfx10 {
        return denormal_mode(flow, index);
    }
    let only = |applies: bool, rule: fn(&Flow, usize) -> Found| applies.then(|| rule(flow, index)).flatten();
    only(cpu.trans_use_hazard, transcendental_use)
        .or_else(|| permlane_after_cmpx(flow, index))
        .or_else(|| wmma_chain(flow, index))
        .or_else(|| early_release(flow, index))
        .or_else(|| only(flow.isa.wave64, partial_forwarding))
        .or_else(|| only(flow.isa.wave64, mask_write))
}

fn is_valu(node: &Node) -> bool {
    node.format.is_vector_alu()
}

fn waits_for(node: &Node, dependency: Dependency) -> bool {
    node.op() == Op::SWaitcntDepctr && dependency.count(node.inst().get(Modifier::IMM16)) == 0
}

/// Whether every earlier vector result is in its register once `node` has issued.
fn drains_vector_alu(node: &Node) -> bool {
    node.is_memory() || waits_for(node, Dependency::VaVdst)
}

fn hazard<State>(rule: &str) -> Verdict<State> {
    Verdict::Hazard(rule.to_owned())
}

fn denormal_mode(flow: &Flow, index: usize) -> Found {
    if flow.nodes[index].op() != Op::SDenormMode {
        return None;
    }
    flow.search(index, 0, |between, node| match node.op() {
        _ if between >= 3 || is_valu(node) => Verdict::Clear,
        op if op.name().starts_with("s_wait") && op != Op::SWaitcntDepctr => Verdict::Clear,
        op if op.is_atomic() && op.name().contains("_f") => {
            hazard("`s_denorm_mode` follows a float atomic: it needs 3 wait states")
        }
        _ => Verdict::Continue(between + node.wait_states()),
    })
}

/// Whether `writer` writes half a register, and `reader` takes only the other half.
fn reads_other_half(reader: &Node, writer: &Node) -> bool {
    let half = |node: &Node, slot| node.inst().ty(slot).is_half().then(|| node.inst().has_on(Modifier::OP_SEL, slot));
    let Some(high) = half(writer, Slot::Dst0).filter(|_| reader.decoded.partner.is_none()) else { return false };
    let read = Slot::SOURCES.into_iter().chain(reader.op().info().tied.then_some(Slot::Dst0));
    read.filter(|&slot| writer.writes_any(reader.slot(slot))).all(|slot| half(reader, slot) == Some(!high))
}

fn transcendental_use(flow: &Flow, index: usize) -> Found {
    let reader = Some(&flow.nodes[index]).filter(|node| is_valu(node))?;
    flow.search(index, (0, 0), |(vector, transcendental), node| {
        let trans = node.op().info().trans;
        if vector > 5 || transcendental > 1 || drains_vector_alu(node) {
            Verdict::Clear
        } else if trans && node.feeds(reader, &VECTORS) && !reads_other_half(reader, node) {
            hazard("the result of a transcendental is read: it needs `depctr_va_vdst(0)`")
        } else {
            Verdict::Continue((vector + u8::from(is_valu(node)), transcendental + u8::from(trans)))
        }
    })
}

/// Looks at the vector ALU instruction before `index` on each path.
fn previous_valu(flow: &Flow, index: usize, rule: &str, clashes: impl Fn(&Node) -> bool) -> Found {
    flow.search(index, (), |(), node| match is_valu(node) {
        true if clashes(node) => hazard(rule),
        true => Verdict::Clear,
        false => Verdict::Continue(()),
    })
}

fn permlane_after_cmpx(flow: &Flow, index: usize) -> Found {
    flow.nodes[index].op().name().strip_prefix("v_permlane")?;
    let rule = "a permlane follows a compare that writes EXEC: it needs a vector instruction between";
    previous_valu(flow, index, rule, |node| node.inst().is_compare() && node.writes_any(&EXEC))
}

fn wmma_chain(flow: &Flow, index: usize) -> Found {
    let is_wmma = |node: &Node| node.inst().ty(Slot::Dst0) == Type::Tile;
    let second = Some(&flow.nodes[index]).filter(|node| is_wmma(node))?;
    let rule = "a WMMA multiplies the result of the one before: it needs a vector instruction between";
    previous_valu(flow, index, rule, |node| {
        is_wmma(node) && [Slot::Src0, Slot::Src1].iter().any(|&slot| node.writes_any(second.slot(slot)))
    })
}

fn early_release(flow: &Flow, index: usize) -> Found {
    const DEALLOC_VGPRS: u32 = 3;
    let inst = flow.nodes[index].inst();
    if inst.op != Op::SSendmsg || inst.get(Modifier::IMM16) != DEALLOC_VGPRS {
        return None;
    }
    flow.search(index, (), |(), node| {
        if node.op() == Op::SNop {
            Verdict::Clear
        } else {
            hazard("the message that frees the VGPRs needs an `s_nop` before it")
        }
    })
}

/// How far back a search for partial forwarding has come.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Forwarding {
    /// A bit for each source whose writer has been passed.
    written: u8,
    /// Vector instructions passed in all, and since the last writer.
    passed: u8,
    since_writer: u8,
    exec_changed: bool,
}

fn partial_forwarding(flow: &Flow, index: usize) -> Found {
    let reader = Some(&flow.nodes[index]).filter(|node| is_valu(node))?;
    let sources = || reader.reads.iter().zip(0..).filter(|(read, _)| overlap(read, &VECTORS));
    sources().nth(1)?;
    flow.search(index, Forwarding::default(), |mut state, node| {
        let too_far = if state.written == 0 {
            state.passed > 4
        } else {
            state.since_writer > 2 && (state.exec_changed || state.passed > 4)
        };
        if too_far || drains_vector_alu(node) {
            return Verdict::Clear;
        }
        if !is_valu(node) {
            state.exec_changed |= state.written != 0 && node.writes_any(&EXEC);
            return Verdict::Continue(state);
        }
        let fresh =
            sources().filter(|(read, _)| node.writes_any(read)).fold(0, |mask, (_, bit): (_, u8)| mask | 1 << bit)
                & !state.written;
        match (fresh != 0, state.exec_changed) {
            (true, true) => {
                return hazard(
                    "two sources were written on either side of a change of EXEC: it needs `depctr_va_vdst(0)`",
                );
            }
            (true, false) if state.passed > 4 => return Verdict::Clear,
            (true, false) => (state.written, state.since_writer) = (state.written | fresh, 0),
            (false, _) => state.since_writer += 1,
        }
        Verdict::Continue(Forwarding { passed: state.passed + 1, ..state })
    })
}

/// Whether the vector ALU may still be using `registers` as a lane mask when `node` is reached.
fn mask_in_use(node: &Node, registers: &Registers) -> Verdict<bool> {
    let reads_scalar = |read: &Registers| overlap(read, &SCALARS) && !overlap(read, &EXEC);
    match is_valu(node) {
        true if node.inst().ty(Slot::Src2) == Type::Mask && overlap(node.slot(Slot::Src2), registers) => {
            hazard("an SGPR was a lane mask, then written by the scalar ALU, and is read: it needs `depctr_sa_sdst(0)`")
        }
        true if node.reads.iter().any(reads_scalar) || node.inst().operands.contains(&Operand::LITERAL) => {
            Verdict::Clear
        }
        _ => Verdict::Continue(true),
    }
}

fn mask_write(flow: &Flow, index: usize) -> Found {
    let reader = Some(&flow.nodes[index]).filter(|node| is_valu(node) || node.format.is_scalar_alu())?;
    let mut sources = reader.reads.iter().filter(|read| read.end <= Operand::M0.code());
    // The state is whether the scalar write has been passed.
    sources.find_map(|read| {
        flow.search(index, false, |rewritten, node| match node.writes_any(read) {
            _ if waits_for(node, Dependency::SaSdst) => Verdict::Clear,
            _ if rewritten => mask_in_use(node, read),
            true if node.format.is_scalar_alu() => Verdict::Continue(true),
            true => Verdict::Clear,
            false => Verdict::Continue(false),
        })
    })
}
