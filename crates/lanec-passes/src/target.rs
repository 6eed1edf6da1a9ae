//! What the shared passes ask of a back end.

use lanec_ir::{AddressSpace, Align, Function, Inst, Type};

/// A description of one cpu.
///
/// Every target has, on `i32` and `i64`: addition, subtraction, multiplication and its upper half, division, shifts,
/// bitwise operations, minimum, maximum, comparison, `LeadingZeros`, `PopCount` and `BitReverse`, unless it
/// [splits wide integers](Self::splits_wide_integers). On `float` and `double` it has arithmetic, `Fma`, `Sqrt`,
/// comparison, `MinimumNum` and `MaximumNum`, and conversion among those, `i32`, and from `float` to `half` and back.
/// The rest is asked for, and expanded into these if the answer is no.
pub trait Target {
    /// Whether one instruction does this, when the first operand has the type `operand`.
    fn supports(&self, inst: Inst, operand: Type) -> bool;

    /// Whether this function's `float` instructions flush subnormals.
    fn flushes_floats(&self, function: &Function) -> bool;

    /// The type in which to do what a 16-bit float has no instruction for. A subnormal `bfloat` is a subnormal `float`.
    fn stand_in(&self, function: &Function, ty: Type) -> Type {
        if ty == Type::BF16 && self.flushes_floats(function) { Type::F64 } else { Type::F32 }
    }

    /// Whether one instruction does this atomic operation on a value of type `ty`.
    fn supports_atomic(&self, inst: Inst, ty: Type, space: AddressSpace) -> bool;

    /// Whether this atomic operation works through a generic pointer into the stack. If not, it is put behind a test.
    fn atomic_reaches_stack(&self, _inst: Inst, _ty: Type) -> bool {
        true
    }

    /// The most bytes that one load or store can move.
    fn widest_access(&self, space: AddressSpace) -> u64;

    /// The alignment that an address of a given alignment is as good as, when it comes to how wide an access may be.
    fn usable_alignment(&self, _space: AddressSpace, align: Align) -> Align {
        align
    }

    /// Whether the target has no division, and on `i64` only sums, shifts, comparisons, selects and widening products.
    fn splits_wide_integers(&self) -> bool {
        false
    }

    /// Whether a call costs so much that helpers are better copied in, with no later compiler to do it.
    fn inlines_helpers(&self) -> bool {
        false
    }

    /// The bits that are always zero in what an intrinsic yields.
    fn zero_bits(&self, _intrinsic: &str, _function: &Function) -> u64 {
        0
    }

    /// Whether calls pass their arguments and results as [`words`](crate::abi::words), and not as images in memory.
    fn passes_in_registers(&self) -> bool {
        false
    }

    /// Whether a 64-bit value takes two registers that a kernel would be better off without.
    fn is_short_of_registers(&self) -> bool;

    /// Whether a generic pointer that the host hands to a kernel must point to global memory.
    fn kernel_pointers_are_global(&self) -> bool;

    /// The answer to `__nvvm_reflect(question)`, if this target gives answers.
    fn reflect(&self, question: &[u8]) -> Option<u64>;
}
