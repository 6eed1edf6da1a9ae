//! The pieces of each value, and its two other forms: an image of bits, and whole registers.

use std::ops::Range;

use lanec_ir::*;
use smallvec::SmallVec;

use super::number::Number;
use super::{Legaliser, Pieces};
use crate::abi::for_each_member;
use crate::builder::{Field, Piece, Values};

pub(crate) type Image = SmallVec<[Field; 4]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NONE: Self = Self { start: u32::MAX, end: u32::MAX };

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// Counts no further than 255. Extracts are taken off as they are passed.
    pub uses: u8,
    pub leaves_block: bool,
}

impl Usage {
    pub fn of(body: &Body) -> Vec<Self> {
        let (mut usage, homes) = (vec![Self::default(); body.value_count()], body.homes());
        for block in body.blocks() {
            for arg in body[block].insts.iter().flat_map(|&value| body.args(value)) {
                let entry = &mut usage[arg.index()];
                entry.uses = entry.uses.saturating_add(1);
                entry.leaves_block |= homes[arg.index()] != block;
            }
        }
        usage
    }
}

/// The type of the registers that hold a scalar of this many bits.
#[inline]
pub(super) fn register_type(scalar: Type, bits: u32) -> Type {
    match bits {
        65.. => Type::I64,
        _ if bits == 1 || !scalar.is_int() => scalar,
        ..=32 => Type::I32,
        _ => Type::I64,
    }
}

/// The type of a register that several lanes of a vector share, if they do.
#[inline]
pub(super) fn packed_type(ty: Type, element_bits: u32) -> Option<Type> {
    let is_packed = ty.lanes() > 1 && matches!(element_bits, 2 | 4 | 8 | 16);
    is_packed.then(|| if ty.is_float() { ty.element().vector(2) } else { Type::I32 })
}

/// Visits the bit position and width of each piece of a scalar or a vector.
#[inline]
fn for_each_piece(types: &Types, member: Type, mut visit: impl FnMut(u64, u32)) {
    let bits = types.element_bits(member);
    for lane in 0..u64::from(member.lanes()) {
        for limb in (0..bits).step_by(64) {
            visit(lane * u64::from(bits) + u64::from(limb), (bits - limb).min(64));
        }
    }
}

impl Legaliser<'_> {
    #[inline]
    pub fn piece_count(&mut self, ty: Type) -> u64 {
        match ty.is_aggregate() {
            true => self.member_start(ty, self.types.member_count(ty)),
            false => u64::from(ty.lanes() * self.types.element_bits(ty).div_ceil(64)),
        }
    }

    /// How many pieces of an aggregate or a vector come before one of its members.
    pub fn member_start(&mut self, ty: Type, index: u64) -> u64 {
        match self.types.aggregate(ty) {
            None => index * self.piece_count(ty.element()),
            Some(&Aggregate::Array { element, .. }) => index.saturating_mul(self.piece_count(element)),
            Some(Aggregate::Struct { fields, .. }) => {
                if let Some(starts) = self.member_starts.get(&ty) {
                    return starts[index as usize];
                }
                let mut starts = vec![0u64];
                for &field in fields {
                    starts.push(starts[starts.len() - 1].saturating_add(self.piece_count(field)));
                }
                self.member_starts.entry(ty).or_insert(starts.into())[index as usize]
            }
        }
    }

    /// Gives parameters and globals their pieces at the entry, since some take instructions.
    pub fn receive_leaves(&mut self) {
        let cx = self.sweep.b.cx;
        self.sweep.b.origin = Origin { offset: cx.module.globals[cx.id].offset, location: cx.function.location };
        for old in self.old.values() {
            let pieces = match self.old.op(old) {
                Op::Param if self.usage[old.index()].uses > 0 => self.receive_param(self.old[old].imm as usize),
                Op::Global => Pieces::from_slice(&[self.address(GlobalId::from_u32(self.old[old].imm)).into()]),
                _ => continue,
            };
            self.record(old, &pieces);
        }
    }

    /// A variable that names no address space lives in global memory.
    fn address(&mut self, id: GlobalId) -> Value {
        let b = &mut self.sweep.b;
        let global = &b.cx.module.globals[id];
        let address = match global.definition {
            Definition::Alias { target, addend } => {
                let target = self.address(target);
                self.sweep.b.offset(target, addend)
            }
            Definition::Variable(_) if global.space == AddressSpace::GENERIC => {
                b.leaf(Op::Global, Type::pointer(AddressSpace::GLOBAL), id.as_u32().into())
            }
            _ => b.leaf(Op::Global, Type::pointer(global.space), id.as_u32().into()),
        };
        self.sweep.b.cast_space(global.space, address)
    }

    #[inline]
    pub fn span(&mut self, old: Value) -> Span {
        if self.spans[old.index()] == Span::NONE {
            let mut pieces = Pieces::new();
            self.constant(old, &mut pieces);
            self.record(old, &pieces);
        }
        self.spans[old.index()]
    }

    fn constant(&mut self, old: Value, out: &mut Pieces) {
        let (types, Inst { op, ty, .. }) = (self.types, self.old[old]);
        if op == Op::ConstParts {
            for &part in self.old.args(old) {
                let span = self.span(part);
                out.extend_from_slice(&self.pool[span.range()]);
            }
            return;
        }
        let (op, payload) = match op {
            Op::Poison => (Op::Undef, 0),
            Op::Zero => (Op::Const, 0),
            _ => (op, self.old.payload(old)),
        };
        for_each_member(types, ty, 0, &mut |member, _| {
            let ty = register_type(member.element(), types.element_bits(member));
            for_each_piece(types, member, |start, _| {
                let is_upper_limb = start % u64::from(types.element_bits(member)) != 0;
                out.push(self.sweep.b.leaf(op, ty, if is_upper_limb { 0 } else { payload }).into());
            });
        });
    }

    #[inline]
    pub fn pieces(&mut self, old: Value) -> Pieces {
        let span = self.span(old);
        Pieces::from_slice(&self.pool[span.range()])
    }

    /// A scalar of up to 64 bits, in its register.
    #[inline]
    pub fn register(&mut self, old: Value) -> Value {
        let (ty, span) = (self.old.ty(old), self.span(old));
        self.sweep.b.register(self.pool[span.start as usize], register_type(ty, self.types.bits(ty)))
    }

    /// A scalar of any width.
    pub fn number(&mut self, old: Value) -> Number {
        let span = self.span(old);
        Number::from_pieces(&mut self.sweep.b, self.old.ty(old), &self.pool[span.range()])
    }

    #[inline]
    pub fn record(&mut self, old: Value, pieces: &[Piece]) {
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(pieces);
        self.spans[old.index()] = Span { start, end: self.pool.len() as u32 };
    }

    /// Records a result. One that other blocks use goes into whole registers here, so that packing or unpacking it is
    /// not left to every round of some loop.
    #[inline]
    pub fn define(&mut self, old: Value, pieces: &[Piece]) {
        let ty = self.old.ty(old);
        if self.usage[old.index()].leaves_block && !ty.is_aggregate() {
            let registers = self.fill_registers(ty, pieces);
            let pieces = self.in_registers(ty, &registers);
            self.record(old, &pieces);
        } else {
            self.record(old, pieces);
        }
    }

    /// A value's bits as they lie in memory. With `pad`, each member is filled with zeros to a whole byte.
    pub fn image(&mut self, ty: Type, pieces: &[Piece], pad: bool) -> Image {
        let (types, mut image, mut next) = (self.types, Image::new(), 0);
        for_each_member(types, ty, 0, &mut |member, offset| {
            for_each_piece(types, member, |start, width| {
                image.push(Field::new(8 * offset + start, width, pieces[next]));
                next += 1;
            });
            let bits = types.bits(member);
            if pad && !bits.is_multiple_of(8) {
                image.push(Field::new(8 * offset + u64::from(bits), 8 - bits % 8, self.sweep.b.i32(0)));
            }
        });
        image
    }

    /// The value of type `ty` that has this image.
    pub fn read_image(&mut self, ty: Type, image: &[Field]) -> Pieces {
        let (types, mut pieces) = (self.types, Pieces::new());
        for_each_member(types, ty, 0, &mut |member, offset| {
            for_each_piece(types, member, |start, width| {
                pieces.push(self.sweep.b.window(image, 8 * offset + start, width))
            });
        });
        pieces
    }

    /// The types of the registers that hold a value where it must be in one place, as for a phi.
    pub fn register_types(&self, ty: Type, out: &mut impl Extend<Type>) {
        for_each_member(self.types, ty, 0, &mut |member, _| {
            let (bits, lanes) = (self.types.element_bits(member), member.lanes());
            let (ty, count) = match packed_type(member, bits) {
                Some(word) => (word, (bits * lanes).div_ceil(32)),
                None => (register_type(member.element(), bits), lanes * bits.div_ceil(64)),
            };
            out.extend(std::iter::repeat_n(ty, count as usize));
        });
    }

    /// A value in the registers of [`register_types`](Self::register_types).
    pub fn fill_registers(&mut self, ty: Type, mut pieces: &[Piece]) -> Values {
        let (types, b, mut registers) = (self.types, &mut self.sweep.b, Values::new());
        for_each_member(types, ty, 0, &mut |member, _| {
            let bits = types.element_bits(member);
            let own;
            (own, pieces) = pieces.split_at((member.lanes() * bits.div_ceil(64)) as usize);
            match packed_type(member, bits) {
                Some(word) => {
                    registers.extend(own.chunks(32 / bits as usize).map(|lanes| b.pack_lanes(lanes, bits, word)))
                }
                None => {
                    registers.extend(own.iter().map(|&piece| b.register(piece, register_type(member.element(), bits))))
                }
            }
        });
        registers
    }

    /// The inverse of [`fill_registers`](Self::fill_registers).
    pub fn in_registers(&self, ty: Type, mut registers: &[Value]) -> Pieces {
        let mut pieces = Pieces::new();
        for_each_member(self.types, ty, 0, &mut |member, _| {
            let (bits, lanes) = (self.types.element_bits(member), member.lanes());
            let count = if packed_type(member, bits).is_some() {
                pieces.extend(
                    (0..lanes * bits)
                        .step_by(bits as usize)
                        .map(|at| Piece { value: registers[at as usize / 32], shift: at % 32 }),
                );
                (bits * lanes).div_ceil(32) as usize
            } else {
                let count = (lanes * bits.div_ceil(64)) as usize;
                pieces.extend(registers[..count].iter().map(|&value| Piece::from(value)));
                count
            };
            registers = &registers[count..];
        });
        pieces
    }

    pub fn bitcast(&mut self, ty: Type, source: Value) -> Pieces {
        let (from, pieces) = (self.old.ty(source), self.pieces(source));
        if from.lanes() == ty.lanes() {
            return pieces;
        }
        let image = self.image(from, &pieces, false);
        self.read_image(ty, &image)
    }

    pub fn freeze(&mut self, source: Value) -> Pieces {
        let (ty, pieces) = (self.old.ty(source), self.pieces(source));
        let mut registers = self.fill_registers(ty, &pieces);
        registers.iter_mut().for_each(|register| *register = self.sweep.b.unary(Op::Freeze, *register));
        self.in_registers(ty, &registers)
    }
}
