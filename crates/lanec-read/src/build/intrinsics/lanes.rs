//! The generic intrinsics that move, number or count the lanes of vectors.

use lanec_ir::*;

use super::Callee::{self, Expanded, Family};
use super::IntrinsicCall as Call;
use crate::build::{Builder, Values};

pub fn find(name: &str) -> Option<Callee> {
    Some(match name {
        "vector.extract" => Expanded(|b, call| {
            let [vector, start] = call.operands()?;
            let start = position(b, start, b.ty(vector).lanes().checked_sub(call.ty.lanes())?)?;
            pick(b, [vector; 2], start..start + call.ty.lanes())
        }),
        "vector.insert" => Expanded(|b, call| {
            let [vector, part, start] = call.operands()?;
            let (all, some) = (call.ty.lanes(), b.ty(part).lanes());
            let start = position(b, start, all.checked_sub(some)?)?;
            let part = pick(b, [part; 2], (0..all).map(|lane| if lane < some { lane } else { ANY }))?;
            let source = |lane| if (start..start + some).contains(&lane) { all + lane - start } else { lane };
            pick(b, [vector, part], (0..all).map(source))
        }),
        "vector.reverse" => Expanded(|b, call| pick(b, [*call.args.first()?; 2], (0..call.ty.lanes()).rev())),
        "vector.splice" | "vector.splice.left" => Family(splice, 0),
        "vector.splice.right" => Family(splice, 1),
        "vector.compress" => Expanded(compress),
        "vector.partial.reduce.add" => Family(fold_parts, Op::Add as u32),
        "vector.partial.reduce.fadd" => Family(fold_parts, Op::FAdd as u32),
        "cttz.elts" => Expanded(|b, call| {
            let [vector, _] = call.operands()?;
            let zero = b.body.zero(b.ty(vector));
            let is_set = b.compare(IntPredicate::Ne, vector, zero);
            let bits = b.emit(Op::Bitcast, Type::int(b.ty(vector).lanes()), &[is_set]);
            let count = b.emit(Op::TrailingZeros, b.ty(bits), &[bits]);
            call.ty.is_int().then(|| b.resize(count, call.ty, Op::ZExt))
        }),
        "stepvector" => Expanded(|b, call| lane_numbers(b, call.ty)),
        "get.active.lane.mask" => Expanded(|b, call| {
            let [base, end] = call.operands()?.map(|scalar| b.splat(call.ty, scalar));
            let steps = lane_numbers(b, b.ty(base))?;
            let indices = b.binary(Op::UAddSat, base, steps);
            Some(b.compare(IntPredicate::Ult, indices, end))
        }),
        _ => match name.split_at(name.len().checked_sub(1).filter(|&at| name.is_char_boundary(at))?) {
            ("vector.interleave", ways) => Family(interleave, ways.parse().ok()?),
            ("vector.deinterleave", ways) => Family(deinterleave, ways.parse().ok()?),
            _ => return None,
        },
    })
}

/// A lane whose value does not matter.
const ANY: u32 = u32::MAX;

fn position(b: &Builder, value: Value, most: u32) -> Option<u32> {
    u32::try_from(b.body.as_constant(value)?).ok().filter(|&position| position <= most)
}

fn pick(b: &mut Builder, [first, second]: [Value; 2], lanes: impl Iterator<Item = u32>) -> Option<Value> {
    let body = &mut b.body;
    let lanes: Values = lanes
        .map(|lane| if lane == ANY { body.poison(Type::I32) } else { body.constant(Type::I32, lane.into()) })
        .collect();
    let mask = body.constant_parts(Type::I32.checked_vector(lanes.len() as u64)?, &lanes);
    b.shuffle(first, second, mask).ok()
}

fn lane_numbers(b: &mut Builder, ty: Type) -> Option<Value> {
    let lanes: Values = (0..ty.lanes()).map(|lane| b.int(ty.element(), lane.into())).collect();
    (ty.is_vector() && ty.is_int()).then(|| b.compose(ty, &lanes))
}

fn splice(b: &mut Builder, call: &Call, rightwards: u32) -> Option<Value> {
    let [first, second, amount] = call.operands()?;
    let (amount, lanes) = (b.body.as_signed(amount)?, call.ty.lanes());
    let distance = u32::try_from(amount.unsigned_abs()).ok().filter(|&distance| distance <= lanes)?;
    let start = if amount < 0 || rightwards != 0 { lanes - distance } else { distance };
    pick(b, [first, second], start..start + lanes)
}

fn interleave(b: &mut Builder, call: &Call, ways: u32) -> Option<Value> {
    let (mut result, all) = (b.body.poison(call.ty), call.ty.lanes());
    for (way, &part) in (0..ways).zip(call.args) {
        let spread = pick(b, [part; 2], (0..all).map(|lane| if lane % ways == way { lane / ways } else { ANY }))?;
        result = pick(b, [result, spread], (0..all).map(|lane| if lane % ways == way { all + lane } else { lane }))?;
    }
    (call.args.len() == ways as usize).then_some(result)
}

fn deinterleave(b: &mut Builder, call: &Call, ways: u32) -> Option<Value> {
    let [vector] = call.operands()?;
    let all = b.ty(vector).lanes();
    let parts: Option<Values> = (0..ways).map(|way| pick(b, [vector; 2], (way..all).step_by(ways as usize))).collect();
    Some(b.emit(Op::Build, call.ty, &parts?))
}

/// Each chosen lane goes to the next free place, over the third operand.
fn compress(b: &mut Builder, call: &Call) -> Option<Value> {
    let [vector, mask, mut result] = call.operands()?;
    let mut free = b.int(Type::I32, 0);
    for lane in 0..call.ty.lanes() {
        let lane = b.int(Type::I32, lane.into());
        let element = b.emit(Op::ExtractElement, call.ty.element(), &[vector, lane]);
        let is_chosen = b.emit(Op::ExtractElement, Type::I1, &[mask, lane]);
        let extended = b.emit(Op::InsertElement, call.ty, &[result, element, free]);
        let step = b.emit(Op::ZExt, Type::I32, &[is_chosen]);
        (result, free) = (b.select(is_chosen, extended, result), b.binary(Op::Add, free, step));
    }
    Some(result)
}

/// Adds each part of a long vector to a short one.
fn fold_parts(b: &mut Builder, call: &Call, op: u32) -> Option<Value> {
    let ([total, long], length) = (call.operands()?, call.ty.lanes());
    let all = Some(b.ty(long).lanes()).filter(|all| all.is_multiple_of(length))?;
    (0..all).step_by(length as usize).try_fold(total, |total, start| {
        let part = pick(b, [long; 2], start..start + length)?;
        Some(b.binary(Op::from_imm(op), total, part))
    })
}
