//! Selects machine instructions for legal IR, block by block.
//!
//! An operation runs on the scalar unit when it has a scalar form and its operands are uniform and in SGPRs. Every
//! instruction is selected as it comes; a later one that folds it in reads its operands instead, and what nothing reads
//! in the end is removed.

mod abi;
mod address;
mod arguments;
mod assembly;
mod atomics;
mod calls;
mod compare;
mod dead;
mod divide;
mod emit;
mod float;
mod flow;
mod integer;
mod intrinsics;
mod math;
mod memory;
mod special;
mod stack;
mod values;
mod wide;

use lanec_amd_isa::{Cpu, Isa};
use lanec_ir::*;
use lanec_passes::Context;
use rustc_hash::FxHashMap;

pub(crate) use self::atomics::atomic_instruction;
pub(crate) use self::stack::has_dynamic_allocas;
use self::values::{Dword, Dwords};
use crate::interface::Interface;
use crate::mir;
use crate::structure::Plan;

/// How a function's code depends on its cpu and its attributes.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    pub cpu: &'static Cpu,
    pub isa: Isa,
    /// Whether subnormal `float`s count as zero.
    pub flushes: bool,
    /// Whether a work-group's waves may run on different compute units: WGP mode on RDNA, `tgsplit` on CDNA.
    pub splits_groups: bool,
}

/// How a value varies between the lanes of a wave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spread {
    Uniform,
    Divergent,
    AsOperands,
}

#[inline]
pub(crate) fn spread(cx: Context, body: &Body, value: Value) -> Spread {
    let inst = body[value];
    match inst.op {
        // Each lane has its own memory at the same private address.
        Op::Load
            if matches!(body.ty(body.arg(value, 0)).address_space(), AddressSpace::PRIVATE | AddressSpace::GENERIC) =>
        {
            Spread::Divergent
        }
        Op::AtomicRmw | Op::CmpXchg => Spread::Divergent,
        Op::FirstLane => Spread::Uniform,
        Op::Intrinsic => intrinsics::spread(&cx.module.intrinsics[IntrinsicId::from_u32(inst.imm)]),
        Op::Param | Op::ParamAddress | Op::Call | Op::InlineAsm | Op::Alloca | Op::StackSave => {
            abi::spread(cx, body, value)
        }
        _ => Spread::AsOperands,
    }
}

/// The positions of the operands that an instruction can take only from SGPRs.
#[inline]
pub(crate) fn uniform_operands(cx: Context, body: &Body, value: Value) -> impl Iterator<Item = usize> {
    let positions = match body.op(value) {
        Op::Call => smallvec::smallvec![0],
        Op::Intrinsic => {
            intrinsics::uniform_operands(&cx.module.intrinsics[IntrinsicId::from_u32(body[value].imm)], body, value)
        }
        _ => smallvec::SmallVec::new(),
    };
    positions.into_iter()
}

pub(crate) fn run(cx: Context, interface: &Interface, body: &Body, plan: &Plan) -> Result<mir::Function> {
    let machine = interface.machine;
    let mut outlives_loop = vec![false; body.value_count()];
    for &block in plan.order.iter().filter(|_| !plan.loops.is_empty()) {
        for &user in &body[block].insts {
            for (position, &arg) in body.args(user).iter().enumerate() {
                let place = if body.op(user) == Op::Phi { body.incoming_blocks(user)[position] } else { block };
                outlives_loop[arg.index()] |= plan.is_from_other_rounds(arg, place);
            }
        }
    }
    let mut selector = Selector {
        cx,
        interface,
        received: abi::Received::default(),
        machine,
        isa: machine.isa,
        body,
        plan,
        known: lanec_passes::known_throughout(cx, body),
        uses: body.use_counts(),
        first_write: memory::first_write(cx, body, plan),
        mir: mir::Function::new(machine.isa),
        block: Block::ENTRY,
        current: mir::Block::new(0),
        origin: Origin::default(),
        values: vec![[Dword::Undefined; 2]; body.value_count()],
        outlives_loop,
        kept_per_lane: FxHashMap::default(),
        copies: FxHashMap::default(),
        sums: FxHashMap::default(),
        lowerings: vec![None; cx.module.intrinsics.len()],
        flow: flow::Flow::default(),
    };
    selector.blocks()?;
    dead::remove(&mut selector.mir);
    Ok(selector.mir)
}

struct Selector<'a> {
    cx: Context<'a>,
    interface: &'a Interface<'a>,
    received: abi::Received,
    machine: Machine,
    isa: Isa,
    body: &'a Body,
    plan: &'a Plan,
    known: Vec<KnownBits>,
    uses: Vec<u32>,
    /// The earliest place from which global memory may have been written: see [`memory::first_write`].
    first_write: (u32, Value),
    mir: mir::Function,
    /// The block that is being selected, and the one that instructions go to.
    block: Block,
    current: mir::Block,
    origin: Origin,
    values: Vec<[Dword; 2]>,
    /// The values that lanes take with them out of a divergent loop, and the VGPRs in which they do.
    outlives_loop: Vec<bool>,
    kept_per_lane: FxHashMap<Value, Dwords>,
    /// Within this block: dwords copied to the scalar bank or the vector one, and addresses with an offset added.
    copies: FxHashMap<(Dword, bool), Dword>,
    sums: FxHashMap<(Dwords, i64), Dwords>,
    lowerings: Vec<Option<intrinsics::Lowering>>,
    flow: flow::Flow,
}

impl Selector<'_> {
    fn instruction(&mut self, value: Value) -> Result<()> {
        use Op::*;
        let (inst, args) = (self.body[value], self.body.args(value));
        let dwords = match inst.op {
            Result => return Ok(()),
            Load => return self.load(value),
            Store => return self.store(value),
            AtomicRmw | CmpXchg => return self.atomic(value),
            Fence => {
                self.fence(inst.access());
                return Ok(());
            }
            Intrinsic => return self.intrinsic(value),
            Call | InlineAsm | Alloca | StackSave | StackRestore | Trap => return self.convention(value),
            AddLimbs | SubLimbs => self.limbs(value),
            Frexp => self.frexp(value),
            Bitcast | Bounded => self.get(args[0]),
            Freeze => self
                .get(args[0])
                .into_iter()
                .map(|dword| if dword == Dword::Undefined { values::ZERO } else { dword })
                .collect(),
            FirstLane => self.get(args[0]).into_iter().map(|dword| self.in_scalar(dword)).collect(),
            AddrSpaceCast => self.cast_address(value)?,
            IsPrivate => self.points_into(args[0], lanec_ir::AddressSpace::PRIVATE),
            Select => self.select(value),
            ICmp | FCmp | IsFloatClass => self.compare(value),
            Half | Concat => self.regroup(value),
            _ if inst.ty == Type::I1 => self.logic(value),
            _ if inst.ty.is_float() || self.body.ty(args[0]).is_float() => self.float(value)?,
            _ if self.dword_count(inst.ty) == 2 => self.wide(value)?,
            _ => Dwords::from_slice(&[self.integer(value)?]),
        };
        self.define_results(value, &dwords);
        Ok(())
    }
}
