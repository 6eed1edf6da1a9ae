//! Operations that work lane by lane: on pairs of lanes where the target can, and otherwise on one scalar at a time.

use lanec_ir::*;
use smallvec::SmallVec;

use super::number::{Fill, Number};
use super::values::{Span, packed_type};
use super::{Legaliser, Pieces, convert, float, integer};
use crate::Contraction;
use crate::builder::{Piece, Values};

/// A scalar operand.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub ty: Type,
    pub pieces: &'a [Piece],
}

impl Legaliser<'_> {
    pub fn lanewise(&mut self, old: Value) -> Result<Pieces> {
        let (mut inst, args) = (self.old[old], self.old.args(old));
        if matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul) {
            match self.sweep.b.cx.options.contraction {
                Contraction::Off => inst.flags -= Flags::CONTRACT,
                Contraction::On => {}
                Contraction::Fast => inst.flags |= Flags::CONTRACT,
            }
        }
        let spans: SmallVec<[Span; 3]> = args.iter().map(|&arg| self.span(arg)).collect();
        let pool = std::mem::take(&mut self.pool);
        let operand = |(&arg, span): (&Value, &Span)| Operand { ty: self.old.ty(arg), pieces: &pool[span.range()] };
        let operands: SmallVec<[Operand; 3]> = args.iter().zip(&spans).map(operand).collect();
        let result = self.compute(inst, &operands);
        drop(operands);
        self.pool = pool;
        result
    }

    /// A lane-by-lane operation on scalars or vectors.
    #[inline]
    pub fn compute(&mut self, inst: Inst, operands: &[Operand]) -> Result<Pieces> {
        let shape = operands[0].ty;
        if !shape.is_vector() {
            return self.scalar(inst, operands);
        }
        let (lanes, mut result, mut overflows) = (shape.lanes() as usize, Pieces::new(), Pieces::new());
        let mut lane = self.packed(inst, operands, &mut result);
        while lane < lanes {
            let scalars: SmallVec<[Operand; 3]> = (operands.iter())
                .map(|Operand { ty, pieces }| {
                    let limbs = pieces.len() / lanes;
                    Operand { ty: ty.element(), pieces: &pieces[lane * limbs..][..limbs] }
                })
                .collect();
            result.extend(self.scalar(inst.with_type(inst.ty.element()), &scalars)?);
            if inst.ty.is_aggregate() {
                overflows.extend(result.pop());
            }
            lane += 1;
        }
        result.extend(overflows);
        Ok(result)
    }

    /// Does as many leading lanes as can be done several to a register, and tells how many that was.
    fn packed(&mut self, inst: Inst, operands: &[Operand], out: &mut Pieces) -> usize {
        let (ty, b) = (inst.ty, &mut self.sweep.b);
        if !ty.is_vector() || operands.iter().any(|operand| operand.ty != ty) {
            return 0;
        }
        let bits = self.types.element_bits(ty);
        let singles = Type::F32.vector(2);
        let is_worth_pairing = ty.element() == Type::F32
            && !matches!(inst.op, Op::FAbs | Op::CopySign)
            && b.cx.target.supports(Inst::new(Op::Fma, singles), singles);
        let Some(word) = packed_type(ty, bits).or(is_worth_pairing.then_some(singles)) else { return 0 };
        let per_word = (self.types.bits(word) / bits) as usize;
        // Packing lanes only to save on logic would cost more than it saves.
        let is_packed = |operand: &Operand| operand.pieces.chunks(per_word).all(|lanes| b.is_packed(lanes, bits));
        let (word, lanes) = match inst.op {
            Op::And | Op::Or | Op::Xor if operands.iter().all(is_packed) => (word, ty.lanes() as usize),
            _ if ty.is_float() && float::has_packed_form(b, inst.with_type(word)) => {
                (word, ty.lanes() as usize / 2 * 2)
            }
            _ => match ty.element().vector(per_word as u32) {
                pair if ty.is_int()
                    && b.cx.target.supports(inst.with_type(pair), pair)
                    && operands.iter().all(is_packed) =>
                {
                    (pair, ty.lanes() as usize / per_word * per_word)
                }
                _ => return 0,
            },
        };
        for start in (0..lanes).step_by(per_word) {
            let end = lanes.min(start + per_word);
            let args: Values =
                operands.iter().map(|operand| b.pack_lanes(&operand.pieces[start..end], bits, word)).collect();
            let value = match ty.is_float() {
                true => float::compute(b, inst.with_type(word), &args),
                false => b.emit(Inst::new(inst.op, word), &args),
            };
            out.extend((0..(end - start) as u32).map(|lane| Piece { value, shift: lane * bits }));
        }
        lanes
    }

    fn scalar(&mut self, inst: Inst, operands: &[Operand]) -> Result<Pieces> {
        use Op::*;
        let (b, types, first) = (&mut self.sweep.b, self.types, operands[0]);
        let one = |value: Value| Ok(Pieces::from_slice(&[value.into()]));
        match (inst.op, first.ty) {
            (Trunc, _) => return Ok(first.pieces[..inst.ty.element_bits().div_ceil(64) as usize].into()),
            (And | Or | Xor | Add | Sub | Mul | ICmp, Type::I1)
                if inst.op != ICmp || inst.int_predicate().is_equality() =>
            {
                let [x, y] = [first, operands[1]].map(|operand| b.register(operand.pieces[0], Type::I1));
                let result = b.binary(
                    if matches!(inst.op, And | Mul) {
                        And
                    } else if inst.op == Or {
                        Or
                    } else {
                        Xor
                    },
                    x,
                    y,
                );
                return one(if inst.op == ICmp && inst.int_predicate() == IntPredicate::Eq {
                    b.not(result)
                } else {
                    result
                });
            }
            _ => {}
        }
        let numbers: SmallVec<[Number; 3]> =
            operands.iter().map(|operand| Number::from_pieces(b, operand.ty, operand.pieces)).collect();
        let (x, y) = (&numbers[0], &numbers[numbers.len() - 1]);
        let result = match (inst.op, inst.op.shape()) {
            (_, Shape::Int(_)) => integer::compute(b, inst, &numbers)?,
            (_, Shape::Overflow) => {
                let (result, overflows) = integer::with_overflow(b, inst.op, x, y);
                return Ok(result.limbs.iter().copied().chain([overflows]).map(Piece::from).collect());
            }
            (ZExt | SExt, _) => x.resize(b, inst.ty.element_bits(), Fill::for_signed(inst.op == SExt)),
            (ICmp, _) if x.ty.is_pointer() && x.limbs.len() == 1 => return one(b.emit(inst, &[x.limbs[0], y.limbs[0]])),
            (ICmp, _) => {
                let (x, y) = (x.as_integer(b), y.as_integer(b));
                return one(x.compare(b, inst.int_predicate(), &y));
            }
            (PtrToInt | IntToPtr, _) => x.as_integer(b).resize(b, types.bits(inst.ty), Fill::Zero),
            (PtrAdd | AddrSpaceCast, _) => {
                ensure!(types.bits(x.ty).max(types.bits(inst.ty)) <= 64, "buffer pointers are not supported here");
                let args: Values = numbers.iter().map(|number| number.limbs[0]).collect();
                return one(b.emit(Inst::new(inst.op, inst.ty), &args));
            }
            (IsFloatClass, _) if b.cx.target.supports(inst, x.ty) => return one(b.emit(inst, &x.limbs)),
            (Frexp, _) if b.cx.target.supports(inst, x.ty) => {
                return Ok(b.emit_results(inst, &x.limbs, &[x.ty, Type::I32]).into_iter().map(Piece::from).collect());
            }
            (IsFloatClass, _) => return one(float::is_in_class(b, x, FloatClass::from_bits_truncate(inst.imm))),
            (FNeg | FAbs | CopySign, _) if x.ty == Type::F128 => {
                let top = float::change_sign_bits(b, inst.op, &[x.limbs[1], y.limbs[1]], 1 << 63);
                Number { ty: x.ty, limbs: Values::from_slice(&[x.limbs[0], top]) }
            }
            _ if x.ty == Type::F128 || inst.ty == Type::F128 || matches!(inst.op, Frexp | FRem) => {
                bail!("internal error: `{}` was not given its helper", inst.op.name())
            }
            (_, Shape::Cast) => convert::convert(b, inst, x)?,
            _ => {
                let args: Values = numbers.iter().map(|number| number.limbs[0]).collect();
                return one(float::compute(b, inst, &args));
            }
        };
        Ok(result.pieces())
    }
}
