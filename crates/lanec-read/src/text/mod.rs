//! LLVM's text format.
//!
//! The text puts types, attributes and metadata after their uses, so a first pass only finds where each top-level
//! entity lies, at the speed of `memchr`. Globals are then declared, and bodies read in one go each. A type, an
//! attribute group or a metadata node is parsed when something needs it, and most metadata never is.

mod attributes;
mod calls;
mod constants;
mod cursor;
mod function;
mod globals;
mod instructions;
mod literals;
mod metadata;
mod outline;
mod table;
mod types;

use lanec_ir::*;
use rustc_hash::FxHashMap;

use self::cursor::{Cursor, Key};
use self::outline::{Entity, Outline};
use self::table::Table;
use crate::build::{Bodies, Builder, KnownIntrinsic};

/// How deeply types and constants may nest, since they are read by recursion.
const MAX_NESTING: u32 = Types::MAX_DEPTH;

struct Parser<'a> {
    text: Cursor<'a>,
    builder: Builder<'a>,
    nesting: u32,
    types: types::TypeTable<'a>,
    symbols: Table<'a, globals::Symbol>,
    /// Where the contents of each attribute group start; 0 if it is not defined.
    attribute_groups: Table<'a, u32>,
    metadata: metadata::MetadataTable<'a>,
    /// By the text of each `asm` expression.
    asms: FxHashMap<&'a [u8], AsmId>,
    callees: FxHashMap<&'a [u8], KnownIntrinsic>,
    /// By [`GlobalId`].
    bodies: Vec<Option<function::PendingBody<'a>>>,
    locals: function::Locals<'a>,
}

pub fn triple(input: &[u8]) -> Option<&str> {
    let mut outline = Outline::new(input);
    loop {
        if let (Entity::Triple(triple), _) = outline.next_entity().ok()?? {
            return str::from_utf8(triple).ok().filter(|triple| !triple.is_empty());
        }
    }
}

/// Reads every body, or only those that `roots` lead to.
pub fn read<'a>(input: &'a [u8], layout: DataLayout, roots: Option<&[&str]>) -> Result<Module<'a>> {
    let mut parser = Parser {
        text: Cursor::new(input),
        builder: Builder::new(layout),
        nesting: 0,
        types: types::TypeTable::new(input.len()),
        symbols: Table::new(input.len()),
        attribute_groups: Table::new(input.len()),
        metadata: metadata::MetadataTable::new(input.len()),
        asms: FxHashMap::default(),
        callees: FxHashMap::default(),
        bodies: Vec::new(),
        locals: function::Locals::new(0),
    };
    parser.module(roots).map_err(|error| error.at(parser.text.offset()))?;
    Ok(parser.builder.module)
}

impl<'a> Parser<'a> {
    fn module(&mut self, roots: Option<&[&str]>) -> Result<()> {
        let (mut outline, mut globals, mut named_metadata) = (Outline::new(self.text.input), Vec::new(), Vec::new());
        while let Some((entity, start)) = outline.next_entity()? {
            let is_new = match entity {
                Entity::Type(key, at) => self.types.declare(key, at),
                Entity::Node(key, at) => self.metadata.declare(key, at),
                Entity::Attributes(key, at) => std::mem::replace(self.attribute_groups.entry(key), at) == 0,
                _ => true,
            };
            if !is_new {
                return Err(Error::new("this is defined twice").at(start));
            }
            match entity {
                Entity::Global(extent) => globals.push(extent),
                Entity::NamedMetadata(name, at) => named_metadata.push((name, at)),
                Entity::ModuleAsm(line) => self.builder.module.module_asm.push(cursor::text(line)),
                _ => {}
            }
        }
        self.bodies = self.globals(&globals)?;
        for (name, at) in named_metadata {
            self.named_metadata(name, at)?;
        }
        self.read_bodies(roots)
    }

    /// Parses something that lies elsewhere, and comes back.
    fn elsewhere<T>(&mut self, at: u32, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let back = std::mem::replace(&mut self.text.at, at as usize);
        let parsed = parse(self).map_err(|error| error.at(at))?;
        self.text.at = back;
        Ok(parsed)
    }

    /// Parses one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.text.error(format!("types and constants may nest at most {MAX_NESTING} deep")));
        }
        let start = self.text.offset();
        self.nesting += 1;
        let parsed = parse(self).map_err(|error| error.at(start));
        self.nesting -= 1;
        parsed
    }

    /// Parses the items of a list, whose opening bracket has been read, up to its closing one.
    #[inline]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut is_first = true;
        while self.text.next_item(std::mem::take(&mut is_first), close)? {
            item(self)?;
        }
        Ok(())
    }

    #[cold]
    fn undefined(at: u32, sigil: char, key: Key) -> Error {
        Error::new(format!("`{sigil}{key}` is not defined")).at(at)
    }
}

impl<'a> Bodies<'a> for Parser<'a> {
    fn module_so_far(&mut self) -> &mut Module<'a> {
        &mut self.builder.module
    }

    fn read_body(&mut self, id: GlobalId) -> Result<Option<Body>> {
        self.bodies[id.index()].take().map(|pending| self.body(id, &pending)).transpose()
    }
}
