//! Float arithmetic and conversion. Negation, absolute value and the choice of a register's half ride on operands.

use lanec_amd_isa::{Generation, Modifier, Op as Isa};
use lanec_ir::{EntityRef, Op, Result, Rounding, Type, Value, bail, fold};
use smallvec::SmallVec;

use super::Selector;
use super::compare::for_float;
use super::emit::Source;
use super::values::{Dword, Dwords};

/// The instructions for `half`, `float` and `double`, and for a pair of `half` and of `float`.
fn direct(op: Op) -> Option<([Isa; 3], [Isa; 2])> {
    use Isa::*;
    Some(match op {
        Op::FAdd | Op::FSub => ([VAddF16, VAddF32, VAddF64], [VPkAddF16, VPkAddF32]),
        Op::FMul => ([VMulF16, VMulF32, VMulF64], [VPkMulF16, VPkMulF32]),
        Op::Fma => ([VFmaF16, VFmaF32, VFmaF64], [VPkFmaF16, VPkFmaF32]),
        Op::MinNum | Op::MinimumNum => ([VMinF16, VMinF32, VMinF64], [VPkMinF16; 2]),
        Op::MaxNum | Op::MaximumNum => ([VMaxF16, VMaxF32, VMaxF64], [VPkMaxF16; 2]),
        _ => return None,
    })
}

impl Selector<'_> {
    /// A float as an operand, with what can be folded into modifiers.
    pub fn float_source(&mut self, value: Value) -> Source {
        let ty = self.body.ty(value);
        if let Some([x]) = self.peek(value, Op::FNeg) {
            return self.float_source(x).negated();
        }
        if ty.is_vector() {
            return match self.get(value)[..] {
                [low, high] if low == high => {
                    Source { other_half: [false, true], ..Source::from(&[low, Dword::Undefined][..]) }
                }
                [low, high] => Source::from(&[low, high][..]),
                _ => self.pair_source(value),
            };
        }
        if let Some([x]) = self.peek(value, Op::FAbs) {
            return Source { negate: false, absolute: true, ..self.float_source(x) };
        }
        if ty == Type::F16 {
            let (word, is_upper) = self.half_source(value);
            return Source { other_half: [is_upper, false], ..word.into() };
        }
        self.get(value).into()
    }

    /// The same, for an instruction that cannot pick a register's upper half.
    pub fn whole_float_source(&mut self, value: Value) -> Source {
        let source = self.float_source(value);
        if source.other_half[0] { self.get(value).into() } else { source }
    }

    /// Whether a float comes from arithmetic, and so is no signalling NaN.
    pub fn is_quiet(&self, value: Value) -> bool {
        use Op::*;
        match self.body.op(value) {
            Const => !fold::float_value(self.body.ty(value), self.body.payload(value)).is_nan(),
            op => matches!(
                op,
                FAdd | FSub
                    | FMul
                    | FDiv
                    | Fma
                    | Sqrt
                    | FpTrunc
                    | FpExt
                    | SiToFp
                    | UiToFp
                    | Round
                    | MinimumNum
                    | MaximumNum
            ),
        }
    }

    fn float_sources(&mut self, value: Value) -> SmallVec<[Source; 3]> {
        self.body.args(value).iter().map(|&arg| self.float_source(arg)).collect()
    }

    pub fn float(&mut self, value: Value) -> Result<Dwords> {
        use Isa::*;
        let (inst, args) = (self.body[value], self.body.args(value));
        let (ty, from) = (inst.ty, self.body.ty(args[0]));
        let is_signed = matches!(inst.op, Op::SiToFp | Op::FpToSi | Op::FpToSiSat);
        let op = match (inst.op, from) {
            (Op::FNeg | Op::FAbs | Op::CopySign, _) => return Ok(self.change_sign(value)),
            (Op::FDiv, _) => return Ok(self.divide(value)),
            (Op::Sqrt, _) => return Ok(self.square_root(value)),
            (Op::Math, _) => return self.math(value),
            (Op::SiToFp | Op::UiToFp, Type::I32) if inst.rounding() == Rounding::NearestEven => {
                return Ok(self.integer_to_float(value, is_signed));
            }
            (Op::Round, _) => for_float(
                ty,
                match inst.rounding() {
                    Rounding::Down => [VFloorF16, VFloorF32, VFloorF64],
                    Rounding::Up => [VCeilF16, VCeilF32, VCeilF64],
                    Rounding::TowardZero => [VTruncF16, VTruncF32, VTruncF64],
                    _ => [VRndneF16, VRndneF32, VRndneF64],
                },
            ),
            (Op::FpExt, Type::F16) => VCvtF32F16,
            (Op::FpExt, _) => VCvtF64F32,
            (Op::FpTrunc, _) if inst.rounding() != Rounding::NearestEven => {
                bail!("a conversion can only round to nearest on AMD")
            }
            (Op::FpTrunc, Type::F32) => VCvtF16F32,
            (Op::FpTrunc, _) => VCvtF32F64,
            (Op::FpToSi | Op::FpToUi | Op::FpToSiSat | Op::FpToUiSat, _) => {
                let op = [[VCvtU32F32, VCvtI32F32], [VCvtU32F64, VCvtI32F64]][usize::from(from == Type::F64)]
                    [usize::from(is_signed)];
                let mut sources = self.float_sources(value);
                let whole = self.valu(op, &mut sources)[0];
                // What follows, as in a division, can then go on in the scalar unit.
                return Ok(Dwords::from_slice(&[if self.plan.is_divergent(value) {
                    whole
                } else {
                    self.in_scalar(whole)
                }]));
            }
            (op, _) if let Some((scalar, packed)) = direct(op) => {
                return Ok(self.arithmetic(
                    value,
                    if ty.is_vector() { packed[self.dword_count(ty) - 1] } else { for_float(ty, scalar) },
                ));
            }
            (op, _) => bail!("internal error: `{}` on {from:?} was not legalised", op.name()),
        };
        let mut sources = self.float_sources(value);
        Ok(self.valu(op, &mut sources))
    }

    fn arithmetic(&mut self, value: Value, mut op: Isa) -> Dwords {
        let (inst, args, mut sources) = (self.body[value], self.body.args(value), self.float_sources(value));
        match inst.op {
            Op::FSub if op == Isa::VAddF32 => op = Isa::VSubF32,
            Op::FSub if op == Isa::VAddF16 => op = Isa::VSubF16,
            Op::FSub => sources[1] = sources[1].negated(),
            Op::Fma
                if inst.ty == Type::F32
                    && let Some(mixed) = self.mixed_sources(value) =>
            {
                (op, sources) = (Isa::VFmaMixF32, mixed)
            }
            Op::Fma
                if inst.ty == Type::F32
                    && let Some(result) = self.fma_with_literal(&sources) =>
            {
                return result;
            }
            // In the IEEE mode a signalling NaN would win, where `minimumnum` wants the number.
            Op::MinimumNum | Op::MaximumNum if !inst.flags.contains(lanec_ir::Flags::NO_NANS) => {
                for (source, _) in
                    sources.iter_mut().zip(args).filter(|&(_, &arg)| !self.is_quiet(arg)).collect::<Vec<_>>()
                {
                    *source = self.valu(op, &mut [source.clone(), source.clone()]).into();
                }
            }
            Op::MinNum | Op::MaxNum if inst.ty == Type::F32 => {
                if let Some((at, [x, y])) = (0..2).find_map(|at| Some((at, self.absorb(args[at], inst.op)?))) {
                    op = if inst.op == Op::MinNum { Isa::VMin3F32 } else { Isa::VMax3F32 };
                    sources = [x, y, args[1 - at]].map(|arg| self.float_source(arg)).into();
                }
            }
            _ => {}
        }
        self.valu(op, &mut sources)
    }

    /// The operands of an `fma` of which some are widened from `half`.
    fn mixed_sources(&mut self, value: Value) -> Option<SmallVec<[Source; 3]>> {
        let args = self.body.args(value);
        let halves: SmallVec<[Option<Value>; 3]> =
            args.iter().map(|&arg| self.peek(arg, Op::FpExt).map(|[half]| half)).collect();
        halves.iter().any(Option::is_some).then(|| {
            args.iter()
                .zip(halves)
                .map(|(&arg, half)| Source { is_half: half.is_some(), ..self.float_source(half.unwrap_or(arg)) })
                .collect()
        })
    }

    /// gfx942's long forms have no literal, but these two short ones do.
    fn fma_with_literal(&mut self, sources: &[Source]) -> Option<Dwords> {
        let is_plain = sources.iter().all(|source| !source.negate && !source.absolute);
        let [x, y, z] = [0, 1, 2].map(|position| sources[position].dwords[0]);
        let (op, bits) = match (y, z) {
            _ if self.isa.generation != Generation::Gfx942 || !is_plain || !self.is_vector(x) => return None,
            (Dword::Constant(bits), _) if self.is_vector(z) => (Isa::VFmamkF32, bits),
            (_, Dword::Constant(bits)) if self.is_vector(y) => (Isa::VFmaakF32, bits),
            _ => return None,
        };
        if lanec_amd_isa::Operand::inline(bits.into(), lanec_amd_isa::Type::F32).is_some() {
            return None;
        }
        let (mut inst, result) = (self.inst(op, lanec_amd_isa::Form::Plain), self.temps(crate::mir::Bank::Vector, 1));
        inst.imm = bits;
        self.push(inst, [&result, &[], &[x], &[y], &[z], &[]]);
        Some(result)
    }

    fn change_sign(&mut self, value: Value) -> Dwords {
        let (inst, args) = (self.body[value], self.body.args(value));
        let signs = match inst.ty {
            Type::F16 => 0x8000,
            ty if ty.is_vector() && ty.element_bits() == 16 => 0x8000_8000,
            _ => 0x8000_0000,
        };
        let (mut dwords, top) = (self.get(args[0]), self.dword_count(inst.ty) - 1);
        if inst.ty == Type::F32.vector(2) {
            dwords[0] = self.combine(Op::Xor, dwords[0], Dword::Constant(signs));
        }
        dwords[top] = match inst.op {
            Op::FNeg => self.combine(Op::Xor, dwords[top], Dword::Constant(signs)),
            Op::FAbs => self.combine(Op::And, dwords[top], Dword::Constant(!signs)),
            _ => {
                let sign = self.get(args[1])[top];
                self.v(Isa::VBfiB32, &[Dword::Constant(!signs), dwords[top], sign])
            }
        };
        dwords
    }

    fn integer_to_float(&mut self, value: Value, is_signed: bool) -> Dwords {
        use Isa::*;
        let (ty, whole) = (self.body.ty(value), self.body.arg(value, 0));
        if ty == Type::F32 && self.known[whole.index()].unsigned_bits() <= 8 {
            let field = self
                .peek(whole, Op::And)
                .filter(|&[_, mask]| self.body.as_constant(mask) == Some(0xFF))
                .map_or(whole, |[field, _]| field);
            let shifted = self
                .peek(field, Op::LShr)
                .and_then(|[word, amount]| Some((word, self.body.as_constant(amount).filter(|bits| bits % 8 == 0)?)));
            let (word, start) = shifted.unwrap_or((field, 0));
            let word = self.word(word);
            return self.valu(
                [VCvtF32Ubyte0, VCvtF32Ubyte1, VCvtF32Ubyte2, VCvtF32Ubyte3][start as usize / 8 % 4],
                &mut [word.into()],
            );
        }
        let word = self.word(whole);
        self.valu(
            [[VCvtF32U32, VCvtF32I32], [VCvtF64U32, VCvtF64I32]][usize::from(ty == Type::F64)][usize::from(is_signed)],
            &mut [word.into()],
        )
    }

    pub fn frexp(&mut self, value: Value) -> Dwords {
        let x = self.body.arg(value, 0);
        let ops = if self.body.ty(x) == Type::F64 {
            [Isa::VFrexpMantF64, Isa::VFrexpExpI32F64]
        } else {
            [Isa::VFrexpMantF32, Isa::VFrexpExpI32F32]
        };
        let x = self.float_source(x);
        ops.into_iter().flat_map(|op| self.valu(op, &mut [x.clone()])).collect()
    }

    /// Sets the clamp of the last instruction if a constant truth value says so.
    pub fn clamp_if(&mut self, flag: Value) {
        self.modify(Modifier::CLAMP, u32::from(self.body.as_constant(flag) == Some(1)));
    }
}
