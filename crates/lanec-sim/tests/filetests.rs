//! Runs every `.ll` file under the repository's `tests/` folder. `docs/simulator.md` describes the directives.

use std::path::{Path, PathBuf};

use lanec_sim::Ir;
use lanec_sim::check::{self, RunLine};
use libtest_mimic::{Arguments, Failed, Trial};

/// One cpu for each way of lowering. Those that the compiler does not know yet are left out.
const CPUS: [&str; 8] = ["sm_50", "sm_75", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1030", "gfx1100"];

/// A file with no triple is written for NVIDIA, and respelled so for AMD.
const AMD_SPELLINGS: [(&str, &str); 4] = [
    ("ptx_kernel", "amdgpu_kernel"),
    ("llvm.nvvm.read.ptx.sreg.tid", "llvm.amdgcn.workitem.id"),
    ("llvm.nvvm.read.ptx.sreg.ctaid", "llvm.amdgcn.workgroup.id"),
    ("llvm.nvvm.barrier0", "llvm.amdgcn.s.barrier"),
];

#[derive(Clone)]
struct File {
    name: String,
    text: String,
}

/// `; kind cpus: text`.
struct Directive<'a> {
    line: usize,
    kind: &'a str,
    /// Names, or their beginnings, such as `gfx`. Empty for all.
    cpus: Vec<&'a str>,
    /// Whether `-O0` stands among the cpus.
    holds_unoptimised: bool,
    /// The function in whose body it stands.
    function: Option<&'a str>,
    text: &'a str,
}

const KINDS: [&str; 5] = ["run", "check", "check-not", "check-once", "cpus"];

fn is_cpu(word: &str) -> bool {
    word.starts_with("sm") || word.starts_with("gfx")
}

/// One function's part of PTX or of AMD assembly.
fn code_of<'a>(assembly: &'a str, function: &str) -> Option<&'a str> {
    match assembly.rsplit_once(&format!(" {function}(")) {
        Some((_, ptx)) => ptx.split_once("\n{\n")?.1.split("\n}\n").next(),
        None => assembly.split_once(&format!("\n{function}:"))?.1.split(".size").next(),
    }
}

impl File {
    fn directives(&self) -> impl Iterator<Item = Directive<'_>> {
        let mut function = None;
        (1..).zip(self.text.lines()).filter_map(move |(line, text)| {
            if text.starts_with("define ") || text.starts_with('}') {
                function = text.split_once('@').and_then(|(_, rest)| rest.split('(').next());
            }
            let (head, text) = text.trim().strip_prefix("; ")?.split_once(':')?;
            let mut words = head.split_whitespace();
            let kind = words.next().filter(|kind| KINDS.contains(kind))?;
            let (levels, cpus): (Vec<_>, _) = words.partition(|&word| word == "-O0");
            Some(Directive { line, kind, cpus, holds_unoptimised: !levels.is_empty(), function, text: text.trim() })
        })
    }

    fn applying<'a>(&'a self, kind: &'a str, cpu: &'a str) -> impl Iterator<Item = Directive<'a>> {
        let applies = move |cpus: &[&str]| cpus.is_empty() || cpus.iter().any(|start| cpu.starts_with(start));
        self.directives().filter(move |directive| directive.kind == kind && applies(&directive.cpus))
    }

    /// The cpus that a `; cpus:` line lists; or the usual ones of the triple's vendor, and any that a directive names.
    fn cpus(&self) -> Vec<&str> {
        if let Some(listed) = self.directives().find(|directive| directive.kind == "cpus") {
            return listed.text.split_whitespace().collect();
        }
        let triple = lanec_read::triple(self.text.as_bytes());
        let mut cpus: Vec<&str> =
            CPUS.into_iter().chain(self.directives().flat_map(|directive| directive.cpus)).collect();
        cpus.retain(|&cpu| lanec::cpus().any(|known| known == cpu));
        cpus.retain(|cpu| triple.as_ref().is_none_or(|triple| triple.starts_with("amd") == cpu.starts_with("gfx")));
        cpus.sort_unstable();
        cpus.dedup();
        cpus
    }

    fn ir(&self, cpu: &str, level: &str) -> Result<Ir, Failed> {
        let respells = cpu.starts_with("gfx") && lanec_read::triple(self.text.as_bytes()).is_none();
        let spellings = AMD_SPELLINGS.iter().filter(|_| respells);
        let text = spellings.fold(self.text.clone(), |text, (nvidia, amd)| text.replace(nvidia, amd));
        Ok(Ir::new(&self.name, text.into(), &["-mcpu", cpu, level])?)
    }

    /// Makes each call, on the interpreter or on compiled code.
    fn run(&self, cpu: &str, ir: &Ir, code: Option<&dyn lanec_sim::Program>) -> Result<(), Failed> {
        let interpreter = ir.interpreter()?;
        self.applying("run", cpu).try_for_each(|Directive { line, text, .. }| {
            let outcome = RunLine::parse(text).and_then(|call| call.run(&interpreter, code));
            outcome.map_err(|error| format!("{}:{line}: {text}\n{error}", self.name).into())
        })
    }

    fn interpret(&self) -> Result<(), Failed> {
        if let Some(Directive { line, .. }) =
            self.directives().find(|directive| !directive.cpus.iter().all(|cpu| is_cpu(cpu)))
        {
            return Err(format!("{}:{line}: only cpus and `-O0` may stand before the colon", self.name).into());
        }
        if self.directives().all(|directive| directive.kind == "cpus") {
            return Err("the file has no `; run:` or `; check:` line".into());
        }
        let is_amd = lanec_read::triple(self.text.as_bytes()).is_some_and(|triple| triple.starts_with("amd"));
        let cpu = self.cpus().first().copied().unwrap_or(if is_amd { "gfx90a" } else { "sm_80" });
        self.run(cpu, &self.ir(cpu, "-O0")?, None)
    }

    fn compile(&self, cpu: &str, level: &str) -> Result<(), Failed> {
        let ir = self.ir(cpu, level)?;
        self.check_text(cpu, level, &ir.assembly()?)?;
        if self.applying("run", cpu).next().is_none() {
            return Ok(());
        }
        let ir = ir.with_callers(false)?;
        let code: Box<dyn lanec_sim::Program> = if ir.is_nvidia() {
            ir.compile()?
        } else {
            let object = ir.code_object()?;
            lanec_sim::hazards::check(&object)?.first().map_or(Ok(()), Err)?;
            Box::new(lanec_sim::amd::AmdProgram::new(object))
        };
        self.run(cpu, &ir, Some(&*code))?;
        let report = check::check(&ir.interpreter()?, &*code, 0, |_| true);
        if report.differing() == 0 { Ok(()) } else { Err(report.into()) }
    }

    fn check_text(&self, cpu: &str, level: &str, assembly: &str) -> Result<(), Failed> {
        let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let usual = if self.name.starts_with("optimiser/") { "--optimize" } else { "-O3" };
        for (kind, allowed) in [("check", 1..=usize::MAX), ("check-not", 0..=0), ("check-once", 1..=1)] {
            let directives = self
                .applying(kind, cpu)
                .filter(|directive| level == usual || level == "-O0" && directive.holds_unoptimised);
            for Directive { line, text, function, .. } in directives {
                let code = function.map_or(Some(assembly), |function| code_of(assembly, function));
                let code = code.ok_or_else(|| format!("{}:{line}: the function has no code", self.name))?;
                let count = squeezed(code).matches(&squeezed(text)).count();
                if !allowed.contains(&count) {
                    return Err(format!("{}:{line}: `{text}` appears {count} times in\n{code}", self.name).into());
                }
            }
        }
        Ok(())
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let expand = |path: PathBuf| if path.is_dir() { files_under(&path) } else { vec![path] };
    paths.into_iter().flat_map(expand).filter(|path| path.extension().is_some_and(|end| end == "ll")).collect()
}

fn main() -> std::process::ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    let mut trials = Vec::new();
    for path in files_under(&root) {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        let file = File { name, text: lanec_sim::read_text(&path).unwrap() };
        for (cpu, level) in file.cpus().into_iter().flat_map(|cpu| [(cpu, "-O0"), (cpu, "-O3"), (cpu, "--optimize")]) {
            let (name, file, cpu) = (format!("{} {cpu} {level}", file.name), file.clone(), cpu.to_owned());
            trials.push(Trial::test(name, move || file.compile(&cpu, level)));
        }
        trials.push(Trial::test(format!("{} interpreter", file.name), move || file.interpret()));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
