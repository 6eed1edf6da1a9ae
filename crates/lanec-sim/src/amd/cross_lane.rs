//! Which lane or byte an instruction takes its data from. These know nothing of the machine's state.

use crate::float::{Exact, F64, Rounding};

/// The lane that `lane` reads under a DPP control, if it is in range.
pub(crate) fn dpp_source(control: u32, lane: usize) -> Option<usize> {
    let (row, column, amount) = (lane & !15, lane & 15, control as usize & 15);
    match control {
        ..0x100 => Some(lane & !3 | control as usize >> (2 * (lane & 3)) & 3),
        0x100..0x110 => (column + amount < 16).then(|| lane + amount),
        0x110..0x120 => (column >= amount).then(|| lane - amount),
        0x120..0x130 => Some(row | column.wrapping_sub(amount) & 15),
        0x130 => (lane < 63).then(|| lane + 1),
        0x134 => Some((lane + 1) & 63),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) & 63),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..0x160 => Some(row | amount),
        0x160..0x170 => Some(lane ^ amount),
        _ => None,
    }
}

/// The lane that `lane` reads under DPP8's three-bit selectors.
pub(crate) fn dpp8_source(selectors: u32, lane: usize) -> usize {
    lane & !7 | selectors as usize >> (3 * (lane & 7)) & 7
}

/// The lane that `lane` reads in `v_permlane16_b32`, or across rows in `v_permlanex16_b32`.
pub(crate) fn permlane_source(selectors: u64, across: bool, lane: usize) -> usize {
    (lane & !15) ^ (usize::from(across) << 4) | (selectors >> (4 * (lane & 15)) & 15) as usize
}

/// The lane that `lane` reads in `ds_swizzle_b32`.
pub(crate) fn swizzle_source(pattern: u32, lane: usize) -> usize {
    let (field, within) = (|shift: u32| (pattern >> shift & 31) as usize, lane & 31);
    let source = match pattern {
        ..0x8000 => (within & field(0) | field(5)) ^ field(10),
        0x8000..0xc000 => within & !3 | pattern as usize >> (2 * (lane & 3)) & 3,
        0xc000..0xe000 => {
            let moved = if pattern >> 10 & 1 == 1 { within + 32 - field(5) } else { within + field(5) };
            within & field(0) | moved & !field(0)
        }
        _ => usize::from((within as u8).reverse_bits() >> 3) >> field(0).count_ones() | within & field(0),
    };
    lane & !31 | source & 31
}

/// `v_perm_b32`: each selector byte picks a byte of `high:low`, a sign, or a constant.
pub(crate) fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        index @ ..8 => bytes[index],
        index @ 8..12 => (bytes[2 * (index - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

/// The first 1,201 bits of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// `v_trig_preop_f64`: the 53 bits of 2/π that piece `segment` of the range reduction of `angle` needs.
pub(crate) fn trig_preop(angle: u64, segment: u32) -> u64 {
    let exponent = (F64.magnitude(angle) >> 52) as usize;
    let skipped = 53 * (segment as usize & 31) + exponent.saturating_sub(1077);
    let word = |index: usize| u128::from(TWO_OVER_PI.get(skipped / 64 + index).copied().unwrap_or(0));
    let significand = (word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53);
    let exponent = if exponent >= 1968 { 128 } else { 0 } - 53 - skipped as i32;
    F64.round(Exact { negative: false, significand, exponent }, Rounding::TowardZero)
}
