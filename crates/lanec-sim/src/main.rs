//! The `lanec-sim` command.

use std::path::PathBuf;
use std::process::ExitCode;

use lanec_sim::{Case, Error, Result};
use lexopt::{Arg, Parser, ValueExt};

const USAGE: &str = "\
Runs and checks GPU code without a GPU.

Usage:
  lanec-sim run CASE.json CODE [--stats] [--step-limit N]
      Runs a case on CODE (.ll, .ptx or .hsaco) and compares its buffers with the expected values.
  lanec-sim hazards CODE.hsaco
      Lists the places where AMD code lacks a wait state.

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

fn usage(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("{cause}; see `lanec-sim --help`"))
}

fn print(text: &str) -> Result<u8> {
    println!("{text}");
    Ok(0)
}

fn dispatch(parser: &mut Parser) -> Result<u8> {
    match parser.next().map_err(usage)? {
        Some(Arg::Value(command)) if command == "run" => run(parser),
        Some(Arg::Value(command)) if command == "hazards" => hazards(parser),
        Some(Arg::Short('h') | Arg::Long("help")) => print(USAGE),
        Some(Arg::Short('V') | Arg::Long("version")) => print(concat!("lanec-sim ", env!("CARGO_PKG_VERSION"))),
        Some(other) => Err(usage(other.unexpected())),
        None => Err(usage("a command is missing")),
    }
}

fn run(parser: &mut Parser) -> Result<u8> {
    let (mut paths, mut stats, mut step_limit) = (Vec::new(), false, None);
    while let Some(argument) = parser.next().map_err(usage)? {
        match argument {
            Arg::Value(path) => paths.push(PathBuf::from(path)),
            Arg::Long("stats") => stats = true,
            Arg::Long("step-limit") => step_limit = Some(parser.value().and_then(|n| n.parse()).map_err(usage)?),
            Arg::Short('h') | Arg::Long("help") => return print(USAGE),
            other => return Err(usage(other.unexpected())),
        }
    }
    let [case, code] = &paths[..] else { return Err(usage("`run` takes a case and a file of code")) };
    let mut case = Case::load(case)?;
    case.launch.step_limit = step_limit.unwrap_or(case.launch.step_limit);
    let outcome = case.run(&*lanec_sim::load(code)?)?;
    if stats {
        println!("{}", outcome.stats);
    }
    outcome.mismatches.iter().for_each(|mismatch| println!("mismatch: {mismatch}"));
    if outcome.mismatches.is_empty() { print("ok") } else { Ok(1) }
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
    found.iter().for_each(|hazard| println!("hazard: {hazard}"));
    println!("{} hazards", found.len());
    Ok(u8::from(!found.is_empty()))
}
