//! Global variables and their initialisers.

use std::hash::{Hash, Hasher};

use lanec_ir::*;

use crate::names::Names;
use crate::signature::{is_elsewhere, linkage, state_space};
use crate::target::{Features, Requirement};
use crate::text::{Hex, put};

/// The addresses in the initialiser of a variable that this module defines.
pub(crate) fn relocations<'a>(module: &'a Module, id: GlobalId) -> &'a [Relocation] {
    let initializer = module
        .variable(id)
        .filter(|_| !is_elsewhere(&module.globals[id]))
        .and_then(|variable| variable.initializer.as_ref());
    initializer.map_or(&[], |initializer| &initializer.relocations)
}

/// An order in which each variable follows those that its initialiser names, as PTX demands.
pub(crate) struct Order {
    variables: Vec<GlobalId>,
    /// Those that close a cycle. Only `.extern` can declare one early, and then its definition must be visible.
    declared_early: Vec<bool>,
}

impl Order {
    /// Renames the internal variables that must be made visible, so that they meet no other module's.
    pub fn new(module: &Module, names: &mut Names) -> Self {
        let count = module.globals.len();
        let mut order = Self { variables: Vec::new(), declared_early: vec![false; count] };
        let (mut is_seen, mut is_done) = (vec![false; count], vec![false; count]);
        let mut stack: Vec<(GlobalId, usize)> = module.globals.keys().rev().map(|id| (id, 0)).collect();
        while let Some((id, next)) = stack.pop() {
            if module.variable(id).is_none() || next == 0 && std::mem::replace(&mut is_seen[id.index()], true) {
                continue;
            }
            match relocations(module, id).get(next) {
                Some(&Relocation { target, .. }) => {
                    order.declared_early[target.index()] |=
                        target != id && is_seen[target.index()] && !is_done[target.index()];
                    stack.extend([(id, next + 1), (target, 0)]);
                }
                None => {
                    is_done[id.index()] = true;
                    order.variables.push(id);
                }
            }
        }
        let mut suffix = None;
        for (id, global) in &module.globals {
            if order.declared_early[id.index()] && global.linkage == Linkage::Internal {
                names.add_suffix(id, suffix.get_or_insert_with(|| module_suffix(module)));
            }
        }
        order
    }

    pub fn write(&self, out: &mut String, module: &Module, names: &Names, features: &mut Features) -> Result<()> {
        for is_early in [true, false] {
            for &id in self.variables.iter().filter(|&&id| names.is_needed(id)) {
                let (global, is_in_cycle) = (&module.globals[id], self.declared_early[id.index()]);
                let Some(variable) = module.variable(id).filter(|_| is_in_cycle || !is_early) else { continue };
                let linkage = match global.linkage {
                    _ if is_early => ".extern ",
                    // Shared memory without a size is dynamic, however it is defined.
                    _ if global.space == AddressSpace::SHARED && module.types.size(variable.ty) == 0 => ".extern ",
                    Linkage::Internal if is_in_cycle => ".visible ",
                    Linkage::Common if global.space <= AddressSpace::GLOBAL && features.version().number() >= 50 => {
                        ".common "
                    }
                    _ => linkage(global),
                };
                let mut writer = Writer { out, module, names, features };
                writer.variable(id, variable, linkage).map_err(|error| error.at(global.offset))?;
            }
        }
        Ok(())
    }
}

/// Tells this module's names from those of another.
pub(crate) fn module_suffix(module: &Module) -> String {
    let mut hasher = rustc_hash::FxHasher::default();
    module.globals.values().for_each(|global| (&global.name, global.offset).hash(&mut hasher));
    format!("${:016x}", hasher.finish())
}

struct Writer<'a> {
    out: &'a mut String,
    module: &'a Module<'a>,
    names: &'a Names<'a>,
    features: &'a mut Features,
}

impl Writer<'_> {
    fn variable(&mut self, id: GlobalId, variable: &Variable, linkage: &str) -> Result<()> {
        let (global, name) = (&self.module.globals[id], self.names.of(id));
        let handle = match variable.role {
            VariableRole::Texture => ".texref",
            VariableRole::Surface => ".surfref",
            VariableRole::Sampler => ".samplerref",
            VariableRole::Plain | VariableRole::Managed => "",
        };
        if !handle.is_empty() {
            put!(self.out, linkage, ".global ", handle, " ", name, ";\n");
            return Ok(());
        }
        let space = if global.space == AddressSpace::GENERIC { AddressSpace::GLOBAL } else { global.space };
        let is_allowed = matches!(space, AddressSpace::GLOBAL | AddressSpace::SHARED | AddressSpace::CONSTANT);
        ensure!(
            is_allowed,
            "a variable must be in global, shared or constant memory, not in address space {}",
            space.0
        );
        put!(self.out, linkage, state_space(space)?);
        if variable.role == VariableRole::Managed {
            self.features.require(Requirement::new(30, 40), "managed")?;
            put!(self.out, " .attribute(.managed)");
        }

        let (size, addresses) = (self.module.types.size(variable.ty), relocations(self.module, id));
        let bytes = variable.initializer.as_ref().map_or(&[][..], |initializer| &initializer.bytes);
        let pointer = u64::from(self.module.types.layout().pointer_bits(AddressSpace::GENERIC) / 8);
        let tiles = |unit: u64| {
            let is_whole =
                |address: &Relocation| address.offset.is_multiple_of(unit) && u64::from(address.size) == unit;
            size != 0 && size.is_multiple_of(unit) && addresses.iter().all(is_whole)
        };
        let unit = match addresses {
            [] if variable.align.bytes() >= 4 && tiles(4) => 4,
            [_, ..] if tiles(pointer) => pointer,
            _ => 1,
        };
        put!(self.out, " .align ", variable.align.bytes().max(unit), " .u", 8 * unit, " ", name, "[");
        if size != 0 || linkage != ".extern " {
            put!(self.out, size.max(1) / unit);
        }
        put!(self.out, "]");

        let nonzero = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last as u64 + 1);
        let end = addresses.last().map_or(0, |last| last.offset + u64::from(last.size)).max(nonzero);
        if end != 0 && linkage != ".extern " {
            ensure!(space != AddressSpace::SHARED, "shared memory cannot have an initial value");
            self.initializer(bytes, addresses, unit, end)?;
        }
        put!(self.out, ";\n");
        Ok(())
    }

    /// The elements up to byte `end`. PTX makes the rest zero.
    fn initializer(&mut self, bytes: &[u8], mut addresses: &[Relocation], unit: u64, end: u64) -> Result<()> {
        for offset in (0..end).step_by(unit as usize) {
            put!(
                self.out,
                if offset == 0 {
                    " = {"
                } else if offset % (16 * unit) == 0 {
                    ",\n\t"
                } else {
                    ", "
                }
            );
            let Some(address) = addresses.first().filter(|address| address.offset <= offset) else {
                let own = bytes.iter().skip(offset as usize).take(unit as usize);
                put!(self.out, own.rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
                continue;
            };
            let byte = offset - address.offset;
            if unit != 1 {
                self.address(address)?;
            } else if byte < 8 {
                self.features.require(Requirement::new(0, 71), "an address at an odd place in an initialiser")?;
                put!(self.out, "0x", Hex(0xFF << (8 * byte), 2 * byte as u32 + 2), "(");
                self.address(address)?;
                put!(self.out, ")");
            } else {
                put!(self.out, "0");
            }
            addresses = &addresses[usize::from(byte + unit >= address.size.into())..];
        }
        put!(self.out, "}");
        Ok(())
    }

    fn address(&mut self, address: &Relocation) -> Result<()> {
        let (name, is_variable) = (self.names.of(address.target), self.module.variable(address.target).is_some());
        let is_shared = self.module.globals[address.target].space == AddressSpace::SHARED;
        ensure!(!is_shared, "an initialiser cannot hold the address of `{name}`, which is in shared memory");
        if is_variable && address.space == AddressSpace::GENERIC {
            put!(self.out, "generic(", name, ")");
        } else {
            put!(self.out, name);
        }
        if address.addend != 0 {
            put!(self.out, "+", address.addend);
        }
        Ok(())
    }
}
