//! Writes an allocation out as instructions on physical registers.

use lanec_amd_isa::{self as isa, Form, Generation, Op as Isa, Operand, Slot};
use lanec_ir::{EntityRef, GlobalId, Origin};

use super::file::{ACCUMULATORS, Location, Registers, SCALARS, VECTORS};
use super::operands::for_each_run;
use super::shorten::{shorten, widen};
use super::{Allocation, Step};
use crate::code::{self, Code, Item, ItemKind, Placed, Relocation};
use crate::mir::{Exit, Flags, Function, Inst, Limits, Opcode, Pseudo};

struct Lowerer<'a> {
    function: &'a Function,
    limits: &'a Limits,
    allocation: &'a Allocation,
    code: Code,
    items: Vec<Item>,
    origin: Origin,
    used: Registers,
}

pub(super) fn run(function: &Function, limits: &Limits, allocation: &Allocation) -> Code {
    let (code, used) = (Code::default(), allocation.used);
    let mut lowerer =
        Lowerer { function, limits, allocation, code, items: Vec::new(), origin: Origin::default(), used };
    for (block, steps) in function.blocks.values().zip(&allocation.steps) {
        lowerer.items.reserve(steps.len());
        for &step in steps {
            match step {
                Step::Inst(index) => lowerer.instruction(&block.insts[index as usize]),
                Step::Move { to, from } => lowerer.copy(to, from),
                Step::Swap(x, y) => {
                    lowerer.push(Isa::VSwapB32, &[(Slot::Dst0, x.operand()), (Slot::Src0, y.operand())])
                }
                Step::Remake(to, temp) => {
                    allocation.spills.constant(temp).into_iter().for_each(|inst| lowerer.remake(to, inst))
                }
                Step::Mask(index) => lowerer.mask(&block.insts[index as usize]),
                Step::Unmask => lowerer.set_exec(allocation.budget.spare_scalars.operand()),
            }
        }
        let exit = match block.exit {
            Exit::Stop => Exit::Stop,
            Exit::Jump(to) => Exit::Jump(to.index()),
            Exit::Branch(test, to) => Exit::Branch(test, to.map(EntityRef::index)),
        };
        lowerer.code.blocks.push(code::Block {
            items: std::mem::take(&mut lowerer.items),
            exit,
            loop_depth: block.loop_depth,
        });
    }

    let (spills, lanes) = (&allocation.spills, &allocation.budget.lanes);
    lanes.iter().for_each(|&register| lowerer.used.insert(register));
    let count = |file: std::ops::Range<u32>| {
        (lowerer.used & Registers::range(file.clone())).iter().last().map_or(0, |last| last.0 + 1 - file.start) as u16
    };
    Code {
        scalars: count(SCALARS.start..function.isa.sgprs().into()),
        vectors: count(VECTORS),
        accumulators: count(ACCUMULATORS),
        whole_wave: lanes.iter().map(|register| register.operand()).collect(),
        frame_bytes: match spills.vector_slots() + spills.scalar_slots() - lowerer.slots_in_lanes() {
            0 => function.frame_bytes,
            slots => function.frame_bytes.next_multiple_of(4) + 4 * slots as u32,
        },
        spilled_scalars: spills.scalar_slots() as u32,
        spilled_vectors: spills.vector_slots() as u32,
        ..lowerer.code
    }
}

fn machine(op: Isa, operands: &[(Slot, Operand)]) -> isa::Inst {
    let is_long = matches!(op, Isa::VReadlaneB32 | Isa::VWritelaneB32);
    let mut inst = isa::Inst::new(op, if is_long { Form::Long } else { Form::Plain });
    operands.iter().for_each(|&(slot, operand)| inst[slot] = operand);
    inst
}

fn small(value: u32) -> Operand {
    Operand::integer(value.into()).unwrap_or(Operand::LITERAL)
}

impl Lowerer<'_> {
    fn add(&mut self, kind: ItemKind, flags: Flags) {
        if let ItemKind::Machine(next) = kind
            && let Some(Item { kind: ItemKind::Machine(last), flags: last_flags, .. }) = self.items.last_mut()
            && (flags | *last_flags).is_empty()
            && let Some(both) = widen(self.function.isa, last, &next)
        {
            *last = both;
        } else {
            self.items.push(Item { kind, flags, origin: self.origin });
        }
    }

    fn push(&mut self, op: Isa, operands: &[(Slot, Operand)]) {
        self.add(ItemKind::Machine(machine(op, operands)), Flags::empty());
    }

    fn spare(&mut self, register: Location) -> Operand {
        self.used.insert(register);
        register.operand()
    }

    fn operand(&self, range: std::ops::Range<usize>) -> Operand {
        match self.function.args[range.clone()].first() {
            None => Operand::NONE,
            Some(arg) => arg.as_fixed().unwrap_or(self.allocation.registers[range.start].operand()),
        }
    }

    #[inline]
    fn instruction(&mut self, inst: &Inst) {
        self.origin = inst.origin;
        let mut operands = Slot::ALL.map(|slot| self.operand(inst.slot(slot)));
        match inst.opcode {
            Opcode::Machine(op) => {
                if inst.flags.contains(Flags::READS_VCC)
                    || inst.flags.contains(Flags::TIED) && inst.tied_slot() == Slot::Src3
                {
                    operands[Slot::Src3 as usize] = Operand::NONE;
                }
                let machine = isa::Inst { op, form: inst.form, operands, imm: inst.imm, modifiers: inst.modifiers };
                self.add(ItemKind::Machine(shorten(self.function.isa, machine)), inst.flags);
            }
            Opcode::Pseudo(Pseudo::Copy) => {
                self.copy(Location::of(operands[0]), Location::of(operands[Slot::Src0 as usize]))
            }
            Opcode::Pseudo(Pseudo::Address) => {
                let relocation = Relocation { global: GlobalId::from_u32(inst.imm), addend: inst.modifiers as i32 };
                self.add(ItemKind::Address(operands[0], relocation), inst.flags);
            }
            Opcode::Pseudo(Pseudo::Pinned) => {
                let [results, operands] = [true, false].map(|results| {
                    let mut firsts = Vec::new();
                    for_each_run(self.function, inst, results, |run, _| firsts.push(self.operand(run)));
                    firsts
                });
                self.code.pinned.push(Placed {
                    kind: self.function.pinned[inst.imm as usize].kind,
                    constraints: inst.imm,
                    results,
                    operands,
                });
                self.add(ItemKind::Pinned(self.code.pinned.len() as u32 - 1), inst.flags);
            }
            Opcode::Pseudo(Pseudo::Fork | Pseudo::ScheduleBarrier) => {}
        }
    }

    /// The register through which something gets to or from a slot.
    fn go_between(&mut self, slot: Location) -> Location {
        let budget = &self.allocation.budget;
        Location::of(self.spare(if slot.is_scalar() { budget.spare_scalars.plus(3) } else { budget.spare_vector }))
    }

    fn copy(&mut self, to: Location, from: Location) {
        match (to.slot_number(), from.slot_number()) {
            _ if to == from => {}
            (Some(_), Some(_)) => {
                let between = self.go_between(to);
                self.copy(between, from);
                self.copy(to, between);
            }
            (Some(slot), None) => self.transfer(false, from.operand(), slot),
            (None, Some(slot)) => self.transfer(true, to.operand(), slot),
            (None, None) => {
                let (to, from) = (self.spare(to), from.operand());
                let op = match (to.is_agpr(), from.is_agpr()) {
                    _ if !to.is_vector() => Isa::SMovB32,
                    (true, true) => Isa::VAccvgprMovB32,
                    (true, false) => Isa::VAccvgprWriteB32,
                    (false, true) => Isa::VAccvgprReadB32,
                    (false, false) => Isa::VMovB32,
                };
                self.push(op, &[(Slot::Dst0, to), (Slot::Src0, from)]);
            }
        }
    }

    fn remake(&mut self, to: Location, constant: &Inst) {
        let is_direct = to.slot_number().is_none() && !ACCUMULATORS.contains(&to.0);
        let register = if is_direct { to } else { self.go_between(to) };
        let op = if to.is_scalar() { Isa::SMovB32 } else { Isa::VMovB32 };
        let inst = machine(op, &[(Slot::Dst0, register.operand()), (Slot::Src0, self.operand(constant.uses()))]);
        self.add(ItemKind::Machine(isa::Inst { imm: constant.imm, ..inst }), Flags::empty());
        self.copy(to, register);
    }

    /// How many scalar slots are lanes of VGPRs. If that is not all, the last such VGPR ferries the others to scratch.
    fn slots_in_lanes(&self) -> usize {
        let (slots, lanes) = (self.allocation.spills.scalar_slots(), self.function.isa.lanes());
        let room = self.allocation.budget.lanes.len() * lanes;
        if slots <= room { slots } else { room - lanes }
    }

    fn transfer_lane(&mut self, is_load: bool, register: Operand, holder: Operand, lane: usize) {
        let (op, to, from) =
            if is_load { (Isa::VReadlaneB32, register, holder) } else { (Isa::VWritelaneB32, holder, register) };
        self.push(op, &[(Slot::Dst0, to), (Slot::Src0, from), (Slot::Src1, small(lane as u32))]);
    }

    fn transfer_scalar(&mut self, is_load: bool, register: Operand, slot: usize) {
        let (isa, Allocation { budget, spills, .. }) = (self.function.isa, self.allocation);
        let Some(beyond) = slot.checked_sub(self.slots_in_lanes()) else {
            return self.transfer_lane(
                is_load,
                register,
                budget.lanes[slot / isa.lanes()].operand(),
                slot % isa.lanes(),
            );
        };
        // The first lane makes the access, whether or not it is active, and the next ones keep EXEC meanwhile.
        let (ferry, spare) = (budget.lanes[budget.lanes.len() - 1].operand(), self.spare(budget.spare_scalars.plus(2)));
        let halves = (0..=u16::from(isa.wave64)).map(|half| (Operand::EXEC.offset(half), 1 + usize::from(half)));
        if !is_load {
            self.transfer_lane(false, register, ferry, 0);
        }
        halves.clone().for_each(|(half, lane)| self.transfer_lane(false, half, ferry, lane));
        self.set_exec(small(1));
        self.transfer(is_load, ferry, (spills.vector_slots() + beyond) as u32);
        for (half, lane) in halves {
            self.transfer_lane(true, spare, ferry, lane);
            self.push(Isa::SMovB32, &[(Slot::Dst0, half), (Slot::Src0, spare)]);
        }
        if is_load {
            self.transfer_lane(true, register, ferry, 0);
        }
    }

    /// Reloads a register from a slot, or stores it there.
    fn transfer(&mut self, is_load: bool, register: Operand, slot: u32) {
        let (isa, stack) = (self.function.isa, self.limits.stack);
        if !register.is_vector() {
            return self.transfer_scalar(is_load, register, slot as usize);
        }
        let offset = self.function.frame_bytes.next_multiple_of(4) + 4 * slot;
        let reach = if stack.resource.is_none() && isa.generation == Generation::Gfx10 { 2048 } else { 4096 };
        let base =
            if offset < reach {
                stack.frame
            } else {
                Some(self.far_base(
                    (offset - offset % reach) * if stack.resource.is_some() { isa.lanes() as u32 } else { 1 },
                ))
            };
        let data = (if is_load { Slot::Dst0 } else { Slot::Src1 }, register);
        let inst = match stack.resource {
            Some(resource) => {
                let op = if is_load { Isa::BufferLoadB32 } else { Isa::BufferStoreB32 };
                machine(op, &[data, (Slot::Src2, resource), (Slot::Src3, base.unwrap_or(small(0)))])
            }
            None => machine(
                if is_load { Isa::ScratchLoadB32 } else { Isa::ScratchStoreB32 },
                &[data, (Slot::Src2, base.unwrap_or(Operand::NONE))],
            ),
        };
        self.add(ItemKind::Machine(isa::Inst { imm: offset % reach, ..inst }), Flags::empty());
    }

    /// The frame's address plus a distance, in a spare SGPR, with SCC as it was.
    fn far_base(&mut self, distance: u32) -> Operand {
        let [base, saved] = [2, 3].map(|at| self.spare(self.allocation.budget.spare_scalars.plus(at)));
        let mut inst = machine(Isa::SMovB32, &[(Slot::Dst0, base), (Slot::Src0, Operand::LITERAL)]);
        inst.imm = distance;
        let Some(frame) = self.limits.stack.frame else {
            self.add(ItemKind::Machine(inst), Flags::empty());
            return base;
        };
        (inst.op, inst[Slot::Src1]) = (Isa::SAddI32, frame);
        self.push(Isa::SCselectB32, &[(Slot::Dst0, saved), (Slot::Src0, small(1)), (Slot::Src1, small(0))]);
        self.add(ItemKind::Machine(inst), Flags::empty());
        self.push(Isa::SCmpLgU32, &[(Slot::Src0, saved), (Slot::Src1, small(0))]);
        base
    }

    /// Leaves active only the lanes that a fork parks.
    fn mask(&mut self, fork: &Inst) {
        let ops = [[Isa::SAndNot0SaveexecB32, Isa::SAndNot0SaveexecB64], [Isa::SAndSaveexecB32, Isa::SAndSaveexecB64]];
        let [saved, _] = [0, 1].map(|at| self.spare(self.allocation.budget.spare_scalars.plus(at)));
        self.push(
            ops[fork.imm as usize][usize::from(self.function.isa.wave64)],
            &[(Slot::Dst0, saved), (Slot::Src0, self.operand(fork.uses()))],
        );
    }

    fn set_exec(&mut self, lanes: Operand) {
        let op = if self.function.isa.wave64 { Isa::SMovB64 } else { Isa::SMovB32 };
        self.push(op, &[(Slot::Dst0, Operand::EXEC), (Slot::Src0, lanes)]);
    }
}
