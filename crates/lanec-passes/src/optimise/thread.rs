//! Gives an edge its own copy of a short test: where that settles the test, and at the top of a loop.

use lanec_ir::*;

use super::block_cost;
use super::copies::{self, Copies};
use super::nest::{Cycle, Nest};
use super::rounds::evaluate;
use crate::Context;

const MAX_THREADED_COST: usize = 4;
const MAX_THREADED_EDGES: usize = 16;
const MAX_ROTATED_COST: usize = 24;

/// Threads that ran a block together may run its copies apart.
fn may_be_split(cx: Context, body: &Body, block: Block, max_cost: usize) -> bool {
    let is_tied = |&value: &Value| cx.module.effects(body[value]).intersects(Effects::CONVERGENT | Effects::UNIQUE);
    block_cost(body, block) <= max_cost && !body[block].insts.iter().any(is_tied)
}

/// Leads each edge that brings a constant to a branch straight to where the branch would go.
pub(super) fn run(cx: Context, body: &mut Body) -> bool {
    let is_candidate = |body: &Body, block| {
        let has_constant = |&phi: &Value| body.args(phi).iter().any(|&arg| body.op(arg) == Op::Const);
        body.op(body.terminator(block)) == Op::Branch
            && body.phis(block).iter().any(has_constant)
            && may_be_split(cx, body, block, MAX_THREADED_COST)
            && body[block].insts.iter().all(|&value| cx.module.effects(body[value]).is_empty())
    };
    let candidates: Vec<Block> = body.blocks().filter(|&block| is_candidate(body, block)).collect();
    if candidates.is_empty() {
        return false;
    }
    let (nest, homes, mut copies) = (Nest::new(body), body.homes(), Copies::default());
    let mut is_threaded = vec![false; body.block_count()];
    for block in candidates {
        // A second way into a loop, or round it, would cost more than the branch.
        if nest.is_header(block) || nest.cfg.predecessors(block).len() > MAX_THREADED_EDGES {
            continue;
        }
        // Along a chain of such blocks the paths would never meet again.
        if nest.dominators.parent(block).is_some_and(|above| is_threaded[above.index()]) {
            continue;
        }
        let (condition, successors) = (body.arg(body.terminator(block), 0), body[block].successors.clone());
        for (to, outcome) in successors.into_iter().zip([1, 0]).filter(|&(to, _)| !nest.is_header(to)) {
            let settles = |&from: &Block| {
                let brought = |phi: Value| {
                    body.as_constant(copies::operand_from(body, phi, from).filter(|_| homes[phi.index()] == block)?)
                };
                evaluate(body, condition, 3, &brought) == Some(outcome)
            };
            let settled: Vec<Block> = nest.cfg.predecessors(block).iter().copied().filter(settles).collect();
            if !settled.is_empty() && nest.cfg.predecessors(to).len() <= MAX_THREADED_EDGES {
                let copy = copies.split_off(body, block, &settled);
                is_threaded[block.index()] = true;
                copies::jump(body, copy, to);
                copies::add_predecessors(body, to, &[(block, copy)]);
            }
        }
    }
    copies.repair(body)
}

/// Turns `while` loops into `if` and `do while`, which branch once a round and whose bodies are sure to run.
pub(super) fn rotate(cx: Context, body: &mut Body) -> bool {
    let (nest, mut copies) = (Nest::new(body), Copies::default());
    // A loop that another leaves straight into has more entries once that one is rotated.
    let mut is_changed = vec![false; body.block_count()];
    let rotatable = |cycle: Cycle| Some((nest.stay_and_leave(body, &cycle, cycle.header)?, cycle));
    let cycles: Vec<_> = nest.cycles().into_iter().filter_map(rotatable).collect();
    for ([stay, leave], cycle) in cycles {
        let header = cycle.header;
        if body.op(body.terminator(cycle.latch)) != Op::Jump
            || !may_be_split(cx, body, header, MAX_ROTATED_COST)
            || [header, stay, leave].iter().any(|block| is_changed[block.index()])
        {
            continue;
        }
        [header, stay, leave].iter().for_each(|block| is_changed[block.index()] = true);
        // Blocks of their own keep the new header and the way out apart from other loops.
        copies::split_edge(body, header, stay);
        copies::split_edge(body, header, leave);
        copies.split_off(body, header, &cycle.entries);
        body[header].unroll = std::mem::take(&mut body[cycle.latch].unroll);
    }
    copies.repair(body)
}
