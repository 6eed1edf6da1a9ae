//! Instructions to text.

use super::immediate;
use super::syntax::{self, Suffix, push_hex, push_number};

use crate::operand::{FIRST_FLOAT, INLINE_FLOATS};
use crate::{Decoded, Form, Format, Inst, Isa, Modifier, Operand, Slot, Type};

impl Isa {
    /// The text of `inst`.
    pub fn display(self, inst: &Inst) -> String {
        let mut text = String::new();
        self.print(inst, &mut text);
        text
    }

    /// The text of an instruction or of a VOPD pair.
    pub fn display_decoded(self, decoded: &Decoded) -> String {
        let mut text = self.display(&decoded.inst);
        if let Some(partner) = &decoded.partner {
            text.push_str(" :: ");
            self.print(partner, &mut text);
        }
        text
    }

    /// Appends the text of `inst`. A branch shows its distance, so a caller with labels prints those itself.
    pub fn print(self, inst: &Inst, text: &mut String) {
        self.print_mnemonic(inst, text);
        for (position, slot) in syntax::written_slots(self, inst).enumerate() {
            text.push_str(if position == 0 { " " } else { ", " });
            self.print_modified(inst, slot, text);
        }
        for suffix in syntax::suffixes(self, inst) {
            self.print_suffix(inst, suffix, text);
        }
    }

    /// Appends the name of `dwords` registers from `operand`.
    pub fn print_register(self, operand: Operand, dwords: u16, text: &mut String) {
        let file = syntax::register_files(self)
            .into_iter()
            .find(|&(_, first, count)| (first..first + count).contains(&operand.0));
        if let Some((prefix, first, _)) = file {
            text.push_str(prefix);
            if dwords <= 1 {
                return push_number(text, operand.0 - first);
            }
            for (before, number) in [('[', operand.0 - first), (':', operand.0 - first + dwords - 1)] {
                text.push(before);
                push_number(text, number);
            }
            text.push(']');
        } else if let Some((name, pair)) = syntax::named_pairs(self).iter().find(|(_, pair)| pair.0 == operand.0 & !1) {
            text.extend([
                *name,
                if operand != *pair {
                    "_hi"
                } else if dwords == 1 {
                    "_lo"
                } else {
                    ""
                },
            ]);
        } else if let Some((name, _)) = syntax::NAMED_OPERANDS.iter().find(|named| named.1 == operand) {
            text.push_str(name);
        } else {
            text.push_str("reserved");
            push_number(text, operand.0);
        }
    }

    fn print_mnemonic(self, inst: &Inst, text: &mut String) {
        let spelling = inst.op.spelling(self.generation);
        let has_both_lengths = || self.has_form(inst.op, Form::Long) && self.has_form(inst.op, Form::Plain);
        text.extend(match inst.form {
            Form::Dual => ["v_dual", &spelling[1..]],
            Form::Plain if has_both_lengths() && inst.ty(Slot::Dst0) != Type::None => [spelling, "_e32"],
            Form::Long if has_both_lengths() => [spelling, "_e64"],
            Form::Plain | Form::Long => [spelling, ""],
            Form::Sdwa => [spelling, "_sdwa"],
            Form::Dpp | Form::Dpp8 if inst.op.format() == Format::Vop => [spelling, "_dpp"],
            _ => [spelling, "_e64_dpp"],
        });
    }

    fn print_modified(self, inst: &Inst, slot: Slot, text: &mut String) {
        let has = |modifier| syntax::has_operand_modifiers(inst) && slot != Slot::Dst0 && inst.has_on(modifier, slot);
        let abs = if has(Modifier::ABS) { "|" } else { "" };
        let (open, close) = if inst.form == Form::Sdwa && has(Modifier::SEXT) {
            ("sext(", ")")
        } else if has(Modifier::NEG) && abs.is_empty() && !inst[slot].is_register() {
            ("neg(", ")")
        } else {
            (if has(Modifier::NEG) { "-" } else { "" }, "")
        };
        text.extend([open, abs]);
        self.print_operand(inst, slot, text);
        text.extend([abs, close]);
    }

    fn print_operand(self, inst: &Inst, slot: Slot, text: &mut String) {
        let (operand, ty) = (inst[slot], inst.ty(slot));
        if ty.is_immediate() {
            immediate::print(self, ty, inst.get(Modifier::IMM16), text);
        } else if ty == Type::Index {
            push_number(text, operand.0);
        } else if ty == Type::Soffset && operand == Operand::NONE {
            text.push_str(if (inst.imm as i32) < 0 { "-" } else { "" });
            push_hex(text, (inst.imm as i32).unsigned_abs());
        } else if operand == Operand::LITERAL {
            // An assembler would turn such a value into an inline constant.
            let forced =
                !ty.is_literal() && operand.constant(ty, inst.imm).and_then(|bits| Operand::inline(bits, ty)).is_some();
            text.push_str(if forced { "lit(" } else { "" });
            if ty.constant_bits() == 16 && (inst.imm as i32) < 0 {
                push_number(text, inst.imm as i32)
            } else {
                push_hex(text, inst.imm)
            }
            text.push_str(if forced { ")" } else { "" });
        } else if let Some(value) = operand.as_integer() {
            push_number(text, value);
        } else if let Some(float) = INLINE_FLOATS.get(usize::from(operand.0.wrapping_sub(FIRST_FLOAT))) {
            text.push_str(if ty.constant_bits() == 64 { float.0 } else { &float.0[..float.0.len().min(10)] });
        } else {
            self.print_register(operand, inst.dwords(slot, self), text);
            if operand.is_vgpr() && syntax::names_half(self, inst, slot) {
                text.push_str(if inst.has_on(Modifier::OP_SEL, slot) { ".h" } else { ".l" });
            }
        }
    }

    fn print_suffix(self, inst: &Inst, suffix: Suffix, text: &mut String) {
        let number = |text: &mut String, name, value: i32| {
            if value != 0 {
                text.extend([" ", name, ":"]);
                push_number(text, value);
            }
        };
        let lanes =
            |count: u32, width: u32| (0..count).map(move |lane| inst.imm >> (lane * width) & ((1 << width) - 1));
        match suffix {
            Suffix::Flag(name, modifier) if inst.has(modifier) => text.extend([" ", name]),
            Suffix::Number(name, modifier) => number(text, name, inst.get(modifier) as i32),
            Suffix::Mask(name, modifier) => {
                text.extend([" ", name, ":"]);
                push_hex(text, inst.get(modifier));
            }
            Suffix::Named(name, modifier, values) => {
                text.extend([" ", name, ":", values.get(inst.get(modifier) as usize).unwrap_or(&"reserved")]);
            }
            Suffix::List(name, modifier) => {
                let (slots, plain) = (syntax::listed_slots(inst), Inst::new(inst.op, inst.form));
                let in_operand =
                    |slot| modifier == Modifier::OP_SEL && inst[slot].is_vgpr() && syntax::names_half(self, inst, slot);
                if slots
                    .iter()
                    .any(|&slot| inst.has_on(modifier, slot) != plain.has_on(modifier, slot) && !in_operand(slot))
                {
                    push_list(text, name, slots.iter().map(|&slot| inst.has_on(modifier, slot).into()));
                }
            }
            Suffix::Offset => number(text, "offset", inst.imm as i32),
            Suffix::TwoOffsets => {
                number(text, "offset0", inst.imm as i32 & 0xff);
                number(text, "offset1", inst.imm as i32 >> 8);
            }
            Suffix::Omod if inst.has(Modifier::OMOD) => {
                text.extend([" ", syntax::OMODS[inst.get(Modifier::OMOD) as usize]])
            }
            Suffix::DppControl if inst.imm < 0x100 => push_list(text, "quad_perm", lanes(4, 2)),
            Suffix::DppControl => {
                let mut controls =
                    syntax::DPP_CONTROLS.into_iter().filter(|c| c.0 != "row_share" || !self.generation.is_cdna());
                match controls.find(|(_, first, arguments)| inst.imm.wrapping_sub(*first) < arguments.len() as u32) {
                    Some((name, _, arguments)) if arguments.end == 1 => text.extend([" ", name]),
                    Some((name, first, arguments)) => {
                        text.extend([" ", name, ":"]);
                        push_number(text, inst.imm - first + arguments.start);
                    }
                    None => number(text, "reserved", inst.imm as i32),
                }
            }
            Suffix::Dpp8 => push_list(text, "dpp8", lanes(8, 3)),
            Suffix::Flag(..) | Suffix::Omod => {}
        }
    }
}

fn push_list(text: &mut String, name: &str, values: impl Iterator<Item = u32>) {
    text.extend([" ", name, ":"]);
    for (position, value) in values.enumerate() {
        text.push(if position == 0 { '[' } else { ',' });
        push_number(text, value);
    }
    text.push(']');
}
