//! The `lanec` command, which takes `llc`'s command lines.

mod arguments;
mod output;

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use arguments::{Job, Request, Stream};
use lanec::{Inputs, Trace};

fn main() -> ExitCode {
    // The library reports a panic as an internal error, so Rust's own report is only for those who ask.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            report(&(message + "\n"));
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), String> {
    let text = match arguments::parse(std::env::args_os().skip(1)).map_err(|cause| format!("error: {cause}"))? {
        Request::Compile(job) => return compile(*job),
        Request::Help => include_str!("help.txt").to_owned(),
        Request::Version => format!("lanec {}\n", env!("CARGO_PKG_VERSION")),
        Request::ListCpus => lanec::cpus().flat_map(|cpu| [cpu, "\n"]).collect(),
    };
    write(&Stream::Standard, text.as_bytes())
}

fn compile(mut job: Job) -> Result<(), String> {
    let streams: Vec<&Stream> = job.inputs.iter().chain(&job.libraries).collect();
    let name = |stream: &Stream| stream.name("<stdin>");
    let contents = streams
        .iter()
        .map(|stream| read(stream).map_err(|cause| format!("error: cannot read `{}`: {cause}", name(stream))));
    let contents: Vec<Vec<u8>> = contents.collect::<Result<_, _>>()?;
    let files: Vec<&[u8]> = contents.iter().map(Vec::as_slice).collect();
    let (modules, libraries) = files.split_at(job.inputs.len());
    let outcome = lanec::compile_traced(Inputs { modules, libraries }, &job.options, &mut job.trace);
    report(job.trace.listing());
    if job.times_passes {
        report(&time_table(&job.trace));
    }
    let code =
        outcome.map_err(|diagnostic| diagnostic.render(&name(streams[diagnostic.file()]), files[diagnostic.file()]))?;
    job.output.map_or(Ok(()), |output| write(&output, &code))
}

fn read(input: &Stream) -> io::Result<Vec<u8>> {
    match input {
        Stream::File(path) => std::fs::read(path),
        Stream::Standard => {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes).map(|_| bytes)
        }
    }
}

fn write(output: &Stream, bytes: &[u8]) -> Result<(), String> {
    let written = match output {
        Stream::File(path) => output::replace(path, bytes),
        Stream::Standard => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
    };
    written.map_err(|cause| format!("error: cannot write `{}`: {cause}", output.name("<stdout>")))
}

fn report(text: &str) {
    // If standard error is closed, there is nowhere to say so.
    let _ = io::stderr().write_all(text.as_bytes());
}

fn time_table(trace: &Trace) -> String {
    let total: Duration = trace.times().iter().map(|&(_, time)| time).sum();
    let row = |&(pass, time): &(&str, Duration)| {
        format!("{:>10.3} ms {:>6.1}%  {pass}\n", time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0)
    };
    trace.times().iter().chain(&[("total", total)]).map(row).collect()
}
