//! How many waves a SIMD holds at once, and how many registers that leaves each.

use lanec_amd_isa::Isa;
use lanec_ir::Function;

use super::attributes::number;
use crate::select::Machine;

/// The SGPRs of a CDNA SIMD, and those of each wave that hold VCC, XNACK_MASK and FLAT_SCRATCH.
const SCALAR_FILE: u32 = 800;
const SPECIAL_SGPRS: u32 = 6;
const LARGEST_GROUP: u32 = 1024;

#[derive(Clone, Copy)]
pub(crate) struct Occupancy {
    isa: Isa,
    /// The vector registers of one SIMD.
    file: u32,
    /// The waves on a SIMD: those of one group, the fewest that are asked for, and the most that LDS and attributes allow.
    group_waves: u32,
    fewest_waves: u32,
    most_waves: u32,
}

/// The most work-items that a function's groups have.
pub(super) fn largest_group(function: &Function) -> u32 {
    let [least, most] = [0, 1].map(|position| number(function, "amdgpu-flat-work-group-size", position));
    least
        .zip(most)
        .filter(|&(least, most)| (1..=most).contains(&least) && most <= LARGEST_GROUP)
        .map_or(LARGEST_GROUP, |range| range.1)
}

impl Occupancy {
    pub(super) fn new(function: &Function, machine: Machine, lds_bytes: u32) -> Self {
        let Machine { cpu, isa, splits_groups, .. } = machine;
        // The SIMDs that one group's waves are spread over, and the LDS that those share.
        let (simds, lds) = match (isa.generation.is_cdna(), splits_groups) {
            (true, _) => (4, cpu.lds_bytes),
            (false, true) => (4, 2 * cpu.lds_bytes),
            (false, false) => (2, cpu.lds_bytes),
        };
        let (group_waves, room) = (largest_group(function).div_ceil(isa.lanes() as u32), u32::from(cpu.waves_per_simd));
        let implied = group_waves.div_ceil(simds).min(room);
        let [least, most] =
            [0, 1].map(|position| number(function, "amdgpu-waves-per-eu", position).filter(|&waves| waves != 0));
        let fewest_waves = least.unwrap_or(implied).clamp(implied, room);
        let by_lds = lds.checked_div(lds_bytes).map_or(room, |groups| (groups * group_waves).div_ceil(simds));
        let most_waves = most.unwrap_or(room).max(fewest_waves).min(by_lds).clamp(1, room);
        let file = u32::from(cpu.vgpr_file) >> u32::from(isa.wave64 && !isa.generation.is_cdna());
        Self { isa, file, group_waves: implied, fewest_waves: fewest_waves.min(most_waves).max(implied), most_waves }
    }

    fn granule(self) -> u32 {
        self.file / 64
    }

    fn vectors_for(self, waves: u32) -> u16 {
        let addressable = if self.isa.generation.is_cdna() { 512 } else { 256 };
        (self.file / waves / self.granule() * self.granule()).min(addressable) as u16
    }

    /// The most SGPRs, and the most VGPRs and AGPRs together.
    pub(super) fn budget(self, function: &Function) -> (u16, u16) {
        let is_cdna = self.isa.generation.is_cdna();
        let stated = |attribute| number(function, attribute, 0).filter(|&count| count != 0).unwrap_or(u32::MAX);
        let scalars = match is_cdna {
            true => {
                (SCALAR_FILE / self.fewest_waves / 16 * 16).min(stated("amdgpu-num-sgpr")).saturating_sub(SPECIAL_SGPRS)
            }
            false => stated("amdgpu-num-sgpr").saturating_sub(2),
        };
        // On CDNA the attribute counts each of the two kinds.
        let vectors = stated("amdgpu-num-vgpr").saturating_mul(1 + u32::from(is_cdna));
        (scalars.min(self.isa.sgprs().into()) as u16, vectors.min(self.vectors_for(self.fewest_waves).into()) as u16)
    }

    /// The vector registers that cost no wave.
    pub(super) fn free_vectors(self) -> u16 {
        self.vectors_for(self.most_waves)
    }

    /// The most vector registers with which one group still fits.
    pub fn most_vectors(self) -> u16 {
        self.vectors_for(self.group_waves)
    }

    /// The waves that fit with so many registers.
    pub fn waves(self, scalars: u16, vectors: u16) -> u32 {
        let by_scalars = if self.isa.generation.is_cdna() { SCALAR_FILE / u32::from(scalars.max(1)) } else { u32::MAX };
        (self.file / u32::from(vectors.max(1)).next_multiple_of(self.granule()))
            .min(by_scalars)
            .clamp(1, self.most_waves)
    }
}
