//! Copies a large struct or array with a loop, where the front end wrote a load and a store of the whole.

use lanec_ir::*;

use crate::Context;

/// More than a thread's registers hold.
const LARGE_BYTES: u64 = 1024;

pub(super) fn is_large_load(cx: Context, inst: Inst) -> bool {
    inst.op == Op::Load && inst.ty.is_aggregate() && inst.access().is_plain() && cx.types().size(inst.ty) >= LARGE_BYTES
}

/// Turns a large load whose only use is a store, with no write between them, into a `MemMove`.
pub(super) fn copy_in_memory(cx: Context, body: &mut Body) {
    let (uses, mut is_copied) = (body.use_counts(), vec![false; body.value_count()]);
    // Counts the writes and the blocks passed: memory is as a load found it for as long as this stays the same.
    let (mut epoch, mut loaded_in) = (0, vec![0; body.value_count()]);
    for block in body.blocks() {
        epoch += 1;
        let mut insts = std::mem::take(&mut body[block].insts);
        for &value in &insts {
            let inst = body[value];
            if is_large_load(cx, inst) && uses[value.index()] == 1 {
                loaded_in[value.index()] = epoch;
            }
            if let Some([to, load]) = body.matches(value, Op::Store)
                && inst.access().is_plain()
                && loaded_in[load.index()] == epoch
            {
                let access = Access::aligned(inst.access().align()).with_source_align(body[load].access().align());
                let (from, size) = (body.arg(load, 0), body.constant(Type::I64, cx.types().size(body.ty(load))));
                body.redefine(value, Inst::new(Op::MemMove, Type::VOID).with_access(access), &[to, from, size]);
                is_copied[load.index()] = true;
            }
            epoch += u32::from(cx.module.effects(inst).contains(Effects::WRITES));
        }
        insts.retain(|value| !is_copied[value.index()]);
        body[block].insts = insts;
    }
}
