//! Where temps are as a block starts. The first edge to come decides, and the others are made to agree.

use lanec_ir::EntityRef;

use super::file::{Location, Registers};
use super::liveness::Graph;
use super::{Allocator, Step};
use crate::mir::{Block, Temp};

impl Allocator<'_> {
    pub(super) fn enter(&mut self) {
        self.free = self.out.budget.all;
        for graph in Graph::BOTH {
            let entry = self.out.entries[self.block.index()][graph as usize].take().unwrap_or_default();
            let live = &self.live.live_in[self.block.index()][graph as usize];
            let phis = graph.phis(self.function, self.block).map(|phi| phi.result);
            for (at, (temp, &place)) in live.iter().copied().chain(phis).zip(&entry).enumerate() {
                match place {
                    Location::NOWHERE => self.homes[temp.index()] = place,
                    _ if at < live.len() => self.occupy(temp, place),
                    _ => self.define(temp, place),
                }
            }
            self.out.entries[self.block.index()][graph as usize] = Some(entry);
        }
    }

    pub(super) fn leave(&mut self, graph: Graph) {
        let (function, from) = (self.function, self.block);
        let successors = graph.successors(&function.blocks[from]);
        for (position, &to) in successors.iter().enumerate() {
            let live = &self.live.live_in[to.index()][graph as usize];
            // The copies for a fork's parked edge can be made in every lane if the other edge loses nothing by them.
            let stay = (position == 1 && graph == Graph::Logical)
                .then(|| &self.live.live_in[successors[0].index()][graph as usize]);
            let mut in_use = Registers::NONE;
            stay.into_iter()
                .flatten()
                .map(|temp| self.homes[temp.index()])
                .filter(|&home| home != Location::NOWHERE)
                .for_each(|home| in_use.insert(home));

            let entry =
                self.out.entries[to.index()][graph as usize].take().unwrap_or_else(|| self.lay_out(graph, to, in_use));
            let mut copies = Vec::new();
            for (&temp, &place) in live.iter().zip(&entry) {
                match place {
                    Location::NOWHERE => {}
                    _ if place != self.homes[temp.index()] => copies.push((place, temp, self.homes[temp.index()])),
                    _ => {}
                }
            }
            for ((phi, operand), &place) in graph.phi_operands(function, from, to).zip(&entry[live.len()..]) {
                let place = if place == Location::NOWHERE { self.out.spills.slot(phi).unwrap_or(place) } else { place };
                copies.extend(
                    operand.map(|temp| (place, temp, self.homes[temp.index()])).filter(|&(to, _, from)| to != from),
                );
            }
            self.out.entries[to.index()][graph as usize] = Some(entry);

            let touches_others = |&(to, _, from): &(Location, Temp, Location)| {
                in_use.contains(to) || to.slot_number().is_some() || from == Location::NOWHERE
            };
            let is_masked = stay.is_some() && copies.iter().any(touches_others);
            if is_masked {
                self.step(Step::Mask(function.blocks[from].insts.len() as u32 - 1));
            }
            self.copy_all(copies);
            if is_masked {
                self.step(Step::Unmask);
            }
        }
    }

    /// Leaves live temps where they are, and finds places for the phis, outside `shunned` if they must be copied to.
    fn lay_out(&mut self, graph: Graph, to: Block, shunned: Registers) -> Vec<Location> {
        let live = &self.live.live_in[to.index()][graph as usize];
        let mut entry: Vec<Location> = live.iter().map(|temp| self.homes[temp.index()]).collect();
        if self.function.blocks[to].phis.is_empty() && self.function.blocks[to].linear_predecessors.len() < 2 {
            return entry;
        }
        self.clear_for_loop(graph, to, &mut entry);
        let mut open = self.out.budget.all;
        entry.iter().filter(|&&place| place != Location::NOWHERE).for_each(|&place| open.remove(place));

        let phis: Vec<(Temp, Option<Temp>)> = graph.phi_operands(self.function, self.block, to).collect();
        let mut places = vec![Location::NOWHERE; phis.len()];
        for needs_no_copy in [true, false] {
            for (&(phi, operand), place) in
                phis.iter().zip(&mut places).filter(|(_, place)| **place == Location::NOWHERE)
            {
                let file = self.file_for(phi, true);
                let inherited =
                    operand.map(|temp| self.homes[temp.index()]).filter(|&home| (open & file).contains(home));
                let is_alone = self.affinity.of(phi).0.span() == 1;
                let chosen = match needs_no_copy {
                    true => inherited.filter(|&home| is_alone || self.affinity.preferred(phi) == Some(home)),
                    false => self
                        .choose((phi, 0), 1, 1, open & file & !shunned, true)
                        .or(inherited)
                        .or_else(|| (open & file).iter().next()),
                };
                match chosen {
                    Some(register) => {
                        *place = register;
                        open.remove(register);
                        self.affinity.arrive(phi);
                        if is_alone {
                            self.affinity.anchor(phi, register);
                        }
                    }
                    None if needs_no_copy => {}
                    None => self.spill(phi),
                }
            }
        }
        entry.extend(places);
        entry
    }

    /// Spills, before a loop that cannot hold everything, what it would otherwise spill and reload in each round.
    fn clear_for_loop(&mut self, graph: Graph, header: Block, entry: &mut [Location]) {
        let Some(&latch) = graph.predecessors(&self.function.blocks[header]).last().filter(|&&latch| latch >= header)
        else {
            return;
        };
        let (live, budget) = (&self.live.live_in[header.index()][graph as usize], &self.out.budget);
        let file = if graph == Graph::Linear { budget.scalars } else { budget.vectors | budget.accumulators };
        let pressure = self.live.pressure[header.index()..=latch.index()]
            .iter()
            .map(|pressure| pressure[graph as usize])
            .max()
            .unwrap_or(0);
        let spilled = entry.iter().filter(|&&place| place == Location::NOWHERE).count();
        let excess = (pressure.saturating_sub(file.count()) as usize).saturating_sub(spilled);
        if excess == 0 {
            return;
        }
        let start = self.live.starts[header.index()];
        let mut victims: Vec<(u32, usize)> = (0..live.len())
            .filter(|&at| entry[at] != Location::NOWHERE)
            .map(|at| (self.distance_from(live[at], header, start), at))
            .collect();
        victims.sort_unstable();
        for &(_, at) in victims.iter().rev().take(excess) {
            self.spill(live[at]);
            entry[at] = Location::NOWHERE;
        }
    }
}
