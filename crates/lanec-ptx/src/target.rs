//! The cpus and PTX versions, and what each instruction needs of them.

use std::fmt;

use lanec_ir::{Error, Result};

/// A version of the PTX language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PtxVersion(u8);

impl PtxVersion {
    /// From the number in `+ptx87`, which is ten times the version.
    pub fn from_number(number: u32) -> Option<Self> {
        u8::try_from(number).ok().filter(|number| (32..100).contains(number)).map(Self)
    }

    pub fn number(self) -> u32 {
        self.0.into()
    }
}

impl fmt::Display for PtxVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 10, self.0 % 10)
    }
}

/// Each cpu, with the first PTX version that knows it. The name says the rest: its number, then `a` if it has its
/// architecture's own instructions or `f` if it has only its family's.
#[rustfmt::skip]
const CPUS: &[(&str, u8)] = &[
    ("sm_20", 32), ("sm_21", 32), ("sm_30", 32), ("sm_32", 40), ("sm_35", 32), ("sm_37", 41),
    ("sm_50", 40), ("sm_52", 41), ("sm_53", 42), ("sm_60", 50), ("sm_61", 50), ("sm_62", 50),
    ("sm_70", 60), ("sm_72", 61), ("sm_75", 63),
    ("sm_80", 70), ("sm_86", 71), ("sm_87", 74), ("sm_88", 90), ("sm_89", 78),
    ("sm_90", 78), ("sm_90a", 80),
    ("sm_100", 86), ("sm_100a", 86), ("sm_100f", 88),
    ("sm_101", 86), ("sm_101a", 86), ("sm_101f", 88),
    ("sm_103", 88), ("sm_103a", 88), ("sm_103f", 88),
    ("sm_110", 90), ("sm_110a", 90), ("sm_110f", 90),
    ("sm_120", 87), ("sm_120a", 87), ("sm_120f", 88),
    ("sm_121", 88), ("sm_121a", 88), ("sm_121f", 88),
];

/// An NVIDIA GPU, as `-mcpu` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cpu {
    name: &'static str,
    sm: u32,
    first_version: PtxVersion,
}

impl Cpu {
    /// Every cpu, oldest first.
    pub fn all() -> impl Iterator<Item = Self> {
        CPUS.iter().map(|&(name, version)| {
            let sm = name.bytes().filter(u8::is_ascii_digit).fold(0, |sm, digit| 10 * sm + u32::from(digit - b'0'));
            Self { name, sm, first_version: PtxVersion(version) }
        })
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|cpu| cpu.name == name)
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// The number in its name.
    pub fn sm(self) -> u32 {
        self.sm
    }

    fn has(self, requirement: Requirement) -> bool {
        let is_listed = |name: &str| match name.strip_suffix('f').and_then(|sm| sm.parse::<u32>().ok()) {
            Some(sm) => self.name.ends_with(['a', 'f']) && self.sm / 10 == sm / 10 && self.sm >= sm,
            None => self.name.strip_prefix("sm_") == Some(name),
        };
        self.sm >= requirement.sm && (requirement.only.is_empty() || requirement.only.split(' ').any(is_listed))
    }
}

/// What an instruction needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Requirement {
    sm: u32,
    version: PtxVersion,
    only: &'static str,
}

impl Requirement {
    pub const NONE: Self = Self::new(0, 0);

    /// This cpu or any later one, and this PTX version (times ten) or any later one.
    pub const fn new(sm: u32, version: u8) -> Self {
        Self { sm, version: PtxVersion(version), only: "" }
    }

    /// Only the cpus listed, as in `"90a 100f"`. An `f` takes in the later `a` and `f` members of the same family.
    pub const fn specific(only: &'static str, version: u8) -> Self {
        Self { only, ..Self::new(0, version) }
    }
}

/// Says what may be used, and remembers the PTX version that what was used needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    cpu: Cpu,
    pinned: Option<PtxVersion>,
    needed: PtxVersion,
}

impl Features {
    pub fn new(cpu: Cpu, pinned: Option<PtxVersion>) -> Result<Self> {
        let mut features = Self { cpu, pinned, needed: cpu.first_version };
        features.require(Requirement { version: cpu.first_version, ..Requirement::NONE }, cpu.name)?;
        Ok(features)
    }

    pub fn cpu(&self) -> Cpu {
        self.cpu
    }

    pub fn version(&self) -> PtxVersion {
        self.pinned.unwrap_or(self.needed)
    }

    #[inline]
    pub fn has(&self, requirement: Requirement) -> bool {
        self.cpu.has(requirement) && self.pinned.is_none_or(|pinned| pinned >= requirement.version)
    }

    /// Notes that `what` is used.
    #[inline]
    pub fn require(&mut self, requirement: Requirement, what: &str) -> Result<()> {
        self.needed = self.needed.max(requirement.version);
        if self.has(requirement) { Ok(()) } else { Err(self.refusal(requirement, what)) }
    }

    /// Notes what seems to be used. Only ptxas can tell for sure, so nothing is refused.
    pub fn allow_for(&mut self, requirements: impl Iterator<Item = Requirement>) {
        if self.pinned.is_none() {
            let versions = requirements.filter(|&requirement| self.cpu.has(requirement)).map(|needs| needs.version);
            self.needed = versions.fold(self.needed, PtxVersion::max);
        }
    }

    #[cold]
    fn refusal(&self, requirement: Requirement, what: &str) -> Error {
        if self.cpu.has(requirement) {
            let message = format!("`{what}` needs PTX {}, but {} was asked for", requirement.version, self.version());
            return Error::new(message)
                .with_help(format!("use `-mattr=+ptx{}`, or name no version", requirement.version.0));
        }
        let able = Cpu::all().find(|cpu| cpu.has(requirement)).map_or("a later cpu", Cpu::name);
        let later = if requirement.only.is_empty() { " or later" } else { "" };
        Error::new(format!("`{what}` needs {able}{later}, but the cpu is {}", self.cpu.name))
            .with_help(format!("use `-mcpu={able}`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn family_features_reach_later_members_only() {
        let able =
            |only| Cpu::all().filter(|cpu| cpu.has(Requirement::specific(only, 0))).map(Cpu::name).collect::<Vec<_>>();
        assert_eq!(able("90a 120f"), ["sm_90a", "sm_120a", "sm_120f", "sm_121a", "sm_121f"]);
    }

    #[test]
    fn the_version_rises_with_what_is_used_unless_pinned() {
        let (cpu, alloca) = (Cpu::from_name("sm_80").unwrap(), Requirement::new(52, 73));
        let mut free = Features::new(cpu, None).unwrap();
        assert_eq!(free.version().to_string(), "7.0");
        free.require(alloca, "alloca").unwrap();
        assert_eq!(free.version().to_string(), "7.3");
        let refusal = Features::new(cpu, PtxVersion::from_number(71)).unwrap().require(alloca, "alloca").unwrap_err();
        assert_eq!(refusal.message(), "`alloca` needs PTX 7.3, but 7.1 was asked for");
    }
}
