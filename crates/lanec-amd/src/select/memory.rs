//! Loads and stores.

use lanec_amd_isa::{Form, Format, Op as Isa};
use lanec_ir::{Access, AddressSpace, Body, Effects, EntityRef, IntrinsicId, Op, Result, Value};
use lanec_passes::Context;

use super::Selector;
use super::address::Address;
use super::values::{Dword, Dwords};
use crate::mir::{Bank, Flags};
use crate::structure::Plan;

/// One kind of memory's instructions.
struct Family {
    /// Of bytes and of halves, unsigned then signed.
    narrow_loads: [[Isa; 2]; 2],
    /// Of one to four dwords.
    loads: [Isa; 4],
    /// Of bytes and of halves, from the lower half of a register and from the upper.
    narrow_stores: [[Isa; 2]; 2],
    stores: [Isa; 4],
}

#[rustfmt::skip]
fn family(format: Format) -> Family {
    use Isa::*;
    match format {
        Format::Global => Family {
            narrow_loads: [[GlobalLoadU8, GlobalLoadI8], [GlobalLoadU16, GlobalLoadI16]],
            loads: [GlobalLoadB32, GlobalLoadB64, GlobalLoadB96, GlobalLoadB128],
            narrow_stores: [[GlobalStoreB8, GlobalStoreD16HiB8], [GlobalStoreB16, GlobalStoreD16HiB16]],
            stores: [GlobalStoreB32, GlobalStoreB64, GlobalStoreB96, GlobalStoreB128],
        },
        Format::Flat => Family {
            narrow_loads: [[FlatLoadU8, FlatLoadI8], [FlatLoadU16, FlatLoadI16]],
            loads: [FlatLoadB32, FlatLoadB64, FlatLoadB96, FlatLoadB128],
            narrow_stores: [[FlatStoreB8, FlatStoreD16HiB8], [FlatStoreB16, FlatStoreD16HiB16]],
            stores: [FlatStoreB32, FlatStoreB64, FlatStoreB96, FlatStoreB128],
        },
        Format::Scratch => Family {
            narrow_loads: [[ScratchLoadU8, ScratchLoadI8], [ScratchLoadU16, ScratchLoadI16]],
            loads: [ScratchLoadB32, ScratchLoadB64, ScratchLoadB96, ScratchLoadB128],
            narrow_stores: [[ScratchStoreB8, ScratchStoreD16HiB8], [ScratchStoreB16, ScratchStoreD16HiB16]],
            stores: [ScratchStoreB32, ScratchStoreB64, ScratchStoreB96, ScratchStoreB128],
        },
        Format::Buffer => Family {
            narrow_loads: [[BufferLoadU8, BufferLoadI8], [BufferLoadU16, BufferLoadI16]],
            loads: [BufferLoadB32, BufferLoadB64, BufferLoadB96, BufferLoadB128],
            narrow_stores: [[BufferStoreB8, BufferStoreD16HiB8], [BufferStoreB16, BufferStoreD16HiB16]],
            stores: [BufferStoreB32, BufferStoreB64, BufferStoreB96, BufferStoreB128],
        },
        _ => Family {
            narrow_loads: [[DsLoadU8, DsLoadI8], [DsLoadU16, DsLoadI16]],
            loads: [DsLoadB32, DsLoadB64, DsLoadB96, DsLoadB128],
            narrow_stores: [[DsStoreB8, DsStoreB8D16Hi], [DsStoreB16, DsStoreB16D16Hi]],
            stores: [DsStoreB32, DsStoreB64, DsStoreB96, DsStoreB128],
        },
    }
}

/// The scalar loads of 1, 2, 4, 8 and 16 dwords.
const SCALAR_LOADS: [Isa; 5] = [Isa::SLoadB32, Isa::SLoadB64, Isa::SLoadB128, Isa::SLoadB256, Isa::SLoadB512];

/// The first place, as a block's position and an instruction, from which global memory may differ from what it was at
/// the launch. The scalar cache does not see vector stores, so only loads before there may use it.
pub(super) fn first_write(cx: Context, body: &Body, plan: &Plan) -> (u32, Value) {
    let (start, nowhere) = (Value::new(0), (u32::MAX, Value::NONE));
    let is_global =
        |pointer: Value| !matches!(body.ty(pointer).address_space(), AddressSpace::SHARED | AddressSpace::PRIVATE);
    let writes = |&value: &Value| match body.op(value) {
        Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg if !is_global(body.arg(value, 0)) => false,
        Op::Intrinsic
            if cx.module.intrinsics[IntrinsicId::from_u32(body[value].imm)].name.starts_with("amdgcn.sched") =>
        {
            false
        }
        _ => cx.module.effects(body[value]).contains(Effects::WRITES),
    };
    let first = plan.order.iter().find_map(|&block| Some((block, body[block].insts.iter().copied().find(writes)?)));
    let Some((block, write)) = first.filter(|_| cx.function.is_kernel()) else {
        return if cx.function.is_kernel() { nowhere } else { (0, start) };
    };
    match std::iter::successors(plan.loops.of(block), |&inner| plan.loops.parent(inner)).last() {
        Some(outermost) => (plan.position(plan.loops.header(outermost)), start),
        None => (plan.position(block), write),
    }
}

impl Selector<'_> {
    /// Adds a memory instruction, and gives its result of `dwords` VGPRs.
    pub fn access(&mut self, op: Isa, address: &Address, data: &[Dword], dwords: usize, flags: Flags) -> Dwords {
        let (mut inst, result) = (self.inst(op, Form::Plain), self.temps(Bank::Vector, dwords));
        (inst.imm, inst.modifiers, inst.flags) = (address.offset as u32, inst.modifiers | address.modifiers, flags);
        // Two operands of an LDS instruction are two slots.
        let has_two = address.format == Format::Ds && op.info().types[4] != lanec_amd_isa::Type::None;
        let (first, second) = data.split_at(if has_two { data.len() / 2 } else { data.len() });
        let (first, second) =
            (self.all_in_vector(first), if has_two { self.all_in_vector(second) } else { address.base.clone() });
        self.push(inst, [&result, &[], &address.vector, &first, &second, &address.scalar_offset]);
        result
    }

    /// Loads `bytes` bytes: 1, 2, or one to four dwords.
    pub fn load_bytes(&mut self, address: &Address, bytes: usize, signed: bool, flags: Flags) -> Dwords {
        let family = family(address.format);
        let op =
            if bytes < 4 { family.narrow_loads[bytes - 1][usize::from(signed)] } else { family.loads[bytes / 4 - 1] };
        self.access(op, address, &[], bytes.div_ceil(4), flags)
    }

    /// Stores one to four dwords, or the `narrow` lowest bytes of a value.
    pub fn store_bytes(&mut self, address: &Address, data: &[Dword], narrow: Option<(Value, usize)>, flags: Flags) {
        let (family, flags) = (family(address.format), flags | Flags::HAS_EFFECTS);
        let Some((value, bytes)) = narrow else {
            return drop(self.access(family.stores[data.len() - 1], address, data, 0, flags));
        };
        let shifted = self.peek(value, Op::LShr).filter(|&[_, amount]| self.body.as_constant(amount) == Some(16));
        let (word, is_upper) = match shifted {
            Some([whole, _]) => (self.word(whole), true),
            None => self.half_source(value),
        };
        self.access(family.narrow_stores[bytes - 1][usize::from(is_upper)], address, &[word], 0, flags);
    }

    /// The bytes that each register of an access stands for, if that is less than a dword.
    pub fn narrow_bytes(&self, access: Access, register: Value) -> Option<usize> {
        let is_half = self.cx.types().bits(self.body.ty(register)) == 16;
        Some(access.narrow_bytes() as usize).filter(|&bytes| bytes != 0).or(is_half.then_some(2))
    }

    /// How many dwords one instruction moves at most. Scratch behind a buffer resource interleaves the lanes' dwords.
    fn widest(&mut self, pointer: Value) -> usize {
        if self.body.ty(pointer).address_space() == AddressSpace::PRIVATE && self.stack().resource.is_some() {
            1
        } else {
            4
        }
    }

    /// The paired LDS instruction's address for dwords that are aligned only to half their size.
    fn in_halves(&mut self, address: &Address, access: Access, dwords: usize) -> Option<Address> {
        let half = 2 * dwords as i32;
        if address.format != Format::Ds || dwords < 2 || access.align().bytes() > half as u64 {
            return None;
        }
        let is_near = address.offset % half == 0 && address.offset / half < 255;
        let (vector, offset) = match is_near {
            true => (address.vector.clone(), address.offset),
            false => {
                let kept = if address.offset % half == 0 { address.offset % (128 * half) } else { 0 };
                (self.within_reach(address.vector.clone(), (address.offset - kept).into(), 0..1).0, kept)
            }
        };
        Some(Address::new(Format::Ds, vector, (offset / half * 0x101 + 0x100).into()))
    }

    pub fn load(&mut self, value: Value) -> Result<()> {
        let (access, pointer) = (self.body[value].access(), self.body.arg(value, 0));
        let space = self.body.ty(pointer).address_space();
        if self.load_argument(value) {
            return Ok(());
        }
        let (count, narrow) =
            (self.result_dwords(value), self.results(value).next().and_then(|first| self.narrow_bytes(access, first)));
        let is_constant = access.invariant() || matches!(space, AddressSpace::CONSTANT | AddressSpace::PARAM);
        // Unscheduled, a long vector would be in SGPRs all at once, and scalars have only so much room to spill to.
        let is_unwritten = space == AddressSpace::GLOBAL
            && self.cx.options.optimize
            && (is_constant || (self.plan.position(self.block), value) < self.first_write);
        if access.is_plain()
            && (is_unwritten || matches!(space, AddressSpace::CONSTANT | AddressSpace::PARAM))
            && !self.plan.is_divergent_in(pointer, self.block)
            && let Some(loaded) = self.load_uniform(value, count, narrow)
        {
            self.define_results(value, &loaded);
            return Ok(());
        }

        let (mut loaded, widest) = (Dwords::new(), self.widest(pointer));
        let flags = self.before_access(value, space)
            | if is_constant && access.is_plain() { Flags::INVARIANT } else { Flags::empty() };
        while loaded.len() < count {
            let (mut address, dwords) =
                (self.address(pointer, 4 * loaded.len() as i64)?, widest.min(count - loaded.len()));
            address.modifiers |= self.cache_policy(value, address.format);
            loaded.extend(match self.in_halves(&address, access, dwords) {
                Some(halves) => self.access(
                    if dwords == 2 { Isa::DsLoad2addrB32 } else { Isa::DsLoad2addrB64 },
                    &halves,
                    &[],
                    dwords,
                    flags,
                ),
                None => self.load_bytes(&address, narrow.unwrap_or(4 * dwords), access.signed(), flags),
            });
        }
        self.after_access(value, space);
        self.define_results(value, &loaded);
        Ok(())
    }

    /// A scalar load reads whole aligned dwords, so a narrower value must have a known place in one.
    fn load_uniform(&mut self, value: Value, count: usize, narrow: Option<usize>) -> Option<Dwords> {
        let (access, (base, offset)) = (self.body[value].access(), self.split_offset(self.body.arg(value, 0)));
        let within = if access.align().bytes() >= 4 { 0 } else { offset & 3 };
        let is_placed = access.align().bytes() >= 4 || self.known[base.index()].trailing_zeros() >= 2;
        if !is_placed || within + narrow.unwrap_or(4) as i64 > 4 {
            return None;
        }
        let pointer = self.get(base);
        let loaded = self.scalar_load(pointer, offset - within, count);
        Some(match narrow {
            Some(bytes) => Dwords::from_slice(&[self.extract_bits(
                loaded[0],
                8 * within as u32,
                8 * bytes as u32,
                access.signed(),
            )]),
            None => loaded,
        })
    }

    /// Loads 1, 2, 4, 8 or 16 dwords of unchanging memory from a uniform address.
    pub fn scalar_load(&mut self, pointer: Dwords, offset: i64, count: usize) -> Dwords {
        if count > 4 && 3 * count > self.interface.limits.scalars.into() {
            // So few SGPRs may have no such run free.
            return [0, 2 * count as i64]
                .into_iter()
                .flat_map(|half| self.scalar_load(pointer.clone(), offset + half, count / 2))
                .collect();
        }
        let pointer =
            pointer.iter().map(|&dword| if self.is_vector(dword) { self.in_scalar(dword) } else { dword }).collect();
        // The hardware drops the low two bits of base and offset apart.
        let (pointer, offset) = self.within_reach(pointer, offset, if offset % 4 == 0 { 0..1 << 20 } else { 0..1 });
        let (pointer, loaded) = (self.all_in_scalar(&pointer), self.temps(Bank::Scalar, count));
        let mut inst = self.inst(SCALAR_LOADS[count.ilog2() as usize], Form::Plain);
        (inst.imm, inst.flags) = (offset as u32, Flags::INVARIANT);
        self.push(inst, [&loaded, &[], &pointer, &[], &[], &[]]);
        loaded
    }

    pub fn store(&mut self, value: Value) -> Result<()> {
        let (access, args) = (self.body[value].access(), self.body.args(value));
        let (space, data, widest) =
            (self.body.ty(args[0]).address_space(), self.gather(&args[1..]), self.widest(args[0]));
        let (narrow, flags) = (self.narrow_bytes(access, args[1]), self.before_access(value, space));
        for (at, dwords) in (0..).step_by(4 * widest).zip(data.chunks(widest)) {
            let mut address = self.address(args[0], at)?;
            address.modifiers |= self.cache_policy(value, address.format);
            match self.in_halves(&address, access, dwords.len()) {
                Some(halves) => {
                    let op = if dwords.len() == 2 { Isa::DsStore2addrB32 } else { Isa::DsStore2addrB64 };
                    self.access(op, &halves, dwords, 0, flags | Flags::HAS_EFFECTS);
                }
                None => self.store_bytes(&address, dwords, narrow.map(|bytes| (args[1], bytes)), flags),
            }
        }
        self.after_access(value, space);
        Ok(())
    }
}
