//! Reads a kernel's argument or a constant where it lies, instead of from a copy on the stack.
//!
//! Front ends copy a by-value struct or a table to a local variable and then index it. If that copy is the only write,
//! and the variable's address goes nowhere else, its source will do, and stack promotion need not cope with the index.

use lanec_ir::*;

use crate::Context;
use crate::abi::{self, Passing};

/// What is done with one alloca.
#[derive(Clone, Copy, Default)]
struct Usage {
    write: Option<Value>,
    is_spoilt: bool,
    /// The greatest alignment that a read counts on.
    align: Align,
}

/// A copy of a copy is found in the round after its source.
const ROUNDS: usize = 3;

pub(super) fn read_in_place(cx: Context, body: &mut Body) {
    let order: Vec<Value> =
        Cfg::new(body).reverse_postorder().iter().flat_map(|&block| &body[block].insts).copied().collect();
    for _ in 0..ROUNDS {
        let usage = survey(cx, body, &order);
        let mut changed = false;
        for (alloca, usage) in usage.iter().filter(|(_, usage)| !usage.is_spoilt) {
            if let Some(write) = usage.write
                && let Some((object, offset)) = unchanging_source(cx, body, *alloca, write, usage.align)
            {
                point_at(cx, body, *alloca, object, offset);
                let truth = body.constant(Type::I1, 1);
                body.redefine(write, Inst::new(Op::Assume, Type::VOID), &[truth]);
                changed = true;
            }
        }
        if !changed {
            return;
        }
    }
}

fn survey(cx: Context, body: &Body, order: &[Value]) -> Vec<(Value, Usage)> {
    let mut allocas: Vec<(Value, Usage)> = Vec::new();
    let mut owner = vec![u32::MAX; body.value_count()];
    let (phis, others): (Vec<Value>, Vec<Value>) = order.iter().partition(|&&value| body.op(value) == Op::Phi);
    for value in others.into_iter().chain(phis) {
        let inst = body[value];
        if inst.op == Op::Alloca && inst.ty.address_space() == AddressSpace::GENERIC {
            owner[value.index()] = allocas.len() as u32;
            allocas.push((value, Usage::default()));
        }
        for (position, arg) in body.args(value).iter().enumerate() {
            let Some((_, usage)) = allocas.get_mut(owner[arg.index()] as usize) else { continue };
            match (inst.op, position) {
                (Op::PtrAdd | Op::Bitcast, 0) => owner[value.index()] = owner[arg.index()],
                (Op::Load, 0) if inst.access().is_plain() => usage.align = usage.align.max(inst.access().align()),
                (Op::MemCpy | Op::MemMove, 1) => usage.align = usage.align.max(inst.access().source_align()),
                (Op::Call, 1..) => {
                    let param = cx.module.signatures[SignatureId::from_u32(inst.imm)].params[position - 1];
                    usage.align = usage.align.max(param.align.unwrap_or(Align::ONE));
                    usage.is_spoilt |= !param.is_by_value();
                }
                (Op::Store | Op::MemCpy, 0) if usage.write.is_none() && inst.access().is_plain() => {
                    usage.write = Some(value)
                }
                _ => usage.is_spoilt = true,
            }
        }
    }
    allocas
}

/// The object and offset that the one write fills a whole alloca from, if they can be read in its place.
fn unchanging_source(cx: Context, body: &mut Body, alloca: Value, write: Value, needed: Align) -> Option<(Value, i64)> {
    let (types, size) = (cx.types(), body.as_constant(body.arg(alloca, 0))?);
    let from = body.arg(write, 1);
    let (object, offset, written) = match body.op(write) {
        Op::Store if body.op(from) == Op::Param && !body.ty(from).is_scalar() => {
            let address = body.leaf(Op::ParamAddress, Type::pointer(AddressSpace::PARAM), body[from].imm.into());
            (address, 0, types.store_size(body.ty(from)))
        }
        Op::Store => return None,
        _ => {
            let (object, offset) = object_and_offset(body, from);
            (object, offset, body.as_constant(body.arg(write, 2))?)
        }
    };
    let align = match body.op(object) {
        // A device function's parameters have no addresses: they may be in registers.
        Op::ParamAddress if cx.function.is_kernel() => {
            let passing = abi::passing(types, &cx.function.signature.params[body[object].imm as usize])?;
            if let Passing::Bytes { align, .. } = passing { align } else { return None }
        }
        _ => cx.module.variable(body.as_global(object)?).filter(|variable| variable.is_constant)?.align,
    };
    let is_whole = object_and_offset(body, body.arg(write, 0)) == (alloca, 0) && written == size;
    (is_whole && align.at_offset(offset as u64) >= needed).then_some((object, offset))
}

fn object_and_offset(body: &Body, pointer: Value) -> (Value, i64) {
    let (mut base, mut offset) = body.base_and_offset(pointer);
    while matches!(body.op(base), Op::AddrSpaceCast | Op::Bitcast) {
        let (inner, more) = body.base_and_offset(body.arg(base, 0));
        (base, offset) = (inner, offset.wrapping_add(more));
    }
    (base, offset)
}

/// Turns an alloca into a pointer into an object.
fn point_at(cx: Context, body: &mut Body, alloca: Value, object: Value, offset: i64) {
    let (ty, origin) = (body.ty(object), body.origin(alloca));
    let offset = body.constant(cx.types().index_type(ty), offset as u64);
    let moved = body.create(Inst::new(Op::PtrAdd, ty), &[object, offset], origin);
    body[Block::ENTRY].insts.insert(0, moved);
    body.redefine(alloca, Inst::new(Op::AddrSpaceCast, body.ty(alloca)), &[moved]);
}
