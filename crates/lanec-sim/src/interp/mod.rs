//! The IR interpreter: runs a module as it was read, with the Language Reference's meaning.
//!
//! It shares the reader with the compiler and nothing else. Undefined behaviour is a fault.

mod access;
mod amd;
mod amd_wave;
mod floating;
mod inputs;
mod integer;
mod launch;
mod nvidia;
mod nvvm;
mod operations;
mod plan;
mod real;
mod shadow;
mod thread;
pub(crate) mod value;

pub(crate) use floating::widen;
pub(crate) use inputs::{Flavour, Inputs};
pub use launch::Interpreter;
pub(crate) use launch::passed_type;
pub(crate) use real::Real;
pub(crate) use shadow::{Shadow, Trial};
