//! Checks lanec's AMD code objects against LLVM's tools, the hazard checker and the cases.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use lanec_amd_isa::Cpu;
use lanec_amd_isa::object::{CodeObject, DescriptorField as Field, Kernel, KernelMetadata};
use lanec_sim::{Ir, hazards};

use crate::amd::Tools;
use crate::conformance::{Check, Skipped};
use crate::peers::{LLC, LLD, LLVM_MC, LLVM_READELF};
use crate::sample::Sample;
use crate::simulate;

/// Each way of compiling that the cases and the hazard checker see. The last leaves so few registers that most spills.
const VARIANTS: [&[&str]; 3] = [&["-O0"], &["-O3"], &["-O3", "-max-sgprs=24", "-max-vgprs=48"]];

pub const FORMATS: Check = Check {
    name: "lanec's AMD assembly, object and code object are what LLVM's tools make of each other",
    peers: &[LLVM_MC, LLD, LLVM_READELF],
    applies: is_amd,
    run: formats,
};

pub const INTERFACE: Check =
    Check { name: "lanec's descriptors and metadata are llc's", peers: &[LLC, LLD], applies: is_amd, run: interface };

pub const RUNS: Check =
    Check { name: "lanec's AMD code has no hazard and passes the cases", peers: &[], applies: is_amd, run: runs };

fn is_amd(sample: &Sample) -> bool {
    Cpu::named(&sample.cpu).is_some()
}

fn runs(sample: &Sample, _: &Path) -> Result<()> {
    let has_no_hazard = |flags: &[&str]| {
        let object = CodeObject::read(&sample.compile_with(&[flags, &["-filetype=hsaco"]].concat())?)?;
        hazards::check(&object)?.first().map_or(Ok(()), |hazard| bail!("with {}: {hazard}", flags.join(" ")))
    };
    // A case may count on its wave size, and WMMA's types do.
    if !sample.text.windows(5).any(|word| word == b"wmma.") {
        has_no_hazard(&["-mattr=+wavefrontsize64"])?;
    }
    VARIANTS.into_iter().try_for_each(|flags| {
        has_no_hazard(flags)?;
        let passes = |_| simulate::passes(sample, &*Ir::load(&sample.path, flags)?.compile()?);
        sample.case().map_or(Ok(()), passes).with_context(|| flags.join(" "))
    })
}

fn formats(sample: &Sample, scratch: &Path) -> Result<()> {
    let source = String::from_utf8(sample.compile()?)?;
    let tools = Tools::for_source(&sample.cpu, &source, scratch)?;
    let (assembled, linked) = (tools.llvm_mc(&source)?, tools.link(&sample.compile_with(&["-filetype=obj"])?)?);
    tools.ensure_same(&linked, &assembled).context("lanec's object differs from llvm-mc's")?;
    tools.ensure_same(&tools.own(&source)?, &assembled).context("lanec's assembler differs from llvm-mc")?;
    let own = sample.compile_with(&["-filetype=hsaco"])?;
    tools.ensure_same(&CodeObject::read(&own)?, &linked).context("lanec's code object differs from ld.lld's")?;
    let (ours, theirs) = (as_loaded(&tools.file("own.hsaco", own)?)?, as_loaded(&tools.linked_path())?);
    ensure!(
        ours == theirs,
        "llvm-readelf shows lanec's and ld.lld's differently: {:?}",
        ours.symmetric_difference(&theirs)
    );
    Ok(())
}

/// What a loader sees of a file, without addresses: the kinds of segment, the dynamic symbols and the notes.
fn as_loaded(path: &Path) -> Result<BTreeSet<String>> {
    let shown =
        |flag| Ok::<_, anyhow::Error>(String::from_utf8(LLVM_READELF.run(|readelf| readelf.arg(flag).arg(path))?)?);
    let without = |line: &str, is_kept: &dyn Fn(usize, &str) -> bool| {
        line.split_whitespace()
            .enumerate()
            .filter(|&(at, word)| is_kept(at, word))
            .map(|(_, word)| word)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let (segments, symbols) = (shown("--program-headers")?, shown("--dyn-syms")?);
    let segments = segments
        .lines()
        .filter(|line| line.contains(" 0x0"))
        .map(|line| without(line, &|_, word| !word.starts_with("0x")));
    let symbols = symbols.lines().skip(3).map(|line| without(line, &|at, word| at >= 2 && (at != 6 || word == "UND")));
    Ok(segments.chain(symbols).chain([shown("--notes")?]).collect())
}

/// A kernel's descriptor and metadata, but for what depends on its code.
fn without_resources(kernel: &Kernel) -> (String, KernelMetadata) {
    let mut descriptor = kernel.descriptor;
    let counts = [Field::VGPR_GRANULES, Field::SGPR_GRANULES, Field::ACCUM_OFFSET, Field::PREFETCH_SIZE];
    let memory = [Field::LDS_BYTES, Field::SCRATCH_BYTES, Field::SCRATCH, Field::DYNAMIC_STACK, Field::ENTRY_OFFSET];
    counts.into_iter().chain(memory).for_each(|field| descriptor.set(field, 0));
    let metadata = KernelMetadata {
        agpr_count: kernel.metadata.agpr_count.map(|_| 0),
        lds_bytes: 0,
        scratch_bytes: 0,
        sgpr_count: 0,
        sgpr_spill_count: 0,
        uses_dynamic_stack: false,
        vgpr_count: 0,
        vgpr_spill_count: 0,
        ..kernel.metadata.clone()
    };
    (format!("{:02x?}", descriptor.0), metadata)
}

/// llc's kernel without two things that it asks for only on account of its own code.
fn without_extras(theirs: &Kernel, ours: &Kernel) -> Kernel {
    let (mut descriptor, is_padded) =
        (theirs.descriptor, theirs.descriptor.get(Field::USER_SGPRS) > theirs.descriptor.requested_user_sgprs());
    // It counts the padding between preloaded arguments twice, and so preloads past the last.
    let explicit = theirs.metadata.arguments.iter().filter(|argument| !argument.is_hidden());
    let dwords = explicit.map(|argument| (argument.offset + argument.size).div_ceil(4)).max().unwrap_or(0);
    descriptor.set(Field::PRELOAD_LENGTH, descriptor.get(Field::PRELOAD_LENGTH).min(dwords.into()));
    // It moves stack objects to LDS, and needs the group's size and all three ids to find each lane's.
    if theirs.metadata.lds_bytes > ours.metadata.lds_bytes {
        [Field::DISPATCH_POINTER, Field::WORKITEM_IDS]
            .into_iter()
            .for_each(|field| descriptor.set(field, ours.descriptor.get(field)));
    }
    if !is_padded {
        descriptor.set(Field::USER_SGPRS, descriptor.requested_user_sgprs());
    }
    Kernel { descriptor, metadata: theirs.metadata.clone(), entry: theirs.entry }
}

fn interface(sample: &Sample, scratch: &Path) -> Result<()> {
    let Ok(object) =
        LLC.run(|llc| llc.args(["-O3", "-filetype=obj"]).args(sample.flags()).arg(&sample.path).args(["-o", "-"]))
    else {
        bail!(Skipped("llc refuses it"));
    };
    let theirs = Tools::for_source(&sample.cpu, "", scratch)?.link(&object)?;
    let ours = CodeObject::read(&sample.compile_with(&["-filetype=hsaco"])?)?;
    ensure!(
        ours.target == theirs.target && ours.kernels.len() == theirs.kernels.len(),
        "the target or the kernels differ"
    );
    for kernel in &theirs.kernels {
        let own = ours.kernel(&kernel.metadata.name).context("a kernel is missing")?;
        let [own, other] =
            [own, &without_extras(kernel, own)].map(|kernel| format!("{:#?}", without_resources(kernel)));
        if let Some((own, other)) = own.lines().zip(other.lines()).find(|(own, other)| own != other) {
            bail!("`{}` has\n{own}\nwhere llc has\n{other}", kernel.metadata.name);
        }
    }
    Ok(())
}
