//! Sums, products, minimum and maximum.

use lanec_ir::*;

use crate::builder::Builder;

pub(super) fn add(b: &mut Builder, inst: Inst, x: Value, y: Value) -> Option<Value> {
    if let Some([zero, negated]) = b.matches(y, Op::Sub)
        && b.as_constant(zero) == Some(0)
    {
        return Some(b.binary(Op::Sub, x, negated));
    }
    let outer = b.as_signed(y)?;
    if outer == 0 {
        return Some(x);
    }
    // (x + c) + d is x + (c + d), and wraps no more than before if c + d does not.
    let [base, inner] = b.matches(x, Op::Add)?;
    let inner = b.as_signed(inner)?;
    let sum = b.constant(inst.ty, inner.wrapping_add(outer) as u64);
    let mut flags = inst.flags & b[x].flags;
    if b.as_signed(sum) != inner.checked_add(outer) {
        flags = Flags::empty();
    }
    Some(b.emit(inst.with_flags(flags), &[base, sum]))
}

/// The other operand of `whole`, if that is a commutative `op` on `part`.
pub(super) fn without(b: &Builder, op: Op, whole: Value, part: Value) -> Option<Value> {
    let [x, y] = b.matches(whole, op)?;
    [(x, y), (y, x)].into_iter().find(|&(one, _)| one == part).map(|(_, other)| other)
}

pub(super) fn subtract(b: &mut Builder, inst: Inst, x: Value, y: Value) -> Option<Value> {
    if x == y {
        return Some(b.constant(inst.ty, 0));
    }
    if let Some(rest) = without(b, Op::Add, x, y) {
        return Some(rest);
    }
    let amount = b.as_constant(y)?;
    let negated = b.constant(inst.ty, amount.wrapping_neg());
    let flags = if negated == y { Flags::empty() } else { inst.flags & Flags::NO_SIGNED_WRAP };
    Some(b.emit(Inst::new(Op::Add, inst.ty).with_flags(flags), &[x, negated]))
}

pub(super) fn multiply(b: &mut Builder, inst: Inst, x: Value, y: Value) -> Option<Value> {
    match b.as_signed(y) {
        Some(0) => Some(y),
        Some(-1) => Some(b.negate(x)),
        Some(factor) if factor > 0 && factor.count_ones() == 1 => {
            let amount = b.i32(factor.ilog2());
            Some(b.emit(inst.with_op(Op::Shl), &[x, amount]))
        }
        _ => widening_product(b, x, y),
    }
}

/// A 64-bit product of two values that fit 32 bits is one widening multiply.
pub(super) fn widening_product(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let (left, right) = (b.known(x), b.known(y));
    let op = match left.bits {
        64 if left.unsigned_bits().max(right.unsigned_bits()) <= 32 => Op::UMulWide,
        64 if left.signed_bits().max(right.signed_bits()) <= 32 => Op::SMulWide,
        _ => return None,
    };
    let factors = [x, y].map(|factor| b.half(Type::I32, factor, 0));
    Some(b.emit(Inst::new(op, Type::I64), &factors))
}

pub(super) fn multiply_wide(b: &mut Builder, inst: Inst, x: Value, y: Value) -> Option<Value> {
    (b.as_constant(y)? == 1).then(|| b.resize(Type::I64, x, inst.op == Op::SMulWide))
}

/// The upper half of a product with a power of two is a shift.
pub(super) fn multiply_high(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let factor = b.as_constant(y).filter(|&factor| factor > 1 && factor.is_power_of_two())?;
    Some(b.with_constant(Op::LShr, x, (b.width(x) - factor.ilog2()).into()))
}

/// A minimum or a maximum of values whose order is known is one of them.
pub(super) fn extreme(b: &mut Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    let order = match op {
        Op::UMin => IntPredicate::Ule,
        Op::UMax => IntPredicate::Uge,
        Op::SMin => IntPredicate::Sle,
        _ => IntPredicate::Sge,
    };
    [(x, y), (y, x)].into_iter().find(|&(x, y)| super::choice::decide(b, order, x, y) == Some(true)).map(|(x, _)| x)
}
