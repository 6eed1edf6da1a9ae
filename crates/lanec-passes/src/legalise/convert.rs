//! Conversions between integers of any width and floats of up to 64 bits. Each rounds once.
//!
//! Where a conversion takes two steps, the first rounds to odd: it keeps in its last bit whether anything was lost,
//! which is all that the second needs (Boldo and Melquiond, "When double rounding is odd", 2005).

use lanec_ir::*;

use super::float::{self, make_odd};
use super::integer::{absolute, clamp};
use super::number::{Fill, Number};
use crate::builder::Builder;

/// The smallest subnormal `bfloat`.
const BFLOAT_STEP: f64 = f32::MIN_POSITIVE as f64 / 128.0;

pub(super) fn convert(b: &mut Builder, inst: Inst, x: &Number) -> Result<Number> {
    use Op::*;
    let (to, value) = (inst.ty, x.limbs[0]);
    ensure!(
        inst.op != FpTrunc || inst.rounding() != Rounding::NearestAway || to == Type::BF16,
        "no GPU rounds a conversion with ties away from zero"
    );
    Ok(match inst.op {
        FpExt => Number::single(to, extend(b, to, value)),
        FpTrunc => Number::single(to, truncate(b, to, value, inst.rounding())),
        SiToFp | UiToFp => Number::single(to, integer_to_float(b, inst, x)),
        FpToSi | FpToUi => float_to_integer(b, to, value, inst.op == FpToSi),
        _ => float_to_integer_saturating(b, to, value, inst.op == FpToSiSat),
    })
}

pub(super) fn extend(b: &mut Builder, to: Type, x: Value) -> Value {
    match b.ty(x) {
        from if from == to => x,
        Type::BF16 => {
            let zero = b.constant(Type::BF16, 0);
            let single = b.concat(Type::F32, zero, x);
            let wide = extend(b, to, single);
            if to == Type::F32 || !b.cx.target.flushes_floats(b.cx.function) {
                return wide;
            }
            // A subnormal does not survive as a `float`, but its bits count steps of the smallest one.
            let (bits, step) = (b.as_integer(single), b.float(to, BFLOAT_STEP / 65536.0));
            let (is_normal, steps) = (b.test(bits, 0x7F80_0000), b.with_constant(Op::And, bits, 0x7FFF_FFFF));
            let steps = b.cast(Op::SiToFp, to, steps);
            let size = b.binary(Op::FMul, steps, step);
            let subnormal = float::compute(b, Inst::new(Op::CopySign, to), &[size, wide]);
            b.select(is_normal, wide, subnormal)
        }
        Type::F16 if to == Type::F64 && !b.cx.target.supports(Inst::new(Op::FpExt, to), Type::F16) => {
            let single = b.cast(Op::FpExt, Type::F32, x);
            b.cast(Op::FpExt, to, single)
        }
        _ => b.cast(Op::FpExt, to, x),
    }
}

pub(super) fn truncate(b: &mut Builder, to: Type, x: Value, rounding: Rounding) -> Value {
    let inst = Inst::new(Op::FpTrunc, to).with_imm(rounding as u32);
    if b.ty(x) == to {
        return x;
    }
    let is_one_step = to == Type::F32 || to == Type::F16 && b.ty(x) == Type::F32;
    if is_one_step || b.cx.target.supports(inst, b.ty(x)) {
        return b.emit(inst, &[x]);
    }
    if b.ty(x) == Type::F64 {
        let single = b.cast(Op::FpTrunc, Type::F32, x);
        let back = b.cast(Op::FpExt, Type::F64, single);
        let [size, rounded_size] = [x, back].map(|value| float::compute(b, Inst::new(Op::FAbs, Type::F64), &[value]));
        let (is_inexact, overshoots) =
            (b.fcmp(FloatPredicate::One, x, back), b.fcmp(FloatPredicate::Ogt, rounded_size, size));
        let odd = make_odd(b, single, is_inexact, overshoots);
        if to == Type::BF16 && b.cx.target.flushes_floats(b.cx.function) {
            let odd = mend_subnormal(b, x, odd);
            return round_to_bfloat(b, odd, rounding);
        }
        return truncate(b, to, odd, rounding);
    }
    round_to_bfloat(b, x, rounding)
}

/// `single`, which is the `double` `x` rounded to odd, with the subnormal that a flushing conversion loses.
fn mend_subnormal(b: &mut Builder, x: Value, single: Value) -> Value {
    let size = float::compute(b, Inst::new(Op::FAbs, Type::F64), &[x]);
    let [least_normal, scale] = [f32::MIN_POSITIVE.into(), 65536.0 / BFLOAT_STEP].map(|x| b.float(Type::F64, x));
    let (is_subnormal, steps) = (b.fcmp(FloatPredicate::Olt, size, least_normal), b.binary(Op::FMul, size, scale));
    let whole = b.cast(Op::FpToSi, Type::I32, steps);
    let back = b.cast(Op::SiToFp, Type::F64, whole);
    let (is_inexact, wide_bits) = (b.fcmp(FloatPredicate::One, steps, back), b.as_integer(x));
    let is_negative = b.icmp_constant(IntPredicate::Slt, wide_bits, 0);
    let bits = [(is_inexact, 1), (is_negative, 1 << 31)].into_iter().fold(whole, |bits, (condition, bit)| {
        let bit = b.constant_if(condition, Type::I32, bit);
        b.binary(Op::Or, bits, bit)
    });
    let subnormal = b.bitcast(Type::F32, bits);
    b.select(is_subnormal, subnormal, single)
}

/// A `bfloat` is the upper half of a `float`, so rounding is a carry out of the lower half.
fn round_to_bfloat(b: &mut Builder, x: Value, rounding: Rounding) -> Value {
    let bits = b.as_integer(x);
    let bias = match rounding {
        Rounding::NearestEven => {
            let upper = b.with_constant(Op::LShr, bits, 16);
            let is_odd = b.with_constant(Op::And, upper, 1);
            b.with_constant(Op::Add, is_odd, 0x7FFF)
        }
        Rounding::NearestAway => b.i32(0x8000),
        Rounding::TowardZero => b.i32(0),
        Rounding::Up | Rounding::Down => {
            let grows =
                b.icmp_constant(if rounding == Rounding::Up { IntPredicate::Sge } else { IntPredicate::Slt }, bits, 0);
            b.constant_if(grows, Type::I32, 0xFFFF)
        }
    };
    let (rounded, quiet) = (b.binary(Op::Add, bits, bias), b.with_constant(Op::Or, bits, 0x40_0000));
    let is_nan = b.fcmp(FloatPredicate::Uno, x, x);
    let word = b.select(is_nan, quiet, rounded);
    b.half(Type::BF16, word, 1)
}

fn integer_to_float(b: &mut Builder, inst: Inst, x: &Number) -> Value {
    let (to, signed) = (inst.ty, inst.op == Op::SiToFp);
    let inst = inst.with_flags(Flags::empty());
    if x.bits() == 1 {
        let (is_set, one, zero) = (x.is_negative(b), b.float(to, if signed { -1.0 } else { 1.0 }), b.float(to, 0.0));
        return b.select(is_set, one, zero);
    }
    if x.bits() > 64 {
        return normalised_to_float(b, inst, x);
    }
    let mut value = x.extended(b, signed).limbs[0];
    if if signed { b.known(value).signed_bits() } else { b.known(value).unsigned_bits() } <= 32 {
        value = b.resize(Type::I32, value, signed);
    }
    if b.cx.target.supports(inst, b.ty(value)) {
        return b.emit(inst, &[value]);
    }
    if to == Type::F64 {
        // Both halves convert exactly, so the sum is the only rounding.
        let [low, high] = [0, 1].map(|which| b.half(Type::I32, value, which));
        let operands = [b.cast(inst.op, to, high), b.float(to, 2f64.powi(32)), b.cast(Op::UiToFp, to, low)];
        return b.emit(Inst::new(Op::Fma, to), &operands);
    }
    let toward_zero = Inst::new(inst.op, Type::F32).with_imm(Rounding::TowardZero as u32);
    // An `i32` that `float` has to round is beyond the range of `half` anyway.
    let is_harmless = b.known(value).unsigned_bits() <= 24
        || signed && b.known(value).signed_bits() <= 25
        || to == Type::F16 && b.width(value) == 32;
    let single = if is_harmless {
        b.cast(inst.op, Type::F32, value)
    } else if b.cx.target.supports(toward_zero, b.ty(value)) {
        let single = b.emit(toward_zero, &[value]);
        let back = b.cast(if signed { Op::FpToSi } else { Op::FpToUi }, b.ty(value), single);
        let (is_inexact, never) = (b.icmp(IntPredicate::Ne, back, value), b.bool(false));
        make_odd(b, single, is_inexact, never)
    } else {
        return normalised_to_float(b, inst, x);
    };
    truncate(b, to, single, inst.rounding())
}

/// Converts the leading bits of an integer, with the last of them standing for all the rest, and scales the result.
fn normalised_to_float(b: &mut Builder, inst: Inst, x: &Number) -> Value {
    let (to, signed) = (inst.ty, inst.op == Op::SiToFp);
    let (via, kept) = match to {
        Type::F64 => (Type::F64, 64),
        Type::F32 => (Type::F32, 32),
        _ => (Type::F32, 24),
    };
    let bits = x.bits().next_multiple_of(32).max(kept);
    let magnitude = if signed { absolute(b, x) } else { x.clone() }.resize(b, bits, Fill::Zero);
    let zeros = magnitude.count(b, Op::LeadingZeros);
    let normalised = magnitude.shift(b, Op::Shl, zeros);
    let leading = normalised.shift_by(b, Op::LShr, bits - kept).resize(b, kept.max(32), Fill::Any).limbs[0];
    let is_inexact = normalised.resize(b, bits - kept, Fill::Any).is_nonzero(b);
    let sticky = b.constant_if(is_inexact, b.ty(leading), 1);
    let leading = b.binary(Op::Or, leading, sticky);
    let unscaled = integer_to_float(b, Inst::new(Op::UiToFp, via), &Number::single(b.ty(leading), leading));

    let bias = low_mask(via.exponent_bits() - 1);
    let highest = b.i32(bias as u32 + bits - kept);
    let exponent = b.binary(Op::Sub, highest, zeros);
    let exponent = b.with_constant(Op::UMin, exponent, 2 * bias);
    let is_negative = if signed { x.is_negative(b) } else { b.bool(false) };
    let sign = b.constant_if(is_negative, Type::I32, 2 * bias + 2);
    let head = b.binary(Op::Or, exponent, sign);
    let head = b.resize(Type::int(via.element_bits()), head, false);
    let scale = b.with_constant(Op::Shl, head, via.fraction_bits().into());
    let scale = b.bitcast(via, scale);
    let scaled = b.binary(Op::FMul, unscaled, scale);
    truncate(b, to, scaled, inst.rounding())
}

/// Out of range the result is poison, so any bits will do.
fn float_to_integer(b: &mut Builder, to: Type, x: Value, signed: bool) -> Number {
    let (op, bits) = (if signed { Op::FpToSi } else { Op::FpToUi }, to.element_bits());
    let is_short = bits <= 32 || b.ty(x) == Type::F16;
    if is_short || bits <= 64 {
        let inst = Inst::new(op, if is_short { Type::I32 } else { Type::I64 });
        let x = if b.width(x) == 16 && !b.cx.target.supports(inst, b.ty(x)) { extend(b, Type::F32, x) } else { x };
        let whole =
            if b.cx.target.supports(inst, b.ty(x)) { b.emit(inst, &[x]) } else { float_to_halves(b, x, signed) };
        return Number::single(inst.ty, whole).resize(b, bits, Fill::for_signed(signed));
    }
    // The significand is shifted by the exponent, one way or the other.
    let x = if b.width(x) == 16 { extend(b, Type::F32, x) } else { x };
    let (from, raw) = (b.ty(x), Number::single(b.ty(x), x).as_integer(b));
    let fraction = from.fraction_bits();
    let stored = b.extend_low(raw.limbs[0], fraction, false);
    let significand = Number::single(raw.ty, b.with_constant(Op::Or, stored, 1 << fraction));
    let head = raw.shift_by(b, Op::LShr, fraction).low_word(b);
    let biased = b.extend_low(head, from.exponent_bits(), false);
    let left = b.with_constant(Op::Sub, biased, low_mask(from.exponent_bits() - 1) + u64::from(fraction));
    let right = b.negate(left);
    let right = b.with_constant(Op::UMin, right, (fraction + 1).into());
    let small = significand.shift(b, Op::LShr, right).resize(b, bits, Fill::Zero);
    let large = significand.resize(b, bits, Fill::Zero).shift(b, Op::Shl, left);
    let is_small = b.icmp_constant(IntPredicate::Slt, left, 0);
    let is_negative = if signed { raw.is_negative(b) } else { b.bool(false) };
    Number::select(b, is_small, &small, &large).negated_if(b, is_negative)
}

/// An `i64` as two exact conversions: of the multiple of 2^32 in the magnitude, and of what is left.
fn float_to_halves(b: &mut Builder, x: Value, signed: bool) -> Value {
    let ty = b.ty(x);
    let magnitude = if signed { b.unary(Op::FAbs, x) } else { x };
    let (down, up) = (b.float(ty, 2f64.powi(-32)), b.float(ty, -(2f64.powi(32))));
    let scaled = b.binary(Op::FMul, magnitude, down);
    let upper = b.emit(Inst::new(Op::Round, ty).with_imm(Rounding::TowardZero as u32), &[scaled]);
    let lower = b.emit(Inst::new(Op::Fma, ty), &[upper, up, magnitude]);
    let [low, high] = [lower, upper].map(|part| b.cast(Op::FpToUi, Type::I32, part));
    let whole = Number::single(Type::I64, b.concat(Type::I64, low, high));
    let is_negative = if signed { Number::single(ty, x).as_integer(b).is_negative(b) } else { b.bool(false) };
    whole.negated_if(b, is_negative).limbs[0]
}

fn float_to_integer_saturating(b: &mut Builder, to: Type, x: Value, signed: bool) -> Number {
    let bits = to.element_bits();
    let x = if b.width(x) == 16 { extend(b, Type::F32, x) } else { x };
    let native =
        Inst::new(if signed { Op::FpToSiSat } else { Op::FpToUiSat }, if bits <= 32 { Type::I32 } else { Type::I64 });
    if bits <= 64 && b.cx.target.supports(native, b.ty(x)) {
        let wide = b.emit(native, &[x]);
        return Number::single(to, clamp(b, wide, bits, signed));
    }
    let value_bits = bits - u32::from(signed);
    let end = 2f64.powi(value_bits as i32);
    let [above, below] = [end, if signed { -end } else { 0.0 }].map(|limit| b.float(b.ty(x), limit));
    let (greatest, zero) = (Number::mask(b, bits, value_bits), Number::constant(b, bits, 0));
    let least = if signed { greatest.not(b) } else { zero.clone() };
    let mut result = float_to_integer(b, to, x, signed);
    let exceptions =
        [(FloatPredicate::Ule, below, least), (FloatPredicate::Oge, above, greatest), (FloatPredicate::Uno, x, zero)];
    for (predicate, limit, outcome) in &exceptions[..if signed { 3 } else { 2 }] {
        let applies = b.fcmp(*predicate, x, *limit);
        result = Number::select(b, applies, outcome, &result);
    }
    result
}
