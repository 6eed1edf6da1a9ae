//! `cargo xtask`: the checks that need other tools than Rust.

mod amd;
mod conformance;
mod folder;
mod gpu;
mod nvidia;
mod peers;
mod sample;
mod simulate;

use std::path::PathBuf;

use anyhow::{Result, bail};

const USAGE: &str = "usage: cargo xtask conformance [DIR...]
       cargo xtask gpu OUT DIR...

`conformance` checks lanec against LLVM's and NVIDIA's tools, on the project's own samples and on every
NAME.CPU.ll under each DIR. A first line `; llc-flags: ...` gives a file further options.

`gpu` packs into OUT what a machine with an NVIDIA GPU needs to run the files under each DIR:
lanec's PTX beside llc's, the cases, `lanec-sim`, and a script `run.sh`.";

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next().as_ref().and_then(|task| task.to_str()) {
        Some("conformance") => conformance::run(arguments.map(PathBuf::from).collect()),
        Some("gpu") => gpu::run(arguments.map(PathBuf::from).collect()),
        _ => bail!(USAGE),
    }
}
