//! LLVM's bitstream: nested blocks of records, each a code and some numbers, packed as abbreviations say.

use std::rc::Rc;

use lanec_ir::{Error, Result, bail, ensure, low_mask};

const BLOCK_INFO: u32 = 0;

/// A place in the input, in bits.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub input: &'a [u8],
    pub at: usize,
}

impl Bits<'_> {
    pub fn offset(&self) -> u32 {
        (self.at / 8).min(self.input.len()) as u32
    }

    fn left(&self) -> u64 {
        (8 * self.input.len()).saturating_sub(self.at) as u64
    }

    #[cold]
    fn ends_early(&self) -> Error {
        Error::new("the bitcode ends early").at(self.offset())
    }

    /// A number of up to 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> Result<u64> {
        let rest = self.input.get(self.at / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None if self.left() < width.into() => return Err(self.ends_early()),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = word >> (self.at % 8) & low_mask(width);
        self.at += width as usize;
        Ok(value)
    }

    /// A number in chunks, whose top bits say that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let (mut value, mut shift) = (0, 0);
        loop {
            let chunk = self.fixed(width)?;
            value |= (chunk & low_mask(width - 1)) << shift;
            if chunk >> (width - 1) == 0 {
                return Ok(value);
            }
            shift += width - 1;
            ensure!(shift < 64, "a number in the bitcode has over 64 bits");
        }
    }

    /// How many things follow, each of at least one bit.
    fn count(&mut self, width: u32) -> Result<usize> {
        let count = self.variable(width)?;
        if count > self.left() { Err(self.ends_early()) } else { Ok(count as usize) }
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }
}

/// How an abbreviation packs one field.
#[derive(Clone, Copy)]
enum Packing {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    /// A letter, a digit, `.` or `_`.
    Character,
    /// Any number of the field that follows.
    Array,
    Blob,
}

type Abbreviation = Rc<[Packing]>;

/// A block that is being read, or that may be later.
#[derive(Clone)]
pub struct Stream<'a> {
    pub id: u32,
    bits: Bits<'a>,
    /// Of the number that starts each entry.
    width: u32,
    abbreviations: Vec<Abbreviation>,
}

/// The abbreviations that every block of a kind starts with.
#[derive(Default)]
pub struct BlockInfo(Vec<(u32, Abbreviation)>);

/// Where a record's numbers lie in a pool.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub code: u32,
    /// The byte at which it starts.
    pub offset: u32,
    pub start: u32,
    pub end: u32,
    pub blob: &'a [u8],
}

impl Record<'_> {
    pub fn fields<'p>(&self, pool: &'p [u64]) -> Fields<'p> {
        Fields(&pool[self.start as usize..self.end as usize])
    }
}

pub enum Entry<'a> {
    Block(Stream<'a>),
    Record(Record<'a>),
}

impl<'a> Stream<'a> {
    /// The top level of a file, whose magic number starts at `start`.
    pub fn new(input: &'a [u8], start: usize) -> Self {
        Self { id: u32::MAX, bits: Bits { input, at: 8 * (start + 4) }, width: 2, abbreviations: Vec::new() }
    }

    /// Whether another block can follow at the top level. Archives pad their members.
    pub fn has_more(&self) -> bool {
        self.bits.left() >= 64
    }

    /// Readies a block to be read. Skipping one costs nothing.
    pub fn enter(mut self, info: &BlockInfo) -> Self {
        self.abbreviations.extend(info.0.iter().filter(|(id, _)| *id == self.id).map(|(_, known)| known.clone()));
        self
    }

    /// The next block or record, whose numbers are added to `pool`.
    #[inline]
    pub fn next(&mut self, pool: &mut Vec<u64>) -> Result<Option<Entry<'a>>> {
        let offset = self.bits.offset();
        self.entry(pool).map_err(|error| error.at(offset))
    }

    /// All the records of a block, but for those of the blocks within it.
    pub fn records(mut self, pool: &mut Vec<u64>) -> Result<Vec<Record<'a>>> {
        let mut records = Vec::new();
        while let Some(entry) = self.next(pool)? {
            if let Entry::Record(record) = entry {
                records.push(record);
            }
        }
        Ok(records)
    }

    fn entry(&mut self, pool: &mut Vec<u64>) -> Result<Option<Entry<'a>>> {
        loop {
            let (offset, start, mut blob) = (self.bits.offset(), pool.len(), &[][..]);
            match self.bits.fixed(self.width)? {
                0 => return Ok(None),
                1 => return self.inner_block().map(|block| Some(Entry::Block(block))),
                2 => {
                    let defined = self.definition()?;
                    self.abbreviations.push(defined);
                    continue;
                }
                3 => {
                    pool.push(self.bits.variable(6)?);
                    for _ in 0..self.bits.count(6)? {
                        pool.push(self.bits.variable(6)?);
                    }
                }
                number => blob = self.abbreviated(number as usize - 4, pool)?,
            }
            ensure!(pool.len() > start && pool.len() < 1 << 30, "a record of the bitcode is damaged");
            let (code, start, end) = (pool[start] as u32, start as u32 + 1, pool.len() as u32);
            return Ok(Some(Entry::Record(Record { code, offset, start, end, blob })));
        }
    }

    fn inner_block(&mut self) -> Result<Self> {
        let (id, width) = (self.bits.variable(8)? as u32, self.bits.variable(4)?);
        self.bits.align();
        let length = 32 * self.bits.fixed(32)?;
        ensure!((2..=32).contains(&width), "a block of the bitcode is damaged");
        if length > self.bits.left() {
            return Err(Error::new("the bitcode ends within this block"));
        }
        let mut bits = self.bits;
        self.bits.at += length as usize;
        bits.input = &bits.input[..self.bits.at / 8];
        Ok(Self { id, bits, width: width as u32, abbreviations: Vec::new() })
    }

    fn definition(&mut self) -> Result<Abbreviation> {
        let (count, bits) = (self.bits.count(5)?, &mut self.bits);
        ensure!(count <= 256, "an abbreviation in the bitcode is damaged");
        let packing = |_| {
            if bits.fixed(1)? == 1 {
                return bits.variable(8).map(Packing::Literal);
            }
            Ok(match bits.fixed(3)? {
                kind @ (1 | 2) => match bits.variable(5)? {
                    0 => Packing::Literal(0),
                    width @ ..=32 if kind == 1 => Packing::Fixed(width as u32),
                    width @ 2..=32 => Packing::Variable(width as u32),
                    _ => bail!("an abbreviation in the bitcode is damaged"),
                },
                3 => Packing::Array,
                4 => Packing::Character,
                5 => Packing::Blob,
                _ => bail!("an abbreviation in the bitcode is damaged"),
            })
        };
        (0..count).map(packing).collect()
    }

    #[inline]
    fn abbreviated(&mut self, number: usize, pool: &mut Vec<u64>) -> Result<&'a [u8]> {
        const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        let scalar = |bits: &mut Bits, packing| match packing {
            Some(&Packing::Literal(value)) => Ok(value),
            Some(&Packing::Fixed(width)) => bits.fixed(width),
            Some(&Packing::Variable(width)) => bits.variable(width),
            Some(Packing::Character) => Ok(CHARACTERS[bits.fixed(6)? as usize].into()),
            _ => bail!("an abbreviation in the bitcode is damaged"),
        };
        let Some(packings) = self.abbreviations.get(number) else {
            bail!("the bitcode uses an undefined abbreviation")
        };
        let (mut packings, bits, mut blob) = (packings.iter(), &mut self.bits, &[][..]);
        while let Some(packing) = packings.next() {
            match packing {
                Packing::Array => {
                    let element = packings.next();
                    for _ in 0..bits.count(6)? {
                        pool.push(scalar(bits, element)?);
                    }
                }
                Packing::Blob => {
                    let length = bits.count(6)?;
                    bits.align();
                    blob = bits.input.get(bits.at / 8..bits.at / 8 + length).ok_or_else(|| bits.ends_early())?;
                    bits.at += 8 * length;
                    bits.align();
                }
                _ => pool.push(scalar(bits, Some(packing))?),
            }
        }
        Ok(blob)
    }
}

impl BlockInfo {
    /// Takes in a block if it is one that defines abbreviations for others, and otherwise enters it.
    pub fn enter<'a>(&mut self, mut block: Stream<'a>) -> Result<Option<Stream<'a>>> {
        if block.id != BLOCK_INFO {
            return Ok(Some(block.enter(self)));
        }
        let (mut pool, mut kind) = (Vec::new(), u32::MAX);
        loop {
            let entry = block.next(&mut pool)?;
            self.0.extend(block.abbreviations.drain(..).map(|defined| (kind, defined)));
            ensure!(self.0.len() <= 1024, "the bitcode defines too many abbreviations");
            match entry {
                Some(Entry::Record(record)) if record.code == 1 => kind = record.fields(&pool).next()? as u32,
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }
}

/// The numbers of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Fields<'p>(pub &'p [u64]);

impl<'p> Fields<'p> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(|| Error::new("a record of the bitcode is too short"))
    }

    /// A field that older versions, or some instructions, leave out.
    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    pub fn take(&mut self, count: u64) -> Result<&'p [u64]> {
        self.0.split_off(..count as usize).ok_or_else(|| Error::new("a record of the bitcode is too short"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        self.take(N as u64).map(|taken| std::array::from_fn(|index| taken[index]))
    }

    /// The field at a position; those that are left out are zero.
    pub fn at(&self, position: usize) -> u64 {
        self.0.get(position).copied().unwrap_or(0)
    }
}

/// A signed number, whose sign is its lowest bit.
pub fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}

/// A string with one byte in each field.
pub fn text(fields: &[u64]) -> String {
    String::from_utf8_lossy(&fields.iter().map(|&byte| byte as u8).collect::<Vec<_>>()).into_owned()
}

/// The entry of a table that a field names.
#[inline]
pub fn entry<'t, T>(table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    table.get(index as usize).ok_or_else(|| Error::new(format!("the bitcode has no {what} number {index}")))
}
