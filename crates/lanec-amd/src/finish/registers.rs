//! The registers that an instruction reads and writes.

use std::ops::Range;

use lanec_amd_isa::{Inst, Isa, Op, Operand, Slot};

/// Some registers side by side, by their codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    start: u16,
    end: u16,
}

impl Span {
    pub const VCC: Self = Self::new(Operand::VCC, 2);
    pub const EXEC: Self = Self::new(Operand::EXEC, 2);
    pub const M0: Self = Self::new(Operand::M0, 1);

    pub const fn new(first: Operand, count: u16) -> Self {
        Self { start: first.code() as u16, end: first.code() as u16 + count }
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    #[inline]
    pub fn codes(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        usize::from(self.start) >= Operand::vgpr(0).code()
    }

    /// A bit for each of its scalar registers.
    #[inline]
    pub fn scalar_bits(self) -> u128 {
        if self.is_vector() { 0 } else { ((1 << (self.end - self.start)) - 1) << self.start }
    }
}

/// What one instruction touches. EXEC counts only where it is named or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Touched {
    /// The two destinations, then what is written without being one.
    pub writes: [Span; 3],
    /// The four sources, then what is read without being one.
    pub reads: [Span; 5],
}

impl Touched {
    #[inline]
    pub fn of(inst: &Inst, isa: Isa) -> Self {
        let span = |slot| inst.registers(slot, isa).map_or(Span::default(), |(first, count)| Span::new(first, count));
        let ([result, second], [a, b, c, d]) = (Slot::DESTINATIONS.map(span), Slot::SOURCES.map(span));
        let (also_written, also_read) = match inst.op {
            Op::VSwapB32 => (a, result),
            Op::VDivFmasF32 | Op::VDivFmasF64 | Op::SCbranchVccz | Op::SCbranchVccnz => (Span::default(), Span::VCC),
            op => (
                if op.info().exec { Span::EXEC } else { Span::default() },
                if op.info().tied || inst.form.is_dpp() { result } else { Span::default() },
            ),
        };
        Self { writes: [result, second, also_written], reads: [a, b, c, d, also_read] }
    }

    #[inline]
    pub fn does_read(&self, span: Span) -> bool {
        self.reads.iter().any(|own| own.overlaps(span))
    }

    #[inline]
    pub fn does_write(&self, span: Span) -> bool {
        self.writes.iter().any(|own| own.overlaps(span))
    }
}
