//! Reads LLVM IR, as LLVM 7 to 24 spell it, straight into [`lanec_ir`].
//!
//! `text` and `bitcode` know the two formats, and `link` joins modules. `build` knows what LLVM's constructs come down to, whatever form they arrived in.
//!
//! ```
//! let input = b"define i32 @twice(i32 %x) { %y = add i32 %x, %x  ret i32 %y }";
//! let module = lanec_read::read(input, lanec_ir::DataLayout::Amdgcn)?;
//! assert!(module.find("twice").is_some());
//! # Ok::<(), lanec_ir::Error>(())
//! ```

mod bitcode;
mod build;
mod link;
mod text;

use std::borrow::Cow;

pub use bitcode::is_bitcode;
use lanec_ir::{DataLayout, Module, Result, ensure};
pub use link::Inputs;

/// The module's `target triple`, if it states one. Function bodies are not read.
pub fn triple(input: &[u8]) -> Option<Cow<'_, str>> {
    if is_bitcode(input) { bitcode::triple(input).map(Cow::Owned) } else { text::triple(input).map(Cow::Borrowed) }
}

/// Reads and verifies a module. An error carries the offset of the byte at fault.
pub fn read(input: &[u8], layout: DataLayout) -> Result<Module<'_>> {
    read_some(input, layout, None)
}

/// Reads a library, of whose functions only `roots` and those that they refer to get a body.
pub fn read_library<'a>(input: &'a [u8], layout: DataLayout, roots: &[&str]) -> Result<Module<'a>> {
    read_some(input, layout, Some(roots))
}

fn read_some<'a>(input: &'a [u8], layout: DataLayout, roots: Option<&[&str]>) -> Result<Module<'a>> {
    ensure!(input.len() < 1 << 31, "the input is larger than 2 GiB");
    let module = if is_bitcode(input) { bitcode::read } else { text::read }(input, layout, roots)?;
    lanec_ir::verify(&module)?;
    Ok(module)
}
