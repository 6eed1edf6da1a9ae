//! Logic, shifts and extension within a register.

use lanec_ir::*;

use super::{arithmetic, bytes, choice};
use crate::builder::Builder;

/// `(x op c) op d` is `x op (c op d)`, and `select(p, c, d) op e` chooses between two constants.
fn merge_constants(b: &mut Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    b.as_constant(y)?;
    if let Some([base, inner]) = b.matches(x, op)
        && b.op(inner) == Op::Const
    {
        let merged = b.binary(op, inner, y);
        return Some(b.binary(op, base, merged));
    }
    choice::map_constants(b, x, |b, constant| b.binary(op, constant, y))
}

pub(super) fn and(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let (left, right) = (b.known(x), b.known(y));
    if x == y || left.max() & !right.ones == 0 {
        return Some(x);
    }
    if right.max() & !left.ones == 0 {
        return Some(y);
    }
    let mask = b.as_constant(y)?;
    if let Some([inner]) = b.matches(x, Op::SignExtendLow)
        && mask <= low_mask(b[x].imm)
    {
        return Some(b.binary(Op::And, inner, y));
    }
    merge_constants(b, Op::And, x, y)
}

pub(super) fn or(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let (left, right) = (b.known(x), b.known(y));
    if x == y || right.max() & !left.ones == 0 {
        return Some(x);
    }
    if left.max() & !right.ones == 0 {
        return Some(y);
    }
    joined_halves(b, x, y).or_else(|| joined_halves(b, y, x)).or_else(|| bytes::or(b, x, y))
}

/// `zext(low) | high << 32` names two registers and computes nothing.
fn joined_halves(b: &mut Builder, low: Value, shifted: Value) -> Option<Value> {
    let (low_known, high_known) = (b.known(low), b.known(shifted));
    let is_pair = b.op(shifted) == Op::Concat || b.matches_constant(shifted, Op::Shl).is_some_and(|(_, by)| by == 32);
    (is_pair && low_known.bits == 64 && low_known.unsigned_bits() <= 32 && high_known.trailing_zeros() >= 32).then(
        || {
            let (low, high) = (b.half(Type::I32, low, 0), b.half(Type::I32, shifted, 1));
            b.concat(Type::I64, low, high)
        },
    )
}

pub(super) fn xor(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    if x == y {
        return Some(b.constant(b.ty(x), 0));
    }
    // A value is older than what is computed from it, so it stands on the left.
    if let Some(rest) = arithmetic::without(b, Op::Xor, y, x) {
        return Some(rest);
    }
    if b.as_constant(y)? == 0 {
        return Some(x);
    }
    match b.op(x) {
        Op::ICmp => Some(b.icmp(b[x].int_predicate().inverse(), b.arg(x, 0), b.arg(x, 1))),
        Op::FCmp => Some(b.fcmp(b[x].float_predicate().inverse(), b.arg(x, 0), b.arg(x, 1))),
        _ => merge_constants(b, Op::Xor, x, y),
    }
}

pub(super) fn shift(b: &mut Builder, inst: Inst, x: Value, amount: Value) -> Option<Value> {
    let (op, width) = (inst.op, u64::from(b.width(x)));
    if op == Op::AShr && b.known(x).is_non_negative() {
        return Some(b.binary(Op::LShr, x, amount));
    }
    let count = b.as_constant(amount)?;
    if count == 0 || op == Op::AShr && b.known(x).signed_bits() == 1 {
        return Some(x);
    }
    if count >= width {
        return Some(b.constant(inst.ty, 0));
    }
    if let Some((inner, first)) = b.matches_constant(x, op) {
        return Some(b.with_constant(
            op,
            inner,
            if op == Op::AShr { (first + count).min(width - 1) } else { first + count },
        ));
    }
    if let Some((inner, first)) = b.matches_constant(x, Op::Shl)
        && first == count
    {
        return Some(b.extend_low(inner, (width - count) as u32, op == Op::AShr));
    }
    if op == Op::Shl && width == 64 && count < 31 {
        let factor = b.constant(Type::I64, 1 << count);
        if let Some(product) = scaled_product(b, x, count).or_else(|| arithmetic::widening_product(b, x, factor)) {
            return Some(product);
        }
    }
    choice::map_constants(b, x, |b, constant| b.binary(op, constant, amount))
}

/// A widening product with a constant takes a further scale into the constant.
fn scaled_product(b: &mut Builder, product: Value, count: u64) -> Option<Value> {
    let op = Some(b.op(product)).filter(|op| matches!(op, Op::UMulWide | Op::SMulWide))?;
    let (x, factor) = b.matches_constant(product, op)?;
    let factor = i32::try_from(factor << count).ok()?;
    let factor = b.i32(factor as u32);
    Some(b.emit(b[product], &[x, factor]))
}

pub(super) fn sign_extend_low(b: &mut Builder, x: Value, bits: u32) -> Option<Value> {
    if b.known(x).signed_bits() <= bits {
        return Some(x);
    }
    if bits <= 32 && b.width(x) == 64 {
        let low = b.half(Type::I32, x, 0);
        let low = b.extend_low(low, bits, true);
        return Some(b.cast(Op::SExt, Type::I64, low));
    }
    if let Some((inner, mask)) = b.matches_constant(x, Op::And)
        && mask & low_mask(bits) == low_mask(bits)
    {
        return Some(b.extend_low(inner, bits, true));
    }
    if let Some((inner, count)) = b.matches_constant(x, Op::LShr)
        && count + u64::from(bits) == b.width(x).into()
    {
        return Some(b.with_constant(Op::AShr, inner, count));
    }
    choice::map_constants(b, x, |b, constant| b.extend_low(constant, bits, true))
}
