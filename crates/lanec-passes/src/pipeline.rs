//! The order of the passes.

use lanec_ir::{Body, Error, Form, Function, FunctionFlags, GlobalId, Module, Result, Types, verify_function};

use crate::{Target, combine, dead, legalise, merge, optimise, prepare, promote, provenance, sink, spaces};

/// When a multiplication and an addition may become one operation that rounds once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contraction {
    /// Never, not even for `llvm.fmuladd`.
    Off,
    /// Where the IR allows it.
    #[default]
    On,
    /// Everywhere.
    Fast,
}

/// The choices that the shared passes leave open.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without it, only what correct code needs is done. Lowering stays in registers either way.
    pub optimize: bool,
    pub contraction: Contraction,
}

/// Sees each function after each pass.
pub trait Observer {
    fn after_pass(&mut self, pass: &'static str, module: &Module, function: GlobalId, body: &Body);
}

/// Observes nothing.
impl Observer for () {
    fn after_pass(&mut self, _: &'static str, _: &Module, _: GlobalId, _: &Body) {}
}

/// All that a pass may read besides the body that it works on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module<'a>,
    pub id: GlobalId,
    pub function: &'a Function<'a>,
    pub target: &'a dyn Target,
    pub options: Options,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn types(&self) -> &'a Types {
        &self.module.types
    }
}

/// The names that an [`Observer`] hears, in order.
pub const PASSES: [&str; 8] =
    ["prepare", "legalise", "promote", "infer-spaces", "optimise", "merge-accesses", "combine", "sink"];

/// Turns a verified body into legal IR. Its blocks are numbered in an order fit for printing, and none is dead.
pub fn lower(cx: Context, mut body: Body, observer: &mut dyn Observer) -> Result<Body> {
    let [prepare, legalise, promote, infer_spaces, optimise, merge_accesses, combine, sink] = PASSES;
    let mut done = |pass: &'static str, body: &Body| {
        observer.after_pass(pass, cx.module, cx.id, body);
        if cfg!(debug_assertions) && pass != prepare {
            verify_function(cx.module, cx.function, body, Form::Legal)
                .map_err(|error| Error::new(format!("internal error: `{pass}` left invalid IR: {error}")))?;
        }
        Result::<()>::Ok(())
    };

    prepare::run(cx, &mut body);
    done(prepare, &body)?;
    body = legalise::run(cx, &body)?;
    dead::remove(cx, &mut body);
    done(legalise, &body)?;
    if cx.options.optimize {
        promote::run(cx, &mut body)?;
        done(promote, &body)?;
        spaces::infer(cx, &mut body)?;
        done(infer_spaces, &body)?;
        let is_raw = cx.function.flags.contains(FunctionFlags::UNOPTIMISED);
        if is_raw {
            optimise::run(cx, &mut body)?;
            done(optimise, &body)?;
        }
        let roots = provenance::Roots::new(&body);
        provenance::mark_invariant_loads(cx, &mut body, &roots);
        merge::run(cx, &mut body, &roots)?;
        if is_raw {
            optimise::pair(cx, &mut body)?;
        }
        done(merge_accesses, &body)?;
    }
    if cx.options.optimize || cx.target.splits_wide_integers() {
        body = combine::run(cx, &body)?;
        dead::remove(cx, &mut body);
        done(combine, &body)?;
    }
    if cx.options.optimize {
        sink::run(cx, &mut body);
        done(sink, &body)?;
    }
    Ok(body)
}
