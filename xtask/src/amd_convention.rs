//! Links lanec's kernels with llc's functions and llc's kernels with lanec's, and runs them against the interpreter.

use anyhow::{Context, Result, ensure};
use lanec_amd_isa::Cpu;
use lanec_amd_isa::object::CodeObject;
use lanec_sim::amd::AmdProgram;
use lanec_sim::{Ir, check};

use crate::peers::{LLC, LLD};

const SOURCE: &str = include_str!("../samples/convention.txt");

/// The kernels with declarations of what they call, and the definitions of that.
fn halves(source: &str) -> Option<[String; 2]> {
    let (kernels, callees) = source.split_once("; callees")?;
    let heads = callees.lines().filter_map(|line| line.strip_prefix("define ")?.strip_suffix('{'));
    Some([heads.fold(kernels.into(), |text, head| format!("{text}declare {head}\n")), callees.into()])
}

pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (objects, linked) =
        (["kernels.o", "callees.o"].map(|name| scratch.path().join(name)), scratch.path().join("all.hsaco"));
    for (cpu, own_half) in Cpu::ALL.iter().flat_map(|cpu| [(cpu, 0), (cpu, 1)]) {
        // Where `s[0:3]` hold the scratch resource, llc passes `inreg` arguments to a declared function in them,
        // though its own definition expects them from `s16` on.
        let whole =
            if own_half == 1 && !cpu.architected_scratch { SOURCE.replace(" inreg", "") } else { SOURCE.into() };
        let halves = halves(&whole).context("the sample has no second half")?;
        let flags = ["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", cpu.name];
        std::fs::write(
            &objects[own_half],
            lanec::compile(halves[own_half].as_bytes(), &lanec::Options::from_flags(flags)?)?,
        )?;
        let source = scratch.path().join("half.ll");
        std::fs::write(&source, &halves[1 - own_half])?;
        LLC.run(|llc| llc.args(flags).arg(&source).arg("-o").arg(&objects[1 - own_half]))?;
        LLD.run(|lld| lld.arg("-shared").args(&objects).arg("-o").arg(&linked))?;

        let (ir, code) = (
            Ir::new("convention", whole.into(), &flags)?,
            AmdProgram::new(CodeObject::read(&std::fs::read(&linked)?)?),
        );
        let report = check::check(&ir.interpreter()?, &code, 0, |name| ["narrow", "large"].contains(&name));
        ensure!(
            report.differing() == 0 && report.checked() == 2,
            "on {}, with lanec's {}: {report}",
            cpu.name,
            ["kernels", "callees"][own_half]
        );
    }
    println!("lanec's and llc's AMD functions call each other");
    Ok(())
}
