//! Calls: to functions, to intrinsics and to inline assembly.

use lanec_ir::*;

use super::Parser;
use super::globals::{Symbol, intrinsic_name};
use super::instructions::Opcode;
use crate::build::{Call, KnownIntrinsic, Metadata, Nodes, Target, inline_asm};

impl<'a> Parser<'a> {
    /// Reads what follows `call`.
    pub(super) fn call(&mut self) -> Result<Value> {
        let (flags, convention) = (self.flags(), self.convention()?);
        let space = self.address_space()?;
        let mut result = self.result_attributes()?;
        let (ty, fixed_params) = self.call_type()?;
        result.param.ty = ty;
        let target = self.target(space)?;
        let mut args = Call { flags, convention, result, fixed_params, ..Call::default() };
        if matches!(&target, Target::Intrinsic(name, _) if name.starts_with(b"dbg.")) {
            self.skip_arguments()?;
        } else {
            self.text.expect(b'(')?;
            self.list(b')', |parser| parser.argument(&mut args))?;
        }
        self.skip_call_attributes()?;
        self.builder.finish_call(target, &args)
    }

    fn target(&mut self, space: AddressSpace) -> Result<Target<'a>> {
        match self.text.peek() {
            b'@' => {
                let before = self.text;
                let key = self.text.key(1)?;
                let Some(name) = intrinsic_name(key) else {
                    self.text = before;
                    return self.global_address().map(Target::Function);
                };
                if let Some(&known) = self.callees.get(name) {
                    return Ok(Target::Intrinsic(name.into(), known));
                }
                let callee =
                    self.builder.callee(str::from_utf8(name).map_err(|_| before.error("no intrinsic has this name"))?);
                let range = if let Symbol::Intrinsic(range) = *self.symbols.entry(key) { range } else { None };
                Ok(Target::Intrinsic(
                    name.into(),
                    *self.callees.entry(name).or_insert(KnownIntrinsic { callee, range }),
                ))
            }
            b'a' if self.text.eat_word("asm") => self.inline_asm().map(Target::Asm),
            b'%' => {
                let ty = self.peek_local_type().unwrap_or(Type::pointer(space));
                self.local_value(ty).map(Target::Function)
            }
            _ => self.value(Type::pointer(space)).map(Target::Function),
        }
    }

    fn inline_asm(&mut self) -> Result<AsmId> {
        let start = self.text.at;
        let is_marked = self.text.eat_word("sideeffect");
        while !self.text.word().is_empty() {}
        let text = self.text.raw_string()?;
        self.text.expect(b',')?;
        let constraints = self.text.raw_string()?;
        Ok(*self.asms.entry(&self.text.input[start..self.text.at]).or_insert_with(|| {
            let [text, constraints] = [text, constraints].map(super::cursor::text);
            self.builder.module.asms.push(inline_asm(text, constraints, is_marked))
        }))
    }

    #[inline]
    fn argument(&mut self, to: &mut Call<'a>) -> Result<()> {
        if self.text.eat_word("metadata") {
            let operand = match self.metadata_operand()? {
                Metadata::Node(node) => self.tuple(node)?.into_iter().next(),
                other => Some(other),
            };
            if let Some(Metadata::Text(text)) = operand {
                to.note.get_or_insert(text);
            }
            return Ok(());
        }
        let param = self.parameter()?.param;
        to.values.push(self.value(param.ty)?);
        to.params.push(param);
        Ok(())
    }

    /// Attributes and operand bundles only promise things. Nothing marks their end but the next instruction.
    fn skip_call_attributes(&mut self) -> Result<()> {
        loop {
            match self.text.peek() {
                b'#' if self.text.peek_at(1).is_ascii_digit() => drop(self.text.key(1)?),
                b'[' => self.text.skip_group(b'[', b']')?,
                b'"' if !self.text.starts_line() => drop(self.string_attribute()?),
                b'a'..=b'z' if !self.text.starts_line() && Opcode::of(self.text.peek_word()).is_none() => {
                    self.text.word();
                    self.skip_arguments()?;
                }
                _ => return Ok(()),
            }
        }
    }
}
