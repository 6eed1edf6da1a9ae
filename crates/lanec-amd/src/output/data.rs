//! Variables in global and constant memory.

use std::fmt::Write;

use lanec_amd_isa::object::{SectionKind, SymbolKind};
use lanec_ir::{AddressSpace, GlobalId, Module, Result, ensure};

use super::{Output, Quoted, Spelled, line};

const LARGEST_VARIABLE: u64 = 1 << 32;
const BYTES_PER_LINE: usize = 64;

impl Output {
    pub fn variable(&mut self, module: &Module, id: GlobalId) -> Result<()> {
        let (global, Some(variable)) = (&module.globals[id], module.variable(id)) else { return Ok(()) };
        let Some(data) = variable.initializer.as_ref().filter(|_| global.space != AddressSpace::SHARED) else {
            return Ok(());
        };
        let size = module.types.size(variable.ty);
        ensure!(
            size < LARGEST_VARIABLE,
            "`{}` has {size} bytes, which is more than a code object can hold",
            global.name
        );
        let (is_zero, is_constant) =
            (data.bytes.iter().all(|&byte| byte == 0), variable.is_constant && !variable.externally_initialized);
        let (kind, name) = match (data.relocations.is_empty(), is_constant) {
            (true, true) => (SectionKind::Constants, None),
            (false, true) => (SectionKind::Data, Some(".data.rel.ro")),
            (true, false) if is_zero && global.section.is_none() => (SectionKind::Zeros, None),
            _ => (SectionKind::Data, None),
        };
        self.enter(kind, global.section.as_deref().or(name));
        let (symbol, mut written) = (self.define(module, id, SymbolKind::Variable, variable.align.bytes()), 0);
        for address in &data.relocations {
            let target = &module.globals[address.target];
            ensure!(
                address.size == 8 && target.space != AddressSpace::SHARED,
                "the address of `{}` is not known in time for `{}` to start with it",
                target.name,
                global.name
            );
            self.contents(&data.bytes, written..address.offset as usize);
            let symbol = self.symbol(module, address.target);
            self.address(symbol, address.addend, 8);
            written = address.offset as usize + 8;
        }
        self.contents(if is_zero { &[] } else { &data.bytes }, written..size as usize);
        self.object.symbols[symbol].size = size;
        line!(self, "\t.size {}, {size}", Spelled(&self.object.symbols[symbol].name));
        Ok(())
    }

    /// Writes some of `bytes`, which go on as zeros.
    pub(super) fn contents(&mut self, bytes: &[u8], range: std::ops::Range<usize>) {
        let stated = &bytes[range.start.min(bytes.len())..range.end.min(bytes.len())];
        for chunk in stated.chunks(BYTES_PER_LINE) {
            line!(self, "\t.ascii {}", Quoted(chunk));
        }
        if stated.len() < range.len() {
            line!(self, "\t.zero {}", range.len() - stated.len());
        }
        let end = self.bytes().len() + range.len();
        self.bytes().extend_from_slice(stated);
        self.bytes().resize(end, 0);
    }
}
