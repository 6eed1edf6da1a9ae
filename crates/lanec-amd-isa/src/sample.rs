//! A valid instruction for each row of the table, for testing the table and whatever is built on it.

use crate::{Form, Format, Inst, Isa, Modifier, Op, Operand, Slot, Type};

impl Isa {
    /// Each instruction in its plain and its long form, with a different register in each slot.
    pub fn samples(self) -> impl Iterator<Item = Inst> {
        let forms = Op::all().iter().flat_map(|&op| [(op, Form::Plain), (op, Form::Long)]);
        forms.filter(move |&(op, form)| self.has_form(op, form)).map(move |(op, form)| sample(self, op, form))
    }
}

fn sample(isa: Isa, op: Op, form: Form) -> Inst {
    let mut inst = Inst::new(op, form);
    let format = op.format();
    if op.is_atomic() {
        inst.set(Modifier::GLC, 1);
    }
    if format == Format::Buffer && inst.ty(Slot::Src0) == Type::Addr {
        inst.set(Modifier::OFFEN, 1);
    }
    let names_lane = op.name().contains("lane") && format == Format::Vop;
    for (slot, number) in Slot::ALL.into_iter().zip([0, 8, 32, 48, 64, 20]) {
        let scalar = Operand::sgpr(number);
        inst[slot] = match (inst.ty(slot), slot) {
            (Type::None, _) => Operand::NONE,
            (ty, _) if ty.is_immediate() => {
                inst.set(Modifier::IMM16, 1);
                Operand::NONE
            }
            (Type::K16 | Type::K32, _) => {
                inst.imm = 0x1234;
                Operand::LITERAL
            }
            (Type::Index, _) => Operand::sgpr(if format == Format::Sop1 { 128 } else { 1 }),
            (Type::Mask, _) if op.info().exec && !isa.generation.is_cdna() => Operand::EXEC,
            (Type::Mask, _) if form == Form::Plain => Operand::VCC,
            (Type::Base, _) if format == Format::Scratch => Operand::NONE,
            (Type::Mask | Type::S32 | Type::Base | Type::Soffset, _) => scalar,
            (Type::A32, _) => Operand::agpr(number),
            _ if format == Format::Sopk && op.name().starts_with("s_waitcnt") => Operand::NULL,
            _ if format.is_scalar_alu() || format == Format::Smem => scalar,
            (_, Slot::Src2) if format == Format::Buffer => scalar,
            (_, Slot::Dst0) if format == Format::Buffer => Operand::vgpr(48),
            (_, Slot::Src0) if op == Op::VWritelaneB32 => Operand::sgpr(128),
            (_, Slot::Src1 | Slot::Src2) if names_lane => scalar,
            _ => Operand::vgpr(number),
        };
    }
    inst
}
