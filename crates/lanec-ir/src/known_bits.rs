//! Which bits of a register in legal IR are the same on every run.

use crate::{Body, Op, Selector, Types, Value, low_mask, sign_extend};

/// What is known of a value of up to 64 bits. Of any other value nothing is.
///
/// Facts come from operands alone, never from flags such as `nuw`: they must hold of the bits that the machine
/// computes even when those stand for poison, because `freeze` keeps those bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
    /// The width of the value.
    pub bits: u8,
    /// How many of the top bits are equal: at least 1.
    pub sign_bits: u8,
}

impl KnownBits {
    #[inline]
    pub const fn unknown(bits: u32) -> Self {
        Self { zeros: 0, ones: 0, bits: bits as u8, sign_bits: 1 }
    }

    #[inline]
    pub fn constant(bits: u32, value: u64) -> Self {
        Self::new(bits, !value, value, 1)
    }

    /// A number below 2 to the `active`.
    #[inline]
    pub fn below(bits: u32, active: u32) -> Self {
        Self::new(bits, !low_mask(active), 0, 1)
    }

    #[inline]
    pub fn new(bits: u32, zeros: u64, ones: u64, sign_bits: u32) -> Self {
        let (mask, spare) = (low_mask(bits), 64 - bits);
        let evident = (zeros << spare).leading_ones().max((ones << spare).leading_ones());
        Self {
            zeros: zeros & mask,
            ones: ones & mask,
            bits: bits as u8,
            sign_bits: sign_bits.max(evident).clamp(1, bits) as u8,
        }
    }

    /// The greatest unsigned value, which is also the mask of the bits that may be set.
    #[inline]
    pub fn max(self) -> u64 {
        !self.zeros & low_mask(self.bits.into())
    }

    /// The least and greatest signed values.
    pub fn signed_range(self) -> (i64, i64) {
        let (bits, sign) = (self.bits.into(), 1 << (self.bits - 1));
        let limit = low_mask(self.signed_bits() - 1) as i64;
        let least = sign_extend(self.ones | sign & !self.zeros, bits);
        let greatest = sign_extend(self.max() & !(sign & !self.ones), bits);
        (least.max(!limit), greatest.min(limit))
    }

    #[inline]
    pub fn as_constant(self) -> Option<u64> {
        (self.max() == self.ones).then_some(self.ones)
    }

    /// How many bits it takes to hold the value as an unsigned number.
    #[inline]
    pub fn unsigned_bits(self) -> u32 {
        64 - self.max().leading_zeros()
    }

    /// How many bits it takes to hold the value as a signed number.
    #[inline]
    pub fn signed_bits(self) -> u32 {
        u32::from(self.bits - self.sign_bits) + 1
    }

    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.zeros >> (self.bits - 1) != 0
    }

    /// What holds of a value that may be either.
    #[inline]
    #[must_use]
    pub fn either(self, other: Self) -> Self {
        let sign_bits = self.sign_bits.min(other.sign_bits);
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, bits: self.bits, sign_bits }
    }

    /// What holds of a value of which both are true.
    #[inline]
    #[must_use]
    pub fn both(self, other: Self) -> Self {
        let sign_bits = self.sign_bits.max(other.sign_bits).into();
        Self::new(self.bits.into(), self.zeros | other.zeros, self.ones | other.ones, sign_bits)
    }

    #[must_use]
    pub fn zero_extended(self, bits: u32) -> Self {
        Self::new(bits, !self.max(), self.ones, 1)
    }

    #[must_use]
    pub fn sign_extended(self, bits: u32) -> Self {
        let extend = |mask| sign_extend(mask, self.bits.into()) as u64;
        Self::new(bits, extend(self.zeros), extend(self.ones), bits + 1 - self.signed_bits())
    }

    #[must_use]
    pub fn truncated(self, bits: u32) -> Self {
        Self::new(bits, self.zeros, self.ones, (bits + 1).saturating_sub(self.signed_bits()))
    }

    fn inverted(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros, ..self }
    }

    /// A bit of a sum is known where both operands' bits are, and the carry is the same in the least and the
    /// greatest sum.
    fn sum(self, other: Self, carry: u64) -> Self {
        let greatest = self.max().wrapping_add(other.max()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(greatest ^ least);
        let sign_bits = u32::from(self.sign_bits.min(other.sign_bits)) - 1;
        Self::new(self.bits.into(), !least & known, least & known, sign_bits)
    }

    fn product(self, other: Self) -> Self {
        let bits = u32::from(self.bits);
        let high = self.max().checked_mul(other.max()).map_or(64, |greatest| 64 - greatest.leading_zeros());
        let zeros = low_mask(self.trailing_zeros() + other.trailing_zeros()) | !low_mask(high);
        Self::new(bits, zeros, 0, (bits + 1).saturating_sub(self.signed_bits() + other.signed_bits()))
    }

    fn shifted(self, op: Op, amount: Self) -> Self {
        let (bits, sign_bits) = (u32::from(self.bits), u32::from(self.sign_bits));
        let (least, most) = (amount.ones.min(bits.into()) as u32, amount.max().min(bits.into()) as u32);
        let signed = |mask| sign_extend(mask, bits);
        match op {
            _ if least == bits => Self::unknown(bits),
            Op::Shl if least == most => Self::new(
                bits,
                self.zeros << least | low_mask(least),
                self.ones << least,
                sign_bits.saturating_sub(least),
            ),
            Op::LShr if least == most => Self::new(bits, !(self.max() >> least), self.ones >> least, 1),
            Op::AShr if least == most => {
                let (zeros, ones) = (signed(self.zeros) >> least, signed(self.ones) >> least);
                Self::new(bits, zeros as u64, ones as u64, sign_bits + least)
            }
            // One vendor clamps an amount that is too large and the other wraps it: only `amount.ones` survives both.
            Op::Shl => {
                Self::new(bits, low_mask(self.trailing_zeros() + least) | !low_mask(self.unsigned_bits() + most), 0, 1)
            }
            Op::LShr => Self::below(bits, self.unsigned_bits().saturating_sub(least)),
            _ => Self::new(
                bits,
                if self.is_non_negative() { !low_mask(self.unsigned_bits()) } else { 0 },
                0,
                sign_bits + least,
            ),
        }
    }

    /// What is known of a value, given what is known of its operands. Phis are left to the caller.
    #[inline]
    pub fn of(body: &Body, types: &Types, value: Value, known: impl Fn(Value) -> Self) -> Self {
        let inst = body[value];
        let is_tracked = |ty: crate::Type| ty.element().is_scalar() && types.bits(ty) <= 64;
        if !is_tracked(inst.ty) {
            return Self::unknown(64);
        }
        let bits = types.bits(inst.ty);
        let args = body.args(value);
        let Some(&first) = args.first().filter(|&&first| is_tracked(body.ty(first))) else {
            return body.as_constant(value).map_or(Self::unknown(bits), |constant| Self::constant(bits, constant));
        };
        let (a, b) = (known(first), || known(args[1]));
        let common_sign_bits = || a.sign_bits.min(b().sign_bits).into();
        match inst.op {
            op if inst.ty.is_vector() && !matches!(op, Op::Bitcast | Op::Concat | Op::Select) => Self::unknown(bits),
            Op::Add => a.sum(b(), 0),
            Op::PtrAdd if a.bits == b().bits => a.sum(b(), 0),
            Op::Sub => a.sum(b().inverted(), 1),
            Op::Mul => a.product(b()),
            Op::UMulWide => a.zero_extended(64).product(b().zero_extended(64)),
            Op::SMulWide => a.sign_extended(64).product(b().sign_extended(64)),
            Op::UMulHigh => Self::below(bits, (a.unsigned_bits() + b().unsigned_bits()).saturating_sub(bits)),
            Op::And => Self::new(bits, a.zeros | b().zeros, a.ones & b().ones, common_sign_bits()),
            Op::Or => Self::new(bits, a.zeros & b().zeros, a.ones | b().ones, common_sign_bits()),
            Op::Xor => {
                let (known, ones) = ((a.zeros | a.ones) & (b().zeros | b().ones), a.ones ^ b().ones);
                Self::new(bits, known & !ones, known & ones, common_sign_bits())
            }
            Op::Shl | Op::LShr | Op::AShr => a.shifted(inst.op, b()),
            Op::UDiv => Self::below(bits, 64 - (a.max() / b().ones.max(1)).leading_zeros()),
            Op::URem => Self::below(bits, a.unsigned_bits().min(b().unsigned_bits())),
            Op::SDiv | Op::SRem if a.is_non_negative() && b().is_non_negative() => Self::below(bits, a.unsigned_bits()),
            Op::SRem => Self::new(bits, 0, 0, a.sign_bits.max(b().sign_bits).into()),
            Op::UMin => a.either(b()).both(Self::below(bits, a.unsigned_bits().min(b().unsigned_bits()))),
            Op::SMax if a.is_non_negative() || b().is_non_negative() => a.either(b()).both(Self::below(bits, bits - 1)),
            Op::UMax | Op::SMin | Op::SMax => a.either(b()),
            Op::Abs => Self::below(bits, a.signed_bits()),
            Op::Select => b().either(known(args[2])),
            Op::LeadingZeros | Op::TrailingZeros | Op::PopCount => Self::below(bits, a.bits.ilog2() + 1),
            Op::Bounded => a.both(Self::below(bits, inst.imm)),
            Op::Bitcast | Op::Freeze => a,
            // On AMD, null becomes all ones in a 32-bit space.
            Op::AddrSpaceCast if bits < a.bits.into() && types.layout().vendor() == crate::Vendor::Amd => {
                Self::unknown(bits)
            }
            // The windows of the generic space start on boundaries far coarser than any access.
            Op::AddrSpaceCast => Self::new(bits, low_mask(a.trailing_zeros().min(8)), 0, 1),
            Op::ZExt => a.zero_extended(bits),
            Op::SExt => a.sign_extended(bits),
            Op::SignExtendLow => a.truncated(inst.imm).sign_extended(bits),
            Op::Half => a.shifted(Op::AShr, Self::constant(32, (inst.imm * bits).into())).truncated(bits),
            Op::Concat => {
                Self::new(bits, a.zeros | b().zeros << a.bits, a.ones | b().ones << a.bits, b().sign_bits.into())
            }
            Op::Permute => {
                let selector = Selector::from_imm(inst.imm);
                Self::new(bits, selector.apply(a.zeros, b().zeros), selector.apply(a.ones, b().ones), 1)
            }
            Op::Load if inst.access().narrow_bytes() != 0 => {
                let loaded = Self::unknown(8 * inst.access().narrow_bytes());
                if inst.access().signed() { loaded.sign_extended(bits) } else { loaded.zero_extended(bits) }
            }
            _ => Self::unknown(bits),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataLayout, Inst, Origin, Type, fold};

    const BITS: u32 = 4;

    fn admits(known: KnownBits, value: u64) -> bool {
        let (least, greatest) = known.signed_range();
        let in_range = (least..=greatest).contains(&sign_extend(value, BITS));
        value & known.zeros == 0 && value & known.ones == known.ones && in_range
    }

    #[test]
    fn every_fact_holds_of_every_four_bit_operand() {
        use Op::*;
        let masks =
            (0..16).flat_map(|zeros| (0..16).filter(move |ones| ones & zeros == 0).map(move |ones| (zeros, ones)));
        let mut facts: Vec<KnownBits> = masks.map(|(zeros, ones)| KnownBits::new(BITS, zeros, ones, 1)).collect();
        facts.extend((2..=BITS).map(|sign_bits| KnownBits::new(BITS, 0, 0, sign_bits)));
        let (ty, types, mut body) = (Type::int(BITS), Types::new(DataLayout::Amdgcn), Body::default());
        let args = [body.param(ty, 0), body.param(ty, 1)];
        let ops =
            [Add, Sub, Mul, UMulHigh, And, Or, Xor, Shl, LShr, AShr, UDiv, URem, SDiv, SRem, UMin, UMax, SMin, SMax];
        for op in ops.into_iter().chain([Abs, LeadingZeros, PopCount, SignExtendLow]) {
            let inst = Inst::new(op, ty).with_imm(2);
            let value = body.create(inst, &args, Origin::default());
            for (&a, &b) in facts.iter().flat_map(|a| facts.iter().map(move |b| (a, b))) {
                let known = KnownBits::of(&body, &types, value, |arg| if arg == args[0] { a } else { b });
                for x in (0..16).filter(|&x| admits(a, x)) {
                    for y in (0..16).filter(|&y| admits(b, y)) {
                        let result = fold::evaluate(inst, ty, &[x, y]);
                        assert!(result.is_none_or(|result| admits(known, result)), "{op:?} {x} {y}: {known:?}");
                    }
                }
            }
        }
    }
}
