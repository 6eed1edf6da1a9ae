//! Code objects: the ELF files that AMD's runtime loads.

mod descriptor;
mod metadata;
mod read;

pub use descriptor::{Descriptor, DescriptorField};
pub use metadata::{Argument, KernelMetadata, Metadata};
pub use read::{CodeObject, Kernel, ObjectError, Relocation, Segment, Symbol};
