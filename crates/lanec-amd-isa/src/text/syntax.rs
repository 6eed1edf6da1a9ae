//! The spellings that the printer and the parser share.

use self::Suffix::{Flag, List, Named, Number};
use crate::Slot::{Dst0, Dst1, Src0, Src1, Src2, Src3};
use crate::{Form, Format, Generation, Inst, Isa, Modifier as M, Op, Operand, Slot, Type};

/// Something that follows the operands.
#[derive(Clone, Copy)]
pub(super) enum Suffix {
    Flag(&'static str, M),
    /// `name:3`, left out when zero.
    Number(&'static str, M),
    /// `name:0xf`, always there.
    Mask(&'static str, M),
    /// `name:WORD_1`, always there.
    Named(&'static str, M, &'static [&'static str]),
    /// `name:[0,1,0]`, with a bit for each of [`listed_slots`].
    List(&'static str, M),
    Offset,
    /// `offset0:1 offset1:2`.
    TwoOffsets,
    Omod,
    DppControl,
    Dpp8,
}

pub(super) const OMODS: [&str; 4] = ["mul:1", "mul:2", "mul:4", "div:2"];
const SELECTORS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const CLAMP: Suffix = Flag("clamp", M::CLAMP);

/// DPP controls beyond `quad_perm`: the name, the first control, and the arguments that count up from it.
pub(super) const DPP_CONTROLS: [(&str, u32, std::ops::Range<u32>); 14] = [
    ("row_shl", 0x101, 1..16),
    ("row_shr", 0x111, 1..16),
    ("row_ror", 0x121, 1..16),
    ("wave_shl", 0x130, 1..2),
    ("wave_rol", 0x134, 1..2),
    ("wave_shr", 0x138, 1..2),
    ("wave_ror", 0x13c, 1..2),
    ("row_mirror", 0x140, 0..1),
    ("row_half_mirror", 0x141, 0..1),
    ("row_bcast", 0x142, 15..16),
    ("row_bcast", 0x143, 31..32),
    ("row_share", 0x150, 0..16),
    ("row_newbcast", 0x150, 0..16),
    ("row_xmask", 0x160, 0..16),
];

/// Register pairs with a name: the halves add `_lo` and `_hi`. The last two exist on CDNA only.
pub(super) fn named_pairs(isa: Isa) -> &'static [(&'static str, Operand)] {
    const PAIRS: [(&str, Operand); 4] = [
        ("vcc", Operand::VCC),
        ("exec", Operand::EXEC),
        ("flat_scratch", Operand::FLAT_SCRATCH),
        ("xnack_mask", Operand(104)),
    ];
    &PAIRS[..if isa.generation.is_cdna() { 4 } else { 2 }]
}

pub(super) const NAMED_OPERANDS: [(&str, Operand); 11] = [
    ("off", Operand::NONE),
    ("m0", Operand::M0),
    ("null", Operand::NULL),
    ("src_shared_base", Operand::SHARED_BASE),
    ("src_shared_limit", Operand::SHARED_LIMIT),
    ("src_private_base", Operand::PRIVATE_BASE),
    ("src_private_limit", Operand::PRIVATE_LIMIT),
    ("src_pops_exiting_wave_id", Operand(239)),
    ("src_vccz", Operand::VCCZ),
    ("src_execz", Operand::EXECZ),
    ("src_scc", Operand::SCC),
];

/// Numbered registers: the prefix, the first code and the count.
pub(super) fn register_files(isa: Isa) -> [(&'static str, u16, u16); 4] {
    [("v", 256, 256), ("s", 0, isa.sgprs()), ("a", 512, 256), ("ttmp", 108, 16)]
}

pub(super) const FORM_SUFFIXES: [(&str, Form); 5] = [
    ("_e64_dpp", Form::LongDpp),
    ("_e32", Form::Plain),
    ("_e64", Form::Long),
    ("_sdwa", Form::Sdwa),
    ("_dpp", Form::Dpp),
];

/// The slots that the text names, in its order.
pub(super) fn written_slots(isa: Isa, inst: &Inst) -> impl Iterator<Item = Slot> + use<> {
    let inst = *inst;
    let order: &[Slot] = match inst.op.format() {
        Format::Buffer if inst.ty(Src1) != Type::None => &[Src1, Src0, Src2, Src3],
        _ => &[Dst0, Dst1, Src0, Src1, Src2, Src3],
    };
    let hidden = move |slot| match inst.ty(slot) {
        Type::Mask => inst.form == Form::Dual || inst.op.info().exec && !isa.generation.is_cdna(),
        ty => ty == Type::None,
    };
    order.iter().copied().filter(move |&slot| !hidden(slot))
}

/// The slots that `op_sel` and its kin have an entry for.
pub(super) fn listed_slots(inst: &Inst) -> &'static [Slot] {
    let three_sources = !matches!(inst.ty(Src2), Type::None | Type::Mask);
    match (inst.op, inst.op.format()) {
        (Op::VPermlane16B32 | Op::VPermlanex16B32, _) => &[Src0, Src1],
        (Op::VFmacF16 | Op::VCvtSrFp8F32 | Op::VCvtSrBf8F32, _) => &[Src0, Src1, Src2, Dst0],
        (_, Format::Vop3p) if three_sources => &[Src0, Src1, Src2],
        (_, Format::Vop3p) => &[Src0, Src1],
        _ if inst.is_compare() => &[Src0, Src1],
        _ if three_sources => &[Src0, Src1, Src2, Dst0],
        _ if inst.ty(Src1) != Type::None => &[Src0, Src1, Dst0],
        _ => &[Src0, Dst0],
    }
}

/// Whether `neg` and `abs` are written around the operands, and not as lists.
pub(super) fn has_operand_modifiers(inst: &Inst) -> bool {
    inst.op.format() == Format::Vop || inst.ty(Src0) == Type::Mix
}

/// Whether a VGPR in `slot` is written with `.l` or `.h`.
pub(super) fn names_half(isa: Isa, inst: &Inst, slot: Slot) -> bool {
    isa.has_half_registers() && inst.op.format() == Format::Vop && inst.ty(slot).is_half()
}

/// The suffixes that `inst` may have, in order.
pub(super) fn suffixes(isa: Isa, inst: &Inst) -> impl Iterator<Item = Suffix> + use<> {
    let format = inst.op.format();
    let main: &[Suffix] = match format {
        Format::Vop if inst.form.is_long() => &[List("op_sel", M::OP_SEL), CLAMP, Suffix::Omod],
        Format::Vop if inst.form == Form::Sdwa => {
            const ALL: [Suffix; 6] = [
                CLAMP,
                Suffix::Omod,
                Named("dst_sel", M::DST_SEL, SELECTORS),
                Named("dst_unused", M::DST_UNUSED, &["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]),
                Named("src0_sel", M::SRC0_SEL, SELECTORS),
                Named("src1_sel", M::SRC1_SEL, SELECTORS),
            ];
            &ALL[if inst.selects_result() { 0 } else { 4 }..if inst.ty(Src1) == Type::None { 5 } else { 6 }]
        }
        Format::Vop3p if has_operand_modifiers(inst) => {
            &[List("op_sel", M::OP_SEL), List("op_sel_hi", M::OP_SEL_HI), CLAMP]
        }
        Format::Vop3p => &[
            List("op_sel", M::OP_SEL),
            List("op_sel_hi", M::OP_SEL_HI),
            List("neg_lo", M::NEG),
            List("neg_hi", M::NEG_HI),
            CLAMP,
        ],
        Format::Mfma => &[Number("cbsz", M::CBSZ), Number("abid", M::ABID), Number("blgp", M::BLGP)],
        Format::Ds if inst.op.name().contains("2addr") => &[Suffix::TwoOffsets, Flag("gds", M::GDS)],
        Format::Ds => &[Suffix::Offset, Flag("gds", M::GDS)],
        Format::Buffer if inst.op.is_typed() => {
            &[Suffix::Mask("format", M::FORMAT), Flag("idxen", M::IDXEN), Flag("offen", M::OFFEN), Suffix::Offset]
        }
        Format::Buffer => &[Flag("idxen", M::IDXEN), Flag("offen", M::OFFEN), Suffix::Offset],
        Format::Smem if inst[Src1] == Operand::NONE => &[],
        Format::Smem | Format::Flat | Format::Global | Format::Scratch => &[Suffix::Offset],
        _ => &[],
    };
    let rest: &[Suffix] = match inst.form {
        Form::Dpp | Form::LongDpp => &[
            Suffix::DppControl,
            Suffix::Mask("row_mask", M::ROW_MASK),
            Suffix::Mask("bank_mask", M::BANK_MASK),
            Number("bound_ctrl", M::BOUND_CTRL),
            Number("fi", M::FETCH_INACTIVE),
        ],
        Form::Dpp8 | Form::LongDpp8 => &[Suffix::Dpp8, Number("fi", M::FETCH_INACTIVE)],
        // The assembler has no spelling for the flags that LLVM sets on this one.
        _ if inst.op == Op::BufferWbl2 && isa.generation == Generation::Gfx90a => &[],
        _ if format.is_vector_memory() && isa.generation == Generation::Gfx942 => {
            &[Flag("sc0", M::GLC), Flag("nt", M::SLC), Flag("sc1", M::SCC), Flag("lds", M::LDS)]
        }
        _ if format.is_vector_memory() || format == Format::Smem => &[
            Flag("glc", M::GLC),
            Flag("slc", M::SLC),
            Flag("dlc", M::DLC),
            Flag("scc", M::SCC),
            Flag("lds", M::LDS),
            Flag("tfe", M::TFE),
        ],
        _ => &[],
    };
    main.iter().chain(rest).copied()
}

/// Appends a number in decimal.
pub(super) fn push_number(text: &mut String, number: impl itoa::Integer) {
    text.push_str(itoa::Buffer::new().format(number));
}

/// Appends a number in hex.
pub(super) fn push_hex(text: &mut String, number: u32) {
    text.push_str("0x");
    let digits = number.checked_ilog2().unwrap_or(0) / 4 + 1;
    text.extend((0..digits).rev().filter_map(|digit| char::from_digit(number >> (4 * digit) & 15, 16)));
}

/// Reads a decimal, hex or binary integer.
pub(super) fn integer(text: &str) -> Option<i64> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let magnitude = match digits.split_at_checked(2) {
        Some(("0x" | "0X", hex)) => u64::from_str_radix(hex, 16),
        Some(("0b", binary)) => u64::from_str_radix(binary, 2),
        _ => digits.parse(),
    };
    magnitude.ok().map(|magnitude| if negative { (magnitude as i64).wrapping_neg() } else { magnitude as i64 })
}

/// What is between the brackets of `name(...)`.
pub(super) fn argument<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')').map(str::trim)
}
