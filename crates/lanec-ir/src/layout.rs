//! Address spaces, and the sizes that differ between targets.

use crate::Align;

/// Who makes the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    Nvidia,
    Amd,
}

/// A pointer's address space, by LLVM's numbers. The vendors agree on the first five.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    /// Reaches global, shared and private memory alike ("flat" on AMD).
    pub const GENERIC: Self = Self(0);
    pub const GLOBAL: Self = Self(1);
    /// One copy per block (LDS on AMD).
    pub const SHARED: Self = Self(3);
    pub const CONSTANT: Self = Self(4);
    /// One copy per thread: the stack (`.local` in PTX, scratch on AMD).
    pub const PRIVATE: Self = Self(5);
    /// NVIDIA's tensor memory.
    pub const TENSOR: Self = Self(6);
    /// NVIDIA's shared memory of any block in the cluster.
    pub const CLUSTER: Self = Self(7);
    /// NVIDIA's parameter space.
    pub const PARAM: Self = Self(101);
}

/// What a target fixes about sizes and alignments. A module's own `target datalayout` yields to this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataLayout {
    /// `nvptx`: every pointer has 32 bits.
    Nvptx32,
    /// `nvptx64`. With `short_pointers`, those into shared, constant and private memory have 32 bits.
    Nvptx64 { short_pointers: bool },
    /// `amdgcn`.
    Amdgcn,
}

impl DataLayout {
    pub fn vendor(self) -> Vendor {
        if self == Self::Amdgcn { Vendor::Amd } else { Vendor::Nvidia }
    }

    /// The width of a pointer.
    #[inline]
    pub fn pointer_bits(self, space: AddressSpace) -> u32 {
        match (self, space.0) {
            (Self::Nvptx32, _)
            | (Self::Nvptx64 { .. }, 6)
            | (Self::Nvptx64 { short_pointers: true }, 3..=7)
            | (Self::Amdgcn, 2 | 3 | 5 | 6) => 32,
            (Self::Amdgcn, 7) => 160,
            (Self::Amdgcn, 8) => 128,
            (Self::Amdgcn, 9) => 192,
            _ => 64,
        }
    }

    /// The width of an offset that is added to a pointer.
    #[inline]
    pub fn index_bits(self, space: AddressSpace) -> u32 {
        match self.pointer_bits(space) {
            128 => 48,
            160 | 192 => 32,
            bits => bits,
        }
    }

    /// The most that an integer type is aligned to.
    pub(crate) fn widest_integer_align(self) -> Align {
        Align::at_least(if self == Self::Amdgcn { 8 } else { 32 })
    }
}
