//! The forwarding faults of gfx11, each cured by an `s_waitcnt_depctr` or by one vector instruction between.

use lanec_amd_isa::{Dependency, Inst, Isa, Modifier, Op, Operand, Slot, Type};
use smallvec::SmallVec;

use crate::finish::registers::{Span, Touched};
use crate::finish::{Forward, Line, Link, control, machine};

/// How many vector instructions may come between a write and a read that it still endangers.
const TRANS_WINDOW: u8 = 5;
const FORWARDING_WINDOW: u8 = 7;

/// A recent vector instruction's result.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Written {
    span: Span,
    /// The vector instructions since.
    age: u8,
    /// If it is transcendental, how many more of those put it out of danger.
    trans_left: u8,
    /// How often the scalar unit has written EXEC since. Writes with no result between them count as one.
    exec_changes: u8,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct History {
    written: SmallVec<[Written; 8]>,
    /// Wave64, for the scalar and for the vector unit: the SGPRs that were read as masks since a write of that unit to
    /// them was last waited for, and those of them that it has rewritten.
    masks: [u128; 2],
    rewritten: [u128; 2],
    /// What the last vector instruction may have been: a compare that writes EXEC, or a WMMA with one of these results.
    follows_cmpx: bool,
    tiles: SmallVec<[Span; 1]>,
}

pub(super) struct Guard {
    pub isa: Isa,
    pub has_trans_use_hazard: bool,
}

fn scalar_bits(spans: &[Span]) -> u128 {
    spans.iter().fold(0, |bits, span| bits | span.scalar_bits())
}

impl History {
    /// Forgets what an `s_waitcnt_depctr` with this immediate waits for.
    fn wait(&mut self, bits: u32) {
        let is_awaited = |dependency: Dependency| dependency.count(bits) == 0;
        if is_awaited(Dependency::VaVdst) {
            self.written.clear();
        }
        let vcc = Span::VCC.scalar_bits();
        for (dependency, unit, registers) in
            [(Dependency::SaSdst, 0, !0), (Dependency::VaSdst, 1, !vcc), (Dependency::VaVcc, 1, vcc)]
        {
            if is_awaited(dependency) {
                self.masks[unit] &= !(self.rewritten[unit] & registers);
                self.rewritten[unit] &= !registers;
            }
        }
    }
}

impl Guard {
    /// The bits to clear in the immediate of a wait before an instruction. `touched` is `None` before unknown code.
    fn dependencies(&self, history: &History, is_vector: bool, touched: Option<&Touched>) -> u32 {
        let (mut trans_use, mut eras) = (false, u32::from(touched.is_none()));
        let is_read = |written: &&Written| touched.is_none_or(|touched| is_vector && touched.does_read(written.span));
        for written in history.written.iter().filter(is_read) {
            trans_use |= written.trans_left > 0 && written.age <= TRANS_WINDOW;
            eras |= 1 << written.exec_changes.min(31);
        }
        let partial_forwarding = eras.count_ones() > 1;
        let (read, vcc) = (touched.map_or(!0, |touched| scalar_bits(&touched.reads)), Span::VCC.scalar_bits());
        let rules = [
            (trans_use || partial_forwarding, Dependency::VaVdst),
            (history.rewritten[0] & read != 0, Dependency::SaSdst),
            (history.rewritten[1] & read & !vcc != 0, Dependency::VaSdst),
            (history.rewritten[1] & read & vcc != 0, Dependency::VaVcc),
        ];
        rules.into_iter().filter(|rule| rule.0).fold(0, |bits, rule| bits | rule.1 as u32)
    }

    fn note(&self, history: &mut History, inst: &Inst, touched: &Touched) {
        let is_vector = inst.op.format().is_vector_alu();
        if self.isa.wave64 {
            if is_vector {
                let is_mask = |&slot: &Slot| inst.ty(slot) == Type::Mask;
                let named =
                    Slot::SOURCES.iter().zip(touched.reads).filter(|(slot, _)| is_mask(slot)).map(|(_, span)| span);
                let read = named.chain([touched.reads[4]]).fold(0, |bits, span| bits | span.scalar_bits());
                history.masks = history.masks.map(|masks| masks | read);
            }
            history.rewritten[usize::from(is_vector)] |=
                scalar_bits(&touched.writes) & history.masks[usize::from(is_vector)];
            if !is_vector
                && touched.does_write(Span::EXEC)
                && history.written.iter().any(|written| written.exec_changes == 0)
            {
                history
                    .written
                    .iter_mut()
                    .for_each(|written| written.exec_changes = written.exec_changes.saturating_add(1));
            }
        }
        if inst.op == Op::SWaitcntDepctr {
            history.wait(inst.get(Modifier::IMM16));
        }
        if !is_vector {
            return;
        }
        let is_trans = self.has_trans_use_hazard && inst.op.info().trans;
        history.written.retain(|written| {
            (written.age, written.trans_left) = (written.age + 1, written.trans_left.saturating_sub(is_trans.into()));
            if self.isa.wave64 {
                written.age <= FORWARDING_WINDOW
            } else {
                written.trans_left > 0 && written.age <= TRANS_WINDOW
            }
        });
        let span = touched.writes[0];
        if span.is_vector() && (is_trans || self.isa.wave64) {
            history.written.push(Written { span, age: 0, trans_left: 2 * u8::from(is_trans), exec_changes: 0 });
        }
        history.follows_cmpx = touched.does_write(Span::EXEC);
        history.tiles.clear();
        history.tiles.extend(is_wmma(inst).then_some(span));
    }
}

fn is_wmma(inst: &Inst) -> bool {
    inst.op.format() == lanec_amd_isa::Format::Vop3p && inst.op.name().starts_with("v_wmma")
}

impl Forward for Guard {
    type State = History;

    fn rewrite(&mut self, entry: &History, lines: &[Line], out: &mut Vec<Line>) -> History {
        let mut history = entry.clone();
        for line in lines {
            let (inst, touched) = (&line.inst, Touched::of(&line.inst, self.isa));
            let is_factor = |tile: &Span| touched.reads[..2].iter().any(|span| span.overlaps(*tile));
            let spacer = match inst.op {
                Op::VPermlane16B32 | Op::VPermlanex16B32 | Op::VPermlane64B32 if history.follows_cmpx => {
                    Some(machine(Op::VMovB32, inst[Slot::Src0], &[inst[Slot::Src0]]))
                }
                _ if history.tiles.iter().any(is_factor) && is_wmma(inst) => {
                    Some(machine(Op::VNop, Operand::NONE, &[]))
                }
                _ => None,
            };
            let leaves = matches!(inst.op, Op::SSetpcB64 | Op::SSwappcB64) || matches!(line.link, Link::Verbatim(_));
            let mut add = |line: Line, touched: &Touched| {
                let is_vector = line.inst.op.format().is_vector_alu();
                let awaited = self.dependencies(&history, is_vector, (!leaves).then_some(touched));
                if awaited != 0 {
                    history.wait(Dependency::NONE & !awaited);
                    out.push(Line {
                        location: line.location,
                        ..control(Op::SWaitcntDepctr, Dependency::NONE & !awaited).into()
                    });
                }
                self.note(&mut history, &line.inst, touched);
                out.push(line);
            };
            if let Some(spacer) = spacer {
                add(Line { location: line.location, ..spacer.into() }, &Touched::of(&spacer, self.isa));
            }
            add(*line, &touched);
        }
        history
    }

    fn merge(state: &mut History, other: &History) -> bool {
        let before = state.clone();
        state.written.extend(other.written.iter().filter(|written| !before.written.contains(written)).copied());
        state.tiles.extend(other.tiles.iter().filter(|tile| !before.tiles.contains(tile)).copied());
        state.masks = [0, 1].map(|unit| state.masks[unit] | other.masks[unit]);
        state.rewritten = [0, 1].map(|unit| state.rewritten[unit] | other.rewritten[unit]);
        state.follows_cmpx |= other.follows_cmpx;
        *state != before
    }
}
