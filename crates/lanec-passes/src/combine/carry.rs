//! Takes a carry from the addition that makes it, where the source found it by comparing.
//!
//! `high + (x + y < y)` is how C adds to a number of two words. That is one sum in limbs.

use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::Combiner;

/// An addition of a carry.
#[derive(Clone, Copy)]
pub(super) struct Upper {
    sum: Value,
    /// What the carry is added to.
    high: Value,
}

/// The addition whose carry this value is, as 0 or 1.
fn carried_from(body: &Body, carry: Value) -> Option<Value> {
    let [wrapped, one, zero] = body.matches(carry, Op::Select)?;
    let (sum, term) = match (body.matches(wrapped, Op::ICmp)?, body[wrapped].int_predicate()) {
        ([sum, term], IntPredicate::Ult) | ([term, sum], IntPredicate::Ugt) => (sum, term),
        _ => return None,
    };
    let is_bit = (body.as_constant(one), body.as_constant(zero)) == (Some(1), Some(0));
    let terms: [Value; 2] = body.matches(sum, Op::Add)?;
    (is_bit && terms.contains(&term) && body.ty(sum) >= body.ty(carry)).then_some(sum)
}

/// For each addition whose carry is added to a value that is ready before it, that second addition.
pub(super) fn upper_sums(body: &Body) -> FxHashMap<Value, Upper> {
    let mut sums = FxHashMap::default();
    for sum in body.placed() {
        let Some([x, y]) = body.matches(sum, Op::Add) else { continue };
        for (high, carry) in [(x, y), (y, x)] {
            // Both dominate `sum`, so the one that was made first dominates the other.
            if let Some(lower) = carried_from(body, carry).filter(|&lower| high < lower || body.op(high).is_leaf()) {
                sums.insert(lower, Upper { sum, high });
            }
        }
    }
    sums
}

impl Combiner<'_> {
    /// Makes both additions at once, if `lower` is the first of two.
    pub(super) fn carried(&mut self, lower: Value) -> Option<Value> {
        let upper = *self.upper_sums.get(&lower).filter(|upper| self.wanted(upper.sum) != 0)?;
        let [x, y, high] = [self.old.arg(lower, 0), self.old.arg(lower, 1), upper.high].map(|arg| self.operand(arg));
        let zero = self.sweep.b.constant(self.old.ty(upper.sum), 0);
        let limbs = self.sweep.b.with_carries(Op::Add, &[x, high], &[y, zero]);
        self.sweep.set(upper.sum, limbs[1]);
        Some(limbs[0])
    }
}
