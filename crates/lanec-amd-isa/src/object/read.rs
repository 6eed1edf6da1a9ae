//! Reads a linked code object.

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{
    LittleEndian, Object, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, SymbolKind, elf,
};

use super::{Descriptor, DescriptorField, FixupKind, KernelMetadata, METADATA_NOTE, Metadata, RELATIVE64, TargetId};
use crate::Isa;

const ABSOLUTE64: u32 = FixupKind::Absolute64 as u32;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// A code object as the loader sees it. Addresses count from where it is loaded.
#[derive(Clone, Debug)]
pub struct CodeObject {
    pub target: TargetId,
    pub segments: Vec<Segment>,
    pub relocations: Vec<Relocation>,
    pub kernels: Vec<Kernel>,
    /// In order of address; the kernels too.
    pub functions: Vec<Symbol>,
    pub variables: Vec<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub address: u64,
    /// What the file holds of it. Zeros follow, up to `size`.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub writable: bool,
    pub executable: bool,
}

/// A place for the loader to write the 64-bit address of `target`.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub address: u64,
    /// An address, or the name of a symbol that the object does not define.
    pub target: Result<u64, String>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub metadata: KernelMetadata,
    pub descriptor: Descriptor,
    pub entry: u64,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum ObjectError {
    #[error("not a valid 64-bit ELF file: {0}")]
    Elf(#[from] object::Error),
    #[error("not an AMD GPU code object")]
    NotAmd,
    #[error("the code object is not linked; `ld.lld -shared` links it")]
    NotLinked,
    #[error("the code object is for a processor that is not supported (machine {0:#x})")]
    UnknownCpu(u8),
    #[error("the metadata note is damaged: {0}")]
    Metadata(#[from] rmp_serde::decode::Error),
    #[error("a segment lies outside the file")]
    Segment,
    #[error("the kernel descriptor `{0}` is missing")]
    Descriptor(String),
    #[error("the relocation at {0:#x} is of a kind that is not supported")]
    Relocation(u64),
}

impl CodeObject {
    pub fn read(bytes: &[u8]) -> Result<Self, ObjectError> {
        let file = Elf::parse(bytes)?;
        let header = file.elf_header();
        if header.e_machine(LittleEndian) != elf::EM_AMDGPU {
            return Err(ObjectError::NotAmd);
        }
        if header.e_type(LittleEndian) != elf::ET_DYN {
            return Err(ObjectError::NotLinked);
        }
        let flags = header.e_flags(LittleEndian);
        let target = TargetId::from_elf_flags(flags).ok_or(ObjectError::UnknownCpu(flags as u8))?;
        let mut object = Self {
            target,
            segments: Vec::new(),
            relocations: relocations(&file)?,
            kernels: Vec::new(),
            functions: symbols(&file, SymbolKind::Text),
            variables: symbols(&file, SymbolKind::Data),
        };
        let mut kernels = Vec::new();
        for segment in file.elf_program_headers() {
            if segment.p_type(LittleEndian) == elf::PT_LOAD {
                object.segments.push(Segment {
                    address: segment.p_vaddr(LittleEndian),
                    bytes: segment.data(LittleEndian, bytes).map_err(|()| ObjectError::Segment)?.to_vec(),
                    size: segment.p_memsz(LittleEndian),
                    writable: segment.p_flags(LittleEndian) & elf::PF_W != 0,
                    executable: segment.p_flags(LittleEndian) & elf::PF_X != 0,
                });
            }
            for note in segment.notes(LittleEndian, bytes)?.into_iter().flatten() {
                let note = note?;
                if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == METADATA_NOTE {
                    kernels.extend(rmp_serde::from_slice::<Metadata>(note.desc())?.kernels);
                }
            }
        }
        let addresses: std::collections::HashMap<_, _> =
            object.variables.iter().map(|symbol| (&symbol.name, symbol.address)).collect();
        let kernel = |metadata: KernelMetadata| {
            let found = addresses
                .get(&metadata.symbol)
                .and_then(|&address| Some((address, object.bytes_at(address).first_chunk()?)));
            let (address, &bytes) = found.ok_or_else(|| ObjectError::Descriptor(metadata.symbol.clone()))?;
            let descriptor = Descriptor(bytes);
            Ok(Kernel {
                entry: address.wrapping_add(descriptor.get(DescriptorField::ENTRY_OFFSET)),
                descriptor,
                metadata,
            })
        };
        object.kernels = kernels.into_iter().map(kernel).collect::<Result<_, ObjectError>>()?;
        Ok(object)
    }

    /// What the file holds from `address` to the end of its segment.
    pub fn bytes_at(&self, address: u64) -> &[u8] {
        let mut rests = self
            .segments
            .iter()
            .filter_map(|segment| segment.bytes.get(address.checked_sub(segment.address)? as usize..));
        rests.find(|rest| !rest.is_empty()).unwrap_or_default()
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.metadata.name == name)
    }

    /// The function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<&Symbol> {
        let before = &self.functions[..self.functions.partition_point(|function| function.address <= address)];
        before.last().filter(|function| address - function.address < function.size)
    }

    /// The instruction set that `kernel` runs.
    pub fn isa(&self, kernel: &Kernel) -> Isa {
        Isa { wave64: !kernel.descriptor.has(DescriptorField::WAVE32), ..self.target.cpu.isa() }
    }
}

fn symbols(file: &Elf<'_>, kind: SymbolKind) -> Vec<Symbol> {
    let defined =
        file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.kind() == kind && symbol.is_definition());
    let mut symbols: Vec<_> = defined
        .filter_map(|symbol| {
            Some(Symbol { name: symbol.name().ok()?.to_owned(), address: symbol.address(), size: symbol.size() })
        })
        .collect();
    symbols.sort_by(|a, b| (a.address, &a.name).cmp(&(b.address, &b.name)));
    symbols.dedup_by(|a, b| (a.address, &a.name) == (b.address, &b.name));
    symbols
}

fn relocations(file: &Elf<'_>) -> Result<Vec<Relocation>, ObjectError> {
    let relocation = |(address, relocation): (u64, object::Relocation)| {
        let addend = relocation.addend() as u64;
        let target = match (relocation.flags(), relocation.target(), file.dynamic_symbol_table()) {
            (RelocationFlags::Elf { r_type: RELATIVE64 }, ..) => Ok(addend),
            (RelocationFlags::Elf { r_type: ABSOLUTE64 }, RelocationTarget::Symbol(index), Some(table)) => {
                let symbol = table.symbol_by_index(index)?;
                if symbol.is_undefined() {
                    Err(symbol.name()?.to_owned())
                } else {
                    Ok(symbol.address().wrapping_add(addend))
                }
            }
            _ => return Err(ObjectError::Relocation(address)),
        };
        Ok(Relocation { address, target })
    };
    file.dynamic_relocations().into_iter().flatten().map(relocation).collect()
}
