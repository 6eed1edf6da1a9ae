//! Removes branches: short arms become selects, a test that leads to another joins it, and empty blocks are passed by.

use lanec_ir::*;

use super::copies::{self, operand_from};
use super::nest::Nest;
use super::{block_cost, is_pure};
use crate::Context;

/// What may be computed for nothing to save a branch, which when threads part costs about as much.
const MAX_WASTED_COST: usize = 12;
/// Editing the phis of a block takes time for each of its predecessors.
const MAX_EDGES: u32 = 64;

struct Flattener<'a> {
    cx: Context<'a>,
    body: &'a mut Body,
    /// How many blocks lead to each.
    edges_into: Vec<u32>,
}

pub(super) fn run(cx: Context, body: &mut Body) -> bool {
    let shares_returns = share_returns(body);
    let nest = Nest::new(body);
    let edges_into = body.blocks().map(|block| nest.cfg.predecessors(block).len() as u32).collect();
    let (mut flattener, mut changed) = (Flattener { cx, body, edges_into }, shares_returns);
    for &block in nest.cfg.reverse_postorder().iter().rev() {
        changed |= flattener.skip_empty_blocks(&nest, block);
        while flattener.convert(&nest, block).is_some() {
            changed = true;
        }
    }
    changed
}

/// Lets one block stand for all those that only return nothing, so that the tests which lead to them can be joined.
fn share_returns(body: &mut Body) -> bool {
    let is_bare = |body: &Body, block: Block| matches!(body[block].insts[..], [only] if body.matches::<0>(only, Op::Return).is_some());
    let Some(shared) = body.blocks().rfind(|&block| is_bare(body, block)) else { return false };
    let mut changed = false;
    for block in body.blocks() {
        for position in 0..body[block].successors.len() {
            let to = body[block].successors[position];
            if to != shared && is_bare(body, to) {
                (body[block].successors[position], changed) = (shared, true);
            }
        }
    }
    changed
}

impl Flattener<'_> {
    fn skip_empty_blocks(&mut self, nest: &Nest, block: Block) -> bool {
        let (body, mut changed) = (&mut *self.body, false);
        for position in 0..body[block].successors.len().min(MAX_EDGES as usize) {
            let empty = body[block].successors[position];
            if let ([_], &[to]) = (&body[empty].insts[..], &body[empty].successors[..])
                && body.phis(to).is_empty()
                && !nest.is_header(to)
                && body[block].successors.len() > 1
            {
                self.edges_into[to.index()] += u32::from(!body[block].successors.contains(&to));
                self.edges_into[empty.index()] -= 1;
                self.edges_into[to.index()] -= u32::from(self.edges_into[empty.index()] == 0);
                copies::redirect(body, block, empty, to);
                changed = true;
            }
        }
        changed
    }

    /// What it costs to run a block that only one other leads to, whether or not it is needed.
    fn waste(&self, arm: Block) -> Option<usize> {
        let insts = &self.body[arm].insts;
        (self.edges_into[arm.index()] == 1
            && insts.len() <= 4 * MAX_WASTED_COST
            && insts[..insts.len() - 1].iter().all(|&value| is_pure(self.cx, self.body[value])))
        .then(|| block_cost(self.body, arm))
    }

    /// Removes the branch that ends `head`, or merges it with the next.
    fn convert(&mut self, nest: &Nest, head: Block) -> Option<()> {
        let body = &*self.body;
        let [condition] = body.matches(body.terminator(head), Op::Branch)?;
        let [yes, no] = body[head].successors[..] else { return None };
        let leads_to = |arm: Block, to: Block| body[arm].successors.contains(&to) && self.waste(arm).is_some();
        // For each outcome, the block from which it reaches the join.
        let (sources, join) = match (&body[yes].successors[..], &body[no].successors[..]) {
            _ if yes == no => return None,
            _ if leads_to(yes, no) => ([yes, head], no),
            _ if leads_to(no, yes) => ([head, no], yes),
            (&[join], &[_]) if leads_to(yes, join) && leads_to(no, join) => ([yes, no], join),
            _ => return None,
        };
        let arms: Vec<Block> = sources.into_iter().filter(|&source| source != head).collect();
        let last = arms[arms.len() - 1];
        let onward = match (body.op(body.terminator(last)), &body[last].successors[..]) {
            (Op::Jump, _) => None,
            (Op::Branch, &[first, second]) if first != second => Some(if first == join { second } else { first }),
            _ => return None,
        };
        if [Some(join), onward].iter().flatten().any(|block| self.edges_into[block.index()] > MAX_EDGES) {
            return None;
        }
        let choice =
            |&phi: &Value| Some((phi, operand_from(body, phi, sources[0])?, operand_from(body, phi, sources[1])?));
        let choices: Vec<(Value, Value, Value)> = body.phis(join).iter().map(choice).collect::<Option<_>>()?;
        let selects = choices.iter().filter(|(_, yes, no)| yes != no).count();
        let waste = arms.iter().map(|&arm| self.waste(arm)).sum::<Option<usize>>()?;
        // Merging the test of a loop with another would hide how often it goes round.
        let ends_loop = |&to: &Block| nest.loops.of(to) != nest.loops.of(head) || nest.is_header(to);
        if waste + selects / 2 > MAX_WASTED_COST || onward.is_some_and(|onward| [onward, join].iter().any(ends_loop)) {
            return None;
        }

        let body = &mut *self.body;
        let (terminator, origin) = (body[head].insts.pop()?, body.origin(condition));
        for &arm in &arms {
            let last = body[arm].insts.len() - 1;
            let moved: Vec<Value> = body[arm].insts.drain(..last).collect();
            body[head].insts.extend(moved);
            body[head].unroll = body[head].unroll.max(body[arm].unroll);
        }
        let select = |body: &mut Body, yes: Value, no: Value| {
            body.append(head, Inst::new(Op::Select, body.ty(yes)), &[condition, yes, no], origin)
        };
        let mut chosen = choices.iter().map(|&(_, yes, no)| select(body, yes, no)).collect::<Vec<_>>().into_iter();
        copies::edit_phis(body, join, |incoming| {
            incoming.retain(|(from, _)| !sources.contains(from) && *from != head);
            incoming.extend(chosen.next().map(|value| (head, value)));
        });
        self.edges_into[join.index()] -= 1;
        if let Some(onward) = onward {
            let (inner, to_join) = (body.arg(body.terminator(last), 0), body[last].successors[0] == join);
            let direct = body.constant(Type::I1, to_join.into());
            let both = if last == yes { select(body, inner, direct) } else { select(body, direct, inner) };
            body.args_mut(terminator)[0] = both;
            body[head].successors = body[last].successors.clone();
            body[head].insts.push(terminator);
            copies::add_predecessors(body, onward, &[(last, head)]);
        } else {
            body[head].insts.push(terminator);
            copies::jump(body, head, join);
            self.absorb(head, join);
        }
        Some(())
    }

    /// Appends a short block to its only predecessor, which may then be an arm in its turn.
    fn absorb(&mut self, head: Block, next: Block) {
        let body = &mut *self.body;
        let successors = body[next].successors.clone();
        if self.edges_into[next.index()] != 1
            || body[next].insts.len() > 4 * MAX_WASTED_COST
            || successors.len() > 2
            || successors.iter().any(|to| self.edges_into[to.index()] > MAX_EDGES)
        {
            return;
        }
        for phi in body.phis(next).to_vec() {
            let only = operand_from(body, phi, head).unwrap_or(phi);
            body.redefine(phi, Inst::new(Op::Bitcast, body.ty(phi)), &[only]);
        }
        let BlockData { insts, unroll, .. } = std::mem::take(&mut body[next]);
        body[head].insts.pop();
        body[head].insts.extend(insts);
        body.append(next, Inst::new(Op::Unreachable, Type::VOID), &[], Origin::default());
        successors.iter().for_each(|&to| copies::add_predecessors(body, to, &[(next, head)]));
        (body[head].successors, body[head].unroll) = (successors, unroll);
    }
}
