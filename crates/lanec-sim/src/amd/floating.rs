//! Floating-point operations of the vector ALU, by stem.
//!
//! Approximations give the correctly rounded value, which is within the 1 ULP that hardware promises. The `f64` ones
//! promise only 2^29 ULP, so they give that little, and a missing refinement shows.

use std::f64::consts::TAU;

use super::cross_lane::trig_preop;
use super::integer::pack;
use super::lane::{Function, Lane, Name, extend, saturate};
use super::matrix::{BF8, FP8};
use crate::float::{F16, F32, F64, Format, Rounding};

/// Applies a function whose `f64` result is exact, or close enough to round again.
fn through_f64(x: &Lane, function: impl Fn(f64) -> f64) -> i128 {
    x.to.nearest(function(x.from.to_f64(x.a))).into()
}

/// The `f32` ones never take or give subnormals.
fn approximate(x: &Lane, function: impl Fn(f64) -> f64) -> i128 {
    let result = |source| x.to.nearest(function(x.from.to_f64(source)));
    match x.to {
        F32 => F32.flush(result(F32.flush(x.a))),
        // Newton's method cannot round the reciprocal of a significand of all ones (Markstein), so that one is exact.
        F64 if !F64.is_subnormal(result(x.a)) && x.a.trailing_ones() < 52 => result(x.a) & !0 << 26,
        _ => result(x.a),
    }
    .into()
}

#[inline]
fn fma(x: &Lane, a: u64, b: u64, c: u64) -> u64 {
    let single = |bits: u64| f32::from_bits(bits as u32);
    match (x.from, x.mode.rounding(x.from)) {
        (F32, Rounding::NearestEven) => F32.nearest(single(a).mul_add(single(b), single(c)).into()),
        (format, rounding) => format.fma(a, b, c, rounding),
    }
}

/// Rounds the product too, and has no subnormals.
fn mad(x: &Lane, multiply: fn(&Lane, u64, u64) -> u64) -> i128 {
    let flush = |bits| x.to.flush(bits);
    flush(x.to.add(flush(multiply(x, flush(x.a), flush(x.b))), flush(x.c), x.rounding())).into()
}

fn multiply(x: &Lane, a: u64, b: u64) -> u64 {
    x.to.mul(a, b, x.rounding())
}

/// Zero times anything is zero.
fn multiply_dx9(x: &Lane, a: u64, b: u64) -> u64 {
    if x.to.magnitude(a) == 0 || x.to.magnitude(b) == 0 { 0 } else { multiply(x, a, b) }
}

fn extremum(x: &Lane, a: u64, b: u64, choose: fn(Format, u64, u64) -> u64) -> u64 {
    let signals = x.mode.is_ieee() && (x.to.is_signalling(a) || x.to.is_signalling(b));
    if signals { x.to.nan() } else { choose(x.to, a, b) }
}

fn min(x: &Lane, a: u64, b: u64) -> u64 {
    extremum(x, a, b, Format::min_number)
}

fn max(x: &Lane, a: u64, b: u64) -> u64 {
    extremum(x, a, b, Format::max_number)
}

fn median(x: &Lane) -> u64 {
    if [x.a, x.b, x.c].iter().any(|&bits| x.to.is_nan(bits)) {
        return min(x, min(x, x.a, x.b), x.c);
    }
    max(x, min(x, x.a, x.b), min(x, max(x, x.a, x.b), x.c))
}

fn fraction(x: &Lane) -> u64 {
    let floor = x.to.nearest(x.to.to_f64(x.a).floor());
    let fraction = x.to.sub(x.a, floor, x.rounding());
    if x.to.is_nan(fraction) { fraction } else { x.to.magnitude(fraction).min(x.to.one() - 1) }
}

/// The sine of `turns` whole circles, exact at each quarter.
fn sine(turns: f64) -> f64 {
    let near = turns - turns.round_ties_even();
    let folded = if near.abs() > 0.25 { 0.5_f64.copysign(near) - near } else { near };
    if turns == 0.0 { turns } else { (folded * TAU).sin() }
}

fn exponent(format: Format, bits: u64) -> i32 {
    (format.magnitude(bits) >> format.fraction_bits) as i32
}

/// The power of two by which division's steps move an operand away from the ends of the range.
fn division_scale(format: Format) -> i32 {
    if format == F64 { 128 } else { 64 }
}

/// Scales `a`, which is the denominator `b` or the numerator `c`. The flag says that the quotient comes out scaled.
fn divide_scale(x: &Lane) -> i128 {
    let (format, denominator, numerator) = (x.to, x.b, x.c);
    if format.magnitude(numerator) == 0 || format.magnitude(denominator) == 0 {
        return format.nan().into();
    }
    let is_tiny = |bits| exponent(format, format.div(bits, denominator, Rounding::TowardZero)) == 0;
    let only = |operand| i32::from(x.a == operand);
    let (direction, flag) = match (is_tiny(format.one()), is_tiny(numerator)) {
        _ if exponent(format, numerator) - exponent(format, denominator) >= if format == F64 { 768 } else { 96 } => {
            (only(denominator), true)
        }
        _ if format.is_subnormal(denominator) => (1, false),
        (true, true) => (-only(denominator), true),
        (true, false) => (-1, false),
        (false, true) => (only(numerator), true),
        _ => (i32::from(exponent(format, numerator) <= if format == F64 { 53 } else { 23 }), false),
    };
    i128::from(format.ldexp(x.a, (direction * division_scale(format)).into(), x.rounding())) | i128::from(flag) << 64
}

/// The last step of a division, which undoes the scaling: up for a large quotient, and down for a small one.
fn divide_fma(x: &Lane) -> u64 {
    let direction = if exponent(x.to, x.c) > exponent(x.to, x.to.one()) { 1 } else { -1 };
    let scale = if x.vcc >> x.number & 1 == 1 { direction * division_scale(x.to) } else { 0 };
    x.to.fma_scaled(x.a, x.b, x.c, scale, x.rounding())
}

/// Gives the quotient `a` of `c` by `b` its sign, and replaces it where the steps cannot have found it.
fn divide_fixup(x: &Lane) -> u64 {
    let format = x.to;
    let is_special = |bits| !format.is_finite(bits) || format.magnitude(bits) == 0;
    let smallest = -exponent(format, format.one()) - i32::from(format.fraction_bits);
    let underflows = format != F16 && exponent(format, x.c) - exponent(format, x.b) < smallest;
    if is_special(x.b) || is_special(x.c) || underflows || !format.is_finite(x.a) && format != F16 {
        return format.div(x.c, x.b, x.rounding());
    }
    format.magnitude(x.a) | (x.b ^ x.c) & format.sign_mask()
}

fn to_integer(x: &Lane, value: f64) -> i128 {
    saturate(value as i128, x.bits, x.signed)
}

fn normalised(x: &Lane, source: u64) -> i128 {
    let (low, scale) = if x.signed { (-1.0, 32767.0) } else { (0.0, 65535.0) };
    (x.from.to_f64(source).clamp(low, 1.0) * scale).round_ties_even() as i128
}

fn dot2(x: &Lane) -> u64 {
    let product = |shift: u32| x.from.to_f64(x.a >> shift & 0xffff) * x.from.to_f64(x.b >> shift & 0xffff);
    x.to.nearest(product(0) + product(16) + x.to.to_f64(x.c))
}

/// The face, the two coordinates on it and twice the major axis, for a direction into a cube map.
fn cube(x: &Lane, output: usize) -> i128 {
    let [a, b, c] = [x.a, x.b, x.c].map(|bits| F32.to_f64(bits));
    let outputs = if c.abs() >= a.abs() && c.abs() >= b.abs() {
        if c < 0.0 { [5.0, -a, -b, 2.0 * c] } else { [4.0, a, -b, 2.0 * c] }
    } else if b.abs() >= a.abs() {
        if b < 0.0 { [3.0, a, -c, 2.0 * b] } else { [2.0, a, c, 2.0 * b] }
    } else if a < 0.0 {
        [1.0, c, -b, 2.0 * a]
    } else {
        [0.0, -c, -b, 2.0 * a]
    };
    F32.nearest(outputs[output]).into()
}

fn byte_to_float(x: &Lane, byte: u32) -> i128 {
    F32.nearest((x.a >> (8 * byte) & 0xff) as f64).into()
}

fn conversion(name: Name<'_>) -> Option<Function> {
    Some(match (name.stem, name.result.float.is_some(), name.source.float.is_some()) {
        ("cvt", true, true) => |x| x.from.convert(x.a, x.to, x.rounding()).into(),
        ("cvt", true, false) => |x| x.to.round_integer(x.int(x.a), x.rounding()).into(),
        ("cvt", false, true) => |x| to_integer(x, x.from.to_f64(x.a)),
        ("cvt_nearest", ..) => |x| to_integer(x, (x.from.to_f64(x.a) + 0.5).floor()),
        ("cvt_floor", ..) => |x| to_integer(x, x.from.to_f64(x.a).floor()),
        ("cvt_off", ..) => |x| F32.nearest(extend(x.a, 4, true) as i64 as f64 / 16.0).into(),
        ("cvt_f32_ubyte0", ..) => |x| byte_to_float(x, 0),
        ("cvt_f32_ubyte1", ..) => |x| byte_to_float(x, 1),
        ("cvt_f32_ubyte2", ..) => |x| byte_to_float(x, 2),
        ("cvt_f32_ubyte3", ..) => |x| byte_to_float(x, 3),
        ("cvt_norm", ..) => |x| normalised(x, x.a),
        ("cvt_pk_norm", ..) => |x| pack(normalised(x, x.a), normalised(x, x.b)),
        ("cvt_pk_rtz", ..) => |x| {
            let half = |bits| F32.convert(bits, F16, Rounding::TowardZero).into();
            pack(half(x.a), half(x.b))
        },
        ("cvt_pk", false, true) if name.result.bits == 8 => |x| {
            let (byte, shift) = (F32.to_f64(x.a).round_ties_even() as u8, 8 * (x.b & 3));
            (x.c & !(0xff << shift) | u64::from(byte) << shift).into()
        },
        ("cvt_pk", false, true) => |x| {
            let short = |bits| saturate(F32.to_f64(bits) as i128, 16, x.signed);
            pack(short(x.a), short(x.b))
        },
        ("cvt_f32_fp8", ..) => |x| FP8.to_f32(x.a as u8).into(),
        ("cvt_f32_bf8", ..) => |x| BF8.to_f32(x.a as u8).into(),
        ("cvt_pk_f32_fp8", ..) => |x| (FP8.to_f32(x.a as u8) | FP8.to_f32((x.a >> 8) as u8) << 32).into(),
        ("cvt_pk_f32_bf8", ..) => |x| (BF8.to_f32(x.a as u8) | BF8.to_f32((x.a >> 8) as u8) << 32).into(),
        ("cvt_pk_fp8", ..) => |x| i128::from(FP8.nearest(x.a)) | i128::from(FP8.nearest(x.b)) << 8,
        ("cvt_pk_bf8", ..) => |x| i128::from(BF8.nearest(x.a)) | i128::from(BF8.nearest(x.b)) << 8,
        _ => return None,
    })
}

pub(super) fn function(name: Name<'_>) -> Option<Function> {
    if name.source.float.is_none() || name.stem.starts_with("cvt") {
        return conversion(name);
    }
    Some(match name.stem {
        "add" => |x| x.to.add(x.a, x.b, x.rounding()).into(),
        "sub" => |x| x.to.sub(x.a, x.b, x.rounding()).into(),
        "subrev" => |x| x.to.sub(x.b, x.a, x.rounding()).into(),
        "mul" => |x| multiply(x, x.a, x.b).into(),
        "mul_dx9_zero" => |x| multiply_dx9(x, x.a, x.b).into(),
        "fma" | "fmac" | "fmamk" | "fmaak" | "fma_legacy" | "fma_mix" => |x| fma(x, x.a, x.b, x.c).into(),
        "fma_mixlo" | "fma_mixhi" => |x| F32.convert(fma(x, x.a, x.b, x.c), F16, x.rounding()).into(),
        "fma_dx9_zero" | "fmac_dx9_zero" => |x| {
            if F32.magnitude(x.a) == 0 || F32.magnitude(x.b) == 0 { fma(x, 0, 0, x.c) } else { fma(x, x.a, x.b, x.c) }
                .into()
        },
        "mad_legacy" if name.result.bits == 32 => |x| mad(x, multiply_dx9),
        "mad" | "mac" | "madmk" | "madak" | "mad_legacy" => |x| mad(x, multiply),
        "dot2" | "dot2acc" => |x| dot2(x).into(),

        "min" => |x| min(x, x.a, x.b).into(),
        "max" => |x| max(x, x.a, x.b).into(),
        "min3" => |x| min(x, min(x, x.a, x.b), x.c).into(),
        "max3" => |x| max(x, max(x, x.a, x.b), x.c).into(),
        "minmax" => |x| max(x, min(x, x.a, x.b), x.c).into(),
        "maxmin" => |x| min(x, max(x, x.a, x.b), x.c).into(),
        "med3" => |x| median(x).into(),
        "cmp" => |x| x.holds(x.from.to_f64(x.a).partial_cmp(&x.from.to_f64(x.b))),
        "class" => |x| -i128::from(x.from.class(x.a) & x.b as u32 != 0),

        "trunc" => |x| through_f64(x, f64::trunc),
        "ceil" => |x| through_f64(x, f64::ceil),
        "floor" => |x| through_f64(x, f64::floor),
        "rndne" => |x| through_f64(x, f64::round_ties_even),
        "fract" => |x| fraction(x).into(),
        "ldexp" => |x| x.to.ldexp(x.a, extend(x.b, x.bits.min(32), true) as i64, x.rounding()).into(),
        "frexp_mant" => |x| x.from.frexp(x.a).0.into(),
        "frexp_exp" => |x| x.from.frexp(x.a).1.into(),
        "pack" => |x| pack(x.a.into(), x.b.into()),

        "rcp" | "rcp_iflag" => |x| approximate(x, f64::recip),
        "rsq" => |x| approximate(x, |value| value.sqrt().recip()),
        "sqrt" => |x| approximate(x, f64::sqrt),
        "exp" => |x| approximate(x, f64::exp2),
        "log" => |x| approximate(x, f64::log2),
        "sin" => |x| through_f64(x, sine),
        "cos" => |x| through_f64(x, |turns| sine(0.25 - (turns - turns.round_ties_even()).abs())),
        "trig_preop" => |x| trig_preop(x.a, x.b as u32).into(),
        "div_scale" => divide_scale,
        "div_fmas" => |x| divide_fma(x).into(),
        "div_fixup" | "div_fixup_legacy" => |x| divide_fixup(x).into(),

        "cubeid" => |x| cube(x, 0),
        "cubesc" => |x| cube(x, 1),
        "cubetc" => |x| cube(x, 2),
        "cubema" => |x| cube(x, 3),
        _ => return None,
    })
}
