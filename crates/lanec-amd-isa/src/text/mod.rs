//! Assembly text, in the syntax of `llvm-mc`.

mod assemble;
mod immediate;
mod parse;
mod print;
mod syntax;

pub use assemble::{AssembleError, Assembly};
