//! Removes instructions that nothing needs, cycles of phis included.

use lanec_ir::{Body, Effects, EntityRef, Inst, Op};

use crate::Context;

/// Whether an instruction stays even if its result is unused.
#[inline]
pub(crate) fn is_root(cx: Context, inst: Inst) -> bool {
    inst.op.is_terminator() || cx.module.effects(inst).contains(Effects::WRITES)
}

pub(crate) fn remove(cx: Context, body: &mut Body) {
    let mut live = vec![false; body.value_count()];
    let mut pending = Vec::new();
    // Uses follow definitions in the numbering but for phis, so one backward walk finds nearly everything.
    for value in body.blocks().rev().flat_map(|block| body[block].insts.iter().rev().copied()) {
        if live[value.index()] || is_root(cx, body[value]) {
            live[value.index()] = true;
            let is_phi = body.op(value) == Op::Phi;
            for &arg in body.args(value) {
                if !std::mem::replace(&mut live[arg.index()], true) && is_phi && arg > value {
                    pending.push(arg);
                }
            }
        }
    }
    while let Some(value) = pending.pop() {
        pending.extend(body.args(value).iter().filter(|arg| !std::mem::replace(&mut live[arg.index()], true)));
    }
    for block in body.blocks() {
        let mut insts = std::mem::take(&mut body[block].insts);
        insts.retain(|&value| live[if body.op(value) == Op::Result { body.arg(value, 0) } else { value }.index()]);
        body[block].insts = insts;
    }
}
