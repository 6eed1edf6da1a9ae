//! Leaves only the branches that are needed.

use lanec_amd_isa::{Format, Op, Slot};

use super::{Block, Line, Link, control};
use crate::interface::STACK_POINTER;
use crate::mir::{Exit, Test};

/// Up to this many instructions cost less to run with no lane active than a branch over them costs when it is not taken.
const MOST_UNSKIPPED: usize = 10;
/// How many blocks, most of them empty, are searched for those.
const FARTHEST_UNSKIPPED: usize = 32;

/// Whether an instruction is quick, and does no harm when no lane is active.
fn is_harmless(line: &Line) -> bool {
    match line.inst.op.format() {
        Format::Vop | Format::Vop3p => !matches!(line.inst.op, Op::VReadfirstlaneB32 | Op::VReadlaneB32),
        Format::Sop1 | Format::Sop2 | Format::Sopc => {
            !matches!(line.inst.op, Op::SSwappcB64 | Op::SSetpcB64) && line.inst[Slot::Dst0] != STACK_POINTER
        }
        _ => false,
    }
}

/// Inner branches go first, so that an outer one sees whether any is left.
fn drop_short_skips(bodies: &[Vec<Line>], exits: &mut [Exit<usize>]) {
    for at in (0..exits.len()).rev() {
        let Exit::Branch(Test::WorthEntering, [entry, past]) = exits[at] else { continue };
        if !(at + 1..at + FARTHEST_UNSKIPPED).contains(&past) || !(at + 1..past).contains(&entry) {
            continue;
        }
        let is_straight = (at + 1..past).all(|inner| matches!(exits[inner], Exit::Jump(to) if to > inner));
        let skipped = &bodies[at + 1..past];
        if is_straight
            && skipped.iter().map(Vec::len).sum::<usize>() <= MOST_UNSKIPPED
            && skipped.iter().flatten().all(is_harmless)
        {
            exits[at] = Exit::Jump(entry);
        }
    }
}

/// Sends each branch straight to where its target leads.
fn thread_jumps(bodies: &[Vec<Line>], exits: &mut [Exit<usize>]) {
    let mut leads_to: Vec<usize> = (0..exits.len()).collect();
    for at in (0..exits.len()).rev() {
        if let Exit::Branch(_, [yes, no]) = exits[at]
            && leads_to[yes] == leads_to[no]
        {
            exits[at] = Exit::Jump(yes);
        }
        if let Exit::Jump(to) = exits[at]
            && bodies[at].is_empty()
        {
            leads_to[at] = leads_to[to];
        }
    }
    // A back edge was followed only as far as the header, which may be empty itself.
    let end = |to: usize| leads_to[leads_to[to]];
    for exit in exits {
        *exit = match *exit {
            Exit::Stop => Exit::Stop,
            Exit::Jump(to) => Exit::Jump(end(to)),
            Exit::Branch(test, to) => Exit::Branch(test, to.map(end)),
        };
    }
}

fn reachable(exits: &[Exit<usize>]) -> Vec<usize> {
    let (mut is_reached, mut pending) = (vec![false; exits.len()], vec![0]);
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut is_reached[at], true) {
            pending.extend(exits[at].successors());
        }
    }
    (0..exits.len()).filter(|&at| is_reached[at]).collect()
}

pub(super) fn lay_out(mut bodies: Vec<Vec<Line>>, mut exits: Vec<Exit<usize>>) -> Vec<Block> {
    drop_short_skips(&bodies, &mut exits);
    thread_jumps(&bodies, &mut exits);
    let (order, mut blocks, mut positions) = (reachable(&exits), Vec::new(), vec![0; exits.len()]);
    for (index, &at) in order.iter().enumerate() {
        positions[at] = blocks.len() as u32;
        let (mut lines, next) = (std::mem::take(&mut bodies[at]), order.get(index + 1).copied());
        let branch = |op, to: usize| Line { link: Link::Block(to as u32), ..control(op, 0).into() };
        let rest = match exits[at] {
            Exit::Stop => None,
            Exit::Jump(to) => Some(to),
            Exit::Branch(test, to) => {
                let ops = if test == Test::Scc {
                    [Op::SCbranchScc1, Op::SCbranchScc0]
                } else {
                    [Op::SCbranchExecnz, Op::SCbranchExecz]
                };
                let taken = usize::from(Some(to[0]) == next || Some(to[1]) != next && to[1] < to[0]);
                lines.push(branch(ops[taken], to[taken]));
                if Some(to[1 - taken]) != next {
                    blocks.push(Block { lines: std::mem::take(&mut lines), falls_through: true });
                }
                Some(to[1 - taken])
            }
        };
        lines.extend(rest.filter(|_| rest != next).map(|to| branch(Op::SBranch, to)));
        blocks.push(Block { lines, falls_through: rest.is_some() && rest == next });
    }
    for line in blocks.iter_mut().filter_map(|block| block.lines.last_mut()) {
        if let Link::Block(to) = &mut line.link {
            *to = positions[*to as usize];
        }
    }
    blocks
}
