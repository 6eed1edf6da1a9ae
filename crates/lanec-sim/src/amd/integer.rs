//! Integer operations of both ALUs, by stem.

use super::cross_lane::permute_bytes;
use super::lane::{Function, Lane, extend, saturate};

/// A shift count, of which the hardware reads only the low bits.
fn count(x: &Lane, source: u64) -> u32 {
    source as u32 & (x.bits - 1)
}

/// The first source, without its extension.
fn raw(x: &Lane) -> u64 {
    extend(x.a, x.source_bits, false)
}

/// Counts down from the first source's top bit to the first bit set in `value`; -1 if there is none.
fn leading(x: &Lane, value: u64) -> i128 {
    let value = value << (64 - x.source_bits);
    if value == 0 { -1 } else { value.leading_zeros().into() }
}

fn trailing(value: u64) -> i128 {
    if value == 0 { -1 } else { value.trailing_zeros().into() }
}

/// `width` bits of the first source from `offset`, extended as its type says.
pub(super) fn bit_field(x: &Lane, offset: u32, width: u32) -> i128 {
    if width == 0 { 0 } else { x.int(extend((x.int(x.a) >> offset) as u64, width.min(x.bits), x.signed)) }
}

fn median(a: i128, b: i128, c: i128) -> i128 {
    a.min(b).max(a.max(b).min(c))
}

/// The pieces of the first two sources, side by side.
fn pieces(x: &Lane, bits: u32) -> impl Iterator<Item = (u64, u64)> {
    let (a, b) = (x.a, x.b);
    (0..32).step_by(bits as usize).map(move |shift| (extend(a >> shift, bits, false), extend(b >> shift, bits, false)))
}

fn differences(x: &Lane, bits: u32) -> i128 {
    pieces(x, bits).map(|(a, b)| i128::from(a.abs_diff(b))).sum()
}

fn dot(x: &Lane, bits: u32) -> i128 {
    let factor = |piece, source: u32| i128::from(extend(piece, bits, x.variant >> source & 1 == 1) as i64);
    pieces(x, bits).map(|(a, b)| factor(a, 0) * factor(b, 1)).sum::<i128>() + x.int(x.c)
}

pub(super) fn pack(low: i128, high: i128) -> i128 {
    low & 0xffff | (high & 0xffff) << 16
}

pub(super) fn function(stem: &str) -> Option<Function> {
    Some(match stem {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" | "cvt" => |x| x.int(x.a),
        "cndmask" => |x| if x.c == 0 { x.a } else { x.b }.into(),
        "cmp" => |x| x.holds(Some(x.int(x.a).cmp(&x.int(x.b)))),

        "add" | "add_nc" | "add_co" | "add_co_ci" | "add3" => |x| x.int(x.a) + x.int(x.b) + x.int(x.c),
        "sub" | "sub_nc" | "sub_co" | "sub_co_ci" => |x| x.int(x.a) - x.int(x.b) - x.int(x.c),
        "subrev" | "subrev_nc" | "subrev_co" | "subrev_co_ci" => |x| x.int(x.b) - x.int(x.a) - x.int(x.c),
        "mul" | "mul_lo" | "mad" | "mad_legacy" => |x| x.int(x.a) * x.int(x.b) + x.int(x.c),
        "mul_hi" => |x| (x.int(x.a) * x.int(x.b)) >> 32,
        "xad" => |x| i128::from(x.a ^ x.b) + i128::from(x.c),
        "abs" => |x| x.int(x.a).abs(),
        "absdiff" => |x| i128::from((x.a as i32).wrapping_sub(x.b as i32)).abs(),

        "min" => |x| x.int(x.a).min(x.int(x.b)),
        "max" => |x| x.int(x.a).max(x.int(x.b)),
        "min3" => |x| x.int(x.a).min(x.int(x.b)).min(x.int(x.c)),
        "max3" => |x| x.int(x.a).max(x.int(x.b)).max(x.int(x.c)),
        "minmax" => |x| x.int(x.a).min(x.int(x.b)).max(x.int(x.c)),
        "maxmin" => |x| x.int(x.a).max(x.int(x.b)).min(x.int(x.c)),
        "med3" => |x| median(x.int(x.a), x.int(x.b), x.int(x.c)),

        "and" => |x| (x.a & x.b).into(),
        "or" | "or3" => |x| (x.a | x.b | x.c).into(),
        "xor" | "xor3" => |x| (x.a ^ x.b ^ x.c).into(),
        "not" => |x| (!x.a).into(),
        "nand" => |x| (!(x.a & x.b)).into(),
        "nor" => |x| (!(x.a | x.b)).into(),
        "xnor" => |x| (!(x.a ^ x.b)).into(),
        "and_not0" => |x| (!x.a & x.b).into(),
        "and_not1" => |x| (x.a & !x.b).into(),
        "or_not0" => |x| (!x.a | x.b).into(),
        "or_not1" => |x| (x.a | !x.b).into(),
        "and_or" => |x| (x.a & x.b | x.c).into(),
        "bfi" => |x| (x.a & x.b | !x.a & x.c).into(),

        "lshl" | "lshl_or" => |x| (x.a << count(x, x.b) | x.c).into(),
        "lshr" | "ashr" => |x| x.int(x.a) >> count(x, x.b),
        "lshlrev" => |x| (x.b << count(x, x.a)).into(),
        "lshrrev" | "ashrrev" => |x| x.int(x.b) >> count(x, x.a),
        "lshl_add" => |x| (x.a << (x.b & if x.bits == 64 { 7 } else { 31 })).wrapping_add(x.c).into(),
        "add_lshl" => |x| ((x.a + x.b) << count(x, x.c)).into(),
        "alignbit" => |x| ((x.a << 32 | x.b) >> count(x, x.c)).into(),
        "alignbyte" => |x| ((x.a << 32 | x.b) >> (8 * (x.c & 3))).into(),
        "bfe" => |x| bit_field(x, count(x, x.b), count(x, x.c)),
        "bfm" => |x| (((1_u64 << count(x, x.a)) - 1) << count(x, x.b)).into(),
        "perm" => |x| permute_bytes(x.a as u32, x.b as u32, x.c as u32).into(),

        "brev" | "bfrev" => |x| (x.a.reverse_bits() >> (64 - x.bits)).into(),
        "bcnt" | "bcnt1" => |x| i128::from(x.a.count_ones()) + i128::from(x.b),
        "bcnt0" => |x| (x.source_bits - x.a.count_ones()).into(),
        "clz" => |x| leading(x, x.a),
        "cls" => |x| leading(x, x.a ^ (x.a as i64 >> 63) as u64),
        "ctz" => |x| trailing(x.a),
        "ff0" => |x| trailing(extend(!raw(x), x.source_bits, false)),
        "mbcnt_lo" => |x| i128::from((x.a & ((1 << x.number) - 1)).count_ones()) + i128::from(x.b),
        "mbcnt_hi" => |x| i128::from((x.a << 32 & ((1 << x.number) - 1)).count_ones()) + i128::from(x.b),

        "sad" => |x| differences(x, x.variant) + i128::from(x.c),
        "sad_hi" => |x| (differences(x, 8) << 16) + i128::from(x.c),
        "msad" => |x| {
            pieces(x, 8).filter(|&(_, b)| b != 0).map(|(a, b)| i128::from(a.abs_diff(b))).sum::<i128>()
                + i128::from(x.c)
        },
        "lerp" => |x| {
            pieces(x, 8).zip([0, 8, 16, 24]).map(|((a, b), at)| i128::from((a + b + (x.c >> at & 1)) >> 1 << at)).sum()
        },
        "dot2" | "dot2c" => |x| dot(x, 16),
        "dot4" | "dot4c" => |x| dot(x, 8),
        "dot8" | "dot8c" => |x| dot(x, 4),
        "cvt_pk" => |x| pack(saturate(x.int(x.a), 16, x.signed), saturate(x.int(x.b), 16, x.signed)),
        "sat_pk" => |x| saturate((x.a as i16).into(), 8, false) | saturate(((x.a >> 16) as i16).into(), 8, false) << 8,
        _ => return None,
    })
}
