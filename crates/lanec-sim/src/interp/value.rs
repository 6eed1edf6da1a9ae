//! The interpreter's values, and how far each can be trusted.
//!
//! Every scalar has bits, so execution always goes on. Its [`Doubt`] says what else a right compiler could have produced,
//! which is what lets a check compare exactly what the Language Reference fixes and nothing more.

use std::rc::Rc;

use lanec_ir::{Kind, Type, Types, low_mask};
use num_bigint::{BigInt, BigUint};
use smallvec::SmallVec;

use crate::float::{self, Format};
use crate::{Error, Result};

/// An unsigned number of any width. `Wide` is only for those that do not fit in 64 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Bits {
    Narrow(u64),
    Wide(Rc<BigUint>),
}

impl Bits {
    pub fn low(&self) -> u64 {
        self.limb(0)
    }

    pub fn limb(&self, index: usize) -> u64 {
        match self {
            Self::Narrow(bits) => *bits * u64::from(index == 0),
            Self::Wide(bits) => bits.iter_u64_digits().nth(index).unwrap_or(0),
        }
    }

    pub fn low128(&self) -> u128 {
        u128::from(self.limb(1)) << 64 | u128::from(self.low())
    }

    pub fn big(&self) -> BigInt {
        match self {
            Self::Narrow(bits) => (*bits).into(),
            Self::Wide(bits) => BigUint::clone(bits).into(),
        }
    }

    /// The number that these bits stand for in two's complement.
    pub fn signed(&self, width: u32) -> BigInt {
        let number = self.big();
        if number.bit((width - 1).into()) { number - (BigInt::from(1) << width) } else { number }
    }

    /// The low `width` bits of a number.
    pub fn wrapping(number: BigInt, width: u32) -> Self {
        (number & ((BigInt::from(1) << width) - 1u8)).into_parts().1.into()
    }
}

impl From<BigUint> for Bits {
    fn from(number: BigUint) -> Self {
        u64::try_from(&number).map_or_else(|_| Self::Wide(Rc::new(number)), Self::Narrow)
    }
}

impl From<u128> for Bits {
    fn from(number: u128) -> Self {
        u64::try_from(number).map_or_else(|_| BigUint::from(number).into(), Self::Narrow)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    None,
    /// Made from the address of a variable, which each engine chooses for itself.
    Address,
    /// Any NaN of this type.
    Nan(Type),
    /// Any float from `low` to `high`.
    Near {
        ty: Type,
        low: u64,
        high: u64,
    },
    /// Any bits.
    Unknown,
    Poison,
}

impl Doubt {
    /// The doubt of something made from the bits of two values.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, Self::None) => Self::None,
            (Self::Poison, _) | (_, Self::Poison) => Self::Poison,
            (Self::None | Self::Address, Self::None | Self::Address) => Self::Address,
            _ => Self::Unknown,
        }
    }

    pub fn of<'a>(scalars: impl IntoIterator<Item = &'a Scalar>) -> Self {
        scalars.into_iter().fold(Self::None, |doubt, scalar| doubt.join(scalar.doubt))
    }

    /// Whether the bits can steer execution.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::None | Self::Address)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub bits: Bits,
    pub doubt: Doubt,
}

impl Scalar {
    pub const POISON: Self = Self { bits: Bits::Narrow(0), doubt: Doubt::Poison };
    pub const UNKNOWN: Self = Self { bits: Bits::Narrow(0), doubt: Doubt::Unknown };

    pub fn new(bits: u64) -> Self {
        Self::exact(Bits::Narrow(bits))
    }

    pub fn exact(bits: impl Into<Bits>) -> Self {
        Self { bits: bits.into(), doubt: Doubt::None }
    }

    pub fn low(&self) -> u64 {
        self.bits.low()
    }

    #[must_use]
    pub fn doubting(self, doubt: Doubt) -> Self {
        if doubt == Doubt::None { self } else { Self { doubt: self.doubt.join(doubt), ..self } }
    }

    #[must_use]
    pub fn poison_if(self, condition: bool) -> Self {
        if condition { self.doubting(Doubt::Poison) } else { self }
    }
}

/// A value of any type: its scalars in order, with nesting left to the type.
pub(crate) type Scalars = SmallVec<[Scalar; 1]>;

pub(crate) fn format_of(ty: Type) -> Option<Format> {
    match ty.kind() {
        Kind::Half => Some(float::F16),
        Kind::BFloat => Some(float::BF16),
        Kind::Float => Some(float::F32),
        Kind::Double => Some(float::F64),
        _ => None,
    }
}

/// The most bytes that one value or one copy may have.
const SIZE_LIMIT: u64 = 1 << 24;

pub(crate) fn checked_size(bytes: u64) -> Result<usize> {
    if bytes > SIZE_LIMIT {
        Err(Error::unsupported(format_args!("a value of {bytes} bytes")))
    } else {
        Ok(bytes as usize)
    }
}

/// Calls `visit` with the type and the bit position of each scalar in a type.
pub(crate) fn each_scalar(types: &Types, ty: Type, start: usize, visit: &mut impl FnMut(Type, usize)) {
    if ty.is_aggregate() {
        let members = types.members(ty).take(if types.size(ty) == 0 { 0 } else { usize::MAX });
        members.for_each(|(member, offset)| each_scalar(types, member, start + 8 * offset as usize, visit));
    } else if ty != Type::VOID {
        (0..ty.lanes()).for_each(|lane| visit(ty.element(), start + (lane * types.element_bits(ty)) as usize));
    }
}

pub(crate) fn scalar_count(types: &Types, ty: Type) -> usize {
    let mut count = 0;
    each_scalar(types, ty, 0, &mut |_, _| count += 1);
    count
}

/// A byte of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Byte {
    pub value: u8,
    /// The bits that are beyond doubt.
    pub known: u8,
    /// Which byte of its float this is, where the doubt is about one.
    pub part: u8,
    /// Of the other bits.
    pub doubt: Doubt,
}

impl Byte {
    pub const UNKNOWN: Self = Self { value: 0, known: 0, part: 0, doubt: Doubt::Unknown };

    pub fn exact(value: u8) -> Self {
        Self { value, known: 0xFF, part: 0, doubt: Doubt::None }
    }
}

/// A value as memory holds it.
pub(crate) type Image = SmallVec<[Byte; 4]>;

pub(crate) fn exact_image(bytes: &[u8]) -> Image {
    bytes.iter().copied().map(Byte::exact).collect()
}

pub(crate) fn image_bytes(image: &[Byte]) -> Vec<u8> {
    image.iter().map(|byte| byte.value).collect()
}

/// Splits a run of bits wherever a byte of memory or of the scalar ends: (byte, bit in it, bit in the scalar, mask).
fn pieces(start: usize, width: usize) -> impl Iterator<Item = (usize, usize, usize, u8)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (at, from) = (start + done, done);
        let length = (8 - at % 8).min(8 - from % 8).min(width - from);
        done += length;
        (length > 0).then_some((at / 8, at % 8, from, low_mask(length as u32) as u8))
    })
}

/// What a store writes. Padding is zero, and unknown.
pub(crate) fn encode(types: &Types, ty: Type, scalars: &[Scalar]) -> Image {
    let mut image = Image::from_elem(Byte { doubt: Doubt::None, ..Byte::UNKNOWN }, types.store_size(ty) as usize);
    let mut scalars = scalars.iter();
    each_scalar(types, ty, 0, &mut |element, start| {
        let Some(Scalar { bits, doubt }) = scalars.next() else { return };
        for (index, shift, from, mask) in pieces(start, types.element_bits(element) as usize) {
            let byte = &mut image[index];
            byte.value |= ((bits.limb(from / 64) >> (from % 64)) as u8 & mask) << shift;
            if *doubt == Doubt::None {
                byte.known |= mask << shift;
            } else {
                (byte.part, byte.doubt) =
                    ((from / 8) as u8, if mask == 0xFF { *doubt } else { byte.doubt.join(*doubt) });
            }
        }
    });
    for byte in image.iter_mut().filter(|byte| byte.known != 0xFF && byte.doubt == Doubt::None) {
        byte.doubt = Doubt::Unknown;
    }
    image
}

/// What a load reads.
pub(crate) fn decode(types: &Types, ty: Type, image: &[Byte]) -> Scalars {
    let mut scalars = Scalars::new();
    each_scalar(types, ty, 0, &mut |element, start| {
        let width = types.element_bits(element) as usize;
        let mut digits = SmallVec::<[u32; 4]>::from_elem(0, width.div_ceil(32).max(2));
        let (first, mut doubt, mut is_one_float) = (image[start / 8].doubt, Doubt::None, true);
        for (index, shift, from, mask) in pieces(start, width) {
            let byte = image[index];
            digits[from / 32] |= u32::from(byte.value >> shift & mask) << (from % 32);
            if byte.known >> shift & mask != mask {
                doubt = doubt.join(byte.doubt);
            }
            is_one_float &= byte.doubt == first && usize::from(byte.part) == from / 8;
        }
        if let Doubt::Nan(float) | Doubt::Near { ty: float, .. } = first
            && is_one_float
            && float.element_bits() as usize == width
        {
            doubt = first;
        }
        let bits = match digits[..] {
            [low, high] => Bits::Narrow(u64::from(high) << 32 | u64::from(low)),
            _ => BigUint::from_slice(&digits).into(),
        };
        scalars.push(Scalar { bits, doubt });
    });
    scalars
}
