//! Registers and immediates, and their spelling.

use lanec_ir::{Kind, Type, sign_extend};

use crate::text::{Hex, Text, put};

/// The four kinds of register. Each is untyped, so any instruction of its size may use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    B16,
    B32,
    B64,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Predicate, Self::B16, Self::B32, Self::B64];

    #[inline]
    pub fn for_bits(bits: u32) -> Self {
        match bits {
            1 => Self::Predicate,
            ..=16 => Self::B16,
            17..=32 => Self::B32,
            _ => Self::B64,
        }
    }

    pub fn bits(self) -> u32 {
        [1, 16, 32, 64][self as usize]
    }

    /// What the names of its registers start with.
    #[inline]
    pub fn prefix(self) -> &'static str {
        ["%p", "%rs", "%r", "%rd"][self as usize]
    }

    /// The type suffix for bits of no particular meaning.
    #[inline]
    pub fn untyped(self) -> &'static str {
        [".pred", ".b16", ".b32", ".b64"][self as usize]
    }

    /// The type suffix for an integer.
    #[inline]
    pub fn integer(self, signed: bool) -> &'static str {
        [[".pred", ".u16", ".u32", ".u64"], [".pred", ".s16", ".s32", ".s64"]][usize::from(signed)][self as usize]
    }
}

/// A register or an immediate, with the type of the value in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub ty: Type,
    pub class: Class,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Register(u32),
    Constant(u64),
}

impl Operand {
    pub fn as_constant(self) -> Option<u64> {
        if let Place::Constant(bits) = self.place { Some(bits) } else { None }
    }
}

impl Text for Operand {
    #[inline]
    fn put(&self, out: &mut String) {
        match (self.place, self.ty.kind()) {
            (Place::Register(number), _) => put!(out, self.class.prefix(), number),
            (Place::Constant(bits), Kind::Float) => put!(out, "0f", Hex(bits, 8)),
            (Place::Constant(bits), Kind::Double) => put!(out, "0d", Hex(bits, 16)),
            (Place::Constant(bits), Kind::Int | Kind::Pointer) => put!(out, sign_extend(bits, self.class.bits())),
            (Place::Constant(bits), _) => put!(out, "0x", Hex(bits, self.class.bits() / 4)),
        }
    }
}

/// The type suffix for a float or a pair of them.
pub(crate) fn float_suffix(ty: Type) -> &'static str {
    match (ty.kind(), ty.is_vector()) {
        (Kind::Half, false) => ".f16",
        (Kind::Half, true) => ".f16x2",
        (Kind::BFloat, false) => ".bf16",
        (Kind::BFloat, true) => ".bf16x2",
        (Kind::Float, _) => ".f32",
        _ => ".f64",
    }
}
