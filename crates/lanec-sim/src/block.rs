//! Runs the threads of one block, for the engines that execute a thread at a time (IR and PTX).
//!
//! A thread runs until it needs others. It then leaves an *offer* (the operands of its barrier, shuffle or matrix
//! instruction) and pauses. Once everyone it waits for has come, each resumes with all the offers and works out its own
//! result, so the scheduler knows no instruction.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::memory::Location;
use crate::random::garbage;
use crate::{Error, Memory, Result};

pub(crate) type Offer = SmallVec<[u64; 8]>;

/// The offers of a meeting, by lane or (for a barrier) by thread. Those who took no part have none.
pub(crate) type Offers = [Option<Offer>];

/// Whom a thread waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Party {
    /// `count` threads or, without a count, all that have not exited. A thread that only arrives does not wait.
    Barrier { id: u32, count: Option<u32>, waits: bool },
    /// The lanes in `mask`, at an instruction of the same kind.
    Lanes { mask: u32, kind: u32 },
    /// The lanes that a wave in lock step would have active. Earlier positions in the run compare less.
    Converged(SmallVec<[u32; 8]>),
}

pub(crate) enum Pause {
    /// The thread may be spinning on memory, so others get a turn.
    Yield,
    Meet(Party, Offer),
    Exit,
}

pub(crate) trait Threads {
    /// Runs a thread on. `offers` answers its last pause, if that was a meeting.
    fn resume(&mut self, thread: usize, offers: Option<&Offers>) -> Result<Pause>;

    /// Adds the thread's identity and present instruction to an error.
    fn blame(&self, thread: usize, error: Error) -> Error;

    /// Told when threads pass a barrier.
    fn synchronised(&mut self) {}
}

enum State {
    Ready(Option<Rc<Offers>>),
    Waiting(Party, Offer),
    Exited,
}

const BARRIERS: usize = 16;

pub(crate) fn run(threads: &mut impl Threads, count: usize, warp_size: usize) -> Result<()> {
    let mut states: Vec<State> = (0..count).map(|_| State::Ready(None)).collect();
    let mut arrived = [0; BARRIERS];
    loop {
        for (number, warp) in states.chunks_mut(warp_size).enumerate() {
            run_warp(threads, warp, number * warp_size, &mut arrived)?;
        }
        if release_barriers(&mut states, &mut arrived, warp_size) {
            threads.synchronised();
        }
        if states.iter().any(|state| matches!(state, State::Ready(_))) {
            continue;
        }
        return match states.iter().position(|state| matches!(state, State::Waiting(..))) {
            Some(stuck) => Err(threads.blame(stuck, Error::fault("deadlock: waiting for threads that never come"))),
            None => Ok(()),
        };
    }
}

/// Runs a warp until it needs another one.
fn run_warp(threads: &mut impl Threads, warp: &mut [State], first: usize, arrived: &mut [u32]) -> Result<()> {
    loop {
        for (lane, state) in warp.iter_mut().enumerate() {
            let State::Ready(offers) = state else { continue };
            let pause = threads.resume(first + lane, offers.as_deref());
            *state = match pause.map_err(|error| threads.blame(first + lane, error))? {
                Pause::Meet(Party::Barrier { id, .. }, _) if id as usize >= BARRIERS => {
                    return Err(threads.blame(first + lane, Error::fault(format!("there is no barrier {id}"))));
                }
                Pause::Meet(Party::Barrier { id, waits: false, .. }, _) => {
                    arrived[id as usize] += 1;
                    State::Ready(Some(Rc::new([])))
                }
                Pause::Meet(party, offer) => State::Waiting(party, offer),
                Pause::Yield => State::Ready(None),
                Pause::Exit => State::Exited,
            };
        }
        let Some(party) = complete_party(warp).cloned() else { return Ok(()) };
        release(warp, &party);
    }
}

/// A meeting within the warp that everyone has come to.
fn complete_party(warp: &[State]) -> Option<&Party> {
    let parties =
        || warp.iter().filter_map(|state| if let State::Waiting(party, _) = state { Some(party) } else { None });
    let has_come = |party: &Party, state: &State| match state {
        State::Waiting(other, _) => other == party,
        State::Exited => true,
        State::Ready(_) => false,
    };
    let is_complete = |party: &&Party| match party {
        Party::Lanes { mask, .. } => {
            warp.iter().take(32).enumerate().all(|(lane, state)| mask >> lane & 1 == 0 || has_come(party, state))
        }
        _ => false,
    };
    parties().find(is_complete).or_else(|| {
        let settled = !warp.iter().any(|state| matches!(state, State::Ready(_)));
        let positions =
            parties().filter_map(|party| if let Party::Converged(at) = party { Some((at, party)) } else { None });
        positions.min_by_key(|&(at, _)| at).filter(|_| settled).map(|(_, party)| party)
    })
}

fn release_barriers(states: &mut [State], arrived: &mut [u32], warp_size: usize) -> bool {
    let mut waiting = [(0, None); BARRIERS];
    for state in states.iter() {
        if let State::Waiting(Party::Barrier { id, count, .. }, _) = *state {
            waiting[id as usize] = (waiting[id as usize].0 + 1, count);
        }
    }
    let live = states.iter().filter(|state| !matches!(state, State::Exited)).count() as u32;
    // A count is in whole warps, which the last warp of a block need not be.
    let absent = (states.len().next_multiple_of(warp_size) - states.len()) as u32;
    let mut released = false;
    for (id, (present, count)) in waiting.into_iter().enumerate() {
        if present > 0 && present + arrived[id] >= count.map_or(live, |count| count.saturating_sub(absent)) {
            release(states, &Party::Barrier { id: id as u32, count, waits: true });
            arrived[id] = 0;
            released = true;
        }
    }
    released
}

fn release(states: &mut [State], party: &Party) {
    let take_offer = |state: &mut State| match state {
        State::Waiting(other, offer) if other == party => Some(std::mem::take(offer)),
        _ => None,
    };
    let offers: Rc<Offers> = states.iter_mut().map(take_offer).collect();
    for (state, _) in states.iter_mut().zip(offers.iter()).filter(|(_, offer)| offer.is_some()) {
        *state = State::Ready(Some(offers.clone()));
    }
}

/// A thread's local memory, which grows upward.
#[derive(Default)]
pub(crate) struct Stack {
    bytes: Vec<u8>,
}

impl Stack {
    const LIMIT: u64 = 1 << 20;
    /// Keeps every local address away from null.
    const FLOOR: u64 = 16;

    pub fn top(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Takes room, filled with garbage, and gives its address.
    pub fn push(&mut self, size: u64, align: u64) -> Result<u64> {
        let start = self.top().max(Self::FLOOR).next_multiple_of(align.max(1));
        let end = start.checked_add(size).filter(|&end| end <= Self::LIMIT);
        let end = end.ok_or_else(|| Error::fault(format!("stack overflow: more than {} bytes", Self::LIMIT)))?;
        self.bytes.extend(garbage(end, (end - self.top()) as usize));
        Ok(start)
    }

    pub fn pop_to(&mut self, top: u64) {
        self.bytes.truncate(top as usize);
    }
}

/// All the memory that one thread can reach.
pub(crate) struct Reach<'a> {
    pub global: &'a mut Memory,
    pub shared: &'a mut [u8],
    pub stack: &'a mut Stack,
}

/// More than any GPU has; it keeps a mistyped size from exhausting the host.
pub(crate) const SHARED_LIMIT: u64 = 1 << 24;

/// A block's fresh shared memory.
pub(crate) fn shared_memory(size: u64) -> Result<Vec<u8>> {
    if size > SHARED_LIMIT {
        return Err(Error::input(format!("no GPU has {size} bytes of shared memory")));
    }
    Ok(garbage(size, size as usize))
}

impl Reach<'_> {
    #[inline]
    pub fn read(&mut self, location: Location, out: &mut [u8]) -> Result<()> {
        let bytes = match self.global.resolve(location) {
            Location::Global(address) => return self.global.read(address, out),
            Location::Shared(offset) => window(self.shared, offset, out.len(), "read", "shared")?,
            Location::Local(offset) => window(&mut self.stack.bytes, offset, out.len(), "read", "local")?,
        };
        out.copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    pub fn write(&mut self, location: Location, bytes: &[u8]) -> Result<()> {
        let target = match self.global.resolve(location) {
            Location::Global(address) => return self.global.write(address, bytes),
            Location::Shared(offset) => window(self.shared, offset, bytes.len(), "write", "shared")?,
            Location::Local(offset) => window(&mut self.stack.bytes, offset, bytes.len(), "write", "local")?,
        };
        target.copy_from_slice(bytes);
        Ok(())
    }
}

#[inline]
fn window<'a>(bytes: &'a mut [u8], offset: u64, length: usize, verb: &str, space: &str) -> Result<&'a mut [u8]> {
    let size = bytes.len();
    bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..length)).ok_or_else(|| {
        let offset = offset as i64;
        Error::fault(format!(
            "out-of-bounds {verb} of {length} bytes at offset {offset} of {size} bytes of {space} memory"
        ))
    })
}
