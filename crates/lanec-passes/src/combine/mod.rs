//! Simplifies each instruction by what its users need, over the whole function.
//!
//! Integer arithmetic is done at the width that is demanded of it: a 64-bit value takes two registers, and registers
//! limit how many threads run at once. A value stays wide when any user wants its high half, since narrowing would
//! then compute it twice. Masks and extensions whose bits nobody reads go, and multiplies fuse with their adds.
//!
//! A rewritten value is right only in its demanded bits, so this pass drops every promise about wrapping.

mod carry;
mod demanded;
mod fuse;

use lanec_ir::*;
use rustc_hash::FxHashMap;

use self::demanded::Demand;
pub use self::demanded::known_throughout;
use crate::Context;
use crate::builder::Values;
use crate::sweep::{Rewrite, Sweep, sweep_field};

pub(crate) fn run(cx: Context, body: &Body) -> Result<Body> {
    let mut sign_extended = vec![false; body.value_count()];
    for value in body.placed().filter(|&value| body.op(value) == Op::SignExtendLow) {
        let source = body.arg(value, 0);
        sign_extended[source.index()] |=
            body.op(source) == Op::Load && 8 * body[source].access().narrow_bytes() == body[value].imm;
    }
    let (demand, fusable) = (Demand::new(cx, body), fuse::fusable_products(cx, body));
    let mut sweep = Sweep::new(cx, body);
    sweep.b.splits_wide_integers = cx.target.splits_wide_integers();
    Combiner { sweep, old: body, demand, sign_extended, fusable, upper_sums: carry::upper_sums(body) }.run()
}

struct Combiner<'a> {
    sweep: Sweep<'a>,
    old: &'a Body,
    demand: Demand,
    /// The narrow loads that some user extends by sign.
    sign_extended: Vec<bool>,
    fusable: Vec<bool>,
    upper_sums: FxHashMap<Value, carry::Upper>,
}

impl Combiner<'_> {
    #[inline]
    fn wanted(&self, old: Value) -> u64 {
        self.demand.bits[old.index()]
    }

    /// Whether only the low half of a 64-bit integer is needed, and it is worth leaving out the other.
    #[inline]
    fn wants_low_half(&self, old: Value) -> bool {
        self.old.ty(old) == Type::I64 && self.wanted(old) >> 32 == 0 && self.sweep.b.cx.target.is_short_of_registers()
    }

    /// An operand in a register of type `ty`, whether or not it was narrowed.
    #[inline]
    fn operand_as(&mut self, old: Value, ty: Type) -> Value {
        if self.wanted(old) == 0 {
            return self.sweep.b.undef(ty);
        }
        let new = self.sweep.get(old);
        self.sweep.b.register(new.into(), ty)
    }

    #[inline]
    fn operand(&mut self, old: Value) -> Value {
        self.operand_as(old, self.old.ty(old))
    }

    /// The operand that already has all the wanted bits of a result.
    fn bypass(&self, old: Value) -> Option<Value> {
        let (body, wanted) = (self.old, self.wanted(old));
        let (inst, &x) = (body[old], body.args(old).first()?);
        let changed = match inst.op {
            Op::And => !body.as_constant(body.arg(old, 1))? & self.demand.known[x.index()].max(),
            Op::Or | Op::Xor => body.as_constant(body.arg(old, 1))?,
            Op::Add => !low_mask(body.as_constant(body.arg(old, 1))?.trailing_zeros()),
            Op::SignExtendLow => !low_mask(inst.imm),
            // The bound may not hold of bits that are no longer computed.
            Op::Bounded if wanted != self.demand.all(old) => 0,
            _ => return None,
        };
        (wanted & changed == 0).then_some(x)
    }

    /// The low half of a 64-bit result, from 32-bit arithmetic.
    fn narrowed(&mut self, old: Value) -> Option<Value> {
        use Op::*;
        let (body, inst) = (self.old, self.old[old]);
        let args = body.args(old);
        let op = match inst.op {
            Add | Sub | Mul | And | Or | Xor | Select => inst.op,
            UMulWide | SMulWide => Mul,
            Shl if self.demand.known[args[1].index()].max() < 32 => Shl,
            LShr | AShr if self.demand.of_operand(body, old, 0, self.wanted(old)) >> 32 == 0 => LShr,
            ZExt | SExt | Concat if body.ty(args[0]) == Type::I32 => return Some(self.operand(args[0])),
            Load if inst.access().is_plain() => {
                let pointer = self.operand(args[0]);
                return Some(self.sweep.b.emit(inst.with_type(Type::I32), &[pointer]));
            }
            _ => return None,
        };
        let narrow = |ty| if ty == Type::I64 { Type::I32 } else { ty };
        let args: Values = args.iter().map(|&arg| self.operand_as(arg, narrow(body.ty(arg)))).collect();
        Some(self.sweep.b.emit(Inst::new(op, Type::I32), &args))
    }

    /// A sum in limbs, up to the last limb that is needed.
    fn shortened_sum(&mut self, old: Value) {
        let (args, wanted) = (self.old.args(old), self.wanted(old));
        let (x, y) = args.split_at(args.len() / 2);
        let count = demanded::results_needed(wanted).min(x.len());
        let is_narrow = wanted == 1 && self.wants_low_half(old.result(0));
        let [x, y] = [x, y].map(|limbs| {
            let limb = |&limb: &Value| if is_narrow { self.operand_as(limb, Type::I32) } else { self.operand(limb) };
            limbs[..count].iter().map(limb).collect::<Values>()
        });
        let sum = self.sweep.b.with_carries(if self.old.op(old) == Op::AddLimbs { Op::Add } else { Op::Sub }, &x, &y);
        sum.into_iter().enumerate().for_each(|(position, limb)| self.sweep.set(old.result(position), limb));
    }

    /// The instruction, changed where other bits than the wanted ones may then differ.
    fn relaxed(&self, old: Value) -> Inst {
        let (mut inst, wanted) = (self.old[old], self.wanted(old));
        if inst.ty.is_int() && !matches!(inst.op, Op::UDiv | Op::SDiv | Op::Intrinsic) {
            inst.flags = Flags::empty();
        }
        match inst.op {
            Op::Permute => {
                let Selector(from) = Selector::from_imm(inst.imm);
                inst.with_imm(
                    Selector(
                        [0, 1, 2, 3]
                            .map(|byte| if wanted >> (8 * byte) & 0xFF == 0 { Selector::ANY } else { from[byte] }),
                    )
                    .imm(),
                )
            }
            Op::Load if self.sign_extended[old.index()] && wanted >> (8 * inst.access().narrow_bytes()) == 0 => {
                inst.with_access(inst.access().with_signed(true))
            }
            _ => inst,
        }
    }

    /// Whether a 64-bit phi is carried in 32 bits, and if so whether it is then widened by sign.
    fn narrow_phi(&self, phi: Value) -> Option<bool> {
        let known = self.demand.known[phi.index()];
        if self.old.ty(phi) != Type::I64 || !self.sweep.b.cx.target.is_short_of_registers() {
            None
        } else if self.wants_low_half(phi) || known.unsigned_bits() <= 32 {
            Some(false)
        } else {
            (known.signed_bits() <= 32 && self.wanted(phi) >> 31 & 1 != 0).then_some(true)
        }
    }
}

impl<'a> Rewrite<'a> for Combiner<'a> {
    sweep_field!('a);

    #[inline]
    fn is_live(&self, old: Value) -> bool {
        self.wanted(old) != 0
    }

    fn instruction(&mut self, old: Value) -> Result<()> {
        let simpler = match self.old.op(old) {
            Op::AddLimbs | Op::SubLimbs => {
                self.shortened_sum(old);
                return Ok(());
            }
            Op::Add if self.sweep.has(old) => return Ok(()),
            Op::Add if let Some(sum) = self.carried(old) => Some(sum),
            Op::FAdd | Op::FSub => self.fused(old),
            _ => match self.bypass(old) {
                Some(same) if self.wanted(same) != 0 => Some(self.sweep.get(same)),
                _ if self.wants_low_half(old) => self.narrowed(old),
                _ => None,
            },
        };
        match simpler {
            Some(new) => self.sweep.set(old, new),
            None => {
                let args: Values = self.old.args(old).iter().map(|&arg| self.operand(arg)).collect();
                self.sweep.copy_as(old, self.relaxed(old), &args);
            }
        }
        Ok(())
    }

    fn exit(&mut self, terminator: Value, out: &mut Vec<Value>) -> Result<()> {
        out.extend(self.old.args(terminator).iter().map(|&arg| self.operand(arg)));
        Ok(())
    }

    fn phi_types(&mut self, phi: Value, out: &mut Vec<Type>) {
        out.push(self.narrow_phi(phi).map_or(self.old.ty(phi), |_| Type::I32));
    }

    fn phi_operands(&mut self, phi: Value, operand: Value, out: &mut Vec<Value>) {
        out.push(self.operand_as(operand, self.narrow_phi(phi).map_or(self.old.ty(phi), |_| Type::I32)));
    }

    fn define_phi(&mut self, phi: Value, parts: &[Value]) {
        let (known, wanted, narrow) = (self.demand.known[phi.index()], self.wanted(phi), self.narrow_phi(phi));
        let (b, mut value) = (&mut self.sweep.b, parts[0]);
        if b.op(value) == Op::Phi && b.args(value).is_empty() {
            let sign_bits = if wanted == self.demand.all(phi) { known.sign_bits.into() } else { 1 };
            let known = KnownBits::new(known.bits.into(), known.zeros & wanted, known.ones & wanted, sign_bits);
            b.learn(value, known.truncated(b.width(value)));
        }
        if let Some(signed) = narrow.filter(|_| wanted >> 32 != 0) {
            value = b.resize(Type::I64, value, signed);
        }
        self.sweep.set(phi, value);
    }
}
