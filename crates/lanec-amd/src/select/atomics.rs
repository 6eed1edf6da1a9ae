//! The memory model: atomics, fences, and the waits and cache controls that give an access its order and scope.
//!
//! A release waits for earlier accesses, after writing back any cache that the scope reaches past. An acquire waits for
//! its own access and then invalidates those caches. The sequences are those of LLVM's AMDGPUUsage.

use lanec_amd_isa::{Form, Format, Generation, Isa as Features, Modifier, Op as Isa, Operand, Waits};
use lanec_ir::{Access, AddressSpace, EntityRef, Inst, Kind, Op, Ordering, Result, RmwOp, Scope, Type, Value, bail};

use super::Selector;
use super::emit::with_modifier;
use super::values::{Dword, Dwords};
use crate::mir::Flags;

/// The part of an atomic instruction's name that says what it does, and the type that it ends in.
pub(super) fn atomic_name(op: Option<RmwOp>, ty: Type, bits: u32) -> Option<(&'static str, String)> {
    let (name, letter) = match op {
        None => ("cmpswap", 'b'),
        Some(RmwOp::Exchange) => ("swap", 'b'),
        Some(RmwOp::Add) => ("add", 'u'),
        Some(RmwOp::Sub) => ("sub", 'u'),
        Some(RmwOp::And) => ("and", 'b'),
        Some(RmwOp::Or) => ("or", 'b'),
        Some(RmwOp::Xor) => ("xor", 'b'),
        Some(RmwOp::SMin) => ("min", 'i'),
        Some(RmwOp::SMax) => ("max", 'i'),
        Some(RmwOp::UMin) => ("min", 'u'),
        Some(RmwOp::UMax) => ("max", 'u'),
        Some(RmwOp::IncrementWrap) => ("inc", 'u'),
        Some(RmwOp::DecrementWrap) => ("dec", 'u'),
        Some(RmwOp::FAdd) if ty.is_vector() && bits == 32 => {
            return Some(("pk_add", if ty.kind() == Kind::Half { "f16" } else { "bf16" }.into()));
        }
        Some(RmwOp::FAdd) => ("add", 'f'),
        Some(RmwOp::FMin) => ("min", 'f'),
        Some(RmwOp::FMax) => ("max", 'f'),
        _ => return None,
    };
    (!ty.is_vector() && matches!(bits, 32 | 64)).then(|| (name, format!("{letter}{bits}")))
}

/// The one instruction that does an atomic operation, if there is one.
pub(crate) fn atomic_instruction(
    isa: Features,
    inst: Inst,
    ty: Type,
    space: AddressSpace,
    returns: bool,
) -> Option<Isa> {
    let bits = if ty.is_pointer() {
        lanec_ir::DataLayout::Amdgcn.pointer_bits(ty.address_space())
    } else {
        ty.element_bits() * ty.lanes()
    };
    let (name, suffix) = atomic_name((inst.op == Op::AtomicRmw).then(|| inst.access().rmw_op()), ty, bits)?;
    let spelling = match (space, name) {
        (AddressSpace::SHARED, "swap") => format!("ds_storexchg_rtn_{suffix}"),
        (AddressSpace::SHARED, "cmpswap") if isa.generation < Generation::Gfx11 => format!("ds_cmpst_rtn_{suffix}"),
        (AddressSpace::SHARED, "cmpswap") => format!("ds_cmpstore_rtn_{suffix}"),
        (AddressSpace::SHARED, _) => format!("ds_{name}_{}{suffix}", if returns { "rtn_" } else { "" }),
        (AddressSpace::GENERIC, _) => format!("flat_atomic_{name}_{suffix}"),
        _ => format!("global_atomic_{name}_{suffix}"),
    };
    Isa::from_spelling(isa.generation, &spelling)
}

/// How far an order must reach.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// A wave's own accesses are in order anyway.
    Wave,
    /// The threads share every cache.
    ComputeUnit,
    /// A work-group that spans two compute units.
    Group,
    Device,
    System,
}

/// Which kinds of memory an order covers.
#[derive(Clone, Copy)]
struct Covered {
    global: bool,
    shared: bool,
}

impl Selector<'_> {
    fn reach(&self, access: Access, space: AddressSpace) -> Reach {
        let reach = match access.scope() {
            _ if !access.is_atomic() || space == AddressSpace::PRIVATE => Reach::Wave,
            Scope::System => Reach::System,
            Scope::Device | Scope::Cluster => Reach::Device,
            Scope::Block => Reach::Group,
            Scope::Wave | Scope::Thread => Reach::Wave,
        };
        let reach = if space == AddressSpace::SHARED { reach.min(Reach::Group) } else { reach };
        if reach == Reach::Group && !self.machine.splits_groups { Reach::ComputeUnit } else { reach }
    }

    /// Waits for earlier loads and stores, as far as another wave within reach could see them out of order.
    fn wait(&mut self, reach: Reach, covered: Covered, loads: bool, stores: bool) {
        let (generation, flags) = (self.isa.generation, Flags::ORDERS_MEMORY | Flags::SOFT);
        let (has_store_counter, mut waits) = (!generation.is_cdna(), Waits::none(generation));
        let waits_for_global = covered.global && reach >= Reach::Group;
        if waits_for_global && (loads || !has_store_counter) {
            waits.vm = 0;
        }
        if covered.shared && reach > Reach::Wave {
            waits.lgkm = 0;
        }
        self.control(Isa::SWaitcnt, waits.encode(generation), flags);
        if waits_for_global && stores && has_store_counter {
            let mut inst = self.inst(Isa::SWaitcntVscnt, Form::Plain);
            inst.flags = flags | Flags::HAS_EFFECTS;
            self.push(inst, [&[], &[], &[Dword::Fixed(Operand::NULL)], &[], &[], &[]]);
        }
    }

    /// gfx942 names a scope in two bits of each instruction.
    fn scope_bits(reach: Reach) -> u32 {
        let low =
            with_modifier(0, Modifier::GLC, matches!(reach, Reach::ComputeUnit | Reach::Group | Reach::System).into());
        with_modifier(low, Modifier::SCC, (reach >= Reach::Device).into())
    }

    fn release(&mut self, reach: Reach, covered: Covered) {
        match self.isa.generation {
            Generation::Gfx90a if covered.global && reach == Reach::System => {
                self.control(Isa::BufferWbl2, 0, Flags::ORDERS_MEMORY)
            }
            Generation::Gfx942 if covered.global && reach >= Reach::Device => {
                self.control(Isa::BufferWbl2, Self::scope_bits(reach), Flags::ORDERS_MEMORY)
            }
            _ => {}
        }
        self.wait(self.when_releasing(reach), covered, true, true);
    }

    /// How far the waits of an access that releases must reach. RDNA does not keep one compute unit's accesses in order
    /// for a later release at a wider scope.
    fn when_releasing(&self, reach: Reach) -> Reach {
        if reach == Reach::ComputeUnit && !self.isa.generation.is_cdna() { Reach::Group } else { reach }
    }

    fn invalidate(&mut self, reach: Reach) {
        let ops: &[Isa] = match (self.isa.generation, reach) {
            (_, Reach::Wave | Reach::ComputeUnit) => &[],
            (Generation::Gfx90a, Reach::System) => &[Isa::BufferInvl2, Isa::BufferWbinvl1Vol],
            (Generation::Gfx90a, _) => &[Isa::BufferWbinvl1Vol],
            (Generation::Gfx942, _) => &[Isa::BufferInv],
            (_, Reach::Group) => &[Isa::BufferGl0Inv],
            _ => &[Isa::BufferGl1Inv, Isa::BufferGl0Inv],
        };
        for &op in ops {
            self.control(op, if op == Isa::BufferInv { Self::scope_bits(reach) } else { 0 }, Flags::ORDERS_MEMORY);
        }
    }

    pub fn fence(&mut self, access: Access) {
        let (reach, covered) =
            (self.reach(access, AddressSpace::GENERIC), Covered { global: true, shared: !access.one_space() });
        if access.ordering().releases() {
            self.release(reach, covered);
        } else {
            self.wait(reach, covered, true, true);
        }
        if access.ordering().acquires() {
            self.invalidate(reach);
        }
    }

    fn covered(access: Access, space: AddressSpace) -> Covered {
        Covered { global: !access.one_space() || space != AddressSpace::SHARED, shared: !access.one_space() }
    }

    /// Adds what must come before an access, and gives the flags that keep it in its place.
    pub fn before_access(&mut self, value: Value, space: AddressSpace) -> Flags {
        let (op, access) = (self.body.op(value), self.body[value].access());
        let (order, reach, covered) = (
            access.ordering().join(access.failure_ordering()),
            self.reach(access, space),
            Self::covered(access, space),
        );
        match op {
            Op::Load if order == Ordering::SequentiallyConsistent => {
                self.wait(self.when_releasing(reach), covered, true, true)
            }
            _ if order.releases() => self.release(reach, covered),
            _ => {}
        }
        if access.is_plain() { Flags::empty() } else { Flags::ORDERS_MEMORY | Flags::HAS_EFFECTS }
    }

    pub fn after_access(&mut self, value: Value, space: AddressSpace) {
        let (op, access) = (self.body.op(value), self.body[value].access());
        let (order, reach) = (access.ordering().join(access.failure_ordering()), self.reach(access, space));
        let is_load = op == Op::Load || op != Op::Store && self.uses[value.index()] != 0;
        let is_shared = matches!(space, AddressSpace::SHARED | AddressSpace::GENERIC);
        if order.acquires() && op != Op::Store {
            self.wait(
                if order.releases() { self.when_releasing(reach) } else { reach },
                Covered { global: space != AddressSpace::SHARED, shared: is_shared && !access.one_space() },
                is_load,
                !is_load,
            );
            if Self::covered(access, space).global {
                self.invalidate(reach);
            }
        } else if access.volatile() && !access.is_atomic() && space != AddressSpace::SHARED {
            // Something outside the program may be watching the order.
            self.wait(Reach::System, Covered { global: true, shared: false }, is_load, !is_load);
        }
    }

    /// The modifiers that take an access past the caches that are not shared within its scope.
    pub fn cache_policy(&self, value: Value, format: Format) -> u32 {
        use Generation::*;
        let (op, access, generation) = (self.body.op(value), self.body[value].access(), self.isa.generation);
        let reach = self.reach(access, self.body.ty(self.body.arg(value, 0)).address_space());
        let bits: &[Modifier] = match (op, generation) {
            _ if format == Format::Ds || access.is_plain() && !access.nontemporal() => &[],
            (Op::AtomicRmw | Op::CmpXchg, Gfx942) if reach == Reach::System => &[Modifier::SCC],
            (Op::AtomicRmw | Op::CmpXchg, _) => &[],
            (_, Gfx942) if !access.is_plain() => {
                return Self::scope_bits(if access.is_atomic() { reach } else { Reach::System });
            }
            (Op::Load, Gfx10) if reach >= Reach::Device => &[Modifier::GLC, Modifier::DLC],
            (Op::Load, _) if reach >= Reach::Group => &[Modifier::GLC],
            _ if access.is_atomic() => &[],
            (Op::Load, Gfx90a) if access.volatile() => &[Modifier::GLC],
            (Op::Load, _) if access.volatile() => &[Modifier::GLC, Modifier::DLC],
            (_, Gfx11) if access.volatile() => &[Modifier::DLC],
            _ if access.volatile() => &[],
            (_, Gfx942) | (Op::Load, Gfx10) => &[Modifier::SLC],
            (Op::Load, Gfx11) => &[Modifier::SLC, Modifier::DLC],
            (_, Gfx11) => &[Modifier::GLC, Modifier::SLC, Modifier::DLC],
            _ => &[Modifier::GLC, Modifier::SLC],
        };
        bits.iter().fold(0, |modifiers, &bit| with_modifier(modifiers, bit, 1))
    }

    pub fn atomic(&mut self, value: Value) -> Result<()> {
        let (inst, args) = (self.body[value], self.body.args(value));
        let (space, is_used) = (self.body.ty(args[0]).address_space(), self.uses[value.index()] != 0);
        let Some(op) = atomic_instruction(self.isa, inst, inst.ty, space, is_used).filter(|_| !inst.ty.is_tuple())
        else {
            bail!("AMD's GPUs have no atomic operations on more than 8 bytes");
        };
        // Only the older LDS instruction has the expected value first.
        let is_in_order = matches!(op, Isa::DsCmpstRtnB32 | Isa::DsCmpstRtnB64);
        let data: Dwords = if is_in_order {
            self.gather(&args[1..])
        } else {
            args[1..].iter().rev().flat_map(|&arg| self.get(arg)).collect()
        };
        let mut address = self.address(args[0], 0)?;
        let returns =
            if address.format == Format::Ds { op.info().types[0] != lanec_amd_isa::Type::None } else { is_used };
        address.modifiers |= self.cache_policy(value, address.format);
        address.modifiers |= with_modifier(0, Modifier::GLC, u32::from(returns && address.format != Format::Ds));
        let flags = self.before_access(value, space);
        let found = self.access(op, &address, &data, if returns { self.dword_count(inst.ty) } else { 0 }, flags);
        self.after_access(value, space);
        if returns {
            self.define(value, &found);
        }
        Ok(())
    }
}
