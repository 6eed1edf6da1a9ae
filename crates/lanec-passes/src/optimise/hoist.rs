//! Moves out of each loop the arithmetic and the loads that are the same in every round.

use lanec_ir::*;

use super::memory::{Aliases, Writes};
use super::nest::Nest;
use super::{copies, is_pure};
use crate::Context;
use crate::provenance::Roots;

pub(super) fn run(cx: Context, body: &mut Body) -> bool {
    let nest = Nest::new(body);
    let cycles = nest.cycles();
    if cycles.is_empty() {
        return false;
    }
    let (roots, mut homes, mut changed) = (Roots::new(body), body.homes(), false);
    // Each value leaves the outermost loop that it can, so none is moved twice.
    for cycle in cycles.iter().rev() {
        let Some(above) = nest.dominators.parent(cycle.header) else { continue };
        let mut writes = Writes::default();
        cycle.blocks.iter().for_each(|&block| writes.add_block(cx, body, block));
        let is_straight = |&block: &Block| body[block].successors.len() == 1;
        // A load leaves only if the first round is sure to reach it.
        let certain = cycle.blocks.iter().take_while(|block| is_straight(block)).count().min(cycle.blocks.len() - 1);
        let loads_leave = cycle.entries.len() == 1 && !writes.is_unknown;

        let mut hoisted = Vec::new();
        for (position, &block) in cycle.blocks.iter().enumerate() {
            let is_certain = position <= certain && nest.dominators.dominates(block, cycle.latch);
            let mut insts = std::mem::take(&mut body[block].insts);
            hoisted.extend(insts.extract_if(.., |&mut value| {
                let is_outside = |arg: &Value| {
                    homes[arg.index()] == Block::NONE || !nest.loops.contains(cycle.id, homes[arg.index()])
                };
                let (inst, aliases) = (body[value], Aliases { cx, body, roots: &roots });
                let leaves = inst.op != Op::Phi
                    && body.args(value).iter().all(is_outside)
                    && match inst.op {
                        Op::Load => {
                            loads_leave && is_certain && inst.access().is_plain() && !writes.reach(aliases, value)
                        }
                        _ => is_pure(cx, inst),
                    };
                if leaves {
                    homes[value.index()] = above;
                }
                leaves
            }));
            body[block].insts = insts;
        }
        if hoisted.is_empty() {
            continue;
        }
        let before = match cycle.entries[..] {
            [only] if body[only].successors.len() > 1 => copies::split_edge(body, only, cycle.header),
            _ => above,
        };
        let end = body[before].insts.len() - 1;
        body[before].insts.splice(end..end, hoisted);
        changed = true;
    }
    changed
}
