//! The registers of one wave.

use lanec_amd_isa::{Isa, Operand, Type};

use super::Row;
use super::counters::Counters;
use super::space::{SCRATCH, Spaces};
use crate::float::{F32, Format, Rounding};
use crate::random::scramble;
use crate::{Error, Result};

/// The distance between the scratch of one wave and the next.
pub(super) const SCRATCH_STRIDE: u64 = 1 << 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    AtBarrier,
    Ended,
}

/// What the descriptor grants a wave.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// SGPRs, VGPRs and AGPRs.
    pub registers: [u16; 3],
    /// For each lane.
    pub scratch_bytes: u64,
}

/// The MODE register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode(pub u32);

impl Mode {
    /// `f32` has one pair of bits in each four-bit field, and the other types share the next.
    fn field(self, first: u32, format: Format) -> u32 {
        self.0 >> (first + if format == F32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, format: Format) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero][self.field(0, format) as usize]
    }

    pub fn flushes_inputs(self, format: Format) -> bool {
        self.field(4, format) & 1 == 0
    }

    pub fn flushes_results(self, format: Format) -> bool {
        self.field(4, format) & 2 == 0
    }

    pub fn clamps_nan_to_zero(self) -> bool {
        self.0 >> 8 & 1 == 1
    }

    pub fn is_ieee(self) -> bool {
        self.0 >> 9 & 1 == 1
    }
}

pub(super) struct Wave {
    pub isa: Isa,
    pub limits: Limits,
    pub state: State,
    pub pc: u64,
    pub executed: u64,
    /// The index in its block of lane 0's thread.
    pub first_thread: u32,
    /// The lane whose memory access failed.
    pub faulting_lane: Option<usize>,
    /// By operand code: VCC, M0 and EXEC too.
    pub scalars: [u32; 128],
    /// The VGPRs, then the AGPRs.
    pub vectors: Vec<Row>,
    pub scc: bool,
    /// On CDNA, writing half of VCC does not update the flag that branches test.
    pub stale_vccz: bool,
    pub mode: Mode,
    /// Whether `s_set_gpr_idx_on` is in force.
    pub indexing: bool,
    /// FLAT_SCRATCH, where it is a hardware register and not a pair of SGPRs.
    hidden_flat_scratch: u64,
    /// Each lane's private memory, as far as it has been touched.
    pub scratch: Vec<Vec<u8>>,
    pub counters: Counters,
}

/// The numbers of the lanes in `mask`.
pub(super) fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < 64).then_some(lane)
    })
}

impl Wave {
    /// A wave whose registers hold garbage.
    pub fn new(isa: Isa, limits: Limits, mode: Mode, first_thread: u32, seed: u64) -> Self {
        let seed = scramble(seed);
        let row = |number: u16| {
            let noise = scramble(seed ^ u64::from(number) << 32) as u32 | 1;
            std::array::from_fn(|lane| noise.wrapping_mul(2 * lane as u32 + 1).rotate_left(lane as u32))
        };
        let mut scalars = std::array::from_fn(|code| scramble(!seed ^ code as u64) as u32);
        scalars[Operand::EXEC.code() + 1] = 0;
        Self {
            isa,
            limits,
            state: State::Running,
            pc: 0,
            executed: 0,
            first_thread,
            faulting_lane: None,
            scalars,
            vectors: (0..limits.registers[1] + limits.registers[2]).map(row).collect(),
            scc: seed & 1 == 1,
            stale_vccz: false,
            mode,
            indexing: false,
            hidden_flat_scratch: seed,
            scratch: Vec::new(),
            counters: Counters::new(isa),
        }
    }

    pub fn faulting_thread(&self) -> u32 {
        self.first_thread + self.faulting_lane.or(lanes_in(self.exec()).next()).unwrap_or(0) as u32
    }

    /// Where the runtime has put this wave's scratch.
    pub fn scratch_base(&self) -> u64 {
        SCRATCH + (1 + u64::from(self.first_thread) / self.isa.lanes() as u64) * SCRATCH_STRIDE
    }

    pub fn flat_scratch(&self) -> u64 {
        if self.isa.generation.is_cdna() { self.pair(Operand::FLAT_SCRATCH) } else { self.hidden_flat_scratch }
    }

    pub fn set_flat_scratch(&mut self, address: u64) {
        if self.isa.generation.is_cdna() {
            self.set_scalar(Operand::FLAT_SCRATCH, 2, address);
        }
        self.hidden_flat_scratch = address;
    }

    fn pair(&self, first: Operand) -> u64 {
        u64::from(self.scalars[first.code() & 127]) | u64::from(self.scalars[(first.code() + 1) & 127]) << 32
    }

    /// A bit for each lane, from the SGPRs at `first`.
    pub fn mask(&self, first: Operand) -> u64 {
        self.pair(first) & u64::MAX >> (64 - self.isa.lanes())
    }

    pub fn exec(&self) -> u64 {
        self.mask(Operand::EXEC)
    }

    pub fn set_mask(&mut self, first: Operand, mask: u64) {
        self.set_scalar(first, 1 + u16::from(self.isa.wave64), mask);
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.set_mask(Operand::EXEC, mask);
    }

    pub fn m0(&self) -> u32 {
        self.scalars[Operand::M0.code()]
    }

    /// Reads one or two dwords of anything but a vector register.
    pub fn scalar(&self, operand: Operand, ty: Type, dwords: u16, literal: u32, spaces: &Spaces<'_>) -> Result<u64> {
        let map = spaces.memory.map();
        let value = match operand {
            _ if operand.is_scalar_register() => self.pair(operand),
            Operand::NULL | Operand::NONE => 0,
            Operand::SCC => self.scc.into(),
            Operand::VCCZ => (self.mask(Operand::VCC) == 0).into(),
            Operand::EXECZ => (self.exec() == 0).into(),
            Operand::SHARED_BASE => map.shared.start,
            Operand::SHARED_LIMIT => map.shared.end - 1,
            Operand::PRIVATE_BASE => map.local.start,
            Operand::PRIVATE_LIMIT => map.local.end - 1,
            _ => return operand.constant(ty, literal).ok_or_else(|| Error::fault("an operand is not valid here")),
        };
        Ok(if dwords == 1 { value & 0xffff_ffff } else { value })
    }

    /// Writes one or two SGPRs; `null` takes nothing.
    pub fn set_scalar(&mut self, first: Operand, dwords: u16, value: u64) {
        if first.code() & !1 == Operand::VCC.code() {
            self.stale_vccz = dwords == 1 && self.isa.generation.is_cdna();
        }
        if first.is_scalar_register() {
            self.scalars[first.code()] = value as u32;
            if dwords == 2 {
                self.scalars[(first.code() + 1) & 127] = (value >> 32) as u32;
            }
        }
    }

    /// The place in [`Wave::vectors`] of a VGPR or an AGPR.
    pub fn row_index(&self, operand: Operand) -> usize {
        usize::from(operand.number()) + if operand.is_agpr() { self.limits.registers[1].into() } else { 0 }
    }

    /// The registers from `first` on.
    pub fn rows(&self, first: Operand) -> &[Row] {
        &self.vectors[self.row_index(first)..]
    }

    pub fn rows_mut(&mut self, first: Operand) -> &mut [Row] {
        let index = self.row_index(first);
        &mut self.vectors[index..]
    }

    /// One or two dwords of one lane.
    pub fn lane(&self, first: Operand, dwords: u16, lane: usize) -> u64 {
        self.rows(first)[..dwords.into()].iter().rev().fold(0, |value, row| value << 32 | u64::from(row[lane]))
    }

    pub fn set_lane(&mut self, first: Operand, dwords: u16, lane: usize, value: u64) {
        for (row, shift) in self.rows_mut(first)[..dwords.into()].iter_mut().zip([0, 32]) {
            row[lane] = (value >> shift) as u32;
        }
    }
}
