//! Inline assembly: its constraints, and its text with the operands filled in.

use lanec_amd_isa::{Isa, Operand};
use lanec_ir::*;
use rustc_hash::FxHashMap;

use crate::code::Placed;
use crate::mir::{self, Place};

/// The types of an `asm` expression's results and then of its operands, which legal IR no longer shows.
pub(crate) type Shape = Vec<Type>;

/// Makes each entry of [`Module::asms`] stand for one shape, and gives those.
pub(crate) fn settle_shapes(module: &mut Module) -> Vec<Shape> {
    let (mut shapes, mut copies) = (vec![Shape::new(); module.asms.len()], FxHashMap::default());
    let Module { globals, asms, types, .. } = module;
    for global in globals.values_mut().filter(|_| !shapes.is_empty()).collect::<Vec<_>>() {
        let Definition::Function(function) = &mut global.definition else { continue };
        let Some(body) = &mut function.body else { continue };
        for value in body.placed().filter(|&value| body.op(value) == Op::InlineAsm).collect::<Vec<_>>() {
            let (inst, args) = (body[value], body.args(value).to_vec());
            let mut shape: Shape = match inst.ty {
                Type::VOID => Vec::new(),
                ty if ty.is_aggregate() => types.members(ty).map(|(member, _)| member).collect(),
                ty => vec![ty],
            };
            shape.extend(args.iter().map(|&arg| body.ty(arg)));
            let id = *copies.entry((inst.imm, shape.clone())).or_insert_with(|| {
                shapes.push(shape);
                asms.push(asms[AsmId::from_u32(inst.imm)].clone())
            });
            body.redefine(value, inst.with_imm(id.as_u32()), &args);
        }
    }
    shapes
}

/// What one constraint asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Scalar,
    Vector,
    Accumulator,
    /// So many registers from this one on.
    Registers(Operand, u16),
    /// The registers of the result with this index.
    Tied(u8),
    Immediate,
}

#[derive(Default)]
pub(crate) struct Constraints {
    /// Each with whether it is written before the operands are read.
    pub results: Vec<(Demand, bool)>,
    pub operands: Vec<Demand>,
    pub clobbers: Vec<(Operand, u16)>,
}

/// `v7`, `s[4:7]`, `vcc` and the like.
fn registers(name: &str, isa: Isa) -> Option<(Operand, u16)> {
    let named = [
        ("vcc", Operand::VCC, 2),
        ("vcc_lo", Operand::VCC, 1),
        ("vcc_hi", Operand::VCC.offset(1), 1),
        ("m0", Operand::M0, 1),
    ];
    if let Some(&(_, first, count)) = named.iter().find(|row| row.0.eq_ignore_ascii_case(name)) {
        return Some((first, count));
    }
    let (file, numbers) = name.split_at_checked(1)?;
    let numbers = numbers.strip_prefix('[').and_then(|range| range.strip_suffix(']')).unwrap_or(numbers);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
    let start = match file {
        "s" if u16::from(last) < isa.sgprs() => Operand::sgpr(first),
        "v" => Operand::vgpr(first),
        "a" if isa.generation.is_cdna() => Operand::agpr(first),
        _ => return None,
    };
    Some((start, u16::from(last.checked_sub(first)?) + 1))
}

fn braced(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.strip_suffix('}')
}

/// Of several letters, the first that names registers counts, since those can hold a constant too.
fn demand(text: &str, isa: Isa) -> Option<Demand> {
    if let Some(name) = braced(text) {
        return registers(name, isa).map(|(first, count)| Demand::Registers(first, count));
    }
    let file = |letter| match letter {
        's' | 'r' => Some(Demand::Scalar),
        'v' | 'V' => Some(Demand::Vector),
        'a' if isa.generation.is_cdna() => Some(Demand::Accumulator),
        _ => None,
    };
    let is_immediate = !text.is_empty() && text.chars().all(|letter| "inIJABCDFX^".contains(letter));
    text.parse()
        .ok()
        .map(Demand::Tied)
        .or_else(|| text.chars().find_map(file))
        .or(is_immediate.then_some(Demand::Immediate))
}

impl Constraints {
    pub fn parse(list: &str, isa: Isa) -> Result<Self> {
        let mut constraints = Self::default();
        for text in list.split(',').filter(|text| !text.is_empty()) {
            let unknown = || Error::new(format!("the constraint `{text}` is not supported on this cpu"));
            let letters = text.trim_start_matches(['=', '&', '%']);
            let known = || demand(letters, isa).filter(|_| !letters.starts_with('*')).ok_or_else(unknown);
            match text.as_bytes()[0] {
                // Memory, EXEC and SCC are taken to be clobbered anyway.
                b'~' => constraints.clobbers.extend(braced(&text[1..]).and_then(|name| registers(name, isa))),
                b'=' if matches!(known()?, Demand::Tied(_) | Demand::Immediate) => return Err(unknown()),
                b'=' => constraints.results.push((known()?, text.contains('&'))),
                _ => constraints.operands.push(known()?),
            }
        }
        Ok(constraints)
    }
}

/// The text with its operands in it. `unique` is what `${:uid}` stands for.
pub(crate) fn fill_in(
    mut template: &str,
    isa: Isa,
    pinned: &mir::Pinned,
    placed: &Placed,
    unique: usize,
) -> Result<String> {
    let runs: Vec<_> =
        pinned.results.iter().zip(&placed.results).chain(pinned.operands.iter().zip(&placed.operands)).collect();
    let mut text = String::new();
    while let Some((before, rest)) = template.split_once('$') {
        text.push_str(before);
        let reference;
        (reference, template) = match rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some(braced) => braced,
            None if rest.starts_with('$') => rest.split_at(1),
            None => rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len())),
        };
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        match (number.parse().ok().and_then(|number: usize| runs.get(number)), reference) {
            (Some((run, first)), _) => match run.place {
                Place::Immediate(value) if modifier == "n" => text.push_str(&value.wrapping_neg().to_string()),
                Place::Immediate(value) => text.push_str(&value.to_string()),
                _ => isa.print_register(**first, run.dwords.into(), &mut text),
            },
            (None, "$") => text.push('$'),
            (None, ":uid") => text.push_str(&unique.to_string()),
            (None, ":comment") => text.push(';'),
            (None, ":private") => text.push_str(".L"),
            (None, _) => bail!("the assembly has no operand `${reference}`"),
        }
    }
    Ok(text + template)
}
