//! Operands: names, literals, constant vectors and aggregates, constant expressions, and initialisers.

use lanec_ir::*;

use super::Parser;
use super::cursor::unescape;
use super::instructions::Opcode;
use crate::build::{Builder, Values};

/// Whether a word starts a value, and so is not an attribute.
pub fn is_value_word(word: &[u8]) -> bool {
    matches!(word, b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" | b"splat")
        || matches!(word, b"c" | b"inf" | b"nan" | b"qnan" | b"snan" | [b'f' | b'u' | b's', b'0', b'x', ..])
        || matches!(word, b"blockaddress" | b"dso_local_equivalent" | b"no_cfi")
        || Opcode::of(word).is_some()
}

impl Parser<'_> {
    /// A type, then a value of it.
    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A comma, a type and a value.
    #[inline]
    pub(super) fn next_typed_value(&mut self) -> Result<Value> {
        self.text.expect(b',')?;
        self.typed_value()
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        match self.text.peek() {
            b'%' if !self.builder.in_constant => self.local_value(ty),
            b'0'..=b'9' | b'-' if ty.is_int() && !ty.is_vector() => self.integer(ty),
            _ => self.checked_constant(ty),
        }
    }

    #[inline(never)]
    fn checked_constant(&mut self, ty: Type) -> Result<Value> {
        let (start, was_constant) = (self.text.offset(), std::mem::replace(&mut self.builder.in_constant, true));
        let value = self.nested(|parser| parser.constant(ty))?;
        self.builder.in_constant = was_constant;
        self.builder.expect_type(value, ty).map_err(|error| error.at(start))?;
        Ok(value)
    }

    fn constant(&mut self, ty: Type) -> Result<Value> {
        ensure!(ty != Type::VOID, "no value has the type `void`");
        match self.text.peek() {
            b'@' => return self.global_address(),
            b'<' | b'[' | b'{' => {
                let mut members = Values::new();
                self.members(ty, |parser, member, _| parser.value(member).map(|member| members.push(member)))?;
                return Ok(self.builder.compose(ty, &members));
            }
            _ => {}
        }
        let (before, word, body) = (self.text, self.text.word(), &mut self.builder.body);
        Ok(match word {
            b"poison" => body.poison(ty),
            b"undef" => body.undef(ty),
            b"zeroinitializer" | b"none" => body.zero(ty),
            b"true" | b"false" => body.constant(Type::I1, (word == b"true").into()),
            b"null" if ty.is_pointer() => body.zero(ty.element()),
            b"splat" if ty.is_vector() => {
                self.text.expect(b'(')?;
                let lane = self.typed_value()?;
                self.builder.expect_type(lane, ty.element())?;
                self.text.expect(b')')?;
                self.builder.splat(ty, lane)
            }
            b"c" => {
                let bytes = self.byte_string(ty)?;
                let bytes: Values =
                    bytes.iter().map(|&byte| self.builder.body.constant(Type::I8, byte.into())).collect();
                self.builder.compose(ty, &bytes)
            }
            b"dso_local_equivalent" | b"no_cfi" => self.value(ty)?,
            b"blockaddress" => bail!("`blockaddress` is not supported"),
            _ if let Some(opcode) = Opcode::of(word) => self.expression(opcode)?,
            _ => {
                self.text = before;
                match word {
                    _ if ty.is_float() && !ty.is_vector() => self.float(ty)?,
                    [b'u' | b's', b'0', b'x', ..] if ty.is_int() && !ty.is_vector() => self.integer(ty)?,
                    _ => return Err(self.text.expected(&format!("a constant of type {}", self.builder.show(ty)))),
                }
            }
        })
    }

    fn byte_string(&mut self, ty: Type) -> Result<Vec<u8>> {
        let bytes = unescape(self.text.raw_string()?).into_owned();
        let found =
            self.builder.module.types.intern(Aggregate::Array { element: Type::I8, length: bytes.len() as u64 })?;
        if found == ty { Ok(bytes) } else { Err(self.builder.wrong_type(found, ty)) }
    }

    /// Reads the brackets of a constant vector or aggregate, and each member's type. `member` reads the rest, given
    /// the type and, in an aggregate, the byte offset.
    fn members(&mut self, ty: Type, mut member: impl FnMut(&mut Self, Type, u64) -> Result<()>) -> Result<()> {
        let (open, close, is_packed) = match self.builder.module.types.aggregate(ty) {
            Some(Aggregate::Array { .. }) => (b'[', b']', false),
            Some(&Aggregate::Struct { packed, .. }) => (b'{', b'}', packed),
            None if ty.is_vector() => (b'<', b'>', false),
            None => return Err(self.text.expected(&format!("a constant of type {}", self.builder.show(ty)))),
        };
        if is_packed {
            self.text.expect(b'<')?;
        }
        self.text.expect(open)?;
        let (mut count, wanted) = (0, self.builder.module.types.member_count(ty));
        self.list(close, |parser| {
            let (at, found) = (parser.text.offset(), parser.ty()?);
            let (expected, offset) = parser.builder.module.types.member(ty, count).unwrap_or((ty.element(), 0));
            count += 1;
            ensure!(count <= wanted, "this constant has more than the {wanted} members of its type");
            if found != expected {
                return Err(parser.builder.wrong_type(found, expected).at(at));
            }
            member(parser, found, offset)
        })?;
        ensure!(count == wanted, "this constant has {count} members, but its type has {wanted}");
        if is_packed { self.text.expect(b'>') } else { Ok(()) }
    }

    /// Reads a constant into an initialiser. Aggregates go straight to bytes, since they may be huge.
    pub(super) fn initializer(&mut self, to: &mut Initializer, ty: Type, offset: u64) -> Result<()> {
        self.nested(|parser| match parser.text.peek() {
            b'<' | b'[' | b'{' if ty.is_aggregate() => {
                parser.members(ty, |parser, member, within| parser.initializer(to, member, offset + within))
            }
            b'c' if parser.text.eat_word("c") => Builder::write_bytes(to, offset, &parser.byte_string(ty)?),
            _ => {
                let value = parser.value(ty)?;
                parser.builder.write_constant(to, offset, value)
            }
        })
    }
}
