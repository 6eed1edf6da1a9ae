//! Source text to a [`Module`]: labels, instructions, and what must wait until every label is known.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::expression::{Scope, Value, evaluate, split_name};
use super::kernel::KernelDirectives;
use super::parse::Parsed;
use crate::object::{Binding, Definition, Descriptor, Fixup, FixupKind, Module, Section, SectionKind, TargetId};
use crate::{Cpu, Form, Inst, Isa, Slot, Type};

/// Machine code, and where its labels are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    pub code: Vec<u8>,
    /// The offset of each label in `code`.
    pub labels: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct AssembleError {
    /// From 1.
    pub line: usize,
    pub message: String,
}

/// What an expression is for.
pub(super) enum Use<'a> {
    Branch,
    /// An instruction's literal.
    Literal,
    /// Data of this many bytes.
    Data(usize),
    SizeOf(usize),
    /// A `.amdhsa_` directive.
    Kernel(&'a str),
    /// The end of those, for the kernel of this name.
    KernelEnd(&'a str),
}

pub(super) struct Deferred<'a> {
    line: usize,
    place: (usize, u64),
    expression: &'a str,
    purpose: Use<'a>,
}

pub(super) struct Assembler<'a> {
    pub isa: Isa,
    pub module: Module,
    /// None within a section that is not kept.
    pub section: Option<usize>,
    /// The kernel whose descriptor is being read.
    pub kernel: Option<&'a str>,
    /// The names that `.local` keeps `.comm` from exporting.
    pub locals: HashSet<&'a str>,
    /// The sections of code that have been seen.
    pub entered: HashSet<&'a str>,
    line: usize,
    symbols: HashMap<&'a str, usize>,
    variables: HashMap<&'a str, &'a str>,
    values: RefCell<HashMap<&'a str, Value<'a>>>,
    deferred: Vec<Deferred<'a>>,
}

impl Isa {
    /// Assembles a fragment that refers to nothing outside itself. A mnemonic without a suffix takes its shortest form.
    pub fn assemble(self, source: &str) -> Result<Assembly, AssembleError> {
        let cpu = Cpu::ALL.iter().find(|cpu| cpu.generation == self.generation).unwrap_or(&Cpu::ALL[0]);
        let mut module = Assembler::new(TargetId::new(cpu), self).run(source)?;
        if module.sections.len() > 1 || !module.sections[0].fixups.is_empty() {
            let message = "a fragment can have neither sections nor relocations".to_owned();
            return Err(AssembleError { line: source.lines().count(), message });
        }
        let labels = module.symbols.into_iter().filter_map(|symbol| Some((symbol.name, symbol.place?.1 as usize)));
        Ok(Assembly { labels: labels.collect(), code: std::mem::take(&mut module.sections[0].bytes) })
    }
}

impl Module {
    /// Assembles a whole `.s` file, as `llc` writes them. Debug information is left out.
    ///
    /// `.amdgcn_target` overrides the settings of `target`, but must name its processor.
    pub fn assemble(source: &str, target: TargetId, wave64: bool) -> Result<Self, AssembleError> {
        let isa = target.cpu.isa();
        let mut module = Assembler::new(target, Isa { wave64: wave64 || isa.wave64, ..isa }).run(source)?;
        drop_private_labels(&mut module);
        Ok(module)
    }
}

/// Labels that start with `.L` stay only if a fixup needs them.
fn drop_private_labels(module: &mut Module) {
    let mut kept: Vec<bool> = module.symbols.iter().map(|symbol| !symbol.name.starts_with(".L")).collect();
    module.sections.iter().flat_map(|section| &section.fixups).for_each(|fixup| kept[fixup.symbol] = true);
    let numbers: Vec<usize> =
        kept.iter().scan(0, |next, &keep| Some(std::mem::replace(next, *next + usize::from(keep)))).collect();
    module
        .sections
        .iter_mut()
        .flat_map(|section| &mut section.fixups)
        .for_each(|fixup| fixup.symbol = numbers[fixup.symbol]);
    let mut kept = kept.into_iter();
    module.symbols.retain(|_| kept.next() == Some(true));
}

fn without_comment(line: &str) -> &str {
    let (mut quoted, mut escaped) = (false, false);
    for (index, byte) in line.bytes().enumerate() {
        if !quoted && (byte == b';' || line.as_bytes()[index..].starts_with(b"//")) {
            return &line[..index];
        }
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
    }
    line
}

impl<'a> Scope<'a> for Assembler<'a> {
    fn variable(&self, name: &'a str, depth: u32) -> Option<Result<Value<'a>, String>> {
        let text = self.variables.get(name)?;
        let known = self.values.borrow().get(name).copied();
        let remember = |value: &Value<'a>| _ = value.known().map(|_| self.values.borrow_mut().insert(name, *value));
        Some(known.map_or_else(|| evaluate(text, self, depth).inspect(remember), Ok))
    }

    fn label(&self, name: &str) -> Option<(usize, u64)> {
        self.module.symbols[*self.symbols.get(name)?].place
    }

    fn special_sgprs(&self, uses_vcc: bool, uses_flat_scratch: bool) -> i64 {
        self.module.target.special_sgprs(uses_vcc, uses_flat_scratch).into()
    }
}

impl<'a> Assembler<'a> {
    fn new(target: TargetId, isa: Isa) -> Self {
        let sections = vec![Section::new(SectionKind::Code)];
        Self {
            isa,
            module: Module { target, version: 6, sections, symbols: Vec::new(), metadata: None },
            section: Some(0),
            kernel: None,
            entered: HashSet::new(),
            locals: HashSet::new(),
            line: 0,
            symbols: HashMap::new(),
            variables: HashMap::new(),
            values: RefCell::default(),
            deferred: Vec::new(),
        }
    }

    fn run(mut self, source: &'a str) -> Result<Module, AssembleError> {
        let mut lines = source.trim_start_matches('\u{feff}').lines().zip(1..);
        while let Some((text, line)) = lines.next() {
            self.line = line;
            let outcome = match without_comment(text).trim() {
                ".amdgpu_metadata" => self.metadata(lines.by_ref().map(|(text, _)| text)),
                text => self.statement(text),
            };
            outcome.map_err(|message| AssembleError { line, message })?;
        }
        if let Some(open) = self.kernel {
            return Err(AssembleError { line: self.line, message: format!("the descriptor of `{open}` has no end") });
        }
        let aliases = self.define_aliases();
        let mut kernel = KernelDirectives::new(self.module.target, self.isa);
        for deferred in std::mem::take(&mut self.deferred) {
            self.resolve(&deferred, &mut kernel).map_err(|message| AssembleError { line: deferred.line, message })?;
        }
        for (alias, label) in aliases {
            if self.module.symbols[alias].size == 0 {
                self.module.symbols[alias].size = self.module.symbols[label].size;
            }
        }
        for symbol in
            self.module.symbols.iter_mut().filter(|symbol| symbol.place.is_none() && symbol.binding == Binding::Local)
        {
            symbol.binding = Binding::Global;
        }
        Ok(self.module)
    }

    fn statement(&mut self, mut text: &'a str) -> Result<(), String> {
        while let Some((name, rest)) = split_name(text).and_then(|(name, rest)| Some((name, rest.strip_prefix(':')?))) {
            self.define(name)?;
            text = rest.trim_start();
        }
        match split_name(text) {
            _ if text.is_empty() => Ok(()),
            Some((name, rest)) if rest.trim_start().starts_with('=') => self.assign(name, &rest.trim_start()[1..]),
            Some((name, rest)) if name.starts_with('.') => self.directive(name, rest.trim()),
            _ => self.instruction(text),
        }
    }

    pub fn symbol(&mut self, name: &'a str) -> usize {
        *self.symbols.entry(name).or_insert_with(|| {
            self.module.symbols.push(Definition { name: name.to_owned(), ..Definition::default() });
            self.module.symbols.len() - 1
        })
    }

    pub fn here(&self) -> Option<(usize, u64)> {
        self.section.map(|section| (section, self.module.sections[section].bytes.len() as u64))
    }

    /// Makes `name` a label of the present place.
    pub fn define(&mut self, name: &'a str) -> Result<(), String> {
        let Some(place) = self.here() else { return Ok(()) };
        let symbol = self.symbol(name);
        self.module.symbols[symbol].place.replace(place).map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
    }

    /// Expressions are worked out last, so a variable can have only one value.
    pub fn assign(&mut self, name: &'a str, expression: &'a str) -> Result<(), String> {
        self.variables.insert(name, expression.trim()).map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
    }

    /// Leaves an expression for later. It concerns the bytes that start `back` before the present place.
    pub fn defer(&mut self, expression: &'a str, back: usize, purpose: Use<'a>) {
        let Some((section, offset)) = self.here() else { return };
        self.deferred.push(Deferred { line: self.line, place: (section, offset - back as u64), expression, purpose });
    }

    /// A symbol that `.set` made equal to a label lies where that does. Returns each with its label.
    fn define_aliases(&mut self) -> Vec<(usize, usize)> {
        let mut aliases = Vec::new();
        for (&name, &symbol) in &self.symbols {
            if let Some(Ok(Value { symbol: Some(label), minus: None, number, .. })) = self.variable(name, 0) {
                self.module.symbols[symbol].place =
                    self.label(label).map(|(section, offset)| (section, offset.wrapping_add_signed(number)));
                aliases.extend(self.symbols.get(label).map(|&label| (symbol, label)));
            }
        }
        aliases
    }

    fn resolve(&mut self, deferred: &Deferred<'a>, kernel: &mut KernelDirectives) -> Result<(), String> {
        let Deferred { place: (section, offset), expression, .. } = *deferred;
        let value = evaluate(expression, self, 0)?;
        let bytes = match deferred.purpose {
            Use::SizeOf(symbol) => return value.known().map(|size| self.module.symbols[symbol].size = size as u64),
            Use::Kernel(name) => return kernel.set(name, value.known()?),
            Use::KernelEnd(name) => {
                let descriptor =
                    std::mem::replace(kernel, KernelDirectives::new(self.module.target, self.isa)).finish()?;
                let entry = Descriptor::ENTRY_PLACE;
                self.fixup(
                    (section, offset + entry),
                    FixupKind::Relative64,
                    Value { symbol: Some(name), ..Value::number(entry as i64) },
                );
                descriptor.0.to_vec()
            }
            Use::Branch => {
                let target = value.symbol.and_then(|name| self.label(name)).filter(|target| target.0 == section);
                let (_, target) = target.ok_or_else(|| format!("the label `{expression}` is not defined"))?;
                let distance = (target as i64).wrapping_add(value.number).wrapping_sub(offset as i64) / 4 - 1;
                i16::try_from(distance)
                    .map_err(|_| format!("the label `{expression}` is too far away"))?
                    .to_le_bytes()
                    .to_vec()
            }
            Use::Literal => self.data((section, offset), 4, value, value.fixup)?,
            Use::Data(size) => {
                let plain =
                    [(4, FixupKind::Absolute32), (8, FixupKind::Absolute64)].into_iter().find(|plain| plain.0 == size);
                self.data((section, offset), size, value, value.fixup.or(plain.map(|plain| plain.1)))?
            }
        };
        self.module.sections[section].bytes[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    fn data(
        &mut self,
        place: (usize, u64),
        size: usize,
        value: Value<'a>,
        kind: Option<FixupKind>,
    ) -> Result<Vec<u8>, String> {
        if let (Some(kind), Some(_), None) = (kind, value.symbol, value.minus) {
            self.fixup(place, kind, value);
            return Ok(vec![0; size]);
        }
        let number = value.known()?;
        if !(-1 << (8 * size - 1)..1 << (8 * size)).contains(&i128::from(number)) {
            return Err(format!("{number} does not fit in {size} bytes"));
        }
        Ok(number.to_le_bytes()[..size].to_vec())
    }

    fn fixup(&mut self, (section, offset): (usize, u64), kind: FixupKind, value: Value<'a>) {
        if let Some(name) = value.symbol {
            let symbol = self.symbol(name);
            self.module.sections[section].fixups.push(Fixup { offset, kind, symbol, addend: value.number });
        }
    }

    fn instruction(&mut self, text: &'a str) -> Result<(), String> {
        let isa = self.isa;
        let code = &mut self.module.sections
            [self.section.ok_or("an instruction stands in a section that is not loaded")?]
        .bytes;
        let (inst, expression): (Inst, _) = match text.split_once("::") {
            Some((first, second)) => {
                let [first, second] = [first, second].map(|half| first_form(isa, half.trim(), Ok));
                let (first, second) = (first?, second?);
                isa.encode_pair(&first.inst, &second.inst, code).map_err(|error| error.to_string())?;
                (first.inst, first.expression.or(second.expression))
            }
            None => first_form(isa, text, |Parsed { inst, expression }| {
                isa.encode(&inst, code).map(|()| (inst, expression)).map_err(|error| error.to_string())
            })?,
        };
        if let Some(expression) = expression {
            self.defer(expression, 4, if inst.ty(Slot::Src0) == Type::Label { Use::Branch } else { Use::Literal });
        }
        Ok(())
    }
}

/// Offers `accept` the instruction in each of its forms. The error is that of the roomiest form there is.
fn first_form<'a, T>(
    isa: Isa,
    text: &'a str,
    mut accept: impl FnMut(Parsed<'a>) -> Result<T, String>,
) -> Result<T, String> {
    let (mnemonic, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    let unknown = || format!("`{mnemonic}` is not an instruction of this processor");
    let (op, forms) = isa.parse_mnemonic(mnemonic, rest).ok_or_else(unknown)?;
    let mut failure = None;
    for &form in forms.iter().filter(|&&form| form == Form::Dual || isa.has_form(op, form)) {
        match isa.parse_operands(op, form, rest.trim()).and_then(&mut accept) {
            Ok(value) => return Ok(value),
            Err(message) => failure = Some(format!("{mnemonic}: {message}")),
        }
    }
    Err(failure.unwrap_or_else(unknown))
}
