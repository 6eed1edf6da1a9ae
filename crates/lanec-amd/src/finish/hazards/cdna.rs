//! The issue slots that gfx90a and gfx942 need between two instructions. `s_nop` fills what other instructions do not.

use lanec_amd_isa::{Form, Format, Generation, Inst, Isa, Modifier, Op, Slot, Type};
use smallvec::SmallVec;

use super::clauses::Clause;
use crate::finish::registers::{Span, Touched};
use crate::finish::{Forward, Line, Link, control};

/// The most slots that one `s_nop` fills.
const LONGEST_NOP: u8 = 8;

/// The unit that runs an instruction, as far as hazards tell them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Scalar,
    Vector,
    Dot,
    /// The matrix instructions on 16 bits and fewer, on `float`s, and on `double`s.
    Xdl,
    Sgemm,
    Dgemm,
    Memory,
    Lds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Issued {
    op: Op,
    unit: Unit,
    touched: Touched,
    is_dpp: bool,
    /// It puts its result in part of a register.
    is_partial: bool,
    /// A DGEMM was issued after it.
    precedes_dgemm: bool,
}

/// An instruction that a later one may still have to keep its distance from.
#[derive(Clone, Copy)]
struct Recent {
    issued: Issued,
    /// The slots since, and the most that anything needs.
    age: u8,
    window: u8,
}

#[derive(Clone, Default)]
pub(super) struct History {
    recent: SmallVec<[Recent; 6]>,
    clause: Clause,
}

pub(super) struct Padder {
    pub isa: Isa,
    pub may_replay: bool,
}

impl Issued {
    #[inline]
    fn new(inst: &Inst, isa: Isa) -> Self {
        let (op, format) = (inst.op, inst.op.format());
        let unit = match format {
            Format::Mfma if op.name().ends_with("f64") => Unit::Dgemm,
            Format::Mfma if op.name().ends_with("f32") && !op.name().ends_with("xf32") => Unit::Sgemm,
            Format::Mfma => Unit::Xdl,
            Format::Vop | Format::Vop3p if op.name().starts_with("v_dot") => Unit::Dot,
            Format::Vop | Format::Vop3p => Unit::Vector,
            Format::Ds => Unit::Lds,
            _ if format.is_vector_memory() => Unit::Memory,
            _ => Unit::Scalar,
        };
        let is_partial = match inst.form {
            Form::Sdwa => !inst.is_compare() && inst.get(Modifier::DST_SEL) != 6,
            _ if format == Format::Vop => {
                inst.has_on(Modifier::OP_SEL, Slot::Dst0)
                    || op.name().starts_with("v_cvt_sr") && inst.has(Modifier::OP_SEL)
            }
            _ => op == Op::VFmaMixhiF16,
        };
        Self {
            op,
            unit,
            touched: Touched::of(inst, isa),
            is_dpp: inst.form.is_dpp(),
            is_partial,
            precedes_dgemm: false,
        }
    }

    fn is_matrix(&self) -> bool {
        matches!(self.unit, Unit::Xdl | Unit::Sgemm | Unit::Dgemm)
    }

    fn is_alu(&self) -> bool {
        matches!(self.unit, Unit::Vector | Unit::Dot) || self.is_matrix()
    }

    fn accesses_memory(&self) -> bool {
        matches!(self.unit, Unit::Memory | Unit::Lds)
    }

    fn sets_hardware_register(&self) -> bool {
        matches!(self.op, Op::SSetregB32 | Op::SSetregImm32B32)
    }

    /// The data of a store, if it has more than 64 bits, which are read late.
    fn wide_data(&self) -> Option<Span> {
        Some(self.touched.reads[1]).filter(|data| self.unit == Unit::Memory && data.codes().len() > 2)
    }
}

/// The most slots of the rules that apply.
#[inline]
fn most<const N: usize>(rules: [(bool, u8); N]) -> u8 {
    rules.into_iter().fold(0, |most, (applies, slots)| if applies { most.max(slots) } else { most })
}

impl Padder {
    fn is_gfx942(&self) -> bool {
        self.isa.generation == Generation::Gfx942
    }

    /// No instruction needs more slots than this after `first`.
    #[inline]
    fn window(&self, first: &Issued) -> u8 {
        let writes = &first.touched.writes;
        match first.unit {
            Unit::Scalar => most([(first.sets_hardware_register(), 2), (first.touched.does_write(Span::M0), 1)]),
            Unit::Vector if writes.iter().any(|span| span.scalar_bits() != 0) => 5,
            Unit::Vector => 2,
            Unit::Dot => 3,
            Unit::Xdl | Unit::Sgemm => first.op.passes(self.isa.generation) + 3,
            Unit::Dgemm => 18,
            Unit::Memory | Unit::Lds => most([(writes[0].is_vector() || first.wide_data().is_some(), 2)]),
        }
    }

    #[inline]
    fn slots_between(&self, first: &Issued, second: &Issued) -> u8 {
        match first.unit {
            Unit::Scalar => most([
                (first.sets_hardware_register() && (second.sets_hardware_register() || second.op == Op::SGetregB32), 2),
                (first.touched.does_write(Span::M0) && second.unit != Unit::Vector, 1),
            ]),
            _ if second.unit == Unit::Scalar => 0,
            Unit::Vector | Unit::Dot => {
                let written = first.touched.writes.into_iter().filter(|span| !span.codes().is_empty());
                written.fold(0, |slots, span| match span.is_vector() {
                    true => slots.max(self.after_vector_write(first, span, second)),
                    false => slots.max(self.after_scalar_write(span, second)),
                })
            }
            Unit::Xdl | Unit::Sgemm => self.after_matrix(first, second),
            Unit::Dgemm => self.after_dgemm(first, second),
            Unit::Memory | Unit::Lds => most([
                (second.is_dpp && second.touched.does_read(first.touched.writes[0]), 2),
                (
                    second.is_alu() && first.wide_data().is_some_and(|data| second.touched.does_write(data)),
                    1 + u8::from(self.is_gfx942()),
                ),
            ]),
        }
    }

    /// After a vector instruction writes scalar registers.
    fn after_scalar_write(&self, written: Span, second: &Issued) -> u8 {
        let (is_read, is_exec) = (second.touched.does_read(written), written.overlaps(Span::EXEC));
        let picks_lane = matches!(second.op, Op::VReadlaneB32 | Op::VWritelaneB32);
        most([
            (second.unit == Unit::Memory && (is_read || is_exec), 5),
            (picks_lane && second.touched.reads[1].overlaps(written), 4),
            (matches!(second.op, Op::VDivFmasF32 | Op::VDivFmasF64) && written.overlaps(Span::VCC), 4),
            (is_exec && second.is_dpp, 5),
            (is_exec && second.is_matrix(), 4),
            (self.is_gfx942() && is_exec && (picks_lane || second.op == Op::VReadfirstlaneB32), 4),
            (self.is_gfx942() && is_read && second.is_alu(), 2),
        ])
    }

    /// After a vector instruction that is not a matrix one writes VGPRs or AGPRs.
    #[inline]
    fn after_vector_write(&self, first: &Issued, written: Span, second: &Issued) -> u8 {
        let (is_read, is_rewritten) = (second.touched.does_read(written), second.touched.does_write(written));
        if !is_read && !is_rewritten {
            return 0;
        }
        let is_factor = second.touched.reads[..2].iter().any(|span| span.overlaps(written));
        let is_forwarded = self.is_gfx942() && second.is_alu();
        most([
            (is_read && (second.is_dpp || second.is_matrix()), 2),
            (first.unit == Unit::Dot && (second.op != first.op || is_factor), 3),
            (is_read && first.precedes_dgemm && second.accesses_memory(), 2),
            (is_forwarded && is_read && matches!(second.op, Op::VReadlaneB32 | Op::VReadfirstlaneB32), 1),
            (is_forwarded && is_read && first.op.info().trans && !second.op.info().trans, 1),
            (is_forwarded && first.is_partial, 1),
        ])
    }

    fn after_matrix(&self, first: &Issued, second: &Issued) -> u8 {
        let (passes, result) = (first.op.passes(self.isa.generation), first.touched.writes[0]);
        let is_sgemm = self.is_gfx942() && first.unit == Unit::Sgemm;
        let complete = passes + 3 - u8::from(is_sgemm);
        if !second.is_matrix() {
            return most([
                (second.touched.does_read(result) || second.touched.does_write(result), complete),
                (!is_sgemm && second.touched.does_write(first.touched.reads[2]), passes - 1),
            ]);
        }
        let [a, b, accumulator, ..] = second.touched.reads;
        let is_chained = accumulator == result && second.unit != Unit::Dgemm;
        let is_slower = if self.is_gfx942() { !is_sgemm } else { second.unit == Unit::Dgemm };
        most([
            (a.overlaps(result) || b.overlaps(result), complete),
            (is_chained && self.is_gfx942() && passes == 2, 2),
            (!is_chained && accumulator.overlaps(result), passes + u8::from(is_slower)),
        ])
    }

    fn after_dgemm(&self, first: &Issued, second: &Issued) -> u8 {
        let result = first.touched.writes[0];
        let by_shape = |small, large| if result.codes().len() == 2 { small } else { large };
        if !second.is_matrix() {
            let is_read = second.touched.does_read(result);
            return most([
                (is_read || second.touched.does_write(result), by_shape(6, 11)),
                (is_read && second.accesses_memory(), by_shape(9, 18)),
                (matches!(second.op, Op::VFmaF64 | Op::VFmacF64), 2),
            ]);
        }
        let [a, b, accumulator, ..] = second.touched.reads;
        let is_chained = accumulator == result && second.op == first.op;
        let shares_unit = second.unit == Unit::Dgemm || self.is_gfx942() && second.unit == Unit::Sgemm;
        most([
            (a.overlaps(result) || b.overlaps(result), by_shape(6, 11)),
            (shares_unit && accumulator.overlaps(result), by_shape(4, if is_chained { 0 } else { 9 })),
        ])
    }
}

impl Forward for Padder {
    type State = History;

    fn rewrite(&mut self, entry: &History, lines: &[Line], out: &mut Vec<Line>) -> History {
        let History { mut recent, mut clause } = entry.clone();
        for line in lines {
            let issued = Issued::new(&line.inst, self.isa);
            // What runs next is unknown. A jump fills one slot, and a callee's first wait another.
            let unknown_after = match (line.inst.op, line.link) {
                (_, Link::Verbatim(_)) => Some(0),
                (Op::SSetpcB64, _) => Some(1),
                (Op::SSwappcB64, _) => Some(2),
                _ => None,
            };
            let missing = |first: &Recent| match unknown_after {
                Some(slots) => first.window.saturating_sub(first.age + slots),
                None => self.slots_between(&first.issued, &issued).saturating_sub(first.age),
            };
            let mut padding = recent.iter().map(missing).max().unwrap_or(0);
            if self.may_replay {
                if padding > 0 {
                    clause.close();
                }
                padding += u8::from(clause.must_break_before(&line.inst, &issued.touched));
            }
            for filled in (0..padding).step_by(LONGEST_NOP.into()) {
                let nop = control(Op::SNop, u32::from((padding - filled).min(LONGEST_NOP)) - 1);
                out.push(Line { location: line.location, ..nop.into() });
            }
            out.push(*line);

            let is_nop = line.inst.op == Op::SNop && line.inst.ty(Slot::Src0) == Type::Imm;
            let slots = padding + 1 + if is_nop { line.inst.get(Modifier::IMM16) as u8 % LONGEST_NOP } else { 0 };
            recent.retain(|first| {
                first.age += slots;
                first.issued.precedes_dgemm |= issued.unit == Unit::Dgemm && !self.is_gfx942();
                first.age < first.window
            });
            let window = self.window(&issued);
            if window > 0 {
                recent.push(Recent { issued, age: 0, window });
            }
        }
        History { recent, clause }
    }

    fn merge(state: &mut History, other: &History) -> bool {
        let mut changed = state.clause.merge(&other.clause);
        for other in &other.recent {
            match state.recent.iter_mut().find(|own| own.issued == other.issued) {
                Some(own) if own.age <= other.age => continue,
                Some(own) => own.age = other.age,
                None => state.recent.push(*other),
            }
            changed = true;
        }
        changed
    }
}
