//! Floating-point operations with the latitude that the Language Reference gives a compiler.
//!
//! An operation that may be fused or approximated yields a range of values. Later operations are evaluated at the ends
//! of their operands' ranges, and give up (an unknown value) wherever the ends do not bound the result.

use lanec_ir::{Flags, Inst, MathFunction, Op, Rounding, Type};

use super::real::{Real, evaluate};
use super::value::{Bits, Doubt, Scalar, format_of};
use crate::Result;

/// How a function treats floats.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    /// Whether subnormals may be flushed to zero: in `float`, and in the other types.
    pub flushes: [bool; 2],
    /// Whether anything will look at the doubts, other than at poison.
    pub is_check: bool,
}

/// The error in units in the last place that a maths function may have: OpenCL's limits, and one for the host's own.
fn allowed_error(function: MathFunction) -> u32 {
    use MathFunction::*;
    match function {
        Ldexp => 0,
        Exp | Exp2 | Exp10 | Log | Log2 | Log10 => 4,
        Sin | Cos | Asin | Acos | Sinh | Cosh => 5,
        Tan | Atan | Tanh => 6,
        Atan2 => 7,
        Pow | Powi => 17,
    }
}

/// With `afn`, the error of a maths function relative to its result or to 1, whichever is larger.
const APPROXIMATE_ERROR: f64 = 1.0 / 1024.0;

fn is_sign_operation(op: Op) -> bool {
    matches!(op, Op::FNeg | Op::FAbs | Op::CopySign)
}

/// The range from the least to the greatest of some floats, none of them a NaN.
fn span(ty: Type, values: impl Iterator<Item = u128> + Clone) -> Doubt {
    let rank = |bits: &u128| Real { ty, bits: *bits }.rank();
    match (values.clone().min_by_key(rank), values.max_by_key(rank)) {
        (low, high) if low == high => Doubt::None,
        (Some(low), Some(high)) if format_of(ty).is_some() => Doubt::Near { ty, low: low as u64, high: high as u64 },
        _ => Doubt::Unknown,
    }
}

fn ends(scalar: &Scalar) -> [u128; 2] {
    match scalar.doubt {
        Doubt::Near { low, high, .. } => [low.into(), high.into()],
        _ => [scalar.bits.low128(); 2],
    }
}

/// Lets a float be off by some units in the last place, and by an absolute error.
pub(crate) fn widen(scalar: Scalar, ty: Type, units: u32, absolute: f64) -> Scalar {
    let (Some(format), Doubt::None | Doubt::Near { .. }) = (format_of(ty), scalar.doubt) else { return scalar };
    if units == 0 && absolute == 0.0 {
        return scalar;
    }
    let limit = format.rank(format.infinity());
    let moved = |(bits, direction): (u128, i64)| {
        let shifted = format.nearest(format.to_f64(bits as u64) + direction as f64 * absolute);
        let rank = (format.rank(shifted) + direction * i64::from(units)).clamp(!limit, limit);
        u128::from(if rank < 0 { !rank as u64 | format.sign_mask() } else { rank as u64 })
    };
    Scalar { doubt: span(ty, ends(&scalar).into_iter().zip([-1, 1]).map(moved)), ..scalar }
}

impl Mode {
    fn may_flush(self, real: Real) -> bool {
        self.flushes[usize::from(real.ty != Type::F32)] && real.is_subnormal()
    }

    /// One lane of an operation whose first operand has the float type `ty`. An integer operand comes sign-extended.
    pub fn apply(self, inst: Inst, ty: Type, result: Type, args: &[&Scalar]) -> Result<Scalar> {
        let is_arithmetic = !is_sign_operation(inst.op) && inst.op != Op::IsFloatClass;
        let takes_integer = inst.op == Op::Math && MathFunction::from_imm(inst.imm).takes_integer();
        let float_count = args.len() - usize::from(takes_integer);
        let flush =
            |real: Real| if is_arithmetic && self.may_flush(real) { real.bits & real.sign_mask() } else { real.bits };
        let given: [Real; 3] =
            std::array::from_fn(|index| Real { ty, bits: args.get(index).map_or(0, |arg| arg.bits.low128()) });
        let operands = std::array::from_fn(|index| Real {
            ty,
            bits: if index < float_count { flush(given[index]) } else { given[index].bits },
        });
        let bits = evaluate(inst, result, operands)?;
        let outcome = bits.as_ref().filter(|_| result.is_float()).map(|bits| Real { ty: result, bits: bits.low128() });
        let reals = || given[..float_count].iter().copied().chain(outcome);
        let poison = bits.is_none()
            || inst.flags.contains(Flags::NO_NANS) && reals().any(Real::is_nan)
            || inst.flags.contains(Flags::NO_INFS) && reals().any(|real| !real.is_finite() && !real.is_nan())
            || args.iter().any(|arg| arg.doubt == Doubt::Poison);
        let scalar =
            Scalar::exact(outcome.map_or(bits.unwrap_or(Bits::Narrow(0)), |real| flush(real).into())).poison_if(poison);
        if poison || !self.is_check {
            return Ok(scalar);
        }
        let is_usable = |arg: &&Scalar| match arg.doubt {
            Doubt::Nan(of) | Doubt::Near { ty: of, .. } => of == ty,
            doubt => doubt == Doubt::None,
        };
        if !args.iter().all(is_usable) || (is_arithmetic && reals().any(|real| self.may_flush(real))) {
            return Ok(scalar.doubting(Doubt::Unknown));
        }
        let lane = Lane { inst, ty, result, args, operands };
        let scalar = Scalar { doubt: lane.carried_doubt(outcome)?, ..scalar };
        let scalar = if let Some(outcome) = outcome { lane.add_latitude(scalar, outcome, self)? } else { scalar };
        // A range may reach into what is flushed, or into what the flags rule out.
        let is_risky = |end: Real| self.may_flush(end) || (inst.flags.contains(Flags::NO_INFS) && !end.is_finite());
        let risky =
            outcome.is_some() && is_arithmetic && ends(&scalar).iter().any(|&bits| is_risky(Real { ty: result, bits }));
        Ok(if risky { scalar.doubting(Doubt::Unknown) } else { scalar })
    }
}

struct Lane<'a> {
    inst: Inst,
    ty: Type,
    result: Type,
    args: &'a [&'a Scalar],
    operands: [Real; 3],
}

impl Lane<'_> {
    fn range(&self, index: usize) -> [Real; 2] {
        self.args.get(index).map_or([0; 2], |arg| ends(arg)).map(|bits| Real { ty: self.ty, bits })
    }

    fn is_range(&self, index: usize) -> bool {
        self.args.get(index).is_some_and(|arg| matches!(arg.doubt, Doubt::Near { .. }))
    }

    /// The results at every combination of the operands' ends.
    fn corners(&self, inst: Inst) -> Result<Vec<Option<Bits>>> {
        let wanted = (0..8).filter(|corner| (0..3).all(|index| corner >> index & 1 == 0 || self.is_range(index)));
        wanted
            .map(|corner: usize| {
                evaluate(inst, self.result, [0, 1, 2].map(|index| self.range(index)[corner >> index & 1]))
            })
            .collect()
    }

    fn hull(&self, corners: &[Option<Bits>]) -> Doubt {
        let values = corners.iter().flatten().map(Bits::low128);
        match values.clone().filter(|&bits| self.result.is_float() && Real { ty: self.result, bits }.is_nan()).count() {
            nans if nans == corners.len() => Doubt::Nan(self.result),
            0 if self.result.is_float() => span(self.result, values),
            0 if corners.iter().all(|corner| corner.is_some() && *corner == corners[0]) => Doubt::None,
            _ => Doubt::Unknown,
        }
    }

    /// Whether the results at the ends of the operands' ranges bound all the others.
    fn is_monotonic(&self) -> bool {
        let keeps_sign = |index| self.range(index)[0].is_negative() == self.range(index)[1].is_negative();
        let is_finite = (0..3).all(|index| self.range(index).iter().all(|end| end.is_finite()));
        let [[a_low, a_high], [b_low, b_high]] = [0, 1].map(|index| self.range(index).map(Real::rank));
        match self.inst.op {
            Op::FMul | Op::Fma | Op::FMulAdd => is_finite || (keeps_sign(0) && keeps_sign(1)),
            Op::FDiv => keeps_sign(1) && keeps_sign(0) | !(self.range(1)[0].is_zero() || self.range(1)[1].is_zero()),
            Op::FAbs | Op::CopySign | Op::IsFloatClass => keeps_sign(0),
            Op::FCmp => a_high + 1 < b_low || b_high + 1 < a_low,
            Op::FRem => false,
            Op::Math => {
                use MathFunction::*;
                !matches!(MathFunction::from_imm(self.inst.imm), Sin | Cos | Tan | Cosh | Pow | Powi | Atan2)
            }
            _ => true,
        }
    }

    /// What the doubts about the operands, and the freedom in choosing a NaN, do to the result.
    fn carried_doubt(&self, outcome: Option<Real>) -> Result<Doubt> {
        let is_any_nan = |index: usize| self.args.get(index).is_some_and(|arg| matches!(arg.doubt, Doubt::Nan(_)));
        let has_signalling = (0..self.args.len()).any(|index| self.operands[index].is_signalling());
        Ok(match self.inst.op {
            Op::CopySign if is_any_nan(1) => Doubt::Unknown,
            Op::IsFloatClass if is_any_nan(0) && matches!(self.inst.imm & 3, 1 | 2) => Doubt::Unknown,
            // LLVM's versions, and the targets, differ on whether these quiet a signalling NaN or ignore it.
            Op::MinNum | Op::MaxNum | Op::Math if has_signalling => Doubt::Unknown,
            _ if (0..3).any(|index| self.is_range(index)) => {
                if self.is_monotonic() {
                    self.hull(&self.corners(self.inst)?)
                } else {
                    Doubt::Unknown
                }
            }
            // PTX's `neg` and `abs` promise no more than some NaN either.
            _ if outcome.is_some_and(Real::is_nan) => Doubt::Nan(self.result),
            _ => Doubt::None,
        })
    }

    /// Adds what the operation itself and its flags allow.
    fn add_latitude(&self, scalar: Scalar, outcome: Real, mode: Mode) -> Result<Scalar> {
        let (inst, ty, [a, b, _]) = (self.inst, self.result, self.operands);
        let has = |flags: Flags| inst.flags.intersects(flags);
        let is_approximate = has(Flags::RECIPROCAL | Flags::APPROXIMATE | Flags::LOW_ACCURACY);
        if is_approximate && !is_sign_operation(inst.op) && (inst.op == Op::FRem || a.is_subnormal()) {
            return Ok(scalar.doubting(Doubt::Unknown));
        }
        if !matches!(scalar.doubt, Doubt::None | Doubt::Near { .. }) {
            return Ok(scalar);
        }
        let either_zero = Scalar { doubt: span(ty, [0, outcome.sign_mask()].into_iter()), ..scalar.clone() };
        let unknown = scalar.clone().doubting(Doubt::Unknown);
        let is_tame = |real: Real| {
            format_of(real.ty).is_some_and(|format| {
                let size = format.to_f64(real.bits as u64).abs();
                real.is_zero() || (!real.is_subnormal() && size * 4.0 < format.to_f64(format.largest()))
            })
        };
        let all_tame = self.operands[..self.args.len()].iter().all(|&real| is_tame(real)) && is_tame(outcome);
        let sign_matters = matches!(inst.op, Op::FDiv | Op::CopySign | Op::Math)
            && (a.is_zero() || (self.args.len() > 1 && b.is_zero()));
        Ok(match inst.op {
            _ if has(Flags::NO_SIGNED_ZEROS) && sign_matters && !outcome.is_zero() => unknown,
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FMulAdd
                if has(Flags::REASSOCIATE) && !self.is_harmless(outcome) =>
            {
                unknown
            }
            _ if has(Flags::NO_SIGNED_ZEROS) && outcome.is_zero() && scalar.doubt == Doubt::None => either_zero,
            Op::MinNum | Op::MaxNum
                if a.is_zero() && b.is_zero() && a.bits != b.bits && scalar.doubt == Doubt::None =>
            {
                either_zero
            }
            // A product that is fused keeps its exact value, which lies between its two roundings.
            Op::FMul if has(Flags::CONTRACT) => {
                let [down, up] =
                    [Rounding::Down, Rounding::Up].map(|rounding| self.corners(inst.with_imm(rounding as u32)));
                Scalar { doubt: self.hull(&[down?, up?].concat()), ..scalar }
            }
            Op::FMulAdd => {
                let product =
                    mode.apply(Inst::new(Op::FMul, ty).with_flags(Flags::CONTRACT), ty, ty, &self.args[..2])?;
                Scalar {
                    doubt: mode.apply(Inst::new(Op::FAdd, ty), ty, ty, &[&product, self.args[2]])?.doubt,
                    ..scalar
                }
            }
            // A root that may be contracted may become part of a reciprocal root.
            Op::FDiv | Op::Sqrt if is_approximate || (inst.op == Op::Sqrt && has(Flags::CONTRACT)) => {
                if all_tame {
                    widen(scalar, ty, 3, 0.0)
                } else {
                    unknown
                }
            }

            Op::Math => match MathFunction::from_imm(inst.imm) {
                MathFunction::Ldexp => scalar,
                // Repeated multiplication loses a little at each step.
                MathFunction::Powi if (b.bits as i64).unsigned_abs() > 16 || !is_tame(outcome) || outcome.is_zero() => {
                    unknown
                }
                function if has(Flags::APPROXIMATE) => {
                    let size = |real: Real| format_of(ty).map_or(0.0, |format| format.to_f64(real.bits as u64).abs());
                    let is_modest = is_tame(a)
                        && is_tame(outcome)
                        && size(a) <= 100.0
                        && !matches!(function, MathFunction::Tan | MathFunction::Pow);
                    if is_modest { widen(scalar, ty, 2, APPROXIMATE_ERROR * size(outcome).max(1.0)) } else { unknown }
                }
                function => widen(scalar, ty, allowed_error(function), 0.0),
            },
            _ => scalar,
        })
    }

    /// With `reassoc` nothing bounds the error, unless all the numbers are so short that no order of work rounds.
    fn is_harmless(&self, outcome: Real) -> bool {
        let is_short = |real: Real| {
            format_of(real.ty).is_some_and(|format| {
                let value = format.to_f64(real.bits as u64);
                value.fract() == 0.0 && value.abs() <= f64::from(1 << (format.fraction_bits / 3))
            })
        };
        self.inst.op != Op::FDiv
            && is_short(outcome)
            && (0..self.args.len()).all(|index| !self.is_range(index) && is_short(self.operands[index]))
    }
}
