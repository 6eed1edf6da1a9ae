//! Answers `__nvvm_reflect`, by which a library asks what it is being compiled for.
//!
//! This happens at `-O0` too: the branches that the answers close may hold instructions that the cpu lacks.

use lanec_ir::*;

use crate::Context;

pub(super) fn answer(cx: Context, body: &mut Body) {
    for value in body.values() {
        let is_question = match body.op(value) {
            Op::Call => body.as_global(body.arg(value, 0)).is_some_and(|callee| {
                matches!(&*cx.module.globals[callee].name, "__nvvm_reflect" | "__nvvm_reflect_ocl")
            }),
            Op::Intrinsic => cx.module.intrinsics[IntrinsicId::from_u32(body[value].imm)].name == "nvvm.reflect",
            _ => false,
        };
        if is_question
            && body.ty(value) == Type::I32
            && let Some(text) = body.args(value).last().and_then(|&pointer| constant_string(cx, body, pointer))
            && let Some(answer) = cx.target.reflect(text)
        {
            let answer = body.constant(Type::I32, answer);
            body.redefine(value, Inst::new(Op::Freeze, Type::I32), &[answer]);
        }
    }
}

fn constant_string<'a>(cx: Context<'a>, body: &Body, mut pointer: Value) -> Option<&'a [u8]> {
    while matches!(body.op(pointer), Op::AddrSpaceCast | Op::Bitcast) && body.arg(pointer, 0) < pointer {
        pointer = body.arg(pointer, 0);
    }
    let initializer = cx.module.variable(body.as_global(pointer)?)?.initializer.as_ref()?;
    initializer.bytes.split(|&byte| byte == 0).next()
}
