//! Replaces addresses and pinned items by instructions.

use lanec_amd_isa::{Inst, Isa, Op, Operand, Type};
use lanec_ir::{EntityRef, Error, Result, ensure};
use lanec_passes::Context;

use super::frame::Frame;
use super::{Line, Link, Listing, branches, control, machine};
use crate::assembly;
use crate::code::{Code, ItemKind, Relocation};
use crate::interface::{Interface, RETURN_ADDRESS};
use crate::mir::{self, PinnedKind};

pub(super) fn run(cx: Context, interface: &Interface, function: &mir::Function, code: &Code) -> Result<Listing> {
    let frame = Frame::new(interface, function, code)?;
    let (mut bodies, mut verbatim) = (Vec::with_capacity(code.blocks.len()), Vec::new());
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
                        PinnedKind::InlineAsm(id) => {
                            let (template, pinned) =
                                (&cx.module.asms[id].text, &function.pinned[placed.constraints as usize]);
                            let (text, bytes) = assembly::fill_in(
                                template,
                                function.isa,
                                pinned,
                                placed,
                                cx.id.index() << 20 | index as usize,
                            )
                            .and_then(|text| assemble(function.isa, text))
                            .map_err(|error| error.at(item.origin.offset))?;
                            match straight_code(function.isa, &bytes) {
                                Some(insts) => lines.extend(insts.into_iter().map(line)),
                                None => {
                                    lines.push(Line {
                                        link: Link::Verbatim(verbatim.len() as u32),
                                        ..line(control(Op::SNop, 0))
                                    });
                                    verbatim.push((text, bytes));
                                }
                            }
                        }
                    }
                }
            }
        }
        bodies.push(lines);
    }
    let blocks = branches::lay_out(bodies, code.blocks.iter().map(|block| block.exit).collect());
    Ok(Listing { isa: function.isa, preamble: frame.preamble(), blocks, verbatim, resources: frame.resources })
}

fn assemble(isa: Isa, text: String) -> Result<(String, Vec<u8>)> {
    let assembled =
        isa.assemble(&text).map_err(|error| Error::new(format!("the assembly is not valid: {}", error.message)))?;
    ensure!(assembled.code.len() % 4 == 0, "the assembly is not a whole number of dwords");
    Ok((text, assembled.code))
}

/// The instructions of some assembly, unless it depends on their distances. As ordinary lines they get their waits.
fn straight_code(isa: Isa, mut bytes: &[u8]) -> Option<Vec<Inst>> {
    let mut insts = Vec::new();
    while !bytes.is_empty() {
        let decoded = isa.decode(bytes).ok()?;
        if decoded.partner.is_some()
            || decoded.inst.op.info().types.contains(&Type::Label)
            || matches!(decoded.inst.op, Op::SGetpcB64 | Op::SClause)
        {
            return None;
        }
        insts.push(decoded.inst);
        bytes = &bytes[decoded.size..];
    }
    Some(insts)
}
