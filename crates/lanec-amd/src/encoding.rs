//! What the short encodings of vector instructions allow.

use lanec_amd_isa::{Format, Op as Isa};

/// The instruction that does the same with its first two operands exchanged.
pub(crate) fn exchanged(op: Isa) -> Option<Isa> {
    use Isa::*;
    match op {
        VSubF32 => Some(VSubrevF32),
        VSubF16 => Some(VSubrevF16),
        VSubNcU32 => Some(VSubrevNcU32),
        VFmacF32 | VAddF32 | VMulF32 | VMinF32 | VMaxF32 | VAddF16 | VMulF16 | VMinF16 | VMaxF16 | VAddNcU32 => {
            Some(op)
        }
        VMinI32 | VMaxI32 | VMinU32 | VMaxU32 | VAndB32 | VOrB32 | VXorB32 => Some(op),
        VMulI32I24 | VMulU32U24 | VMulHiI32I24 | VMulHiU32U24 => Some(op),
        _ => None,
    }
}

/// Whether an instruction has a 32-bit encoding, which is also the one that SDWA and DPP extend.
pub(crate) fn has_short_form(isa: lanec_amd_isa::Isa, op: Isa) -> bool {
    let end = if isa.generation.is_cdna() { 0x1C0 } else { 0x200 };
    let is_long_only = |opcode| opcode >= end || !isa.generation.is_cdna() && (0x140..0x180).contains(&opcode);
    op.format() == Format::Vop && op.opcode(isa.generation).is_some_and(|opcode| !is_long_only(opcode))
}
