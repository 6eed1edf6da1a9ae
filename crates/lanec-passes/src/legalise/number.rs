//! Scalars of any width in registers, and the basic integer operations on them.
//!
//! An integer of up to 32 bits is one `i32`, a wider one is `i64` limbs. Everything else in legalisation is written
//! on these operations once, for all widths.

use lanec_ir::*;

use super::Pieces;
use super::values::register_type;
use crate::builder::{Builder, Piece, Values};

/// A scalar. The bits of its last limb that it does not need may hold anything.
#[derive(Clone, Debug)]
pub(super) struct Number {
    pub ty: Type,
    /// Lowest first. An `i1` is an `i32` here.
    pub limbs: Values,
}

/// What fills the bits that widening adds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fill {
    Any,
    Zero,
    Sign,
}

impl Fill {
    pub fn for_signed(signed: bool) -> Self {
        if signed { Self::Sign } else { Self::Zero }
    }
}

fn limb_type(bits: u32) -> Type {
    if bits <= 32 { Type::I32 } else { Type::I64 }
}

impl Number {
    #[inline]
    pub fn single(ty: Type, register: Value) -> Self {
        Self { ty, limbs: Values::from_slice(&[register]) }
    }

    #[inline]
    pub fn from_pieces(b: &mut Builder, ty: Type, pieces: &[Piece]) -> Self {
        let register = register_type(ty, b.cx.types().bits(ty).max(2));
        Self { ty, limbs: pieces.iter().map(|&piece| b.register(piece, register)).collect() }
    }

    #[inline]
    pub fn pieces(&self) -> Pieces {
        self.limbs.iter().map(|&limb| limb.into()).collect()
    }

    /// The same bits as an integer.
    pub fn as_integer(&self, b: &mut Builder) -> Self {
        let ty = Type::int(b.cx.types().bits(self.ty));
        Self::from_pieces(b, ty, &self.pieces())
    }

    #[inline]
    pub fn bits(&self) -> u32 {
        self.ty.element_bits()
    }

    /// Whether one register holds it with no bit to spare.
    #[inline]
    pub fn is_native(&self) -> bool {
        matches!(self.bits(), 32 | 64)
    }

    fn top(&self) -> Value {
        self.limbs[self.limbs.len() - 1]
    }

    /// The integer whose limbs `limb` gives, by the position of their lowest bit.
    pub fn constant_with(b: &mut Builder, bits: u32, limb: impl Fn(u32) -> u64) -> Self {
        let limbs = (0..bits).step_by(64).map(|at| b.constant(limb_type(bits), limb(at))).collect();
        Self { ty: Type::int(bits), limbs }
    }

    pub fn constant(b: &mut Builder, bits: u32, value: i64) -> Self {
        Self::constant_with(b, bits, |at| (value >> at.min(63)) as u64)
    }

    /// The integer with its lowest `ones` bits set.
    pub fn mask(b: &mut Builder, bits: u32, ones: u32) -> Self {
        Self::constant_with(b, bits, |at| low_mask(ones.saturating_sub(at)))
    }

    /// The greatest signed integer, or the least if `is_least` holds.
    pub fn signed_limit(b: &mut Builder, bits: u32, is_least: Value) -> Self {
        let greatest = Self::mask(b, bits, bits - 1);
        let least = greatest.not(b);
        Self::select(b, is_least, &least, &greatest)
    }

    /// The same number, with the rest of its last limb filled.
    #[inline]
    pub fn extended(&self, b: &mut Builder, signed: bool) -> Self {
        let mut result = self.clone();
        let top = result.limbs.len() - 1;
        result.limbs[top] = b.extend_low(self.top(), self.bits() - 64 * top as u32, signed);
        result
    }

    /// Truncates or widens.
    pub fn resize(&self, b: &mut Builder, bits: u32, fill: Fill) -> Self {
        let (signed, ty) = (fill == Fill::Sign, limb_type(bits));
        let mut limbs =
            if bits > self.bits() && fill != Fill::Any { self.extended(b, signed).limbs } else { self.limbs.clone() };
        limbs[0] = if fill == Fill::Any { b.register(limbs[0].into(), ty) } else { b.resize(ty, limbs[0], signed) };
        let count = bits.div_ceil(64) as usize;
        if count > limbs.len() {
            let filler = if signed { b.with_constant(Op::AShr, limbs[limbs.len() - 1], 63) } else { b.constant(ty, 0) };
            limbs.resize(count, filler);
        }
        limbs.truncate(count);
        Self { ty: Type::int(bits), limbs }
    }

    /// The low 32 bits, as for a shift's amount.
    pub fn low_word(&self, b: &mut Builder) -> Value {
        self.resize(b, 32, Fill::Zero).limbs[0]
    }

    pub fn select(b: &mut Builder, condition: Value, yes: &Self, no: &Self) -> Self {
        Self { ty: yes.ty, limbs: yes.limbs.iter().zip(&no.limbs).map(|(&x, &y)| b.select(condition, x, y)).collect() }
    }

    /// `Add`, `Sub`, `Mul`, `And`, `Or` or `Xor`: what needs no high bits to get the low ones right.
    pub fn binary(&self, b: &mut Builder, op: Op, other: &Self) -> Self {
        let limbs = match op {
            Op::Add | Op::Sub => b.with_carries(op, &self.limbs, &other.limbs),
            Op::Mul if self.limbs.len() > 1 => long_product(b, &self.limbs, &other.limbs),
            _ => self.limbs.iter().zip(&other.limbs).map(|(&x, &y)| b.binary(op, x, y)).collect(),
        };
        Self { ty: self.ty, limbs }
    }

    pub fn not(&self, b: &mut Builder) -> Self {
        Self { ty: self.ty, limbs: self.limbs.iter().map(|&limb| b.not(limb)).collect() }
    }

    pub fn negated_if(&self, b: &mut Builder, condition: Value) -> Self {
        let negated = Self::constant(b, self.bits(), 0).binary(b, Op::Sub, self);
        Self::select(b, condition, &negated, self)
    }

    pub fn is_negative(&self, b: &mut Builder) -> Value {
        match (self.bits() - 1) % 64 {
            sign if sign + 1 == b.width(self.top()) => b.icmp_constant(IntPredicate::Slt, self.top(), 0),
            sign => b.test(self.top(), 1 << sign),
        }
    }

    pub fn is_nonzero(&self, b: &mut Builder) -> Value {
        let zero = Self::constant(b, self.bits(), 0);
        self.compare(b, IntPredicate::Ne, &zero)
    }

    pub fn compare(&self, b: &mut Builder, predicate: IntPredicate, other: &Self) -> Value {
        // Equality takes either extension, so it takes the one that is free.
        let is_free =
            |x: &Self| b.op(x.top()) == Op::Const || b.known(x.top()).signed_bits() <= (x.bits() - 1) % 64 + 1;
        let signed = predicate.is_signed()
            || predicate.is_equality() && b.op(self.top()) == Op::SignExtendLow && is_free(self) && is_free(other);
        let (x, y) = (self.extended(b, signed).limbs, other.extended(b, signed).limbs);
        let top = x.len() - 1;
        let mut result = b.icmp(if top == 0 { predicate } else { predicate.unsigned() }, x[0], y[0]);
        for limb in 1..=top {
            let here = b.icmp(if limb == top { predicate } else { predicate.unsigned() }, x[limb], y[limb]);
            result = match predicate {
                IntPredicate::Eq => b.binary(Op::And, result, here),
                IntPredicate::Ne => b.binary(Op::Or, result, here),
                _ => {
                    let is_tied = b.icmp(IntPredicate::Eq, x[limb], y[limb]);
                    b.select(is_tied, result, here)
                }
            };
        }
        result
    }

    pub fn shift_by(&self, b: &mut Builder, op: Op, amount: u32) -> Self {
        let amount = b.i32(amount);
        self.shift(b, op, amount)
    }

    /// `Shl`, `LShr` or `AShr` by an `i32`.
    pub fn shift(&self, b: &mut Builder, op: Op, amount: Value) -> Self {
        let mut limbs = if op == Op::Shl { self.limbs.clone() } else { self.extended(b, op == Op::AShr).limbs };
        if let [only] = limbs[..] {
            return Self::single(self.ty, b.binary(op, only, amount));
        }
        // Seen from the end that bits leave by, every shift moves limbs towards position 0.
        let (count, is_left) = (limbs.len(), op == Op::Shl);
        let filler = if op == Op::AShr { b.with_constant(op, limbs[count - 1], 63) } else { b.constant(Type::I64, 0) };
        if is_left {
            limbs.reverse();
        }
        let (within, mut step) = (b.with_constant(Op::And, amount, 63), 1);
        for position in 0..count {
            limbs[position] = match limbs.get(position + 1) {
                Some(&next) if is_left => funnel(b, Op::FunnelLeft, limbs[position], next, within),
                Some(&next) => funnel(b, Op::FunnelRight, next, limbs[position], within),
                None => b.binary(op, limbs[position], within),
            };
        }
        while step < count {
            let moves = b.test(amount, 64 * step as u64);
            for position in 0..count {
                limbs[position] =
                    b.select(moves, limbs.get(position + step).copied().unwrap_or(filler), limbs[position]);
            }
            step *= 2;
        }
        if is_left {
            limbs.reverse();
        }
        Self { ty: self.ty, limbs }
    }

    /// `LeadingZeros`, `TrailingZeros` or `PopCount`, as an `i32`. The hardware's counts are right for zero.
    pub fn count(&self, b: &mut Builder, op: Op) -> Value {
        let (top, width) = (self.limbs.len() - 1, b.width(self.top()));
        let spare = width * self.limbs.len() as u32 - self.bits();
        let mut limbs = if op == Op::TrailingZeros { self.limbs.clone() } else { self.extended(b, false).limbs };
        if op == Op::TrailingZeros {
            if spare != 0 {
                limbs[top] = b.with_constant(Op::Or, limbs[top], 1 << (width - spare));
            }
            limbs.reverse();
        }
        let mut total = count_register(b, op, limbs[0]);
        for &limb in &limbs[1..] {
            let here = count_register(b, op, limb);
            total = if op == Op::PopCount {
                b.binary(Op::Add, total, here)
            } else {
                let (is_empty, beyond) =
                    (b.icmp_constant(IntPredicate::Eq, limb, 0), b.with_constant(Op::Add, total, 64));
                b.select(is_empty, beyond, here)
            };
        }
        if op == Op::LeadingZeros {
            total = b.with_constant(Op::Sub, total, spare.into());
        }
        b.emit(Inst::new(Op::Bounded, Type::I32).with_imm(self.bits().ilog2() + 1), &[total])
    }
}

fn count_register(b: &mut Builder, op: Op, x: Value) -> Value {
    if op == Op::TrailingZeros && !b.cx.target.supports(Inst::new(op, Type::I32), b.ty(x)) {
        let reversed = b.unary(Op::BitReverse, x);
        return b.cast(Op::LeadingZeros, Type::I32, reversed);
    }
    b.cast(op, Type::I32, x)
}

/// A funnel shift of two whole registers, by an `i32` that is below their width.
pub(super) fn funnel(b: &mut Builder, op: Op, high: Value, low: Value, amount: Value) -> Value {
    let (ty, width) = (b.ty(high), b.width(high));
    let (kept, shift, other, back) =
        if op == Op::FunnelLeft { (high, Op::Shl, low, Op::LShr) } else { (low, Op::LShr, high, Op::Shl) };
    let constant = b.as_constant(amount);
    if constant == Some(0) {
        return kept;
    }
    if ty == Type::I32 && b.cx.target.supports(Inst::new(op, ty), ty) {
        return b.emit(Inst::new(op, ty), &[high, low, amount]);
    }
    if let Some(count) = constant
        && ty == Type::I64
        && b.cx.target.supports(Inst::new(Op::FunnelRight, Type::I32), Type::I32)
    {
        let right = if op == Op::FunnelRight { count } else { 64 - count } as usize;
        let words = [(low, 0), (low, 1), (high, 0), (high, 1)].map(|(limb, which)| b.half(Type::I32, limb, which));
        let within = b.i32(right as u32 % 32);
        let [low, high] =
            [0, 1].map(|at| funnel(b, Op::FunnelRight, words[right / 32 + at + 1], words[right / 32 + at], within));
        return b.concat(ty, low, high);
    }
    // Two steps, so that an amount of zero does not shift by the whole width.
    let (near, once) = (b.binary(shift, kept, amount), b.with_constant(back, other, 1));
    let rest = b.with_constant(Op::Xor, amount, (width - 1).into());
    let far = b.binary(back, once, rest);
    b.binary(Op::Or, near, far)
}

/// The low limbs of a product, row by row.
fn long_product(b: &mut Builder, x: &[Value], y: &[Value]) -> Values {
    let is_signed_limb = |limbs: &[Value]| {
        let (low, high) = (limbs[0], limbs[1]);
        let is_zero = b.as_constant(high) == Some(0) && b.known(low).is_non_negative();
        is_zero
            || b.matches_constant(high, Op::AShr) == Some((low, 63))
            || b.as_signed(low).is_some_and(|low| b.as_signed(high) == Some(low >> 63))
    };
    if x.len() == 2 && is_signed_limb(x) && is_signed_limb(y) {
        return Values::from_slice(&[b.binary(Op::Mul, x[0], y[0]), b.binary(Op::SMulHigh, x[0], y[0])]);
    }
    let mut total = Values::from_elem(b.constant(Type::I64, 0), x.len());
    for (row, &factor) in y.iter().enumerate() {
        for (op, start) in [(Op::Mul, row), (Op::UMulHigh, row + 1)] {
            if b.as_constant(factor) != Some(0) && start < x.len() {
                let terms: Values = x[..x.len() - start].iter().map(|&limb| b.binary(op, limb, factor)).collect();
                let sum = b.with_carries(Op::Add, &total[start..], &terms);
                total[start..].copy_from_slice(&sum);
            }
        }
    }
    total
}
