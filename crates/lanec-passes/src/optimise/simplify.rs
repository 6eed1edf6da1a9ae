//! The optimiser's sweep. Besides what every sweep does, it uses the conditions under which a block runs, takes loads
//! from earlier accesses, merges equal phis and equal exchanges between lanes, and knows the range of loop counters.

use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::conditions::{self, Fact};
use super::memory::{Aliases, Extent, REMEMBERED, Writes, is_plain_store};
use super::nest::Nest;
use super::rounds;
use crate::builder::Values;
use crate::promote::moved_registers;
use crate::provenance::Roots;
use crate::sweep::{Rewrite, Sweep, sweep_field};
use crate::{Context, dead};

/// How many instructions between a join and its dominator are searched for stores.
const SEARCHED: usize = 400;

pub(super) fn run(cx: Context, body: &mut Body) -> Result<()> {
    let (nest, roots) = (Nest::new(body), Roots::new(body));
    let simplifier = Simplifier {
        sweep: Sweep::new(cx, body),
        aliases: Aliases { cx, body, roots: &roots },
        counters: rounds::counter_bits(body, &nest).into_iter().collect(),
        nest: &nest,
        phis: FxHashMap::default(),
        exchanges: FxHashMap::default(),
        facts: Vec::new(),
        replaced: Vec::new(),
        scopes: Vec::new(),
    };
    *body = simplifier.run()?;
    dead::remove(cx, body);
    Ok(())
}

/// A register that holds what some memory does.
#[derive(Clone, Copy)]
struct Held {
    /// In the old body, for which there are roots.
    extent: Extent,
    /// In the new body, where equal addresses have one name.
    address: (Value, i64),
    value: Value,
}

/// What belongs to one of the blocks that dominate this place.
struct Scope {
    first_fact: usize,
    memory: Vec<Held>,
}

struct Simplifier<'a> {
    sweep: Sweep<'a>,
    aliases: Aliases<'a>,
    nest: &'a Nest,
    counters: FxHashMap<Value, KnownBits>,
    /// What each phi became, by its blocks and operands.
    phis: FxHashMap<(Block, &'a [Block], Values), Value>,
    /// The convergent operations of this block that have no other effect. The same threads run them all.
    exchanges: FxHashMap<(Type, u32, Values), Value>,
    facts: Vec<Fact>,
    /// What the value of each fact had become before the fact made it a constant.
    replaced: Vec<Value>,
    scopes: Vec<Scope>,
}

impl Simplifier<'_> {
    /// What may be written between the end of a block's dominator and its start.
    fn writes_on_the_way(&self, block: Block) -> Writes {
        let (Aliases { cx, body, .. }, above) = (self.aliases, self.nest.dominators.parent(block));
        let (mut writes, mut seen, mut searched) = (Writes::default(), Vec::new(), 0);
        let mut pending = self.nest.cfg.predecessors(block).to_vec();
        while let Some(next) = pending.pop().filter(|_| !writes.is_unknown) {
            if Some(next) != above && self.nest.cfg.is_reachable(next) && !seen.contains(&next) {
                seen.push(next);
                searched += 8 + body[next].insts.len() + self.nest.cfg.predecessors(next).len();
                writes.is_unknown = searched > SEARCHED;
                writes.add_block(cx, body, next);
                pending.extend(self.nest.cfg.predecessors(next).iter().take(SEARCHED));
            }
        }
        writes
    }

    fn access(&mut self, old: Value, memory: &mut Vec<Held>) {
        let (aliases, body, sweep) = (self.aliases, self.sweep.old, &mut self.sweep);
        let (whole, pointer) = (aliases.extent(old), sweep.get(body.arg(old, 0)));
        let (base, offset) = sweep.b.base_and_offset(pointer);
        let parts = || {
            moved_registers(aliases.cx.types(), body, old).scan(0, |at: &mut i64, (value, bytes)| {
                let start = std::mem::replace(at, *at + bytes as i64);
                let extent = Extent { offset: whole.offset.wrapping_add(start), bytes: bytes as i64, ..whole };
                Some(Held { extent, address: (base, offset.wrapping_add(start)), value })
            })
        };
        let holder = |part: Held| {
            let is_same = |held: &&Held| held.address == part.address && held.extent.bytes == part.extent.bytes;
            memory.iter().rfind(is_same).map(|held| held.value)
        };
        let holders: Option<Values> = parts().map(holder).collect();
        match holders {
            Some(holders) if body.op(old) == Op::Load => {
                for (part, holder) in parts().zip(holders) {
                    let loaded = sweep.b.register(holder.into(), body.ty(part.value));
                    let loaded = sweep.b.extend_low(loaded, 8 * part.extent.bytes as u32, body[old].access().signed());
                    sweep.set(part.value, loaded);
                }
                return;
            }
            Some(holders) if parts().map(|part| sweep.get(part.value)).eq(holders.iter().copied()) => return,
            _ if body.op(old) == Op::Store => memory.retain(|held| !aliases.may_overlap(held.extent, whole)),
            _ => {}
        }
        sweep.copy(old);
        memory.extend(parts().map(|part| Held { value: sweep.get(part.value), ..part }));
        if memory.len() > REMEMBERED {
            memory.drain(..REMEMBERED / 4);
        }
    }
}

impl<'a> Rewrite<'a> for Simplifier<'a> {
    sweep_field!('a);

    fn enter(&mut self, depth: usize) {
        let first = self.scopes.get(depth).map_or(self.facts.len(), |scope| scope.first_fact);
        let undone = self.facts.drain(first..).zip(self.replaced.drain(first..));
        undone.rev().for_each(|(fact, value)| self.sweep.set(fact.value, value));
        self.scopes.truncate(depth);
    }

    fn begin_block(&mut self, block: Block) {
        self.exchanges = FxHashMap::default();
        let (body, first_fact) = (self.sweep.old, self.facts.len());
        let mut memory = self.scopes.last().map(|scope| scope.memory.clone()).unwrap_or_default();
        if let &[from] = self.nest.cfg.predecessors(block) {
            conditions::on_edge(body, from, block, &mut self.facts);
        } else if !memory.is_empty() {
            let (writes, aliases) = (self.writes_on_the_way(block), self.aliases);
            memory.retain(|_| !writes.is_unknown);
            for written in writes.stores.into_iter().map(|store| aliases.extent(store)) {
                memory.retain(|held| !aliases.may_overlap(held.extent, written));
            }
        }
        for &Fact { value, bits } in &self.facts[first_fact..] {
            self.replaced.push(self.sweep.get(value));
            let constant = self.sweep.b.constant(body.ty(value), bits);
            self.sweep.set(value, constant);
        }
        self.scopes.push(Scope { first_fact, memory });
    }

    fn instruction(&mut self, old: Value) -> Result<()> {
        let (body, innermost) = (self.sweep.old, self.scopes.len() - 1);
        let (inst, effects) = (body[old], self.aliases.cx.module.effects(body[old]));
        if is_plain_store(inst) || inst.op == Op::Load && inst.access().is_plain() {
            let mut memory = std::mem::take(&mut self.scopes[innermost].memory);
            self.access(old, &mut memory);
            self.scopes[innermost].memory = memory;
        } else if let Some(outcome) = conditions::settle(body, &self.facts, old) {
            let outcome = self.sweep.b.bool(outcome);
            self.sweep.set(old, outcome);
        } else if inst.op == Op::Intrinsic && inst.ty.is_scalar() && effects == Effects::CONVERGENT {
            let args: Values = body.args(old).iter().map(|&arg| self.sweep.get(arg)).collect();
            let b = &mut self.sweep.b;
            let value = *self.exchanges.entry((inst.ty, inst.imm, args)).or_insert_with_key(|key| b.emit(inst, &key.2));
            self.sweep.set(old, value);
        } else {
            if effects.contains(Effects::WRITES) {
                self.scopes[innermost].memory.clear();
            }
            // Some threads may end there.
            if matches!(inst.op, Op::Call | Op::InlineAsm) {
                self.exchanges = FxHashMap::default();
            }
            self.sweep.copy(old);
        }
        Ok(())
    }

    fn define_phi(&mut self, phi: Value, parts: &[Value]) {
        let (body, b) = (self.sweep.old, &mut self.sweep.b);
        let mut value = parts[0];
        // A phi that was not needed has become another value, of which the same need not hold everywhere.
        if b.op(value) == Op::Phi
            && b[b.block].insts.first().is_some_and(|&first| first <= value)
            && b.op(b.terminator(b.block)) == Op::Phi
        {
            self.counters.get(&phi).into_iter().for_each(|&known| b.learn(value, known));
            let operands = body.args(phi).iter().map(|&arg| if arg == phi { Value::NONE } else { arg }).collect();
            value = *self.phis.entry((b.block, body.incoming_blocks(phi), operands)).or_insert(value);
        }
        self.sweep.set(phi, value);
    }
}
