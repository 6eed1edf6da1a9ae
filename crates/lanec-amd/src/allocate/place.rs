//! Chooses registers, and makes room where there is none.

use lanec_amd_isa::Slot;
use lanec_ir::EntityRef;

use super::Allocator;
use super::file::{Location, Registers};
use super::operands::Run;
use crate::mir::{Bank, Temp};

impl Allocator<'_> {
    /// Ever larger parts of `open`, in the order in which they are worth trying for a temp.
    #[inline]
    fn choices(&self, temp: Temp, open: Registers) -> [Registers; 4] {
        let budget = &self.out.budget;
        let suits = if self.live.crosses_call[temp.index()] { !budget.clobbered } else { !budget.callee_saved };
        let bank = match budget.needs_accumulators && self.affinity.of(temp).0.holds_accumulator {
            true => budget.accumulators,
            false => budget.cheap & !budget.accumulators,
        };
        let unkept = open & !self.affinity.kept;
        [unkept & bank & suits, open & bank & suits, unkept, open]
    }

    /// Registers within `open` for a run that starts `before` places ahead of a temp. They are those of the temp's
    /// bundle if it has some, and otherwise the bundle gets new ones.
    pub(super) fn choose(
        &mut self,
        (temp, before): (Temp, usize),
        count: usize,
        align: u32,
        open: Registers,
        moves_bundle: bool,
    ) -> Option<Location> {
        let (&bundle, position) = self.affinity.of(temp);
        let fits = |first: &Location| first.0.is_multiple_of(align) && open.contains_run(*first, count);
        let preferred = self.affinity.preferred(temp).map(|register| Location(register.0.wrapping_sub(before as u32)));
        let is_lost_in_call =
            |first: &Location| self.live.crosses_call[temp.index()] && self.out.budget.clobbered.contains(*first);
        if let Some(first) = preferred.filter(|first| fits(first) && !is_lost_in_call(first)) {
            return Some(first);
        }
        let (is_laid_anew, (bundle_align, phase)) = (preferred.is_none() || moves_bundle, bundle.alignment());
        let first = self.choices(temp, open).into_iter().find_map(|choice| {
            let whole = (is_laid_anew && (bundle.span() > count || bundle_align > align))
                .then(|| choice.first_run(bundle.span(), bundle_align, phase));
            let within =
                whole.flatten().map(|base| Location(base.plus(position).0.wrapping_sub(before as u32))).filter(fits);
            // A lone temp fills half of a pair before it breaks a whole one.
            let filling = || (choice.unpaired() & self.out.used).iter().next().filter(|_| count == 1);
            within.or_else(filling).or_else(|| choice.first_run(count, align, 0))
        })?;
        if is_laid_anew {
            self.affinity.anchor(temp, first.plus(before));
        }
        Some(first)
    }

    /// Finds registers for a result, which may be the `reusable` ones of operands that die here.
    pub(super) fn room_for_result(
        &mut self,
        run: &Run,
        reusable: Registers,
        is_mask: bool,
        hint: Option<Location>,
    ) -> Option<Location> {
        let (temp, count, open) = (run.lead.0, run.args.len(), self.free & !self.locked | reusable);
        let is_unbound = self.affinity.preferred(temp).is_none() && self.affinity.of(temp).0.span() == count;
        let shortcut = if is_mask {
            Some(Location::VCC)
        } else {
            hint.filter(|&hint| !self.affinity.kept.contains(hint) && run.allowed.contains(hint))
        };
        let first = match shortcut
            .filter(|&first| is_unbound && open.contains_run(first, count) && !self.live.crosses_call[temp.index()])
        {
            Some(first) => {
                self.affinity.anchor(temp, first);
                first
            }
            None => match self.choose(run.lead, count, run.align, open & run.allowed, count > 1) {
                Some(first) => first,
                None => {
                    let first = self.cheapest(run, run.allowed & (!self.locked | reusable), |this, _, register| {
                        if open.contains(register) { 0 } else { this.eviction_cost(register) }
                    })?;
                    let window = Registers::range(first.0..first.0 + count as u32);
                    self.evacuate(window & !reusable, window);
                    self.affinity.anchor(temp, first);
                    first
                }
            },
        };
        run.args.clone().filter_map(|at| self.function.args[at].temp()).for_each(|temp| self.affinity.arrive(temp));
        Some(first)
    }

    /// What it costs to take a register from its temp. With none free, that is a spill, and worse the sooner it is used.
    fn eviction_cost(&mut self, register: Location) -> u32 {
        let temp = self.owners[register.index()];
        let has_refuge = self.free & self.file_for(temp, true) & !self.locked != Registers::NONE;
        let distance =
            if has_refuge && !self.out.budget.needs_accumulators { None } else { Some(self.distance_to_use(temp)) };
        let urgency = distance.map_or(0, |distance| (1 << 20) / (distance.saturating_add(1)));
        urgency + if self.affinity.of(temp).0.span() > 1 { 24 } else { 8 }
    }

    /// The place within `open` for a run that costs least, register by register.
    fn cheapest(
        &mut self,
        run: &Run,
        open: Registers,
        mut cost: impl FnMut(&mut Self, usize, Location) -> u32,
    ) -> Option<Location> {
        let count = run.args.len();
        let is_run = |first: &Location| {
            first.0.is_multiple_of(run.align) && open.contains_run(*first, count) && first.0 % 256 + count as u32 <= 256
        };
        let mut best: Option<(u32, Location)> = None;
        for first in open.iter().filter(is_run) {
            let mut total = 0;
            for at in 0..count {
                total += cost(self, at, first.plus(at));
                if best.is_some_and(|(least, _)| total >= least) {
                    break;
                }
            }
            best = best.filter(|&(least, _)| least <= total).or(Some((total, first)));
        }
        best.map(|(_, first)| first)
    }

    /// Moves or reloads an operand's temps to where they lie side by side. With `packs`, that is the lowest place.
    pub(super) fn gather(&mut self, run: &Run, packs: bool) -> Option<Location> {
        let args = &self.function.args[run.args.clone()];
        let (open, wanted) =
            (run.allowed & !self.locked, self.choices(run.lead.0, run.allowed)[1] | self.affinity.kept);
        let first = self.cheapest(run, open, |this, at, register| {
            let owner = (!this.free.contains(register)).then(|| this.owners[register.index()]);
            let extra = u32::from(this.affinity.kept.contains(register))
                + 6 * u32::from(!wanted.contains(register))
                + 2 * u32::from(!this.out.used.contains(register));
            match owner {
                _ if packs => 0,
                Some(owner) if args[at].temp() == Some(owner) => 0,
                Some(owner) if !args.contains(&owner.into()) => 8 + extra + this.eviction_cost(register),
                _ => 8 + extra,
            }
        })?;
        let window = Registers::range(first.0..first.0 + args.len() as u32);
        for temp in args.iter().filter_map(|arg| arg.temp()) {
            self.lift(temp);
        }
        self.evacuate(window, window);
        for (at, temp) in args.iter().enumerate().filter_map(|(at, arg)| Some((at, arg.temp()?))) {
            self.occupy(temp, first.plus(at));
        }
        Some(first)
    }

    pub(super) fn is_in_scratch(&self, temp: Temp) -> bool {
        self.out.spills.slot(temp).is_some_and(|slot| !slot.is_scalar())
    }

    /// One reload has to be waited for anyway, so the lone operands of the next instructions come with it, in place of
    /// temps that are needed much later.
    pub(super) fn reload_ahead(&mut self, index: usize) {
        const INSTRUCTIONS: usize = 48;
        const MOST: usize = 8;
        let function = self.function;
        let coming = function.blocks[self.block].insts[index + 1..]
            .iter()
            .take(INSTRUCTIONS)
            .take_while(|inst| inst.op().is_some());
        let lone = coming.flat_map(|inst| Slot::SOURCES.map(|slot| inst.slot(slot))).filter(|run| run.len() == 1);
        let mut wanted: Vec<Temp> = lone.filter_map(|run| function.args[run.start].temp()).collect();
        wanted.retain(|&temp| {
            self.homes[temp.index()] == Location::NOWHERE
                && self.is_in_scratch(temp)
                && function.banks[temp] == Bank::Vector
        });
        if wanted.is_empty() {
            return;
        }
        let open = self.out.budget.vectors & !self.locked;
        let mut spaces: Vec<(u32, Location)> = (open.iter())
            .map(|register| {
                (
                    if self.free.contains(register) {
                        u32::MAX
                    } else {
                        self.distance_to_use(self.owners[register.index()])
                    },
                    register,
                )
            })
            .filter(|&(distance, _)| distance > 4 * INSTRUCTIONS as u32)
            .collect();
        spaces.sort_unstable();
        for temp in wanted.into_iter().take(MOST) {
            if self.homes[temp.index()] == Location::NOWHERE
                && let Some((_, register)) = spaces.pop()
            {
                if !self.free.contains(register) {
                    self.lift(self.owners[register.index()]);
                    self.spill(self.owners[register.index()]);
                }
                self.lift(temp);
                self.occupy(temp, register);
            }
        }
    }

    /// Takes a temp out of its register, remembering where the moves before this instruction will find it.
    fn lift(&mut self, temp: Temp) {
        if !self.moved.iter().any(|&(other, _)| other == temp) {
            self.moved.push((temp, self.homes[temp.index()]));
        }
        self.release(temp);
    }

    /// Moves the temps in some registers to others that are not `shunned`, or else spills them.
    pub(super) fn evacuate(&mut self, registers: Registers, shunned: Registers) {
        for register in (registers & !self.free & self.out.budget.all).iter() {
            let temp = self.owners[register.index()];
            self.lift(temp);
            let open =
                self.free & self.file_for(temp, self.function.banks[temp] == Bank::Vector) & !self.locked & !shunned;
            match self.choices(temp, open).into_iter().find_map(|choice| choice.iter().next()) {
                Some(refuge) => self.occupy(temp, refuge),
                None => self.spill(temp),
            }
        }
    }

    /// Makes the moves that the current instruction has decided on.
    #[inline]
    pub(super) fn flush_moves(&mut self) {
        if !self.moved.is_empty() {
            let moved = std::mem::take(&mut self.moved);
            let copies = moved.into_iter().map(|(temp, from)| (self.homes[temp.index()], temp, from)).collect();
            self.copy_all(copies);
        }
    }
}
