//! Does 64-bit arithmetic in 32-bit halves, and divides by multiplying, for a target that has to.
//!
//! The builder calls this on what the rules leave, so a half that is known or unused costs nothing.

use lanec_ir::*;

use crate::builder::Builder;

fn halves(b: &mut Builder, x: Value) -> [Value; 2] {
    [0, 1].map(|which| b.half(Type::I32, x, which))
}

#[inline]
pub(crate) fn expand(b: &mut Builder, inst: Inst, args: &[Value]) -> Option<Value> {
    let &x = args.first()?;
    match inst.op {
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem => Some(divide(b, inst.op, x, args[1])),
        _ if b.ty(x) == Type::I64 => split(b, inst, args),
        _ => None,
    }
}

fn split(b: &mut Builder, inst: Inst, args: &[Value]) -> Option<Value> {
    use Op::*;
    let (op, x, y) = (inst.op, args[0], args[args.len() - 1]);
    let [low, high] = match op {
        And | Or | Xor => {
            let (x, y) = (halves(b, x), halves(b, y));
            [0, 1].map(|which| b.binary(op, x[which], y[which]))
        }
        Shl | LShr | AShr => {
            let beyond = b.as_constant(y)?.checked_sub(32)?;
            let ([low, high], zero) = (halves(b, x), b.i32(0));
            match op {
                Shl => [zero, b.with_constant(op, low, beyond)],
                _ => [b.with_constant(op, high, beyond), if op == AShr { b.with_constant(op, high, 31) } else { zero }],
            }
        }
        Mul => {
            let (x, y) = (halves(b, x), halves(b, y));
            let first = b.emit(Inst::new(UMulWide, Type::I64), &[x[0], y[0]]);
            let [low, mut high] = halves(b, first);
            for (x, y) in [(x[0], y[1]), (x[1], y[0])] {
                let cross = b.binary(Mul, x, y);
                high = b.binary(Add, high, cross);
            }
            [low, high]
        }
        UMulHigh | SMulHigh => return Some(multiply_high(b, x, y, op == SMulHigh)),
        UMin | UMax | SMin | SMax => {
            let is_less = b.icmp(if matches!(op, UMin | UMax) { IntPredicate::Ult } else { IntPredicate::Slt }, x, y);
            let [yes, no] = if matches!(op, UMin | SMin) { [x, y] } else { [y, x] }.map(|side| halves(b, side));
            [0, 1].map(|which| b.select(is_less, yes[which], no[which]))
        }
        BitReverse => {
            let [low, high] = halves(b, x);
            [high, low].map(|half| b.unary(op, half))
        }
        LeadingZeros | PopCount => {
            let words = halves(b, x);
            let [low, high] = words.map(|half| b.unary(op, half));
            if op == PopCount {
                return Some(b.binary(Add, low, high));
            }
            let (is_short, beyond) = (b.icmp_constant(IntPredicate::Eq, words[1], 0), b.with_constant(Add, low, 32));
            return Some(b.select(is_short, beyond, high));
        }
        _ => return None,
    };
    Some(b.concat(Type::I64, low, high))
}

fn multiply_high(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let (left, right) = (halves(b, x), halves(b, y));
    let multiply_add = |b: &mut Builder, factors: [Value; 2], addend: Value| {
        let (product, addend) =
            (b.emit(Inst::new(Op::UMulWide, Type::I64), &factors), b.resize(Type::I64, addend, false));
        b.binary(Op::Add, product, addend)
    };
    let carry = b.binary(Op::UMulHigh, left[0], right[0]);
    let first = multiply_add(b, [left[1], right[0]], carry);
    let first = halves(b, first);
    let second = multiply_add(b, [left[0], right[1]], first[0]);
    let (top, carry) = (multiply_add(b, [left[1], right[1]], first[1]), b.half(Type::I32, second, 1));
    let carry = b.resize(Type::I64, carry, false);
    let mut high = b.binary(Op::Add, top, carry);
    // A negative factor is 2^64 less than it was taken for.
    for (factor, other) in [(x, y), (y, x)].into_iter().filter(|_| signed) {
        let sign = b.with_constant(Op::AShr, factor, 63);
        let excess = b.binary(Op::And, sign, other);
        high = b.binary(Op::Sub, high, excess);
    }
    high
}

fn divide(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let is_remainder = matches!(op, Op::URem | Op::SRem);
    if matches!(op, Op::UDiv | Op::URem) {
        return divide_unsigned(b, x, y)[usize::from(is_remainder)];
    }
    let negate_by = |b: &mut Builder, value, sign| {
        let flipped = b.binary(Op::Xor, value, sign);
        b.binary(Op::Sub, flipped, sign)
    };
    let signs = [x, y].map(|side| b.with_constant(Op::AShr, side, (b.width(side) - 1).into()));
    let (x, y) = (negate_by(b, x, signs[0]), negate_by(b, y, signs[1]));
    let magnitude = divide_unsigned(b, x, y)[usize::from(is_remainder)];
    let sign = if is_remainder { signs[0] } else { b.binary(Op::Xor, signs[0], signs[1]) };
    negate_by(b, magnitude, sign)
}

/// The quotient and the remainder, after Rodeheffer, "Software Integer Division" (2008): a reciprocal in fixed point
/// that is never too large, Newton's method on it, and a quotient that is then short by two at most.
fn divide_unsigned(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    let (ty, negated) = (b.ty(x), b.negate(y));
    let mut reciprocal = rough_reciprocal(b, y);
    for _ in 0..ty.element_bits() / 32 {
        let error = b.binary(Op::Mul, negated, reciprocal);
        let correction = b.binary(Op::UMulHigh, reciprocal, error);
        reciprocal = b.binary(Op::Add, reciprocal, correction);
    }
    let mut quotient = b.binary(Op::UMulHigh, x, reciprocal);
    let product = b.binary(Op::Mul, quotient, y);
    let mut remainder = b.binary(Op::Sub, x, product);
    for _ in 0..2 {
        let is_short = b.icmp(IntPredicate::Uge, remainder, y);
        let (more, less) = (b.with_constant(Op::Add, quotient, 1), b.binary(Op::Sub, remainder, y));
        (quotient, remainder) = (b.select(is_short, more, quotient), b.select(is_short, less, remainder));
    }
    [quotient, remainder]
}

/// A little less than 2 to the width, over `y`.
fn rough_reciprocal(b: &mut Builder, y: Value) -> Value {
    let (single, is_wide) = (Type::F32, b.ty(y) == Type::I64);
    let fma = |b: &mut Builder, x, scale: f64, addend| {
        let scale = b.float(single, scale);
        b.emit(Inst::new(Op::Fma, single), &[x, scale, addend])
    };
    let divisor = if is_wide {
        let [low, high] = halves(b, y).map(|half| b.cast(Op::UiToFp, single, half));
        fma(b, high, 2f64.powi(32), low)
    } else {
        b.cast(Op::UiToFp, single, y)
    };
    let (one, almost) = (b.float(single, 1.0), b.constant(single, if is_wide { 0x5F7F_FFFC } else { 0x4F7F_FFFE }));
    let reciprocal = b.emit(Inst::new(Op::FDiv, single).with_flags(Flags::APPROXIMATE), &[one, divisor]);
    let scaled = b.binary(Op::FMul, reciprocal, almost);
    if !is_wide {
        return b.cast(Op::FpToUi, Type::I32, scaled);
    }
    let down = b.float(single, 2f64.powi(-32));
    let upper = b.binary(Op::FMul, scaled, down);
    let upper = b.emit(Inst::new(Op::Round, single).with_imm(Rounding::TowardZero as u32), &[upper]);
    let lower = fma(b, upper, -(2f64.powi(32)), scaled);
    let [low, high] = [lower, upper].map(|part| b.cast(Op::FpToUi, Type::I32, part));
    b.concat(Type::I64, low, high)
}
