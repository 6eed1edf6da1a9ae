//! The AMD back end: from a module to assembly or a code object.
//!
//! Selection turns legal IR into the machine IR of [`mir`], allocation turns that into the [`code`] of physical
//! registers, and what follows adds waits and writes it out.

mod allocate;
mod assembly;
pub mod code;
mod description;
mod encoding;
mod finish;
mod interface;
pub mod mir;
mod module;
mod output;
mod schedule;
mod select;
mod structure;

pub use lanec_amd_isa::Cpu;
pub use lanec_amd_isa::object::TargetId;
pub use module::{Format, Options, PASSES, assemble, compile};
