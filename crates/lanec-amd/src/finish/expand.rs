//! Replaces addresses and pinned items by instructions.

use lanec_amd_isa::{Inst, Op, Operand};
use lanec_ir::{Module, Result};

use super::frame::Frame;
use super::{Line, Link, Listing, branches, machine};
use crate::code::{Code, ItemKind, Relocation};
use crate::interface::{Interface, RETURN_ADDRESS};
use crate::mir::{self, PinnedKind};

pub(super) fn run(_module: &Module, interface: &Interface, function: &mir::Function, code: &Code) -> Result<Listing> {
    let frame = Frame::new(interface, function, code)?;
    let (mut bodies, verbatim) = (Vec::with_capacity(code.blocks.len()), Vec::new());
    for block in &code.blocks {
        let mut lines = Vec::with_capacity(block.items.len() + 1);
        for item in &block.items {
            let line = |inst: Inst| Line { inst, link: Link::None, flags: item.flags, location: item.origin.location };
            match item.kind {
                ItemKind::Machine(inst) => lines.push(line(inst)),
                ItemKind::Address(pair, Relocation { global, addend }) => {
                    lines.push(line(machine(Op::SGetpcB64, pair, &[])));
                    for (op, half, is_high) in [(Op::SAddU32, pair, false), (Op::SAddcU32, pair.offset(1), true)] {
                        let link = Link::Global { global, addend, is_high };
                        lines.push(Line { link, ..line(machine(op, half, &[half, Operand::LITERAL])) });
                    }
                }
                ItemKind::Pinned(index) => {
                    let placed = &code.pinned[index as usize];
                    match placed.kind {
                        PinnedKind::Start => lines.extend(frame.prologue().into_iter().map(line)),
                        PinnedKind::Call { .. } => {
                            lines.push(line(machine(Op::SSwappcB64, RETURN_ADDRESS, &placed.operands[..1])))
                        }
                        PinnedKind::Return => lines.extend(frame.epilogue().into_iter().map(line)),
                        PinnedKind::InlineAsm(_) => lanec_ir::bail!("inline assembly is not supported on AMD"),
                    }
                }
            }
        }
        bodies.push(lines);
    }
    let blocks = branches::lay_out(bodies, code.blocks.iter().map(|block| block.exit).collect());
    Ok(Listing { isa: function.isa, preamble: frame.preamble(), blocks, verbatim, resources: frame.resources })
}
