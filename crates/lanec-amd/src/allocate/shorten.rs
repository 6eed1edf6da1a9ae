//! Shorter code that only the choice of registers makes possible.

use lanec_amd_isa::{Form, Generation, Inst, Isa, Op, Operand, Slot, Type as Kind};

use crate::encoding::{exchanged, has_short_form};

/// Gives a vector instruction its 32-bit encoding, if it fits.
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

/// One instruction for two in a row that move neighbouring registers, or that spill or reload them.
#[inline]
pub(super) fn widen(isa: Isa, first: &Inst, second: &Inst) -> Option<Inst> {
    const SPILLS: [[Op; 4]; 2] = [
        [Op::ScratchLoadB32, Op::ScratchLoadB64, Op::ScratchLoadB96, Op::ScratchLoadB128],
        [Op::ScratchStoreB32, Op::ScratchStoreB64, Op::ScratchStoreB96, Op::ScratchStoreB128],
    ];
    let op = match second.op {
        Op::SMovB32 => Op::SMovB64,
        Op::VMovB32 if isa.generation == Generation::Gfx942 => Op::VMovB64,
        Op::ScratchLoadB32 | Op::ScratchStoreB32 => {
            let (ops, data) = if second.op == SPILLS[0][0] { (SPILLS[0], Slot::Dst0) } else { (SPILLS[1], Slot::Src1) };
            let count = 1 + ops[..3].iter().position(|&op| op == first.op)?;
            let mut expected = Inst { op: second.op, imm: first.imm.wrapping_add(4 * count as u32), ..*first };
            expected[data] = first[data].offset(count as u16);
            let is_aligned = !isa.generation.is_cdna() || first[data].number().is_multiple_of(2);
            return (*second == expected && is_aligned && first[Slot::Src0] == Operand::NONE)
                .then_some(Inst { op: ops[count], ..*first });
        }
        _ => return None,
    };
    let (low, high) = if first[Slot::Dst0] < second[Slot::Dst0] { (first, second) } else { (second, first) };
    let are_a_pair = |slot: Slot| low[slot].number().is_multiple_of(2) && high[slot] == low[slot].offset(1);
    let sources_fit = match low[Slot::Src0].as_integer() {
        Some(value) => high[Slot::Src0].as_integer() == Some(value >> 63),
        None => low[Slot::Src0].is_register() && are_a_pair(Slot::Src0),
    };
    let is_plain = |inst: &Inst| inst.op == second.op && inst.form == Form::Plain;
    (is_plain(first) && is_plain(second) && are_a_pair(Slot::Dst0) && sources_fit).then_some(Inst { op, ..*low })
}
