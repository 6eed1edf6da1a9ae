//! Registers and constants.

use crate::Type;

/// A constant, or the first register of an operand.
///
/// The numbers are the hardware's nine-bit source codes as gfx10 has them, followed by the AGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operand(pub(crate) u16);

/// The inline floats from code 240: text, and bits as `f16`, `f32` and `f64`.
pub(crate) const INLINE_FLOATS: [(&str, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080_0000, 0xc010 << 48),
    ("0.15915494309189532", 0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];
pub(crate) const FIRST_FLOAT: u16 = 240;

impl Operand {
    /// How many codes there are, for tables indexed by [`Operand::code`].
    pub const CODES: usize = 768;

    pub const NONE: Self = Self(u16::MAX);
    /// On CDNA; later generations use these codes for plain SGPRs.
    pub const FLAT_SCRATCH: Self = Self(102);
    pub const VCC: Self = Self(106);
    pub const M0: Self = Self(124);
    pub const NULL: Self = Self(125);
    pub const EXEC: Self = Self(126);
    pub const SHARED_BASE: Self = Self(235);
    pub const SHARED_LIMIT: Self = Self(236);
    pub const PRIVATE_BASE: Self = Self(237);
    pub const PRIVATE_LIMIT: Self = Self(238);
    pub const VCCZ: Self = Self(251);
    pub const EXECZ: Self = Self(252);
    pub const SCC: Self = Self(253);
    /// The value is in [`Inst::imm`](crate::Inst::imm).
    pub const LITERAL: Self = Self(255);

    /// An SGPR, or by its code any other scalar source.
    pub const fn sgpr(number: u8) -> Self {
        Self(number as u16)
    }

    pub const fn vgpr(number: u8) -> Self {
        Self(256 + number as u16)
    }

    pub const fn agpr(number: u8) -> Self {
        Self(512 + number as u16)
    }

    /// The inline constant for an integer from -16 to 64.
    pub const fn integer(value: i64) -> Option<Self> {
        match value {
            0..=64 => Some(Self(128 + value as u16)),
            -16..0 => Some(Self((192 - value) as u16)),
            _ => None,
        }
    }

    /// The inline constant that reads as `bits` in an operand of type `ty`.
    pub fn inline(bits: u64, ty: Type) -> Option<Self> {
        let unused = 64 - ty.constant_bits();
        let bits = bits << unused >> unused;
        // The low half of an `f32` constant is no use to a 16-bit integer.
        let floats = if ty == Type::B16 { 0 } else { INLINE_FLOATS.len() as u16 };
        Self::integer((bits << unused) as i64 >> unused)
            .or_else(|| (FIRST_FLOAT..FIRST_FLOAT + floats).map(Self).find(|float| float.constant(ty, 0) == Some(bits)))
    }

    pub const fn code(self) -> usize {
        self.0 as usize
    }

    /// Its number among the registers of its kind.
    pub const fn number(self) -> u8 {
        self.0 as u8
    }

    /// The register `count` further on.
    pub const fn offset(self, count: u16) -> Self {
        Self(self.0.saturating_add(count))
    }

    /// Whether it is a scalar register that holds a value: an SGPR, VCC, M0, EXEC and so on.
    pub const fn is_scalar_register(self) -> bool {
        self.0 < 128 && self.0 != Self::NULL.0
    }

    pub const fn is_vgpr(self) -> bool {
        self.0 >> 8 == 1
    }

    pub const fn is_agpr(self) -> bool {
        self.0 >> 8 == 2
    }

    /// Whether it is a VGPR or an AGPR.
    pub const fn is_vector(self) -> bool {
        self.is_vgpr() || self.is_agpr()
    }

    pub const fn is_register(self) -> bool {
        self.is_scalar_register() || self.is_vector()
    }

    pub const fn as_integer(self) -> Option<i64> {
        match self.0 {
            128..=192 => Some(self.0 as i64 - 128),
            193..=208 => Some(192 - self.0 as i64),
            _ => None,
        }
    }

    /// The bits that a constant reads as in an operand of type `ty`, given the instruction's literal.
    pub fn constant(self, ty: Type, literal: u32) -> Option<u64> {
        let bits = if self == Self::LITERAL {
            match ty {
                Type::F64 => u64::from(literal) << 32,
                Type::I64 => literal as i32 as u64,
                _ => u64::from(literal),
            }
        } else if let Some(value) = self.as_integer() {
            value as u64
        } else {
            let &(_, half, single, double) = INLINE_FLOATS.get(usize::from(self.0.checked_sub(FIRST_FLOAT)?))?;
            match ty {
                Type::F16 | Type::K16 | Type::PackedF16 => u64::from(half),
                Type::Bf16 | Type::PackedBf16 => u64::from(single >> 16),
                _ if ty.constant_bits() == 64 => double,
                _ => u64::from(single),
            }
        };
        Some(bits & u64::MAX >> (64 - ty.constant_bits()))
    }
}

impl Type {
    pub(crate) const fn constant_bits(self) -> u32 {
        match self {
            Self::B16 | Self::F16 | Self::Bf16 | Self::K16 => 16,
            Self::B64 | Self::I64 | Self::F64 | Self::Mask => 64,
            _ => 32,
        }
    }
}
