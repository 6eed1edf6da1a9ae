//! Code objects: the ELF files that AMD's runtime loads.

mod descriptor;
mod elf;
mod metadata;
mod module;
mod read;
mod write;

pub use descriptor::{Descriptor, DescriptorField, RegisterCounts};
pub use metadata::{Argument, KernelMetadata, Metadata};
pub use module::{
    Binding, Definition, Fixup, FixupKind, Module, Section, SectionKind, SymbolKind, TargetId, Visibility,
};
pub use read::{CodeObject, Kernel, ObjectError, Relocation, Segment, Symbol};
pub use write::WriteError;

const METADATA_NOTE: u32 = 32;
/// The relocation that adds the load address.
const RELATIVE64: u32 = 13;
