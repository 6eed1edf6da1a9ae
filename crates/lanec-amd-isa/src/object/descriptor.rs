//! The kernel descriptor: 64 bytes that tell the hardware how to start a kernel.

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

    pub const VGPR_GRANULES: Self = Self::at(RSRC1, 6);
    pub const SGPR_GRANULES: Self = Self::at(RSRC1 + 6, 4);
    /// The rounding modes of `f32` and of the other types, then their denormal modes; two bits each.
    pub const FLOAT_MODE: Self = Self::at(RSRC1 + 12, 8);
    pub const DX10_CLAMP: Self = Self::at(RSRC1 + 21, 1);
    pub const IEEE_MODE: Self = Self::at(RSRC1 + 23, 1);
    pub const FP16_OVERFLOW: Self = Self::at(RSRC1 + 26, 1);

    pub const SCRATCH: Self = Self::at(RSRC2, 1);
    pub const USER_SGPRS: Self = Self::at(RSRC2 + 1, 5);
    /// A bit for each of x, y and z.
    pub const WORKGROUP_IDS: Self = Self::at(RSRC2 + 7, 3);
    pub const WORKGROUP_INFO: Self = Self::at(RSRC2 + 10, 1);
    /// How many dimensions of work-item id there are beyond x.
    pub const WORKITEM_IDS: Self = Self::at(RSRC2 + 11, 2);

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

    /// The eight bytes that hold the field, and its shift and mask within them.
    fn place(self) -> (usize, u16, u64) {
        (usize::from(self.bit / 64), self.bit % 64, u64::MAX >> (64 - self.width))
    }
}

impl Default for Descriptor {
    fn default() -> Self {
        Self([0; Self::SIZE])
    }
}

impl Descriptor {
    pub const SIZE: usize = 64;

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
        let granule = if cdna || !isa.wave64 { 8 } else { 4 };
        let total = (self.get(DescriptorField::VGPR_GRANULES) as u16 + 1) * granule;
        let vgprs = total.min(if cdna { (self.get(DescriptorField::ACCUM_OFFSET) as u16 + 1) * 4 } else { 256 });
        (vgprs, if cdna { (total - vgprs).min(256) } else { 0 })
    }

    /// The SGPRs that a wave gets. On CDNA, VCC and the other special pairs come out of these.
    pub fn scalar_registers(&self, isa: Isa) -> u16 {
        if isa.generation.is_cdna() { (self.get(DescriptorField::SGPR_GRANULES) as u16 + 1) * 8 } else { isa.sgprs() }
    }
}
