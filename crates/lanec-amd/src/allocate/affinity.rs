//! Which temps should lie next to, or in the same register as, which others.
//!
//! Temps that share an operand, a phi or a tie form a *bundle* with a position for each. The first to be defined picks
//! registers for the whole bundle, and the rest are kept for those still to come. This is only advice: a temp that
//! finds its register taken goes elsewhere, and is moved when that matters.

use lanec_amd_isa::{Format, Slot};
use lanec_ir::EntityRef;

use super::file::{Location, Registers};
use super::operands::{alignment, for_each_run};
use crate::mir::{Arg, Flags, Function, Place, Temp};

#[derive(Clone, Copy)]
pub(super) struct Bundle {
    /// The positions of its members, counted from its root's.
    low: i32,
    high: i32,
    /// The root's register should be `phase` past a multiple of `align`.
    align: u32,
    phase: u32,
    /// The register of the lowest position, once chosen.
    pub base: Location,
    /// Where its positions start in [`Affinity::awaited`].
    first: u32,
    pub holds_accumulator: bool,
    has_company: bool,
}

impl Bundle {
    pub fn span(&self) -> usize {
        (self.high - self.low) as usize + 1
    }

    /// What its `base` must leave, divided by what.
    pub fn alignment(&self) -> (u32, u32) {
        (self.align, self.phase.wrapping_add_signed(self.low) % self.align)
    }
}

pub(super) struct Affinity {
    /// Each temp's parent, and its position counted from that.
    links: Vec<(Temp, i32)>,
    bundles: Vec<Bundle>,
    /// For each position of each bundle, how many temps are still to be defined there.
    awaited: Vec<u32>,
    /// The registers that are kept for such positions.
    pub kept: Registers,
    keepers: [u32; Location::REGISTERS],
}

impl Affinity {
    pub fn new(function: &Function) -> Self {
        let alone = Bundle {
            low: 0,
            high: 0,
            align: 1,
            phase: 0,
            base: Location::NOWHERE,
            first: 0,
            holds_accumulator: false,
            has_company: false,
        };
        let mut affinity = Self {
            links: function.banks.keys().map(|temp| (temp, 0)).collect(),
            bundles: vec![alone; function.banks.len()],
            awaited: Vec::new(),
            kept: Registers::NONE,
            keepers: [0; _],
        };
        // What is joined first wins a conflict, so inner loops go first.
        let mut blocks: Vec<_> =
            function.blocks.values().filter(|block| !block.insts.is_empty() || !block.phis.is_empty()).collect();
        blocks.sort_by_key(|block| std::cmp::Reverse(block.loop_depth));
        let insts = || blocks.iter().flat_map(|block| &block.insts);
        for inst in insts() {
            for_each_run(function, inst, true, |run, _| affinity.join_run(function, &function.args[run]));
        }
        for inst in insts().filter(|inst| inst.flags.contains(Flags::TIED)) {
            inst.slot(Slot::Dst0)
                .zip(inst.slot(inst.tied_slot()))
                .for_each(|(x, y)| affinity.join(function.args[x], function.args[y], 0, 1));
        }
        for phi in blocks.iter().flat_map(|block| &block.phis) {
            phi.operands.iter().rev().for_each(|&operand| affinity.join(phi.result.into(), operand, 0, 1));
        }
        for inst in insts() {
            for_each_run(function, inst, false, |run, place| {
                affinity.join_run(function, &function.args[run.clone()]);
                if let (Place::At(first), Some(temp)) =
                    (place, function.args.get(run.start).filter(|_| !run.is_empty()).and_then(|arg| arg.temp()))
                {
                    affinity.suggest(temp, Location::of(first));
                }
            });
        }
        affinity.settle(function);
        affinity
    }

    fn settle(&mut self, function: &Function) {
        for temp in function.banks.keys() {
            let (root, position) = self.find(temp);
            let bundle = &mut self.bundles[root.index()];
            if bundle.has_company && bundle.first == 0 {
                bundle.first = self.awaited.len() as u32 + 1;
                self.awaited.resize(bundle.first as usize + bundle.span(), 0);
            }
            if bundle.has_company {
                self.awaited[(bundle.first as i32 + position - bundle.low) as usize] += 1;
            }
        }
        let products = function
            .blocks
            .values()
            .flat_map(|block| &block.insts)
            .filter(|inst| inst.op().is_some_and(|op| op.format() == Format::Mfma));
        for temp in products.filter_map(|inst| function.args[inst.definitions().start].temp()) {
            self.bundles[self.links[temp.index()].0.index()].holds_accumulator = true;
        }
    }

    /// A temp's root and its position from there. Afterwards the root is its parent.
    fn find(&mut self, temp: Temp) -> (Temp, i32) {
        let (mut root, mut total) = (temp, 0);
        while self.links[root.index()].0 != root {
            (root, total) = (self.links[root.index()].0, total + self.links[root.index()].1);
        }
        let (mut current, mut position) = (temp, total);
        while current != root {
            let (parent, step) = std::mem::replace(&mut self.links[current.index()], (root, position));
            (current, position) = (parent, position - step);
        }
        (root, total)
    }

    /// Asks for `second` to be `distance` after `first`, unless their bundle would outgrow both them and `room`.
    fn join(&mut self, first: Arg, second: Arg, distance: i32, room: usize) {
        let Some((first, second)) = first.temp().zip(second.temp()) else { return };
        let ((root, at), (other, other_at)) = (self.find(first), self.find(second));
        let (mut bundle, added, shift) =
            (self.bundles[root.index()], self.bundles[other.index()], at + distance - other_at);
        let widest = room.max(bundle.span()).max(added.span());
        // Two bundles that an operand would lay over one another are both in use.
        let overlaps =
            distance != 0 && added.span() > 1 && added.low + shift <= bundle.high && bundle.low <= added.high + shift;
        (bundle.low, bundle.high, bundle.has_company) =
            (bundle.low.min(added.low + shift), bundle.high.max(added.high + shift), true);
        let (phase, common) = (added.phase.wrapping_add_signed(-shift) % added.align, bundle.align.min(added.align));
        if root == other || overlaps || bundle.span() > widest || phase % common != bundle.phase % common {
            return;
        }
        if added.align > bundle.align {
            (bundle.align, bundle.phase) = (added.align, phase);
        }
        (self.links[other.index()], self.bundles[root.index()]) = ((root, shift), bundle);
    }

    fn join_run(&mut self, function: &Function, run: &[Arg]) {
        let Some((start, first)) =
            run.iter().enumerate().find_map(|(at, arg)| Some((at, arg.temp()?))).filter(|_| run.len() > 1)
        else {
            return;
        };
        let (isa, (root, at)) = (function.isa, self.find(first));
        let (bundle, align) = (&mut self.bundles[root.index()], alignment(isa, function.banks[first], run.len()));
        if align > bundle.align {
            (bundle.align, bundle.phase) = (align, (start as u32).wrapping_add_signed(-at) % align);
        }
        (1..).zip(&run[start + 1..]).for_each(|(distance, &other)| self.join(first.into(), other, distance, run.len()));
    }

    /// Prefers a register for a temp that nothing else wants elsewhere, without keeping it.
    fn suggest(&mut self, temp: Temp, register: Location) {
        let (root, at) = self.find(temp);
        let bundle = &mut self.bundles[root.index()];
        if bundle.base == Location::NOWHERE {
            bundle.base = Location(register.0.wrapping_add_signed(bundle.low - at));
        }
    }

    /// A temp's bundle, and its position from the bundle's base.
    #[inline]
    pub fn of(&self, temp: Temp) -> (&Bundle, usize) {
        let (root, at) = self.links[temp.index()];
        let bundle = &self.bundles[root.index()];
        (bundle, (at - bundle.low) as usize)
    }

    /// The register that a temp's bundle has for it.
    #[inline]
    pub fn preferred(&self, temp: Temp) -> Option<Location> {
        let (bundle, at) = self.of(temp);
        (bundle.base != Location::NOWHERE).then(|| bundle.base.plus(at))
    }

    /// Lays a temp's bundle so that the temp is in `register`.
    pub fn anchor(&mut self, temp: Temp, register: Location) {
        let (&bundle, at) = self.of(temp);
        let base = Location(register.0.wrapping_sub(at as u32));
        if !bundle.has_company {
            return;
        }
        for position in 0..bundle.span() {
            let index = bundle.first + position as u32;
            self.give_up(bundle.base.plus(position), index);
            if self.awaited[index as usize] != 0 && base.plus(position).index() < Location::REGISTERS {
                self.kept.insert(base.plus(position));
                self.keepers[base.plus(position).index()] = index;
            }
        }
        self.bundles[self.links[temp.index()].0.index()].base = base;
    }

    fn give_up(&mut self, register: Location, index: u32) {
        if self.keepers.get(register.index()) == Some(&index) {
            self.kept.remove(register);
        }
    }

    /// Notes that a temp has been defined.
    #[inline]
    pub fn arrive(&mut self, temp: Temp) {
        let (&bundle, at) = self.of(temp);
        if bundle.has_company {
            let index = bundle.first + at as u32;
            self.awaited[index as usize] -= 1;
            if self.awaited[index as usize] == 0 {
                self.give_up(bundle.base.plus(at), index);
            }
        }
    }
}
