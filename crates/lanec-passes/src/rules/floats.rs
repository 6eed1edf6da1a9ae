//! Signs and exact conversions. Nothing here changes a result unless a flag allows it.

use lanec_ir::*;

use crate::builder::Builder;

pub(super) fn simplify(b: &mut Builder, inst: Inst, args: &[Value]) -> Option<Value> {
    let x = args[0];
    match (inst.op, b.op(x)) {
        (Op::FNeg, Op::FNeg) => Some(b.arg(x, 0)),
        (Op::FAbs, Op::FNeg | Op::FAbs) => Some(b.unary(Op::FAbs, b.arg(x, 0))),
        (Op::FpTrunc, Op::FpExt) => Some(b.arg(x, 0)).filter(|&narrow| b.ty(narrow) == inst.ty),
        (Op::FDiv, _) if !inst.ty.is_vector() => times_reciprocal(b, inst, x, args[1]),
        _ => None,
    }
}

/// `x / c` is `x * (1 / c)` when the reciprocal is exact, or when `arcp` allows.
fn times_reciprocal(b: &mut Builder, inst: Inst, x: Value, divisor: Value) -> Option<Value> {
    let bits = b.as_constant(divisor)?;
    let is_power_of_two = bits & low_mask(inst.ty.fraction_bits()) == 0;
    if !is_power_of_two && !inst.flags.contains(Flags::RECIPROCAL) {
        return None;
    }
    let reciprocal = fold::evaluate(inst, inst.ty, &[fold::float_bits(inst.ty, 1.0), bits])?;
    let reciprocal = b.constant(inst.ty, reciprocal);
    Some(b.emit(inst.with_op(Op::FMul), &[x, reciprocal]))
}
