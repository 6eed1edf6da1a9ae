//! Code and data that are not yet a file: what a compiler or the assembler makes.

use super::Metadata;
use crate::Cpu;

/// A processor and its settings, as in `gfx90a:sramecc+:xnack-`. A setting that is `None` suits both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetId {
    pub cpu: &'static Cpu,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl TargetId {
    pub fn new(cpu: &'static Cpu) -> Self {
        Self { cpu, sramecc: None, xnack: None }
    }

    /// Reads a target id, with or without the triple in front.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text
            .strip_prefix("amdgcn-amd-amdhsa-")
            .and_then(|rest| rest.split_once('-'))
            .map_or(text, |(_, id)| id)
            .split(':');
        let mut target = Self::new(Cpu::named(parts.next()?)?);
        for part in parts {
            let setting = match part.strip_suffix(['+', '-']).filter(|_| target.cpu.xnack_and_sramecc)? {
                "sramecc" => &mut target.sramecc,
                "xnack" => &mut target.xnack,
                _ => return None,
            };
            *setting = Some(part.ends_with('+'));
        }
        Some(target)
    }

    /// Whether memory instructions may be replayed.
    pub fn may_replay(self) -> bool {
        self.cpu.xnack_and_sramecc && self.xnack != Some(false)
    }

    /// Whether memory may have error correction, under which a 16-bit load clears the rest of its register.
    pub fn may_correct_errors(self) -> bool {
        self.cpu.xnack_and_sramecc && self.sramecc != Some(false)
    }

    /// The SGPRs at the top of a CDNA wave's allocation, for whichever of FLAT_SCRATCH, XNACK_MASK and VCC it needs.
    pub fn special_sgprs(self, uses_vcc: bool, uses_flat_scratch: bool) -> u16 {
        match self.cpu.generation.is_cdna() {
            true if uses_flat_scratch || self.cpu.architected_scratch => 6,
            true if self.may_replay() => 4,
            _ => 2 * u16::from(uses_vcc),
        }
    }

    pub(super) fn elf_flags(self) -> u32 {
        let bits =
            |setting: Option<bool>| u32::from(self.cpu.xnack_and_sramecc) * setting.map_or(1, |on| 2 + u32::from(on));
        u32::from(self.cpu.elf_machine) | bits(self.xnack) << 8 | bits(self.sramecc) << 10
    }

    pub(super) fn from_elf_flags(flags: u32) -> Option<Self> {
        let cpu = Cpu::ALL.iter().find(|cpu| cpu.elf_machine == flags as u8)?;
        let setting = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
        Some(Self { cpu, sramecc: setting(10), xnack: setting(8) })
    }
}

impl std::fmt::Display for TargetId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "amdgcn-amd-amdhsa--{}", self.cpu.name)?;
        let mut settings = [("sramecc", self.sramecc), ("xnack", self.xnack)].into_iter();
        settings.try_for_each(|(name, setting)| {
            setting.map_or(Ok(()), |on| write!(f, ":{name}{}", if on { '+' } else { '-' }))
        })
    }
}

/// [`Module::relocatable`] and [`Module::linked`] turn this into a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub target: TargetId,
    /// The code object version: 5 or 6.
    pub version: u8,
    /// Their names must differ.
    pub sections: Vec<Section>,
    pub symbols: Vec<Definition>,
    pub metadata: Option<Metadata>,
}

/// In the order that a linked file has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    Constants,
    Code,
    Data,
    /// Data that starts as zeros, and takes no room in the file.
    Zeros,
    /// Not loaded: debug information.
    Information,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    pub kind: SectionKind,
    pub align: u64,
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
}

impl Section {
    /// An empty section with the usual name for its kind.
    pub fn new(kind: SectionKind) -> Self {
        let name = [".rodata", ".text", ".data", ".bss", ".comment"][kind as usize].to_owned();
        Self { name, kind, align: if kind == SectionKind::Code { 4 } else { 1 }, bytes: Vec::new(), fixups: Vec::new() }
    }
}

/// A place that takes something of a symbol's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub offset: u64,
    pub kind: FixupKind,
    /// An index into [`Module::symbols`].
    pub symbol: usize,
    pub addend: i64,
}

/// Numbered as ELF relocations are. The relative ones count from the place itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    AbsoluteLow = 1,
    AbsoluteHigh = 2,
    Absolute64 = 3,
    Relative32 = 4,
    Relative64 = 5,
    Absolute32 = 6,
    /// Relative, to a table entry that holds the address.
    GotLow = 8,
    GotHigh = 9,
    RelativeLow = 10,
    RelativeHigh = 11,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// An index into [`Module::sections`], and an offset there. None, if another module defines it.
    pub place: Option<(usize, u64)>,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

/// This and the next two are numbered as in ELF.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Label = 0,
    Variable = 1,
    Function = 2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local = 0,
    Global = 1,
    Weak = 2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default = 0,
    Hidden = 2,
    Protected = 3,
}
