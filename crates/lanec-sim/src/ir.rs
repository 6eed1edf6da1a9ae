//! A file of LLVM IR, with the flags that it is compiled under.

use std::path::Path;

use lanec::{Contraction, Division, Format, Options};
use lanec_ir::{AddressSpace, DataLayout, Definition, Flags, Module, Op, Type, Vendor};

use crate::interp::Interpreter;
use crate::{Error, Launch, Memory, Program, Result, Stats, amd, check, ptx, read_file, text_of};

pub struct Ir {
    name: String,
    source: Vec<u8>,
    options: Options,
    layout: DataLayout,
}

/// The cpu in a name such as `sgemm.sm_80.ll`.
fn cpu_in_name(name: &str) -> Option<&str> {
    name.rsplit('.').nth(1).filter(|cpu| cpu.starts_with("sm_") || cpu.starts_with("gfx"))
}

fn rendered(diagnostic: &lanec::Diagnostic, name: &str, source: &[u8]) -> Error {
    Error::input(diagnostic.render(name, source).trim().trim_start_matches("error: "))
}

impl Ir {
    pub fn load(path: &Path, flags: &[&str]) -> Result<Self> {
        Self::new(&path.to_string_lossy(), read_file(path)?, flags)
    }

    /// `flags` are those of `lanec`. They override the flags on a first line that starts `; llc-flags:`, which override
    /// the cpu in a name such as `sgemm.sm_80.ll`.
    pub fn new(name: &str, source: Vec<u8>, flags: &[&str]) -> Result<Self> {
        let first_line = text_of(source.split(|&byte| byte == b'\n').next().unwrap_or_default());
        let stated = first_line.strip_prefix("; llc-flags:").unwrap_or("").split_whitespace();
        let named = cpu_in_name(name).into_iter().flat_map(|cpu| ["-mcpu", cpu]);
        let refused = |diagnostic| rendered(&diagnostic, name, &source);
        let options =
            Options::from_flags(named.chain(["--allow-undefined"]).chain(stated).chain(flags.iter().copied()))
                .map_err(refused)?;
        let layout = lanec::data_layout(&source, &options).map_err(refused)?;
        if layout.vendor() == Vendor::Amd && options.cpu.is_none() {
            return Err(Error::input("AMD code needs `-mcpu`, which decides the size of a wave").within(name));
        }
        Ok(Self { name: name.to_owned(), source, options, layout })
    }

    pub fn is_nvidia(&self) -> bool {
        self.layout.vendor() == Vendor::Nvidia
    }

    pub fn source(&self) -> &[u8] {
        &self.source
    }

    pub fn interpreter(&self) -> Result<Interpreter<'_>> {
        let mut module = lanec_read::read(&self.source, self.layout).map_err(|error| {
            let before = error.offset().and_then(|offset| self.source.get(..offset as usize)).unwrap_or_default();
            let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
            Error::input(format!("{}:{line}: {error}", self.name))
        })?;
        self.apply_options(&mut module);
        Ok(Interpreter::new(module, &self.source, self.options.cpu.as_deref().unwrap_or(lanec::DEFAULT_NVIDIA_CPU)))
    }

    /// Writes into the module what the options permit or ask for, since the interpreter knows only the IR.
    fn apply_options(&self, module: &mut Module) {
        let options = &self.options;
        for global in module.globals.values_mut() {
            let Definition::Function(function) = &mut global.definition else { continue };
            let flush = options.flush_f32.map(|flushes| if flushes { "preserve-sign" } else { "ieee" });
            let wave = options.features.iter().rfind(|feature| feature.starts_with("+wavefrontsize"));
            let overrides = [("denormal-fp-math-f32", flush), ("target-features", wave.map(String::as_str))];
            let overrides =
                overrides.into_iter().filter_map(|(key, value)| Some((key.into(), value?.to_owned().into())));
            function.attributes.splice(..0, overrides);
            let Some(body) = &mut function.body else { continue };
            for value in body.values() {
                let is_single = body.ty(value).element() == Type::F32;
                let op = body.op(value);
                body[value].flags |= match op {
                    Op::FMul if options.contraction == Contraction::Fast => Flags::CONTRACT,
                    Op::FDiv if is_single && options.division != Division::Ieee => Flags::LOW_ACCURACY,
                    Op::Sqrt if is_single && options.approximate_sqrt => Flags::LOW_ACCURACY,
                    _ => Flags::empty(),
                };
            }
        }
    }

    /// Adds the kernels through which [`check`](check::check) reaches device functions: for all of them, or only for
    /// those that a simulator cannot call directly.
    pub fn with_callers(self, for_all: bool) -> Result<Self> {
        let source = check::with_callers(&self.source, &self.interpreter()?.module, for_all);
        Ok(Self { source, ..self })
    }

    fn compile_as(&self, format: Format) -> Result<Vec<u8>> {
        let mut options = self.options.clone();
        options.format = format;
        lanec::compile(&self.source, &options).map_err(|diagnostic| rendered(&diagnostic, &self.name, &self.source))
    }

    /// lanec's PTX, or its AMD assembly.
    pub fn assembly(&self) -> Result<String> {
        Ok(text_of(&self.compile_as(Format::Assembly)?).into_owned())
    }

    /// lanec's AMD code.
    pub fn code_object(&self) -> Result<lanec_amd_isa::object::CodeObject> {
        amd::read_object(&self.compile_as(Format::Loadable)?).map_err(|error| self.blame(&error))
    }

    /// The input was fine, so code that does not load is the compiler's fault.
    fn blame(&self, error: &Error) -> Error {
        Error::fault(format!("lanec's code for {} does not load: {error}", self.name))
    }

    /// lanec's code, on its simulator.
    pub fn compile(&self) -> Result<Box<dyn Program>> {
        Ok(if self.is_nvidia() {
            Box::new(ptx::Module::parse(&self.assembly()?).map_err(|error| self.blame(&error))?)
        } else {
            Box::new(amd::AmdProgram::new(self.code_object()?))
        })
    }
}

/// Runs on the interpreter.
impl Program for Ir {
    fn launch(&self, launch: &Launch, memory: &mut Memory) -> Result<Stats> {
        self.interpreter()?.launch(launch, memory)
    }

    fn pointer_bits(&self) -> u32 {
        self.layout.pointer_bits(AddressSpace::GENERIC)
    }
}
