//! The simulators' arithmetic against `rustc_apfloat`, which shares no code with it.

use lanec_sim::float::{BF16, E4M3, E5M2, F16, F32, F64, Format, Rounding};
use lanec_sim::random::scramble;
use rustc_apfloat::{Float, FloatConvert, Round, ieee};

const MODES: [(Rounding, Round); 5] = [
    (Rounding::NearestEven, Round::NearestTiesToEven),
    (Rounding::NearestAway, Round::NearestTiesToAway),
    (Rounding::TowardZero, Round::TowardZero),
    (Rounding::Down, Round::TowardNegative),
    (Rounding::Up, Round::TowardPositive),
];

/// Random patterns, crowded around the values where rounding goes wrong.
fn sample(format: Format, seed: u64) -> u64 {
    let (choice, noise) = (scramble(seed), scramble(!seed));
    let centre = [0, format.one(), format.one(), format.largest(), 1 << format.fraction_bits][choice as usize % 5];
    let offset = (noise as i64 >> (64 - format.bits())) >> ((choice >> 8) % u64::from(format.bits()));
    (centre.wrapping_add_signed(offset) ^ (choice & format.sign_mask())) & (u64::MAX >> (64 - format.bits()))
}

fn assert_same<T: Float>(format: Format, found: u64, expected: T, context: impl std::fmt::Debug) {
    let expected = if expected.is_nan() { format.nan() } else { expected.to_bits() as u64 };
    assert_eq!(if format.is_nan(found) { format.nan() } else { found }, expected, "{format:?} {context:x?}");
}

fn compare<T: Float>(format: Format)
where
    ieee::Double: FloatConvert<T>,
{
    for seed in 0..20_000 {
        let [a, b, c] = [0, 1, 2].map(|index| sample(format, seed * 3 + index));
        let [x, y, z] = [a, b, c].map(|bits| T::from_bits(bits.into()));
        let wide = format.to_f64(a).to_bits() ^ sample(F64, seed) >> 30;
        let integer = i128::from(scramble(seed) as i64 >> (seed % 64));
        for (ours, theirs) in MODES {
            assert_same(format, format.add(a, b, ours), x.add_r(y, theirs).value, ("add", a, b, ours));
            assert_same(format, format.mul(a, b, ours), x.mul_r(y, theirs).value, ("mul", a, b, ours));
            assert_same(format, format.div(a, b, ours), x.div_r(y, theirs).value, ("div", a, b, ours));
            assert_same(format, format.fma(a, b, c, ours), x.mul_add_r(y, z, theirs).value, ("fma", a, b, c, ours));
            assert_same(format, format.round_integer(integer, ours), T::from_i128_r(integer, theirs).value, integer);
            let narrowed = ieee::Double::from_bits(wide.into()).convert_r(theirs, &mut false).value;
            assert_same::<T>(format, F64.convert(wide, format, ours), narrowed, ("convert", wide, ours));
        }
    }
}

#[test]
fn arithmetic_agrees_in_every_format_and_direction() {
    compare::<ieee::Double>(F64);
    compare::<ieee::Single>(F32);
    compare::<ieee::Half>(F16);
    compare::<ieee::BFloat>(BF16);
    compare::<ieee::Float8E5M2>(E5M2);
}

#[test]
fn directed_roots_bracket_the_nearest() {
    for a in (0..20_000).map(|seed| F64.magnitude(sample(F64, seed))).filter(|&a| F64.is_finite(a)) {
        let (down, up) = (F64.sqrt(a, Rounding::Down), F64.sqrt(a, Rounding::Up));
        assert!(up - down <= 1 && (down..=up).contains(&F64.sqrt(a, Rounding::NearestEven)), "{a:x}");
    }
}

#[test]
fn e4m3_has_no_infinity() {
    assert_eq!(E4M3.to_f64(E4M3.largest()), 448.0);
    assert!(E4M3.is_nan(E4M3.nearest(480.0)));
}
