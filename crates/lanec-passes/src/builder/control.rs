//! Blocks, branches and phis, and the scopes that say which earlier values are within reach.

use lanec_ir::*;

use super::{Builder, Values};

/// Code that runs only if a condition holds, while it is being built.
#[must_use]
pub(crate) struct If {
    before: Block,
    depth: usize,
}

/// A loop that runs at least once, while it is being built.
#[must_use]
pub(crate) struct Repeat {
    before: Block,
    header: Block,
    initial: Values,
    /// What each round starts with.
    pub carried: Values,
}

impl Builder<'_> {
    /// Starts a region that the `depth` outermost open ones dominate.
    pub fn enter_scope(&mut self, depth: usize) {
        self.leave_scopes(depth);
        self.scopes.push(self.scope_is_open.len() as u32);
        self.scope_is_open.push(true);
    }

    fn leave_scopes(&mut self, depth: usize) {
        self.scopes.drain(depth..).for_each(|scope| self.scope_is_open[scope as usize] = false);
    }

    /// Goes on in a new block with room for this many instructions.
    pub fn start_block(&mut self, capacity: usize) -> Block {
        self.block = self.body.add_block();
        self.body[self.block].insts.reserve_exact(capacity);
        self.block
    }

    /// Takes the terminator off a block and goes on there.
    pub fn reopen(&mut self, block: Block) {
        self.block = block;
        self.body[block].insts.pop();
        self.body[block].successors.clear();
    }

    pub fn block_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.body[block]
    }

    /// A phi whose operands [`complete_phi`](Self::complete_phi) will give.
    pub fn start_phi(&mut self, ty: Type) -> Value {
        self.append(Inst::new(Op::Phi, ty), &[])
    }

    pub fn complete_phi(&mut self, phi: Value, blocks: &[Block], values: &[Value]) {
        self.body.set_incoming(phi, blocks, values);
    }

    /// What comes from all of a block's predecessors: a phi, unless they agree.
    pub fn join(&mut self, ty: Type, blocks: &[Block], values: &[Value]) -> Value {
        let Some((&first, rest)) = values.split_first() else { return self.undef(ty) };
        if rest.iter().all(|&value| value == first) {
            return first;
        }
        let phi = self.start_phi(ty);
        self.complete_phi(phi, blocks, values);
        self.learn(phi, rest.iter().fold(self.known(first), |known, &value| known.either(self.known(value))));
        phi
    }

    /// Ends this block with a terminator whose last successor is a new block, and goes on there.
    fn fall_through(&mut self, op: Op, args: &[Value], others: &[Block]) -> Block {
        let from = self.block;
        self.append(Inst::new(op, Type::VOID), args);
        let next = self.start_block(0);
        self.body[from].successors = others.iter().copied().chain([next]).collect();
        from
    }

    pub fn begin_if(&mut self, condition: Value) -> If {
        let (before, depth) = (self.fall_through(Op::Branch, &[condition], &[]), self.scopes.len());
        self.enter_scope(depth);
        If { before, depth }
    }

    /// Yields `taken` if the condition held, and otherwise `skipped`.
    pub fn end_if(&mut self, open: If, taken: &[Value], skipped: &[Value]) -> Values {
        let last = self.fall_through(Op::Jump, &[], &[]);
        self.body[open.before].successors.push(self.block);
        self.leave_scopes(open.depth);
        taken.iter().zip(skipped).map(|(&x, &y)| self.join(self.ty(x), &[last, open.before], &[x, y])).collect()
    }

    pub fn begin_loop(&mut self, initial: &[Value]) -> Repeat {
        let before = self.fall_through(Op::Jump, &[], &[]);
        let carried = initial.iter().map(|&value| self.start_phi(self.ty(value))).collect();
        Repeat { before, header: self.block, initial: initial.into(), carried }
    }

    /// Goes round with `next` for as long as `again` holds. An expansion's loop is not worth unrolling.
    pub fn end_loop(&mut self, open: Repeat, next: &[Value], again: Value) {
        let latch = self.fall_through(Op::Branch, &[again], &[open.header]);
        self.body[latch].unroll = 1;
        for ((&phi, &initial), &next) in open.carried.iter().zip(&open.initial).zip(next) {
            self.complete_phi(phi, &[open.before, latch], &[initial, next]);
        }
    }
}
