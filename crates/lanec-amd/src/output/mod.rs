//! Writes a module out. Everything goes into a code object's sections and, if text is wanted, into assembly as well,
//! so the two cannot disagree about a size or an offset.

mod data;
mod function;
mod kernel;
mod lines;

use std::fmt::Write;

use lanec_amd_isa::object::{self, Binding, Section, SectionKind, SymbolKind, TargetId};
use lanec_ir::{Definition, EntityRef, Error, GlobalId, Linkage, Module, Result, SourceLocation, Visibility};

pub(crate) use self::kernel::Launch;
use crate::{Format, Options};

/// `s_nop 0` and `s_code_end`, which pad code.
const NOP: u32 = 0xbf80_0000;
const CODE_END: u32 = 0xbf9f_0000;
const CODE_START: &str = ".Lcode_start";

/// Adds a formatted line to the assembly, if there is any.
macro_rules! line {
    ($output:expr, $($format:tt)*) => {
        if let Some(text) = &mut $output.text {
            // Writing to a string cannot fail.
            let _ = writeln!(text, $($format)*);
        }
    };
}
use line;

pub(crate) struct Output {
    object: object::Module,
    text: Option<String>,
    format: Format,
    section: usize,
    /// By global: its index among the object's symbols, once it has one.
    symbols: Vec<Option<usize>>,
    /// By source file: whether the assembly has named it.
    is_named: Vec<bool>,
    /// The line table: where in the code each place in the source starts.
    rows: Vec<(u64, SourceLocation)>,
    functions: usize,
}

/// A symbol's name, as assembly spells it.
struct Spelled<'a>(&'a str);

impl std::fmt::Display for Spelled<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte);
        if self.0.bytes().all(is_plain) && self.0.starts_with(|first: char| !first.is_ascii_digit()) {
            f.write_str(self.0)
        } else {
            write!(f, "\"{}\"", self.0.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
        }
    }
}

/// Bytes, as a string of assembly.
struct Quoted<'a>(&'a [u8]);

impl std::fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => f.write_char(byte.into())?,
                _ => [b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]
                    .into_iter()
                    .try_for_each(|digit| f.write_char(digit.into()))?,
            }
        }
        f.write_char('"')
    }
}

impl Output {
    pub fn new(module: &Module, options: &Options, version: u8) -> Self {
        let (target, sections) = (options.target, vec![Section::new(SectionKind::Code)]);
        let metadata = object::Metadata {
            target: target.to_string(),
            version: [1, 2],
            printf: module
                .notes
                .get("llvm.printf.fmts")
                .map(|formats| formats.iter().map(|format| format.to_string()).collect()),
            ..Default::default()
        };
        let mut output = Self {
            object: object::Module { target, version, sections, symbols: Vec::new(), metadata: Some(metadata) },
            text: (options.format == Format::Assembly).then(String::new),
            format: options.format,
            section: 0,
            symbols: vec![None; module.globals.len()],
            is_named: vec![false; module.debug.files.len()],
            rows: Vec::new(),
            functions: 0,
        };
        line!(output, "\t.amdgcn_target \"{target}\"\n\t.amdhsa_code_object_version {version}\n\t.text");
        if !module.debug.files.is_empty() {
            line!(output, "{CODE_START}:");
        }
        if !module.module_asm.is_empty() {
            line!(output, "{}\n\t.text", module.module_asm.join("\n"));
        }
        output
    }

    fn target(&self) -> TargetId {
        self.object.target
    }

    fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.object.sections[self.section].bytes
    }

    /// Goes on in the usual section of a kind, or in one with another name.
    fn enter(&mut self, kind: SectionKind, name: Option<&str>) {
        let mut fresh = Section::new(kind);
        name.into_iter().for_each(|name| name.clone_into(&mut fresh.name));
        let sections = &mut self.object.sections;
        let section = sections.iter().position(|section| section.name == fresh.name).unwrap_or_else(|| {
            sections.push(fresh);
            sections.len() - 1
        });
        if std::mem::replace(&mut self.section, section) != section {
            let (flags, contents) = match sections[section].kind {
                SectionKind::Constants => ("a", "progbits"),
                SectionKind::Code => ("ax", "progbits"),
                SectionKind::Data => ("aw", "progbits"),
                SectionKind::Zeros => ("aw", "nobits"),
                SectionKind::Information => ("", "progbits"),
            };
            line!(self, "\t.section {},\"{flags}\",@{contents}", Spelled(&sections[section].name));
        }
    }

    /// Pads to a multiple of a power of two: code with `s_nop`, and data with zeros.
    fn align(&mut self, bytes: u64) {
        line!(self, "\t.p2align {}", bytes.ilog2());
        self.pad(bytes, if self.object.sections[self.section].kind == SectionKind::Code { NOP } else { 0 });
    }

    fn pad(&mut self, align: u64, word: u32) {
        let section = &mut self.object.sections[self.section];
        section.align = section.align.max(align);
        let gap = section.bytes.len().next_multiple_of(align as usize) - section.bytes.len();
        section.bytes.extend(word.to_le_bytes().into_iter().cycle().take(gap));
    }

    /// The symbol of a global, which is undefined until [`define`](Self::define) places it.
    fn symbol(&mut self, module: &Module, id: GlobalId) -> usize {
        if let Some(symbol) = self.symbols[id.index()] {
            return symbol;
        }
        let global = &module.globals[id];
        // LLVM leaves a name that starts with this byte as it is, where others may get a prefix.
        let name = global.name.strip_prefix('\u{1}').unwrap_or(&global.name);
        let (binding, directive) = match global.linkage {
            Linkage::Internal => (Binding::Local, None),
            Linkage::LinkOnce { .. } | Linkage::Weak { .. } | Linkage::ExternWeak | Linkage::Common => {
                (Binding::Weak, Some("weak"))
            }
            _ => (Binding::Global, Some("globl")),
        };
        let (visibility, restriction) = match global.visibility {
            Visibility::Default => (object::Visibility::Default, None),
            Visibility::Hidden => (object::Visibility::Hidden, Some("hidden")),
            Visibility::Protected => (object::Visibility::Protected, Some("protected")),
        };
        for directive in directive.into_iter().chain(restriction) {
            line!(self, "\t.{directive} {}", Spelled(name));
        }
        self.object.symbols.push(object::Definition { name: name.into(), binding, visibility, ..Default::default() });
        *self.symbols[id.index()].insert(self.object.symbols.len() - 1)
    }

    fn set_kind(&mut self, symbol: usize, kind: SymbolKind) {
        self.object.symbols[symbol].kind = kind;
        let name = Spelled(&self.object.symbols[symbol].name);
        line!(self, "\t.type {name},@{}", if kind == SymbolKind::Function { "function" } else { "object" });
    }

    /// Places a global's symbol here.
    fn define(&mut self, module: &Module, id: GlobalId, kind: SymbolKind, align: u64) -> usize {
        let symbol = self.symbol(module, id);
        self.align(align);
        self.set_kind(symbol, kind);
        self.object.symbols[symbol].place = Some((self.section, self.bytes().len() as u64));
        line!(self, "{}:", Spelled(&self.object.symbols[symbol].name));
        symbol
    }

    /// Its target must have been written.
    pub fn alias(&mut self, module: &Module, id: GlobalId) {
        let Definition::Alias { target, addend } = module.globals[id].definition else { return };
        let (own, target) = (self.symbol(module, id), self.symbol(module, target));
        let object::Definition { place, size, kind, .. } = self.object.symbols[target];
        self.set_kind(own, kind);
        let symbols = &mut self.object.symbols;
        (symbols[own].place, symbols[own].size) =
            (place.map(|(section, at)| (section, at.wrapping_add_signed(addend))), size);
        line!(self, "\t.set {}, {}{addend:+}", Spelled(&symbols[own].name), Spelled(&symbols[target].name));
    }

    /// Instructions are fetched ahead, so what follows the last one must be harmless.
    fn end_code(&mut self) {
        self.enter(SectionKind::Code, None);
        let (word, cache_line, lines) = match self.target().cpu.generation {
            generation if generation.is_cdna() => (NOP, 64, 16),
            lanec_amd_isa::Generation::Gfx10 => (CODE_END, 64, 3),
            _ => (CODE_END, 128, 3),
        };
        line!(
            self,
            "\t.p2alignl {}, {word:#x}\n\t.fill {}, 4, {word:#x}",
            u64::ilog2(cache_line),
            lines * cache_line / 4
        );
        self.pad(cache_line, word);
        self.bytes().extend(word.to_le_bytes().repeat((lines * cache_line / 4) as usize));
    }

    pub fn refuse_undefined_functions(&self, module: &Module) -> Result<()> {
        let is_named = |&(id, _): &(GlobalId, _)| self.symbols[id.index()].is_some();
        let mut named = module.functions().filter(is_named).map(|(id, _)| &module.globals[id]);
        match named.find(|global| crate::interface::is_elsewhere(global) && global.linkage != Linkage::ExternWeak) {
            Some(global) => Err(Error::new(format!("no input has defined the function `{}`", global.name))
                .with_help("add its module or `--link` its library, or leave it to the loader with `--allow-undefined`")
                .at(global.offset)),
            None => Ok(()),
        }
    }

    pub fn finish(mut self, module: &Module) -> Result<Vec<u8>> {
        self.line_table(&module.debug);
        self.end_code();
        if let (Some(text), Some(metadata)) = (&mut self.text, &self.object.metadata) {
            metadata.print(text);
        }
        self.text.map_or_else(|| write_object(&self.object, self.format), |text| Ok(text.into_bytes()))
    }
}

pub(crate) fn write_object(object: &object::Module, format: Format) -> Result<Vec<u8>> {
    let written = if format == Format::Loadable { object.linked() } else { object.relocatable() };
    written.map_err(|error| Error::new(error.to_string()))
}
