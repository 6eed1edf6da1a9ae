//! Parses a function's body: its scopes, declarations and operands.

use rustc_hash::FxHashMap;

use super::code::{Control, Derived, Function, Instruction, Module, Operation, Slot, Special, Symbol, ZERO};
use super::decode::Decoder;
use super::fusion::Products;
use super::lex::{Token, Tokens};
use super::parse::Declaration;
use super::types::{PRED, Space, Type, mask};
use crate::random::scramble;
use crate::{Error, ErrorKind, Result};

const DEPTH_LIMIT: usize = 200;

#[derive(Clone, Debug)]
pub(super) enum Operand {
    /// A 128-bit register takes this slot and the next.
    Register {
        slot: Slot,
        bits: u32,
    },
    Not(Box<Operand>),
    Literal {
        token: Token<'static>,
        negated: bool,
    },
    /// The address of a variable or function, plus an offset. `size` is zero where it is not known.
    Named {
        base: Derived,
        offset: u64,
        start: u64,
        size: u64,
        space: Space,
    },
    /// `[base + offset]`.
    Address(Box<Operand>, u64),
    /// `{a, b}`, `(a, b)` or `a|b`.
    List(Vec<Operand>),
    Label(u32),
    /// A run of consecutive labels.
    Table {
        first: u32,
        length: u32,
    },
    Sink,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Operand>,
    /// Declarations such as `%r<10>`: the count and the width. A register gets its slot when first used.
    families: FxHashMap<&'a str, (u64, u32)>,
}

pub(super) struct Body<'a, 'm> {
    pub module: &'m mut Module,
    pub products: Products,
    function: Function,
    scopes: Vec<Scope<'a>>,
    constants: FxHashMap<u64, Slot>,
    derived: FxHashMap<(Derived, u64), Slot>,
    /// Entries of branch tables, each a label that stands for another.
    forwarded: Vec<(u32, u32)>,
}

impl<'a, 'm> Body<'a, 'm> {
    pub fn new(module: &'m mut Module, function: Function) -> Self {
        let function = Function { is_defined: true, registers: vec![0, 1, 0], frame_align: 1, ..function };
        let (constants, derived, products) = Default::default();
        Self { module, products, function, scopes: vec![Scope::default()], constants, derived, forwarded: Vec::new() }
    }

    fn bind(&mut self, name: &'a str, operand: Operand) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.names.insert(name, operand);
        }
    }

    pub fn declare_parameters(&mut self, parameters: &[Declaration<'a>]) {
        for (index, &Declaration { name, size, .. }) in parameters.iter().enumerate() {
            let base = Derived::Parameter(index as u32);
            self.bind(name, Operand::Named { base, offset: 0, start: 0, size, space: Space::Param });
        }
    }

    pub fn declare_register(&mut self, name: &'a str, bits: u32) -> Slot {
        let slot = self.register(bits);
        self.bind(name, Operand::Register { slot, bits });
        slot
    }

    pub fn register(&mut self, bits: u32) -> Slot {
        let slot = self.function.registers.len() as u64;
        self.function
            .registers
            .extend((0..bits.div_ceil(64)).map(|half| scramble(slot + u64::from(half)) & mask(bits)));
        slot as Slot
    }

    pub fn constant(&mut self, value: u64) -> Slot {
        *self.constants.entry(value).or_insert_with(|| {
            self.function.registers.push(value);
            self.function.registers.len() as Slot - 1
        })
    }

    pub fn derive(&mut self, base: Derived, addend: u64) -> Slot {
        *self.derived.entry((base, addend)).or_insert_with(|| {
            let slot = self.function.registers.len() as Slot;
            self.function.registers.push(0);
            self.function.derived.push((slot, base, addend));
            slot
        })
    }

    /// Adds an unguarded instruction.
    pub fn push(&mut self, operation: Operation, mnemonic: &str, offset: u32) {
        let kinds = &mut self.module.kinds;
        let kind = kinds.iter().position(|kind| kind == mnemonic).unwrap_or_else(|| {
            kinds.push(mnemonic.to_owned());
            kinds.len() - 1
        });
        self.function.code.push(Instruction { operation, guard: ZERO, skip_on: 1, kind: kind as u16, offset });
    }

    /// Parses from after the opening brace to the closing one.
    pub fn parse(mut self, tokens: &mut Tokens<'a>) -> Result<Function> {
        let outer = self.scopes.len();
        self.open_scope(tokens)?;
        while self.scopes.len() > outer {
            self.statement(tokens)?;
        }
        self.push(Operation::Control(Control::Return), "ret", tokens.offset().saturating_sub(1));
        for (entry, target) in self.forwarded {
            self.function.labels[entry as usize] = self.function.labels[target as usize];
        }
        Ok(self.function)
    }

    /// Labels may be used before they stand, so a scope declares its own on opening.
    fn open_scope(&mut self, tokens: &Tokens<'a>) -> Result<()> {
        if self.scopes.len() > DEPTH_LIMIT {
            return Err(Error::input("braces are nested too deeply"));
        }
        self.scopes.push(Scope::default());
        let mut depth = 0;
        for pair in tokens.rest().zip(tokens.rest().skip(1)) {
            match pair {
                (Token::Punct('{'), _) => depth += 1,
                (Token::Punct('}'), _) if depth == 0 => break,
                (Token::Punct('}'), _) => depth -= 1,
                (Token::Word(name), Token::Punct(':')) if depth == 0 => {
                    let label = self.label();
                    self.bind(name, Operand::Label(label));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn label(&mut self) -> u32 {
        self.function.labels.push(0);
        self.function.labels.len() as u32 - 1
    }

    fn statement(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        match tokens.peek() {
            _ if tokens.eat('{') => self.open_scope(tokens)?,
            _ if tokens.eat('}') => drop(self.scopes.pop()),
            _ if tokens.eat(';') => {}
            Token::Word(directive) if directive.starts_with('.') => self.directive(tokens)?,
            Token::Word(_) if tokens.rest().nth(1) == Some(Token::Punct(':')) => self.labelled(tokens)?,
            Token::Word(_) | Token::Punct('@') => self.instruction(tokens)?,
            _ => return Err(tokens.expected("an instruction")),
        }
        Ok(())
    }

    fn labelled(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let name = tokens.word()?;
        tokens.expect(':')?;
        if tokens.eat_word(".branchtargets") {
            let first = self.function.labels.len() as u32;
            let targets = tokens.list(';', |tokens| self.label_named(tokens.word()?))?;
            self.bind(name, Operand::Table { first, length: targets.len() as u32 });
            for target in targets {
                let entry = self.label();
                self.forwarded.push((entry, target));
            }
        } else if tokens.eat_word(".callprototype") || tokens.eat_word(".calltargets") {
            tokens.skip_past(';')?;
        } else {
            let label = self.label_named(name)?;
            self.products.forget();
            self.function.labels[label as usize] = self.function.code.len() as u32;
        }
        Ok(())
    }

    fn label_named(&mut self, name: &'a str) -> Result<u32> {
        let Operand::Label(label) = self.look_up(name)? else {
            return Err(Error::input(format!("`{name}` is no label")));
        };
        Ok(label)
    }

    fn directive(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let word = tokens.word()?;
        match (word, Space::parse(&word[1..])) {
            (".loc" | ".pragma" | ".file", _) => tokens.skip_line(),
            (".reg", _) => self.registers(tokens)?,
            (_, Some(space @ (Space::Local | Space::Param))) => {
                let Declaration { name, size, align, .. } = Declaration::parse(tokens)?;
                let start = self.function.frame_size.next_multiple_of(align);
                self.function.frame_size = start + size;
                self.function.frame_align = self.function.frame_align.max(align);
                self.bind(name, Operand::Named { base: Derived::Frame, offset: 0, start, size, space });
            }
            (_, Some(space)) => {
                let (name, symbol) = self.module.variable(tokens, space)?;
                self.bind(name, self.named(symbol));
            }
            _ => return Err(Error::input(format!("`{word}` is not a directive of a function"))),
        }
        Ok(())
    }

    fn registers(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let word = tokens.word()?;
        let bits = match word.strip_prefix('.').and_then(Type::parse) {
            Some(ty) => ty.width(),
            None if word.starts_with(".v") => return Err(Error::unsupported("vector registers")),
            None => return Err(Error::input(format!("`{word}` is not a type"))),
        };
        let declared = tokens.list(';', |tokens| {
            let name = tokens.word()?;
            if !tokens.eat('<') {
                self.declare_register(name, bits);
            } else if let Some(scope) = self.scopes.last_mut() {
                scope.families.insert(name, (tokens.integer()?, bits));
                tokens.expect('>')?;
            }
            Ok(())
        });
        declared.map(drop)
    }

    fn named(&self, symbol: Symbol) -> Operand {
        let space = match symbol {
            Symbol::Variable(index) => self.module.variables[index as usize].space,
            Symbol::Function(_) => Space::Generic,
        };
        Operand::Named { base: Derived::Symbol(symbol), offset: 0, start: 0, size: 0, space }
    }

    fn look_up(&mut self, name: &'a str) -> Result<Operand> {
        let (family, number) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        for depth in (0..self.scopes.len()).rev() {
            if let Some(operand) = self.scopes[depth].names.get(name) {
                return Ok(operand.clone());
            }
            if let Some(&(count, bits)) = self.scopes[depth].families.get(family)
                && number.parse().is_ok_and(|number: u64| number < count)
            {
                let register = Operand::Register { slot: self.register(bits), bits };
                self.scopes[depth].names.insert(name, register.clone());
                return Ok(register);
            }
        }
        match Special::parse(name) {
            Some((special, bits)) => Ok(Operand::Register { slot: self.derive(Derived::Special(special), 0), bits }),
            None if name == "_" => Ok(Operand::Sink),
            None => Ok(self.named(self.module.symbol(name)?)),
        }
    }

    fn instruction(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let offset = tokens.offset();
        let guard = if tokens.eat('@') { Some((tokens.eat('!'), self.look_up(tokens.word()?)?)) } else { None };
        let opcode = tokens.word()?;
        let mut operands = Vec::new();
        while tokens.peek() != Token::Punct(';') {
            if !operands.is_empty() {
                tokens.expect(',')?;
            }
            operands.push(self.operand(tokens)?);
        }
        let mut decoder = Decoder::new(self, opcode, operands, offset);
        let guard =
            guard.map(|(negated, operand)| decoder.read(&operand, PRED).map(|slot| (slot, negated))).transpose()?;
        let mnemonic = decoder.mnemonic;
        let operation = match decoder.decode() {
            Err(error) if error.kind() != ErrorKind::Input => Operation::Fail(error),
            other => other.map_err(|error| error.within(format_args!("`{opcode}`")))?,
        };
        self.products.follow(&operation, guard.is_some());
        self.push(operation, mnemonic, offset);
        if let (Some((slot, negated)), Some(instruction)) = (guard, self.function.code.last_mut()) {
            (instruction.guard, instruction.skip_on) = (slot, negated.into());
        }
        tokens.expect(';')
    }

    fn operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand> {
        if tokens.eat('{') {
            return tokens.list('}', |tokens| self.simple_operand(tokens)).map(Operand::List);
        }
        if tokens.eat('(') {
            return tokens.list(')', |tokens| self.simple_operand(tokens)).map(Operand::List);
        }
        if tokens.eat('[') {
            let address = Operand::Address(Box::new(self.simple_operand(tokens)?), tokens.displacement()?);
            // Tensor and texture coordinates follow the base; the instructions that have them are not simulated.
            return if tokens.eat(',') { tokens.skip_past(']') } else { tokens.expect(']') }.map(|()| address);
        }
        let first = self.simple_operand(tokens)?;
        Ok(if tokens.eat('|') { Operand::List(vec![first, self.simple_operand(tokens)?]) } else { first })
    }

    fn simple_operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand> {
        if tokens.eat('!') {
            return Ok(Operand::Not(Box::new(self.look_up(tokens.word()?)?)));
        }
        let negated = tokens.eat('-');
        let token = match tokens.peek() {
            Token::Word(_) if !negated => {
                let mut operand = self.look_up(tokens.word()?)?;
                if let Operand::Named { offset, .. } = &mut operand {
                    *offset = tokens.displacement()?;
                }
                return Ok(operand);
            }
            Token::Integer(value) => Token::Integer(value),
            Token::Single(bits) => Token::Single(bits),
            Token::Double(bits) => Token::Double(bits),
            _ => return Err(tokens.expected("an operand")),
        };
        tokens.take();
        Ok(Operand::Literal { token, negated })
    }
}
