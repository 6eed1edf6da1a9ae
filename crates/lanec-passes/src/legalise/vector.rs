//! Picking members out of vectors and aggregates and putting them in, at constant or run-time positions.

use lanec_ir::*;

use super::scalar::Operand;
use super::values::{Span, packed_type, register_type};
use super::{Legaliser, Pieces};
use crate::builder::{Piece, Values};

impl Legaliser<'_> {
    /// `ExtractValue`, `InsertValue`, `ExtractElement` or `InsertElement`.
    pub fn access_member(&mut self, old: Value) {
        let (inst, args) = (self.old[old], self.old.args(old));
        let (whole, ty) = (self.span(args[0]), self.old.ty(args[0]));
        let is_insert = matches!(inst.op, Op::InsertValue | Op::InsertElement);
        let index = if ty.is_vector() {
            let index = self.number(args[args.len() - 1]).low_word(&mut self.sweep.b);
            // Out of range the result is poison, so any lane will do.
            match self.sweep.b.as_constant(index) {
                Some(index) => index % u64::from(ty.lanes()),
                None if is_insert => return self.insert_dynamic(old, index),
                None => return self.extract_dynamic(old, index),
            }
        } else {
            inst.imm.into()
        };
        let start = self.member_start(ty, index) as u32;
        let span = if is_insert {
            // A chain of inserts would be quadratic if each copied the last.
            let is_spent = self.usage[args[0].index()].uses == 1 && self.old.op(args[0]) == inst.op;
            let (member, mut span) = (self.span(args[1]), whole);
            if !is_spent {
                span.start = self.pool.len() as u32;
                self.pool.extend_from_within(whole.range());
                span.end = self.pool.len() as u32;
            }
            self.pool.copy_within(member.range(), (span.start + start) as usize);
            span
        } else if ty.is_vector() {
            // With the lane copied out, this use no longer keeps a later insert from changing the vector in place.
            let usage = &mut self.usage[args[0].index()];
            usage.uses -= u8::from(usage.uses != u8::MAX && !usage.leaves_block);
            let (from, limbs) = ((whole.start + start) as usize, self.piece_count(inst.ty) as usize);
            self.pool.extend_from_within(from..from + limbs);
            Span { start: (self.pool.len() - limbs) as u32, end: self.pool.len() as u32 }
        } else {
            Span { start: whole.start + start, end: whole.start + start + self.piece_count(inst.ty) as u32 }
        };
        self.spans[old.index()] = span;
        if self.usage[old.index()].leaves_block {
            let pieces = self.pieces(old);
            self.define(old, &pieces);
        }
    }

    /// A tree of selects on the bits of the index finds the register, and a shift finds the lane within it.
    fn extract_dynamic(&mut self, old: Value, index: Value) {
        let vector = self.old.arg(old, 0);
        let (ty, pieces) = (self.old.ty(vector), self.pieces(vector));
        let bits = self.types.element_bits(ty);
        let (mut registers, b) = (self.fill_registers(ty, &pieces), &mut self.sweep.b);
        let per_register = if packed_type(ty, bits).is_some() { 32 / bits } else { 1 };
        let (limbs, mut index_bit) = (bits.div_ceil(64) as usize, u64::from(per_register));
        while registers.len() > limbs {
            let is_odd = b.test(index, index_bit);
            let mut halved = Values::new();
            for pair in registers.chunks(2 * limbs) {
                let (even, odd) = (&pair[..limbs], &pair[pair.len() - limbs..]);
                halved.extend(even.iter().zip(odd).map(|(&even, &odd)| b.select(is_odd, odd, even)));
            }
            (registers, index_bit) = (halved, 2 * index_bit);
        }
        if per_register > 1 {
            let (word, lane) = (b.as_integer(registers[0]), b.extend_low(index, per_register.ilog2(), false));
            let shift = b.with_constant(Op::Mul, lane, bits.into());
            registers[0] = b.binary(Op::LShr, word, shift);
        }
        self.define(old, &registers.iter().map(|&register| register.into()).collect::<Pieces>());
    }

    /// Each register keeps its value unless the index names it.
    fn insert_dynamic(&mut self, old: Value, index: Value) {
        let (ty, args) = (self.old.ty(old), self.old.args(old));
        let (pieces, element, bits) = (self.pieces(args[0]), self.pieces(args[1]), self.types.element_bits(ty));
        let (mut registers, b) = (self.fill_registers(ty, &pieces), &mut self.sweep.b);
        if packed_type(ty, bits).is_some() {
            let per_register = 32 / bits;
            let lane = b.extend_low(index, per_register.ilog2(), false);
            let (shift, ones) = (b.with_constant(Op::Mul, lane, bits.into()), b.i32(low_mask(bits) as u32));
            let (mask, element) = (b.binary(Op::Shl, ones, shift), b.register(element[0], Type::I32));
            let (placed, which) =
                (b.binary(Op::Shl, element, shift), b.with_constant(Op::LShr, index, per_register.ilog2().into()));
            let is_alone = registers.len() == 1;
            for (position, register) in (0..).zip(&mut registers) {
                let (word, none) = (b.as_integer(*register), b.i32(0));
                let is_named = if is_alone { b.bool(true) } else { b.icmp_constant(IntPredicate::Eq, which, position) };
                let (mask, difference) = (b.select(is_named, mask, none), b.binary(Op::Xor, word, placed));
                let change = b.binary(Op::And, difference, mask);
                *register = b.binary(Op::Xor, word, change);
            }
        } else {
            for (position, lane) in (0..).zip(registers.chunks_mut(element.len())) {
                let is_named = b.icmp_constant(IntPredicate::Eq, index, position);
                for (register, &piece) in lane.iter_mut().zip(&element) {
                    let new = b.register(piece, b.ty(*register));
                    *register = b.select(is_named, new, *register);
                }
            }
        }
        let pieces = self.in_registers(ty, &registers);
        self.define(old, &pieces);
    }

    pub fn shuffle(&mut self, old: Value) -> Pieces {
        let (ty, args) = (self.old.ty(old), self.old.args(old));
        let sources = [self.span(args[0]), self.span(args[1])];
        let (lanes, limbs) = (self.old.ty(args[0]).lanes() as usize, self.piece_count(ty.element()) as usize);
        let mut pieces = Pieces::new();
        for position in 0..ty.lanes() as usize {
            match self.old.mask_lane(args[2], position).map(|lane| lane as usize) {
                Some(lane) => {
                    pieces.extend_from_slice(&self.pool[sources[lane / lanes].range()][lane % lanes * limbs..][..limbs])
                }
                None => pieces.extend(std::iter::repeat_n(Piece::from(self.sweep.b.undef(Type::I64)), limbs)),
            }
        }
        pieces
    }

    pub fn select(&mut self, old: Value) -> Pieces {
        let (ty, args) = (self.old.ty(old), self.old.args(old));
        let [conditions, yes, no] = [0, 1, 2].map(|position| self.pieces(args[position]));
        if let [condition] = conditions[..] {
            let condition = self.sweep.b.register(condition, Type::I1);
            let (mut yes, no) = (self.fill_registers(ty, &yes), self.fill_registers(ty, &no));
            yes.iter_mut().zip(no).for_each(|(yes, no)| *yes = self.sweep.b.select(condition, *yes, no));
            return self.in_registers(ty, &yes);
        }
        let (b, limbs) = (&mut self.sweep.b, yes.len() / conditions.len());
        let register = register_type(ty.element(), self.types.element_bits(ty));
        let lane = |at: usize| {
            let condition = b.register(conditions[at / limbs], Type::I1);
            let (yes, no) = (b.register(yes[at], register), b.register(no[at], register));
            Piece::from(b.select(condition, yes, no))
        };
        (0..yes.len()).map(lane).collect()
    }

    /// Lanes are combined in order where that matters, and otherwise half with half, which keeps pairs packed.
    pub fn reduce(&mut self, old: Value) -> Result<Pieces> {
        let (inst, args) = (self.old[old], self.old.args(old));
        let combine = Inst::new(Op::from_imm(inst.imm), inst.ty).with_flags(if inst.ty.is_float() {
            inst.flags
        } else {
            Flags::empty()
        });
        let (mut lanes, limbs) = (self.pieces(args[args.len() - 1]), self.piece_count(inst.ty) as usize);
        let apply = |this: &mut Self, left: &[Piece], right: &[Piece]| {
            let ty = if left.len() == limbs { inst.ty } else { inst.ty.vector((left.len() / limbs) as u32) };
            this.compute(combine.with_type(ty), &[Operand { ty, pieces: left }, Operand { ty, pieces: right }])
        };
        let has_start = args.len() == 2;
        while lanes.len() > limbs && (!has_start || inst.flags.contains(Flags::REASSOCIATE)) {
            let lower = (lanes.len() / limbs).next_power_of_two() / 2 * limbs;
            let upper = lanes.len() - lower;
            let combined = apply(self, &lanes[..upper], &lanes[lower..])?;
            lanes[..upper].copy_from_slice(&combined);
            lanes.truncate(lower);
        }
        if !has_start {
            return Ok(lanes);
        }
        let start = self.pieces(args[0]);
        lanes.chunks(limbs).try_fold(start, |total, lane| apply(self, &total, lane))
    }
}
