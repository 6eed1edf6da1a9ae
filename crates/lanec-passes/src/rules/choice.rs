//! Comparisons and selects.

use lanec_ir::*;

use super::pointers;
use crate::builder::Builder;

/// The outcome of a comparison, if known bits settle it.
pub(super) fn decide(b: &Builder, predicate: IntPredicate, x: Value, y: Value) -> Option<bool> {
    let (left, right) = (b.known(x), b.known(y));
    if x == y {
        return Some(predicate.holds(std::cmp::Ordering::Equal));
    }
    if predicate.is_equality() {
        return (left.ones & right.zeros | left.zeros & right.ones != 0).then_some(predicate == IntPredicate::Ne);
    }
    let range = |known: KnownBits| match predicate.is_signed() {
        true => (i128::from(known.signed_range().0), i128::from(known.signed_range().1)),
        false => (known.ones.into(), known.max().into()),
    };
    let ((least, greatest), (other_least, other_greatest)) = (range(left), range(right));
    let outcome = predicate.holds(least.cmp(&other_greatest));
    (outcome == predicate.holds(greatest.cmp(&other_least))).then_some(outcome)
}

/// Applies a function that folds on constants to both arms of a select between constants.
pub(super) fn map_constants(
    b: &mut Builder,
    select: Value,
    mut apply: impl FnMut(&mut Builder, Value) -> Value,
) -> Option<Value> {
    let [condition, yes, no] = b.matches(select, Op::Select)?;
    b.as_constant(yes).and(b.as_constant(no))?;
    let (yes, no) = (apply(b, yes), apply(b, no));
    Some(b.select(condition, yes, no))
}

pub(super) fn compare(b: &mut Builder, predicate: IntPredicate, x: Value, y: Value) -> Option<Value> {
    if let Some(outcome) = decide(b, predicate, x, y) {
        return Some(b.bool(outcome));
    }
    if let Some([x, y]) = pointers::in_one_space(b, x, y) {
        return Some(b.icmp(predicate, x, y));
    }
    let constant = b.as_constant(y)?;
    if let Some([left, right]) = b.matches(x, Op::Xor)
        && constant == 0
        && predicate.is_equality()
    {
        return Some(b.icmp(predicate, left, right));
    }
    map_constants(b, x, |b, constant| b.icmp(predicate, constant, y))
}

pub(super) fn select(b: &mut Builder, condition: Value, yes: Value, no: Value) -> Option<Value> {
    if yes == no || b.op(no) == Op::Undef || b.op(condition) == Op::Undef {
        return Some(yes);
    }
    if b.op(yes) == Op::Undef {
        return Some(no);
    }
    if let Some(holds) = b.as_constant(condition) {
        return Some(if holds != 0 { yes } else { no });
    }
    if let Some((negated, 1)) = b.matches_constant(condition, Op::Xor) {
        return Some(b.select(negated, no, yes));
    }
    if b.ty(yes) == Type::I1 {
        return Some(select_truth(b, condition, yes, no));
    }
    if let Some([yes, no]) = pointers::in_one_space(b, yes, no) {
        let chosen = b.select(condition, yes, no);
        return Some(b.cast_space(AddressSpace::GENERIC, chosen));
    }
    extreme(b, condition, yes, no)
}

/// A choice between truth values is logic, since registers hold no poison for a select to keep out.
fn select_truth(b: &mut Builder, condition: Value, yes: Value, no: Value) -> Value {
    match (b.as_constant(yes), b.as_constant(no)) {
        (Some(1), _) => b.binary(Op::Or, condition, no),
        (_, Some(0)) => b.binary(Op::And, condition, yes),
        (_, Some(_)) => {
            let otherwise = b.not(condition);
            b.binary(Op::Or, otherwise, yes)
        }
        _ => {
            let otherwise = b.not(condition);
            let (taken, skipped) = (b.binary(Op::And, condition, yes), b.binary(Op::And, otherwise, no));
            b.binary(Op::Or, taken, skipped)
        }
    }
}

/// `x < y ? x : y` is a minimum.
fn extreme(b: &mut Builder, condition: Value, yes: Value, no: Value) -> Option<Value> {
    use IntPredicate::*;
    let compared = b.matches(condition, Op::ICmp).filter(|_| b.ty(yes).is_int())?;
    let predicate = match b[condition].int_predicate() {
        predicate if compared == [yes, no] => predicate,
        predicate if compared == [no, yes] => predicate.swapped(),
        _ => return None,
    };
    let op = match predicate {
        Eq => return Some(no),
        Ne => return Some(yes),
        Ult | Ule => Op::UMin,
        Ugt | Uge => Op::UMax,
        Slt | Sle => Op::SMin,
        Sgt | Sge => Op::SMax,
    };
    Some(b.binary(op, yes, no))
}
