//! The few shapes of several IR instructions that one PTX instruction covers. ptxas finds most others itself.

use lanec_ir::*;

use super::Printer;
use crate::target::Requirement;

pub(super) const CONVERT_PAIR: Requirement = Requirement::new(80, 70);

/// What an instruction reads in place of its own first operands.
#[derive(Clone, Copy)]
pub(super) enum Pattern {
    /// An access at a constant offset from a base.
    Address(Value, i32),
    /// Two `float`s, low then high, rounded into one register.
    ConvertPair([Value; 2]),
    /// A conversion to float of the low 8 or 16 bits of a register.
    ConvertLow(Value, u32),
    /// A conversion to integer of a float that was first rounded to a whole number.
    ConvertRounded(Value, Rounding),
    /// A division of one, or of a square root.
    Reciprocal(Value),
    ReciprocalRoot(Value),
}

impl Printer<'_, '_> {
    #[inline]
    pub fn pattern(&self, value: Value) -> Option<Pattern> {
        let (body, inst) = (self.body, self.body[value]);
        match inst.op {
            Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg => {
                let (base, offset) = body.base_and_offset(body.arg(value, 0));
                Some(Pattern::Address(base, offset.try_into().ok()?))
            }
            Op::Concat if inst.ty.is_float() && inst.ty.is_vector() && self.shared.features.has(CONVERT_PAIR) => {
                let source = |position| {
                    let half = body.arg(value, position);
                    let is_plain = body.ty(half) == inst.ty.element() && body[half].imm == Rounding::NearestEven as u32;
                    body.matches(half, Op::FpTrunc)
                        .map(|[single]| single)
                        .filter(|&single| is_plain && body.ty(single) == Type::F32)
                };
                Some(Pattern::ConvertPair([source(0)?, source(1)?]))
            }
            Op::SiToFp | Op::UiToFp => {
                let extended = body.arg(value, 0);
                let bits = match (inst.op, body.op(extended)) {
                    (Op::SiToFp, Op::SignExtendLow) => body[extended].imm,
                    (Op::UiToFp, Op::And) => body
                        .as_constant(body.arg(extended, 1))
                        .filter(|&mask| mask == 0xFF || mask == 0xFFFF)?
                        .count_ones(),
                    _ => return None,
                };
                // A conversion to bfloat cannot read part of a wider register.
                (matches!(bits, 8 | 16) && inst.ty != Type::BF16)
                    .then(|| Pattern::ConvertLow(body.arg(extended, 0), bits))
            }
            Op::FpToSi | Op::FpToUi => {
                let whole = body.arg(value, 0);
                body.matches(whole, Op::Round).map(|[source]| Pattern::ConvertRounded(source, body[whole].rounding()))
            }
            Op::FDiv
                if body.as_constant(body.arg(value, 0)).is_some_and(|bits| bits == fold::float_bits(inst.ty, 1.0)) =>
            {
                let divisor = body.arg(value, 1);
                let is_loose = (inst.flags & body[divisor].flags).contains(Flags::APPROXIMATE) && inst.ty == Type::F32;
                Some(match body.matches(divisor, Op::Sqrt) {
                    Some([square]) if is_loose => Pattern::ReciprocalRoot(square),
                    _ => Pattern::Reciprocal(divisor),
                })
            }
            _ => None,
        }
    }

    /// Visits the values that an instruction reads as it is printed.
    #[inline]
    pub fn for_each_read(&self, value: Value, mut read: impl FnMut(Value)) {
        let args = self.body.args(value);
        match self.pattern(value) {
            None => args.iter().copied().for_each(read),
            Some(Pattern::Address(base, _)) => std::iter::once(base).chain(args[1..].iter().copied()).for_each(read),
            Some(Pattern::ConvertPair(sources)) => sources.into_iter().for_each(read),
            Some(
                Pattern::ConvertLow(source, _)
                | Pattern::ConvertRounded(source, _)
                | Pattern::Reciprocal(source)
                | Pattern::ReciprocalRoot(source),
            ) => read(source),
        }
    }

    /// Which instructions are still needed once patterns have taken in what they can.
    pub fn printed_values(&self) -> Vec<bool> {
        let body = self.body;
        let mut is_printed = vec![false; body.value_count()];
        for &arg in body.blocks().flat_map(|block| body.phis(block)).flat_map(|&phi| body.args(phi)) {
            is_printed[arg.index()] = true;
        }
        for &value in body.blocks().rev().flat_map(|block| body[block].insts.iter().rev()) {
            let inst = body[value];
            is_printed[value.index()] |= inst.op.is_terminator() || !self.cx.module.effects(inst).is_empty();
            if is_printed[value.index()] {
                self.for_each_read(value, |operand| is_printed[operand.index()] = true);
            }
        }
        is_printed
    }
}
