//! What a function's calling convention decides: what arrives where, and where globals and stack objects are.

use lanec_amd_isa::object::DescriptorField as Field;
use lanec_amd_isa::{Form, Operand};
use lanec_ir::*;
use lanec_passes::Context;
use rustc_hash::FxHashMap;

use super::stack::Object;
use super::values::{Dword, Dwords, ZERO, constant64};
use super::{Selector, Spread};
use crate::interface::{Homes, Inputs, Kernel, is_preemptible, resolve};
use crate::mir::{self, Bank, Constraint, Flags, Opcode, Pinned, PinnedKind, Place, Pseudo, Stack};

/// The bits of each work-item id where the three share a register.
pub(super) const ITEM_BITS: u32 = 10;

/// What the function was handed.
#[derive(Default)]
pub(super) struct Received {
    /// The inputs that are in SGPRs.
    pub scalars: Vec<(Inputs, Dwords)>,
    /// The work-item ids, each in its own dword or all in one.
    pub items: Dwords,
    /// A kernel's argument segment.
    pub segment: Dwords,
    /// Where any other function's arguments are, where it goes back to, and where a large result goes.
    pub homes: Homes,
    pub return_address: Dwords,
    pub result_address: Dwords,
    /// The allocas that are part of the frame.
    pub objects: FxHashMap<Value, Object>,
    /// The arguments in registers: a kernel's by their dword in the segment, and others by the register that they came in.
    pub fetched: FxHashMap<u32, Dword>,
    /// The addresses of globals, each with the block in which it was last worked out.
    addresses: FxHashMap<Value, (mir::Block, Dwords)>,
}

/// The results or the operands of a pinned instruction.
#[derive(Default)]
pub(super) struct Runs {
    pub constraints: Vec<Constraint>,
    pub dwords: Vec<Dword>,
}

impl Runs {
    pub fn add(&mut self, place: Place, dwords: &[Dword]) {
        self.constraints.push(Constraint { dwords: dwords.len() as u8, place });
        self.dwords.extend(dwords);
    }
}

/// Whether a function takes a parameter in SGPRs, so that the first lane's argument stands for all.
pub(super) fn is_uniform(param: &Param) -> bool {
    param.flags.contains(ParamFlags::IN_REGISTER) && !param.is_by_value()
}

/// The spread of a `Param`, `ParamAddress`, `Call`, `InlineAsm`, `Alloca` or `StackSave`.
pub(super) fn spread(cx: Context, body: &Body, value: Value) -> Spread {
    match body.op(value) {
        Op::Param | Op::ParamAddress if cx.function.is_kernel() => Spread::Uniform,
        Op::Param | Op::ParamAddress
            if cx.function.signature.params.get(body[value].imm as usize).is_some_and(is_uniform) =>
        {
            Spread::Uniform
        }
        Op::Alloca | Op::StackSave => Spread::Uniform,
        Op::InlineAsm => super::assembly::spread(cx, body, value),
        _ => Spread::Divergent,
    }
}

impl Selector<'_> {
    pub fn push_pinned(&mut self, kind: PinnedKind, results: Runs, operands: Runs, clobbers: Vec<(Operand, u16)>) {
        let mut inst = mir::Inst::new(Opcode::Pseudo(Pseudo::Pinned), Form::Plain, self.origin);
        (inst.imm, inst.flags) = (self.mir.pinned.len() as u32, Flags::HAS_EFFECTS | Flags::ORDERS_MEMORY);
        self.mir.pinned.push(Pinned { kind, results: results.constraints, operands: operands.constraints, clobbers });
        self.push(inst, [&results.dwords, &[], &operands.dwords, &[], &[], &[]]);
    }

    /// Fresh temps for what arrives in some registers.
    pub fn arriving(&mut self, runs: &mut Runs, first: Operand, count: usize) -> Dwords {
        let temps = self.temps(if first.is_vector() { Bank::Vector } else { Bank::Scalar }, count);
        runs.add(Place::At(first), &temps);
        temps
    }

    /// Begins the entry block with what arrives in registers.
    pub fn start(&mut self) -> Result<()> {
        self.origin = Origin { offset: self.cx.module.globals[self.cx.id].offset, location: self.cx.function.location };
        match &self.interface.kernel {
            Some(kernel) => self.start_kernel(kernel),
            None => self.start_function(),
        }
        Ok(())
    }

    fn start_kernel(&mut self, kernel: &Kernel) {
        let (mut runs, needed) = (Runs::default(), self.interface.facts.inputs);
        let pointers = [
            (Inputs::DISPATCH, Field::DISPATCH_POINTER),
            (Inputs::QUEUE, Field::QUEUE_POINTER),
            (Inputs::DISPATCH_ID, Field::DISPATCH_ID),
        ];
        let pointers = pointers.map(|(input, field)| (input, kernel.user_sgpr(field), 2));
        let groups = Inputs::GROUPS.into_iter().zip(kernel.group_ids).filter_map(|(input, id)| Some((input, id?, 1)));
        for (input, first, count) in pointers.into_iter().chain(groups).filter(|row| needed.contains(row.0)) {
            let dwords = self.arriving(&mut runs, first, count);
            self.received.scalars.push((input, dwords));
        }
        self.received.segment = match kernel.descriptor.has(Field::KERNARG_POINTER) {
            true => self.arriving(&mut runs, kernel.user_sgpr(Field::KERNARG_POINTER), 2),
            false => [ZERO; 2].into(),
        };
        for dword in 0..kernel.preloaded_dwords() {
            let preloaded = self.arriving(&mut runs, kernel.preloaded.offset(dword), 1);
            self.received.fetched.insert(dword.into(), preloaded[0]);
        }
        let count = if self.machine.cpu.packed_workitem_ids { 1 } else { self.item_axes() };
        self.received.items =
            (0..count).map(|axis| self.arriving(&mut runs, Operand::vgpr(axis as u8), 1)[0]).collect();
        self.push_pinned(PinnedKind::Start, runs, Runs::default(), Vec::new());
        self.fetch_arguments(kernel);
    }

    /// How many of the work-item ids arrive.
    fn item_axes(&self) -> usize {
        self.interface.kernel.as_ref().map_or(3, |kernel| 1 + kernel.descriptor.get(Field::WORKITEM_IDS) as usize)
    }

    /// A `Global`, `Param` or `ParamAddress`.
    pub fn leaf(&mut self, value: Value) -> Dwords {
        let Some(global) = self.body.as_global(value) else { return self.parameter(value) };
        let (object, addend) = resolve(self.cx.module, global);
        if self.cx.module.globals[object].space == AddressSpace::SHARED {
            let start = self
                .interface
                .lds
                .place_of(object)
                .map_or_else(|| self.special(Inputs::DYNAMIC_LDS)[0], Dword::Constant);
            return self.advanced(&[start], addend as u32);
        }
        if let Some((_, address)) = self.received.addresses.get(&value).filter(|known| known.0 == self.current) {
            return address.clone();
        }
        let mut inst = mir::Inst::new(Opcode::Pseudo(Pseudo::Address), Form::Plain, self.origin);
        inst.imm = global.as_u32();
        let mut address = self.temps(Bank::Scalar, 2);
        self.push(inst, [&address, &[], &[], &[], &[], &[]]);
        if is_preemptible(&self.cx.module.globals[global]) {
            address = self.scalar_load(address, 0, 2);
        }
        address.truncate(self.dword_count(self.body.ty(value)));
        self.received.addresses.insert(value, (self.current, address.clone()));
        address
    }

    /// A uniform address plus a constant.
    pub fn advanced(&mut self, address: &[Dword], bytes: u32) -> Dwords {
        match *address {
            _ if bytes == 0 => address.into(),
            [Dword::Constant(place)] => Dwords::from_slice(&[Dword::Constant(place.wrapping_add(bytes))]),
            _ => self.sum(true, address, &constant64(bytes.into())[..address.len()]),
        }
    }

    /// One of the inputs. Those that the function's attributes rule out are undefined.
    pub fn special(&mut self, input: Inputs) -> Dwords {
        if let Some(axis) = Inputs::ITEMS.iter().position(|&item| item == input) {
            let id = match self.received.items[..] {
                _ if axis >= self.item_axes() => ZERO,
                [packed] if self.item_axes() > 1 => {
                    self.extract_bits(packed, ITEM_BITS * axis as u32, ITEM_BITS, false)
                }
                ref apart => apart.get(axis).copied().unwrap_or(Dword::Undefined),
            };
            return Dwords::from_slice(&[id]);
        }
        match (&self.interface.kernel, input) {
            (Some(kernel), Inputs::HIDDEN_ARGUMENTS) => {
                self.advanced(&self.received.segment.clone(), kernel.arguments.hidden)
            }
            (Some(_), Inputs::DYNAMIC_LDS) => Dwords::from_slice(&[Dword::Constant(self.interface.lds.bytes)]),
            _ => self
                .received
                .scalars
                .iter()
                .find(|own| own.0 == input)
                .map_or_else(|| [Dword::Undefined; 2].into(), |own| own.1.clone()),
        }
    }

    /// What an intrinsic that reads one of the function's inputs yields: ids, the dispatch pointer and the like.
    pub fn input(&mut self, intrinsic: &str) -> Option<Dwords> {
        match intrinsic {
            "amdgcn.kernarg.segment.ptr" if self.interface.kernel.is_some() => Some(self.received.segment.clone()),
            "amdgcn.kernarg.segment.ptr" => Some([ZERO; 2].into()),
            "amdgcn.groupstaticsize" if self.interface.kernel.is_some() => Some(self.special(Inputs::DYNAMIC_LDS)),
            _ => Some(Inputs::read_by(intrinsic)).filter(|input| !input.is_empty()).map(|input| self.special(input)),
        }
    }

    /// How private memory is reached.
    pub fn stack(&self) -> Stack {
        self.interface.limits.stack
    }

    /// A `Call`, `InlineAsm`, `Alloca`, `StackSave`, `StackRestore` or `Trap`.
    pub fn convention(&mut self, value: Value) -> Result<()> {
        match self.body.op(value) {
            Op::Call => return self.call(value),
            Op::InlineAsm => return self.inline_assembly(value),
            Op::Trap => self.trap(),
            _ => self.stack_operation(value),
        }
        Ok(())
    }
}
