//! LLVM's bitcode, from version 7 on, and that of 3.8, in which NVIDIA still ships libdevice.
//!
//! The module's tables are decoded into records and its globals declared. A function's block is only stepped over until
//! its body is wanted, and a type, a constant or a metadata node is built when something uses it.

mod attributes;
mod calls;
mod constants;
mod function;
mod globals;
mod instructions;
mod metadata;
mod stream;
mod types;

use std::rc::Rc;

use lanec_ir::*;
use rustc_hash::FxHashMap;

use self::stream::{BlockInfo, Entry, Record, Stream};
use crate::build::{Bodies, Builder};

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// Starts a header that says where in the file the bitcode lies.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

/// The kinds of block.
mod block {
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const SYMBOLS: u32 = 14;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRINGS: u32 = 23;
    pub const SCOPES: u32 = 26;
}

/// What a value's number stands for.
#[derive(Clone, Copy)]
enum Slot<'a> {
    Global(GlobalId),
    /// An index into [`Reader::intrinsics`].
    Intrinsic(usize),
    /// One of LLVM's own variables.
    Special,
    /// With the number of its type.
    Constant(Record<'a>, u64),
    Local(Value),
}

struct Reader<'a> {
    builder: Builder<'a>,
    info: BlockInfo,
    /// The numbers of the records that are kept. Shared, so that a record can be read while the module is built.
    pool: Rc<Vec<u64>>,
    /// The same, for the constants and metadata of the present function.
    local_pool: Rc<Vec<u64>>,
    /// How many of `slots` belong to the module.
    module_slots: usize,
    slots: Vec<Slot<'a>>,
    /// What constants became in the present body, by their numbers.
    built: FxHashMap<u64, Value>,
    nesting: u32,
    types: types::TypeTable<'a>,
    attributes: attributes::AttributeTable<'a>,
    metadata: metadata::MetadataTable<'a>,
    intrinsics: Vec<calls::DeclaredIntrinsic>,
    asms: FxHashMap<InlineAsm<'a>, AsmId>,
    scopes: Vec<String>,
    /// Where `alloca` puts things by default.
    stack_space: AddressSpace,
    bodies: FxHashMap<GlobalId, function::PendingBody<'a>>,
    /// Values that the present body has used before defining them.
    awaited: FxHashMap<usize, Value>,
}

pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

fn top_level(input: &[u8]) -> Result<Stream<'_>> {
    let word = |at: usize| input.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&bytes| u32::from_le_bytes(bytes));
    let (start, size) = if input.starts_with(MAGIC) { (0, input.len()) } else { (word(8) as usize, word(12) as usize) };
    match input.get(..start + size) {
        Some(input) if start % 4 == 0 && input[start..].starts_with(MAGIC) => Ok(Stream::new(input, start)),
        _ => Err(Error::new("the header before the bitcode is damaged").at(8)),
    }
}

/// The first module's block, and the table of its names, which LLVM 5 introduced.
fn parts(input: &[u8]) -> Result<(Stream<'_>, &[u8])> {
    let (mut file, mut pool, mut module) = (top_level(input)?, Vec::new(), None);
    while file.has_more()
        && let Some(Entry::Block(inner)) = file.next(&mut pool)?
    {
        match (inner.id, module.take()) {
            (block::MODULE, None) => module = Some(inner),
            (block::MODULE, Some(_)) => bail!("the bitcode holds several modules"),
            (block::STRINGS, Some(module)) => {
                return Ok((module, inner.records(&mut pool)?.first().map_or(&[], |record| record.blob)));
            }
            (_, found) => module = found,
        }
    }
    let missing = || Error::new("the bitcode holds no module").at(input.len() as u32);
    module.map(|module| (module, &[][..])).ok_or_else(missing)
}

pub fn triple(input: &[u8]) -> Option<String> {
    let (mut module, mut pool) = (parts(input).ok()?.0, Vec::new());
    loop {
        match module.next(&mut pool).ok()?? {
            Entry::Record(record) if record.code == globals::TRIPLE => {
                return Some(stream::text(record.fields(&pool).0));
            }
            Entry::Block(inner) if inner.id == block::FUNCTION => return None,
            _ => {}
        }
    }
}

/// Reads every body, or only those that `roots` lead to.
pub fn read<'a>(input: &'a [u8], layout: DataLayout, roots: Option<&[&str]>) -> Result<Module<'a>> {
    let (module, names) = parts(input).map_err(|error| error.at(0))?;
    let mut reader = Reader {
        builder: Builder::new(layout),
        info: BlockInfo::default(),
        pool: Rc::default(),
        local_pool: Rc::default(),
        module_slots: usize::MAX,
        slots: Vec::new(),
        built: FxHashMap::default(),
        nesting: 0,
        types: types::TypeTable::default(),
        attributes: attributes::AttributeTable::default(),
        metadata: metadata::MetadataTable::default(),
        intrinsics: Vec::new(),
        asms: FxHashMap::default(),
        scopes: vec!["singlethread".into(), String::new()],
        stack_space: AddressSpace::GENERIC,
        bodies: FxHashMap::default(),
        awaited: FxHashMap::default(),
    };
    reader.module(module, names).map_err(|error| error.at(0))?;
    reader.read_bodies(roots)?;
    Ok(reader.builder.module)
}

impl<'a> Reader<'a> {
    fn module(&mut self, mut module: Stream<'a>, names: &'a [u8]) -> Result<()> {
        let (mut pool, mut records, mut constants, mut functions) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut symbols = Vec::new();
        while let Some(entry) = module.next(&mut pool)? {
            let inner = match entry {
                Entry::Record(record) => {
                    records.push(record);
                    continue;
                }
                Entry::Block(inner) if inner.id == block::FUNCTION => {
                    functions.push(inner);
                    continue;
                }
                Entry::Block(inner) => self.info.enter(inner)?,
            };
            let Some(inner) = inner else { continue };
            match inner.id {
                block::TYPES => self.types.add(inner.records(&mut pool)?),
                block::ATTRIBUTE_LISTS => self.attributes.lists = inner.records(&mut pool)?,
                block::ATTRIBUTE_GROUPS => self.attributes.add_groups(&inner.records(&mut pool)?, &pool),
                block::CONSTANTS => constants.extend(inner.records(&mut pool)?),
                block::METADATA | block::METADATA_KINDS => self.metadata.add(&inner.records(&mut pool)?, &pool)?,
                block::SYMBOLS => symbols = inner.records(&mut pool)?,
                block::SCOPES => {
                    let records = inner.records(&mut pool)?;
                    self.scopes = records.iter().map(|record| stream::text(record.fields(&pool).0)).collect();
                }
                _ => {}
            }
        }
        self.pool = Rc::new(pool);
        self.metadata.end_module();
        let remainders = self.declare_globals(&records, names, &symbols, functions)?;
        self.add_constants(&constants, &self.pool.clone());
        self.module_slots = self.slots.len();
        self.define_globals(remainders)?;
        self.apply_named_metadata()
    }

    /// Builds one level deeper.
    fn nested<T>(&mut self, at: u32, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == Types::MAX_DEPTH {
            return Err(Error::new(format!("types and constants may nest at most {} deep", Types::MAX_DEPTH)).at(at));
        }
        self.nesting += 1;
        let built = build(self).map_err(|error| error.at(at));
        self.nesting -= 1;
        built
    }
}

impl<'a> Bodies<'a> for Reader<'a> {
    fn module_so_far(&mut self) -> &mut Module<'a> {
        &mut self.builder.module
    }

    fn read_body(&mut self, id: GlobalId) -> Result<Option<Body>> {
        let offset = self.builder.module.globals[id].offset;
        self.bodies.remove(&id).map(|pending| self.body(id, pending).map_err(|error| error.at(offset))).transpose()
    }
}

fn address_space(field: u64) -> Result<AddressSpace> {
    ensure!(field <= Type::MAX_LANE_PAYLOAD.into(), "no GPU has address space {field}");
    Ok(AddressSpace(field as u32))
}

/// An alignment is stored as its logarithm plus one, and zero leaves it open.
fn alignment(field: u64) -> Option<Align> {
    field.checked_sub(1).map(|log2| Align::from_log2(log2.min(64) as u32))
}
