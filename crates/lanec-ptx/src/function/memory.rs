//! Loads, stores, atomics, fences, the stack and address spaces.
//!
//! From sm_70 on, orders and scopes are written on the access itself, with a `fence.sc` before a sequentially
//! consistent one (Lustig et al., "A Formal Analysis of the NVIDIA PTX Memory Consistency Model", 2019). Before that
//! an atomic access is volatile, between memory barriers.

use lanec_ir::*;

use super::patterns::Pattern;
use super::{Operands, Printer, emit};
use crate::description::{WIDE_ACCESS, atomic_requirement};
use crate::operand::{Class, Operand, float_suffix};
use crate::signature::{Numbered, state_space};
use crate::target::Requirement;
use crate::text::{List, Text, put};

const MEMORY_MODEL: Requirement = Requirement::new(70, 60);
const SCOPED_ATOMICS: Requirement = Requirement::new(60, 50);
const CLUSTERS: Requirement = Requirement::new(90, 78);
const READ_ONLY_CACHE: Requirement = Requirement::new(32, 32);
const DYNAMIC_STACK: Requirement = Requirement::new(52, 73);
const WHOLE_128_BITS: Requirement = Requirement::new(70, 83);

/// One register, or several in braces.
pub(super) struct Vector<'a>(pub &'a [Operand]);

impl Vector<'_> {
    pub fn modifier(&self) -> &'static str {
        ["", ".v2", ".v4", ".v8"][self.0.len().ilog2() as usize]
    }
}

impl Text for Vector<'_> {
    fn put(&self, out: &mut String) {
        match self.0 {
            [only] => only.put(out),
            several => put!(out, "{", List(several), "}"),
        }
    }
}

/// A base, which is a name if there is no register for it, and an offset.
struct Address {
    base: Value,
    register: Option<Operand>,
    offset: i32,
}

impl Printer<'_, '_> {
    /// Prints whatever must come before an access can name its address.
    fn address(&mut self, access: Value) -> Address {
        let (base, offset) = match self.pattern(access) {
            Some(Pattern::Address(base, offset)) => (base, offset),
            _ => (self.body.arg(access, 0), 0),
        };
        let is_named = self.body.op(base) == Op::ParamAddress
            || self.body.as_global(base).is_some_and(|id| self.cx.module.variable(id).is_some());
        Address { base, register: (!is_named).then(|| self.register(base)), offset }
    }

    fn put_address(&mut self, address: &Address) {
        put!(&mut self.out, "[");
        match address.register {
            Some(register) => put!(&mut self.out, register),
            None => self.symbol(address.base),
        }
        if address.offset != 0 {
            put!(&mut self.out, "+", i64::from(address.offset));
        }
        put!(&mut self.out, "]");
    }

    fn space(&mut self, space: AddressSpace) -> Result<&'static str> {
        if space == AddressSpace::CLUSTER {
            self.shared.features.require(CLUSTERS, "shared::cluster")?;
        }
        state_space(space)
    }

    /// The narrowest scope that the cpu has and that takes in this one.
    fn scope(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::System => ".sys",
            Scope::Cluster if self.shared.features.has(CLUSTERS) => ".cluster",
            Scope::Device | Scope::Cluster => ".gpu",
            Scope::Block | Scope::Wave | Scope::Thread => ".cta",
        }
    }

    pub fn fence(&mut self, order: Ordering, scope: Scope) -> Result<()> {
        let name = self.scope(scope);
        match order {
            _ if scope == Scope::Thread => {}
            _ if !self.shared.features.has(MEMORY_MODEL) => {
                put!(&mut self.out, "\tmembar", name.replace("gpu", "gl"), ";\n")
            }
            Ordering::SequentiallyConsistent => put!(&mut self.out, "\tfence.sc", name, ";\n"),
            _ => put!(&mut self.out, "\tfence.acq_rel", name, ";\n"),
        }
        Ok(())
    }

    /// Prints an atomic access by `write`, which is given the modifiers for its order and scope, among its fences.
    fn ordered(&mut self, inst: Inst, write: impl FnOnce(&mut Self, [&'static str; 2])) -> Result<()> {
        let (access, features) = (inst.access(), self.shared.features);
        let (order, scope) = (access.ordering().join(access.failure_ordering()), access.scope());
        let order = if scope == Scope::Thread { Ordering::Monotonic } else { order };
        let (acquires, releases) = (order.acquires() && inst.op != Op::Store, order.releases() && inst.op != Op::Load);
        let is_sequential = order == Ordering::SequentiallyConsistent;
        if is_sequential || releases && !features.has(MEMORY_MODEL) {
            self.fence(order, scope)?;
        }
        let modifiers = match (acquires, releases) {
            _ if !features.has(MEMORY_MODEL) && matches!(inst.op, Op::Load | Op::Store) => [".volatile", ""],
            _ if !features.has(MEMORY_MODEL) => ["", if features.has(SCOPED_ATOMICS) { self.scope(scope) } else { "" }],
            (true, true) => [".acq_rel", self.scope(scope)],
            (true, false) => [".acquire", self.scope(scope)],
            (false, true) => [".release", self.scope(scope)],
            (false, false) => [".relaxed", self.scope(scope)],
        };
        write(self, modifiers);
        if acquires && !features.has(MEMORY_MODEL) {
            self.fence(order, scope)?;
        }
        Ok(())
    }

    pub fn load_or_store(&mut self, value: Value) -> Result<()> {
        let (inst, args) = (self.body[value], self.body.args(value));
        let (access, space, is_load) = (inst.access(), self.body.ty(args[0]).address_space(), inst.op == Op::Load);
        ensure!(
            is_load || !matches!(space, AddressSpace::CONSTANT | AddressSpace::PARAM),
            "constant memory cannot be written"
        );
        let (address, space_name) = (self.address(value), self.space(space)?);
        let registers: Operands = if is_load {
            self.results(value)
        } else {
            args[1..].iter().map(|&arg| self.stored(arg, args.len() > 2)).collect()
        };
        let (class, vector) = (registers[0].class, Vector(&registers));
        if class.bits() as usize * registers.len() > 128 {
            self.shared.features.require(WIDE_ACCESS, "an access of 256 bits")?;
        }
        let width = match (access.narrow_bytes(), access.signed()) {
            (0, _) => class.untyped(),
            (1, signed) => {
                if signed {
                    ".s8"
                } else {
                    ".u8"
                }
            }
            (_, signed) => Class::B16.integer(signed),
        };
        let is_cached = is_load && access.invariant() && access.is_plain() && space == AddressSpace::GLOBAL;
        let cache = if is_cached && self.shared.features.has(READ_ONLY_CACHE) { ".nc" } else { "" };
        let name = if is_load { "\tld" } else { "\tst" };
        let write = |this: &mut Self, [order, scope]: [&str; 2]| {
            put!(&mut this.out, name, order, scope, space_name, cache, vector.modifier(), width, " ");
            if is_load {
                put!(&mut this.out, vector, ", ");
                this.put_address(&address);
            } else {
                this.put_address(&address);
                put!(&mut this.out, ", ", vector);
            }
            put!(&mut this.out, ";\n");
        };
        // Memory that only this thread sees, or that nothing writes, has no order to keep.
        let is_common = !matches!(space, AddressSpace::PRIVATE | AddressSpace::CONSTANT | AddressSpace::PARAM);
        match access.is_atomic() && is_common {
            true if registers.len() == 2 => self.whole_128_bits(value, &address, &registers),
            true => self.ordered(inst, write),
            false => {
                write(self, [if access.volatile() && is_common { ".volatile" } else { "" }, ""]);
                Ok(())
            }
        }
    }

    /// A value to store. In a vector, a float's immediate would disagree with an untyped access.
    pub fn stored(&mut self, value: Value, in_vector: bool) -> Operand {
        let operand = self.source(value);
        if in_vector { Operand { ty: Type::int(operand.class.bits()), ..operand } } else { operand }
    }

    /// An atomic access of 128 bits, which only a `.b128` register makes indivisible.
    fn whole_128_bits(&mut self, value: Value, address: &Address, own: &[Operand]) -> Result<()> {
        let (inst, args) = (self.body[value], self.body.args(value));
        self.shared.features.require(WHOLE_128_BITS, "an atomic access of 128 bits")?;
        if inst.access().scope() == Scope::System {
            self.shared.features.require(Requirement::new(70, 84), "an atomic access of 128 bits at system scope")?;
        }
        let (space, sources) = (self.space(self.body.ty(args[0]).address_space())?, &args[1..]);
        let sources: Operands = sources.iter().map(|&arg| self.register(arg)).collect();
        put!(&mut self.out, "\t{\n\t.reg .b128 %q<3>;\n");
        for (position, pair) in (1u32..).zip(sources.chunks(2)) {
            put!(&mut self.out, "\tmov.b128 %q", position, ", ", Vector(pair), ";\n");
        }
        let (name, operation, before, after) = match inst.op {
            Op::Load => ("\tld", "", "%q0, ", ""),
            Op::Store => ("\tst", "", "", ", %q1"),
            Op::AtomicRmw => ("\tatom", ".exch", "%q0, ", ", %q1"),
            _ => ("\tatom", ".cas", "%q0, ", ", %q1, %q2"),
        };
        self.ordered(inst, |this, [order, scope]| {
            put!(&mut this.out, name, order, scope, space, operation, ".b128 ", before);
            this.put_address(address);
            put!(&mut this.out, after, ";\n");
        })?;
        if inst.op != Op::Store {
            put!(&mut self.out, "\tmov.b128 ", Vector(own), ", %q0;\n");
        }
        put!(&mut self.out, "\t}\n");
        Ok(())
    }

    pub fn atomic(&mut self, value: Value) -> Result<()> {
        let (inst, args) = (self.body[value], self.body.args(value));
        let (address, found, space) = (self.address(value), self.results(value), self.body.ty(args[0]).address_space());
        ensure!(!matches!(space, AddressSpace::CONSTANT | AddressSpace::PARAM), "constant memory cannot be written");
        let Operand { ty, class, .. } = found[0];
        let requirement = atomic_requirement(inst, ty, class.bits() * found.len() as u32);
        self.shared.features.require(requirement.unwrap_or(Requirement::NONE), "this atomic operation")?;
        if found.len() == 2 {
            return self.whole_128_bits(value, &address, &found);
        }
        let (operation, suffix) = match inst.access().rmw_op() {
            _ if inst.op == Op::CmpXchg => (".cas", class.untyped()),
            RmwOp::Add => (".add", class.integer(false)),
            RmwOp::And => (".and", class.untyped()),
            RmwOp::Or => (".or", class.untyped()),
            RmwOp::Xor => (".xor", class.untyped()),
            op @ (RmwOp::SMin | RmwOp::UMin) => (".min", class.integer(op == RmwOp::SMin)),
            op @ (RmwOp::SMax | RmwOp::UMax) => (".max", class.integer(op == RmwOp::SMax)),
            RmwOp::IncrementWrap => (".inc", ".u32"),
            RmwOp::DecrementWrap => (".dec", ".u32"),
            RmwOp::FAdd => (if ty.element_bits() == 16 { ".add.noftz" } else { ".add" }, float_suffix(ty)),
            _ => (".exch", class.untyped()),
        };
        let (sources, space) =
            (args[1..].iter().map(|&arg| self.operand(arg)).collect::<Operands>(), self.space(space)?);
        self.ordered(inst, |this, [order, scope]| {
            put!(&mut this.out, "\tatom", order, scope, space, operation, suffix, " ", found[0], ", ");
            this.put_address(&address);
            put!(&mut this.out, ", ", List(&sources), ";\n");
        })
    }

    /// `Alloca`, `StackSave` or `StackRestore`.
    pub fn stack(&mut self, value: Value) -> Result<()> {
        let (inst, args) = (self.body[value], self.body.args(value));
        let (private, align) = (Type::pointer(AddressSpace::PRIVATE), inst.access().align().bytes());
        let suffix = self.class(private).integer(false);
        let is_fixed = inst.op == Op::Alloca && self.block == Block::ENTRY;
        if let Some(size) = args.first().and_then(|&size| self.body.as_constant(size)).filter(|_| is_fixed) {
            let (address, name) = (self.result(value), Numbered("$slot", value.index()));
            put!(&mut self.declarations, "\t.local .align ", align, " .b8 ", name, "[", size.max(1), "];\n");
            put!(&mut self.out, "\tmov", suffix, " ", address, ", ", name, ";\n");
            return Ok(());
        }
        self.shared.features.require(DYNAMIC_STACK, "a stack object of dynamic size")?;
        match inst.op {
            Op::Alloca => emit!(
                self,
                ["alloca", suffix],
                self.result(value),
                self.register(args[0]),
                self.immediate(Type::I32, align.max(8))
            ),
            Op::StackSave => {
                let (top, to) = (self.temporary(private), self.result(value));
                emit!(self, ["stacksave", suffix], top);
                self.convert_address(to, top)?;
            }
            _ => {
                let (top, from) = (self.temporary(private), self.register(args[0]));
                self.convert_address(top, from)?;
                emit!(self, ["stackrestore", suffix], top);
            }
        }
        Ok(())
    }

    /// Casts between any two address spaces, by way of the generic one.
    pub fn convert_address(&mut self, to: Operand, from: Operand) -> Result<()> {
        let generic = Type::pointer(AddressSpace::GENERIC);
        let (to_generic, wide) = (to.ty == generic, self.class(generic));
        let space = if to_generic { from.ty.address_space() } else { to.ty.address_space() };
        if to.ty == from.ty {
            self.copy(to, from);
            return Ok(());
        }
        if space == AddressSpace::PARAM {
            self.shared.features.require(Requirement::new(70, 77), "the address of a kernel's parameter")?;
        }
        let name = self.space(space)?;
        if !to_generic && from.ty != generic {
            let between = self.temporary(generic);
            self.convert_address(between, from)?;
            return self.convert_address(to, between);
        }
        let cvta = if to_generic { "cvta" } else { "cvta.to" };
        if to.class == from.class {
            emit!(self, [cvta, name, wide.integer(false)], to, from);
        } else if to_generic {
            let long = self.temporary(generic);
            emit!(self, ["cvt.u64.u32"], long, from);
            emit!(self, [cvta, name, ".u64"], to, long);
        } else {
            let long = self.temporary(generic);
            emit!(self, [cvta, name, ".u64"], long, from);
            emit!(self, ["cvt.u32.u64"], to, long);
        }
        Ok(())
    }
}
