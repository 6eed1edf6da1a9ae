//! What is left of 64-bit integers once the shared passes have split the rest: sums, shifts and widening products.

use lanec_amd_isa::{Generation, Op as Isa};
use lanec_ir::{EntityRef, Op, Result, Value, bail};

use super::Selector;
use super::values::{Dword, Dwords, ZERO};
use crate::mir::Flags;

impl Selector<'_> {
    pub fn wide(&mut self, value: Value) -> Result<Dwords> {
        let (inst, args) = (self.body[value], self.body.args(value));
        let x = self.get(args[0]);
        Ok(match inst.op {
            Op::ZExt => Dwords::from_buf([x[0], ZERO]),
            Op::SExt => Dwords::from_buf([x[0], self.combine(Op::AShr, x[0], Dword::Constant(31))]),
            Op::SignExtendLow => Dwords::from_buf([x[0], self.extract_bits(x[1], 0, inst.imm - 32, true)]),
            Op::Add | Op::PtrAdd
                if let Some(fused) =
                    self.product_and_sum(args[0], args[1]).or_else(|| self.product_and_sum(args[1], args[0])) =>
            {
                fused
            }
            Op::Add | Op::PtrAdd | Op::Sub => {
                let y = self.get(args[1]);
                self.sum(inst.op != Op::Sub, &x, &y)
            }
            Op::UMulWide | Op::SMulWide => self.product(value),
            Op::Shl | Op::LShr | Op::AShr => {
                let amount = self.get(args[1]);
                let (scalar, vector) = match inst.op {
                    Op::Shl => (Isa::SLshlB64, Isa::VLshlrevB64),
                    Op::LShr => (Isa::SLshrB64, Isa::VLshrrevB64),
                    _ => (Isa::SAshrI64, Isa::VAshrrevI64),
                };
                match self.has_scalar_operands(value) {
                    true => self.salu(scalar, &[&x, &amount]),
                    false => self.valu(vector, &mut [amount.into(), x.into()]),
                }
            }
            op => bail!("internal error: `{}` on 64 bits was not split", op.name()),
        })
    }

    fn product(&mut self, value: Value) -> Dwords {
        let (signed, args) = (self.body.op(value) == Op::SMulWide, self.body.args(value));
        let (x, y, known) = (self.word(args[0]), self.word(args[1]), self.known[value.index()]);
        if let Dword::Constant(factor) = y
            && factor.is_power_of_two()
            && (2..1 << 31).contains(&factor)
        {
            let low = self.combine(Op::Shl, x, Dword::Constant(factor.ilog2()));
            return Dwords::from_buf([
                low,
                self.combine(if signed { Op::AShr } else { Op::LShr }, x, Dword::Constant(32 - factor.ilog2())),
            ]);
        }
        if self.has_scalar_operands(value) {
            return [Op::Mul, if signed { Op::SMulHigh } else { Op::UMulHigh }].map(|op| self.combine(op, x, y)).into();
        }
        match self.fit_24_bits(args) {
            Some(false) => [Isa::VMulU32U24, Isa::VMulHiU32U24].map(|op| self.v(op, &[x, y])).into(),
            Some(true) if signed => [Isa::VMulI32I24, Isa::VMulHiI32I24].map(|op| self.v(op, &[x, y])).into(),
            _ if known.unsigned_bits() <= 32 => Dwords::from_buf([self.combine(Op::Mul, x, y), ZERO]),
            _ => self.multiply_add_wide(signed, x, y, &[ZERO; 2]),
        }
    }

    fn product_and_sum(&mut self, product: Value, addend: Value) -> Option<Dwords> {
        let op = Some(self.body.op(product)).filter(|op| matches!(op, Op::UMulWide | Op::SMulWide))?;
        let [x, y] = self.peek(product, op).filter(|_| !self.is_scalar(product))?;
        if self.uses[product.index()] > 1 && self.body.op(y) != Op::Const {
            return None;
        }
        let (x, y, addend) = (self.word(x), self.word(y), self.get(addend));
        Some(self.multiply_add_wide(op == Op::SMulWide, x, y, &addend))
    }

    /// `x * y + addend`, to 64 bits.
    pub fn multiply_add_wide(&mut self, signed: bool, x: Dword, y: Dword, addend: &[Dword]) -> Dwords {
        let result =
            self.valu(if signed { Isa::VMadI64I32 } else { Isa::VMadU64U32 }, &mut [x.into(), y.into(), addend.into()]);
        // gfx11 can overwrite an operand of this instruction before reading it.
        if self.isa.generation == Generation::Gfx11 {
            self.last().flags |= Flags::EARLY_CLOBBER;
        }
        result
    }

    /// The sum or the difference of two numbers of any length.
    pub fn sum(&mut self, adds: bool, x: &[Dword], y: &[Dword]) -> Dwords {
        let idle = y.iter().take(y.len() - 1).take_while(|&&dword| dword == ZERO).count();
        let (mut result, x, y) = (Dwords::from_slice(&x[..idle]), &x[idle..], &y[idle..]);
        if let (&[x], &[y]) = (x, y) {
            result.push(self.combine(if adds { Op::Add } else { Op::Sub }, x, y));
        } else if !x.iter().chain(y).any(|&dword| self.is_vector(dword)) {
            let ops = if adds { [Isa::SAddU32, Isa::SAddcU32] } else { [Isa::SSubU32, Isa::SSubbU32] };
            let steps: Vec<_> =
                (0..x.len()).map(|at| self.scalar_operands(ops[at.min(1)], &[&x[at..=at], &y[at..=at]])).collect();
            for (at, step) in steps.into_iter().enumerate() {
                result.extend(self.push_scalar(step, if at == 0 { Flags::empty() } else { Flags::READS_SCC }));
            }
        } else if adds
            && self.isa.generation == Generation::Gfx942
            && x.len() == 2
            && [x, y].iter().all(|side| self.is_one_operand(side))
        {
            result.extend(self.valu(Isa::VLshlAddU64, &mut [x.into(), ZERO.into(), y.into()]));
        } else {
            let ops = if adds { [Isa::VAddCoU32, Isa::VAddCoCiU32] } else { [Isa::VSubCoU32, Isa::VSubCoCiU32] };
            let (low, mut carry) = self.valu_with_mask(ops[0], &mut [x[0].into(), y[0].into()]);
            result.extend(low);
            for (&x, &y) in x[1..].iter().zip(&y[1..]) {
                let next;
                (next, carry) = self.valu_with_mask(ops[1], &mut [x.into(), y.into(), carry.into()]);
                result.extend(next);
            }
        }
        result
    }

    /// Whether two dwords can be a 64-bit operand as they are.
    fn is_one_operand(&self, dwords: &[Dword]) -> bool {
        let are_temps = dwords.iter().all(|dword| matches!(dword, Dword::Temp(_)))
            && self.is_vector(dwords[0]) == self.is_vector(dwords[1]);
        are_temps || super::emit::inline(dwords, lanec_amd_isa::Type::B64).is_some()
    }

    /// `AddLimbs` or `SubLimbs`.
    pub fn limbs(&mut self, value: Value) -> Dwords {
        let operands = self.gather(self.body.args(value));
        let (x, y) = operands.split_at(operands.len() / 2);
        self.sum(self.body.op(value) == Op::AddLimbs, x, y)
    }
}
