//! Writes a [`Module`] as an object for a linker, or links it alone into a file that the runtime loads.

use std::borrow::Cow;
use std::collections::HashMap;

use object::elf::{self, Sym64};
use object::{LittleEndian as Le, U16, U64, bytes_of};

use super::elf::{EXECUTE, Layout, Output, READ, Strings, WRITE};
use super::{
    Binding, Definition, Fixup, FixupKind, METADATA_NOTE, Module, RELATIVE64, Section, SectionKind, Visibility,
};

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("`{0}` is not defined, and the code does not reach it through the global offset table")]
    Undefined(String),
    #[error("the address of `{0}` is not known until loading, so only 64 bits of writable data can hold it")]
    Absolute(String),
    #[error("a symbol or a fixup lies outside the module")]
    OutOfRange,
    #[error("the metadata cannot be encoded: {0}")]
    Metadata(#[from] rmp_serde::encode::Error),
}

type Result<T> = std::result::Result<T, WriteError>;

const ENTRY_BYTES: u64 = 24;

fn table<'a>(name: &'a str, kind: u32, flags: u32, link: &'a str, bytes: Vec<u8>) -> Output<'a> {
    let (align, entry_size) = match kind {
        elf::SHT_SYMTAB | elf::SHT_DYNSYM | elf::SHT_RELA => (8, ENTRY_BYTES),
        elf::SHT_DYNAMIC => (8, 16),
        elf::SHT_HASH => (4, 4),
        elf::SHT_NOTE => (4, 0),
        elf::SHT_STRTAB => (1, 0),
        _ => (8, 0),
    };
    Output {
        name: name.into(),
        kind,
        flags,
        align,
        entry_size,
        link,
        info: 0,
        sealed: flags == WRITE,
        bytes: bytes.into(),
    }
}

fn contents<'a>(section: &'a Section, bytes: Cow<'a, [u8]>) -> Output<'a> {
    let kind = if section.kind == SectionKind::Zeros { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
    let flags = [READ, EXECUTE, WRITE, WRITE, 0][section.kind as usize];
    Output { name: section.name.as_str().into(), kind, flags, align: section.align, bytes, ..Output::default() }
}

fn relocation(address: u64, symbol: usize, kind: u32, addend: u64) -> impl Iterator<Item = u8> {
    [address, (symbol as u64) << 32 | u64::from(kind), addend].into_iter().flat_map(u64::to_le_bytes)
}

/// The number that each symbol of the module has in a table of those in `order`.
fn numbers(order: &[usize]) -> HashMap<usize, usize> {
    order.iter().copied().zip(1..).collect()
}

impl Module {
    /// A `.o` file.
    pub fn relocatable(&self) -> Result<Vec<u8>> {
        self.write(false, |layout| {
            let order = self.locals_first(false);
            let numbers = numbers(&order);
            let mut sections = Vec::from_iter(self.note()?);
            for section in &self.sections {
                sections.push(contents(section, section.bytes.as_slice().into()));
                let entry = |fixup: &Fixup| {
                    relocation(fixup.offset, numbers[&fixup.symbol], fixup.kind as u32, fixup.addend as u64)
                };
                let entries: Vec<u8> = section.fixups.iter().flat_map(entry).collect();
                sections.extend((!entries.is_empty()).then(|| Output {
                    name: format!(".rela{}", section.name).into(),
                    info: layout.index(&section.name),
                    ..table("", elf::SHT_RELA, elf::SHF_INFO_LINK, ".symtab", entries)
                }));
            }
            sections.extend(self.symbol_table(layout, &order, false, false));
            Ok(sections)
        })
    }

    /// A `.hsaco` file. What it refers to through the global offset table or in data may be left for the loader to find.
    pub fn linked(&self) -> Result<Vec<u8>> {
        self.write(true, |layout| {
            let mut exported: Vec<_> =
                (0..self.symbols.len()).filter(|&index| !is_local(&self.symbols[index], true)).collect();
            let buckets = exported.len() as u32 / 4 + 1;
            let bucket = |symbol: &Definition| symbol.place.map(|_| elf::gnu_hash(symbol.name.as_bytes()) % buckets);
            exported.sort_by_cached_key(|&index| bucket(&self.symbols[index]));
            let mut linker =
                Linker { module: self, layout, numbers: numbers(&exported), got: HashMap::new(), dynamic: Vec::new() };
            let mut own: Vec<_> =
                self.sections.iter().filter(|section| !section.bytes.is_empty() || self.has_symbols(section)).collect();
            own.sort_by_key(|section| section.kind);
            let own = own.into_iter().map(|section| Ok((section.kind, contents(section, linker.resolve(section)?))));
            let (fixed, rest): (Vec<_>, Vec<_>) =
                own.collect::<Result<Vec<_>>>()?.into_iter().partition(|(kind, _)| *kind <= SectionKind::Code);

            let [symbols, strings] = self.symbol_table(layout, &exported, true, true);
            let dynamic = dynamic_section(layout, strings.bytes.len(), linker.dynamic.len());
            let names: Vec<_> = exported.iter().map(|&index| &self.symbols[index]).collect();
            let mut sections = Vec::from_iter(self.note()?);
            sections.extend([symbols, gnu_hash(&names, buckets), hash(&names), strings]);
            sections.extend(
                (!linker.dynamic.is_empty())
                    .then(|| table(".rela.dyn", elf::SHT_RELA, READ, ".dynsym", linker.dynamic)),
            );
            sections.extend(fixed.into_iter().map(|(_, section)| section).chain([dynamic]));
            sections.extend(
                (!linker.got.is_empty())
                    .then(|| table(".got", elf::SHT_PROGBITS, WRITE, "", vec![0; 8 * linker.got.len()])),
            );
            sections.extend(rest.into_iter().map(|(_, section)| section));
            sections.extend(self.symbol_table(layout, &self.locals_first(true), true, false));
            Ok(sections)
        })
    }

    /// Makes the sections twice: once to learn where they go, and once with the addresses in them.
    fn write<'a>(&self, linked: bool, sections: impl Fn(&Layout) -> Result<Vec<Output<'a>>>) -> Result<Vec<u8>> {
        let placed =
            self.symbols.iter().filter_map(|symbol| symbol.place).all(|(section, _)| section < self.sections.len());
        if !placed
            || self.sections.iter().flat_map(|section| &section.fixups).any(|fixup| fixup.symbol >= self.symbols.len())
        {
            return Err(WriteError::OutOfRange);
        }
        let layout = Layout::new(&sections(&Layout::default())?, linked);
        Ok(layout.write(&sections(&layout)?, self.version.saturating_sub(2), self.target.elf_flags()))
    }

    fn has_symbols(&self, section: &Section) -> bool {
        self.symbols
            .iter()
            .filter_map(|symbol| symbol.place)
            .any(|(index, _)| self.sections[index].name == section.name)
    }

    fn locals_first(&self, linked: bool) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.symbols.len()).collect();
        order.sort_by_key(|&index| !is_local(&self.symbols[index], linked));
        order
    }

    fn address(&self, layout: &Layout, symbol: &Definition) -> Option<u64> {
        symbol.place.map(|(section, offset)| layout.address(&self.sections[section].name).wrapping_add(offset))
    }

    fn note(&self) -> Result<Option<Output<'static>>> {
        let Some(metadata) = &self.metadata else { return Ok(None) };
        let body = rmp_serde::to_vec_named(metadata)?;
        let mut bytes = [7, body.len() as u32, METADATA_NOTE].map(u32::to_le_bytes).concat();
        bytes.extend(b"AMDGPU\0\0".iter().chain(&body));
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        Ok(Some(table(".note", elf::SHT_NOTE, READ, "", bytes)))
    }

    /// The symbols in `order`, and their names.
    fn symbol_table(&self, layout: &Layout, order: &[usize], linked: bool, dynamic: bool) -> [Output<'static>; 2] {
        let (mut strings, mut bytes) = (Strings::new(), vec![0; ENTRY_BYTES as usize]);
        let symbols = order.iter().map(|&index| &self.symbols[index]);
        for symbol in symbols.clone() {
            let binding = if is_local(symbol, linked) { Binding::Local } else { symbol.binding };
            bytes.extend(bytes_of(&Sym64 {
                st_name: strings.add(&symbol.name),
                st_info: (binding as u8) << 4 | symbol.kind as u8,
                st_other: symbol.visibility as u8,
                st_shndx: U16::new(
                    Le,
                    symbol.place.map_or(0, |(section, _)| layout.index(&self.sections[section].name) as u16),
                ),
                st_value: U64::new(Le, self.address(layout, symbol).unwrap_or(0)),
                st_size: U64::new(Le, symbol.size),
            }));
        }
        let (name, kind, flags, link) = if dynamic {
            (".dynsym", elf::SHT_DYNSYM, READ, ".dynstr")
        } else {
            (".symtab", elf::SHT_SYMTAB, 0, ".strtab")
        };
        let info = 1 + symbols.filter(|symbol| is_local(symbol, linked)).count() as u32;
        [Output { info, ..table(name, kind, flags, link, bytes) }, table(link, elf::SHT_STRTAB, flags, "", strings.0)]
    }
}

fn is_local(symbol: &Definition, linked: bool) -> bool {
    symbol.binding == Binding::Local || linked && symbol.visibility == Visibility::Hidden
}

struct Linker<'a> {
    module: &'a Module,
    layout: &'a Layout,
    /// Each exported symbol's number in the dynamic table.
    numbers: HashMap<usize, usize>,
    /// Each symbol's address in the global offset table.
    got: HashMap<usize, u64>,
    /// The relocations that are left for the loader.
    dynamic: Vec<u8>,
}

impl Linker<'_> {
    /// Has the loader write a symbol's address at `address`.
    fn leave(&mut self, address: u64, index: usize, addend: u64) -> Result<()> {
        let symbol = &self.module.symbols[index];
        self.dynamic.extend(match (self.module.address(self.layout, symbol), self.numbers.get(&index)) {
            (Some(target), _) => relocation(address, 0, RELATIVE64, target.wrapping_add(addend)),
            (None, Some(&number)) => relocation(address, number, FixupKind::Absolute64 as u32, addend),
            (None, None) => return Err(WriteError::Undefined(symbol.name.clone())),
        });
        Ok(())
    }

    fn got_entry(&mut self, symbol: usize) -> Result<u64> {
        let fresh = self.layout.address(".got") + 8 * self.got.len() as u64;
        let entry = *self.got.entry(symbol).or_insert(fresh);
        if entry == fresh {
            self.leave(entry, symbol, 0)?;
        }
        Ok(entry)
    }

    fn resolve<'s>(&mut self, section: &'s Section) -> Result<Cow<'s, [u8]>> {
        use FixupKind::*;
        let mut bytes = Cow::from(section.bytes.as_slice());
        for &Fixup { offset, kind, symbol: index, addend } in &section.fixups {
            let (symbol, place) =
                (&self.module.symbols[index], self.layout.address(&section.name).wrapping_add(offset));
            let absolute = matches!(kind, AbsoluteLow | AbsoluteHigh | Absolute32 | Absolute64);
            let target = match kind {
                Absolute64 if section.kind == SectionKind::Data => {
                    self.leave(place, index, addend as u64).map(|()| 0)?
                }
                _ if absolute && section.kind != SectionKind::Information => {
                    return Err(WriteError::Absolute(symbol.name.clone()));
                }
                GotLow | GotHigh => self.got_entry(index)?,
                _ => self
                    .module
                    .address(self.layout, symbol)
                    .ok_or_else(|| WriteError::Undefined(symbol.name.clone()))?,
            };
            let value = target.wrapping_add_signed(addend).wrapping_sub(if absolute { 0 } else { place }).to_le_bytes();
            let value = match kind {
                Absolute64 | Relative64 => &value[..],
                AbsoluteHigh | GotHigh | RelativeHigh => &value[4..],
                _ => &value[..4],
            };
            let room = bytes.to_mut().get_mut(offset as usize..).and_then(|rest| rest.get_mut(..value.len()));
            room.ok_or(WriteError::OutOfRange)?.copy_from_slice(value);
        }
        Ok(bytes)
    }
}

fn dynamic_section(layout: &Layout, string_bytes: usize, relocation_bytes: usize) -> Output<'static> {
    let entries = [
        (elf::DT_RELA, layout.address(".rela.dyn")),
        (elf::DT_RELASZ, relocation_bytes as u64),
        (elf::DT_RELAENT, ENTRY_BYTES),
        (elf::DT_SYMTAB, layout.address(".dynsym")),
        (elf::DT_SYMENT, ENTRY_BYTES),
        (elf::DT_STRTAB, layout.address(".dynstr")),
        (elf::DT_STRSZ, string_bytes as u64),
        (elf::DT_GNU_HASH, layout.address(".gnu.hash")),
        (elf::DT_HASH, layout.address(".hash")),
        (elf::DT_NULL, 0),
    ];
    let words =
        entries[if relocation_bytes == 0 { 3 } else { 0 }..].iter().flat_map(|&(tag, value)| [tag.into(), value]);
    table(".dynamic", elf::SHT_DYNAMIC, WRITE, ".dynstr", words.flat_map(u64::to_le_bytes).collect())
}

/// The System V hash table: a bucket for each symbol, and chains through them.
fn hash(symbols: &[&Definition]) -> Output<'static> {
    let count = symbols.len() + 1;
    let mut words = vec![0; 2 + 2 * count];
    words[..2].fill(count as u32);
    for (symbol, number) in symbols.iter().zip(1..) {
        let bucket = 2 + elf::hash(symbol.name.as_bytes()) as usize % count;
        words[2 + count + number] = std::mem::replace(&mut words[bucket], number as u32);
    }
    table(".hash", elf::SHT_HASH, READ, ".dynsym", words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// The GNU hash table, for symbols that are sorted by bucket after the undefined ones. Its filter lets every name through.
fn gnu_hash(symbols: &[&Definition], buckets: u32) -> Output<'static> {
    let undefined = symbols.iter().take_while(|symbol| symbol.place.is_none()).count();
    let hashes: Vec<_> = symbols[undefined..].iter().map(|symbol| elf::gnu_hash(symbol.name.as_bytes())).collect();
    let mut starts = vec![0; buckets as usize];
    for (index, hash) in hashes.iter().enumerate().rev() {
        starts[(hash % buckets) as usize] = (1 + undefined + index) as u32;
    }
    let ends_chain = |index: usize| hashes.get(index + 1).is_none_or(|next| next % buckets != hashes[index] % buckets);
    let chains = hashes.iter().enumerate().map(|(index, hash)| hash & !1 | u32::from(ends_chain(index)));
    let words = [buckets, 1 + undefined as u32, 1, 26, !0, !0].into_iter().chain(starts).chain(chains);
    table(".gnu.hash", elf::SHT_GNU_HASH, READ, ".dynsym", words.flat_map(u32::to_le_bytes).collect())
}
