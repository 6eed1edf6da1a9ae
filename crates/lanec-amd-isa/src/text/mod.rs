//! Assembly text, in the syntax of `llvm-mc`.

mod assemble;
mod directive;
mod expression;
mod immediate;
mod kernel;
mod parse;
mod print;
mod syntax;
mod yaml;

pub use assemble::{AssembleError, Assembly};
