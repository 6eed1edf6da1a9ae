//! Constant offsets and address spaces.
//!
//! Addresses are brought to the form `cast(base + variable + constant)`. Neighbouring accesses then share all but the
//! constant, which the access itself adds, and an access through the cast uses the specific space instead.

use lanec_ir::*;

use crate::builder::Builder;

/// How many instructions deep an offset is searched for its constant.
const DEPTH: u32 = 8;

/// The pointer into a specific space that a generic one was cast from.
#[inline]
fn uncast(b: &Builder, pointer: Value) -> Option<Value> {
    let [inner] = b.matches(pointer, Op::AddrSpaceCast)?;
    (b.ty(pointer).address_space() == AddressSpace::GENERIC).then_some(inner)
}

/// Two generic pointers as they were before their casts, if those were from the same space.
#[inline]
pub(super) fn in_one_space(b: &Builder, x: Value, y: Value) -> Option<[Value; 2]> {
    Some([uncast(b, x)?, uncast(b, y)?]).filter(|&[x, y]| b.ty(x) == b.ty(y))
}

/// Gives an access the most specific space and the greatest alignment that its pointer is known to have.
#[inline]
pub(super) fn sharpen_access(b: &Builder, inst: &mut Inst, pointer: &mut Value) {
    let access = inst.access();
    if let Some(specific) = uncast(b, *pointer) {
        let allowed = match b.ty(specific).address_space() {
            AddressSpace::GLOBAL | AddressSpace::SHARED | AddressSpace::CLUSTER => true,
            AddressSpace::PRIVATE => matches!(inst.op, Op::Load | Op::Store),
            AddressSpace::CONSTANT | AddressSpace::PARAM => inst.op == Op::Load,
            _ => false,
        };
        *pointer = if allowed { specific } else { *pointer };
    }
    *inst = inst.with_access(access.with_align(access.align().max(b.alignment(*pointer))));
}

pub(super) fn cast(b: &mut Builder, ty: Type, pointer: Value) -> Option<Value> {
    if b.ty(pointer) == ty {
        return Some(pointer);
    }
    // A kernel's pointer that was cast to global memory and back stays so: that is how its space is known.
    uncast(b, pointer).filter(|&specific| b.ty(specific) == ty)
}

pub(super) fn is_private(b: &mut Builder, pointer: Value) -> Option<Value> {
    let space = b.ty(uncast(b, pointer)?).address_space();
    Some(b.bool(space == AddressSpace::PRIVATE))
}

pub(super) fn add(b: &mut Builder, base: Value, offset: Value) -> Option<Value> {
    if b.as_constant(offset) == Some(0) {
        return Some(base);
    }
    if let Some(specific) = uncast(b, base) {
        let moved = b.advance(specific, offset);
        return Some(b.cast_space(AddressSpace::GENERIC, moved));
    }
    let (root, before) = b.base_and_offset(base);
    if let Some(constant) = b.as_signed(offset) {
        return (root != base).then(|| b.offset(root, before.wrapping_add(constant)));
    }
    let within = constant_term(b, offset, None, DEPTH);
    let total = before.wrapping_add(within);
    if before == 0 && within == 0 || i32::try_from(total).is_err() {
        return None;
    }
    let variable = if within == 0 { offset } else { without_constant(b, offset, None, DEPTH) };
    let moved = b.binary(Op::PtrAdd, root, variable);
    Some(b.offset(moved, total))
}

/// How a 32-bit part of an offset is widened on its way out, if it is: `Some(true)` for by sign.
type Widening = Option<bool>;

/// One step of taking an offset apart. Widening distributes over a step only if that cannot wrap.
enum Term {
    Constant(i64),
    Sum(Op, Value, Value),
    Scaled(Value, i64, Widening),
    Widened(Value, bool),
    /// `x ^ (flipped | added)`, where no bit of `added` can be set in `x`.
    Toggled {
        x: Value,
        flipped: u64,
        added: u64,
    },
    Opaque,
}

fn term(b: &Builder, value: Value, widening: Widening, depth: u32) -> Term {
    let inst = b[value];
    let constant =
        |value| if widening == Some(false) { b.as_constant(value).map(|bits| bits as i64) } else { b.as_signed(value) };
    let known = |position| b.known(b.arg(value, position));
    let cannot_wrap = |bits_needed: u32| match widening {
        None => true,
        Some(_) if bits_needed < 32 => true,
        Some(true) => inst.flags.contains(Flags::NO_SIGNED_WRAP),
        Some(false) => inst.flags.contains(Flags::NO_UNSIGNED_WRAP),
    };
    match (inst.op, b.args(value)) {
        (Op::Const, _) => constant(value).map_or(Term::Opaque, Term::Constant),
        _ if depth == 0 => Term::Opaque,
        (Op::Add, &[x, y]) if cannot_wrap(known(0).unsigned_bits().max(known(1).unsigned_bits()) + 1) => {
            Term::Sum(Op::Add, x, y)
        }
        (Op::Sub, &[x, y]) if cannot_wrap(32) => Term::Sum(Op::Sub, x, y),
        (Op::Or | Op::Xor, &[x, y]) if inst.flags.contains(Flags::DISJOINT) || known(0).max() & known(1).max() == 0 => {
            Term::Sum(Op::Add, x, y)
        }
        (Op::Xor, &[x, y]) => match constant(y) {
            Some(mask) if mask > 0 => {
                let added = mask as u64 & known(0).zeros;
                Term::Toggled { x, flipped: mask as u64 ^ added, added }
            }
            _ => Term::Opaque,
        },
        (Op::Shl, &[x, y]) => match b.as_constant(y) {
            Some(count @ ..31) if cannot_wrap(known(0).unsigned_bits() + count as u32) => {
                Term::Scaled(x, 1 << count, widening)
            }
            _ => Term::Opaque,
        },
        (Op::Mul, &[x, y]) if cannot_wrap(known(0).unsigned_bits() + known(1).unsigned_bits()) => {
            constant(y).map_or(Term::Opaque, |factor| Term::Scaled(x, factor, widening))
        }
        (Op::UMulWide, &[x, y]) => {
            b.as_constant(y).map_or(Term::Opaque, |factor| Term::Scaled(x, factor as i64, Some(false)))
        }
        (Op::SMulWide, &[x, y]) => b.as_signed(y).map_or(Term::Opaque, |factor| Term::Scaled(x, factor, Some(true))),
        (Op::ZExt | Op::SExt, &[x]) => Term::Widened(x, inst.op == Op::SExt),
        _ => Term::Opaque,
    }
}

/// How deep each operand of a sum is searched. A chain of sums goes on in the newer one.
fn shares(b: &Builder, x: Value, y: Value, depth: u32) -> [u32; 2] {
    if y > x && b.op(y) == Op::Add { [depth / 2, depth - 1] } else { [depth - 1, depth / 2] }
}

/// The constant that can be taken out of an offset.
fn constant_term(b: &Builder, value: Value, widening: Widening, depth: u32) -> i64 {
    match term(b, value, widening, depth) {
        Term::Constant(constant) => constant,
        Term::Sum(op, x, y) => {
            let [first, second] = shares(b, x, y, depth);
            let (left, right) = (constant_term(b, x, widening, first), constant_term(b, y, widening, second));
            if op == Op::Add { left.wrapping_add(right) } else { left.wrapping_sub(right) }
        }
        Term::Scaled(x, factor, widening) => constant_term(b, x, widening, depth - 1).wrapping_mul(factor),
        Term::Widened(x, signed) => constant_term(b, x, Some(signed), depth - 1),
        Term::Toggled { added, .. } => added as i64,
        Term::Opaque => 0,
    }
}

/// What is left of an offset without its [`constant_term`], already widened.
fn without_constant(b: &mut Builder, value: Value, widening: Widening, depth: u32) -> Value {
    let widen = |b: &mut Builder, value| widening.map_or(value, |signed| b.resize(Type::I64, value, signed));
    if constant_term(b, value, widening, depth) == 0 {
        return widen(b, value);
    }
    match term(b, value, widening, depth) {
        Term::Sum(op, x, y) => {
            let [first, second] = shares(b, x, y, depth);
            let (left, right) = (without_constant(b, x, widening, first), without_constant(b, y, widening, second));
            // Parts that share no bit still share none without their constants, and join more cheaply so.
            let is_disjoint = op == Op::Add
                && b.op(value) != Op::Add
                && [(x, left), (y, right)].iter().all(|&(old, new)| is_subset(b, old, new));
            b.emit(Inst::new(if is_disjoint { Op::Or } else { op }, b.ty(left)), &[left, right])
        }
        Term::Scaled(x, factor, widening) => {
            let rest = without_constant(b, x, widening, depth - 1);
            b.with_constant(Op::Mul, rest, factor as u64)
        }
        Term::Widened(x, signed) => without_constant(b, x, Some(signed), depth - 1),
        Term::Toggled { x, flipped, .. } => {
            let rest = b.with_constant(Op::Xor, x, flipped);
            widen(b, rest)
        }
        Term::Constant(_) | Term::Opaque => b.constant(if widening.is_some() { Type::I64 } else { b.ty(value) }, 0),
    }
}

/// Whether `part` is `whole` with at most some constant bits cleared, apart from being widened.
fn is_subset(b: &Builder, whole: Value, part: Value) -> bool {
    let part =
        if b.width(part) > b.width(whole) && matches!(b.op(part), Op::ZExt | Op::SExt) { b.arg(part, 0) } else { part };
    part == whole || b.matches_constant(whole, Op::Or).is_some_and(|(rest, _)| rest == part)
}

/// A load from a constant's initialiser is a constant.
pub(super) fn load_constant(b: &mut Builder, inst: Inst, pointer: Value) -> Option<Value> {
    let (base, offset) = b.base_and_offset(pointer);
    let (module, id, access) = (b.cx.module, b.as_global(base)?, inst.access());
    let variable = module.variable(id).filter(|variable| variable.is_constant && !variable.externally_initialized)?;
    let initializer = variable.initializer.as_ref().filter(|initializer| initializer.relocations.is_empty())?;
    if !access.is_plain() || module.globals[id].linkage.is_replaceable() {
        return None;
    }
    let bytes = if access.narrow_bytes() == 0 { module.types.bits(inst.ty) / 8 } else { access.narrow_bytes() };
    let stored = initializer.bytes.iter().skip(usize::try_from(offset).ok()?).take(bytes as usize);
    let bits = stored.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    Some(b.constant(inst.ty, if access.signed() { sign_extend(bits, 8 * bytes) as u64 } else { bits }))
}
