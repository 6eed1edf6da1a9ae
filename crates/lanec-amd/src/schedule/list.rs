//! The two orders.

use super::graph::Graph;
use super::pressure::Pressure;
use crate::mir::{Block, Function, Inst};

/// How many ready instructions are weighed at each step, and how far ahead one may lie.
const CANDIDATES: usize = 12;
const HORIZON: u32 = 384;
/// An instruction counts as part of a load's address if it is within this many steps of it.
const ADDRESS_STEPS: u8 = 6;

fn insts_of<'a>(function: &'a Function, id: Block, graph: &Graph, node: u32) -> &'a [Inst] {
    let range = &graph.nodes[node as usize].insts;
    &function.blocks[id].insts[range.start as usize..range.end as usize]
}

/// The order as it is, but that what would make more vectors live waits for its first user; and how many
/// registers are then live after each node.
pub(super) fn frugal(
    function: &Function,
    id: Block,
    graph: &Graph,
    pressure: &mut Pressure,
) -> (Vec<u32>, Vec<[u32; 2]>) {
    let (count, mut demand) = (graph.nodes.len() as u32, Vec::with_capacity(graph.nodes.len()));
    let (mut order, mut is_issued) = (Vec::with_capacity(count as usize), vec![false; count as usize]);
    let (mut stack, mut barriers, mut settled) = (Vec::new(), graph.barriers.iter().copied().peekable(), 0);
    for next in 0..=count {
        if barriers.next_if_eq(&next).is_some() || next == count {
            stack.extend((settled..count.min(next + 1)).rev().map(|node| (node, false)));
            settled = next + 1;
        } else {
            let node = &graph.nodes[next as usize];
            // The operands that are themselves waiting take no register yet, so none is freed by their use.
            let change = pressure.change(function, insts_of(function, id, graph, next), |temp| {
                graph.definer(id, temp).is_none_or(|from| is_issued[from as usize])
            });
            if (node.is_free || node.is_load && !node.has_effects) && (change[1] > 0 || change[1] == 0 && change[0] > 0)
            {
                continue;
            }
            stack.push((next, false));
        }
        while let Some((node, has_operands)) = stack.pop() {
            if has_operands {
                pressure.issue(function, insts_of(function, id, graph, node));
                order.push(node);
                demand.push(pressure.live);
            } else if !std::mem::replace(&mut is_issued[node as usize], true) {
                stack.push((node, true));
                stack.extend(
                    graph
                        .predecessors(node)
                        .iter()
                        .rev()
                        .filter(|edge| !is_issued[edge.from as usize])
                        .map(|edge| (edge.from, false)),
                );
            }
        }
    }
    (order, demand)
}

/// A set of nodes, which are taken out roughly in order.
struct Ready(Vec<u64>);

impl Ready {
    fn toggle(&mut self, node: u32) {
        self.0[node as usize / 64] ^= 1 << (node % 64);
    }

    /// The members from `start`, which none is below, up to `end`.
    fn within(&self, start: u32, end: u32) -> impl Iterator<Item = u32> {
        let members = (start / 64..end.div_ceil(64)).flat_map(|word| {
            let rest = std::iter::successors(Some(self.0[word as usize]), |bits| Some(bits & bits.wrapping_sub(1)));
            rest.take_while(|&bits| bits != 0).map(move |bits| 64 * word + bits.trailing_zeros())
        });
        members.take_while(move |&node| node < end)
    }
}

/// The order in which little is waited for. The earliest instruction is always allowed, and a later one only if it
/// leaves `room` for the registers that those before it will need. `demand` is what is live after each as things are.
pub(super) fn prompt(
    function: &Function,
    id: Block,
    graph: &Graph,
    pressure: &mut Pressure,
    mut demand: Vec<[u32; 2]>,
    room: [u32; 2],
) -> Vec<u32> {
    let count = graph.nodes.len();
    let (successors, mut waits_for) =
        (graph.successors(), (0..count as u32).map(|node| graph.predecessors(node).len()).collect::<Vec<_>>());
    let mut urgency = vec![0u8; count];
    for node in (0..count).rev() {
        urgency[node] = if graph.nodes[node].is_load { ADDRESS_STEPS } else { urgency[node] };
        for edge in graph.predecessors(node as u32).iter().filter(|edge| edge.is_use) {
            urgency[edge.from as usize] = urgency[edge.from as usize].max(urgency[node].saturating_sub(1));
        }
    }

    let [mut ready, mut urgent] = [0; 2].map(|_| Ready(vec![0; count.div_ceil(64)]));
    let flip = |ready: &mut Ready, urgent: &mut Ready, node: u32| {
        ready.toggle(node);
        if urgency[node as usize] != 0 {
            urgent.toggle(node);
        }
    };
    (0..count as u32)
        .filter(|&node| waits_for[node as usize] == 0)
        .for_each(|node| flip(&mut ready, &mut urgent, node));
    let (mut available, mut order, mut is_issued) = (vec![0u32; count], Vec::with_capacity(count), vec![false; count]);
    let (mut oldest, mut clock, mut barriers) = (0, 0, &graph.barriers[..]);
    while order.len() < count {
        oldest += is_issued[oldest as usize..].iter().take_while(|&&is_issued| is_issued).count() as u32;
        barriers = &barriers[barriers.partition_point(|&barrier| barrier < oldest).min(barriers.len())..];
        let end = barriers.first().map_or(count as u32, |&barrier| barrier.max(oldest + 1)).min(oldest + HORIZON);
        let growth = |node: u32| {
            pressure.change(function, insts_of(function, id, graph, node), |_| true).map(|change| change.max(0) as u32)
        };
        let fits = |&node: &u32| {
            let growth = if node == oldest { [0; 2] } else { growth(node) };
            let has_room = |bank: usize| {
                growth[bank] == 0
                    || demand[oldest as usize..node as usize].iter().all(|live| live[bank] + growth[bank] <= room[bank])
            };
            has_room(1) && has_room(0)
        };
        let is_due = |node: &u32| available[*node as usize] <= clock;
        let node = (urgent.within(oldest, end).take(CANDIDATES).filter(is_due).take(1).find(fits))
            .or_else(|| ready.within(oldest, end).take(CANDIDATES).filter(is_due).find(fits))
            .or_else(|| {
                ready.within(oldest, end).take(CANDIDATES).min_by_key(|&node| available[node as usize]).filter(fits)
            })
            .unwrap_or(oldest);

        if node != oldest {
            let change = pressure.change(function, insts_of(function, id, graph, node), |_| true);
            if change != [0; 2] {
                demand[oldest as usize..node as usize]
                    .iter_mut()
                    .for_each(|live| *live = [0, 1].map(|bank| live[bank].saturating_add_signed(change[bank])));
            }
        }
        pressure.issue(function, insts_of(function, id, graph, node));
        clock = clock.max(available[node as usize]) + 1;
        flip(&mut ready, &mut urgent, node);
        is_issued[node as usize] = true;
        order.push(node);
        for &(to, is_use) in successors.of(node) {
            let delay = if is_use { u32::from(graph.nodes[node as usize].latency) } else { 1 };
            available[to as usize] = available[to as usize].max(clock - 1 + delay);
            waits_for[to as usize] -= 1;
            if waits_for[to as usize] == 0 {
                flip(&mut ready, &mut urgent, to);
            }
        }
    }
    order
}
