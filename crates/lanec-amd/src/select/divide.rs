//! Float division and square root: the hardware's estimate, refined by Newton's method until it rounds correctly.

use lanec_amd_isa::{Form, Op as Isa};
use lanec_ir::{Flags as Fast, Op, Type, Value, fold};

use super::Selector;
use super::emit::Source;
use super::values::{Dword, Dwords, ZERO, constant64};
use crate::mir::Flags;

/// The instructions for one float type.
#[derive(Clone, Copy)]
struct Arithmetic {
    ty: Type,
    fma: Isa,
    multiply: Isa,
    reciprocal: Isa,
}

const SINGLE: Arithmetic =
    Arithmetic { ty: Type::F32, fma: Isa::VFmaF32, multiply: Isa::VMulF32, reciprocal: Isa::VRcpF32 };
const DOUBLE: Arithmetic =
    Arithmetic { ty: Type::F64, fma: Isa::VFmaF64, multiply: Isa::VMulF64, reciprocal: Isa::VRcpF64 };

impl Arithmetic {
    fn constant(self, value: f64) -> Source {
        constant64(fold::float_bits(self.ty, value))[..self.ty.element_bits() as usize / 32].into()
    }
}

impl Selector<'_> {
    /// A vector instruction whose result is at once an operand again.
    pub fn step(&mut self, op: Isa, sources: &[&Source]) -> Source {
        self.valu(op, &mut sources.iter().map(|&source| source.clone()).collect::<Vec<_>>()).into()
    }

    /// A better `estimate` of `dividend / divisor`, given a rough `reciprocal` of the divisor.
    fn refine(
        &mut self,
        with: Arithmetic,
        estimate: &Source,
        dividend: &Source,
        divisor: &Source,
        reciprocal: &Source,
    ) -> Source {
        let residue = self.step(with.fma, &[&divisor.negated(), estimate, dividend]);
        self.step(with.fma, &[&residue, reciprocal, estimate])
    }

    /// The reciprocal, to the last bit or so.
    fn reciprocal(&mut self, with: Arithmetic, divisor: &Source) -> Source {
        let rough = self.step(with.reciprocal, &[divisor]);
        let rounds = with.ty.element_bits() / 32;
        (0..rounds).fold(rough, |estimate, _| self.refine(with, &estimate, &with.constant(1.0), divisor, &estimate))
    }

    pub fn divide(&mut self, value: Value) -> Dwords {
        let (inst, args) = (self.body[value], self.body.args(value));
        let [x, y] = [0, 1].map(|position| self.whole_float_source(args[position]));
        let is_one = self.body.as_constant(args[0]) == Some(fold::float_bits(inst.ty, 1.0));
        let (is_loose, with) =
            (inst.flags.contains(Fast::APPROXIMATE), if inst.ty == Type::F64 { DOUBLE } else { SINGLE });
        let quotient = match inst.ty {
            Type::F16 => {
                // One refinement in `float` leaves an error far below what rounding to `half` can show.
                let [wide_x, wide_y] = [&x, &y].map(|side| self.step(Isa::VCvtF32F16, &[side]));
                let reciprocal = self.step(Isa::VRcpF32, &[&wide_y]);
                let rough = self.step(Isa::VMulF32, &[&wide_x, &reciprocal]);
                let better = self.refine(SINGLE, &rough, &wide_x, &wide_y, &reciprocal);
                let narrow = self.step(Isa::VCvtF16F32, &[&better]);
                self.step(Isa::VDivFixupF16, &[&narrow, &y, &x])
            }
            Type::F32 if is_loose => {
                let root =
                    self.peek(args[1], Op::Sqrt).filter(|_| self.body[args[1]].flags.contains(Fast::APPROXIMATE));
                let (op, operand) =
                    root.map_or((Isa::VRcpF32, y), |[square]| (Isa::VRsqF32, self.float_source(square)));
                let reciprocal = self.step(op, &[&operand]);
                if is_one { reciprocal } else { self.step(Isa::VMulF32, &[&x, &reciprocal]) }
            }
            Type::F32 if inst.flags.contains(Fast::LOW_ACCURACY) => {
                let fractions = [&x, &y].map(|side| self.step(Isa::VFrexpMantF32, &[side]));
                let exponents = [&x, &y].map(|side| self.step(Isa::VFrexpExpI32F32, &[side]).dwords[0]);
                let reciprocal = self.step(Isa::VRcpF32, &[&fractions[1]]);
                let (fraction, exponent) = (
                    self.step(Isa::VMulF32, &[&fractions[0], &reciprocal]),
                    self.combine(Op::Sub, exponents[0], exponents[1]),
                );
                self.step(Isa::VLdexpF32, &[&fraction, &exponent.into()])
            }
            _ if is_loose => {
                let reciprocal = self.reciprocal(with, &y);
                let rough = self.step(with.multiply, &[&x, &reciprocal]);
                self.refine(with, &rough, &x, &y, &reciprocal)
            }
            _ => self.divide_exactly(with, args[0], args[1]),
        };
        quotient.dwords
    }

    /// `v_div_scale` brings the operands to where nothing overflows or underflows, `v_div_fmas` scales back as it
    /// rounds for the last time, and `v_div_fixup` supplies the special cases.
    fn divide_exactly(&mut self, with: Arithmetic, dividend: Value, divisor: Value) -> Source {
        let [scale, finish, fix] = match with.ty {
            Type::F64 => [Isa::VDivScaleF64, Isa::VDivFmasF64, Isa::VDivFixupF64],
            _ => [Isa::VDivScaleF32, Isa::VDivFmasF32, Isa::VDivFixupF32],
        };
        // The first operand must be the very register of one of the others, and `abs` has no place in this encoding.
        let (x, mut y) = (self.get(dividend), self.get(divisor));
        if !y.iter().chain(&x).any(|&dword| self.is_vector(dword)) {
            y = self.all_in_vector(&y);
        }
        let (x, y) = (Source::from(x), Source::from(y));
        let scaled_y = self.step(scale, &[&y, &y, &x]);
        let (scaled_x, needs_scaling) = self.valu_with_mask(scale, &mut [x.clone(), y.clone(), x.clone()]);
        let (scaled_x, start) = (Source::from(scaled_x), self.mir.blocks[self.current].insts.len());

        let switches_mode = self.machine.flushes && with.ty == Type::F32;
        if switches_mode {
            self.keep_subnormals(true);
        }
        let reciprocal = self.reciprocal(with, &scaled_y);
        let mut estimate = self.step(with.multiply, &[&scaled_x, &reciprocal]);
        if with.ty == Type::F32 {
            estimate = self.refine(with, &estimate, &scaled_x, &scaled_y, &reciprocal);
        }
        let residue = self.step(with.fma, &[&scaled_y.negated(), &estimate, &scaled_x]);
        if switches_mode {
            self.keep_subnormals(false);
            self.mir.blocks[self.current].insts[start..].iter_mut().for_each(|inst| inst.flags |= Flags::HAS_EFFECTS);
        }
        let quotient = self.step(finish, &[&residue, &reciprocal, &estimate, &needs_scaling.into()]);
        self.step(fix, &[&quotient, &y, &x])
    }

    /// Sets the mode for subnormal `float`s.
    fn keep_subnormals(&mut self, keeps: bool) {
        let mode = if keeps { 3 } else { 0 };
        if !self.isa.generation.is_cdna() {
            // The upper two bits are for `half` and `double`, which keep theirs.
            return self.control(Isa::SDenormMode, 0b1100 | mode, Flags::empty());
        }
        const MODE_BITS_4_AND_5: u32 = 1 | 4 << 6 | 1 << 11;
        let mut inst = self.inst(Isa::SSetregImm32B32, Form::Plain);
        (inst.modifiers, inst.imm, inst.flags) = (MODE_BITS_4_AND_5, mode, Flags::HAS_EFFECTS);
        self.push(inst, [&[], &[], &[], &[Dword::Fixed(lanec_amd_isa::Operand::LITERAL)], &[], &[]]);
    }

    pub fn square_root(&mut self, value: Value) -> Dwords {
        let (inst, x) = (self.body[value], self.float_source(self.body.arg(value, 0)));
        let is_rough =
            inst.flags.contains(Fast::APPROXIMATE) || inst.flags.contains(Fast::LOW_ACCURACY) && self.machine.flushes;
        if inst.ty == Type::F32 && is_rough {
            return self.step(Isa::VSqrtF32, &[&x]).dwords;
        }
        // A tiny operand is scaled up by an even power, so that no residue below is subnormal.
        let (with, less, scale, limit, lift) = match inst.ty {
            Type::F32 => (SINGLE, Isa::VCmpLtF32, Isa::VLdexpF32, -96, 32),
            _ => (DOUBLE, Isa::VCmpLtF64, Isa::VLdexpF64, -767, 256),
        };
        let is_tiny = self.step(less, &[&x, &with.constant(2f64.powi(limit))]).dwords;
        let up = self.choose(&is_tiny, Dword::Constant(lift), ZERO);
        let x = self.step(scale, &[&x, &up.into()]);
        let root = match inst.ty {
            Type::F32 if inst.flags.contains(Fast::LOW_ACCURACY) => self.step(Isa::VSqrtF32, &[&x]),
            _ => self.refined_root(with, &x),
        };
        let down = self.choose(&is_tiny, Dword::Constant((lift / 2).wrapping_neg()), ZERO);
        self.step(scale, &[&root, &down.into()]).dwords
    }

    /// Goldschmidt's iteration on the root and half its reciprocal, then Markstein's correction of the root.
    fn refined_root(&mut self, with: Arithmetic, x: &Source) -> Source {
        const ZERO_OR_POSITIVE_INFINITY: u32 = 0x260;
        let (is_double, half) = (with.ty == Type::F64, with.constant(0.5));
        let rough = self.step(if is_double { Isa::VRsqF64 } else { Isa::VRsqF32 }, &[x]);
        let (root, inverse) = (self.step(with.multiply, &[x, &rough]), self.step(with.multiply, &[&rough, &half]));
        let error = self.step(with.fma, &[&inverse.negated(), &root, &half]);
        let [mut root, inverse] = [&root, &inverse].map(|estimate| self.step(with.fma, &[estimate, &error, estimate]));
        for _ in 0..with.ty.element_bits() / 32 {
            root = self.refine(with, &root, x, &root, &inverse);
        }
        let class = if is_double { Isa::VCmpClassF64 } else { Isa::VCmpClassF32 };
        let is_own_root = self.step(class, &[x, &Dword::Constant(ZERO_OR_POSITIVE_INFINITY).into()]).dwords;
        x.dwords
            .iter()
            .zip(root.dwords)
            .map(|(&own, root)| self.choose(&is_own_root, own, root))
            .collect::<Dwords>()
            .into()
    }
}
