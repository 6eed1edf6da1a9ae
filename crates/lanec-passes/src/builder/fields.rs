//! Values as runs of bits within registers.
//!
//! A lane of a vector, a byte of a word and a member of a loaded struct are all a [`Piece`]: a register and a bit
//! position. Moving pieces about costs nothing. Code is made only when a piece is needed in a register of its own, or
//! when several must share one. Bitcasts, memory accesses, calls and stack promotion all come down to these two.

use lanec_ir::*;
use smallvec::SmallVec;

use super::Builder;

/// The bits of a register from `shift` up. Its user knows how many count; the rest may hold anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub value: Value,
    pub shift: u32,
}

impl From<Value> for Piece {
    #[inline]
    fn from(value: Value) -> Self {
        Self { value, shift: 0 }
    }
}

/// A piece with its place in a longer string of bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub start: u64,
    pub width: u32,
    pub piece: Piece,
}

type Fields = SmallVec<[Field; 4]>;

impl Field {
    pub fn new(start: u64, width: u32, piece: impl Into<Piece>) -> Self {
        Self { start, width, piece: piece.into() }
    }

    pub fn end(self) -> u64 {
        self.start + u64::from(self.width)
    }
}

/// The parts of sorted fields that lie in a range, counted from its start.
fn clip(fields: &[Field], start: u64, width: u32) -> impl Iterator<Item = Field> {
    let end = start + u64::from(width);
    let rest = &fields[fields.partition_point(|field| field.end() <= start)..];
    rest.iter().take_while(move |field| field.start < end).map(move |field| {
        let (from, to) = (field.start.max(start), field.end().min(end));
        let piece = Piece { shift: field.piece.shift + (from - field.start) as u32, ..field.piece };
        Field { start: from - start, width: (to - from) as u32, piece }
    })
}

impl Builder<'_> {
    /// A piece at the bottom of a register of type `ty`.
    #[inline]
    pub fn register(&mut self, piece: Piece, ty: Type) -> Value {
        if piece.shift == 0 && self.ty(piece.value) == ty { piece.value } else { self.move_piece(piece, ty) }
    }

    fn move_piece(&mut self, Piece { value, shift }: Piece, ty: Type) -> Value {
        let (from, to) = (self.width(value), self.cx.types().bits(ty));
        match (from, to) {
            _ if self.op(value) == Op::Undef => self.undef(ty),
            _ if from == to && shift == 0 => self.bitcast(ty, value),
            _ if from == 2 * to && shift % to == 0 => self.half(ty, value, shift / to),
            (1, _) => self.constant_if(value, ty, 1),
            (16 | 32, _) if from < to && shift == 0 => {
                let filler = self.undef(self.ty(value));
                let doubled = self.concat(Type::int(2 * from), value, filler);
                self.register(doubled.into(), ty)
            }
            (16, _) => {
                let word = self.register(value.into(), Type::I32);
                self.register(Piece { value: word, shift }, ty)
            }
            (64, ..=32) if shift >= 32 || shift + to <= 32 => {
                let word = self.half(Type::I32, value, shift / 32);
                self.register(Piece { value: word, shift: shift % 32 }, ty)
            }
            (_, 1) => {
                let word = self.as_integer(value);
                self.test(word, 1 << shift)
            }
            _ => {
                let whole = self.as_integer(value);
                let shifted = self.with_constant(Op::LShr, whole, shift.into());
                self.register(shifted.into(), ty)
            }
        }
    }

    /// The piece that holds up to 64 bits of sorted `fields`, if they already lie so in one register.
    fn window_in_place(&mut self, fields: &[Field], start: u64, width: u32) -> Option<Piece> {
        let mut defined = clip(fields, start, width).filter(|field| self.op(field.piece.value) != Op::Undef);
        let origin = |field: Field| {
            let shift = field.piece.shift.checked_sub(field.start as u32)?;
            Some(Piece { shift, ..field.piece })
        };
        let Some(first) = defined.next() else {
            drop(defined);
            return Some(self.undef(if width > 32 { Type::I64 } else { Type::I32 }).into());
        };
        let piece = origin(first)?;
        let is_whole = piece.shift + width <= self.width(piece.value);
        (is_whole && defined.all(|field| origin(field) == Some(piece))).then_some(piece)
    }

    /// Up to 64 bits of sorted `fields`. Bits in no field are undefined.
    pub fn window(&mut self, fields: &[Field], start: u64, width: u32) -> Piece {
        if let Some(piece) = self.window_in_place(fields, start, width) {
            return piece;
        }
        if width > 32 {
            let low = self.window_as(fields, start, 32, Type::I32);
            let high = self.window_as(fields, start + 32, width - 32, Type::I32);
            return self.concat(Type::I64, low, high).into();
        }
        let mut runs = Fields::new();
        for field in clip(fields, start, width).filter(|field| self.op(field.piece.value) != Op::Undef) {
            match runs.last_mut() {
                Some(last)
                    if last.end() == field.start
                        && field.piece == (Piece { shift: last.piece.shift + last.width, ..last.piece }) =>
                {
                    last.width += field.width;
                }
                _ => runs.push(field),
            }
        }
        self.pack(&runs, width).into()
    }

    /// A [`window`](Self::window) at the bottom of a register of type `ty`.
    pub fn window_as(&mut self, fields: &[Field], start: u64, width: u32, ty: Type) -> Value {
        let piece = self.window(fields, start, width);
        self.register(piece, ty)
    }

    /// Whether [`pack_lanes`](Self::pack_lanes) would cost nothing.
    pub fn is_packed(&self, lanes: &[Piece], bits: u32) -> bool {
        let is_in_place = |(at, lane): (u32, &Piece)| *lane == Piece { shift: lanes[0].shift + at, ..lanes[0] };
        lanes.iter().all(|lane| self.op(lane.value).is_constant() && self.op(lane.value) != Op::Global)
            || lanes[0].shift.is_multiple_of(32) && (0..).step_by(bits as usize).zip(lanes).all(is_in_place)
    }

    /// Lanes of `bits` each, side by side in a register of type `ty`.
    pub fn pack_lanes(&mut self, lanes: &[Piece], bits: u32, ty: Type) -> Value {
        let fields: Fields =
            (0..).step_by(bits as usize).zip(lanes).map(|(start, &lane)| Field::new(start, bits, lane)).collect();
        self.window_as(&fields, 0, bits * lanes.len() as u32, ty)
    }

    /// Joins fields within one 32-bit word.
    fn pack(&mut self, fields: &[Field], width: u32) -> Value {
        let is_half = |field: &Field| field.width == 16 && (field.start as u32 | field.piece.shift).is_multiple_of(16);
        let narrow = fields.iter().map(|field| field.piece.value).find(|&value| self.width(value) == 16);
        if let Some(ty) = narrow.map(|value| self.ty(value))
            && fields.iter().all(is_half)
        {
            let [low, high] = [0, 16].map(|start| self.window_as(fields, start, 16, ty));
            return self.concat(if ty.is_float() { ty.vector(2) } else { Type::I32 }, low, high);
        }
        if fields.iter().all(|field| (field.start | u64::from(field.width | field.piece.shift)) % 8 == 0) {
            return self.pack_bytes(fields).0;
        }
        let mut word = self.i32(0);
        for field in fields {
            let placed = if self.ty(field.piece.value) == Type::I1 {
                self.constant_if(field.piece.value, Type::I32, 1 << field.start)
            } else {
                let bits = self.register(field.piece, Type::I32);
                let bits = if field.end() < width.into() { self.extend_low(bits, field.width, false) } else { bits };
                self.with_constant(Op::Shl, bits, field.start)
            };
            word = self.binary(Op::Or, word, placed);
        }
        word
    }

    /// A word that holds whole-byte fields, and the byte of it at which each byte of the result lies.
    fn pack_bytes(&mut self, fields: &[Field]) -> (Value, [u8; 4]) {
        let side = |this: &mut Self, fields: &[Field]| match *fields {
            [] => (this.undef(Type::I32), [Selector::ANY; 4]),
            [Field { start, width, piece }] => {
                let within = if piece.shift % 32 + width <= 32 { piece.shift % 32 } else { 0 };
                let word = this.register(Piece { shift: piece.shift - within, ..piece }, Type::I32);
                let from = |byte: u32| (8 * byte).checked_sub(start as u32).filter(|&bit| bit < width);
                (word, [0, 1, 2, 3].map(|byte| from(byte).map_or(Selector::ANY, |bit| ((within + bit) / 8) as u8)))
            }
            _ => this.pack_bytes(fields),
        };
        let (left, right) = fields.split_at(fields.len().div_ceil(2));
        let ((first, low), (second, high)) = (side(self, left), side(self, right));
        let selector = [0, 1, 2, 3].map(|byte| low[byte].min(high[byte].saturating_add(4)));
        let in_place =
            [0, 1, 2, 3].map(|byte| if selector[byte] == Selector::ANY { Selector::ANY } else { byte as u8 });
        (self.permute(first, second, selector), in_place)
    }
}
