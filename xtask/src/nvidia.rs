//! Checks of the NVIDIA back end.

use std::path::Path;

use anyhow::Result;

use crate::conformance::Check;
use crate::peers::PTXAS;
use crate::sample::Sample;

pub const ASSEMBLES: Check =
    Check { name: "ptxas accepts lanec's PTX", peers: &[PTXAS], applies: Sample::is_nvidia, run: assemble };

fn assemble(sample: &Sample, scratch: &Path) -> Result<()> {
    let (ptx, path) = (sample.compile()?, scratch.join("code.ptx"));
    std::fs::write(&path, &ptx)?;
    // Unless it assembles for linking, ptxas would drop the functions that no kernel calls, and refuse what another module defines.
    let text = String::from_utf8_lossy(&ptx);
    let is_whole = text.contains(".entry")
        && !["func", "global", "const"].iter().any(|kind| text.contains(&format!(".extern .{kind}")));
    let for_linking = (!is_whole).then_some("--compile-only");
    PTXAS.run(|ptxas| {
        ptxas
            .arg(format!("-arch={}", sample.cpu))
            .args(for_linking)
            .arg(&path)
            .arg("-o")
            .arg(scratch.join("code.cubin"))
    })?;
    Ok(())
}
