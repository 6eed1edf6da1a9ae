//! Compares lanec's atomics, fences and volatile accesses with llc's. No simulator can see what they do to caches.
//!
//! Each operation stands between plain accesses, so that every wait has something to wait for. The two compilers must
//! have the same accesses and cache operations, in the same order and with the same cache bits. Wherever llc has a
//! counter at zero before one of them, lanec must have too.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, anyhow, ensure};
use lanec_amd_isa::Cpu;

use crate::peers::LLC;

const SCOPES: [&str; 9] = [
    "singlethread",
    "wavefront",
    "workgroup",
    "agent",
    "",
    "wavefront-one-as",
    "workgroup-one-as",
    "agent-one-as",
    "one-as",
];
const CACHE_BITS: [&str; 7] = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt"];

/// Each operation on the pointer `%p` of a type. One that yields a value calls it `%r`.
fn operations(pointer: &str) -> Vec<String> {
    let mut all = vec![
        format!("%r = load volatile i32, {pointer} %p"),
        format!("store volatile i32 %x, {pointer} %p"),
        format!("%r = load i32, {pointer} %p, !nontemporal !0"),
        format!("store i32 %x, {pointer} %p, !nontemporal !0"),
    ];
    for scope in SCOPES.map(|scope| format!("syncscope(\"{scope}\")")) {
        for order in ["monotonic", "acquire", "release", "acq_rel", "seq_cst"] {
            let (is_load, is_store) = (!order.contains("rel"), !order.starts_with("acq"));
            all.extend(is_load.then(|| format!("%r = load atomic i32, {pointer} %p {scope} {order}, align 4")));
            all.extend(is_store.then(|| format!("store atomic i32 %x, {pointer} %p {scope} {order}, align 4")));
            all.extend(
                ["%r = ", ""].map(|result| format!("{result}atomicrmw add {pointer} %p, i32 %x {scope} {order}")),
            );
            all.push(format!("%c = cmpxchg {pointer} %p, i32 %x, i32 7 {scope} {order} monotonic\n%r = extractvalue {{i32, i1}} %c, 0"));
            all.extend((order != "monotonic" && pointer == "ptr").then(|| format!("fence {scope} {order}")));
        }
    }
    all
}

fn module(operations: &[(&str, String)]) -> Result<String> {
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n!0 = !{i32 1}\n");
    for (number, (pointer, operation)) in operations.iter().enumerate() {
        let result = if operation.contains("%r =") { "%r" } else { "%x" };
        writeln!(text, "define i32 @f{number}({pointer} %p, ptr addrspace(1) %g, ptr addrspace(3) %l, i32 %x) {{")?;
        writeln!(
            text,
            "store i32 %x, ptr addrspace(1) %g\nstore i32 %x, ptr addrspace(3) %l\n{BARRIER}\n{operation}\n{BARRIER}"
        )?;
        writeln!(text, "store i32 %x, ptr addrspace(1) %g\nret i32 {result}\n}}")?;
    }
    Ok(text)
}

const BARRIER: &str = "call void asm sideeffect \"s_nop 0\", \"~{memory}\"()";

/// An access or a cache operation, and which of vmcnt, lgkmcnt and vscnt may be above zero before it.
type Step = (String, [bool; 3]);

fn steps(assembly: &str, is_cdna: bool) -> BTreeMap<&str, Vec<Step>> {
    let (mut functions, mut name, mut pending) = (BTreeMap::<_, Vec<Step>>::new(), "", [false; 3]);
    for line in assembly.lines() {
        let words: Vec<&str> = line.split(';').next().unwrap_or_default().split_whitespace().collect();
        let Some(&first) = words.first() else { continue };
        let unit = first.split('_').next().unwrap_or_default();
        if let Some(label) = first.strip_suffix(':').filter(|label| label.starts_with('f')) {
            (name, pending) = (label, [false; 3]);
        } else if first.starts_with("s_waitcnt") {
            let is_awaited = [words.contains(&"vmcnt(0)"), words.contains(&"lgkmcnt(0)"), first.ends_with("vscnt")];
            pending = [0, 1, 2].map(|counter| pending[counter] && !is_awaited[counter]);
        } else if matches!(unit, "global" | "flat" | "ds" | "buffer") {
            let bits = words.iter().filter(|word| CACHE_BITS.contains(word));
            functions
                .entry(name)
                .or_default()
                .push((bits.fold(first.to_owned(), |text, bit| text + " " + bit), pending));
            let returns = first.contains("load") || first.contains("atomic") && words.contains(&"glc");
            pending[1] |= matches!(unit, "ds" | "flat");
            pending[if returns || is_cdna { 0 } else { 2 }] |= unit != "ds" && !first.contains("inv");
        }
    }
    functions
}

pub fn run() -> Result<()> {
    let pointers = ["ptr", "ptr addrspace(1)", "ptr addrspace(3)"].into_iter();
    let all: Vec<(&str, String)> =
        pointers.flat_map(|pointer| operations(pointer).into_iter().map(move |text| (pointer, text))).collect();
    let (source, file) = (module(&all)?, tempfile::NamedTempFile::new()?);
    std::fs::write(&file, &source)?;
    let mut failures = 0;
    for (cpu, is_on) in Cpu::ALL.iter().flat_map(|cpu| [(cpu, '-'), (cpu, '+')]) {
        let is_cdna = cpu.generation.is_cdna();
        let flags =
            [format!("-mcpu={}", cpu.name), format!("-mattr={is_on}{}", if is_cdna { "tgsplit" } else { "cumode" })];
        let theirs = LLC.run(|llc| {
            llc.args(&flags).arg("-amdgpu-atomic-optimizer-strategy=None").arg(file.path()).args(["-o", "-"])
        })?;
        let ours = lanec::compile(source.as_bytes(), &lanec::Options::from_flags(&flags)?)
            .map_err(|error| anyhow!("{error}"))?;
        let (ours, theirs) = (String::from_utf8(ours)?, String::from_utf8(theirs)?);
        let (ours, theirs) = (steps(&ours, is_cdna), steps(&theirs, is_cdna));
        // A work-group that is split over compute units has no LDS.
        let is_possible = |pointer: &str| !(is_cdna && is_on == '+' && pointer.ends_with("(3)"));
        for (number, (_, operation)) in all.iter().enumerate().filter(|(_, (pointer, _))| is_possible(pointer)) {
            let [own, other] =
                [&ours, &theirs].map(|steps| steps.get(format!("f{number}").as_str()).context("a function is missing"));
            let (own, other) = (own?, other?);
            let is_as_strong = |(own, other): (&Step, &Step)| {
                own.0 == other.0 && own.1.iter().zip(other.1).all(|(&own, other)| !own || other)
            };
            if own.len() != other.len() || !own.iter().zip(other).all(is_as_strong) {
                println!(
                    "FAILED with {}: {}\n  lanec: {own:?}\n  llc:   {other:?}",
                    flags.join(" "),
                    operation.replace('\n', "; ")
                );
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of AMD's memory operations differ from llc's");
    println!("{} memory operations agree with llc's on each AMD cpu, in both work-group modes", all.len());
    Ok(())
}
