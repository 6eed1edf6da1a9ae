//! Bytes to instructions.

use crate::layout::{self, Content, Encoding, Field};
use crate::{Form, Format, Generation, Inst, Isa, Modifier, Op, Operand, Slot, Type};

/// The instruction at the start of some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub inst: Inst,
    /// The second half of a VOPD pair.
    pub partner: Option<Inst>,
    /// In bytes.
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{0:#010x} is not a known instruction")]
    Unknown(u32),
}

fn field(bits: u128, (low, width): (u8, u8)) -> u32 {
    (bits >> low) as u32 & (u64::MAX >> (64 - width)) as u32
}

fn signed(value: u32, width: u8) -> u32 {
    ((value << (32 - width)) as i32 >> (32 - width)) as u32
}

impl Isa {
    /// Decodes the instruction that `code` starts with.
    pub fn decode(self, code: &[u8]) -> Result<Decoded, DecodeError> {
        let mut window = [0; 16];
        let available = code.len().min(16);
        window[..available].copy_from_slice(&code[..available]);
        let bits = u128::from_le_bytes(window);
        let dual = self.generation >= Generation::Gfx11 && bits as u32 >> 26 == layout::DUAL_PREFIX >> 26;
        let decoded = if dual { self.decode_pair(bits) } else { self.decode_single(bits) };
        let mut decoded = decoded.ok_or(DecodeError::Unknown(bits as u32))?;
        let literal = (bits >> (8 * decoded.size)) as u32;
        let mut has_literal = false;
        for inst in [Some(&mut decoded.inst), decoded.partner.as_mut()].into_iter().flatten() {
            if inst.has_literal() {
                (inst.imm, has_literal) = (literal, true);
            }
        }
        decoded.size += 4 * usize::from(has_literal);
        if decoded.size > code.len() { Err(DecodeError::Truncated) } else { Ok(decoded) }
    }

    fn decode_single(self, bits: u128) -> Option<Decoded> {
        let generation = self.generation;
        let mut layouts = Encoding::DECODING_ORDER.iter().map(|&encoding| (encoding, encoding.layout(generation)));
        let (encoding, layout) = layouts.find(|(_, layout)| bits as u32 & layout.mask == layout.prefix)?;
        let split = encoding == Encoding::TypedBuffer && generation == Generation::Gfx10;
        let apart = u32::from(split) * field(bits, (layout::TYPED_OPCODE_BIT, 1)) * 8;
        let opcode = (field(bits, layout.opcode) + apart) as u16 + encoding.opcode_base(generation);
        let op = Op::from_opcode(generation, encoding.format(), opcode)
            .or_else(|| Op::from_opcode(generation, Format::Mfma, opcode).filter(|_| encoding == Encoding::Vop3p))?;

        let long = encoding == Encoding::Vop3;
        let marker = op.format().is_vector_alu().then(|| field(bits, (32 * (layout.dwords - 1), 9)) as u16);
        let fetch_inactive = marker == Some(layout::DPP8_MARKER + 1);
        let form = match marker.map(|marker| marker - u16::from(fetch_inactive)) {
            Some(layout::SDWA_MARKER) if long => return None,
            Some(layout::SDWA_MARKER) => Form::Sdwa,
            Some(layout::DPP_MARKER) => [Form::Dpp, Form::LongDpp][usize::from(long)],
            Some(layout::DPP8_MARKER) => [Form::Dpp8, Form::LongDpp8][usize::from(long)],
            _ => [Form::Plain, Form::Long][usize::from(long)],
        };
        let mut inst = Inst { modifiers: 0, ..Inst::new(op, form) };
        inst.set(Modifier::FETCH_INACTIVE, fetch_inactive.into());
        self.read_fields(&mut inst, Encoding::of(&Inst::new(op, form), generation)?.layout(generation).fields, bits);
        let extension = layout::extension(&inst);
        let extension_bits = bits >> (32 * layout.dwords);
        self.read_fields(&mut inst, extension, extension_bits);
        if form == Form::Sdwa && field(extension_bits, (layout::SDWA_SCALAR_SRC1, 1)) == 1 && inst[Slot::Src1].is_vgpr()
        {
            inst[Slot::Src1] = Operand::sgpr(inst[Slot::Src1].number());
        }
        self.finish(&mut inst);
        Some(Decoded {
            inst,
            partner: None,
            size: 4 * (usize::from(layout.dwords) + usize::from(!extension.is_empty())),
        })
    }

    fn decode_pair(self, bits: u128) -> Option<Decoded> {
        let [first, second] = layout::DUAL.map(|(opcode, fields)| {
            let mut inst = Inst::new(Op::from_dual_opcode(field(bits, opcode) as u16)?, Form::Dual);
            self.read_fields(&mut inst, fields, bits);
            self.finish(&mut inst);
            Some(inst)
        });
        let (first, mut second) = (first?, second?);
        let parity = !first[Slot::Dst0].number() & 1;
        second[Slot::Dst0] = Operand::vgpr((field(bits, layout::DUAL_SECOND_RESULT) as u8) << 1 | parity);
        Some(Decoded { inst: first, partner: Some(second), size: 8 })
    }

    fn read_fields(self, inst: &mut Inst, fields: &[Field], bits: u128) {
        let scalar = |code: u32| Operand(self.scalar_code(code as u16));
        for &(content, low, width) in fields {
            let value = field(bits, (low, width));
            match content {
                Content::Scalar(slot) => inst[slot] = scalar(value),
                Content::Register(slot) if matches!(inst.ty(slot), Type::S32 | Type::Mask) => {
                    inst[slot] = scalar(value)
                }
                Content::Register(slot) => inst[slot] = Operand::vgpr(value as u8),
                Content::Any(slot) => inst[slot] = scalar(value),
                Content::Either(slot, bit) if field(bits, (bit, 1)) == 1 => inst[slot] = scalar(value),
                Content::Either(slot, _) => inst[slot] = Operand::vgpr(value as u8),
                Content::Tuple(slot, shift) => inst[slot] = scalar(value << shift),
                Content::ScalarBase => {
                    let absent = value as u16 == layout::NO_ADDRESS || scalar(value) == Operand::NULL;
                    inst[Slot::Src2] = if absent { Operand::NONE } else { scalar(value) };
                    let scratch = inst.op.format() == Format::Scratch;
                    if scratch && !self.has_scratch_sum() && value as u16 != self.no_base(inst) {
                        inst[Slot::Src0] = Operand::NONE;
                    }
                }
                Content::VectorAddress if inst.op.format() == Format::Scratch && value == 0 => {
                    inst[Slot::Src0] = Operand::NONE;
                }
                Content::ScalarOffset if inst.ty(Slot::Src1) == Type::Soffset => {
                    let (number, both) = (field(bits, (layout::SMEM_IMM, 1)), field(bits, (layout::SMEM_BOTH, 1)));
                    inst.imm = number * signed(field(bits, (32, 21)), 21);
                    if both == 1 || number == 0 {
                        inst[Slot::Src1] = scalar(field(bits, (if both == 1 { 57 } else { 32 }, 7)));
                    }
                }
                Content::OptionalOffset if scalar(value) != Operand::NULL => inst[Slot::Src1] = scalar(value),
                Content::SdwaMask => {
                    inst[Slot::Dst0] = if value >> 7 == 0 { Operand::VCC } else { scalar(value & 0x7f) }
                }
                Content::Agpr(slots) if value == 1 => {
                    for &slot in slots {
                        if inst[slot].is_vgpr() && !layout::is_sparse_index(inst, slot) {
                            inst[slot] = Operand::agpr(inst[slot].number());
                        }
                    }
                }
                Content::Bits(modifier) => inst.set(modifier, value),
                Content::Imm => inst.imm = value,
                Content::SignedImm => inst.imm = signed(value, width),
                Content::VectorAddress
                | Content::ScalarOffset
                | Content::OptionalOffset
                | Content::Agpr(_)
                | Content::OpcodeBit => {}
            }
        }
    }

    /// Replaces what was read for operands that have no field, and what a register's number says besides.
    fn finish(self, inst: &mut Inst) {
        for slot in Slot::ALL {
            let operand = inst[slot];
            if let Some(implied) = self.implied(inst, slot) {
                inst[slot] = implied;
            } else if inst.ty(slot) == Type::A32 && operand.is_vgpr() {
                inst[slot] = Operand::agpr(operand.number());
            } else if self.half_in_number(inst, slot) && operand.is_vgpr() && operand.number() >= 128 {
                inst[slot] = Operand::vgpr(operand.number() - 128);
                inst.set(Modifier::OP_SEL, inst.get(Modifier::OP_SEL) | slot.bit());
            }
        }
    }
}
