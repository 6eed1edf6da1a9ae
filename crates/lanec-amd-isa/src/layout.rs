//! The bit fields of each encoding. The encoder and the decoder both walk these lists.

use self::Content::{Agpr, Any, Bits, Either, Imm, Register, Scalar, ScalarBase, SignedImm, Tuple};
use crate::Generation::{Gfx10, Gfx11, Gfx90a, Gfx942};
use crate::Slot::{Dst0, Dst1, Src0, Src1, Src2, Src3};
use crate::{Form, Format, Generation, Inst, Isa, Modifier as M, Op, Operand, Slot, Type};

/// What a field holds. A field for an operand that the instruction lacks is zero, so several can share bits.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    /// A scalar register or a constant.
    Scalar(Slot),
    /// A vector register; or a scalar one, where the operand's type says so.
    Register(Slot),
    /// A nine-bit source.
    Any(Slot),
    /// A VGPR, or a scalar source if the extension's bit of this number is set.
    Either(Slot, u8),
    /// An aligned tuple of SGPRs, by its number shifted right.
    Tuple(Slot, u8),
    /// The scalar base of a flat access, with codes for having none.
    ScalarBase,
    /// Whether the address has a VGPR.
    VectorAddress,
    /// CDNA's scalar-load offset: a number, an SGPR or both.
    ScalarOffset,
    /// A scalar-load offset, where `null` means none.
    OptionalOffset,
    /// The result of an SDWA compare: zero for VCC.
    SdwaMask,
    /// Whether these operands are AGPRs.
    Agpr(&'static [Slot]),
    /// The part of the opcode that lies apart from the rest.
    OpcodeBit,
    Bits(M),
    Imm,
    SignedImm,
}

/// A field's content, lowest bit and width.
pub(crate) type Field = (Content, u8, u8);

pub(crate) struct Layout {
    /// The bits of the first dword that tell the encoding, and their value.
    pub mask: u32,
    pub prefix: u32,
    /// The opcode's lowest bit and width.
    pub opcode: (u8, u8),
    pub dwords: u8,
    pub fields: &'static [Field],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Sop1,
    Sopc,
    Sopp,
    Sopk,
    Sop2,
    Smem,
    Vop1,
    Vopc,
    Vop2,
    Vop3p,
    Mfma,
    Vop3,
    /// VOP3 with a second, scalar result.
    Vop3b,
    Ds,
    Flat,
    Global,
    Scratch,
    Buffer,
    TypedBuffer,
}

const fn flag(modifier: M, bit: u8) -> Field {
    (Bits(modifier), bit, modifier.width)
}

macro_rules! fields {
    ($($field:expr),* $(,)?) => { const { &[$($field),*] } };
}

#[rustfmt::skip]
impl Encoding {
    /// In an order where the first whose prefix matches is the one. MFMA and VOP3B are told apart by their opcodes.
    pub const DECODING_ORDER: [Self; 17] = [
        Self::Vop1, Self::Vopc, Self::Vop2, Self::Sop1, Self::Sopc, Self::Sopp, Self::Sopk, Self::Sop2, Self::Vop3p,
        Self::Vop3, Self::Smem, Self::Ds, Self::Global, Self::Flat, Self::Scratch, Self::Buffer, Self::TypedBuffer,
    ];

    pub fn layout(self, generation: Generation) -> Layout {
        let cdna = generation.is_cdna();
        let top = |bits: u32, prefix: u32, opcode, dwords, fields| {
            Layout { mask: !0 << (32 - bits), prefix, opcode, dwords, fields }
        };
        match self {
            Self::Sop1 => top(9, 0xbe80_0000, (8, 8), 1, &[(Scalar(Dst0), 16, 7), (Scalar(Src0), 0, 8)]),
            Self::Sopc => top(9, 0xbf00_0000, (16, 7), 1, &[(Scalar(Src0), 0, 8), (Scalar(Src1), 8, 8)]),
            Self::Sopp => top(9, 0xbf80_0000, (16, 7), 1, fields![flag(M::IMM16, 0)]),
            Self::Sopk => top(4, 0xb000_0000, (23, 5), 1, fields![
                (Scalar(Dst0), 16, 7), (Scalar(Src0), 16, 7), (Scalar(Src1), 16, 7), flag(M::IMM16, 0),
            ]),
            Self::Sop2 => top(2, 0x8000_0000, (23, 7), 1, &[
                (Scalar(Dst0), 16, 7), (Scalar(Src0), 0, 8), (Scalar(Src1), 8, 8),
            ]),
            Self::Smem => top(6, if cdna { 0xc000_0000 } else { 0xf400_0000 }, (18, 8), 2, scalar_memory(generation)),
            Self::Vop1 => top(7, 0x7e00_0000, (9, 8), 1, &[(Register(Dst0), 17, 8), (Any(Src0), 0, 9)]),
            Self::Vopc => top(7, 0x7c00_0000, (17, 8), 1, &[(Any(Src0), 0, 9), (Register(Src1), 9, 8)]),
            Self::Vop2 => top(1, 0, (25, 6), 1, &[
                (Register(Dst0), 17, 8), (Any(Src0), 0, 9), (Register(Src1), 9, 8), (Register(Src2), 9, 8),
            ]),
            Self::Vop3 => top(6, if cdna { 0xd000_0000 } else { 0xd400_0000 }, (16, 10), 2, fields![
                (Register(Dst0), 0, 8), (Any(Src0), 32, 9), (Any(Src1), 41, 9), (Any(Src2), 50, 9),
                flag(M::ABS, 8), flag(M::OP_SEL, 11), flag(M::CLAMP, 15), flag(M::OMOD, 59), flag(M::NEG, 61),
            ]),
            Self::Vop3b => Layout { fields: fields![
                (Register(Dst0), 0, 8), (Scalar(Dst1), 8, 7), (Any(Src0), 32, 9), (Any(Src1), 41, 9), (Any(Src2), 50, 9),
                flag(M::CLAMP, 15), flag(M::OMOD, 59), flag(M::NEG, 61),
            ], ..Self::Vop3.layout(generation) },
            Self::Vop3p => top(9, if cdna { 0xd380_0000 } else { 0xcc00_0000 }, (16, 7), 2, fields![
                (Register(Dst0), 0, 8), (Any(Src0), 32, 9), (Any(Src1), 41, 9), (Any(Src2), 50, 9),
                flag(M::NEG_HI, 8), flag(M::OP_SEL.part(0, 3), 11), flag(M::OP_SEL_HI.part(2, 1), 14),
                flag(M::CLAMP, 15), flag(M::OP_SEL_HI.part(0, 2), 59), flag(M::NEG, 61),
            ]),
            Self::Mfma => Layout { fields: fields![
                (Register(Dst0), 0, 8), (Any(Src0), 32, 9), (Any(Src1), 41, 9), (Any(Src2), 50, 9),
                flag(M::CBSZ, 8), flag(M::ABID, 11), flag(M::BLGP, 61),
                (Agpr(&[Dst0, Src2]), 15, 1), (Agpr(&[Src0]), 59, 1), (Agpr(&[Src1]), 60, 1),
            ], ..Self::Vop3p.layout(generation) },
            Self::Ds if cdna => top(6, 0xd800_0000, (17, 8), 2, fields![
                (Register(Src0), 32, 8), (Register(Src1), 40, 8), (Register(Src2), 48, 8), (Register(Dst0), 56, 8),
                (Imm, 0, 16), flag(M::GDS, 16), (Agpr(&[Dst0, Src1, Src2]), 25, 1),
            ]),
            Self::Ds => top(6, 0xd800_0000, (18, 8), 2, fields![
                (Register(Src0), 32, 8), (Register(Src1), 40, 8), (Register(Src2), 48, 8), (Register(Dst0), 56, 8),
                (Imm, 0, 16), flag(M::GDS, 17),
            ]),
            Self::Flat | Self::Scratch | Self::Global => {
                let segment = match self { Self::Flat => 0, Self::Scratch => 1, _ => 2 };
                let shift = if generation == Gfx11 { 16 } else { 14 };
                let (mask, prefix) = (0xfc00_0000 | 3 << shift, 0xdc00_0000 | segment << shift);
                Layout { mask, prefix, opcode: (18, 7), dwords: 2, fields: flat_memory(generation) }
            }
            Self::Buffer => top(6, 0xe000_0000, (18, if cdna { 7 } else { 8 }), 2, buffer_memory(generation)),
            Self::TypedBuffer => top(6, 0xe800_0000, if generation == Gfx10 { (16, 3) } else { (15, 4) }, 2, typed_buffer(generation)),
        }
    }
}

#[rustfmt::skip]
fn scalar_memory(generation: Generation) -> &'static [Field] {
    match generation {
        Gfx90a | Gfx942 => fields![(Tuple(Src0, 1), 0, 6), (Scalar(Dst0), 6, 7), flag(M::GLC, 16), (Content::ScalarOffset, 0, 64)],
        Gfx10 => fields![
            (Tuple(Src0, 1), 0, 6), (Scalar(Dst0), 6, 7), flag(M::DLC, 14), flag(M::GLC, 16),
            (SignedImm, 32, 21), (Content::OptionalOffset, 57, 7),
        ],
        Gfx11 => fields![
            (Tuple(Src0, 1), 0, 6), (Scalar(Dst0), 6, 7), flag(M::DLC, 13), flag(M::GLC, 14),
            (SignedImm, 32, 21), (Content::OptionalOffset, 57, 7),
        ],
    }
}

#[rustfmt::skip]
fn flat_memory(generation: Generation) -> &'static [Field] {
    match generation {
        Gfx90a => fields![
            flag(M::LDS, 13), flag(M::GLC, 16), flag(M::SLC, 17), flag(M::SCC, 25), (SignedImm, 0, 13),
            (Register(Src0), 32, 8), (Register(Src1), 40, 8), (Register(Dst0), 56, 8), (ScalarBase, 48, 7),
            (Agpr(&[Dst0, Src1]), 55, 1),
        ],
        Gfx942 => fields![
            flag(M::GLC, 16), flag(M::SLC, 17), flag(M::SCC, 25), (SignedImm, 0, 13),
            (Register(Src0), 32, 8), (Register(Src1), 40, 8), (Register(Dst0), 56, 8), (ScalarBase, 48, 7),
            (Content::VectorAddress, 13, 1), (Agpr(&[Dst0, Src1]), 55, 1),
        ],
        Gfx10 => fields![
            flag(M::DLC, 12), flag(M::LDS, 13), flag(M::GLC, 16), flag(M::SLC, 17), (SignedImm, 0, 12),
            (Register(Src0), 32, 8), (Register(Src1), 40, 8), (Register(Dst0), 56, 8), (ScalarBase, 48, 7),
        ],
        Gfx11 => fields![
            flag(M::DLC, 13), flag(M::GLC, 14), flag(M::SLC, 15), (SignedImm, 0, 13),
            (Register(Src0), 32, 8), (Register(Src1), 40, 8), (Register(Dst0), 56, 8), (ScalarBase, 48, 7),
            (Content::VectorAddress, 55, 1),
        ],
    }
}

/// Puts the operands of every buffer access between two lists of fields.
macro_rules! buffer_fields {
    ($($flags:expr),*; $($bank:expr)?) => {
        fields![
            $($flags,)* (Imm, 0, 12), (Register(Src0), 32, 8), (Register(Dst0), 40, 8), (Register(Src1), 40, 8),
            (Tuple(Src2, 2), 48, 5), (Scalar(Src3), 56, 8), $($bank)?
        ]
    };
}

#[rustfmt::skip]
fn buffer_memory(generation: Generation) -> &'static [Field] {
    match generation {
        Gfx90a | Gfx942 => buffer_fields![
            flag(M::OFFEN, 12), flag(M::IDXEN, 13), flag(M::GLC, 14), flag(M::SCC, 15), flag(M::LDS, 16),
            flag(M::SLC, 17); (Agpr(&[Dst0, Src1]), 55, 1)
        ],
        Gfx10 => buffer_fields![
            flag(M::OFFEN, 12), flag(M::IDXEN, 13), flag(M::GLC, 14), flag(M::DLC, 15), flag(M::LDS, 16),
            flag(M::SLC, 54), flag(M::TFE, 55);
        ],
        Gfx11 => buffer_fields![
            flag(M::SLC, 12), flag(M::DLC, 13), flag(M::GLC, 14), flag(M::TFE, 53), flag(M::OFFEN, 54),
            flag(M::IDXEN, 55);
        ],
    }
}

#[rustfmt::skip]
fn typed_buffer(generation: Generation) -> &'static [Field] {
    match generation {
        Gfx90a | Gfx942 => buffer_fields![
            flag(M::FORMAT, 19), flag(M::OFFEN, 12), flag(M::IDXEN, 13), flag(M::GLC, 14), flag(M::SCC, 53),
            flag(M::SLC, 54); (Agpr(&[Dst0, Src1]), 55, 1)
        ],
        Gfx10 => buffer_fields![
            flag(M::FORMAT, 19), flag(M::OFFEN, 12), flag(M::IDXEN, 13), flag(M::GLC, 14), flag(M::DLC, 15),
            flag(M::SLC, 54), flag(M::TFE, 55), (Content::OpcodeBit, TYPED_OPCODE_BIT, 1);
        ],
        Gfx11 => buffer_fields![
            flag(M::FORMAT, 19), flag(M::SLC, 12), flag(M::DLC, 13), flag(M::GLC, 14), flag(M::TFE, 53),
            flag(M::OFFEN, 54), flag(M::IDXEN, 55);
        ],
    }
}

/// Where gfx10 keeps the fourth bit of a typed buffer opcode.
pub(crate) const TYPED_OPCODE_BIT: u8 = 53;

/// The codes in the first source's field that announce an extension dword.
pub(crate) const SDWA_MARKER: u16 = 0xf9;
pub(crate) const DPP_MARKER: u16 = 0xfa;
/// One more when it fetches from inactive lanes.
pub(crate) const DPP8_MARKER: u16 = 0xe9;

/// The fields of the dword that follows an SDWA or DPP instruction.
#[rustfmt::skip]
pub(crate) fn extension(inst: &Inst) -> &'static [Field] {
    match inst.form {
        Form::Sdwa if inst.is_compare() => fields![
            (Either(Src0, 23), 0, 8), (Content::SdwaMask, 8, 8),
            flag(M::SRC0_SEL, 16), flag(M::SEXT.part(0, 1), 19), flag(M::NEG.part(0, 1), 20), flag(M::ABS.part(0, 1), 21),
            flag(M::SRC1_SEL, 24), flag(M::SEXT.part(1, 1), 27), flag(M::NEG.part(1, 1), 28), flag(M::ABS.part(1, 1), 29),
        ],
        Form::Sdwa => fields![
            (Either(Src0, 23), 0, 8), flag(M::DST_SEL, 8), flag(M::DST_UNUSED, 11), flag(M::CLAMP, 13), flag(M::OMOD, 14),
            flag(M::SRC0_SEL, 16), flag(M::SEXT.part(0, 1), 19), flag(M::NEG.part(0, 1), 20), flag(M::ABS.part(0, 1), 21),
            flag(M::SRC1_SEL, 24), flag(M::SEXT.part(1, 1), 27), flag(M::NEG.part(1, 1), 28), flag(M::ABS.part(1, 1), 29),
        ],
        Form::Dpp if inst.op.format() == Format::Vop => fields![
            (Register(Src0), 0, 8), (Imm, 8, 9), flag(M::FETCH_INACTIVE, 18), flag(M::BOUND_CTRL, 19),
            flag(M::NEG.part(0, 1), 20), flag(M::ABS.part(0, 1), 21), flag(M::NEG.part(1, 1), 22), flag(M::ABS.part(1, 1), 23),
            flag(M::BANK_MASK, 24), flag(M::ROW_MASK, 28),
        ],
        Form::Dpp | Form::LongDpp => fields![
            (Register(Src0), 0, 8), (Imm, 8, 9), flag(M::FETCH_INACTIVE, 18), flag(M::BOUND_CTRL, 19),
            flag(M::BANK_MASK, 24), flag(M::ROW_MASK, 28),
        ],
        Form::Dpp8 | Form::LongDpp8 => &[(Register(Src0), 0, 8), (Imm, 8, 24)],
        Form::Plain | Form::Long | Form::Dual => &[],
    }
}

/// The bit of an SDWA extension that makes the second source scalar.
pub(crate) const SDWA_SCALAR_SRC1: u8 = 31;

pub(crate) const DUAL_PREFIX: u32 = 0xc800_0000;

/// The opcode and the fields of each half of a VOPD pair. The second result's lowest bit is the opposite of the first's.
#[rustfmt::skip]
pub(crate) const DUAL: [((u8, u8), &[Field]); 2] = [
    ((22, 4), &[(Any(Src0), 0, 9), (Register(Src1), 9, 8), (Register(Src2), 9, 8), (Register(Dst0), 56, 8)]),
    ((17, 5), &[(Any(Src0), 32, 9), (Register(Src1), 41, 8), (Register(Src2), 41, 8)]),
];
pub(crate) const DUAL_SECOND_RESULT: (u8, u8) = (49, 7);

impl Encoding {
    pub fn format(self) -> Format {
        match self {
            Self::Sop1 => Format::Sop1,
            Self::Sopc => Format::Sopc,
            Self::Sopp => Format::Sopp,
            Self::Sopk => Format::Sopk,
            Self::Sop2 => Format::Sop2,
            Self::Smem => Format::Smem,
            Self::Vop1 | Self::Vopc | Self::Vop2 | Self::Vop3 | Self::Vop3b => Format::Vop,
            Self::Vop3p => Format::Vop3p,
            Self::Mfma => Format::Mfma,
            Self::Ds => Format::Ds,
            Self::Flat => Format::Flat,
            Self::Global => Format::Global,
            Self::Scratch => Format::Scratch,
            Self::Buffer | Self::TypedBuffer => Format::Buffer,
        }
    }

    /// The encoding of `inst`, if the generation has its form.
    pub fn of(inst: &Inst, generation: Generation) -> Option<Self> {
        let info = inst.op.info();
        let opcode = inst.op.opcode(generation)?;
        let (has_long, has_dpp) = (!info.short[generation as usize], info.short.contains(&false));
        let available = match (info.format, inst.form) {
            (_, Form::Plain) => true,
            (Format::Vop, Form::Long) => has_long,
            (Format::Vop, Form::Sdwa) => generation < Gfx11 && has_long,
            (Format::Vop, Form::Dpp) => has_dpp,
            (Format::Vop, Form::Dpp8) => generation >= Gfx10 && has_dpp,
            (Format::Vop, Form::LongDpp | Form::LongDpp8) => generation >= Gfx11 && has_long,
            (Format::Vop3p, Form::Dpp | Form::Dpp8) => generation >= Gfx11,
            _ => false,
        };
        let encoding = match info.format {
            Format::Sop1 => Self::Sop1,
            Format::Sopc => Self::Sopc,
            Format::Sopp => Self::Sopp,
            Format::Sopk => Self::Sopk,
            Format::Sop2 => Self::Sop2,
            Format::Smem => Self::Smem,
            Format::Vop if inst.form.is_long() && info.types[Dst1 as usize] == Type::Mask => Self::Vop3b,
            Format::Vop if inst.form.is_long() => Self::Vop3,
            Format::Vop => Self::short(opcode, generation)?,
            Format::Vop3p => Self::Vop3p,
            Format::Mfma => Self::Mfma,
            Format::Ds => Self::Ds,
            Format::Flat => Self::Flat,
            Format::Global => Self::Global,
            Format::Scratch => Self::Scratch,
            Format::Buffer if inst.op.is_typed() => Self::TypedBuffer,
            Format::Buffer => Self::Buffer,
        };
        available.then_some(encoding)
    }

    /// The 32-bit encoding of the vector instruction with this VOP3 opcode.
    pub fn short(opcode: u16, generation: Generation) -> Option<Self> {
        let vop1 = Self::Vop1.opcode_base(generation);
        match opcode {
            ..0x100 => Some(Self::Vopc),
            0x100..0x140 => Some(Self::Vop2),
            _ => (vop1..vop1 + 0x80).contains(&opcode).then_some(Self::Vop1),
        }
    }

    /// What the table's opcode exceeds the field's by.
    pub fn opcode_base(self, generation: Generation) -> u16 {
        match self {
            Self::Vop2 | Self::TypedBuffer => 0x100,
            Self::Vop1 if generation.is_cdna() => 0x140,
            Self::Vop1 => 0x180,
            _ => 0,
        }
    }
}

impl Isa {
    /// Whether `op` has an encoding of its own in this form.
    pub fn has_form(self, op: Op, form: Form) -> bool {
        Encoding::of(&Inst::new(op, form), self.generation).is_some()
    }

    /// The operand in `slot` if the encoding has no field for it.
    pub(crate) fn implied(self, inst: &Inst, slot: Slot) -> Option<Operand> {
        match inst.ty(slot) {
            Type::Mask if inst.op.info().exec && !self.generation.is_cdna() => {
                (!inst.form.is_long()).then_some(Operand::EXEC)
            }
            Type::Mask => (!(inst.form.is_long() || inst.form == Form::Sdwa && slot == Dst0)).then_some(Operand::VCC),
            Type::K16 | Type::K32 => Some(Operand::LITERAL),
            Type::Addr if inst.dwords(slot, self) == 0 => Some(Operand::NONE),
            ty => (ty == Type::None || ty.is_immediate()).then_some(Operand::NONE),
        }
    }

    /// Whether the top bit of a VGPR's number in `slot` selects its high half.
    pub(crate) fn half_in_number(self, inst: &Inst, slot: Slot) -> bool {
        self.has_half_registers() && !inst.form.is_long() && inst.op.format() == Format::Vop && inst.ty(slot).is_half()
    }

    /// Converts a scalar code to the hardware's, or back: gfx11 exchanged M0 and `null`.
    pub(crate) fn scalar_code(self, code: u16) -> u16 {
        if self.generation >= Gfx11 && code >> 1 == Operand::M0.0 >> 1 { code ^ 1 } else { code }
    }

    /// The code for a flat access without a scalar base.
    pub(crate) fn no_base(self, inst: &Inst) -> u16 {
        match (self.generation, inst.op.format()) {
            (Gfx90a | Gfx942, Format::Flat) => 0,
            (Gfx90a | Gfx942, _) => NO_ADDRESS,
            (Gfx10, Format::Scratch) if inst[Src0] == Operand::NONE => NO_ADDRESS,
            _ => self.scalar_code(Operand::NULL.0),
        }
    }

    /// Whether a scratch address can have both a VGPR and an SGPR.
    pub(crate) fn has_scratch_sum(self) -> bool {
        matches!(self.generation, Gfx942 | Gfx11)
    }
}

pub(crate) const NO_ADDRESS: u16 = 0x7f;

/// The bits of a CDNA scalar load that say it has a numeric offset, and an SGPR beside it.
pub(crate) const SMEM_IMM: u8 = 17;
pub(crate) const SMEM_BOTH: u8 = 14;

/// Whether `slot` is the index of a sparse MFMA, which is a VGPR whatever the accumulator is.
pub(crate) fn is_sparse_index(inst: &Inst, slot: Slot) -> bool {
    slot == Src2 && inst.op.format() == Format::Mfma && inst.op.info().tied
}
