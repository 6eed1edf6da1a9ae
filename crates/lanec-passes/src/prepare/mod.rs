//! What is done to a body as it was read, before legalisation takes its values apart.

mod aggregates;
mod copies;
mod reflect;
mod stack;

use lanec_ir::Body;

use crate::Context;

pub(crate) fn run(cx: Context, body: &mut Body) {
    let has = |op| body.values().any(|value| body.op(value) == op);
    let (has_calls, has_allocas) =
        (has(lanec_ir::Op::Call) || !cx.module.intrinsics.is_empty(), has(lanec_ir::Op::Alloca));
    if has_calls {
        reflect::answer(cx, body);
    }
    if body.values().any(|value| aggregates::is_large_load(cx, body[value])) {
        aggregates::copy_in_memory(cx, body);
    }
    if has_allocas {
        stack::hoist_allocas(body);
    }
    let has_copies = stack::copy_by_value_params(cx, body);
    if has_allocas || has_copies {
        copies::read_in_place(cx, body);
    }
}
