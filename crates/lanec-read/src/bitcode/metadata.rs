//! Metadata, of which a node is looked into only when an instruction or the module needs it.

use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::stream::{Bits, Record, entry, text};
use super::{Reader, Slot};
use crate::build::{Builder, Metadata, Nodes, Tuple};

/// Up to LLVM 3.8, each string had a record.
const STRING: u32 = 1;
const VALUE: u32 = 2;
const TUPLE: u32 = 3;
const NAME: u32 = 4;
const DISTINCT_TUPLE: u32 = 5;
const KIND: u32 = 6;
const NAMED_TUPLE: u32 = 10;
const FILE: u32 = 16;
const SUBPROGRAM: u32 = 21;
const LEXICAL_BLOCK: u32 = 22;
const LEXICAL_BLOCK_FILE: u32 = 23;
const STRINGS: u32 = 35;
/// Attachments of globals, and an index for readers that skip.
const WITHOUT_NUMBER: [u32; 3] = [36, 38, 39];

#[derive(Clone, Copy)]
enum Item<'a> {
    Text(&'a [u8]),
    Node(Record<'a>),
}

#[derive(Default)]
pub struct MetadataTable<'a> {
    items: Vec<Item<'a>>,
    /// How many of `items` belong to the module.
    module_items: usize,
    named: Vec<(String, Record<'a>)>,
    pub kinds: FxHashMap<u64, std::rc::Rc<str>>,
    /// The places in the line table of the present function, by line, column and scope.
    locations: FxHashMap<[u64; 3], u32>,
}

impl<'a> MetadataTable<'a> {
    pub fn add(&mut self, records: &[Record<'a>], pool: &[u64]) -> Result<()> {
        let mut name = String::new();
        for &record in records {
            let mut fields = record.fields(pool);
            match record.code {
                STRINGS => self
                    .add_strings(fields.array()?, record.blob)
                    .map_err(|_| Error::new("the strings of the bitcode's metadata are damaged").at(record.offset))?,
                KIND => drop(self.kinds.insert(fields.next()?, text(fields.0).into())),
                NAME => name = text(fields.0),
                NAMED_TUPLE => self.named.push((std::mem::take(&mut name), record)),
                code if WITHOUT_NUMBER.contains(&code) => {}
                _ => self.items.push(Item::Node(record)),
            }
        }
        Ok(())
    }

    /// The blob has all the lengths, and from `start` on all the bytes.
    fn add_strings(&mut self, [count, start]: [u64; 2], blob: &'a [u8]) -> Result<()> {
        let Some((lengths, mut bytes)) = blob.split_at_checked(start as usize) else { bail!("too short") };
        let mut lengths = Bits { input: lengths, at: 0 };
        for _ in 0..count {
            let Some(string) = bytes.split_off(..lengths.variable(6)? as usize) else { bail!("too short") };
            self.items.push(Item::Text(string));
        }
        Ok(())
    }

    pub fn end_module(&mut self) {
        self.module_items = self.items.len();
    }

    pub fn start_function(&mut self) {
        self.items.truncate(self.module_items);
        self.locations = FxHashMap::default();
    }
}

impl<'a> Nodes<'a> for Reader<'a> {
    type Node = u64;

    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }

    fn tuple(&mut self, node: u64) -> Result<Tuple<'a, u64>> {
        let Some((TUPLE | DISTINCT_TUPLE, operands)) = self.node(node) else { return Ok(Tuple::new()) };
        // Operands count from 1, and 0 is null.
        let operand = |&field: &u64| field.checked_sub(1).map_or(Ok(Metadata::Other), |number| self.operand(number));
        operands.iter().map(operand).collect()
    }
}

impl<'a> Reader<'a> {
    /// The code and the fields of a node.
    fn node(&self, number: u64) -> Option<(u32, smallvec::SmallVec<[u64; 8]>)> {
        let Item::Node(record) = self.metadata.items.get(number as usize)? else { return None };
        let pool = if (number as usize) < self.metadata.module_items { &self.pool } else { &self.local_pool };
        Some((record.code, record.fields(pool).0.into()))
    }

    fn string(&self, number: u64) -> Option<Name<'a>> {
        match self.metadata.items.get(number as usize)? {
            Item::Text(bytes) => Some(String::from_utf8_lossy(bytes)),
            Item::Node(record) if record.code == STRING => self.node(number).map(|(_, bytes)| text(&bytes).into()),
            Item::Node(_) => None,
        }
    }

    fn operand(&mut self, number: u64) -> Result<Metadata<'a, u64>> {
        entry(&self.metadata.items, number, "metadata node")?;
        let Some((code, fields)) = self.node(number).filter(|&(code, _)| code != STRING) else {
            return Ok(self.string(number).map_or(Metadata::Other, Metadata::Text));
        };
        Ok(match (code, &fields[..]) {
            (VALUE, &[_, value])
                if matches!(self.slots.get(value as usize), Some(Slot::Global(_) | Slot::Constant(..))) =>
            {
                let value = self.constant(value)?;
                self.builder.as_metadata(value)
            }
            (VALUE, _) => Metadata::Other,
            _ => Metadata::Node(number),
        })
    }

    /// The string that an operand of a call is, or that starts it.
    pub(super) fn note(&mut self, number: u64) -> Result<Option<Name<'a>>> {
        let first = self.tuple(number)?.into_iter().next();
        Ok(if let Some(Metadata::Text(text)) = first { Some(text) } else { self.string(number) })
    }

    pub(super) fn apply_named_metadata(&mut self) -> Result<()> {
        let pool = self.pool.clone();
        for (name, record) in std::mem::take(&mut self.metadata.named) {
            let tuples = |reader: &mut Self| record.fields(&pool).0.iter().map(|&node| reader.tuple(node)).collect();
            self.apply_named(name.as_bytes(), tuples).map_err(|error| error.at(record.offset))?;
        }
        Ok(())
    }

    /// The place in the line table of a line and a column within a scope.
    pub(super) fn location(&mut self, key @ [line, column, scope]: [u64; 3]) -> u32 {
        if let Some(&known) = self.metadata.locations.get(&key) {
            return known;
        }
        let place = self.file(scope).map(|file| SourceLocation { file, line: line as u32, column: column as u32 });
        let index = self.builder.add_location(place.unwrap_or_default());
        *self.metadata.locations.entry(key).or_insert(index)
    }

    /// The place of a function's own `!dbg`.
    pub(super) fn function_location(&mut self, node: u64) -> u32 {
        let line = self.node(node).and_then(|(_, fields)| fields.get(5).copied());
        self.location([line.unwrap_or(0), 0, node])
    }

    fn file(&mut self, mut scope: u64) -> Option<u32> {
        for _ in 0..Types::MAX_DEPTH {
            let (code, fields) = self.node(scope)?;
            let operand = |position: usize| fields.get(position)?.checked_sub(1);
            scope = match code {
                FILE => {
                    let [name, directory] = [1, 2].map(|at| self.string(operand(at)?)).map(Option::unwrap_or_default);
                    return Some(self.builder.file_number(SourceFile { directory, name }));
                }
                SUBPROGRAM => operand(4).or(operand(1))?,
                LEXICAL_BLOCK | LEXICAL_BLOCK_FILE => operand(2).or(operand(1))?,
                _ => return None,
            };
        }
        None
    }
}
