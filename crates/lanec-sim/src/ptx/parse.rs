//! Parses a module's directives, variables and function headers.

use super::body::Body;
use super::code::{Function, Module, Parameter, Relocation, Symbol, Variable};
use super::lex::{Token, Tokens};
use super::types::{Space, Type};
use crate::float::{self, Rounding};
use crate::{Error, Result};

/// No variable is this large in earnest.
const SIZE_LIMIT: u64 = 1 << 31;

/// A declaration, from after its state space to the end of its dimensions.
pub(super) struct Declaration<'a> {
    pub name: &'a str,
    pub ty: Type,
    /// Zero for an array with no length.
    pub size: u64,
    pub align: u64,
}

impl<'a> Declaration<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Result<Self> {
        let (mut ty, mut align, mut count, mut is_pointer) = (None, None, 1, false);
        let name = loop {
            let word = tokens.word()?;
            let Some(directive) = word.strip_prefix('.') else { break word };
            match directive {
                // After `.ptr`, the space and the alignment describe what is pointed at.
                "align" if is_pointer => drop(tokens.integer()?),
                "align" => align = Some(tokens.integer()?),
                "ptr" => is_pointer = true,
                "v2" => count = 2,
                "v4" => count = 4,
                "attribute" => tokens.skip_past(')')?,
                // Opaque handles. The instructions that use them are not simulated.
                "texref" | "samplerref" | "surfref" => ty = Some(Type::bits(64)),
                _ if is_pointer && Space::parse(directive).is_some() => {}
                _ => ty = Some(Type::parse(directive).ok_or_else(|| Error::input(format!("`{word}` is not a type")))?),
            }
        };
        let ty = ty.ok_or_else(|| Error::input(format!("`{name}` has no type")))?;
        let mut size = ty.size() as u64 * count;
        let align = align.unwrap_or(size);
        while tokens.eat('[') {
            size = size.saturating_mul(if tokens.peek() == Token::Punct(']') { 0 } else { tokens.integer()? });
            tokens.expect(']')?;
        }
        if size > SIZE_LIMIT || align > SIZE_LIMIT || !align.is_power_of_two() {
            return Err(Error::input(format!("`{name}` has an impossible size or alignment")));
        }
        Ok(Self { name, ty, size, align })
    }
}

/// A literal as the bits of a value of type `ty`.
pub(super) fn literal_bits(literal: Token, negated: bool, ty: Type) -> Option<u64> {
    let (from, bits) = match literal {
        Token::Integer(value) => return Some(if negated { value.wrapping_neg() } else { value }),
        Token::Single(bits) => (float::F32, bits.into()),
        Token::Double(bits) => (float::F64, bits),
        _ => return None,
    };
    let bits = if negated { bits ^ from.sign_mask() } else { bits };
    match ty.format() {
        _ if ty.width() == from.bits() => Some(bits),
        Some(to @ (float::F32 | float::F64)) => Some(from.convert(bits, to, Rounding::NearestEven)),
        _ => None,
    }
}

impl Module {
    pub fn parse(source: &str) -> Result<Self> {
        let mut tokens = Tokens::new(source)?;
        if tokens.peek() != Token::Word(".version") {
            return Err(tokens.expected("`.version`"));
        }
        let mut module = Self { source: source.to_owned(), address_bits: 32, ..Self::default() };
        while tokens.peek() != Token::End {
            module.directive(&mut tokens).map_err(|error| error.within(format_args!("line {}", tokens.line())))?;
        }
        Ok(module)
    }

    fn directive(&mut self, tokens: &mut Tokens) -> Result<()> {
        match tokens.word()? {
            ".version" => drop(tokens.take()),
            ".file" | ".pragma" => tokens.skip_line(),
            ".visible" | ".extern" | ".weak" | ".common" => {}
            ".target" => {
                let number = tokens.word()?.trim_start_matches("sm_").trim_end_matches(['a', 'f']);
                self.sm = number.parse().map_err(|_| Error::input("the target is not of the form `sm_80`"))?;
                while tokens.eat(',') {
                    tokens.word()?;
                }
            }
            ".address_size" => match tokens.integer()? {
                bits @ (32 | 64) => self.address_bits = bits as u32,
                bits => return Err(Error::input(format!("addresses have 32 or 64 bits, not {bits}"))),
            },
            ".section" => tokens.skip_past('}')?,
            ".alias" => {
                let alias = tokens.word()?;
                tokens.expect(',')?;
                let symbol = self.symbol(tokens.word()?)?;
                self.alias(alias, symbol);
                tokens.expect(';')?;
            }
            ".entry" => self.function(tokens, true)?,
            ".func" => self.function(tokens, false)?,
            word => match word.strip_prefix('.').and_then(Space::parse) {
                Some(space @ (Space::Global | Space::Const | Space::Shared)) => {
                    let (name, symbol) = self.variable(tokens, space)?;
                    self.names.insert(name.to_owned(), symbol);
                }
                _ => return Err(Error::input(format!("`{word}` is not a directive of a module"))),
            },
        }
        Ok(())
    }

    fn alias(&mut self, alias: &str, symbol: Symbol) {
        // Calls that came before the directive hold the alias's declaration, which must now lead to the same code.
        if let (Some(Symbol::Function(declared)), Symbol::Function(target)) =
            (self.names.insert(alias.into(), symbol), symbol)
        {
            self.functions[declared as usize].name = self.functions[target as usize].name.clone();
        }
    }

    pub(super) fn symbol(&self, name: &str) -> Result<Symbol> {
        self.names.get(name).copied().ok_or_else(|| Error::input(format!("`{name}` is not declared")))
    }

    /// Adds a variable, or completes the one that an earlier `.extern` declared.
    pub(super) fn variable<'a>(&mut self, tokens: &mut Tokens<'a>, space: Space) -> Result<(&'a str, Symbol)> {
        let Declaration { name, ty, size, align } = Declaration::parse(tokens)?;
        let mut variable =
            Variable { name: name.into(), space, align, size, initial: Vec::new(), relocations: Vec::new() };
        let index = match self.names.get(name) {
            Some(&Symbol::Variable(index)) if self.variables[index as usize].space == space => index as usize,
            _ => self.variables.len(),
        };
        let symbol = Symbol::Variable(index as u32);
        if tokens.eat('=') {
            self.initialiser(tokens, &mut variable, ty, symbol)?;
            if size != 0 && variable.initial.len() as u64 > size {
                return Err(Error::input(format!("`{name}` is smaller than its initialiser")));
            }
            variable.size = size.max(variable.initial.len() as u64);
        }
        tokens.expect(';')?;
        match self.variables.get_mut(index) {
            Some(declared) => *declared = variable,
            None => self.variables.push(variable),
        }
        Ok((name, symbol))
    }

    fn initialiser(&self, tokens: &mut Tokens, variable: &mut Variable, ty: Type, itself: Symbol) -> Result<()> {
        while tokens.peek() != Token::Punct(';') {
            if tokens.eat('{') || tokens.eat('}') || tokens.eat(',') {
                continue;
            }
            // `0xFF00(address)` picks one byte.
            let is_masked =
                matches!(tokens.peek(), Token::Integer(_)) && tokens.rest().nth(1) == Some(Token::Punct('('));
            let shift = if is_masked { tokens.integer()?.trailing_zeros() % 64 } else { 0 };
            let mut open = usize::from(is_masked && tokens.eat('('));
            let generic =
                tokens.rest().nth(1) == Some(Token::Punct('(')) && tokens.eat_word("generic") && tokens.eat('(');
            open += usize::from(generic);
            let negated = tokens.eat('-');
            let (value, symbol) = match tokens.peek() {
                Token::Word(name) => (0, Some(if name == variable.name { itself } else { self.symbol(name)? })),
                literal => (literal_bits(literal, negated, ty).ok_or_else(|| tokens.expected("a value"))?, None),
            };
            tokens.take();
            let mut value = value.wrapping_add(tokens.displacement()?);
            for _ in 0..open {
                tokens.expect(')')?;
                value = value.wrapping_add(tokens.displacement()?);
            }
            let (offset, size) = (variable.initial.len(), ty.size());
            variable.relocations.extend(symbol.map(|symbol| Relocation {
                offset,
                size,
                shift,
                symbol,
                addend: value,
                generic,
            }));
            variable.initial.extend(&u128::from(value >> shift).to_le_bytes()[..size]);
        }
        Ok(())
    }

    fn function(&mut self, tokens: &mut Tokens, is_kernel: bool) -> Result<()> {
        if tokens.eat_word(".attribute") {
            tokens.skip_past(')')?;
            tokens.eat(')');
        }
        let mut declarations = parameters(tokens)?;
        let results = declarations.len();
        let name = tokens.word()?;
        declarations.extend(parameters(tokens)?);
        let parameters =
            declarations.iter().map(|&Declaration { size, align, .. }| Parameter { size, align }).collect();
        let mut function = Function { name: name.to_owned(), is_kernel, parameters, results, ..Function::default() };
        while let Token::Word(directive) = tokens.peek() {
            tokens.take();
            let mut numbers = [1; 3];
            for number in &mut numbers {
                if matches!(tokens.peek(), Token::Integer(_)) || tokens.eat(',') {
                    *number = tokens.integer()? as u32;
                }
            }
            match directive {
                ".reqntid" => function.required_block = Some(numbers),
                ".maxntid" => {
                    function.max_threads = Some(numbers.iter().fold(1, |all, &n| all.saturating_mul(n.into())))
                }
                ".pragma" => tokens.skip_past(';')?,
                _ => {}
            }
        }
        let index = match self.names.get(name) {
            Some(&Symbol::Function(index)) => index as usize,
            _ => {
                self.names.insert(name.to_owned(), Symbol::Function(self.functions.len() as u32));
                self.functions.push(Function { name: name.to_owned(), ..Function::default() });
                self.functions.len() - 1
            }
        };
        if !tokens.eat(';') {
            tokens.expect('{')?;
            if self.functions[index].is_defined {
                return Err(Error::input(format!("`{name}` is defined twice")));
            }
            let mut body = Body::new(self, function);
            body.declare_parameters(&declarations);
            self.functions[index] = body.parse(tokens)?;
        }
        Ok(())
    }
}

fn parameters<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<Declaration<'a>>> {
    if !tokens.eat('(') {
        return Ok(Vec::new());
    }
    tokens.list(')', |tokens| match tokens.peek() {
        Token::Word(".reg") => Err(Error::unsupported("parameters in the `.reg` space")),
        _ if tokens.eat_word(".param") => Declaration::parse(tokens),
        _ => Err(tokens.expected("`.param`")),
    })
}
