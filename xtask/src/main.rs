//! `cargo xtask`: the checks that need other tools than Rust.

mod amd;
mod amd_convention;
mod amd_memory_model;
mod amd_output;
mod bitcode;
mod conformance;
mod folder;
mod gpu;
mod libraries;
mod nvidia;
mod peers;
mod sample;
mod simulate;

use std::path::PathBuf;

use anyhow::{Result, bail};

const USAGE: &str = "usage: cargo xtask conformance [--only=WORDS] [DIR...]
       cargo xtask libraries LIBRARY...
       cargo xtask gpu OUT DIR...

`conformance` checks lanec against LLVM's and NVIDIA's tools, on the project's own samples and on every
NAME.CPU.ll under each DIR. A first line `; llc-flags: ...` gives a file further options.
`--only` picks the checks that have these words in their names.

`libraries` compiles all of libdevice, or of ocml followed by ockl, and runs its common functions.

`gpu` packs into OUT what a machine with an NVIDIA GPU needs to run the files under each DIR:
lanec's PTX beside llc's, the cases, `lanec-sim`, and a script `run.sh`.";

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).peekable();
    match arguments.next().as_ref().and_then(|task| task.to_str()) {
        Some("conformance") => {
            let only = arguments.next_if_map(|argument| {
                argument.to_str().and_then(|text| text.strip_prefix("--only=")).map(String::from).ok_or(argument)
            });
            conformance::run(&only.unwrap_or_default(), arguments.map(PathBuf::from).collect())
        }
        Some("libraries") => libraries::run(arguments.map(PathBuf::from).collect()),
        Some("gpu") => gpu::run(arguments.map(PathBuf::from).collect()),
        _ => bail!(USAGE),
    }
}
