//! Vendor intrinsics that plain IR or a newer intrinsic can say: those that LLVM retired, and libNVVM's own.

use lanec_ir::*;

use super::Callee::{self, Expanded, Family, Plain};
use super::IntrinsicCall as Call;
use crate::build::Builder;

pub fn find(name: &str) -> Option<Callee> {
    match name.split_once('.')? {
        ("nvvm", name) => nvidia(name),
        (_, name) => Some(Family(amd_atomic, amd_atomic_op(name)? as u32)),
    }
}

fn nvidia(name: &str) -> Option<Callee> {
    if let Some(rest) = name.strip_prefix("atomic.") {
        return nvidia_atomic(rest);
    }
    Some(match name {
        "abs.i" | "abs.ll" => Plain(Op::Abs, 0),
        "bitcast.f2i" | "bitcast.i2f" | "bitcast.d2ll" | "bitcast.ll2d" => Plain(Op::Bitcast, 0),
        "clz.i" | "clz.ll" => Family(count, Op::LeadingZeros as u32),
        "popc.ll" => Family(count, Op::PopCount as u32),
        "rotate.b32" | "rotate.b64" => Family(rotate, Op::FunnelLeft as u32),
        "rotate.right.b64" => Family(rotate, Op::FunnelRight as u32),
        "swap.lo.hi.b64" => Expanded(|b, call| {
            let ([x], half) = (call.operands()?, b.int(call.ty, 32));
            Some(b.emit(Op::FunnelLeft, call.ty, &[x, x, half]))
        }),
        // `ldu` only adds that all threads read one address, which ptxas works out for itself.
        _ if name.starts_with("ldg.global.") || name.starts_with("ldu.global.") => Expanded(|b, call| {
            let [pointer, align] = call.operands()?;
            let access = Access::aligned(Align::at_least(b.body.as_constant(align)?)).with_invariant(true);
            let pointer = cast_space(b, pointer, Type::pointer(AddressSpace::GLOBAL));
            Some(b.push(Inst::new(Op::Load, call.ty).with_access(access), &[pointer]))
        }),
        "barrier0" => Expanded(|b, call| {
            let ([], id) = (call.operands()?, b.int(Type::I32, 0));
            Some(b.emit_intrinsic("nvvm.barrier.cta.sync.aligned.all", call.ty, &[id]))
        }),
        "barrier0.popc" => {
            Expanded(|b, call| reducing_barrier(b, call, "nvvm.barrier.cta.red.popc.aligned.all", Type::I32))
        }
        "barrier0.and" => {
            Expanded(|b, call| reducing_barrier(b, call, "nvvm.barrier.cta.red.and.aligned.all", Type::I1))
        }
        "barrier0.or" => Expanded(|b, call| reducing_barrier(b, call, "nvvm.barrier.cta.red.or.aligned.all", Type::I1)),
        "shfl.sync.i32" => Expanded(|b, call| {
            let [mask, mode, value, lane, clamp] = call.operands()?;
            let mode = ["idx", "up", "down", "bfly"].get(b.body.as_constant(mode)? as usize)?;
            Some(b.emit_intrinsic(format!("nvvm.shfl.sync.{mode}.i32p"), call.ty, &[mask, value, lane, clamp]))
        }),
        "vote.sync" => Expanded(|b, call| {
            let [mask, mode, predicate] = call.operands()?;
            let mode = *["all", "any", "uni", "ballot"].get(b.body.as_constant(mode)? as usize)?;
            let mut pair = [Type::I32, Type::I1].map(|ty| b.body.zero(ty));
            let answer = &mut pair[usize::from(mode != "ballot")];
            *answer = b.emit_intrinsic(format!("nvvm.vote.{mode}.sync"), b.ty(*answer), &[mask, predicate]);
            Some(b.emit(Op::Build, call.ty, &pair))
        }),
        _ if name.starts_with("ptr.") && name.contains(".to.") => {
            Expanded(|b, call| call.operands().map(|[pointer]| cast_space(b, pointer, call.ty)))
        }
        _ => return None,
    })
}

fn cast_space(b: &mut Builder, pointer: Value, to: Type) -> Value {
    if b.ty(pointer) == to { pointer } else { b.emit(Op::AddrSpaceCast, to, &[pointer]) }
}

fn count(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let [x] = call.operands()?;
    let count = b.emit(Op::from_imm(op), b.ty(x), &[x]);
    Some(b.resize(count, Type::I32, Op::ZExt))
}

fn rotate(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let [x, amount] = call.operands()?;
    let amount = b.resize(amount, call.ty, Op::ZExt);
    Some(b.emit(Op::from_imm(op), call.ty, &[x, x, amount]))
}

fn reducing_barrier(b: &mut Builder, call: &Call, name: &'static str, ty: Type) -> Option<Value> {
    let ([x], zero) = (call.operands()?, b.int(Type::I32, 0));
    let predicate = b.compare(IntPredicate::Ne, x, zero);
    let answer = b.emit_intrinsic(name, ty, &[zero, predicate]);
    Some(b.resize(answer, Type::I32, Op::ZExt))
}

/// `load.add`, `load.inc.32` and `max.gen.i.cta` are all PTX's `atom`, which is relaxed.
fn nvidia_atomic(name: &str) -> Option<Callee> {
    let scope = match name.rsplit('.').next()? {
        "cta" => Scope::Block,
        "sys" => Scope::System,
        _ => Scope::Device,
    };
    let access = Access::default().with_ordering(Ordering::Monotonic).with_scope(scope);
    let op = match name.trim_start_matches("load.").split('.').next()? {
        "cas" => return Some(Family(compare_and_swap, access.with_failure_ordering(Ordering::Monotonic).0)),
        "add" if !name.contains(".i.") => RmwOp::FAdd,
        "inc" => RmwOp::IncrementWrap,
        "dec" => RmwOp::DecrementWrap,
        "exch" => RmwOp::Exchange,
        other => RmwOp::from_name(other)?,
    };
    Some(Family(|b, call, access| Some(atomic(b, Access(access), call.operands()?)), access.with_rmw_op(op).0))
}

fn naturally_aligned(b: &Builder, access: Access, value: Value) -> Access {
    access.with_align(Align::at_least(b.module.types.store_size(b.ty(value))))
}

fn atomic(b: &mut Builder, access: Access, [pointer, value]: [Value; 2]) -> Value {
    b.push(Inst::new(Op::AtomicRmw, b.ty(value)).with_access(naturally_aligned(b, access, value)), &[pointer, value])
}

fn compare_and_swap(b: &mut Builder, call: &Call, access: u32) -> Option<Value> {
    let [_, expected, _] = call.operands()?;
    let pair = b.module.types.struct_of(&[call.ty, Type::I1]).ok()?;
    let both =
        b.push(Inst::new(Op::CmpXchg, pair).with_access(naturally_aligned(b, Access(access), expected)), call.args);
    b.extract_value(both, &[0]).ok()
}

fn amd_atomic_op(name: &str) -> Option<RmwOp> {
    let op = ["atomic.", "ds.", "global.atomic.", "flat.atomic."].iter().find_map(|start| name.strip_prefix(start))?;
    Some(match op {
        "inc" => RmwOp::IncrementWrap,
        "dec" => RmwOp::DecrementWrap,
        "cond.sub.u32" => RmwOp::SubIfNoBorrow,
        "csub" => RmwOp::SubSaturate,
        "fadd" => RmwOp::FAdd,
        "fmin" => RmwOp::FMin,
        "fmax" => RmwOp::FMax,
        _ => return None,
    })
}

/// `(pointer, value)`, and for some `(ordering, scope, volatile)`. They always meant the hardware's own instruction.
fn amd_atomic(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let (&[pointer, value], rest) = call.args.split_first_chunk()?;
    let option = |position: usize| rest.get(position).and_then(|&option| b.body.as_constant(option));
    let ordering = match option(0) {
        Some(2) => Ordering::Monotonic,
        Some(4) => Ordering::Acquire,
        Some(5) => Ordering::Release,
        Some(6) => Ordering::AcquireRelease,
        _ => Ordering::SequentiallyConsistent,
    };
    let op = RmwOp::from_imm(op);
    let access = Access::default().with_rmw_op(op).with_ordering(ordering).with_scope(Scope::Device);
    let access = access.with_volatile(option(2) == Some(1)).with_coarse_grained(true).with_not_private(true);
    // Before LLVM had `bfloat`, a pair of them was a pair of `i16`.
    let ty = if op.is_float() && call.ty.is_int() { call.ty.with_element(Type::BF16) } else { call.ty };
    let value = b.cast(Inst::new(Op::Bitcast, ty), value);
    let old = atomic(b, access.with_any_denormal_mode(op == RmwOp::FAdd), [pointer, value]);
    Some(b.cast(Inst::new(Op::Bitcast, call.ty), old))
}
