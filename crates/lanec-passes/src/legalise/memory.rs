//! Loads and stores of any type and alignment, as the widest accesses that the target allows.

use lanec_ir::*;
use smallvec::SmallVec;

use super::number::Fill;
use super::values::Image;
use super::{Legaliser, Pieces};
use crate::abi::{self, Chunk};
use crate::builder::{Builder, Field, Piece, Values};

/// A store of more zeros than this many bytes is a `memset`.
const LONGEST_ZERO_STORE: u64 = 256;

/// Whether zeros will do for a constant.
pub(super) fn is_blank(op: Op) -> bool {
    matches!(op, Op::Zero | Op::Undef | Op::Poison)
}

/// The access for some chunks, each of which has a register.
pub(crate) fn chunk_access(b: &Builder, access: Access, chunk: Chunk) -> Access {
    let is_narrow = chunk.bytes < b.cx.types().store_size(chunk.ty);
    access.at_offset(chunk.offset).with_narrow_bytes(if is_narrow { chunk.bytes as u32 } else { 0 })
}

/// The space that a pointer is known to point into.
pub(super) fn space_of(b: &Builder, pointer: Value) -> AddressSpace {
    let generic = b.ty(pointer).address_space() == AddressSpace::GENERIC;
    b.ty(b.matches(pointer, Op::AddrSpaceCast).filter(|_| generic).map_or(pointer, |[specific]| specific))
        .address_space()
}

fn for_each_vector(
    b: &mut Builder,
    pointer: Value,
    access: Access,
    mut chunks: &[Chunk],
    mut visit: impl FnMut(&mut Builder, Value, Access, &[Chunk]),
) {
    let space = space_of(b, pointer);
    while let Some(&first) = chunks.first() {
        let vector;
        let widest = if access.is_atomic() { u64::MAX } else { b.cx.target.widest_access(space) };
        (vector, chunks) =
            chunks.split_at(abi::vector_length(chunks, b.cx.target.usable_alignment(space, access.align()), widest));
        let address = b.offset(pointer, first.offset as i64);
        visit(b, address, chunk_access(b, access, first), vector);
    }
}

/// Loads chunks, and gives the image that they make.
pub(crate) fn load_chunks(b: &mut Builder, pointer: Value, access: Access, chunks: &[Chunk]) -> Image {
    let mut image = Image::new();
    for_each_vector(b, pointer, access, chunks, |b, address, access, vector| {
        let types: SmallVec<[Type; 8]> = vector.iter().map(|chunk| chunk.ty).collect();
        let loaded = b.emit_results(Inst::new(Op::Load, Type::VOID).with_access(access), &[address], &types);
        image.extend(
            vector.iter().zip(loaded).map(|(chunk, value)| Field::new(8 * chunk.offset, 8 * chunk.bytes as u32, value)),
        );
    });
    image
}

/// Stores chunks of an image, but for those that are undefined.
pub(crate) fn store_chunks(b: &mut Builder, pointer: Value, access: Access, chunks: &[Chunk], image: &[Field]) {
    for_each_vector(b, pointer, access, chunks, |b, address, access, vector| {
        let args: Values =
            std::iter::once(address).chain(vector.iter().map(|&chunk| read_chunk(b, image, chunk))).collect();
        if !access.is_plain() || args[1..].iter().any(|&value| b.op(value) != Op::Undef) {
            b.emit(Inst::new(Op::Store, Type::VOID).with_access(access), &args);
        }
    });
}

pub(super) fn read_chunk(b: &mut Builder, image: &[Field], chunk: Chunk) -> Value {
    b.window_as(image, 8 * chunk.offset, 8 * chunk.bytes as u32, chunk.ty)
}

impl Legaliser<'_> {
    pub fn alloca(&mut self, old: Value) -> Pieces {
        let (inst, bytes, b) = (self.old[old], self.number(self.old.arg(old, 0)), &mut self.sweep.b);
        let private = Type::pointer(AddressSpace::PRIVATE);
        let bytes = bytes.resize(b, self.types.bits(private), Fill::Zero).limbs[0];
        let slot = b.emit(inst.with_type(private), &[bytes]);
        Pieces::from_slice(&[b.cast_space(inst.ty.address_space(), slot).into()])
    }

    pub fn pointer(&mut self, old: Value) -> Result<Value> {
        ensure!(self.types.bits(self.old.ty(old)) <= 64, "buffer pointers are not supported here");
        Ok(self.register(old))
    }

    pub fn load_or_store(&mut self, old: Value) -> Result<Pieces> {
        let (inst, args) = (self.old[old], self.old.args(old));
        let (pointer, access) = (self.pointer(args[0])?, inst.access());
        let ty = args.get(1).map_or(inst.ty, |&stored| self.old.ty(stored));
        let size = self.types.store_size(ty);
        if access.is_atomic() {
            self.check_atomic(ty, access)?;
        }
        match args.get(1) {
            None => return Ok(self.load(pointer, ty, access)),
            Some(&stored) if self.old.is_undefined(stored) && access.is_plain() => {}
            Some(&stored) if size > LONGEST_ZERO_STORE && is_blank(self.old.op(stored)) => {
                let (zero, size) = (self.sweep.b.i32(0), self.sweep.b.constant(Type::I64, size));
                super::transfer::fill(&mut self.sweep.b, pointer, zero, size, access);
            }
            Some(&stored) => {
                let pieces = self.pieces(stored);
                self.store(pointer, ty, &pieces, access);
            }
        }
        Ok(Pieces::new())
    }

    fn plan(&self, pointer: Value, ty: Type, access: Access) -> (Access, abi::Chunks) {
        let align = access.align().max(self.sweep.b.alignment(pointer));
        let as_one = access.is_atomic() && ty.is_vector();
        let ty = if as_one { Type::int(self.types.bits(ty)) } else { ty };
        let usable = self.sweep.b.cx.target.usable_alignment(space_of(&self.sweep.b, pointer), align);
        (access.with_align(align), abi::chunks(self.types, ty, usable))
    }

    pub fn load(&mut self, pointer: Value, ty: Type, access: Access) -> Pieces {
        let (access, chunks) = self.plan(pointer, ty, access);
        let from_param = space_of(&self.sweep.b, pointer) == AddressSpace::PARAM;
        let access = access.with_invariant(access.invariant() || from_param);
        let mut image = load_chunks(&mut self.sweep.b, pointer, access, &chunks);
        if from_param {
            image.iter_mut().for_each(|field| field.piece.value = self.as_argument(field.piece.value));
        }
        self.read_image(ty, &image)
    }

    pub fn store(&mut self, pointer: Value, ty: Type, pieces: &[Piece], access: Access) {
        let ((access, chunks), image) = (self.plan(pointer, ty, access), self.image(ty, pieces, true));
        store_chunks(&mut self.sweep.b, pointer, access, &chunks, &image);
    }

    /// Each lane is accessed on its own, behind a branch on its bit of the mask.
    pub fn masked(&mut self, old: Value) -> Result<Pieces> {
        use Op::*;
        let (inst, args) = (self.old[old], self.old.args(old));
        let is_load = matches!(inst.op, MaskedLoad | ExpandLoad | Gather);
        let (mask, vector) = if is_load { (args[1], args[2]) } else { (args[2], args[1]) };
        let element = self.old.ty(vector).element();
        let stride = self.types.store_size(element);
        let has_addresses = matches!(inst.op, Gather | Scatter) || self.types.bits(element).is_multiple_of(8);
        ensure!(has_addresses, "`{}` needs lanes of whole bytes", inst.op.name());
        let pointer_type = self.old.ty(args[0]).element();
        ensure!(self.types.bits(pointer_type) <= 64, "buffer pointers are not supported here");

        let (pointers, mask, mut lanes) = (self.pieces(args[0]), self.pieces(mask), self.pieces(vector));
        let (limbs, mut next) = (lanes.len() / mask.len(), self.sweep.b.register(pointers[0], pointer_type));
        for (position, lane) in lanes.chunks_mut(limbs).enumerate() {
            let b = &mut self.sweep.b;
            let is_active = b.register(mask[position], Type::I1);
            let (pointer, access) = match inst.op {
                Gather | Scatter => (b.register(pointers[position], pointer_type), inst.access()),
                MaskedLoad | MaskedStore => {
                    let offset = position as u64 * stride;
                    (b.offset(next, offset as i64), inst.access().at_offset(offset))
                }
                _ => {
                    let step = b.constant_if(is_active, Type::I32, stride);
                    let after = b.advance(next, step);
                    (std::mem::replace(&mut next, after), inst.access().at_offset(stride))
                }
            };
            let known = b.as_constant(is_active);
            if known == Some(0) {
                continue;
            }
            let skipped = if is_load { self.fill_registers(element, lane) } else { Values::new() };
            let open = known.is_none().then(|| self.sweep.b.begin_if(is_active));
            let mut registers = Values::new();
            if is_load {
                let loaded = self.load(pointer, element, access);
                registers = self.fill_registers(element, &loaded);
            } else {
                self.store(pointer, element, lane, access);
            }
            if let Some(open) = open {
                registers = self.sweep.b.end_if(open, &registers, &skipped);
            }
            lane.iter_mut().zip(registers).for_each(|(piece, register)| *piece = register.into());
        }
        Ok(if is_load { lanes } else { Pieces::new() })
    }
}
