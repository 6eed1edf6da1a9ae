//! Floating point on bit patterns, for every format up to 64 bits and every rounding direction.
//!
//! Each operation works out its exact result as an integer and a power of two, and [`Format::round`] rounds that once.
//! An operation on a NaN gives [`Format::nan`]; an engine with other NaN rules applies them first.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Down,
    Up,
}

impl Rounding {
    /// Rounds to a whole number.
    pub fn to_integral(self, value: f64) -> f64 {
        match self {
            Self::NearestEven => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::TowardZero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// Whether an inexact result of this sign always moves toward zero.
    fn truncates(self, negative: bool) -> bool {
        self == Self::TowardZero || self == if negative { Self::Up } else { Self::Down }
    }
}

/// What a format keeps its highest exponent for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    Ieee,
    /// No infinity; only the pattern of all ones is a NaN.
    OneNan,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent_bits: u8,
    pub fraction_bits: u8,
    specials: Specials,
}

pub const F64: Format = Format::ieee(11, 52);
pub const F32: Format = Format::ieee(8, 23);
pub const TF32: Format = Format::ieee(8, 10);
pub const F16: Format = Format::ieee(5, 10);
pub const BF16: Format = Format::ieee(8, 7);
pub const E5M2: Format = Format::ieee(5, 2);
pub const E4M3: Format = Format { exponent_bits: 4, fraction_bits: 3, specials: Specials::OneNan };
pub const E3M2: Format = Format { exponent_bits: 3, fraction_bits: 2, specials: Specials::None };
pub const E2M3: Format = Format { exponent_bits: 2, fraction_bits: 3, specials: Specials::None };
pub const E2M1: Format = Format { exponent_bits: 2, fraction_bits: 1, specials: Specials::None };

/// `±significand × 2^exponent`. An inexact value has its lowest bit set, far below any place that is rounded to.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Exact {
    /// The same value with its top bit at `position`, which must not be below the present top bit.
    fn normalised(self, position: u32) -> Self {
        let shift = position + self.significand.leading_zeros() - 127;
        Self { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let cancelled = Self { negative: rounding == Rounding::Down, significand: 0, exponent: 0 };
        match (self.significand, other.significand) {
            (0, 0) if self.negative != other.negative => return cancelled,
            (_, 0) => return self,
            (0, _) => return other,
            _ => {}
        }
        let (a, b) = (self.normalised(125), other.normalised(125));
        let (large, small) = if (a.exponent, a.significand) >= (b.exponent, b.significand) { (a, b) } else { (b, a) };
        let distance = (large.exponent - small.exponent).min(127) as u32;
        let aligned = small.significand >> distance | u128::from(small.significand.trailing_zeros() < distance);
        let significand =
            if a.negative == b.negative { large.significand + aligned } else { large.significand - aligned };
        if significand == 0 { cancelled } else { Self { significand, ..large } }
    }
}

impl Format {
    const fn ieee(exponent_bits: u8, fraction_bits: u8) -> Self {
        Self { exponent_bits, fraction_bits, specials: Specials::Ieee }
    }

    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits as u32 + self.fraction_bits as u32
    }

    pub const fn sign_mask(self) -> u64 {
        1 << (self.bits() - 1)
    }

    const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    pub const fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_mask() - (1 << self.fraction_bits) - 1,
            Specials::OneNan => self.sign_mask() - 2,
            Specials::None => self.sign_mask() - 1,
        }
    }

    /// What overflow gives: infinity, or else NaN, or else the largest value.
    pub const fn infinity(self) -> u64 {
        self.largest() + !matches!(self.specials, Specials::None) as u64
    }

    /// The positive quiet NaN with no payload.
    pub const fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }

    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign_mask() - 1)
    }

    pub const fn is_negative(self, bits: u64) -> bool {
        bits & self.sign_mask() != 0
    }

    pub const fn is_finite(self, bits: u64) -> bool {
        self.magnitude(bits) <= self.largest()
    }

    pub const fn is_infinite(self, bits: u64) -> bool {
        matches!(self.specials, Specials::Ieee) && self.magnitude(bits) == self.infinity()
    }

    pub const fn is_nan(self, bits: u64) -> bool {
        !self.is_finite(bits) && !self.is_infinite(bits)
    }

    pub const fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & 1 << (self.fraction_bits - 1) == 0
    }

    pub const fn is_subnormal(self, bits: u64) -> bool {
        self.magnitude(bits) != 0 && self.magnitude(bits) >> self.fraction_bits == 0
    }

    /// A subnormal becomes the zero of its sign.
    pub const fn flush(self, bits: u64) -> u64 {
        if self.is_subnormal(bits) { bits & self.sign_mask() } else { bits }
    }

    /// The class as one bit, numbered as in `llvm.is.fpclass` and AMD's `v_cmp_class`.
    pub const fn class(self, bits: u64) -> u32 {
        if self.is_nan(bits) {
            return if self.is_signalling(bits) { 1 } else { 2 };
        }
        let size = match self.magnitude(bits) {
            0 => 0,
            _ if self.is_subnormal(bits) => 1,
            _ if self.is_finite(bits) => 2,
            _ => 3,
        };
        if self.is_negative(bits) { 32 >> size } else { 64 << size }
    }

    /// The position on the line of all values: neighbours differ by one, and -0 lies just below +0.
    pub const fn rank(self, bits: u64) -> i64 {
        if self.is_negative(bits) { !(self.magnitude(bits) as i64) } else { self.magnitude(bits) as i64 }
    }

    /// The value of a finite number.
    pub fn exact(self, bits: u64) -> Exact {
        let field = (self.magnitude(bits) >> self.fraction_bits) as i32;
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        Exact {
            negative: self.is_negative(bits),
            significand: u128::from(fraction | u64::from(field != 0) << self.fraction_bits),
            exponent: field.max(1) - self.bias() - i32::from(self.fraction_bits),
        }
    }

    pub fn round(self, value: Exact, rounding: Rounding) -> u64 {
        let sign = if value.negative { self.sign_mask() } else { 0 };
        if value.significand == 0 {
            return sign;
        }
        let Exact { significand, exponent, negative } = value.normalised(127);
        let field = i64::from(exponent) + 127 + i64::from(self.bias());
        let dropped = 127 - i64::from(self.fraction_bits) + (1 - field).max(0);
        // `rest` is the dropped part as a fraction of one unit in the last place.
        let (kept, rest) = match dropped {
            ..128 => ((significand >> dropped) as u64, significand << (128 - dropped)),
            128 => (0, significand),
            _ => (0, 1),
        };
        let up = match rounding {
            Rounding::NearestEven => rest > 1 << 127 || (rest == 1 << 127 && kept & 1 == 1),
            Rounding::NearestAway => rest >= 1 << 127,
            _ => rest != 0 && !rounding.truncates(negative),
        };
        // The leading bit of `kept` adds the one that is taken from the exponent field here.
        let magnitude = (((field.max(1) - 1) as u128) << self.fraction_bits) + u128::from(kept) + u128::from(up);
        sign | match u64::try_from(magnitude) {
            Ok(magnitude) if magnitude <= self.largest() => magnitude,
            _ if rounding.truncates(negative) => self.largest(),
            _ => self.infinity(),
        }
    }

    /// Exact, since no format here is wider.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            F64 => f64::from_bits(bits),
            F32 => f32::from_bits(bits as u32).into(),
            _ if self.is_nan(bits) => f64::NAN,
            _ => {
                let Exact { negative, significand, exponent } = self.exact(bits);
                let scale = f64::from_bits(((exponent + 1023) as u64) << 52);
                let size = if self.is_finite(bits) { significand as u32 as f64 * scale } else { f64::INFINITY };
                if negative { -size } else { size }
            }
        }
    }

    #[inline]
    pub fn round_f64(self, value: f64, rounding: Rounding) -> u64 {
        match self {
            _ if value.is_nan() => self.nan(),
            F64 => value.to_bits(),
            F32 if rounding == Rounding::NearestEven => (value as f32).to_bits().into(),
            _ if value.is_infinite() => self.infinity() | if value < 0.0 { self.sign_mask() } else { 0 },
            _ => self.round(F64.exact(value.to_bits()), rounding),
        }
    }

    /// [`Self::round_f64`] to nearest even.
    #[inline]
    pub fn nearest(self, value: f64) -> u64 {
        self.round_f64(value, Rounding::NearestEven)
    }

    pub fn convert(self, bits: u64, to: Format, rounding: Rounding) -> u64 {
        to.round_f64(self.to_f64(bits), rounding)
    }

    pub fn round_integer(self, value: i128, rounding: Rounding) -> u64 {
        self.round(Exact { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }, rounding)
    }

    /// Whether the host's `f64` arithmetic gives the right answer. Rounding a sum, product, quotient or root to 53 bits
    /// and then to 25 or fewer is the same as rounding once (Figueroa, 1995).
    #[inline]
    fn host_is_right(self, operands: &[u64], rounding: Rounding) -> bool {
        rounding == Rounding::NearestEven || operands.iter().any(|&bits| !self.is_finite(bits))
    }

    #[inline]
    pub fn add(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if self.host_is_right(&[a, b], rounding) {
            return self.nearest(self.to_f64(a) + self.to_f64(b));
        }
        self.round(self.exact(a).plus(self.exact(b), rounding), rounding)
    }

    #[inline]
    pub fn sub(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.add(a, b ^ self.sign_mask(), rounding)
    }

    #[inline]
    pub fn mul(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if self.host_is_right(&[a, b], rounding) {
            return self.nearest(self.to_f64(a) * self.to_f64(b));
        }
        self.round(self.product(a, b), rounding)
    }

    fn product(self, a: u64, b: u64) -> Exact {
        let (a, b) = (self.exact(a), self.exact(b));
        let significand = a.significand * b.significand;
        Exact { negative: a.negative != b.negative, significand, exponent: a.exponent + b.exponent }
    }

    /// `a × b + c`, rounded once.
    #[inline]
    pub fn fma(self, a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
        self.fma_scaled(a, b, c, 0, rounding)
    }

    /// `(a × b + c) × 2^scale`, rounded once.
    pub fn fma_scaled(self, a: u64, b: u64, c: u64, scale: i32, rounding: Rounding) -> u64 {
        if [a, b, c].iter().any(|&bits| !self.is_finite(bits)) {
            return self.nearest(self.to_f64(a).mul_add(self.to_f64(b), self.to_f64(c)));
        }
        let sum = self.product(a, b).plus(self.exact(c), rounding);
        self.round(Exact { exponent: sum.exponent + scale, ..sum }, rounding)
    }

    pub fn div(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if self.host_is_right(&[a, b], rounding) || self.magnitude(a) == 0 || self.magnitude(b) == 0 {
            return self.nearest(self.to_f64(a) / self.to_f64(b));
        }
        let (a, b) = (self.exact(a).normalised(127), self.exact(b).normalised(63));
        let significand = (a.significand / b.significand) | u128::from(a.significand % b.significand != 0);
        self.round(
            Exact { negative: a.negative != b.negative, significand, exponent: a.exponent - b.exponent },
            rounding,
        )
    }

    pub fn sqrt(self, a: u64, rounding: Rounding) -> u64 {
        if self.host_is_right(&[a], rounding) || self.rank(a) <= 0 {
            return self.nearest(self.to_f64(a).sqrt());
        }
        let square = self.exact(a).normalised(126);
        let square = if square.exponent % 2 == 0 { square } else { square.normalised(127) };
        let root = square.significand.isqrt();
        let significand = root | u128::from(root * root != square.significand);
        self.round(Exact { negative: false, significand, exponent: square.exponent / 2 }, rounding)
    }

    /// `a × 2^scale`.
    pub fn ldexp(self, a: u64, scale: i64, rounding: Rounding) -> u64 {
        if !self.is_finite(a) {
            return self.nearest(self.to_f64(a));
        }
        let value = self.exact(a);
        self.round(Exact { exponent: value.exponent + scale.clamp(-5000, 5000) as i32, ..value }, rounding)
    }

    /// A fraction from a half up to one, and an exponent. Zeros, infinities and NaNs give themselves and 0.
    pub fn frexp(self, a: u64) -> (u64, i32) {
        if !self.is_finite(a) || self.magnitude(a) == 0 {
            return (a, 0);
        }
        let value = self.exact(a).normalised(127);
        (self.round(Exact { exponent: -128, ..value }, Rounding::NearestEven), value.exponent + 128)
    }

    /// The lesser of two numbers, or the one that is not a NaN. -0 is less than +0.
    pub fn min_number(self, a: u64, b: u64) -> u64 {
        if self.is_nan(a) || (!self.is_nan(b) && self.rank(b) < self.rank(a)) { b } else { a }
    }

    /// The greater of two numbers, or the one that is not a NaN. -0 is less than +0.
    pub fn max_number(self, a: u64, b: u64) -> u64 {
        if self.is_nan(a) || (!self.is_nan(b) && self.rank(b) > self.rank(a)) { b } else { a }
    }
}
