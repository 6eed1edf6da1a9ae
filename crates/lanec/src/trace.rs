//! Watches a compilation: how long each pass takes, and the IR that it leaves.

use std::fmt::Write;
use std::time::{Duration, Instant};

use lanec_ir::{Body, BodyDisplay, GlobalId, Module};
use lanec_passes::Observer;

const READ: &str = "read";

/// The name of every pass, in order. For NVIDIA, `emit` follows straight on `combine`.
pub fn passes() -> impl Iterator<Item = &'static str> {
    std::iter::once(READ).chain(lanec_passes::PASSES).chain(lanec_amd::PASSES)
}

/// A record of what [`compile_traced`](crate::compile_traced) did, which is kept even if it fails.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    listed_passes: Vec<String>,
    listing: String,
    times: Vec<(&'static str, Duration)>,
    /// The last pass that finished, and when.
    last: Option<(&'static str, Instant)>,
    /// The function that it worked on.
    function: String,
}

impl Trace {
    /// Asks for the IR of each function after a pass, which is one of [`passes`].
    pub fn list_after(&mut self, pass: impl Into<String>) {
        self.listed_passes.push(pass.into());
    }

    /// The IR that [`list_after`](Self::list_after) asked for.
    pub fn listing(&self) -> &str {
        &self.listing
    }

    /// The time that each pass took over all functions, in the order in which they first ran.
    pub fn times(&self) -> &[(&'static str, Duration)] {
        &self.times
    }

    pub(crate) fn start(&mut self) {
        self.last = Some(("", Instant::now()));
    }

    pub(crate) fn after_reading(&mut self, module: &Module) {
        let bodies = module.functions().filter_map(|(id, function)| Some((id, function.body.as_ref()?)));
        self.record(READ, module, bodies);
    }

    /// How far the compilation got.
    pub(crate) fn progress(&self) -> String {
        match self.last {
            None | Some(("", _)) => "while reading the input".into(),
            Some((READ, _)) => "after reading the input".into(),
            Some((pass, _)) => format!("after the pass `{pass}` on `{}`", self.function),
        }
    }

    fn record<'b>(&mut self, pass: &'static str, module: &Module, bodies: impl Iterator<Item = (GlobalId, &'b Body)>) {
        let elapsed = self.last.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        match self.times.iter_mut().find(|(name, _)| *name == pass) {
            Some((_, total)) => *total += elapsed,
            None => self.times.push((pass, elapsed)),
        }
        if self.listed_passes.iter().any(|listed| listed == pass) {
            for (id, body) in bodies {
                let name = module.globals[id].name.escape_debug();
                // Writing to a string cannot fail.
                let _ = writeln!(self.listing, "; @{name} after {pass}\n{}", BodyDisplay { module, body });
            }
        }
        self.last = Some((pass, Instant::now()));
    }
}

impl Observer for Trace {
    fn after_pass(&mut self, pass: &'static str, module: &Module, function: GlobalId, body: &Body) {
        self.function.clear();
        self.function.push_str(&module.globals[function].name);
        self.record(pass, module, std::iter::once((function, body)));
    }
}
