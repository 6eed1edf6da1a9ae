//! What a caller may choose.

use lanec_passes::Contraction;

use crate::{Cpu, PtxVersion};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub cpu: Cpu,
    /// The `.version` to write. By default it is the lowest that the cpu and the code need.
    pub ptx_version: Option<PtxVersion>,
    pub optimize: bool,
    pub fp_contract: Contraction,
    pub division: Division,
    /// Whether the square root of a `float` may be off by an ulp or two.
    pub approximate_sqrt: bool,
    /// Whether subnormal `float`s count as zero. By default each function's `denormal-fp-math-f32` decides.
    pub flush_f32: Option<bool>,
    pub driver: Driver,
}

/// How `float`s are divided where the IR does not allow an approximation itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Division {
    /// `div.approx`: 2 ulp, for divisors between 2^-126 and 2^126.
    Approximate,
    /// `div.full`: 2 ulp over the whole range.
    Full,
    /// Correctly rounded.
    #[default]
    Ieee,
}

/// What launches the kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Driver {
    #[default]
    Cuda,
    /// A kernel's generic pointers may then point to any memory.
    OpenCl,
}
