//! Splitting, joining, retyping and narrowing registers.

use lanec_ir::*;

use super::choice;
use crate::builder::{Builder, Values};

pub(super) fn bitcast(b: &mut Builder, ty: Type, x: Value) -> Option<Value> {
    match b.op(x) {
        _ if b.ty(x) == ty => Some(x),
        Op::Undef => Some(b.undef(ty)),
        Op::Bitcast => Some(b.bitcast(ty, b.arg(x, 0))),
        _ => None,
    }
}

pub(super) fn half(b: &mut Builder, inst: Inst, x: Value) -> Option<Value> {
    let (ty, which) = (inst.ty, inst.imm);
    let bits = b.cx.types().bits(ty);
    let amount = || b.args(x).get(1).and_then(|&amount| b.as_constant(amount));
    let inner = match (b.op(x), which) {
        (Op::Undef, _) => b.undef(ty),
        (Op::Bitcast, _) => b.half(ty, b.arg(x, 0), which),
        (Op::Concat, _) => b.arg(x, which as usize),
        (Op::ZExt | Op::SExt, 0) => b.arg(x, 0),
        (Op::SExt, _) => b.with_constant(Op::AShr, b.arg(x, 0), 31),
        (Op::Shl, 1) if amount() == Some(bits.into()) => b.half(ty, b.arg(x, 0), 0),
        (Op::LShr | Op::AShr, 0) if amount() == Some(bits.into()) => b.half(ty, b.arg(x, 0), 1),
        (op @ (Op::LShr | Op::AShr), 0) if bits == 32 && amount().is_some_and(|count| count > 32) => {
            let count = amount()?;
            let high = b.half(Type::I32, b.arg(x, 0), 1);
            b.with_constant(op, high, count - 32)
        }
        (Op::And, 0) if amount().is_some_and(|mask| mask & low_mask(bits) == low_mask(bits)) => {
            b.half(ty, b.arg(x, 0), 0)
        }
        (Op::SignExtendLow, 0) if b[x].imm >= bits => b.half(ty, b.arg(x, 0), 0),
        (Op::Permute, _) => {
            let selector = Selector::from_imm(b[x].imm).0;
            let (low, high) = (selector[2 * which as usize], selector[2 * which as usize + 1]);
            if low % 2 != 0 || high != low + 1 {
                return None;
            }
            b.half(ty, b.arg(x, usize::from(low / 4)), u32::from(low % 4 / 2))
        }
        _ => return choice::map_constants(b, x, |b, constant| b.half(ty, constant, which)),
    };
    Some(b.bitcast(ty, inner))
}

pub(super) fn concat(b: &mut Builder, ty: Type, low: Value, high: Value) -> Option<Value> {
    let source = |part: Value| {
        let part = b.matches(part, Op::Bitcast).map_or(part, |[inner]| inner);
        b.matches(part, Op::Half).map(|[whole]| (whole, b[part].imm))
    };
    let (low_is_any, high_is_any) = (b.op(low) == Op::Undef, b.op(high) == Op::Undef);
    let whole = match (source(low), source(high)) {
        _ if low_is_any && high_is_any => b.undef(ty),
        (Some((whole, 0)), Some((other, 1))) if whole == other => whole,
        (None, Some((whole, 1))) if low_is_any => whole,
        // Taking the whole of a 64-bit value would keep its upper register alive for nothing.
        (Some((whole, 0)), None) if high_is_any && b.width(whole) == 32 => whole,
        (Some((whole, 1)), None) if high_is_any && b.width(whole) == 32 => {
            let word = b.as_integer(whole);
            b.with_constant(Op::LShr, word, 16)
        }
        _ if low_is_any && b.op(high) == Op::Const => b.constant(ty, b.payload(high) << b.width(high)),
        _ if high_is_any && b.op(low) == Op::Const => b.constant(ty, b.payload(low)),
        _ if b.ty(low) == Type::I32 && b.as_constant(high) == Some(0) => b.cast(Op::ZExt, Type::I64, low),
        _ if b.matches_constant(high, Op::AShr) == Some((low, 31)) => b.cast(Op::SExt, Type::I64, low),
        _ => return None,
    };
    Some(b.bitcast(ty, whole))
}

pub(super) fn extend(b: &mut Builder, op: Op, x: Value) -> Option<Value> {
    if op == Op::SExt && b.known(x).is_non_negative() {
        return Some(b.cast(Op::ZExt, Type::I64, x));
    }
    choice::map_constants(b, x, |b, constant| b.cast(op, Type::I64, constant))
}

/// A 64-bit operation on values that fit 32 bits, whose result does too, is a 32-bit one and an extension.
#[inline]
pub(super) fn narrow(b: &mut Builder, inst: Inst, args: &[Value]) -> Option<Value> {
    let &last = args.last()?;
    let is_wide = b.ty(args[0]) == Type::I64 || b.ty(last) == Type::I64;
    if is_wide && b.cx.target.is_short_of_registers() { narrow_wide(b, inst, args) } else { None }
}

fn narrow_wide(b: &mut Builder, inst: Inst, args: &[Value]) -> Option<Value> {
    use Op::*;
    let wide = || args.iter().filter(|&&arg| b.ty(arg) == Type::I64).map(|&arg| b.known(arg));
    let unsigned_bits = wide().map(KnownBits::unsigned_bits).max()?;
    let signed_bits = wide().map(KnownBits::signed_bits).max()?;
    let (fits_unsigned, fits_signed) = (unsigned_bits <= 32, signed_bits <= 32);
    let short_shift = || b.known(args[1]).max() < 32;
    let (op, signed) = match inst.op {
        And if wide().any(|known| known.unsigned_bits() <= 32) => (And, false),
        And | Or | Xor | Select | UMin | UMax if fits_unsigned || fits_signed => (inst.op, !fits_unsigned),
        UDiv | URem | UiToFp | PopCount if fits_unsigned => (inst.op, false),
        LShr if fits_unsigned && short_shift() => (LShr, false),
        AShr if fits_signed && short_shift() => (AShr, true),
        SMin | SMax | SiToFp if fits_signed => (inst.op, true),
        SiToFp if fits_unsigned => (UiToFp, false),
        // The least `i32` divided by -1 does not fit.
        SDiv | SRem if fits_signed && (b.known(args[0]).signed_bits() < 32 || b.known(args[1]).max() != u64::MAX) => {
            (inst.op, true)
        }
        Add if unsigned_bits < 32 => (Add, false),
        Add | Sub if signed_bits < 32 => (inst.op, true),
        ICmp if fits_unsigned || fits_signed => (ICmp, !fits_unsigned),
        _ => return None,
    };
    let halves: Values =
        args.iter().map(|&arg| if b.ty(arg) == Type::I64 { b.half(Type::I32, arg, 0) } else { arg }).collect();
    let mut narrow = inst.with_op(op);
    match op {
        ICmp if !signed => narrow.imm = inst.int_predicate().unsigned() as u32,
        Add | Sub => narrow.flags = if signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP },
        _ => {}
    }
    if inst.ty != Type::I64 {
        return Some(b.emit(narrow, &halves));
    }
    let result = b.emit(narrow.with_type(Type::I32), &halves);
    Some(b.resize(Type::I64, result, signed))
}
