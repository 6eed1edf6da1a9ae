//! Seeded noise, for garbage in fresh registers and memory and for the inputs of a check.

/// Scrambles a number (the SplitMix64 finaliser). Equal inputs give equal garbage, so every run can be repeated.
pub fn scramble(value: u64) -> u64 {
    let mut x = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// What uninitialised memory holds.
pub fn garbage(seed: u64, length: usize) -> Vec<u8> {
    let base = scramble(seed);
    (0..).flat_map(|word| scramble(base ^ word).to_le_bytes()).take(length).collect()
}
