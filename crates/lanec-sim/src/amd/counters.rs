//! Which loads a wave has waited for.
//!
//! Loads take effect at once here, so this keeps the books that make early use a fault. Operations of one queue finish in
//! order. A wait for `n` therefore proves an operation finished exactly when `n` or more of its queue came after it.

use std::ops::Range;

use lanec_amd_isa::{Isa, Operand};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Queue {
    Vector,
    Lds,
    /// Scalar loads finish in any order.
    Scalar,
}

/// Registers that an instruction uses.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub first: Operand,
    pub dwords: u16,
    /// Bit 0 for the low half of each register, and bit 1 for the high half.
    pub halves: u8,
    /// The queue of the load that writes them, which need not wait for earlier loads of that queue.
    pub behind: Option<Queue>,
}

impl Touch {
    pub fn whole(first: Operand, dwords: u16) -> Self {
        Self { first, dwords, halves: 3, behind: None }
    }

    fn places(self) -> impl Iterator<Item = usize> {
        let start = 2 * self.first.code();
        (start..(start + 2 * usize::from(self.dwords)).min(2 * Operand::CODES))
            .filter(move |place| self.halves >> (place & 1) & 1 == 1)
    }
}

pub(super) struct Counters {
    isa: Isa,
    issued: [u32; 3],
    finished: [u32; 3],
    /// For each half of each register, the last operation of each queue that writes it.
    writers: Vec<[u32; 3]>,
    /// LDS that loads are filling, with their numbers in the vector queue.
    lds_writers: Vec<(Range<u64>, u32)>,
}

impl Counters {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            issued: [0; 3],
            finished: [0; 3],
            writers: vec![[0; 3]; 2 * Operand::CODES],
            lds_writers: Vec::new(),
        }
    }

    pub fn issue(&mut self, queue: Queue, result: Option<Touch>) {
        let queue = queue as usize;
        self.issued[queue] += 1;
        for place in result.into_iter().flat_map(Touch::places) {
            self.writers[place][queue] = self.issued[queue];
        }
    }

    /// Notes that the next operation of the vector queue writes LDS.
    pub fn fill_lds(&mut self, range: Range<u64>) {
        self.lds_writers.push((range, self.issued[Queue::Vector as usize] + 1));
    }

    pub fn wait_vm(&mut self, count: u32) {
        self.wait(Queue::Vector, count);
        self.lds_writers.retain(|&(_, number)| number > self.finished[Queue::Vector as usize]);
    }

    pub fn wait_lgkm(&mut self, count: u32) {
        self.wait(Queue::Lds, count);
        if count == 0 {
            self.wait(Queue::Scalar, 0);
        }
    }

    fn wait(&mut self, queue: Queue, count: u32) {
        let queue = queue as usize;
        self.finished[queue] = self.finished[queue].max(self.issued[queue].saturating_sub(count));
    }

    #[inline]
    pub fn check(&self, touches: &[Touch]) -> Result<()> {
        if self.issued == self.finished {
            return Ok(());
        }
        for touch in touches {
            for place in touch.places() {
                let pending = |&queue: &Queue| self.writers[place][queue as usize] > self.finished[queue as usize];
                let mut queues = [Queue::Vector, Queue::Lds, Queue::Scalar].into_iter().filter(pending);
                if let Some(queue) = queues.find(|&queue| touch.behind != Some(queue)) {
                    return Err(self.early(touch.first.offset((place / 2 - touch.first.code()) as u16), place, queue));
                }
            }
        }
        Ok(())
    }

    pub fn check_lds(&self, address: u64, length: usize) -> Result<()> {
        if self.lds_writers.iter().any(|(range, _)| address < range.end && range.start < address + length as u64) {
            return Err(Error::fault(format!("LDS at {address} is used before the load into it was waited for")));
        }
        Ok(())
    }

    #[cold]
    fn early(&self, register: Operand, place: usize, queue: Queue) -> Error {
        let mut name = String::new();
        self.isa.print_register(register, 1, &mut name);
        let later = self.issued[queue as usize] - self.writers[place][queue as usize];
        let (counter, count) = [("vmcnt", later), ("lgkmcnt", later), ("lgkmcnt", 0)][queue as usize];
        Error::fault(format!("{name} is used before its load was waited for: it needs `s_waitcnt {counter}({count})`"))
    }
}
