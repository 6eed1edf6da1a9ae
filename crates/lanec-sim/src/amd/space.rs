//! Where addresses lead: global memory, the loaded code object, LDS and scratch.

use std::borrow::Cow;

use lanec_amd_isa::object::CodeObject;

use super::wave::{SCRATCH_STRIDE, Wave};
use crate::memory::{Location, OPEN_OFFSET};
use crate::random::garbage;
use crate::{Error, Memory, Result};

/// What the runtime maps lies here, above all that [`Memory`] uses. The image straddles a 4 GiB line, so a lost carry shows.
const RUNTIME: u64 = 0x7800_0000_0000;
pub(super) const IMAGE: u64 = RUNTIME + (1 << 32) - 0x1000;
pub(super) const KERNARG: u64 = RUNTIME + (8 << 32);
pub(super) const PACKET: u64 = RUNTIME + (9 << 32);
pub(super) const QUEUE: u64 = RUNTIME + (10 << 32);
pub(super) const SCRATCH: u64 = RUNTIME + (12 << 32) - SCRATCH_STRIDE / 2;
const RUNTIME_END: u64 = RUNTIME + (16 << 32);

const MAX_SEGMENT_BYTES: u64 = 1 << 30;

struct Region<'a> {
    start: u64,
    name: &'static str,
    bytes: Cow<'a, [u8]>,
    writable: bool,
}

pub(super) struct Spaces<'a> {
    pub memory: &'a mut Memory,
    pub lds: Vec<u8>,
    /// Whether a 16-bit load clears the other half of its register.
    pub sramecc: bool,
    regions: Vec<Region<'a>>,
}

fn range_in(length: usize, offset: u64, size: usize) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(offset).ok()?;
    (start.checked_add(size)? <= length).then(|| start..start + size)
}

fn beyond(space: &str, offset: u64, size: usize, limit: u64) -> Error {
    Error::fault(format!("access to {size} bytes at offset {offset} of {space}, of which there are {limit} bytes"))
}

impl<'a> Spaces<'a> {
    /// Loads and relocates the code object.
    pub fn new(object: &'a CodeObject, memory: &'a mut Memory) -> Result<Self> {
        let mut spaces =
            Self { memory, lds: Vec::new(), sramecc: object.target.may_correct_errors(), regions: Vec::new() };
        for segment in &object.segments {
            if segment.size > MAX_SEGMENT_BYTES || segment.address > MAX_SEGMENT_BYTES {
                return Err(Error::unsupported("a code object of over a gigabyte"));
            }
            let mut bytes = Cow::from(&segment.bytes[..]);
            if segment.writable {
                bytes.to_mut().resize(segment.size as usize, 0);
            }
            spaces.regions.push(Region {
                start: IMAGE + segment.address,
                name: "code object",
                bytes,
                writable: segment.writable,
            });
        }
        for relocation in &object.relocations {
            // An undefined symbol is null, and faults only if it is used.
            let target = relocation.target.as_ref().map_or(0, |target| IMAGE.wrapping_add(*target));
            let (index, range) = spaces.find(IMAGE.wrapping_add(relocation.address), 8)?;
            spaces.regions[index].bytes.to_mut()[range].copy_from_slice(&target.to_le_bytes());
        }
        Ok(spaces)
    }

    pub fn map(&mut self, start: u64, name: &'static str, bytes: Vec<u8>) {
        self.regions.push(Region { start, name, bytes: bytes.into(), writable: false });
    }

    /// Copies the code's variables to [`Memory`], under their names.
    pub fn publish_variables(&mut self, object: &CodeObject) {
        for variable in &object.variables {
            if let Ok((index, range)) = self.find(IMAGE.wrapping_add(variable.address), variable.size as usize)
                && self.regions[index].writable
            {
                self.memory.allocate(&variable.name, self.regions[index].bytes[range].to_vec(), true);
            }
        }
    }

    fn find(&self, address: u64, size: usize) -> Result<(usize, std::ops::Range<usize>)> {
        let below = self.regions.iter().enumerate().filter(|(_, region)| region.start <= address);
        let (index, region) = below
            .max_by_key(|(_, region)| region.start)
            .filter(|(_, region)| address - region.start < 1 << 31)
            .ok_or_else(|| {
                if address >> 32 == QUEUE >> 32 {
                    Error::unsupported("the HSA queue")
                } else {
                    Error::fault(format!("out-of-bounds access at address {address:#x}"))
                }
            })?;
        let (offset, length) = (address - region.start, region.bytes.len());
        let range = range_in(length, offset, size)
            .ok_or_else(|| beyond(&format!("the {}", region.name), offset, size, length as u64))?;
        Ok((index, range))
    }

    #[inline]
    pub fn read_global(&self, address: u64, out: &mut [u8]) -> Result<()> {
        if !(RUNTIME..RUNTIME_END).contains(&address) {
            return self.memory.read(address, out);
        }
        let (index, range) = self.find(address, out.len())?;
        out.copy_from_slice(&self.regions[index].bytes[range]);
        Ok(())
    }

    fn write_global(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        if !(RUNTIME..RUNTIME_END).contains(&address) {
            return self.memory.write(address, bytes);
        }
        let (index, range) = self.find(address, bytes.len())?;
        let region = &mut self.regions[index];
        if !region.writable {
            return Err(Error::fault(format!("write to a read-only part of the {}", region.name)));
        }
        region.bytes.to_mut()[range].copy_from_slice(bytes);
        Ok(())
    }

    /// The LDS or scratch bytes at `location`; or its address, if it lies in global or open memory.
    #[inline]
    fn resolve<'s>(
        &'s mut self,
        wave: &'s mut Wave,
        lane: usize,
        location: Location,
        size: usize,
    ) -> Result<Place<'s>> {
        let (open, map) = (self.memory.is_open(), self.memory.map());
        match location {
            Location::Global(address) => Ok(Place::Global(address)),
            Location::Shared(offset) if open && offset >= OPEN_OFFSET => Ok(Place::Global(map.shared.start + offset)),
            Location::Local(offset) if open && offset >= OPEN_OFFSET => Ok(Place::Global(map.local.start + offset)),
            Location::Shared(offset) => {
                wave.counters.check_lds(offset, size)?;
                let length = self.lds.len();
                let range = range_in(length, offset, size).ok_or_else(|| beyond("LDS", offset, size, length as u64))?;
                Ok(Place::Bytes(&mut self.lds[range]))
            }
            Location::Local(offset) => {
                let limit = wave.limits.scratch_bytes;
                // Hardware hands out scratch in dwords.
                let range = range_in(limit.next_multiple_of(4) as usize, offset, size);
                let range = range.ok_or_else(|| beyond("scratch", offset, size, limit))?;
                wave.scratch.resize(wave.isa.lanes(), Vec::new());
                let bytes = &mut wave.scratch[lane];
                if bytes.len() < range.end {
                    bytes.extend(garbage(offset << 8 | lane as u64, range.end.next_multiple_of(256) - bytes.len()));
                }
                Ok(Place::Bytes(&mut bytes[range]))
            }
        }
    }

    #[inline]
    pub fn read(&mut self, wave: &mut Wave, lane: usize, location: Location, out: &mut [u8]) -> Result<()> {
        match self.resolve(wave, lane, location, out.len())? {
            Place::Global(address) => self.read_global(address, out),
            Place::Bytes(bytes) => {
                out.copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    #[inline]
    pub fn write(&mut self, wave: &mut Wave, lane: usize, location: Location, data: &[u8]) -> Result<()> {
        match self.resolve(wave, lane, location, data.len())? {
            Place::Global(address) => self.write_global(address, data),
            Place::Bytes(bytes) => {
                bytes.copy_from_slice(data);
                Ok(())
            }
        }
    }
}

enum Place<'a> {
    Global(u64),
    Bytes(&'a mut [u8]),
}
