//! Moves globals from one module into another, with all that they refer to.

use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::{Linker, Strength, strength};
use crate::build::flatten_aliases;

pub(super) struct Importer<'l, 'a> {
    linker: &'l mut Linker<'a>,
    source: Module<'a>,
    /// Where the source's file starts among all the inputs.
    start: u32,
    is_library: bool,
    /// What the source's globals became.
    globals: &'l mut FxHashMap<GlobalId, GlobalId>,
    /// Globals whose definitions are still to be moved.
    pending: Vec<(GlobalId, GlobalId)>,
    types: FxHashMap<Type, Type>,
    /// What the immediates of calls became.
    immediates: FxHashMap<(Op, u32), u32>,
    /// What is added to the source's places in the line table.
    first_location: u32,
}

impl<'l, 'a> Importer<'l, 'a> {
    pub fn new(
        linker: &'l mut Linker<'a>,
        source: Module<'a>,
        start: u32,
        globals: &'l mut FxHashMap<GlobalId, GlobalId>,
        is_library: bool,
    ) -> Self {
        let first_location = linker.module.debug.locations.len() as u32;
        let (pending, types, immediates) = Default::default();
        Self { linker, source, start, is_library, globals, pending, types, immediates, first_location }
    }

    pub fn import(mut self, roots: Vec<GlobalId>) -> Result<()> {
        self.import_tables();
        roots.into_iter().try_for_each(|root| self.global(root).map(drop))?;
        while let Some((old, new)) = self.pending.pop() {
            let taken =
                std::mem::replace(&mut self.source.globals[old].definition, Definition::Variable(Variable::default()));
            self.linker.module.globals[new].definition = self.definition(taken)?;
        }
        flatten_aliases(&mut self.linker.module.globals)
    }

    fn import_tables(&mut self) {
        let (module, source) = (&mut self.linker.module, &mut self.source);
        let first_file = module.debug.files.len() as u32;
        module.debug.files.append(&mut source.debug.files);
        let moved = |&place: &SourceLocation| SourceLocation { file: first_file + place.file, ..place };
        module.debug.locations.extend(source.debug.locations.iter().map(moved));
        module.module_asm.append(&mut source.module_asm);
        // The first of two entries counts.
        if !self.is_library {
            module.flags.append(&mut source.flags);
            module.notes.0.append(&mut source.notes.0);
        }
    }

    /// What a global of the source is in the linked module.
    fn global(&mut self, old: GlobalId) -> Result<GlobalId> {
        if let Some(&known) = self.globals.get(&old) {
            return Ok(known);
        }
        let (linker, from) = (&mut *self.linker, &self.source.globals[old]);
        let offset = self.start + from.offset;
        let mut global = Global {
            name: from.name.clone(),
            section: from.section.clone(),
            offset,
            // Until its own is moved, this definition says that it has one.
            definition: Definition::Variable(Variable {
                initializer: (!from.is_declaration()).then(Initializer::default),
                ..Variable::default()
            }),
            ..*from
        };
        let is_private =
            |id: &GlobalId| linker.module.globals[*id].linkage == Linkage::Internal && !linker.shared.contains(id);
        let namesake = linker.names.get(&from.name).copied();
        let rival = namesake.filter(|id| !is_private(id) && from.linkage != Linkage::Internal);
        let becomes_internal = self.is_library && !from.is_declaration();
        if becomes_internal {
            (global.linkage, global.visibility, global.used) = (Linkage::Internal, Visibility::Default, false);
        }
        let (new, is_moved) = match rival {
            Some(id) => {
                let wins = self.wins(old, id).map_err(|error| error.at(offset))?;
                let kept = &mut self.linker.module.globals[id];
                // Each module's accesses count on the alignment that it asked for.
                if let (Definition::Variable(new), Definition::Variable(kept)) =
                    (&mut self.source.globals[old].definition, &mut kept.definition)
                {
                    kept.align = kept.align.max(new.align);
                    new.align = kept.align;
                }
                let used = kept.used | global.used;
                if wins {
                    *kept = global;
                }
                kept.used = used;
                (id, wins)
            }
            None => {
                let id = linker.module.globals.push(global);
                // An internal global gives way to one that others may look for.
                match namesake {
                    Some(_) if from.linkage == Linkage::Internal => linker.rename(id),
                    _ => {
                        namesake.into_iter().for_each(|other| linker.rename(other));
                        linker.names.insert(from.name.clone(), id);
                    }
                }
                (id, true)
            }
        };
        if is_moved && becomes_internal && self.source.globals[old].linkage != Linkage::Internal {
            self.linker.shared.insert(new);
        }
        self.pending.extend(is_moved.then_some((old, new)));
        self.globals.insert(old, new);
        Ok(new)
    }

    /// Whether a global of the source replaces the one that has its name.
    fn wins(&self, old: GlobalId, rival: GlobalId) -> Result<bool> {
        let module = &self.linker.module;
        let (new, kept) = (&self.source.globals[old], &module.globals[rival]);
        let (name, spaces) = (&new.name, [kept.space.0, new.space.0]);
        ensure!(
            new.space == kept.space,
            "`{name}` is in address space {} here, but in {} before",
            spaces[1],
            spaces[0]
        );
        let is_function = |global: &Global| match global.definition {
            Definition::Alias { .. } => None,
            ref other => Some(matches!(other, Definition::Function(_))),
        };
        let agree = is_function(new).zip(is_function(kept)).is_none_or(|(new, kept)| new == kept);
        ensure!(agree, "`{name}` is a function in one file and a variable in another");
        let size = |module: &Module, id| module.variable(id).map(|variable| module.types.size(variable.ty));
        Ok(match (strength(new), strength(kept)) {
            (_, kept) if self.is_library && kept > Strength::Borrowed => false,
            (Strength::Strong, Strength::Strong) => bail!("`{name}` is defined in an earlier file too"),
            (Strength::Common, Strength::Common) => size(&self.source, old) > size(module, rival),
            (Strength::Declared, Strength::Declared) => kept.linkage == Linkage::ExternWeak,
            (new, kept) => new > kept,
        })
    }

    fn definition(&mut self, mut definition: Definition<'a>) -> Result<Definition<'a>> {
        match &mut definition {
            Definition::Alias { target, .. } => *target = self.global(*target)?,
            Definition::Variable(variable) => {
                variable.ty = self.ty(variable.ty)?;
                for relocation in variable.initializer.iter_mut().flat_map(|contents| &mut contents.relocations) {
                    relocation.target = self.global(relocation.target)?;
                }
            }
            Definition::Function(function) => {
                self.signature(&mut function.signature)?;
                function.location = self.location(function.location);
                function.body = function.body.take().map(|body| self.body(&body)).transpose()?;
            }
        }
        Ok(definition)
    }

    fn location(&self, location: u32) -> u32 {
        if location == 0 { 0 } else { self.first_location + location }
    }

    fn ty(&mut self, ty: Type) -> Result<Type> {
        let Some(aggregate) = self.source.types.aggregate(ty) else { return Ok(ty) };
        if let Some(&known) = self.types.get(&ty) {
            return Ok(known);
        }
        let shape = match aggregate.clone() {
            Aggregate::Array { element, length } => Aggregate::Array { element: self.ty(element)?, length },
            Aggregate::Struct { fields, packed } => {
                Aggregate::Struct { fields: fields.iter().map(|&field| self.ty(field)).collect::<Result<_>>()?, packed }
            }
        };
        let new = self.linker.module.types.intern(shape)?;
        self.types.insert(ty, new);
        Ok(new)
    }

    fn signature(&mut self, signature: &mut Signature) -> Result<()> {
        for param in signature.params.iter_mut().chain([&mut signature.result]) {
            (param.ty, param.pointee) = (self.ty(param.ty)?, self.ty(param.pointee)?);
        }
        Ok(())
    }

    fn immediate(&mut self, inst: Inst) -> Result<u32> {
        if !matches!(inst.op, Op::Call | Op::Intrinsic | Op::InlineAsm) {
            return Ok(inst.imm);
        }
        if let Some(&known) = self.immediates.get(&(inst.op, inst.imm)) {
            return Ok(known);
        }
        let new = match inst.op {
            Op::Call => {
                let mut signature = self.source.signatures[SignatureId::from_u32(inst.imm)].clone();
                self.signature(&mut signature)?;
                self.linker.module.signatures.push(signature).as_u32()
            }
            Op::Intrinsic => {
                let (intrinsic, table) =
                    (&self.source.intrinsics[IntrinsicId::from_u32(inst.imm)], &mut self.linker.module.intrinsics);
                let same = table.iter().find(|(_, other)| other.name == intrinsic.name).map(|(id, _)| id);
                same.unwrap_or_else(|| table.push(intrinsic.clone())).as_u32()
            }
            _ => self.linker.module.asms.push(self.source.asms[AsmId::from_u32(inst.imm)].clone()).as_u32(),
        };
        self.immediates.insert((inst.op, inst.imm), new);
        Ok(new)
    }

    /// A copy of a body in which each value keeps its place among the others.
    fn body(&mut self, old: &Body) -> Result<Body> {
        let (mut body, uses) = (Body::with_capacity(old.value_count()), old.use_counts());
        let mut is_part = vec![false; old.value_count()];
        for whole in old.values().filter(|&value| old.op(value) == Op::ConstParts) {
            old.args(whole).iter().for_each(|part| is_part[part.index()] = true);
        }
        let mut values = Vec::with_capacity(old.value_count());
        for value in old.values() {
            let (inst, Origin { offset, location }) = (old[value], old.origin(value));
            let ty = self.ty(inst.ty)?;
            values.push(match old.as_global(value) {
                // Only metadata named it, and a library has not read it.
                Some(_) if uses[value.index()] == 0 && !is_part[value.index()] => body.poison(ty),
                Some(global) => body.global(ty, self.global(global)?),
                None if inst.op.is_leaf() && inst.op != Op::ConstParts => body.leaf(inst.op, ty, old.payload(value)),
                None => {
                    let origin = Origin { offset: self.start + offset, location: self.location(location) };
                    body.create(inst.with_type(ty).with_imm(self.immediate(inst)?), old.args(value), origin)
                }
            });
        }
        for value in body.values() {
            body.args_mut(value).iter_mut().for_each(|arg| *arg = values[arg.index()]);
        }
        for block in old.blocks() {
            body.add_block();
            body[block] = old[block].clone();
            body[block].insts.iter_mut().for_each(|value| *value = values[value.index()]);
            for &phi in old.phis(block) {
                let new = values[phi.index()];
                body.set_incoming(new, old.incoming_blocks(phi), &Vec::from(body.args(new)));
            }
        }
        Ok(body)
    }
}
