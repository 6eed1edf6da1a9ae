//! Fuses a multiplication with the additions that use it, where both allow contraction.

use lanec_ir::*;

use super::Combiner;
use crate::Context;

fn is_contractible_sum(inst: Inst) -> bool {
    matches!(inst.op, Op::FAdd | Op::FSub) && inst.flags.contains(Flags::CONTRACT)
}

/// The products that go away if fused, because every user is a sum.
pub(super) fn fusable_products(cx: Context, body: &Body) -> Vec<bool> {
    let is_product = |inst: Inst| {
        inst.op == Op::FMul
            && inst.flags.contains(Flags::CONTRACT)
            && cx.target.supports(inst.with_op(Op::Fma), inst.ty)
    };
    let mut fusable: Vec<bool> = body.values().map(|value| is_product(body[value])).collect();
    if fusable.contains(&true) {
        for user in body.placed().filter(|&user| !is_contractible_sum(body[user])) {
            body.args(user).iter().for_each(|arg| fusable[arg.index()] = false);
        }
    }
    fusable
}

impl Combiner<'_> {
    /// `x * y ± z` or `z ± x * y` as one operation.
    pub(super) fn fused(&mut self, sum: Value) -> Option<Value> {
        let (body, inst) = (self.old, self.old[sum]);
        let position = (0..2).find(|&position| self.fusable[body.arg(sum, position).index()])?;
        let product = body.arg(sum, position);
        let mut args =
            [body.arg(product, 0), body.arg(product, 1), body.arg(sum, 1 - position)].map(|arg| self.operand(arg));
        let b = &mut self.sweep.b;
        if inst.op == Op::FSub {
            if !b.cx.target.supports(inst.with_op(Op::FNeg), inst.ty) {
                return None;
            }
            let negated = if position == 0 { 2 } else { 1 };
            args[negated] = b.unary(Op::FNeg, args[negated]);
        }
        Some(b.emit(inst.with_op(Op::Fma), &args))
    }
}
