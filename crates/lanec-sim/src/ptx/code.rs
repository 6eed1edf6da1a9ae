//! Decoded PTX.

use rustc_hash::FxHashMap;

use super::access::{AsyncCopy, Atomic, Transfer};
use super::matrix::Matrix;
use super::types::Space;
use super::warp::Collective;
use crate::Error;

/// A place in a function's register file, which also holds its constants and the addresses that it names.
pub(super) type Slot = u32;

/// Takes results that nothing wants.
pub(super) const SINK: Slot = 0;
pub(super) const CARRY: Slot = 1;
pub(super) const ZERO: Slot = 2;

/// A parsed PTX file.
#[derive(Default)]
pub struct Module {
    pub(super) source: String,
    pub(super) address_bits: u32,
    /// The number in `.target sm_80`.
    pub(super) sm: u32,
    pub(super) variables: Vec<Variable>,
    pub(super) functions: Vec<Function>,
    pub(super) names: FxHashMap<String, Symbol>,
    /// The mnemonics in use, which [`Instruction::kind`] indexes.
    pub(super) kinds: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    Variable(u32),
    Function(u32),
}

pub(super) struct Variable {
    pub name: String,
    pub space: Space,
    pub align: u64,
    /// Zero for an array with no length: dynamic shared memory.
    pub size: u64,
    /// The start of the contents; the rest is zero.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// An address in an initialiser: `size` bytes of it, from bit `shift` up, go at `offset`.
pub(super) struct Relocation {
    pub offset: usize,
    pub size: usize,
    pub shift: u32,
    pub symbol: Symbol,
    pub addend: u64,
    pub generic: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Parameter {
    /// Zero for the open-ended array of a variadic function.
    pub size: u64,
    pub align: u64,
}

#[derive(Default)]
pub(super) struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub is_defined: bool,
    /// The results, then the arguments.
    pub parameters: Vec<Parameter>,
    pub results: usize,
    pub required_block: Option<[u32; 3]>,
    pub max_threads: Option<u64>,
    pub code: Vec<Instruction>,
    /// The instruction that each label stands before.
    pub labels: Vec<u32>,
    /// The register file on entry: constants and garbage.
    pub registers: Vec<u64>,
    /// Slots that are filled on entry, each with a value plus an addend.
    pub derived: Vec<(Slot, Derived, u64)>,
    pub frame_size: u64,
    pub frame_align: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Derived {
    Special(Special),
    Symbol(Symbol),
    /// The address of the function's frame in local memory.
    Frame,
    /// The address of a parameter.
    Parameter(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    /// The lanes below, at and above this one, as bits 0 to 2 choose.
    LaneMask(u8),
    DynamicShared,
    Fixed(u64),
    /// A clock, or the number of the multiprocessor.
    Unpredictable,
}

impl Special {
    /// The register and its width. A launch has no clusters, so each block is a cluster of one.
    pub fn parse(name: &str) -> Option<(Self, u32)> {
        let (name, axis) = name.split_once('.').unwrap_or((name, ""));
        let axis = ["x", "y", "z"].iter().position(|&letter| letter == axis);
        let special = match (name, axis) {
            ("%tid", Some(axis)) => Self::Thread(axis),
            ("%ntid", Some(axis)) => Self::BlockSize(axis),
            ("%ctaid" | "%clusterid", Some(axis)) => Self::Block(axis),
            ("%nctaid" | "%nclusterid", Some(axis)) => Self::GridSize(axis),
            ("%cluster_ctaid" | "%cluster_ctarank", _) => Self::Fixed(0),
            ("%cluster_nctaid" | "%cluster_nctarank", _) => Self::Fixed(1),
            ("%laneid", _) => Self::Lane,
            ("%warpid", _) => Self::Warp,
            ("%lanemask_lt", _) => Self::LaneMask(0b001),
            ("%lanemask_eq", _) => Self::LaneMask(0b010),
            ("%lanemask_le", _) => Self::LaneMask(0b011),
            ("%lanemask_gt", _) => Self::LaneMask(0b100),
            ("%lanemask_ge", _) => Self::LaneMask(0b110),
            ("%dynamic_smem_size", _) => Self::DynamicShared,
            ("WARP_SZ", _) => Self::Fixed(32),
            ("%clock" | "%clock_hi" | "%gridid" | "%smid" | "%nsmid" | "%nwarpid" | "%globaltimer_lo", _) => {
                Self::Unpredictable
            }
            ("%clock64" | "%globaltimer", _) => return Some((Self::Unpredictable, 64)),
            ("%tid" | "%ctaid", None) => Self::Fixed(0),
            ("%ntid" | "%nctaid", None) => Self::Fixed(1),
            _ if ["%envreg", "%pm", "%total_smem", "%aggr_smem"].iter().any(|start| name.starts_with(start)) => {
                Self::Unpredictable
            }
            _ => return None,
        };
        Some((special, 32))
    }
}

pub(super) struct Instruction {
    pub operation: Operation,
    /// The instruction is skipped when this slot equals `skip_on`.
    pub guard: Slot,
    pub skip_on: u8,
    pub kind: u16,
    /// Where its text starts in the source.
    pub offset: u32,
}

/// From four operands to two results.
pub(super) type Formula = Box<dyn Fn(u64, u64, u64, u64) -> (u64, u64) + Send + Sync>;

pub(super) enum Operation {
    Compute {
        formula: Formula,
        inputs: [Slot; 4],
        outputs: [Slot; 2],
    },
    /// Pairs of destination and source, or pieces of a source: `mov` with a vector on its left.
    Unpack {
        pieces: Box<[(Slot, Slot, u32)]>,
        mask: u64,
    },
    Load(Box<Transfer>),
    Store(Box<Transfer>),
    Atomic(Box<Atomic>),
    AsyncCopy(Box<AsyncCopy>),
    CommitCopies,
    /// Finishes all but this many of the latest groups of copies.
    AwaitCopies {
        commit: bool,
        pending: usize,
    },
    ToGeneric {
        output: Slot,
        input: Slot,
        space: Space,
    },
    FromGeneric {
        output: Slot,
        input: Slot,
        space: Space,
    },
    IsSpace {
        output: Slot,
        input: Slot,
        space: Space,
    },
    Collective(Box<Collective>),
    Matrix(Box<Matrix>),
    Branch(u32),
    BranchTable {
        index: Slot,
        table: u32,
        length: u32,
    },
    Control(Control),
    Nothing,
    Yield,
    /// An instruction that stops the run, but only if it is reached.
    Fail(Error),
}

/// What needs the thread's call stack.
pub(super) enum Control {
    /// `parameters` are the addresses and sizes of the caller's `.param` variables, results first.
    Call {
        callee: Slot,
        parameters: Box<[(Slot, u64)]>,
        results: usize,
    },
    Return,
    Exit,
    Alloca {
        output: Slot,
        size: Slot,
        align: u64,
    },
    StackSave(Slot),
    StackRestore(Slot),
}
