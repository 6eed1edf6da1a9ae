//! Stack objects. All lanes have the same private addresses, so one pointer serves the wave.

use lanec_amd_isa::{Format, Op as Isa, Operand};
use lanec_ir::*;

use super::Selector;
use super::address::Address;
use super::values::{Dword, Dwords, ZERO};
use crate::interface::{STACK_ALIGN, STACK_POINTER};
use crate::mir::Flags;
use crate::structure::Plan;

/// No lane can have 2 to this many bytes of scratch.
const SIZE_BITS: u32 = 18;
/// A frame stops growing here, far beyond what a kernel is then told that it may have.
const LARGEST_FRAME: u64 = 1 << 30;

/// Room in the fixed frame. The object starts at the first address from `offset` on that has its alignment.
#[derive(Clone, Copy)]
pub(super) struct Object {
    offset: u32,
    align: Align,
}

/// Whether an alloca runs at most once and has a constant size, so that it can be part of the frame.
fn is_fixed(body: &Body, plan: &Plan, alloca: Value) -> bool {
    body.op(body.arg(alloca, 0)) == Op::Const && plan.loops.depth(plan.homes[alloca.index()]) == 0
}

pub(crate) fn has_dynamic_allocas(body: &Body, plan: &Plan) -> bool {
    body.placed().any(|value| body.op(value) == Op::Alloca && !is_fixed(body, plan, value))
}

impl Selector<'_> {
    /// A kernel's frame is at 0, so all alignments come for free there.
    pub fn reserve(&mut self, size: u64, align: Align) -> Object {
        let given = if self.stack().frame.is_some() { align.min(Align::at_least(STACK_ALIGN.into())) } else { align };
        let offset = given.round_up(self.mir.frame_bytes.into()).min(LARGEST_FRAME);
        self.mir.frame_bytes = (offset + align.bytes() - given.bytes()).saturating_add(size).min(LARGEST_FRAME) as u32;
        Object { offset: offset as u32, align: if given < align { align } else { Align::ONE } }
    }

    pub fn object_address(&mut self, object: Object) -> Dword {
        let start = self.stack().frame.map_or(ZERO, |frame| self.unscaled(frame));
        let start = self.advanced(&[start], object.offset)[0];
        self.aligned(start, object.align)
    }

    fn aligned(&mut self, address: Dword, align: Align) -> Dword {
        if align.bytes() <= STACK_ALIGN.into() {
            return address;
        }
        let beyond = self.advanced(&[address], align.bytes() as u32 - 1)[0];
        self.s(Isa::SAndB32, &[beyond, Dword::Constant((align.bytes() as u32).wrapping_neg())])
    }

    fn scale(&self) -> Dword {
        Dword::Constant(self.interface.stack_scale().ilog2())
    }

    /// The private address that the stack pointer or the frame pointer stands for.
    fn unscaled(&mut self, pointer: Operand) -> Dword {
        let prepared = self.scalar_operands(Isa::SLshrB32, &[&[Dword::Fixed(pointer)], &[self.scale()]]);
        let moves = pointer == STACK_POINTER && self.interface.has_dynamic_allocas;
        self.push_scalar(prepared, if moves { Flags::ORDERS_MEMORY } else { Flags::empty() })[0]
    }

    /// A scalar instruction whose result goes to a register that is not allocated.
    pub fn set_register(&mut self, register: Operand, op: Isa, sources: &[Dword; 2]) {
        let (mut inst, [first, second]) = self.scalar_operands(op, &[&sources[..1], &sources[1..]]);
        inst.flags = Flags::HAS_EFFECTS | Flags::ORDERS_MEMORY;
        self.push(inst, [&[Dword::Fixed(register)], &[], &first, &second, &[], &[]]);
    }

    /// The place at an offset from the stack pointer or the frame pointer, or with neither from a kernel's frame.
    pub fn stack_address(&mut self, pointer: Option<Operand>, offset: u32) -> Address {
        let Some(pointer) = pointer.filter(|_| offset < 2048) else {
            let start = pointer.map_or(ZERO, |pointer| self.unscaled(pointer));
            return self.private_address_of(start, offset.into(), true);
        };
        let [pointer, none] = [Dwords::from_slice(&[Dword::Fixed(pointer)]), Dwords::new()];
        match self.stack().resource {
            Some(resource) => Address {
                base: Dwords::from_slice(&[Dword::Fixed(resource)]),
                scalar_offset: pointer,
                ..Address::new(Format::Buffer, none, offset.into())
            },
            None => Address { base: pointer, ..Address::new(Format::Scratch, none, offset.into()) },
        }
    }

    /// The address of a constant offset into an object of the frame, if it is one.
    pub fn within_frame(&mut self, alloca: Value, offset: i64) -> Option<Address> {
        let object = self.received.objects.get(&alloca).filter(|object| object.align == Align::ONE)?;
        let offset = object.offset.checked_add(offset.try_into().ok()?)?;
        Some(self.stack_address(self.stack().frame, offset))
    }

    /// An `Alloca`, a `StackSave` or a `StackRestore`.
    pub fn stack_operation(&mut self, value: Value) {
        let (inst, args, moves) = (self.body[value], self.body.args(value), self.interface.has_dynamic_allocas);
        let address = match inst.op {
            Op::Alloca if is_fixed(self.body, self.plan, value) => {
                let object = self.reserve(self.body.payload(args[0]), inst.access().align());
                self.received.objects.insert(value, object);
                self.object_address(object)
            }
            Op::Alloca => {
                let (size, top) = (self.largest_size(args[0]), self.unscaled(STACK_POINTER));
                let start = self.aligned(top, inst.access().align());
                let end = self.s(Isa::SAddI32, &[start, size]);
                self.set_register(STACK_POINTER, Isa::SLshlB32, &[end, self.scale()]);
                start
            }
            Op::StackSave if moves => self.unscaled(STACK_POINTER),
            Op::StackSave => ZERO,
            _ if moves => {
                let top = self.word(args[0]);
                return self.set_register(STACK_POINTER, Isa::SLshlB32, &[top, self.scale()]);
            }
            _ => return,
        };
        self.define(value, &[address, ZERO][..self.dword_count(inst.ty)]);
    }

    /// The most bytes that any lane asks for, rounded up to the stack's alignment. If lanes differ, it is found a bit
    /// at a time.
    fn largest_size(&mut self, size: Value) -> Dword {
        let (word, slack) = (self.word(size), Dword::Constant(STACK_ALIGN - 1));
        if !self.plan.is_divergent_in(size, self.block) {
            let padded = self.s(Isa::SAddI32, &[word, slack]);
            return self.s(Isa::SAndNot1B32, &[padded, slack]);
        }
        let (padded, bits) =
            (self.v(Isa::VAddNcU32, &[slack, word]), self.known[size.index()].unsigned_bits().max(4) + 1);
        (STACK_ALIGN.ilog2()..bits.min(SIZE_BITS)).rev().fold(ZERO, |largest, bit| {
            let larger = self.s(Isa::SOrB32, &[largest, Dword::Constant(1 << bit)]);
            let lanes = self.valu(Isa::VCmpLeU32, &mut [larger.into(), padded.into()]);
            let choice = self.scalar_operands(Isa::SCselectB32, &[&[larger], &[largest]]);
            self.salu(self.for_masks(Isa::SAndB32, Isa::SAndB64), &[&lanes, &super::values::EXEC]);
            self.push_scalar(choice, Flags::READS_SCC)[0]
        })
    }
}
