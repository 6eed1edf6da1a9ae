//! The `lanec-sim` command.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lanec_sim::gpu::Gpu;
use lanec_sim::{Case, Error, Ir, Program, Result, check};
use lexopt::{Arg, Parser, ValueExt};

const USAGE: &str = "\
Runs and checks GPU code without a GPU.

Usage:
  lanec-sim run CASE.json CODE [--compile] [--gpu] [--stats] [--step-limit N] [FLAGS]
      Runs a case on CODE (.ll, .ptx or .hsaco) and compares its buffers with the expected values.
  lanec-sim check FILE.ll -mcpu=CPU [--code CODE] [--gpu] [--function NAME] [--seed N] [FLAGS]
      Runs every function on made-up values, in the interpreter and as compiled code, and compares the two.
  lanec-sim hazards CODE.hsaco
      Lists the places where AMD code lacks a wait state.

Options:
  --compile        Compile a .ll file with lanec and run that, rather than interpreting it
  --gpu            Run PTX on an NVIDIA GPU rather than in the simulator; `run` also times it
  --stats          Print the instructions executed, by kind
  --step-limit N   Instructions after which a thread counts as endless (default 5000000)
  --code CODE      Check this .ptx or .hsaco file rather than lanec's code
  --function NAME  Check only this function; may be repeated
  --seed N         Choose other values (default 0)
  FLAGS            Flags of `lanec`, with one dash and any value after `=`: -mcpu=sm_90, -O0, -mattr=+ptx87; and --optimize

Exit status: 0 for a match, 1 for a mismatch or fault, 2 for bad input, 3 for what cannot be simulated.";

fn main() -> ExitCode {
    match dispatch(&mut Parser::from_env()) {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(error.exit_status())
        }
    }
}

fn usage(cause: impl Display) -> Error {
    Error::input(format!("{cause}; see `lanec-sim --help`"))
}

/// A reader that has gone away, as `head` does, changes no verdict.
fn print(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

fn dispatch(parser: &mut Parser) -> Result<u8> {
    if std::env::args_os().any(|argument| argument == "-h" || argument == "--help") {
        print(USAGE);
        return Ok(0);
    }
    match parser.next().map_err(usage)? {
        Some(Arg::Value(command)) if command == "run" => {
            run(&Request::parse(parser, &["compile", "gpu", "stats", "step-limit"])?)
        }
        Some(Arg::Value(command)) if command == "check" => {
            check(&Request::parse(parser, &["code", "gpu", "function", "seed"])?)
        }
        Some(Arg::Value(command)) if command == "hazards" => hazards(parser),
        Some(Arg::Value(command)) => Err(usage(format!("there is no command `{}`", command.display()))),
        Some(Arg::Short('V') | Arg::Long("version")) => {
            print(concat!("lanec-sim ", env!("CARGO_PKG_VERSION")));
            Ok(0)
        }
        Some(other) => Err(usage(other.unexpected())),
        None => Err(usage("a command is missing")),
    }
}

#[derive(Default)]
struct Request {
    paths: Vec<PathBuf>,
    compiler_flags: Vec<String>,
    compiles: bool,
    on_gpu: bool,
    stats: bool,
    step_limit: Option<u64>,
    code: Option<PathBuf>,
    functions: Vec<String>,
    seed: u64,
}

impl Request {
    fn parse(parser: &mut Parser, options: &[&str]) -> Result<Self> {
        let mut request = Self::default();
        let is_compiler_flag =
            |text: &std::ffi::OsStr| matches!(text.as_encoded_bytes(), [b'-', next, ..] if *next != b'-');
        let mut parse = || loop {
            if let Some(flag) = parser.raw_args()?.next_if(is_compiler_flag) {
                request.compiler_flags.push(flag.string()?);
                continue;
            }
            match parser.next()? {
                None => return Ok(()),
                Some(Arg::Value(path)) => request.paths.push(path.into()),
                Some(Arg::Long("mcpu")) => request.compiler_flags.push(format!("-mcpu={}", parser.value()?.string()?)),
                Some(Arg::Long("optimize")) => request.compiler_flags.push("--optimize".into()),
                Some(other @ Arg::Long(name)) if !options.contains(&name) => return Err(other.unexpected()),
                Some(Arg::Long("compile")) => request.compiles = true,
                Some(Arg::Long("gpu")) => request.on_gpu = true,
                Some(Arg::Long("stats")) => request.stats = true,
                Some(Arg::Long("step-limit")) => request.step_limit = Some(parser.value()?.parse()?),
                Some(Arg::Long("code")) => request.code = Some(parser.value()?.into()),
                Some(Arg::Long("function")) => {
                    request.functions.push(parser.value()?.string()?.trim_start_matches('@').into())
                }
                Some(Arg::Long("seed")) => request.seed = parser.value()?.parse()?,
                Some(other) => return Err(other.unexpected()),
            }
        };
        parse().map_err(usage)?;
        Ok(request)
    }

    fn ir(&self, path: &Path) -> Result<Ir> {
        Ir::load(path, &self.compiler_flags.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// lanec's code for the IR.
    fn compiled(&self, ir: &Ir) -> Result<Box<dyn Program>> {
        match self.on_gpu {
            true if ir.is_nvidia() => Ok(Box::new(Gpu::load(&ir.assembly()?)?)),
            true => Err(usage("`--gpu` runs only NVIDIA code")),
            false => ir.compile(),
        }
    }

    /// Code that was compiled before.
    fn loaded(&self, path: &Path) -> Result<Box<dyn Program>> {
        match self.on_gpu {
            true if has_extension(path, "ptx") => Ok(Box::new(Gpu::load(&lanec_sim::read_text(path)?)?)),
            true => Err(usage("`--gpu` runs only NVIDIA code")),
            false => lanec_sim::load(path),
        }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

fn run(request: &Request) -> Result<u8> {
    let [case, code] = &request.paths[..] else { return Err(usage("`run` takes a case and a file of code")) };
    let mut case = Case::load(case)?;
    case.launch.step_limit = request.step_limit.unwrap_or(case.launch.step_limit);
    let program = match has_extension(code, "ll") {
        true if request.compiles || request.on_gpu => request.compiled(&request.ir(code)?)?,
        true => Box::new(request.ir(code)?),
        false if request.compiles || !request.compiler_flags.is_empty() => {
            return Err(usage("`--compile` and the compiler's flags are for a .ll file"));
        }
        false => request.loaded(code)?,
    };
    let outcome = case.run(&*program)?;
    match outcome.stats.time {
        Some(time) => print(format_args!("{:.1} µs", time.as_secs_f64() * 1e6)),
        None if request.stats => print(&outcome.stats),
        None => {}
    }
    outcome.mismatches.iter().for_each(|mismatch| print(format_args!("mismatch: {mismatch}")));
    if outcome.mismatches.is_empty() {
        print("ok");
    }
    Ok(u8::from(!outcome.mismatches.is_empty()))
}

fn check(request: &Request) -> Result<u8> {
    let [file] = &request.paths[..] else { return Err(usage("`check` takes one .ll file")) };
    let ir = request.ir(file)?;
    let (code, ir) = match &request.code {
        Some(code) if has_extension(code, if ir.is_nvidia() { "ptx" } else { "hsaco" }) => (request.loaded(code)?, ir),
        Some(_) => return Err(usage("`--code` takes a .ptx file for an NVIDIA cpu, and a .hsaco file for an AMD one")),
        None => {
            let ir = ir.with_callers(request.on_gpu)?;
            (request.compiled(&ir)?, ir)
        }
    };
    let wanted = |name: &str| request.functions.is_empty() || request.functions.iter().any(|function| function == name);
    let report = check::check(&ir.interpreter()?, &*code, request.seed, wanted);
    if let Some(missing) = request.functions.iter().find(|name| report.verdicts.iter().all(|(found, _)| found != *name))
    {
        return Err(Error::input(format!("{} defines no function `{missing}`", file.display())));
    }
    print(&report);
    Ok(match (report.differing(), report.checked(), report.skipped()) {
        (1.., ..) => 1,
        (_, 0, 1..) => 3,
        _ => 0,
    })
}

fn hazards(parser: &mut Parser) -> Result<u8> {
    let Some(Arg::Value(path)) = parser.next().map_err(usage)? else {
        return Err(usage("`hazards` takes one code object"));
    };
    let path = PathBuf::from(path);
    if let Some(extra) = parser.next().map_err(usage)? {
        return Err(usage(extra.unexpected()));
    }
    let bytes = lanec_sim::read_file(&path)?;
    let found = lanec_sim::amd::read_object(&bytes).and_then(|object| lanec_sim::hazards::check(&object));
    let found = found.map_err(|error| error.within(path.display()))?;
    found.iter().for_each(|hazard| print(format_args!("hazard: {hazard}")));
    print(format_args!("{} hazards", found.len()));
    Ok(u8::from(!found.is_empty()))
}
