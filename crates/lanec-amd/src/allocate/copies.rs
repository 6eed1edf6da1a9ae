//! Puts copies that must seem to happen at once in an order in which they can.

use rustc_hash::FxHashMap;

use super::file::{Location, VECTORS};
use super::{Allocator, Step};
use crate::mir::Temp;

impl Allocator<'_> {
    /// Copies each temp to a place from another, or from where it was spilled if that is nowhere.
    pub(super) fn copy_all(&mut self, copies: Vec<(Location, Temp, Location)>) {
        let (mut moves, mut constants) = (Vec::with_capacity(copies.len()), Vec::new());
        for (to, temp, from) in copies.into_iter().filter(|&(to, _, from)| to != Location::NOWHERE && to != from) {
            match if from == Location::NOWHERE { self.out.spills.slot(temp) } else { Some(from) } {
                Some(from) => moves.extend((to != from).then_some((to, from))),
                None => constants.push(Step::Remake(to, temp)),
            }
        }
        moves.sort_unstable();
        let index_of =
            |moves: &[(Location, Location)], to: Location| moves.binary_search_by_key(&to, |entry| entry.0).ok();
        let mut readers: FxHashMap<Location, u32> = FxHashMap::default();
        moves.iter().for_each(|&(_, from)| *readers.entry(from).or_default() += 1);

        // A place that nothing is still to read can be written, which may free the place that it was written from.
        let mut is_done = vec![false; moves.len()];
        for start in 0..moves.len() {
            let mut next = Some(start);
            while let Some(index) =
                next.filter(|&index| !is_done[index] && readers.get(&moves[index].0).is_none_or(|&count| count == 0))
            {
                let (to, from) = moves[index];
                is_done[index] = true;
                self.step(Step::Move { to, from });
                readers.entry(from).and_modify(|count| *count -= 1);
                next = index_of(&moves, from);
            }
        }
        for start in 0..moves.len() {
            let mut cycle = Vec::new();
            let mut next = Some(start);
            while let Some(index) = next.filter(|&index| !std::mem::replace(&mut is_done[index], true)) {
                cycle.push(moves[index]);
                next = index_of(&moves, moves[index].1);
            }
            self.rotate(&cycle);
        }
        constants.into_iter().for_each(|step| self.step(step));
    }

    /// Makes moves of which each reads what the next writes, and the last what the first does.
    fn rotate(&mut self, cycle: &[(Location, Location)]) {
        let Some((&(last, first), rest)) = cycle.split_last() else { return };
        if cycle.iter().all(|(to, _)| VECTORS.contains(&to.0)) {
            return rest.iter().for_each(|&(to, from)| self.step(Step::Swap(to, from)));
        }
        // The spare registers serve the moves between slots.
        let spare = match first.is_scalar() {
            _ if cycle.iter().any(|(to, _)| to.slot_number().is_some()) => {
                self.out.spills.new_slot(first.is_scalar(), (self.position, self.position + 1))
            }
            true => self.out.budget.spare_scalars.plus(3),
            false => self.out.budget.spare_vector,
        };
        self.step(Step::Move { to: spare, from: first });
        rest.iter().for_each(|&(to, from)| self.step(Step::Move { to, from }));
        self.step(Step::Move { to: last, from: spare });
    }
}
