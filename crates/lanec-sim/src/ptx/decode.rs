//! Turns an opcode and its operands into an [`Operation`]. Holds what all instructions share, and moves and control flow.

use smallvec::SmallVec;

use super::body::{Body, Operand};
use super::code::{Control, Operation, SINK, Slot, ZERO};
use super::lex::Token;
use super::parse::literal_bits;
use super::types::{B32, PRED, Space, Type, mask};
use crate::float::Rounding;
use crate::{Error, Result};

/// The first target that has an instruction: mnemonics, the modifiers that must all be present, and the sm number.
/// ptxas no longer takes the old targets, so nothing else would notice.
const SINCE: &[(&[&str], &[&str], u32)] = &[
    (&["shfl", "brx", "activemask", "barrier", "fns"], &[], 30),
    (&["vote", "bar"], &["sync", "ballot"], 30),
    (&["shf"], &[], 32),
    (&["ld"], &["nc"], 32),
    (&["atom", "red"], &["min", "s64"], 32),
    (&["atom", "red"], &["min", "u64"], 32),
    (&["atom", "red"], &["max", "s64"], 32),
    (&["atom", "red"], &["max", "u64"], 32),
    (&["atom", "red"], &["and", "b64"], 32),
    (&["atom", "red"], &["or", "b64"], 32),
    (&["atom", "red"], &["xor", "b64"], 32),
    (&["lop3"], &[], 50),
    (&["alloca", "stacksave", "stackrestore"], &[], 52),
    (&["add", "sub", "mul", "fma", "neg", "abs", "setp", "set"], &["f16"], 53),
    (&["add", "sub", "mul", "fma", "neg", "abs", "setp", "set"], &["f16x2"], 53),
    (&["atom", "red"], &["f64"], 60),
    (&["atom", "red"], &["f16x2"], 60),
    (&["atom", "red"], &["cta"], 60),
    (&["atom", "red"], &["gpu"], 60),
    (&["atom", "red"], &["sys"], 60),
    (&["dp4a", "dp2a"], &[], 61),
    (&["fence", "match", "bmsk", "szext", "nanosleep", "mma"], &[], 70),
    (&["ld", "st", "atom", "red"], &["relaxed"], 70),
    (&["ld", "atom"], &["acquire"], 70),
    (&["st", "atom", "red"], &["release"], 70),
    (&["atom"], &["acq_rel"], 70),
    (&["atom", "red"], &["f16"], 70),
    (&["atom"], &["b16"], 70),
    (&["tanh", "ldmatrix"], &[], 75),
    (&["ex2"], &["f16"], 75),
    (&["redux", "cp"], &[], 80),
    (&["min", "max"], &["NaN"], 80),
    (&["min", "max"], &["f16"], 80),
    (&["min", "max", "cvt"], &["f16x2"], 80),
    (&["fma", "min", "max", "neg", "abs", "cvt"], &["bf16"], 80),
    (&["fma", "min", "max", "neg", "abs", "cvt"], &["bf16x2"], 80),
    (&["add", "sub", "mul", "setp", "set", "atom", "red"], &["bf16"], 90),
    (&["add", "sub", "mul", "setp", "set", "atom", "red"], &["bf16x2"], 90),
    (&["add", "min", "max"], &["s16x2"], 90),
    (&["add", "min", "max"], &["u16x2"], 90),
    (&["stmatrix", "wgmma", "elect"], &[], 90),
];

pub(super) struct Decoder<'d, 'a, 'm> {
    pub body: &'d mut Body<'a, 'm>,
    pub mnemonic: &'a str,
    opcode: &'a str,
    /// Those that nothing has asked about yet.
    modifiers: SmallVec<[&'a str; 8]>,
    operands: std::vec::IntoIter<Operand>,
    offset: u32,
}

impl<'d, 'a, 'm> Decoder<'d, 'a, 'm> {
    pub fn new(body: &'d mut Body<'a, 'm>, opcode: &'a str, operands: Vec<Operand>, offset: u32) -> Self {
        let mut parts = opcode.split('.');
        let mnemonic = parts.next().unwrap_or(opcode);
        Self { body, mnemonic, opcode, modifiers: parts.collect(), operands: operands.into_iter(), offset }
    }

    pub fn decode(mut self) -> Result<Operation> {
        let sm = self.body.module.sm;
        let is_missing = |&&(mnemonics, modifiers, since): &&(&[&str], &[&str], u32)| {
            sm < since
                && mnemonics.contains(&self.mnemonic)
                && modifiers.iter().all(|name| self.modifiers.contains(name))
        };
        if let Some((.., since)) = SINCE.iter().find(is_missing) {
            return Err(Error::input(format!("needs sm_{since}, but the target is sm_{sm}")));
        }
        let operation = self.operation().map_err(|error| {
            // The operands of a form that is not known cannot be judged.
            let is_known = |name: &&str| Type::parse(name).is_some() || ["cc", "to", "ftz", "sat"].contains(name);
            if self.modifiers.iter().all(is_known) { error } else { self.unsupported() }
        })?;
        if !self.modifiers.is_empty() {
            return Err(self.unsupported());
        }
        if self.has_operand() { Err(Error::input("too many operands")) } else { Ok(operation) }
    }

    fn operation(&mut self) -> Result<Operation> {
        match self.mnemonic {
            "mov" => self.movement(),
            "cvt" => self.conversion(),
            "setp" | "set" => self.comparison(),
            "selp" | "slct" => self.selection(),
            "ld" | "ldu" | "st" => self.transfer(),
            "atom" | "red" => self.atomic(),
            "cp" => self.async_copy(),
            "cvta" | "isspacep" => self.address_conversion(),
            "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "activemask" | "elect" => self.collective(),
            "mma" | "wgmma" | "ldmatrix" | "stmatrix" | "movmatrix" => self.matrix(),
            "bra" | "brx" => self.branch(),
            "call" | "ret" | "exit" | "alloca" | "stacksave" | "stackrestore" => self.control().map(Operation::Control),
            "trap" | "brkpt" => Ok(Operation::Fail(Error::fault("the kernel trapped"))),
            "nanosleep" => Ok(self.ignore(Operation::Yield)),
            // One thread runs at a time, so memory is always in order.
            "membar" | "fence" | "prefetch" | "prefetchu" | "pmevent" | "setmaxnreg" | "griddepcontrol" => {
                Ok(self.ignore(Operation::Nothing))
            }
            "createpolicy" => {
                let operation = self.compute(Type::bits(64), [], |[]| 0)?;
                Ok(self.ignore(operation))
            }
            _ => {
                let ty = self.ty()?;
                match ty.format() {
                    Some(format) => self.floating(ty, format),
                    None => self.integer(ty),
                }
            }
        }
    }

    pub fn unsupported(&self) -> Error {
        Error::unsupported(format_args!("`{}`", self.opcode))
    }

    /// Accepts whatever modifiers and operands are left.
    pub fn ignore(&mut self, operation: Operation) -> Operation {
        self.modifiers.clear();
        self.operands.by_ref().for_each(drop);
        operation
    }

    /// Takes the first modifier that `parse` understands.
    pub fn modifier<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, parsed) =
            self.modifiers.iter().enumerate().find_map(|(index, name)| Some((index, parse(name)?)))?;
        self.modifiers.remove(index);
        Some(parsed)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.modifier(|name| names.contains(&name).then_some(name))
    }

    pub fn need(&mut self, names: &[&str]) -> Result<&'a str> {
        self.one_of(names).ok_or_else(|| self.unsupported())
    }

    /// Takes a type that fits a slot.
    pub fn ty(&mut self) -> Result<Type> {
        self.modifier(Type::parse).filter(|ty| ty.width() <= 64).ok_or_else(|| self.unsupported())
    }

    pub fn space(&mut self) -> Space {
        self.modifier(Space::parse).unwrap_or(Space::Generic)
    }

    /// Takes `.rn` and its kin or, with the suffix `i`, `.rni` and its kin.
    pub fn rounding(&mut self, suffix: &str) -> Option<Rounding> {
        self.modifier(|name| match name.strip_suffix(suffix)? {
            "rn" => Some(Rounding::NearestEven),
            "rna" => Some(Rounding::NearestAway),
            "rz" => Some(Rounding::TowardZero),
            "rm" => Some(Rounding::Down),
            "rp" => Some(Rounding::Up),
            _ => None,
        })
    }

    pub fn has_operand(&self) -> bool {
        self.peek().is_some()
    }

    pub fn peek(&self) -> Option<&Operand> {
        self.operands.as_slice().first()
    }

    pub fn operands_left(&self) -> usize {
        self.operands.len()
    }

    pub fn operand(&mut self) -> Result<Operand> {
        self.operands.next().ok_or_else(|| Error::input("too few operands"))
    }

    /// The next operand's elements; a scalar is a list of one, and a 128-bit register a list of its halves.
    pub fn elements(&mut self) -> Result<Vec<Operand>> {
        Ok(match self.operand()? {
            Operand::List(elements) => elements,
            Operand::Register { slot, bits: 128 } => {
                [slot, slot + 1].map(|slot| Operand::Register { slot, bits: 64 }).into()
            }
            scalar => vec![scalar],
        })
    }

    pub fn immediate(&mut self) -> Result<u64> {
        match self.operand()? {
            Operand::Literal { token: Token::Integer(value), negated } => {
                Ok(if negated { value.wrapping_neg() } else { value })
            }
            _ => Err(Error::input("an operand must be an integer constant")),
        }
    }

    /// The slot that holds an operand of exactly this width.
    pub fn read(&mut self, operand: &Operand, ty: Type) -> Result<Slot> {
        match *operand {
            Operand::Register { .. } => self.write(operand, ty),
            Operand::Literal { token, negated } => {
                let bits =
                    literal_bits(token, negated, ty).ok_or_else(|| Error::input("a constant has the wrong type"))?;
                Ok(self.body.constant(if ty == PRED { (bits != 0).into() } else { bits & mask(ty.width()) }))
            }
            Operand::Named { base, offset, start, .. } => Ok(self.body.derive(base, start.wrapping_add(offset))),
            Operand::Not(ref predicate) => {
                let (input, output) = (self.read(predicate, PRED)?, self.body.register(1));
                let negation = formula([input], [output, SINK], |[p]| (p ^ 1, 0));
                self.body.push(negation, "not", self.offset);
                Ok(output)
            }
            _ => Err(Error::input("an operand must be a register or a constant")),
        }
    }

    pub fn write(&mut self, operand: &Operand, ty: Type) -> Result<Slot> {
        match *operand {
            Operand::Register { slot, bits } if bits == ty.width() => Ok(slot),
            Operand::Register { bits, .. } => {
                Err(Error::input(format!("a {bits}-bit register stands where {} bits are needed", ty.width())))
            }
            Operand::Sink => Ok(SINK),
            _ => Err(Error::input("a result must be a register")),
        }
    }

    /// The type that stands for `ty` where the register may be wider: in `ld`, `st` and `cvt`.
    pub fn held_as(operand: &Operand, ty: Type) -> Type {
        match *operand {
            Operand::Register { bits, .. } if (ty.width() + 1..=64).contains(&bits) => Type::bits(bits),
            _ => ty,
        }
    }

    pub fn input(&mut self, ty: Type) -> Result<Slot> {
        let operand = self.operand()?;
        self.read(&operand, ty)
    }

    pub fn output(&mut self, ty: Type) -> Result<Slot> {
        let operand = self.operand()?;
        self.write(&operand, ty)
    }

    pub fn inputs<const N: usize>(&mut self, types: [Type; N]) -> Result<[Slot; N]> {
        let mut slots = [ZERO; N];
        for (slot, ty) in slots.iter_mut().zip(types) {
            *slot = self.input(ty)?;
        }
        Ok(slots)
    }

    /// `d` or `d|p`.
    pub fn output_pair(&mut self, ty: Type) -> Result<[Slot; 2]> {
        match &self.elements()?[..] {
            [value] => Ok([self.write(value, ty)?, SINK]),
            [value, predicate] => Ok([self.write(value, ty)?, self.write(predicate, PRED)?]),
            _ => Err(Error::input("too many results")),
        }
    }

    /// An instruction with one result, cut to its type, from the next operands.
    pub fn compute<const N: usize>(
        &mut self,
        result: Type,
        types: [Type; N],
        operation: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<Operation> {
        let (output, keep) = (self.output(result)?, mask(result.width()));
        Ok(formula(self.inputs(types)?, [output, SINK], move |operands| (operation(operands) & keep, 0)))
    }

    fn movement(&mut self) -> Result<Operation> {
        let ty = self.modifier(Type::parse).ok_or_else(|| self.unsupported())?;
        let (outputs, inputs) = (self.elements()?, self.elements()?);
        let count = outputs.len().max(inputs.len()) as u32;
        if !matches!((outputs.len(), inputs.len()), (1, 1 | 2 | 4) | (2 | 4, 1) | (2, 2)) || ty.width() > 64 * count {
            return Err(self.unsupported());
        }
        let piece = if count == 1 { ty } else { Type::bits(ty.width() / count) };
        if outputs.len() == 1 {
            let mut slots = [ZERO; 4];
            for (slot, input) in slots.iter_mut().zip(&inputs) {
                *slot = self.read(input, piece)?;
            }
            let (output, bits, keep) = (self.write(&outputs[0], ty)?, piece.width(), mask(ty.width()));
            let pack =
                move |pieces: [u64; 4]| pieces.iter().rev().fold(0u64, |all, piece| all.unbounded_shl(bits) | piece);
            return Ok(formula(slots, [output, SINK], move |pieces| (pack(pieces) & keep, 0)));
        }
        let take = |(index, output): (usize, &Operand)| match &inputs[..] {
            [whole] => Ok((self.write(output, piece)?, self.read(whole, ty)?, index as u32 * piece.width())),
            _ => Ok((self.write(output, piece)?, self.read(&inputs[index], piece)?, 0)),
        };
        let pieces = outputs.iter().enumerate().map(take).collect::<Result<_>>()?;
        Ok(Operation::Unpack { pieces, mask: mask(piece.width()) })
    }

    fn branch(&mut self) -> Result<Operation> {
        self.flag("uni");
        let index = if self.flag("idx") { Some(self.input(B32)?) } else { None };
        match (index, self.operand()?) {
            (None, Operand::Label(label)) => Ok(Operation::Branch(label)),
            (Some(index), Operand::Table { first, length }) => {
                Ok(Operation::BranchTable { index, table: first, length })
            }
            _ => Err(Error::input("the target is not a label")),
        }
    }

    fn control(&mut self) -> Result<Control> {
        self.flag("uni");
        Ok(match self.mnemonic {
            "ret" => Control::Return,
            "exit" => Control::Exit,
            "call" => return self.call(),
            mnemonic => {
                let ty = self.ty()?;
                match mnemonic {
                    "stacksave" => Control::StackSave(self.output(ty)?),
                    "stackrestore" => Control::StackRestore(self.input(ty)?),
                    _ => {
                        let (output, size) = (self.output(ty)?, self.input(ty)?);
                        let align = if self.has_operand() { self.immediate()?.min(1 << 23) } else { 8 };
                        Control::Alloca { output, size, align }
                    }
                }
            }
        })
    }

    fn call(&mut self) -> Result<Control> {
        let list = |decoder: &mut Self| match decoder.peek() {
            Some(Operand::List(_)) => decoder.elements(),
            _ => Ok(Vec::new()),
        };
        let mut variables = list(self)?;
        let results = variables.len();
        let callee = self.input(Type::bits(self.body.module.address_bits))?;
        variables.extend(list(self)?);
        if matches!(self.peek(), Some(Operand::Label(_))) {
            self.operand()?;
        }
        let parameter = |variable: &Operand| match *variable {
            Operand::Named { base, start, size, space: Space::Param, .. } => Ok((self.body.derive(base, start), size)),
            _ => Err(Error::unsupported("a call that passes registers")),
        };
        Ok(Control::Call { callee, parameters: variables.iter().map(parameter).collect::<Result<_>>()?, results })
    }
}

pub(super) fn formula<const N: usize>(
    inputs: [Slot; N],
    outputs: [Slot; 2],
    operation: impl Fn([u64; N]) -> (u64, u64) + Send + Sync + 'static,
) -> Operation {
    let inputs = std::array::from_fn(|index| inputs.get(index).copied().unwrap_or(ZERO));
    let formula = Box::new(move |a, b, c, d| operation(std::array::from_fn(|index| [a, b, c, d][index])));
    Operation::Compute { formula, inputs, outputs }
}
