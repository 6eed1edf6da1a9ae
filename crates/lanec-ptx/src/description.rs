//! What NVIDIA's GPUs can do, as the shared passes ask it. The printer asks the same tables.

use lanec_ir::*;
use lanec_passes::Target;

use crate::target::{Features, Requirement};
use crate::{Driver, Options};

pub(crate) struct Nvidia {
    pub features: Features,
    pub options: Options,
    /// The module's `nvvm-reflect-ftz` and `nvvm-reflect-prec-sqrt`.
    pub reflected: [u64; 2],
}

const fn from(sm: u32, version: u8) -> Option<Requirement> {
    Some(Requirement::new(sm, version))
}

const ANY: Option<Requirement> = Some(Requirement::NONE);

/// What it takes to do an optional operation in one instruction, if any cpu can.
pub(crate) fn requirement(inst: Inst, operand: Type) -> Option<Requirement> {
    use Kind::{BFloat, Double, Float, Half, Int};
    use Op::*;
    let (to, is_pair) = (inst.ty.kind(), operand.is_vector());
    match (inst.op, operand.kind()) {
        (Add | SMin | SMax | UMin | UMax, Int) if operand == Type::I16.vector(2) => from(90, 80),
        (AddrSpaceCast, _) => from(70, 77),
        (_, Int | Float) if is_pair => None,
        (Abs, Int) => ANY,
        (FunnelLeft | FunnelRight, Int) if operand == Type::I32 => from(32, 32),
        (SAddSat | SSubSat, Int) if operand == Type::I32 => ANY,
        (SiToFp | UiToFp, Int) => {
            if to == BFloat {
                from(90, 78)
            } else {
                ANY
            }
        }

        (FpTrunc, Float) if to == BFloat => from(80, 70).filter(|_| inst.rounding() <= Rounding::TowardZero),
        (FpTrunc, Double) if to == BFloat => from(90, 78).filter(|_| inst.rounding() != Rounding::NearestAway),
        (FpToSi | FpToUi, BFloat) => from(90, 78),
        (FpToSi | FpToUi | FpExt | FpTrunc, _) => ANY,
        // Only in this form does a NaN become zero.
        (FpToSiSat | FpToUiSat, Float) if inst.ty == Type::I32 => ANY,
        (Round, _) if is_pair || inst.rounding() == Rounding::NearestAway => None,
        (Round, BFloat) => from(90, 78),
        (Round, _) => ANY,

        (FAdd | FSub | FMul | Fma | FDiv | Sqrt | FCmp, Float | Double) => ANY,
        (FNeg | FAbs | CopySign | MinimumNum | MaximumNum, Float | Double) => ANY,
        (FAdd | FSub | FMul | Fma | FCmp, Half) => from(53, 42),
        (FNeg, Half) => from(53, 60),
        (FAbs, Half) => from(53, 65),
        (FAdd | FSub | FMul | FCmp, BFloat) => from(90, 78),
        (Fma | FNeg | FAbs, BFloat) => from(80, 70),
        (MinimumNum | MaximumNum | Minimum | Maximum, Half | BFloat | Float) => from(80, 70),
        (Math, Float) => match MathFunction::from_imm(inst.imm) {
            MathFunction::Exp2 => ANY,
            _ if !inst.flags.contains(Flags::APPROXIMATE) => None,
            MathFunction::Log2 | MathFunction::Sin | MathFunction::Cos => ANY,
            MathFunction::Tanh => from(75, 70),
            _ => None,
        },
        _ => None,
    }
}

/// What it takes to do an atomic operation in one instruction, if any cpu can.
pub(crate) fn atomic_requirement(inst: Inst, ty: Type, bits: u32) -> Option<Requirement> {
    use RmwOp::*;
    let op = if inst.op == Op::CmpXchg { Exchange } else { inst.access().rmw_op() };
    match (op, ty.kind(), bits) {
        (FAdd, Kind::Half, 16) => from(70, 63),
        (FAdd, Kind::Half, 32) => from(60, 62),
        (FAdd, Kind::BFloat, 16 | 32) => from(90, 78),
        _ if ty.is_vector() => None,
        (FAdd, Kind::Double, _) => from(60, 50),
        (Exchange, _, 128) => from(90, 83),
        (Exchange | Add, _, 32 | 64) | (FAdd, Kind::Float, _) => ANY,
        (And | Or | Xor | SMin | SMax | UMin | UMax | IncrementWrap | DecrementWrap, _, 32) => ANY,
        (And | Or | Xor | SMin | SMax | UMin | UMax, _, 64) => from(32, 32),
        _ => None,
    }
}

/// Accesses of 256 bits.
pub(crate) const WIDE_ACCESS: Requirement = Requirement::new(100, 88);

impl Target for Nvidia {
    #[inline]
    fn supports(&self, inst: Inst, operand: Type) -> bool {
        requirement(inst, operand).is_some_and(|requirement| self.features.has(requirement))
    }

    fn supports_atomic(&self, inst: Inst, ty: Type, _: AddressSpace) -> bool {
        let bits = if ty.is_pointer() { 64 } else { ty.element_bits() * ty.lanes() };
        atomic_requirement(inst, ty, bits).is_some_and(|requirement| self.features.has(requirement))
    }

    fn flushes_floats(&self, function: &Function) -> bool {
        let mode = function.attribute("denormal-fp-math-f32").or(function.attribute("denormal-fp-math"));
        self.options.flush_f32.unwrap_or(mode.is_some_and(|mode| mode.starts_with("preserve-sign")))
    }

    fn atomic_reaches_stack(&self, _: Inst, _: Type) -> bool {
        false
    }

    fn widest_access(&self, space: AddressSpace) -> u64 {
        // Unless the version is given, the wide form is not worth asking more of the driver than the cpu does.
        let is_wide =
            space == AddressSpace::GLOBAL && self.features.has(WIDE_ACCESS) && self.features.version().number() >= 88;
        if is_wide { 32 } else { 16 }
    }

    fn zero_bits(&self, intrinsic: &str, _: &Function) -> u64 {
        let greatest: u64 = match intrinsic.strip_prefix("nvvm.read.ptx.sreg.").unwrap_or_default() {
            "laneid" => 31,
            "warpsize" => 32,
            "tid.z" => 63,
            "ntid.z" => 64,
            "tid.x" | "tid.y" => 1023,
            "ntid.x" | "ntid.y" => 1024,
            "ctaid.y" | "ctaid.z" | "nctaid.y" | "nctaid.z" => 65_535,
            "ctaid.x" | "nctaid.x" => i32::MAX as u64,
            _ => return 0,
        };
        !low_mask(greatest.ilog2() + 1)
    }

    fn is_short_of_registers(&self) -> bool {
        true
    }

    fn kernel_pointers_are_global(&self) -> bool {
        self.options.driver == Driver::Cuda
    }

    fn reflect(&self, question: &[u8]) -> Option<u64> {
        Some(match question {
            b"__CUDA_ARCH" => 10 * u64::from(self.features.cpu().sm()),
            b"__CUDA_FTZ" => self.reflected[0],
            b"__CUDA_PREC_SQRT" => self.reflected[1],
            _ => 0,
        })
    }
}
