//! Checks compiled code against the interpreter, with no case: every function runs on made-up values in both.

mod caller;
mod compare;
mod run_line;
mod trials;

use std::fmt;

use lanec_ir::Linkage;

pub(crate) use caller::with_callers;
pub use run_line::RunLine;

use crate::Program;
use crate::interp::Interpreter;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    /// What differed, and on which inputs.
    Differs(String),
    /// Why nothing could be compared.
    Skipped(String),
}

/// The verdict on each function, in the module's order.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub verdicts: Vec<(String, Verdict)>,
}

impl Report {
    pub fn differing(&self) -> usize {
        self.verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Differs(_))).count()
    }

    pub fn skipped(&self) -> usize {
        self.verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Skipped(_))).count()
    }

    /// The functions that were compared, whether or not they differ.
    pub fn checked(&self) -> usize {
        self.verdicts.len() - self.skipped()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, verdict) in &self.verdicts {
            match verdict {
                Verdict::Same => {}
                Verdict::Differs(how) => writeln!(f, "differs: @{name}: {how}")?,
                Verdict::Skipped(why) => writeln!(f, "skipped: @{name}: {why}")?,
            }
        }
        write!(f, "{} checked, {} differ, {} skipped", self.checked(), self.differing(), self.skipped())
    }
}

/// Checks each function whose name `wanted` accepts. `code` must have been compiled from the interpreter's module.
/// Device functions that `code` cannot call from outside need the kernels that [`Ir::with_callers`](crate::Ir::with_callers) adds.
pub fn check(interpreter: &Interpreter, code: &dyn Program, seed: u64, wanted: impl Fn(&str) -> bool) -> Report {
    let module = &interpreter.module;
    let globals = module.functions().map(|(id, _)| &module.globals[id]);
    let names = globals
        .filter(|global| !global.is_declaration() && global.linkage != Linkage::AvailableExternally)
        .map(|global| &*global.name)
        .filter(|name| !caller::is_caller(name) && wanted(name));
    Report { verdicts: names.map(|name| (name.to_owned(), trials::verdict(interpreter, code, name, seed))).collect() }
}
