//! Decides how a wave gets its lanes through any control flow.
//!
//! The blocks are put in one order, and the wave always runs the earliest block for which some lane is waiting. A lane
//! that branches further on is *parked* in a mask for its target (after Wahlster and Hähnle, "Implementing SPMD
//! control flow in LLVM using reconverging CFGs", 2019). No block is duplicated and uniform branches stay branches.
//! Which values are uniform and which lanes get parked depend on each other, so they are found together.

mod irreducible;
mod normalise;
mod order;
mod plan;
mod waterfall;

use lanec_ir::{Body, Cfg, Dominators, Loops};
use lanec_passes::Context;

pub(crate) use self::plan::{Plan, Route, Targets};

/// Gives a legal body the shape that selection needs, and plans its execution.
pub(crate) fn run(cx: Context, body: &mut Body) -> Plan {
    normalise::lower_switches(body);
    let exit = normalise::unify_exits(body);
    irreducible::add_dispatch_headers(body);
    normalise::simplify_loops(body, exit);
    let mut current = plan(cx, body);
    // A new loop's results are divergent, which they were before: its instruction had a divergent operand.
    if waterfall::add_loops(cx, body, &current) {
        current = plan(cx, body);
    }
    current
}

fn plan(cx: Context, body: &Body) -> Plan {
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let loops = Loops::new(body, &cfg, &dominators);
    let order = order::with_contiguous_loops(&dominators, &loops);
    Plan::new(cx, body, cfg, loops, order)
}
