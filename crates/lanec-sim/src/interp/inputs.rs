//! Makes up the arguments and the memory contents of a check: seeded random values, crowded at the edges.

use lanec_ir::{AddressSpace, Type, Types};
use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::real::Real;
use super::value::{Bits, Scalar, Scalars, each_scalar};
use crate::memory::{AddressMap, OPEN_OFFSET};
use crate::random::scramble;

/// The character of one trial's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    /// Anything, and especially the extremes.
    Wild,
    /// Small positive numbers, which suit lengths, indices and divisors.
    Tame,
    /// Each value wild or tame.
    Mixed,
}

/// The size of the object behind a made-up shared or local pointer.
const SEGMENT_OBJECT: u64 = 1 << 20;

/// The upper half of an AMD buffer resource: 4,096 bytes long, raw, and checked against its length.
const BUFFER_FIELDS: u128 = 0x3102_7000_0000_1000;

pub(crate) struct Inputs {
    state: u64,
    flavour: Flavour,
    map: AddressMap,
    pointers: u64,
    /// The last value of each type, so that some are equal.
    previous: FxHashMap<Type, Bits>,
}

impl Inputs {
    pub fn new(seed: u64, flavour: Flavour, map: &AddressMap) -> Self {
        Self { state: scramble(seed), flavour, map: map.clone(), pointers: 0, previous: FxHashMap::default() }
    }

    fn next(&mut self) -> u64 {
        self.state = scramble(self.state);
        self.state
    }

    fn below(&mut self, limit: u32) -> u32 {
        (self.next() % u64::from(limit.max(1))) as u32
    }

    fn noise(&mut self, width: u32) -> BigInt {
        (0..width.div_ceil(64)).fold(BigInt::ZERO, |number, _| (number << 64u8) + self.next())
            >> (width.next_multiple_of(64) - width)
    }

    /// The size of the object around a made-up pointer with this generic address, if it is one.
    pub fn object_size(&self, address: u64) -> Option<u64> {
        let in_segment = |window: &std::ops::Range<u64>| (window.start + OPEN_OFFSET..window.end).contains(&address);
        if self.map.open.contains(&address) {
            return Some(1 << ((self.map.open.end - self.map.open.start) / 256).ilog2());
        }
        (in_segment(&self.map.shared) || in_segment(&self.map.local)).then_some(SEGMENT_OBJECT)
    }

    /// The middle of a fresh object.
    fn pointer(&mut self, space: AddressSpace, width: u32) -> u64 {
        self.pointers += 1;
        let (start, size) = match self.object_size(self.map.open.start) {
            _ if matches!(space, AddressSpace::SHARED | AddressSpace::PRIVATE) => (OPEN_OFFSET, SEGMENT_OBJECT),
            Some(size) if width > 32 || self.map.open.end <= u32::MAX.into() => (self.map.open.start, size),
            _ => (2 * OPEN_OFFSET, SEGMENT_OBJECT),
        };
        start + self.pointers % 128 * size + size / 2
    }

    pub fn value(&mut self, types: &Types, ty: Type) -> Scalars {
        let is_tame = self.flavour == Flavour::Tame || (self.flavour == Flavour::Mixed && self.below(2) == 0);
        // Equal lanes get a vector past operations that are undefined if any one lane is unlucky.
        let is_splat = ty.is_vector() && self.below(4) == 0;
        let mut scalars = Scalars::new();
        each_scalar(types, ty, 0, &mut |element, _| {
            let width = types.element_bits(element);
            let repeats = (is_splat && !scalars.is_empty()) || self.below(16) == 0;
            let bits = match self.previous.get(&element).filter(|_| repeats && !element.is_pointer()).cloned() {
                Some(bits) => bits,
                None if element.is_pointer() && width == 128 => {
                    (BUFFER_FIELDS << 64 | u128::from(self.pointer(AddressSpace::GLOBAL, 64))).into()
                }
                None if element.is_pointer() => Bits::Narrow(self.pointer(element.address_space(), width)),
                None if element.is_float() => self.float(element, is_tame).into(),
                None => Bits::wrapping(self.integer(width, is_tame), width),
            };
            self.previous.insert(element, bits.clone());
            scalars.push(Scalar::exact(bits));
        });
        scalars
    }

    fn integer(&mut self, width: u32, is_tame: bool) -> BigInt {
        let power = |exponent: u32| BigInt::from(1) << exponent;
        if is_tame {
            let limit = [2, 4, 16, 64][self.below(4) as usize];
            return (self.below(limit) + u32::from(width > 1)).into();
        }
        let (nudge, length) = (i64::from(self.below(3)) - 1, self.below(width) + 1);
        let size = match self.below(8) {
            0 => nudge.into(),
            1 => power(width - 1) + nudge,
            2 => power(length - 1) + nudge,
            3 => self.noise(length),
            // At or next to a tie, when rounded to a float.
            4 | 5 => {
                let precisions: Vec<u32> = [8, 11, 24, 53, 113].into_iter().filter(|&bits| bits + 1 < width).collect();
                let precision = precisions.get(self.below(precisions.len() as u32) as usize).copied().unwrap_or(1);
                let tie = (self.noise(precision) | power(precision - 1)) * 2 + 1;
                (tie << self.below(width.saturating_sub(precision))) + nudge
            }
            _ => self.noise(width),
        };
        if self.below(3) == 0 { -size } else { size }
    }

    fn float(&mut self, ty: Type, is_tame: bool) -> u128 {
        let (fraction_bits, sign) = (ty.fraction_bits(), Real { ty, bits: 0 }.sign_mask());
        let exact = |number: BigInt, exponent: i64| Real::round(ty, &number, exponent, lanec_ir::Rounding::NearestEven);
        if is_tame {
            return exact(self.below(16).into(), -i64::from(self.below(3).saturating_sub(1)));
        }
        let infinity = sign - (1 << fraction_bits);
        let nudge = i128::from(self.below(3)) - 1;
        let magnitude = match self.below(10) {
            0 => [
                0,
                1,
                infinity - 1,
                infinity,
                infinity | 1 << (fraction_bits - 1),
                sign - 1,
                infinity + 1,
                1 << fraction_bits,
            ][self.below(8) as usize],
            1 => exact(self.below(8).into(), -1),
            // Around the limits of the integer types.
            2 => {
                let exponent =
                    [0, 3, 4, 7, 8, 15, 16, 23, 24, 31, 32, 47, 48, 63, 64, 127, 128][self.below(17) as usize];
                exact(1.into(), exponent).wrapping_add_signed(nudge)
            }
            3 | 4 => {
                let width = [8, 16, 32, 64, 128][self.below(5) as usize];
                let exponent = -i64::from(self.below(4));
                exact(self.integer(width, false), exponent)
            }
            5..=7 => {
                let exponent = i64::from(self.below(12)) - 4 - i64::from(fraction_bits);
                exact(self.noise(fraction_bits + 1), exponent)
            }
            8 => Bits::wrapping(self.noise(fraction_bits + 2), fraction_bits + 2).low128() >> self.below(fraction_bits),
            _ => Bits::wrapping(self.noise(ty.element_bits()), ty.element_bits()).low128(),
        };
        magnitude & (sign - 1) | if self.below(3) == 0 { sign } else { 0 }
    }
}
