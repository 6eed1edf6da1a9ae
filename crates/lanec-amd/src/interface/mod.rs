//! How a function meets the world: what arrives in its registers, where its memory is, and what it may use.
//!
//! All of it is LLVM's convention, so lanec's kernels and functions mix with LLVM's.

mod arguments;
mod attributes;
mod homes;
mod inputs;
mod kernel;
mod lds;
mod occupancy;
mod survey;

use lanec_amd_isa::Operand;
use lanec_amd_isa::object::TargetId;
use lanec_ir::{Global, GlobalId, Linkage, Module, Result, Visibility};
use lanec_passes::Context;

pub(crate) use self::attributes::float_denormal_mode;
pub(crate) use self::attributes::machine;
pub(crate) use self::homes::{Home, Homes};
pub(crate) use self::inputs::Inputs;
pub(crate) use self::kernel::Kernel;
pub(crate) use self::lds::Lds;
pub(crate) use self::occupancy::Occupancy;
pub(crate) use self::survey::{Facts, Survey};
use crate::Options;
use crate::mir::{Limits, Stack};
use crate::select::Machine;

pub(crate) const SCRATCH_RESOURCE: Operand = Operand::sgpr(0);
pub(crate) const RETURN_ADDRESS: Operand = Operand::sgpr(30);
pub(crate) const STACK_POINTER: Operand = Operand::sgpr(32);
pub(crate) const FRAME_POINTER: Operand = Operand::sgpr(33);
/// Two SGPRs that no caller expects to be kept and nothing is allocated to, for long branches and large frames.
pub(crate) const SPARE_PAIR: Operand = Operand::sgpr(94);
pub(crate) const STACK_ALIGN: u32 = 16;
/// The fewest SGPRs and VGPRs for a function that calls or is called: those of the arguments, and some that calls keep.
const FEWEST_WITH_CALLS: (u16, u16) = (44, 48);

pub(crate) struct Interface<'a> {
    pub target: TargetId,
    pub machine: Machine,
    pub survey: &'a Survey,
    pub facts: &'a Facts,
    pub has_dynamic_allocas: bool,
    pub kernel: Option<Kernel>,
    pub lds: Lds<'a>,
    pub occupancy: Occupancy,
    pub limits: Limits,
}

impl<'a> Interface<'a> {
    pub fn new(
        cx: Context,
        machine: Machine,
        options: &Options,
        survey: &'a Survey,
        has_dynamic_allocas: bool,
    ) -> Result<Self> {
        let Context { module, id, function, .. } = cx;
        let (facts, lds) = (&survey[id], Lds::new(module, id, machine.cpu, survey)?);
        let kernel = function.is_kernel().then(|| Kernel::new(module, function, machine, facts.inputs)).transpose()?;
        let occupancy = Occupancy::new(function, machine, lds.bytes);
        let moves = facts.has_calls() || has_dynamic_allocas;
        let stack = Stack {
            resource: (!machine.cpu.architected_scratch).then_some(SCRATCH_RESOURCE),
            frame: kernel.is_none().then_some(if moves { FRAME_POINTER } else { STACK_POINTER }),
        };
        let mut reserved = vec![(SPARE_PAIR, 2)];
        reserved.extend(stack.resource.map(|resource| (resource, 4)));
        reserved.extend((moves || kernel.is_none()).then_some((STACK_POINTER, 2)));
        let (scalars, vectors) = occupancy.budget(function);
        let within = |budget: u16, most: Option<u16>| budget.min(most.unwrap_or(budget));
        let fewest = if facts.has_calls() || kernel.is_none() { FEWEST_WITH_CALLS } else { (0, 0) };
        let limits = Limits {
            scalars: within(scalars, options.max_sgprs).max(fewest.0),
            vectors: within(vectors, options.max_vgprs).max(fewest.1),
            free_vectors: within(occupancy.free_vectors(), options.max_vgprs),
            reserved,
            callee_saved: if kernel.is_some() { Vec::new() } else { callee_saved(machine).collect() },
            may_replay: options.target.may_replay(),
            stack,
        };
        Ok(Self { target: options.target, machine, survey, facts, has_dynamic_allocas, kernel, lds, occupancy, limits })
    }

    /// Whether anything is put on the stack above the function's fixed frame.
    pub fn moves_stack_pointer(&self) -> bool {
        self.facts.has_calls() || self.has_dynamic_allocas
    }

    /// How far the stack pointer moves for one byte of each lane.
    pub fn stack_scale(&self) -> u32 {
        if self.limits.stack.resource.is_some() { self.machine.isa.lanes() as u32 } else { 1 }
    }
}

/// The registers that a call keeps, besides the stack's. They come in stripes, so that any budget has both kinds.
fn callee_saved(machine: Machine) -> impl Iterator<Item = (Operand, u16)> {
    let last = machine.isa.sgprs() - 96;
    let scalars = [(34, 6), (48, 8), (64, 8), (80, 8), (96, last)].map(|(first, count)| (Operand::sgpr(first), count));
    let vectors = (40..=u8::MAX).step_by(16).map(|first| (Operand::vgpr(first), 8));
    scalars.into_iter().chain(vectors).chain(machine.isa.generation.is_cdna().then_some((Operand::agpr(32), 224)))
}

/// The registers that a call may overwrite.
pub(crate) fn caller_saved(machine: Machine) -> Vec<(Operand, u16)> {
    let first = if machine.cpu.architected_scratch { 0 } else { 4 };
    let scalars = [(first, 32 - u16::from(first)), (40, 8), (56, 8), (72, 8), (88, 8)]
        .map(|(first, count)| (Operand::sgpr(first), count));
    let vectors = (48..=u8::MAX).step_by(16).map(|first| (Operand::vgpr(first), 8));
    let accumulators = machine.isa.generation.is_cdna().then_some((Operand::agpr(0), 32));
    scalars.into_iter().chain([(Operand::VCC, 2), (Operand::vgpr(0), 40)]).chain(vectors).chain(accumulators).collect()
}

/// Whether the loader may put another module's definition in a global's place, so that code must look its address up.
pub(crate) fn is_preemptible(global: &Global) -> bool {
    global.linkage != Linkage::Internal && global.visibility == Visibility::Default
}

/// Whether another module has a global's definition.
pub(crate) fn is_elsewhere(global: &Global) -> bool {
    global.is_declaration() || global.linkage == Linkage::AvailableExternally
}

/// What an alias stands for, and how far into that it points. Any other global stands for itself.
pub(crate) fn resolve(module: &Module, id: GlobalId) -> (GlobalId, i64) {
    if let lanec_ir::Definition::Alias { target, addend } = module.globals[id].definition {
        (target, addend)
    } else {
        (id, 0)
    }
}
