//! How a value is cut into registers on its way to or from memory, parameter memory included.
//!
//! Legalisation and a back end both follow this, so the operands of a legal call need no further description.

use lanec_ir::*;
use smallvec::SmallVec;

/// Some bytes of a value's memory image, and the type of the register that carries them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub offset: u64,
    /// Fewer than the register has if that is an `i32` for one or two bytes.
    pub bytes: u64,
    pub ty: Type,
}

pub type Chunks = SmallVec<[Chunk; 4]>;

/// How a parameter or a result travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// In one register of this type.
    Scalar(Type),
    /// As an image in memory.
    Bytes { size: u64, align: Align },
}

/// PTX allows no parameter a greater alignment.
const MAX_PARAM_ALIGN: Align = Align::at_least(128);

/// How a parameter travels. What takes no room does not travel.
pub fn passing(types: &Types, param: &Param) -> Option<Passing> {
    let ty = if param.is_by_value() { param.pointee } else { param.ty };
    let size = types.size(ty);
    if size == 0 {
        return None;
    }
    if !param.is_by_value() && ty.is_scalar() && size <= 8 && !(ty.is_float() && size == 2) {
        return Some(Passing::Scalar(if ty.is_int() { Type::int((8 * size as u32).max(32)) } else { ty }));
    }
    let natural = types.align(ty).min(MAX_PARAM_ALIGN);
    let stated = param.align.filter(|_| param.is_by_value());
    Some(Passing::Bytes { size, align: param.stack_align.unwrap_or(natural).max(stated.unwrap_or(Align::ONE)) })
}

/// The registers that a legal call or return has for a parameter, in order.
pub fn param_chunks(types: &Types, param: &Param) -> Chunks {
    match passing(types, param) {
        None => Chunks::new(),
        Some(Passing::Scalar(ty)) => Chunks::from_slice(&[Chunk { offset: 0, bytes: types.store_size(ty), ty }]),
        Some(Passing::Bytes { size, align }) if param.is_by_value() => byte_chunks(size, align),
        Some(Passing::Bytes { align, .. }) => chunks(types, param.ty, align),
    }
}

/// One legal value of an argument that travels in registers, and the bits of the argument's image that it carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub start: u64,
    pub bits: u32,
    /// It takes one register of 32 bits, or two.
    pub ty: Type,
}

/// The most registers that a result comes back in.
const MAX_RESULT_REGISTERS: u64 = 32;

/// The values that a legal call or return has for a parameter, where the target
/// [passes in registers](crate::Target::passes_in_registers). Only the 16-bit lanes of a vector share one.
///
/// The callee finds them one after another behind its `ParamAddress`. Those of a `byval` argument are its bytes.
pub fn words(types: &Types, param: &Param) -> Vec<Word> {
    let run = |start: u64, bits: u64, ty: Type| {
        let step = types.bits(ty).max(32);
        (0..bits).step_by(step as usize).map(move |at| Word {
            start: start + at,
            bits: (bits - at).min(step.into()) as u32,
            ty,
        })
    };
    if param.is_by_value() {
        return run(0, 8 * types.size(param.pointee), Type::I32).collect();
    }
    let mut words = Vec::new();
    if param.ty == Type::VOID {
        return words;
    }
    for_each_member(types, param.ty, 0, &mut |member, offset| {
        let (element, bits, lanes) =
            (member.element(), u64::from(types.element_bits(member)), u64::from(member.lanes()));
        let ty = match bits {
            16 if lanes > 1 => {
                return words.extend(run(
                    8 * offset,
                    16 * lanes,
                    if element.is_float() { element.vector(2) } else { Type::I32 },
                ));
            }
            16 | 32 | 64 if !element.is_int() => element,
            33..=64 => Type::I64,
            _ => Type::I32,
        };
        words.extend((0..lanes).flat_map(|lane| run(8 * offset + lane * bits, bits, ty)));
    });
    words
}

/// Whether a result has too many [`words`] for registers. A legal call or return then has its [`param_chunks`].
pub fn returns_in_memory(types: &Types, result: &Param) -> bool {
    words(types, result).iter().map(|word| u64::from(word.bits.div_ceil(32))).sum::<u64>() > MAX_RESULT_REGISTERS
}

/// The parameters that a call really passes: further arguments to a variadic function lie behind one pointer.
pub fn passed_params(signature: &Signature) -> impl Iterator<Item = Param> {
    let fixed = signature.fixed_params.map_or(signature.params.len(), |count| count as usize);
    let further = signature.fixed_params.map(|_| Param::of(Type::pointer(AddressSpace::GENERIC)));
    signature.params[..fixed].iter().copied().chain(further)
}

/// Visits each scalar and vector in a type, with its byte offset.
pub(crate) fn for_each_member(types: &Types, ty: Type, offset: u64, visit: &mut impl FnMut(Type, u64)) {
    if !ty.is_aggregate() {
        visit(ty, offset);
    } else if types.size(ty) != 0 {
        types.members(ty).for_each(|(member, at)| for_each_member(types, member, offset + at, visit));
    }
}

/// The bytes of a type, less its padding, in chunks that are each aligned to their size.
pub(crate) fn chunks(types: &Types, ty: Type, align: Align) -> Chunks {
    let mut chunks = Chunks::new();
    for_each_member(types, ty, 0, &mut |member, offset| {
        let element = member.element();
        let unit = match types.element_bits(element) {
            32 | 64 => element,
            16 if element.is_float() => element.vector(2),
            33.. => Type::I64,
            _ => Type::I32,
        };
        cut(offset..offset + types.store_size(member), (unit, types.store_size(unit)), align, &mut chunks);
    });
    chunks
}

/// Bytes of no particular type, in chunks.
pub(crate) fn byte_chunks(size: u64, align: Align) -> Chunks {
    let mut chunks = Chunks::new();
    cut(0..size, if align.bytes() >= 8 { (Type::I64, 8) } else { (Type::I32, 4) }, align, &mut chunks);
    chunks
}

fn cut(mut range: std::ops::Range<u64>, (unit, unit_bytes): (Type, u64), align: Align, out: &mut Chunks) {
    while !range.is_empty() {
        let bytes = (1 << (range.end - range.start).ilog2()).min(unit_bytes).min(align.at_offset(range.start).bytes());
        let ty = match bytes {
            _ if bytes == unit_bytes => unit,
            2 if unit.is_vector() => unit.element(),
            _ => Type::I32,
        };
        out.push(Chunk { offset: range.start, bytes, ty });
        range.start += bytes;
    }
}

/// How many of the leading chunks one vector access can move: a power of two of like neighbours, aligned as a whole.
pub fn vector_length(chunks: &[Chunk], align: Align, widest: u64) -> usize {
    let first = chunks[0];
    let room = align.at_offset(first.offset).bytes().min(widest) / first.bytes;
    let is_next =
        |&(position, chunk): &(u64, &Chunk)| *chunk == Chunk { offset: first.offset + position * first.bytes, ..first };
    let alike = (0..room).zip(chunks).take_while(is_next).count();
    if first.bytes < 4 { 1 } else { 1 << alike.max(1).ilog2() }
}
