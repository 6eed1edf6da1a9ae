//! Variables, aliases and the headers of functions.

use lanec_ir::*;

use super::Parser;
use super::cursor::{Key, text};
use super::function::PendingBody;
use super::outline::Extent;
use crate::build::{Nodes, flatten_aliases};

#[derive(Clone, Copy, Default)]
pub enum Symbol {
    #[default]
    Undefined,
    Global(GlobalId),
    /// A declared intrinsic, and how many bits the `range` of its result leaves.
    Intrinsic(Option<u32>),
}

/// What remains to be read of a global once all of them have names.
enum Remainder<'a> {
    Nothing,
    Body(PendingBody<'a>),
    /// From the initialiser, if there is one, to the end.
    Variable {
        at: u32,
        is_defined: bool,
    },
    Aliasee(u32),
}

/// The part of an intrinsic's name after `llvm.`.
pub fn intrinsic_name(key: Key<'_>) -> Option<&[u8]> {
    if let Key::Name(name) = key { name.strip_prefix(b"llvm.") } else { None }
}

impl<'a> Parser<'a> {
    /// Reads everything about the globals but their bodies, which it lists by [`GlobalId`].
    pub(super) fn globals(&mut self, extents: &[Extent<'a>]) -> Result<Vec<Option<PendingBody<'a>>>> {
        let (mut remainders, mut special) = (Vec::with_capacity(extents.len()), Vec::new());
        for extent in extents {
            let is_variable = self.text.input[extent.start as usize] == b'@';
            if is_variable && let Some(name) = intrinsic_name(extent.key) {
                special.push((name, extent));
            } else if let Some(remainder) = self.elsewhere(extent.start, |parser| parser.declaration(extent))? {
                remainders.push((remainder, extent));
            }
        }
        self.builder.make_names_unique();
        self.builder.in_constant = true;
        let mut bodies = Vec::with_capacity(remainders.len());
        for (id, (remainder, extent)) in (0..).map(GlobalId::new).zip(remainders) {
            match remainder {
                Remainder::Variable { at, is_defined } => {
                    self.elsewhere(at, |parser| parser.variable(id, is_defined, extent.end))?;
                }
                Remainder::Aliasee(at) => self.elsewhere(at, |parser| parser.aliasee(id))?,
                _ => {}
            }
            bodies.push(if let Remainder::Body(body) = remainder { Some(body) } else { None });
        }
        flatten_aliases(&mut self.builder.module.globals)?;
        for (name, extent) in special {
            self.elsewhere(extent.start, |parser| parser.special_variable(name, extent.end))?;
        }
        Ok(bodies)
    }

    /// `@name`, as a value.
    pub(super) fn global_address(&mut self) -> Result<Value> {
        let (at, key) = (self.text.offset(), self.text.key(1)?);
        match *self.symbols.entry(key) {
            Symbol::Global(id) => {
                Ok(self.builder.body.global(Type::pointer(self.builder.module.globals[id].space), id))
            }
            Symbol::Intrinsic(_) => bail!("an intrinsic has no address"),
            Symbol::Undefined => Err(Self::undefined(at, '@', key)),
        }
    }

    /// Adds a global, unless it is an intrinsic.
    fn declaration(&mut self, extent: &Extent<'a>) -> Result<Option<Remainder<'a>>> {
        let keyword = self.text.word();
        if keyword.is_empty() {
            self.text.key(1)?;
            self.text.expect(b'=')?;
        }
        while self.text.eat(b'!') {
            self.text.word();
            self.node()?;
        }
        let mut global = Global {
            name: match extent.key {
                Key::Name(name) => text(name),
                Key::Number(number) => number.to_string().into(),
            },
            linkage: Linkage::External,
            visibility: Visibility::Default,
            space: AddressSpace::GENERIC,
            section: None,
            used: false,
            offset: extent.start,
            definition: Definition::Variable(Variable::default()),
        };
        let is_external = self.qualifiers(&mut global)?;
        let remainder = if keyword.is_empty() {
            self.variable_header(&mut global, !is_external)?
        } else {
            let (convention, mut result) = (self.convention()?, self.result_attributes()?);
            if intrinsic_name(extent.key).is_some() {
                ensure!(keyword == b"declare", "an intrinsic cannot be defined");
                *self.symbols.entry(extent.key) = Symbol::Intrinsic(result.range);
                return Ok(None);
            }
            result.param.ty = self.ty()?;
            let signature = Signature { convention, result: result.param, ..Signature::default() };
            let pending = self.function_header(&mut global, signature, extent.end)?;
            if keyword == b"define" { Remainder::Body(pending) } else { Remainder::Nothing }
        };
        let id = self.builder.module.globals.push(global);
        let old = std::mem::replace(self.symbols.entry(extent.key), Symbol::Global(id));
        ensure!(matches!(old, Symbol::Undefined), "`@{}` is defined twice", extent.key);
        Ok(Some(remainder))
    }

    /// Reads linkage and the like, and says whether a variable with that linkage lacks an initialiser.
    fn qualifiers(&mut self, global: &mut Global) -> Result<bool> {
        let mut is_external = false;
        loop {
            match self.text.peek_word() {
                b"external" => is_external = true,
                b"extern_weak" => (global.linkage, is_external) = (Linkage::ExternWeak, true),
                b"private" | b"internal" => global.linkage = Linkage::Internal,
                b"available_externally" => global.linkage = Linkage::AvailableExternally,
                word @ (b"linkonce" | b"linkonce_odr") => {
                    global.linkage = Linkage::LinkOnce { odr: word != b"linkonce" }
                }
                word @ (b"weak" | b"weak_odr") => global.linkage = Linkage::Weak { odr: word != b"weak" },
                b"common" => global.linkage = Linkage::Common,
                b"appending" => global.linkage = Linkage::Appending,
                b"hidden" => global.visibility = Visibility::Hidden,
                b"protected" => global.visibility = Visibility::Protected,
                b"thread_local" => return Err(self.text.error("thread-local variables are not supported")),
                b"default"
                | b"dso_local"
                | b"dso_preemptable"
                | b"dllimport"
                | b"dllexport"
                | b"unnamed_addr"
                | b"local_unnamed_addr" => {}
                _ => return Ok(is_external),
            }
            self.text.word();
        }
    }

    fn variable_header(&mut self, global: &mut Global, is_defined: bool) -> Result<Remainder<'a>> {
        global.space = self.address_space()?;
        let externally_initialized = self.text.eat_word("externally_initialized");
        if self.text.eat_word("alias") {
            self.call_type()?;
            self.text.expect(b',')?;
            let at = self.text.offset();
            // The type may be left out before a constant expression; the aliasee then sets the space.
            global.space = self.ty().map_or(global.space, Type::address_space);
            return Ok(Remainder::Aliasee(at));
        }
        let is_constant = self.text.keyword("`global`, `constant` or `alias`", |word| match word {
            "global" | "constant" => Some(word == "constant"),
            _ => None,
        })?;
        let ty = self.ty()?;
        ensure!(ty != Type::VOID, "a variable cannot have the type `void`");
        let align = self.builder.module.types.align(ty);
        global.definition =
            Definition::Variable(Variable { ty, align, is_constant, externally_initialized, ..Variable::default() });
        Ok(Remainder::Variable { at: self.text.offset(), is_defined })
    }

    fn variable(&mut self, id: GlobalId, is_defined: bool, end: u32) -> Result<()> {
        let mut variable = self.builder.module.variable(id).cloned().unwrap_or_default();
        if is_defined {
            let is_undefined = self.text.is_word("undef") || self.text.is_word("poison");
            let initializer = variable.initializer.insert(Initializer { is_undefined, ..Initializer::default() });
            self.builder.start_body(0);
            self.initializer(initializer, variable.ty, 0)?;
        }
        while self.text.offset() < end {
            if self.text.peek() == b'#' || self.text.peek() == b'"' {
                self.function_attribute(&mut Function::default())?;
                continue;
            }
            self.text.expect(b',')?;
            let is_attachment = self.text.eat(b'!');
            match self.text.word() {
                _ if is_attachment => drop(self.node()?),
                b"align" => variable.align = self.alignment()?,
                b"section" => self.builder.module.globals[id].section = Some(self.text.string()?),
                b"partition" | b"code_model" => drop(self.text.raw_string()?),
                _ => self.skip_arguments()?,
            }
        }
        self.builder.module.globals[id].definition = Definition::Variable(variable);
        Ok(())
    }

    fn aliasee(&mut self, id: GlobalId) -> Result<()> {
        let value = match super::instructions::Opcode::of(self.text.peek_word()) {
            Some(opcode) => self.text.skip_token().and_then(|()| self.expression(opcode))?,
            None => self.typed_value()?,
        };
        self.builder.define_alias(id, value)
    }

    /// `@llvm.used` and its kin.
    fn special_variable(&mut self, name: &[u8], end: u32) -> Result<()> {
        self.text.key(1)?;
        if let Some(list) = ["global_ctors", "global_dtors"].into_iter().find(|list| list.as_bytes() == name) {
            return self.structors(list, end);
        }
        while self.text.offset() < end {
            if self.text.peek() != b'@' {
                self.text.skip_token()?;
                continue;
            }
            let key = self.text.key(1)?;
            if let Symbol::Global(id) = *self.symbols.entry(key) {
                self.builder.module.globals[id].used |= name.ends_with(b"used");
            }
        }
        Ok(())
    }

    fn structors(&mut self, list: &'static str, end: u32) -> Result<()> {
        while self.text.offset() < end && !self.text.eat_word("global") && !self.text.eat_word("constant") {
            self.text.skip_token()?;
        }
        let (ty, mut entries) = (self.ty()?, Initializer::default());
        self.builder.start_body(0);
        self.initializer(&mut entries, ty, 0)?;
        self.builder.mark_structors(list, ty, &entries)
    }

    /// From a function's name to its body.
    fn function_header(&mut self, global: &mut Global<'a>, signature: Signature, end: u32) -> Result<PendingBody<'a>> {
        let mut function = Function { signature, ..Function::default() };
        let mut params = Vec::new();
        self.text.key(1)?;
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            let signature = &mut function.signature;
            ensure!(signature.fixed_params.is_none(), "`...` must be the last parameter");
            if parser.text.eat_word("...") {
                signature.fixed_params = Some(params.len() as u32);
                return Ok(());
            }
            let found = parser.parameter()?;
            ensure!(found.param.ty != Type::VOID, "a parameter cannot have the type `void`");
            signature.params.push(found.param);
            params.push(((parser.text.peek() == b'%').then(|| parser.text.key(1)).transpose()?, found.firm_range()));
            Ok(())
        })?;
        while self.text.peek() != b'{' && self.text.offset() < end {
            match self.text.peek_word() {
                b"addrspace" => global.space = self.address_space()?,
                b"section" => global.section = Some(self.text.skip_token().and_then(|()| self.text.string())?),
                b"align" | b"partition" => (0..2).try_for_each(|_| self.text.skip_token())?,
                b"personality" => self.skip_personality()?,
                word @ (b"gc" | b"prefix" | b"prologue") => {
                    return Err(self.text.error(format!("`{}` is not supported", word.escape_ascii())));
                }
                _ if self.text.eat(b'!') => self.function_attachment(&mut function)?,
                _ => self.function_attribute(&mut function)?,
            }
        }
        if self.builder.module.types.layout() == DataLayout::Amdgcn && function.is_kernel() {
            let name = |key: Option<Key<'a>>| if let Some(Key::Name(raw)) = key { text(raw) } else { Name::default() };
            function.notes.0.push((Notes::PARAMETER_NAMES, params.iter().map(|param| name(param.0)).collect()));
        }
        global.definition = Definition::Function(Box::new(function));
        Ok(PendingBody { params, start: self.text.offset(), end })
    }

    /// Nothing unwinds on a GPU, so the function that would guide it is never needed.
    fn skip_personality(&mut self) -> Result<()> {
        self.text.word();
        self.ty()?;
        self.text.eat(b'@');
        self.text.skip_token()?;
        self.skip_arguments()
    }

    fn function_attachment(&mut self, function: &mut Function<'a>) -> Result<()> {
        let (name, node) = (self.text.word(), self.node()?);
        match name {
            b"dbg" => function.location = self.location(node)?,
            _ => self.attach_to_function(function, name, node)?,
        }
        Ok(())
    }
}
