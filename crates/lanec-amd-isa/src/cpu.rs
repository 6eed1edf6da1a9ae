//! The processors, and what each one has.

/// A set of opcodes and encodings: a column of the instruction table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx90a,
    Gfx942,
    Gfx10,
    Gfx11,
}

pub(crate) const GENERATIONS: usize = 4;

impl Generation {
    /// Whether this is a data-centre part: wave64 only, with AGPRs and MFMA.
    pub const fn is_cdna(self) -> bool {
        matches!(self, Self::Gfx90a | Self::Gfx942)
    }
}

/// What the bytes and the text of an instruction depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    pub generation: Generation,
    pub wave64: bool,
}

impl Isa {
    /// The lanes of a wave.
    pub const fn lanes(self) -> usize {
        if self.wave64 { 64 } else { 32 }
    }

    /// Whether 16-bit operands name half a VGPR, as `v0.l` and `v0.h`.
    pub fn has_half_registers(self) -> bool {
        self.generation >= Generation::Gfx11
    }

    /// How many SGPRs an instruction can name, not counting VCC.
    pub const fn sgprs(self) -> u16 {
        if self.generation.is_cdna() { 102 } else { 106 }
    }

    /// How many different SGPRs and literals one vector instruction may read.
    pub const fn constant_bus_limit(self) -> usize {
        if self.generation.is_cdna() { 1 } else { 2 }
    }
}

/// One processor.
#[derive(Debug, PartialEq, Eq)]
pub struct Cpu {
    pub name: &'static str,
    pub generation: Generation,
    /// Its number in the ELF header's flags.
    pub elf_machine: u8,
    /// The most LDS that one work-group may have.
    pub lds_bytes: u32,
    /// The VGPRs of one SIMD, AGPRs included, at the default wave size.
    pub vgpr_file: u16,
    /// The most waves that one SIMD holds.
    pub waves_per_simd: u8,
    /// A wave starts with its three work-item ids in `v0`, ten bits each.
    pub packed_workitem_ids: bool,
    /// The hardware sets up scratch, so the kernel needs neither a buffer resource nor a prologue.
    pub architected_scratch: bool,
    /// Kernel arguments can arrive in SGPRs.
    pub kernarg_preload: bool,
    /// It has the `xnack` and `sramecc` settings.
    pub xnack_and_sramecc: bool,
    /// A result of the transcendental unit needs a wait before its use.
    pub trans_use_hazard: bool,
}

const GFX90A: Cpu = Cpu {
    name: "gfx90a",
    generation: Generation::Gfx90a,
    elf_machine: 0x3f,
    lds_bytes: 65536,
    vgpr_file: 512,
    waves_per_simd: 8,
    packed_workitem_ids: true,
    architected_scratch: false,
    kernarg_preload: true,
    xnack_and_sramecc: true,
    trans_use_hazard: false,
};

const GFX942: Cpu =
    Cpu { name: "gfx942", generation: Generation::Gfx942, elf_machine: 0x4c, architected_scratch: true, ..GFX90A };

const GFX1030: Cpu = Cpu {
    name: "gfx1030",
    generation: Generation::Gfx10,
    elf_machine: 0x36,
    vgpr_file: 1024,
    waves_per_simd: 16,
    packed_workitem_ids: false,
    kernarg_preload: false,
    xnack_and_sramecc: false,
    ..GFX90A
};

const GFX1100: Cpu = Cpu {
    name: "gfx1100",
    generation: Generation::Gfx11,
    elf_machine: 0x41,
    vgpr_file: 1536,
    packed_workitem_ids: true,
    architected_scratch: true,
    trans_use_hazard: true,
    ..GFX1030
};

impl Cpu {
    pub const ALL: &[Cpu] = &[GFX90A, GFX942, GFX1030, GFX1100];

    pub fn named(name: &str) -> Option<&'static Cpu> {
        Self::ALL.iter().find(|cpu| cpu.name == name)
    }

    /// Its instruction set at the default wave size.
    pub const fn isa(&self) -> Isa {
        Isa { generation: self.generation, wave64: self.generation.is_cdna() }
    }
}
