//! One way to print an intrinsic: a signature and a template, with every choice filled in.
//!
//! A signature is `results = operands`, each a letter and a type: `d:f32`, or `d:f32*4` for a run of four, where the
//! count may be a product and a quotient (`*16*8/32`). A template is PTX in which `$d` stands for that run.

use std::ops::Range;

use lanec_ir::{AddressSpace, Type};
use smallvec::SmallVec;

use super::requirements;
use crate::operand::{Class, Operand};
use crate::target::Requirement;
use crate::text::{Text, put};

/// What an operand must be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// Anything in a register of this size.
    Bits(Class),
    /// The same, where PTX takes no constant in its place.
    Register(Class),
    Exactly(Type),
    /// This type, or an integer of its size, as older versions of LLVM pass 16-bit floats.
    Packed(Type, Type),
    Pointer(Option<AddressSpace>),
    /// Any constant, or this one.
    Immediate(Option<u64>),
}

impl Slot {
    fn new(word: &str) -> Self {
        match word {
            "pred" => Self::Register(Class::Predicate),
            "b16" | "s16" | "u16" => Self::Register(Class::B16),
            "register32" => Self::Register(Class::B32),
            "register64" => Self::Register(Class::B64),
            "b32" | "tf32" => Self::Bits(Class::B32),
            "b64" => Self::Bits(Class::B64),
            "s32" | "u32" => Self::Exactly(Type::I32),
            "s64" | "u64" => Self::Exactly(Type::I64),
            "f32" => Self::Exactly(Type::F32),
            "f64" => Self::Exactly(Type::F64),
            "f16" => Self::Packed(Type::F16, Type::I16),
            "bf16" => Self::Packed(Type::BF16, Type::I16),
            "f16x2" => Self::Packed(Type::F16.vector(2), Type::I32),
            "bf16x2" => Self::Packed(Type::BF16.vector(2), Type::I32),
            "pointer" => Self::Pointer(None),
            "generic" => Self::Pointer(Some(AddressSpace::GENERIC)),
            "global" => Self::Pointer(Some(AddressSpace::GLOBAL)),
            "shared" => Self::Pointer(Some(AddressSpace::SHARED)),
            "const" => Self::Pointer(Some(AddressSpace::CONSTANT)),
            "local" => Self::Pointer(Some(AddressSpace::PRIVATE)),
            "tensor" => Self::Pointer(Some(AddressSpace::TENSOR)),
            "param" => Self::Pointer(Some(AddressSpace::PARAM)),
            _ => {
                debug_assert!(word == "imm" || word.parse::<u64>().is_ok(), "`{word}` is not a type");
                Self::Immediate(word.parse().ok())
            }
        }
    }

    #[inline]
    fn admits(self, operand: Operand) -> bool {
        match self {
            Self::Bits(class) | Self::Register(class) => operand.class == class,
            Self::Exactly(ty) => operand.ty == ty,
            Self::Packed(float, integer) => operand.ty == float || operand.ty == integer,
            Self::Pointer(space) => {
                operand.ty.is_pointer() && space.is_none_or(|space| operand.ty.address_space() == space)
            }
            Self::Immediate(wanted) => {
                operand.as_constant().is_some_and(|found| wanted.is_none_or(|wanted| found == wanted))
            }
        }
    }

    /// Whether PTX takes a constant for such an operand, when it stands by itself.
    fn takes_constants(self) -> bool {
        matches!(self, Self::Exactly(_) | Self::Bits(_) | Self::Immediate(_))
    }
}

/// Some text, then a run of operands.
struct Piece {
    text: Range<usize>,
    operands: Range<usize>,
}

pub struct Form {
    signature: String,
    template: String,
    pieces: SmallVec<[Piece; 6]>,
    /// The results, then the operands.
    slots: SmallVec<[Slot; 6]>,
    result_count: usize,
    /// The positions at which PTX insists on a register.
    in_registers: SmallVec<[usize; 4]>,
    pub requirements: SmallVec<[Requirement; 2]>,
}

impl Form {
    pub fn new(signature: &str, template: &str) -> Self {
        let (mut slots, mut result_count, mut runs) = (SmallVec::<[Slot; 6]>::new(), 0, [(0, 0); 26]);
        for word in signature.split_ascii_whitespace() {
            let Some((letter, ty)) = word.split_once(':') else {
                result_count = slots.len();
                continue;
            };
            let (product, divisors) = ty.split_once('/').unwrap_or((ty, "1"));
            let (ty, factors) = product.split_once('*').unwrap_or((product, "1"));
            let multiply = |list: &str| list.split(['*', '/']).flat_map(str::parse::<usize>).product::<usize>();
            let start = slots.len();
            slots.extend(std::iter::repeat_n(Slot::new(ty), multiply(factors) / multiply(divisors)));
            runs[usize::from(letter.as_bytes()[0] - b'a')] = (start, slots.len());
        }
        let (mut pieces, mut in_registers, mut from) = (SmallVec::new(), SmallVec::new(), 0);
        for (at, _) in template.match_indices('$') {
            let (start, end) = runs[usize::from(template.as_bytes()[at + 1] - b'a')];
            debug_assert!(end > 0, "`{template}` uses what `{signature}` lacks");
            let statement = template[..at].rsplit(';').next().unwrap_or_default();
            let is_enclosed = statement.matches(['{', '[']).count() > statement.matches(['}', ']']).count();
            in_registers.extend((start..end).filter(|&position| is_enclosed || !slots[position].takes_constants()));
            pieces.push(Piece { text: from..at, operands: start..end });
            from = at + 2;
        }
        pieces.push(Piece { text: from..template.len(), operands: 0..0 });
        in_registers.sort_unstable();
        in_registers.dedup();
        let requirements = requirements::of(template).collect();
        Self {
            signature: signature.into(),
            template: template.into(),
            pieces,
            slots,
            result_count,
            in_registers,
            requirements,
        }
    }

    #[inline]
    pub fn fits(&self, results: &[Operand], args: &[Operand]) -> bool {
        (results.len(), results.len() + args.len()) == (self.result_count, self.slots.len())
            && self.slots.iter().zip(results.iter().chain(args)).all(|(slot, &operand)| slot.admits(operand))
    }

    /// The signature, for a person.
    pub fn describe(&self) -> String {
        let (results, args) = self.signature.split_once('=').unwrap_or(("", &self.signature));
        let list = |runs: &str| runs.split_ascii_whitespace().map(|run| &run[2..]).collect::<Vec<_>>().join(", ");
        format!("({}) and yields ({})", list(args), list(results))
    }

    pub fn write(&self, out: &mut String, results: &[Operand], args: &[Operand]) {
        let operand =
            |position: usize| results.get(position).copied().unwrap_or_else(|| args[position - results.len()]);
        let moved: SmallVec<[usize; 4]> =
            self.in_registers.iter().copied().filter(|&position| operand(position).as_constant().is_some()).collect();
        let is_scoped = !moved.is_empty() || self.template.starts_with(".reg");
        put!(out, if is_scoped { "\t{ " } else { "\t" });
        for &position in &moved {
            let (constant, size) = (operand(position), operand(position).class.untyped());
            put!(out, ".reg ", size, " %k", position, "; mov", size, " %k", position, ", ", constant, "; ");
        }
        for piece in &self.pieces {
            put!(out, self.template[piece.text.clone()]);
            for position in piece.operands.clone() {
                if position != piece.operands.start {
                    put!(out, ", ");
                }
                if moved.contains(&position) { put!(out, "%k", position) } else { operand(position).put(out) }
            }
        }
        put!(out, if is_scoped { "; }\n" } else { ";\n" });
    }
}
