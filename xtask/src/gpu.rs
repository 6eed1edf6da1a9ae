//! Packs what a machine with an NVIDIA GPU needs to run the cases and the checks there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::peers::LLC;
use crate::sample::{self, Sample};
use crate::simulate::llc_ptx;

pub fn run(mut directories: Vec<PathBuf>) -> Result<()> {
    if directories.len() < 2 {
        bail!(crate::USAGE);
    }
    LLC.require()?;
    let pack = directories.remove(0);
    let samples = sample::find(&directories)?;
    fs::create_dir_all(&pack).with_context(|| format!("cannot create {}", pack.display()))?;
    ensure!(pack.read_dir()?.next().is_none(), "{} is not empty", pack.display());
    let nvidia: Vec<&Sample> = samples.iter().filter(|sample| sample.is_nvidia()).collect();
    nvidia.par_iter().try_for_each(|sample| add(sample, &pack).with_context(|| sample.path.display().to_string()))?;
    let program = format!("lanec-sim{}", std::env::consts::EXE_SUFFIX);
    fs::copy(build_simulator()?.join(&program), pack.join(&program))?;
    fs::write(pack.join("run.sh"), include_str!("gpu.sh"))?;
    println!("{} files are packed. On the GPU's machine: bash {}/run.sh sm_80", nvidia.len(), pack.display());
    Ok(())
}

/// Gives the directory that the program is built into.
fn build_simulator() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let arguments = ["build", "--release", "--package", "lanec-sim", "--target-dir", "target"];
    ensure!(Command::new(env!("CARGO")).args(arguments).current_dir(&root).status()?.success(), "the build failed");
    Ok(root.join("target/release"))
}

/// Each sample gets a directory of its own, `CPU/FOLDER-NAME`.
fn add(sample: &Sample, pack: &Path) -> Result<()> {
    let names = [sample.path.parent().and_then(Path::file_name), sample.path.file_stem()];
    let directory = pack.join(&sample.cpu).join(names.map(|name| name.unwrap_or_default().to_string_lossy()).join("-"));
    fs::create_dir_all(&directory)?;
    fs::write(directory.join("lanec.ptx"), sample.compile()?)?;
    match llc_ptx(sample) {
        Ok(ptx) => fs::write(directory.join("llc.ptx"), ptx)?,
        Err(_) => println!("llc cannot compile {}, so it has only lanec's PTX", sample.path.display()),
    }
    let Some(path) = sample.case() else { return Ok(fs::write(directory.join("input.ll"), &sample.text)?) };
    let mut case: serde_json::Value = serde_json::from_str(&lanec_sim::read_text(&path)?)?;
    let data = case["data"].as_str().context("the case names no data file")?;
    fs::copy(path.with_file_name(data), directory.join("data.safetensors"))?;
    case["data"] = "data.safetensors".into();
    Ok(fs::write(directory.join("case.json"), case.to_string())?)
}
