//! Inline assembly: its constraints, and its text with the operands filled in.

use std::ops::Range;

use lanec_ir::{Error, InlineAsm, Result, Type, bail, ensure};
use smallvec::SmallVec;

use crate::intrinsics::requirements;
use crate::operand::{Class, Operand, Place};
use crate::target::{Features, Requirement};
use crate::text::{Text, put};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Constraint {
    Register(Class),
    /// A `.b128` register, made of two operands.
    Quad,
    /// An immediate if the operand is constant. With `must`, anything else is an error.
    Immediate {
        must: bool,
    },
    /// The operand is an address.
    Memory,
    /// The register of this output.
    Tied(usize),
}

enum Segment {
    Text(Range<usize>),
    Operand(usize),
    UniqueId,
}

/// A piece of inline assembly, parsed once for all its uses.
pub(crate) struct Template {
    /// Each operand's constraint, and whether it is a result.
    operands: Vec<(Constraint, bool)>,
    segments: Vec<Segment>,
}

/// Where assembly is being printed.
pub(crate) struct Site<'a> {
    pub out: &'a mut String,
    /// How many registers of each class the function has.
    pub counts: &'a mut [u32; 4],
    /// Differs from one site to the next.
    pub id: u32,
}

/// What an operand's number stands for in the text.
#[derive(Clone, Copy)]
enum Filled {
    Plain(Operand),
    Memory(Operand),
    Quad(usize),
}

impl Text for Filled {
    #[inline]
    fn put(&self, out: &mut String) {
        match self {
            Self::Plain(operand) => operand.put(out),
            Self::Memory(address) => put!(out, "[", address, "]"),
            Self::Quad(number) => put!(out, "%q", number),
        }
    }
}

fn parse_constraint(text: &str) -> Result<(Constraint, bool)> {
    let code = text.trim_start_matches(['=', '&', '*', '%']);
    let is_result = text.starts_with('=') && !text.contains('*');
    // Of several alternatives, the first will do.
    let constraint = match code.bytes().next() {
        Some(b'b') => Constraint::Register(Class::Predicate),
        Some(b'c' | b'h') => Constraint::Register(Class::B16),
        Some(b'r' | b'f') => Constraint::Register(Class::B32),
        Some(b'l' | b'N' | b'd') => Constraint::Register(Class::B64),
        Some(b'q') => Constraint::Quad,
        Some(b'n' | b'i' | b'X') if !is_result => Constraint::Immediate { must: code == "n" },
        Some(b'm') if !is_result => Constraint::Memory,
        _ => Constraint::Tied(
            code.parse()
                .ok()
                .filter(|_| !is_result)
                .ok_or_else(|| Error::new(format!("PTX has no constraint `{text}`")))?,
        ),
    };
    Ok((constraint, is_result))
}

/// Each instruction of some assembly, from its name on.
fn instructions(text: &str) -> impl Iterator<Item = &str> {
    text.split([';', '\n']).map(|statement| {
        let statement = statement.trim_start_matches(['{', '}', ' ', '\t']);
        let guarded = statement.strip_prefix('@').and_then(|rest| rest.split_once([' ', '\t']));
        guarded.map_or(statement, |(_, instruction)| instruction.trim_start())
    })
}

impl Template {
    pub fn parse(asm: &InlineAsm, features: &mut Features) -> Result<Self> {
        let constraints =
            asm.constraints.split(',').map(str::trim).filter(|text| !text.is_empty() && !text.starts_with('~'));
        let operands: Vec<(Constraint, bool)> = constraints.map(parse_constraint).collect::<Result<_>>()?;
        if operands.iter().any(|&(constraint, _)| constraint == Constraint::Quad) {
            features.require(Requirement::new(70, 83), "q")?;
        }
        features.allow_for(instructions(&asm.text).flat_map(requirements::of));

        let (text, mut segments, mut start) = (&*asm.text, Vec::new(), 0);
        while let Some(dollar) = text[start..].find('$').map(|found| start + found) {
            let rest = &text[dollar + 1..];
            let is_escape = rest.starts_with('$');
            segments.push(Segment::Text(start..dollar + usize::from(is_escape)));
            let (name, length) = match rest.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
                _ if is_escape => ("", 1),
                Some((inner, _)) => (inner, inner.len() + 2),
                None => {
                    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
                    (&rest[..digits], digits)
                }
            };
            match name.split(':').next().and_then(|number| number.parse().ok()) {
                _ if is_escape => {}
                _ if name == ":uid" => segments.push(Segment::UniqueId),
                Some(number) if number < operands.len() => segments.push(Segment::Operand(number)),
                _ => bail!(
                    "the assembly names `${name}`, but has {} operands (a dollar sign is written `$$`)",
                    operands.len()
                ),
            }
            start = dollar + 1 + length;
        }
        segments.push(Segment::Text(start..text.len()));
        Ok(Self { operands, segments })
    }

    pub fn write(&self, asm: &InlineAsm, site: &mut Site, results: &[Operand], args: &[Operand]) -> Result<()> {
        let mismatch = || Error::new("the assembly's constraints do not match its operands and results");
        let has_quads = self.operands.iter().any(|&(constraint, _)| constraint == Constraint::Quad);
        if has_quads {
            put!(site.out, "\t{\n\t.reg .b128 %q<", self.operands.len(), ">;\n");
        }
        let mut unused = [args, results];
        let mut filled = SmallVec::<[Filled; 16]>::with_capacity(self.operands.len());
        let mut after = Vec::new();
        for (number, &(constraint, is_result)) in self.operands.iter().enumerate() {
            let fill = match constraint {
                Constraint::Tied(output) => {
                    *filled.get(output).filter(|_| self.operands[output].1).ok_or_else(mismatch)?
                }
                Constraint::Quad => Filled::Quad(number),
                _ => Filled::Plain(*unused[usize::from(is_result)].first().ok_or_else(mismatch)?),
            };
            let count = if matches!(fill, Filled::Quad(_)) { 2 } else { 1 };
            let own = unused[usize::from(is_result)].split_off(..count).ok_or_else(mismatch)?;
            let fill = match (constraint, fill) {
                (Constraint::Register(class), _) if own[0].class != class || own[0].as_constant().is_some() => {
                    Filled::Plain(site.temporary(class))
                }
                (Constraint::Immediate { must }, _) => {
                    ensure!(
                        !must || own[0].as_constant().is_some(),
                        "the operand of an `n` constraint must be a constant"
                    );
                    fill
                }
                (Constraint::Memory, _) => Filled::Memory(own[0]),
                _ => fill,
            };
            match fill {
                Filled::Plain(operand) | Filled::Memory(operand) if operand == own[0] => {}
                _ if is_result => after.push((own, fill)),
                Filled::Plain(register) => site.convert(register, own[0]),
                _ => put!(site.out, "\tmov.b128 ", fill, ", {", own[0], ", ", own[1], "};\n"),
            }
            filled.push(fill);
        }
        if unused.iter().any(|rest| !rest.is_empty()) {
            return Err(mismatch());
        }

        put!(site.out, "\t");
        for segment in &self.segments {
            match segment {
                Segment::Text(range) => put!(site.out, asm.text[range.clone()]),
                Segment::Operand(number) => put!(site.out, filled[*number]),
                Segment::UniqueId => put!(site.out, site.id),
            }
        }
        put!(site.out, "\n");
        for (own, fill) in after {
            match fill {
                Filled::Plain(register) => site.convert(own[0], register),
                _ => put!(site.out, "\tmov.b128 {", own[0], ", ", own[1], "}, ", fill, ";\n"),
            }
        }
        put!(site.out, if has_quads { "\t}\n" } else { "" });
        Ok(())
    }
}

impl Site<'_> {
    fn temporary(&mut self, class: Class) -> Operand {
        self.counts[class as usize] += 1;
        Operand { ty: Type::int(class.bits()), class, place: Place::Register(self.counts[class as usize]) }
    }

    /// Copies between registers of any sizes, filling with zeros.
    fn convert(&mut self, to: Operand, from: Operand) {
        match (to.class, from.class, from.as_constant()) {
            _ if to.class == from.class => put!(self.out, "\tmov", to.class.untyped(), " ", to, ", ", from, ";\n"),
            (_, _, Some(bits)) => put!(
                self.out,
                "\tmov",
                to.class.untyped(),
                " ",
                to,
                ", ",
                Operand { place: Place::Constant(bits), ..to },
                ";\n"
            ),
            (Class::Predicate, ..) => put!(self.out, "\tsetp.ne", from.class.untyped(), " ", to, ", ", from, ", 0;\n"),
            (_, Class::Predicate, _) => put!(self.out, "\tselp", to.class.untyped(), " ", to, ", 1, 0, ", from, ";\n"),
            _ => {
                put!(self.out, "\tcvt", to.class.integer(false), from.class.integer(false), " ", to, ", ", from, ";\n")
            }
        }
    }
}
