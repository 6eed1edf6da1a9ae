//! Orders each block's instructions, first for few registers and then for little waiting.
//!
//! The first step puts off whatever makes more values live until it is needed. The registers that this order takes
//! decide how many waves fit. The second step issues loads early and fills their latency, with the registers that are
//! to be had without losing a wave. It looks a bounded way ahead, so both are linear.

mod graph;
mod list;
mod pair;
mod pressure;

use lanec_amd_isa::Cpu;
use lanec_ir::EntityRef;

use self::graph::Graph;
use self::pressure::Pressure;
use crate::allocate::{live_in, registers_for_occupancy};
use crate::mir::{Function, Limits};

/// What allocation loses to alignment and to runs of registers.
const SLACK: u32 = 2;

pub(crate) fn run(cpu: &Cpu, function: &mut Function, limits: &Limits) {
    pair::lds_accesses(function);
    let live_in = live_in(function);
    let (mut graph, mut pressure) = (Graph::new(function), Pressure::new(function));
    let (mut most, mut demands) = (0, vec![Vec::new(); function.blocks.len()]);
    for id in function.blocks.keys() {
        if !function.blocks[id].insts.is_empty() {
            graph.build(function, id);
            pressure.start(function, &live_in, id);
            let (order, demand) = list::frugal(function, id, &graph, &mut pressure);
            (most, demands[id.index()]) = (most.max(pressure.peak), demand);
            graph.apply(function, id, &order);
        }
    }
    let vectors = registers_for_occupancy(cpu, function.isa, most + SLACK).min(limits.vectors.into());
    // Only VGPRs can hold what arithmetic is waiting for.
    let vectors = if most + SLACK <= 256 { vectors.min(256) } else { vectors };
    let room = [u32::from(limits.scalars) * 3 / 4, vectors.saturating_sub(SLACK + vectors / 16)];
    for (id, demand) in function.blocks.keys().zip(demands) {
        if demand.len() > 2 {
            graph.build(function, id);
            pressure.start(function, &live_in, id);
            let order = list::prompt(function, id, &graph, &mut pressure, demand, room);
            graph.apply(function, id, &order);
        }
    }
}
