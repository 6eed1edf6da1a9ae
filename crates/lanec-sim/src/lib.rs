//! Runs GPU code without a GPU.
//!
//! Every engine is a [`Program`]: it takes a [`Launch`] and changes a [`Memory`]. A [`Case`] supplies both and knows the
//! right answer.
//!
//! ```no_run
//! let case = lanec_sim::Case::load("saxpy.json".as_ref())?;
//! let program = lanec_sim::load("saxpy.ptx".as_ref())?;
//! assert!(case.run(&*program)?.mismatches.is_empty());
//! # Ok::<(), lanec_sim::Error>(())
//! ```

pub mod amd;
mod block;
pub mod case;
pub mod check;
mod error;
pub mod float;
pub mod gpu;
pub mod hazards;
pub mod interp;
mod ir;
mod launch;
pub mod memory;
pub mod ptx;
pub mod random;

use std::path::Path;

pub use case::Case;
pub use error::{Error, ErrorKind, Result};
pub use ir::Ir;
pub use launch::{Launch, Program, Stats};
pub use memory::Memory;

/// Reads a whole file, naming it in the error.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))
}

/// Reads a whole text file.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(text_of(&read_file(path)?).into_owned())
}

/// Loads code for the engine that its file extension names.
pub fn load(path: &Path) -> Result<Box<dyn Program>> {
    if path.extension().is_some_and(|extension| extension == "ll") {
        return Ok(Box::new(Ir::load(path, &[])?));
    }
    let bytes = read_file(path)?;
    let program = || -> Result<Box<dyn Program>> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("ptx") => Ok(Box::new(ptx::Module::parse(&text_of(&bytes))?)),
            Some("hsaco") => Ok(Box::new(amd::AmdProgram::new(amd::read_object(&bytes)?))),
            _ => Err(Error::input("code must be a .ll, .ptx or .hsaco file")),
        }
    };
    program().map_err(|error| error.within(path.display()))
}

/// Text as editors save it, with or without a byte-order mark.
fn text_of(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes))
}
