//! The attributes of parameters, results and functions, and calling conventions. Unknown attributes are skipped.

use lanec_ir::*;

use super::Parser;
use super::constants::is_value_word;
use super::types::is_type_word;
use crate::build::{Attributed, DENORMAL_MODES, function_flag, param_flag, range_bits, set_attribute};

impl<'a> Parser<'a> {
    /// A type and the attributes after it.
    #[inline]
    pub(super) fn parameter(&mut self) -> Result<Attributed> {
        let type_at = self.text.offset();
        let mut found = Attributed { param: Param::of(self.ty()?), range: None };
        while self.has_attribute(is_value_word) {
            self.parameter_attribute(&mut found, type_at)?;
        }
        Ok(found)
    }

    /// The attributes before a result's type.
    pub(super) fn result_attributes(&mut self) -> Result<Attributed> {
        let mut found = Attributed::default();
        while self.has_attribute(is_type_word) {
            self.parameter_attribute(&mut found, self.text.offset())?;
        }
        Ok(found)
    }

    #[inline]
    fn has_attribute(&self, ends_attributes: impl Fn(&[u8]) -> bool) -> bool {
        self.text.peek() == b'"' || self.text.peek().is_ascii_lowercase() && !ends_attributes(self.text.peek_word())
    }

    fn parameter_attribute(&mut self, to: &mut Attributed, type_at: u32) -> Result<()> {
        let param = &mut to.param;
        if self.text.peek() == b'"' {
            if self.string_attribute()?.0 == "nvvm.grid_constant" {
                param.flags |= ParamFlags::GRID_CONSTANT;
            }
            return Ok(());
        }
        let word = self.text.word();
        param.flags |= param_flag(word);
        match word {
            b"captures" if self.text.rest().starts_with(b"(none)") => {
                param.flags |= ParamFlags::NO_CAPTURE;
                self.skip_arguments()?;
            }
            b"align" => param.align = Some(self.alignment()?),
            b"alignstack" => param.stack_align = Some(self.alignment()?),
            b"dereferenceable" => param.dereferenceable = self.text.enclosed_number()?,
            b"byval" | b"byref" if self.text.eat(b'(') => {
                param.pointee = self.ty()?;
                self.text.expect(b')')?;
            }
            b"byval" => param.pointee = self.elsewhere(type_at, Self::pointee_type)?,
            b"range" => {
                self.text.expect(b'(')?;
                let ty = self.ty()?;
                let low = self.value(ty)?;
                self.text.expect(b',')?;
                let bounds = [low, self.value(ty)?].map(|bound| self.builder.body.as_signed(bound).unwrap_or(0));
                to.range = range_bits(ty, &bounds);
                self.text.expect(b')')?;
            }
            _ => self.skip_arguments()?,
        }
        Ok(())
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let at = self.text.offset();
        let bytes: u64 = if self.text.peek() == b'(' { self.text.enclosed_number()? } else { self.text.number()? };
        if !bytes.is_power_of_two() {
            return Err(Error::new("an alignment must be a power of two").at(at));
        }
        Ok(Align::at_least(bytes))
    }

    pub(super) fn skip_arguments(&mut self) -> Result<()> {
        if self.text.peek() == b'(' { self.text.skip_group(b'(', b')') } else { Ok(()) }
    }

    pub(super) fn string_attribute(&mut self) -> Result<(Name<'a>, Name<'a>)> {
        Ok((self.text.string()?, if self.text.eat(b'=') { self.text.string()? } else { "".into() }))
    }

    /// A calling convention, which may be left out.
    pub(super) fn convention(&mut self) -> Result<Convention> {
        let word = self.text.peek_word();
        let convention = match word {
            b"ptx_kernel" | b"amdgpu_kernel" | b"spir_kernel" | b"cc71" | b"cc91" => Convention::Kernel,
            b"amdgpu_gfx" => Convention::AmdGfx,
            b"cc" => {
                self.text.advance(2);
                return Ok(if matches!(self.text.number()?, 71u32 | 91) {
                    Convention::Kernel
                } else {
                    Convention::Device
                });
            }
            _ if word.starts_with(b"amdgpu_") => {
                return Err(self.text.error(format!("`{}` shaders are not supported", word.escape_ascii())));
            }
            // Any other convention is skipped as an unknown attribute would be: a GPU has one way to call.
            _ => return Ok(Convention::Device),
        };
        self.text.advance(word.len());
        Ok(convention)
    }

    /// One attribute of a function, or a group of them.
    pub(super) fn function_attribute(&mut self, to: &mut Function<'a>) -> Result<()> {
        if self.text.peek() != b'#' {
            return self.single_function_attribute(to);
        }
        let key = self.text.key(1)?;
        match *self.attribute_groups.entry(key) {
            0 => Ok(()),
            at => self.elsewhere(at, |parser| {
                parser.text.expect(b'{')?;
                while !parser.text.eat(b'}') {
                    parser.single_function_attribute(to)?;
                }
                Ok(())
            }),
        }
    }

    fn single_function_attribute(&mut self, to: &mut Function<'a>) -> Result<()> {
        if self.text.peek() == b'"' {
            let (key, value) = self.string_attribute()?;
            set_attribute(to, key, value);
            return Ok(());
        }
        if !self.text.peek().is_ascii_alphabetic() {
            return Err(self.text.expected("an attribute"));
        }
        match self.text.word() {
            b"denormal_fpenv" => return self.denormal_modes(to),
            word => to.flags |= function_flag(word),
        }
        if self.text.eat(b'=') { self.text.skip_token() } else { self.skip_arguments() }
    }

    /// `(output|input, float: output|input)`, as the string attributes that it replaced.
    fn denormal_modes(&mut self, to: &mut Function<'a>) -> Result<()> {
        let mode = |parser: &mut Self| {
            parser.text.keyword("a denormal mode", |word| {
                DENORMAL_MODES.into_iter().find(|mode| mode.replace('-', "") == word)
            })
        };
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            let is_float = parser.text.eat_word("float") && parser.text.eat(b':');
            let output = mode(parser)?;
            let input = if parser.text.eat(b'|') { mode(parser)? } else { output };
            let key = if is_float { "denormal-fp-math-f32" } else { "denormal-fp-math" };
            to.attributes.push((key.into(), format!("{output},{input}").into()));
            Ok(())
        })
    }
}
