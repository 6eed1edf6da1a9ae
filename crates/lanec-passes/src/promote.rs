//! Moves stack objects into registers, when they are only loaded and stored at constant offsets.
//!
//! It runs on legal IR, where structs, vectors and short copies have already become accesses of at most eight bytes.
//! Accesses that overlap share a slot, and reach their part of it as a bit field. Phis go at the iterated dominance
//! frontier (Cytron et al., 1991) of the stores to each slot, except where the slot is found to be dead.

use lanec_ir::*;

use crate::builder::{Field, Values};
use crate::sweep::{Rewrite, Sweep, sweep_field};
use crate::{Context, dead, indexing};

/// An address that was itself kept on the stack comes to light a round later.
const ROUNDS: usize = 6;

pub(crate) fn run(cx: Context, body: &mut Body) -> Result<()> {
    for _ in 0..ROUNDS {
        let Some(plan) = Plan::new(cx, body) else { if indexing::run(cx, body)? { continue } else { break } };
        let slot_of_phi = place_phis(body, &plan);
        let current = vec![Value::NONE; plan.slots.len()];
        let (undo, marks) = (Vec::new(), Vec::new());
        *body = Promote { sweep: Sweep::new(cx, body), plan, slot_of_phi, current, undo, marks }.run()?;
        dead::remove(cx, body);
    }
    Ok(())
}

/// One register's worth of a load or a store.
#[derive(Clone, Copy)]
struct Touch {
    inst: Value,
    block: Block,
    alloca: Value,
    offset: i64,
    bytes: i64,
    ty: Type,
    slot: usize,
}

/// Some bytes of an alloca that live in one register.
#[derive(Clone, Copy)]
struct Slot {
    offset: i64,
    bytes: i64,
    ty: Type,
}

struct Plan {
    slots: Vec<Slot>,
    /// In the order of the code.
    touches: Vec<Touch>,
    /// For each promoted load and store, where its touches start.
    first_touch: Vec<u32>,
}

/// The type and size in memory of each register that a legal load or store moves.
pub(crate) fn moved_registers(types: &Types, body: &Body, access: Value) -> impl Iterator<Item = (Value, u64)> {
    let inst = body[access];
    let count = if inst.op == Op::Store { body.args(access).len() - 1 } else { inst.ty.tuple_len().max(1) };
    (0..count).map(move |position| {
        let value = match inst.op {
            Op::Store => body.arg(access, 1 + position),
            _ if inst.ty.is_tuple() => access.result(position),
            _ => access,
        };
        let narrow = u64::from(inst.access().narrow_bytes());
        (value, if narrow == 0 { types.store_size(body.ty(value)) } else { narrow })
    })
}

impl Plan {
    fn new(cx: Context, body: &Body) -> Option<Self> {
        let is_fixed = |value| body.op(value) == Op::Alloca && body.op(body.arg(value, 0)) == Op::Const;
        let mut allocas = body[Block::ENTRY].insts.iter().copied().filter(|&value| is_fixed(value)).peekable();
        allocas.peek()?;
        let mut is_promotable = vec![false; body.value_count()];
        allocas.for_each(|alloca| is_promotable[alloca.index()] = true);

        let mut touches = Vec::new();
        for (block, inst) in body.blocks().flat_map(|block| body[block].insts.iter().map(move |&inst| (block, inst))) {
            for (position, &arg) in body.args(inst).iter().enumerate() {
                let (alloca, mut offset) = body.base_and_offset(arg);
                if !is_promotable[alloca.index()] {
                    continue;
                }
                match body.op(inst) {
                    Op::PtrAdd if body.op(body.arg(inst, 1)) == Op::Const => {}
                    Op::Load | Op::Store if position == 0 && !body[inst].access().volatile() => {
                        for (value, bytes) in moved_registers(cx.types(), body, inst) {
                            touches.push(Touch {
                                inst,
                                block,
                                alloca,
                                offset,
                                bytes: bytes as i64,
                                ty: body.ty(value),
                                slot: 0,
                            });
                            offset = offset.saturating_add(bytes as i64);
                        }
                    }
                    _ => is_promotable[alloca.index()] = false,
                }
            }
        }
        touches.retain(|touch| is_promotable[touch.alloca.index()]);

        let mut by_address: Vec<usize> = (0..touches.len()).collect();
        by_address.sort_unstable_by_key(|&index| (touches[index].alloca, touches[index].offset, index));
        let (mut slots, mut owner) = (Vec::<Slot>::new(), Value::NONE);
        for index in by_address {
            let Touch { alloca, offset, bytes, ty, .. } = touches[index];
            match slots.last_mut() {
                Some(slot) if owner == alloca && offset < slot.offset.saturating_add(slot.bytes) => {
                    if (offset, bytes) != (slot.offset, slot.bytes) {
                        slot.bytes = slot.bytes.max(offset - slot.offset + bytes);
                        slot.ty = if slot.bytes > 4 { Type::I64 } else { Type::I32 };
                    }
                    // A pointer that is also copied as bytes must stay a pointer, for its space to be inferred.
                    slot.ty = if ty.is_pointer() && bytes == slot.bytes { ty } else { slot.ty };
                    is_promotable[alloca.index()] &= slot.bytes <= 8;
                }
                _ => slots.push(Slot { offset, bytes, ty }),
            }
            (owner, touches[index].slot) = (alloca, slots.len() - 1);
        }
        touches.retain(|touch| is_promotable[touch.alloca.index()]);

        let mut first_touch = vec![u32::MAX; body.value_count()];
        touches.iter().enumerate().rev().for_each(|(index, touch)| first_touch[touch.inst.index()] = index as u32);
        (!touches.is_empty()).then_some(Self { slots, touches, first_touch })
    }
}

/// Adds a phi with undefined operands wherever a slot needs one, and gives the slot of each.
fn place_phis(body: &mut Body, plan: &Plan) -> Vec<Option<usize>> {
    let mut usages = vec![Usage::default(); plan.slots.len()];
    for touch in &plan.touches {
        let (usage, is_store) = (&mut usages[touch.slot], body.op(touch.inst) == Op::Store);
        if usage.stored_in.last() != Some(&touch.block) {
            let reads = !is_store || touch.bytes < plan.slots[touch.slot].bytes;
            usage.read_first_in.extend(reads.then_some(touch.block));
            usage.stored_in.extend(is_store.then_some(touch.block));
        }
    }

    let cfg = Cfg::new(body);
    let frontiers = Dominators::new(body, &cfg).frontiers(&cfg);
    let (mut slot_of_phi, mut phis) = (Vec::new(), vec![Vec::new(); body.block_count()]);
    let mut marks = vec![Marks::NONE; body.block_count()];
    for (slot, usage) in usages.into_iter().enumerate().filter(|(_, usage)| !usage.read_first_in.is_empty()) {
        usage.stored_in.iter().for_each(|block| marks[block.index()].stores = slot);
        let (mut pending, mut joins) = (usage.stored_in, Vec::new());
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block.index()] {
                if std::mem::replace(&mut marks[join.index()].joins, slot) != slot {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        let operands = joins.iter().map(|&join| cfg.predecessors(join).len()).sum();
        if mark_live(&cfg, &mut marks, slot, usage.read_first_in, operands) {
            joins.retain(|join| marks[join.index()].needs == slot);
        }

        let (ty, undefined) = (plan.slots[slot].ty, body.undef(plan.slots[slot].ty));
        for join in joins {
            let (phi, from) = (body.create(Inst::new(Op::Phi, ty), &[], Origin::default()), cfg.predecessors(join));
            body.set_incoming(phi, from, &vec![undefined; from.len()]);
            slot_of_phi.resize(phi.index(), None);
            slot_of_phi.push(Some(slot));
            phis[join.index()].push(phi);
        }
    }
    body.blocks().zip(phis).for_each(|(block, phis)| drop(body[block].insts.splice(0..0, phis)));
    slot_of_phi.resize(body.value_count(), None);
    slot_of_phi
}

/// The blocks that touch one slot.
#[derive(Clone, Default)]
struct Usage {
    stored_in: Vec<Block>,
    /// Those that want what it held on entry.
    read_first_in: Vec<Block>,
}

/// For one block, the last slot that it was found to store, to join values of, and to need on entry.
#[derive(Clone, Copy)]
struct Marks {
    stores: usize,
    joins: usize,
    needs: usize,
}

impl Marks {
    const NONE: Self = Self { stores: usize::MAX, joins: usize::MAX, needs: usize::MAX };
}

/// Marks the blocks that need a slot on entry, and tells whether it found them all. It gives up after `budget` edges,
/// when making needless phis is the cheaper way.
fn mark_live(cfg: &Cfg, marks: &mut [Marks], slot: usize, mut pending: Vec<Block>, mut budget: usize) -> bool {
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut marks[block.index()].needs, slot) != slot {
            let Some(left) = budget.checked_sub(cfg.predecessors(block).len()) else { return false };
            budget = left;
            pending.extend(cfg.predecessors(block).iter().filter(|from| marks[from.index()].stores != slot));
        }
    }
    true
}

struct Promote<'a> {
    sweep: Sweep<'a>,
    plan: Plan,
    slot_of_phi: Vec<Option<usize>>,
    /// What each slot holds here.
    current: Vec<Value>,
    /// What slots held before the blocks that dominate this one changed them, and where each block's changes start.
    undo: Vec<(usize, Value)>,
    marks: Vec<usize>,
}

impl Promote<'_> {
    fn read(&mut self, slot: usize) -> Value {
        if self.current[slot] == Value::NONE {
            self.sweep.b.undef(self.plan.slots[slot].ty)
        } else {
            self.current[slot]
        }
    }

    fn write(&mut self, slot: usize, value: Value) {
        self.undo.push((slot, std::mem::replace(&mut self.current[slot], value)));
    }
}

impl<'a> Rewrite<'a> for Promote<'a> {
    sweep_field!('a);

    fn enter(&mut self, depth: usize) {
        let mark = self.marks.get(depth).copied().unwrap_or(self.undo.len());
        self.undo.drain(mark..).rev().for_each(|(slot, value)| self.current[slot] = value);
        self.marks.truncate(depth);
        self.marks.push(mark);
    }

    fn instruction(&mut self, old: Value) -> Result<()> {
        let (body, first) = (self.sweep.old, self.plan.first_touch[old.index()]);
        if first == u32::MAX {
            self.sweep.copy(old);
            return Ok(());
        }
        let registers: Values = moved_registers(self.sweep.b.cx.types(), body, old).map(|(value, _)| value).collect();
        for (value, index) in registers.into_iter().zip(first as usize..) {
            let touch = self.plan.touches[index];
            let (slot, held) = (self.plan.slots[touch.slot], self.read(touch.slot));
            let (start, width, whole) =
                (8 * (touch.offset - slot.offset) as u32, 8 * touch.bytes as u32, 8 * slot.bytes as u32);
            let part = |shift: u32| crate::builder::Piece { value: held, shift };
            if body.op(old) == Op::Load {
                let loaded = self.sweep.b.register(part(start), touch.ty);
                let loaded = self.sweep.b.extend_low(loaded, width, body[old].access().signed());
                self.sweep.set(value, loaded);
            } else {
                let (stored, end) = (self.sweep.get(value), start + width);
                let fields = [
                    Field::new(0, start, part(0)),
                    Field::new(start.into(), width, stored),
                    Field::new(end.into(), whole - end, part(end)),
                ];
                let fields: Vec<Field> = fields.into_iter().filter(|field| field.width != 0).collect();
                let updated = self.sweep.b.window_as(&fields, 0, whole, slot.ty);
                self.write(touch.slot, updated);
            }
        }
        Ok(())
    }

    fn phi_operands(&mut self, phi: Value, operand: Value, out: &mut Vec<Value>) {
        out.push(match self.slot_of_phi[phi.index()] {
            Some(slot) => self.read(slot),
            None => self.sweep.get(operand),
        });
    }

    fn define_phi(&mut self, phi: Value, parts: &[Value]) {
        match self.slot_of_phi[phi.index()] {
            Some(slot) => self.write(slot, parts[0]),
            None => self.sweep.set(phi, parts[0]),
        }
    }
}
