//! Files of LLVM IR, and how each asks to be compiled.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use walkdir::WalkDir;

pub struct Sample {
    pub path: PathBuf,
    /// From the name, as in `kernel.sm_90.ll`.
    pub cpu: String,
    pub text: Vec<u8>,
}

impl Sample {
    pub fn is_nvidia(&self) -> bool {
        self.cpu.starts_with("sm_")
    }

    /// The case that lies beside it, as `kernel.sm_90.json`.
    pub fn case(&self) -> Option<PathBuf> {
        Some(self.path.with_extension("json")).filter(|case| case.exists())
    }

    /// The options for `lanec` or `llc`: the cpu, and those on a first line `; llc-flags: ...`.
    pub fn flags(&self) -> Vec<String> {
        let first_line = self.text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let listed = String::from_utf8_lossy(first_line.strip_prefix(b"; llc-flags:").unwrap_or_default());
        [format!("-mcpu={}", self.cpu)].into_iter().chain(listed.split_whitespace().map(String::from)).collect()
    }

    /// What lanec makes of it.
    pub fn compile(&self) -> Result<Vec<u8>> {
        self.compile_with(&[])
    }

    /// The same, with further options.
    pub fn compile_with(&self, flags: &[&str]) -> Result<Vec<u8>> {
        lanec::compile(
            &self.text,
            &lanec::Options::from_flags(
                self.flags().iter().map(String::as_str).chain(flags.iter().copied()).chain(["--allow-undefined"]),
            )?,
        )
        .map_err(|diagnostic| anyhow!(diagnostic.render(&self.path.to_string_lossy(), &self.text)))
    }
}

/// Every `.ll` file under these directories. One whose name has no cpu is for NVIDIA's default.
pub fn find(directories: &[PathBuf]) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for directory in directories {
        let found_before = samples.len();
        for entry in WalkDir::new(directory).sort_by_file_name() {
            let path = entry?.into_path();
            let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".ll")) else { continue };
            let cpu = stem.rsplit('.').next().filter(|cpu| cpu.starts_with("sm_") || cpu.starts_with("gfx"));
            let text = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            samples.push(Sample { cpu: cpu.unwrap_or(lanec::DEFAULT_NVIDIA_CPU).into(), path, text });
        }
        ensure!(samples.len() > found_before, "there is no .ll file under {}", directory.display());
    }
    Ok(samples)
}
