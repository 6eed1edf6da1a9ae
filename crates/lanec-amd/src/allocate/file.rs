//! The registers as numbers and sets, and which of them a function may use.

use std::ops::{BitAnd, BitOr, Not, Range};

use lanec_amd_isa::{Cpu, Isa, Operand};
use lanec_ir::{Result, ensure};

use super::liveness::Liveness;
use crate::mir::{Function, Limits};

/// A register, by its [`Operand::code`], or a spill slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Location(pub u32);

pub(super) const SCALARS: Range<u32> = 0..128;
pub(super) const VECTORS: Range<u32> = 256..512;
pub(super) const ACCUMULATORS: Range<u32> = 512..768;

impl Location {
    pub const REGISTERS: usize = Operand::CODES;
    pub const NOWHERE: Self = Self(u32::MAX);
    pub const VCC: Self = Self::of(Operand::VCC);

    pub const fn of(operand: Operand) -> Self {
        Self(operand.code() as u32)
    }

    pub fn slot(is_scalar: bool, number: usize) -> Self {
        Self((Self::REGISTERS + 2 * number) as u32 + u32::from(!is_scalar))
    }

    /// The number of a spill slot among those of its kind.
    pub fn slot_number(self) -> Option<u32> {
        self.0.checked_sub(Self::REGISTERS as u32).map(|beyond| beyond / 2)
    }

    pub fn is_scalar(self) -> bool {
        if self.slot_number().is_some() { self.0.is_multiple_of(2) } else { SCALARS.contains(&self.0) }
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn plus(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count as u32))
    }

    pub fn operand(self) -> Operand {
        Operand::sgpr(0).offset(self.0 as u16)
    }
}

/// A set of registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Registers([u64; Location::REGISTERS / 64]);

impl Registers {
    pub const NONE: Self = Self([0; _]);

    pub fn range(range: Range<u32>) -> Self {
        let below = |bound: u32, word: usize| lanec_ir::low_mask(bound.saturating_sub(64 * word as u32));
        Self(std::array::from_fn(|word| below(range.end, word) & !below(range.start, word)))
    }

    pub fn runs(runs: &[(Operand, u16)]) -> Self {
        runs.iter().fold(Self::NONE, |set, &(first, count)| {
            set | Self::range(first.code() as u32..first.code() as u32 + u32::from(count))
        })
    }

    #[inline]
    pub fn contains(&self, register: Location) -> bool {
        self.0.get(register.index() / 64).is_some_and(|word| word >> (register.0 % 64) & 1 != 0)
    }

    #[inline]
    pub fn contains_run(&self, first: Location, count: usize) -> bool {
        (0..count).all(|at| self.contains(first.plus(at)))
    }

    #[inline]
    pub fn insert(&mut self, register: Location) {
        self.0[register.index() / 64] |= 1 << (register.0 % 64);
    }

    #[inline]
    pub fn remove(&mut self, register: Location) {
        self.0[register.index() / 64] &= !(1 << (register.0 % 64));
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Location> {
        (0..).zip(self.0).flat_map(|(word, bits)| {
            let rest = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            rest.take_while(|&bits| bits != 0).map(move |bits| Location(64 * word + bits.trailing_zeros()))
        })
    }

    /// The lowest run of `count` whose first register is `phase` past a multiple of `align`.
    #[inline]
    pub fn first_run(self, count: usize, align: u32, phase: u32) -> Option<Location> {
        self.iter().find(|&first| {
            first.0 % align == phase
                && self.contains_run(first, count)
                && first.0 / 256 == (first.0 + count as u32 - 1) / 256
        })
    }

    /// Those whose partner in an aligned pair is not in the set.
    #[inline]
    pub fn unpaired(self) -> Self {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        Self(self.0.map(|bits| bits & !((bits & EVEN) << 1 | bits >> 1 & EVEN)))
    }
}

macro_rules! set_operator {
    ($name:ident, $method:ident, $op:tt) => {
        impl $name for Registers {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|word| self.0[word] $op other.0[word]))
            }
        }
    };
}
set_operator!(BitAnd, bitand, &);
set_operator!(BitOr, bitor, |);

impl Not for Registers {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

/// The most vector registers with which as many waves fit as with `needed`.
pub(crate) fn registers_for_occupancy(cpu: &Cpu, isa: Isa, needed: u32) -> u32 {
    let file = u32::from(cpu.vgpr_file) >> u32::from(isa.wave64 && !isa.generation.is_cdna());
    let granule = file / 64;
    let waves = (file / needed.max(1).next_multiple_of(granule)).clamp(1, cpu.waves_per_simd.into());
    file / waves / granule * granule
}

/// Which registers may be used, and which should be.
pub(super) struct Budget {
    pub scalars: Registers,
    pub vectors: Registers,
    pub accumulators: Registers,
    /// All three, and VCC.
    pub all: Registers,
    /// Those that cost no wave of occupancy beyond what the live temps cost anyway.
    pub cheap: Registers,
    /// Those that must be saved if used, and those that a call overwrites.
    pub callee_saved: Registers,
    pub clobbered: Registers,
    /// Whether matrix accumulators go to AGPRs, because the VGPRs cannot hold everything.
    pub needs_accumulators: bool,
    /// Kept from allocation: four SGPRs (a mask, an offset, one for cycles), a VGPR, and VGPRs for spilled scalars.
    pub spare_scalars: Location,
    pub spare_vector: Location,
    pub lanes: Vec<Location>,
}

impl Budget {
    pub fn new(
        cpu: &Cpu,
        function: &Function,
        limits: &Limits,
        live: &Liveness,
        lane_registers: usize,
    ) -> Result<Self> {
        let (isa, total) = (function.isa, u32::from(limits.vectors));
        let mut pinned = Registers::runs(&limits.reserved);
        let mut clobbered = Registers::NONE;
        for instruction in &function.pinned {
            clobbered = clobbered | Registers::runs(&instruction.clobbers);
            for constraint in instruction.results.iter().chain(&instruction.operands) {
                if let crate::mir::Place::At(first) = constraint.place {
                    pinned = pinned | Registers::runs(&[(first, constraint.dwords.into())]);
                }
            }
        }
        let (usable, callee_saved) = (!Registers::runs(&limits.reserved), Registers::runs(&limits.callee_saved));
        let mut scalars = Registers::range(0..limits.scalars.min(isa.sgprs()).into()) & usable;
        let mut vectors = Registers::range(VECTORS.start..VECTORS.start + total.min(256)) & usable;
        let accumulators =
            Registers::range(ACCUMULATORS.start..ACCUMULATORS.start + total.saturating_sub(256)) & usable;

        let spare_scalars = (0..SCALARS.end / 4)
            .rev()
            .map(|quad| Location(4 * quad))
            .find(|&first| (scalars & !pinned).contains_run(first, 4));
        let lanes: Vec<Location> = (vectors & !pinned & !clobbered).iter().take(lane_registers).collect();
        lanes.iter().for_each(|&register| vectors.remove(register));
        let spare_vector = (vectors & !pinned).iter().last();
        let Some((spare_scalars, spare_vector)) =
            spare_scalars.zip(spare_vector).filter(|_| lanes.len() == lane_registers)
        else {
            lanec_ir::bail!("{} SGPRs and {total} VGPRs are too few for this function", limits.scalars);
        };
        (0..4).for_each(|at| scalars.remove(spare_scalars.plus(at)));
        vectors.remove(spare_vector);
        ensure!(vectors.count() > 0, "{total} VGPRs are too few for this function");

        let pressure = live.pressure.iter().map(|[_, vectors]| vectors + lane_registers as u32).max().unwrap_or(0);
        let enough = registers_for_occupancy(cpu, isa, pressure + 2).max(limits.free_vectors.into());
        let vcc = Registers::range(Location::VCC.0..Location::VCC.0 + 1 + u32::from(isa.wave64));
        Ok(Self {
            all: scalars | vectors | accumulators | vcc | pinned & usable,
            cheap: Registers::range(0..VECTORS.start + enough),
            needs_accumulators: pressure > vectors.count() && accumulators.count() > 0,
            scalars,
            vectors,
            accumulators,
            callee_saved,
            clobbered,
            spare_scalars,
            spare_vector,
            lanes,
        })
    }
}
