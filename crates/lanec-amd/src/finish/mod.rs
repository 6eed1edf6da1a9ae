//! Turns allocated code into the very instructions that a wave runs.

mod branches;
mod expand;
mod frame;
mod hazards;
mod hints;
mod registers;
mod waits;

use lanec_amd_isa::{Form, Inst, Isa, Modifier, Op, Operand, Slot};
use lanec_ir::{GlobalId, Result};
use lanec_passes::Context;

use crate::code::Code;
use crate::interface::Interface;
use crate::mir::{self, Flags};

/// One instruction of the output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub inst: Inst,
    pub link: Link,
    pub flags: Flags,
    /// As in [`Origin::location`](lanec_ir::Origin::location).
    pub location: u32,
}

/// What of an instruction is settled only when it is written out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    None,
    /// A branch to the block at this position.
    Block(u32),
    /// The literal is one half of the distance to a global, from the end of the last `s_getpc_b64`.
    Global {
        global: GlobalId,
        addend: i32,
        is_high: bool,
    },
    /// It only stands in for an entry of [`Listing::verbatim`].
    Verbatim(u32),
}

/// Only its last line may be a branch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub lines: Vec<Line>,
    pub falls_through: bool,
}

impl Block {
    pub fn target(&self) -> Option<usize> {
        if let Link::Block(target) = self.lines.last()?.link { Some(target as usize) } else { None }
    }
}

/// A function, ready to be printed or encoded.
pub(crate) struct Listing {
    pub isa: Isa,
    /// What runs in place of the preloading of kernel arguments, where the firmware cannot do that.
    pub preamble: Vec<Inst>,
    pub blocks: Vec<Block>,
    /// Inline assembly that must stay in one piece, with its bytes.
    pub verbatim: Vec<(String, Vec<u8>)>,
    pub resources: Resources,
}

/// What a function takes of the machine.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resources {
    pub scalars: u16,
    pub vectors: u16,
    pub accumulators: u16,
    pub stack_bytes: u32,
    pub has_dynamic_stack: bool,
    pub uses_flat_scratch: bool,
    pub spilled_scalars: u32,
    pub spilled_vectors: u32,
}

pub(crate) fn run(cx: Context, interface: &Interface, function: &mir::Function, code: &Code) -> Result<Listing> {
    let mut listing = expand::run(cx, interface, function, code)?;
    waits::insert(&mut listing, interface.kernel.is_some());
    hazards::avoid(&mut listing, interface.target);
    if cx.options.optimize {
        hints::add(&mut listing);
    }
    Ok(listing)
}

impl From<Inst> for Line {
    #[inline]
    fn from(inst: Inst) -> Self {
        Self { inst, link: Link::None, flags: Flags::empty(), location: 0 }
    }
}

/// An instruction with its first result and its first sources.
pub(crate) fn machine(op: Op, result: Operand, sources: &[Operand]) -> Inst {
    let mut inst =
        Inst::new(op, if matches!(op, Op::VReadlaneB32 | Op::VWritelaneB32) { Form::Long } else { Form::Plain });
    inst[Slot::Dst0] = result;
    inst.operands[Slot::Src0 as usize..][..sources.len()].copy_from_slice(sources);
    inst
}

/// The same, with a constant as the last source.
pub(crate) fn with_constant(op: Op, result: Operand, sources: &[Operand], bits: u32) -> Inst {
    let (mut inst, inline) = (machine(op, result, sources), Operand::inline(bits.into(), lanec_amd_isa::Type::B32));
    inst[Slot::SOURCES[sources.len()]] = inline.unwrap_or(Operand::LITERAL);
    inst.imm = if inline.is_some() { 0 } else { bits };
    inst
}

/// An instruction that has only an immediate.
pub(crate) fn control(op: Op, immediate: u32) -> Inst {
    let mut inst = Inst::new(op, Form::Plain);
    inst.set(Modifier::IMM16, immediate);
    inst
}

/// A pass that rewrites each block in the light of what may have run before it.
trait Forward {
    type State: Clone;

    /// Copies `lines` to `out` with its changes, and gives the state after them.
    fn rewrite(&mut self, entry: &Self::State, lines: &[Line], out: &mut Vec<Line>) -> Self::State;

    /// Makes `state` allow for `other` too, and tells whether that changed it.
    fn merge(state: &mut Self::State, other: &Self::State) -> bool;

    /// States only grow and are bounded, so a block is rewritten again only a few times for each loop around it.
    fn run(&mut self, blocks: &mut [Block], start: Self::State) {
        let (mut entries, mut is_stale) = (vec![None; blocks.len()], vec![false; blocks.len()]);
        let mut rewritten = vec![Vec::new(); blocks.len()];
        (entries[0], is_stale[0]) = (Some(start), true);
        while let Some(first) = is_stale.iter().position(|&is_stale| is_stale) {
            for (at, block) in blocks.iter().enumerate().skip(first) {
                let Some(entry) = entries[at].as_ref().filter(|_| std::mem::take(&mut is_stale[at])) else { continue };
                rewritten[at].clear();
                rewritten[at].reserve(block.lines.len() + block.lines.len() / 4);
                let exit = self.rewrite(entry, &block.lines, &mut rewritten[at]);
                for next in block.target().into_iter().chain(block.falls_through.then_some(at + 1)) {
                    is_stale[next] |= match &mut entries[next] {
                        Some(state) => Self::merge(state, &exit),
                        unseen => unseen.replace(exit.clone()).is_none(),
                    };
                }
            }
        }
        blocks.iter_mut().zip(rewritten).for_each(|(block, lines)| block.lines = lines);
    }
}
