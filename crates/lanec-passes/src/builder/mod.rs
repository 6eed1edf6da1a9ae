//! Builds legal IR, simplifying as it goes.
//!
//! Every instruction passes through [`Builder::emit`], which folds constants, applies the [`rules`](crate::rules),
//! reuses an equal instruction that dominates this place, and records known bits. So an expansion may be written for
//! the general case and still cost nothing in the special ones.

mod control;
mod fields;
mod shorthand;

use std::hash::Hasher;
use std::ops::Deref;

pub(crate) use fields::{Field, Piece};
use hashbrown::HashTable;
use lanec_ir::*;
use rustc_hash::FxHasher;
use smallvec::SmallVec;

use crate::{Context, rules};

/// A few registers.
pub(crate) type Values = SmallVec<[Value; 4]>;

/// How deeply rules may set off other rules.
const MAX_RULE_DEPTH: u32 = 12;

struct Numbered {
    value: Value,
    hash: u32,
    scope: u32,
}

pub(crate) struct Builder<'a> {
    pub cx: Context<'a>,
    /// Where instructions go.
    pub block: Block,
    /// What they are said to come from.
    pub origin: Origin,
    /// Whether to [`split`](crate::split) what the target lacks. Only the last sweep does, so the others see whole values.
    pub splits_wide_integers: bool,
    body: Body,
    known: Vec<KnownBits>,
    numbered: HashTable<Numbered>,
    /// The regions that dominate this place, outermost first.
    scopes: Vec<u32>,
    scope_is_open: Vec<bool>,
    rule_depth: u32,
}

impl Deref for Builder<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        &self.body
    }
}

impl<'a> Builder<'a> {
    pub fn new(cx: Context<'a>, capacity: usize) -> Self {
        Self {
            cx,
            block: Block::ENTRY,
            origin: Origin::default(),
            splits_wide_integers: false,
            body: Body::with_capacity(capacity),
            known: Vec::with_capacity(capacity),
            numbered: HashTable::with_capacity(capacity / 2),
            scopes: Vec::new(),
            scope_is_open: Vec::new(),
            rule_depth: 0,
        }
    }

    pub fn finish(self) -> Body {
        self.body
    }

    #[inline]
    pub fn known(&self, value: Value) -> KnownBits {
        self.known[value.index()]
    }

    /// The width of a register.
    #[inline]
    pub fn width(&self, value: Value) -> u32 {
        self.known(value).bits.into()
    }

    /// Adds to what is known of a value.
    pub fn learn(&mut self, value: Value, fact: KnownBits) {
        self.known[value.index()] = self.known(value).both(fact);
    }

    /// The alignment that a pointer is known to have.
    #[inline]
    pub fn alignment(&self, pointer: Value) -> Align {
        Align::from_log2(self.known(pointer).trailing_zeros())
    }

    /// A constant, a global's address or a parameter: see [`Body::leaf`].
    #[inline]
    pub fn leaf(&mut self, op: Op, ty: Type, payload: u64) -> Value {
        let value = self.body.leaf(op, ty, payload);
        if value.index() == self.known.len() {
            self.record_facts(value);
        }
        value
    }

    /// The value of an instruction, which is added only if no simpler or earlier value will do.
    pub fn emit(&mut self, mut inst: Inst, args: &[Value]) -> Value {
        let mut args = Values::from_slice(args);
        rules::canonicalise(self, &mut inst, &mut args);
        if self.rule_depth < MAX_RULE_DEPTH {
            self.rule_depth += 1;
            let simpler = rules::simplify(self, inst, &args);
            self.rule_depth -= 1;
            if let Some(value) = simpler {
                debug_assert_eq!(self.ty(value), inst.ty, "a rule for {:?} changed the type", inst.op);
                return value;
            }
        }
        if self.splits_wide_integers
            && let Some(value) = crate::split::expand(self, inst, &args)
        {
            return value;
        }
        let is_constant_load = inst.op == Op::Load && inst.access().invariant() && inst.access().is_plain();
        if !is_constant_load && !self.cx.module.effects(inst).is_empty() {
            return self.append(inst, &args);
        }

        let hash = hash(inst, &args);
        let body = &self.body;
        let earlier = self.numbered.find_mut(spread(hash), |entry| is_same(body, entry.value, inst, &args));
        if let Some(entry) = &earlier
            && self.scope_is_open[entry.scope as usize]
        {
            self.body[entry.value].flags &= inst.flags;
            return entry.value;
        }
        let value = self.body.create(inst, &args, self.origin);
        let entry = Numbered { value, hash, scope: self.scopes[self.scopes.len() - 1] };
        let known = known_bits(self.cx, &self.body, value, |arg| self.known[arg.index()]);
        self.known.push(known);
        if let Some(bits) = known.as_constant() {
            return self.constant(inst.ty, bits);
        }
        match earlier {
            Some(stale) => *stale = entry,
            None => drop(self.numbered.insert_unique(spread(hash), entry, |entry| spread(entry.hash))),
        }
        self.body[self.block].insts.push(value);
        value
    }

    /// An equal instruction that dominates this place.
    pub fn existing(&self, inst: Inst, args: &[Value]) -> Option<Value> {
        let entry = self.numbered.find(spread(hash(inst, args)), |entry| is_same(self, entry.value, inst, args))?;
        self.scope_is_open[entry.scope as usize].then_some(entry.value)
    }

    /// Adds an instruction with any number of results, and yields those.
    pub fn emit_results(&mut self, inst: Inst, args: &[Value], results: &[Type]) -> Values {
        match results {
            [] => {
                self.emit(inst.with_type(Type::VOID), args);
                Values::new()
            }
            &[ty] => Values::from_slice(&[self.emit(inst.with_type(ty), args)]),
            _ => {
                let (mut inst, mut args) = (inst.with_type(Type::tuple(results.len())), Values::from_slice(args));
                rules::canonicalise(self, &mut inst, &mut args);
                let tuple = self.append(inst, &args);
                let result = |(position, &ty)| self.append(Inst::new(Op::Result, ty).with_imm(position), &[tuple]);
                (0..).zip(results).map(result).collect()
            }
        }
    }

    /// Adds an instruction just as it is.
    #[inline]
    pub fn append(&mut self, inst: Inst, args: &[Value]) -> Value {
        let value = self.body.append(self.block, inst, args, self.origin);
        self.record_facts(value);
        value
    }

    /// Private memory that lasts as long as the function runs.
    pub fn stack_slot(&mut self, bytes: u64, align: Align) -> Value {
        let inst = Inst::new(Op::Alloca, Type::pointer(AddressSpace::PRIVATE)).with_access(Access::aligned(align));
        let bytes = self.constant(self.cx.types().index_type(inst.ty), bytes);
        let slot = self.body.create(inst, &[bytes], self.origin);
        self.record_facts(slot);
        let entry = &mut self.body[Block::ENTRY].insts;
        entry.insert(entry.len() - usize::from(self.block != Block::ENTRY), slot);
        slot
    }

    #[inline]
    fn record_facts(&mut self, value: Value) {
        let known = known_bits(self.cx, &self.body, value, |arg| self.known[arg.index()]);
        self.known.push(known);
    }
}

/// What is known of any value but a phi, the alignment of the objects that pointers start from included.
#[inline]
pub(crate) fn known_bits(cx: Context, body: &Body, value: Value, known: impl Fn(Value) -> KnownBits) -> KnownBits {
    let inst = body[value];
    let align = match inst.op {
        Op::Alloca => Some(inst.access().align()),
        Op::Global => cx.module.variable(GlobalId::from_u32(inst.imm)).map(|variable| variable.align),
        Op::Param => cx.function.signature.params[inst.imm as usize].align,
        Op::Intrinsic if inst.ty.is_scalar() && cx.types().bits(inst.ty) <= 64 => {
            let zeros = cx.target.zero_bits(&cx.module.intrinsics[IntrinsicId::from_u32(inst.imm)].name, cx.function);
            return KnownBits::new(cx.types().bits(inst.ty), zeros, 0, 1);
        }
        _ => return KnownBits::of(body, cx.types(), value, known),
    };
    let bits = cx.types().bits(inst.ty);
    KnownBits::new(bits, align.map_or(0, |align| align.bytes() - 1), 0, 1)
}

#[inline]
fn hash(inst: Inst, args: &[Value]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write_u64(u64::from(inst.ty.as_u32() ^ (inst.op as u32) << 24) << 32 | u64::from(inst.imm));
    args.iter().for_each(|arg| hasher.write_u32(arg.as_u32()));
    hasher.finish() as u32
}

/// The table takes its tag from the top of a hash and its bucket from the bottom.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn is_same(body: &Body, value: Value, inst: Inst, args: &[Value]) -> bool {
    let other = body[value];
    (other.op, other.ty, other.imm) == (inst.op, inst.ty, inst.imm) && body.args(value).iter().eq(args)
}
