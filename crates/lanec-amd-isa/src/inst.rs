//! One instruction, in 24 bytes.

use std::ops::{Index, IndexMut};

use crate::{Format, Isa, Op, Operand, Type};

/// A place for an operand.
///
/// A vector memory instruction has its address VGPRs in `Src0`, its data in `Src1`, its scalar base or buffer resource in
/// `Src2` and its scalar offset in `Src3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Dst0,
    Dst1,
    Src0,
    Src1,
    Src2,
    Src3,
}

impl Slot {
    pub const ALL: [Slot; 6] = [Self::Dst0, Self::Dst1, Self::Src0, Self::Src1, Self::Src2, Self::Src3];
    pub const DESTINATIONS: [Slot; 2] = [Self::Dst0, Self::Dst1];
    pub const SOURCES: [Slot; 4] = [Self::Src0, Self::Src1, Self::Src2, Self::Src3];

    /// Its bit in [`Modifier::OP_SEL`], and for a source in the other per-operand modifiers.
    pub const fn bit(self) -> u32 {
        [8, 0, 1, 2, 4, 0][self as usize]
    }
}

/// Which of its encodings an instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The only encoding, or for [`Format::Vop`] the 32-bit one.
    Plain,
    /// VOP3.
    Long,
    Sdwa,
    Dpp,
    Dpp8,
    LongDpp,
    LongDpp8,
    /// Half of a VOPD pair.
    Dual,
}

impl Form {
    pub const fn is_long(self) -> bool {
        matches!(self, Self::Long | Self::LongDpp | Self::LongDpp8)
    }

    /// Whether the first source comes from another lane.
    pub const fn is_dpp(self) -> bool {
        matches!(self, Self::Dpp | Self::Dpp8 | Self::LongDpp | Self::LongDpp8)
    }
}

/// A bit field of [`Inst::modifiers`]. Fields that no instruction has together share bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modifier {
    shift: u8,
    pub(crate) width: u8,
}

impl Modifier {
    /// The immediate of a SOPP or SOPK instruction.
    pub const IMM16: Self = Self::at(0, 16);

    /// A bit for each source. On packed instructions, it negates the low half.
    pub const NEG: Self = Self::at(0, 3);
    pub const ABS: Self = Self::at(3, 3);
    pub const NEG_HI: Self = Self::ABS;
    /// Takes the high half of a register: see [`Slot::bit`].
    pub const OP_SEL: Self = Self::at(6, 4);
    pub const OP_SEL_HI: Self = Self::at(10, 3);
    pub const CLAMP: Self = Self::at(13, 1);
    /// 1 doubles the result, 2 multiplies it by four, 3 halves it.
    pub const OMOD: Self = Self::at(14, 2);

    /// SDWA selectors: bytes 0 to 3, words 0 and 1, the dword.
    pub const DST_SEL: Self = Self::at(16, 3);
    pub const SRC0_SEL: Self = Self::at(19, 3);
    pub const SRC1_SEL: Self = Self::at(22, 3);
    /// The rest of an SDWA destination: zeros, the sign, or what it held.
    pub const DST_UNUSED: Self = Self::at(25, 2);
    pub const SEXT: Self = Self::at(27, 2);

    pub const ROW_MASK: Self = Self::at(16, 4);
    pub const BANK_MASK: Self = Self::at(20, 4);
    pub const BOUND_CTRL: Self = Self::at(24, 1);
    pub const FETCH_INACTIVE: Self = Self::at(25, 1);

    pub const CBSZ: Self = Self::at(16, 3);
    pub const ABID: Self = Self::at(19, 4);
    pub const BLGP: Self = Self::at(23, 3);

    /// `sc0` on gfx942. It makes an atomic return the old value.
    pub const GLC: Self = Self::at(16, 1);
    /// `nt` on gfx942.
    pub const SLC: Self = Self::at(17, 1);
    pub const DLC: Self = Self::at(18, 1);
    /// `sc1` on gfx942.
    pub const SCC: Self = Self::at(19, 1);
    pub const OFFEN: Self = Self::at(20, 1);
    pub const IDXEN: Self = Self::at(21, 1);
    /// The load writes LDS instead of a register.
    pub const LDS: Self = Self::at(22, 1);
    pub const GDS: Self = Self::at(23, 1);
    pub const TFE: Self = Self::at(24, 1);
    /// The format of a typed buffer access.
    pub const FORMAT: Self = Self::at(0, 7);

    const fn at(shift: u8, width: u8) -> Self {
        Self { shift, width }
    }

    /// `width` of its bits, from bit `first`.
    pub(crate) const fn part(self, first: u8, width: u8) -> Self {
        Self::at(self.shift + first, width)
    }

    pub(crate) const fn mask(self) -> u32 {
        ((1 << self.width) - 1) << self.shift
    }
}

/// An instruction. Operands that an encoding leaves implied, such as the VCC of a 32-bit compare, are spelled out here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub form: Form,
    /// By [`Slot`].
    pub operands: [Operand; 6],
    /// The literal, the memory offset or the DPP control: no instruction has two of them.
    pub imm: u32,
    /// See [`Modifier`].
    pub modifiers: u32,
}

const _: () = assert!(size_of::<Inst>() == 24);

impl Inst {
    /// An instruction without operands, whose modifiers change nothing.
    pub fn new(op: Op, form: Form) -> Self {
        let mut inst = Self { op, form, operands: [Operand::NONE; 6], imm: 0, modifiers: 0 };
        if op.format() == Format::Vop3p && op.info().types[Slot::Src0 as usize] != Type::Mix {
            inst.set(Modifier::OP_SEL_HI, 7);
        }
        if op.is_typed() {
            inst.set(Modifier::FORMAT, 1);
        }
        match form {
            Form::Sdwa => {
                inst.set(Modifier::SRC0_SEL, 6);
                if op.info().types[Slot::Src1 as usize] != Type::None {
                    inst.set(Modifier::SRC1_SEL, 6);
                }
                if !inst.is_compare() {
                    inst.set(Modifier::DST_SEL, 6);
                    inst.set(Modifier::DST_UNUSED, if inst.selects_result() { 2 } else { 0 });
                }
            }
            Form::Dpp | Form::LongDpp => inst.modifiers |= Modifier::ROW_MASK.mask() | Modifier::BANK_MASK.mask(),
            _ => {}
        }
        inst
    }

    pub const fn get(&self, modifier: Modifier) -> u32 {
        (self.modifiers & modifier.mask()) >> modifier.shift
    }

    pub const fn has(&self, modifier: Modifier) -> bool {
        self.modifiers & modifier.mask() != 0
    }

    /// Whether a per-operand modifier is set for `slot`.
    pub const fn has_on(&self, modifier: Modifier, slot: Slot) -> bool {
        self.get(modifier) & slot.bit() != 0
    }

    pub const fn set(&mut self, modifier: Modifier, value: u32) {
        self.modifiers = self.modifiers & !modifier.mask() | value << modifier.shift & modifier.mask();
    }

    /// The type of a slot; [`Type::None`] too for a result that the modifiers turn off.
    pub fn ty(&self, slot: Slot) -> Type {
        let info = self.op.info();
        let no_result = slot == Slot::Dst0
            && info.format.is_vector_memory()
            && (self.has(Modifier::LDS) || self.op.is_atomic() && !self.has(Modifier::GLC));
        if no_result { Type::None } else { info.types[slot as usize] }
    }

    /// Whether it is a `v_cmp` or a `v_cmpx`.
    pub fn is_compare(&self) -> bool {
        self.op.info().types[0] == Type::Mask
    }

    /// Whether its SDWA form can write part of a register.
    pub(crate) fn selects_result(&self) -> bool {
        !self.is_compare() && !matches!(self.op, Op::VCvtF32Fp8 | Op::VCvtF32Bf8 | Op::VCvtPkF32Fp8 | Op::VCvtPkF32Bf8)
    }

    pub fn has_literal(&self) -> bool {
        self.operands.contains(&Operand::LITERAL)
    }

    /// How many registers the operand in `slot` covers, if it is a register.
    pub fn dwords(&self, slot: Slot, isa: Isa) -> u16 {
        match self.ty(slot) {
            Type::None => 0,
            Type::B64 | Type::I64 | Type::F64 | Type::PackedF32 => 2,
            Type::B96 => 3,
            Type::B128 => 4,
            Type::B256 => 8,
            Type::B512 => 16,
            Type::B1024 => 32,
            Type::Mask => 1 + u16::from(isa.wave64),
            Type::Tile => 8 >> u16::from(isa.wave64),
            Type::Base => 1 + u16::from(self.op.format() == Format::Global),
            Type::Addr => match self.op.format() {
                Format::Flat => 2,
                Format::Global => 1 + u16::from(self[Slot::Src2] == Operand::NONE),
                Format::Buffer => (self.get(Modifier::OFFEN) + self.get(Modifier::IDXEN)) as u16,
                _ => 1,
            },
            _ => 1,
        }
    }

    /// The first register and the register count of the operand in `slot`, if it is a register.
    pub fn registers(&self, slot: Slot, isa: Isa) -> Option<(Operand, u16)> {
        (self[slot].is_register() && self.ty(slot) != Type::Index).then(|| (self[slot], self.dwords(slot, isa)))
    }

    /// Where a branch goes, in bytes from the start of the instruction.
    pub fn branch_offset(&self) -> Option<i64> {
        (self.ty(Slot::Src0) == Type::Label).then(|| 4 + 4 * i64::from(self.get(Modifier::IMM16) as i16))
    }
}

impl Index<Slot> for Inst {
    type Output = Operand;

    fn index(&self, slot: Slot) -> &Operand {
        &self.operands[slot as usize]
    }
}

impl IndexMut<Slot> for Inst {
    fn index_mut(&mut self, slot: Slot) -> &mut Operand {
        &mut self.operands[slot as usize]
    }
}
