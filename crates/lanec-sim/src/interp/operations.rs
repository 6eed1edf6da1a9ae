//! Runs one instruction that is not control flow: spreads it over lanes, and moves scalars between values.

use lanec_ir::{AddressSpace, Flags, Inst, IntrinsicId, MathFunction, Op, Type, Vendor, low_mask, sign_extend};
use num_bigint::BigInt;
use smallvec::SmallVec;

use super::floating::Mode;
use super::integer;
use super::real::Real;
use super::thread::{Context, Site, Step, undefined};
use super::value::{Bits, Doubt, Scalar, Scalars, decode, encode, scalar_count};
use crate::{Error, Result};

/// A lane of an operand, which may be a scalar that stands for every lane.
fn lane(scalars: &[Scalar], index: usize) -> &Scalar {
    &scalars[index.min(scalars.len() - 1)]
}

/// The index that a scalar holds, unless it is out of range.
fn position(index: &Scalar, length: usize) -> Option<usize> {
    if let Bits::Narrow(index) = index.bits {
        usize::try_from(index).ok().filter(|&index| index < length)
    } else {
        None
    }
}

impl Context<'_, '_> {
    pub fn execute(&mut self, site: &Site) -> Result<Step> {
        let (module, inst, args) = (self.world.module, site.inst, site.args);
        let types = &module.types;
        Ok(Step::Done(match inst.op {
            Op::Intrinsic | Op::InlineAsm => {
                let name =
                    (inst.op == Op::Intrinsic).then(|| &*module.intrinsics[IntrinsicId::from_u32(inst.imm)].name);
                return match (types.layout().vendor(), name) {
                    (Vendor::Nvidia, _) => self.nvidia(site, name),
                    (Vendor::Amd, Some(name)) => self.amd(site, name),
                    (Vendor::Amd, None) => self.amd_assembly(site),
                };
            }
            op if op.has_access() || (Op::VaStart..=Op::StackRestore).contains(&op) => return self.access(site),
            Op::Assume if self.settled(&args[0][0], "an assumption")? == 0 => {
                return Err(undefined("an assumption is false"));
            }
            Op::Assume => Scalars::new(),
            Op::Trap => return Err(Error::fault("the kernel trapped")),
            Op::Build => args.iter().flatten().cloned().collect(),
            Op::Bitcast => decode(types, inst.ty, &encode(types, site.arg_type(0), &args[0])),
            Op::Freeze => {
                let frozen = |scalar: &Scalar| match scalar.doubt {
                    Doubt::Poison => Scalar { doubt: Doubt::Unknown, ..scalar.clone() },
                    _ => scalar.clone(),
                };
                args[0].iter().map(frozen).collect()
            }
            Op::Select => (0..args[1].len()).map(|index| select(site, index)).collect(),
            Op::ExtractElement => {
                let chosen =
                    position(&args[1][0], args[0].len()).map_or(Scalar::POISON, |index| args[0][index].clone());
                return Ok(chosen.doubting(args[1][0].doubt).into());
            }
            Op::InsertElement => {
                let at = position(&args[2][0], args[0].len());
                let pick = |(index, old): (usize, &Scalar)| if Some(index) == at { &args[1][0] } else { old }.clone();
                args[0]
                    .iter()
                    .enumerate()
                    .map(|lane| pick(lane).doubting(args[2][0].doubt).poison_if(at.is_none()))
                    .collect()
            }
            Op::Shuffle => {
                let pick =
                    |index: &Scalar| match position(index, 2 * args[0].len()).filter(|_| index.doubt == Doubt::None) {
                        Some(index) => args[index / args[0].len()][index % args[0].len()].clone(),
                        None => Scalar::POISON,
                    };
                args[2].iter().map(pick).collect()
            }
            Op::ExtractValue | Op::InsertValue => {
                let before = types.members(site.arg_type(0)).take(inst.imm as usize);
                let start: usize = before.map(|(member, _)| scalar_count(types, member)).sum();
                match args.get(1) {
                    Some(member) => [&args[0][..start], member, &args[0][start + member.len()..]].concat().into(),
                    None => args[0][start..][..scalar_count(types, inst.ty)].into(),
                }
            }
            Op::Reduce => {
                let combine = Inst::new(Op::from_imm(inst.imm), inst.ty).with_flags(inst.flags);
                let mut lanes = args.iter().flatten();
                let first = lanes.next().cloned().unwrap_or(Scalar::POISON);
                return Ok(lanes
                    .try_fold(first, |total, next| self.scalar(combine, inst.ty, site.plan.mode, &[&total, next]))?
                    .into());
            }
            _ => self.lanewise(site)?,
        }))
    }

    /// One lane of arithmetic, a comparison or a conversion, whose first operand has type `ty`.
    pub fn scalar(&self, inst: Inst, ty: Type, mode: Mode, args: &[&Scalar]) -> Result<Scalar> {
        let (types, result) = (&self.world.module.types, inst.ty.element());
        let (width, result_width) = (types.element_bits(ty), types.element_bits(result));
        match inst.op {
            _ if ty.is_float() => mode.apply(inst, ty, result, args),
            Op::SiToFp | Op::UiToFp => {
                let (signed, unsigned) = (args[0].bits.signed(width), args[0].bits.big());
                let poison = inst.flags.contains(Flags::NON_NEGATIVE) && signed != unsigned;
                let bits =
                    Real::round(result, &if inst.op == Op::SiToFp { signed } else { unsigned }, 0, inst.rounding());
                Ok(Scalar::exact(bits).doubting(args[0].doubt).poison_if(poison))
            }
            Op::AddrSpaceCast => {
                let address = self.world.layout.cast(args[0].low(), ty.address_space(), result.address_space())?;
                // Only AMD defines what becomes of null.
                let is_null = args[0].low() == 0 && types.layout().vendor() == Vendor::Nvidia;
                let doubt = if is_null && ![ty, result].iter().any(|ty| ty.address_space() == AddressSpace::GLOBAL) {
                    Doubt::Address
                } else {
                    Doubt::None
                };
                Ok(Scalar::new(address & low_mask(result_width)).doubting(doubt).doubting(args[0].doubt))
            }
            Op::PtrAdd => self.offset_pointer(inst, ty, args[0], args[1]),
            _ => {
                if matches!(inst.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem) {
                    self.settled(args[1], "a divisor")?;
                }
                Ok(integer::apply(inst, width, result_width, args)?.0)
            }
        }
    }

    fn lanewise(&self, site: &Site) -> Result<Scalars> {
        let (types, inst, ty) = (&self.world.module.types, site.inst, site.arg_type(0).element());
        let (mut first, mut second) = (Scalars::new(), Scalars::new());
        for index in 0..site.args.iter().map(Scalars::len).max().unwrap_or(0) {
            let integer_operand;
            let mut args: SmallVec<[&Scalar; 3]> = site.args.iter().map(|arg| lane(arg, index)).collect();
            if inst.op == Op::Math && MathFunction::from_imm(inst.imm).takes_integer() {
                let number =
                    args[1].bits.signed(site.arg_type(1).element_bits()).clamp(i64::MIN.into(), i64::MAX.into());
                integer_operand = Scalar::exact(Bits::wrapping(number, 64)).doubting(args[1].doubt);
                args[1] = &integer_operand;
            }
            if inst.op.shape() == lanec_ir::Shape::Overflow {
                let (result, overflowed) = integer::apply(inst, ty.element_bits(), ty.element_bits(), &args)?;
                second.push(Scalar::new(overflowed.into()).doubting(result.doubt));
                first.push(result);
            } else if inst.op == Op::Frexp {
                let real = Real { ty, bits: args[0].bits.low128() };
                let ((fraction, exponent), width) =
                    (real.frexp(), types.member(inst.ty, 1).map_or(32, |(ty, _)| ty.element_bits()));
                // Canonicalising brings in the rules for NaNs and flushed subnormals.
                let doubt = site.plan.mode.apply(Inst::new(Op::Canonicalize, ty), ty, ty, &args)?.doubt;
                let doubt = if let Doubt::Near { .. } = doubt { Doubt::Unknown } else { doubt };
                first.push(Scalar { bits: fraction.into(), doubt });
                let unspecified = if real.is_finite() { doubt } else { Doubt::Unknown };
                second.push(Scalar::exact(Bits::wrapping(BigInt::from(exponent), width)).doubting(unspecified));
            } else {
                first.push(self.scalar(inst, ty, site.plan.mode, &args)?);
            }
        }
        first.extend(second);
        Ok(first)
    }

    fn offset_pointer(&self, inst: Inst, ty: Type, base: &Scalar, offset: &Scalar) -> Result<Scalar> {
        let (layout, space) = (self.world.module.types.layout(), ty.address_space());
        let width = layout.pointer_bits(space);
        if width > 64 {
            return Err(Error::unsupported("arithmetic on buffer pointers"));
        }
        let (distance, address) =
            (sign_extend(offset.low(), width), base.low().wrapping_add(offset.low()) & low_mask(width));
        let has = |flags: Flags| inst.flags.intersects(flags) && self.world.is_check();
        let wraps = |distance: i128| i128::from(base.low()) + distance != i128::from(address);
        let object = self.world.is_check().then(|| self.object_around(base.low(), space)).flatten();
        let leaves_object =
            object.as_ref().map_or(distance != 0, |object| !(object.start..=object.end).contains(&address));
        // Outside its object a pointer may land in another, which it must not be used to reach.
        let strayed = if leaves_object && object.is_some() { Doubt::Unknown } else { Doubt::None };
        // Whether an address wraps depends on where the object lies, so only a check, which may drop the trial, asks.
        let poison = has(Flags::NO_UNSIGNED_WRAP) && wraps(offset.low().into())
            || has(Flags::NO_SIGNED_WRAP | Flags::IN_BOUNDS) && wraps(distance.into())
            || has(Flags::IN_BOUNDS) && leaves_object;
        Ok(Scalar::new(address).poison_if(poison).doubting(strayed).doubting(base.doubt).doubting(offset.doubt))
    }
}

fn select(site: &Site, index: usize) -> Scalar {
    let (condition, ty, flags) = (lane(&site.args[0], index), site.inst.ty.element(), site.inst.flags);
    let chosen = site.args[if condition.low() == 0 { 2 } else { 1 }][index].clone().doubting(condition.doubt);
    if flags.is_empty() || !ty.is_float() {
        return chosen;
    }
    // The flags let a compiler turn the choice into a minimum or maximum, which would look at both values.
    let is_ruled_out = |scalar: &Scalar| {
        let real = Real { ty, bits: scalar.bits.low128() };
        flags.contains(if real.is_nan() { Flags::NO_NANS } else { Flags::NO_INFS }) && !real.is_finite()
    };
    let is_zero = Real { ty, bits: chosen.bits.low128() }.is_zero();
    let is_open = site.args[1..].iter().any(|arg| is_ruled_out(&arg[index]))
        || (flags.contains(Flags::NO_SIGNED_ZEROS) && is_zero);
    let poison = is_ruled_out(&chosen);
    chosen.doubting(if is_open { Doubt::Unknown } else { Doubt::None }).poison_if(poison)
}
