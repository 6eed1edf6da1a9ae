//! The instruction table, as `build.rs` compiles it from `table/`.

use crate::cpu::{GENERATIONS, Generation};

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

/// What an operand slot holds. It decides the register count, and how a constant is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    None,
    B16,
    B32,
    B64,
    /// 64 bits whose literal is sign-extended.
    I64,
    B96,
    B128,
    B256,
    B512,
    B1024,
    F16,
    Bf16,
    F32,
    F64,
    PackedB16,
    PackedF16,
    PackedBf16,
    PackedF32,
    /// An `f32`, or an `f16` where `op_sel_hi` says so.
    Mix,
    /// A bit for each lane, in SGPRs. Only VOP3 can name any but VCC.
    Mask,
    /// An SGPR that a vector instruction writes.
    S32,
    /// An AGPR.
    A32,
    /// A WMMA accumulator: eight VGPRs in wave32, four in wave64.
    Tile,
    /// The VGPRs of an address, which may be absent.
    Addr,
    /// The SGPRs of an address, which may be absent.
    Base,
    /// A scalar offset, which a scalar load may lack.
    Soffset,
    /// A small number in a register's field.
    Index,
    /// A literal that is always there.
    K16,
    K32,
    /// The 16-bit immediate, as a number.
    Imm,
    /// The 16-bit immediate, as a distance in dwords from the next instruction.
    Label,
    /// The 16-bit immediate, as [`Waits`](crate::Waits).
    Waits,
    /// The 16-bit immediate, as a [`Dependency`](crate::Dependency) count for each kind.
    Depctr,
    /// The 16-bit immediate, as a hint of `s_delay_alu`.
    Delay,
    /// The 16-bit immediate, as a bit field of a hardware register.
    Hwreg,
    /// The 16-bit immediate, as a message.
    Msg,
}

impl Type {
    /// Whether the operand is half a register.
    pub const fn is_half(self) -> bool {
        matches!(self, Self::B16 | Self::F16 | Self::Bf16)
    }

    /// Whether the operand is the 16-bit immediate.
    pub const fn is_immediate(self) -> bool {
        matches!(self, Self::Imm | Self::Label | Self::Waits | Self::Depctr | Self::Delay | Self::Hwreg | Self::Msg)
    }

    pub(crate) const fn is_literal(self) -> bool {
        matches!(self, Self::K16 | Self::K32)
    }
}

/// One row of the table.
#[derive(Debug)]
pub struct Info {
    /// The newest spelling.
    pub name: &'static str,
    spellings: [&'static str; GENERATIONS],
    pub format: Format,
    opcodes: [Option<u16>; GENERATIONS],
    /// By [`Slot`](crate::Slot).
    pub types: [Type; 6],
    /// The destination is read too.
    pub tied: bool,
    /// There is no VOP3 form.
    pub(crate) short: [bool; GENERATIONS],
    /// It writes EXEC besides its destinations.
    pub exec: bool,
    /// It runs on the transcendental unit.
    pub trans: bool,
    /// Its opcode within a VOPD pair.
    pub dual: Option<u16>,
    passes: [u8; GENERATIONS],
}

impl Format {
    pub const fn is_scalar_alu(self) -> bool {
        matches!(self, Self::Sop1 | Self::Sop2 | Self::Sopk | Self::Sopc | Self::Sopp)
    }

    pub const fn is_vector_alu(self) -> bool {
        matches!(self, Self::Vop | Self::Vop3p | Self::Mfma)
    }

    /// Whether it goes through the vector memory unit, which `ds_` instructions do not.
    pub const fn is_vector_memory(self) -> bool {
        matches!(self, Self::Flat | Self::Global | Self::Scratch | Self::Buffer)
    }
}

impl Op {
    /// Every instruction of every generation.
    pub fn all() -> &'static [Op] {
        &ALL
    }

    pub fn info(self) -> &'static Info {
        &INFO[self as usize]
    }

    /// The newest spelling.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn format(self) -> Format {
        self.info().format
    }

    pub fn spelling(self, generation: Generation) -> &'static str {
        self.info().spellings[generation as usize]
    }

    /// Its opcode, if the generation has the instruction.
    pub fn opcode(self, generation: Generation) -> Option<u16> {
        self.info().opcodes[generation as usize]
    }

    /// How many passes an MFMA takes; 0 for anything else.
    pub fn passes(self, generation: Generation) -> u8 {
        self.info().passes[generation as usize]
    }

    /// Whether it both reads and writes vector memory.
    pub fn is_atomic(self) -> bool {
        let info = self.info();
        info.format.is_vector_memory() && info.types[0] != Type::None && info.types[3] != Type::None
    }

    /// Whether it is a buffer access that names its own format.
    pub fn is_typed(self) -> bool {
        self.name().starts_with('t')
    }

    /// The instruction that the generation spells so, or spelled so under another generation's name.
    pub fn from_spelling(generation: Generation, spelling: &str) -> Option<Op> {
        let find = |table: &[(&str, Op)]| Some(table[table.binary_search_by_key(&spelling, |entry| entry.0).ok()?].1);
        let other = |table: &&[(&str, Op)]| find(table).filter(|op| op.opcode(generation).is_some());
        find(BY_NAME[generation as usize]).or_else(|| BY_NAME.iter().find_map(other))
    }

    pub(crate) fn from_opcode(generation: Generation, format: Format, opcode: u16) -> Option<Op> {
        let table = BY_OPCODE[generation as usize];
        Some(table[table.binary_search_by_key(&((format as u16) << 12 | opcode), |entry| entry.0).ok()?].1)
    }

    pub(crate) fn from_dual_opcode(opcode: u16) -> Option<Op> {
        ALL.iter().copied().find(|op| op.info().dual == Some(opcode))
    }
}
