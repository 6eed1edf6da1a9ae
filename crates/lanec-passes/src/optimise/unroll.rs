//! Unrolls loops: wholly where the count is small, and otherwise by a factor. `#pragma unroll` overrides the limits.

use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::block_cost;
use super::copies::{self, Copies};
use super::nest::{Cycle, Nest};
use super::rounds::{self, Rounds};
use crate::Context;
use crate::provenance::Roots;

/// The most that all the copies of a loop may cost: unasked, when that puts a stack object in registers, and when asked.
const FULL_COST: u64 = 300;
const FULL_COST_TO_PROMOTE: u64 = 3_000;
const ASKED_COST: u64 = 50_000;
/// The same, for a loop that stays one.
const PARTIAL_COST: u64 = 96;
const MAX_FACTOR: u64 = 8;

const KEEP_ROLLED: u32 = 1;
const UNROLL_ALL: u32 = u32::MAX;

pub(super) struct Unroller {
    /// How much more the function may grow.
    budget: u64,
}

/// What there is to know of a loop, to choose how often to copy it.
struct Candidate<'a> {
    cycle: &'a Cycle,
    rounds: Option<Rounds>,
    cost: u64,
    hint: u32,
}

impl Unroller {
    pub fn new(body: &Body) -> Self {
        Self { budget: 2 * ASKED_COST + 16 * body.value_count() as u64 }
    }

    pub fn unroll_fully(&mut self, cx: Context, body: &mut Body) -> bool {
        let has_stack = body[Block::ENTRY].insts.iter().any(|&value| body.op(value) == Op::Alloca);
        let roots = has_stack.then(|| Roots::new(body));
        self.unroll(cx, body, |body, &Candidate { cycle, rounds, cost, hint }| {
            let indexes_stack = |&value: &Value| {
                matches!(body.op(value), Op::Load | Op::Store)
                    && body.op(body.base_and_offset(body.arg(value, 0)).0) != Op::Alloca
                    && roots
                        .as_ref()
                        .and_then(|roots| roots.of(body.arg(value, 0)))
                        .is_some_and(|root| body.op(root) == Op::Alloca)
            };
            let count = rounds?.count;
            let limit = match hint {
                0 if cycle.blocks.iter().flat_map(|&block| &body[block].insts).any(indexes_stack) => {
                    FULL_COST_TO_PROMOTE
                }
                0 => FULL_COST,
                _ if u64::from(hint) >= count => ASKED_COST,
                _ => 0,
            };
            (count == 1 || count.saturating_mul(cost) <= limit).then_some(count)
        })
    }

    /// Unasked, this is for a short loop that loads: its loads can then be merged, and wait together.
    pub fn unroll_partly(&mut self, cx: Context, body: &mut Body) -> bool {
        self.unroll(cx, body, |body, &Candidate { cycle, rounds, cost, hint }| {
            let loads =
                cycle.blocks.len() == 1 && body[cycle.header].insts.iter().any(|&value| body.op(value) == Op::Load);
            let factor = match hint {
                KEEP_ROLLED => return None,
                0 | UNROLL_ALL => {
                    let count = rounds.filter(|_| loads || hint == UNROLL_ALL)?.count;
                    1 << (PARTIAL_COST / cost).clamp(1, MAX_FACTOR).ilog2().min(count.trailing_zeros())
                }
                asked => u64::from(asked).min(ASKED_COST / cost),
            };
            (factor > 1).then_some(factor.min(rounds.map_or(factor, |rounds| rounds.count)))
        })
    }

    /// Repeats loops as often as `choose` says. A loop around one that changes waits for the next call.
    fn unroll(&mut self, cx: Context, body: &mut Body, choose: impl Fn(&Body, &Candidate) -> Option<u64>) -> bool {
        let nest = Nest::new(body);
        let cycles = nest.cycles();
        let (mut must_wait, mut plans) = (vec![false; nest.loops.iter().count()], Vec::new());
        for cycle in &cycles {
            let is_unique = |&value: &Value| cx.module.effects(body[value]).contains(Effects::UNIQUE);
            if must_wait[cycle.id.index()] || cycle.blocks.iter().flat_map(|&block| &body[block].insts).any(is_unique) {
                continue;
            }
            // The step, the test and the branch are not repeated.
            let cost =
                cycle.blocks.iter().map(|&block| block_cost(body, block) as u64).sum::<u64>().saturating_sub(3).max(1);
            let (rounds, hint) = (rounds::count(body, &nest, cycle), body[cycle.latch].unroll);
            let size: u64 = cycle.blocks.iter().map(|&block| body[block].insts.len() as u64).sum();
            if let Some(factor) = choose(body, &Candidate { cycle, rounds, cost, hint })
                && let Some(rest) = self.budget.checked_sub((factor - 1).saturating_mul(size))
            {
                self.budget = rest;
                nest.around(cycle.header).for_each(|around| must_wait[around.index()] = true);
                plans.push((cycle, rounds, factor));
            }
        }
        let mut copies = Copies::default();
        plans.iter().for_each(|&(cycle, rounds, factor)| repeat(body, &mut copies, cycle, rounds, factor));
        copies.repair(body);
        !plans.is_empty()
    }
}

/// Chains `factor` copies of a loop's blocks. Each keeps its ways out, but for a test whose outcome is known.
fn repeat(body: &mut Body, copies: &mut Copies, cycle: &Cycle, rounds: Option<Rounds>, factor: u64) {
    let position: FxHashMap<Block, usize> = cycle.blocks.iter().copied().zip(0..).collect();
    let mut all = vec![cycle.blocks.clone()];
    all.extend(
        (1..factor).map(|_| cycle.blocks.iter().map(|&block| copies.copy_block(body, block)).collect::<Vec<_>>()),
    );
    let (latch, is_full) = (position[&cycle.latch], rounds.is_some_and(|rounds| rounds.count == factor));

    let mut exits = FxHashMap::<Block, Vec<(Block, Block)>>::default();
    for (round, blocks) in all.iter().enumerate() {
        let (before, after) = (&all[(round + all.len() - 1) % all.len()], &all[(round + 1) % all.len()]);
        for (&model, &block) in cycle.blocks.iter().zip(blocks) {
            if let Some(rounds) = rounds.filter(|rounds| rounds.test == model) {
                if round as u64 != (rounds.count - 1) % factor {
                    copies::jump(body, block, rounds.stay);
                } else if is_full {
                    copies::jump(body, block, rounds.leave);
                }
            }
            for index in 0..body[block].successors.len() {
                let to = body[block].successors[index];
                match position.get(&to) {
                    Some(0) => body[block].successors[index] = after[0],
                    Some(&inside) => body[block].successors[index] = blocks[inside],
                    None if round > 0 => exits.entry(to).or_default().push((model, block)),
                    None => {}
                }
            }
            for phi in body.phis(block).to_vec() {
                for from in body.incoming_blocks_mut(phi) {
                    let within = if model == cycle.header { before } else { blocks };
                    *from = position.get(from).map_or(*from, |&inside| within[inside]);
                }
            }
        }
        let closes = round + 1 == all.len() && !is_full;
        let hint = &mut body[blocks[latch]].unroll;
        *hint = if closes && *hint != 0 { KEEP_ROLLED } else { 0 };
    }
    exits.iter().for_each(|(&exit, pairs)| copies::add_predecessors(body, exit, pairs));
}
