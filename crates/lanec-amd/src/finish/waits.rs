//! Waits for the result of each load just before it is needed.
//!
//! The hardware only counts the accesses that are outstanding. Those of one kind finish in order, so a wait may leave
//! outstanding as many as were issued after the one that it is for. Scalar and flat loads finish in any order.

use lanec_amd_isa::{Format, Inst, Isa, Modifier, Op, Operand, Slot, Type, Waits};

use super::registers::Touched;
use super::{Forward, Line, Link, Listing, control};
use crate::mir::Flags;

/// The counters that results wait on, as indices.
const VECTOR: usize = 0;
const OTHER: usize = 1;
/// No register has this code; it stands for the LDS that loads write directly.
const LDS: usize = Operand::LITERAL.code();
/// No wait can tell greater ages apart.
const OLDEST: u32 = 63;

/// What may be outstanding between two blocks.
#[derive(Clone, Default)]
struct Outstanding {
    /// For each counter, by rising register: how many accesses were issued after the one that writes it.
    results: [Vec<(u16, u8)>; 2],
    is_busy: [bool; 2],
    is_unordered: [bool; 2],
    /// Stores on RDNA, which have a counter of their own.
    has_stores: bool,
}

/// The accesses on one counter, numbered as they are issued.
struct Counter {
    issued: u32,
    /// All up to this number have finished.
    finished: u32,
    is_unordered: bool,
    /// By register: the last access that writes it.
    writers: [u32; Operand::CODES],
    written: Vec<u16>,
}

impl Counter {
    fn new() -> Self {
        Self { issued: 0, finished: 0, is_unordered: false, writers: [0; Operand::CODES], written: Vec::new() }
    }

    fn is_busy(&self) -> bool {
        self.issued > self.finished
    }

    fn issue(&mut self, results: std::ops::Range<usize>, is_unordered: bool) {
        self.issued += 1;
        self.is_unordered |= is_unordered;
        self.writers[results.clone()].fill(self.issued);
        self.written.extend(results.map(|code| code as u16));
    }

    /// The count to wait for before these registers are touched.
    #[inline]
    fn count_for(&self, registers: impl Iterator<Item = usize>) -> Option<u32> {
        let last = registers.map(|code| self.writers[code]).max().filter(|&last| last > self.finished)?;
        Some(if self.is_unordered { 0 } else { self.issued - last })
    }

    fn wait(&mut self, count: u32) {
        if count == 0 || !self.is_unordered {
            (self.finished, self.is_unordered) = (self.finished.max(self.issued.saturating_sub(count)), false);
        }
    }
}

struct Inserter {
    isa: Isa,
    counters: [Counter; 2],
    has_stores: bool,
}

pub(super) fn insert(listing: &mut Listing, is_kernel: bool) {
    let mut inserter = Inserter { isa: listing.isa, counters: [Counter::new(), Counter::new()], has_stores: false };
    inserter.run(&mut listing.blocks, Outstanding { has_stores: !is_kernel, ..Outstanding::default() });
}

/// The wait for everything but RDNA's stores.
pub(super) fn for_everything(isa: Isa) -> Inst {
    control(Op::SWaitcnt, Waits { vm: 0, exp: 0, lgkm: 0 }.encode(isa.generation))
}

impl Inserter {
    /// Adds a wait, or tightens the one that was added last.
    fn wait(&mut self, mut waits: Waits, location: u32, out: &mut Vec<Line>) {
        let (generation, none) = (self.isa.generation, Waits::none(self.isa.generation));
        if waits == none {
            return;
        }
        if let Some(last) = out.pop_if(|last| last.inst.op == Op::SWaitcnt) {
            let before = Waits::decode(generation, last.inst.get(Modifier::IMM16));
            waits = Waits {
                vm: waits.vm.min(before.vm),
                exp: waits.exp.min(before.exp),
                lgkm: waits.lgkm.min(before.lgkm),
            };
        }
        for (counter, (count, most)) in self.counters.iter_mut().zip([(waits.vm, none.vm), (waits.lgkm, none.lgkm)]) {
            if count < most {
                counter.wait(count.into());
            }
        }
        out.push(Line { location, ..control(Op::SWaitcnt, waits.encode(generation)).into() });
    }

    /// The wait for these counts, where there are any.
    fn waits_of(&self, [vector, other]: [Option<u32>; 2]) -> Waits {
        let none = Waits::none(self.isa.generation);
        let within = |count: Option<u32>, most: u8| count.map_or(most, |count| count.min(u32::from(most) - 1) as u8);
        Waits { vm: within(vector, none.vm), lgkm: within(other, none.lgkm), ..none }
    }

    fn wait_before(&mut self, line: &Line, out: &mut Vec<Line>) {
        let touched = Touched::of(&line.inst, self.isa);
        let leaves = line.inst.op == Op::SSetpcB64 || matches!(line.link, Link::Verbatim(_));
        let reads_lds = matches!(line.inst.op.format(), Format::Ds | Format::Flat);
        let counts = self.counters.each_ref().map(|counter| match counter.is_busy() {
            false => None,
            true if leaves => Some(0),
            true => {
                let registers = touched.reads.iter().chain(&touched.writes).flat_map(|span| span.codes());
                counter.count_for(registers.chain(reads_lds.then_some(LDS)))
            }
        });
        self.wait(self.waits_of(counts), line.location, out);
    }

    fn issue(&mut self, inst: &Inst) {
        let results = || {
            inst.registers(Slot::Dst0, self.isa)
                .map_or(0..0, |(first, count)| first.code()..first.code() + usize::from(count))
        };
        let [vector, other] = &mut self.counters;
        match inst.op.format() {
            Format::Smem => other.issue(results(), true),
            Format::Ds => other.issue(results(), false),
            // An invalidation takes effect in order, and nothing waits for it.
            Format::Buffer if inst.ty(Slot::Src2) == Type::None && inst.op != Op::BufferWbl2 => {}
            format if format.is_vector_memory() => {
                let (is_flat, is_store) = (format == Format::Flat, inst.ty(Slot::Src1) != Type::None);
                match results() {
                    none if none.is_empty() && is_store && !self.isa.generation.is_cdna() => self.has_stores = true,
                    none if none.is_empty() && !is_store && inst.op != Op::BufferWbl2 => {
                        vector.issue(LDS..LDS + 1, false)
                    }
                    results => vector.issue(results, is_flat),
                }
                if is_flat {
                    other.issue(results(), true);
                }
            }
            _ => match inst.op {
                Op::SSendmsg | Op::SSendmsghalt | Op::SSendmsgRtnB32 | Op::SSendmsgRtnB64 => {
                    other.issue(results(), true)
                }
                // A callee waits for all but stores, as it starts and as it ends.
                Op::SSwappcB64 => {
                    self.counters.iter_mut().for_each(|counter| counter.wait(0));
                    self.has_stores = true;
                }
                _ => {}
            },
        }
    }
}

impl Forward for Inserter {
    type State = Outstanding;

    fn rewrite(&mut self, entry: &Outstanding, lines: &[Line], out: &mut Vec<Line>) -> Outstanding {
        self.has_stores = entry.has_stores;
        for (at, counter) in self.counters.iter_mut().enumerate() {
            (counter.finished, counter.is_unordered) = (counter.issued, entry.is_unordered[at]);
            counter.issued += if entry.is_busy[at] { OLDEST + 1 } else { 0 };
            for &(code, age) in &entry.results[at] {
                counter.writers[usize::from(code)] = counter.issued - u32::from(age);
                counter.written.push(code);
            }
        }
        for line in lines {
            let (is_soft, count) = (line.flags.contains(Flags::SOFT), line.inst.get(Modifier::IMM16));
            match line.inst.op {
                Op::SWaitcnt => {
                    let (stated, none) = (Waits::decode(self.isa.generation, count), Waits::none(self.isa.generation));
                    let pick =
                        |at: usize, stated, none| if is_soft && !self.counters[at].is_busy() { none } else { stated };
                    let waits = Waits {
                        vm: pick(VECTOR, stated.vm, none.vm),
                        lgkm: pick(OTHER, stated.lgkm, none.lgkm),
                        ..stated
                    };
                    self.wait(waits, line.location, out);
                    if is_soft && stated.lgkm == 0 {
                        // A wait of the memory model for LDS must cover the loads that write it too.
                        let loads = self.counters[VECTOR].count_for(std::iter::once(LDS));
                        self.wait(self.waits_of([loads, None]), line.location, out);
                    }
                    continue;
                }
                Op::SWaitcntVscnt if is_soft && !self.has_stores => continue,
                Op::SWaitcntVscnt => self.has_stores &= count != 0 || line.inst[Slot::Src0] != Operand::NULL,
                _ if self.counters.iter().any(Counter::is_busy) => self.wait_before(line, out),
                _ => {}
            }
            self.issue(&line.inst);
            out.push(*line);
        }
        let results = self.counters.each_mut().map(|counter| {
            counter.written.retain(|&code| counter.writers[usize::from(code)] > counter.finished);
            counter.written.sort_unstable();
            counter.written.dedup();
            let age = |code: u16| (counter.issued - counter.writers[usize::from(code)]).min(OLDEST) as u8;
            counter.written.drain(..).map(|code| (code, age(code))).collect()
        });
        Outstanding {
            results,
            is_busy: self.counters.each_ref().map(Counter::is_busy),
            is_unordered: self.counters.each_ref().map(|counter| counter.is_unordered),
            has_stores: self.has_stores,
        }
    }

    fn merge(state: &mut Outstanding, other: &Outstanding) -> bool {
        let mut changed = false;
        for at in [VECTOR, OTHER] {
            for &(code, age) in &other.results[at] {
                let results = &mut state.results[at];
                match results.binary_search_by_key(&code, |result| result.0) {
                    Ok(found) if results[found].1 <= age => continue,
                    Ok(found) => results[found].1 = age,
                    Err(place) => results.insert(place, (code, age)),
                }
                changed = true;
            }
        }
        let own = state.is_busy.iter_mut().chain(&mut state.is_unordered).chain([&mut state.has_stores]);
        for (own, other) in own.zip(other.is_busy.into_iter().chain(other.is_unordered).chain([other.has_stores])) {
            changed |= other && !std::mem::replace(own, true);
        }
        changed
    }
}
