//! What the interpreter knows about memory beyond its bytes: the doubt in each and, in a check, who touched it.

use std::collections::BTreeMap;

use lanec_ir::{Align, RmwOp, Type, Types};
use rustc_hash::FxHashMap;

use super::inputs::Inputs;
use super::value::{Byte, Doubt, Image, encode, image_bytes};
use crate::block::Reach;
use crate::memory::Location;
use crate::{Error, Memory, Result};

/// How an access can conflict with those of other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
    /// An atomic update whose order makes no difference.
    Accumulate(RmwOp),
}

/// Who has used a byte since the last barrier.
#[derive(Clone, Copy)]
struct Use {
    epoch: u32,
    /// `None` for several.
    thread: Option<u32>,
    touch: Touch,
}

#[derive(Clone, Copy)]
struct Cell {
    byte: Byte,
    is_written: bool,
    last: Option<Use>,
}

/// What a check adds to a run.
pub(crate) struct Trial {
    pub inputs: Inputs,
    /// Memory as it was before the run, with the values that were made up for it along the way.
    pub initial: Memory,
    /// The most that any access assumed about each made-up object, by the address of its middle.
    pub alignments: FxHashMap<u64, Align>,
    /// The work that may still be done, in instructions and bytes accessed.
    pub budget: usize,
    /// Each value that was made up for memory: the thread that loaded it, its address and its bytes.
    pub loaded: Vec<(u32, u64, Type, Vec<u8>)>,
}

#[derive(Default)]
pub(crate) struct Shadow {
    /// In a run, only bytes of poison have a cell.
    cells: FxHashMap<u64, Cell>,
    pub trial: Option<Trial>,
    pub(super) epoch: u32,
    pub has_read_global: bool,
}

/// One number for each byte of every memory.
fn key(location: Location, thread: u32) -> u64 {
    match location {
        Location::Global(address) => address,
        Location::Shared(offset) => 0xFD << 56 | offset,
        Location::Local(offset) => 0xFE << 56 | u64::from(thread) << 32 | offset,
    }
}

fn is_global(key: u64) -> bool {
    !matches!(key >> 56, 0xFD | 0xFE)
}

fn race() -> Error {
    Error::fault("a race between threads")
}

impl Cell {
    fn record(&mut self, now: Use, rewrites_same_value: bool) -> Result<()> {
        self.last = Some(match self.last.filter(|last| last.epoch == now.epoch) {
            None => now,
            Some(last) if last.thread == now.thread && last.touch == now.touch => now,
            // Reading and writing together exclude everyone else, which no `Touch` but `Exchange` could match.
            Some(last) if last.thread == now.thread => Use { touch: Touch::Accumulate(RmwOp::Exchange), ..now },
            Some(last) if last.touch == now.touch && (now.touch != Touch::Write || rewrites_same_value) => {
                Use { thread: None, ..now }
            }
            Some(_) => return Err(race()),
        });
        Ok(())
    }
}

impl Shadow {
    pub fn new(trial: Trial) -> Self {
        Self { trial: Some(trial), ..Self::default() }
    }

    /// The bytes of global memory that the run wrote.
    pub fn written(&self) -> BTreeMap<u64, Byte> {
        let global = self.cells.iter().filter(|&(&key, cell)| cell.is_written && is_global(key));
        global.map(|(&address, cell)| (address, cell.byte)).collect()
    }

    /// The addresses in global memory that the run accessed.
    pub fn touched(&self) -> impl Iterator<Item = u64> {
        self.cells.keys().copied().filter(|&key| is_global(key))
    }

    /// The thread that wrote a byte of global memory, if only one did.
    pub fn writer(&self, address: u64) -> Option<u32> {
        self.cells.get(&address)?.last?.thread
    }

    /// Forgets the bytes of a dead variable.
    pub(super) fn forget(&mut self, location: Location, thread: u32, length: u64) {
        if !self.cells.is_empty() {
            for offset in 0..length {
                self.cells.remove(&key(location.plus(offset), thread));
            }
        }
    }

    /// Tells a check that bytes which the loader provides may differ between engines.
    pub(super) fn mark(&mut self, address: u64, bytes: impl Iterator<Item = u8>, doubt: Doubt) {
        for (at, value) in (address..).zip(bytes).take_while(|_| self.trial.is_some()) {
            self.cells.insert(at, Cell { byte: Byte { value, doubt, ..Byte::UNKNOWN }, is_written: false, last: None });
        }
    }

    pub(super) fn note_alignment(&mut self, location: Location, align: Align) {
        if let (Some(trial), Location::Global(address)) = (&mut self.trial, location)
            && let Some(size) = trial.inputs.object_size(address)
        {
            let most = trial.alignments.entry(address / size * size + size / 2).or_default();
            *most = align.max(*most);
        }
    }

    /// Gives open memory that nothing has touched a value that suits the type about to be loaded from it.
    pub(super) fn make_up(
        &mut self,
        memory: &mut Memory,
        location: Location,
        types: &Types,
        ty: Type,
        thread: u32,
    ) -> Result<()> {
        let (Some(trial), Location::Global(address)) = (&mut self.trial, location) else { return Ok(()) };
        let mut addresses = (0..types.store_size(ty)).map(|offset| address.wrapping_add(offset));
        if memory.map().allocations.contains(&address) || addresses.any(|at| self.cells.contains_key(&at)) {
            return Ok(());
        }
        let bytes = image_bytes(&encode(types, ty, &trial.inputs.value(types, ty)));
        memory.preset(address, &bytes)?;
        trial.initial.preset(address, &bytes)?;
        trial.loaded.push((thread, address, ty, bytes));
        Ok(())
    }

    /// Counts work against a check's budget, and says whether this is a check.
    pub(super) fn spend(&mut self, length: usize) -> Result<bool> {
        let Some(trial) = &mut self.trial else { return Ok(false) };
        trial.budget = trial.budget.checked_sub(length).ok_or_else(|| Error::fault("the trial takes too long"))?;
        Ok(true)
    }

    pub(super) fn read(
        &mut self,
        reach: &mut Reach,
        location: Location,
        length: usize,
        thread: u32,
        touch: Touch,
    ) -> Result<Image> {
        let is_check = self.spend(length)?;
        let mut bytes = smallvec::SmallVec::<[u8; 32]>::from_elem(0, length);
        reach.read(location, &mut bytes)?;
        let is_global = matches!(location, Location::Global(_));
        self.has_read_global |= is_global;
        let now = Use { epoch: self.epoch, thread: Some(thread), touch };
        let byte = |(offset, value): (usize, u8)| {
            let key = key(location.plus(offset as u64), thread);
            if !is_check {
                return Ok(self.cells.get(&key).map_or(Byte::exact(value), |cell| cell.byte));
            }
            let byte = if is_global { Byte::exact(value) } else { Byte { value, ..Byte::UNKNOWN } };
            let cell = self.cells.entry(key).or_insert(Cell { byte, is_written: false, last: None });
            cell.record(now, false).map(|()| cell.byte)
        };
        bytes.into_iter().enumerate().map(byte).collect()
    }

    pub(super) fn write(
        &mut self,
        reach: &mut Reach,
        location: Location,
        image: &[Byte],
        thread: u32,
        touch: Touch,
    ) -> Result<()> {
        let is_check = self.spend(image.len())?;
        // A result that is poison must not pass for right by luck.
        let spoil = |byte: &Byte| if byte.doubt == Doubt::Poison { byte.value ^ !byte.known } else { byte.value };
        reach.write(location, &image.iter().map(spoil).collect::<smallvec::SmallVec<[u8; 32]>>())?;
        let now = Use { epoch: self.epoch, thread: Some(thread), touch };
        for (offset, &byte) in image.iter().enumerate() {
            let key = key(location.plus(offset as u64), thread);
            if is_check || byte.doubt == Doubt::Poison {
                let cell = self.cells.entry(key).or_insert(Cell { byte, is_written: true, last: None });
                if is_check {
                    cell.record(now, cell.byte == byte)?;
                }
                (cell.byte, cell.is_written) = (byte, true);
            } else if !self.cells.is_empty() {
                self.cells.remove(&key);
            }
        }
        Ok(())
    }
}
