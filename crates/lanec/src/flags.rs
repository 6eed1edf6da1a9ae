//! Options as `llc` spells them: one dash or two, and a value after `=` or as the next argument.

use lanec_ir::Error;

use crate::{Contraction, Diagnostic, Division, Fault, Format, Options};

/// `llc`'s switches that change no meaning, or only permit what lanec need not do.
const IGNORED_SWITCHES: &str = "asm-verbose verify-machineinstrs verify-each disable-verify disable-post-ra \
    disable-tail-calls disable-lsr fast-isel global-isel function-sections data-sections addrsig compile-twice \
    enable-unsafe-fp-math enable-no-infs-fp-math enable-no-nans-fp-math enable-no-signed-zeros-fp-math \
    enable-no-trapping-fp-math enable-approx-func-fp-math enable-misched opaque-pointers trap-unreachable \
    no-trap-after-noreturn nvptx-mad-wide-opt nvptx-sched4reg nvptx-no-f16-math nvptx-no-f32x2 \
    nvptx-rsqrt-approx-opt nvptx-approx-log2f32 nvptx-early-byval-copy disable-nvptx-load-store-vectorizer \
    disable-nvptx-require-structured-cfg";

/// The same, for options that take a value.
const IGNORED_OPTIONS: &str =
    "frame-pointer relocation-model code-model float-abi debugger-tune dwarf-version regalloc x thread-model";

impl Options {
    /// The options that these arguments of the `lanec` command choose, such as `["-mcpu=sm_90", "-O0"]`. A later
    /// one wins. Those that name files or ask for reports are not among them.
    pub fn from_flags(flags: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Diagnostic> {
        let (mut options, mut flags) = (Self::default(), flags.into_iter().map(|flag| flag.as_ref().to_owned()));
        while let Some(flag) = flags.next() {
            options.apply_flag(&flag, &mut flags)?;
        }
        Ok(options)
    }

    /// Applies one such argument. If it needs a value and has no `=`, it takes the next of `rest`.
    pub fn apply_flag(&mut self, flag: &str, rest: &mut dyn Iterator<Item = String>) -> Result<(), Diagnostic> {
        let text = flag.trim_start_matches('-');
        let (name, attached) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None if let Some(level) = text.strip_prefix('O').filter(|level| !level.is_empty()) => ("O", Some(level)),
            None => (text, None),
        };
        set_option(self, &mut Flag { name, attached, rest })
            .map_err(|cause| Diagnostic::new(Fault::Options, Error::new(cause)))
    }
}

/// One option, and the arguments after it.
struct Flag<'a> {
    name: &'a str,
    attached: Option<&'a str>,
    rest: &'a mut dyn Iterator<Item = String>,
}

impl Flag<'_> {
    fn value(&mut self) -> Result<String, String> {
        let value = self.attached.map(String::from).or_else(|| self.rest.next());
        value.ok_or_else(|| format!("`-{}` needs a value", self.name))
    }

    fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T, String> {
        let value = self.value()?;
        choices.iter().find(|(name, _)| *name == value).map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
            format!("`-{}` takes one of {}, not `{value}`", self.name, names.join(", "))
        })
    }

    fn count(&mut self) -> Result<u16, String> {
        let value = self.value()?;
        value.parse().map_err(|_| format!("`-{}` takes a number of registers, not `{value}`", self.name))
    }

    fn switch(&mut self) -> Result<bool, String> {
        let choices = [("1", true), ("true", true), ("0", false), ("false", false)];
        if self.attached.is_none() { Ok(true) } else { self.choice(&choices) }
    }
}

fn set_option(options: &mut Options, flag: &mut Flag) -> Result<(), String> {
    use Contraction::{Fast, Off, On};
    use Division::{Approximate, Full, Ieee};
    let is_among = |names: &str| names.split(' ').any(|name| name == flag.name);
    match flag.name {
        "O" => options.optimize = flag.choice(&[("0", false), ("1", true), ("2", true), ("3", true)])?,
        "optimize" => options.optimize_ir = flag.switch()?,
        "allow-undefined" => options.allows_undefined = flag.switch()?,
        "mtriple" => options.triple = Some(flag.value()?).filter(|triple| !triple.is_empty()),
        "march" => options.architecture = Some(flag.value()?),
        "mcpu" => options.cpu = Some(flag.value()?).filter(|cpu| !cpu.is_empty()),
        "mattr" => options.features.extend(flag.value()?.split(',').map(|feature| match feature.chars().next() {
            Some('a'..='z') if feature != "help" => format!("+{feature}"),
            _ => feature.into(),
        })),
        "filetype" => {
            options.format =
                flag.choice(&[("asm", Format::Assembly), ("obj", Format::Object), ("hsaco", Format::Loadable)])?
        }
        "fp-contract" => options.contraction = flag.choice(&[("off", Off), ("on", On), ("fast", Fast)])?,
        "nvptx-fma-level" => options.contraction = flag.choice(&[("0", Off), ("1", Fast), ("2", Fast)])?,
        "nvptx-prec-divf32" => {
            options.division = flag.choice(&[("0", Approximate), ("1", Full), ("2", Ieee), ("3", Ieee)])?;
        }
        "nvptx-prec-sqrtf32" => options.approximate_sqrt = !flag.switch()?,
        "nvptx-f32ftz" => options.flush_f32 = Some(flag.switch()?),
        "denormal-fp-math" | "denormal-fp-math-f32" => {
            let flushes =
                flag.choice(&[("ieee", false), ("preserve-sign", true), ("positive-zero", false), ("dynamic", false)])?;
            if flag.name.ends_with("f32") || options.flush_f32.is_none() {
                options.flush_f32 = Some(flushes);
            }
        }
        "nvptx-short-ptr" => options.short_pointers = flag.switch()?,
        "amdhsa-code-object-version" => options.code_object_version = Some(flag.choice(&[("5", 5), ("6", 6)])?),
        "max-sgprs" => options.max_sgprs = Some(flag.count()?),
        "max-vgprs" => options.max_vgprs = Some(flag.count()?),
        _ if is_among(IGNORED_SWITCHES) => drop(flag.switch()?),
        _ if is_among(IGNORED_OPTIONS) => drop(flag.value()?),
        name => return Err(format!("there is no option `-{name}`; `--help` lists them")),
    }
    Ok(())
}
