//! Matrix instructions: `mma`, `wgmma`, `ldmatrix`, `stmatrix` and `movmatrix`.
//!
//! A warp holds a matrix in 8-row tiles, one register each: lane `4 × row + n` has the `n`th 32 bits of a row.
//! Products are summed in double precision and rounded once; hardware keeps fewer bits, in an unspecified order.
//! `wgmma` finishes at once.

use super::access::Address;
use super::body::Operand;
use super::code::{Operation, Slot};
use super::decode::Decoder;
use super::execute::{Access, Host};
use super::types::{B32, PRED, Space, Type, mask};
use crate::block::{Offer, Offers};
use crate::float::{F32, TF32};
use crate::{Error, Result};

pub(super) struct Matrix {
    /// The registers that the thread shows to its warp.
    offered: Vec<Slot>,
    outputs: Vec<Slot>,
    kind: Kind,
}

enum Kind {
    Load { address: Address, transposed: bool },
    Store { address: Address, transposed: bool },
    Transpose,
    Multiply(Product),
}

struct Product {
    /// 1 for `m8`; otherwise 2, the tiles that one warp's rows span.
    row_tiles: usize,
    depth: usize,
    a: Factor,
    b: Factor,
    accumulators: Vec<Slot>,
    accumulator_type: Type,
    result_type: Type,
    /// When this is zero, the accumulators are not added.
    accumulates: Slot,
    sign: f64,
    saturates: bool,
}

struct Factor {
    ty: Type,
    source: Source,
}

enum Source {
    /// Starts at this index of the offer.
    Registers(usize),
    Shared {
        descriptor: Slot,
        transposed: bool,
    },
}

fn offered(offers: &Offers, lane: usize, index: usize) -> Result<u64> {
    let value = offers.get(lane).and_then(|offer| offer.as_ref()?.get(index));
    value
        .copied()
        .ok_or_else(|| Error::fault(format!("a matrix instruction needs the whole warp, and lane {lane} is absent")))
}

fn number(ty: Type, bits: u64) -> f64 {
    match ty.format() {
        Some(TF32) => TF32.to_f64(bits >> (F32.bits() - TF32.bits())),
        Some(format) => format.to_f64(bits),
        None => ty.value(bits) as f64,
    }
}

/// The elements in one register.
fn packing(ty: Type) -> usize {
    (32 / ty.lane_bits as usize).max(1)
}

/// Where a `wgmma` descriptor puts an element: `line` is its row of A or column of B.
fn shared_address(descriptor: u64, line: u64, k: u64, size: u64, transposed: bool) -> u64 {
    let [start, leading, stride] = [0, 16, 32].map(|at| (descriptor >> at & 0x3FFF) << 4);
    let width = [16, 128, 64, 32][(descriptor >> 62) as usize];
    // A core matrix is eight rows of `width` bytes.
    let (row, byte) = if transposed { (k, line * size) } else { (line, k * size) };
    let (row_step, byte_step) = if transposed && width == 16 { (leading, stride) } else { (stride, leading) };
    let address = start + row / 8 * row_step + row % 8 * width + byte / width * byte_step + byte % width;
    let phase = (address >> 7).wrapping_sub(descriptor >> 49 & 7);
    address ^ (phase & (width / 16 - 1)) << 4
}

/// What a thread can see while it multiplies.
struct View<'a, H> {
    registers: &'a [u64],
    offers: &'a Offers,
    host: &'a mut H,
}

impl Factor {
    /// A row of A or a column of B. `first_line` is where this warp's share begins in shared memory.
    fn line(
        &self,
        view: &mut View<impl Host>,
        [first_line, line]: [usize; 2],
        tiles: usize,
        depth: usize,
    ) -> Result<Vec<f64>> {
        let (ty, packing) = (self.ty, packing(self.ty));
        let element = |k: usize| match self.source {
            Source::Registers(first) => {
                let word = k / packing;
                let bits = offered(view.offers, line % 8 * 4 + word % 4, first + word / 4 * tiles + line / 8)?;
                Ok(number(ty, ty.lane(bits, (k % packing) as u32)))
            }
            Source::Shared { descriptor, transposed } => {
                let (descriptor, line) = (view.registers[descriptor as usize], (first_line + line) as u64);
                let address = shared_address(descriptor, line, k as u64, ty.size() as u64, transposed);
                let (location, mut bytes) = (view.host.windows().locate(Space::Shared, address, ty.size())?, [0; 8]);
                view.host.read(location, &mut bytes[..ty.size()], Access::Plain)?;
                Ok(number(ty, u64::from_le_bytes(bytes)))
            }
        };
        (0..depth).map(element).collect()
    }
}

impl Product {
    fn results(&self, view: &mut View<impl Host>, thread: usize, count: usize) -> Result<Vec<u64>> {
        let (lane, first_row) = (thread % 32, thread / 32 % 4 * 16);
        let row = |tile| self.a.line(view, [first_row, tile * 8 + lane / 4], self.row_tiles, self.depth);
        let rows = (0..self.row_tiles).map(row).collect::<Result<Vec<_>>>()?;
        let (from, to) = (self.accumulator_type, self.result_type);
        let mut results = vec![0; count];
        for index in 0..count * packing(to) {
            let column = index / (2 * self.row_tiles) * 8 + lane % 4 * 2 + index % 2;
            let column = self.b.line(view, [0, column], 1, self.depth)?;
            let mut sum =
                self.sign * rows[index / 2 % self.row_tiles].iter().zip(column).map(|(a, b)| a * b).sum::<f64>();
            if view.registers[self.accumulates as usize] != 0 {
                let bits = view.registers[self.accumulators[index / packing(from)] as usize];
                sum += number(from, from.lane(bits, (index % packing(from)) as u32));
            }
            let bits = match to.format() {
                Some(format) => format.nearest(sum),
                None if self.saturates => to.saturate(sum as i128),
                None => sum as i64 as u64,
            };
            results[index / packing(to)] |=
                (bits & mask(to.lane_bits)) << (index % packing(to) * to.lane_bits as usize);
        }
        Ok(results)
    }
}

/// The row and column of the two 16-bit elements that a lane holds of an 8 × 8 tile.
fn tile_places(lane: usize, transposed: bool) -> [(usize, usize); 2] {
    [0, 1].map(|half| if transposed { (lane % 4 * 2 + half, lane / 4) } else { (lane / 4, lane % 4 * 2 + half) })
}

impl Matrix {
    pub fn offer(&self, registers: &[u64]) -> Offer {
        match self.kind {
            Kind::Load { address, .. } | Kind::Store { address, .. } => Offer::from_elem(address.value(registers), 1),
            _ => self.offered.iter().map(|&slot| registers[slot as usize]).collect(),
        }
    }

    pub fn finish(&self, registers: &mut [u64], thread: usize, offers: &Offers, host: &mut impl Host) -> Result<()> {
        let lane = thread % 32;
        // Lane `8 × tile + row` gives the address of that row.
        let windows = host.windows().clone();
        let locate = |address: &Address, tile: usize, (row, column): (usize, usize)| {
            Ok(windows.locate(address.space(), offered(offers, tile * 8 + row, 0)?, 16)?.plus(2 * column as u64))
        };
        let results = match &self.kind {
            Kind::Multiply(product) => {
                product.results(&mut View { registers, offers, host }, thread, self.outputs.len())?
            }
            Kind::Transpose => {
                let half = |(row, column)| Ok(offered(offers, row * 4 + column / 2, 0)? >> (column % 2 * 16) & 0xFFFF);
                let [low, high]: [Result<u64>; 2] = tile_places(lane, true).map(half);
                vec![high? << 16 | low?]
            }
            Kind::Load { address, transposed } => {
                let load = |tile| {
                    let mut bytes = [0; 8];
                    for (place, half) in tile_places(lane, *transposed).into_iter().zip(bytes.chunks_mut(2)) {
                        host.read(locate(address, tile, place)?, half, Access::Plain)?;
                    }
                    Ok(u64::from_le_bytes(bytes))
                };
                (0..self.outputs.len()).map(load).collect::<Result<_>>()?
            }
            Kind::Store { address, transposed } => {
                for (tile, &slot) in self.offered.iter().enumerate() {
                    let bytes = registers[slot as usize].to_le_bytes();
                    for (place, half) in tile_places(lane, *transposed).into_iter().zip(bytes.chunks(2)) {
                        host.write(locate(address, tile, place)?, half, Access::Plain)?;
                    }
                }
                Vec::new()
            }
        };
        self.outputs.iter().zip(results).for_each(|(&slot, result)| registers[slot as usize] = result);
        Ok(())
    }
}

fn shape(name: &str) -> Option<[usize; 3]> {
    let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    let size = |digits: &str| digits.parse().ok().filter(|size| (1..=256).contains(size));
    Some([size(m)?, size(n)?, size(k)?])
}

impl Decoder<'_, '_, '_> {
    pub fn matrix(&mut self) -> Result<Operation> {
        self.flag("sync");
        self.flag("aligned");
        if self.one_of(&["fence", "commit_group", "wait_group"]).is_some() {
            return Ok(self.ignore(Operation::Nothing));
        }
        let matrix = if self.mnemonic.ends_with("mma") { self.multiply()? } else { self.tile_move()? };
        Ok(Operation::Matrix(Box::new(matrix)))
    }

    /// The registers that hold `elements` values of a type.
    fn fragment(&mut self, ty: Type, elements: usize) -> Result<Vec<Slot>> {
        let (operands, count) = (self.elements()?, elements.div_ceil(packing(ty)));
        if operands.len() != count {
            return Err(Error::input(format!("a fragment has {} registers where {count} are needed", operands.len())));
        }
        let register = if ty.lane_bits < 32 { B32 } else { ty };
        operands.iter().map(|operand| self.read(operand, register)).collect()
    }

    fn tile_move(&mut self) -> Result<Matrix> {
        self.need(&["m8n8"])?;
        self.need(&["b16"])?;
        let (space, transposed) = (self.space(), self.flag("trans"));
        let tiles = self.one_of(&["x1", "x2", "x4"]).map_or(1, |name| usize::from(name.as_bytes()[1] - b'0'));
        if self.mnemonic == "stmatrix" {
            let kind = Kind::Store { address: self.address(space, 16)?, transposed };
            return Ok(Matrix { offered: self.fragment(B32, tiles)?, outputs: Vec::new(), kind });
        }
        let outputs = self.fragment(B32, tiles)?;
        Ok(match self.mnemonic {
            "movmatrix" => Matrix { offered: self.fragment(B32, 1)?, outputs, kind: Kind::Transpose },
            _ => Matrix {
                offered: Vec::new(),
                outputs,
                kind: Kind::Load { address: self.address(space, 16)?, transposed },
            },
        })
    }

    fn multiply(&mut self) -> Result<Matrix> {
        let is_group = self.flag("mma_async");
        let [m, n, depth] = self.modifier(shape).ok_or_else(|| self.unsupported())?;
        let (result_type, a_type, b_type, saturates) = (self.ty()?, self.ty()?, self.ty()?, self.flag("satfinite"));
        let is_dense =
            if is_group { m == 64 } else { self.flag("row") && self.flag("col") && matches!((m, n), (8 | 16, 8)) };
        if !is_dense || n % 8 != 0 || depth % (4 * packing(a_type)) != 0 || a_type.width() != b_type.width() {
            return Err(self.unsupported());
        }
        let row_tiles = m.min(16) / 8;
        let outputs = self.fragment(result_type, row_tiles * n / 4)?;
        let mut offered = Vec::new();
        let mut factor = |decoder: &mut Self, ty, tiles: usize| {
            let source = if is_group && !matches!(decoder.peek(), Some(Operand::List(_))) {
                Source::Shared { descriptor: decoder.input(Type::bits(64))?, transposed: false }
            } else {
                let first = offered.len();
                offered.extend(decoder.fragment(ty, tiles * depth / 4)?);
                Source::Registers(first)
            };
            Ok::<_, Error>(Factor { ty, source })
        };
        let (mut a, mut b) = (factor(self, a_type, row_tiles)?, factor(self, b_type, 1)?);
        let (accumulator_type, mut sign) = (if is_group { result_type } else { self.ty()? }, 1.0);
        let (accumulators, accumulates) = match is_group {
            true => (outputs.clone(), self.input(PRED)?),
            false => (self.fragment(accumulator_type, row_tiles * n / 4)?, self.body.constant(1)),
        };
        if is_group && self.has_operand() {
            sign = self.immediate()? as i64 as f64 * self.immediate()? as i64 as f64;
            for factor in [&mut a, &mut b] {
                if let (Source::Shared { transposed, .. }, true) = (&mut factor.source, self.has_operand()) {
                    *transposed = self.immediate()? != 0;
                }
            }
        }
        let product = Product {
            row_tiles,
            depth,
            a,
            b,
            accumulators,
            accumulator_type,
            result_type,
            accumulates,
            sign,
            saturates,
        };
        Ok(Matrix { offered, outputs, kind: Kind::Multiply(product) })
    }
}
