//! The exactly rounded value of each floating-point operation, `fp128` included.

use std::cmp::Ordering;

use lanec_ir::{Inst, MathFunction, Op, Type};
use num_bigint::{BigInt, Sign};
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round};

use super::value::{Bits, format_of};
use crate::float::{Exact, Format, Rounding};
use crate::{Error, Result};

const NEAREST: Rounding = Rounding::NearestEven;

/// A float of any type.
#[derive(Clone, Copy)]
pub(crate) struct Real {
    pub ty: Type,
    pub bits: u128,
}

fn directions(rounding: lanec_ir::Rounding) -> (Rounding, Round) {
    match rounding {
        lanec_ir::Rounding::NearestEven => (NEAREST, Round::NearestTiesToEven),
        lanec_ir::Rounding::TowardZero => (Rounding::TowardZero, Round::TowardZero),
        lanec_ir::Rounding::Down => (Rounding::Down, Round::TowardNegative),
        lanec_ir::Rounding::Up => (Rounding::Up, Round::TowardPositive),
        lanec_ir::Rounding::NearestAway => (Rounding::NearestAway, Round::NearestTiesToAway),
    }
}

impl Real {
    pub fn sign_mask(self) -> u128 {
        1 << (self.ty.element_bits() - 1)
    }

    fn magnitude(self) -> u128 {
        self.bits & !self.sign_mask()
    }

    fn infinity(self) -> u128 {
        self.sign_mask() - (1 << self.ty.fraction_bits())
    }

    pub fn is_negative(self) -> bool {
        self.bits & self.sign_mask() != 0
    }

    pub fn is_zero(self) -> bool {
        self.magnitude() == 0
    }

    pub fn is_subnormal(self) -> bool {
        !self.is_zero() && self.magnitude() >> self.ty.fraction_bits() == 0
    }

    pub fn is_finite(self) -> bool {
        self.magnitude() < self.infinity()
    }

    pub fn is_nan(self) -> bool {
        self.magnitude() > self.infinity()
    }

    pub fn is_signalling(self) -> bool {
        self.is_nan() && self.bits >> (self.ty.fraction_bits() - 1) & 1 == 0
    }

    fn nan(self) -> u128 {
        self.infinity() | 1 << (self.ty.fraction_bits() - 1)
    }

    /// The position on the line of all values, with -0 just below +0.
    pub fn rank(self) -> i128 {
        if self.is_negative() { !(self.magnitude() as i128) } else { self.magnitude() as i128 }
    }

    fn compare(self, other: Self) -> Option<Ordering> {
        let both_zero = self.is_zero() && other.is_zero();
        (!self.is_nan() && !other.is_nan())
            .then(|| if both_zero { Ordering::Equal } else { self.rank().cmp(&other.rank()) })
    }

    /// The bit of `llvm.is.fpclass`.
    fn class(self) -> u32 {
        let size = u32::from(!self.is_zero())
            + u32::from(!self.is_zero() && !self.is_subnormal())
            + u32::from(!self.is_finite());
        match self.is_negative() {
            _ if self.is_nan() => 2 - u32::from(self.is_signalling()),
            true => 32 >> size,
            false => 64 << size,
        }
    }

    /// A finite value as an integer and a power of two.
    fn split(self) -> (BigInt, i64) {
        let (fraction_bits, bias) = (self.ty.fraction_bits(), (1 << (self.ty.exponent_bits() - 1)) - 1);
        let field = (self.magnitude() >> fraction_bits) as i64;
        let significand =
            BigInt::from(self.bits & ((1 << fraction_bits) - 1) | u128::from(field != 0) << fraction_bits);
        (if self.is_negative() { -significand } else { significand }, field.max(1) - bias - i64::from(fraction_bits))
    }

    /// Rounds `number × 2^exponent` once.
    pub fn round(ty: Type, number: &BigInt, exponent: i64, rounding: lanec_ir::Rounding) -> u128 {
        let (ours, theirs) = directions(rounding);
        let excess = number.bits().saturating_sub(126);
        let inexact = number.trailing_zeros().is_some_and(|zeros| zeros < excess);
        let significand = u128::try_from(number.magnitude() >> excess).unwrap_or(0) | u128::from(inexact);
        let (negative, exponent) =
            (number.sign() == Sign::Minus, (exponent + excess as i64).clamp(-99_999, 99_999) as i32);
        match format_of(ty) {
            Some(format) => format.round(Exact { negative, significand, exponent }, ours).into(),
            None => {
                let whole = if negative { -(significand as i128) } else { significand as i128 };
                Quad::from_i128_r(whole, theirs).value.scalbn_r(exponent, theirs).to_bits()
            }
        }
    }

    /// Toward zero, as an integer of this type, and whether it fits. What does not fit saturates; a NaN gives zero.
    fn to_integer(self, width: u32, is_signed: bool) -> (Bits, bool) {
        let limit = BigInt::from(1) << (width - u32::from(is_signed));
        let (low, high) = (if is_signed { -&limit } else { BigInt::ZERO }, &limit - 1);
        let whole = match self.split() {
            _ if self.is_nan() => return (Bits::Narrow(0), false),
            (number, _) if !self.is_finite() => number * limit,
            (number, exponent @ 0..) => number << exponent,
            (number, exponent) => BigInt::from_biguint(number.sign(), number.magnitude() >> -exponent),
        };
        let clamped = whole.clone().clamp(low, high);
        let fits = clamped == whole;
        (Bits::wrapping(clamped, width), fits)
    }

    pub fn convert(self, to: Type, rounding: lanec_ir::Rounding) -> u128 {
        let blank = Self { ty: to, bits: 0 };
        let sign = if self.is_negative() { blank.sign_mask() } else { 0 };
        match (format_of(self.ty), format_of(to)) {
            _ if self.is_nan() => blank.nan(),
            _ if !self.is_finite() => sign | blank.infinity(),
            (Some(from), Some(to)) => from.convert(self.bits as u64, to, directions(rounding).0).into(),
            _ => {
                let (number, exponent) = self.split();
                sign | Self::round(to, &number, exponent, rounding)
            }
        }
    }

    /// A fraction from a half up to one, and an exponent.
    pub fn frexp(self) -> (u128, i64) {
        if self.is_zero() || !self.is_finite() {
            return (self.bits, 0);
        }
        let (number, exponent) = self.split();
        let length = number.bits() as i64;
        (Self::round(self.ty, &number, -length, lanec_ir::Rounding::NearestEven), exponent + length)
    }
}

/// One lane of `inst`, whose first operand is a float. An integer operand comes sign-extended. `None` is poison.
pub(super) fn evaluate(inst: Inst, result: Type, [a, b, c]: [Real; 3]) -> Result<Option<Bits>> {
    let sign = a.sign_mask();
    let bits = match inst.op {
        Op::FNeg => a.bits ^ sign,
        Op::FAbs => a.bits & !sign,
        Op::CopySign => a.bits & !sign | b.bits & sign,
        Op::FCmp => inst.float_predicate().holds(a.compare(b)).into(),
        Op::IsFloatClass => (a.class() & inst.imm != 0).into(),
        Op::Canonicalize => a.convert(a.ty, lanec_ir::Rounding::NearestEven),
        Op::FpTrunc | Op::FpExt => a.convert(result, inst.rounding()),
        Op::Minimum | Op::Maximum if a.is_nan() || b.is_nan() => a.nan(),
        Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum | Op::MinimumNum | Op::MaximumNum => {
            let is_min = matches!(inst.op, Op::MinNum | Op::Minimum | Op::MinimumNum);
            if a.is_nan() || (!b.is_nan() && (b.rank() < a.rank()) == is_min) { b.bits } else { a.bits }
        }
        Op::FpToSi | Op::FpToUi | Op::FpToSiSat | Op::FpToUiSat => {
            let (bits, fits) = a.to_integer(result.element_bits(), matches!(inst.op, Op::FpToSi | Op::FpToSiSat));
            return Ok((fits || matches!(inst.op, Op::FpToSiSat | Op::FpToUiSat)).then_some(bits));
        }
        _ => match format_of(a.ty) {
            Some(format) => narrow(inst, format, [a, b, c].map(|real| real.bits as u64))?.into(),
            None => quad(inst, a, [a, b, c].map(|real| Quad::from_bits(real.bits)), b.bits as i64)?,
        },
    };
    Ok(Some(bits.into()))
}

fn narrow(inst: Inst, format: Format, [a, b, c]: [u64; 3]) -> Result<u64> {
    let x = format.to_f64(a);
    Ok(match inst.op {
        Op::FAdd => format.add(a, b, NEAREST),
        Op::FSub => format.sub(a, b, NEAREST),
        Op::FMul => format.mul(a, b, directions(inst.rounding()).0),
        Op::FDiv => format.div(a, b, NEAREST),
        Op::FRem => format.nearest(x % format.to_f64(b)),
        Op::Fma | Op::FMulAdd => format.fma(a, b, c, NEAREST),
        Op::Sqrt => format.sqrt(a, NEAREST),
        Op::Round => format.nearest(directions(inst.rounding()).0.to_integral(x)),
        Op::Math => format.nearest(match MathFunction::from_imm(inst.imm) {
            MathFunction::Ldexp => return Ok(format.ldexp(a, b as i64, NEAREST)),
            MathFunction::Exp => x.exp(),
            MathFunction::Exp2 => x.exp2(),
            MathFunction::Exp10 => 10f64.powf(x),
            MathFunction::Log => x.ln(),
            MathFunction::Log2 => x.log2(),
            MathFunction::Log10 => x.log10(),
            MathFunction::Sin => x.sin(),
            MathFunction::Cos => x.cos(),
            MathFunction::Tan => x.tan(),
            MathFunction::Asin => x.asin(),
            MathFunction::Acos => x.acos(),
            MathFunction::Atan => x.atan(),
            MathFunction::Sinh => x.sinh(),
            MathFunction::Cosh => x.cosh(),
            MathFunction::Tanh => x.tanh(),
            MathFunction::Pow => x.powf(format.to_f64(b)),
            MathFunction::Atan2 => x.atan2(format.to_f64(b)),
            MathFunction::Powi => x.powf(b as i64 as f64),
        }),
        op => return Err(Error::unsupported(format_args!("`{}` on floats", op.name()))),
    })
}

fn quad(inst: Inst, first: Real, [a, b, c]: [Quad; 3], integer: i64) -> Result<u128> {
    let result = match inst.op {
        Op::FAdd => (a + b).value,
        Op::FSub => (a - b).value,
        Op::FMul => a.mul_r(b, directions(inst.rounding()).1).value,
        Op::FDiv => (a / b).value,
        Op::FRem => a.c_fmod(b).value,
        Op::Fma | Op::FMulAdd => a.mul_add(b, c).value,
        Op::Round => a.round_to_integral(directions(inst.rounding()).1).value,
        Op::Math if inst.imm == MathFunction::Ldexp as u32 => a.scalbn(integer.clamp(-99_999, 99_999) as i32),
        Op::Sqrt if first.rank() < -1 => Quad::NAN,
        Op::Sqrt if first.is_zero() || !first.is_finite() => a,
        Op::Sqrt => {
            let (number, exponent) = first.split();
            let scale = 256 + exponent.rem_euclid(2);
            let square = number << scale;
            let root = square.sqrt();
            let sticky = BigInt::from(u8::from(&root * &root != square));
            return Ok(Real::round(
                first.ty,
                &(root | sticky),
                (exponent - scale) / 2,
                lanec_ir::Rounding::NearestEven,
            ));
        }
        _ => return Err(Error::unsupported("maths functions of `fp128`")),
    };
    Ok(result.to_bits())
}
