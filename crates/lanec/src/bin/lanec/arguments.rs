//! The arguments that name files and ask for reports. The library knows those that choose how to compile.

use std::ffi::OsString;
use std::path::PathBuf;

use lanec::{Format, Options, Trace};

pub enum Request {
    Compile(Box<Job>),
    Help,
    Version,
    ListCpus,
}

#[derive(Default)]
pub struct Job {
    /// At least one.
    pub inputs: Vec<Stream>,
    pub libraries: Vec<Stream>,
    /// `None` discards the code.
    pub output: Option<Stream>,
    pub options: Options,
    pub trace: Trace,
    pub times_passes: bool,
}

pub enum Stream {
    Standard,
    File(PathBuf),
}

impl Stream {
    fn new(argument: OsString) -> Self {
        if argument == "-" { Self::Standard } else { Self::File(argument.into()) }
    }

    pub fn name(&self, standard: &str) -> String {
        if let Self::File(path) = self { path.display().to_string() } else { standard.into() }
    }
}

pub fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Request, String> {
    let (mut job, mut inputs, mut discards) = (Job::default(), Vec::new(), false);
    while let Some(argument) = arguments.next() {
        if argument == "-" || !argument.as_encoded_bytes().starts_with(b"-") {
            inputs.push(argument);
            continue;
        }
        let text = argument.to_str().ok_or_else(|| format!("the option `{}` is not UTF-8", argument.display()))?;
        let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let mut value = || {
            attached.map(OsString::from).or_else(|| arguments.next()).ok_or_else(|| format!("`{name}` needs a value"))
        };
        match name.trim_start_matches('-') {
            "" => inputs.extend(&mut arguments),
            "help" | "h" => return Ok(Request::Help),
            "version" => return Ok(Request::Version),
            "o" => job.output = Some(Stream::new(value()?)),
            "link" => job.libraries.push(Stream::new(value()?)),
            "time-passes" => job.times_passes = !matches!(attached, Some("0" | "false")),
            "print-after-all" => lanec::passes().for_each(|pass| job.trace.list_after(pass)),
            "print-after" => {
                value()?.to_string_lossy().split(',').try_for_each(|pass| list_after(&mut job.trace, pass))?
            }
            "filetype" => {
                let format = value()?;
                discards = format == "null";
                if !discards {
                    apply(&mut job.options, name, std::iter::once(format))?;
                }
            }
            _ => apply(&mut job.options, text, &mut arguments)?,
        }
    }
    if job.options.cpu.iter().chain(&job.options.features).any(|name| name == "help") {
        return Ok(Request::ListCpus);
    }
    if inputs.len() > 1 && job.output.is_none() && !discards {
        return Err("several inputs are linked into one output, which `-o` must name".into());
    }
    inputs.extend(inputs.is_empty().then(|| "-".into()));
    job.inputs = inputs.into_iter().map(Stream::new).collect();
    job.output =
        (!discards).then(|| job.output.take().unwrap_or_else(|| default_output(&job.inputs[0], job.options.format)));
    Ok(Request::Compile(Box::new(job)))
}

fn apply(options: &mut Options, flag: &str, rest: impl Iterator<Item = OsString>) -> Result<(), String> {
    let mut rest = rest.map(|argument| argument.to_string_lossy().into_owned());
    options.apply_flag(flag, &mut rest).map_err(|diagnostic| diagnostic.to_string())
}

fn list_after(trace: &mut Trace, pass: &str) -> Result<(), String> {
    let passes: Vec<&str> = lanec::passes().collect();
    if !passes.contains(&pass) {
        return Err(format!("there is no pass `{pass}`; the passes are {}", passes.join(", ")));
    }
    trace.list_after(pass);
    Ok(())
}

/// As `llc` does, `kernel.ll` gives `kernel.s`, and any other name keeps its extension.
fn default_output(input: &Stream, format: Format) -> Stream {
    let extension = match format {
        Format::Object => "o",
        Format::Loadable => "hsaco",
        _ => "s",
    };
    match input {
        Stream::Standard => Stream::Standard,
        Stream::File(path)
            if path.extension().is_some_and(|end| end == "ll" || end == "bc" || end == "s" && extension != "s") =>
        {
            Stream::File(path.with_extension(extension))
        }
        Stream::File(path) => Stream::File(path.with_added_extension(extension)),
    }
}
