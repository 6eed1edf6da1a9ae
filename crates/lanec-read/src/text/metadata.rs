//! Metadata, of which a node is parsed only when an instruction or the module needs it.

use lanec_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::cursor::Key;
use super::table::Table;
use crate::build::{Metadata, align_param, annotate, note_items, note_name, range_bits, unroll_hint};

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
    files: FxHashMap<SourceFile<'a>, u32>,
}

impl<'a> MetadataTable<'a> {
    pub fn new(text_length: usize) -> Self {
        Self { nodes: Table::new(text_length), files: FxHashMap::default() }
    }

    /// Notes where a node is defined, and says whether it is new.
    pub fn declare(&mut self, key: Key<'a>, at: u32) -> bool {
        std::mem::replace(&mut self.nodes.entry(key).at, at) == 0
    }
}

pub type Tuple<'a> = SmallVec<[Metadata<'a, Node>; 4]>;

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

    /// The operands of `!{...}`; none for any other node.
    pub(super) fn tuple(&mut self, node: Node) -> Result<Tuple<'a>> {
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
        let (value, body) = (self.value(ty)?, &self.builder.body);
        Ok(match body.as_constant(value) {
            Some(bits) if ty.is_float() => Metadata::Float(fold::float_value(ty, bits)),
            _ => (body.as_signed(value).map(Metadata::Int))
                .or(body.as_global(value).map(Metadata::Global))
                .unwrap_or(Metadata::Other),
        })
    }

    /// The integers among a tuple's operands.
    pub(super) fn integers(&mut self, node: Node) -> Result<SmallVec<[i64; 4]>> {
        Ok(self.tuple(node)?.iter().filter_map(Metadata::as_int).collect())
    }

    /// The tuples among a tuple's operands.
    fn subtuples(&mut self, node: Node) -> Result<Vec<Tuple<'a>>> {
        let nodes = self.tuple(node)?.into_iter();
        nodes.filter_map(|item| if let Metadata::Node(node) = item { Some(self.tuple(node)) } else { None }).collect()
    }

    pub(super) fn named_metadata(&mut self, name: &[u8], at: u32) -> Result<()> {
        if let Some(name) = note_name(name) {
            let items = note_items(self.subtuples(Node { at, number: None })?.into_iter().flatten());
            self.builder.module.notes.0.push((name, items));
        }
        if !matches!(name, b"nvvm.annotations" | b"llvm.module.flags") {
            return Ok(());
        }
        for tuple in self.subtuples(Node { at, number: None })? {
            match &tuple[..] {
                [Metadata::Int(_), Metadata::Text(key), Metadata::Int(value)] => {
                    self.builder.module.flags.push((key.clone(), *value));
                }
                [Metadata::Global(id), pairs @ ..] => {
                    for pair in pairs.as_chunks().0 {
                        let (key, values) = match pair {
                            [Metadata::Text(key), Metadata::Node(list)] => (key, self.integers(*list)?),
                            [Metadata::Text(key), value] => (key, value.as_int().into_iter().collect()),
                            _ => bail!("an annotation needs a string as its key"),
                        };
                        annotate(&mut self.builder.module.globals[*id], key, &values);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads the `, !name !node` after an instruction, whose parts start at `first` in the present block, and applies
    /// them. Yields the instruction's value, which a range may have wrapped.
    #[inline]
    pub(super) fn attachments(&mut self, first: usize, mut value: Value) -> Result<Value> {
        let (mut location, mut range, mut is_defined) = (0, None, false);
        let last = self.builder.body[self.builder.block].insts[first..].last().copied();
        while self.text.eat(b',') {
            self.text.expect(b'!')?;
            let (name, node) = (self.text.word(), self.node()?);
            match name {
                b"dbg" => location = self.location(node)?,
                b"range" => range = Some(node),
                b"noundef" => is_defined = true,
                _ => last.map_or(Ok(()), |last| self.attach(last, name, node))?,
            }
        }
        if let Some(range) = range.filter(|_| value != Value::NONE)
            && (is_defined || self.builder.body.op(value) == Op::Intrinsic)
            && let Some(bits) = range_bits(self.builder.ty(value), &self.integers(range)?)
        {
            value = self.builder.bounded(value, bits);
        }
        let (body, block) = (&mut self.builder.body, self.builder.block);
        for position in first..body[block].insts.len() {
            body.origin_mut(body[block].insts[position]).location = location;
        }
        Ok(value)
    }

    fn attach(&mut self, value: Value, name: &[u8], node: Node) -> Result<()> {
        let inst = self.builder.body[value];
        let access = inst.access();
        self.builder.body[value] = match name {
            b"llvm.loop" => {
                let hint = self.subtuples(node)?.iter().find_map(|property| unroll_hint(property));
                self.builder.body[self.builder.block].unroll = hint.unwrap_or(0);
                inst
            }
            b"fpmath" if inst.ty.is_float() && matches!(self.tuple(node)?[..], [Metadata::Float(2.5..)]) => {
                inst.with_flags(inst.flags | Flags::LOW_ACCURACY)
            }
            b"callalign" if inst.op == Op::Call => {
                let mut signature = self.builder.module.signatures[SignatureId::from_u32(inst.imm)].clone();
                self.integers(node)?.into_iter().for_each(|entry| align_param(&mut signature, entry));
                inst.with_imm(self.builder.signature_id(signature).as_u32())
            }
            _ if !inst.op.has_access() => inst,
            b"nontemporal" => inst.with_access(access.with_nontemporal(true)),
            b"invariant.load" => inst.with_access(access.with_invariant(true)),
            b"amdgpu.no.fine.grained.memory" => inst.with_access(access.with_coarse_grained(true)),
            b"amdgpu.no.remote.memory" => inst.with_access(access.with_not_remote(true)),
            b"amdgpu.ignore.denormal.mode" => inst.with_access(access.with_any_denormal_mode(true)),
            b"noalias.addrspace" => {
                let private = AddressSpace::PRIVATE.0.into();
                let excluded =
                    self.integers(node)?.as_chunks().0.iter().any(|&[low, high]| (low..high).contains(&private));
                inst.with_access(access.with_not_private(excluded))
            }
            _ => inst,
        };
        Ok(())
    }

    /// The place in the line table of a `DILocation`, a scope or a file.
    #[inline]
    pub(super) fn location(&mut self, node: Node) -> Result<u32> {
        let key = node.number.map(Key::Number);
        if let Some(known @ 1..) = key.map(|key| self.metadata.nodes.entry(key).location) {
            return Ok(known);
        }
        let place = self.elsewhere(node.at, |parser| parser.nested(Self::place))?;
        let locations = &mut self.builder.module.debug.locations;
        if locations.is_empty() {
            locations.push(SourceLocation::default());
        }
        let index = locations.len() as u32;
        locations.push(place.unwrap_or_default());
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
            let files = &mut self.builder.module.debug.files;
            let file = *self.metadata.files.entry(SourceFile { directory, name }).or_insert_with_key(|file| {
                files.push(file.clone());
                files.len() as u32 - 1
            });
            return Ok(Some(SourceLocation { file, line: 0, column: 0 }));
        }
        let Some(parent) = parent else { return Ok(None) };
        let (parent, debug) = (self.location(parent)?, &self.builder.module.debug);
        let file = debug.locations[parent as usize].file;
        Ok((!debug.files.is_empty()).then_some(SourceLocation { file, line, column }))
    }
}
