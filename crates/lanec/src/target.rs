//! Works out the target from the options and the module's triple.

use std::borrow::Cow;

use lanec_ir::{DataLayout, Error, Result, bail, ensure};
use lanec_ptx::{Cpu, Driver, PtxVersion};

use crate::{Diagnostic, Fault, Format, Options};

/// The NVIDIA cpu when none is chosen: the oldest that today's `ptxas` accepts.
pub const DEFAULT_NVIDIA_CPU: &str = "sm_75";

/// The name of every cpu that lanec compiles for.
pub fn cpus() -> impl Iterator<Item = &'static str> {
    Cpu::all().map(|cpu| cpu.name()).chain(lanec_amd::Cpu::ALL.iter().map(|cpu| cpu.name))
}

pub struct Target {
    pub layout: DataLayout,
    pub back_end: BackEnd,
}

pub enum BackEnd {
    Nvidia(lanec_ptx::Options),
    Amd(lanec_amd::Options),
}

/// If the input is AMD assembly, its target id with the triple in front. That directive comes before any label.
pub fn assembly_target(input: &[u8]) -> Option<&str> {
    let lines =
        input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(input).split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut opening = lines.take_while(|line| line.first().is_none_or(|first| b".;/#".contains(first)));
    let rest = opening.find_map(|line| line.strip_prefix(b".amdgcn_target"))?;
    str::from_utf8(rest).ok()?.split('"').nth(1)
}

/// The sizes and alignments of the target that the options and the module's triple choose.
pub fn data_layout(input: &[u8], options: &Options) -> Result<DataLayout, Diagnostic> {
    layout_of(&triple(input, options), options).map_err(|error| Diagnostic::new(Fault::Options, error))
}

fn triple<'a>(input: &'a [u8], options: &'a Options) -> Cow<'a, str> {
    let is_amd_cpu = options.cpu.as_ref().is_some_and(|cpu| cpu.starts_with("gfx"));
    let stated = options
        .triple
        .as_deref()
        .or_else(|| assembly_target(input))
        .map(Cow::Borrowed)
        .or_else(|| lanec_read::triple(input));
    stated.unwrap_or(if is_amd_cpu { "amdgcn-amd-amdhsa" } else { "nvptx64-nvidia-cuda" }.into())
}

fn layout_of(triple: &str, options: &Options) -> Result<DataLayout> {
    match options.architecture.as_deref().or(triple.split('-').next()).unwrap_or_default() {
        "nvptx" => Ok(DataLayout::Nvptx32),
        "nvptx64" => Ok(DataLayout::Nvptx64 { short_pointers: options.short_pointers }),
        amd if amd == "amdgcn" || amd.starts_with("amdgpu") => Ok(DataLayout::Amdgcn),
        other => Err(Error::new(format!("`{other}` is not an architecture that lanec compiles for"))
            .with_help("choose one with `-mtriple=nvptx64-nvidia-cuda` or `-mtriple=amdgcn-amd-amdhsa`")),
    }
}

pub fn resolve(input: &[u8], options: &Options) -> Result<Target> {
    let triple = &*triple(input, options);
    let layout = layout_of(triple, options)?;
    let back_end = match layout {
        DataLayout::Amdgcn => BackEnd::Amd(amd(input, triple, options)?),
        _ => BackEnd::Nvidia(nvidia(triple, options)?),
    };
    Ok(Target { layout, back_end })
}

fn amd(input: &[u8], triple: &str, options: &Options) -> Result<lanec_amd::Options> {
    let system = triple.split('-').find(|part| matches!(*part, "amdpal" | "mesa3d"));
    ensure!(system.is_none(), "lanec compiles for `amdhsa`, not for `{}`", system.unwrap_or_default());
    let with_list = |message: String| Error::new(message).with_help("`-mcpu=help` lists them");
    let name = options
        .cpu
        .as_deref()
        .or_else(|| assembly_target(input))
        .ok_or_else(|| with_list("AMD code needs a cpu".into()))?;
    let mut chosen = lanec_amd::Options {
        target: lanec_amd::TargetId::parse(name)
            .ok_or_else(|| with_list(format!("`{name}` is not an AMD cpu that lanec compiles for")))?,
        allows_undefined: options.allows_undefined,
        wave64: None,
        cu_mode: None,
        split_groups: None,
        code_object_version: options.code_object_version,
        format: match options.format {
            Format::Assembly => lanec_amd::Format::Assembly,
            Format::Object => lanec_amd::Format::Relocatable,
            Format::Loadable => lanec_amd::Format::Loadable,
        },
        optimize: options.optimize,
        contraction: options.contraction,
        flush_f32: options.flush_f32,
        max_sgprs: options.max_sgprs,
        max_vgprs: options.max_vgprs,
    };
    let cpu = chosen.target.cpu;
    for (is_on, name) in
        options.features.iter().filter_map(|feature| Some((feature.starts_with('+'), feature.get(1..)?)))
    {
        match name {
            "wavefrontsize32" if is_on && cpu.generation.is_cdna() => bail!("{} has only waves of 64 lanes", cpu.name),
            "wavefrontsize32" | "wavefrontsize64" if is_on => chosen.wave64 = Some(name == "wavefrontsize64"),
            "cumode" => chosen.cu_mode = Some(is_on),
            "tgsplit" => chosen.split_groups = Some(is_on),
            "xnack" | "sramecc" if !cpu.xnack_and_sramecc => ensure!(!is_on, "{} has no `{name}`", cpu.name),
            "xnack" => chosen.target.xnack = Some(is_on),
            "sramecc" => chosen.target.sramecc = Some(is_on),
            // The others describe the cpu, or steer LLVM's own choices.
            _ => {}
        }
    }
    Ok(chosen)
}

fn nvidia(triple: &str, options: &Options) -> Result<lanec_ptx::Options> {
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
    Ok(lanec_ptx::Options {
        cpu: Cpu::from_name(name).ok_or_else(unknown)?,
        ptx_version,
        optimize: options.optimize,
        fp_contract: options.contraction,
        division: options.division,
        approximate_sqrt: options.approximate_sqrt,
        flush_f32: options.flush_f32,
        driver: if triple.split('-').any(|part| part == "nvcl") { Driver::OpenCl } else { Driver::Cuda },
    })
}

fn ptx_version_of(number: &str) -> Option<PtxVersion> {
    PtxVersion::from_number(number.parse().ok()?)
}
