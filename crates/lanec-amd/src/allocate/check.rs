//! Confirms an allocation by running it on the names of temps instead of their values.
//!
//! Each block starts from what the allocation claims of its entry. Every operand must then find its temp in its
//! register, and every edge must leave what the next block claims; so by induction the claims are true.

use lanec_ir::{EntityRef, Result, ensure};
use rustc_hash::FxHashMap;

use super::file::{Location, Registers};
use super::liveness::{Graph, Liveness};
use super::operands::{alignment, for_each_run};
use super::{Allocation, Step};
use crate::mir::{Block, Flags, Function, Inst, Opcode, Place, Pseudo, Temp};

type State = FxHashMap<Location, Temp>;

/// Each place that a block's entry claims, with its temp and whether that is a phi.
fn claims(
    function: &Function,
    live: &Liveness,
    allocation: &Allocation,
    graph: Graph,
    block: Block,
) -> Vec<(Location, Temp, bool)> {
    let through = live.live_in[block.index()][graph as usize].iter().map(|&temp| (temp, false));
    let temps = through.chain(graph.phis(function, block).map(|phi| (phi.result, true)));
    let mut claims = Vec::new();
    for ((temp, is_phi), &place) in temps.zip(allocation.entries[block.index()][graph as usize].iter().flatten()) {
        claims.extend((place != Location::NOWHERE).then_some((place, temp, is_phi)));
        // A phi that starts in a register is stored within its block.
        let slot = allocation.spills.slot(temp).filter(|_| !is_phi || place == Location::NOWHERE);
        claims.extend(slot.map(|slot| (slot, temp, is_phi)));
    }
    claims
}

pub(super) fn verify(function: &Function, live: &Liveness, allocation: &Allocation) -> Result<()> {
    let undefined = live.live_in[0].iter().flatten().next();
    ensure!(undefined.is_none(), "internal error: {undefined:?} is used where it may not be defined");
    for (id, block) in &function.blocks {
        let claimed = Graph::BOTH.into_iter().flat_map(|graph| claims(function, live, allocation, graph, id));
        let mut state: State = claimed.map(|(place, temp, _)| (place, temp)).collect();
        let mut unmasked = None;
        for &step in &allocation.steps[id.index()] {
            let mut write = |to, temp: Option<Temp>| match temp {
                Some(temp) => state.insert(to, temp),
                None => state.remove(&to),
            };
            match step {
                Step::Inst(index) => run(function, allocation, &block.insts[index as usize], &mut state)?,
                Step::Remake(to, temp) => _ = write(to, Some(temp)),
                Step::Move { to, from } => {
                    let temp = write(from, None);
                    [from, to].into_iter().for_each(|place| _ = write(place, temp));
                }
                Step::Swap(x, y) => {
                    let first = write(x, None);
                    let second = write(y, first);
                    write(x, second);
                }
                Step::Mask(_) => unmasked = Some(state.clone()),
                Step::Unmask => {}
            }
        }
        for graph in Graph::BOTH {
            for (position, &to) in graph.successors(block).iter().enumerate() {
                let state = unmasked.as_ref().filter(|_| position == 0).unwrap_or(&state);
                let operands: FxHashMap<Temp, Option<Temp>> = graph.phi_operands(function, id, to).collect();
                for (place, temp, is_phi) in claims(function, live, allocation, graph, to) {
                    let expected = if is_phi { operands[&temp] } else { Some(temp) };
                    ensure!(
                        expected.is_none() || state.get(&place) == expected.as_ref(),
                        "internal error: {temp} is lost from {id} to {to}"
                    );
                }
            }
        }
    }
    Ok(())
}

fn run(function: &Function, allocation: &Allocation, inst: &Inst, state: &mut State) -> Result<()> {
    let temps = |range: std::ops::Range<usize>| {
        range.filter_map(|at| Some((allocation.registers[at], function.args[at].temp()?)))
    };
    let mut is_well_placed = true;
    for results in [false, true] {
        for_each_run(function, inst, results, |run, place| {
            let Some((_, temp)) = temps(run.clone()).next() else { return };
            let first = allocation.registers[run.start];
            is_well_placed &= run.clone().enumerate().all(|(at, index)| allocation.registers[index] == first.plus(at));
            is_well_placed &= first.is_scalar() == (Graph::of(function, temp) == Graph::Linear);
            is_well_placed &= match place {
                Place::At(register) => first == Location::of(register),
                Place::Tied(0) => first == allocation.registers[inst.definitions().start],
                _ => first.0.is_multiple_of(alignment(function.isa, function.banks[temp], run.len())),
            };
        });
    }
    let overlaps =
        temps(inst.definitions()).any(|(result, _)| temps(inst.uses()).any(|(operand, _)| operand == result));
    ensure!(
        is_well_placed && !(overlaps && inst.flags.contains(Flags::EARLY_CLOBBER)),
        "internal error: {:?} has the wrong registers",
        inst.opcode
    );
    for (register, temp) in temps(inst.uses()) {
        ensure!(
            state.get(&register) == Some(&temp),
            "internal error: {:?} does not find {temp} in its register",
            inst.opcode
        );
    }
    if inst.opcode == Opcode::Pseudo(Pseudo::Pinned) {
        Registers::runs(&function.pinned[inst.imm as usize].clobbers)
            .iter()
            .for_each(|register| _ = state.remove(&register));
    }
    state.extend(temps(inst.definitions()));
    Ok(())
}
