//! A function's instructions on physical registers, from allocation to the output.

use lanec_amd_isa::{self as isa, Operand};
use lanec_ir::{GlobalId, Origin};

use crate::mir::{Exit, Flags, PinnedKind};

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// In order. Exits name blocks by their positions here; empty blocks and jumps to the next one are still in.
    pub blocks: Vec<Block>,
    pub pinned: Vec<Placed>,
    /// One more than the highest register of each kind that is used, VCC apart.
    pub scalars: u16,
    pub vectors: u16,
    pub accumulators: u16,
    /// The VGPRs whose lanes hold spilled scalars. A function that is not a kernel must save them in every lane.
    pub whole_wave: Vec<Operand>,
    /// The bytes of each lane's frame, spills included.
    pub frame_bytes: u32,
    pub spilled_scalars: u32,
    pub spilled_vectors: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub items: Vec<Item>,
    pub exit: Exit<usize>,
    pub loop_depth: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub flags: Flags,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub enum ItemKind {
    Machine(isa::Inst),
    /// Still to be expanded into an `s_getpc_b64` and its relocated additions.
    Address(Operand, Relocation),
    /// Still to be expanded: an index into [`Code::pinned`].
    Pinned(u32),
}

/// The address of a global.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub global: GlobalId,
    pub addend: i32,
}

/// A [`Pinned`](crate::mir::Pinned) instruction, with the first register of each of its runs.
#[derive(Clone, Debug)]
pub struct Placed {
    pub kind: PinnedKind,
    /// Its index in [`Function::pinned`](crate::mir::Function::pinned).
    pub constraints: u32,
    pub results: Vec<Operand>,
    pub operands: Vec<Operand>,
}
