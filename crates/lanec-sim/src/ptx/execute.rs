//! Runs one activation of a function, on whatever memory its host provides.

use std::ops::Range;

use super::access::PendingCopies;
use super::code::{Control, Function, Operation, Special};
use super::types::{Space, mask};
use crate::block::{Offers, Party, Pause};
use crate::memory::{Location, OPEN_OFFSET};
use crate::random::scramble;
use crate::{Error, Launch, Memory, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Plain,
    /// Atomic or volatile: other threads may touch the same bytes.
    Atomic,
}

/// The simulator itself, or the interpreter when it meets inline PTX.
pub(crate) trait Host {
    fn windows(&self) -> &Windows;
    fn read(&mut self, location: Location, out: &mut [u8], access: Access) -> Result<()>;
    fn write(&mut self, location: Location, bytes: &[u8], access: Access) -> Result<()>;
}

/// A kernel's parameters lie at this address of the `.param` space. Below it are those of device functions, which
/// share the addresses of local memory.
pub(super) const KERNEL_PARAMETERS: u64 = 0x0200_0000;

/// Where each state space appears among generic addresses.
#[derive(Clone)]
pub(crate) struct Windows {
    shared: Range<u64>,
    local: Range<u64>,
    pub constant: Range<u64>,
    pub(super) parameters: Range<u64>,
    address_mask: u64,
}

impl Windows {
    pub fn new(memory: &Memory, address_bits: u32) -> Self {
        let (shared, local) = (memory.map().shared.clone(), memory.map().local.clone());
        Self { shared, local, constant: 0..0, parameters: 0..0, address_mask: mask(address_bits) }
    }

    pub fn generic(&self, space: Space, address: u64) -> u64 {
        let base = match space {
            Space::Shared => self.shared.start,
            Space::Param if address >= KERNEL_PARAMETERS => self.parameters.start.wrapping_sub(KERNEL_PARAMETERS),
            Space::Local | Space::Param => self.local.start,
            Space::Const if address < OPEN_OFFSET => self.constant.start,
            _ => 0,
        };
        base.wrapping_add(address) & self.address_mask
    }

    pub fn specific(&self, space: Space, generic: u64) -> u64 {
        let base = match space {
            Space::Const if !(self.constant.start..=self.constant.end).contains(&generic) => 0,
            Space::Param if !self.local.contains(&generic) => self.parameters.start.wrapping_sub(KERNEL_PARAMETERS),
            _ => self.generic(space, 0),
        };
        generic.wrapping_sub(base) & self.address_mask
    }

    fn space_of(&self, generic: u64) -> Space {
        let windows = [(&self.shared, Space::Shared), (&self.local, Space::Local), (&self.constant, Space::Const)];
        windows.iter().find(|(window, _)| window.contains(&generic)).map_or(Space::Global, |&(_, space)| space)
    }

    /// Where an access of `size` bytes goes. It must be aligned to its size.
    #[inline]
    pub fn locate(&self, space: Space, address: u64, size: usize) -> Result<Location> {
        if address & (size as u64 - 1) != 0 {
            return Err(Error::fault(format!("misaligned access of {size} bytes at address {address:#x}")));
        }
        Ok(match space {
            Space::Shared => Location::Shared(address),
            Space::Local => Location::Local(address),
            Space::Param if address < KERNEL_PARAMETERS => Location::Local(address),
            Space::Generic if self.shared.contains(&address) => Location::Shared(address - self.shared.start),
            Space::Generic if self.local.contains(&address) => Location::Local(address - self.local.start),
            _ => Location::Global(self.generic(space, address)),
        })
    }
}

/// Who a thread is.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'a> {
    pub launch: &'a Launch,
    pub block: [u32; 3],
    /// Its place in the block, x fastest.
    pub index: u32,
}

impl Identity<'_> {
    pub(super) fn special(self, special: Special) -> u64 {
        let lane = self.index % 32;
        let value = match special {
            Special::Thread(axis) => self.launch.thread_id(self.index)[axis],
            Special::BlockSize(axis) => self.launch.block[axis],
            Special::Block(axis) => self.block[axis],
            Special::GridSize(axis) => self.launch.grid[axis],
            Special::Lane => lane,
            Special::Warp => self.index / 32,
            Special::LaneMask(parts) => {
                let masks = [(1 << lane) - 1, 1 << lane, !1 << lane];
                (0..3).filter(|part| parts >> part & 1 == 1).map(|part| masks[part]).sum()
            }
            Special::DynamicShared => self.launch.dynamic_shared,
            Special::Fixed(value) => return value,
            Special::Unpredictable => scramble(self.block[0].into()) as u32 % 100,
        };
        value.into()
    }
}

/// What outlives a call, or a piece of inline PTX.
pub(crate) struct ThreadState {
    pub(super) copies: PendingCopies,
    /// The instructions that the thread may still execute.
    pub fuel: u64,
}

impl ThreadState {
    pub fn new(launch: &Launch) -> Self {
        Self { copies: PendingCopies::default(), fuel: launch.step_limit }
    }
}

pub(super) struct Activation<'a> {
    pub function: &'a Function,
    pub registers: Vec<u64>,
    /// The instruction that is running or waiting.
    pub position: usize,
}

pub(super) enum Stop<'a> {
    Pause(Pause),
    /// The caller carries it out, and moves `position` on.
    Control(&'a Control),
}

impl<'a> Activation<'a> {
    /// `offers` answers the meeting that the last run paused for. `counts` is indexed by kind of instruction.
    pub fn run(
        &mut self,
        who: Identity,
        state: &mut ThreadState,
        host: &mut impl Host,
        mut offers: Option<&Offers>,
        counts: &mut [u64],
    ) -> Result<Stop<'a>> {
        let (function, registers, lane) = (self.function, &mut self.registers[..], who.index as usize % 32);
        loop {
            let instruction = &function.code[self.position];
            state.fuel = state.fuel.checked_sub(1).ok_or_else(|| Error::endless(who.launch.step_limit))?;
            counts[usize::from(instruction.kind)] += u64::from(offers.is_none());
            if registers[instruction.guard as usize] == u64::from(instruction.skip_on) {
                self.position += 1;
                continue;
            }
            let mut yields = false;
            match &instruction.operation {
                Operation::Compute { formula, inputs, outputs } => {
                    let [a, b, c, d] = inputs.map(|slot| registers[slot as usize]);
                    (registers[outputs[0] as usize], registers[outputs[1] as usize]) = formula(a, b, c, d);
                }
                Operation::Unpack { pieces, mask } => {
                    for &(output, input, shift) in pieces {
                        registers[output as usize] = registers[input as usize] >> shift & mask;
                    }
                }
                Operation::Load(transfer) => {
                    transfer.load(registers, host)?;
                    yields = transfer.access == Access::Atomic;
                }
                Operation::Store(transfer) => transfer.store(registers, host)?,
                Operation::Atomic(atomic) => {
                    atomic.execute(registers, host)?;
                    yields = true;
                }
                Operation::AsyncCopy(copy) => copy.issue(registers, host, &mut state.copies)?,
                Operation::CommitCopies => state.copies.commit(),
                &Operation::AwaitCopies { commit, pending } => {
                    if commit {
                        state.copies.commit();
                    }
                    state.copies.land(pending, host)?;
                }
                &Operation::ToGeneric { output, input, space } => {
                    registers[output as usize] = host.windows().generic(space, registers[input as usize]);
                }
                &Operation::FromGeneric { output, input, space } => {
                    registers[output as usize] = host.windows().specific(space, registers[input as usize]);
                }
                &Operation::IsSpace { output, input, space } => {
                    registers[output as usize] = (host.windows().space_of(registers[input as usize]) == space).into();
                }
                Operation::Collective(collective) => match offers.take() {
                    Some(offers) => collective.finish(registers, lane, offers),
                    None => {
                        let (party, offer) =
                            collective.meeting(registers, lane, instruction.kind, instruction.offset)?;
                        return Ok(Stop::Pause(Pause::Meet(party, offer)));
                    }
                },
                Operation::Matrix(matrix) => match offers.take() {
                    Some(offers) => matrix.finish(registers, who.index as usize, offers, host)?,
                    None => {
                        let party = Party::Lanes { mask: u32::MAX, kind: instruction.kind.into() };
                        return Ok(Stop::Pause(Pause::Meet(party, matrix.offer(registers))));
                    }
                },
                &Operation::Branch(label) => {
                    self.position = function.labels[label as usize] as usize;
                    continue;
                }
                &Operation::BranchTable { index, table, length } => {
                    let index = registers[index as usize] as u32;
                    if index >= length {
                        return Err(Error::fault(format!("index {index} into a table of {length} labels")));
                    }
                    self.position = function.labels[(table + index) as usize] as usize;
                    continue;
                }
                Operation::Control(control) => return Ok(Stop::Control(control)),
                Operation::Nothing => {}
                Operation::Yield => yields = true,
                Operation::Fail(error) => return Err(error.clone()),
            }
            self.position += 1;
            if yields {
                return Ok(Stop::Pause(Pause::Yield));
            }
        }
    }
}
