//! Finds the top-level entities of a module without parsing them.

use lanec_ir::Result;

use super::cursor::{Cursor, Key};

/// A top-level entity. Offsets are of what follows its `=`.
#[derive(Clone, Copy)]
pub enum Entity<'a> {
    Triple(&'a [u8]),
    ModuleAsm(&'a [u8]),
    Type(Key<'a>, u32),
    Global(Extent<'a>),
    Attributes(Key<'a>, u32),
    Node(Key<'a>, u32),
    NamedMetadata(&'a [u8], u32),
    Ignored,
}

/// Where a function, a variable or an alias lies.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub key: Key<'a>,
    pub start: u32,
    /// Where the next entity starts.
    pub end: u32,
}

pub struct Outline<'a> {
    text: Cursor<'a>,
}

impl<'a> Outline<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self { text: Cursor::new(input) }
    }

    /// The next entity, and where it starts.
    pub fn next_entity(&mut self) -> Result<Option<(Entity<'a>, u32)>> {
        let start = self.text.offset();
        if self.text.is_at_end() {
            return Ok(None);
        }
        let entity = match self.text.peek() {
            sigil @ (b'@' | b'%' | b'!' | b'$' | b'^') => self.assignment(sigil)?,
            _ => self.keyword_entity()?,
        };
        Ok(Some((entity, start)))
    }

    fn assignment(&mut self, sigil: u8) -> Result<Entity<'a>> {
        let start = self.text.offset();
        let key = self.text.key(1)?;
        self.text.expect(b'=')?;
        let at = self.text.offset();
        match sigil {
            b'!' | b'%' => self.skip_definition()?,
            _ => while self.text.skip_line().map(|_| !self.starts_entity())? {},
        }
        Ok(match (sigil, key) {
            (b'@', _) => Entity::Global(Extent { key, start, end: self.text.offset() }),
            (b'%', _) => Entity::Type(key, at),
            (b'!', Key::Number(_)) => Entity::Node(key, at),
            (b'!', Key::Name(name)) => Entity::NamedMetadata(name, at),
            _ => Entity::Ignored,
        })
    }

    /// Steps over a node or a type. It may never be parsed, so nothing else must hide in it.
    fn skip_definition(&mut self) -> Result<()> {
        let mut next_line = self.text;
        if next_line.skip_line()?.ends_with(b")") && next_line.peek() != b',' && next_line.peek() != b')' {
            self.text = next_line;
            return Ok(());
        }
        loop {
            match self.text.peek() {
                b'{' => return self.text.skip_group(b'{', b'}'),
                b'(' => return self.text.skip_group(b'(', b')'),
                b'<' => return self.text.skip_group(b'<', b'>'),
                _ => self.text.skip_token()?,
            }
            if self.starts_entity() {
                return Ok(());
            }
        }
    }

    fn keyword_entity(&mut self) -> Result<Entity<'a>> {
        let before = self.text;
        Ok(match self.text.word() {
            b"define" => self.function(before.offset(), true)?,
            b"declare" => self.function(before.offset(), false)?,
            b"attributes" => {
                let key = self.text.key(1)?;
                self.text.expect(b'=')?;
                let at = self.text.offset();
                self.text.skip_group(b'{', b'}')?;
                Entity::Attributes(key, at)
            }
            b"target" => {
                let is_triple = self.text.word() == b"triple";
                self.text.expect(b'=')?;
                let value = self.text.raw_string()?;
                if is_triple { Entity::Triple(value) } else { Entity::Ignored }
            }
            b"module" => {
                self.text.expect_word("asm")?;
                Entity::ModuleAsm(self.text.raw_string()?)
            }
            b"source_filename" => {
                self.text.expect(b'=')?;
                self.text.raw_string().map(|_| Entity::Ignored)?
            }
            b"uselistorder" | b"uselistorder_bb" => {
                self.text.skip_line()?;
                Entity::Ignored
            }
            _ => return Err(before.expected("a function, a global, a type, attributes or metadata")),
        })
    }

    fn function(&mut self, start: u32, has_body: bool) -> Result<Entity<'a>> {
        while self.text.peek() != b'@' {
            self.text
                .skip_token()
                .map_err(|_| Cursor { at: start as usize, ..self.text }.error("this function has no name"))?;
        }
        let key = self.text.key(1)?;
        if self.text.peek() != b'(' {
            return Err(self.text.expected("`(`"));
        }
        self.text.skip_group(b'(', b')')?;
        while !self.starts_entity() && self.text.peek() != b'{' {
            if self.text.eat(b'!') && self.text.peek() == b'{' {
                self.text.skip_group(b'{', b'}')?;
            } else {
                self.text.skip_token()?;
            }
        }
        if has_body {
            if self.text.peek() != b'{' {
                return Err(self.text.expected("`{`"));
            }
            self.text.skip_group(b'{', b'}')?;
        }
        Ok(Entity::Global(Extent { key, start, end: self.text.offset() }))
    }

    fn starts_entity(&self) -> bool {
        let mut ahead = self.text;
        match ahead.peek() {
            b'@' | b'%' | b'!' | b'$' | b'^' => ahead.key(1).is_ok() && ahead.peek() == b'=',
            _ => {
                matches!(
                    ahead.word(),
                    b"define" | b"declare" | b"attributes" | b"target" | b"module" | b"source_filename"
                ) || self.text.is_word("uselistorder")
                    || self.text.is_at_end()
            }
        }
    }
}
