//! PTX's types and state spaces.

use crate::float::{self, Format};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    /// The width of one lane; 1 for a predicate.
    pub lane_bits: u32,
    pub lanes: u32,
}

pub(super) const PRED: Type = Type::bits(1);
pub(super) const B32: Type = Type::bits(32);

/// The low `bits` bits, for 0 to 64.
pub(super) const fn mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

impl Type {
    pub const fn bits(lane_bits: u32) -> Self {
        Self { kind: Kind::Bits, lane_bits, lanes: 1 }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let (name, lanes) = name.strip_suffix("x2").map_or((name, 1), |name| (name, 2));
        let (kind, lane_bits) = match name {
            "pred" => (Kind::Bits, 1),
            "f64" => (Kind::Float(float::F64), 64),
            "f32" => (Kind::Float(float::F32), 32),
            "tf32" => (Kind::Float(float::TF32), 32),
            "f16" => (Kind::Float(float::F16), 16),
            "bf16" => (Kind::Float(float::BF16), 16),
            "e4m3" => (Kind::Float(float::E4M3), 8),
            "e5m2" => (Kind::Float(float::E5M2), 8),
            "e3m2" => (Kind::Float(float::E3M2), 8),
            "e2m3" => (Kind::Float(float::E2M3), 8),
            "e2m1" => (Kind::Float(float::E2M1), 4),
            "b128" => (Kind::Bits, 128),
            _ => {
                let (letter, width) = name.split_at_checked(1)?;
                let kinds = [("b", Kind::Bits), ("u", Kind::Unsigned), ("s", Kind::Signed)];
                let width = width.parse().ok().filter(|width| matches!(width, 4 | 8 | 16 | 32 | 64))?;
                (kinds.iter().find(|(name, _)| *name == letter)?.1, width)
            }
        };
        Some(Self { kind, lane_bits, lanes }).filter(|ty| lanes == 1 || ty.width() <= 64)
    }

    pub const fn width(self) -> u32 {
        self.lane_bits * self.lanes
    }

    pub const fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    /// The low lane of a register as a number, signed or not as the type says.
    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        let unused = 64u32.saturating_sub(self.lane_bits);
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { (bits << unused >> unused).into() }
    }

    /// The nearest number that the type can hold.
    pub fn saturate(self, value: i128) -> u64 {
        let low = if self.is_signed() { -1 << (self.lane_bits - 1) } else { 0 };
        value.clamp(low, low + i128::from(mask(self.lane_bits))) as u64
    }

    #[inline]
    pub fn lane(self, bits: u64, index: u32) -> u64 {
        bits >> (index * self.lane_bits) & mask(self.lane_bits)
    }

    /// Applies `operation` to each lane of packed operands.
    #[inline]
    pub fn each_lane<const N: usize>(self, operands: [u64; N], operation: impl Fn([u64; N]) -> u64) -> u64 {
        (0..self.lanes).fold(0, |packed, index| {
            let result = operation(operands.map(|bits| self.lane(bits, index)));
            packed | (result & mask(self.lane_bits)) << (index * self.lane_bits)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Const,
    Param,
}

impl Space {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "shared" | "shared::cta" => Self::Shared,
            "local" => Self::Local,
            "const" => Self::Const,
            "param" | "param::entry" | "param::func" => Self::Param,
            _ => return None,
        })
    }
}
