//! How many times a loop goes round, where constants decide it.

use lanec_ir::*;

use super::copies::operand_from;
use super::nest::{Cycle, Nest};

/// How many rounds are tried one by one, when the loop does not simply count.
const TRIED_ROUNDS: u64 = 65;

/// The bits of a value that is a short computation on constants and on the phis that `phi` knows.
pub(super) fn evaluate(body: &Body, value: Value, depth: u32, phi: &impl Fn(Value) -> Option<u64>) -> Option<u64> {
    match body.op(value) {
        Op::Const => body.as_constant(value),
        Op::Phi => phi(value),
        Op::Freeze | Op::Bounded => evaluate(body, body.arg(value, 0), depth.checked_sub(1)?, phi),
        _ => {
            let (args, mut bits) = (body.args(value), [0; 3]);
            let bits = bits.get_mut(..args.len())?;
            for (slot, &arg) in bits.iter_mut().zip(args) {
                *slot = evaluate(body, arg, depth.checked_sub(1)?, phi)?;
            }
            fold::evaluate(body[value], body.ty(*args.first()?), bits)
        }
    }
}

/// A phi of a loop's header that starts as a constant.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
}

impl Counter {
    pub fn all(body: &Body, cycle: &Cycle) -> Vec<Self> {
        let counter = |&phi: &Value| {
            let start = operand_from(body, phi, *cycle.entries.first()?)?;
            let agrees = cycle.entries.iter().all(|&from| operand_from(body, phi, from) == Some(start));
            let next = operand_from(body, phi, cycle.latch)?;
            (agrees && body.as_signed(start).is_some()).then_some(Self { phi, start, next })
        };
        body.phis(cycle.header).iter().filter_map(counter).collect()
    }

    /// What each round adds.
    pub fn step(self, body: &Body) -> Option<i64> {
        self.ahead(body, self.next).filter(|&step| step != 0)
    }

    /// The constant by which a value exceeds this counter.
    fn ahead(self, body: &Body, value: Value) -> Option<i64> {
        match body.matches(value, Op::Add) {
            Some([base, amount]) if base == self.phi => body.as_signed(amount),
            _ => (value == self.phi).then_some(0),
        }
    }
}

/// A test that every round passes through, and that the last round fails.
#[derive(Clone, Copy)]
pub(super) struct Rounds {
    /// How often the test is reached, unless the loop is left another way.
    pub count: u64,
    pub test: Block,
    pub stay: Block,
    pub leave: Block,
}

pub(super) fn count(body: &Body, nest: &Nest, cycle: &Cycle) -> Option<Rounds> {
    let counters = Counter::all(body, cycle);
    [cycle.latch, cycle.header].into_iter().find_map(|test| {
        let [stay, leave] = nest.stay_and_leave(body, cycle, test)?;
        let (condition, stays_if) = (body.arg(body.terminator(test), 0), body[test].successors[0] == stay);
        let counted = counters.iter().find_map(|&counter| by_division(body, counter, condition, stays_if));
        let count = counted.or_else(|| by_trying(body, &counters, condition, stays_if))?;
        (nest.loops.of(test) == Some(cycle.id)).then_some(Rounds { count, test, stay, leave })
    })
}

/// For a counter that is compared with a constant, and stays between zero and the greatest signed number.
fn by_division(body: &Body, counter: Counter, condition: Value, stays_if: bool) -> Option<u64> {
    let [tested, limit] = body.matches(condition, Op::ICmp)?;
    let first = i128::from(body.as_signed(counter.start)?) + i128::from(counter.ahead(body, tested)?);
    let (step, limit) = (i128::from(counter.step(body)?), i128::from(body.as_signed(limit)?));
    let predicate = body[condition].int_predicate();
    let stays = |round: i128| predicate.holds((first + round * step).cmp(&limit)) == stays_if;
    // The outcome can change only as the counter reaches the limit or passes it.
    let reached = ((limit - first) / step).max(0);
    let last = [0, 1, reached, reached + 1].into_iter().filter(|&round| !stays(round)).min()?;
    let greatest = i128::from(low_mask(body.ty(tested).element_bits() - 1));
    let least = if predicate.is_signed() || predicate.is_equality() { -greatest } else { 0 };
    [first, limit, first + last * step].iter().all(|value| (least..=greatest).contains(value)).then_some(())?;
    u64::try_from(last + 1).ok()
}

fn by_trying(body: &Body, counters: &[Counter], condition: Value, stays_if: bool) -> Option<u64> {
    let counters = &counters[..counters.len().min(8)];
    let mut held: Vec<Option<u64>> = counters.iter().map(|counter| body.as_constant(counter.start)).collect();
    for round in 1..=TRIED_ROUNDS {
        let phi = |phi| held[counters.iter().position(|counter| counter.phi == phi)?];
        if (evaluate(body, condition, 4, &phi)? != 0) != stays_if {
            return Some(round);
        }
        held = counters.iter().map(|counter| evaluate(body, counter.next, 4, &phi)).collect();
    }
    None
}

/// What is known of the bits of each loop's counters.
pub(super) fn counter_bits(body: &Body, nest: &Nest) -> Vec<(Value, KnownBits)> {
    let mut facts = Vec::new();
    for cycle in nest.cycles() {
        let rounds = count(body, nest, &cycle);
        facts.extend(Counter::all(body, &cycle).into_iter().filter_map(|counter| {
            let (start, step) = (body.as_signed(counter.start)?, counter.step(body)?);
            let bits = body.ty(counter.phi).element_bits();
            let greatest = match rounds {
                Some(Rounds { count, .. }) => {
                    i64::try_from(i128::from(start) + i128::from(step) * i128::from(count - 1))
                        .ok()
                        .filter(|&last| start >= 0 && last >= 0)
                        .map(|last| last.max(start) as u64)
                }
                None => (start >= 0 && step > 0 && body[counter.next].flags.contains(Flags::NO_SIGNED_WRAP))
                    .then_some(low_mask(bits - 1)),
            };
            let high = greatest.map_or(0, |greatest| !low_mask(64 - greatest.leading_zeros()));
            let zeros = (high | low_mask((start | step).trailing_zeros())) & low_mask(bits);
            Some((counter.phi, KnownBits::new(bits, zeros, 0, 1)))
        }));
    }
    facts
}
