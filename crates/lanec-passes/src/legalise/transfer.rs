//! `memcpy`, `memmove` and `memset`: straight code when short, and otherwise a loop of the widest aligned accesses.

use lanec_ir::*;

use super::memory::{load_chunks, space_of, store_chunks};
use super::number::Fill;
use super::values::Image;
use super::{Legaliser, Pieces};
use crate::abi;
use crate::builder::{Builder, Field};

/// The most accesses that a transfer is written out as.
const MAX_STRAIGHT_ACCESSES: u64 = 32;
/// The most bytes that one round of a loop moves.
const WIDEST_STEP: u64 = 16;

#[derive(Clone, Copy)]
enum Source {
    Memory(Value, Access),
    /// A word with the same byte throughout.
    Pattern(Value),
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Value,
    access: Access,
    source: Source,
}

impl Legaliser<'_> {
    pub fn transfer(&mut self, old: Value) -> Pieces {
        let (inst, args) = (self.old[old], self.old.args(old));
        let (to, from, length) = (self.register(args[0]), self.register(args[1]), self.number(args[2]));
        let b = &mut self.sweep.b;
        let length = length.resize(b, 64, Fill::Zero).limbs[0];
        let access = |align| Access::aligned(align).with_volatile(inst.access().volatile());
        if inst.op == Op::MemSet {
            fill(b, to, from, length, access(inst.access().align()));
            return Pieces::new();
        }
        let from_param = space_of(b, from) == AddressSpace::PARAM;
        let read = access(inst.access().source_align().max(b.alignment(from))).with_invariant(from_param);
        let access = access(inst.access().align().max(b.alignment(to)));
        let transfer = Transfer { to, access, source: Source::Memory(from, read) };
        let spaces = [to, from].map(|pointer| space_of(b, pointer));
        let are_apart = spaces[0] != spaces[1]
            && !spaces.iter().any(|space| [AddressSpace::GENERIC, AddressSpace::CLUSTER].contains(space));
        if inst.op == Op::MemCpy || are_apart || transfer.straight_length(b, length).is_some() {
            transfer.run(b, length, false);
            return Pieces::new();
        }
        let [to, from] = [to, from].map(|pointer| b.cast_space(AddressSpace::GENERIC, pointer));
        for (backwards, order) in [(false, IntPredicate::Ult), (true, IntPredicate::Ugt)] {
            let applies = b.icmp(order, to, from);
            let open = b.begin_if(applies);
            transfer.run(b, length, backwards);
            b.end_if(open, &[], &[]);
        }
        Pieces::new()
    }
}

/// Sets `length` bytes to the low byte of an `i32`.
pub(super) fn fill(b: &mut Builder, to: Value, byte: Value, length: Value, access: Access) {
    let pattern = b.permute(byte, byte, [0; 4]);
    let access = access.with_align(access.align().max(b.alignment(to)));
    Transfer { to, access, source: Source::Pattern(pattern) }.run(b, length, false);
}

fn usable(b: &Builder, pointer: Value, access: Access) -> Align {
    b.cx.target.usable_alignment(space_of(b, pointer), access.align())
}

impl Transfer {
    /// The widest access that both ends allow.
    fn step(self, b: &Builder) -> u64 {
        let source = if let Source::Memory(from, access) = self.source { usable(b, from, access) } else { Align::MAX };
        usable(b, self.to, self.access).min(source).bytes().min(WIDEST_STEP)
    }

    /// A device function's parameters can be read only at constant offsets.
    fn straight_length(self, b: &Builder, length: Value) -> Option<u64> {
        let is_param = matches!(self.source, Source::Memory(from, _) if space_of(b, from) == AddressSpace::PARAM);
        let must = is_param && !b.cx.function.is_kernel();
        b.as_constant(length).filter(|&bytes| must || bytes <= MAX_STRAIGHT_ACCESSES * self.step(b))
    }

    /// Moves `bytes` bytes from `offset` on, reading all before writing any. The offset is a multiple of `granule`.
    fn block(self, b: &mut Builder, offset: Value, granule: u64, bytes: u64) {
        let image = match self.source {
            Source::Memory(from, access) => {
                let (from, access) = (b.advance(from, offset), access.at_offset(granule));
                load_chunks(b, from, access, &abi::byte_chunks(bytes, usable(b, from, access)))
            }
            Source::Pattern(word) => (0..bytes).step_by(4).map(|at| Field::new(8 * at, 32, word)).collect::<Image>(),
        };
        let (to, access) = (b.advance(self.to, offset), self.access.at_offset(granule));
        store_chunks(b, to, access, &abi::byte_chunks(bytes, usable(b, to, access)), &image);
    }

    fn run(self, b: &mut Builder, length: Value, backwards: bool) {
        let zero = b.constant(Type::I64, 0);
        if let Some(bytes) = self.straight_length(b, length) {
            return self.block(b, zero, 0, bytes);
        }
        let step = self.step(b);
        let (bulk, rest) = (b.with_constant(Op::And, length, !(step - 1)), b.with_constant(Op::And, length, step - 1));
        for is_tail in [backwards, !backwards] {
            match b.as_constant(rest) {
                _ if !is_tail => self.repeat(b, zero, bulk, step, backwards),
                Some(bytes) => self.block(b, bulk, step, bytes),
                None => self.repeat(b, bulk, length, 1, backwards),
            }
        }
    }

    /// Moves the bytes from `start` to `end`, `step` at a time.
    fn repeat(self, b: &mut Builder, start: Value, end: Value, step: u64, backwards: bool) {
        let counter = if b.known(end).unsigned_bits() < 32 { Type::I32 } else { Type::I64 };
        let [start, end] = [start, end].map(|bound| b.resize(counter, bound, false));
        let (first, last) = if backwards { (end, start) } else { (start, end) };
        let has_work = b.icmp(IntPredicate::Ne, start, end);
        let guard = (b.as_constant(has_work) != Some(1)).then(|| b.begin_if(has_work));
        let open = b.begin_loop(&[first]);
        let next = b.with_constant(if backwards { Op::Sub } else { Op::Add }, open.carried[0], step);
        self.block(b, if backwards { next } else { open.carried[0] }, step, step);
        let again = b.icmp(IntPredicate::Ne, next, last);
        b.end_loop(open, &[next], again);
        if let Some(guard) = guard {
            b.end_if(guard, &[], &[]);
        }
    }
}
