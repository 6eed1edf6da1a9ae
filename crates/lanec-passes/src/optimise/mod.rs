//! The middle end, for IR that comes straight from a front end.
//!
//! [`whole_module`] inlines and marks the functions; the rest runs on legal IR, once stack objects are in registers.
//! A pass that changes control flow edits the body in place and leaves the tidying to the sweep in `simplify`.

mod conditions;
mod copies;
mod flatten;
mod hoist;
mod memory;
mod nest;
mod pair;
mod rounds;
mod simplify;
mod thread;
mod unroll;

use lanec_ir::*;

pub(crate) use self::pair::run as pair;
use self::unroll::Unroller;
use crate::inline::{self, Policy};
use crate::{Context, promote, sink, spaces};

/// How deep a nest of loops is unrolled, and how often one simpler branch may lead to the next.
const ROUNDS: usize = 6;

/// Inlines what is worth it, drops what is then unused, and asks [`lower`](crate::lower) to optimise the rest.
pub fn whole_module(module: &mut Module) {
    inline::run(module, Policy::Worthwhile);
    module.drop_unused();
    for id in module.globals.keys() {
        module.function_mut(id).into_iter().for_each(|function| function.flags |= FunctionFlags::UNOPTIMISED);
    }
}

pub(crate) fn run(cx: Context, body: &mut Body) -> Result<()> {
    memory::mark_unwritten_params(cx, body);
    simplify::run(cx, body)?;
    if body.block_count() > 1 {
        simplify_flow(cx, body)?;
        optimise_loops(cx, body)?;
    }
    // Forwarding and folding may have made more addresses constant.
    promote::run(cx, body)?;
    spaces::infer(cx, body)?;
    memory::remove_dead_stores(cx, body);
    Ok(())
}

fn simplify_flow(cx: Context, body: &mut Body) -> Result<()> {
    for _ in 0..ROUNDS {
        // Threading goes first, since a select hides the constants that it looks for.
        if !(thread::run(cx, body) || flatten::run(cx, body)) {
            break;
        }
        simplify::run(cx, body)?;
    }
    Ok(())
}

fn optimise_loops(cx: Context, body: &mut Body) -> Result<()> {
    if nest::Nest::new(body).loops.is_empty() {
        return Ok(());
    }
    // A step that is computed in the header would make a second counter of a rotated loop.
    sink::run(cx, body);
    if thread::rotate(cx, body) | hoist::run(cx, body, false) {
        simplify::run(cx, body)?;
    }
    let mut unroller = Unroller::new(body);
    for _ in 0..ROUNDS {
        if !unroller.unroll_fully(cx, body) {
            break;
        }
        simplify::run(cx, body)?;
        promote::run(cx, body)?;
        simplify_flow(cx, body)?;
    }
    if unroller.unroll_partly(cx, body) {
        simplify::run(cx, body)?;
    }
    if hoist::run(cx, body, true) {
        simplify::run(cx, body)?;
    }
    Ok(())
}

/// Roughly how many machine instructions a value takes.
fn cost(body: &Body, value: Value) -> usize {
    use Op::*;
    match body.op(value) {
        Phi | Result | Bitcast | Freeze | Bounded | Half | Jump => 0,
        PtrAdd if body.op(body.arg(value, 1)) == Const => 0,
        UDiv | SDiv | URem | SRem | Call => 20,
        FDiv | Sqrt | Math => 8,
        _ => 1,
    }
}

fn block_cost(body: &Body, block: Block) -> usize {
    body[block].insts.iter().map(|&value| cost(body, value)).sum()
}

/// Whether an instruction may run anywhere that its operands reach. No arithmetic traps on a GPU.
fn is_pure(cx: Context, inst: Inst) -> bool {
    inst.op != Op::Phi && !inst.op.is_terminator() && cx.module.effects(inst).is_empty()
}
