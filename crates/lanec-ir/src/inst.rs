//! The fixed-size instruction, its flags, and the small enums that ride in its immediate.

use bitflags::bitflags;

use crate::{Access, Op, Type, named_enum};

/// An instruction, a constant or a parameter. Its operands lie in the body's pool.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    /// The number of operands, or `u16::MAX` when the pool holds it just before them.
    pub(crate) count: u16,
    pub ty: Type,
    /// Where the operands start in the pool; for [`Op::Const`], the upper half of the value.
    pub(crate) first: u32,
    /// What this holds depends on the operation.
    pub imm: u32,
}

impl Inst {
    /// An instruction with no flags, no immediate and no operands yet.
    #[inline]
    pub const fn new(op: Op, ty: Type) -> Self {
        Self { op, flags: Flags::empty(), count: 0, ty, first: 0, imm: 0 }
    }

    #[inline]
    #[must_use]
    pub const fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_imm(self, imm: u32) -> Self {
        Self { imm, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_op(self, op: Op) -> Self {
        Self { op, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_access(self, access: Access) -> Self {
        self.with_imm(access.0)
    }

    #[inline]
    pub const fn access(self) -> Access {
        Access(self.imm)
    }

    #[inline]
    pub const fn int_predicate(self) -> IntPredicate {
        IntPredicate::from_imm(self.imm)
    }

    #[inline]
    pub const fn float_predicate(self) -> FloatPredicate {
        FloatPredicate::from_imm(self.imm)
    }

    #[inline]
    pub const fn rounding(self) -> Rounding {
        Rounding::from_imm(self.imm)
    }
}

bitflags! {
    /// What an instruction promises or permits; fewer flags are always right. Integer and float flags share bits.
    /// Selects, phis and calls carry float flags.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        const NO_UNSIGNED_WRAP = 1;
        /// On `PtrAdd`, this is `nusw`.
        const NO_SIGNED_WRAP = 2;
        const EXACT = 4;
        const DISJOINT = 8;
        /// `nneg` on `ZExt` and `UiToFp`; `samesign` on `ICmp`.
        const NON_NEGATIVE = 16;
        const IN_BOUNDS = 32;
        const EDGE_IS_POISON = 64;
        /// In legal IR, the result or else the first operand of an intrinsic was a single byte before it was widened.
        const ON_ONE_BYTE = 128;

        const REASSOCIATE = 1;
        const NO_NANS = 2;
        const NO_SIGNED_ZEROS = 4;
        const RECIPROCAL = 8;
        const NO_INFS = 16;
        const CONTRACT = 32;
        const APPROXIMATE = 64;
        const FAST = 127;
        /// `!fpmath` allows an error of 2.5 units in the last place.
        const LOW_ACCURACY = 128;
    }
}

named_enum! {
    /// How two integers or pointers are compared.
    IntPredicate {
        Eq = "eq", Ne = "ne",
        Ult = "ult", Uge = "uge", Ugt = "ugt", Ule = "ule",
        Slt = "slt", Sge = "sge", Sgt = "sgt", Sle = "sle",
    }
}

impl IntPredicate {
    /// True exactly when this is false.
    #[must_use]
    pub const fn inverse(self) -> Self {
        Self::from_imm(self as u32 ^ 1)
    }

    /// The same comparison with its operands exchanged.
    #[must_use]
    pub const fn swapped(self) -> Self {
        if self.is_equality() { self } else { Self::from_imm(((self as u32 - 2) ^ 2) + 2) }
    }

    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    pub const fn is_signed(self) -> bool {
        self as u8 >= Self::Slt as u8
    }

    /// The same order, on unsigned numbers.
    #[must_use]
    pub const fn unsigned(self) -> Self {
        if self.is_signed() { Self::from_imm(self as u32 - 4) } else { self }
    }

    /// Whether the comparison holds of operands that are ordered so.
    pub const fn holds(self, order: std::cmp::Ordering) -> bool {
        match self.unsigned() {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ult => order.is_lt(),
            Self::Uge => order.is_ge(),
            Self::Ugt => order.is_gt(),
            _ => order.is_le(),
        }
    }
}

named_enum! {
    /// How two floats are compared. The number has a bit each for equal, greater, less and unordered.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

impl FloatPredicate {
    /// True exactly when this is false.
    #[must_use]
    pub const fn inverse(self) -> Self {
        Self::from_imm(self as u32 ^ 15)
    }

    /// The same comparison with its operands exchanged.
    #[must_use]
    pub const fn swapped(self) -> Self {
        let bits = self as u32;
        Self::from_imm(bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1)
    }

    /// Whether the comparison holds of operands that are ordered so, or not at all.
    pub const fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let bit = match order {
            Some(std::cmp::Ordering::Equal) => 1,
            Some(std::cmp::Ordering::Greater) => 2,
            Some(std::cmp::Ordering::Less) => 4,
            None => 8,
        };
        self as u8 & bit != 0
    }
}

named_enum! {
    /// Which way an inexact result goes.
    Rounding {
        NearestEven = "tonearest",
        TowardZero = "towardzero",
        Down = "downward",
        Up = "upward",
        NearestAway = "tonearestaway",
    }
}

named_enum! {
    /// A function of the maths library. Operands and result have one float type, except that the second operand of
    /// `Powi` and `Ldexp` is an integer (for vectors, a vector of them).
    MathFunction {
        Exp = "exp", Exp2 = "exp2", Exp10 = "exp10", Log = "log", Log2 = "log2", Log10 = "log10",
        Sin = "sin", Cos = "cos", Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan",
        Sinh = "sinh", Cosh = "cosh", Tanh = "tanh",
        Pow = "pow", Atan2 = "atan2", Powi = "powi", Ldexp = "ldexp",
    }
}

impl MathFunction {
    pub fn operand_count(self) -> usize {
        if self >= Self::Pow { 2 } else { 1 }
    }

    pub fn takes_integer(self) -> bool {
        self >= Self::Powi
    }
}

bitflags! {
    /// The kinds of float that `IsFloatClass` asks for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct FloatClass: u32 {
        const SIGNALLING_NAN = 1;
        const QUIET_NAN = 1 << 1;
        const NEGATIVE_INFINITY = 1 << 2;
        const NEGATIVE_NORMAL = 1 << 3;
        const NEGATIVE_SUBNORMAL = 1 << 4;
        const NEGATIVE_ZERO = 1 << 5;
        const POSITIVE_ZERO = 1 << 6;
        const POSITIVE_SUBNORMAL = 1 << 7;
        const POSITIVE_NORMAL = 1 << 8;
        const POSITIVE_INFINITY = 1 << 9;
    }
}

/// Where each byte of a `Permute` comes from, lowest first: 0 to 3 are the first operand's, 4 to 7 the second's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selector(pub [u8; 4]);

impl Selector {
    /// Stands for a byte whose value does not matter.
    pub const ANY: u8 = 0xFF;

    pub const fn from_imm(imm: u32) -> Self {
        Self(imm.to_le_bytes())
    }

    pub const fn imm(self) -> u32 {
        u32::from_le_bytes(self.0)
    }

    /// The permutation of two words, with zeros where any byte will do.
    pub fn apply(self, first: u64, second: u64) -> u64 {
        let bytes = (first & 0xFFFF_FFFF | second << 32).to_le_bytes();
        u32::from_le_bytes(self.0.map(|from| bytes.get(usize::from(from)).copied().unwrap_or(0))).into()
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering::*;

    use super::*;

    #[test]
    fn an_instruction_takes_sixteen_bytes() {
        assert_eq!(size_of::<Inst>(), 16);
    }

    #[test]
    fn predicates_invert_and_swap() {
        for order in [Less, Equal, Greater] {
            for &predicate in IntPredicate::ALL {
                assert_ne!(predicate.holds(order), predicate.inverse().holds(order));
                assert_eq!(predicate.holds(order), predicate.swapped().holds(order.reverse()));
                assert_eq!(predicate.is_signed(), predicate.swapped().is_signed());
            }
        }
        for order in [Some(Less), Some(Equal), Some(Greater), None] {
            for &predicate in FloatPredicate::ALL {
                assert_ne!(predicate.holds(order), predicate.inverse().holds(order));
                assert_eq!(predicate.holds(order), predicate.swapped().holds(order.map(|order| order.reverse())));
            }
        }
    }
}
