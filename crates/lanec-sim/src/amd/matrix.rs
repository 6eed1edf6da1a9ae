//! MFMA and WMMA, and the eight-bit floats of gfx942. These know nothing of the machine's state.
//!
//! Products of 16 bits or fewer are summed exactly and rounded once, where hardware rounds along the way in an order that
//! is not documented. `f32` and `f64` products are a chain of fused multiply-adds, as documented.

use lanec_amd_isa::{Format as Encoding, Generation, Inst, Isa, Modifier, Slot};

use super::Row;
use super::lane::{Suffix, extend, saturate};
use crate::float::{F32, F64, Format};

/// A float of eight bits with no infinity, whose one NaN takes the place of -0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Float8 {
    fraction_bits: i32,
}

pub(crate) const FP8: Float8 = Float8 { fraction_bits: 3 };
pub(crate) const BF8: Float8 = Float8 { fraction_bits: 2 };

impl Float8 {
    /// The value of a magnitude; 128 gives what would follow the largest.
    fn size(self, magnitude: u8) -> f64 {
        let (field, fraction) =
            (i32::from(magnitude) >> self.fraction_bits, i32::from(magnitude) & ((1 << self.fraction_bits) - 1));
        let bias = 64 >> self.fraction_bits;
        f64::from(fraction | i32::from(field != 0) << self.fraction_bits)
            * 2_f64.powi(field.max(1) - bias - self.fraction_bits)
    }

    fn to_f64(self, bits: u8) -> f64 {
        match bits {
            0x80 => f64::NAN,
            ..0x80 => self.size(bits),
            _ => -self.size(bits & 0x7f),
        }
    }

    pub fn to_f32(self, bits: u8) -> u64 {
        F32.nearest(self.to_f64(bits))
    }

    /// Rounds an `f32` to nearest even. What overflows becomes NaN.
    pub fn nearest(self, single: u64) -> u8 {
        let value = F32.to_f64(single);
        let stays = |&magnitude: &u8| {
            let halfway = f64::midpoint(self.size(magnitude), self.size(magnitude + 1));
            value.abs() < halfway || value.abs() == halfway && magnitude % 2 == 0
        };
        (0..0x80).find(stays).map_or(0x80, |magnitude| magnitude | u8::from(value < 0.0 && magnitude != 0) << 7)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Element {
    Integer {
        bits: u32,
        signed: bool,
    },
    Float(Format),
    /// An `f32` of which only ten fraction bits count.
    Truncated,
    Small(Float8),
}

impl Element {
    fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "xf32" => Self::Truncated,
            "fp8" => Self::Small(FP8),
            "bf8" => Self::Small(BF8),
            _ => {
                let Suffix { bits, signed, float } = Suffix::parse(word)?;
                float.map_or(Self::Integer { bits, signed }, Self::Float)
            }
        })
    }

    fn bits(self) -> usize {
        match self {
            Self::Integer { bits, .. } => bits as usize,
            Self::Float(format) => format.bits() as usize,
            Self::Truncated => 32,
            Self::Small(_) => 8,
        }
    }

    /// The element at bit `at` of a lane's registers.
    fn read(self, rows: &[Row], lane: usize, at: usize) -> f64 {
        let high = if self.bits() == 64 { u64::from(rows[at / 32 + 1][lane]) << 32 } else { 0 };
        let bits = extend(u64::from(rows[at / 32][lane] >> (at % 32)) | high, self.bits() as u32, false);
        match self {
            Self::Integer { bits: width, signed } => extend(bits, width, signed) as i64 as f64,
            Self::Float(format) => format.to_f64(bits),
            Self::Truncated => F32.to_f64(bits & !0x1fff),
            Self::Small(format) => format.to_f64(bits as u8),
        }
    }
}

/// `D = A × B + C` on square results, for one or more blocks.
#[derive(Clone, Debug)]
pub(crate) struct Product {
    lanes: usize,
    wmma: bool,
    size: usize,
    depth: usize,
    blocks: usize,
    inputs: [Element; 2],
    output: Element,
    /// Where in its register a 16-bit result lies.
    output_shift: usize,
    saturates: bool,
    /// A bit for each of A, B and C.
    negated: u32,
    /// MFMA's `cbsz`, `abid` and `blgp`.
    broadcast: [usize; 3],
}

impl Product {
    /// Reads the shape from the name, and the rest from the modifiers. The operands do not matter.
    pub fn of(isa: Isa, inst: &Inst) -> Option<Self> {
        let words: Vec<_> = inst.op.name().split('_').collect();
        let ["v", "mfma" | "wmma", output, shape, ref rest @ ..] = words[..] else { return None };
        let sizes: Vec<usize> = shape.split('x').map(|size| size.parse().ok()).collect::<Option<_>>()?;
        let blocks = rest.first()?.strip_suffix('b').and_then(|blocks| blocks.parse().ok());
        let types = &rest[usize::from(blocks.is_some())..];
        let mut product = Self {
            lanes: isa.lanes(),
            wmma: inst.op.format() != Encoding::Mfma,
            size: sizes[0],
            depth: sizes[2],
            blocks: blocks.unwrap_or(1),
            inputs: [Element::parse(types.first()?)?, Element::parse(types.last()?)?],
            output: Element::parse(output)?,
            output_shift: 0,
            saturates: false,
            negated: 0,
            broadcast: [0; 3],
        };
        if product.wmma {
            product.saturates = inst.has(Modifier::CLAMP);
            product.output_shift =
                if product.output.bits() == 16 && inst.has_on(Modifier::OP_SEL, Slot::Src2) { 16 } else { 0 };
            for (input, slot) in product.inputs.iter_mut().zip(Slot::SOURCES) {
                match input {
                    Element::Integer { signed, .. } => *signed = inst.has_on(Modifier::NEG, slot),
                    _ if inst.has(Modifier::NEG) || inst.has(Modifier::NEG_HI) => return None,
                    _ => {}
                }
            }
        } else if product.output != Element::Float(F64) {
            product.broadcast = [Modifier::CBSZ, Modifier::ABID, Modifier::BLGP].map(|field| inst.get(field) as usize);
        } else if isa.generation >= Generation::Gfx942 {
            product.negated = inst.get(Modifier::BLGP);
        }
        Some(product)
    }

    /// The format of the results, if they are floats.
    pub fn output_format(&self) -> Option<Format> {
        if let Element::Float(format) = self.output { Some(format) } else { None }
    }

    /// For each lane, the row of A or the column of B that it stands for.
    fn gather(&self, input: usize, rows: &[Row]) -> Vec<f64> {
        let (element, width) = (self.inputs[input], self.size * self.blocks);
        let sign = if self.negated >> input & 1 == 1 { -1.0 } else { 1.0 };
        // A WMMA lane holds a whole row. An MFMA spreads it over groups of lanes.
        let (lines, per_lane) = if self.wmma { (self.lanes, self.depth) } else { (width, self.depth * width / 64) };
        let value = |line: usize, k: usize| {
            let lane = line + k / per_lane * width;
            let lane = match self.broadcast[2] {
                pattern if pattern == 0 || input == 0 => lane,
                1 => lane & 31,
                2 => lane | 32,
                3 => (lane + 16) & 63,
                pattern => (pattern - 4) << 4 | lane & 15,
            };
            sign * element.read(rows, lane, k % per_lane * element.bits())
        };
        (0..lines).flat_map(|line| (0..self.depth).map(move |k| value(line, k))).collect()
    }

    /// The lines of A and of B whose product is a lane's `index`th result.
    fn lines(&self, lane: usize, index: usize) -> (usize, usize) {
        let (group, column) = (lane / self.size, lane % self.size);
        let (block, row) = match (self.size, self.output == Element::Float(F64)) {
            _ if self.wmma => (group, index * self.lanes / 16 + group),
            (4, true) => (group % 4, lane / 16),
            (4, false) => (group, index),
            (16, true) => (0, 4 * index + group),
            (16, false) => (index / 4, 4 * group + index % 4),
            _ => (index / 16, index % 16 / 4 * 8 + 4 * group + index % 4),
        };
        let [size, chosen, _] = self.broadcast;
        let shared = (1 << size) - 1;
        let source_block = if self.wmma { block } else { (block & !shared | chosen & shared) % self.blocks };
        (source_block * self.size + row, block * self.size + column)
    }

    /// Adds `a × b` to `accumulator`, which holds all the registers of C and no more.
    pub fn accumulate(&self, a: &[Row], b: &[Row], accumulator: &mut [Row]) {
        let (a, b) = (self.gather(0, a), self.gather(1, b));
        let dwords = self.output.bits().div_ceil(32);
        let sign = if self.negated & 4 != 0 { -1.0 } else { 1.0 };
        for (index, rows) in accumulator.chunks_exact_mut(dwords).enumerate() {
            for lane in 0..self.lanes {
                let (row, column) = self.lines(lane, index);
                let pairs = a[row * self.depth..][..self.depth].iter().zip(&b[column * self.depth..]);
                let start = sign * self.output.read(rows, lane, self.output_shift);
                let sum = match self.inputs[0] {
                    Element::Float(F64) => pairs.fold(start, |sum, (a, b)| a.mul_add(*b, sum)),
                    Element::Float(F32) => {
                        pairs.fold(start as f32, |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum)).into()
                    }
                    _ => pairs.fold(start, |sum, (a, b)| sum + a * b),
                };
                let bits = match self.output {
                    Element::Float(format) => format.nearest(sum),
                    _ if self.saturates => saturate(sum as i128, 32, true) as u64,
                    _ => sum as i64 as u64,
                };
                let kept = if self.output.bits() == 16 { rows[0][lane] & 0xffff_0000 >> self.output_shift } else { 0 };
                for (row, shift) in rows.iter_mut().zip([0, 32]) {
                    row[lane] = kept | (bits << self.output_shift >> shift) as u32;
                }
            }
        }
    }
}
