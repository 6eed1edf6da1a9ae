//! Calls: to functions, to intrinsics and to inline assembly.

use lanec_ir::*;
use smallvec::SmallVec;

use super::Parser;
use super::globals::{Symbol, intrinsic_name};
use super::instructions::Opcode;
use crate::build::{Callee, IntrinsicCall, Metadata, Values};

/// What is worked out once for each spelling of an intrinsic's name.
#[derive(Clone, Copy)]
pub struct KnownIntrinsic {
    callee: Callee,
    /// How many bits the `range` in its declaration leaves the result.
    range: Option<u32>,
}

enum Target<'a> {
    Function(Value),
    Intrinsic(&'a [u8], KnownIntrinsic),
    Asm(AsmId),
}

#[derive(Default)]
struct Arguments<'a> {
    values: Values,
    params: SmallVec<[Param; 8]>,
    /// The string in the first metadata operand.
    note: Option<Name<'a>>,
}

impl<'a> Parser<'a> {
    /// Reads what follows `call`.
    pub(super) fn call(&mut self) -> Result<Value> {
        let (flags, convention) = (self.flags(), self.convention()?);
        let space = self.address_space()?;
        let mut result = self.result_attributes()?;
        let (ty, fixed_params) = self.call_type()?;
        result.param.ty = ty;
        let target = self.target(space)?;
        let mut args = Arguments::default();
        if matches!(target, Target::Intrinsic(name, _) if name.starts_with(b"dbg.")) {
            self.skip_arguments()?;
        } else {
            self.text.expect(b'(')?;
            self.list(b')', |parser| parser.argument(&mut args))?;
        }
        self.skip_call_attributes()?;
        let (value, range) = match target {
            Target::Intrinsic(name, known) => {
                let note = args.note.as_deref().unwrap_or_default();
                let call = IntrinsicCall { ty, flags, args: &args.values, params: &args.params, note };
                let value = self.builder.call_intrinsic(known.callee, &call);
                let Some(value) = value else { bail!("this call does not suit `llvm.{}`", name.escape_ascii()) };
                // A range that is only poison to leave could be frozen. The vendors' intrinsics state theirs as facts.
                let is_fact = value != Value::NONE && self.builder.body.op(value) == Op::Intrinsic;
                let stated = [result.range, known.range].into_iter().flatten().min();
                (value, if is_fact { stated } else { result.firm_range().filter(|_| value != Value::NONE) })
            }
            Target::Asm(id) => {
                let asm = Inst::new(Op::InlineAsm, ty).with_imm(id.as_u32());
                (self.builder.push(asm, &args.values), result.firm_range())
            }
            Target::Function(callee) => {
                let signature =
                    Signature { convention, params: args.params.to_vec(), result: result.param, fixed_params };
                let is_complete = fixed_params.is_none_or(|fixed| fixed as usize <= args.values.len());
                ensure!(is_complete, "this call has too few arguments");
                (self.builder.call(callee, signature, &args.values, flags), result.firm_range())
            }
        };
        Ok(range.map_or(value, |bits| self.builder.bounded(value, bits)))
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
                    return Ok(Target::Intrinsic(name, known));
                }
                let callee =
                    self.builder.callee(str::from_utf8(name).map_err(|_| before.error("no intrinsic has this name"))?);
                let range = if let Symbol::Intrinsic(range) = *self.symbols.entry(key) { range } else { None };
                Ok(Target::Intrinsic(name, *self.callees.entry(name).or_insert(KnownIntrinsic { callee, range })))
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
            let has_side_effects = is_marked || constraints.contains("~{memory}") || constraints.contains('*');
            self.builder.module.asms.push(InlineAsm { text, constraints, has_side_effects })
        }))
    }

    #[inline]
    fn argument(&mut self, to: &mut Arguments<'a>) -> Result<()> {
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
