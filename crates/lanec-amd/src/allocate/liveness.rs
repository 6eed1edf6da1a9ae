//! Which temps are live where: scalars along linear edges, and vectors along logical ones.
//!
//! Each temp is followed back from its uses to its definition, so the work is the size of the answer.

use lanec_amd_isa::{Form, Slot};
use lanec_ir::EntityRef;

use crate::mir::{Arg, Bank, Block, BlockData, Flags, Function, Inst, Opcode, Phi, Place, Pseudo, Temp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Graph {
    Linear,
    Logical,
}

impl Graph {
    pub const BOTH: [Self; 2] = [Self::Linear, Self::Logical];

    #[inline]
    pub fn of(function: &Function, temp: Temp) -> Self {
        if function.banks[temp] == Bank::Scalar { Self::Linear } else { Self::Logical }
    }

    pub fn predecessors(self, block: &BlockData) -> &[Block] {
        if self == Self::Linear { &block.linear_predecessors } else { &block.logical_predecessors }
    }

    pub fn successors(self, block: &BlockData) -> &[Block] {
        if self == Self::Linear { block.exit.successors() } else { &block.logical_successors }
    }

    pub fn phis(self, function: &Function, block: Block) -> impl Iterator<Item = &Phi> + Clone {
        function.blocks[block].phis.iter().filter(move |phi| Self::of(function, phi.result) == self)
    }

    /// Each phi of `to`, with its operand for the edge from `from`.
    pub fn phi_operands(
        self,
        function: &Function,
        from: Block,
        to: Block,
    ) -> impl Iterator<Item = (Temp, Option<Temp>)> {
        let has_phis = !function.blocks[to].phis.is_empty();
        let edge =
            self.predecessors(&function.blocks[to]).iter().position(|&other| !has_phis || other == from).unwrap_or(0);
        self.phis(function, to).map(move |phi| (phi.result, phi.operands[edge].temp()))
    }
}

/// By block and graph: what is live at the start, phis apart.
pub(crate) type LiveIn = Vec<[Vec<Temp>; 2]>;

pub(super) struct Liveness {
    pub live_in: LiveIn,
    /// By entry of [`Function::args`]: a use after which the temp is dead, or a definition that nothing uses.
    pub is_last: Vec<bool>,
    /// By block and graph: the most temps that are live at once.
    pub pressure: Vec<[u32; 2]>,
    pub crosses_call: Vec<bool>,
    /// The position of each block's start, and then of the function's end. Instructions take those between.
    pub starts: Vec<u32>,
}

pub(crate) fn live_in(function: &Function) -> LiveIn {
    let mut definitions = vec![Block::new(0); function.banks.len()];
    let mut uses: Vec<(Temp, Block)> = Vec::new();
    for (id, block) in &function.blocks {
        for phi in &block.phis {
            definitions[phi.result.index()] = id;
            let edges = phi.operands.iter().zip(Graph::of(function, phi.result).predecessors(block));
            uses.extend(edges.filter_map(|(operand, &from)| Some((operand.temp()?, from))));
        }
        for inst in &block.insts {
            let read = function.args[inst.uses()].iter().filter_map(|arg| arg.temp());
            uses.extend(read.filter(|temp| definitions[temp.index()] != id).map(|temp| (temp, id)));
            function.args[inst.definitions()]
                .iter()
                .filter_map(|arg| arg.temp())
                .for_each(|temp| definitions[temp.index()] = id);
        }
    }
    uses.sort_unstable();
    let mut live_in = vec![[Vec::new(), Vec::new()]; function.blocks.len()];
    let mut pending = Vec::new();
    for (temp, block) in uses {
        let graph = Graph::of(function, temp);
        pending.push(block);
        while let Some(block) = pending.pop() {
            let live = &mut live_in[block.index()][graph as usize];
            if block != definitions[temp.index()] && live.last() != Some(&temp) {
                live.push(temp);
                pending.extend_from_slice(graph.predecessors(&function.blocks[block]));
            }
        }
    }
    live_in
}

/// Visits what is live at the end of a block, some of it more than once.
pub(crate) fn for_each_live_out(function: &Function, live_in: &LiveIn, block: Block, mut visit: impl FnMut(Temp)) {
    for graph in Graph::BOTH {
        for &to in graph.successors(&function.blocks[block]) {
            live_in[to.index()][graph as usize].iter().copied().for_each(&mut visit);
            graph.phi_operands(function, block, to).filter_map(|(_, operand)| operand).for_each(&mut visit);
        }
    }
}

/// The temps that are live at one point of a walk backwards.
struct Live {
    /// The block, plus one, in whose walk each temp is live.
    marks: Vec<u32>,
    mark: u32,
    counts: [u32; 2],
    /// Every temp that has been live in this block.
    seen: Vec<Temp>,
}

impl Live {
    #[inline]
    fn has(&self, temp: Temp) -> bool {
        self.marks.get(temp.index()) == Some(&self.mark)
    }

    #[inline]
    fn set(&mut self, function: &Function, temp: Temp, is_live: bool) {
        if self.has(temp) != is_live {
            self.marks[temp.index()] = if is_live { self.mark } else { 0 };
            let count = &mut self.counts[Graph::of(function, temp) as usize];
            *count = if is_live { *count + 1 } else { *count - 1 };
            self.seen.extend(is_live.then_some(temp));
        }
    }
}

impl Liveness {
    /// Also copies each operand that its instruction would need in two places, or would overwrite while it is live.
    /// After that, moving temps about is enough to meet every constraint.
    pub fn new(function: &mut Function) -> Self {
        let mut liveness = Self {
            live_in: live_in(function),
            is_last: vec![false; function.args.len()],
            pressure: Vec::with_capacity(function.blocks.len()),
            crosses_call: vec![false; function.banks.len()],
            starts: vec![0],
        };
        let mut live = Live { marks: vec![0; function.banks.len()], mark: 0, counts: [0; 2], seen: Vec::new() };
        for id in function.blocks.keys() {
            (live.mark, live.counts) = (id.as_u32() + 1, [0; 2]);
            live.seen.clear();
            for_each_live_out(function, &liveness.live_in, id, |temp| live.set(function, temp, true));
            let mut pressure = live.counts;
            let (mut rest, mut done) = (std::mem::take(&mut function.blocks[id].insts), Vec::new());
            done.reserve_exact(rest.len());
            while let Some(inst) = rest.pop() {
                if isolate(function, &inst, &live, &mut rest) {
                    live.marks.resize(function.banks.len(), 0);
                    liveness.crosses_call.resize(function.banks.len(), false);
                    liveness.is_last.resize(function.args.len(), false);
                }
                liveness.step_over(function, &inst, &mut live, &mut pressure);
                done.push(inst);
            }
            done.reverse();
            liveness.starts.push(liveness.starts[id.index()] + done.len() as u32 + 2);
            liveness.pressure.push(pressure);
            function.blocks[id].insts = done;
        }
        liveness
    }

    #[inline]
    fn step_over(&mut self, function: &Function, inst: &Inst, live: &mut Live, pressure: &mut [u32; 2]) {
        let temps = |range: std::ops::Range<usize>| range.filter_map(|at| Some((at, function.args[at].temp()?)));
        for (at, temp) in temps(inst.definitions()) {
            self.is_last[at] = !live.has(temp);
            live.set(function, temp, true);
        }
        *pressure = [0, 1].map(|graph| pressure[graph].max(live.counts[graph]));
        temps(inst.definitions()).for_each(|(_, temp)| live.set(function, temp, false));
        if inst.opcode == Opcode::Pseudo(Pseudo::Pinned) && !function.pinned[inst.imm as usize].clobbers.is_empty() {
            let mut seen = std::mem::take(&mut live.seen);
            seen.drain(..).filter(|&temp| live.has(temp)).for_each(|temp| self.crosses_call[temp.index()] = true);
        }
        temps(inst.uses()).for_each(|(at, temp)| self.is_last[at] = !live.has(temp));
        temps(inst.uses()).for_each(|(_, temp)| live.set(function, temp, true));
        *pressure = [0, 1].map(|graph| pressure[graph].max(live.counts[graph]));
    }
}

/// Pushes on `before` the copies that an instruction needs of its operands, and tells whether there were any.
#[inline]
fn isolate(function: &mut Function, inst: &Inst, live: &Live, before: &mut Vec<Inst>) -> bool {
    let (uses, count) = (inst.uses(), before.len());
    let mut copy = |function: &mut Function, at: usize| {
        let Some(temp) = function.args[at].temp() else { return };
        let own = Arg::from(function.banks.push(function.banks[temp]));
        let copy = Inst::new(Opcode::Pseudo(Pseudo::Copy), Form::Plain, inst.origin);
        before.push(function.with_operands(copy, [&[own], &[], &[temp.into()], &[], &[], &[]]));
        function.args[at] = own;
    };
    let is_shared = |function: &Function, at: usize| {
        uses.clone().any(|other| other != at && function.args[other] == function.args[at])
    };
    let is_needed_later = |function: &Function, at: usize| function.args[at].temp().is_some_and(|temp| live.has(temp));

    if inst.opcode == Opcode::Pseudo(Pseudo::Pinned) {
        let mut at = uses.start;
        for constraint in function.pinned[inst.imm as usize].operands.clone() {
            let is_taken = !matches!(constraint.place, Place::Anywhere { .. });
            for _ in 0..constraint.dwords {
                if is_shared(function, at) || is_taken && is_needed_later(function, at) {
                    copy(function, at);
                }
                at += 1;
            }
        }
        return before.len() > count;
    }
    for at in inst.flags.contains(Flags::TIED).then(|| inst.slot(inst.tied_slot())).into_iter().flatten() {
        if is_needed_later(function, at) || is_shared(function, at) {
            copy(function, at);
        }
    }
    let runs = Slot::SOURCES.map(|slot| inst.slot(slot));
    for (position, run) in runs.iter().enumerate().filter(|(_, run)| run.len() > 1) {
        for earlier in runs[..position].iter().filter(|earlier| earlier.len() > 1) {
            if function.args[run.clone()] != function.args[earlier.clone()] {
                for at in run.clone() {
                    if function.args[earlier.clone()].contains(&function.args[at]) {
                        copy(function, at);
                    }
                }
            }
        }
    }
    before.len() > count
}
