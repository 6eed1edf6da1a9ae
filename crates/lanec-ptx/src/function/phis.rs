//! Takes a function out of SSA form, with as few copies as may be.
//!
//! Each phi is first given an *inbox*: its predecessors copy to that, and its block copies from there (Sreedhar et
//! al.'s first method, 1999), so no edge needs splitting. Then a phi, its inbox and its operands share one register
//! wherever they do not hold different values at once. ptxas does not do this well itself, and spills.

use lanec_ir::*;

use super::Printer;
use crate::operand::{Operand, Place};

/// A register that is in use from one position to another, both included, and the value that it then holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stretch {
    start: u32,
    end: u32,
    holds: Value,
}

/// A class with more stretches than this takes in no more, which keeps merging linear.
const LARGEST_CLASS: usize = 1024;
const UNRELATED: u32 = u32::MAX;

/// A phi operand on its way to the inbox.
pub(super) struct Delivery {
    pub from: Block,
    pub phi: Value,
    pub operand: Value,
}

pub(super) struct Phis {
    /// In the order of the blocks that make them.
    pub deliveries: Vec<Delivery>,
    /// For each phi and each value that one takes, its node. A phi's inbox is the next.
    nodes: Vec<u32>,
    parents: Vec<u32>,
    stretches: Vec<Vec<Stretch>>,
    /// The register of each class.
    registers: Vec<u32>,
}

/// The value whose register another has under a different type.
fn owner(body: &Body, mut value: Value) -> Value {
    while matches!(body.op(value), Op::Bitcast | Op::Freeze | Op::Bounded) && !body.op(body.arg(value, 0)).is_leaf() {
        value = body.arg(value, 0);
    }
    value
}

impl Phis {
    fn class(&mut self, mut node: usize) -> usize {
        while self.parents[node] as usize != node {
            self.parents[node] = self.parents[self.parents[node] as usize];
            node = self.parents[node] as usize;
        }
        node
    }

    fn merge(&mut self, first: usize, second: usize) {
        let (first, second) = (self.class(first), self.class(second));
        if first == second || self.stretches[first].len() + self.stretches[second].len() > LARGEST_CLASS {
            return;
        }
        let mut all = [&self.stretches[first][..], &self.stretches[second][..]].concat();
        all.sort();
        let mut is_sound = true;
        all.dedup_by(|next, last| {
            let overlaps = next.start <= last.end;
            is_sound &= !overlaps || next.holds == last.holds;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        if is_sound {
            (self.parents[second], self.stretches[first]) = (first as u32, all);
        }
    }
}

impl Printer<'_, '_> {
    /// Decides which phis and operands share registers, and gives them those.
    pub fn plan_phis(&mut self, is_printed: &[bool]) -> Phis {
        let body = self.body;
        let mut phis = Phis {
            deliveries: Vec::new(),
            nodes: Vec::new(),
            parents: Vec::new(),
            stretches: Vec::new(),
            registers: Vec::new(),
        };
        let mut related: Vec<Value> = Vec::new();
        for &phi in body.blocks().flat_map(|block| body.phis(block)) {
            related.extend([phi, phi]);
            let defined = body.incoming(phi).filter(|&(_, operand)| body.op(operand) != Op::Undef);
            phis.deliveries.extend(defined.map(|(from, operand)| Delivery { from, phi, operand }));
        }
        if related.is_empty() {
            return phis;
        }
        phis.deliveries.sort_by_key(|delivery| delivery.from);
        phis.nodes = vec![UNRELATED; body.value_count()];
        (0..).zip(&related).step_by(2).for_each(|(node, phi)| phis.nodes[phi.index()] = node);
        for operand in phis.deliveries.iter().map(|delivery| owner(body, delivery.operand)) {
            let is_renamed =
                body.op(operand).is_leaf() || matches!(body.op(operand), Op::Bitcast | Op::Freeze | Op::Bounded);
            if phis.nodes[operand.index()] == UNRELATED && !is_renamed {
                phis.nodes[operand.index()] = related.len() as u32;
                related.push(operand);
            }
        }
        (phis.parents, phis.registers) = ((0..related.len() as u32).collect(), vec![0; related.len()]);
        phis.stretches = self.stretches(&phis, &related, is_printed);

        let inbox = |phis: &Phis, phi: Value| phis.nodes[phi.index()] as usize + 1;
        for &phi in body.blocks().flat_map(|block| body.phis(block)) {
            phis.merge(inbox(&phis, phi), phis.nodes[phi.index()] as usize);
        }
        // The last blocks go first, so that a loop's back edge has the pick before the edge into the loop.
        for index in (0..phis.deliveries.len()).rev() {
            let Delivery { phi, operand, .. } = phis.deliveries[index];
            let source = phis.nodes[owner(body, operand).index()];
            if source != UNRELATED {
                phis.merge(inbox(&phis, phi), source as usize);
            }
        }
        for (node, &value) in related.iter().enumerate() {
            let class = phis.class(node);
            if phis.registers[class] == 0
                && let Place::Register(number) = self.temporary(body.ty(value)).place
            {
                phis.registers[class] = number;
            }
            phis.registers[node] = phis.registers[class];
            if phis.nodes[value.index()] as usize == node {
                self.registers[value.index()] = phis.registers[class];
            }
        }
        phis
    }

    pub fn inbox(&mut self, phis: &Phis, phi: Value) -> Operand {
        Operand { place: Place::Register(phis.registers[phis.nodes[phi.index()] as usize + 1]), ..self.result(phi) }
    }

    /// Where each node's register is in use. An instruction reads at an even position and writes at the next.
    fn stretches(&self, phis: &Phis, related: &[Value], is_printed: &[bool]) -> Vec<Vec<Stretch>> {
        let body = self.body;
        let mut stretches = vec![Vec::new(); related.len()];
        let (mut definitions, mut uses) = (vec![(Block::ENTRY, 0); related.len()], Vec::new());
        let (mut extents, mut deliveries, mut position) = (Vec::new(), &phis.deliveries[..], 0);
        for block in body.blocks() {
            let (start, terminator) = (position, body.terminator(block));
            let mut read = |value: Value, position| {
                let node = phis.nodes[owner(body, value).index()];
                uses.extend((node != UNRELATED).then_some((node, block, position)));
            };
            for &value in body[block].insts.iter().filter(|&&value| value != terminator) {
                let (inst, node) = (body[value], phis.nodes[value.index()] as usize);
                position += if inst.op == Op::Result { 0 } else { 2 };
                if inst.op == Op::Phi {
                    stretches[node + 1].push(Stretch { start, end: position, holds: value });
                } else if is_printed[value.index()] {
                    self.for_each_read(value, |operand| read(operand, position));
                }
                // What takes several instructions may write a result before it has read every operand.
                let writes_early = matches!(inst.op, Op::Result | Op::InlineAsm | Op::Intrinsic)
                    || inst.op == Op::Select && inst.ty == Type::I1;
                if let Some(definition) = definitions.get_mut(node) {
                    *definition = (block, position + u32::from(!writes_early));
                }
            }
            let own;
            (own, deliveries) =
                deliveries.split_at(deliveries.iter().take_while(|delivery| delivery.from == block).count());
            let end = position + 2 * own.len() as u32 + 3;
            for delivery in own {
                position += 2;
                read(delivery.operand, position);
                stretches[phis.nodes[delivery.phi.index()] as usize + 1].push(Stretch {
                    start: position + 1,
                    end,
                    holds: owner(body, delivery.operand),
                });
            }
            body.args(terminator).iter().for_each(|&operand| read(operand, end - 1));
            extents.push((start, end));
            position = end + 1;
        }

        let cfg = Cfg::new(body);
        let (mut live_out, mut live_in, mut pending) =
            (vec![UNRELATED; extents.len()], vec![UNRELATED; extents.len()], Vec::new());
        uses.sort_unstable();
        for (node, block, position) in uses {
            let (holds, (home, defined)) = (related[node as usize], definitions[node as usize]);
            pending.push((block, position));
            while let Some((block, end)) = pending.pop() {
                // It can join no class now, so where else it lives does not matter.
                if stretches[node as usize].len() > LARGEST_CLASS {
                    continue;
                }
                let start = if block == home { defined } else { extents[block.index()].0 };
                match stretches[node as usize].last_mut() {
                    Some(last) if last.start == start => last.end = last.end.max(end),
                    _ => stretches[node as usize].push(Stretch { start, end, holds }),
                }
                if block != home && std::mem::replace(&mut live_in[block.index()], node) != node {
                    let unseen = cfg
                        .predecessors(block)
                        .iter()
                        .filter(|from| std::mem::replace(&mut live_out[from.index()], node) != node);
                    pending.extend(unseen.map(|&from| (from, extents[from.index()].1)));
                }
            }
        }
        stretches
    }
}
