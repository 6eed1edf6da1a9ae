//! Turns run-time indexing of a small stack object into selects, so that the object can go to registers.
//!
//! A load reads every place that it might mean and picks one; a store rewrites each of them, changed or not. That is
//! done only if nothing else keeps the object on the stack, and there are few such places.

use lanec_ir::*;
use smallvec::SmallVec;

use crate::builder::Values;
use crate::promote::moved_registers;
use crate::sweep::{Rewrite, Sweep, sweep_field};
use crate::{Context, known_throughout};

/// The largest object, the most places for one access, and the most selects for all the accesses to one object.
const MAX_BYTES: u64 = 128;
const MAX_PLACES: usize = 32;
const MAX_SELECTS: usize = 256;

/// An access at `constant` plus a `variable` number of bytes into an object.
struct Indexed {
    alloca: Value,
    variable: Value,
    constant: i64,
    /// What the variable may be.
    choices: SmallVec<[i64; 8]>,
}

/// An address as an object, at most one variable offset, and a constant.
fn take_apart(body: &Body, pointer: Value) -> (Value, Option<Value>, i64) {
    let (base, constant) = body.base_and_offset(pointer);
    match body.matches(base, Op::PtrAdd) {
        Some([object, variable]) => (object, Some(variable), constant),
        None => (base, None, constant),
    }
}

/// What an offset is a multiple of, if it stays within its object.
fn stride(body: &Body, known: &[KnownBits], offset: Value) -> i64 {
    let is_product = matches!(body.op(offset), Op::UMulWide | Op::SMulWide)
        || body.op(offset) == Op::Mul && body[offset].flags.contains(Flags::NO_SIGNED_WRAP);
    let factor = is_product.then(|| body.as_signed(body.arg(offset, 1))).flatten().filter(|&factor| factor > 0);
    factor.unwrap_or(1 << known[offset.index()].trailing_zeros().min(16))
}

/// Tells whether anything changed.
pub(crate) fn run(cx: Context, body: &mut Body) -> Result<bool> {
    let size_of = |value| {
        body.matches(value, Op::Alloca).and_then(|[size]| body.as_constant(size)).filter(|&size| size <= MAX_BYTES)
    };
    let mut budgets = vec![None; body.value_count()];
    body[Block::ENTRY].insts.iter().for_each(|&value| budgets[value.index()] = size_of(value).map(|_| MAX_SELECTS));
    if budgets.iter().all(Option::is_none) {
        return Ok(false);
    }
    let (known, mut accesses) = (known_throughout(cx, body), Vec::new());
    for inst in body.placed() {
        for (position, &arg) in body.args(inst).iter().enumerate() {
            let (alloca, variable, constant) = take_apart(body, arg);
            let (Some(budget), Some(size)) = (budgets[alloca.index()], size_of(alloca)) else { continue };
            let is_access =
                matches!(body.op(inst), Op::Load | Op::Store) && position == 0 && !body[inst].access().volatile();
            let cost = match variable {
                _ if body.op(inst) == Op::PtrAdd => (take_apart(body, inst).0 == alloca).then_some(0),
                _ if !is_access => None,
                None => Some(0),
                Some(variable) => {
                    let registers: SmallVec<[u64; 4]> =
                        moved_registers(cx.types(), body, inst).map(|(_, bytes)| bytes).collect();
                    let (step, (least, most)) =
                        (stride(body, &known, variable), known[variable.index()].signed_range());
                    let align = body[inst].access().align().min(body[alloca].access().align()).bytes() as i64;
                    let places = (0..=size as i64 - registers.iter().sum::<u64>() as i64).step_by(align as usize);
                    let choices = places
                        .map(|place| place.wrapping_sub(constant))
                        .filter(|choice| choice % step == 0 && (least..=most).contains(choice));
                    let choices: SmallVec<[i64; 8]> = choices.collect();
                    let cost = (1..=MAX_PLACES).contains(&choices.len()).then_some(choices.len() * registers.len());
                    accesses.push((inst, Indexed { alloca, variable, constant, choices }));
                    cost
                }
            };
            budgets[alloca.index()] = cost.and_then(|cost| budget.checked_sub(cost));
        }
    }
    accesses.retain(|(_, access)| budgets[access.alloca.index()].is_some());
    if accesses.is_empty() {
        return Ok(false);
    }
    accesses.sort_by_key(|&(inst, _)| inst);
    *body = Unindex { sweep: Sweep::new(cx, body), accesses }.run()?;
    crate::dead::remove(cx, body);
    Ok(true)
}

struct Unindex<'a> {
    sweep: Sweep<'a>,
    accesses: Vec<(Value, Indexed)>,
}

impl<'a> Rewrite<'a> for Unindex<'a> {
    sweep_field!('a);

    fn instruction(&mut self, old: Value) -> Result<()> {
        let (body, sweep) = (self.sweep.old, &mut self.sweep);
        let Ok(index) = self.accesses.binary_search_by_key(&old, |&(inst, _)| inst) else {
            sweep.copy(old);
            return Ok(());
        };
        let (inst, access) = (body[old], &self.accesses[index].1);
        let registers: Values = moved_registers(sweep.b.cx.types(), body, old).map(|(value, _)| value).collect();
        let types: SmallVec<[Type; 4]> = registers.iter().map(|&value| body.ty(value)).collect();
        let stored: Values = body.args(old)[1..].iter().map(|&value| sweep.get(value)).collect();
        let (object, variable, b) = (sweep.get(access.alloca), sweep.get(access.variable), &mut sweep.b);
        let (variable, mut picked) = (b.resize(Type::I32, variable, true), Values::new());
        for &choice in &access.choices {
            let (place, is_meant) = (
                b.offset(object, access.constant + choice),
                b.icmp_constant(IntPredicate::Eq, variable, choice as u64),
            );
            let held = b.emit_results(inst.with_op(Op::Load), &[place], &types);
            if inst.op == Op::Store {
                let updated = stored.iter().zip(held).map(|(&new, old)| b.select(is_meant, new, old));
                let args: Values = std::iter::once(place).chain(updated).collect();
                b.emit(inst, &args);
            } else {
                picked = held
                    .iter()
                    .enumerate()
                    .map(|(at, &here)| picked.get(at).map_or(here, |&other| b.select(is_meant, here, other)))
                    .collect();
            }
        }
        registers.into_iter().zip(picked).for_each(|(old, new)| sweep.set(old, new));
        Ok(())
    }
}
