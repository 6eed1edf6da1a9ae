//! Division and remainder. No GPU divides in one instruction, so almost anything else is cheaper.
//!
//! Division by a constant multiplies by a rounded-up reciprocal, after Granlund and Montgomery, "Division by Invariant
//! Integers using Multiplication" (1994). Known bits of the dividend often allow a shorter reciprocal.

use lanec_ir::*;

use crate::builder::Builder;

pub(super) fn simplify(b: &mut Builder, inst: Inst, x: Value, y: Value) -> Option<Value> {
    let (signed, is_remainder) = (matches!(inst.op, Op::SDiv | Op::SRem), matches!(inst.op, Op::URem | Op::SRem));
    if signed && b.known(x).is_non_negative() && b.known(y).is_non_negative() {
        return Some(b.emit(inst.with_op(if is_remainder { Op::URem } else { Op::UDiv }), &[x, y]));
    }
    let divide = Inst::new(if signed { Op::SDiv } else { Op::UDiv }, inst.ty);
    let Some(divisor) = b.as_constant(y).filter(|&divisor| divisor != 0) else {
        // A remainder comes cheaply from a quotient that is there anyway.
        b.existing(divide, &[x, y]).filter(|_| is_remainder)?;
        // Asking for it again takes back any promise that it is exact.
        let quotient = b.emit(divide, &[x, y]);
        return Some(remainder(b, x, y, quotient, signed));
    };
    if !signed && b.known(x).max() < divisor {
        return Some(if is_remainder { x } else { b.constant(inst.ty, 0) });
    }
    if !signed && divisor.is_power_of_two() {
        let (op, operand) = if is_remainder { (Op::And, divisor - 1) } else { (Op::LShr, divisor.ilog2().into()) };
        return Some(b.with_constant(op, x, operand));
    }
    if let Some(narrow) = super::registers::narrow(b, inst, &[x, y]) {
        return Some(narrow);
    }
    Some(if is_remainder {
        let quotient = b.emit(divide, &[x, y]);
        remainder(b, x, y, quotient, signed)
    } else if inst.flags.contains(Flags::EXACT) {
        exact_quotient(b, x, divisor, signed)
    } else if signed {
        signed_quotient(b, x, sign_extend(divisor, b.width(x)))
    } else {
        unsigned_quotient(b, x, divisor)
    })
}

fn remainder(b: &mut Builder, x: Value, y: Value, quotient: Value, signed: bool) -> Value {
    let product = b.binary(Op::Mul, quotient, y);
    let remainder = b.binary(Op::Sub, x, product);
    if !signed {
        // Known bits cannot tell that this difference is small.
        let bits = 64 - b.known(y).max().saturating_sub(1).leading_zeros();
        return b.emit(Inst::new(Op::Bounded, b.ty(x)).with_imm(bits), &[remainder]);
    }
    remainder
}

/// With no remainder, dividing by an odd number is multiplying by its inverse modulo the width.
fn exact_quotient(b: &mut Builder, x: Value, divisor: u64, signed: bool) -> Value {
    let zeros = divisor.trailing_zeros();
    let odd = if signed { (sign_extend(divisor, b.width(x)) >> zeros) as u64 } else { divisor >> zeros };
    // Each step of Newton's method doubles the bits that are right, from three.
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
    let shifted = b.with_constant(if signed { Op::AShr } else { Op::LShr }, x, zeros.into());
    b.with_constant(Op::Mul, shifted, inverse)
}

/// The least `shift` from `least` up, and its `multiplier`, for which `x * multiplier >> shift` is `x / divisor`
/// whenever `x` has at most `bits` bits. The divisor is not a power of two, and is below `2^63`.
fn reciprocal(divisor: u64, bits: u32, least: u32) -> (u128, u32) {
    let (divisor, mut shift) = (u128::from(divisor), least.max(bits));
    loop {
        let multiplier = (1 << shift) / divisor + 1;
        if multiplier * divisor - (1 << shift) <= 1 << (shift - bits) {
            return (multiplier, shift);
        }
        shift += 1;
    }
}

fn unsigned_quotient(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let (width, bits) = (b.width(x), b.known(x).unsigned_bits());
    if divisor >> (width - 1) != 0 {
        let reaches = b.icmp_constant(IntPredicate::Uge, x, divisor);
        return b.constant_if(reaches, b.ty(x), 1);
    }
    let (multiplier, shift) = reciprocal(divisor, bits, 0);
    if shift < width && bits + multiplier.ilog2() < width {
        let product = b.with_constant(Op::Mul, x, multiplier as u64);
        return b.with_constant(Op::LShr, product, shift.into());
    }
    let (multiplier, shift) = reciprocal(divisor, bits, width);
    if multiplier >> width == 0 {
        let high = b.with_constant(Op::UMulHigh, x, multiplier as u64);
        return b.with_constant(Op::LShr, high, (shift - width).into());
    }
    if divisor.is_multiple_of(2) {
        let shifted = b.with_constant(Op::LShr, x, divisor.trailing_zeros().into());
        return unsigned_quotient(b, shifted, divisor >> divisor.trailing_zeros());
    }
    // The multiplier's top bit adds `x` itself, which is done by halves so that the sum fits.
    let high = b.with_constant(Op::UMulHigh, x, multiplier as u64);
    let difference = b.binary(Op::Sub, x, high);
    let half = b.with_constant(Op::LShr, difference, 1);
    let sum = b.binary(Op::Add, half, high);
    b.with_constant(Op::LShr, sum, (shift - width - 1).into())
}

fn signed_quotient(b: &mut Builder, x: Value, divisor: i64) -> Value {
    let (width, magnitude) = (b.width(x), divisor.unsigned_abs());
    let quotient = if magnitude == 1 {
        x
    } else if magnitude.is_power_of_two() {
        // A shift rounds down, so a negative dividend is first raised by all but one of the divisor.
        let sign = b.with_constant(Op::AShr, x, (width - 1).into());
        let bias = b.with_constant(Op::LShr, sign, (width - magnitude.ilog2()).into());
        let biased = b.binary(Op::Add, x, bias);
        b.with_constant(Op::AShr, biased, magnitude.ilog2().into())
    } else {
        let (multiplier, shift) = reciprocal(magnitude, width - 1, width);
        let mut high = b.with_constant(Op::SMulHigh, x, multiplier as u64);
        if multiplier >> (width - 1) != 0 {
            high = b.binary(Op::Add, high, x);
        }
        let floor = b.with_constant(Op::AShr, high, (shift - width).into());
        let is_negative = b.with_constant(Op::LShr, high, (width - 1).into());
        b.binary(Op::Add, floor, is_negative)
    };
    if divisor < 0 { b.negate(quotient) } else { quotient }
}
