//! What one lane of an ALU instruction computes, found from the instruction's name.
//!
//! AMD's names are regular: `v_min_i16`, `v_pk_min_u16` and `s_min_i32` are one function at different types. So a name is
//! split into a stem and types, and the stem is looked up in `integer` or `floating`.

use super::wave::Mode;
use crate::float::{self, Format, Rounding};

/// One lane's inputs, and what else an operation depends on.
pub(crate) struct Lane {
    /// The sources. Integers are extended to 64 bits as their type says.
    pub a: u64,
    pub b: u64,
    pub c: u64,
    /// The lane's number.
    pub number: u32,
    /// The width of the result, and of the first source.
    pub bits: u32,
    pub source_bits: u32,
    pub signed: bool,
    /// The format of float sources, and of a float result.
    pub from: Format,
    pub to: Format,
    pub mode: Mode,
    pub vcc: u64,
    /// A compare's predicate; which sources of a dot product are signed.
    pub variant: u32,
}

/// The result is exact. One outside the destination's unsigned range sets the carry, or the compare's bit.
pub(crate) type Function = fn(&Lane) -> i128;

impl Lane {
    /// A source as the number that it stands for.
    pub fn int(&self, source: u64) -> i128 {
        if self.signed { (source as i64).into() } else { source.into() }
    }

    pub fn rounding(&self) -> Rounding {
        self.mode.rounding(self.to)
    }

    /// A compare's result, given how the sources are ordered.
    pub fn holds(&self, order: Option<std::cmp::Ordering>) -> i128 {
        -i128::from(self.variant >> order.map_or(3, |order| order as i32 + 1) & 1)
    }
}

/// A type suffix such as `i32`, `bf16` or `iu8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Suffix {
    pub bits: u32,
    pub signed: bool,
    pub float: Option<Format>,
}

impl Suffix {
    pub fn parse(word: &str) -> Option<Self> {
        let (letters, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
        let bits = digits.parse().ok()?;
        let float = match (letters, bits) {
            ("b" | "u" | "i" | "iu", _) => None,
            ("f", 16) => Some(float::F16),
            ("f", 32) => Some(float::F32),
            ("f", 64) => Some(float::F64),
            ("bf", 16) => Some(float::BF16),
            _ => return None,
        };
        Some(Self { bits, signed: letters == "i", float })
    }
}

/// A mnemonic without its prefix, taken apart: `mad_u64_u32` is `mad`, giving `u64` from `u32`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'a> {
    pub stem: &'a str,
    pub result: Suffix,
    pub source: Suffix,
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a str) -> Self {
        let split = |name: &'a str| name.rsplit_once('_').and_then(|(rest, last)| Some((rest, Suffix::parse(last)?)));
        let (rest, source) = split(name).unwrap_or((name, Suffix { bits: 32, signed: false, float: None }));
        let (stem, result) = split(rest).unwrap_or((rest, source));
        Self { stem, result, source }
    }
}

/// A compare's predicate: a bit each for less, equal, greater and unordered.
pub(super) fn predicate(name: &str) -> Option<u32> {
    const NAMES: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
    let name = if name == "ne" { "lg" } else { name };
    NAMES.iter().position(|&known| known == name).map(|index| index as u32)
}

/// The low `bits` of `value`, extended to 64.
#[inline]
pub(super) fn extend(value: u64, bits: u32, signed: bool) -> u64 {
    let unused = 64 - bits;
    if signed { ((value << unused) as i64 >> unused) as u64 } else { value << unused >> unused }
}

/// The nearest value that an integer type has.
pub(super) fn saturate(value: i128, bits: u32, signed: bool) -> i128 {
    if signed { value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { value.clamp(0, (1 << bits) - 1) }
}
