//! The immediates of `s_waitcnt` and `s_waitcnt_depctr`.

use crate::Generation;

/// How many operations an `s_waitcnt` leaves outstanding on each counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waits {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl Waits {
    /// The highest count of each counter, which waits for nothing.
    pub const fn none(generation: Generation) -> Self {
        Self { vm: 63, exp: 7, lgkm: if generation.is_cdna() { 15 } else { 63 } }
    }

    pub fn decode(generation: Generation, bits: u32) -> Self {
        let (vm, exp, lgkm) = match generation {
            Generation::Gfx11 => (bits >> 10, bits, bits >> 4),
            _ => (bits & 15 | bits >> 14 << 4, bits >> 4, bits >> 8),
        };
        let most = Self::none(generation);
        Self { vm: vm as u8 & most.vm, exp: exp as u8 & most.exp, lgkm: lgkm as u8 & most.lgkm }
    }

    /// The immediate. A count that is too high waits for nothing.
    pub fn encode(self, generation: Generation) -> u32 {
        let most = Self::none(generation);
        let [vm, exp, lgkm] = [self.vm.min(most.vm), self.exp.min(most.exp), self.lgkm.min(most.lgkm)].map(u32::from);
        match generation {
            Generation::Gfx11 => vm << 10 | lgkm << 4 | exp,
            _ => vm >> 4 << 14 | lgkm << 8 | exp << 4 | vm & 15,
        }
    }
}

/// A counter that `s_waitcnt_depctr` waits on, as the mask of its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    HoldCount = 0x0080,
    /// A scalar instruction's write of an SGPR.
    SaSdst = 0x0001,
    /// A vector instruction's write of a VGPR.
    VaVdst = 0xf000,
    /// A vector instruction's write of an SGPR.
    VaSdst = 0x0e00,
    VaSsrc = 0x0100,
    /// A vector instruction's write of VCC.
    VaVcc = 0x0002,
    /// A memory instruction's read of a VGPR.
    VmVsrc = 0x001c,
}

impl Dependency {
    /// The immediate that waits for nothing.
    pub const NONE: u32 = 0xff9f;

    /// How many operations the immediate `bits` leaves outstanding.
    pub const fn count(self, bits: u32) -> u32 {
        (bits & self as u32) >> (self as u32).trailing_zeros()
    }
}
