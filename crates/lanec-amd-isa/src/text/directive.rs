//! The assembler's directives.

use super::assemble::{Assembler, Use};
use super::expression::{evaluate, split_name};
use crate::object::{Binding, Definition, Descriptor, Section, SectionKind, SymbolKind, TargetId, Visibility};

/// `s_nop 0`, which pads code.
const NOP: i64 = 0xbf80_0000;
const CACHE_LINE: i64 = 64;
const MAX_SECTION_BYTES: i64 = 1 << 30;
const MAX_ALIGN: i64 = 1 << 20;

/// Splits at the commas that are outside brackets and quotes.
fn arguments(text: &str) -> Vec<&str> {
    let (mut depth, mut quoted, mut escaped) = (0, false, false);
    let separator = |character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        depth += i32::from(!quoted) * (i32::from(character == '(') - i32::from(character == ')'));
        character == ',' && depth == 0 && !quoted
    };
    text.split(separator).map(str::trim).collect()
}

fn name(text: &str) -> Result<&str, String> {
    split_name(text)
        .filter(|(_, rest)| rest.is_empty())
        .map(|(name, _)| name)
        .ok_or_else(|| format!("`{text}` is not a name"))
}

/// The bytes of a quoted string, with C's escapes.
fn string(text: &str) -> Option<Vec<u8>> {
    let mut source = text.strip_prefix('"')?.strip_suffix('"')?.bytes().peekable();
    let mut bytes = Vec::new();
    while let Some(byte) = source.next() {
        let (first, radix) = match if byte == b'\\' { Some(source.next()?) } else { None } {
            Some(digit @ b'0'..=b'7') => (digit - b'0', 8),
            Some(b'x') => (0, 16),
            escape => {
                let control = b"btnvfr".iter().position(|&letter| Some(letter) == escape);
                bytes.push(control.map_or(escape.unwrap_or(byte), |index| 8 + index as u8));
                continue;
            }
        };
        let digits = std::iter::from_fn(|| {
            char::from(source.next_if(|&next| char::from(next).is_digit(radix))?).to_digit(radix)
        });
        bytes.push(digits.take(2).fold(u32::from(first), |value, digit| value * radix + digit) as u8);
    }
    Some(bytes)
}

impl<'a> Assembler<'a> {
    pub fn directive(&mut self, directive: &'a str, text: &'a str) -> Result<(), String> {
        let arguments = arguments(text);
        let number = |index: usize, default| match arguments.get(index).filter(|text| !text.is_empty()) {
            Some(text) => evaluate(text, self, 0)?.known(),
            None => Ok(default),
        };
        match (directive, &arguments[..]) {
            (".text" | ".data" | ".rodata" | ".bss", _) => self.enter(directive, "")?,
            (".section", [section, rest @ ..]) => self.enter(section.trim_matches('"'), rest.first().unwrap_or(&""))?,
            (".set" | ".equ", [variable, expression]) => self.assign(name(variable)?, expression)?,
            (".globl" | ".global", _) => self.mark(&arguments, |symbol| symbol.binding = Binding::Global)?,
            (".weak", _) => self.mark(&arguments, |symbol| symbol.binding = Binding::Weak)?,
            (".local", _) => self.locals.extend(arguments),
            (".hidden", _) => self.mark(&arguments, |symbol| symbol.visibility = Visibility::Hidden)?,
            (".protected", _) => self.mark(&arguments, |symbol| symbol.visibility = Visibility::Protected)?,
            (".type", [symbol, "@function"]) => self.mark(&[symbol], |symbol| symbol.kind = SymbolKind::Function)?,
            (".type", [symbol, "@object"]) => self.mark(&[symbol], |symbol| symbol.kind = SymbolKind::Variable)?,
            (".size", [symbol, size]) => self.size(name(symbol)?, size),
            (".comm", [symbol, size, ..]) => {
                self.common(name(symbol)?, size, number(1, 0)?, 1 << number(2, 0)?.clamp(0, 62))?
            }
            (".amdgcn_target", [id]) => {
                let cpu = self.module.target.cpu;
                let target = TargetId::parse(id.trim_matches('"')).filter(|target| target.cpu == cpu);
                self.module.target = target.ok_or_else(|| format!("{id} is not a target id of {}", cpu.name))?;
            }
            (".amdhsa_code_object_version", _) => match number(0, 0)? {
                version @ (5 | 6) => self.module.version = version as u8,
                version => return Err(format!("code object version {version} is not supported; 5 and 6 are")),
            },
            // These serve debuggers, as does whatever stands in a section that is not loaded.
            (".file" | ".loc" | ".ident" | ".addrsig" | ".addrsig_sym" | ".no_dead_strip", _) => {}
            _ if directive.starts_with(".cfi_") || self.section.is_none() => {}

            (".byte", _) => self.numbers(&arguments, 1)?,
            (".short" | ".2byte", _) => self.numbers(&arguments, 2)?,
            (".long" | ".int" | ".4byte", _) => self.numbers(&arguments, 4)?,
            (".quad" | ".8byte", _) => self.numbers(&arguments, 8)?,
            (".ascii" | ".asciz" | ".string", _) => {
                for text in arguments {
                    let bytes = string(text).ok_or_else(|| format!("{text} is not a string"))?;
                    self.current()?.bytes.extend(bytes.into_iter().chain((directive != ".ascii").then_some(0)));
                }
            }
            (".zero" | ".space" | ".skip", _) => self.fill(number(0, 0)?, 1, number(1, 0)?)?,
            (".fill", _) => self.fill(number(0, 0)?, number(1, 1)?, number(2, 0)?)?,
            (".p2align" | ".p2alignl" | ".balign", _) => {
                let align = if directive == ".balign" { number(0, 1)? } else { 1 << number(0, 0)?.clamp(0, 62) };
                let pattern =
                    (arguments.len() > 1).then_some((if directive == ".p2alignl" { 4 } else { 1 }, number(1, 0)?));
                self.align(align, pattern)?;
            }
            (".amdhsa_kernel", [kernel]) => self.start_kernel(name(kernel)?)?,
            (".end_amdhsa_kernel", _) => self.end_kernel()?,
            (_, [value]) if directive.starts_with(".amdhsa_") && self.kernel.is_some() => {
                self.defer(value, 0, Use::Kernel(&directive[".amdhsa_".len()..]));
            }
            _ => return Err(format!("`{directive} {text}` is not a known directive")),
        }
        Ok(())
    }

    /// Reads the YAML up to `.end_amdgpu_metadata`.
    pub fn metadata(&mut self, lines: impl Iterator<Item = &'a str>) -> Result<(), String> {
        let yaml: Vec<_> = lines.take_while(|line| line.trim() != ".end_amdgpu_metadata").collect();
        let metadata =
            yaml_serde::from_str(&yaml.join("\n")).map_err(|error| format!("the metadata is not valid: {error}"))?;
        self.module.metadata = Some(metadata);
        Ok(())
    }

    /// Each section of code starts on a cache line within `.text`, so that its loops are padded as they would be alone.
    fn enter(&mut self, name: &'a str, flags: &str) -> Result<(), String> {
        self.switch(name, flags);
        if name.starts_with(".text") && self.entered.insert(name) && (name != ".text" || self.entered.len() > 1) {
            self.align(CACHE_LINE, None)
        } else {
            Ok(())
        }
    }

    /// `.text.f` becomes part of `.text`, and so on, as a linker would have it.
    fn switch(&mut self, name: &str, flags: &str) {
        let family = name.split('.').nth(1);
        let kind = match family {
            Some("bss") => Some(SectionKind::Zeros),
            Some("text") => Some(SectionKind::Code),
            Some("data") => Some(SectionKind::Data),
            Some("rodata") => Some(SectionKind::Constants),
            _ if flags.contains('x') => Some(SectionKind::Code),
            _ if flags.contains('w') => Some(SectionKind::Data),
            _ => flags.contains('a').then_some(SectionKind::Constants),
        };
        let sections = &mut self.module.sections;
        self.section = kind.map(|kind| {
            let mut fresh = Section::new(kind);
            if Some(&fresh.name[1..]) != family {
                name.clone_into(&mut fresh.name);
            }
            sections.iter().position(|section| section.name == fresh.name).unwrap_or_else(|| {
                sections.push(fresh);
                sections.len() - 1
            })
        });
    }

    fn current(&mut self) -> Result<&mut Section, String> {
        Ok(&mut self.module.sections[self.section.ok_or("this section is not loaded")?])
    }

    fn mark(&mut self, names: &[&'a str], change: impl Fn(&mut Definition)) -> Result<(), String> {
        for text in names {
            let symbol = self.symbol(name(text)?);
            change(&mut self.module.symbols[symbol]);
        }
        Ok(())
    }

    fn size(&mut self, name: &'a str, expression: &'a str) {
        let symbol = self.symbol(name);
        self.defer(expression, 0, Use::SizeOf(symbol));
    }

    fn common(&mut self, name: &'a str, expression: &'a str, size: i64, align: i64) -> Result<(), String> {
        let before = self.section;
        self.switch(".bss", "");
        self.align(align, None)?;
        self.define(name)?;
        if !self.locals.contains(name) {
            self.mark(&[name], |symbol| symbol.binding = Binding::Global)?;
        }
        self.size(name, expression);
        self.fill(size, 1, 0)?;
        self.section = before;
        Ok(())
    }

    fn numbers(&mut self, expressions: &[&'a str], size: usize) -> Result<(), String> {
        for expression in expressions {
            self.fill(size as i64, 1, 0)?;
            self.defer(expression, size, Use::Data(size));
        }
        Ok(())
    }

    fn fill(&mut self, count: i64, size: i64, value: i64) -> Result<(), String> {
        let bytes = &mut self.current()?.bytes;
        if !(1..=8).contains(&size) || !(0..=(MAX_SECTION_BYTES - bytes.len() as i64) / size).contains(&count) {
            return Err(format!("{count} items of {size} bytes do not fit in a section"));
        }
        bytes.extend(value.to_le_bytes()[..size as usize].repeat(count as usize));
        Ok(())
    }

    /// `pattern` is the size and value of the padding.
    fn align(&mut self, align: i64, pattern: Option<(i64, i64)>) -> Result<(), String> {
        if align > MAX_ALIGN || !(align as u64).is_power_of_two() {
            return Err(format!("an alignment of {align} is not possible"));
        }
        let section = self.current()?;
        section.align = section.align.max(align as u64);
        let (size, value) = pattern.unwrap_or(if section.kind == SectionKind::Code { (4, NOP) } else { (1, 0) });
        let gap = -(section.bytes.len() as i64) & (align - 1);
        self.fill(gap % size, 1, 0)?;
        self.fill(gap / size, size, value)
    }

    /// The descriptor's symbol takes after the kernel's.
    fn start_kernel(&mut self, name: &'a str) -> Result<(), String> {
        self.align(Descriptor::SIZE as i64, None)?;
        let code = self.symbol(name);
        let Definition { binding, visibility, .. } = self.module.symbols[code];
        let (place, size, kind) = (self.here(), Descriptor::SIZE as u64, SymbolKind::Variable);
        self.module.symbols.push(Definition { name: format!("{name}.kd"), place, size, kind, binding, visibility });
        // The descriptor points at the code itself, which nothing may then replace.
        if visibility == Visibility::Default {
            self.module.symbols[code].visibility = Visibility::Protected;
        }
        self.kernel.replace(name).map_or(Ok(()), |open| Err(format!("the descriptor of `{open}` has no end")))
    }

    fn end_kernel(&mut self) -> Result<(), String> {
        let name = self.kernel.take().ok_or("no descriptor has begun")?;
        self.fill(Descriptor::SIZE as i64, 1, 0)?;
        self.defer("0", Descriptor::SIZE, Use::KernelEnd(name));
        Ok(())
    }
}
