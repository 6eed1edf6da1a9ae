//! Gathers a function's stack objects at its entry, where they take fixed places in the frame.

use lanec_ir::*;

use crate::Context;
use crate::abi::{self, Passing};

/// Moves each alloca of constant size that runs at most once to the entry block.
pub(super) fn hoist_allocas(body: &mut Body) {
    let is_fixed = |body: &Body, value| body.op(value) == Op::Alloca && body.op(body.arg(value, 0)) == Op::Const;
    if !body.blocks().skip(1).any(|block| body[block].insts.iter().any(|&value| is_fixed(body, value))) {
        return;
    }
    let cfg = Cfg::new(body);
    let mut position = vec![0; body.block_count()];
    cfg.reverse_postorder().iter().enumerate().for_each(|(index, block)| position[block.index()] = index);
    // Every cycle lies between the two ends of the edges that go back in this order.
    let (mut hoisted, mut cycles_end) = (Vec::new(), 0);
    for (index, &block) in cfg.reverse_postorder().iter().enumerate().skip(1) {
        cycles_end = cfg.predecessors(block).iter().map(|from| position[from.index()]).fold(cycles_end, usize::max);
        if index > cycles_end {
            let mut insts = std::mem::take(&mut body[block].insts);
            hoisted.extend(insts.extract_if(.., |value| is_fixed(body, *value)));
            body[block].insts = insts;
        }
    }
    body[Block::ENTRY].insts.splice(0..0, hoisted);
}

/// Gives each `byval` parameter the private copy that it stands for, and tells whether there was any. A copy that is
/// only read is then removed like any other.
pub(super) fn copy_by_value_params(cx: Context, body: &mut Body) -> bool {
    let params = &cx.function.signature.params;
    if !params.iter().any(Param::is_by_value) {
        return false;
    }
    let origin = Origin { offset: cx.module.globals[cx.id].offset, location: cx.function.location };
    let (mut prologue, mut copies) = (Vec::new(), vec![Value::NONE; params.len()]);
    for (position, param) in params.iter().enumerate().filter(|(_, param)| param.is_by_value()) {
        let mut add = |body: &mut Body, inst, args: &[Value]| {
            prologue.push(body.create(inst, args, origin));
            prologue[prologue.len() - 1]
        };
        let Some(Passing::Bytes { size, align }) = abi::passing(cx.types(), param) else {
            copies[position] = body.undef(param.ty);
            continue;
        };
        let incoming = body.leaf(Op::ParamAddress, Type::pointer(AddressSpace::PARAM), position as u64);
        let has_address = cx.target.supports(Inst::new(Op::AddrSpaceCast, param.ty), body.ty(incoming));
        let stays = param.flags.contains(ParamFlags::GRID_CONSTANT)
            || param.flags.contains(ParamFlags::READ_ONLY) && has_address;
        copies[position] = if cx.function.is_kernel() && stays {
            add(body, Inst::new(Op::AddrSpaceCast, param.ty), &[incoming])
        } else {
            let (size, access) = (body.constant(Type::I64, size), Access::aligned(align));
            let copy = add(body, Inst::new(Op::Alloca, param.ty).with_access(access), &[size]);
            add(
                body,
                Inst::new(Op::MemCpy, Type::VOID).with_access(access.with_source_align(align)),
                &[copy, incoming, size],
            );
            copy
        };
    }
    for value in body.values() {
        for position in 0..body.args(value).len() {
            let arg = body[body.arg(value, position)];
            if arg.op == Op::Param && copies[arg.imm as usize] != Value::NONE {
                body.args_mut(value)[position] = copies[arg.imm as usize];
            }
        }
    }
    body[Block::ENTRY].insts.splice(0..0, prologue);
    true
}
