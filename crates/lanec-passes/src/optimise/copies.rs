//! Copies blocks, edits edges, and then puts the body back in SSA form.
//!
//! A copy keeps the operands of its original, so until [`Copies::repair`] a copied value is a variable with several
//! definitions. A phi may keep an operand for an edge that is gone; the next sweep drops it.

use lanec_ir::*;
use rustc_hash::FxHashMap;

/// What a phi yields from one predecessor.
pub(super) fn operand_from(body: &Body, phi: Value, from: Block) -> Option<Value> {
    body.incoming(phi).find(|&(block, _)| block == from).map(|(_, operand)| operand)
}

/// Gives the phis of `block` the operands that `edit` leaves, and that it makes of theirs.
pub(super) fn edit_phis(body: &mut Body, block: Block, mut edit: impl FnMut(&mut Vec<(Block, Value)>)) {
    for phi in body.phis(block).to_vec() {
        let mut incoming = body.incoming(phi).collect();
        edit(&mut incoming);
        let (blocks, values): (Vec<Block>, Vec<Value>) = incoming.into_iter().unzip();
        body.set_incoming(phi, &blocks, &values);
    }
}

/// For each pair of a model and a new predecessor, lets the phis of `block` take from the second what they take from
/// the first.
pub(super) fn add_predecessors(body: &mut Body, block: Block, pairs: &[(Block, Block)]) {
    let models: FxHashMap<Block, Block> = pairs.iter().map(|&(model, new)| (new, model)).collect();
    edit_phis(body, block, |incoming| {
        let operands: FxHashMap<Block, Value> = incoming.iter().copied().collect();
        incoming.retain(|(from, _)| !models.contains_key(from));
        incoming.extend(models.iter().filter_map(|(&new, model)| Some((new, *operands.get(model)?))));
    });
}

pub(super) fn rename_predecessor(body: &mut Body, block: Block, old: Block, new: Block) {
    for phi in body.phis(block).to_vec() {
        body.incoming_blocks_mut(phi).iter_mut().filter(|from| **from == old).for_each(|from| *from = new);
    }
}

/// Sends the edges from `block` to `old` to `new` instead.
pub(super) fn redirect(body: &mut Body, block: Block, old: Block, new: Block) {
    body[block].successors.iter_mut().filter(|to| **to == old).for_each(|to| *to = new);
}

/// Turns the terminator of `block` into a jump.
pub(super) fn jump(body: &mut Body, block: Block, to: Block) {
    body.redefine(body.terminator(block), Inst::new(Op::Jump, Type::VOID), &[]);
    body[block].successors = [to].into_iter().collect();
}

/// Puts an empty block on an edge.
pub(super) fn split_edge(body: &mut Body, from: Block, to: Block) -> Block {
    let (between, origin) = (body.add_block(), body.origin(body.terminator(from)));
    body.append(between, Inst::new(Op::Jump, Type::VOID), &[], origin);
    body[between].successors.push(to);
    redirect(body, from, to, between);
    rename_predecessor(body, to, from, between);
    between
}

/// Where a variable is needed.
#[derive(Clone, Copy)]
enum Use {
    AtStart(Block),
    AtEnd(Block),
}

/// For each block, the last variable that it was found to define, and to need at its start.
struct Liveness<'a> {
    cfg: &'a Cfg,
    defines: Vec<Value>,
    is_live: Vec<Value>,
}

impl Liveness<'_> {
    /// Marks the blocks between a variable's uses and its definitions, unless there are many. Without this, a chain of
    /// copies would give each of its variables a phi at every later join.
    fn trace(&mut self, variable: Value, definitions: &[Block], uses: &[(Value, Use)]) -> bool {
        definitions.iter().for_each(|block| self.defines[block.index()] = variable);
        let mut pending: Vec<Use> = uses.iter().map(|&(_, place)| place).collect();
        for _ in 0..256 + 8 * (definitions.len() + uses.len()) {
            match pending.pop() {
                None => return true,
                Some(Use::AtEnd(block)) if self.defines[block.index()] == variable => {}
                Some(Use::AtStart(block) | Use::AtEnd(block)) => {
                    if std::mem::replace(&mut self.is_live[block.index()], variable) != variable {
                        pending.extend(self.cfg.predecessors(block).iter().map(|&from| Use::AtEnd(from)));
                    }
                }
            }
        }
        false
    }
}

#[derive(Default)]
pub(super) struct Copies {
    /// The variable that each value defines, named by its first definition.
    variables: Vec<Value>,
}

impl Copies {
    fn variable(&self, value: Value) -> Option<Value> {
        self.variables.get(value.index()).copied().filter(|&variable| variable != Value::NONE)
    }

    fn define(&mut self, value: Value, variable: Value) {
        self.variables.resize(self.variables.len().max(value.index() + 1), Value::NONE);
        self.variables[value.index()] = variable;
    }

    /// A new block like `block`, to which no edge leads yet and whose successors do not know of it.
    pub fn copy_block(&mut self, body: &mut Body, block: Block) -> Block {
        let copy = body.add_block();
        body[copy] = body[block].clone();
        for position in 0..body[block].insts.len() {
            let old = body[block].insts[position];
            let args = crate::builder::Values::from_slice(body.args(old));
            let new = body.create(body[old], &args, body.origin(old));
            if body.op(old) == Op::Phi {
                body.set_incoming(new, &Vec::from(body.incoming_blocks(old)), &args);
            }
            body[copy].insts[position] = new;
            self.define(new, old);
            self.define(old, old);
        }
        copy
    }

    /// A copy of `block` that takes over its edges from `predecessors`.
    pub fn split_off(&mut self, body: &mut Body, block: Block, predecessors: &[Block]) -> Block {
        let copy = self.copy_block(body, block);
        predecessors.iter().for_each(|&from| redirect(body, from, block, copy));
        body[copy].unroll = 0;
        copy
    }

    /// Lets each use of a variable name the definition that reaches it, and tells whether anything was copied.
    pub fn repair(mut self, body: &mut Body) -> bool {
        if self.variables.is_empty() {
            return false;
        }
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(body, &cfg);
        self.place_phis(body, &cfg, &dominators);

        let mut outgoing = vec![Vec::new(); body.block_count()];
        for &phi in dominators.order().iter().flat_map(|&block| body.phis(block)) {
            for (position, (from, operand)) in body.incoming(phi).enumerate() {
                outgoing[from.index()].extend(self.variable(operand).map(|_| (phi, position)));
            }
        }
        let (mut current, mut undo, mut marks) = (vec![Value::NONE; body.value_count()], Vec::new(), Vec::new());
        for &block in dominators.order() {
            let depth = dominators.depth(block) as usize;
            let mark = marks.get(depth).copied().unwrap_or(undo.len());
            undo.drain(mark..).rev().for_each(|(variable, value): (Value, Value)| current[variable.index()] = value);
            marks.truncate(depth);
            marks.push(mark);

            let rename = |body: &mut Body, current: &[Value], user: Value, position: usize| {
                if let Some(variable) = self.variable(body.arg(user, position)) {
                    let reaching = Some(current[variable.index()]).filter(|&value| value != Value::NONE);
                    body.args_mut(user)[position] = reaching.unwrap_or_else(|| body.undef(body.ty(variable)));
                }
            };
            for index in 0..body[block].insts.len() {
                let value = body[block].insts[index];
                if body.op(value) != Op::Phi {
                    (0..body.args(value).len()).for_each(|position| rename(body, &current, value, position));
                }
                if let Some(variable) = self.variable(value) {
                    undo.push((variable, std::mem::replace(&mut current[variable.index()], value)));
                }
            }
            outgoing[block.index()].iter().for_each(|&(phi, position)| rename(body, &current, phi, position));
        }
        true
    }

    /// Defines each variable that outlives its block anew wherever two of its definitions meet.
    fn place_phis(&mut self, body: &mut Body, cfg: &Cfg, dominators: &Dominators) {
        let mut defined_in = vec![Block::NONE; body.value_count()];
        let (mut definitions, mut uses) = (Vec::new(), Vec::new());
        for &block in dominators.order() {
            for &value in &body[block].insts {
                if body.op(value) == Op::Phi {
                    let named = body.incoming(value).filter(|&(_, arg)| self.variable(arg).is_some());
                    uses.extend(named.map(|(from, arg)| (arg, Use::AtEnd(from))));
                } else {
                    let comes_in = |&&arg: &&Value| self.variable(arg).is_some() && defined_in[arg.index()] != block;
                    uses.extend(body.args(value).iter().filter(comes_in).map(|&arg| (arg, Use::AtStart(block))));
                }
                if let Some(variable) = self.variable(value) {
                    defined_in[variable.index()] = block;
                    definitions.push((variable, block));
                }
            }
        }
        definitions.sort_unstable();
        uses.sort_unstable_by_key(|&(variable, _)| variable);

        let mut liveness = Liveness {
            cfg,
            defines: vec![Value::NONE; body.block_count()],
            is_live: vec![Value::NONE; body.block_count()],
        };
        let frontiers = dominators.frontiers(cfg);
        let mut has_phi_for = vec![Value::NONE; body.block_count()];
        let mut phis = vec![Vec::new(); body.block_count()];
        for definitions in definitions.chunk_by(|x, y| x.0 == y.0) {
            let variable = definitions[0].0;
            let mut pending: Vec<Block> = definitions.iter().map(|&(_, block)| block).collect();
            let uses = &uses[uses.partition_point(|&(used, _)| used < variable)
                ..uses.partition_point(|&(used, _)| used <= variable)];
            if uses.is_empty() {
                continue;
            }
            let is_traced = liveness.trace(variable, &pending, uses);
            while let Some(block) = pending.pop() {
                for &join in &frontiers[block.index()] {
                    if std::mem::replace(&mut has_phi_for[join.index()], variable) != variable
                        && (!is_traced || liveness.is_live[join.index()] == variable)
                    {
                        let phi = body.create(Inst::new(Op::Phi, body.ty(variable)), &[], body.origin(variable));
                        body.set_incoming(phi, cfg.predecessors(join), &vec![variable; cfg.predecessors(join).len()]);
                        self.define(phi, variable);
                        phis[join.index()].push(phi);
                        pending.push(join);
                    }
                }
            }
        }
        // These go first, so that a block's own definition of the same variable wins.
        body.blocks().zip(phis).for_each(|(block, phis)| drop(body[block].insts.splice(0..0, phis)));
    }
}
