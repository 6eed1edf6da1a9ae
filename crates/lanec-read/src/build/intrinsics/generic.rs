//! LLVM's target-independent intrinsics: each is an operation, is built from others, or means nothing on a GPU.

use lanec_ir::*;

use super::Callee::{self, Expanded, Family, Named, Plain};
use super::IntrinsicCall as Call;
use crate::build::{Builder, Values};

pub fn find(name: &str) -> Option<Callee> {
    // A constrained operation's rounding operand only describes the environment, and no GPU traps on a float.
    let name = name.strip_prefix("experimental.constrained.").or(name.strip_prefix("experimental.")).unwrap_or(name);
    if let Some(function) = MathFunction::from_name(name) {
        return Some(if function.takes_integer() {
            Family(scale, function as u32)
        } else {
            Plain(Op::Math, function as u32)
        });
    }
    if let Some(combiner) = name.strip_prefix("vector.reduce.") {
        let combiner = match combiner.trim_start_matches("v2.") {
            "fmin" => Op::MinNum,
            "fmax" => Op::MaxNum,
            "fminimum" => Op::Minimum,
            "fmaximum" => Op::Maximum,
            other @ ("add" | "mul" | "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax" | "fadd" | "fmul") => {
                operation(other)?
            }
            _ => return None,
        };
        return Some(Plain(Op::Reduce, combiner as u32));
    }
    Some(match name {
        "floor" => Plain(Op::Round, Rounding::Down as u32),
        "ceil" => Plain(Op::Round, Rounding::Up as u32),
        "trunc" => Plain(Op::Round, Rounding::TowardZero as u32),
        "round" => Plain(Op::Round, Rounding::NearestAway as u32),
        "rint" | "nearbyint" | "roundeven" => Plain(Op::Round, Rounding::NearestEven as u32),
        "lrint" | "llrint" => Family(round_to_integer, Rounding::NearestEven as u32),
        "lround" | "llround" => Family(round_to_integer, Rounding::NearestAway as u32),
        "abs" | "ctlz" | "cttz" => Family(with_edge_flag, operation(name)? as u32),
        "memcpy" | "memcpy.inline" => Family(fill_or_copy, Op::MemCpy as u32),
        "memmove" => Family(fill_or_copy, Op::MemMove as u32),
        "memset" | "memset.inline" => Family(fill_or_copy, Op::MemSet as u32),
        "masked.load" | "masked.gather" | "masked.expandload" => Family(masked_load, operation(name)? as u32),
        "masked.store" | "masked.scatter" | "masked.compressstore" => Family(masked_store, operation(name)? as u32),
        "scmp" => Family(three_way_compare, IntPredicate::Sgt as u32),
        "ucmp" => Family(three_way_compare, IntPredicate::Ugt as u32),
        "smul.fix" | "umul.fix" | "sdiv.fix" | "udiv.fix" | "smul.fix.sat" | "umul.fix.sat" | "sdiv.fix.sat"
        | "udiv.fix.sat" => {
            let traits = [name.starts_with('s'), name.contains("div"), name.ends_with("sat")];
            Family(fixed_point, traits.iter().rev().fold(0, |bits, &has| bits << 1 | u32::from(has)))
        }
        "is.fpclass" => Expanded(|b, call| {
            let [x, classes] = call.operands()?;
            let classes = b.body.as_constant(classes)? as u32 & FloatClass::all().bits();
            Some(b.push(Inst::new(Op::IsFloatClass, call.ty).with_imm(classes), &[x]))
        }),
        "fcmp" | "fcmps" => Expanded(|b, call| {
            Some(b.push(Inst::new(Op::FCmp, call.ty).with_imm(FloatPredicate::from_name(call.note)? as u32), call.args))
        }),
        "fptrunc.round" => Expanded(|b, call| {
            let rounding = Rounding::from_name(call.note.strip_prefix("round.")?)?;
            Some(b.push(Inst::new(Op::FpTrunc, call.ty).with_imm(rounding as u32), call.args))
        }),
        "convert.to.fp16" => Expanded(|b, call| {
            let half = b.emit(Op::FpTrunc, Type::F16, call.args);
            Some(b.emit(Op::Bitcast, call.ty, &[half]))
        }),
        "convert.from.fp16" => Expanded(|b, call| {
            let half = b.emit(Op::Bitcast, Type::F16, call.args);
            Some(b.emit(Op::FpExt, call.ty, &[half]))
        }),
        "sincos" => Expanded(|b, call| {
            let [x] = call.operands()?;
            let math = Inst::new(Op::Math, b.ty(x)).with_flags(call.flags);
            let both =
                [MathFunction::Sin, MathFunction::Cos].map(|function| b.push(math.with_imm(function as u32), &[x]));
            Some(b.emit(Op::Build, call.ty, &both))
        }),
        "modf" => Expanded(split_fraction),
        "ptrmask" => Expanded(mask_pointer),
        "va_copy" => Expanded(|b, call| {
            let [to, from] = call.operands()?;
            let pointer = Type::pointer(AddressSpace::GENERIC);
            let access = Access::aligned(b.module.types.align(pointer));
            let list = b.push(Inst::new(Op::Load, pointer).with_access(access), &[from]);
            Some(b.push(Inst::new(Op::Store, Type::VOID).with_access(access), &[to, list]))
        }),
        "objectsize" => Expanded(|b, call| {
            let wants_least = b.body.as_constant(*call.args.get(1)?)? != 0;
            Some(b.int(call.ty, if wants_least { 0 } else { -1 }))
        }),
        "is.constant" => Expanded(|b, call| {
            let is_constant = b.body.as_constant(*call.args.first()?).is_some();
            Some(b.int(call.ty, is_constant.into()))
        }),
        "allow.runtime.check" | "allow.ubsan.check" | "widenable.condition" => {
            Expanded(|b, call| Some(b.int(call.ty, 1)))
        }
        // Nothing here changes the rounding from nearest, whose number is 1.
        "get.rounding" => Expanded(|b, call| Some(b.int(call.ty, 1))),
        "clmul" => Expanded(carryless_product),
        "returnaddress" | "frameaddress" => Expanded(|b, call| Some(b.body.zero(call.ty))),
        "ubsantrap" => Expanded(|b, _| Some(b.emit(Op::Trap, Type::VOID, &[]))),
        "expect"
        | "expect.with.probability"
        | "ssa.copy"
        | "annotation"
        | "ptr.annotation"
        | "arithmetic.fence"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "preserve.static.offset" => Expanded(|_, call| call.args.first().copied()),
        "lifetime.start" | "lifetime.end" | "invariant.start" | "invariant.end" | "noalias.scope.decl" | "va_end"
        | "donothing" | "sideeffect" | "pseudoprobe" | "var.annotation" | "fake.use" | "prefetch" | "dbg.value"
        | "dbg.declare" | "dbg.addr" | "dbg.assign" | "dbg.label" | "convergence.entry" | "convergence.anchor"
        | "convergence.loop" => {
            Expanded(|b, call| Some(if call.ty == Type::VOID { Value::NONE } else { b.body.undef(call.ty) }))
        }
        "read_register" | "read_volatile_register" => Named("read_register"),
        "write_register" => Named("write_register"),
        _ => {
            let is_plain = |op: &Op| {
                use Op::*;
                (SMin..=Canonicalize).contains(op)
                    || matches!(op, Frexp | FpTrunc | FpExt | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp)
                    || matches!(op, VaStart | StackSave | StackRestore | Assume | Trap)
            };
            return operation(name).filter(is_plain).map(|op| Plain(op, 0)).or_else(|| super::lanes::find(name));
        }
    })
}

fn operation(name: &str) -> Option<Op> {
    (Op::Add as u32..Op::Call as u32).map(Op::from_imm).find(|op| op.name() == name)
}

fn with_edge_flag(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let [x, edge_is_poison] = call.operands()?;
    let flags = if b.body.as_constant(edge_is_poison)? != 0 { Flags::EDGE_IS_POISON } else { Flags::empty() };
    Some(b.push(Inst::new(Op::from_imm(op), call.ty).with_flags(flags), &[x]))
}

/// `powi` and `ldexp`, whose integer operand may be one for all lanes.
fn scale(b: &mut Builder, call: &Call, function: u32) -> Option<Value> {
    let [x, power] = call.operands()?;
    let power = b.ty(power).is_int().then(|| b.splat(call.ty, power))?;
    Some(b.push(Inst::new(Op::Math, call.ty).with_imm(function).with_flags(call.flags), &[x, power]))
}

fn round_to_integer(b: &mut Builder, call: &Call, rounding: u32) -> Option<Value> {
    let [x] = call.operands()?;
    let whole = b.push(Inst::new(Op::Round, b.ty(x)).with_imm(rounding), &[x]);
    // Out of range the result is unspecified, but not poison.
    let integer = b.emit(Op::FpToSi, call.ty, &[whole]);
    Some(b.emit(Op::Freeze, call.ty, &[integer]))
}

fn split_fraction(b: &mut Builder, call: &Call) -> Option<Value> {
    let [x] = call.operands()?;
    let ty = b.ty(x);
    let whole = b.push(Inst::new(Op::Round, ty).with_imm(Rounding::TowardZero as u32), &[x]);
    let equal = Inst::new(Op::FCmp, ty.with_element(Type::I1)).with_imm(FloatPredicate::Oeq as u32);
    // An infinity is all whole, but less itself it is a NaN.
    let (is_whole, difference, zero) = (b.push(equal, &[x, whole]), b.binary(Op::FSub, x, whole), b.body.zero(ty));
    let magnitude = b.select(is_whole, zero, difference);
    let fraction = b.binary(Op::CopySign, magnitude, x);
    Some(b.emit(Op::Build, call.ty, &[fraction, whole]))
}

/// Moves the pointer down by the bits that are cleared, so that it is still seen to come from the same object.
fn mask_pointer(b: &mut Builder, call: &Call) -> Option<Value> {
    let [pointer, mask] = call.operands().filter(|_| call.ty.is_pointer())?;
    let ty = b.module.types.index_type(call.ty);
    let (address, mask) = (b.emit(Op::PtrToInt, ty, &[pointer]), b.resize(mask, ty.element(), Op::ZExt));
    let masked = b.binary(Op::And, address, mask);
    let offset = b.binary(Op::Sub, masked, address);
    Some(b.binary(Op::PtrAdd, pointer, offset))
}

fn three_way_compare(b: &mut Builder, call: &Call, greater: u32) -> Option<Value> {
    let [x, y] = call.operands()?;
    let [above, below] = [(x, y), (y, x)].map(|(x, y)| {
        let holds = b.compare(IntPredicate::from_imm(greater), x, y);
        b.emit(Op::ZExt, call.ty, &[holds])
    });
    Some(b.binary(Op::Sub, above, below))
}

fn carryless_product(b: &mut Builder, call: &Call) -> Option<Value> {
    let [mut x, y] = call.operands().filter(|_| call.ty.is_int())?;
    let (zero, one) = (b.int(call.ty, 0), b.int(call.ty, 1));
    let (mut product, mut bit) = (zero, one);
    for position in 0..call.ty.element_bits() {
        if position != 0 {
            (x, bit) = (b.binary(Op::Shl, x, one), b.binary(Op::Shl, bit, one));
        }
        let tested = b.binary(Op::And, y, bit);
        let is_set = b.compare(IntPredicate::Ne, tested, zero);
        let term = b.select(is_set, x, zero);
        product = b.binary(Op::Xor, product, term);
    }
    Some(product)
}

/// Works at twice the width, where nothing overflows.
fn fixed_point(b: &mut Builder, call: &Call, traits: u32) -> Option<Value> {
    let [signed, divides, saturates] = [1, 2, 4].map(|bit| traits & bit != 0);
    let [x, y, scale] = call.operands()?;
    let bits = Some(call.ty.element_bits()).filter(|&bits| call.ty.is_int() && 2 * bits <= Type::MAX_LANE_PAYLOAD)?;
    let wide = call.ty.with_element(Type::int(2 * bits));
    let (extend, divide, shift) = if signed { (Op::SExt, Op::SDiv, Op::AShr) } else { (Op::ZExt, Op::UDiv, Op::LShr) };
    let [x, y] = [x, y].map(|operand| b.emit(extend, wide, &[operand]));
    let scale = b.int(wide, b.body.as_signed(scale)?);
    let ([first, second], [inner, outer]) =
        if divides { ([Op::Shl, divide], [scale, y]) } else { ([Op::Mul, shift], [y, scale]) };
    let partial = b.binary(first, x, inner);
    let mut result = b.binary(second, partial, outer);
    if saturates {
        let (ones, spare) = (b.int(wide, -1), b.int(wide, (bits + u32::from(signed)).into()));
        let most = b.binary(Op::LShr, ones, spare);
        result = b.binary(if signed { Op::SMin } else { Op::UMin }, result, most);
        if signed {
            let least = b.binary(Op::Xor, most, ones);
            result = b.binary(Op::SMax, result, least);
        }
    }
    Some(b.emit(Op::Trunc, call.ty, &[result]))
}

fn fill_or_copy(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let (volatile, [to_align, from_align]) = match *call.args {
        [_, _, _, volatile] => (volatile, [call.align(0), call.align(1)]),
        [_, _, _, align, volatile] => (volatile, [Align::at_least(b.body.as_constant(align)?); 2]),
        _ => return None,
    };
    let access =
        Access::aligned(to_align).with_source_align(from_align).with_volatile(b.body.as_constant(volatile)? != 0);
    Some(b.push(Inst::new(Op::from_imm(op), Type::VOID).with_access(access), &call.args[..3]))
}

/// A masked access without its alignment, which is an operand before LLVM 22 and an attribute since.
fn split_alignment(b: &Builder, call: &Call, pointer: usize) -> Option<([Value; 3], Access)> {
    let mut args = Values::from(call.args);
    let align = match args.len() {
        4 => Align::at_least(b.body.as_constant(args.remove(pointer + 1))?),
        3 => call.align(pointer),
        _ => return None,
    };
    Some((args[..].try_into().ok()?, Access::aligned(align)))
}

fn masked_load(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let (args, access) = split_alignment(b, call, 0)?;
    Some(b.push(Inst::new(Op::from_imm(op), call.ty).with_access(access), &args))
}

fn masked_store(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let ([vector, pointer, mask], access) = split_alignment(b, call, 1)?;
    Some(b.push(Inst::new(Op::from_imm(op), Type::VOID).with_access(access), &[pointer, vector, mask]))
}
