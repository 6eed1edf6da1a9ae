//! Adds instructions, bringing their operands within what each encoding allows.

use lanec_amd_isa::{self as isa, Form, Format, Generation, Modifier, Op as Isa, Operand, Slot, Type as Kind};
use smallvec::SmallVec;

use super::Selector;
use super::values::{Dword, Dwords, ZERO};
use crate::encoding::{exchanged, has_short_form};
use crate::mir::{Arg, Bank, Flags, Inst, Opcode};

/// An operand of a vector instruction, with its modifiers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    pub dwords: Dwords,
    pub negate: bool,
    pub absolute: bool,
    /// A 16-bit operand is the upper half of its register. For a pair, whether each lane is taken from the other half.
    pub other_half: [bool; 2],
    /// For a mixed-precision operand, that it is a `half`.
    pub is_half: bool,
}

impl From<Dword> for Source {
    #[inline]
    fn from(dword: Dword) -> Self {
        Dwords::from_buf_and_len([dword; 2], 1).into()
    }
}

impl From<Dwords> for Source {
    #[inline]
    fn from(dwords: Dwords) -> Self {
        Self { dwords, ..Self::default() }
    }
}

impl From<&[Dword]> for Source {
    fn from(dwords: &[Dword]) -> Self {
        Dwords::from_slice(dwords).into()
    }
}

impl Source {
    #[must_use]
    pub fn negated(&self) -> Self {
        Self { negate: !self.negate, ..self.clone() }
    }

    fn has_modifiers(&self) -> bool {
        self.negate || self.absolute || self.other_half[0]
    }
}

/// The bits of an operand that is all constant.
fn constant_bits(dwords: &[Dword]) -> Option<u64> {
    let word = |dword: &Dword| match *dword {
        Dword::Constant(bits) => Some(u64::from(bits)),
        Dword::Undefined => Some(0),
        _ => None,
    };
    dwords
        .iter()
        .rev()
        .try_fold(0, |bits, dword| Some(bits << 32 | word(dword)?))
        .filter(|_| matches!(dwords.len(), 1 | 2))
}

/// The inline constant for an operand, if there is one.
pub(crate) fn inline(dwords: &[Dword], kind: Kind) -> Option<Operand> {
    let bits = constant_bits(dwords)?;
    match kind {
        Kind::PackedF32 if dwords.get(1) == Some(&Dword::Undefined) => Operand::inline(bits, Kind::F32),
        // What the upper lane of a packed operand gets from an inline constant differs between generations.
        Kind::PackedB16 | Kind::PackedF16 | Kind::PackedBf16 | Kind::PackedF32 | Kind::Mix => {
            Operand::integer(0).filter(|_| bits == 0)
        }
        Kind::Mask if dwords.len() == 1 => Operand::inline(bits, Kind::B32),
        _ => Operand::inline(bits, kind),
    }
}

impl Selector<'_> {
    /// A machine instruction at the current origin, with modifiers that change nothing.
    #[inline]
    pub fn inst(&self, op: Isa, form: Form) -> Inst {
        let mut inst = Inst::new(Opcode::Machine(op), form, self.origin);
        inst.modifiers = isa::Inst::new(op, form).modifiers;
        inst
    }

    /// Adds an instruction whose operands are already fit for it. A constant must be inline, or in `inst.imm`.
    #[inline]
    pub fn push(&mut self, inst: Inst, slots: [&[Dword]; 6]) {
        let mut args = SmallVec::<[Arg; 16]>::new();
        let mut ends = [0; 7];
        for (position, dwords) in slots.into_iter().enumerate() {
            args.extend(dwords.iter().map(|&dword| match dword {
                Dword::Temp(temp) => temp.into(),
                Dword::Fixed(operand) => Arg::fixed(operand),
                Dword::Constant(bits) => {
                    Arg::fixed(Operand::inline(bits.into(), Kind::B32).unwrap_or(Operand::LITERAL))
                }
                Dword::Undefined => Arg::UNDEFINED,
            }));
            ends[position + 1] = args.len();
        }
        let inst = self.mir.with_operands(inst, [0, 1, 2, 3, 4, 5].map(|slot| &args[ends[slot]..ends[slot + 1]]));
        self.mir.blocks[self.current].insts.push(inst);
    }

    /// The instruction that was added last.
    pub fn last(&mut self) -> &mut Inst {
        let insts = &mut self.mir.blocks[self.current].insts;
        let last = insts.len() - 1;
        &mut insts[last]
    }

    /// Fresh registers for a destination.
    fn destination(&mut self, op: Isa, slot: Slot) -> Dwords {
        let kind = op.info().types[slot as usize];
        let is_scalar = !op.format().is_vector_alu() || matches!(kind, Kind::Mask | Kind::S32);
        let count = if kind == Kind::None { 0 } else { isa::Inst::new(op, Form::Plain).dwords(slot, self.isa) };
        self.temps(if is_scalar { Bank::Scalar } else { Bank::Vector }, count.into())
    }

    /// Brings scalar operands within the encoding: no VGPR, and one literal at most.
    pub fn scalar_operands(&mut self, op: Isa, sources: &[&[Dword]]) -> (Inst, [Dwords; 2]) {
        let (mut inst, mut has_literal) = (self.inst(op, Form::Plain), false);
        let mut operands = [Dwords::new(), Dwords::new()];
        for ((operand, &source), kind) in operands.iter_mut().zip(sources).zip(&op.info().types[2..]) {
            *operand = match (inline(source, *kind), source) {
                (Some(constant), _) => Dwords::from_slice(&[Dword::Fixed(constant)]),
                (_, &[Dword::Constant(bits)]) if !has_literal || inst.imm == bits => {
                    (has_literal, inst.imm) = (true, bits);
                    Dwords::from_slice(&[Dword::Fixed(Operand::LITERAL)])
                }
                _ => self.all_in_scalar(source),
            };
        }
        (inst, operands)
    }

    /// A scalar instruction with operands of any width.
    pub fn salu(&mut self, op: Isa, sources: &[&[Dword]]) -> Dwords {
        let prepared = self.scalar_operands(op, sources);
        self.push_scalar(prepared, Flags::empty())
    }

    /// Adds what [`scalar_operands`](Self::scalar_operands) prepared. Nothing can come between two of these, so the
    /// second may read the SCC of the first.
    pub fn push_scalar(&mut self, (mut inst, [first, second]): (Inst, [Dwords; 2]), flags: Flags) -> Dwords {
        let result = inst.op().map(|op| self.destination(op, Slot::Dst0)).unwrap_or_default();
        inst.flags |= flags;
        self.push(inst, [&result, &[], &first, &second, &[], &[]]);
        result
    }

    /// A scalar instruction on single dwords.
    #[inline]
    pub fn s(&mut self, op: Isa, sources: &[Dword]) -> Dword {
        let sources: SmallVec<[&[Dword]; 2]> = sources.iter().map(std::slice::from_ref).collect();
        self.salu(op, &sources)[0]
    }

    /// Of two instructions, the one for this wave's masks.
    #[inline]
    pub fn for_masks(&self, wave32: Isa, wave64: Isa) -> Isa {
        if self.isa.wave64 { wave64 } else { wave32 }
    }

    /// An instruction that has only an immediate, or nothing, and is there for its effect.
    pub fn control(&mut self, op: Isa, immediate: u32, flags: Flags) {
        let mut inst = self.inst(op, Form::Plain);
        (inst.flags, inst.modifiers) = (flags | Flags::HAS_EFFECTS, inst.modifiers | immediate);
        self.push(inst, [&[]; 6]);
    }

    /// A vector instruction on single dwords.
    #[inline]
    pub fn v(&mut self, op: Isa, sources: &[Dword]) -> Dword {
        let mut sources: SmallVec<[Source; 3]> = sources.iter().map(|&dword| dword.into()).collect();
        self.valu(op, &mut sources)[0]
    }

    /// A vector instruction with one result.
    #[inline]
    pub fn valu(&mut self, op: Isa, sources: &mut [Source]) -> Dwords {
        self.valu_with_mask(op, sources).0
    }

    /// A vector instruction, with its result and the carry or other mask that it yields besides.
    pub fn valu_with_mask(&mut self, mut op: Isa, sources: &mut [Source]) -> (Dwords, Dwords) {
        let (generation, has_short_form) = (self.isa.generation, has_short_form(self.isa, op));
        let kinds = op.info().types;
        let form = match op.format() {
            Format::Vop if op == Isa::VReadfirstlaneB32 => Form::Plain,
            Format::Vop
                if has_short_form
                    && generation < Generation::Gfx11
                    && sources.iter().any(|source| source.other_half[0]) =>
            {
                Form::Sdwa
            }
            Format::Vop => Form::Long,
            _ => Form::Plain,
        };
        let is_literal = |source: &Source, kind| {
            source.dwords.len() == 1
                && constant_bits(&source.dwords).is_some()
                && inline(&source.dwords, kind).is_none()
        };

        // Before gfx10 only the first operand of a short form can be a literal, and the second must be a VGPR.
        let mut inst = self.inst(op, form);
        // llvm-mc takes no 32-bit literal for a mixed-precision operand.
        let mut takes_literal = !generation.is_cdna() && form != Form::Sdwa && kinds[2] != Kind::Mix;
        if generation.is_cdna()
            && has_short_form
            && !kinds.contains(&Kind::Mask)
            && !sources.iter().any(Source::has_modifiers)
        {
            if let Some(other) = exchanged(op).filter(|_| is_literal(&sources[1], kinds[3])) {
                op = other;
                sources.swap(0, 1);
            }
            if is_literal(&sources[0], kinds[2]) {
                (inst, takes_literal) = (self.inst(op, Form::Plain), true);
            }
        }

        // Scalar operands share one path into the vector unit. A mask has no other way, so it goes first.
        let is_wide_shift = matches!(op, Isa::VLshlrevB64 | Isa::VLshrrevB64 | Isa::VAshrrevI64);
        let mut room = if is_wide_shift { 1 } else { self.isa.constant_bus_limit() };
        room -= usize::from(kinds[2..].contains(&Kind::Mask) || matches!(op, Isa::VDivFmasF32 | Isa::VDivFmasF64));
        let mut operands: [Dwords; 4] = Default::default();
        for (position, source) in sources.iter().enumerate() {
            let (kind, dwords) = (kinds[2 + position], &source.dwords);
            let is_temp = |dword: &Dword| matches!(dword, Dword::Temp(_) | Dword::Undefined);
            operands[position] = if kind == Kind::Mask || position == 3 {
                self.all_in_scalar(dwords)
            } else if let Some(constant) = inline(dwords, kind) {
                Dwords::from_slice(&[Dword::Fixed(constant)])
            } else if let Some(same) = sources[..position].iter().position(|other| other.dwords == *dwords) {
                operands[same].clone()
            } else if room == 0 || dwords.iter().any(|&dword| self.is_vector(dword)) {
                self.all_in_vector(dwords)
            } else {
                room -= 1;
                let literal = match dwords[..] {
                    [Dword::Constant(bits)] => Some(bits),
                    [ZERO, Dword::Constant(bits)] if kind == Kind::F64 => Some(bits),
                    _ => None,
                };
                match literal.filter(|_| std::mem::take(&mut takes_literal)) {
                    Some(bits) => {
                        inst.imm = bits;
                        Dwords::from_slice(&[Dword::Fixed(Operand::LITERAL)])
                    }
                    None if dwords.iter().all(is_temp) && dwords.len() == 1 => dwords.clone(),
                    None => self.all_in_scalar(dwords),
                }
            };
        }

        let mut modifiers = isa::Inst { modifiers: inst.modifiers, ..isa::Inst::new(op, inst.form) };
        if sources.iter().any(|source| source.has_modifiers() || source.other_half[1] || source.is_half) {
            set_modifiers(&mut modifiers, sources);
        }
        inst.modifiers = modifiers.modifiers;
        inst.flags.set(Flags::READS_VCC, sources.len() == 4);
        let results = (self.destination(op, Slot::Dst0), self.destination(op, Slot::Dst1));
        self.push(inst, [&results.0, &results.1, &operands[0], &operands[1], &operands[2], &operands[3]]);
        results
    }

    /// Sets a modifier of the instruction that was added last.
    pub fn modify(&mut self, modifier: Modifier, value: u32) {
        let last = self.last();
        last.modifiers = with_modifier(last.modifiers, modifier, value);
    }
}

/// Modifier bits with one field set.
pub(crate) fn with_modifier(modifiers: u32, modifier: Modifier, value: u32) -> u32 {
    let mut inst = isa::Inst { modifiers, ..isa::Inst::new(Isa::SNop, Form::Plain) };
    inst.set(modifier, value);
    inst.modifiers
}

fn set_modifiers(inst: &mut isa::Inst, sources: &[Source]) {
    let bits =
        |pick: fn(&Source) -> bool| sources.iter().rev().fold(0, |bits, source| bits << 1 | u32::from(pick(source)));
    let is_mixed = inst.op.info().types[2] == Kind::Mix;
    inst.set(Modifier::NEG, bits(|source| source.negate));
    if inst.op.format() == Format::Vop3p && !is_mixed {
        inst.set(Modifier::NEG_HI, bits(|source| source.negate));
        inst.set(Modifier::OP_SEL_HI, 7 & !bits(|source| source.other_half[1]));
    } else {
        inst.set(Modifier::ABS, bits(|source| source.absolute));
    }
    if is_mixed {
        inst.set(Modifier::OP_SEL_HI, bits(|source| source.is_half));
    }
    if inst.form == Form::Sdwa {
        for (source, selector) in sources.iter().zip([Modifier::SRC0_SEL, Modifier::SRC1_SEL]) {
            inst.set(selector, if source.other_half[0] { 5 } else { 6 });
        }
    } else {
        inst.set(Modifier::OP_SEL, bits(|source| source.other_half[0]));
    }
}
