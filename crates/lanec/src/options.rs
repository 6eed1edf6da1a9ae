//! The choices that a caller has.

use crate::{Contraction, Division};

/// How to compile. The defaults are those of the `lanec` command, and keep every result as IEEE 754 defines it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// A target triple that overrides the module's. With neither, the triple follows from `cpu`.
    pub triple: Option<String>,
    /// `nvptx`, `nvptx64` or `amdgcn`, which overrides the first part of the triple.
    pub architecture: Option<String>,
    /// One of [`cpus`](crate::cpus). For NVIDIA the default is [`DEFAULT_NVIDIA_CPU`](crate::DEFAULT_NVIDIA_CPU).
    pub cpu: Option<String>,
    /// Target features. `+ptx87` fixes the PTX version, which is otherwise the lowest that the cpu and the code need.
    /// AMD has `wavefrontsize32`, `wavefrontsize64`, `cumode`, `tgsplit`, `xnack` and `sramecc`.
    pub features: Vec<String>,
    /// What to write.
    pub format: Format,
    /// Whether a loadable code object may call functions that no input defines.
    pub allows_undefined: bool,
    /// Whether to do more than correct code needs.
    pub optimize: bool,
    /// Whether to run the middle end as well, for IR that comes straight from a front end.
    pub optimize_ir: bool,
    /// When a multiplication and an addition may be fused.
    pub contraction: Contraction,
    /// How NVIDIA divides `float`s where the IR allows no approximation.
    pub division: Division,
    /// Whether NVIDIA may approximate every square root of a `float`.
    pub approximate_sqrt: bool,
    /// Whether subnormal `float`s are flushed to zero. `None` leaves it to each function's attributes.
    pub flush_f32: Option<bool>,
    /// Whether NVIDIA's pointers to shared, constant and local memory have 32 bits.
    pub short_pointers: bool,
    /// AMD's code object version, 5 or 6, for a module that states none. The default is 6.
    pub code_object_version: Option<u8>,
    /// The most SGPRs that AMD code is allocated. Attributes may set a lower bound.
    pub max_sgprs: Option<u16>,
    /// The same for VGPRs and AGPRs together.
    pub max_vgprs: Option<u16>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            triple: None,
            architecture: None,
            cpu: None,
            features: Vec::new(),
            format: Format::Assembly,
            allows_undefined: false,
            optimize: true,
            optimize_ir: false,
            contraction: Contraction::default(),
            division: Division::default(),
            approximate_sqrt: false,
            flush_f32: None,
            short_pointers: false,
            code_object_version: None,
            max_sgprs: None,
            max_vgprs: None,
        }
    }
}

impl Options {
    /// The defaults, for this cpu.
    pub fn for_cpu(cpu: impl Into<String>) -> Self {
        Self { cpu: Some(cpu.into()), ..Self::default() }
    }
}

/// The form of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Text: for NVIDIA, PTX.
    Assembly,
    /// An AMD object for a linker. For NVIDIA only `ptxas` and the driver can make machine code.
    Object,
    /// An AMD code object (`.hsaco`), which the runtime loads as it is.
    Loadable,
}
