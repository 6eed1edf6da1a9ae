//! Integer operations of any width, worked out on true numbers and then wrapped.

use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};

use lanec_ir::{Flags, Inst, Op, low_mask};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::value::{Bits, Doubt, Scalar};
use crate::{Error, Result};

/// A type with room for the true result: `i128` where that is enough, which is much faster than `BigInt`.
trait Number:
    Signed
    + Ord
    + Clone
    + From<u64>
    + ToPrimitive
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    fn of(bits: &Bits) -> Self;
    fn wrapped(self, width: u32) -> Bits;
}

impl Number for i128 {
    fn of(bits: &Bits) -> Self {
        bits.low().into()
    }

    fn wrapped(self, width: u32) -> Bits {
        Bits::Narrow(self as u64 & low_mask(width))
    }
}

impl Number for BigInt {
    fn of(bits: &Bits) -> Self {
        bits.big()
    }

    fn wrapped(self, width: u32) -> Bits {
        Bits::wrapping(self, width)
    }
}

/// One lane of an operation on integers of `width` bits that gives `result_width`. Also says whether it overflowed.
pub(super) fn apply(inst: Inst, width: u32, result_width: u32, args: &[&Scalar]) -> Result<(Scalar, bool)> {
    let is_product = matches!(inst.op, Op::Mul | Op::UMulOverflow | Op::SMulOverflow);
    let fits = width.max(result_width) <= 64 && !(is_product && args.iter().all(|arg| arg.low() >> 63 != 0));
    let (result, overflowed) = if fits {
        compute::<i128>(inst, width, result_width, args)?
    } else {
        compute::<BigInt>(inst, width, result_width, args)?
    };
    let doubt = match Doubt::of(args.iter().copied()) {
        // The order of two addresses in one object, and the distance between them, are the same everywhere.
        Doubt::Address if inst.op == Op::ICmp => Doubt::None,
        Doubt::Address if inst.op == Op::Sub && args[0].doubt == args[1].doubt => Doubt::None,
        doubt => doubt,
    };
    // Bits that are not known cannot show that a promise was broken.
    Ok((if doubt == Doubt::Unknown { Scalar { doubt, ..result } } else { result.doubting(doubt) }, overflowed))
}

fn compute<N: Number>(inst: Inst, width: u32, result_width: u32, args: &[&Scalar]) -> Result<(Scalar, bool)> {
    let power = |exponent: u32| N::one() << exponent;
    let unsigned = |index: usize| args.get(index).map_or_else(N::zero, |arg| N::of(&arg.bits));
    let signed = |index: usize| {
        Some(unsigned(index)).filter(|n| *n < power(width - 1)).unwrap_or_else(|| unsigned(index) - power(width))
    };
    let clamp_unsigned = |n: N| n.clamp(N::zero(), power(result_width) - N::one());
    let clamp_signed = |n: N| n.clamp(-power(result_width - 1), power(result_width - 1) - N::one());
    let (fits_unsigned, fits_signed) = (|n: N| clamp_unsigned(n.clone()) == n, |n: N| clamp_signed(n.clone()) == n);
    let bit = |index: u32| args[0].bits.limb(index as usize / 64) >> (index % 64) & 1 == 1;
    let count = |n: usize| N::from(n as u64);
    let has = |flag: Flags| inst.flags.contains(flag);
    let amount = unsigned(1).to_u32().filter(|&amount| amount < width);
    let shift = amount.unwrap_or(0);

    let arithmetic: Option<fn(N, N) -> N> = match inst.op {
        Op::Add | Op::UAddSat | Op::SAddSat | Op::UAddOverflow | Op::SAddOverflow => Some(|a, b| a + b),
        Op::Sub | Op::USubSat | Op::SSubSat | Op::USubOverflow | Op::SSubOverflow => Some(|a, b| a - b),
        Op::Mul | Op::UMulOverflow | Op::SMulOverflow => Some(|a, b| a * b),
        _ => None,
    };
    // For a shift or a truncation, the true result is the first operand, shifted.
    let true_result =
        |read: &dyn Fn(usize) -> N| arithmetic.map_or_else(|| read(0) << shift, |apply| apply(read(0), read(1)));
    let (as_unsigned, as_signed) = (|| true_result(&unsigned), || true_result(&signed));

    let (mut poison, mut overflowed) = (false, false);
    let number = match inst.op {
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => {
            poison = has(Flags::NO_UNSIGNED_WRAP) && !fits_unsigned(as_unsigned())
                || has(Flags::NO_SIGNED_WRAP) && !fits_signed(as_signed());
            as_unsigned()
        }
        Op::UAddSat | Op::USubSat | Op::UShlSat => clamp_unsigned(as_unsigned()),
        Op::SAddSat | Op::SSubSat | Op::SShlSat => clamp_signed(as_signed()),
        Op::UAddOverflow | Op::USubOverflow | Op::UMulOverflow => {
            overflowed = !fits_unsigned(as_unsigned());
            as_unsigned()
        }
        Op::SAddOverflow | Op::SSubOverflow | Op::SMulOverflow => {
            overflowed = !fits_signed(as_signed());
            as_signed()
        }
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
            let is_signed = matches!(inst.op, Op::SDiv | Op::SRem);
            let (a, b) = if is_signed { (signed(0), signed(1)) } else { (unsigned(0), unsigned(1)) };
            if b.is_zero() || (is_signed && !fits_signed(a.clone() / b.clone())) {
                let what = if b.is_zero() { "division by zero" } else { "a signed division overflows" };
                return Err(Error::fault(format!("undefined behaviour: {what}")));
            }
            poison = has(Flags::EXACT) && !(a.clone() % b.clone()).is_zero();
            if matches!(inst.op, Op::UDiv | Op::SDiv) { a / b } else { a % b }
        }
        Op::LShr | Op::AShr => {
            poison = has(Flags::EXACT) && (0..shift).any(bit);
            (if inst.op == Op::AShr { signed(0) } else { unsigned(0) }) >> shift
        }
        Op::And => unsigned(0) & unsigned(1),
        Op::Or => {
            poison = has(Flags::DISJOINT) && !(unsigned(0) & unsigned(1)).is_zero();
            unsigned(0) | unsigned(1)
        }
        Op::Xor => unsigned(0) ^ unsigned(1),
        Op::SMin => signed(0).min(signed(1)),
        Op::SMax => signed(0).max(signed(1)),
        Op::UMin => unsigned(0).min(unsigned(1)),
        Op::UMax => unsigned(0).max(unsigned(1)),
        Op::Abs => {
            poison = has(Flags::EDGE_IS_POISON) && !fits_signed(signed(0).abs());
            signed(0).abs()
        }
        Op::LeadingZeros | Op::TrailingZeros => {
            poison = has(Flags::EDGE_IS_POISON) && unsigned(0).is_zero();
            let position = |index| if inst.op == Op::LeadingZeros { width - 1 - index } else { index };
            count((0..width).take_while(|&index| !bit(position(index))).count())
        }
        Op::PopCount => count((0..width).filter(|&index| bit(index)).count()),
        Op::BitReverse | Op::ByteSwap => {
            let within_byte = if inst.op == Op::ByteSwap { 7 } else { 0 };
            (0..width).fold(N::zero(), |reversed, index| reversed << 1 | count(bit(index ^ within_byte).into()))
        }
        Op::FunnelLeft | Op::FunnelRight => match (unsigned(2) % count(width as usize)).to_u32().unwrap_or(0) {
            0 => unsigned(usize::from(inst.op == Op::FunnelRight)),
            amount => {
                let left = if inst.op == Op::FunnelLeft { amount } else { width - amount };
                unsigned(0) << left | unsigned(1) >> (width - left)
            }
        },
        Op::ICmp => {
            poison = has(Flags::NON_NEGATIVE) && signed(0).is_negative() != signed(1).is_negative();
            let predicate = inst.int_predicate();
            let order = if predicate.is_signed() { signed(0).cmp(&signed(1)) } else { unsigned(0).cmp(&unsigned(1)) };
            count(predicate.holds(order).into())
        }
        Op::ZExt | Op::PtrToInt | Op::IntToPtr => {
            poison = has(Flags::NON_NEGATIVE) && signed(0).is_negative();
            unsigned(0)
        }
        Op::SExt => signed(0),
        Op::Bounded => {
            poison = (inst.imm..width).any(bit);
            unsigned(0)
        }
        op => return Err(Error::unsupported(format_args!("`{}` on integers", op.name()))),
    };
    poison |= amount.is_none() && matches!(inst.op, Op::Shl | Op::LShr | Op::AShr | Op::UShlSat | Op::SShlSat);
    Ok((Scalar::exact(number.wrapped(result_width)).poison_if(poison), overflowed))
}
