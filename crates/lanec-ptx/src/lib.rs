//! The NVIDIA back end: from a module to PTX text.
//!
//! ptxas allocates registers and schedules, so PTX is printed straight from legal IR, one virtual register a value.

mod description;
mod function;
mod inline_asm;
mod intrinsics;
mod module;
mod names;
mod operand;
mod options;
mod signature;
mod structors;
mod target;
mod text;
mod variables;

pub use module::{PASSES, compile};
pub use options::{Division, Driver, Options};
pub use target::{Cpu, PtxVersion};
