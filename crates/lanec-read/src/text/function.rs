//! A function's body: its blocks, and the names of its values and labels.

use lanec_ir::*;

use super::Parser;
use super::cursor::Key;
use super::table::Table;

/// A body that has not been read yet.
pub struct PendingBody<'a> {
    /// Each parameter's name, and how many bits its range leaves it.
    pub params: Vec<(Option<Key<'a>>, Option<u32>)>,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unseen,
    Value(Value),
    /// Used, but not yet defined.
    Placeholder(Value),
    /// An index into [`Locals::labels`].
    Label(u32),
}

pub struct Locals<'a> {
    names: Table<'a, Local>,
    /// Labels are numbered as they are first mentioned, and blocks as they are written. This is each label's block,
    /// and where it is first mentioned.
    labels: Vec<(Block, u32)>,
    /// For each label, the last phi that had an entry for it, and that entry's position.
    pub phi_entries: Vec<(u32, usize)>,
    /// What the next value or block without a name is numbered.
    next_number: u32,
    open_placeholders: usize,
}

impl<'a> Locals<'a> {
    pub fn new(text_length: usize) -> Self {
        Self {
            names: Table::new(text_length),
            labels: Vec::new(),
            phi_entries: Vec::new(),
            next_number: 0,
            open_placeholders: 0,
        }
    }

    /// The key under which something is defined, which is the next number if the text gives none.
    #[inline]
    fn defining(&mut self, key: Option<Key<'a>>) -> Key<'a> {
        let key = key.unwrap_or(Key::Number(self.next_number));
        if let Key::Number(number) = key {
            self.next_number = number.saturating_add(1);
        }
        key
    }

    fn label(&mut self, key: Key<'a>, at: u32) -> Result<usize> {
        let entry = self.names.entry(key);
        if let Local::Unseen = entry {
            *entry = Local::Label(self.labels.len() as u32);
            self.labels.push((Block::NONE, at));
            self.phi_entries.push((0, 0));
        }
        match *entry {
            Local::Label(label) => Ok(label as usize),
            _ => Err(Error::new(format!("`%{key}` is a value, not a block")).at(at)),
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn body(&mut self, id: GlobalId, pending: &PendingBody<'a>) -> Result<Body> {
        let length = (pending.end - pending.start) as usize;
        self.text.at = pending.start as usize;
        self.locals = Locals::new(length);
        self.builder.start_body(length / 48);
        self.builder.in_constant = false;
        self.builder.origin = Origin { offset: self.builder.module.globals[id].offset, location: 0 };
        self.builder.block = self.builder.body.add_block();
        for (position, &(key, range)) in pending.params.iter().enumerate() {
            let ty =
                self.builder.module.function(id).map_or(Type::VOID, |function| function.signature.params[position].ty);
            let param = self.builder.body.param(ty, position);
            let param = range.map_or(param, |bits| self.builder.bounded(param, bits));
            self.define(key, param).map_err(|error| error.at(self.builder.origin.offset))?;
        }
        self.text.expect(b'{')?;
        self.block()?;
        while !self.text.eat(b'}') {
            if self.text.is_word("uselistorder") {
                self.text.skip_line()?;
            } else {
                self.builder.block = self.builder.body.add_block();
                self.block()?;
            }
        }
        self.check_all_defined()?;
        let mut body = self.builder.finish_body()?;
        let place = |label: &mut Block| *label = self.locals.labels[label.index()].0;
        for block in body.blocks() {
            body[block].successors.iter_mut().for_each(place);
            for position in 0..body.phis(block).len() {
                body.incoming_blocks_mut(body[block].insts[position]).iter_mut().for_each(place);
            }
        }
        Ok(body)
    }

    fn block(&mut self) -> Result<()> {
        let (at, mut ahead) = (self.text.offset(), self.text);
        let key = if ahead.peek() == b'%' { None } else { ahead.key(0).ok().filter(|_| ahead.eat(b':')) };
        if key.is_some() {
            self.text = ahead;
        }
        let key = self.locals.defining(key);
        let label = self.locals.label(key, at)?;
        if std::mem::replace(&mut self.locals.labels[label].0, self.builder.block) != Block::NONE {
            return Err(Error::new(format!("the block `%{key}` is defined twice")).at(at));
        }
        loop {
            let start = self.text.offset();
            if self.statement().map_err(|error| error.at(start))? {
                return Ok(());
            }
        }
    }

    /// Reads an instruction or a debug record, and says whether it ends the block.
    #[inline]
    fn statement(&mut self) -> Result<bool> {
        self.builder.origin.offset = self.text.offset();
        let key = match self.text.peek() {
            b'%' => Some(self.text.key(1).and_then(|key| self.text.expect(b'=').map(|()| key))?),
            b'#' => {
                self.text.key(1)?;
                return self.skip_arguments().map(|()| false);
            }
            _ => None,
        };
        let first = self.builder.body[self.builder.block].insts.len();
        let mut value = self.instruction()?;
        if self.text.peek() == b',' {
            value = self.attachments(first, value)?;
        }
        let inst = (value != Value::NONE).then(|| self.builder.body[value]);
        if inst.is_some_and(|inst| inst.ty != Type::VOID) {
            return self.define(key, value).map(|()| false);
        }
        ensure!(key.is_none(), "this instruction yields no value to name");
        Ok(inst.is_some_and(|inst| inst.op.is_terminator()))
    }

    #[inline(always)]
    fn define(&mut self, key: Option<Key<'a>>, value: Value) -> Result<()> {
        let key = self.locals.defining(key);
        match std::mem::replace(self.locals.names.entry(key), Local::Value(value)) {
            Local::Unseen => Ok(()),
            Local::Placeholder(placeholder) => {
                self.locals.open_placeholders -= 1;
                self.builder.resolve(placeholder, value)
            }
            Local::Value(_) => bail!("`%{key}` is defined twice"),
            Local::Label(_) => bail!("`%{key}` is a block, not a value"),
        }
    }

    /// `%name`, as a value of this type.
    #[inline(always)]
    pub(super) fn local_value(&mut self, ty: Type) -> Result<Value> {
        let (at, key) = (self.text.offset(), self.text.key(1)?);
        let entry = self.locals.names.entry(key);
        match *entry {
            Local::Value(value) | Local::Placeholder(value) => {
                self.builder.expect_type(value, ty).map(|()| value).map_err(|error| error.at(at))
            }
            Local::Unseen => {
                let placeholder = self.builder.placeholder(ty, at);
                *entry = Local::Placeholder(placeholder);
                self.locals.open_placeholders += 1;
                Ok(placeholder)
            }
            Local::Label(_) => Err(Error::new(format!("`%{key}` is a block, not a value")).at(at)),
        }
    }

    /// The type that `%name`, which comes next, has if it is defined.
    pub(super) fn peek_local_type(&mut self) -> Option<Type> {
        let key = { self.text }.key(1).ok()?;
        if let Local::Value(value) = *self.locals.names.entry(key) { Some(self.builder.ty(value)) } else { None }
    }

    /// `%name`, as a label. It stands in for its block until the body is complete.
    pub(super) fn label(&mut self) -> Result<Block> {
        let at = self.text.offset();
        if self.text.peek() != b'%' {
            return Err(self.text.expected("the name of a block"));
        }
        let key = self.text.key(1)?;
        self.locals.label(key, at).map(Block::new)
    }

    fn check_all_defined(&self) -> Result<()> {
        let Locals { names, labels, open_placeholders, .. } = &self.locals;
        if *open_placeholders == 0 && labels.iter().all(|&(block, _)| block != Block::NONE) {
            return Ok(());
        }
        let undefined = names.entries().filter_map(|(key, local)| match local {
            Local::Placeholder(value) => Some((self.builder.body.origin(value).offset, key)),
            Local::Label(label) if let (Block::NONE, at) = labels[label as usize] => Some((at, key)),
            _ => None,
        });
        undefined.min_by_key(|&(at, _)| at).map_or(Ok(()), |(at, key)| Err(Self::undefined(at, '%', key)))
    }
}
