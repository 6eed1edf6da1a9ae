//! Runs every check on every sample that it is about.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::peers::{OPT, Peer};
use crate::sample::{self, Sample};
use crate::{amd, amd_convention, amd_memory_model, amd_output, bitcode, folder, nvidia, simulate};

/// Something that must hold of each sample of some kind.
pub struct Check {
    pub name: &'static str,
    pub peers: &'static [Peer],
    pub applies: fn(&Sample) -> bool,
    /// Is given an empty directory for its files.
    pub run: fn(&Sample, &Path) -> Result<()>,
}

/// The error of a check that has nothing to compare a sample with, and why.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Skipped(pub &'static str);

const CHECKS: &[Check] = &[
    nvidia::ASSEMBLES,
    simulate::INTERPRETED,
    simulate::CALIBRATED,
    simulate::COMPILED,
    simulate::AGREES,
    bitcode::SAME_AS_TEXT,
    amd::CALIBRATION,
    amd_output::FORMATS,
    amd_output::INTERFACE,
    amd_output::RUNS,
];

/// The project's own samples, from its root.
const OWN_SAMPLES: &[&str] = &["examples", "tests/amd/by_cpu", "xtask/samples"];

/// The checks that bring their own inputs.
type Standalone = (&'static str, fn() -> Result<()>);
const STANDALONE: &[Standalone] = &[
    ("the AMD instruction table", amd::check_table),
    ("the constant folder", folder::run),
    ("AMD's memory model", amd_memory_model::run),
    ("AMD's calling convention", amd_convention::run),
];

/// Runs the checks whose names contain `only`.
pub fn run(only: &str, mut directories: Vec<PathBuf>) -> Result<()> {
    let (checks, standalone) = (
        CHECKS.iter().filter(|check| check.name.contains(only)),
        STANDALONE.iter().filter(|check| check.0.contains(only)),
    );
    ensure!(checks.clone().count() + standalone.clone().count() > 0, "no check has `{only}` in its name");
    checks.clone().flat_map(|check| check.peers).chain([&OPT]).try_for_each(Peer::require)?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    directories.extend(OWN_SAMPLES.iter().map(|directory| root.join(directory)));
    let samples = sample::find(&directories)?;
    let failures: usize = checks.map(|check| run_check(check, &samples)).sum();
    standalone.into_iter().try_for_each(|(_, run)| run())?;
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

/// Reports each failure and each skip, and counts the failures.
fn run_check(check: &Check, samples: &[Sample]) -> usize {
    let start = Instant::now();
    let samples: Vec<&Sample> = samples.iter().filter(|sample| (check.applies)(sample)).collect();
    let run = |sample: &&Sample| {
        let outcome = tempfile::tempdir().map_err(Into::into).and_then(|scratch| (check.run)(sample, scratch.path()));
        let error = outcome.err()?;
        let is_skipped = error.is::<Skipped>();
        let verdict = if is_skipped { "skipped" } else { "FAILED" };
        println!("{verdict} {}: {}\n{error:#}\n", check.name, sample.path.display());
        Some(is_skipped)
    };
    let (skips, failures): (Vec<bool>, Vec<bool>) =
        samples.par_iter().with_max_len(1).filter_map(run).partition(|&is_skipped| is_skipped);
    let (skipped, failed) = (skips.len(), failures.len());
    let passed = samples.len() - skipped - failed;
    println!("{}: {passed} passed, {skipped} skipped, {failed} failed, in {:.0?}", check.name, start.elapsed());
    failed
}
