//! What follows from the branches that were taken on the way to a block.

use std::cmp::Ordering::{Equal, Greater, Less};

use lanec_ir::*;

/// How many of the latest comparisons a new one is checked against.
const COMPARED: usize = 12;

/// A value that is known to have these bits.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub value: Value,
    pub bits: u64,
}

/// Adds what holds on the edge between two blocks.
pub(super) fn on_edge(body: &Body, from: Block, to: Block, facts: &mut Vec<Fact>) {
    let (terminator, successors) = (body.terminator(from), &body[from].successors);
    if let ([value], &[yes, no]) = (body.args(terminator), &successors[..])
        && yes != no
    {
        assume(body, Fact { value: *value, bits: (to == yes).into() }, 3, facts);
    }
}

fn assume(body: &Body, fact: Fact, depth: u32, facts: &mut Vec<Fact>) {
    facts.push(fact);
    let (inst, args) = (body[fact.value], body.args(fact.value));
    match (inst.op, fact.bits) {
        (Op::And, 1) | (Op::Or, 0) if depth > 0 => {
            args.iter().for_each(|&value| assume(body, Fact { value, ..fact }, depth - 1, facts));
        }
        (Op::Xor, _) if depth > 0 && body.as_constant(args[1]) == Some(1) => {
            assume(body, Fact { value: args[0], bits: fact.bits ^ 1 }, depth - 1, facts);
        }
        // Equal pointers may still point into different objects.
        (Op::ICmp, _) if holding(inst, fact.bits) == IntPredicate::Eq && body.ty(args[0]).is_int() => {
            facts.extend(body.as_constant(args[1]).map(|bits| Fact { value: args[0], bits }));
        }
        _ => {}
    }
}

fn holding(comparison: Inst, outcome: u64) -> IntPredicate {
    if outcome == 0 { comparison.int_predicate().inverse() } else { comparison.int_predicate() }
}

/// The outcome of a comparison, if an earlier one settles it.
pub(super) fn settle(body: &Body, facts: &[Fact], comparison: Value) -> Option<bool> {
    let ([x, y], asked) = (body.matches(comparison, Op::ICmp)?, body[comparison].int_predicate());
    facts.iter().rev().take(COMPARED).find_map(|fact| {
        let [_, bound] = body.matches(fact.value, Op::ICmp).filter(|&[left, _]| left == x)?;
        let given = holding(body[fact.value], fact.bits);
        if given.is_signed() != asked.is_signed() && !given.is_equality() && !asked.is_equality() {
            return None;
        }
        let number = |constant| match given.is_signed() || asked.is_signed() {
            true => body.as_signed(constant).map(i128::from),
            false => body.as_constant(constant).map(i128::from),
        };
        let (bound, limit) = if bound == y { (0, 0) } else { (number(bound)?, number(y)?) };
        // Both outcomes are constant between these points.
        let points =
            [bound, limit].into_iter().flat_map(|point| [Less, Equal, Greater].map(|side| point + side as i128));
        let mut outcomes = points.filter(|x| given.holds(x.cmp(&bound))).map(|x| asked.holds(x.cmp(&limit)));
        let first = outcomes.next()?;
        outcomes.all(|outcome| outcome == first).then_some(first)
    })
}
