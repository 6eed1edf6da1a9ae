//! Compiles LLVM IR to GPU code, without LLVM.
//!
//! ```
//! let ir = "define ptx_kernel void @fill(ptr %out) {
//!             store i32 7, ptr %out
//!             ret void
//!           }";
//! let ptx = lanec::compile(ir.as_bytes(), &lanec::Options::for_cpu("sm_90"))?;
//! assert!(String::from_utf8(ptx).unwrap().contains(".entry fill"));
//! # Ok::<(), lanec::Diagnostic>(())
//! ```
//!
//! Nothing here prints, exits or keeps global state, so any number of threads may compile at once. The same input and
//! options always give the same bytes.

#![deny(missing_docs)]

mod diagnostic;
mod flags;
mod libraries;
mod options;
mod target;
mod trace;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use diagnostic::{Diagnostic, Fault};
pub use lanec_ir::DataLayout;
pub use lanec_passes::Contraction;
pub use lanec_ptx::Division;
pub use lanec_read::Inputs;
pub use options::{Format, Options};
use target::BackEnd;
pub use target::{DEFAULT_NVIDIA_CPU, cpus, data_layout};
pub use trace::{Trace, passes};

/// Compiles a module of LLVM IR, as text or bitcode of LLVM 7 to 24. For NVIDIA the result is PTX.
///
/// For AMD the input may also be assembly, which is told by its `.amdgcn_target` line.
pub fn compile(input: &[u8], options: &Options) -> Result<Vec<u8>, Diagnostic> {
    compile_traced(Inputs { modules: &[input], libraries: &[] }, options, &mut Trace::default())
}

/// The same as [`compile`] for any number of modules and libraries, which are linked, while `trace`
/// times the passes and lists the IR between them.
pub fn compile_traced(inputs: Inputs, options: &Options, trace: &mut Trace) -> Result<Vec<u8>, Diagnostic> {
    let input = inputs.modules.first().copied().unwrap_or_default();
    let target = target::resolve(input, options).map_err(|error| Diagnostic::new(Fault::Options, error))?;
    let run = AssertUnwindSafe(|| {
        trace.start();
        if let (BackEnd::Amd(options), Some(_)) = (&target.back_end, target::assembly_target(input)) {
            lanec_ir::ensure!(inputs.modules.len() == 1, "assembly cannot be linked with other inputs");
            return lanec_amd::assemble(&String::from_utf8_lossy(input), options);
        }
        let mut module = inputs.read(target.layout)?;
        if let BackEnd::Amd(options) = &target.back_end {
            libraries::define_switches(&mut module, options);
        }
        trace.after_reading(&module);
        if options.optimize && options.optimize_ir {
            lanec_passes::optimise(&mut module);
        }
        match &target.back_end {
            BackEnd::Nvidia(options) => lanec_ptx::compile(module, options, trace).map(String::into_bytes),
            BackEnd::Amd(options) => lanec_amd::compile(module, options, trace),
        }
    });
    match catch_unwind(run) {
        Ok(outcome) => outcome.map_err(|error| Diagnostic::in_inputs(inputs, libraries::with_advice(error))),
        Err(panic) => Err(Diagnostic::from_panic(&*panic, &trace.progress())),
    }
}
