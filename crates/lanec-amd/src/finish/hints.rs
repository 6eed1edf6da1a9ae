//! RDNA's hints, which change only speed.
//!
//! `s_clause` keeps other waves from coming between neighbouring loads, which then share cache lines. On gfx11,
//! `s_delay_alu` lets another wave run while a vector instruction would stall for an operand.

use lanec_amd_isa::{Format, Generation, Inst, Isa, Modifier, Op, Slot, Type};

use super::registers::{Span, Touched};
use super::{Line, Listing, control};

/// The most instructions that a clause can have without fault on every cpu.
const LONGEST_CLAUSE: usize = 32;
/// How far back `s_delay_alu` can name a vector instruction and a transcendental one, and their first codes.
const REACH: [usize; 2] = [4, 3];
const FIRST_CODE: [u32; 2] = [1, 5];
/// How many instructions after its first an `s_delay_alu` can have its second.
const FARTHEST_SECOND: usize = 5;

pub(super) fn add(listing: &mut Listing) {
    let isa = listing.isa;
    if isa.generation.is_cdna() {
        return;
    }
    for block in &mut listing.blocks {
        let (mut out, mut delays) = (Vec::with_capacity(block.lines.len() * 5 / 4), Delays::default());
        for run in
            block.lines.chunk_by(|a, b| load_format(&a.inst).is_some() && load_format(&a.inst) == load_format(&b.inst))
        {
            for clause in run.chunks(LONGEST_CLAUSE) {
                if clause.len() > 1 {
                    out.push(Line {
                        location: clause[0].location,
                        ..control(Op::SClause, clause.len() as u32 - 1).into()
                    });
                }
                if isa.generation >= Generation::Gfx11 {
                    delays.before(&clause[0], isa, &mut out);
                }
                out.extend(clause);
            }
        }
        block.lines = out;
    }
}

fn load_format(inst: &Inst) -> Option<Format> {
    let format = inst.op.format();
    ((format == Format::Smem || format.is_vector_memory()) && inst.ty(Slot::Dst0) != Type::None && !inst.op.is_atomic())
        .then_some(format)
}

#[derive(Default)]
struct Delays {
    /// What the latest vector instructions and transcendental ones write, newest first, unless it has been waited for.
    recent: [[[Span; 2]; 4]; 2],
    /// The position of a hint that has room for a second instruction.
    open: Option<usize>,
}

impl Delays {
    fn before(&mut self, line: &Line, isa: Isa, out: &mut Vec<Line>) {
        let format = line.inst.op.format();
        if !format.is_vector_alu() {
            // These wait for the vector unit anyway.
            if format.is_vector_memory() || format == Format::Ds || line.inst.op == Op::SWaitcntDepctr {
                *self = Self::default();
            }
            return;
        }
        let touched = Touched::of(&line.inst, isa);
        for (unit, recent) in self.recent.iter_mut().enumerate() {
            let Some(distance) =
                recent[..REACH[unit]].iter().position(|spans| spans.iter().any(|&span| touched.does_read(span)))
            else {
                continue;
            };
            recent[distance..].fill(Default::default());
            let code = FIRST_CODE[unit] + distance as u32;
            match self.open.take().map(|hint| (hint, out.len() - hint - 1)).filter(|&(_, skip)| skip <= FARTHEST_SECOND)
            {
                Some((hint, skip)) => {
                    let first = out[hint].inst.get(Modifier::IMM16);
                    out[hint].inst.set(Modifier::IMM16, first | (skip as u32) << 4 | code << 7);
                }
                None => {
                    self.open = Some(out.len());
                    out.push(Line { location: line.location, ..control(Op::SDelayAlu, code).into() });
                }
            }
        }
        let recent = &mut self.recent[usize::from(line.inst.op.info().trans)];
        recent.rotate_right(1);
        recent[0] = [touched.writes[0], touched.writes[1]];
    }
}
