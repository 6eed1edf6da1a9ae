//! A kernel's arguments. Those at fixed places are fetched as it starts, with a few wide scalar loads.

use lanec_ir::*;

use super::Selector;
use super::values::Dwords;
use crate::interface::{Inputs, Kernel};

/// Further dwords are loaded where they are used, to spare SGPRs.
const MOST_FETCHED: usize = 64;

impl Selector<'_> {
    /// Where in the argument segment a pointer points, if that is fixed.
    fn segment_offset(&self, kernel: &Kernel, pointer: Value) -> Option<u32> {
        let (base, offset) = self.body.base_and_offset(pointer);
        let position = self.body[base].imm as usize;
        let start = match self.body.op(base) {
            Op::ParamAddress => kernel.arguments.places[position].start,
            Op::Param if self.is_by_reference(base) => kernel.arguments.places[position].start,
            Op::Intrinsic
                if Inputs::read_by(&self.cx.module.intrinsics[IntrinsicId::new(position)].name)
                    == Inputs::HIDDEN_ARGUMENTS =>
            {
                kernel.arguments.hidden
            }
            _ => return None,
        };
        start.checked_add_signed(offset.try_into().ok()?)
    }

    fn is_by_reference(&self, param: Value) -> bool {
        self.cx.function.signature.params[self.body[param].imm as usize].flags.contains(ParamFlags::BY_REFERENCE)
    }

    /// The bytes of the segment that a load reads, if they are whole dwords or lie within one.
    fn bytes_read(&self, kernel: &Kernel, load: Value) -> Option<(u32, u32)> {
        let (access, pointer) = (self.body[load].access(), self.body.arg(load, 0));
        if !access.is_plain()
            || !matches!(self.body.ty(pointer).address_space(), AddressSpace::PARAM | AddressSpace::CONSTANT)
        {
            return None;
        }
        let start = self.segment_offset(kernel, pointer)?;
        let narrow = self.results(load).next().and_then(|first| self.narrow_bytes(access, first));
        let bytes = narrow.unwrap_or(4 * self.result_dwords(load)) as u32;
        (start % 4 + bytes.min(4) <= 4 && start.checked_add(bytes)? <= kernel.arguments.bytes).then_some((start, bytes))
    }

    pub fn fetch_arguments(&mut self, kernel: &Kernel) {
        let (body, mut wanted) = (self.body, Vec::new());
        let loads =
            body.placed().filter(|&value| body.op(value) == Op::Load).filter_map(|load| self.bytes_read(kernel, load));
        let is_pointer = |&value: &Value| {
            body.op(value) == Op::Param && self.uses[value.index()] > 0 && !self.is_by_reference(value)
        };
        let pointers = body.values().filter(is_pointer).map(|param| &kernel.arguments.places[body[param].imm as usize]);
        for (start, bytes) in pointers.map(|place| (place.start, place.len() as u32)).chain(loads) {
            wanted.extend(
                (start / 4..(start + bytes).div_ceil(4)).filter(|dword| !self.received.fetched.contains_key(dword)),
            );
        }
        wanted.sort_unstable();
        wanted.dedup();
        let mut rest = &wanted[..wanted.len().min(MOST_FETCHED)];
        while let [first, ..] = *rest {
            // The widest load that stays in the segment and is worth more than one of half its width.
            let covered = |count: u32| rest.partition_point(|&dword| dword < first + count);
            let suits =
                |&count: &u32| first + count <= kernel.arguments.bytes / 4 && 2 * covered(count) > count as usize;
            let count = [16, 8, 4, 2].into_iter().find(suits).unwrap_or(1);
            let loaded = self.scalar_load(self.received.segment.clone(), 4 * i64::from(first), count as usize);
            self.received.fetched.extend((first..).zip(loaded));
            rest = &rest[covered(count)..];
        }
    }

    fn fetched(&self, start: u32, bytes: u32) -> Option<Dwords> {
        (start / 4..(start + bytes).div_ceil(4)).map(|dword| self.received.fetched.get(&dword).copied()).collect()
    }

    /// A `Param`, which is a pointer, or a `ParamAddress`.
    pub fn parameter(&mut self, value: Value) -> Dwords {
        let Some(kernel) = &self.interface.kernel else {
            return self.passed(self.body[value].imm as usize, 0..self.dword_count(self.body.ty(value)));
        };
        let (place, segment) = (&kernel.arguments.places[self.body[value].imm as usize], self.received.segment.clone());
        let count = self.dword_count(self.body.ty(value));
        if self.body.op(value) == Op::ParamAddress || self.is_by_reference(value) {
            return self.advanced(&segment[..count], place.start);
        }
        self.fetched(place.start, place.len() as u32)
            .unwrap_or_else(|| self.scalar_load(segment, place.start.into(), count))
    }

    /// Selects a load of arguments that are in registers already, and tells whether it was one.
    pub fn load_argument(&mut self, load: Value) -> bool {
        let Some(kernel) = &self.interface.kernel else { return self.load_passed(load) };
        let read = self.bytes_read(kernel, load);
        let Some(((start, bytes), mut dwords)) = read.and_then(|read| Some((read, self.fetched(read.0, read.1)?)))
        else {
            return false;
        };
        if bytes < 4 {
            dwords[0] = self.extract_bits(dwords[0], 8 * (start % 4), 8 * bytes, self.body[load].access().signed());
        }
        self.define_results(load, &dwords);
        true
    }
}
