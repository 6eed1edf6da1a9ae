//! The PTX simulator.
//!
//! Threads run independently, as on sm_70 and later, and meet at barriers and warp-wide instructions. Each instruction is
//! decoded once, mostly into a closure over register values. Registers, shared and local memory start as garbage;
//! misaligned and out-of-bounds accesses fault; operands must have the width that their instruction names.

mod access;
mod body;
mod code;
mod convert;
mod decode;
mod execute;
mod floating;
mod fusion;
mod integer;
mod lex;
mod matrix;
mod parse;
mod snippet;
mod thread;
mod types;
mod warp;

pub use code::Module;
pub(crate) use execute::{Access, Host, Identity, ThreadState, Windows};
pub(crate) use snippet::{Snippet, SnippetRun};
pub(crate) use thread::is_identifier;
pub(crate) use types::Space;
