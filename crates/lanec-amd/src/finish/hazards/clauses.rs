//! Runs of memory instructions that must be safe to repeat.
//!
//! With XNACK, a page fault replays a whole run of adjacent scalar or vector memory instructions. So none of them may
//! overwrite what one of them reads, and no store may follow a load that could then see it.

use lanec_amd_isa::{Format, Inst, Operand, Slot, Type};

use crate::finish::registers::{Span, Touched};

type Set = [u64; Operand::CODES / 64];

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Clause {
    /// Whether a run of scalar accesses may be open, and one of vector accesses.
    is_open: [bool; 2],
    read: Set,
    written: Set,
}

fn add(set: &mut Set, spans: &[Span]) {
    spans.iter().flat_map(|span| span.codes()).for_each(|code| set[code / 64] |= 1 << (code % 64));
}

impl Clause {
    #[inline]
    pub fn close(&mut self) {
        self.is_open = [false; 2];
    }

    /// Takes the next instruction, and tells whether something must come before it to end the run.
    #[inline]
    pub fn must_break_before(&mut self, inst: &Inst, touched: &Touched) -> bool {
        let format = inst.op.format();
        if format != Format::Smem && !format.is_vector_memory() {
            self.close();
            return false;
        }
        let mut own = Self { is_open: [format == Format::Smem, format != Format::Smem], ..Self::default() };
        add(&mut own.read, &touched.reads);
        add(&mut own.written, &touched.writes);
        if !self.is_open[usize::from(format != Format::Smem)] {
            *self = own;
            return false;
        }
        let is_store =
            format != Format::Smem && (inst.ty(Slot::Src1) != Type::None || inst.ty(Slot::Dst0) == Type::None);
        let follows_load = self.written != Set::default();
        self.merge(&own);
        let breaks =
            is_store && follows_load || self.read.iter().zip(self.written).any(|(read, written)| read & written != 0);
        if breaks {
            *self = own;
        } else {
            self.is_open = own.is_open;
        }
        breaks
    }

    /// Tells whether anything was added.
    pub fn merge(&mut self, other: &Self) -> bool {
        if other.is_open == [false; 2] {
            return false;
        }
        if self.is_open == [false; 2] {
            *self = Self::default();
        }
        let before = self.clone();
        self.is_open = [0, 1].map(|kind| self.is_open[kind] || other.is_open[kind]);
        let others = other.read.iter().chain(&other.written);
        self.read.iter_mut().chain(&mut self.written).zip(others).for_each(|(own, other)| *own |= other);
        *self != before
    }
}
