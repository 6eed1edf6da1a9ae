//! The assembler's expressions: integers, symbols, and the functions that LLVM's resource counts use.

use super::syntax::integer;
use crate::object::FixupKind;

const MAX_DEPTH: u32 = 200;

/// `symbol - minus + number`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Value<'a> {
    pub symbol: Option<&'a str>,
    pub minus: Option<&'a str>,
    pub number: i64,
    /// What a suffix such as `@rel32@lo` asks for.
    pub fixup: Option<FixupKind>,
}

impl Value<'_> {
    pub fn number(number: i64) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn known(self) -> Result<i64, String> {
        self.symbol
            .or(self.minus)
            .map_or(Ok(self.number), |name| Err(format!("`{name}` has no value that is known here")))
    }
}

/// What an expression's names mean.
pub(super) trait Scope<'a> {
    /// The value of a name that `.set` defined.
    fn variable(&self, name: &'a str, depth: u32) -> Option<Result<Value<'a>, String>>;
    /// The section and offset of a label.
    fn label(&self, name: &str) -> Option<(usize, u64)>;
    fn special_sgprs(&self, uses_vcc: bool, uses_flat_scratch: bool) -> i64;
}

const FIXUPS: [(&str, FixupKind); 9] = [
    ("@rel32@lo", FixupKind::RelativeLow),
    ("@rel32@hi", FixupKind::RelativeHigh),
    ("@gotpcrel32@lo", FixupKind::GotLow),
    ("@gotpcrel32@hi", FixupKind::GotHigh),
    ("@abs32@lo", FixupKind::AbsoluteLow),
    ("@abs32@hi", FixupKind::AbsoluteHigh),
    ("@abs64", FixupKind::Absolute64),
    ("@rel64", FixupKind::Relative64),
    ("@rel32", FixupKind::Relative32),
];

type Operator = (&'static str, u8, fn(i64, i64) -> Option<i64>);

/// With the GNU assembler's precedences, and its -1 for a true comparison. Longer spellings come first.
const OPERATORS: [Operator; 18] = [
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("<<", 6, |a, b| a.checked_shl(b.try_into().ok()?)),
    (">>", 6, |a, b| Some((a as u64).checked_shr(b.try_into().ok()?)? as i64)),
    ("==", 3, |a, b| Some(-i64::from(a == b))),
    ("!=", 3, |a, b| Some(-i64::from(a != b))),
    ("<=", 3, |a, b| Some(-i64::from(a <= b))),
    (">=", 3, |a, b| Some(-i64::from(a >= b))),
    ("<", 3, |a, b| Some(-i64::from(a < b))),
    (">", 3, |a, b| Some(-i64::from(a > b))),
    ("+", 4, |a, b| Some(a.wrapping_add(b))),
    ("-", 4, |a, b| Some(a.wrapping_sub(b))),
    ("|", 5, |a, b| Some(a | b)),
    ("^", 5, |a, b| Some(a ^ b)),
    ("&", 5, |a, b| Some(a & b)),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
    ("%", 6, i64::checked_rem),
];

/// Splits off the name that `text` starts with, which may be in quotes.
pub(super) fn split_name(text: &str) -> Option<(&str, &str)> {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.split_once('"');
    }
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

pub(super) fn evaluate<'a>(text: &'a str, scope: &impl Scope<'a>, depth: u32) -> Result<Value<'a>, String> {
    let mut reader = Reader { whole: text, rest: text, scope };
    let value = reader.binary(0, depth)?;
    if reader.rest.trim().is_empty() { Ok(value) } else { Err(reader.malformed()) }
}

struct Reader<'a, 's, S> {
    whole: &'a str,
    rest: &'a str,
    scope: &'s S,
}

impl<'a, S: Scope<'a>> Reader<'a, '_, S> {
    fn malformed(&self) -> String {
        format!("`{}` is not a valid expression", self.whole)
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn close<T>(&mut self, value: T) -> Result<T, String> {
        if self.take(")") { Ok(value) } else { Err(self.malformed()) }
    }

    fn binary(&mut self, weakest: u8, depth: u32) -> Result<Value<'a>, String> {
        let mut left = self.unary(depth + 1)?;
        loop {
            let next = OPERATORS.iter().find(|operator| self.rest.trim_start().starts_with(operator.0));
            let Some(&(token, strength, function)) = next.filter(|operator| operator.1 > weakest) else {
                return Ok(left);
            };
            self.take(token);
            let right = self.binary(strength, depth + 1)?;
            left = match token {
                "+" => self.sum(left, right)?,
                "-" => self.sum(
                    left,
                    Value { symbol: right.minus, minus: right.symbol, number: right.number.wrapping_neg(), ..right },
                )?,
                _ => Value::number(
                    function(left.known()?, right.known()?).ok_or_else(|| format!("`{}` has no value", self.whole))?,
                ),
            };
        }
    }

    /// Two labels of one section cancel.
    fn sum(&self, a: Value<'a>, b: Value<'a>) -> Result<Value<'a>, String> {
        if a.symbol.and(b.symbol).or(a.minus.and(b.minus)).is_some() {
            return Err(self.malformed());
        }
        let (symbol, minus, number) = (a.symbol.or(b.symbol), a.minus.or(b.minus), a.number.wrapping_add(b.number));
        Ok(match [symbol, minus].map(|name| self.scope.label(name?)) {
            [Some((section, to)), Some((same, from))] if section == same => {
                Value::number(number.wrapping_add(to as i64 - from as i64))
            }
            _ => Value { symbol, minus, number, fixup: a.fixup.or(b.fixup) },
        })
    }

    fn unary(&mut self, depth: u32) -> Result<Value<'a>, String> {
        if depth > MAX_DEPTH {
            return Err(format!("`{}` is nested too deeply, or defined by itself", self.whole));
        }
        if let Some(prefix) = ["-", "~", "!"].iter().position(|token| self.take(token)) {
            let value = self.unary(depth + 1)?.known()?;
            return Ok(Value::number([value.wrapping_neg(), !value, (value == 0).into()][prefix]));
        }
        if self.take("(") {
            let value = self.binary(0, depth)?;
            return self.close(value);
        }
        let is_number = self.rest.trim_start().starts_with(|first: char| first.is_ascii_digit());
        let name;
        (name, self.rest) = split_name(self.rest.trim_start()).ok_or_else(|| self.malformed())?;
        if is_number {
            return integer(name).map(Value::number).ok_or_else(|| self.malformed());
        }
        if self.take("(") {
            let mut arguments = vec![self.binary(0, depth)?.known()?];
            while self.take(",") {
                arguments.push(self.binary(0, depth)?.known()?);
            }
            let value = self.call(name, &arguments).ok_or_else(|| self.malformed())?;
            return self.close(Value::number(value));
        }
        let fixup = FIXUPS.into_iter().find(|(suffix, _)| self.take(suffix)).map(|(_, kind)| kind);
        let value = self.scope.variable(name, depth).unwrap_or(Ok(Value { symbol: Some(name), ..Value::default() }))?;
        Ok(Value { fixup: fixup.or(value.fixup), ..value })
    }

    fn call(&self, name: &str, arguments: &[i64]) -> Option<i64> {
        let aligned =
            |value: i64, to: i64| (value as u64).checked_next_multiple_of(to as u64).map(|value| value as i64);
        match (name, arguments) {
            ("max", _) => arguments.iter().copied().max(),
            ("or", _) => arguments.iter().copied().reduce(|a, b| a | b),
            ("alignto", &[value, to]) => aligned(value, to),
            ("totalnumvgprs", &[0, vgprs]) => Some(vgprs),
            ("totalnumvgprs", &[agprs, vgprs]) => aligned(vgprs, 4)?.checked_add(agprs),
            ("extrasgprs", &[vcc, flat_scratch, _]) => Some(self.scope.special_sgprs(vcc != 0, flat_scratch != 0)),
            _ => None,
        }
    }
}
