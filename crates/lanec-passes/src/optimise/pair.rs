//! Does the same operation on two 16-bit floats at once, where their operands or their results are packed anyway.

use lanec_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::Values;
use crate::sweep::{Rewrite, Sweep, sweep_field};
use crate::{Context, dead};

/// How far back from a packing the two computations are followed.
const DEPTH: u32 = 6;

pub(crate) fn run(cx: Context, body: &mut Body) -> Result<()> {
    let packs_results =
        |value| body.matches(value, Op::Concat).is_some_and(|[low, high]| are_alike(cx, body, low, high));
    if body.placed().any(packs_results) {
        *body = Pairer { sweep: Sweep::new(cx, body), uses: body.use_counts(), twins: FxHashSet::default() }.run()?;
        dead::remove(cx, body);
    }
    let twins = twins(cx, body);
    if !twins.is_empty() {
        *body = Pairer { sweep: Sweep::new(cx, body), uses: body.use_counts(), twins }.run()?;
        dead::remove(cx, body);
    }
    Ok(())
}

/// The registers that an operation takes the same half of, and which half that is.
fn packed_operands(body: &Body, value: Value) -> Option<(Values, u32)> {
    let which = body[*body.args(value).first().filter(|_| matches!(body.op(value).shape(), Shape::Float(2..)))?].imm;
    let whole = |&half: &Value| body.matches(half, Op::Half).filter(|_| body[half].imm == which).map(|[whole]| whole);
    Some((body.args(value).iter().map(whole).collect::<Option<_>>()?, which))
}

/// The operations that their block also does on the other halves of the same registers.
fn twins(cx: Context, body: &Body) -> FxHashSet<Value> {
    let (mut seen, mut twins) = (FxHashMap::default(), FxHashMap::default());
    for block in body.blocks() {
        for &value in &body[block].insts {
            if let Some((registers, which)) = packed_operands(body, value) {
                let halves = seen.entry((block, body.op(value), registers)).or_insert([None; 2]);
                halves[which as usize] = Some(value);
                if let [Some(low), Some(high)] = *halves
                    && are_alike(cx, body, low, high)
                    && body[low].flags == body[high].flags
                {
                    twins.extend([(low, high), (high, low)]);
                }
            } else if !twins.is_empty() && matches!(body.op(value), Op::FAdd | Op::FSub) {
                // A product is better fused with the sum that takes it.
                for &product in body.args(value).iter().filter(|&&arg| body.op(arg) == Op::FMul) {
                    twins.remove(&product).and_then(|twin| twins.remove(&twin));
                }
            }
        }
    }
    twins.into_keys().collect()
}

fn are_alike(cx: Context, body: &Body, low: Value, high: Value) -> bool {
    let (x, y) = (body[low], body[high]);
    matches!(x.op.shape(), Shape::Float(_))
        && (x.op, x.ty, x.imm) == (y.op, y.ty, y.imm)
        && x.ty.is_scalar()
        && x.ty.element_bits() == 16
        && cx.target.supports(x.with_type(x.ty.vector(2)), x.ty.vector(2))
}

struct Pairer<'a> {
    sweep: Sweep<'a>,
    uses: Vec<u32>,
    twins: FxHashSet<Value>,
}

impl Pairer<'_> {
    /// How many instructions are saved by making a pair of two values by packed operations, if that is possible.
    fn gain_by_operation(&self, low: Value, high: Value, depth: u32) -> Option<i32> {
        let body = self.sweep.old;
        let is_spent = self.uses[low.index()] == 1 && self.uses[high.index()] == 1;
        (depth > 0 && is_spent && are_alike(self.sweep.b.cx, body, low, high)).then(|| {
            let gain = |(&low, &high)| {
                let packing = self.gain_by_packing(low, high);
                self.gain_by_operation(low, high, depth - 1).map_or(packing, |gain| gain.max(packing))
            };
            1 + body.args(low).iter().zip(body.args(high)).map(gain).sum::<i32>()
        })
    }

    /// The same for packing them as they are, which is free for constants and for the halves of one register.
    fn gain_by_packing(&self, low: Value, high: Value) -> i32 {
        let body = self.sweep.old;
        let whole = |half: Value, which| body.matches::<1>(half, Op::Half).filter(|_| body[half].imm == which);
        let is_free = body.op(low) == Op::Const && body.op(high) == Op::Const
            || whole(low, 0).is_some_and(|register| Some(register) == whole(high, 1));
        -i32::from(!is_free)
    }

    fn paired(&mut self, low: Value, high: Value, depth: u32) -> Value {
        let (body, ty) = (self.sweep.old, self.sweep.old.ty(low).vector(2));
        if self.gain_by_operation(low, high, depth).is_none_or(|gain| gain <= self.gain_by_packing(low, high)) {
            let (low, high) = (self.sweep.get(low), self.sweep.get(high));
            return self.sweep.b.concat(ty, low, high);
        }
        let operands = body.args(low).iter().zip(body.args(high));
        let args: Values = operands.map(|(&low, &high)| self.paired(low, high, depth - 1)).collect();
        self.sweep.b.emit(body[low].with_type(ty).with_flags(body[low].flags & body[high].flags), &args)
    }
}

impl<'a> Rewrite<'a> for Pairer<'a> {
    sweep_field!('a);

    fn instruction(&mut self, old: Value) -> Result<()> {
        let body = self.sweep.old;
        match body.matches(old, Op::Concat) {
            Some([low, high]) if are_alike(self.sweep.b.cx, body, low, high) => {
                let pair = self.paired(low, high, DEPTH);
                let pair = self.sweep.b.bitcast(body.ty(old), pair);
                self.sweep.set(old, pair);
            }
            _ if self.twins.contains(&old)
                && let Some((mut registers, which)) = packed_operands(body, old) =>
            {
                let (ty, sweep) = (body.ty(old), &mut self.sweep);
                for register in &mut registers {
                    *register = sweep.get(*register);
                    *register = sweep.b.bitcast(ty.vector(2), *register);
                }
                let both = sweep.b.emit(body[old].with_type(ty.vector(2)), &registers);
                let half = sweep.b.half(ty, both, which);
                sweep.set(old, half);
            }
            _ => self.sweep.copy(old),
        }
        Ok(())
    }
}
