//! Gives a vector instruction its 32-bit encoding, where its registers allow.

use lanec_amd_isa::{Form, Inst, Isa, Op, Operand, Slot, Type as Kind};

use crate::encoding::{exchanged, has_short_form};

#[inline]
pub(super) fn shorten(isa: Isa, long: Inst) -> Inst {
    if long.form != Form::Long || long.modifiers != 0 {
        return long;
    }
    let mut inst = Inst { form: Form::Plain, ..long };
    if inst.op == Op::VFmaF32 && inst[Slot::Dst0] == inst[Slot::Src2] {
        (inst.op, inst[Slot::Src2]) = (Op::VFmacF32, Operand::NONE);
    }
    let has_second = inst[Slot::Src1] != Operand::NONE;
    if let Some(other) = exchanged(inst.op).filter(|_| has_second && !inst[Slot::Src1].is_vgpr()) {
        inst.op = other;
        inst.operands.swap(Slot::Src0 as usize, Slot::Src1 as usize);
    }
    let kinds = inst.op.info().types;
    let suits = |(kind, operand): (&Kind, Operand)| match kind {
        Kind::Mask => operand == Operand::VCC,
        // The short form spends the top bit of a register's number on which half is meant.
        _ if kind.is_half() && isa.has_half_registers() => !operand.is_vgpr() || operand.number() < 128,
        _ => true,
    };
    let fits = has_short_form(isa, inst.op)
        && (!has_second || inst[Slot::Src1].is_vgpr())
        && kinds.iter().zip(inst.operands).all(suits);
    if fits { inst } else { long }
}
