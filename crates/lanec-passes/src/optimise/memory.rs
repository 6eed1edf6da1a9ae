//! What loads and stores can see of each other.

use lanec_ir::*;

use crate::promote::moved_registers;
use crate::provenance::{Roots, sources};
use crate::{Context, dead};

/// How many accesses are kept in mind at once.
pub(super) const REMEMBERED: usize = 48;

#[derive(Clone, Copy)]
pub(super) struct Aliases<'a> {
    pub cx: Context<'a>,
    pub body: &'a Body,
    pub roots: &'a Roots,
}

/// The bytes that a load or a store touches.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub base: Value,
    pub offset: i64,
    pub bytes: i64,
}

impl Aliases<'_> {
    pub fn extent(self, access: Value) -> Extent {
        let (base, offset) = self.body.base_and_offset(self.body.arg(access, 0));
        let bytes = moved_registers(self.cx.types(), self.body, access).map(|(_, bytes)| bytes as i64).sum();
        Extent { base, offset, bytes }
    }

    /// Whether two extents may share a byte. One base must stand for one address in both.
    pub fn may_overlap(self, x: Extent, y: Extent) -> bool {
        if x.base == y.base {
            // Addresses may have only 32 bits.
            let distance = i64::from(y.offset.wrapping_sub(x.offset) as i32);
            return distance < x.bytes && -distance < y.bytes;
        }
        !self.roots.are_apart(self.cx, self.body, x.base, y.base)
    }
}

pub(super) fn is_plain_store(inst: Inst) -> bool {
    inst.op == Op::Store && inst.access().is_plain()
}

/// What some blocks may write.
#[derive(Default)]
pub(super) struct Writes {
    pub stores: Vec<Value>,
    /// There is more: a call, a barrier, an atomic operation, or too many stores.
    pub is_unknown: bool,
}

impl Writes {
    pub fn add_block(&mut self, cx: Context, body: &Body, block: Block) {
        for &value in &body[block].insts {
            if self.is_unknown {
                return;
            } else if is_plain_store(body[value]) && self.stores.len() < REMEMBERED {
                self.stores.push(value);
            } else {
                self.is_unknown = cx.module.effects(body[value]).contains(Effects::WRITES);
            }
        }
    }

    /// Whether they may change what a load from an address that they do not define reads.
    pub fn reach(&self, aliases: Aliases, load: Value) -> bool {
        let read = aliases.extent(load);
        !aliases.body[load].access().invariant()
            && (self.is_unknown || self.stores.iter().any(|&store| aliases.may_overlap(read, aliases.extent(store))))
    }
}

/// Marks the loads through a kernel's `noalias` parameter as invariant, if nothing else is done with it.
pub(super) fn mark_unwritten_params(cx: Context, body: &mut Body) {
    let params = &cx.function.signature.params;
    let mut is_unwritten: Vec<bool> = params.iter().map(|param| param.flags.contains(ParamFlags::NO_ALIAS)).collect();
    if !cx.function.is_kernel() || !is_unwritten.contains(&true) {
        return;
    }
    let roots = Roots::new(body);
    let param = |body: &Body, pointer| {
        roots.of(pointer).filter(|&root| body.op(root) == Op::Param).map(|root| body[root].imm as usize)
    };
    let is_plain_load = |inst: Inst| inst.op == Op::Load && inst.access().is_plain();
    for user in body.placed().filter(|&user| !is_plain_load(body[user]) && body.op(user) != Op::ICmp) {
        for position in body.args(user).iter().filter_map(|&arg| param(body, arg)) {
            is_unwritten[position] &= sources(body, user).is_some() && param(body, user) == Some(position);
        }
    }
    for value in body.values() {
        if is_plain_load(body[value]) && param(body, body.arg(value, 0)).is_some_and(|position| is_unwritten[position])
        {
            body[value].imm = body[value].access().with_invariant(true).0;
        }
    }
}

/// Removes each store that a later one in its block covers before anything can read it.
pub(super) fn remove_dead_stores(cx: Context, body: &mut Body) {
    let roots = Roots::new(body);
    let aliases = Aliases { cx, body, roots: &roots };
    let (mut later, mut is_dead) = (Vec::<Extent>::new(), vec![false; body.value_count()]);
    for &value in body.blocks().flat_map(|block| body[block].insts.iter().rev()) {
        let inst = body[value];
        if is_plain_store(inst) {
            let written = aliases.extent(value);
            is_dead[value.index()] = later.iter().any(|cover| {
                let inset = written.offset.wrapping_sub(cover.offset);
                cover.base == written.base && (0..=cover.bytes - written.bytes).contains(&inset)
            });
            later.drain(..usize::from(later.len() == REMEMBERED));
            later.push(written);
        } else if inst.op == Op::Load && inst.access().is_plain() {
            let read = aliases.extent(value);
            later.retain(|&store| inst.access().invariant() || !aliases.may_overlap(read, store));
        } else if inst.op.is_terminator() || !cx.module.effects(inst).is_empty() {
            later.clear();
        }
    }
    if is_dead.contains(&true) {
        body.blocks().for_each(|block| body[block].insts.retain(|value| !is_dead[value.index()]));
        dead::remove(cx, body);
    }
}
