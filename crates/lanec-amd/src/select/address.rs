//! Addressing modes, and casts between address spaces.

use std::ops::Range;

use lanec_amd_isa::{Format, Generation, Modifier, Op as Isa, Operand};
use lanec_ir::{AddressSpace, EntityRef, Op, Result, Value, bail};

use super::Selector;
use super::emit::with_modifier;
use super::values::{Dword, Dwords, ZERO, constant64};

/// An address as the operands of a memory instruction.
#[derive(Clone, Debug)]
pub(super) struct Address {
    pub format: Format,
    /// `Src0`, `Src2` and `Src3`; each may be empty.
    pub vector: Dwords,
    pub base: Dwords,
    pub scalar_offset: Dwords,
    pub offset: i32,
    pub modifiers: u32,
}

impl Address {
    pub fn new(format: Format, vector: Dwords, offset: i64) -> Self {
        Self { format, vector, base: Dwords::new(), scalar_offset: Dwords::new(), offset: offset as i32, modifiers: 0 }
    }
}

/// The null pointer of LDS and of scratch, where address 0 is in use.
const SEGMENT_NULL: Dword = Dword::Constant(u32::MAX);

/// How many offsets of a pointer are looked through.
const LONGEST_CHAIN: usize = 8;

impl Selector<'_> {
    /// A pointer as a base and a constant.
    pub fn split_offset(&self, pointer: Value) -> (Value, i64) {
        let moved =
            self.peek(pointer, Op::PtrAdd).and_then(|[base, offset]| Some((base, self.body.as_signed(offset)?)));
        moved.unwrap_or((pointer, 0))
    }

    /// Adds to some dwords what of an offset is out of an instruction's reach, and gives the rest. Neighbours leave
    /// the same part, so they share the sum.
    pub fn within_reach(&mut self, dwords: Dwords, offset: i64, reach: Range<i64>) -> (Dwords, i64) {
        if reach.contains(&offset) {
            return (dwords, offset);
        }
        // A small step back is an inline constant, and is best made whole.
        let near = if (-16..0).contains(&offset) { 0 } else { offset.rem_euclid(reach.end) };
        let key = (dwords.clone(), offset - near);
        let sum = self
            .sums
            .get(&key)
            .cloned()
            .unwrap_or_else(|| self.sum(true, &dwords, &constant64(key.1 as u64)[..dwords.len()]));
        self.sums.insert(key, sum.clone());
        (sum, near)
    }

    /// The offsets that `global_` and `scratch_` instructions reach.
    fn segment_reach(&self) -> Range<i64> {
        if self.isa.generation == Generation::Gfx10 { -2048..2048 } else { -4096..4096 }
    }

    /// The operands with which a vector memory instruction reaches `extra` bytes past a pointer.
    pub fn address(&mut self, pointer: Value, extra: i64) -> Result<Address> {
        let (base, offset) = self.split_offset(pointer);
        let (dwords, offset) = (self.get(base), offset.wrapping_add(extra));
        Ok(match self.body.ty(pointer).address_space() {
            AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::PARAM => self.global_address(base, offset),
            AddressSpace::GENERIC => {
                // The register alone decides which memory is meant, so it must not lie below the start of a window.
                let reach = if self.may_step_back(base) { 0..1 } else { 0..self.segment_reach().end };
                let (dwords, offset) = self.within_reach(dwords, offset, reach);
                Address::new(Format::Flat, self.all_in_vector(&dwords), offset)
            }
            AddressSpace::SHARED => {
                let (word, offset) = self.shared_base(base, offset);
                let (dwords, offset) = self.within_reach(Dwords::from_slice(&[word]), offset, 0..1 << 16);
                Address::new(Format::Ds, self.all_in_vector(&dwords), offset)
            }
            AddressSpace::PRIVATE => self.private_address(base, offset),
            AddressSpace(number) => bail!("memory in address space {number} is not supported on AMD"),
        })
    }

    /// The place of a variable in LDS is a constant too, and joins the offset.
    fn shared_base(&mut self, base: Value, offset: i64) -> (Dword, i64) {
        let (start, rest) = match self.peek(base, Op::PtrAdd) {
            Some([start, rest]) => (self.word(start), self.word(rest)),
            None => (self.word(base), ZERO),
        };
        match start {
            Dword::Constant(place) => (rest, offset + i64::from(place as i32)),
            _ => (self.word(base), offset),
        }
    }

    /// A scalar base and a 32-bit offset for each lane if the address comes apart so, which saves a VGPR and a sum.
    fn global_address(&mut self, base: Value, offset: i64) -> Address {
        let per_lane = match self.peek(base, Op::PtrAdd) {
            _ if self.is_scalar(base) => Some((base, ZERO)),
            Some([start, step]) if self.is_scalar(start) && self.known[step.index()].unsigned_bits() <= 32 => {
                Some((start, self.word(step)))
            }
            _ => None,
        };
        let Some((start, step)) = per_lane else {
            let dwords = self.get(base);
            let (dwords, offset) = self.within_reach(dwords, offset, self.segment_reach());
            return Address::new(Format::Global, self.all_in_vector(&dwords), offset);
        };
        let start = self.get(start);
        let (start, offset) = self.within_reach(start, offset, self.segment_reach());
        Address {
            base: self.all_in_scalar(&start),
            ..Address::new(Format::Global, self.all_in_vector(&[step]), offset)
        }
    }

    fn private_address(&mut self, base: Value, offset: i64) -> Address {
        if let Some(address) = self.within_frame(base, offset) {
            return address;
        }
        // The hardware checks the register against the frame before it adds the offset, so that must not be negative.
        let is_safe = self.body.op(base) != Op::PtrAdd
            || self.known[base.index()].is_non_negative()
            || self.stays_in_object(base);
        let word = self.word(base);
        self.private_address_of(word, offset, is_safe)
    }

    /// The same from a register, which `is_safe` if it is not negative.
    pub fn private_address_of(&mut self, mut word: Dword, mut offset: i64, is_safe: bool) -> Address {
        let (resource, reach) = (self.stack().resource, if is_safe { 0..self.segment_reach().end } else { 0..1 });
        if let Dword::Constant(place) = word {
            (word, offset) = (ZERO, offset + i64::from(place));
        }
        let (dwords, offset) = self.within_reach(Dwords::from_slice(&[word]), offset, reach);
        let Some(resource) = resource else {
            return match dwords[0] {
                ZERO => Address::new(Format::Scratch, Dwords::new(), offset),
                word if self.is_vector(word) => Address::new(Format::Scratch, dwords, offset),
                _ => Address {
                    base: self.all_in_scalar(&dwords),
                    ..Address::new(Format::Scratch, Dwords::new(), offset)
                },
            };
        };
        let vector = if dwords[0] == ZERO { Dwords::new() } else { self.all_in_vector(&dwords) };
        Address {
            base: Dwords::from_slice(&[Dword::Fixed(resource)]),
            scalar_offset: Dwords::from_slice(&[ZERO]),
            modifiers: with_modifier(0, Modifier::OFFEN, vector.len() as u32),
            ..Address::new(Format::Buffer, vector, offset)
        }
    }

    /// Whether a pointer may lie before its object, now that the constant part of its offset is added last.
    fn may_step_back(&self, mut pointer: Value) -> bool {
        for _ in 0..LONGEST_CHAIN {
            match self.body.matches(pointer, Op::PtrAdd) {
                None => return false,
                Some([start, step]) if self.known[step.index()].is_non_negative() => pointer = start,
                Some(_) => break,
            }
        }
        true
    }

    /// Whether a pointer is a stack object plus something that is not negative.
    fn stays_in_object(&self, pointer: Value) -> bool {
        self.body.matches(pointer, Op::PtrAdd).is_some_and(|[start, step]| {
            self.body.op(start) == Op::Alloca && self.known[step.index()].is_non_negative()
        })
    }

    /// The upper half of the generic addresses of LDS or of scratch.
    pub fn aperture(&mut self, space: AddressSpace) -> Dword {
        let base = if space == AddressSpace::SHARED { Operand::SHARED_BASE } else { Operand::PRIVATE_BASE };
        self.salu(Isa::SMovB64, &[&[Dword::Fixed(base)]])[1]
    }

    /// The lanes in which a generic pointer is into LDS, or into scratch.
    pub fn points_into(&mut self, pointer: Value, space: AddressSpace) -> Dwords {
        let (high, aperture) = (self.get(pointer)[1], self.aperture(space));
        self.valu(Isa::VCmpEqU32, &mut [aperture.into(), high.into()])
    }

    pub fn cast_address(&mut self, value: Value) -> Result<Dwords> {
        let pointer = self.body.arg(value, 0);
        let (from, to, dwords) =
            (self.body.ty(pointer).address_space(), self.body.ty(value).address_space(), self.get(pointer));
        let is_segment = |space| matches!(space, AddressSpace::SHARED | AddressSpace::PRIVATE);
        let mut object = pointer;
        while self.body.op(object) == Op::PtrAdd {
            object = self.body.arg(object, 0);
        }
        let is_never_null = matches!(self.body.op(object), Op::Alloca | Op::Global);
        let (converted, test, null): (Dwords, _, &[Dword]) = match (dwords.len(), self.dword_count(self.body.ty(value)))
        {
            (2, 2) => return Ok(dwords),
            (2, 1) if is_segment(to) => (dwords[..1].into(), (Isa::VCmpNeU64, &[ZERO; 2][..]), &[SEGMENT_NULL]),
            (1, 2) if is_segment(from) => {
                ([dwords[0], self.aperture(from)].into(), (Isa::VCmpNeU32, &[SEGMENT_NULL][..]), &[ZERO; 2])
            }
            (2, 1) => return Ok(dwords[..1].into()),
            (1, 2) => return Ok([dwords[0], ZERO].into()),
            _ => bail!("a pointer cannot be cast from address space {} to {}", from.0, to.0),
        };
        if is_never_null {
            return Ok(converted);
        }
        let is_object = self.valu(test.0, &mut [test.1.into(), dwords.into()]);
        Ok(converted.into_iter().zip(null).map(|(converted, &null)| self.choose(&is_object, converted, null)).collect())
    }
}
