//! Arithmetic on constants of up to 64 bits, held as bit patterns.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::{Inst, Kind, Op, Rounding, Selector, Type, low_mask, sign_extend};

/// Runs `$body` with `$float` naming the soft-float type of `$ty`.
macro_rules! with_float {
    ($ty:expr, $float:ident => $body:expr) => {
        match $ty.kind() {
            Kind::Half => with_float!(@ Half, $float, $body),
            Kind::BFloat => with_float!(@ BFloat, $float, $body),
            Kind::Float => with_float!(@ Single, $float, $body),
            _ => with_float!(@ Double, $float, $body),
        }
    };
    (@ $format:ident, $float:ident, $body:expr) => {{
        type $float = $format;
        $body
    }};
}

/// The result of a scalar instruction on constants, the first of which has type `operand`.
///
/// Gives `None` where the result is poison or undefined, or where it would depend on the target: when a float
/// operand or result is subnormal or not a number.
pub fn evaluate(inst: Inst, operand: Type, args: &[u64]) -> Option<u64> {
    let is_small = |ty: Type| ty.is_scalar() && !ty.is_pointer() && ty.element_bits() <= 64;
    if !is_small(operand) || !is_small(inst.ty) {
        return None;
    }
    let sign = 1 << (operand.element_bits() - 1);
    let result = match (inst.op, args) {
        (Op::Bitcast, &[x]) => x,
        (Op::Half, &[x]) => x >> (inst.imm * inst.ty.element_bits()),
        (Op::Concat, &[low, high]) => low | high << operand.element_bits(),
        (Op::FNeg, &[x]) => x ^ sign,
        (Op::FAbs, &[x]) => x & !sign,
        (Op::CopySign, &[x, from]) => x & !sign | from & sign,
        _ if operand.is_int() => integer(inst, operand.element_bits(), args)?,
        _ => with_float!(operand, F => float::<F>(inst, args)?),
    };
    Some(result & low_mask(inst.ty.element_bits()))
}

fn integer(inst: Inst, bits: u32, args: &[u64]) -> Option<u64> {
    let (a, b) = (args[0], args.get(1).copied().unwrap_or(0));
    let (signed_a, signed_b) = (i128::from(sign_extend(a, bits)), i128::from(sign_extend(b, bits)));
    let shift = u32::try_from(b).ok().filter(|&amount| amount < bits);
    Some(match inst.op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul | Op::UMulWide => a.wrapping_mul(b),
        Op::SMulWide => (signed_a * signed_b) as u64,
        Op::UMulHigh => ((u128::from(a) * u128::from(b)) >> bits) as u64,
        Op::SMulHigh => ((signed_a * signed_b) >> bits) as u64,
        Op::UDiv => a.checked_div(b)?,
        Op::URem => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::Shl => a << shift?,
        Op::LShr => a >> shift?,
        Op::AShr => (signed_a >> shift?) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::SMin => signed_a.min(signed_b) as u64,
        Op::SMax => signed_a.max(signed_b) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::Abs => signed_a.unsigned_abs() as u64,
        Op::LeadingZeros => (a.leading_zeros() - (64 - bits)).into(),
        Op::TrailingZeros => a.trailing_zeros().min(bits).into(),
        Op::PopCount => a.count_ones().into(),
        Op::BitReverse => a.reverse_bits() >> (64 - bits),
        Op::ByteSwap => a.swap_bytes() >> (64 - bits),
        Op::FunnelLeft | Op::FunnelRight => {
            let amount = (args[2] % u64::from(bits)) as u32;
            ((u128::from(a) << bits | u128::from(b)) >> if inst.op == Op::FunnelLeft { bits - amount } else { amount })
                as u64
        }
        Op::Permute => Selector::from_imm(inst.imm).apply(a, b),
        Op::ICmp => {
            let predicate = inst.int_predicate();
            predicate.holds(if predicate.is_signed() { signed_a.cmp(&signed_b) } else { a.cmp(&b) }).into()
        }
        Op::Trunc | Op::ZExt | Op::Bounded => a,
        Op::SExt => signed_a as u64,
        Op::SignExtendLow => sign_extend(a, inst.imm) as u64,
        Op::SiToFp | Op::UiToFp => {
            let whole = if inst.op == Op::SiToFp { signed_a } else { a.into() };
            with_float!(inst.ty, F => F::from_i128_r(whole, direction(inst.rounding())).value.to_bits() as u64)
        }
        _ => return None,
    })
}

fn ordinary<F: Float>(value: F) -> Option<F> {
    (!value.is_nan() && !value.is_denormal()).then_some(value)
}

fn float<F: Float + FloatConvert<Quad>>(inst: Inst, args: &[u64]) -> Option<u64> {
    let arg = |position: usize| ordinary(F::from_bits((*args.get(position)?).into()));
    let a = arg(0)?;
    let result = match inst.op {
        Op::FAdd => (a + arg(1)?).value,
        Op::FSub => (a - arg(1)?).value,
        Op::FMul => (a * arg(1)?).value,
        Op::FDiv => (a / arg(1)?).value,
        Op::Fma | Op::FMulAdd => a.mul_add(arg(1)?, arg(2)?).value,
        Op::MinNum | Op::Minimum | Op::MinimumNum => a.minimum(arg(1)?),
        Op::MaxNum | Op::Maximum | Op::MaximumNum => a.maximum(arg(1)?),
        Op::Round => a.round_to_integral(direction(inst.rounding())).value,
        Op::FCmp => return Some(inst.float_predicate().holds(a.partial_cmp(&arg(1)?)).into()),
        Op::FpToSi | Op::FpToSiSat => return Some(a.to_i128(inst.ty.element_bits() as usize).value as u64),
        Op::FpToUi | Op::FpToUiSat => return Some(a.to_u128(inst.ty.element_bits() as usize).value as u64),
        Op::FpExt | Op::FpTrunc => {
            let exact: Quad = a.convert(&mut false).value;
            let round = direction(inst.rounding());
            return with_float!(inst.ty, To => Some(ordinary::<To>(exact.convert_r(round, &mut false).value)?.to_bits() as u64));
        }
        _ => return None,
    };
    Some(ordinary(result)?.to_bits() as u64)
}

fn direction(rounding: Rounding) -> Round {
    match rounding {
        Rounding::NearestEven => Round::NearestTiesToEven,
        Rounding::TowardZero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
        Rounding::NearestAway => Round::NearestTiesToAway,
    }
}

/// The bits of the float of up to 64 bits that is nearest to `value`.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    let value = Double::from_bits(value.to_bits().into());
    with_float!(ty, To => FloatConvert::<To>::convert(value, &mut false).value.to_bits() as u64)
}

/// The value of a float of up to 64 bits.
pub fn float_value(ty: Type, bits: u64) -> f64 {
    let value: Double = with_float!(ty, From => From::from_bits(bits.into()).convert(&mut false).value);
    f64::from_bits(value.to_bits() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_to_bfloat_once() {
        assert_eq!(evaluate(Inst::new(Op::UiToFp, Type::BF16), Type::I32, &[16842753]), Some(0x4B81));
    }

    #[test]
    fn leaves_what_is_undefined_or_up_to_the_target() {
        assert_eq!(evaluate(Inst::new(Op::Shl, Type::I8), Type::I8, &[1, 8]), None);
        assert_eq!(evaluate(Inst::new(Op::SDiv, Type::I8), Type::I8, &[1, 0]), None);
        assert_eq!(evaluate(Inst::new(Op::FAdd, Type::F32), Type::F32, &[1, 1]), None);
    }

    #[test]
    fn saturating_conversions_clamp() {
        let convert = |op, x| evaluate(Inst::new(op, Type::I8), Type::F64, &[f64::to_bits(x)]);
        assert_eq!(convert(Op::FpToSiSat, -1e9), Some(0x80));
        assert_eq!(convert(Op::FpToUiSat, -3.0), Some(0));
        assert_eq!(convert(Op::FpToUiSat, 300.0), Some(255));
    }
}
