//! Reads tokens straight from the bytes. Between tokens the cursor always rests on the first byte of the next.

use std::borrow::Cow;

use lanec_ir::{Error, Name, Result};
use memchr::{memchr, memchr2, memchr3, memmem, memrchr2};

/// The bytes of keywords, names and labels.
const IS_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128u8 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

#[inline(always)]
fn is_space_or_comment(byte: u8) -> bool {
    const BYTES: u64 = 1 << b' ' | 1 << b'\n' | 1 << b'\r' | 1 << b'\t' | 1 << b';' | 1 << b'/';
    byte < 64 && BYTES >> byte & 1 != 0
}

fn line_length(text: &[u8]) -> usize {
    memchr2(b'\n', b'\r', text).unwrap_or(text.len())
}

/// What follows `%` or `@`, or comes before a label's colon.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Number(u32),
    /// As written, without quotes.
    Name(&'a [u8]),
}

impl std::fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => String::from_utf8_lossy(name).fmt(f),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub input: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let mut cursor = Self { input, at: 0 };
        cursor.advance(if input.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 });
        cursor
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        self.at as u32
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.input.get(self.at..).unwrap_or_default()
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.input.len()
    }

    /// The next byte; zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.input.get(self.at + ahead).copied().unwrap_or(0)
    }

    /// Steps over a token of this length, and over the space after it.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        if is_space_or_comment(self.peek()) {
            if self.peek() == b' ' && !is_space_or_comment(self.peek_at(1)) {
                self.at += 1;
            } else {
                self.skip_space();
            }
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        let mut rest = self.rest();
        loop {
            rest = match rest.trim_ascii_start() {
                line @ [b';', ..] => &line[line_length(line)..],
                [b'/', b'*', inside @ ..] if let Some(end) = memmem::find(inside, b"*/") => &inside[end + 2..],
                token => return self.at = self.input.len() - token.len(),
            };
        }
    }

    /// Whether only space lies between the start of the line and the next token.
    pub fn starts_line(&self) -> bool {
        self.input[..self.at]
            .iter()
            .rfind(|&&byte| byte != b' ' && byte != b'\t')
            .is_none_or(|byte| b"\n\r".contains(byte))
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    /// The keyword, number or bare name that comes next; empty if none does.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !IS_NAME[usize::from(byte)]).unwrap_or(rest.len())]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn is_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && !IS_NAME[usize::from(self.peek_at(word.len()))]
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word.as_bytes())) }
    }

    /// Takes a keyword that `lookup` knows.
    #[inline]
    pub fn keyword<T>(&mut self, what: &str, lookup: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let word = self.peek_word();
        let found = str::from_utf8(word).ok().filter(|word| !word.is_empty()).and_then(lookup);
        let found = found.ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(found)
    }

    /// The value and the length of the digits `ahead` bytes on, if there are some but not more than always fit.
    #[inline(always)]
    pub fn digits(&self, ahead: usize) -> Option<(u64, usize)> {
        let (mut value, mut length) = (0u64, 0);
        while let digit @ b'0'..=b'9' = self.peek_at(ahead + length) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            length += 1;
        }
        (1..=19).contains(&length).then_some((value, length))
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let number = self.digits(0).and_then(|(value, length)| Some((T::try_from(value).ok()?, length)));
        let (value, length) = number.ok_or_else(|| self.expected("a number in range"))?;
        self.advance(length);
        Ok(value)
    }

    /// `(number)`.
    pub fn enclosed_number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')').map(|()| number)
    }

    /// What lies between two quotes, with its escapes as they are.
    pub fn raw_string(&mut self) -> Result<&'a [u8]> {
        let [b'"', inside @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let length = memchr(b'"', inside).ok_or_else(|| self.error("this string never ends"))?;
        self.advance(length + 2);
        Ok(&inside[..length])
    }

    pub fn string(&mut self) -> Result<Name<'a>> {
        self.raw_string().map(text)
    }

    /// A name or a number, after a sigil of this length.
    #[inline(always)]
    pub fn key(&mut self, sigil: usize) -> Result<Key<'a>> {
        if let Some((number, length)) = self.digits(sigil)
            && !IS_NAME[usize::from(self.peek_at(sigil + length))]
            && let Ok(number) = u32::try_from(number)
        {
            self.advance(sigil + length);
            return Ok(Key::Number(number));
        }
        self.name(sigil)
    }

    fn name(&mut self, sigil: usize) -> Result<Key<'a>> {
        self.at = self.input.len().min(self.at + sigil);
        match self.word() {
            [] if self.peek() == b'"' => self.raw_string().map(Key::Name),
            [] => Err(self.expected("a name")),
            name => Ok(Key::Name(name)),
        }
    }

    /// Whether another item follows in a list that `close` ends. Steps over the comma or the end.
    #[inline(always)]
    pub fn next_item(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{}`", char::from(close))))
        }
    }

    /// Steps over any one token.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.peek() {
            b'"' => drop(self.raw_string()?),
            _ if self.is_at_end() => return Err(self.error("the input ends too soon")),
            _ => self.advance(self.peek_word().len().max(1)),
        }
        Ok(())
    }

    /// Steps from an opening bracket to just after its partner, without looking at what lies between.
    pub fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        let (input, mut at, mut depth) = (self.input, self.at, 0u32);
        let unclosed = || self.error(format!("this `{}` is never closed", char::from(open)));
        loop {
            let found = at + memchr3(open, close, b'"', &input[at..]).ok_or_else(unclosed)?;
            let is_in_comment = memchr(b';', &input[at..found]).is_some() && {
                let line = memrchr2(b'\n', b'\r', &input[at..found]).map_or(at, |end| at + end);
                input[line..found].contains(&b';')
            };
            at = match input[found] {
                _ if is_in_comment => found + line_length(&input[found..]),
                b'"' => found + memchr(b'"', &input[found + 1..]).ok_or_else(unclosed)? + 2,
                byte => {
                    depth = if byte == open { depth + 1 } else { depth.saturating_sub(1) };
                    found + 1
                }
            };
            if depth == 0 {
                self.advance(at - self.at);
                return Ok(());
            }
        }
    }

    /// Steps to the first token of the next line, and yields what was left of this one, less any comment.
    pub fn skip_line(&mut self) -> Result<&'a [u8]> {
        let (rest, mut length) = (self.rest(), 0);
        loop {
            let plain = memchr3(b'\n', b'\r', b'"', &rest[length..]).unwrap_or(rest.len() - length);
            length += memchr(b';', &rest[length..length + plain]).unwrap_or(plain);
            if rest.get(length) != Some(&b'"') {
                self.advance(length);
                return Ok(rest[..length].trim_ascii_end());
            }
            let unclosed = || Error::new("this string never ends").at((self.at + length) as u32);
            length += memchr(b'"', &rest[length + 1..]).ok_or_else(unclosed)? + 2;
        }
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.offset())
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let word = self.peek_word();
        let token =
            String::from_utf8_lossy(if word.is_empty() { &self.rest()[..self.rest().len().min(4)] } else { word });
        let token: String =
            token.chars().take(if word.is_empty() { 1 } else { 40 }).flat_map(char::escape_debug).collect();
        match &*token {
            "" => self.error(format!("expected {what}, but the input ends")),
            "\\\"" => self.error(format!("expected {what}, found a string")),
            _ => self.error(format!("expected {what}, found `{token}`")),
        }
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }
}

/// Resolves a string's `\\` and `\XX`.
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', raw).is_none() {
        return raw.into();
    }
    let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
    let digit = |byte: u8| char::from(byte).to_digit(16);
    while let [first, ..] = *rest {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                ((high << 4 | low) as u8, 3)
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes.into()
}

/// A string as text. One that is not UTF-8 keeps its escapes, so that different strings stay different.
pub fn text(raw: &[u8]) -> Name<'_> {
    let escaped = |bytes: &[u8]| bytes.escape_ascii().to_string().into();
    match unescape(raw) {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).map_or_else(|_| escaped(bytes), Cow::from),
        Cow::Owned(bytes) => String::from_utf8(bytes).map_or_else(|error| escaped(error.as_bytes()), Cow::from),
    }
}
