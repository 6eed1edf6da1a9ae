//! Calibrates the AMD instruction table, simulator and hazard checker against LLVM, whose code they had no part in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use lanec_amd_isa::object::{CodeObject, DescriptorField, Kernel, Module, Symbol, TargetId};
use lanec_amd_isa::{Cpu, Decoded, Isa, Op};
use lanec_sim::amd::AmdProgram;
use lanec_sim::{Case, ErrorKind, hazards};

use crate::conformance::{Check, Skipped};
use crate::peers::{LLC, LLD, LLVM_MC};
use crate::sample::Sample;

pub const CALIBRATION: Check = Check {
    name: "the AMD tools agree with llc's output",
    peers: &[LLC, LLVM_MC, LLD],
    applies: |sample| Cpu::named(&sample.cpu).is_some(),
    run: calibrate,
};

/// The kernels that llc 22 compiles into an endless loop.
const MISCOMPILED: &[&str] = &["irreducible"];

/// LLVM's assembler and linker for one cpu, with a directory for their files.
pub struct Tools<'a> {
    cpu: &'static Cpu,
    isa: Isa,
    scratch: &'a Path,
}

impl<'a> Tools<'a> {
    /// The tools for some assembly, which tells the wave size.
    pub fn for_source(cpu: &str, source: &str, scratch: &'a Path) -> Result<Self> {
        let cpu = Cpu::named(cpu).context("the cpu is unknown")?;
        let wave64 = cpu.isa().wave64 || source.contains(".amdhsa_wavefront_size32 0");
        Ok(Self { cpu, isa: Isa { wave64, ..cpu.isa() }, scratch })
    }

    /// Where the last link left its file.
    pub fn linked_path(&self) -> PathBuf {
        self.scratch.join("code.hsaco")
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        fs::write(&path, contents)?;
        Ok(path)
    }

    pub fn link(&self, object: &[u8]) -> Result<CodeObject> {
        let (input, output) = (self.file("code.o", object)?, self.linked_path());
        LLD.run(|lld| lld.arg("-shared").arg(input).arg("-o").arg(&output))?;
        Ok(CodeObject::read(&fs::read(output)?)?)
    }

    pub fn llvm_mc(&self, source: &str) -> Result<CodeObject> {
        let halves = self.isa.has_half_registers().then_some("-mattr=+real-true16");
        let flags = [format!("-mcpu={}", self.cpu.name), format!("-mattr=+wavefrontsize{}", self.isa.lanes())];
        // llc names the triple that it was given, and llvm-mc insists on the same.
        let source = self.file("code.s", source.replace("-amdhsa-unknown-", "-amdhsa--"))?;
        self.link(
            &LLVM_MC.run(|mc| {
                mc.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"]).args(flags).args(halves).arg(source)
            })?,
        )
    }

    fn module(&self, source: &str) -> Result<Module> {
        Ok(Module::assemble(source, TargetId::new(self.cpu), self.isa.wave64)?)
    }

    /// What our own assembler and linker make of `source`.
    pub fn own(&self, source: &str) -> Result<CodeObject> {
        Ok(CodeObject::read(&self.module(source)?.linked()?)?)
    }

    /// The two must have the same instructions, descriptors and metadata. Sections may be in any order, so distances
    /// between them are left to the cases.
    pub fn ensure_same(&self, ours: &CodeObject, theirs: &CodeObject) -> Result<()> {
        let functions = |object: &CodeObject| -> Result<BTreeMap<String, Vec<u8>>> {
            let bytes = |function| -> Result<Vec<u8>> {
                let (mut bytes, mut after_getpc) = (Vec::new(), 0_u8);
                for (decoded, original) in decode(self.isa, object, function)? {
                    let is_distance = after_getpc > 0 && matches!(decoded.inst.op, Op::SAddU32 | Op::SAddcU32);
                    after_getpc =
                        if decoded.inst.op == Op::SGetpcB64 { 2 } else { after_getpc - u8::from(is_distance) };
                    bytes.extend(if is_distance { &original[..4] } else { original });
                }
                Ok(bytes)
            };
            object.functions.iter().map(|function| Ok((function.name.clone(), bytes(function)?))).collect()
        };
        ensure!(functions(ours)? == functions(theirs)?, "the code differs");
        let describe = |kernel: &Kernel| {
            let mut descriptor = kernel.descriptor;
            descriptor.set(DescriptorField::ENTRY_OFFSET, 0);
            (kernel.metadata.clone(), descriptor)
        };
        let same = ours.kernels.iter().map(describe).eq(theirs.kernels.iter().map(describe));
        ensure!(same, "a descriptor or the metadata differs");
        Ok(())
    }

    /// llvm-mc must turn each text into its bytes.
    fn reassemble(&self, instructions: &[(String, Vec<u8>)]) -> Result<()> {
        let source: String = instructions.iter().flat_map(|(text, _)| [text, "\n"]).collect();
        let object = self.llvm_mc(&source)?;
        let mut code = text_of(&object);
        for (text, bytes) in instructions {
            code = code.strip_prefix(&bytes[..]).with_context(|| format!("llvm-mc encodes `{text}` differently"))?;
        }
        Ok(())
    }
}

fn text_of(object: &CodeObject) -> &[u8] {
    object.segments.iter().find(|segment| segment.executable).map_or(&[], |segment| &segment.bytes)
}

/// Every row of the instruction table must print and encode as llvm-mc has it.
pub fn check_table() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    for cpu in Cpu::ALL {
        for isa in [cpu.isa(), Isa { wave64: true, ..cpu.isa() }] {
            let encoded = |inst| {
                let mut bytes = Vec::new();
                isa.encode(&inst, &mut bytes).map(|()| (isa.display(&inst), bytes))
            };
            let rows = isa.samples().map(encoded).collect::<Result<Vec<_>, _>>()?;
            Tools { cpu, isa, scratch: scratch.path() }.reassemble(&rows).context(cpu.name)?;
        }
    }
    println!("the AMD instruction table agrees with llvm-mc");
    Ok(())
}

fn calibrate(sample: &Sample, scratch: &Path) -> Result<()> {
    let Ok(source) = LLC.run(|llc| llc.arg("-O3").args(sample.flags()).arg(&sample.path).args(["-o", "-"])) else {
        bail!(Skipped("llc refuses it"));
    };
    let source = String::from_utf8(source)?;
    let tools = Tools::for_source(&sample.cpu, &source, scratch)?;
    let object = tools.llvm_mc(&source)?;
    check_encodings(&tools, &object)?;
    tools
        .ensure_same(&tools.link(&tools.module(&source)?.relocatable()?)?, &object)
        .context("our assembler differs")?;
    check_hazards(&tools, &source, &object)?;
    let case = sample.path.with_extension("json");
    if case.exists() { check_case(&tools, &source, object, &Case::load(&case)?) } else { Ok(()) }
}

/// The instructions of a function, each with its bytes.
fn decode<'a>(isa: Isa, object: &'a CodeObject, function: &Symbol) -> Result<Vec<(Decoded, &'a [u8])>> {
    let (mut code, mut instructions) = (&object.bytes_at(function.address)[..function.size as usize], Vec::new());
    while !code.is_empty() {
        let decoded = isa.decode(code)?;
        instructions.push((decoded, &code[..decoded.size]));
        code = &code[decoded.size..];
    }
    Ok(instructions)
}

/// Each instruction must come back to the same bytes through the encoder and through the printer.
fn check_encodings(tools: &Tools<'_>, object: &CodeObject) -> Result<()> {
    let (isa, mut instructions) = (tools.isa, Vec::new());
    for function in &object.functions {
        for (decoded, original) in decode(isa, object, function)? {
            let (text, mut bytes) = (isa.display_decoded(&decoded), Vec::new());
            match &decoded.partner {
                Some(partner) => isa.encode_pair(&decoded.inst, partner, &mut bytes)?,
                None => isa.encode(&decoded.inst, &mut bytes)?,
            }
            ensure!(bytes == original, "`{text}` does not encode as it was");
            instructions.push((text, bytes));
        }
    }
    tools.reassemble(&instructions)
}

fn without(source: &str, mnemonic: &str) -> String {
    source
        .lines()
        .filter(|line| line.split_whitespace().next() != Some(mnemonic))
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn check_hazards(tools: &Tools<'_>, source: &str, object: &CodeObject) -> Result<()> {
    if let Some(hazard) = hazards::check(object)?.first() {
        bail!("the hazard checker objects to llc's code: {hazard}");
    }
    if source.contains("v_mfma") && source.contains("s_nop") {
        ensure!(
            !hazards::check(&tools.own(&without(source, "s_nop"))?)?.is_empty(),
            "no hazard is found without `s_nop`"
        );
    }
    Ok(())
}

fn check_case(tools: &Tools<'_>, source: &str, object: CodeObject, case: &Case) -> Result<()> {
    let run = |object| case.run(&AmdProgram::new(object));
    let stops = |object, kind| run(object).is_err_and(|error| error.kind() == kind);
    ensure!(
        stops(tools.own(&without(source, "s_waitcnt"))?, ErrorKind::Fault),
        "it does not fault without `s_waitcnt`"
    );
    if MISCOMPILED.contains(&case.launch.kernel.as_str()) {
        ensure!(stops(object, ErrorKind::Endless), "llc's endless loop is not reported");
        return Ok(());
    }
    for (linker, object) in [("ld.lld", object), ("lanec", tools.own(source)?)] {
        if let Some(mismatch) = run(object)?.mismatches.first() {
            bail!("linked by {linker}: {mismatch}");
        }
    }
    Ok(())
}
