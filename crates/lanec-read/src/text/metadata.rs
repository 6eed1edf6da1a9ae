//! Metadata, of which a node is parsed only when an instruction or the module needs it.

use lanec_ir::*;
use smallvec::SmallVec;

use super::Parser;
use super::cursor::Key;
use super::table::Table;
use crate::build::{Builder, Metadata, Nodes, Tuple};

/// Where a node's text starts, and its number unless it is written in place.
#[derive(Clone, Copy)]
pub struct Node {
    at: u32,
    number: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// 0 if the node is not defined.
    at: u32,
    /// The node's place in the line table, once it has been worked out. For a scope, that gives the file.
    location: u32,
}

pub struct MetadataTable<'a> {
    nodes: Table<'a, Entry>,
}

impl<'a> MetadataTable<'a> {
    pub fn new(text_length: usize) -> Self {
        Self { nodes: Table::new(text_length) }
    }

    /// Notes where a node is defined, and says whether it is new.
    pub fn declare(&mut self, key: Key<'a>, at: u32) -> bool {
        std::mem::replace(&mut self.nodes.entry(key).at, at) == 0
    }
}

impl<'a> Nodes<'a> for Parser<'a> {
    type Node = Node;

    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }

    fn tuple(&mut self, node: Node) -> Result<Tuple<'a, Node>> {
        self.elsewhere(node.at, |parser| {
            let mut items = Tuple::new();
            parser.text.eat_word("distinct");
            parser.text.expect(b'!')?;
            if parser.text.eat(b'{') {
                parser.list(b'}', |parser| parser.metadata_operand().map(|item| items.push(item)))?;
            }
            Ok(items)
        })
    }
}

impl<'a> Parser<'a> {
    /// Steps over a reference to a node, or over a node that is written in place.
    #[inline]
    pub(super) fn node(&mut self) -> Result<Node> {
        let at = self.text.offset();
        self.text.eat_word("distinct");
        self.text.expect(b'!')?;
        if self.text.peek().is_ascii_digit() {
            let number = self.text.number()?;
            return match self.metadata.nodes.entry(Key::Number(number)).at {
                0 => Err(Self::undefined(at, '!', Key::Number(number))),
                at => Ok(Node { at, number: Some(number) }),
            };
        }
        self.text.word();
        match self.text.peek() {
            b'{' => self.text.skip_group(b'{', b'}')?,
            b'(' => self.text.skip_group(b'(', b')')?,
            _ => return Err(self.text.expected("a metadata node")),
        }
        Ok(Node { at, number: None })
    }

    pub(super) fn metadata_operand(&mut self) -> Result<Metadata<'a, Node>> {
        if self.text.rest().starts_with(b"!\"") {
            self.text.at += 1;
            return self.text.string().map(Metadata::Text);
        }
        if self.text.peek() == b'!' || self.text.is_word("distinct") {
            return self.node().map(Metadata::Node);
        }
        if self.text.eat_word("null") {
            return Ok(Metadata::Other);
        }
        let ty = self.ty()?;
        if self.text.peek() == b'%' {
            return self.text.key(1).map(|_| Metadata::Other);
        }
        self.value(ty).map(|value| self.builder.as_metadata(value))
    }

    pub(super) fn named_metadata(&mut self, name: &[u8], at: u32) -> Result<()> {
        self.apply_named(name, |parser| parser.subtuples(Node { at, number: None }))
    }

    /// Reads the `, !name !node` after an instruction, whose parts start at `first` in the present block, and applies
    /// them. Yields the instruction's value, which a range may have wrapped.
    #[inline]
    pub(super) fn attachments(&mut self, first: usize, value: Value) -> Result<Value> {
        let (mut location, mut others) = (0, SmallVec::<[_; 4]>::new());
        while self.text.eat(b',') {
            self.text.expect(b'!')?;
            match (self.text.word(), self.node()?) {
                (b"dbg", node) => location = self.location(node)?,
                other => others.push(other),
            }
        }
        self.attach_all(first, value, location, &others)
    }

    /// The place in the line table of a `DILocation`, a scope or a file.
    #[inline]
    pub(super) fn location(&mut self, node: Node) -> Result<u32> {
        let key = node.number.map(Key::Number);
        if let Some(known @ 1..) = key.map(|key| self.metadata.nodes.entry(key).location) {
            return Ok(known);
        }
        let place = self.elsewhere(node.at, |parser| parser.nested(Self::place))?;
        let index = self.builder.add_location(place.unwrap_or_default());
        key.into_iter().for_each(|key| self.metadata.nodes.entry(key).location = index);
        Ok(index)
    }

    /// Reads the fields of a debug node that say where it is; `None` if they lead to no file.
    fn place(&mut self) -> Result<Option<SourceLocation>> {
        self.text.eat_word("distinct");
        self.text.expect(b'!')?;
        if self.text.word().is_empty() {
            return Ok(None);
        }
        let (mut line, mut column, mut parent) = (0, 0, None);
        let (mut name, mut directory) = (None, Name::default());
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            let field = parser.text.word();
            parser.text.expect(b':')?;
            match field {
                b"line" => line = parser.text.number()?,
                b"column" => column = parser.text.number()?,
                b"filename" => name = Some(parser.text.string()?),
                b"directory" => directory = parser.text.string()?,
                _ if parser.text.peek() == b'!' || parser.text.is_word("distinct") => {
                    let node = parser.node()?;
                    if field == b"file" || field == b"scope" && parent.is_none() {
                        parent = Some(node);
                    }
                }
                _ => {
                    while !matches!(parser.text.peek(), b',' | b')') {
                        parser.text.skip_token()?;
                    }
                }
            }
            Ok(())
        })?;
        if let Some(name) = name {
            let file = self.builder.file_number(SourceFile { directory, name });
            return Ok(Some(SourceLocation { file, line: 0, column: 0 }));
        }
        let Some(parent) = parent else { return Ok(None) };
        let (parent, debug) = (self.location(parent)?, &self.builder.module.debug);
        let file = debug.locations[parent as usize].file;
        Ok((!debug.files.is_empty()).then_some(SourceLocation { file, line, column }))
    }
}
