//! Instructions to bytes.
//!
//! Whatever the chosen form has no room for is an error, never dropped. That lets a caller try the short form first.

use crate::layout::{self, Content, Encoding, Field};
use crate::{Form, Format, Generation, Inst, Isa, Modifier, Operand, Slot, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("this processor does not have the instruction in this form")]
    Form,
    #[error("the {} cannot be this register or constant", ["result", "second result", "first source", "second source", "third source", "fourth source"][*.0 as usize])]
    Operand(Slot),
    #[error("the offset is out of range")]
    Offset,
    #[error("this form has no room for a modifier")]
    Modifier,
    #[error("this form has no room for the literal")]
    Literal,
}

/// An encoding in the making.
struct Writer<'a> {
    isa: Isa,
    inst: &'a Inst,
    bits: u128,
    /// The modifier bits that no field has taken yet.
    unplaced: u32,
}

impl Isa {
    /// Appends the bytes of `inst` to `code`.
    pub fn encode(self, inst: &Inst, code: &mut Vec<u8>) -> Result<(), EncodeError> {
        let generation = self.generation;
        let encoding = Encoding::of(inst, generation).ok_or(EncodeError::Form)?;
        let layout = encoding.layout(generation);
        let opcode = inst.op.opcode(generation).ok_or(EncodeError::Form)? - encoding.opcode_base(generation);
        let opcode = u32::from(opcode) % (1 << layout.opcode.1);
        let mut writer = Writer::new(self, inst, layout.prefix | opcode << layout.opcode.0)?;
        let extension = layout::extension(inst);
        writer.fields(layout.fields, 0)?;
        writer.fields(extension, 32 * layout.dwords)?;
        let literal_fits =
            extension.is_empty() && (layout.dwords == 1 || !generation.is_cdna() && inst.op.format().is_vector_alu());
        if inst.has_literal() && !literal_fits {
            return Err(EncodeError::Literal);
        }
        let dwords = layout.dwords + u8::from(!extension.is_empty());
        emit(writer.finish()?, dwords, inst.has_literal().then_some(inst.imm), code);
        Ok(())
    }

    /// Appends the bytes of a VOPD pair to `code`.
    pub fn encode_pair(self, first: &Inst, second: &Inst, code: &mut Vec<u8>) -> Result<(), EncodeError> {
        if self.generation < Generation::Gfx11 || self.wave64 {
            return Err(EncodeError::Form);
        }
        let mut bits = 0;
        for (inst, ((low, width), fields)) in [first, second].into_iter().zip(layout::DUAL) {
            let opcode = inst.op.info().dual.filter(|opcode| opcode >> width == 0 && inst.form == Form::Dual);
            let mut writer = Writer::new(self, inst, u32::from(opcode.ok_or(EncodeError::Form)?) << low)?;
            writer.fields(fields, 0)?;
            bits |= writer.finish()?;
        }
        let result = second[Slot::Dst0];
        if !result.is_vgpr() || (result.number() ^ first[Slot::Dst0].number()) & 1 == 0 {
            return Err(EncodeError::Operand(Slot::Dst0));
        }
        if first.has_literal() && second.has_literal() && first.imm != second.imm {
            return Err(EncodeError::Literal);
        }
        bits |= u128::from(layout::DUAL_PREFIX) | u128::from(result.number() >> 1) << layout::DUAL_SECOND_RESULT.0;
        emit(bits, 2, [first, second].iter().find(|inst| inst.has_literal()).map(|inst| inst.imm), code);
        Ok(())
    }
}

fn emit(bits: u128, dwords: u8, literal: Option<u32>, code: &mut Vec<u8>) {
    let bytes = (bits | u128::from(literal.unwrap_or(0)) << (32 * dwords)).to_le_bytes();
    code.extend_from_slice(&bytes[..4 * (usize::from(dwords) + usize::from(literal.is_some()))]);
}

/// The low `width` bits of `value`, if they hold it as a signed number.
fn signed(value: u32, width: u8) -> Result<u32, EncodeError> {
    matches!(value as i32 >> (width - 1), 0 | -1).then_some(value & ((1 << width) - 1)).ok_or(EncodeError::Offset)
}

impl<'a> Writer<'a> {
    fn new(isa: Isa, inst: &'a Inst, bits: u32) -> Result<Self, EncodeError> {
        for slot in Slot::ALL {
            let agpr_allowed =
                || inst.op.format() == Format::Mfma || !inst.op.format().is_vector_alu() && slot != Slot::Src0;
            let operand = inst[slot];
            let fits = match isa.implied(inst, slot) {
                Some(implied) => operand == implied,
                None if inst.ty(slot) == Type::A32 => operand.is_agpr(),
                None if operand.is_agpr() => isa.generation.is_cdna() && agpr_allowed(),
                None => operand != Operand::NULL || !isa.generation.is_cdna(),
            };
            if !fits {
                return Err(EncodeError::Operand(slot));
            }
        }
        Ok(Self { isa, inst, bits: bits.into(), unplaced: inst.modifiers })
    }

    fn finish(self) -> Result<u128, EncodeError> {
        if self.unplaced == 0 { Ok(self.bits) } else { Err(EncodeError::Modifier) }
    }

    fn fields(&mut self, fields: &[Field], start: u8) -> Result<(), EncodeError> {
        for &(content, low, width) in fields {
            let value = self.value(content, width, start)?;
            self.bits |= u128::from(value) << (start + low);
        }
        Ok(())
    }

    fn scalar(&self, slot: Slot, width: u8) -> Result<u32, EncodeError> {
        let code = self.isa.scalar_code(self.inst[slot].0);
        if code >> width == 0 { Ok(code.into()) } else { Err(EncodeError::Operand(slot)) }
    }

    fn vector(&mut self, slot: Slot) -> Result<u32, EncodeError> {
        let (operand, halves) = (self.inst[slot], self.isa.half_in_number(self.inst, slot));
        if !operand.is_vector() || halves && operand.number() >= 128 {
            return Err(EncodeError::Operand(slot));
        }
        let high = halves && self.inst.has_on(Modifier::OP_SEL, slot);
        if high {
            self.unplaced &= !Modifier::OP_SEL.part(slot.bit().trailing_zeros() as u8, 1).mask();
        }
        Ok(u32::from(operand.number()) | u32::from(high) << 7)
    }

    /// A VGPR, or a scalar source that also sets bit `bit`.
    fn either(&mut self, slot: Slot, bit: u8) -> Result<u32, EncodeError> {
        if self.inst[slot].is_vector() {
            return self.vector(slot);
        }
        self.bits |= 1 << bit;
        self.scalar(slot, 8)
    }

    /// The code that takes the first source's place when an extension dword follows.
    fn marker(&mut self) -> Option<u16> {
        match self.inst.form {
            Form::Sdwa => Some(layout::SDWA_MARKER),
            Form::Dpp | Form::LongDpp => Some(layout::DPP_MARKER),
            Form::Dpp8 | Form::LongDpp8 => {
                self.unplaced &= !Modifier::FETCH_INACTIVE.mask();
                Some(layout::DPP8_MARKER + self.inst.get(Modifier::FETCH_INACTIVE) as u16)
            }
            Form::Plain | Form::Long | Form::Dual => None,
        }
    }

    fn value(&mut self, content: Content, width: u8, start: u8) -> Result<u64, EncodeError> {
        use Content::{Any, Either, Register, Scalar, Tuple};
        let (isa, inst) = (self.isa, self.inst);
        let scratch = inst.op.format() == Format::Scratch;
        let absent = |slot| inst[slot] == Operand::NONE;
        let value = match content {
            Scalar(slot) | Register(slot) | Any(slot) | Either(slot, _) | Tuple(slot, _)
                if isa.implied(inst, slot).is_some() =>
            {
                0
            }
            Scalar(slot) => self.scalar(slot, width)?,
            Register(Slot::Src0) if scratch && absent(Slot::Src0) => 0,
            Register(Slot::Src1) if inst.form == Form::Sdwa => {
                self.either(Slot::Src1, 32 + layout::SDWA_SCALAR_SRC1)?
            }
            Register(Slot::Dst0) if inst.op.format() == Format::Buffer && inst.op.is_atomic() => {
                // A buffer atomic returns its result where its data was.
                return if inst[Slot::Dst0] == inst[Slot::Src1] {
                    Ok(0)
                } else {
                    Err(EncodeError::Operand(Slot::Dst0))
                };
            }
            Register(slot) if matches!(inst.ty(slot), Type::S32 | Type::Mask) => self.scalar(slot, 7)?,
            Register(slot) => self.vector(slot)?,
            Any(slot) => match self.marker().filter(|_| slot == Slot::Src0) {
                Some(marker) => marker.into(),
                None if inst[slot].is_vector() && inst.ty(slot) != Type::Mask => 256 | self.vector(slot)?,
                None => self.scalar(slot, 8)?,
            },
            Either(slot, bit) => self.either(slot, start + bit)?,
            Tuple(slot, shift) if inst[slot].0.trailing_zeros() < shift.into() => {
                return Err(EncodeError::Operand(slot));
            }
            Tuple(slot, shift) => self.scalar(slot, 7)? >> shift,
            Content::ScalarBase => {
                let fits = match (absent(Slot::Src0), absent(Slot::Src2)) {
                    (false, false) => !scratch || isa.has_scratch_sum(),
                    (true, true) => isa.generation != Generation::Gfx90a,
                    _ => true,
                };
                if !fits {
                    return Err(EncodeError::Operand(Slot::Src2));
                }
                if absent(Slot::Src2) { isa.no_base(inst).into() } else { self.scalar(Slot::Src2, 7)? }
            }
            Content::VectorAddress => (scratch && !absent(Slot::Src0)).into(),
            Content::ScalarOffset | Content::OptionalOffset if inst.ty(Slot::Src1) != Type::Soffset => 0,
            Content::ScalarOffset => {
                let number = 1 << layout::SMEM_IMM | u64::from(signed(inst.imm, 21)?) << 32;
                return Ok(match (absent(Slot::Src1), inst.imm) {
                    (true, _) => number,
                    (false, 0) => u64::from(self.scalar(Slot::Src1, 7)?) << 32,
                    (false, _) => number | 1 << layout::SMEM_BOTH | u64::from(self.scalar(Slot::Src1, 7)?) << 57,
                });
            }
            Content::OptionalOffset if absent(Slot::Src1) => isa.scalar_code(Operand::NULL.0).into(),
            Content::OptionalOffset => self.scalar(Slot::Src1, 7)?,
            Content::SdwaMask if inst[Slot::Dst0] == Operand::VCC || isa.implied(inst, Slot::Dst0).is_some() => 0,
            Content::SdwaMask => 0x80 | self.scalar(Slot::Dst0, 7)?,
            Content::Agpr(slots) => {
                let mut banked =
                    slots.iter().filter(|&&slot| inst[slot].is_vector() && !layout::is_sparse_index(inst, slot));
                let agpr = banked.next().is_some_and(|&slot| inst[slot].is_agpr());
                if let Some(&slot) = banked.find(|&&slot| inst[slot].is_agpr() != agpr) {
                    return Err(EncodeError::Operand(slot));
                }
                agpr.into()
            }
            Content::OpcodeBit => inst.op.opcode(isa.generation).map_or(0, |opcode| opcode >> 3 & 1).into(),
            Content::Bits(modifier) => {
                self.unplaced &= !modifier.mask();
                inst.get(modifier)
            }
            Content::Imm if inst.imm >> width != 0 => return Err(EncodeError::Offset),
            Content::Imm => inst.imm,
            Content::SignedImm if inst.op.format() == Format::Flat && (inst.imm as i32) < 0 => {
                return Err(EncodeError::Offset);
            }
            Content::SignedImm => signed(inst.imm, width)?,
        };
        Ok(value.into())
    }
}
