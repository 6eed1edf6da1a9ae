//! Checks the bitcode reader against the text reader.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::conformance::Check;
use crate::peers::{LLVM_AS, LLVM_DIS};
use crate::sample::Sample;

pub const SAME_AS_TEXT: Check = Check {
    name: "bitcode compiles as its text does",
    peers: &[LLVM_AS, LLVM_DIS],
    applies: |sample| LLVM_AS.run(|assemble| assemble.arg(&sample.path).arg("--disable-output")).is_ok(),
    run: compare,
};

/// The text is what `llvm-dis` makes of the bitcode, since `llvm-as` fills in alignments and upgrades intrinsics.
fn compare(sample: &Sample, scratch: &Path) -> Result<()> {
    let path = scratch.join("module.bc");
    LLVM_AS.run(|assemble| assemble.arg(&sample.path).arg("-o").arg(&path))?;
    let (bitcode, text) = (std::fs::read(&path)?, LLVM_DIS.run(|print| print.arg(&path).args(["-o", "-"]))?);
    let options = lanec::Options::from_flags(sample.flags())?;
    match [bitcode, text].map(|input| lanec::compile(&input, &options)) {
        [Ok(first), Ok(second)] => ensure!(first == second, "the code differs"),
        [Err(_), Err(_)] => {}
        [Err(error), _] | [_, Err(error)] => anyhow::bail!("only one of the two is refused: {error}"),
    }
    Ok(())
}
