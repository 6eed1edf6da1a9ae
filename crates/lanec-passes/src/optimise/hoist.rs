//! Moves out of each loop the arithmetic and the loads that are the same in every round.

use lanec_ir::*;

use super::memory::{Aliases, Writes};
use super::nest::Nest;
use super::{copies, is_pure};
use crate::Context;
use crate::provenance::Roots;

/// With `regroups`, the terms of a sum that do not change are added up first. That loses the promises about wrapping by
/// which constants come out of addresses, so it waits until loops are unrolled.
pub(super) fn run(cx: Context, body: &mut Body, regroups: bool) -> bool {
    let nest = Nest::new(body);
    let cycles = nest.cycles();
    if cycles.is_empty() {
        return false;
    }
    let (roots, mut homes, mut changed) = (Roots::new(body), body.homes(), false);
    let uses = if regroups { body.use_counts() } else { Vec::new() };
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
            insts.retain(|&value| {
                let is_outside = |arg: Value| {
                    homes[arg.index()] == Block::NONE || !nest.loops.contains(cycle.id, homes[arg.index()])
                };
                let (inst, aliases) = (body[value], Aliases { cx, body, roots: &roots });
                let leaves = inst.op != Op::Phi
                    && body.args(value).iter().all(|&arg| is_outside(arg))
                    && match inst.op {
                        Op::Load => {
                            loads_leave && is_certain && inst.access().is_plain() && !writes.reach(aliases, value)
                        }
                        _ => is_pure(cx, inst),
                    };
                if leaves {
                    homes[value.index()] = above;
                    hoisted.push(value);
                } else if let Some(part) = regroup(body, value, &uses, is_outside) {
                    homes.resize(part.index() + 1, above);
                    hoisted.push(part);
                }
                !leaves
            });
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

/// Turns `a + (b + varying)` into `(a + b) + varying`, and gives the new `a + b`.
fn regroup(body: &mut Body, sum: Value, uses: &[u32], is_outside: impl Fn(Value) -> bool) -> Option<Value> {
    let fixed_and_varying = |value| {
        let [x, y] = body.matches(value, Op::Add)?;
        let (fixed, varying) = if is_outside(x) { (x, y) } else { (y, x) };
        (is_outside(fixed) && body.op(fixed) != Op::Const).then_some((fixed, varying))
    };
    let (outer, inner) = fixed_and_varying(sum).filter(|(_, inner)| uses.get(inner.index()) == Some(&1))?;
    let ((fixed, varying), add) = (fixed_and_varying(inner)?, Inst::new(Op::Add, body.ty(sum)));
    let part = body.create(add, &[outer, fixed], body.origin(sum));
    body.redefine(sum, add, &[part, varying]);
    Some(part)
}
