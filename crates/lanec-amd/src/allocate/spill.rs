//! Spill slots, and how soon a temp is needed again.
//!
//! A spilled temp is stored once, straight after its definition, so its slot is right wherever it is live and leaving
//! a register costs nothing more. A constant is made again instead. Slots are shared by temps that are never live
//! between the same two positions.

use lanec_amd_isa::{Form, Op as Isa};
use lanec_ir::EntityRef;

use super::file::Location;
use super::liveness::{Graph, Liveness, for_each_live_out};
use super::{Allocator, Step};
use crate::mir::{Bank, Block, Flags, Function, Inst, Temp};

/// Where a temp was put first: after how many of a block's steps, and in which register.
#[derive(Clone, Copy)]
struct Definition {
    block: Block,
    steps: u32,
    register: Location,
}

/// What only a function that spills needs to know.
struct Lifetimes {
    /// The positions of temp `t`'s uses are `uses[starts[t]..starts[t + 1]]`.
    starts: Vec<u32>,
    uses: Vec<u32>,
    /// The first and last position at which each temp's slot may be written or read.
    extents: Vec<(u32, u32)>,
    /// The instruction that makes each constant.
    constants: Vec<Option<Inst>>,
    /// The positions of the innermost loop around each block.
    loops: Vec<(u32, u32)>,
}

pub(super) struct Spills {
    definitions: Vec<Definition>,
    slots: Vec<Location>,
    /// For each scalar slot and each vector slot, the last position at which it is in use.
    busy_until: [Vec<u32>; 2],
    lifetimes: Option<Lifetimes>,
}

impl Spills {
    pub fn new(function: &Function) -> Self {
        let undefined = Definition { block: Block::new(0), steps: 0, register: Location::NOWHERE };
        Self {
            definitions: vec![undefined; function.banks.len()],
            slots: Vec::new(),
            busy_until: Default::default(),
            lifetimes: None,
        }
    }

    #[inline]
    pub fn note_definition(&mut self, temp: Temp, block: Block, steps: usize, register: Location) {
        self.definitions[temp.index()] = Definition { block, steps: steps as u32, register };
    }

    pub fn scalar_slots(&self) -> usize {
        self.busy_until[0].len()
    }

    pub fn vector_slots(&self) -> usize {
        self.busy_until[1].len()
    }

    pub fn slot(&self, temp: Temp) -> Option<Location> {
        self.slots.get(temp.index()).copied().filter(|&slot| slot != Location::NOWHERE)
    }

    pub fn constant(&self, temp: Temp) -> Option<&Inst> {
        self.lifetimes.as_ref()?.constants[temp.index()].as_ref()
    }

    /// A slot that is free from one position to another.
    pub fn new_slot(&mut self, is_scalar: bool, (start, end): (u32, u32)) -> Location {
        // Looking only at the latest keeps this linear.
        const REACH: usize = 256;
        let slots = &mut self.busy_until[usize::from(!is_scalar)];
        let number = (slots.len().saturating_sub(REACH)..slots.len())
            .find(|&number| slots[number] < start)
            .unwrap_or(slots.len());
        slots.resize(slots.len().max(number + 1), 0);
        slots[number] = end;
        Location::slot(is_scalar, number)
    }

    pub fn insert_stores(&self, steps: &mut [Vec<Step>]) {
        let stored = self
            .slots
            .iter()
            .zip(&self.definitions)
            .filter(|(slot, definition)| ![**slot, definition.register].contains(&Location::NOWHERE));
        let mut stores: Vec<_> =
            stored.map(|(&to, definition)| (definition.block, definition.steps, to, definition.register)).collect();
        stores.sort_unstable();
        for stores in stores.chunk_by(|x, y| x.0 == y.0) {
            let (block, mut done) = (&mut steps[stores[0].0.index()], 0);
            let old = std::mem::take(block);
            for &(_, after, to, from) in stores {
                block.extend_from_slice(&old[std::mem::replace(&mut done, after as usize)..after as usize]);
                block.push(Step::Move { to, from });
            }
            block.extend_from_slice(&old[done..]);
        }
    }
}

impl Lifetimes {
    fn new(function: &Function, live: &Liveness) -> Self {
        let count = function.banks.len();
        let (mut extents, mut constants, mut uses) = (vec![(u32::MAX, 0); count], vec![None; count], Vec::new());
        let mut touch = |temp: Temp, position: u32| {
            let (start, end) = &mut extents[temp.index()];
            (*start, *end) = (position.min(*start), position.max(*end));
        };
        let (mut loops, mut open) = (Vec::new(), Vec::<(u32, u32)>::new());
        for (id, block) in &function.blocks {
            let (start, end) = (live.starts[id.index()], live.starts[id.index() + 1] - 1);
            open.retain(|&(_, last)| last >= start);
            open.extend(
                block
                    .linear_predecessors
                    .iter()
                    .filter(|&&from| from >= id)
                    .map(|latch| (start, live.starts[latch.index() + 1] - 1)),
            );
            loops.push(open.last().copied().unwrap_or((0, 0)));
            block.phis.iter().for_each(|phi| touch(phi.result, start));
            for (position, inst) in (start + 1..).zip(&block.insts) {
                function.args[inst.definitions().start..inst.uses().end]
                    .iter()
                    .filter_map(|arg| arg.temp())
                    .for_each(|temp| touch(temp, position));
                uses.extend(function.args[inst.uses()].iter().filter_map(|arg| Some((arg.temp()?, position))));
                let is_move = matches!(inst.op(), Some(Isa::SMovB32 | Isa::VMovB32))
                    && inst.form != Form::Dpp
                    && inst.flags == Flags::empty();
                if is_move
                    && function.args[inst.uses().start].as_fixed().is_some_and(|source| !source.is_register())
                    && let Some(temp) = function.args[inst.definitions().start].temp()
                {
                    constants[temp.index()] = Some(*inst);
                }
            }
            for_each_live_out(function, &live.live_in, id, |temp| touch(temp, end));
            for graph in Graph::BOTH {
                for (phi, operand) in
                    graph.successors(block).iter().flat_map(|&to| graph.phi_operands(function, id, to))
                {
                    touch(phi, end);
                    uses.extend(operand.map(|temp| (temp, end)));
                }
            }
        }
        uses.sort_unstable();
        let starts = (0..=count).map(|temp| uses.partition_point(|entry| entry.0.index() < temp) as u32).collect();
        Self { starts, uses: uses.into_iter().map(|(_, position)| position).collect(), extents, constants, loops }
    }
}

impl Allocator<'_> {
    fn lifetimes(&mut self) -> &Lifetimes {
        self.out.spills.lifetimes.get_or_insert_with(|| Lifetimes::new(self.function, self.live))
    }

    /// About how many instructions from here a temp is next used. What is not used before the loop ends is far away,
    /// and a constant seems further than it is, being cheap to get back.
    pub(super) fn distance_to_use(&mut self, temp: Temp) -> u32 {
        self.distance_from(temp, self.block, self.position)
    }

    pub(super) fn distance_from(&mut self, temp: Temp, block: Block, position: u32) -> u32 {
        const BEYOND_THE_LOOP: u32 = 1 << 16;
        let lifetimes = self.lifetimes();
        let uses =
            &lifetimes.uses[lifetimes.starts[temp.index()] as usize..lifetimes.starts[temp.index() + 1] as usize];
        let from = |position| uses.get(uses.partition_point(|&at| at < position)).copied();
        let (start, end) = lifetimes.loops[block.index()];
        let distance = match (from(position), from(start).filter(|&at| at < position && end != 0)) {
            (Some(next), _) if next <= end || end == 0 => next - position,
            (_, Some(again)) if lifetimes.extents[temp.index()].0 < start => end - position + again - start,
            (next, _) => BEYOND_THE_LOOP + next.map_or(0, |next| next - position),
        };
        if lifetimes.constants[temp.index()].is_some() { distance.saturating_mul(8) } else { distance }
    }

    /// Sees to it that a temp can be had again without its register.
    pub(super) fn spill(&mut self, temp: Temp) {
        if self.lifetimes().constants[temp.index()].is_none() && self.out.spills.slot(temp).is_none() {
            let extent = self.lifetimes().extents[temp.index()];
            let slot = self.out.spills.new_slot(self.function.banks[temp] == Bank::Scalar, extent);
            self.out.spills.slots.resize(self.function.banks.len(), Location::NOWHERE);
            self.out.spills.slots[temp.index()] = slot;
        }
    }
}
