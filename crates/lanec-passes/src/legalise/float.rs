//! Float operations that the target lacks, in terms of those that it has.

use lanec_ir::*;

use super::convert::{extend, truncate};
use super::number::Number;
use crate::Contraction;
use crate::builder::{Builder, Values};

fn supports(b: &Builder, op: Op, ty: Type) -> bool {
    b.cx.target.supports(Inst::new(op, ty), ty)
}

/// Whether [`compute`] can do this on a pair of lanes without taking it apart.
pub(super) fn has_packed_form(b: &Builder, inst: Inst) -> bool {
    match inst.op {
        Op::FNeg | Op::FAbs | Op::CopySign => true,
        Op::FAdd | Op::FSub | Op::FMul | Op::FMulAdd | Op::Canonicalize => supports(b, Op::Fma, inst.ty),
        Op::MinNum | Op::MaxNum => supports(b, Op::MinimumNum, inst.ty),
        _ => b.cx.target.supports(inst, inst.ty),
    }
}

/// Any operation on floats of up to 64 bits but a conversion.
pub(super) fn compute(b: &mut Builder, inst: Inst, args: &[Value]) -> Value {
    use Op::*;
    let (x, ty) = (args[0], b.ty(args[0]));
    let renamed = |b: &mut Builder, op, args: &[Value]| compute(b, inst.with_op(op), args);
    match inst.op {
        FCmp if matches!(inst.float_predicate(), FloatPredicate::False | FloatPredicate::True) => {
            b.bool(inst.float_predicate() == FloatPredicate::True)
        }
        FMulAdd if b.cx.options.contraction == Contraction::Off || !supports(b, Fma, ty) => {
            let product = compute(b, Inst::new(FMul, ty), &args[..2]);
            compute(b, Inst::new(FAdd, ty), &[product, args[2]])
        }
        FMulAdd => renamed(b, Fma, args),
        Canonicalize => {
            let one = b.float(ty, 1.0);
            compute(b, Inst::new(FMul, ty), &[x, one])
        }
        _ if b.cx.target.supports(inst, ty) => b.emit(inst, args),
        MinNum => renamed(b, MinimumNum, args),
        MaxNum => renamed(b, MaximumNum, args),
        FNeg | FAbs | CopySign => {
            let word = Type::int(b.width(x).max(32));
            let bits = [x, args[args.len() - 1]].map(|arg| b.register(arg.into(), word));
            let signs = b.float(ty, -0.0);
            let result = change_sign_bits(b, inst.op, &bits, b.payload(signs));
            b.register(result.into(), ty)
        }
        FAdd | FSub | FMul if supports(b, Fma, ty) => {
            let constant = b.float(
                ty,
                if inst.op == FAdd {
                    1.0
                } else if inst.op == FSub {
                    -1.0
                } else {
                    -0.0
                },
            );
            b.emit(Inst::new(Fma, ty), &if inst.op == FMul { [x, args[1], constant] } else { [args[1], constant, x] })
        }
        Fma => narrow_fma(b, ty, args),
        _ if b.width(x) == 16 => {
            // Rounding twice is harmless here, as `float` has more than twice the precision.
            let stand_in = b.cx.target.stand_in(b.cx.function, ty);
            let wide: Values = args.iter().map(|&arg| extend(b, stand_in, arg)).collect();
            let inst = inst.with_flags(inst.flags - Flags::CONTRACT);
            if inst.op == FCmp {
                return compute(b, inst, &wide);
            }
            let result = compute(b, inst.with_type(stand_in), &wide);
            truncate(b, ty, result, Rounding::NearestEven)
        }
        Minimum | Maximum => {
            let ordinary = renamed(b, if inst.op == Minimum { MinNum } else { MaxNum }, args);
            let (is_unordered, nan) = (b.fcmp(FloatPredicate::Uno, x, args[1]), b.float(ty, f64::NAN));
            if inst.flags.contains(Flags::NO_NANS) { ordinary } else { b.select(is_unordered, nan, ordinary) }
        }
        Round => {
            // Just under a half, so that only a true tie reaches the next whole number.
            let almost_half = b.constant(ty, fold::float_bits(ty, 0.5) - 1);
            let nudge = compute(b, Inst::new(CopySign, ty), &[almost_half, x]);
            let nudged = b.binary(FAdd, x, nudge);
            b.emit(Inst::new(Round, ty).with_imm(Rounding::TowardZero as u32), &[nudged])
        }
        // The back end names what it cannot do.
        _ => b.emit(inst, args),
    }
}

/// `FNeg`, `FAbs` or `CopySign` on the integers that hold the operands.
pub(super) fn change_sign_bits(b: &mut Builder, op: Op, args: &[Value; 2], signs: u64) -> Value {
    if op == Op::FNeg {
        return b.with_constant(Op::Xor, args[0], signs);
    }
    let magnitude = b.with_constant(Op::And, args[0], !signs);
    let sign = b.with_constant(Op::And, args[1], if op == Op::CopySign { signs } else { 0 });
    b.binary(Op::Or, magnitude, sign)
}

/// A 16-bit `fma` in `double`, where the product is exact. The sum is rounded to odd, by way of Knuth's exact error
/// of a sum, so that the last rounding is the only one that shows.
fn narrow_fma(b: &mut Builder, ty: Type, args: &[Value]) -> Value {
    let [x, y, addend] = [0, 1, 2].map(|position| extend(b, Type::F64, args[position]));
    let product = b.binary(Op::FMul, x, y);
    let sum = b.binary(Op::FAdd, product, addend);
    let addend_part = b.binary(Op::FSub, sum, product);
    let product_part = b.binary(Op::FSub, sum, addend_part);
    let errors = [b.binary(Op::FSub, product, product_part), b.binary(Op::FSub, addend, addend_part)];
    let (error, zero) = (b.binary(Op::FAdd, errors[0], errors[1]), b.float(Type::F64, 0.0));
    let is_inexact = b.fcmp(FloatPredicate::One, error, zero);
    let signs = [sum, error].map(|value| b.fcmp(FloatPredicate::Olt, value, zero));
    let signs_differ = b.binary(Op::Xor, signs[0], signs[1]);
    let overshoots = b.binary(Op::And, is_inexact, signs_differ);
    let odd = make_odd(b, sum, is_inexact, overshoots);
    truncate(b, ty, odd, Rounding::NearestEven)
}

/// Of the two floats around an exact value, the one whose last bit is set. `rounded` is one of the two, and
/// `overshoots` if it is the further from zero.
pub(super) fn make_odd(b: &mut Builder, rounded: Value, is_inexact: Value, overshoots: Value) -> Value {
    let bits = b.as_integer(rounded);
    let [sticky, excess] = [is_inexact, overshoots].map(|condition| b.constant_if(condition, b.ty(bits), 1));
    let toward_zero = b.binary(Op::Sub, bits, excess);
    let odd = b.binary(Op::Or, toward_zero, sticky);
    b.bitcast(b.ty(rounded), odd)
}

/// Without its sign, a float's bits rise through zero, subnormal, normal, infinite, signalling and quiet.
pub(super) fn is_in_class(b: &mut Builder, x: &Number, class: FloatClass) -> Value {
    let (bits, fraction) = (x.bits(), x.ty.fraction_bits());
    let infinity = ((1u128 << x.ty.exponent_bits()) - 1) << fraction;
    let starts = [0, 1, 1 << fraction, infinity, infinity + 1, infinity + (1 << (fraction - 1)), 1 << (bits - 1)];
    let wanted = |positions: [u32; 6]| positions.map(|position| class.bits() >> position & 1 != 0);
    let (positive, negative) = (wanted([6, 7, 8, 9, 0, 1]), wanted([5, 4, 3, 2, 0, 1]));
    let constant = |b: &mut Builder, value: u128| Number::constant_with(b, bits, |at| (value >> at) as u64);

    let x = x.as_integer(b);
    let magnitude = Number::mask(b, bits, bits - 1).binary(b, Op::And, &x);
    let sides = if positive == negative {
        vec![(magnitude, 0, positive)]
    } else {
        vec![(x.clone(), 0, positive), (x, starts[6], negative)]
    };
    let mut result = b.bool(false);
    for (tested, sign, wanted) in sides {
        for first in (0..6).filter(|&kind| wanted[kind] && (kind == 0 || !wanted[kind - 1])) {
            let end = (first..6).find(|&kind| !wanted[kind]).unwrap_or(6);
            let (start, length) = (constant(b, sign + starts[first]), constant(b, starts[end] - starts[first]));
            let is_within = tested.binary(b, Op::Sub, &start).compare(b, IntPredicate::Ult, &length);
            result = b.binary(Op::Or, result, is_within);
        }
    }
    result
}
