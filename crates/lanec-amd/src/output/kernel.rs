//! A kernel's descriptor and metadata, and the comments on what each function takes.

use std::fmt::Write;

use lanec_amd_isa::Generation;
use lanec_amd_isa::object::{
    self, Descriptor, DescriptorField as Field, Fixup, FixupKind, KernelMetadata, RegisterCounts, SectionKind,
    SymbolKind, Visibility,
};
use lanec_ir::{GlobalId, Module, Result, ensure};

use super::{Output, Spelled, line};
use crate::finish::Resources;
use crate::interface::Occupancy;
use crate::select::Machine;

/// What is known of a kernel before all that it calls is compiled.
pub(crate) struct Launch {
    pub id: GlobalId,
    pub machine: Machine,
    pub descriptor: Descriptor,
    pub metadata: KernelMetadata,
    pub occupancy: Occupancy,
    pub lds_bytes: u32,
}

/// The most scratch that a wave can have, by the width and the unit of the field that the runtime sets.
fn most_scratch(generation: Generation) -> u32 {
    if generation < Generation::Gfx11 { 1024 * ((1 << 13) - 1) } else { 256 * ((1 << 15) - 1) }
}

impl Output {
    /// `resources` cover the kernel's callees too.
    pub fn kernel(&mut self, module: &Module, launch: Launch, resources: Resources) -> Result<()> {
        let Launch { id, machine: Machine { cpu, isa, .. }, mut descriptor, metadata, occupancy, lds_bytes } = launch;
        let (code, counts) = (self.symbol(module, id), self.counts(resources));
        let (name, scalars) = (self.object.symbols[code].name.clone(), counts.all_sgprs(self.target()));
        let (scratch, most) = (resources.stack_bytes, most_scratch(isa.generation) / isa.lanes() as u32);
        ensure!(
            scratch <= most,
            "`{name}` needs {scratch} bytes of scratch for each lane, but {} allows only {most}",
            cpu.name
        );
        let (vectors, most) = (counts.vgprs, occupancy.most_vectors());
        ensure!(
            vectors <= most,
            "`{name}` needs {vectors} vector registers, but its work-group size leaves only {most}"
        );

        descriptor.set(Field::LDS_BYTES, lds_bytes.into());
        descriptor.set(Field::SCRATCH_BYTES, scratch.into());
        descriptor.set(Field::SCRATCH, (scratch > 0 || resources.has_dynamic_stack).into());
        descriptor.set(Field::DYNAMIC_STACK, resources.has_dynamic_stack.into());
        if isa.generation == Generation::Gfx11 {
            descriptor.set(Field::PREFETCH_SIZE, self.object.symbols[code].size.div_ceil(128).min(63));
        }
        descriptor.set_registers(isa, scalars, vectors, counts.first_agpr);

        self.enter(SectionKind::Constants, None);
        self.align(Descriptor::SIZE as u64);
        line!(self, "\t.amdhsa_kernel {}", Spelled(&name));
        if let Some(text) = &mut self.text {
            descriptor.print(self.object.target, counts, text);
        }
        line!(self, "\t.end_amdhsa_kernel");
        let (place, entry) = (self.bytes().len() as u64, Descriptor::ENTRY_PLACE);
        self.bytes().extend(descriptor.0);
        self.object.sections[self.section].fixups.push(Fixup {
            offset: place + entry,
            kind: FixupKind::Relative64,
            symbol: code,
            addend: entry as i64,
        });
        let (symbols, symbol) = (&mut self.object.symbols, format!("{name}.kd"));
        symbols.push(object::Definition {
            name: symbol.clone(),
            place: Some((self.section, place)),
            size: Descriptor::SIZE as u64,
            kind: SymbolKind::Variable,
            ..symbols[code]
        });
        // The descriptor points at the code itself, which nothing may then replace.
        if symbols[code].visibility == Visibility::Default {
            symbols[code].visibility = Visibility::Protected;
        }

        self.comment(module, id, "Kernel", resources);
        line!(
            self,
            "; LDSByteSize: {lds_bytes} bytes/workgroup (compile time only)\n; Occupancy: {}",
            occupancy.waves(scalars, vectors)
        );
        let metadata = KernelMetadata {
            name,
            symbol,
            lds_bytes,
            scratch_bytes: scratch,
            uses_dynamic_stack: resources.has_dynamic_stack,
            sgpr_count: scalars.into(),
            vgpr_count: vectors.into(),
            agpr_count: isa.generation.is_cdna().then_some(resources.accumulators.into()),
            sgpr_spill_count: resources.spilled_scalars,
            vgpr_spill_count: resources.spilled_vectors,
            ..metadata
        };
        self.object.metadata.get_or_insert_default().kernels.push(metadata);
        Ok(())
    }

    fn counts(&self, resources: Resources) -> RegisterCounts {
        let first_agpr = resources.vectors.max(1).next_multiple_of(4);
        RegisterCounts {
            sgprs: resources.scalars.max(1),
            vgprs: if resources.accumulators > 0 {
                first_agpr + resources.accumulators
            } else {
                resources.vectors.max(1)
            },
            first_agpr,
            uses_flat_scratch: resources.uses_flat_scratch,
        }
    }

    /// The comments with which LLVM closes a function, and which front ends read.
    pub fn comment(&mut self, module: &Module, id: GlobalId, kind: &str, resources: Resources) {
        let (symbol, counts, target) = (self.symbol(module, id), self.counts(resources), self.target());
        line!(self, "; {kind} info:\n; codeLenInByte = {}", self.object.symbols[symbol].size);
        line!(self, "; TotalNumSgprs: {}\n; NumVgprs: {}", counts.all_sgprs(target), resources.vectors);
        if target.cpu.generation.is_cdna() {
            line!(self, "; NumAgprs: {}\n; TotalNumVgprs: {}", resources.accumulators, counts.vgprs);
        }
        line!(self, "; ScratchSize: {}", resources.stack_bytes);
    }
}
