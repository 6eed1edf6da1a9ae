//! Instructions that touch memory.

use std::ops::Range;

use lanec_ir::{AddressSpace, Align, EntityRef, Inst, IntPredicate, Op, RmwOp, Type, low_mask};

use super::floating::Mode;
use super::plan::state_space;
use super::real::Real;
use super::shadow::{Shadow, Touch};
use super::thread::{Context, Site, Step, undefined};
use super::value::{Byte, Doubt, Image, Scalar, Scalars, checked_size, decode, encode};
use crate::block::Reach;
use crate::memory::Location;
use crate::{Error, Result};

impl Context<'_, '_> {
    pub fn memory(&mut self) -> (&mut Shadow, Reach<'_>) {
        let reach = Reach { global: self.world.memory, shared: &mut self.world.shared, stack: &mut self.thread.stack };
        (self.world.shadow, reach)
    }

    fn location_of(&self, address: u64, space: AddressSpace) -> Result<Location> {
        Ok(self.world.memory.resolve(self.world.layout.windows.locate(state_space(space)?, address, 1)?))
    }

    /// The variable or made-up object that an address lies in or just past, as addresses of the same space.
    pub fn object_around(&self, address: u64, space: AddressSpace) -> Option<Range<u64>> {
        let among = |objects: &[Range<u64>], at: u64| {
            let object = objects.get(objects.partition_point(|object| object.start <= at).checked_sub(1)?)?;
            (at <= object.end).then(|| (at - object.start, object.end - object.start))
        };
        let bank = &self.world.layout.windows.constant;
        let (offset, size) = match self.location_of(address, space).ok()? {
            Location::Shared(offset) => among(&self.world.layout.shared, offset)?,
            Location::Local(offset) => among(&self.thread.objects, offset)?,
            Location::Global(at) if (bank.start..=bank.end).contains(&at) && !bank.is_empty() => {
                among(&self.world.layout.constants, at - bank.start)?
            }
            Location::Global(at) => match self.world.memory.find(at, 0) {
                Some((index, within)) => {
                    (within.start as u64, self.world.memory.allocations()[index].bytes.len() as u64)
                }
                None => self.world.shadow.trial.as_ref()?.inputs.object_size(at).map(|size| (at % size, size))?,
            },
        };
        let start = address.checked_sub(offset)?;
        Some(start..start + size)
    }

    /// Where an access goes, once it is known to be defined.
    fn locate(&mut self, pointer: &Scalar, space: AddressSpace, length: usize, align: Align) -> Result<Location> {
        let address = self.settled(pointer, "an address")?;
        let location = self.location_of(address, space)?;
        if !address.is_multiple_of(align.bytes()) {
            return Err(undefined(format_args!("address {address:#x} is not aligned to {}", align.bytes())));
        }
        let is_inside =
            || self.object_around(address, space).is_some_and(|object| length as u64 <= object.end - address);
        match location {
            // In a run, memory itself names the buffer that was overrun.
            Location::Global(_) if !self.world.is_check() => {}
            _ if length == 0 || is_inside() => {}
            _ => {
                return Err(undefined(format_args!(
                    "an access of {length} bytes at {location:x?} is outside every object"
                )));
            }
        }
        self.world.shadow.note_alignment(location, align);
        Ok(location)
    }

    pub fn read(&mut self, pointer: &Scalar, space: AddressSpace, length: usize, align: Align) -> Result<Image> {
        let (location, thread) = (self.locate(pointer, space, length, align)?, self.who.index);
        let (shadow, mut reach) = self.memory();
        shadow.read(&mut reach, location, length, thread, Touch::Read)
    }

    pub fn write(&mut self, pointer: &Scalar, space: AddressSpace, image: &[Byte], align: Align) -> Result<()> {
        self.write_as(pointer, space, image, align, Touch::Write)
    }

    fn write_as(
        &mut self,
        pointer: &Scalar,
        space: AddressSpace,
        image: &[Byte],
        align: Align,
        touch: Touch,
    ) -> Result<()> {
        let (location, thread) = (self.locate(pointer, space, image.len(), align)?, self.who.index);
        let (shadow, mut reach) = self.memory();
        shadow.write(&mut reach, location, image, thread, touch)
    }

    pub fn load(&mut self, pointer: &Scalar, space: AddressSpace, ty: Type, align: Align) -> Result<Scalars> {
        self.load_as(pointer, space, ty, align, Touch::Read)
    }

    fn load_as(
        &mut self,
        pointer: &Scalar,
        space: AddressSpace,
        ty: Type,
        align: Align,
        touch: Touch,
    ) -> Result<Scalars> {
        let (types, thread) = (&self.world.module.types, self.who.index);
        let length = types.store_size(ty) as usize;
        let location = self.locate(pointer, space, length, align)?;
        let (shadow, mut reach) = self.memory();
        shadow.make_up(reach.global, location, types, ty, thread)?;
        let image = shadow.read(&mut reach, location, length, thread, touch)?;
        // A type that is not whole bytes must have been written as that type, which leaves no bits set beyond it.
        let spare = if ty.is_aggregate() { 0 } else { types.bits(ty) % 8 };
        let is_foreign = spare != 0 && image.last().is_some_and(|byte| byte.value >> spare != 0);
        let doubt = if is_foreign { Doubt::Unknown } else { Doubt::None };
        Ok(decode(types, ty, &image).into_iter().map(|scalar| scalar.doubting(doubt)).collect())
    }

    pub fn store(
        &mut self,
        pointer: &Scalar,
        space: AddressSpace,
        ty: Type,
        scalars: &[Scalar],
        align: Align,
    ) -> Result<()> {
        self.write(pointer, space, &encode(&self.world.module.types, ty, scalars), align)
    }

    /// A new variable on the stack, as a pointer into `space`.
    pub fn allocate(&mut self, size: u64, align: Align, space: AddressSpace) -> Result<Scalar> {
        // The extra byte keeps the end of one variable from being the start of the next.
        let start = self.thread.stack.push(size.saturating_add(1), align.bytes())?;
        self.thread.objects.push(start..start + size);
        self.world.shadow.forget(Location::Local(start), self.who.index, size);
        self.local_pointer(start, space)
    }

    fn local_pointer(&self, offset: u64, space: AddressSpace) -> Result<Scalar> {
        Ok(Scalar::new(self.world.layout.cast(offset, AddressSpace::PRIVATE, space)?).doubting(Doubt::Address))
    }

    pub fn release_stack(&mut self, top: u64) {
        self.thread.stack.pop_to(top);
        while self.thread.objects.pop_if(|object| object.start >= top).is_some() {}
    }

    pub fn access(&mut self, site: &Site) -> Result<Step> {
        let (inst, args, types) = (site.inst, site.args, &self.world.module.types);
        let (align, nothing) = (inst.access().align(), Scalars::new());
        match inst.op {
            Op::Fence => return Ok(Step::Done(nothing)),
            Op::Alloca => {
                return Ok(self.allocate(self.settled(&args[0][0], "a size")?, align, inst.ty.address_space())?.into());
            }
            Op::StackSave => return Ok(self.local_pointer(self.thread.stack.top(), inst.ty.address_space())?.into()),
            _ => {}
        }
        let (pointer, space) = (&args[0][0], site.arg_type(0).address_space());
        let generic = Type::pointer(AddressSpace::GENERIC);
        match inst.op {
            Op::Load if inst.access().is_plain() => return self.load(pointer, space, inst.ty, align).map(Step::Done),
            Op::Load => return self.load(pointer, space, inst.ty, align).map(Step::Yield),
            Op::Store => self.store(pointer, space, site.arg_type(1), &args[1], align)?,
            Op::AtomicRmw => return self.update(site, inst.access().rmw_op(), pointer, space, &args[1], align),
            Op::CmpXchg => {
                let ty = site.arg_type(1);
                let mut result = self.load(pointer, space, ty, align)?;
                self.settled(&result[0].clone().doubting(args[1][0].doubt), "what `cmpxchg` compares")?;
                let matches = result[0].bits == args[1][0].bits;
                if matches {
                    self.store(pointer, space, ty, &args[2], align)?;
                }
                result.push(Scalar::new(matches.into()));
                return Ok(Step::Yield(result));
            }
            Op::MemCpy | Op::MemMove | Op::MemSet => self.fill(site, pointer, space)?,
            Op::VaStart => {
                let address = self.thread.frames.last().map_or(0, |frame| frame.further_arguments);
                self.store(pointer, space, generic, &[Scalar::new(address).doubting(Doubt::Address)], Align::ONE)?;
            }
            Op::VaArg => {
                let next = self.load(pointer, space, generic, Align::ONE)?.remove(0);
                let start = self.variadic_slot(self.settled(&next, "a `va_list`")?, inst.ty);
                let at = |address: u64| Scalar::new(address).doubting(next.doubt);
                self.store(pointer, space, generic, &[at(start + types.size(inst.ty))], Align::ONE)?;
                return self.load(&at(start), AddressSpace::GENERIC, inst.ty, Align::ONE).map(Step::Done);
            }
            Op::StackRestore => {
                self.release_stack(self.world.layout.cast(pointer.low(), space, AddressSpace::PRIVATE)?)
            }
            _ => return self.masked(site, space).map(Step::Done),
        }
        Ok(Step::Done(nothing))
    }

    fn fill(&mut self, site: &Site, to: &Scalar, space: AddressSpace) -> Result<()> {
        let (inst, from, length) = (site.inst, &site.args[1][0], self.settled(&site.args[2][0], "a length")?);
        if length == 0 {
            return Ok(());
        }
        if length > self.world.shadow.trial.as_ref().map_or(1 << 31, |trial| trial.budget as u64) {
            return Err(Error::fault(format!("{length} bytes are more than any object has")));
        }
        let image = if inst.op == Op::MemSet {
            Image::from_elem(encode(&self.world.module.types, Type::I8, &site.args[1])[0], checked_size(length)?)
        } else {
            let from_space = site.arg_type(1).address_space();
            let generic = |pointer: &Scalar, space| self.world.layout.cast(pointer.low(), space, AddressSpace::GENERIC);
            if inst.op == Op::MemCpy && (1..length).contains(&generic(to, space)?.abs_diff(generic(from, from_space)?))
            {
                return Err(undefined("`memcpy` between areas that overlap"));
            }
            self.read(from, from_space, checked_size(length)?, inst.access().source_align())?
        };
        self.write(to, space, &image, inst.access().align())
    }

    /// Masked loads and stores, gathers and scatters, and those that expand and compress.
    fn masked(&mut self, site: &Site, space: AddressSpace) -> Result<Scalars> {
        let (inst, args, types) = (site.inst, site.args, &self.world.module.types);
        let is_load = matches!(inst.op, Op::MaskedLoad | Op::ExpandLoad | Op::Gather);
        let (mask, values) = if is_load { (1, 2) } else { (2, 1) };
        let (element, mut lanes) = (site.arg_type(values).element(), args[values].clone());
        let (is_packed, is_scattered) =
            (matches!(inst.op, Op::ExpandLoad | Op::CompressStore), site.arg_type(0).is_vector());
        if !is_scattered && types.bits(element) % 8 != 0 {
            return Err(Error::unsupported("a masked access to lanes that are not whole bytes"));
        }
        let mut taken = 0;
        for (index, lane) in lanes.iter_mut().enumerate() {
            if self.settled(&args[mask][index], "a mask")? == 0 {
                continue;
            }
            let offset =
                if is_scattered { 0 } else { types.store_size(element) * if is_packed { taken } else { index as u64 } };
            let base = &args[0][if is_scattered { index } else { 0 }];
            let pointer = Scalar::new(base.low().wrapping_add(offset) & low_mask(types.layout().pointer_bits(space)))
                .doubting(base.doubt);
            let align = inst.access().align().at_offset(offset);
            if is_load {
                *lane = self.load(&pointer, space, element, align)?.remove(0);
            } else {
                self.store(&pointer, space, element, std::slice::from_ref(lane), align)?;
            }
            taken += 1;
        }
        Ok(if is_load { lanes } else { Scalars::new() })
    }

    /// An atomic read, change and write, which gives the old value.
    pub fn update(
        &mut self,
        site: &Site,
        op: RmwOp,
        pointer: &Scalar,
        space: AddressSpace,
        operand: &[Scalar],
        align: Align,
    ) -> Result<Step> {
        use RmwOp::*;
        let ty = site.inst.ty;
        let is_unordered = matches!(op, Add | Sub | And | Or | Xor | SMax | SMin | UMax | UMin)
            && site.plan.use_counts[site.value.index()] == 0;
        let touch = if is_unordered { Touch::Accumulate(op) } else { Touch::Write };
        let old = self.load_as(pointer, space, ty, align, if is_unordered { touch } else { Touch::Read })?;
        let combine = |(old, operand)| self.combine(op, ty.element(), site.plan.mode, old, operand);
        let new = old.iter().zip(operand).map(combine).collect::<Result<Scalars>>()?;
        self.write_as(pointer, space, &encode(&self.world.module.types, ty, &new), align, touch)?;
        Ok(Step::Yield(old))
    }

    fn combine(&self, op: RmwOp, ty: Type, mode: Mode, old: &Scalar, operand: &Scalar) -> Result<Scalar> {
        let apply = |op: Op, a: &Scalar, b: &Scalar| self.scalar(Inst::new(op, ty), ty, mode, &[a, b]);
        let at_least = |a: &Scalar, b: &Scalar| {
            self.scalar(Inst::new(Op::ICmp, Type::I1).with_imm(IntPredicate::Uge as u32), ty, mode, &[a, b])
        };
        let choose = |test: Scalar, yes: Scalar, no: &Scalar| {
            if test.low() != 0 { yes } else { no.clone() }.doubting(test.doubt)
        };
        let (zero, one) = (Scalar::new(0), Scalar::new(1));
        let simple = match op {
            RmwOp::Exchange => return Ok(operand.clone()),
            RmwOp::Nand => return apply(Op::Sub, &apply(Op::Sub, &zero, &apply(Op::And, old, operand)?)?, &one),
            RmwOp::IncrementWrap => return Ok(choose(at_least(old, operand)?, zero, &apply(Op::Add, old, &one)?)),
            // One less than zero is at least any limit.
            RmwOp::DecrementWrap => return apply(Op::UMin, &apply(Op::Sub, old, &one)?, operand),
            RmwOp::SubIfNoBorrow => return Ok(choose(at_least(old, operand)?, apply(Op::Sub, old, operand)?, old)),
            RmwOp::Add => Op::Add,
            RmwOp::Sub => Op::Sub,
            RmwOp::And => Op::And,
            RmwOp::Or => Op::Or,
            RmwOp::Xor => Op::Xor,
            RmwOp::SMax => Op::SMax,
            RmwOp::SMin => Op::SMin,
            RmwOp::UMax => Op::UMax,
            RmwOp::UMin => Op::UMin,
            RmwOp::SubSaturate => Op::USubSat,
            RmwOp::FAdd => Op::FAdd,
            RmwOp::FSub => Op::FSub,
            RmwOp::FMax => Op::MaxNum,
            RmwOp::FMin => Op::MinNum,
            RmwOp::FMaximum => Op::Maximum,
            RmwOp::FMinimum => Op::Minimum,
            RmwOp::FMaximumNum => Op::MaximumNum,
            RmwOp::FMinimumNum => Op::MinimumNum,
        };
        let new = apply(simple, old, operand)?;
        // The floating-point environment of an atomic need not be the function's: hardware may flush subnormals.
        let is_subnormal = |scalar: &&Scalar| ty.is_float() && Real { ty, bits: scalar.bits.low128() }.is_subnormal();
        Ok(if [old, operand, &new].iter().any(is_subnormal) { new.doubting(Doubt::Unknown) } else { new })
    }
}
