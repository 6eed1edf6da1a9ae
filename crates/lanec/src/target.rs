//! Works out the target from the options and the module's triple.

use lanec_ir::{DataLayout, Error, Result, ensure};
use lanec_ptx::{Cpu, Driver, PtxVersion};

use crate::{Diagnostic, Fault, Format, Options};

/// The NVIDIA cpu when none is chosen: the oldest that today's `ptxas` accepts.
pub const DEFAULT_NVIDIA_CPU: &str = "sm_75";

/// The name of every cpu that lanec compiles for.
pub fn cpus() -> impl Iterator<Item = &'static str> {
    Cpu::all().map(|cpu| cpu.name())
}

pub struct Target {
    pub layout: DataLayout,
    pub options: lanec_ptx::Options,
}

/// The sizes and alignments of the target that the options and the module's triple choose.
pub fn data_layout(input: &[u8], options: &Options) -> Result<DataLayout, Diagnostic> {
    layout_of(triple(input, options), options).map_err(|error| Diagnostic::new(Fault::Options, error))
}

fn triple<'a>(input: &'a [u8], options: &'a Options) -> &'a str {
    let is_amd_cpu = options.cpu.as_ref().is_some_and(|cpu| cpu.starts_with("gfx"));
    let stated = options.triple.as_deref().or_else(|| lanec_read::triple(input));
    stated.unwrap_or(if is_amd_cpu { "amdgcn-amd-amdhsa" } else { "nvptx64-nvidia-cuda" })
}

fn layout_of(triple: &str, options: &Options) -> Result<DataLayout> {
    match options.architecture.as_deref().or(triple.split('-').next()).unwrap_or_default() {
        "nvptx" => Ok(DataLayout::Nvptx32),
        "nvptx64" => Ok(DataLayout::Nvptx64 { short_pointers: options.short_pointers }),
        amd if amd == "amdgcn" || amd.starts_with("amdgpu") => Ok(DataLayout::Amdgcn),
        other => Err(Error::new(format!("`{other}` is not an architecture that lanec compiles for"))
            .with_help("choose one with `-mtriple=nvptx64-nvidia-cuda`")),
    }
}

pub fn resolve(input: &[u8], options: &Options) -> Result<Target> {
    let triple = triple(input, options);
    let layout = layout_of(triple, options)?;
    ensure!(layout != DataLayout::Amdgcn, "AMD targets are not supported yet");
    ensure!(options.format == Format::Assembly, "NVIDIA code is written as PTX, from which `ptxas` makes an object");
    let (mut cpu, mut ptx_version) = (options.cpu.as_deref(), None);
    for feature in &options.features {
        match feature.split_at_checked(1) {
            Some(("-", _)) | None => {}
            Some(("+", name)) if Cpu::from_name(name).is_some() => cpu = cpu.or(Some(name)),
            Some(("+", name)) if let Some(version) = name.strip_prefix("ptx").and_then(ptx_version_of) => {
                ptx_version = ptx_version.max(Some(version));
            }
            _ => {
                let error = Error::new(format!("`{feature}` is not a feature of NVIDIA targets"));
                return Err(error.with_help("a PTX version is written as `+ptx87`"));
            }
        }
    }
    let name = cpu.unwrap_or(DEFAULT_NVIDIA_CPU);
    let unknown = || Error::new(format!("`{name}` is not an NVIDIA cpu")).with_help("`-mcpu=help` lists them");
    let options = lanec_ptx::Options {
        cpu: Cpu::from_name(name).ok_or_else(unknown)?,
        ptx_version,
        optimize: options.optimize,
        fp_contract: options.contraction,
        division: options.division,
        approximate_sqrt: options.approximate_sqrt,
        flush_f32: options.flush_f32,
        driver: if triple.split('-').any(|part| part == "nvcl") { Driver::OpenCl } else { Driver::Cuda },
    };
    Ok(Target { layout, options })
}

fn ptx_version_of(number: &str) -> Option<PtxVersion> {
    PtxVersion::from_number(number.parse().ok()?)
}
