//! Global memory, and the address map that all engines share.
//!
//! A case runs in *bounded* memory, where only allocations exist. A check runs in *open* memory, where every address
//! away from the allocations reads as a function of itself and remembers being written, so that any pointer works.
//! Shared and per-thread memory belong to the engines; [`Memory::locate`] says where a generic address points.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::random::scramble;
use crate::{Error, Result};

/// In open memory, a shared or local pointer that a check makes up lies at or above this offset. Engines pass such
/// accesses on to [`Memory`], at their generic address.
pub const OPEN_OFFSET: u64 = 0x0400_0000;

const LINE: u64 = 64;

/// Where things lie in the generic address space.
#[derive(Clone, Debug)]
pub struct AddressMap {
    /// Where a check puts the pointers that it makes up.
    pub open: Range<u64>,
    pub allocations: Range<u64>,
    /// The window onto a block's shared memory (LDS).
    pub shared: Range<u64>,
    /// The window onto a thread's local memory (scratch).
    pub local: Range<u64>,
    /// Allocations start just below multiples of this. At 64 bits they so straddle a 4 GiB line, and a lost carry shows.
    stride: u64,
}

impl AddressMap {
    fn new(pointer_bits: u32) -> Self {
        if pointer_bits == 32 {
            Self {
                open: 0x1000_0000..0x7000_0000,
                allocations: 0x7000_0000..0xE000_0000,
                shared: 0xE000_0000..0xF000_0000,
                local: 0xF000_0000..0xFFFF_0000,
                stride: 1 << 16,
            }
        } else {
            Self {
                open: 0x1000_0000_0000..0x2000_0000_0000,
                allocations: 0x2000_0000_0000..0x6000_0000_0000,
                shared: 0x7000_0000_0000..0x7001_0000_0000,
                local: 0x7100_0000_0000..0x7101_0000_0000,
                stride: 1 << 32,
            }
        }
    }
}

/// What a generic address points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Global(u64),
    Shared(u64),
    Local(u64),
}

impl Location {
    #[must_use]
    pub fn plus(self, offset: u64) -> Self {
        match self {
            Self::Global(address) => Self::Global(address.wrapping_add(offset)),
            Self::Shared(address) => Self::Shared(address.wrapping_add(offset)),
            Self::Local(address) => Self::Local(address.wrapping_add(offset)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Allocation {
    pub name: String,
    pub address: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

#[derive(Clone, Debug)]
struct Line {
    bytes: [u8; LINE as usize],
    /// One bit per byte.
    written: u64,
}

#[derive(Clone, Debug)]
pub struct Memory {
    map: AddressMap,
    /// In order of address.
    allocations: Vec<Allocation>,
    /// The seed of open memory.
    seed: Option<u64>,
    lines: FxHashMap<u64, Line>,
}

impl Memory {
    pub fn bounded(pointer_bits: u32) -> Self {
        Self { map: AddressMap::new(pointer_bits), allocations: Vec::new(), seed: None, lines: FxHashMap::default() }
    }

    pub fn open(pointer_bits: u32, seed: u64) -> Self {
        Self { seed: Some(scramble(seed)), ..Self::bounded(pointer_bits) }
    }

    pub fn is_open(&self) -> bool {
        self.seed.is_some()
    }

    pub fn map(&self) -> &AddressMap {
        &self.map
    }

    pub fn locate(&self, address: u64) -> Location {
        if self.map.shared.contains(&address) {
            Location::Shared(address - self.map.shared.start)
        } else if self.map.local.contains(&address) {
            Location::Local(address - self.map.local.start)
        } else {
            Location::Global(address)
        }
    }

    /// Takes shared and local pointers that a check made up to open memory.
    #[inline]
    pub fn resolve(&self, location: Location) -> Location {
        let is_open = |offset: u64| self.is_open() && (OPEN_OFFSET..=u32::MAX.into()).contains(&offset);
        match location {
            Location::Shared(offset) if is_open(offset) => Location::Global(self.map.shared.start + offset),
            Location::Local(offset) if is_open(offset) => Location::Global(self.map.local.start + offset),
            other => other,
        }
    }

    /// Adds a buffer or variable, aligned to 4,096 bytes or, if it is smaller than that, to 256.
    pub fn allocate(&mut self, name: &str, bytes: Vec<u8>, writable: bool) -> u64 {
        self.allocate_aligned(name, bytes, writable, 1)
    }

    pub fn allocate_aligned(&mut self, name: &str, bytes: Vec<u8>, writable: bool, align: u64) -> u64 {
        let end =
            self.allocations.last().map_or(self.map.allocations.start, |last| last.address + last.bytes.len() as u64);
        let line = (end + self.map.stride / 2).next_multiple_of(self.map.stride);
        let address = (line - if bytes.len() > 4096 { 4096 } else { 256 }).next_multiple_of(align.max(1));
        self.allocations.push(Allocation { name: name.to_owned(), address, bytes, writable });
        address
    }

    pub fn allocations(&self) -> &[Allocation] {
        &self.allocations
    }

    /// The contents of the allocation that starts at `address`, read-only or not: for loaders and for results.
    pub fn contents_mut(&mut self, address: u64) -> Option<&mut Vec<u8>> {
        self.allocations.iter_mut().find(|allocation| allocation.address == address).map(|found| &mut found.bytes)
    }

    /// The allocation that holds all of these bytes, and where in it they are.
    #[inline]
    pub fn find(&self, address: u64, length: usize) -> Option<(usize, Range<usize>)> {
        let index = self.allocations.partition_point(|allocation| allocation.address <= address).checked_sub(1)?;
        let allocation = &self.allocations[index];
        let start = usize::try_from(address - allocation.address).ok()?;
        (start.checked_add(length)? <= allocation.bytes.len()).then_some((index, start..start + length))
    }

    #[inline]
    pub fn read(&self, address: u64, out: &mut [u8]) -> Result<()> {
        if let Some((index, range)) = self.find(address, out.len()) {
            out.copy_from_slice(&self.allocations[index].bytes[range]);
            return Ok(());
        }
        let seed = self.open_seed("read", address, out.len())?;
        for (index, byte) in out.iter_mut().enumerate() {
            let at = address.wrapping_add(index as u64);
            *byte =
                self.lines.get(&(at / LINE)).map_or_else(|| noise(seed, at), |line| line.bytes[(at % LINE) as usize]);
        }
        Ok(())
    }

    #[inline]
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let Some((index, range)) = self.find(address, bytes.len()) else {
            return self.put(address, bytes, true);
        };
        let allocation = &mut self.allocations[index];
        if !allocation.writable {
            return Err(Error::fault(format!("write to the constant `{}`", allocation.name)));
        }
        allocation.bytes[range].copy_from_slice(bytes);
        Ok(())
    }

    /// Reads up to eight bytes as a little-endian number.
    #[inline]
    pub fn load(&self, address: u64, size: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes[..size])?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Writes the low `size` bytes of a number.
    #[inline]
    pub fn store(&mut self, address: u64, size: usize, value: u64) -> Result<()> {
        self.write(address, &value.to_le_bytes()[..size])
    }

    /// Chooses what open memory holds at the start.
    pub fn preset(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.put(address, bytes, false)
    }

    /// The addresses in open memory that were written, in order.
    pub fn written(&self) -> Vec<u64> {
        let in_line = |(&number, line): (&u64, &Line)| {
            let written = line.written;
            (0..LINE).filter(move |bit| written >> bit & 1 == 1).map(move |bit| number * LINE + bit)
        };
        let mut addresses: Vec<u64> = self.lines.iter().flat_map(in_line).collect();
        addresses.sort_unstable();
        addresses
    }

    /// Says that an address of open memory will be used, for an engine that has to copy what it uses.
    pub(crate) fn keep(&mut self, address: u64) {
        if let Some(seed) = self.seed.filter(|_| !self.map.allocations.contains(&address)) {
            self.line(seed, address);
        }
    }

    /// The parts of open memory that were preset, kept or written.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Range<u64>> {
        self.lines.keys().map(|number| number * LINE..(number * LINE).saturating_add(LINE))
    }

    fn line(&mut self, seed: u64, address: u64) -> &mut Line {
        let bytes = || std::array::from_fn(|offset| noise(seed, address / LINE * LINE + offset as u64));
        self.lines.entry(address / LINE).or_insert_with(|| Line { bytes: bytes(), written: 0 })
    }

    fn put(&mut self, address: u64, bytes: &[u8], written: bool) -> Result<()> {
        let seed = self.open_seed("write", address, bytes.len())?;
        for (index, &byte) in bytes.iter().enumerate() {
            let at = address.wrapping_add(index as u64);
            let line = self.line(seed, at);
            line.bytes[(at % LINE) as usize] = byte;
            line.written |= u64::from(written) << (at % LINE);
        }
        Ok(())
    }

    /// The seed, if this access lies in open memory; otherwise it is out of bounds.
    fn open_seed(&self, verb: &str, address: u64, length: usize) -> Result<u64> {
        self.seed.filter(|_| !self.map.allocations.contains(&address)).ok_or_else(|| {
            let nearest = self.allocations.iter().min_by_key(|allocation| allocation.address.abs_diff(address));
            let place = match nearest.filter(|allocation| allocation.address.abs_diff(address) < 1 << 31) {
                Some(Allocation { name, address: start, bytes, .. }) => {
                    format!(
                        "offset {} of `{name}`, which has {} bytes",
                        address.wrapping_sub(*start) as i64,
                        bytes.len()
                    )
                }
                None => format!("address {address:#x}"),
            };
            Error::fault(format!("out-of-bounds {verb} of {length} bytes at {place}"))
        })
    }
}

fn noise(seed: u64, address: u64) -> u8 {
    scramble(seed ^ (address / 8)).to_le_bytes()[(address % 8) as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounded_memory_names_the_buffer_that_was_overrun() {
        let mut memory = Memory::bounded(64);
        let address = memory.allocate("x", vec![1, 2, 3, 4], true);
        assert_eq!(memory.load(address, 4).unwrap(), 0x0403_0201);
        let message = memory.store(address + 2, 4, 0).unwrap_err().to_string();
        assert_eq!(message, "out-of-bounds write of 4 bytes at offset 2 of `x`, which has 4 bytes");
    }

    #[test]
    fn open_memory_is_a_function_of_the_address_and_logs_writes() {
        let (mut memory, untouched) = (Memory::open(64, 7), Memory::open(64, 7));
        memory.store(0x103F, 2, 0xBEEF).unwrap();
        memory.preset(0x2000, &[9]).unwrap();
        assert_eq!(memory.load(0x103F, 2).unwrap(), 0xBEEF);
        assert_eq!(memory.load(0x1041, 8).unwrap(), untouched.load(0x1041, 8).unwrap());
        assert_eq!(memory.written(), [0x103F, 0x1040]);
    }
}
