//! The kernel descriptor: 64 bytes that tell the hardware how to start a kernel.

use super::TargetId;
use crate::Isa;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; Descriptor::SIZE]);

/// A bit field of the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DescriptorField {
    /// Its lowest bit, counted from the start of the descriptor.
    bit: u16,
    width: u8,
}

/// A kernel's registers as its directives state them, before a descriptor rounds them up. VCC is always counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterCounts {
    /// Without VCC and the other special pairs.
    pub sgprs: u16,
    /// With the AGPRs, which on CDNA start at `first_agpr`.
    pub vgprs: u16,
    pub first_agpr: u16,
    pub uses_flat_scratch: bool,
}

impl RegisterCounts {
    /// The SGPRs with the special pairs.
    pub fn all_sgprs(self, target: TargetId) -> u16 {
        self.sgprs + target.special_sgprs(true, self.uses_flat_scratch)
    }
}

const RSRC3: u16 = 352;
const RSRC1: u16 = 384;
const RSRC2: u16 = 416;
const PROPERTIES: u16 = 448;

impl DescriptorField {
    pub const LDS_BYTES: Self = Self::at(0, 32);
    /// For each work-item.
    pub const SCRATCH_BYTES: Self = Self::at(32, 32);
    pub const KERNARG_BYTES: Self = Self::at(64, 32);
    /// From the descriptor to the code; signed.
    pub const ENTRY_OFFSET: Self = Self::at(128, 64);

    /// CDNA: where the AGPRs start in the register file, in fours, less one.
    pub const ACCUM_OFFSET: Self = Self::at(RSRC3, 6);

    /// CDNA: the waves of a work-group may run on different compute units.
    pub const SPLIT_WORKGROUPS: Self = Self::at(RSRC3 + 16, 1);
    pub const SHARED_VGPRS: Self = Self::at(RSRC3, 4);
    /// gfx11: how much code to fetch ahead, in units of 128 bytes.
    pub const PREFETCH_SIZE: Self = Self::at(RSRC3 + 4, 6);

    pub const VGPR_GRANULES: Self = Self::at(RSRC1, 6);
    pub const SGPR_GRANULES: Self = Self::at(RSRC1 + 6, 4);
    /// The rounding modes of `f32` and of the other types, then their denormal modes; two bits each.
    pub const FLOAT_MODE: Self = Self::at(RSRC1 + 12, 8);
    pub const DX10_CLAMP: Self = Self::at(RSRC1 + 21, 1);
    pub const IEEE_MODE: Self = Self::at(RSRC1 + 23, 1);
    pub const FP16_OVERFLOW: Self = Self::at(RSRC1 + 26, 1);
    pub const WORKGROUP_PROCESSOR_MODE: Self = Self::at(RSRC1 + 29, 1);
    pub const MEMORY_ORDERED: Self = Self::at(RSRC1 + 30, 1);
    pub const FORWARD_PROGRESS: Self = Self::at(RSRC1 + 31, 1);

    pub const SCRATCH: Self = Self::at(RSRC2, 1);
    pub const USER_SGPRS: Self = Self::at(RSRC2 + 1, 5);
    /// A bit for each of x, y and z.
    pub const WORKGROUP_IDS: Self = Self::at(RSRC2 + 7, 3);
    pub const WORKGROUP_INFO: Self = Self::at(RSRC2 + 10, 1);
    /// How many dimensions of work-item id there are beyond x.
    pub const WORKITEM_IDS: Self = Self::at(RSRC2 + 11, 2);
    pub const EXCEPTIONS: Self = Self::at(RSRC2 + 24, 7);

    pub const SCRATCH_RESOURCE: Self = Self::at(PROPERTIES, 1);
    pub const DISPATCH_POINTER: Self = Self::at(PROPERTIES + 1, 1);
    pub const QUEUE_POINTER: Self = Self::at(PROPERTIES + 2, 1);
    pub const KERNARG_POINTER: Self = Self::at(PROPERTIES + 3, 1);
    pub const DISPATCH_ID: Self = Self::at(PROPERTIES + 4, 1);
    pub const FLAT_SCRATCH_INIT: Self = Self::at(PROPERTIES + 5, 1);
    pub const SCRATCH_SIZE: Self = Self::at(PROPERTIES + 6, 1);
    pub const WAVE32: Self = Self::at(PROPERTIES + 10, 1);
    pub const DYNAMIC_STACK: Self = Self::at(PROPERTIES + 11, 1);
    /// In dwords.
    pub const PRELOAD_LENGTH: Self = Self::at(464, 7);
    pub const PRELOAD_OFFSET: Self = Self::at(471, 9);

    const fn at(bit: u16, width: u8) -> Self {
        Self { bit, width }
    }

    /// `width` of its bits, from bit `first`.
    pub const fn part(self, first: u16, width: u8) -> Self {
        Self::at(self.bit + first, width)
    }

    /// The eight bytes that hold the field, and its shift and mask within them.
    fn place(self) -> (usize, u16, u64) {
        (usize::from(self.bit / 64), self.bit % 64, u64::MAX >> (64 - self.width))
    }
}

impl Descriptor {
    pub const SIZE: usize = 64;
    /// The byte where [`DescriptorField::ENTRY_OFFSET`] starts, which a fixup fills.
    pub const ENTRY_PLACE: u64 = 16;

    /// The fields that ask for user SGPRs, in the order that a wave gets them, and how many each takes.
    pub const USER_SGPRS: [(DescriptorField, u8); 7] = [
        (DescriptorField::SCRATCH_RESOURCE, 4),
        (DescriptorField::DISPATCH_POINTER, 2),
        (DescriptorField::QUEUE_POINTER, 2),
        (DescriptorField::KERNARG_POINTER, 2),
        (DescriptorField::DISPATCH_ID, 2),
        (DescriptorField::FLAT_SCRATCH_INIT, 2),
        (DescriptorField::SCRATCH_SIZE, 1),
    ];

    /// A descriptor with the assembler's defaults.
    pub fn new(isa: Isa) -> Self {
        use DescriptorField as Field;
        let (mut descriptor, rdna) = (Self([0; Self::SIZE]), u64::from(!isa.generation.is_cdna()));
        for (field, value) in [
            (Field::FLOAT_MODE, 0xc0),
            (Field::DX10_CLAMP, 1),
            (Field::IEEE_MODE, 1),
            (Field::WORKGROUP_IDS, 1),
            (Field::WAVE32, u64::from(!isa.wave64)),
            (Field::WORKGROUP_PROCESSOR_MODE, rdna),
            (Field::MEMORY_ORDERED, rdna),
            (Field::FORWARD_PROGRESS, rdna),
        ] {
            descriptor.set(field, value);
        }
        descriptor
    }

    /// How many user SGPRs the other fields ask for.
    pub fn requested_user_sgprs(&self) -> u64 {
        Self::USER_SGPRS.iter().map(|&(field, count)| self.get(field) * u64::from(count)).sum::<u64>()
            + self.get(DescriptorField::PRELOAD_LENGTH)
    }

    /// Declares `sgprs` with the special ones, and `vgprs` with the AGPRs, which on CDNA start at `first_agpr`.
    pub fn set_registers(&mut self, isa: Isa, sgprs: u16, vgprs: u16, first_agpr: u16) {
        let granules = |count: u16, granule| u64::from(count.max(1).div_ceil(granule) - 1);
        self.set(DescriptorField::VGPR_GRANULES, granules(vgprs, vgpr_granule(isa)));
        if isa.generation.is_cdna() {
            self.set(DescriptorField::SGPR_GRANULES, granules(sgprs, 8));
            self.set(DescriptorField::ACCUM_OFFSET, granules(first_agpr, 4));
        }
    }

    pub fn get(&self, field: DescriptorField) -> u64 {
        let (word, shift, mask) = field.place();
        u64::from_le_bytes(self.0.as_chunks().0[word]) >> shift & mask
    }

    pub fn has(&self, field: DescriptorField) -> bool {
        self.get(field) != 0
    }

    pub fn set(&mut self, field: DescriptorField, value: u64) {
        let (word, shift, mask) = field.place();
        let word = &mut self.0.as_chunks_mut().0[word];
        *word = (u64::from_le_bytes(*word) & !(mask << shift) | (value & mask) << shift).to_le_bytes();
    }

    /// The VGPRs and the AGPRs that a wave gets.
    pub fn vector_registers(&self, isa: Isa) -> (u16, u16) {
        let cdna = isa.generation.is_cdna();

        let total = (self.get(DescriptorField::VGPR_GRANULES) as u16 + 1) * vgpr_granule(isa);
        let vgprs = total.min(if cdna { (self.get(DescriptorField::ACCUM_OFFSET) as u16 + 1) * 4 } else { 256 });
        (vgprs, if cdna { (total - vgprs).min(256) } else { 0 })
    }

    /// The SGPRs that a wave gets. On CDNA, VCC and the other special pairs come out of these.
    pub fn scalar_registers(&self, isa: Isa) -> u16 {
        if isa.generation.is_cdna() { (self.get(DescriptorField::SGPR_GRANULES) as u16 + 1) * 8 } else { isa.sgprs() }
    }
}

fn vgpr_granule(isa: Isa) -> u16 {
    if isa.generation.is_cdna() || !isa.wave64 { 8 } else { 4 }
}
