//! Types. What a typed pointer points to is stepped over, which is also what lets a struct mention itself.

use lanec_ir::*;
use smallvec::SmallVec;

use super::Parser;
use super::cursor::Key;
use super::table::Table;

#[derive(Clone, Copy, Default)]
enum Named {
    #[default]
    Undefined,
    Unread(u32),
    BeingRead,
    Read(Type),
}

pub struct TypeTable<'a> {
    named: Table<'a, Named>,
    /// The last long struct type and its text, which `extractvalue` and `insertvalue` repeat line after line.
    recent: (&'a [u8], Type),
}

impl<'a> TypeTable<'a> {
    pub fn new(text_length: usize) -> Self {
        Self { named: Table::new(text_length), recent: (&[], Type::VOID) }
    }

    /// Notes where a named type is defined, and says whether it is new.
    pub fn declare(&mut self, key: Key<'a>, at: u32) -> bool {
        matches!(std::mem::replace(self.named.entry(key), Named::Unread(at)), Named::Undefined)
    }
}

/// Whether a word starts a type, and so is not an attribute.
pub fn is_type_word(word: &[u8]) -> bool {
    matches!(word, [b'i', b'0'..=b'9', ..] | b"ptr" | b"void" | b"float" | b"double" | b"half" | b"bfloat" | b"fp128")
        || matches!(word, b"token" | b"metadata" | b"label" | b"target" | b"x86_fp80" | b"ppc_fp128" | b"x86_amx")
}

impl Parser<'_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.text.at;
        match self.simple_type()? {
            Some(ty) if !self.has_type_suffix() => Ok(ty),
            _ => self.general_type(start),
        }
    }

    /// The type of a call: what it returns and, if it is variadic, how many fixed parameters it has.
    pub(super) fn call_type(&mut self) -> Result<(Type, Option<u32>)> {
        let ty = self.ty()?;
        Ok((ty, if self.text.peek() == b'(' { self.skip_parameter_types()? } else { None }))
    }

    /// What the typed pointer that starts here points to.
    pub(super) fn pointee_type(&mut self) -> Result<Type> {
        let ty = self.base_type()?;
        self.address_space()?;
        self.text.expect(b'*')?;
        Ok(if self.has_type_suffix() { Type::pointer(AddressSpace::GENERIC) } else { ty })
    }

    /// `addrspace(N)`, or the generic space if there is none.
    #[inline(always)]
    pub(super) fn address_space(&mut self) -> Result<AddressSpace> {
        if !self.text.eat_word("addrspace") {
            return Ok(AddressSpace::GENERIC);
        }
        let at = self.text.offset();
        match self.text.enclosed_number()? {
            space @ ..=Type::MAX_LANE_PAYLOAD => Ok(AddressSpace(space)),
            space => Err(Error::new(format!("no GPU has address space {space}")).at(at)),
        }
    }

    #[inline(always)]
    fn has_type_suffix(&self) -> bool {
        matches!(self.text.peek(), b'*' | b'(') || self.text.is_word("addrspace")
    }

    /// A scalar, `void`, or a vector of scalars. The cursor may be anywhere after `None`.
    #[inline(always)]
    fn simple_type(&mut self) -> Result<Option<Type>> {
        if self.text.peek() != b'<' {
            return self.scalar_type();
        }
        let Some((lanes, length)) = self.text.digits(1) else { return Ok(None) };
        self.text.advance(1 + length);
        let element = if self.text.eat(b'x') { self.scalar_type()? } else { None };
        Ok(element.filter(|_| self.text.eat(b'>')).and_then(|element| element.checked_vector(lanes)))
    }

    #[inline(always)]
    fn scalar_type(&mut self) -> Result<Option<Type>> {
        let text = &mut self.text;
        Ok(match text.peek() {
            b'i' if let Some((bits, length)) = text.digits(1) => {
                if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
                    return Err(text.error(format!("an integer must have from 1 to {} bits", Type::MAX_INT_BITS)));
                }
                text.advance(1 + length);
                Some(Type::int(bits as u32))
            }
            b'p' if text.eat_word("ptr") => Some(Type::pointer(self.address_space()?)),
            b'f' if text.eat_word("float") => Some(Type::F32),
            b'h' if text.eat_word("half") => Some(Type::F16),
            b'd' if text.eat_word("double") => Some(Type::F64),
            b'b' if text.eat_word("bfloat") => Some(Type::BF16),
            b'v' if text.eat_word("void") => Some(Type::VOID),
            b'f' if text.eat_word("fp128") => Some(Type::F128),
            _ => None,
        })
    }

    #[inline(never)]
    fn general_type(&mut self, start: usize) -> Result<Type> {
        self.text.at = start;
        let (recent, recent_type) = self.types.recent;
        let is_recent = !recent.is_empty() && self.text.rest().starts_with(recent);
        if is_recent {
            self.text.advance(recent.len());
        } else {
            self.skip_base_type()?;
        }
        if let Some(pointer) = self.pointer_suffixes()? {
            return Ok(pointer);
        }
        if is_recent {
            return Ok(recent_type);
        }
        self.text.at = start;
        let ty = self.base_type()?;
        let spelling = self.text.input[start..self.text.at].trim_ascii_end();
        if matches!(spelling, [b'{', .., b'}']) {
            self.types.recent = (spelling, ty);
        }
        Ok(ty)
    }

    /// The `*`, `addrspace(N)*` and `(parameters)*` after a type, which make it a pointer.
    fn pointer_suffixes(&mut self) -> Result<Option<Type>> {
        let mut pointer = None;
        while self.has_type_suffix() {
            let before = self.text.at;
            if self.text.peek() == b'(' {
                self.text.skip_group(b'(', b')')?;
            }
            let space = self.address_space()?;
            if !self.text.eat(b'*') {
                self.text.at = before;
                break;
            }
            pointer = Some(Type::pointer(space));
        }
        Ok(pointer)
    }

    /// Steps over a function type's parameters, and counts those before a `...`.
    pub(super) fn skip_parameter_types(&mut self) -> Result<Option<u32>> {
        let (mut count, mut is_variadic) = (0, false);
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            is_variadic = parser.text.eat_word("...");
            if !is_variadic {
                count += 1;
                parser.skip_base_type()?;
                parser.pointer_suffixes()?;
            }
            Ok(())
        })?;
        Ok(is_variadic.then_some(count))
    }

    fn skip_base_type(&mut self) -> Result<()> {
        match self.text.peek() {
            b'{' => self.text.skip_group(b'{', b'}'),
            b'[' => self.text.skip_group(b'[', b']'),
            b'<' => self.text.skip_group(b'<', b'>'),
            b'%' => self.text.key(1).map(drop),
            _ if self.scalar_type()?.is_some() => Ok(()),
            _ if is_type_word(self.text.peek_word()) => self.text.skip_token(),
            _ => Err(self.text.expected("a type")),
        }
    }

    /// A type without any suffix.
    fn base_type(&mut self) -> Result<Type> {
        if let Some(ty) = self.scalar_type()? {
            return Ok(ty);
        }
        self.nested(|parser| match parser.text.peek() {
            b'%' => parser.named_type(),
            b'{' => parser.struct_type(false),
            b'[' => {
                let (length, element) = parser.sequence_type(b']')?;
                parser.builder.module.types.intern(Aggregate::Array { element, length })
            }
            b'<' if parser.text.peek_at(1) == b'{' => {
                parser.text.advance(1);
                let ty = parser.struct_type(true)?;
                parser.text.expect(b'>').map(|()| ty)
            }
            b'<' => {
                let (lanes, element) = parser.sequence_type(b'>')?;
                let shown = parser.builder.show(element);
                element
                    .checked_vector(lanes)
                    .ok_or_else(|| Error::new(format!("a vector cannot hold {lanes} of {shown}")))
            }
            // Tokens only tie convergent operations together, and so carry no data.
            _ if parser.text.eat_word("token") => parser.builder.module.types.struct_of(&[]),
            _ => bail!("the type `{}` is not supported here", parser.text.peek_word().escape_ascii()),
        })
    }

    fn sequence_type(&mut self, close: u8) -> Result<(u64, Type)> {
        self.text.advance(1);
        ensure!(!self.text.is_word("vscale"), "scalable vectors are not supported");
        let length = self.text.number()?;
        self.text.expect(b'x')?;
        let element = self.ty()?;
        self.text.expect(close).map(|()| (length, element))
    }

    fn struct_type(&mut self, packed: bool) -> Result<Type> {
        let mut fields = SmallVec::<[Type; 8]>::new();
        self.text.expect(b'{')?;
        self.list(b'}', |parser| parser.ty().map(|field| fields.push(field)))?;
        self.builder.module.types.intern(Aggregate::Struct { fields: fields[..].into(), packed })
    }

    fn named_type(&mut self) -> Result<Type> {
        let (start, key) = (self.text.offset(), self.text.key(1)?);
        let ty = match std::mem::replace(self.types.named.entry(key), Named::BeingRead) {
            Named::Read(ty) => ty,
            Named::Undefined => return Err(Self::undefined(start, '%', key)),
            Named::BeingRead => bail!("the type `%{key}` contains itself"),
            Named::Unread(at) => self.elsewhere(at, |parser| {
                parser.text.expect_word("type")?;
                if parser.text.eat_word("opaque") { parser.builder.module.types.struct_of(&[]) } else { parser.ty() }
            })?,
        };
        *self.types.named.entry(key) = Named::Read(ty);
        Ok(ty)
    }
}
