//! Gives every temp a register, and turns the machine IR into [`Code`].
//!
//! One walk over the blocks colours, splits and spills. A temp has a place that may change from one instruction to the
//! next, and each edge gets the copies that make its two ends agree (Traub, Holloway and Smith's second-chance
//! binpacking, 1998, on SSA form). Temps that an operand or a phi wants together are steered there from their
//! definitions, so moves are rare; and as every temp is one register, moves can always make room.

mod affinity;
mod check;
mod copies;
mod edges;
mod file;
mod liveness;
mod lower;
mod operands;
mod place;
mod shorten;
mod spill;

use lanec_amd_isa::Cpu;
use lanec_ir::{EntityRef, Result};

use self::affinity::Affinity;
pub(crate) use self::file::registers_for_occupancy;
use self::file::{Budget, Location, Registers};
use self::liveness::{Graph, Liveness};
pub(crate) use self::liveness::{LiveIn, for_each_live_out, live_in};
use self::spill::Spills;
use crate::code::Code;
use crate::mir::{Block, Function, Limits, Temp};

/// What allocation makes of a block, before it is instructions.
#[derive(Clone, Copy, Debug)]
enum Step {
    /// The block's instruction at this index.
    Inst(u32),
    Move {
        to: Location,
        from: Location,
    },
    Swap(Location, Location),
    /// Makes a constant again, in place of reloading it.
    Remake(Location, Temp),
    /// The steps up to `Unmask` are for the lanes that the `Fork` at this index parks.
    Mask(u32),
    Unmask,
}

/// Where a block's live temps and then its phis are as it starts, for each graph.
type Entry = [Option<Vec<Location>>; 2];

struct Allocation {
    steps: Vec<Vec<Step>>,
    /// The register of each entry of [`Function::args`] that is not fixed.
    registers: Vec<Location>,
    entries: Vec<Entry>,
    /// Every register that anything was put in.
    used: Registers,
    budget: Budget,
    spills: Spills,
}

pub(crate) fn run(cpu: &Cpu, function: &mut Function, limits: &Limits) -> Result<Code> {
    let live = Liveness::new(function);
    let mut affinity = Affinity::new(function);
    // The VGPRs that hold spilled scalars must be set aside beforehand, so a function that needs some goes twice.
    let (mut lane_registers, most_lane_registers) = (0, usize::from(limits.vectors / 8).clamp(1, 32));
    loop {
        let budget = Budget::new(cpu, function, limits, &live, lane_registers)?;
        let allocation = Allocator::new(function, &live, &mut affinity, budget).run()?;
        let needed = allocation.spills.scalar_slots().div_ceil(function.isa.lanes()).min(most_lane_registers);
        if needed <= lane_registers {
            if cfg!(debug_assertions) {
                check::verify(function, &live, &allocation)?;
            }
            return Ok(lower::run(function, limits, &allocation));
        }
        lane_registers = needed;
        affinity = Affinity::new(function);
    }
}

struct Allocator<'a> {
    function: &'a Function,
    live: &'a Liveness,
    affinity: &'a mut Affinity,
    out: Allocation,
    block: Block,
    /// The number of the instruction in the whole function.
    position: u32,
    /// Where each live temp is; nowhere if it is only in its spill slot.
    homes: Vec<Location>,
    owners: [Temp; Location::REGISTERS],
    free: Registers,
    /// The registers that the current instruction has settled on.
    locked: Registers,
    /// Where the temps that the current instruction moves were before.
    moved: Vec<(Temp, Location)>,
}

impl<'a> Allocator<'a> {
    fn new(function: &'a Function, live: &'a Liveness, affinity: &'a mut Affinity, budget: Budget) -> Self {
        let out = Allocation {
            steps: function.blocks.values().map(|block| Vec::with_capacity(block.insts.len())).collect(),
            registers: vec![Location::NOWHERE; function.args.len()],
            entries: vec![[None, None]; function.blocks.len()],
            used: Registers::NONE,
            spills: Spills::new(function),
            budget,
        };
        Self {
            function,
            live,
            affinity,
            out,
            block: Block::new(0),
            position: 0,
            homes: vec![Location::NOWHERE; function.banks.len()],
            owners: [Temp::new(0); Location::REGISTERS],
            free: Registers::NONE,
            locked: Registers::NONE,
            moved: Vec::new(),
        }
    }

    fn run(mut self) -> Result<Allocation> {
        for (id, block) in &self.function.blocks {
            (self.block, self.position) = (id, self.live.starts[id.index()]);
            self.enter();
            for index in 0..block.insts.len() {
                self.position += 1;
                self.instruction(index).map_err(|error| error.at(block.insts[index].origin.offset))?;
            }
            Graph::BOTH.into_iter().for_each(|graph| self.leave(graph));
        }
        self.out.spills.insert_stores(&mut self.out.steps);
        Ok(self.out)
    }

    #[inline]
    fn step(&mut self, step: Step) {
        self.out.steps[self.block.index()].push(step);
    }

    #[inline]
    fn occupy(&mut self, temp: Temp, register: Location) {
        (self.homes[temp.index()], self.owners[register.index()]) = (register, temp);
        self.free.remove(register);
        self.out.used.insert(register);
    }

    #[inline]
    fn release(&mut self, temp: Temp) {
        let home = std::mem::replace(&mut self.homes[temp.index()], Location::NOWHERE);
        if home != Location::NOWHERE {
            self.free.insert(home);
        }
    }
}
