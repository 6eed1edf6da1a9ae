//! Checks of values: the cases on the interpreter and the PTX simulator, and `lanec-sim check`.

use std::path::Path;

use anyhow::{Result, ensure};
use lanec_sim::{Case, Ir, Program, check, ptx};

use crate::conformance::Check;
use crate::peers::LLC;
use crate::sample::Sample;

pub const INTERPRETED: Check = Check {
    name: "the interpreter passes the cases",
    peers: &[],
    applies: |sample| sample.case().is_some(),
    run: |sample, _| passes(sample, &Ir::load(&sample.path, &[])?),
};

pub const CALIBRATED: Check = Check {
    name: "llc's PTX passes the cases",
    peers: &[LLC],
    applies: is_nvidia_case,
    run: |sample, _| passes(sample, &ptx::Module::parse(&llc_ptx(sample)?)?),
};

pub const COMPILED: Check = Check {
    name: "lanec's PTX passes the cases",
    peers: &[],
    applies: is_nvidia_case,
    run: |sample, _| {
        ["-O0", "-O3", "--optimize"]
            .into_iter()
            .try_for_each(|level| passes(sample, &*Ir::load(&sample.path, &[level])?.compile()?))
    },
};

pub const AGREES: Check =
    Check { name: "lanec's PTX agrees with the interpreter", peers: &[], applies: Sample::is_nvidia, run: agrees };

fn is_nvidia_case(sample: &Sample) -> bool {
    sample.is_nvidia() && sample.case().is_some()
}

pub fn llc_ptx(sample: &Sample) -> Result<String> {
    let output = LLC.run(|llc| llc.arg("-O3").args(sample.flags()).arg(&sample.path).args(["-o", "-"]))?;
    Ok(String::from_utf8(output)?)
}

/// Runs the sample's case.
pub fn passes(sample: &Sample, program: &dyn Program) -> Result<()> {
    let outcome = Case::load(&sample.case().unwrap_or_default())?.run(program)?;
    let mismatches: Vec<String> = outcome.mismatches.iter().map(ToString::to_string).collect();
    ensure!(mismatches.is_empty(), mismatches.join("\n"));
    Ok(())
}

fn agrees(sample: &Sample, _: &Path) -> Result<()> {
    let ir = Ir::load(&sample.path, &[])?.with_callers(false)?;
    let report = check::check(&ir.interpreter()?, &*ir.compile()?, 0, |_| true);
    ensure!(report.differing() == 0, "{report}");
    Ok(())
}
