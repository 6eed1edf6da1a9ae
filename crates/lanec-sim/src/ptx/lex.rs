//! Splits PTX text into tokens.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, a directive, or an opcode with its modifiers.
    Word(&'a str),
    Integer(u64),
    Single(u32),
    Double(u64),
    Text,
    Punct(char),
    End,
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    source: &'a str,
    /// Each token with its offset and line. The last is `End`.
    tokens: Vec<(Token<'a>, u32, u32)>,
    next: usize,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

fn word_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    loop {
        length += match bytes[length..] {
            [byte, ..] if is_name_byte(byte) => 1,
            // Directives may be run together, as in `.ptr.global`.
            [b'.', ..] if bytes[0] != b'.' => 1,
            [b':', b':', ..] => 2,
            [b'-' | b'+', ..] if is_exponent(&bytes[..length]) => 1,
            _ => return length,
        };
    }
}

fn is_exponent(start: &[u8]) -> bool {
    matches!(start, [digits @ .., b'e' | b'E'] if digits.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.'))
}

fn number(text: &str) -> Option<Token<'static>> {
    let integer =
        |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok().map(Token::Integer);
    match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => u32::from_str_radix(&text[2..], 16).ok().map(Token::Single),
        [b'0', b'd' | b'D', ..] => u64::from_str_radix(&text[2..], 16).ok().map(Token::Double),
        [b'0', b'x' | b'X', ..] => integer(&text[2..], 16),
        [b'0', b'b' | b'B', ..] => integer(&text[2..], 2),
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(|value: f64| Token::Double(value.to_bits())),
        [b'0', ..] => integer(text, 8),
        _ => integer(text, 10),
    }
}

fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        length += match bytes.get(length)? {
            b'"' => return Some(length + 1),
            b'\\' => 2,
            _ => 1,
        };
    }
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Result<Self> {
        let (mut tokens, mut offset, mut line) = (Vec::new(), 0, 1);
        while offset < source.len() {
            let rest = &source[offset..];
            let bad = |what: &str| Error::input(format!("line {line}: {what}"));
            let (token, length) = match *rest.as_bytes() {
                [byte, ..] if byte.is_ascii_whitespace() => (None, 1),
                [b'/', b'/', ..] => (None, rest.find('\n').unwrap_or(rest.len())),
                [b'/', b'*', ..] => (None, rest.find("*/").ok_or_else(|| bad("this comment never ends"))? + 2),
                [b'"', ..] => {
                    (Some(Token::Text), string_length(rest.as_bytes()).ok_or_else(|| bad("unclosed string"))?)
                }
                [byte, ..] if byte.is_ascii_digit() => {
                    let text = &rest[..word_length(rest.as_bytes())];
                    (Some(number(text).ok_or_else(|| bad(&format!("`{text}` is not a number")))?), text.len())
                }
                [byte, ..] if is_name_byte(byte) || byte == b'.' => {
                    let length = word_length(rest.as_bytes());
                    (Some(Token::Word(&rest[..length])), length)
                }
                [byte, ..] if byte.is_ascii_punctuation() => (Some(Token::Punct(byte.into())), 1),
                _ => return Err(bad("PTX is ASCII text, which this is not")),
            };
            tokens.extend(token.map(|token| (token, offset as u32, line)));
            line += rest.as_bytes()[..length].iter().filter(|&&byte| byte == b'\n').count() as u32;
            offset += length;
        }
        tokens.push((Token::End, offset as u32, line));
        Ok(Self { source, tokens, next: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    pub fn rest(&self) -> impl Iterator<Item = Token<'a>> + Clone {
        self.tokens[self.next..].iter().map(|&(token, ..)| token)
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(token != Token::End);
        token
    }

    pub fn offset(&self) -> u32 {
        self.tokens[self.next].1
    }

    pub fn line(&self) -> u32 {
        self.tokens[self.next].2
    }

    pub fn eat(&mut self, punct: char) -> bool {
        self.peek() == Token::Punct(punct) && self.take() != Token::End
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek() == Token::Word(word) && self.take() != Token::End
    }

    pub fn expected(&self, what: &str) -> Error {
        let rest = &self.source[self.offset() as usize..];
        let found =
            rest.lines().next().map_or("the end of the file".to_owned(), |text| format!("`{:.40}`", text.trim()));
        Error::input(format!("expected {what}, found {found}"))
    }

    pub fn expect(&mut self, punct: char) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { Err(self.expected(&format!("`{punct}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str> {
        let Token::Word(word) = self.peek() else { return Err(self.expected("a name")) };
        self.take();
        Ok(word)
    }

    pub fn integer(&mut self) -> Result<u64> {
        let negative = self.eat('-');
        let Token::Integer(value) = self.peek() else { return Err(self.expected("an integer")) };
        self.take();
        Ok(if negative { value.wrapping_neg() } else { value })
    }

    /// The sum of any `+ n` and `- n` that follow.
    pub fn displacement(&mut self) -> Result<u64> {
        let mut sum = 0u64;
        while self.eat('+') || self.peek() == Token::Punct('-') {
            sum = sum.wrapping_add(self.integer()?);
        }
        Ok(sum)
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(',') {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Skips the rest of a directive that ends with its line, or at a `;`.
    pub fn skip_line(&mut self) {
        let line = self.tokens[self.next.saturating_sub(1)].2;
        while self.line() == line && !matches!(self.take(), Token::End | Token::Punct(';')) {}
    }

    pub fn skip_past(&mut self, punct: char) -> Result<()> {
        while self.peek() != Token::Punct(punct) && self.take() != Token::End {}
        self.expect(punct)
    }
}
