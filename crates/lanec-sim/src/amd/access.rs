//! Vector memory and LDS instructions.

use lanec_amd_isa::{Format, Generation, Inst, Isa, Modifier, Op, Operand, Slot, Type};

use super::atomic::Atomic;
use super::counters::{Queue, Touch};
use super::cross_lane::swizzle_source;
use super::lane::{Suffix, extend};
use super::scalar::result_of;
use super::space::{SCRATCH, Spaces};
use super::vector::write_row;
use super::wave::{SCRATCH_STRIDE, Wave, lanes_in};
use crate::memory::Location;
use crate::{Error, Result};

#[derive(Clone, Copy)]
enum Kind {
    Load,
    LoadToLds,
    Store,
    Atomic(Atomic),
    /// Through the LDS unit, without touching LDS.
    Exchange,
    /// `ds_append` and `ds_consume`.
    Count,
    /// There are no caches to act on.
    Cache,
}

pub(super) struct Access {
    kind: Kind,
    format: Format,
    /// The size of each piece.
    bytes: usize,
    signed: bool,
    /// The shift of the half register that holds the data.
    half: Option<u32>,
    /// What the two offsets count, if there are two.
    stride: Option<u64>,
}

/// A buffer resource.
struct Buffer {
    base: u64,
    stride: u64,
    records: u64,
    swizzled: bool,
    word3: u32,
}

/// What all lanes' addresses share.
enum Base {
    Lds,
    Flat,
    Global(u64),
    Scratch(u64),
    Buffer(Buffer, u64),
}

impl Access {
    pub fn of(isa: Isa, inst: &Inst) -> Option<Self> {
        let (format, name) = (inst.op.format(), inst.op.name().split_once('_')?.1);
        let small = |word| ["ubyte", "sbyte", "ushort", "sshort", "dword"].iter().position(|&known| known == word);
        let old_suffix = |word| Suffix::parse(["u8", "i8", "u16", "i16", "b32"][small(word)?]);
        let suffix = name.split('_').find_map(|word| Suffix::parse(word).or_else(|| old_suffix(word)));
        let bytes = suffix.map_or(0, |suffix| suffix.bits as usize / 8);
        let kind = match name.split('_').next()? {
            _ if inst.has(Modifier::GDS) || inst.has(Modifier::TFE) || name.contains("format") => return None,
            "load" if inst.ty(Slot::Dst0) == Type::None => {
                Some(Kind::LoadToLds).filter(|_| bytes <= 4 && isa.generation < Generation::Gfx11)?
            }
            "load" => Kind::Load,
            "store" => Kind::Store,
            "swizzle" | "permute" | "bpermute" => Kind::Exchange,
            "append" | "consume" => Kind::Count,
            _ if inst.ty(Slot::Src0) == Type::None => Kind::Cache,
            _ => Kind::Atomic(Atomic::named(name.strip_prefix("atomic_").unwrap_or(name))?),
        };
        let narrow_store = matches!(kind, Kind::Store) && bytes < 4;
        Some(Self {
            kind,
            format,
            bytes: if let Kind::Atomic(atomic) = kind { 4 * usize::from(atomic.dwords()) } else { bytes },
            signed: suffix.is_some_and(|suffix| suffix.signed),
            half: (name.contains("d16") || narrow_store).then_some(if name.contains("_hi") { 16 } else { 0 }),
            stride: name.contains("2addr").then_some(bytes as u64 * if name.contains("stride64") { 64 } else { 1 }),
        })
    }

    /// Refines what the operand in `slot` must wait for.
    pub fn narrow(&self, isa: Isa, slot: Slot, mut touch: Touch) -> Touch {
        if slot == Slot::Dst0 {
            touch.behind = match self.format {
                Format::Ds => Some(Queue::Lds),
                Format::Flat if isa.generation.is_cdna() => None,
                _ => Some(Queue::Vector),
            };
        }
        if let (Some(shift), Slot::Dst0 | Slot::Src1, true) = (self.half, slot, isa.has_half_registers()) {
            touch.halves = 1 << (shift / 16);
        }
        touch
    }

    pub fn execute(&self, wave: &mut Wave, spaces: &mut Spaces<'_>, inst: &Inst) -> Result<()> {
        // Whether some lane went to memory, and whether some lane went to LDS.
        let mut reached = [false; 2];
        match self.kind {
            Kind::Cache => {}
            Kind::Exchange => exchange(wave, inst)?,
            Kind::Count => count(wave, spaces, inst)?,
            _ => {
                let base = self.base(wave, spaces, inst)?;
                for lane in lanes_in(wave.exec()) {
                    wave.faulting_lane = Some(lane);
                    let location = self.run_lane(wave, spaces, inst, &base, lane)?;
                    reached[usize::from(matches!(location, Some(Location::Shared(_))))] = true;
                }
                wave.faulting_lane = None;
            }
        }
        self.issue(wave, inst, reached);
        Ok(())
    }

    fn issue(&self, wave: &mut Wave, inst: &Inst, [memory, lds]: [bool; 2]) {
        let result = result_of(wave, inst).map(|touch| self.narrow(wave.isa, Slot::Dst0, touch));
        let cdna = wave.isa.generation.is_cdna();
        // RDNA counts stores apart, and nothing here depends on that count.
        let counted = match self.kind {
            Kind::Cache => inst.op == Op::BufferWbl2,
            kind => cdna || result.is_some() || matches!(kind, Kind::LoadToLds),
        };
        // On CDNA a flat access keeps its place only in the queue that it really goes through.
        let flat = self.format == Format::Flat;
        if self.format == Format::Ds || flat && (lds || !cdna) {
            wave.counters.issue(Queue::Lds, result.filter(|_| lds || !flat));
        }
        if self.format != Format::Ds && counted && (memory || !lds || !cdna) {
            wave.counters.issue(Queue::Vector, result.filter(|_| memory || !lds));
        }
    }

    fn base(&self, wave: &Wave, spaces: &Spaces<'_>, inst: &Inst) -> Result<Base> {
        let read = |operand, dwords| wave.scalar(operand, Type::B32, dwords, 0, spaces);
        let scalar = inst[Slot::Src2];
        Ok(match self.format {
            Format::Ds => Base::Lds,
            Format::Flat => Base::Flat,
            Format::Global => Base::Global(read(scalar, 2)?),
            Format::Scratch => Base::Scratch(read(scalar, 1)?),
            _ => {
                let (low, high) = (read(scalar, 2)?, read(scalar.offset(2), 2)?);
                let buffer = Buffer {
                    base: extend(low, 48, false),
                    stride: low >> 48 & 0x3fff,
                    records: extend(high, 32, false),
                    swizzled: low >> if wave.isa.generation >= Generation::Gfx11 { 62 } else { 63 } != 0,
                    word3: (high >> 32) as u32,
                };
                Base::Buffer(buffer, read(inst[Slot::Src3], 1)?)
            }
        })
    }

    /// Where the `size` bytes at `offset` of a lane's access lie; nowhere, if they are out of a buffer's range.
    #[inline]
    fn locate(
        wave: &Wave,
        spaces: &Spaces<'_>,
        inst: &Inst,
        base: &Base,
        address: u64,
        lane: usize,
        piece: (u64, usize),
    ) -> Result<Option<Location>> {
        let (offset, size) = piece;
        let low = |sum: u64| extend(sum, 32, false);
        let location = match base {
            Base::Lds => Location::Shared(low(address + offset)),
            Base::Global(base) => Location::Global(base.wrapping_add(address).wrapping_add(offset)),
            // The aperture is chosen before the offset is added.
            Base::Flat => match spaces.memory.locate(address) {
                Location::Global(address) => Location::Global(address.wrapping_add(offset)),
                Location::Shared(address) => Location::Shared(low(address.wrapping_add(offset))),
                Location::Local(address) => Location::Local(low(address.wrapping_add(offset))),
            },
            Base::Scratch(base) => Location::Local(low((base + address).wrapping_add(offset))),
            Base::Buffer(buffer, scalar_offset) => {
                let (index, within) = match (inst.has(Modifier::IDXEN), inst.has(Modifier::OFFEN)) {
                    (true, _) => (Some(low(address)), address >> 32),
                    (false, _) => (None, address),
                };
                return buffer.locate(wave, lane, index, low(within + offset), size as u64, *scalar_offset);
            }
        };
        if matches!(location, Location::Local(_)) && wave.flat_scratch() != wave.scratch_base() {
            return Err(Error::fault("FLAT_SCRATCH does not point at this wave's scratch"));
        }
        Ok(Some(location))
    }

    /// Returns where the lane's last piece lay.
    #[inline]
    fn run_lane(
        &self,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        inst: &Inst,
        base: &Base,
        lane: usize,
    ) -> Result<Option<Location>> {
        let address = inst.registers(Slot::Src0, wave.isa).map_or(0, |(first, dwords)| wave.lane(first, dwords, lane));
        let offset = inst.imm as i32 as u64;
        // A buffer checks the range of each dword, and `2addr` has an offset for each half.
        let by_dword = self.format == Format::Buffer && !matches!(self.kind, Kind::Atomic(_));
        let size = if by_dword { self.bytes.min(4) } else { self.bytes };
        let dwords = size.div_ceil(4) as u16;
        let mut location = None;
        for piece in 0..if self.stride.is_some() { 2 } else { (self.bytes / size) as u16 } {
            let offset = self
                .stride
                .map_or(offset.wrapping_add(4 * u64::from(piece)), |stride| stride * (offset >> (8 * piece) & 0xff));
            location = Self::locate(wave, spaces, inst, base, address, lane, (offset, size))?;
            let mut bytes = [0; 16];
            if let (Some(location), false) = (location, matches!(self.kind, Kind::Store)) {
                spaces.read(wave, lane, location, &mut bytes[..size])?;
            }
            let first = u64::from_le_bytes(bytes.as_chunks().0[0]);
            let widened = extend(first, 8 * size.min(8) as u32, self.signed) as u32;
            match (self.kind, location) {
                (Kind::Store, Some(location)) => {
                    let data = if self.stride.is_some() {
                        inst[Slot::SOURCES[1 + usize::from(piece)]]
                    } else {
                        inst[Slot::Src1].offset(piece)
                    };
                    for (dword, row) in bytes.as_chunks_mut().0.iter_mut().zip(&wave.rows(data)[..dwords.into()]) {
                        *dword = (row[lane] >> self.half.unwrap_or(0)).to_le_bytes();
                    }
                    spaces.write(wave, lane, location, &bytes[..size])?;
                }
                (Kind::Load, _) => {
                    let rows = &mut wave.rows_mut(inst[Slot::Dst0].offset(piece * dwords))[..dwords.into()];
                    if let Some(shift) = self.half {
                        let kept = if spaces.sramecc { 0 } else { rows[0][lane] & 0xffff_0000 >> shift };
                        rows[0][lane] = kept | (widened & 0xffff) << shift;
                    } else {
                        rows.iter_mut()
                            .zip(bytes.as_chunks().0)
                            .for_each(|(row, &dword)| row[lane] = u32::from_le_bytes(dword));
                        rows[0][lane] = widened;
                    }
                }
                (Kind::LoadToLds, _) => {
                    let target =
                        u64::from(wave.m0() & 0xffff).wrapping_add(offset).wrapping_add(4 * lane as u64) & 0xffff_ffff;
                    spaces.write(wave, lane, Location::Shared(target), &widened.to_le_bytes())?;
                    wave.counters.fill_lds(target..target + 4);
                }
                (Kind::Atomic(atomic), _) => self.update(wave, spaces, inst, lane, atomic, location, first)?,
                _ => {}
            }
        }
        Ok(location)
    }

    #[expect(clippy::too_many_arguments)]
    fn update(
        &self,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        inst: &Inst,
        lane: usize,
        atomic: Atomic,
        location: Option<Location>,
        old: u64,
    ) -> Result<()> {
        let (dwords, data) = (atomic.dwords(), inst[Slot::Src1]);
        let second = match self.format {
            Format::Ds => inst[Slot::Src2],
            _ if inst.dwords(Slot::Src1, wave.isa) > dwords => data.offset(dwords),
            _ => Operand::NONE,
        };
        let [first, second] =
            [data, second].map(|data| if data.is_vector() { wave.lane(data, dwords, lane) } else { 0 });
        if let Some(location @ (Location::Global(address) | Location::Shared(address) | Location::Local(address))) =
            location
        {
            if !address.is_multiple_of(self.bytes as u64) {
                return Err(Error::fault(format!(
                    "an atomic on {} bytes at the misaligned address {address:#x}",
                    self.bytes
                )));
            }
            spaces.write(wave, lane, location, &atomic.apply(old, first, second).to_le_bytes()[..self.bytes])?;
        }
        if inst[Slot::Dst0].is_vector() {
            wave.set_lane(inst[Slot::Dst0], dwords, lane, old);
        }
        Ok(())
    }
}

impl Buffer {
    /// The scalar offset takes no part in the range check or the swizzle.
    fn locate(
        &self,
        wave: &Wave,
        lane: usize,
        index: Option<u64>,
        offset: u64,
        size: u64,
        scalar_offset: u64,
    ) -> Result<Option<Location>> {
        let adds_lane = self.word3 >> 23 & 1 == 1;
        let record = index.unwrap_or(0) + if adds_lane { lane as u64 } else { 0 };
        let by_record = self.stride != 0 && index.is_some();
        let in_range = match (wave.isa.generation.is_cdna(), self.word3 >> 28 & 3) {
            _ if adds_lane => true,
            (true, _) if by_record => record < self.records,
            (false, 0) => record < self.records && offset < self.stride,
            (false, 1) => record < self.records,
            (false, 2) => self.records != 0,
            _ => offset + size <= self.records,
        };
        let group = 8 << (self.word3 >> 21 & 3);
        let start = self.base + scalar_offset;
        if (SCRATCH..SCRATCH + 64 * SCRATCH_STRIDE).contains(&self.base) {
            // Scratch interleaves the lanes' dwords, so the wave's offsets count a row of them for each of a lane's.
            let wave_offset = start.wrapping_sub(wave.scratch_base()) as u32;
            if !(self.swizzled
                && adds_lane
                && group == wave.isa.lanes() as u64
                && u64::from(wave_offset).is_multiple_of(4 * group))
            {
                return Err(Error::fault("the scratch resource or offset does not lead to this lane's scratch"));
            }
            if self.base < wave.scratch_base() && scalar_offset < SCRATCH_STRIDE {
                return Err(Error::fault("the wave's scratch offset was not added to the scratch resource"));
            }
            return Ok(Some(Location::Local(extend(u64::from(wave_offset) / group + offset, 32, false))));
        }
        let within = match self.swizzled {
            true => (record / group * self.stride + offset / 4 * 4) * group + record % group * 4 + offset % 4,
            false => record * self.stride + offset,
        };
        Ok(in_range.then_some(Location::Global(start + within)))
    }
}

/// Inactive lanes give zero. On RDNA a lane reaches only its own 32.
fn exchange(wave: &mut Wave, inst: &Inst) -> Result<()> {
    let (exec, addresses) = (wave.exec(), wave.rows(inst[Slot::Src0])[0]);
    let data = if inst.op == Op::DsSwizzleB32 { addresses } else { wave.rows(inst[Slot::Src1])[0] };
    let reach = if wave.isa.generation.is_cdna() { 63 } else { 31 };
    let named = |lane: usize| lane & !reach | (addresses[lane].wrapping_add(inst.imm) >> 2) as usize & reach;
    write_row(wave, inst[Slot::Dst0], |lane, _| {
        let source = match inst.op {
            Op::DsSwizzleB32 => Some(swizzle_source(inst.imm, lane)),
            Op::DsBpermuteB32 => Some(named(lane)),
            _ => lanes_in(exec).filter(|&sender| named(sender) == lane).last(),
        };
        Some(source.filter(|source| exec >> source & 1 == 1).map_or(0, |source| data[source]))
    })
}

/// Moves the counter at M0 by the number of active lanes.
fn count(wave: &mut Wave, spaces: &mut Spaces<'_>, inst: &Inst) -> Result<()> {
    let (location, mut bytes) = (Location::Shared(u64::from(wave.m0() & 0xffff) + u64::from(inst.imm)), [0; 4]);
    spaces.read(wave, 0, location, &mut bytes)?;
    let (old, active) = (u32::from_le_bytes(bytes), wave.exec().count_ones());
    let new = if inst.op == Op::DsAppend { old.wrapping_add(active) } else { old.wrapping_sub(active) };
    spaces.write(wave, 0, location, &new.to_le_bytes())?;
    write_row(wave, inst[Slot::Dst0], |_, _| Some(old))
}
