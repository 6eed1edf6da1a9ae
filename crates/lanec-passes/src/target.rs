//! What the shared passes ask of a back end.

use lanec_ir::{AddressSpace, Inst, Type};

/// A description of one cpu.
///
/// Every target has, on `i32` and `i64`: addition, subtraction, multiplication and its upper half, division, shifts,
/// bitwise operations, minimum, maximum, comparison, `LeadingZeros`, `PopCount` and `BitReverse`. On `float` and
/// `double` it has arithmetic, `Fma`, `Sqrt`, comparison, `MinimumNum` and `MaximumNum`, and conversion between
/// those four types and `half`. The rest is asked for, and expanded into these if the answer is no.
pub trait Target {
    /// Whether one instruction does this, when the first operand has the type `operand`.
    fn supports(&self, inst: Inst, operand: Type) -> bool;

    /// Whether one instruction does this atomic operation on a value of type `ty`.
    fn supports_atomic(&self, inst: Inst, ty: Type, space: AddressSpace) -> bool;

    /// The most bytes that one load or store can move.
    fn widest_access(&self, space: AddressSpace) -> u64;

    /// Whether a 64-bit value takes two registers that a kernel would be better off without.
    fn is_short_of_registers(&self) -> bool;

    /// Whether a generic pointer that the host hands to a kernel must point to global memory.
    fn kernel_pointers_are_global(&self) -> bool;

    /// The answer to `__nvvm_reflect(question)`, if this target gives answers.
    fn reflect(&self, question: &[u8]) -> Option<u64>;
}
