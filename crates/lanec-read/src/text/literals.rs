//! Integer and floating-point literals, in every spelling that LLVM has had.

use lanec_ir::*;
use num_bigint::BigInt;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::Parser;

impl Parser<'_> {
    /// An integer of a scalar type. As in LLVM, bits beyond the width are dropped.
    #[inline]
    pub(super) fn integer(&mut self, ty: Type) -> Result<Value> {
        let sign = usize::from(self.text.peek() == b'-');
        if ty.element_bits() <= 64
            && let Some((magnitude, length)) = self.text.digits(sign)
            && !matches!(self.text.peek_at(sign + length), b'.' | b'x')
        {
            self.text.advance(sign + length);
            return Ok(self.builder.body.constant(ty, if sign == 1 { magnitude.wrapping_neg() } else { magnitude }));
        }
        self.wide_integer(ty)
    }

    #[inline(never)]
    fn wide_integer(&mut self, ty: Type) -> Result<Value> {
        let number = self.text.keyword("an integer", big_integer)?;
        let (limbs, fill) = (ty.element_bits().div_ceil(64) as usize, if number < BigInt::ZERO { 0xFF } else { 0 });
        let mut bytes = number.to_signed_bytes_le();
        bytes.resize(limbs * 8, fill);
        let limbs: Vec<u64> = bytes.as_chunks().0.iter().map(|&limb| u64::from_le_bytes(limb)).collect();
        Ok(self.builder.body.wide_constant(ty, &limbs))
    }

    /// A float of a scalar type.
    pub(super) fn float(&mut self, ty: Type) -> Result<Value> {
        let rest = self.text.rest();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let has_payload = rest[..length].ends_with(b"nan") && rest.get(length) == Some(&b'(');
        let length = if has_payload { memchr::memchr(b')', rest).map_or(length, |end| end + 1) } else { length };
        let bits = str::from_utf8(&rest[..length]).ok().and_then(|literal| float_bits(ty, literal));
        let bits = bits.ok_or_else(|| self.text.expected(&format!("a literal of type {}", self.builder.show(ty))))?;
        self.text.advance(length);
        Ok(self.builder.body.wide_constant(ty, &[bits as u64, (bits >> 64) as u64]))
    }
}

fn big_integer(literal: &str) -> Option<BigInt> {
    // Decimal conversion takes quadratic time, and no type has room for more digits.
    if literal.len() > Type::MAX_INT_BITS as usize / 3 {
        return None;
    }
    match literal.as_bytes() {
        [b'u', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16),
        // The highest bit that is set is the sign.
        [b's', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16)
            .map(|number| if number == BigInt::ZERO { number } else { &number - (BigInt::from(1) << number.bits()) }),
        digits => BigInt::parse_bytes(digits, 10),
    }
}

fn float_bits(ty: Type, literal: &str) -> Option<u128> {
    let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let pattern = |digits| hex(digits).filter(|bits| bits.checked_shr(ty.element_bits()).unwrap_or(0) == 0);
    match (literal.as_bytes(), ty) {
        ([b'f', b'0', b'x', ..], _) | ([b'0', b'x', b'H', ..], Type::F16) | ([b'0', b'x', b'R', ..], Type::BF16) => {
            pattern(&literal[3..])
        }
        // The low half comes first.
        ([b'0', b'x', b'L', ..], Type::F128) => hex(&literal[3..]).map(|bits| bits.rotate_left(64)),
        ([b'0', b'x', ..], _) if !literal.contains(['p', 'P']) => {
            Some(from_double(ty, hex(&literal[2..])?.try_into().ok()?))
        }
        _ => {
            let magnitude = literal.strip_prefix(['+', '-']).unwrap_or(literal);
            let sign = u128::from(literal.starts_with('-')) << (ty.element_bits() - 1);
            let is_number = magnitude.starts_with(|first: char| first.is_ascii_digit());
            Some(sign | if is_number { finite(ty, magnitude)? } else { non_finite(ty, magnitude)? })
        }
    }
}

fn finite(ty: Type, literal: &str) -> Option<u128> {
    fn parse<F: Float>(literal: &str) -> Option<u128> {
        F::from_str_r(literal, rustc_apfloat::Round::NearestTiesToEven).ok().map(|parsed| parsed.value.to_bits())
    }
    match ty {
        Type::F32 => literal.parse::<f32>().map(|x| x.to_bits().into()).ok().or_else(|| parse::<Single>(literal)),
        Type::F64 => literal.parse::<f64>().map(|x| x.to_bits().into()).ok().or_else(|| parse::<Double>(literal)),
        Type::F16 => parse::<Half>(literal),
        Type::BF16 => parse::<BFloat>(literal),
        _ => parse::<Quad>(literal),
    }
}

fn infinity(ty: Type) -> u128 {
    u128::from(low_mask(ty.exponent_bits())) << ty.fraction_bits()
}

/// `inf`, `qnan`, `nan(0x..)` and `snan(0x..)`.
fn non_finite(ty: Type, literal: &str) -> Option<u128> {
    let quiet = 1 << (ty.fraction_bits() - 1);
    let payload = |rest: &str| {
        u128::from_str_radix(rest.strip_prefix("(0x")?.strip_suffix(')')?, 16).ok().filter(|&payload| payload < quiet)
    };
    let fraction = match literal {
        "inf" => 0,
        "qnan" | "nan" => quiet,
        _ if let Some(rest) = literal.strip_prefix("snan") => payload(rest).filter(|&payload| payload != 0)?,
        _ => quiet | payload(literal.strip_prefix("nan")?)?,
    };
    Some(infinity(ty) | fraction)
}

/// Older versions write every float as the bits of a double.
fn from_double(ty: Type, bits: u64) -> u128 {
    fn convert<F: Float>(bits: u64) -> u128
    where
        Double: FloatConvert<F>,
    {
        Double::from_bits(bits.into()).convert(&mut false).value.to_bits()
    }
    match ty {
        Type::F64 => bits.into(),
        // Conversion would make a signalling NaN quiet.
        _ if f64::from_bits(bits).is_nan() => {
            let fraction = (u128::from(bits) << 76 >> (128 - ty.fraction_bits())).max(1);
            u128::from(bits >> 63) << (ty.element_bits() - 1) | infinity(ty) | fraction
        }
        Type::F32 => (f64::from_bits(bits) as f32).to_bits().into(),
        Type::F16 => convert::<Half>(bits),
        Type::BF16 => convert::<BFloat>(bits),
        _ => convert::<Quad>(bits),
    }
}
