//! Runs every check on every sample that it is about.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::peers::{OPT, Peer};
use crate::sample::{self, Sample};
use crate::{amd, folder, nvidia, simulate};

/// Something that must hold of each sample of some kind.
pub struct Check {
    pub name: &'static str,
    pub peers: &'static [Peer],
    pub applies: fn(&Sample) -> bool,
    /// Is given an empty directory for its files.
    pub run: fn(&Sample, &Path) -> Result<()>,
}

const CHECKS: &[Check] = &[
    nvidia::ASSEMBLES,
    simulate::INTERPRETED,
    simulate::CALIBRATED,
    simulate::COMPILED,
    simulate::AGREES,
    amd::CALIBRATION,
];

/// The project's own samples, from its root.
const OWN_SAMPLES: &[&str] = &["examples", "xtask/samples"];

pub fn run(mut directories: Vec<PathBuf>) -> Result<()> {
    CHECKS.iter().flat_map(|check| check.peers).chain([&OPT]).try_for_each(Peer::require)?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    directories.extend(OWN_SAMPLES.iter().map(|directory| root.join(directory)));
    let samples = sample::find(&directories)?;
    amd::check_table()?;
    let failures: usize = CHECKS.iter().map(|check| run_check(check, &samples)).sum();
    folder::run()?;
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

/// Reports each failure, and counts them.
fn run_check(check: &Check, samples: &[Sample]) -> usize {
    let start = Instant::now();
    let samples: Vec<&Sample> = samples.iter().filter(|sample| (check.applies)(sample)).collect();
    let fails = |sample: &&&Sample| {
        let outcome = tempfile::tempdir().map_err(Into::into).and_then(|scratch| (check.run)(sample, scratch.path()));
        outcome.inspect_err(|error| println!("FAILED {}: {}\n{error:#}\n", check.name, sample.path.display())).is_err()
    };
    let failures = samples.par_iter().with_max_len(1).filter(fails).count();
    println!("{}: {} passed, {failures} failed, in {:.0?}", check.name, samples.len() - failures, start.elapsed());
    failures
}
