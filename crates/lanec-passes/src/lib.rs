//! Everything in lanec that does not depend on the vendor: from IR as read to legal IR that a back end selects from.
//!
//! [`lower`] is the pipeline. Passes ask a [`Target`] what is legal and what is cheap.
//!
//! Legal IR has only values that fit a register: `i1`, `i32`, `i64`, floats up to `double`, pointers, and pairs of
//! 16-bit lanes. (`i16` appears only as an operand or result of an intrinsic or inline assembly.) Shift amounts are
//! `i32`, and a shift by too much yields some value.

pub mod abi;
mod builder;
mod combine;
mod dead;
mod indexing;
mod inline;
mod legalise;
mod merge;
mod optimise;
mod pipeline;
mod prepare;
mod promote;
mod provenance;
mod rules;
pub mod runtime;
mod sink;
mod spaces;
mod split;
mod sweep;
mod target;

pub use combine::known_throughout;
pub use optimise::whole_module as optimise;
pub use pipeline::{Context, Contraction, Observer, Options, PASSES, lower};
pub use target::Target;
