//! Turns a lane-wise vector instruction into one or two passes of: select, modify, compute, place.
//!
//! SDWA, `op_sel`, half registers, packed math and VOPD pairs differ only in which bits a pass takes and where it puts
//! them, so all of that is settled here, once.

use lanec_amd_isa::{Decoded, Form, Format as Encoding, Inst, Isa, Modifier, Op, Operand, Slot, Type};
use smallvec::SmallVec;

use super::lane::{Function, Name, predicate};
use super::{floating, integer};
use crate::float::{BF16, F16, F32, F64, Format};

pub(super) type Plan = SmallVec<[Pass; 1]>;

/// `bits` bits from bit `shift` of an operand.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub operand: Operand,
    pub dwords: u16,
    pub shift: u32,
    pub bits: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub field: Field,
    /// How a constant is read.
    pub ty: Type,
    pub literal: u32,
    pub sign_extends: bool,
    /// The bits that the operation's type and `abs` leave.
    pub keep: u64,
    /// The bits that `neg` inverts.
    pub flip: u64,
    /// The format whose subnormals the mode may flush.
    pub flushes: Option<Format>,
    /// An `f16` that becomes an `f32`.
    pub widens: bool,
}

/// What becomes of the bits of a register that a result does not cover.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rest {
    Zero,
    Sign,
    Kept,
}

pub(super) struct Pass {
    pub function: Function,
    pub sources: [Option<Source>; 3],
    pub result: Option<(Field, Rest)>,
    /// Where the carries or a compare's bits go.
    pub flags: Operand,
    pub result_format: Option<Format>,
    pub result_signed: bool,
    /// As in [`Lane`](super::lane::Lane).
    pub bits: u32,
    pub source_bits: u32,
    pub signed: bool,
    pub from: Format,
    pub variant: u32,
}

fn format_of(ty: Type) -> Option<Format> {
    match ty {
        Type::F16 | Type::K16 => Some(F16),
        Type::Bf16 => Some(BF16),
        Type::F32 | Type::K32 | Type::Mix => Some(F32),
        Type::F64 => Some(F64),
        _ => None,
    }
}

/// The shift and width that an SDWA selector stands for.
fn selected(selector: u32) -> (u32, u32) {
    match selector {
        ..4 => (8 * selector, 8),
        4 | 5 => (16 * (selector - 4), 16),
        _ => (0, 32),
    }
}

pub(super) fn plan(isa: Isa, decoded: &Decoded) -> Option<Plan> {
    let mut passes = Plan::new();
    for inst in [Some(&decoded.inst), decoded.partner.as_ref()].into_iter().flatten() {
        let packed = inst.op.name().strip_prefix("v_pk_");
        let mut name = Name::parse(packed.unwrap_or(&inst.op.name()[2..]));
        let mut variant = match name.stem {
            "sad" => name.source.bits,
            _ if name.source.signed => 3,
            _ => inst.get(Modifier::NEG),
        };
        if let Some(condition) = name.stem.strip_prefix("cmp_").or(name.stem.strip_prefix("cmpx_")) {
            (name.stem, variant) = predicate(condition).map_or((condition, 0), |predicate| ("cmp", predicate));
        }
        let is_float = name.source.float.is_some() || name.result.float.is_some();
        let function = floating::function(name).or_else(|| integer::function(name.stem).filter(|_| !is_float))?;
        let builder = Builder { isa, inst, name, function, variant };
        match packed {
            Some(_) => passes.extend([builder.pass(Some(false))?, builder.pass(Some(true))?]),
            None => passes.push(builder.pass(None)?),
        }
    }
    Some(passes)
}

struct Builder<'a> {
    isa: Isa,
    inst: &'a Inst,
    name: Name<'a>,
    function: Function,
    variant: u32,
}

impl Builder<'_> {
    /// `half` tells the passes of a packed instruction apart: it is true for the high one.
    fn pass(&self, half: Option<bool>) -> Option<Pass> {
        let (inst, name) = (self.inst, self.name);
        let is_dot = name.stem.starts_with("dot");
        if is_dot
            && inst.op.format() == Encoding::Vop3p
            && (inst.has(Modifier::OP_SEL) || inst.get(Modifier::OP_SEL_HI) != 7)
        {
            return None;
        }
        let mut sources = [Slot::Src0, Slot::Src1, Slot::Src2].map(|slot| self.source(slot, slot, half));
        if inst.op.info().tied && sources[2].is_none() {
            sources[2] = self.source(Slot::Dst0, Slot::Src2, half);
        }
        if inst.op == Op::VPkMovB32 && half == Some(true) {
            sources[0] = self.source(Slot::Src1, Slot::Src1, Some(false));
        }
        let is_mix = inst.ty(Slot::Src0) == Type::Mix;
        let bits = if half.is_some() || is_mix { name.result.bits } else { self.width(Slot::Dst0) };
        let takes_floats = name.source.float.is_some();
        Some(Pass {
            function: self.function,
            sources,
            result: (!inst.is_compare()).then(|| self.result(bits, half)),
            flags: inst[if inst.is_compare() { Slot::Dst0 } else { Slot::Dst1 }],
            result_format: if half.is_some() || is_mix { name.result.float } else { format_of(inst.ty(Slot::Dst0)) },
            result_signed: name.result.signed,
            bits,
            source_bits: self.width(Slot::Src0),
            signed: if takes_floats || is_dot { name.result.signed } else { name.source.signed },
            from: if is_mix { F32 } else { name.source.float.unwrap_or(F32) },
            variant: self.variant,
        })
    }

    fn width(&self, slot: Slot) -> u32 {
        if self.inst.ty(slot).is_half() || self.inst.ty(slot) == Type::K16 {
            16
        } else {
            32 * u32::from(self.inst.dwords(slot, self.isa))
        }
        .min(64)
    }

    /// The source in `slot`, under the modifiers of position `role`.
    fn source(&self, slot: Slot, role: Slot, half: Option<bool>) -> Option<Source> {
        let (inst, name) = (self.inst, self.name);
        let mut ty = inst.ty(slot);
        if ty == Type::None {
            return None;
        }
        let is_dot = name.stem.starts_with("dot");
        let high = inst.has_on(Modifier::OP_SEL, slot);
        let (mut negates, mut absolute) = (inst.has_on(Modifier::NEG, role), inst.has_on(Modifier::ABS, role));
        let (mut shift, mut bits, mut format) = (0, self.width(slot), format_of(ty));
        let widens = ty == Type::Mix && inst.has_on(Modifier::OP_SEL_HI, slot);
        if let Some(upper) = half {
            let takes_high =
                if upper { inst.op.format() == Encoding::Vop || inst.has_on(Modifier::OP_SEL_HI, slot) } else { high };
            (bits, format) = (name.source.bits, name.source.float);
            shift = if takes_high { bits } else { 0 };
            (negates, absolute) = (if upper { inst.has_on(Modifier::NEG_HI, role) } else { negates }, false);
        } else if widens || ty.is_half() {
            (shift, bits) = (if high { 16 } else { 0 }, 16);
            if widens {
                (ty, format) = (Type::F16, None);
            }
        } else if name.source.bits == 24 && role != Slot::Src2 {
            bits = 24;
        }

        let signed = name.source.signed || is_dot && name.result.signed;
        let sign = 1 << (bits - 1);
        let (mut keep, mut flip) = (if signed { !0 } else { u64::MAX >> (64 - bits) }, 0);
        if is_dot && role != Slot::Src2 && inst.op.format() == Encoding::Vop3p {
            // On integers, `neg` says which factors are signed.
            flip = if name.source.float.is_some() { u64::from(negates) << 15 | u64::from(absolute) << 31 } else { 0 };
        } else {
            keep &= if absolute { !sign } else { !0 };
            flip |= if negates { sign } else { 0 };
        }
        let mut sign_extends = signed;
        if inst.form == Form::Sdwa && matches!(slot, Slot::Src0 | Slot::Src1) {
            let selected_bits;
            (shift, selected_bits) =
                selected(inst.get(if slot == Slot::Src0 { Modifier::SRC0_SEL } else { Modifier::SRC1_SEL }));
            if selected_bits < bits {
                (bits, sign_extends) = (selected_bits, inst.has_on(Modifier::SEXT, slot));
            }
        }
        let keeps_subnormals = matches!(name.stem, "class" | "div_fmas");
        Some(Source {
            field: Field { operand: inst[slot], dwords: inst.dwords(slot, self.isa).min(2), shift, bits },
            // A literal has a high half for `op_sel` to take.
            ty: if inst[slot] == Operand::LITERAL && ty.is_half() { Type::B32 } else { ty },
            literal: inst.imm,
            sign_extends,
            keep,
            flip,
            flushes: format.filter(|_| !keeps_subnormals),
            widens,
        })
    }

    fn result(&self, bits: u32, half: Option<bool>) -> (Field, Rest) {
        let inst = self.inst;
        let field = |shift: u32, bits: u32| Field {
            operand: inst[Slot::Dst0].offset(shift as u16 / 32),
            dwords: bits.div_ceil(32) as u16,
            shift: shift % 32,
            bits,
        };
        if inst.form == Form::Sdwa && bits <= 32 {
            let (shift, selected_bits) = selected(inst.get(Modifier::DST_SEL));
            let rest = [Rest::Zero, Rest::Sign, Rest::Kept, Rest::Kept][inst.get(Modifier::DST_UNUSED) as usize];
            return (field(shift, selected_bits), rest);
        }
        let high =
            half.unwrap_or(bits == 16 && (inst.op == Op::VFmaMixhiF16 || inst.has_on(Modifier::OP_SEL, Slot::Dst0)));
        // CDNA clears the high half in the instructions that it inherits from before `op_sel`.
        let is_old = self.name.stem.ends_with("legacy")
            || self.isa.has_form(inst.op, Form::Plain)
                && inst.op.format() == Encoding::Vop
                && !self.name.stem.starts_with("mac")
                && !self.name.stem.starts_with("mad");
        let clears = half.is_none() && !high && self.isa.generation.is_cdna() && is_old;
        (field(if high { bits } else { 0 }, bits), if clears { Rest::Zero } else { Rest::Kept })
    }
}
