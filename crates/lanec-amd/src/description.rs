//! What AMD's GPUs can do, as the shared passes ask it.

use lanec_amd_isa::Isa;
use lanec_ir::*;
use lanec_passes::Target;

use crate::select::atomic_instruction;

pub(crate) struct Amdgpu {
    pub isa: Isa,
    pub flush_f32: Option<bool>,
}

/// The most work-items that a group of this function can have along one axis.
pub(crate) fn group_extent(function: &Function, axis: usize) -> u32 {
    let number = |attribute, position| function.attribute(attribute)?.split(',').nth(position)?.trim().parse().ok();
    number("reqd_work_group_size", axis)
        .or(number("amdgpu-flat-work-group-size", 1))
        .filter(|&most| most != 0)
        .unwrap_or(1024)
}

impl Target for Amdgpu {
    #[inline]
    fn supports(&self, inst: Inst, operand: Type) -> bool {
        use Kind::{Double, Float, Half, Int};
        use Op::*;
        let (to, is_pair, is_nearest) = (inst.ty.kind(), operand.is_vector(), inst.imm == Rounding::NearestEven as u32);
        match (inst.op, operand.kind()) {
            (Add | Sub | Mul | Shl | LShr | AShr | SMin | SMax | UMin | UMax, Int) if is_pair => {
                operand.element() == Type::I16
            }
            (UAddSat | USubSat | SAddSat | SSubSat, Int) => operand == Type::I32 || operand == Type::I16.vector(2),
            (Abs | FunnelRight | FunnelLeft | TrailingZeros, Int) => operand == Type::I32,
            (SiToFp | UiToFp, Int) => operand == Type::I32 && matches!(to, Float | Double) && is_nearest,
            (FpToSi | FpToUi | FpToSiSat | FpToUiSat, Float | Double) => inst.ty == Type::I32,
            (FpExt, Half) => to == Float,
            (FpExt, Float) => true,
            (FpTrunc, Float) => to == Half && is_nearest,
            (FpTrunc, Double) => to == Float && is_nearest,
            (op, Float) if is_pair => self.isa.generation.is_cdna() && matches!(op, FAdd | FSub | FMul | Fma | FNeg),
            (FAdd | FSub | FMul | Fma | FNeg | MinNum | MaxNum | MinimumNum | MaximumNum, Half | Float | Double) => {
                true
            }
            _ if is_pair => false,
            (FAbs | CopySign | FCmp | IsFloatClass | FDiv, Half | Float | Double) | (Sqrt | Frexp, Float | Double) => {
                true
            }
            (Round, Half | Float | Double) => inst.rounding() != Rounding::NearestAway,
            (Math, Float | Double) => match MathFunction::from_imm(inst.imm) {
                MathFunction::Ldexp => true,
                MathFunction::Exp | MathFunction::Exp2 | MathFunction::Exp10 => to == Float,
                MathFunction::Log | MathFunction::Log2 | MathFunction::Log10 => to == Float,
                MathFunction::Sin | MathFunction::Cos => to == Float && inst.flags.contains(Flags::APPROXIMATE),
                _ => false,
            },
            _ => false,
        }
    }

    fn supports_atomic(&self, inst: Inst, ty: Type, space: AddressSpace) -> bool {
        let access = inst.access();
        let crosses_the_bus = access.scope() == Scope::System && !access.coarse_grained() && !access.not_remote();
        let is_sound = match access.rmw_op() {
            _ if inst.op == Op::CmpXchg || space == AddressSpace::SHARED => true,
            // PCIe carries only these.
            RmwOp::Exchange | RmwOp::Add | RmwOp::Sub => true,
            op if !op.is_float() => !crosses_the_bus,
            // Before gfx942, float atomics do nothing to fine-grained memory, and gfx90a's sum flushes subnormals.
            _ if self.isa.generation == lanec_amd_isa::Generation::Gfx942 => !crosses_the_bus,
            RmwOp::FAdd if ty == Type::F32 && self.isa.generation.is_cdna() => {
                access.coarse_grained() && access.any_denormal_mode()
            }
            _ => access.coarse_grained(),
        };
        is_sound && atomic_instruction(self.isa, inst, ty, space, true).is_some()
    }

    fn flushes_floats(&self, function: &Function) -> bool {
        self.flush_f32.unwrap_or_else(|| crate::interface::float_denormal_mode(function).contains(&true))
    }

    fn atomic_reaches_stack(&self, _: Inst, ty: Type) -> bool {
        // Scratch is interleaved by dwords, so the halves of a larger value are not side by side.
        !ty.is_pointer() && ty.element_bits() * ty.lanes() <= 32
    }

    fn widest_access(&self, space: AddressSpace) -> u64 {
        if space == AddressSpace::CONSTANT { 64 } else { 16 }
    }

    fn usable_alignment(&self, space: AddressSpace, align: Align) -> Align {
        match space {
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => Align::at_least(64),
            _ if align.bytes() < 4 => align,
            // The paired forms take two halves, each aligned to its own size.
            AddressSpace::SHARED => Align::from_log2(align.log2() + 1),
            _ => align.max(Align::at_least(16)),
        }
    }

    fn splits_wide_integers(&self) -> bool {
        true
    }

    fn inlines_helpers(&self) -> bool {
        true
    }

    fn passes_in_registers(&self) -> bool {
        true
    }

    fn is_short_of_registers(&self) -> bool {
        true
    }

    fn kernel_pointers_are_global(&self) -> bool {
        true
    }

    fn zero_bits(&self, intrinsic: &str, function: &Function) -> u64 {
        let above = |limit: u32| !low_mask(limit.next_power_of_two().ilog2());
        match intrinsic {
            "amdgcn.workitem.id.x" => above(group_extent(function, 0)),
            "amdgcn.workitem.id.y" => above(group_extent(function, 1)),
            "amdgcn.workitem.id.z" => above(group_extent(function, 2)),
            "amdgcn.implicitarg.ptr" | "amdgcn.dispatch.ptr" | "amdgcn.queue.ptr" | "amdgcn.kernarg.segment.ptr" => 3,
            _ => 0,
        }
    }

    fn reflect(&self, _: &[u8]) -> Option<u64> {
        None
    }
}
