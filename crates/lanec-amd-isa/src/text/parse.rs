//! The text of one instruction to an [`Inst`].

use super::immediate;
use super::syntax::{self, Suffix, argument, integer};
use crate::operand::{FIRST_FLOAT, INLINE_FLOATS};
use crate::{Form, Format, Inst, Isa, Modifier, Op, Operand, Slot, Type};

/// An instruction, and what its branch distance or literal is to be worked out from.
pub(super) struct Parsed<'a> {
    pub inst: Inst,
    pub expression: Option<&'a str>,
}

/// Splits at commas and spaces that are outside brackets and quotes.
fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    let (mut depth, mut quoted) = (0, false);
    let separator = move |character: char| {
        quoted ^= character == '"';
        depth += i32::from(!quoted)
            * (i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']')));
        depth == 0 && !quoted && matches!(character, ',' | ' ' | '\t')
    };
    text.split(separator).filter(|word| !word.is_empty())
}

/// The numbers of `[1,2,3]`.
fn list(text: &str) -> Option<Vec<u32>> {
    text.strip_prefix('[')?.strip_suffix(']')?.split(',').map(|entry| entry.trim().parse().ok()).collect()
}

/// A list of `count` lane numbers, packed `width` bits each.
fn lanes(text: &str, count: usize, width: u32) -> Option<u32> {
    let lanes = list(text).filter(|lanes| lanes.len() == count && lanes.iter().all(|lane| lane >> width == 0))?;
    Some(lanes.iter().rev().fold(0, |bits, lane| bits << width | lane))
}

fn set_checked(inst: &mut Inst, modifier: Modifier, value: i64) -> Option<()> {
    (value >> modifier.width == 0).then(|| inst.set(modifier, value as u32))
}

fn set_on(inst: &mut Inst, modifier: Modifier, slot: Slot) {
    inst.set(modifier, inst.get(modifier) | slot.bit());
}

impl Isa {
    /// The instruction that `mnemonic` names, and the forms to try for it, shortest first.
    pub(super) fn parse_mnemonic(self, mnemonic: &str, rest: &str) -> Option<(Op, &'static [Form])> {
        if let Some(name) = mnemonic.strip_prefix("v_dual") {
            return Some((Op::from_spelling(self.generation, &format!("v{name}"))?, &[Form::Dual]));
        }
        let mut suffixed = syntax::FORM_SUFFIXES
            .iter()
            .filter_map(|(suffix, form)| Some((mnemonic.strip_suffix(suffix)?, Some(*form))));
        let (name, form) = suffixed.next().unwrap_or((mnemonic, None));
        let short_for = || {
            Op::from_spelling(
                self.generation,
                &format!("{}_b32", Some(name).filter(|name| name.starts_with("v_accvgpr"))?),
            )
        };
        let op = Op::from_spelling(self.generation, name).or_else(short_for)?;
        let dpp8 = rest.contains("dpp8:");
        let forms: &[Form] = match (op.format(), form) {
            (Format::Vop, Some(Form::Long)) => &[Form::Long],
            (Format::Vop, Some(Form::LongDpp)) if dpp8 => &[Form::LongDpp8],
            (Format::Vop, Some(Form::LongDpp)) => &[Form::LongDpp],
            (_, Some(Form::Sdwa)) => &[Form::Sdwa],
            (_, Some(Form::Plain)) => &[Form::Plain],
            _ if dpp8 => &[Form::Dpp8, Form::LongDpp8],
            _ if ["quad_perm", " row_", " wave_"].iter().any(|control| rest.contains(control)) => {
                &[Form::Dpp, Form::LongDpp]
            }
            (Format::Vop, _) if rest.contains("src0_sel") || rest.contains("src1_sel") || rest.contains("dst_sel") => {
                &[Form::Sdwa]
            }
            (Format::Vop, _) => &[Form::Plain, Form::Long],
            _ => &[Form::Plain],
        };
        Some((op, forms))
    }

    /// Reads the operands and suffixes of an instruction.
    pub(super) fn parse_operands(self, op: Op, form: Form, text: &str) -> Result<Parsed<'_>, String> {
        let mut parsed = Parsed { inst: Inst::new(op, form), expression: None };
        let inst = &mut parsed.inst;
        if op.format() == Format::Sopp && inst.ty(Slot::Src0) != Type::None {
            // Such an operand may have spaces in it.
            return self.parse_operand(&mut parsed, Slot::Src0, text).map(|_| parsed);
        }
        // Memory flags decide which operands there are.
        if op.format().is_vector_memory() {
            for word in words(text) {
                self.parse_suffix(inst, word);
            }
        }
        let mut words = words(text);
        let mut widths = [None; 6];
        for slot in Slot::ALL {
            inst[slot] = self.implied(inst, slot).filter(|_| !inst.ty(slot).is_literal()).unwrap_or(Operand::NONE);
        }
        if inst.op.info().exec && inst.is_compare() && !self.generation.is_cdna() {
            inst[Slot::Dst0] = Operand::EXEC;
        }
        for slot in syntax::written_slots(self, inst) {
            widths[slot as usize] =
                self.parse_operand(&mut parsed, slot, words.next().ok_or("an operand is missing")?)?;
        }
        let inst = &mut parsed.inst;
        for word in words {
            self.parse_suffix(inst, word).ok_or_else(|| format!("`{word}` does not belong here"))?;
        }
        if op.format() == Format::Buffer && op.is_atomic() && inst.has(Modifier::GLC) {
            inst[Slot::Dst0] = inst[Slot::Src1];
        }
        for slot in Slot::ALL {
            let needed = inst.dwords(slot, self);
            if let Some(width) = widths[slot as usize].filter(|&width| width != needed) {
                return Err(format!("an operand has {width} registers where it needs {needed}"));
            }
        }
        Ok(parsed)
    }

    /// Returns how many registers the text names, if it names some.
    fn parse_operand<'a>(self, parsed: &mut Parsed<'a>, slot: Slot, whole: &'a str) -> Result<Option<u16>, String> {
        let inst = &mut parsed.inst;
        let ty = inst.ty(slot);
        let bad = || format!("`{whole}` is not a valid operand");
        if ty.is_immediate() || ty == Type::Index {
            match immediate::parse(self, ty, whole) {
                Some(code) if ty == Type::Index => inst[slot] = Operand(code as u16),
                Some(bits) => inst.set(Modifier::IMM16, bits),
                None if ty == Type::Label => parsed.expression = Some(whole),
                None => return Err(bad()),
            }
            return Ok(None);
        }
        if let (Format::Smem, Type::Soffset, Some(offset)) = (inst.op.format(), ty, integer(whole)) {
            inst.imm = i32::try_from(offset).map_err(|_| bad())? as u32;
            return Ok(None);
        }

        let mut text = whole;
        if syntax::has_operand_modifiers(inst) && slot != Slot::Dst0 {
            let negated = text.strip_prefix('-').filter(|rest| !rest.starts_with(|first: char| first.is_ascii_digit()));
            if let Some(inner) = negated.or_else(|| argument(text, "neg")) {
                set_on(inst, Modifier::NEG, slot);
                text = inner;
            }
            if let Some(inner) =
                text.strip_prefix('|').and_then(|rest| rest.strip_suffix('|')).or_else(|| argument(text, "abs"))
            {
                set_on(inst, Modifier::ABS, slot);
                text = inner;
            }
            if let Some(inner) = argument(text, "sext").filter(|_| inst.form == Form::Sdwa) {
                set_on(inst, Modifier::SEXT, slot);
                text = inner;
            }
        }
        if let Some((register, half @ ("l" | "h"))) = text.rsplit_once('.').filter(|_| self.has_half_registers()) {
            if half == "h" {
                set_on(inst, Modifier::OP_SEL, slot);
            }
            text = register;
        }
        if let Some((operand, width)) = self.parse_register(text) {
            inst[slot] =
                if operand == Operand::NULL && inst.op.format() == Format::Smem { Operand::NONE } else { operand };
            return Ok(width);
        }

        let forced = argument(text, "lit");
        let known = constant(forced.unwrap_or(text), ty);
        if parsed.expression.is_some() && known.is_none_or(|(inline, _)| inline.is_none())
            || known.is_none() && inst.has_literal()
        {
            return Err("an instruction can have only one literal".to_owned());
        }
        let (inline, literal) = known.unwrap_or_else(|| {
            parsed.expression = Some(text);
            (None, Some(0))
        });
        match inline.filter(|_| forced.is_none() && !ty.is_literal()) {
            Some(operand) => inst[slot] = operand,
            None => {
                let literal = literal.ok_or_else(|| format!("`{whole}` does not fit in a literal"))?;
                if inst.has_literal() && inst.imm != literal {
                    return Err("an instruction can have only one literal".to_owned());
                }
                (inst[slot], inst.imm) = (Operand::LITERAL, literal);
            }
        }
        Ok(None)
    }

    fn parse_register(self, text: &str) -> Option<(Operand, Option<u16>)> {
        if let Some(&(_, operand)) = syntax::NAMED_OPERANDS.iter().find(|named| named.0 == text) {
            return Some((operand, (operand == Operand::M0).then_some(1)));
        }
        let pair = syntax::named_pairs(self).iter().find_map(|&(name, pair)| match text.strip_prefix(name)? {
            "" => Some((pair, Some(2))),
            "_lo" => Some((pair, Some(1))),
            "_hi" => Some((pair.offset(1), Some(1))),
            _ => None,
        });
        pair.or_else(|| {
            syntax::register_files(self).into_iter().find_map(|(prefix, base, count)| {
                let numbers = text.strip_prefix(prefix)?;
                let numbers = numbers.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(numbers);
                let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
                let (first, last): (u16, u16) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
                (first <= last && last < count).then(|| (Operand(base + first), Some(last - first + 1)))
            })
        })
    }

    fn parse_suffix(self, inst: &mut Inst, word: &str) -> Option<()> {
        let (key, value) = word.split_once(':').unwrap_or((word, ""));
        let number = integer(value);
        syntax::suffixes(self, inst).find_map(|suffix| match suffix {
            Suffix::Flag(name, modifier) if name == word => set_checked(inst, modifier, 1),
            // `bound_ctrl:0` is an old spelling of `bound_ctrl:1`.
            Suffix::Number("bound_ctrl", modifier) if key == "bound_ctrl" => {
                set_checked(inst, modifier, number?.max(1))
            }
            Suffix::Number(name, modifier) | Suffix::Mask(name, modifier) if name == key => {
                set_checked(inst, modifier, number?)
            }
            Suffix::Named(name, modifier, values) if name == key => {
                set_checked(inst, modifier, values.iter().position(|&known| known == value)? as i64)
            }
            Suffix::List(name, modifier) if name == key => {
                let (slots, entries) = (syntax::listed_slots(inst), list(value)?);
                let listed = slots.iter().map(|slot| slot.bit()).sum::<u32>();
                let set = slots.iter().zip(&entries).map(|(slot, &entry)| slot.bit() * entry.min(1)).sum::<u32>();
                let kept = if modifier == Modifier::OP_SEL { !0 } else { !listed };
                (entries.len() <= 4).then(|| inst.set(modifier, inst.get(modifier) & kept | set))
            }
            Suffix::Offset if key == "offset" && inst.op == Op::DsSwizzleB32 && number.is_none() => {
                immediate::parse_swizzle(value).map(|pattern| inst.imm = pattern)
            }
            Suffix::Offset if key == "offset" => i32::try_from(number?).ok().map(|offset| inst.imm = offset as u32),
            Suffix::TwoOffsets => {
                let shift = 8 * ["offset0", "offset1"].iter().position(|&name| name == key)?;
                u8::try_from(number?).ok().map(|offset| inst.imm |= u32::from(offset) << shift)
            }
            Suffix::Omod => {
                set_checked(inst, Modifier::OMOD, syntax::OMODS.iter().position(|&omod| omod == word)? as i64)
            }
            Suffix::DppControl if key == "quad_perm" => lanes(value, 4, 2).map(|control| inst.imm = control),
            Suffix::DppControl => {
                let number = if value.is_empty() { 0 } else { u32::try_from(number?).ok()? };
                let control =
                    syntax::DPP_CONTROLS.into_iter().find(|(name, _, range)| *name == key && range.contains(&number));
                control.map(|(_, first, range)| inst.imm = first + number - range.start)
            }
            Suffix::Dpp8 if key == "dpp8" => lanes(value, 8, 3).map(|control| inst.imm = control),
            _ => None,
        })
    }
}

/// A number as an inline constant and as a literal, where it can be each.
fn constant(text: &str, ty: Type) -> Option<(Option<Operand>, Option<u32>)> {
    if let Some(value) = integer(text) {
        let width = ty.constant_bits().min(32);
        let fits = (-1 << (width - 1)..1 << width).contains(&value);
        let literal = fits.then_some(value as u32);
        let high_half = (ty == Type::F64 && value as u32 == 0).then_some((value >> 32) as u32);
        let inline = Operand::inline(value as u64, ty).filter(|_| fits || ty.constant_bits() == 64);
        return Some((inline, literal.or(high_half)));
    }
    let value: f64 = text.parse().ok().filter(|_| text.contains('.'))?;
    let named = INLINE_FLOATS.iter().position(|float| float.2 == (value as f32).to_bits());
    let exact = |&index: &usize| ty != Type::F64 || INLINE_FLOATS[index].3 == value.to_bits();
    let inline = named.filter(exact).map(|index| Operand(FIRST_FLOAT + index as u16));
    let literal = match ty {
        Type::F64 => (value.to_bits() as u32 == 0).then_some((value.to_bits() >> 32) as u32),
        Type::F16 | Type::K16 | Type::PackedF16 => Some(half::f16::from_f64(value).to_bits().into()),
        Type::Bf16 | Type::PackedBf16 => Some(half::bf16::from_f64(value).to_bits().into()),
        _ => (ty.constant_bits() == 32).then_some((value as f32).to_bits()),
    };
    Some((inline.or(Operand::integer(0).filter(|_| value.to_bits() == 0)), literal))
}
