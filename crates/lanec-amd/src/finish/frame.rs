//! What a function does first and last: a kernel sets scratch up, and any other keeps its caller's registers.
//!
//! Stacks grow upwards. A frame holds the arguments that came on the stack, then stack objects, spills and saved
//! registers. Behind a buffer resource the stack pointer counts the bytes of all lanes together.

use lanec_amd_isa::object::DescriptorField as Field;
use lanec_amd_isa::{Form, Generation, Inst, Isa, Op, Operand, Slot};
use lanec_ir::{Result, ensure};

use super::registers::{Span, Touched};
use super::{Resources, control, machine, waits, with_constant};
use crate::code::{Code, Item, ItemKind};
use crate::interface::{FRAME_POINTER, Interface, Kernel, RETURN_ADDRESS, SPARE_PAIR, STACK_ALIGN, STACK_POINTER};
use crate::mir::{self, PinnedKind, Place};

/// The immediates of `s_setreg_b32` for the halves of gfx10's FLAT_SCRATCH.
const FLAT_SCRATCH_HALVES: [u32; 2] = [20 | 31 << 11, 21 | 31 << 11];

/// The offsets that an access of the frame can have.
const REACH: u32 = 4096;

pub(super) struct Frame<'a> {
    interface: &'a Interface<'a>,
    isa: Isa,
    /// The registers that are kept in the frame from `save_area` on: first those of every lane, then the others.
    whole_wave: Vec<Operand>,
    vectors: Vec<Operand>,
    save_area: u32,
    /// The registers that are kept in the lanes of the last of `whole_wave`.
    scalars: Vec<Operand>,
    pub resources: Resources,
}

/// By code: whether a function writes a register. A call's clobbers are not its own doing.
fn written_registers(function: &mir::Function, code: &Code) -> [bool; Operand::CODES] {
    let mut is_written = [false; Operand::CODES];
    let mut mark = |span: Span| is_written[span.codes()].fill(true);
    for item in code.blocks.iter().flat_map(|block| &block.items) {
        match item.kind {
            ItemKind::Machine(inst) => Touched::of(&inst, function.isa).writes.into_iter().for_each(&mut mark),
            ItemKind::Address(pair, _) => mark(Span::new(pair, 2)),
            ItemKind::Pinned(_) => {}
        }
    }
    for placed in code.pinned.iter().filter(|placed| matches!(placed.kind, PinnedKind::InlineAsm(_))) {
        let pinned = &function.pinned[placed.constraints as usize];
        let results = placed.results.iter().zip(&pinned.results).map(|(&first, run)| (first, run.dwords.into()));
        results.chain(pinned.clobbers.iter().copied()).for_each(|(first, count)| mark(Span::new(first, count)));
    }
    is_written
}

impl<'a> Frame<'a> {
    pub fn new(interface: &'a Interface, function: &mir::Function, code: &Code) -> Result<Self> {
        let resources = Resources {
            scalars: code.scalars,
            vectors: code.vectors,
            accumulators: code.accumulators,
            stack_bytes: code.frame_bytes,
            has_dynamic_stack: interface.has_dynamic_allocas,
            uses_flat_scratch: false,
            spilled_scalars: code.spilled_scalars,
            spilled_vectors: code.spilled_vectors,
        };
        let save_area = code.frame_bytes.next_multiple_of(4);
        let mut frame = Self {
            interface,
            isa: function.isa,
            whole_wave: Vec::new(),
            vectors: Vec::new(),
            save_area,
            scalars: Vec::new(),
            resources,
        };
        for pinned in function.pinned.iter().filter(|pinned| matches!(pinned.kind, PinnedKind::InlineAsm(_))) {
            pinned.clobbers.iter().for_each(|&(first, count)| frame.count(first.offset(count - 1)));
        }
        // gfx90a misreads the amount of a 64-bit shift from the last VGPR of a block of eight, unless the next is allocated.
        if function.isa.generation == Generation::Gfx90a
            && (8..256).contains(&code.vectors)
            && code.vectors.is_multiple_of(8)
        {
            let last = Operand::vgpr(code.vectors as u8 - 1);
            let shifts_by_it = |item: &Item| matches!(item.kind, ItemKind::Machine(inst) if inst[Slot::Src0] == last && matches!(inst.op, Op::VLshlrevB64 | Op::VLshrrevB64 | Op::VAshrrevI64));
            frame.resources.vectors = frame
                .resources
                .vectors
                .max(code.vectors + u16::from(code.blocks.iter().flat_map(|block| &block.items).any(shifts_by_it)));
        }
        if interface.kernel.is_none() {
            frame.choose_saves(function, code)?;
        }
        if interface.moves_stack_pointer() || interface.kernel.is_none() {
            frame.resources.stack_bytes = frame.resources.stack_bytes.next_multiple_of(STACK_ALIGN);
            frame.count(FRAME_POINTER);
        }
        if let Some(kernel) = &interface.kernel {
            frame.resources.uses_flat_scratch = kernel.descriptor.has(Field::FLAT_SCRATCH_INIT) && frame.has_scratch();
            frame.count(kernel.wave_offset);
        }
        Ok(frame)
    }

    /// Makes the resources cover a register.
    fn count(&mut self, register: Operand) {
        let count = match register {
            _ if register.is_agpr() => &mut self.resources.accumulators,
            _ if register.is_vgpr() => &mut self.resources.vectors,
            _ if register.code() < self.isa.sgprs().into() => &mut self.resources.scalars,
            _ => return,
        };
        *count = (*count).max(u16::from(register.number()) + 1);
    }

    fn has_scratch(&self) -> bool {
        self.resources.stack_bytes > 0 || self.interface.moves_stack_pointer()
    }

    fn choose_saves(&mut self, function: &mir::Function, code: &Code) -> Result<()> {
        let mut is_taken = written_registers(function, code);
        let saved = self
            .interface
            .limits
            .callee_saved
            .iter()
            .flat_map(|&(first, count)| (0..count).map(move |at| first.offset(at)));
        let saved: Vec<Operand> = saved.collect();
        let changed = saved.iter().filter(|register| is_taken[register.code()] && !code.whole_wave.contains(register));
        (self.vectors, self.scalars) = changed.partition(|register| register.is_vector());
        self.scalars.extend(self.interface.moves_stack_pointer().then_some(FRAME_POINTER));
        self.whole_wave.clone_from(&code.whole_wave);

        let runs = function.pinned.iter().flat_map(|pinned| pinned.results.iter().chain(&pinned.operands));
        for run in runs {
            if let Place::At(first) = run.place {
                is_taken[Span::new(first, run.dwords.into()).codes()].fill(true);
            }
        }
        let is_free = |register: &Operand| {
            !is_taken[register.code()] && (!self.interface.facts.has_calls() || saved.contains(register))
        };
        let needed = self.scalars.len().div_ceil(self.isa.lanes());
        self.whole_wave.extend((0..=u8::MAX).map(Operand::vgpr).filter(is_free).take(needed));
        ensure!(
            self.whole_wave.len() == code.whole_wave.len() + needed,
            "no VGPR is left to keep the caller's SGPRs in"
        );
        self.whole_wave.last().copied().into_iter().for_each(|holder| self.count(holder));
        self.resources.stack_bytes = self.save_area + 4 * (self.whole_wave.len() + self.vectors.len()) as u32;
        if self.resources.stack_bytes > REACH {
            self.count(SPARE_PAIR);
        }
        Ok(())
    }

    /// Loads the preloaded arguments, for firmware that does not.
    pub fn preamble(&self) -> Vec<Inst> {
        let Some(kernel) = self.interface.kernel.as_ref().filter(|kernel| kernel.preloaded_dwords() > 0) else {
            return Vec::new();
        };
        let (mut insts, mut dword, count) = (Vec::new(), 0, kernel.preloaded_dwords());
        while dword < count {
            let first = kernel.preloaded.offset(dword);
            let fits = |&(width, _): &(u16, Op)| {
                dword + width <= count && u16::from(first.number()).is_multiple_of(width.min(4))
            };
            let (width, op) = [(8, Op::SLoadB256), (4, Op::SLoadB128), (2, Op::SLoadB64)]
                .into_iter()
                .find(fits)
                .unwrap_or((1, Op::SLoadB32));
            insts.push(Inst {
                imm: 4 * u32::from(dword),
                ..machine(op, first, &[kernel.user_sgpr(Field::KERNARG_POINTER)])
            });
            dword += width;
        }
        insts.push(waits::for_everything(self.isa));
        insts
    }

    pub fn prologue(&self) -> Vec<Inst> {
        if let Some(kernel) = &self.interface.kernel {
            return if self.has_scratch() { self.scratch_setup(kernel) } else { Vec::new() };
        }
        let mut insts = vec![waits::for_everything(self.isa)];
        self.transfer_vectors(false, &mut insts);
        insts.extend(
            self.lanes().map(|(scalar, holder, lane)| with_constant(Op::VWritelaneB32, holder, &[scalar], lane)),
        );
        if self.interface.moves_stack_pointer() {
            insts.push(machine(Op::SMovB32, FRAME_POINTER, &[STACK_POINTER]));
            insts.push(with_constant(
                Op::SAddI32,
                STACK_POINTER,
                &[STACK_POINTER],
                self.scaled(self.resources.stack_bytes),
            ));
        }
        insts
    }

    pub fn epilogue(&self) -> Vec<Inst> {
        let mut insts = Vec::new();
        insts.extend(
            self.interface.moves_stack_pointer().then(|| machine(Op::SMovB32, STACK_POINTER, &[FRAME_POINTER])),
        );
        insts.extend(
            self.lanes().map(|(scalar, holder, lane)| with_constant(Op::VReadlaneB32, scalar, &[holder], lane)),
        );
        self.transfer_vectors(true, &mut insts);
        insts.push(machine(Op::SSetpcB64, Operand::NONE, &[RETURN_ADDRESS]));
        insts
    }

    fn scaled(&self, bytes: u32) -> u32 {
        bytes.wrapping_mul(self.interface.stack_scale())
    }

    /// Each saved SGPR, with the VGPR and the lane that keep it.
    fn lanes(&self) -> impl Iterator<Item = (Operand, Operand, u32)> {
        let holders = self.scalars.chunks(self.isa.lanes()).zip(self.whole_wave.iter().rev());
        holders
            .flat_map(|(scalars, &holder)| scalars.iter().zip(0..).map(move |(&scalar, lane)| (scalar, holder, lane)))
    }

    /// Saves or restores the vector registers, while the stack pointer is as the caller left it.
    fn transfer_vectors(&self, is_load: bool, insts: &mut Vec<Inst>) {
        let (mut base, mut offset) = (STACK_POINTER, self.save_area);
        if self.resources.stack_bytes > REACH {
            insts.push(with_constant(Op::SAddI32, SPARE_PAIR, &[STACK_POINTER], self.scaled(offset)));
            (base, offset) = (SPARE_PAIR, 0);
        }
        let mut transfer = |&register: &Operand| {
            let resource = self.interface.limits.stack.resource;
            let ops = if resource.is_some() {
                [Op::BufferStoreB32, Op::BufferLoadB32]
            } else {
                [Op::ScratchStoreB32, Op::ScratchLoadB32]
            };
            let mut inst = Inst { imm: offset, ..Inst::new(ops[usize::from(is_load)], Form::Plain) };
            inst[if is_load { Slot::Dst0 } else { Slot::Src1 }] = register;
            (inst[Slot::Src2], inst[Slot::Src3]) = resource.map_or((base, Operand::NONE), |resource| (resource, base));
            offset += 4;
            inst
        };
        if !self.whole_wave.is_empty() {
            let (enable, copy) =
                if self.isa.wave64 { (Op::SOrSaveexecB64, Op::SMovB64) } else { (Op::SOrSaveexecB32, Op::SMovB32) };
            insts.push(with_constant(enable, Operand::VCC, &[], u32::MAX));
            insts.extend(self.whole_wave.iter().map(&mut transfer));
            insts.push(machine(copy, Operand::EXEC, &[Operand::VCC]));
        }
        insts.extend(self.vectors.iter().map(transfer));
    }

    /// Without architected scratch, a wave must add its own offset to the bases that the whole dispatch shares.
    fn scratch_setup(&self, kernel: &Kernel) -> Vec<Inst> {
        let mut insts = Vec::new();
        let add_offset = |to: Operand, from: Operand| {
            [
                machine(Op::SAddU32, to, &[from, kernel.wave_offset]),
                with_constant(Op::SAddcU32, to.offset(1), &[from.offset(1)], 0),
            ]
        };
        if kernel.descriptor.has(Field::FLAT_SCRATCH_INIT) {
            let base = kernel.user_sgpr(Field::FLAT_SCRATCH_INIT);
            if self.isa.generation == Generation::Gfx10 {
                insts.extend(add_offset(base, base));
                for (half, register) in (0..).zip(FLAT_SCRATCH_HALVES) {
                    let mut inst = control(Op::SSetregB32, register);
                    inst[Slot::Src1] = base.offset(half);
                    insts.push(inst);
                }
            } else {
                insts.extend(add_offset(Operand::FLAT_SCRATCH, base));
            }
        }
        insts.extend(
            self.interface.limits.stack.resource.into_iter().flat_map(|resource| add_offset(resource, resource)),
        );
        if self.interface.moves_stack_pointer() {
            insts.push(with_constant(Op::SMovB32, STACK_POINTER, &[], self.scaled(self.resources.stack_bytes)));
        }
        insts
    }
}
