//! Moves arithmetic down to the block that needs it.
//!
//! A value that is computed early holds a register through everything on the way, whole loops included, and is
//! computed even on paths that never use it. Nothing moves into a loop, and nothing moves if more of its operands
//! would have to wait in its stead.

use lanec_ir::*;

use crate::Context;

pub(crate) fn run(cx: Context, body: &mut Body) {
    if body.block_count() < 2 {
        return;
    }
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let loops = Loops::new(body, &cfg, &dominators);
    // The nearest block that dominates all of each value's uses so far, and the last of the blocks that use it.
    let mut needed_in = vec![Block::NONE; body.value_count()];
    let note = |needed_in: &mut [Block], value: Value, block: Block| {
        let so_far = &mut needed_in[value.index()];
        *so_far = if *so_far == Block::NONE || *so_far == block { block } else { dominators.common(*so_far, block) };
    };
    for &phi in body.blocks().flat_map(|block| body.phis(block)) {
        body.incoming(phi).for_each(|(from, operand)| note(&mut needed_in, operand, from));
    }

    let mut arrivals: Vec<Vec<Value>> = vec![Vec::new(); body.block_count()];
    for &block in dominators.order().iter().rev() {
        let mut insts = std::mem::take(&mut body[block].insts);
        for value in insts.iter_mut().rev().take_while(|value| body.op(**value) != Op::Phi) {
            let (inst, mut home) = (body[*value], needed_in[value.index()]);
            let is_movable = cx.module.effects(inst).is_empty()
                && !inst.op.is_terminator()
                && inst.op != Op::Result
                && !inst.ty.is_tuple();
            if !is_movable || home == Block::NONE {
                home = block;
            }
            while let Some(entered) = loops.of(home).filter(|&around| !loops.contains(around, block)) {
                home = dominators.parent(loops.header(entered)).unwrap_or(block);
            }
            // Out of a loop, a value's operands may not be uniform any more.
            if loops.of(home) != loops.of(block) {
                home = block;
            }
            body.args(*value)
                .iter()
                .filter(|&&arg| !body.op(arg).is_leaf())
                .for_each(|&arg| note(&mut needed_in, arg, home));
            if home != block {
                arrivals[home.index()].push(std::mem::replace(value, Value::NONE));
            }
        }
        insts.retain(|&value| value != Value::NONE);
        body[block].insts = insts;
    }
    for (block, arrivals) in body.blocks().zip(arrivals) {
        let phis = body.phis(block).len();
        body[block].insts.splice(phis..phis, arrivals.into_iter().rev());
    }
}
