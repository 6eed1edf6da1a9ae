//! Removes the instructions and phis whose results nothing reads.

use lanec_ir::EntityRef;

use crate::mir::{Exit, Flags, Function, Inst, Temp, Test};

struct Liveness {
    is_read: Vec<bool>,
    /// Whether a temp became live after its definition was passed.
    is_behind: bool,
}

impl Liveness {
    fn is_needed(&self, function: &Function, inst: &Inst) -> bool {
        let mut results = function.args[inst.definitions()].iter().filter_map(|arg| arg.temp());
        inst.flags.contains(Flags::HAS_EFFECTS) || results.any(|temp| self.is_read[temp.index()])
    }

    fn read(&mut self, temp: Temp) -> bool {
        !std::mem::replace(&mut self.is_read[temp.index()], true)
    }
}

pub(super) fn remove(function: &mut Function) {
    let mut liveness = Liveness { is_read: vec![false; function.banks.len()], is_behind: true };
    let mut keep = Vec::new();
    // A pass backwards finds all but what goes round a loop.
    while std::mem::take(&mut liveness.is_behind) {
        keep.clear();
        for (id, block) in function.blocks.iter().rev() {
            // Whatever sets SCC is selected just before what reads it.
            let mut sets_needed_scc = matches!(block.exit, Exit::Branch(Test::Scc, _));
            for inst in block.insts.iter().rev() {
                let is_needed = sets_needed_scc || liveness.is_needed(function, inst);
                if is_needed {
                    function.args[inst.uses()]
                        .iter()
                        .filter_map(|arg| arg.temp())
                        .for_each(|temp| _ = liveness.read(temp));
                }
                sets_needed_scc = is_needed && inst.flags.contains(Flags::READS_SCC);
                keep.push(is_needed);
            }
            let is_header = block.linear_predecessors.last().is_some_and(|&from| from >= id);
            for phi in &block.phis {
                if liveness.is_read[phi.result.index()] {
                    for (position, temp) in
                        phi.operands.iter().enumerate().filter_map(|(at, arg)| Some((at, arg.temp()?)))
                    {
                        liveness.is_behind |= liveness.read(temp) && is_header && position == 1;
                    }
                }
            }
        }
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|_| keep.pop().unwrap_or(true));
        block.phis.retain(|phi| liveness.is_read[phi.result.index()]);
    }
}
