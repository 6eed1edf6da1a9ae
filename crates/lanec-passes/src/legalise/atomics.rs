//! Atomic read-modify-write operations: one instruction where the target has it, and otherwise a compare-and-swap loop.

use lanec_ir::*;

use super::memory::{read_chunk, space_of};
use super::number::Number;
use super::scalar::Operand;
use super::values::Image;
use super::{Legaliser, Pieces};
use crate::abi::{self, Chunk};
use crate::builder::{Builder, Field, Piece, Values};

impl Legaliser<'_> {
    pub fn check_atomic(&self, ty: Type, access: Access) -> Result<()> {
        let size = self.types.store_size(ty);
        ensure!(size <= 16, "no GPU has atomic operations on {size} bytes");
        ensure!(access.align().bytes() >= size, "an atomic operation on {size} bytes must be aligned to {size} bytes");
        Ok(())
    }

    /// `AtomicRmw` or `CmpXchg`.
    pub fn read_modify_write(&mut self, old: Value) -> Result<Pieces> {
        let (inst, args) = (self.old[old], self.old.args(old));
        let (pointer, ty) = (self.pointer(args[0])?, self.old.ty(args[1]));
        let operands: Vec<Pieces> = args[1..].iter().map(|&arg| self.pieces(arg)).collect();
        let is_private = self.is_on_stack(inst, pointer, ty);
        let mut found = match self.sweep.b.as_constant(is_private) {
            Some(0) => self.update_common(inst, pointer, ty, &operands)?,
            Some(_) => self.update_private(inst, pointer, ty, &operands)?,
            None => {
                let mut types = Vec::new();
                self.register_types(ty, &mut types);
                let mut registers: Values = types.into_iter().map(|ty| self.sweep.b.undef(ty)).collect();
                let is_common = self.sweep.b.not(is_private);
                for condition in [is_private, is_common] {
                    let update = if condition == is_private { Self::update_private } else { Self::update_common };
                    let open = self.sweep.b.begin_if(condition);
                    let found = update(self, inst, pointer, ty, &operands)?;
                    let found = self.fill_registers(ty, &found);
                    registers = self.sweep.b.end_if(open, &found, &registers);
                }
                self.in_registers(ty, &registers)
            }
        };
        if inst.op == Op::CmpXchg {
            found.extend(self.compare(IntPredicate::Eq, ty, &found, &operands[0])?);
        }
        Ok(found)
    }

    /// Whether an atomic operation must be done with plain accesses. A test at run time goes again if a later pass
    /// finds the pointer's space.
    fn is_on_stack(&mut self, inst: Inst, pointer: Value, ty: Type) -> Value {
        let b = &mut self.sweep.b;
        let space = space_of(b, pointer);
        let may_be_private = self.sees_stack && space == AddressSpace::GENERIC && !inst.access().not_private();
        if may_be_private && !b.cx.target.atomic_reaches_stack(inst, ty) {
            b.cast(Op::IsPrivate, Type::I1, pointer)
        } else {
            b.bool(space == AddressSpace::PRIVATE)
        }
    }

    /// No other thread can see this memory.
    fn update_private(&mut self, inst: Inst, pointer: Value, ty: Type, operands: &[Pieces]) -> Result<Pieces> {
        let access = Access::aligned(inst.access().align()).with_volatile(inst.access().volatile());
        let found = self.load(pointer, ty, access);
        let new = self.updated(inst, ty, &found, operands)?;
        self.store(pointer, ty, &new, access);
        Ok(found)
    }

    fn update_common(&mut self, inst: Inst, pointer: Value, ty: Type, operands: &[Pieces]) -> Result<Pieces> {
        self.check_atomic(ty, inst.access())?;
        match self.native_atomic(inst, pointer, ty, operands)? {
            Some(found) => Ok(found),
            None => self.swap_loop(inst, pointer, ty, operands),
        }
    }

    fn native_atomic(
        &mut self,
        mut inst: Inst,
        pointer: Value,
        ty: Type,
        operands: &[Pieces],
    ) -> Result<Option<Pieces>> {
        let (target, space) = (self.sweep.b.cx.target, space_of(&self.sweep.b, pointer));
        let subtracts = inst.op == Op::AtomicRmw && matches!(inst.access().rmw_op(), RmwOp::Sub | RmwOp::FSub);
        let negates = subtracts && !target.supports_atomic(inst, ty, space);
        if negates {
            inst = inst.with_access(inst.access().with_rmw_op(if ty.is_float() { RmwOp::FAdd } else { RmwOp::Add }));
        }
        if !target.supports_atomic(inst, ty, space) {
            return Ok(None);
        }
        let chunks = abi::chunks(self.types, ty, inst.access().align());
        let mut args = Values::from_slice(&[pointer]);
        for operand in operands {
            let operand = match negates {
                false => operand.clone(),
                true if ty.is_float() => self.apply(Op::FNeg, ty, &[operand])?,
                true => {
                    let zero = Number::constant(&mut self.sweep.b, ty.element_bits(), 0).pieces();
                    self.apply(Op::Sub, ty, &[&zero, operand])?
                }
            };
            let image = self.image(ty, &operand, false);
            args.extend(chunks.iter().map(|&chunk| read_chunk(&mut self.sweep.b, &image, chunk)));
        }
        let found = emit_atomic(&mut self.sweep.b, inst, &args, &chunks);
        Ok(Some(self.read_image(ty, &image_of(&chunks, &found))))
    }

    /// A value of less than a word is changed within the word around it.
    fn swap_loop(&mut self, inst: Inst, pointer: Value, ty: Type, operands: &[Pieces]) -> Result<Pieces> {
        let (access, size, b) = (inst.access(), self.types.store_size(ty), &mut self.sweep.b);
        let chunks = abi::byte_chunks(size.max(4), Align::at_least(size.max(4)));
        let align = access.align().max(b.alignment(pointer));
        let address = b.register(pointer.into(), Type::I32);
        let within = b.with_constant(Op::And, address, 3 & !(align.bytes() - 1));
        let (back, shift) = (b.negate(within), b.with_constant(Op::Shl, within, 3));
        let pointer = b.advance(pointer, back);

        let swap = access.with_align(Align::at_least(size.max(4))).with_rmw_op(RmwOp::Exchange);
        let swap = swap
            .with_ordering(access.ordering().join(access.failure_ordering()))
            .with_failure_ordering(Ordering::Monotonic);
        // The swap corrects a stale or torn guess, so each chunk of it may be read apart.
        let peek = Access::aligned(Align::at_least(chunks[0].bytes))
            .with_ordering(Ordering::Monotonic)
            .with_scope(access.scope());
        let guess = super::memory::load_chunks(b, pointer, peek, &chunks);
        let open = b.begin_loop(&guess.iter().map(|field| field.piece.value).collect::<Values>());

        let mut current = open.carried.clone();
        current[0] = b.binary(Op::LShr, current[0], shift);
        let found = self.read_image(ty, &image_of(&chunks, &current));
        let new = self.updated(inst, ty, &found, operands)?;
        let (image, b) = (self.image(ty, &new, false), &mut self.sweep.b);
        let mut replacement: Values = chunks.iter().map(|&chunk| read_chunk(b, &image, chunk)).collect();
        if size < 4 {
            let difference = b.binary(Op::Xor, replacement[0], current[0]);
            let difference = b.extend_low(difference, 8 * size as u32, false);
            let placed = b.binary(Op::Shl, difference, shift);
            replacement[0] = b.binary(Op::Xor, open.carried[0], placed);
        }
        let args = [&[pointer], &open.carried[..], &replacement[..]].concat();
        let seen = emit_atomic(b, Inst::new(Op::CmpXchg, Type::VOID).with_access(swap), &args, &chunks);
        let mut again = b.bool(false);
        for (&seen, &expected) in seen.iter().zip(&open.carried) {
            let differs = b.icmp(IntPredicate::Ne, seen, expected);
            again = b.binary(Op::Or, again, differs);
        }
        b.end_loop(open, &seen, again);
        Ok(found)
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[&[Piece]]) -> Result<Pieces> {
        self.compute(Inst::new(op, ty), &operands.iter().map(|&pieces| Operand { ty, pieces }).collect::<Vec<_>>())
    }

    fn compare(&mut self, predicate: IntPredicate, ty: Type, x: &[Piece], y: &[Piece]) -> Result<Pieces> {
        let inst = Inst::new(Op::ICmp, Type::I1).with_imm(predicate as u32);
        self.compute(inst, &[Operand { ty, pieces: x }, Operand { ty, pieces: y }])
    }

    /// `x predicate y ? yes : no`.
    fn choose(
        &mut self,
        ty: Type,
        (x, predicate, y): (&[Piece], IntPredicate, &[Piece]),
        yes: &[Piece],
        no: &[Piece],
    ) -> Result<Pieces> {
        let (holds, b) = (self.compare(predicate, ty, x, y)?[0], &mut self.sweep.b);
        let (holds, yes, no) =
            (b.register(holds, Type::I1), Number::from_pieces(b, ty, yes), Number::from_pieces(b, ty, no));
        Ok(Number::select(b, holds, &yes, &no).pieces())
    }

    /// What the operation leaves in memory that held `found`.
    fn updated(&mut self, inst: Inst, ty: Type, found: &[Piece], operands: &[Pieces]) -> Result<Pieces> {
        use IntPredicate::*;
        let operand = &operands[0][..];
        if inst.op == Op::CmpXchg {
            return self.choose(ty, (found, Eq, operand), &operands[1], found);
        }
        let constant = |this: &mut Self, value| Number::constant(&mut this.sweep.b, ty.element_bits(), value).pieces();
        let op = match inst.access().rmw_op() {
            RmwOp::Exchange => return Ok(operand.into()),
            RmwOp::Nand => {
                let (both, ones) = (self.apply(Op::And, ty, &[found, operand])?, constant(self, -1));
                return self.apply(Op::Xor, ty, &[&both, &ones]);
            }
            RmwOp::IncrementWrap => {
                let (zero, one) = (constant(self, 0), constant(self, 1));
                let next = self.apply(Op::Add, ty, &[found, &one])?;
                return self.choose(ty, (found, Uge, operand), &zero, &next);
            }
            RmwOp::DecrementWrap => {
                // Zero wraps to the greatest value, which no operand exceeds.
                let one = constant(self, 1);
                let next = self.apply(Op::Sub, ty, &[found, &one])?;
                return self.apply(Op::UMin, ty, &[&next, operand]);
            }
            RmwOp::SubIfNoBorrow => {
                let difference = self.apply(Op::Sub, ty, &[found, operand])?;
                return self.choose(ty, (found, Uge, operand), &difference, found);
            }
            RmwOp::Add => Op::Add,
            RmwOp::Sub => Op::Sub,
            RmwOp::And => Op::And,
            RmwOp::Or => Op::Or,
            RmwOp::Xor => Op::Xor,
            RmwOp::SMax => Op::SMax,
            RmwOp::SMin => Op::SMin,
            RmwOp::UMax => Op::UMax,
            RmwOp::UMin => Op::UMin,
            RmwOp::SubSaturate => Op::USubSat,
            RmwOp::FAdd => Op::FAdd,
            RmwOp::FSub => Op::FSub,
            RmwOp::FMax | RmwOp::FMaximumNum => Op::MaximumNum,
            RmwOp::FMin | RmwOp::FMinimumNum => Op::MinimumNum,
            RmwOp::FMaximum => Op::Maximum,
            RmwOp::FMinimum => Op::Minimum,
        };
        self.apply(op, ty, &[found, operand])
    }
}

fn emit_atomic(b: &mut Builder, inst: Inst, args: &[Value], chunks: &[Chunk]) -> Values {
    b.emit_results(inst, args, &chunks.iter().map(|chunk| chunk.ty).collect::<Vec<_>>())
}

fn image_of(chunks: &[Chunk], registers: &[Value]) -> Image {
    chunks
        .iter()
        .zip(registers)
        .map(|(chunk, &value)| Field::new(8 * chunk.offset, 8 * chunk.bytes as u32, value))
        .collect()
}
