#![doc = include_str!("README.md")]

mod arithmetic;
mod bitwise;
mod bytes;
mod choice;
mod division;
mod floats;
mod pointers;
mod registers;

use lanec_ir::*;

use crate::builder::Builder;

/// Puts an instruction's operands in the form that the rules expect.
#[inline]
pub(crate) fn canonicalise(b: &mut Builder, inst: &mut Inst, args: &mut [Value]) {
    use Op::*;
    match inst.op {
        Load | Store | AtomicRmw | CmpXchg => return pointers::sharpen_access(b, inst, &mut args[0]),
        Concat | Half | Bitcast | Permute | Select | Call | Intrinsic | InlineAsm => return,
        _ => {}
    }
    // Each use of `undef` may take any value, and zero leaves nothing to compute.
    for arg in args.iter_mut() {
        if b.op(*arg) == Undef {
            *arg = b.constant(b.ty(*arg), 0);
        }
    }
    let rank = |value: Value| (b.op(value) == Const, value);
    if (inst.op.is_commutative() || matches!(inst.op, ICmp | FCmp)) && rank(args[0]) > rank(args[1]) {
        args.swap(0, 1);
        match inst.op {
            ICmp => inst.imm = inst.int_predicate().swapped() as u32,
            FCmp => inst.imm = inst.float_predicate().swapped() as u32,
            _ => {}
        }
    }
}

/// A simpler value for an instruction, if there is one.
#[inline]
pub(crate) fn simplify(b: &mut Builder, inst: Inst, args: &[Value]) -> Option<Value> {
    use Op::*;
    if let Some(bits) = constant(b, inst, args) {
        return Some(b.constant(inst.ty, bits));
    }
    let simpler = match (inst.op, args) {
        (Bitcast, &[x]) => registers::bitcast(b, inst.ty, x),
        (Half, &[x]) => registers::half(b, inst, x),
        (Concat, &[low, high]) => registers::concat(b, inst.ty, low, high),
        (Select, &[condition, yes, no]) => choice::select(b, condition, yes, no),
        (Freeze, &[x]) => b.op(x).is_leaf().then_some(x),
        (FNeg | FAbs | FpTrunc | FDiv, _) => floats::simplify(b, inst, args),
        _ if inst.ty.is_vector() => None,
        (Add, &[x, y]) => arithmetic::add(b, inst, x, y),
        (Sub, &[x, y]) => arithmetic::subtract(b, inst, x, y),
        (Mul, &[x, y]) => arithmetic::multiply(b, inst, x, y),
        (UMulWide | SMulWide, &[x, y]) => arithmetic::multiply_wide(b, inst, x, y),
        (UMulHigh, &[x, y]) => arithmetic::multiply_high(b, x, y),
        (UMin | UMax | SMin | SMax, &[x, y]) => arithmetic::extreme(b, inst.op, x, y),
        (UDiv | URem | SDiv | SRem, &[x, y]) => division::simplify(b, inst, x, y),
        (And, &[x, y]) => bitwise::and(b, x, y),
        (Or, &[x, y]) => bitwise::or(b, x, y),
        (Xor, &[x, y]) => bitwise::xor(b, x, y),
        (Shl | LShr | AShr, &[x, amount]) => bitwise::shift(b, inst, x, amount),
        (SignExtendLow, &[x]) => bitwise::sign_extend_low(b, x, inst.imm),
        (Bounded, &[x]) => (b.known(x).unsigned_bits() <= inst.imm).then_some(x),
        (Permute, &[first, second]) => bytes::permute(b, Selector::from_imm(inst.imm), first, second),
        (ICmp, &[x, y]) => choice::compare(b, inst.int_predicate(), x, y),
        (ZExt | SExt, &[x]) => registers::extend(b, inst.op, x),
        (PtrAdd, &[base, offset]) => pointers::add(b, base, offset),
        (AddrSpaceCast, &[pointer]) => pointers::cast(b, inst.ty, pointer),
        (IsPrivate, &[pointer]) => pointers::is_private(b, pointer),
        (Load, &[pointer]) => pointers::load_constant(b, inst, pointer),
        _ => None,
    };
    simpler.or_else(|| registers::narrow(b, inst, args))
}

#[inline]
fn constant(b: &Builder, inst: Inst, args: &[Value]) -> Option<u64> {
    let mut bits = [0; 3];
    let bits = bits.get_mut(..args.len())?;
    for (slot, &arg) in bits.iter_mut().zip(args) {
        *slot = b.as_constant(arg)?;
    }
    fold::evaluate(inst, b.ty(*args.first()?), bits)
}
