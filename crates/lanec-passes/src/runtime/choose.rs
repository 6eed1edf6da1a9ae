//! Which instructions need a helper, and which helper each one gets.

use lanec_ir::*;

use super::emitter::{Emitter, Values};
use super::library::Topic;
use crate::Target;

/// The most that the exponent of `ldexp` needs to be: more than spans any float's range.
const EXPONENT_LIMIT: u32 = 1 << 20;

#[inline]
pub fn needs_helper<'v>(
    target: &dyn Target,
    types: &Types,
    body: &Body,
    inst: Inst,
    args: impl FnOnce() -> &'v [Value],
) -> bool {
    use Op::*;
    let is_quad = |ty: Type| ty.kind() == Kind::Fp128;
    match inst.op {
        FRem => true,
        Frexp => {
            let exponent = types.member(inst.ty, 1).map(|(ty, _)| ty.element());
            exponent != Some(Type::I32) || !target.supports(inst, body.ty(args()[0]).element())
        }
        UDiv | SDiv | URem | SRem => inst.ty.element_bits() > 64 && !is_power_of_two(body, args()[1]),
        Math => !is_in_hardware(target, body, inst, args()),
        FNeg | FAbs | CopySign => false,
        FCmp | FpTrunc | FpToSi | FpToUi | FpToSiSat | FpToUiSat => is_quad(body.ty(args()[0])),
        AtomicRmw => is_quad(inst.ty) && inst.access().rmw_op().is_float(),
        FpExt | SiToFp | UiToFp | Reduce => is_quad(inst.ty),
        op => is_quad(inst.ty) && matches!(op.shape(), Shape::Float(_)),
    }
}

fn is_power_of_two(body: &Body, value: Value) -> bool {
    let ones = |&limb: &Value| body.payload(limb).count_ones();
    body.op(value) == Op::ConstParts
        && !body.ty(value).is_vector()
        && body.args(value).iter().map(ones).sum::<u32>() == 1
}

/// Legalisation takes a `half` function of one operand through `float`.
fn is_in_hardware(target: &dyn Target, body: &Body, inst: Inst, args: &[Value]) -> bool {
    let ty = if inst.ty.element() == Type::F16 && args.len() == 1 { Type::F32 } else { inst.ty.element() };
    let has_plain_exponent = args[1..].iter().all(|&exponent| body.ty(exponent).element() == Type::I32);
    has_plain_exponent && target.supports(inst.with_type(ty), ty)
}

/// What an instruction that needs a helper comes to.
pub fn replace(e: &mut Emitter, inst: Inst, args: &[Value]) -> Result<Value> {
    let operand = e.body.ty(args[0]);
    match inst.op {
        Op::AtomicRmw => bail!("atomic arithmetic on fp128 is not supported"),
        Op::Reduce => reduce(e, inst, args),
        Op::Frexp => frexp(e, inst, args[0]),
        _ if operand.is_vector() => {
            let lanes = (0..operand.lanes()).map(|position| {
                let args: Values = args.iter().map(|&arg| lane(e, arg, position)).collect();
                e.emit(inst.with_type(inst.ty.element()), &args)
            });
            let lanes: Values = lanes.collect::<Result<_>>()?;
            Ok(e.push(Inst::new(Op::Build, inst.ty), &lanes))
        }
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => divide(e, inst, args),
        Op::FRem | Op::Math if inst.ty.element_bits() == 16 => {
            let args: Values = args.iter().map(|&arg| widened(e, arg)).collect();
            let wide = e.emit(inst.with_type(e.body.ty(args[0])), &args)?;
            Ok(e.push(Inst::new(Op::FpTrunc, inst.ty), &[wide]))
        }
        Op::FRem => e.helper(Topic::Exact, inst.ty, "frem", args),
        Op::Math => math(e, inst, args),
        _ => quad(e, inst, args),
    }
}

fn lane(e: &mut Emitter, vector: Value, position: u32) -> Value {
    let ty = e.body.ty(vector);
    if !ty.is_vector() {
        return vector;
    }
    if e.body.op(vector) == Op::ConstParts {
        return e.body.arg(vector, position as usize);
    }
    let index = e.i32(position);
    e.push(Inst::new(Op::ExtractElement, ty.element()), &[vector, index])
}

/// A 16-bit float in the type that stands in for it; anything else as it is.
fn widened(e: &mut Emitter, x: Value) -> Value {
    match e.body.ty(x) {
        Type::F16 => e.push(Inst::new(Op::FpExt, Type::F32), &[x]),
        Type::BF16 => e.push(Inst::new(Op::FpExt, e.bfloat_stand_in), &[x]),
        _ => x,
    }
}

fn reduce(e: &mut Emitter, inst: Inst, args: &[Value]) -> Result<Value> {
    let (vector, start) = (args[args.len() - 1], &args[..args.len() - 1]);
    let mut terms = Values::from(start);
    terms.extend((0..e.body.ty(vector).lanes()).map(|position| lane(e, vector, position)));
    terms[1..].iter().try_fold(terms[0], |sum, &term| e.emit(Inst::new(Op::from_imm(inst.imm), inst.ty), &[sum, term]))
}

fn frexp(e: &mut Emitter, inst: Inst, x: Value) -> Result<Value> {
    let types = [0, 1].map(|index| e.module.types.member(inst.ty, index).map_or(Type::VOID, |(ty, _)| ty));
    let mut members = [Values::new(), Values::new()];
    for position in 0..types[0].lanes() {
        let narrow = lane(e, x, position);
        let x = widened(e, narrow);
        let both = e.helper(Topic::Exact, e.body.ty(x), "frexp", &[x])?;
        let (fraction, exponent) = (e.member(both, 0), e.member(both, 1));
        members[0].push(if x == narrow {
            fraction
        } else {
            e.push(Inst::new(Op::FpTrunc, types[0].element()), &[fraction])
        });
        members[1].push(e.resize(exponent, types[1].element(), Op::SExt));
    }
    let members = [0, 1].map(|index| match types[index] {
        ty if ty.is_vector() => e.push(Inst::new(Op::Build, ty), &members[index]),
        _ => members[index][0],
    });
    Ok(e.push(Inst::new(Op::Build, inst.ty), &members))
}

fn divide(e: &mut Emitter, inst: Inst, args: &[Value]) -> Result<Value> {
    let wide = Type::int(inst.ty.element_bits().next_multiple_of(64));
    let (name, extend) = if matches!(inst.op, Op::SDiv | Op::SRem) {
        ("divide_signed", Op::SExt)
    } else {
        ("divide_unsigned", Op::ZExt)
    };
    let args = [args[0], args[1]].map(|arg| e.resize(arg, wide, extend));
    let both = e.helper(Topic::Division, wide, name, &args)?;
    let result = e.member(both, matches!(inst.op, Op::URem | Op::SRem).into());
    Ok(e.resize(result, inst.ty, extend))
}

fn math(e: &mut Emitter, inst: Inst, args: &[Value]) -> Result<Value> {
    use MathFunction::*;
    let (function, ty) = (MathFunction::from_imm(inst.imm), inst.ty);
    let may_approximate = ty == Type::F32 && inst.flags.contains(Flags::APPROXIMATE);
    let (topic, name) = match function {
        Ldexp => {
            let exponent = clamped(e, args[1], EXPONENT_LIMIT);
            return e.helper(Topic::Exact, ty, "ldexp", &[args[0], exponent]);
        }
        Powi if let Some(exponent) = e.body.as_signed(args[1]) => return constant_power(e, inst, args[0], exponent),
        _ if ty == Type::F128 => bail!("`llvm.{}` is not supported on fp128", function.name()),
        Powi => {
            let exponent = e.resize(args[1], Type::I32, Op::SExt);
            return e.helper(Topic::Exponential, ty, "powi", &[args[0], exponent]);
        }
        Exp if may_approximate => (Topic::Exponential, "approximate_exp"),
        Exp10 if may_approximate => (Topic::Exponential, "approximate_exp10"),
        Log if may_approximate => (Topic::Exponential, "approximate_log"),
        Log10 if may_approximate => (Topic::Exponential, "approximate_log10"),
        Pow if may_approximate => (Topic::Exponential, "approximate_pow"),
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 => (Topic::Circular, function.name()),
        _ => (Topic::Exponential, function.name()),
    };
    e.helper(topic, ty, name, args)
}

/// A signed integer of any width as an `i32` of at most this size.
fn clamped(e: &mut Emitter, value: Value, limit: u32) -> Value {
    let ty = Type::int(e.body.ty(value).element_bits().max(32));
    let mut value = e.resize(value, ty, Op::SExt);
    for (op, bound) in [(Op::SMin, limit), (Op::SMax, limit.wrapping_neg())] {
        let bound = e.i32(bound);
        let bound = e.resize(bound, ty, Op::SExt);
        value = e.push(Inst::new(op, ty), &[value, bound]);
    }
    e.resize(value, Type::I32, Op::SExt)
}

/// By repeated squaring, which is what `powi` allows.
fn constant_power(e: &mut Emitter, inst: Inst, x: Value, exponent: i64) -> Result<Value> {
    let (ty, size) = (inst.ty, exponent.unsigned_abs());
    let one = u128::from(low_mask(ty.exponent_bits() - 1)) << ty.fraction_bits();
    let one = e.body.wide_constant(ty, &[one as u64, (one >> 64) as u64]);
    let Some(highest) = size.checked_ilog2() else { return Ok(one) };
    let (multiply, mut power) = (Inst::new(Op::FMul, ty).with_flags(inst.flags), x);
    for bit in (0..highest).rev() {
        power = e.emit(multiply, &[power, power])?;
        if size >> bit & 1 != 0 {
            power = e.emit(multiply, &[power, x])?;
        }
    }
    if exponent < 0 { e.emit(multiply.with_op(Op::FDiv), &[one, power]) } else { Ok(power) }
}

/// Arithmetic, comparison and conversion of `fp128`.
fn quad(e: &mut Emitter, inst: Inst, args: &[Value]) -> Result<Value> {
    use Op::*;
    let (x, immediate, mut args) = (args[0], e.i32(inst.imm), Values::from(args));
    // Wider than any significand that the helpers work on, and than the integer.
    let roomy = |ty: Type| Type::int((ty.element_bits() + 1).next_multiple_of(64).max(320));
    let name = match inst.op {
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
            args.extend(
                [matches!(inst.op, MaxNum | Maximum | MaximumNum), matches!(inst.op, Minimum | Maximum)]
                    .map(|flag| e.bool(flag)),
            );
            "extreme"
        }
        FCmp | Round => {
            args.push(immediate);
            inst.op.name()
        }
        FpExt => {
            args[0] = if e.body.ty(x) == Type::F64 { x } else { e.push(Inst::new(FpExt, Type::F64), &[x]) };
            "extend"
        }
        FpTrunc => {
            args.extend([inst.ty.fraction_bits(), inst.ty.exponent_bits(), inst.imm].map(|number| e.i32(number)));
            let bits = e.helper(Topic::Quad, Type::F128, "truncate", &args)?;
            let bits = e.resize(bits, Type::int(inst.ty.element_bits()), ZExt);
            return Ok(e.push(Inst::new(Bitcast, inst.ty), &[bits]));
        }
        SiToFp | UiToFp => {
            let wide = e.resize(x, roomy(e.body.ty(x)), if inst.op == SiToFp { SExt } else { ZExt });
            return e.helper(Topic::QuadInteger, e.body.ty(wide), "from_integer", &[wide, immediate]);
        }
        FpToSi | FpToUi | FpToSiSat | FpToUiSat => {
            let signed = matches!(inst.op, FpToSi | FpToSiSat);
            args.extend([e.i32(inst.ty.element_bits() - u32::from(signed)), e.bool(signed)]);
            let wide = e.helper(Topic::QuadInteger, roomy(inst.ty), "to_integer", &args)?;
            return Ok(e.resize(wide, inst.ty, ZExt));
        }
        op => op.name(),
    };
    e.helper(Topic::Quad, Type::F128, name, &args)
}
