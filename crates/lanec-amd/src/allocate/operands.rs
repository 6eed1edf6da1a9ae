//! One instruction: brings its operands to where it can read them, and finds room for its results.

use std::ops::Range;

use lanec_amd_isa::{Format, Isa, Operand, Slot, Type as Kind};
use lanec_ir::{EntityRef, Result};
use smallvec::SmallVec;

use super::file::{Location, Registers};
use super::{Allocator, Step};
use crate::mir::{Bank, Flags, Function, Inst, Opcode, Place, Pseudo, Temp};

/// What the first register of a run must be a multiple of.
#[inline]
pub(super) fn alignment(isa: Isa, bank: Bank, count: usize) -> u32 {
    match (bank, count) {
        (_, 1) => 1,
        (Bank::Scalar, 2) => 2,
        (Bank::Scalar, _) => 4,
        _ => 1 + u32::from(isa.generation.is_cdna()),
    }
}

/// Visits each run of an instruction's results, or of its operands, as a range of [`Function::args`].
#[inline]
pub(super) fn for_each_run(
    function: &Function,
    inst: &Inst,
    results: bool,
    mut visit: impl FnMut(Range<usize>, Place),
) {
    if inst.opcode == Opcode::Pseudo(Pseudo::Pinned) {
        let pinned = &function.pinned[inst.imm as usize];
        let (mut start, constraints) =
            if results { (inst.definitions().start, &pinned.results) } else { (inst.uses().start, &pinned.operands) };
        for constraint in constraints {
            visit(start..start + usize::from(constraint.dwords), constraint.place);
            start += usize::from(constraint.dwords);
        }
        return;
    }
    for &slot in if results { &Slot::DESTINATIONS[..] } else { &Slot::SOURCES[..] } {
        let run = inst.slot(slot);
        if !run.is_empty() && function.args[run.start].as_fixed().is_none() {
            visit(
                run,
                match slot {
                    Slot::Src3 if inst.flags.contains(Flags::READS_VCC) => Place::At(Operand::VCC),
                    _ if !results && inst.flags.contains(Flags::TIED) && slot == inst.tied_slot() => Place::Tied(0),
                    _ => Place::Anywhere { early_clobber: inst.flags.contains(Flags::EARLY_CLOBBER) },
                },
            );
        }
    }
}

/// Some dwords that must lie side by side.
#[derive(Clone)]
pub(super) struct Run {
    pub args: Range<usize>,
    /// The first that is a temp, and its position.
    pub lead: (Temp, usize),
    pub allowed: Registers,
    pub align: u32,
    pub place: Place,
}

type Runs = SmallVec<[Run; 3]>;

impl Allocator<'_> {
    /// Whether an operand may be in AGPRs: that of a matrix instruction, or all the data of a memory access.
    fn takes_accumulators(inst: &Inst, run: &Range<usize>) -> bool {
        match inst.op().map(|op| op.format()) {
            Some(Format::Mfma) => true,
            Some(format) if format.is_vector_memory() || format == Format::Ds => {
                let data = [Slot::Dst0, Slot::Src1].map(|slot| inst.slot(slot).len());
                let has_second = format == Format::Ds && !inst.slot(Slot::Src2).is_empty();
                *run != inst.slot(Slot::Src0) && data.contains(&0) && !has_second
            }
            _ => inst.opcode == Opcode::Pseudo(Pseudo::Copy),
        }
    }

    /// The registers that a temp may be put in where nothing more is asked of it.
    pub(super) fn file_for(&self, temp: Temp, takes_accumulators: bool) -> Registers {
        let budget = &self.out.budget;
        match self.function.banks[temp] {
            Bank::Scalar => budget.scalars,
            Bank::Accumulator => budget.accumulators,
            Bank::Vector if takes_accumulators && budget.needs_accumulators => budget.vectors | budget.accumulators,
            Bank::Vector => budget.vectors,
        }
    }

    fn runs(&self, inst: &Inst, results: bool) -> Runs {
        let (function, mut runs) = (self.function, Runs::new());
        for_each_run(function, inst, results, |args, place| {
            let Some(lead) = args.clone().find_map(|at| Some((function.args[at].temp()?, at - args.start))) else {
                return;
            };
            let (allowed, align) = match place {
                Place::At(first) => (Registers::runs(&[(first, args.len() as u16)]), 1),
                _ => {
                    let is_widened = inst.opcode == Opcode::Pseudo(Pseudo::Copy)
                        && function.args[inst.uses().start]
                            .temp()
                            .is_some_and(|source| function.banks[source] == Bank::Scalar);
                    let file = self.file_for(
                        lead.0,
                        self.out.budget.needs_accumulators && !is_widened && Self::takes_accumulators(inst, &args),
                    );
                    (file, alignment(function.isa, function.banks[lead.0], args.len()))
                }
            };
            runs.push(Run { args, lead, allowed, align, place });
        });
        runs
    }

    /// The first register of a run whose temps already lie as they must.
    #[inline]
    fn in_place(&self, run: &Run) -> Option<Location> {
        let first = Location(self.homes[run.lead.0.index()].0.wrapping_sub(run.lead.1 as u32));
        let is_there = |(at, index): (usize, usize)| {
            self.function.args[index].temp().is_none_or(|temp| self.homes[temp.index()] == first.plus(at))
        };
        let is_mask = first == Location::VCC
            && self.function.banks[run.lead.0] == Bank::Scalar
            && run.args.len() <= 1 + usize::from(self.function.isa.wave64);
        let is_allowed =
            run.allowed.contains_run(first, run.args.len()) || is_mask && !matches!(run.place, Place::At(_));
        // What a tied run leaves undefined is overwritten all the same.
        let is_clear = |(at, index): (usize, usize)| {
            self.function.args[index].temp().is_some() || self.free.contains(first.plus(at))
        };
        let is_clear = !matches!(run.place, Place::Tied(_)) || run.args.clone().enumerate().all(is_clear);
        (first.0.is_multiple_of(run.align) && is_allowed && is_clear && run.args.clone().enumerate().all(is_there))
            .then_some(first)
    }

    #[inline]
    fn settle(&mut self, run: &Run, first: Location) {
        for (at, index) in run.args.clone().enumerate() {
            self.out.registers[index] = first.plus(at);
            self.locked.insert(first.plus(at));
            self.out.used.insert(first.plus(at));
        }
    }

    /// Places the operands: those that have no choice, then the longest. If what is already in place leaves no room
    /// for the others, it all starts again and packs them from the bottom.
    fn place_operands(&mut self, runs: &mut Runs, kept_clear: Registers) -> Result<()> {
        self.locked = kept_clear;
        let places: SmallVec<[Option<Location>; 3]> = runs.iter().map(|run| self.in_place(run)).collect();
        if kept_clear == Registers::NONE && places.iter().all(Option::is_some) {
            runs.iter().zip(places).for_each(|(run, first)| self.settle(run, first.unwrap_or(Location::NOWHERE)));
            return Ok(());
        }
        runs.sort_by_key(|run| (!matches!(run.place, Place::At(_)), std::cmp::Reverse(run.args.len())));
        for packs in [false, true] {
            self.locked = Registers::NONE;
            let mut unplaced = runs.iter().filter(|run| {
                let is_pinned = matches!(run.place, Place::At(_));
                if !is_pinned {
                    self.locked = self.locked | kept_clear;
                }
                let is_repeated = self.locked.contains(self.homes[run.lead.0.index()])
                    && !kept_clear.contains(self.homes[run.lead.0.index()]);
                let stays = self
                    .in_place(run)
                    .filter(|&first| is_pinned || is_repeated || !packs && !kept_clear.contains(first));
                stays.or_else(|| self.gather(run, packs)).map(|first| self.settle(run, first)).is_none()
            });
            if unplaced.next().is_none() {
                self.locked = self.locked | kept_clear;
                return Ok(());
            }
        }
        Err(self.shortage())
    }

    pub(super) fn instruction(&mut self, index: usize) -> Result<()> {
        let function = self.function;
        let inst = &function.blocks[self.block].insts[index];
        let (mut operands, results) = (self.runs(inst, false), self.runs(inst, true));
        let pinned = (inst.opcode == Opcode::Pseudo(Pseudo::Pinned)).then(|| &function.pinned[inst.imm as usize]);
        let fixed_results = results
            .iter()
            .filter(|run| matches!(run.place, Place::At(_)))
            .fold(Registers::NONE, |set, run| set | run.allowed);
        let overwritten = pinned.map_or(Registers::NONE, |pinned| Registers::runs(&pinned.clobbers) | fixed_results);
        let is_call = pinned.is_some_and(|pinned| !matches!(pinned.kind, crate::mir::PinnedKind::InlineAsm(_)));
        let is_anywhere = |run: &Run| !matches!(run.place, Place::At(_));
        // A call's own address may be in a register that the callee overwrites, but not in one that its arguments take.
        let kept_clear = if is_call || !operands.iter().any(is_anywhere) { Registers::NONE } else { overwritten };
        self.place_operands(&mut operands, kept_clear)?;

        let mut dying = Registers::NONE;
        for at in inst.uses().filter(|&at| self.live.is_last[at] || function.args[at] == crate::mir::Arg::UNDEFINED) {
            let register = self.out.registers[at];
            if register != Location::NOWHERE && (self.live.is_last[at] || self.free.contains(register)) {
                dying.insert(register);
            }
        }
        if pinned.is_some() {
            // An operand that outlives its register must get there before it is copied out again.
            if self.locked & overwritten & !dying & !self.free != Registers::NONE {
                self.flush_moves();
            }
            self.evacuate(overwritten & !dying, overwritten);
            self.locked = self.locked | overwritten;
        }

        let mut places = SmallVec::<[Location; 2]>::new();
        for (number, run) in results.iter().enumerate() {
            let tie = operands.iter().find(|operand| operand.place == Place::Tied(number as u8));
            let first = match (tie, run.place) {
                (Some(operand), _) => self.out.registers[operand.args.start],
                (_, Place::At(first)) => Location::of(first),
                (_, place) => {
                    let is_early = place == Place::Anywhere { early_clobber: true } || pinned.is_some();
                    let is_mask = inst.op().is_some_and(|op| {
                        op.format() == Format::Vop
                            && op.info().types[usize::from(run.args != inst.slot(Slot::Dst0))] == Kind::Mask
                    });
                    let reusable = if is_early { Registers::NONE } else { dying };
                    self.room_for_result(run, reusable, is_mask, self.accumulator_of(inst))
                        .ok_or_else(|| self.shortage())?
                }
            };
            (0..run.args.len()).for_each(|at| dying.remove(first.plus(at)));
            self.settle(run, first);
            places.push(first);
        }
        if pinned.is_none()
            && self.moved.iter().any(|&(temp, from)| from == Location::NOWHERE && self.is_in_scratch(temp))
        {
            self.reload_ahead(index);
        }
        self.flush_moves();
        self.step(Step::Inst(index as u32));

        inst.uses()
            .filter(|&at| self.live.is_last[at])
            .filter_map(|at| function.args[at].temp())
            .for_each(|temp| self.release(temp));
        for at in inst.definitions() {
            if let Some(temp) = function.args[at].temp() {
                self.define(temp, self.out.registers[at]);
                if self.live.is_last[at] {
                    self.release(temp);
                }
            }
        }
        Ok(())
    }

    /// The addend of an `fma`: in its register, the instruction has a shorter form.
    fn accumulator_of(&self, inst: &Inst) -> Option<Location> {
        (inst.op() == Some(lanec_amd_isa::Op::VFmaF32)).then(|| self.out.registers[inst.slot(Slot::Src2).start])
    }

    pub(super) fn define(&mut self, temp: Temp, register: Location) {
        self.occupy(temp, register);
        self.out.spills.note_definition(temp, self.block, self.out.steps[self.block.index()].len(), register);
    }

    fn shortage(&self) -> lanec_ir::Error {
        let budget = &self.out.budget;
        let (scalars, vectors) = (budget.scalars.count(), budget.vectors.count());
        lanec_ir::Error::new(format!(
            "this needs more registers at once than the {scalars} SGPRs and {vectors} VGPRs that are free"
        ))
    }
}
