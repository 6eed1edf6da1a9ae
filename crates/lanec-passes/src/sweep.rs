//! Copies a body through the [`Builder`], letting a pass change instructions on the way.
//!
//! Blocks are visited down the dominator tree, so operands are rewritten before their uses. Every sweep also folds
//! constant branches, drops the blocks that this cuts off, joins straight runs of blocks and removes trivial phis.

use lanec_ir::*;
use smallvec::SmallVec;

use crate::Context;
use crate::builder::{Builder, Values};

/// The old body, the new one, and which value of the one became which of the other.
pub(crate) struct Sweep<'a> {
    pub old: &'a Body,
    pub b: Builder<'a>,
    map: Vec<Value>,
}

impl<'a> Sweep<'a> {
    pub fn new(cx: Context<'a>, old: &'a Body) -> Self {
        let count = old.value_count();
        Self { old, b: Builder::new(cx, count + count / 4), map: vec![Value::NONE; count] }
    }

    /// What an old value became.
    #[inline]
    pub fn get(&mut self, old: Value) -> Value {
        if self.map[old.index()] == Value::NONE {
            debug_assert!(self.old.op(old).is_leaf(), "{old} is used but was not rewritten");
            self.map[old.index()] = self.b.leaf(self.old.op(old), self.old.ty(old), self.old.payload(old));
        }
        self.map[old.index()]
    }

    /// Whether an old instruction has been given its new value already.
    #[inline]
    pub fn has(&self, old: Value) -> bool {
        self.map[old.index()] != Value::NONE
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.map[old.index()] = new;
    }

    /// Makes the same instruction in the new body.
    pub fn copy(&mut self, old: Value) {
        let args: Values = self.old.args(old).iter().map(|&arg| self.get(arg)).collect();
        self.copy_as(old, self.old[old], &args);
    }

    /// Makes an instruction in place of an old one, with results of the same types.
    #[inline]
    pub fn copy_as(&mut self, old: Value, inst: Inst, args: &[Value]) {
        if inst.ty.is_tuple() {
            let results = (0..inst.ty.tuple_len()).map(|position| old.result(position));
            let types: SmallVec<[Type; 8]> = results.clone().map(|result| self.old.ty(result)).collect();
            results.zip(self.b.emit_results(inst, args, &types)).for_each(|(old, new)| self.set(old, new));
        } else {
            self.map[old.index()] = self.b.emit(inst, args);
        }
    }
}

/// A pass that is a sweep. Each method by default copies.
pub(crate) trait Rewrite<'a>: Sized {
    fn sweep(&mut self) -> &mut Sweep<'a>;

    fn into_sweep(self) -> Sweep<'a>;

    /// The entry block has begun.
    fn begin(&mut self) {}

    /// A block is about to begin, which this many others dominate.
    fn enter(&mut self, _depth: usize) {}

    /// An old block has begun, and its phis are made.
    fn begin_block(&mut self, _old: Block) {}

    /// Whether an instruction or a phi is wanted at all.
    fn is_live(&self, _old: Value) -> bool {
        true
    }

    /// Rewrites anything but a phi, a terminator or a tuple's result.
    fn instruction(&mut self, old: Value) -> Result<()> {
        self.sweep().copy(old);
        Ok(())
    }

    /// Gives the operands of the new terminator.
    fn exit(&mut self, terminator: Value, out: &mut Vec<Value>) -> Result<()> {
        let sweep = self.sweep();
        out.extend(sweep.old.args(terminator).iter().map(|&arg| sweep.get(arg)));
        Ok(())
    }

    /// Gives the types of the phis that stand for an old one.
    fn phi_types(&mut self, phi: Value, out: &mut Vec<Type>) {
        out.push(self.sweep().old.ty(phi));
    }

    /// Gives what those phis take for one of the old operands, at the end of the block that it comes from.
    fn phi_operands(&mut self, _phi: Value, operand: Value, out: &mut Vec<Value>) {
        out.push(self.sweep().get(operand));
    }

    /// Hears of the values that stand for an old phi, once all the block's phis are made.
    fn define_phi(&mut self, phi: Value, parts: &[Value]) {
        self.sweep().set(phi, parts[0]);
    }

    /// Runs the pass.
    fn run(mut self) -> Result<Body> {
        let old = self.sweep().old;
        let cfg = Cfg::new(old);
        let dominators = Dominators::new(old, &cfg);
        let mut walk = Walk::new(old, &cfg, &dominators);
        for &block in dominators.order() {
            if walk.enter(&mut self, block) {
                if block == Block::ENTRY {
                    self.begin();
                }
                self.begin_block(block);
                let insts = &old[block].insts;
                for &value in &insts[old.phis(block).len()..insts.len() - 1] {
                    if old.op(value) != Op::Result && self.is_live(value) {
                        self.sweep().b.origin = old.origin(value);
                        self.instruction(value).map_err(|error| error.at(old.origin(value).offset))?;
                    }
                }
                let origin = old.origin(old.terminator(block));
                self.sweep().b.origin = origin;
                walk.leave(&mut self, block).map_err(|error| error.at(origin.offset))?;
            }
        }
        let mut b = self.into_sweep().b;
        let (cx, splits_wide_integers, may_have_dead_cycle) = (b.cx, b.splits_wide_integers, walk.has_guessed);
        walk.finish(&mut b);
        let body = b.finish();
        if !may_have_dead_cycle || Cfg::new(&body).reverse_postorder().len() == body.block_count() {
            return Ok(body);
        }
        let mut copy = Sweep::new(cx, &body);
        copy.b.splits_wide_integers = splits_wide_integers;
        copy.run()
    }
}

/// A sweep that only copies.
impl<'a> Rewrite<'a> for Sweep<'a> {
    fn sweep(&mut self) -> &mut Self {
        self
    }

    fn into_sweep(self) -> Self {
        self
    }
}

/// Implements the two methods of [`Rewrite`] that find a pass's `sweep` field.
macro_rules! sweep_field {
    ($lifetime:lifetime) => {
        #[inline]
        fn sweep(&mut self) -> &mut Sweep<$lifetime> {
            &mut self.sweep
        }

        fn into_sweep(self) -> Sweep<$lifetime> {
            self.sweep
        }
    };
}
pub(crate) use sweep_field;

const NO_EDGE: u32 = u32::MAX;

/// An edge of the new body into an old block.
#[derive(Clone, Copy)]
struct Edge {
    from: Block,
    /// Where its phi operands start in [`Walk::operands`].
    operands: u32,
    /// The edge into the same block that was made before it.
    previous: u32,
}

/// An operand that leaves a block for a phi.
#[derive(Clone, Copy)]
struct Outgoing {
    from: Block,
    to: Block,
    phi: Value,
    operand: Value,
}

struct Walk<'a> {
    old: &'a Body,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    new_block: Vec<Block>,
    last_edge: Vec<u32>,
    edges: Vec<Edge>,
    operands: Vec<Value>,
    /// In the order of the walk, last first.
    outgoing: Vec<Outgoing>,
    /// Phis that wait for a later edge, with their old block and their position among its operands.
    open_phis: Vec<(Block, usize, Value)>,
    /// Terminators, with their blocks, whose successors are still old blocks.
    exits: Vec<(Block, Value)>,
    /// Whether a block was kept only because the rest of its irreducible cycle might still lead there.
    has_guessed: bool,
    sources: Vec<Block>,
    values: Vec<Value>,
}

impl<'a> Walk<'a> {
    fn new(old: &'a Body, cfg: &'a Cfg, dominators: &'a Dominators) -> Self {
        let mut outgoing = Vec::new();
        for &to in dominators.order() {
            for &phi in old.phis(to) {
                outgoing.extend(old.incoming(phi).map(|(from, operand)| Outgoing { from, to, phi, operand }));
            }
        }
        outgoing.sort_by_key(|entry| dominators.position(entry.from));
        outgoing.reverse();
        Self {
            old,
            cfg,
            dominators,
            new_block: vec![Block::NONE; old.block_count()],
            last_edge: vec![NO_EDGE; old.block_count()],
            edges: Vec::with_capacity(2 * old.block_count()),
            operands: Vec::with_capacity(outgoing.len()),
            outgoing,
            open_phis: Vec::new(),
            exits: Vec::new(),
            has_guessed: false,
            sources: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Fills `sources` and `values` with what the edges so far bring for one phi of a block.
    fn gather(&mut self, block: Block, position: usize) {
        self.sources.clear();
        self.values.clear();
        let mut index = self.last_edge[block.index()];
        while let Some(edge) = self.edges.get(index as usize) {
            self.sources.push(edge.from);
            self.values.push(self.operands[edge.operands as usize + position]);
            index = edge.previous;
        }
        self.sources.reverse();
        self.values.reverse();
    }

    /// Starts a block and makes its phis, unless nothing can reach it any more.
    fn enter<'b>(&mut self, pass: &mut impl Rewrite<'b>, block: Block) -> bool {
        let (old, dominators) = (self.old, self.dominators);
        let cfg = self.cfg;
        let comes_later =
            |&&from: &&Block| cfg.is_reachable(from) && dominators.position(from) >= dominators.position(block);
        let mut later = self.cfg.predecessors(block).iter().filter(comes_later).peekable();
        let is_complete = later.peek().is_none();
        let last = self.edges.get(self.last_edge[block.index()] as usize);
        if let Some(parent) = dominators.parent(block) {
            let has_side_entry = later.any(|&from| !dominators.dominates(block, from));
            if self.new_block[parent.index()] == Block::NONE || last.is_none() && !has_side_entry {
                return false;
            }
            self.has_guessed |= last.is_none();
        }

        let depth = dominators.depth(block) as usize;
        pass.enter(depth);
        let b = &mut pass.sweep().b;
        b.enter_scope(depth);
        match last {
            Some(edge) if is_complete && edge.previous == NO_EDGE && b.op(b.terminator(edge.from)) == Op::Jump => {
                b.reopen(edge.from);
            }
            _ => drop(b.start_block(old[block].insts.len() + 2)),
        }
        self.new_block[block.index()] = b.block;

        let (mut types, mut parts, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for &phi in old.phis(block) {
            if !pass.is_live(phi) {
                continue;
            }
            pass.phi_types(phi, &mut types);
            let is_unchanging = old
                .incoming(phi)
                .all(|(from, arg)| !comes_later(&&from) || arg == phi && dominators.dominates(block, from));
            let b = &mut pass.sweep().b;
            b.origin = old.origin(phi);
            for &ty in &types[parts.len()..] {
                self.gather(block, parts.len());
                if is_complete || is_unchanging && self.values.len() == 1 {
                    parts.push(b.join(ty, &self.sources, &self.values));
                } else {
                    let open = b.start_phi(ty);
                    self.open_phis.push((block, parts.len(), open));
                    parts.push(open);
                }
            }
            ends.push((phi, parts.len()));
        }
        let mut start = 0;
        for (phi, end) in ends {
            pass.define_phi(phi, &parts[std::mem::replace(&mut start, end)..end]);
        }
        true
    }

    /// Ends a block, handing phi operands to the successors that it can still reach.
    fn leave<'b>(&mut self, pass: &mut impl Rewrite<'b>, block: Block) -> Result<()> {
        let terminator = self.old.terminator(block);
        let mut args = std::mem::take(&mut self.values);
        args.clear();
        pass.exit(terminator, &mut args)?;
        let (mut op, mut successors) = (self.old.op(terminator), self.old[block].successors.clone());
        let b = &pass.sweep().b;
        if let Some(only) = only_successor(b, op, &args, &successors) {
            (op, successors) = (Op::Jump, SmallVec::from_slice(&[only]));
            args.clear();
        }

        let (from, first_edge) = (b.block, self.edges.len() as u32);
        let is_new = |edge: u32| edge != NO_EDGE && edge >= first_edge;
        for to in &successors {
            let previous = self.last_edge[to.index()];
            if !is_new(previous) {
                self.last_edge[to.index()] = self.edges.len() as u32;
                self.edges.push(Edge { from, operands: u32::MAX, previous });
            }
        }
        let position = self.dominators.position(block);
        while let Some(entry) = self.outgoing.pop_if(|entry| self.dominators.position(entry.from) <= position) {
            let edge = self.last_edge[entry.to.index()];
            if entry.from == block && is_new(edge) && pass.is_live(entry.phi) {
                let start = &mut self.edges[edge as usize].operands;
                *start = (self.operands.len() as u32).min(*start);
                pass.phi_operands(entry.phi, entry.operand, &mut self.operands);
            }
        }

        let b = &mut pass.sweep().b;
        self.exits.push((from, b.append(Inst::new(op, Type::VOID), &args)));
        (b.block_mut(from).successors, b.block_mut(from).unroll) = (successors, self.old[block].unroll);
        self.values = args;
        Ok(())
    }

    fn finish(mut self, b: &mut Builder) {
        for (block, position, phi) in std::mem::take(&mut self.open_phis) {
            self.gather(block, position);
            b.complete_phi(phi, &self.sources, &self.values);
        }
        for (block, terminator) in self.exits {
            // A block that was reopened has another terminator by now.
            if b.terminator(block) == terminator {
                b.block_mut(block).successors.iter_mut().for_each(|to| *to = self.new_block[to.index()]);
            }
        }
    }
}

/// Where a branch or a switch always goes.
fn only_successor(b: &Builder, op: Op, args: &[Value], successors: &[Block]) -> Option<Block> {
    let (&tested, &first) = (args.first()?, successors.first()?);
    if b.op(tested) == Op::Undef || successors.iter().all(|&to| to == first) {
        return Some(first);
    }
    let bits = b.as_constant(tested)?;
    Some(match op {
        Op::Branch => successors[usize::from(bits == 0)],
        _ => successors[args[1..].iter().position(|&case| case == tested).map_or(0, |case| case + 1)],
    })
}
