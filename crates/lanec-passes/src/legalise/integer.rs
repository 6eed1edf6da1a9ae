//! Integer operations beyond the basic ones, each written once for every width.

use lanec_ir::*;

use super::Pieces;
use super::number::{Fill, Number, funnel};
use crate::builder::{Builder, Field};

/// Any operation whose operands and result have one integer type.
pub(super) fn compute(b: &mut Builder, inst: Inst, operands: &[Number]) -> Result<Number> {
    use Op::*;
    let (op, x, y) = (inst.op, &operands[0], &operands[1.min(operands.len() - 1)]);
    let bits = x.bits();
    Ok(match op {
        Add | Sub | Mul | And | Or | Xor | UDiv | SDiv | URem | SRem | UMin | UMax | SMin | SMax if x.is_native() => {
            Number::single(x.ty, b.emit(inst, &[x.limbs[0], y.limbs[0]]))
        }
        Shl | LShr | AShr if x.is_native() => {
            let amount = y.low_word(b);
            Number::single(x.ty, b.emit(inst, &[x.limbs[0], amount]))
        }
        Add | Sub | Mul | And | Or | Xor => x.binary(b, op, y),
        Shl | LShr | AShr => {
            let amount = y.low_word(b);
            x.shift(b, op, amount)
        }
        UDiv | SDiv | URem | SRem | UMin | UMax | SMin | SMax if bits <= 64 => {
            let [x, y] = [x, y].map(|operand| operand.extended(b, matches!(op, SDiv | SRem | SMin | SMax)).limbs[0]);
            Number::single(inst.ty, b.emit(inst.with_type(b.ty(x)), &[x, y]))
        }
        UDiv | SDiv | URem | SRem => divide_by_power_of_two(b, op, x, y)?,
        UMin | UMax | SMin | SMax => {
            let less = x.compare(b, if matches!(op, UMin | UMax) { IntPredicate::Ult } else { IntPredicate::Slt }, y);
            if matches!(op, UMin | SMin) { Number::select(b, less, x, y) } else { Number::select(b, less, y, x) }
        }
        Abs => absolute(b, x),
        LeadingZeros | TrailingZeros | PopCount => {
            Number::single(Type::I32, x.count(b, op)).resize(b, bits, Fill::Zero)
        }
        ByteSwap => swap_bytes(b, x),
        BitReverse => reverse_bits(b, x),
        FunnelLeft | FunnelRight => funnel_shift(b, op, x, y, &operands[2]),
        UAddSat | USubSat | SAddSat | SSubSat => saturating(b, inst, x, y),
        UShlSat | SShlSat => saturating_shift(b, op == SShlSat, x, y),
        Bounded if bits <= 64 && inst.imm < bits => {
            let value = x.extended(b, false).limbs[0];
            Number::single(x.ty, b.emit(inst.with_type(b.ty(value)), &[value]))
        }
        _ => x.clone(),
    })
}

pub(super) fn absolute(b: &mut Builder, x: &Number) -> Number {
    let limb = b.ty(x.limbs[0]);
    if x.limbs.len() == 1 && b.cx.target.supports(Inst::new(Op::Abs, limb), limb) {
        let value = x.extended(b, true).limbs[0];
        return Number::single(x.ty, b.unary(Op::Abs, value));
    }
    let is_negative = x.is_negative(b);
    x.negated_if(b, is_negative)
}

/// Other division of this width has become a call by now.
fn divide_by_power_of_two(b: &mut Builder, op: Op, x: &Number, y: &Number) -> Result<Number> {
    let limbs: Option<Vec<u64>> = y.limbs.iter().map(|&limb| b.as_constant(limb)).collect();
    let Some(limbs) = limbs.filter(|limbs| limbs.iter().map(|limb| limb.count_ones()).sum::<u32>() == 1) else {
        bail!("internal error: a division of {} bits was not given its helper", x.bits());
    };
    let log2 = (0..).step_by(64).zip(limbs).map(|(at, limb)| limb.checked_ilog2().map_or(0, |bit| at + bit)).sum();
    let is_negative = if matches!(op, Op::SDiv | Op::SRem) { x.is_negative(b) } else { b.bool(false) };
    let magnitude = x.negated_if(b, is_negative);
    let result = match op {
        Op::UDiv | Op::SDiv => magnitude.shift_by(b, Op::LShr, log2),
        _ => Number::mask(b, x.bits(), log2).binary(b, Op::And, &magnitude),
    };
    let divisor_is_negative = b.bool(op == Op::SDiv && log2 + 1 == x.bits());
    let differs = b.binary(Op::Xor, is_negative, divisor_is_negative);
    Ok(result.negated_if(b, differs))
}

fn swap_bytes(b: &mut Builder, x: &Number) -> Number {
    let byte = |at: u32| crate::builder::Piece { value: x.limbs[at as usize / 64], shift: at % 64 };
    let image: Vec<Field> =
        (0..x.bits()).step_by(8).map(|at| Field::new(at.into(), 8, byte(x.bits() - 8 - at))).collect();
    let pieces: Pieces =
        (0..x.bits()).step_by(64).map(|at| b.window(&image, at.into(), (x.bits() - at).min(64))).collect();
    Number::from_pieces(b, x.ty, &pieces)
}

fn reverse_bits(b: &mut Builder, x: &Number) -> Number {
    let whole = b.width(x.limbs[0]) * x.limbs.len() as u32;
    let limbs = x.limbs.iter().rev().map(|&limb| b.unary(Op::BitReverse, limb)).collect();
    Number { ty: Type::int(whole), limbs }.shift_by(b, Op::LShr, whole - x.bits()).resize(b, x.bits(), Fill::Any)
}

fn funnel_shift(b: &mut Builder, op: Op, high: &Number, low: &Number, amount: &Number) -> Number {
    let bits = high.bits();
    if bits == 32 && b.op(amount.limbs[0]) != Op::Const && b.cx.target.supports(Inst::new(op, high.ty), high.ty) {
        return Number::single(
            high.ty,
            b.emit(Inst::new(op, high.ty), &[high.limbs[0], low.limbs[0], amount.limbs[0]]),
        );
    }
    let amount = modulo_width(b, amount);
    if high.is_native() {
        return Number::single(high.ty, funnel(b, op, high.limbs[0], low.limbs[0], amount));
    }
    let (kept, shift, other, back) =
        if op == Op::FunnelLeft { (high, Op::Shl, low, Op::LShr) } else { (low, Op::LShr, high, Op::Shl) };
    let last = b.i32(bits - 1);
    let rest = b.binary(Op::Sub, last, amount);
    let far = other.shift_by(b, back, 1).shift(b, back, rest);
    kept.shift(b, shift, amount).binary(b, Op::Or, &far)
}

/// A number modulo its own width, as an `i32`.
fn modulo_width(b: &mut Builder, x: &Number) -> Value {
    let width = u64::from(x.bits());
    if width.is_power_of_two() {
        let low = b.resize(Type::I32, x.limbs[0], false);
        return b.with_constant(Op::And, low, width - 1);
    }
    let radix = ((1u128 << 64) % u128::from(width)) as u64;
    let mut total = b.constant(b.ty(x.limbs[0]), 0);
    for &limb in x.extended(b, false).limbs.iter().rev() {
        let (carried, digit) = (b.with_constant(Op::Mul, total, radix), b.with_constant(Op::URem, limb, width));
        let sum = b.binary(Op::Add, carried, digit);
        total = b.with_constant(Op::URem, sum, width);
    }
    b.resize(Type::I32, total, false)
}

/// The wrapped result of an `.with.overflow` operation, and whether it overflowed.
pub(super) fn with_overflow(b: &mut Builder, op: Op, x: &Number, y: &Number) -> (Number, Value) {
    use Op::*;
    let (plain, signed) = match op {
        UAddOverflow | SAddOverflow => (Add, op == SAddOverflow),
        USubOverflow | SSubOverflow => (Sub, op == SSubOverflow),
        _ => (Mul, op == SMulOverflow),
    };
    let bits = x.bits();
    if plain == Mul || bits < 32 {
        // The exact result, and whether it survives the way down and up again.
        let (wide, fill) = ((2 * bits).next_multiple_of(32), Fill::for_signed(signed));
        let [x, y] = [x, y].map(|operand| operand.resize(b, wide, fill));
        let exact = x.binary(b, plain, &y);
        let result = exact.resize(b, bits, Fill::Any);
        let overflows = result.resize(b, wide, fill).compare(b, IntPredicate::Ne, &exact);
        return (result, overflows);
    }
    if !signed && bits.is_multiple_of(64) {
        let zero = b.i32(0);
        let [x, y] = [x, y].map(|operand| operand.limbs.iter().copied().chain([zero]).collect::<Vec<_>>());
        let mut limbs = b.with_carries(plain, &x, &y);
        let carry = limbs.remove(limbs.len() - 1);
        return (Number { ty: Type::int(bits), limbs }, b.icmp_constant(IntPredicate::Ne, carry, 0));
    }
    let result = x.binary(b, plain, y);
    let overflows = match (signed, plain) {
        (false, Add) => result.compare(b, IntPredicate::Ult, x),
        (false, _) => x.compare(b, IntPredicate::Ult, y),
        (true, _) => {
            let other = if plain == Add { result.binary(b, Xor, y) } else { x.binary(b, Xor, y) };
            result.binary(b, Xor, x).binary(b, And, &other).is_negative(b)
        }
    };
    (result, overflows)
}

fn saturating(b: &mut Builder, inst: Inst, x: &Number, y: &Number) -> Number {
    use Op::*;
    let (op, bits) = (inst.op, x.bits());
    let (signed, plain) = (matches!(op, SAddSat | SSubSat), if matches!(op, UAddSat | SAddSat) { Add } else { Sub });
    if x.is_native() && b.cx.target.supports(inst, x.ty) {
        return Number::single(x.ty, b.emit(inst, &[x.limbs[0], y.limbs[0]]));
    }
    if bits <= 64 && !(signed && x.is_native()) {
        let [left, right] = [x, y].map(|operand| operand.extended(b, signed).limbs[0]);
        let result = match op {
            USubSat => {
                let enough = b.binary(UMax, left, right);
                b.binary(Sub, enough, right)
            }
            UAddSat if x.is_native() => {
                let room = b.not(right);
                let fitting = b.binary(UMin, left, room);
                b.binary(Add, fitting, right)
            }
            _ => {
                let exact = b.binary(plain, left, right);
                clamp(b, exact, bits, signed)
            }
        };
        return Number::single(x.ty, result);
    }
    let checked = match op {
        UAddSat => UAddOverflow,
        USubSat => USubOverflow,
        SAddSat => SAddOverflow,
        _ => SSubOverflow,
    };
    let (result, overflows) = with_overflow(b, checked, x, y);
    let limit = if signed {
        let is_negative = x.is_negative(b);
        Number::signed_limit(b, bits, is_negative)
    } else {
        Number::constant(b, bits, -i64::from(op == UAddSat))
    };
    Number::select(b, overflows, &limit, &result)
}

/// The nearest value to a register's that fits `bits` bits.
pub(super) fn clamp(b: &mut Builder, x: Value, bits: u32, signed: bool) -> Value {
    if !signed {
        return b.with_constant(Op::UMin, x, low_mask(bits));
    }
    let capped = b.with_constant(Op::SMin, x, low_mask(bits - 1));
    b.with_constant(Op::SMax, capped, !low_mask(bits - 1))
}

fn saturating_shift(b: &mut Builder, signed: bool, x: &Number, amount: &Number) -> Number {
    let amount = amount.low_word(b);
    let shifted = x.shift(b, Op::Shl, amount);
    let loses_bits = shifted.shift(b, if signed { Op::AShr } else { Op::LShr }, amount).compare(b, IntPredicate::Ne, x);
    let is_negative = x.is_negative(b);
    let limit = if signed { Number::signed_limit(b, x.bits(), is_negative) } else { Number::constant(b, x.bits(), -1) };
    Number::select(b, loses_bits, &limit, &shifted)
}
