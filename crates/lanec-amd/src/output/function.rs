//! A function's code. A branch that does not reach its target becomes a jump through a pair of SGPRs.

use std::fmt::Write;

use lanec_amd_isa::object::{Fixup, FixupKind, SectionKind, SymbolKind};
use lanec_amd_isa::{Inst, Isa, Op, Operand};
use lanec_ir::{Error, GlobalId, Module, Result};

use super::{Output, Quoted, Spelled, line};
use crate::finish::{Line, Link, Listing, Resources, control, machine, with_constant};
use crate::interface::{SPARE_PAIR, is_preemptible};

/// A kernel's alignment, which is also how much of it firmware skips when it has preloaded the arguments.
const KERNEL_ALIGN: usize = 256;
/// Once one branch is out of reach, so are taken to be all that the growth of the others might put there.
const NEARLY_TOO_FAR: usize = 96 << 10;
const LONG_JUMP_DWORDS: u32 = 5;

/// A function's bytes, and where things are in them.
#[derive(Default)]
struct Encoded {
    bytes: Vec<u8>,
    /// By block: its start, and whether it ends in a long branch.
    starts: Vec<usize>,
    is_long: Vec<bool>,
    /// Each literal that refers to a global: its place, and its distance from what `s_getpc_b64` gave.
    literals: Vec<(usize, i64)>,
    /// Where each run of instructions from one location starts.
    locations: Vec<(usize, u32)>,
}

fn encode(isa: Isa, inst: &Inst, bytes: &mut Vec<u8>) -> Result<()> {
    isa.encode(inst, bytes)
        .map_err(|cause| Error::new(format!("internal error: `{}` cannot be encoded: {cause}", isa.display(inst))))
}

/// A branch of any length. The literal of the addition, 12 bytes before the end, counts from 16 before the end.
fn long_branch(op: Op, goes_back: bool) -> impl Iterator<Item = Inst> {
    let opposites = [
        (Op::SCbranchScc0, Op::SCbranchScc1),
        (Op::SCbranchExecz, Op::SCbranchExecnz),
        (Op::SCbranchVccz, Op::SCbranchVccnz),
    ];
    let opposite = opposites.into_iter().find_map(|(a, b)| if op == a { Some(b) } else { (op == b).then_some(a) });
    let (low, high) = (SPARE_PAIR, SPARE_PAIR.offset(1));
    opposite.map(|op| control(op, LONG_JUMP_DWORDS)).into_iter().chain([
        machine(Op::SGetpcB64, low, &[]),
        machine(Op::SAddU32, low, &[low, Operand::LITERAL]),
        with_constant(Op::SAddcU32, high, &[high], u32::from(goes_back).wrapping_neg()),
        machine(Op::SSetpcB64, Operand::NONE, &[low]),
    ])
}

impl Encoded {
    fn new(listing: &Listing) -> Result<Self> {
        let mut encoded = Self { is_long: vec![false; listing.blocks.len()], ..Self::default() };
        loop {
            encoded.instructions(listing)?;
            if encoded.branches(listing) {
                return Ok(encoded);
            }
        }
    }

    fn instructions(&mut self, listing: &Listing) -> Result<()> {
        (self.bytes, self.starts, self.literals, self.locations) = Default::default();
        self.bytes.reserve(listing.blocks.iter().map(|block| 8 * block.lines.len()).sum());
        let mut counter = 0;
        for (at, block) in listing.blocks.iter().enumerate() {
            self.starts.push(self.bytes.len());
            for line in &block.lines {
                if line.location != 0 && self.locations.last().is_none_or(|last| last.1 != line.location) {
                    self.locations.push((self.bytes.len(), line.location));
                }
                match line.link {
                    Link::Verbatim(index) => self.bytes.extend(&listing.verbatim[index as usize].1),
                    Link::Block(to) if self.is_long[at] => long_branch(line.inst.op, to as usize <= at)
                        .try_for_each(|inst| encode(listing.isa, &inst, &mut self.bytes))?,
                    _ => encode(listing.isa, &line.inst, &mut self.bytes)?,
                }
                let end = self.bytes.len();
                if line.inst.op == Op::SGetpcB64 {
                    counter = end;
                } else if let Link::Global { .. } = line.link {
                    self.literals.push((end - 4, (end - 4 - counter) as i64));
                }
            }
        }
        self.starts.push(self.bytes.len());
        Ok(())
    }

    /// Fills the distances in, and tells whether all fitted. If not, it marks the branches that must be long.
    fn branches(&mut self, listing: &Listing) -> bool {
        let branches = listing
            .blocks
            .iter()
            .enumerate()
            .filter_map(|(at, block)| Some((at, self.starts[at + 1], self.starts[block.target()?])));
        let mut all_fit = true;
        for (at, end, target) in branches.clone() {
            let distance = target as i64 - end as i64;
            match i16::try_from(distance / 4) {
                _ if self.is_long[at] => {
                    self.bytes[end - 12..end - 8].copy_from_slice(&(distance as i32 + 16).to_le_bytes())
                }
                Ok(dwords) => self.bytes[end - 4..end - 2].copy_from_slice(&dwords.to_le_bytes()),
                Err(_) => all_fit = false,
            }
        }
        branches
            .filter(|_| !all_fit)
            .for_each(|(at, end, target)| self.is_long[at] |= end.abs_diff(target) > NEARLY_TOO_FAR);
        all_fit
    }
}

fn fixup_kind(is_in_table: bool, is_high: bool) -> (FixupKind, &'static str) {
    match (is_in_table, is_high) {
        (false, false) => (FixupKind::RelativeLow, "rel32@lo"),
        (false, true) => (FixupKind::RelativeHigh, "rel32@hi"),
        (true, false) => (FixupKind::GotLow, "gotpcrel32@lo"),
        (true, true) => (FixupKind::GotHigh, "gotpcrel32@hi"),
    }
}

/// Adds an instruction to the assembly. `last` replaces its last operand.
#[inline]
fn print(isa: Isa, inst: &Inst, last: Option<std::fmt::Arguments>, text: &mut String) {
    text.push('\t');
    isa.print(inst, text);
    if let Some(last) = last {
        text.truncate(text.rfind(' ').map_or(text.len(), |space| space + 1));
        // Writing to a string cannot fail.
        let _ = text.write_fmt(last);
    }
    text.push('\n');
}

impl Output {
    /// Writes a function, and gives what it takes with its long branches.
    pub fn function(&mut self, module: &Module, id: GlobalId, is_kernel: bool, listing: &Listing) -> Result<Resources> {
        let encoded = Encoded::new(listing)?;
        let links = listing.blocks.iter().flat_map(|block| &block.lines).filter_map(|line| match line.link {
            Link::Global { global, addend, is_high } => Some((global, addend, is_high)),
            _ => None,
        });
        let fixup = |((global, addend, is_high), &(place, distance)): ((GlobalId, i32, bool), &(usize, i64))| Fixup {
            offset: place as u64,
            kind: fixup_kind(is_preemptible(&module.globals[global]), is_high).0,
            symbol: self.symbol(module, global),
            addend: i64::from(addend) + distance,
        };
        let fixups: Vec<Fixup> =
            encoded.literals.iter().zip(links).map(|(literal, link)| (link, literal)).map(fixup).collect();

        self.enter(SectionKind::Code, None);
        let symbol = self.define(module, id, SymbolKind::Function, if is_kernel { KERNEL_ALIGN as u64 } else { 4 });
        let entry = self.bytes().len();
        self.preamble(listing)?;
        let start = self.bytes().len() as u64;
        if let Some(mut text) = self.text.take() {
            self.print_blocks(module, listing, &encoded, &fixups, &mut text);
            self.text = Some(text);
        }
        let rows = encoded
            .locations
            .iter()
            .filter_map(|&(at, location)| Some((start + at as u64, *module.debug.location(location)?)));
        let mut rows = rows.peekable();
        // Code from nowhere must not seem to belong to the function before.
        self.rows.extend(
            rows.peek()
                .is_none_or(|row| row.0 > entry as u64)
                .then(|| (entry as u64, Default::default()))
                .into_iter()
                .chain(rows),
        );
        self.bytes().extend(&encoded.bytes);
        self.object.sections[self.section]
            .fixups
            .extend(fixups.into_iter().map(|fixup| Fixup { offset: start + fixup.offset, ..fixup }));
        self.object.symbols[symbol].size = (self.bytes().len() - entry) as u64;
        let (name, number) = (Spelled(&self.object.symbols[symbol].name), self.functions);
        line!(self, ".Lfunc_end{number}:\n\t.size {name}, .Lfunc_end{number}-{name}");
        self.functions += 1;

        let mut resources = listing.resources;
        if encoded.is_long.contains(&true) {
            resources.scalars = resources.scalars.max(u16::from(SPARE_PAIR.number()) + 2);
        }
        Ok(resources)
    }

    fn preamble(&mut self, listing: &Listing) -> Result<()> {
        if listing.preamble.is_empty() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        listing.preamble.iter().try_for_each(|inst| encode(listing.isa, inst, &mut bytes))?;
        let jump = control(Op::SBranch, (KERNEL_ALIGN - bytes.len()) as u32 / 4 - 1);
        encode(listing.isa, &jump, &mut bytes)?;
        if let Some(text) = &mut self.text {
            listing.preamble.iter().for_each(|inst| print(listing.isa, inst, None, text));
            print(listing.isa, &jump, Some(format_args!(".Lpreloaded{}", self.functions)), text);
        }
        self.bytes().extend(bytes);
        self.align(KERNEL_ALIGN as u64);
        line!(self, ".Lpreloaded{}:", self.functions);
        Ok(())
    }

    fn print_blocks(
        &mut self,
        module: &Module,
        listing: &Listing,
        encoded: &Encoded,
        fixups: &[Fixup],
        text: &mut String,
    ) {
        let (isa, number, mut fixups, mut place) = (listing.isa, self.functions, fixups.iter(), None);
        let mut is_target = vec![false; listing.blocks.len()];
        listing.blocks.iter().filter_map(|block| block.target()).for_each(|target| is_target[target] = true);
        text.reserve(6 * encoded.bytes.len());
        // Writing to a string cannot fail.
        for (at, block) in listing.blocks.iter().enumerate() {
            if is_target[at] {
                let _ = writeln!(text, ".LBB{number}_{at}:");
            }
            for Line { inst, link, location, .. } in &block.lines {
                if let Some(location) =
                    module.debug.location(*location).filter(|&location| place.replace(location) != Some(location))
                {
                    if !std::mem::replace(&mut self.is_named[location.file as usize], true) {
                        let file = &module.debug.files[location.file as usize];
                        let _ = writeln!(
                            text,
                            "\t.file {} {} {}",
                            location.file + 1,
                            Quoted(file.directory.as_bytes()),
                            Quoted(file.name.as_bytes())
                        );
                    }
                    let _ = writeln!(text, "\t.loc {} {} {}", location.file + 1, location.line, location.column);
                }
                match *link {
                    Link::None => print(isa, inst, None, text),
                    Link::Block(to) if encoded.is_long[at] => {
                        for inst in long_branch(inst.op, to as usize <= at) {
                            let distance = format_args!("(.LBB{number}_{to}-.Lfrom{number}_{at})&0xffffffff");
                            print(isa, &inst, inst.has_literal().then_some(distance), text);
                            if inst.op == Op::SGetpcB64 {
                                let _ = writeln!(text, ".Lfrom{number}_{at}:");
                            }
                        }
                    }
                    Link::Block(to) => print(isa, inst, Some(format_args!(".LBB{number}_{to}")), text),
                    Link::Global { global, is_high, .. } => {
                        let Some(fixup) = fixups.next() else { continue };
                        let (name, kind) = (
                            Spelled(&self.object.symbols[fixup.symbol].name),
                            fixup_kind(is_preemptible(&module.globals[global]), is_high).1,
                        );
                        print(isa, inst, Some(format_args!("{name}@{kind}{:+}", fixup.addend)), text);
                    }
                    Link::Verbatim(index) => text.extend([&listing.verbatim[index as usize].0, "\n"]),
                }
            }
        }
    }
}
