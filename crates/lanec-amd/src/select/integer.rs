//! Integer arithmetic on 32 bits and on pairs of 16, and moving bytes and halves about.

use lanec_amd_isa::{Generation, Modifier, Op as Isa, Type as Kind};
use lanec_ir::{EntityRef, Inst, Op, Result, Selector as Bytes, Type, Value, bail, fold};

use super::Selector;
use super::emit::{Source, inline};
use super::values::{Dword, Dwords, ZERO};

/// The scalar, vector and packed instructions that do an operation. Vector shifts take their amount first.
fn direct(op: Op) -> Option<(Option<Isa>, Isa, Option<Isa>)> {
    use Isa::*;
    Some(match op {
        Op::Add | Op::PtrAdd => (Some(SAddI32), VAddNcU32, Some(VPkAddU16)),
        Op::Sub => (Some(SSubI32), VSubNcU32, Some(VPkSubU16)),
        Op::Mul => (Some(SMulI32), VMulLoU32, Some(VPkMulLoU16)),
        Op::UMulHigh => (Some(SMulHiU32), VMulHiU32, None),
        Op::SMulHigh => (Some(SMulHiI32), VMulHiI32, None),
        Op::And => (Some(SAndB32), VAndB32, None),
        Op::Or => (Some(SOrB32), VOrB32, None),
        Op::Xor => (Some(SXorB32), VXorB32, None),
        Op::Shl => (Some(SLshlB32), VLshlrevB32, Some(VPkLshlrevB16)),
        Op::LShr => (Some(SLshrB32), VLshrrevB32, Some(VPkLshrrevB16)),
        Op::AShr => (Some(SAshrI32), VAshrrevI32, Some(VPkAshrrevI16)),
        Op::SMin => (Some(SMinI32), VMinI32, Some(VPkMinI16)),
        Op::SMax => (Some(SMaxI32), VMaxI32, Some(VPkMaxI16)),
        Op::UMin => (Some(SMinU32), VMinU32, Some(VPkMinU16)),
        Op::UMax => (Some(SMaxU32), VMaxU32, Some(VPkMaxU16)),
        Op::UAddSat => (None, VAddNcU32, Some(VPkAddU16)),
        Op::USubSat => (None, VSubNcU32, Some(VPkSubU16)),
        Op::SAddSat => (None, VAddNcI32, Some(VPkAddI16)),
        Op::SSubSat => (None, VSubNcI32, Some(VPkSubI16)),
        Op::BitReverse => (Some(SBrevB32), VBfrevB32, None),
        Op::LeadingZeros => (Some(SClzI32U32), VClzI32U32, None),
        Op::TrailingZeros => (Some(SCtzI32B32), VCtzI32B32, None),
        _ => return None,
    })
}

/// `outer(inner(a, b), c)` as one vector instruction on `a`, `b` and `c`.
const FUSED: &[(Op, Op, Isa)] = &[
    (Op::Add, Op::Shl, Isa::VLshlAddU32),
    (Op::Add, Op::Add, Isa::VAdd3U32),
    (Op::Add, Op::PtrAdd, Isa::VAdd3U32),
    (Op::Add, Op::Xor, Isa::VXadU32),
    (Op::Shl, Op::Add, Isa::VAddLshlU32),
    (Op::Or, Op::Shl, Isa::VLshlOrB32),
    (Op::Or, Op::And, Isa::VAndOrB32),
    (Op::Or, Op::Or, Isa::VOr3B32),
    (Op::Xor, Op::Xor, Isa::VXor3B32),
    (Op::SMin, Op::SMin, Isa::VMin3I32),
    (Op::SMax, Op::SMax, Isa::VMax3I32),
    (Op::UMin, Op::UMin, Isa::VMin3U32),
    (Op::UMax, Op::UMax, Isa::VMax3U32),
];

impl Selector<'_> {
    /// An operation on two dwords, on the scalar unit if it can be, and on neither if a constant settles it.
    pub fn combine(&mut self, op: Op, x: Dword, y: Dword) -> Dword {
        match (op, x, y) {
            (_, Dword::Constant(x), Dword::Constant(y))
                if let Some(bits) = fold::evaluate(Inst::new(op, Type::I32), Type::I32, &[x.into(), y.into()]) =>
            {
                Dword::Constant(bits as u32)
            }
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, _, ZERO) => x,
            (Op::Add | Op::Or | Op::Xor, ZERO, _) => y,
            _ => self.apply(op, &[x, y]),
        }
    }

    fn apply(&mut self, op: Op, operands: &[Dword]) -> Dword {
        match direct(op) {
            Some((Some(scalar), ..)) if !operands.iter().any(|&dword| self.is_vector(dword)) => {
                self.s(scalar, operands)
            }
            Some((_, vector, _)) if matches!(op, Op::Shl | Op::LShr | Op::AShr) => {
                self.v(vector, &[operands[1], operands[0]])
            }
            Some((_, vector, _)) => self.v(vector, operands),
            None => Dword::Undefined,
        }
    }

    pub fn integer(&mut self, value: Value) -> Result<Dword> {
        let (inst, args) = (self.body[value], self.body.args(value));
        let op = if inst.op == Op::PtrAdd { Op::Add } else { inst.op };
        let saturates = matches!(op, Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat);
        if let Some((.., Some(packed))) = direct(op).filter(|_| inst.ty.is_vector()) {
            let mut sources = [self.pair_source(args[0]), self.pair_source(args[1])];
            sources.rotate_left(usize::from(matches!(op, Op::Shl | Op::LShr | Op::AShr)));
            let result = self.valu(packed, &mut sources)[0];
            self.modify(Modifier::CLAMP, saturates.into());
            return Ok(result);
        }
        let is_scalar = self.has_scalar_operands(value);
        if let Some(result) =
            self.bit_field(value).or_else(|| if is_scalar { self.fused_scalar(value) } else { self.fused(op, value) })
        {
            return Ok(result);
        }
        let operands = self.gather(args);
        Ok(match (op, &operands[..]) {
            (Op::Xor, &[x, Dword::Constant(u32::MAX)]) => {
                if is_scalar {
                    self.s(Isa::SNotB32, &[x])
                } else {
                    self.v(Isa::VNotB32, &[x])
                }
            }
            (Op::Mul, _) if !is_scalar && let Some(signed) = self.fit_24_bits(args) => {
                self.v(if signed { Isa::VMulI32I24 } else { Isa::VMulU32U24 }, &operands)
            }
            (Op::LeadingZeros | Op::TrailingZeros, _) => {
                // The hardware's count of zero is -1.
                let count = self.apply(op, &operands);
                if self.known[args[0].index()].ones != 0 {
                    count
                } else {
                    self.combine(Op::UMin, count, Dword::Constant(32))
                }
            }
            (Op::PopCount, &[x]) => {
                if is_scalar {
                    self.s(Isa::SBcnt1I32B32, &[x])
                } else {
                    self.v(Isa::VBcntU32B32, &[x, ZERO])
                }
            }
            (Op::Abs, &[x]) if is_scalar => self.s(Isa::SAbsI32, &[x]),
            (Op::Abs, &[x]) => {
                let negated = self.combine(Op::Sub, ZERO, x);
                self.combine(Op::SMax, x, negated)
            }
            (Op::FunnelLeft | Op::FunnelRight, &[high, low, amount]) => self.funnel(op, high, low, amount),
            (Op::Permute, &[first, second]) => self.permute(first, second, Bytes::from_imm(inst.imm).0),
            _ if saturates => {
                let vector = direct(op).map_or(Isa::VAddNcU32, |(_, vector, _)| vector);
                // Only the long form has the clamp, so no operand may ask for the short one.
                let operands: Dwords = operands.iter().map(|&dword| self.not_literal(dword)).collect();
                let result = self.v(vector, &operands);
                self.modify(Modifier::CLAMP, 1);
                result
            }
            (_, &[x, y]) if direct(op).is_some() => self.combine(op, x, y),
            (Op::BitReverse, _) => self.apply(op, &operands),
            _ => bail!("internal error: `{}` was not legalised", op.name()),
        })
    }

    /// A dword that the long form of any instruction can take.
    pub fn not_literal(&mut self, dword: Dword) -> Dword {
        let is_literal = matches!(dword, Dword::Constant(_)) && inline(&[dword], Kind::B32).is_none();
        if is_literal && self.isa.generation.is_cdna() { self.in_scalar(dword) } else { dword }
    }

    /// Whether two factors suit the 24-bit multiplier, which is four times as fast, and if so whether as signed.
    pub fn fit_24_bits(&self, factors: &[Value]) -> Option<bool> {
        let known = [0, 1].map(|position| self.known[factors[position].index()]);
        match known {
            _ if known.iter().all(|known| known.unsigned_bits() <= 24) => Some(false),
            _ => known.iter().all(|known| known.signed_bits() <= 24).then_some(true),
        }
    }

    /// A field that is shifted down and masked, or extended by its sign.
    fn bit_field(&mut self, value: Value) -> Option<Dword> {
        let (inst, &field) = (self.body[value], self.body.args(value).first()?);
        let width = match inst.op {
            Op::SignExtendLow => inst.imm,
            Op::And => {
                self.body.as_constant(self.body.arg(value, 1)).filter(|mask| (mask + 1).is_power_of_two())?.count_ones()
            }
            _ => return None,
        };
        let shifted = self.peek(field, Op::LShr).or(self.peek(field, Op::AShr));
        let start = shifted.and_then(|[source, amount]| Some((source, self.body.as_constant(amount)? as u32)));
        let (source, start) = match start.filter(|&(_, start)| start + width <= 32 && width < 32) {
            None if inst.op == Op::And => return None,
            start => start.unwrap_or((field, 0)),
        };
        let (word, signed) = (self.word(source), inst.op == Op::SignExtendLow);
        Some(self.extract_bits(word, start, width, signed))
    }

    /// Some bits of a dword, extended to a whole one.
    pub fn extract_bits(&mut self, word: Dword, start: u32, width: u32, signed: bool) -> Dword {
        match (self.is_vector(word), signed) {
            _ if start + width == 32 => {
                self.combine(if signed { Op::AShr } else { Op::LShr }, word, Dword::Constant(start))
            }
            (_, false) if start == 0 => self.combine(Op::And, word, Dword::Constant((1 << width) - 1)),
            (true, _) => self.v(
                if signed { Isa::VBfeI32 } else { Isa::VBfeU32 },
                &[word, Dword::Constant(start), Dword::Constant(width)],
            ),
            (false, true) if start == 0 && matches!(width, 8 | 16) => {
                self.s(if width == 8 { Isa::SSextI32I8 } else { Isa::SSextI32I16 }, &[word])
            }
            (false, _) => {
                self.s(if signed { Isa::SBfeI32 } else { Isa::SBfeU32 }, &[word, Dword::Constant(start | width << 16)])
            }
        }
    }

    /// Whether three operands fit one instruction without a move.
    pub fn fit_together(&mut self, operands: &[Dword]) -> bool {
        let is_literal =
            |dword: &&Dword| matches!(dword, Dword::Constant(_)) && inline(&[**dword], Kind::B32).is_none();
        let literals = operands.iter().filter(is_literal).count();
        let scalars =
            operands.iter().filter(|&&dword| matches!(dword, Dword::Temp(_)) && !self.is_vector(dword)).count();
        literals <= 1 && literals + scalars <= self.isa.constant_bus_limit()
    }

    /// Each way to see an operation's operands as one that may fold in and one other.
    fn inner_and_other(&self, value: Value) -> impl Iterator<Item = (Value, Value)> + use<> {
        let commutes = self.body.op(value).is_commutative() || self.body.op(value) == Op::PtrAdd;
        let ways = <[Value; 2]>::try_from(self.body.args(value)).ok().map(|[x, y]| [(x, y), (y, x)]);
        ways.into_iter().flatten().take(1 + usize::from(commutes))
    }

    fn fused_scalar(&mut self, value: Value) -> Option<Dword> {
        self.inner_and_other(value).find_map(|(inner, other)| {
            let (op, first, second) = match (self.body.op(value), self.body.op(inner)) {
                (Op::Add | Op::PtrAdd, Op::Shl) => {
                    let [shifted, amount] = self.absorb(inner, Op::Shl)?;
                    let forms = [Isa::SLshl1AddU32, Isa::SLshl2AddU32, Isa::SLshl3AddU32, Isa::SLshl4AddU32];
                    (*forms.get(self.body.as_constant(amount)?.checked_sub(1)? as usize)?, shifted, other)
                }
                (op @ (Op::And | Op::Or), Op::Xor) => {
                    (if op == Op::And { Isa::SAndNot1B32 } else { Isa::SOrNot1B32 }, other, self.negated(inner)?)
                }
                _ => return None,
            };
            let operands = self.gather(&[first, second]);
            Some(self.s(op, &operands))
        })
    }

    /// What a value is the bitwise complement of.
    pub fn negated(&self, value: Value) -> Option<Value> {
        let [x, ones] = self.peek(value, Op::Xor)?;
        (self.body.as_signed(ones) == Some(-1)).then_some(x)
    }

    fn fused(&mut self, op: Op, value: Value) -> Option<Dword> {
        self.inner_and_other(value).find_map(|(inner, other)| {
            let (inner_op, [x, y]) =
                (self.body.op(inner), self.absorb(inner, self.body.op(inner)).filter(|_| !self.is_scalar(inner))?);
            let (fused, operands) = match (op, inner_op) {
                (Op::Add, Op::Mul) => match self.fit_24_bits(&[x, y]) {
                    Some(signed) => (if signed { Isa::VMadI32I24 } else { Isa::VMadU32U24 }, [x, y, other]),
                    None => {
                        let (x, y, addend) = (self.word(x), self.word(y), self.word(other));
                        return Some(self.multiply_add_wide(false, x, y, &[addend, Dword::Undefined])[0]);
                    }
                },
                (Op::Xor, Op::And) => self.inner_and_other(inner).find_map(|(difference, mask)| {
                    let [a, b] = self.peek(difference, Op::Xor).filter(|sides| sides.contains(&other))?;
                    Some((Isa::VBfiB32, [mask, if a == other { b } else { a }, other]))
                })?,
                (Op::Or, Op::And) if let Some(insert) = self.masked_merge([x, y], other) => (Isa::VBfiB32, insert),
                (Op::SMax, Op::SMin) | (Op::SMin, Op::SMax) => {
                    let bounds = [self.body.as_signed(y)?, self.body.as_signed(other)?];
                    (bounds[0] <= bounds[1]).eq(&(op == Op::SMin)).then_some((Isa::VMed3I32, [x, y, other]))?
                }
                _ => (FUSED.iter().find(|row| (row.0, row.1) == (op, inner_op))?.2, [x, y, other]),
            };
            let operands = self.gather(&operands);
            let is_pointless = operands[2] == ZERO && op == Op::Add;
            let exists = !is_pointless && (fused != Isa::VXor3B32 || self.isa.generation >= Generation::Gfx10);
            (exists && self.fit_together(&operands)).then(|| self.v(fused, &operands))
        })
    }

    /// `x & m | y & !m` as a mask and the two values.
    fn masked_merge(&self, first: [Value; 2], second: Value) -> Option<[Value; 3]> {
        let second: [Value; 2] = self.absorb(second, Op::And)?;
        let are_opposite = |mask, other| {
            self.negated(other) == Some(mask)
                || self.body.as_signed(mask).is_some_and(|bits| self.body.as_signed(other) == Some(!bits))
        };
        let (mask, other) = [(0, 0), (0, 1), (1, 0), (1, 1)]
            .into_iter()
            .find(|&(mask, other)| are_opposite(first[mask], second[other]))?;
        Some([first[mask], first[1 - mask], second[1 - other]])
    }

    fn funnel(&mut self, op: Op, high: Dword, low: Dword, amount: Dword) -> Dword {
        let (high, low, right) = match (op, amount) {
            (Op::FunnelRight, _) => (high, low, amount),
            (_, Dword::Constant(left)) if left % 32 == 0 => return high,
            (_, Dword::Constant(left)) => (high, low, Dword::Constant(32 - left % 32)),
            // Shifting left by n is shifting right by 1 and then by 31 - n.
            _ => {
                let once = self.funnel(Op::FunnelRight, high, low, Dword::Constant(1));
                (
                    self.combine(Op::LShr, high, Dword::Constant(1)),
                    once,
                    self.combine(Op::Xor, amount, Dword::Constant(31)),
                )
            }
        };
        if [high, low, right].iter().any(|&dword| self.is_vector(dword)) {
            return self.v(Isa::VAlignbitB32, &[high, low, right]);
        }
        let right = self.combine(Op::And, right, Dword::Constant(31));
        self.salu(Isa::SLshrB64, &[&[low, high], &[right]])[0]
    }

    /// Any four bytes of two dwords, as a [`lanec_ir::Selector`] picks them.
    pub fn permute(&mut self, first: Dword, second: Dword, mut bytes: [u8; 4]) -> Dword {
        const ANY: u8 = Bytes::ANY;
        const NOUGHT: u8 = 0x0C;
        for byte in bytes.iter_mut().filter(|byte| **byte != ANY) {
            *byte = match if *byte < 4 { first } else { second } {
                ZERO => NOUGHT,
                Dword::Undefined => ANY,
                _ => *byte,
            };
        }
        let is = |pattern: [u8; 4]| bytes.iter().zip(pattern).all(|(&byte, wanted)| byte == wanted || byte == ANY);
        for (word, base) in [(first, 0), (second, 4)] {
            for count in 0..4 {
                let moved = |byte: u8, up: bool| {
                    if up { byte.checked_sub(count) } else { Some(byte + count).filter(|&from| from < 4) }
                };
                for (op, up) in [(Op::Shl, true), (Op::LShr, false)] {
                    if is([0, 1, 2, 3].map(|byte| moved(byte, up).map_or(NOUGHT, |from| base + from))) {
                        return self.combine(op, word, Dword::Constant(8 * u32::from(count)));
                    }
                }
            }
        }
        if !self.is_vector(first) && !self.is_vector(second) {
            let packs = [
                (Isa::SPackLlB32B16, [0, 1, 4, 5]),
                (Isa::SPackLhB32B16, [0, 1, 6, 7]),
                (Isa::SPackHhB32B16, [2, 3, 6, 7]),
            ];
            if let Some(&(pack, _)) = packs.iter().find(|&&(_, pattern)| is(pattern)) {
                return self.s(pack, &[first, second]);
            }
        }
        let selector = u32::from_le_bytes(bytes.map(|byte| if byte == ANY { NOUGHT } else { byte }));
        self.v(Isa::VPermB32, &[second, first, Dword::Constant(selector)])
    }

    /// The word that a 16-bit value is in, and whether it is the upper half of it.
    pub fn half_source(&mut self, value: Value) -> (Dword, bool) {
        let value = self.plain(value);
        match self.peek(value, Op::Half).filter(|_| self.known[value.index()].bits == 16) {
            Some([whole]) => (self.word(whole), self.body[value].imm == 1),
            None => (self.word(value), false),
        }
    }

    /// A pair of 16-bit lanes as an operand, with a shuffle of one word's halves folded in.
    pub fn pair_source(&mut self, value: Value) -> Source {
        let value = self.plain(value);
        if let Some([negated]) = self.peek(value, Op::FNeg).filter(|_| self.body.ty(value).is_vector()) {
            return self.pair_source(negated).negated();
        }
        let halves = match (self.peek(value, Op::Concat), self.peek(value, Op::Permute)) {
            (Some([low, high]), _) => Some([self.half_source(low), self.half_source(high)]),
            (_, Some([word, _])) => {
                let (bytes, word) = (Bytes::from_imm(self.body[value].imm).0, self.word(word));
                let half = |bytes: &[u8]| matches!(bytes, [0, 1] | [2, 3]).then_some((word, bytes[0] == 2));
                half(&bytes[..2]).zip(half(&bytes[2..])).map(<[_; 2]>::from)
            }
            _ => None,
        };
        match halves {
            Some([(word, low_is_upper), (other, high_is_upper)]) if word == other && matches!(word, Dword::Temp(_)) => {
                Source { other_half: [low_is_upper, !high_is_upper], ..word.into() }
            }
            _ => self.word(value).into(),
        }
    }

    /// `Half` or `Concat`, which on whole dwords only rename.
    pub fn regroup(&mut self, value: Value) -> Dwords {
        let (inst, args) = (self.body[value], self.body.args(value));
        let word = match (inst.op, self.cx.types().bits(inst.ty)) {
            (Op::Half, 32) => self.get(args[0])[inst.imm as usize],
            (Op::Concat, 64) => return self.gather(args),
            (Op::Half, _) => {
                let whole = self.word(args[0]);
                self.combine(Op::LShr, whole, Dword::Constant(16 * inst.imm))
            }
            _ => {
                let [(low, low_is_upper), (high, high_is_upper)] =
                    [0, 1].map(|position| self.half_source(args[position]));
                let (low_at, high_at) = (2 * u8::from(low_is_upper), 4 + 2 * u8::from(high_is_upper));
                if args.iter().all(|&arg| self.body.ty(arg) == Type::F16 && self.is_quiet(arg)) {
                    self.v(Isa::VPackB32F16, &[low, high])
                } else if high == ZERO {
                    self.extract_bits(low, 8 * u32::from(low_at), 16, false)
                } else if low == ZERO && high_is_upper {
                    self.combine(Op::And, high, Dword::Constant(0xFFFF_0000))
                } else {
                    self.permute(low, high, [low_at, low_at + 1, high_at, high_at + 1])
                }
            }
        };
        Dwords::from_slice(&[word])
    }
}
