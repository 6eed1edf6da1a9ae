//! Runs an instruction that needs a scalar operand once for each value that the operand has in some lane.
//!
//! Each round of the loop takes the first active lane's value, and serves and retires the lanes that share it.

use lanec_ir::*;
use lanec_passes::Context;

use super::Plan;
use crate::select::uniform_operands;

/// Tells whether any loop was added, which makes the plan stale.
pub(super) fn add_loops(cx: Context, body: &mut Body, plan: &Plan) -> bool {
    let mut changed = false;
    for &first_part in &plan.order {
        let divergent = |body: &Body, value| -> Vec<usize> {
            uniform_operands(cx, body, value)
                .filter(|&position| plan.is_divergent_in(body.arg(value, position), first_part))
                .collect()
        };
        if body[first_part].insts.iter().all(|&value| divergent(body, value).is_empty()) {
            continue;
        }
        let (whole, mut block) = (std::mem::take(&mut body[first_part]), first_part);
        let mut insts = whole.insts.into_iter();
        while let Some(value) = insts.next() {
            match &divergent(body, value)[..] {
                [] => body[block].insts.push(value),
                positions => {
                    insts.by_ref().take(body.ty(value).tuple_len()).for_each(drop);
                    block = wrap(body, block, value, positions);
                }
            }
        }
        for &successor in &whole.successors {
            for phi in body.phis(successor).to_vec() {
                body.incoming_blocks_mut(phi)
                    .iter_mut()
                    .filter(|from| **from == first_part)
                    .for_each(|from| *from = block);
            }
        }
        (body[block].successors, changed) = (whole.successors, true);
    }
    changed
}

/// Ends `before` with the loop, and gives the block after it. The old results become phis in the loop's latch.
fn wrap(body: &mut Body, before: Block, old: Value, positions: &[usize]) -> Block {
    let [header, served, latch, after] = [0; 4].map(|_| body.add_block());
    let (inst, origin, mut args) = (body[old], body.origin(old), body.args(old).to_vec());
    let mut all_match = None;
    for &position in positions {
        let own = args[position];
        args[position] = body.append(header, Inst::new(Op::FirstLane, body.ty(own)), &[own], origin);
        let matches = body.append(
            header,
            Inst::new(Op::ICmp, Type::I1).with_imm(IntPredicate::Eq as u32),
            &[own, args[position]],
            origin,
        );
        all_match =
            Some(all_match.map_or(matches, |so_far| {
                body.append(header, Inst::new(Op::And, Type::I1), &[so_far, matches], origin)
            }));
    }
    let new = body.append(served, inst, &args, origin);
    let mut results = Vec::new();
    for position in 0..inst.ty.tuple_len() {
        results.push((old.result(position), body.append(served, body[old.result(position)], &[new], origin)));
    }
    results.extend((!inst.ty.is_tuple() && inst.ty != Type::VOID).then_some((old, new)));
    for (old, new) in results {
        let (ty, undefined) = (body.ty(new), body.undef(body.ty(new)));
        body.redefine(old, Inst::new(Op::Phi, ty), &[]);
        body.set_incoming(old, &[header, served], &[undefined, new]);
        body[latch].insts.push(old);
    }
    for (block, successors) in
        [(before, &[header][..]), (header, &[served, latch]), (served, &[latch]), (latch, &[after, header])]
    {
        let (op, condition) = if successors.len() == 2 { (Op::Branch, all_match) } else { (Op::Jump, None) };
        body.append(block, Inst::new(op, Type::VOID), condition.as_slice(), origin);
        body[block].successors = successors.into();
    }
    after
}
