//! Types. Scalars and vectors describe themselves in 32 bits; only structs and arrays need the module's table.

use rustc_hash::FxHashMap;

use crate::{AddressSpace, Align, DataLayout, Result, TypeDisplay, bail, ensure};

/// What a type is, or what its lanes are if it is a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Int,
    Half,
    BFloat,
    Float,
    Double,
    Fp128,
    Pointer,
    /// A struct or an array: see [`Types::aggregate`].
    Aggregate,
    /// The several results of one instruction in legal IR: see [`Op::Result`](crate::Op::Result).
    Tuple,
}

/// A type: the kind in bits 0-3, then a vector bit, then a width, address space or table index. A vector keeps its
/// length in the upper half.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);

const VECTOR: u32 = 1 << 4;
const PAYLOAD_SHIFT: u32 = 5;

impl Type {
    pub const VOID: Self = Self::of(Kind::Void, 0);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const F16: Self = Self::of(Kind::Half, 16);
    pub const BF16: Self = Self::of(Kind::BFloat, 16);
    pub const F32: Self = Self::of(Kind::Float, 32);
    pub const F64: Self = Self::of(Kind::Double, 64);
    pub const F128: Self = Self::of(Kind::Fp128, 128);

    /// The widest integer that a reader accepts.
    pub const MAX_INT_BITS: u32 = 1 << 16;
    /// The longest vector.
    pub const MAX_LANES: u32 = u16::MAX as u32;
    /// The widest integer, and the highest address space, that a vector's lanes may have.
    pub const MAX_LANE_PAYLOAD: u32 = (1 << 11) - 1;

    const fn of(kind: Kind, payload: u32) -> Self {
        Self(kind as u32 | payload << PAYLOAD_SHIFT)
    }

    #[inline]
    pub const fn int(bits: u32) -> Self {
        Self::of(Kind::Int, bits)
    }

    #[inline]
    pub const fn pointer(space: AddressSpace) -> Self {
        Self::of(Kind::Pointer, space.0)
    }

    #[inline]
    pub const fn tuple(results: usize) -> Self {
        Self::of(Kind::Tuple, results as u32)
    }

    /// A vector of this scalar, if there is such a type within the limits.
    pub fn checked_vector(self, lanes: u64) -> Option<Self> {
        let fits = self.payload() <= Self::MAX_LANE_PAYLOAD && (1..=Self::MAX_LANES.into()).contains(&lanes);
        (self.is_scalar() && fits).then(|| self.vector(lanes as u32))
    }

    /// A vector of this scalar, which must be within the limits.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Self {
        Self(self.0 | VECTOR | lanes << 16)
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self.0 & 0xF {
            0 => Kind::Void,
            1 => Kind::Int,
            2 => Kind::Half,
            3 => Kind::BFloat,
            4 => Kind::Float,
            5 => Kind::Double,
            6 => Kind::Fp128,
            7 => Kind::Pointer,
            8 => Kind::Aggregate,
            _ => Kind::Tuple,
        }
    }

    #[inline]
    const fn payload(self) -> u32 {
        self.element().0 >> PAYLOAD_SHIFT
    }

    /// The type of a vector's lanes; any other type is its own element.
    #[inline]
    pub const fn element(self) -> Self {
        if self.is_vector() { Self(self.0 & 0xFFFF & !VECTOR) } else { self }
    }

    /// This shape, scalar or vector, with another element.
    #[inline]
    pub const fn with_element(self, element: Self) -> Self {
        if self.is_vector() { element.vector(self.lanes()) } else { element }
    }

    /// A vector's length; 1 for any other type.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> 16 } else { 1 }
    }

    /// The width of an integer or a float, or of each lane of a vector of them. [`Types::bits`] knows pointers too.
    #[inline]
    pub const fn element_bits(self) -> u32 {
        self.payload()
    }

    /// The address space of a pointer, or of each lane of a vector of them.
    #[inline]
    pub const fn address_space(self) -> AddressSpace {
        AddressSpace(self.payload())
    }

    /// How many results a tuple has; 0 for any other type.
    #[inline]
    pub const fn tuple_len(self) -> usize {
        if self.is_tuple() { self.payload() as usize } else { 0 }
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & VECTOR != 0
    }

    /// Whether this is one integer, float or pointer.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        matches!(self.0 & 0x1F, 1..=7)
    }

    /// Whether this is an integer or a vector of them.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 & 0xF == Kind::Int as u32
    }

    /// Whether this is a float or a vector of them.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.0 & 0xF, 2..=6)
    }

    /// Whether this is a pointer or a vector of them.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.0 & 0xF == Kind::Pointer as u32
    }

    #[inline]
    pub const fn is_aggregate(self) -> bool {
        self.0 & 0xF == Kind::Aggregate as u32
    }

    #[inline]
    pub const fn is_tuple(self) -> bool {
        self.0 & 0xF == Kind::Tuple as u32
    }

    /// The bits of a float's significand that are stored.
    pub const fn fraction_bits(self) -> u32 {
        match self.kind() {
            Kind::Half => 10,
            Kind::BFloat => 7,
            Kind::Float => 23,
            Kind::Double => 52,
            _ => 112,
        }
    }

    /// The bits of a float's exponent.
    pub const fn exponent_bits(self) -> u32 {
        self.element_bits() - self.fraction_bits() - 1
    }

    /// The encoding, for hashing.
    #[inline]
    pub const fn as_u32(self) -> u32 {
        self.0
    }
}

/// The shape of a struct or an array. Structs are compared by shape: their names are not kept.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Struct { fields: Box<[Type]>, packed: bool },
    Array { element: Type, length: u64 },
}

#[derive(Clone, Debug)]
struct LaidOut {
    shape: Aggregate,
    offsets: Box<[u64]>,
    size: u64,
    align: Align,
    depth: u32,
}

/// A module's structs and arrays, and the size of every type on its target.
#[derive(Clone, Debug)]
pub struct Types {
    layout: DataLayout,
    aggregates: Vec<LaidOut>,
    interned: FxHashMap<Aggregate, Type>,
}

impl Types {
    /// How deeply structs and arrays may nest. Passes walk types by recursion.
    pub const MAX_DEPTH: u32 = 256;
    /// The largest type, in bytes.
    pub const MAX_SIZE: u64 = 1 << 48;

    pub fn new(layout: DataLayout) -> Self {
        Self { layout, aggregates: Vec::new(), interned: FxHashMap::default() }
    }

    #[inline]
    pub fn layout(&self) -> DataLayout {
        self.layout
    }

    /// The one type with this shape.
    pub fn intern(&mut self, shape: Aggregate) -> Result<Type> {
        if let Some(&ty) = self.interned.get(&shape) {
            return Ok(ty);
        }
        let laid_out = self.lay_out(shape.clone())?;
        let ty = Type::of(Kind::Aggregate, self.aggregates.len() as u32);
        self.aggregates.push(laid_out);
        self.interned.insert(shape, ty);
        Ok(ty)
    }

    /// The unpacked struct of these fields.
    pub fn struct_of(&mut self, fields: &[Type]) -> Result<Type> {
        self.intern(Aggregate::Struct { fields: fields.into(), packed: false })
    }

    fn lay_out(&self, shape: Aggregate) -> Result<LaidOut> {
        let (members, packed, repeats) = match &shape {
            Aggregate::Struct { fields, packed } => (&fields[..], *packed, 1),
            Aggregate::Array { element, length } => (std::slice::from_ref(element), false, *length),
        };
        let (mut size, mut align, mut depth) = (0, Align::ONE, 1);
        let mut offsets = Vec::with_capacity(members.len());
        for &member in members {
            ensure!(member != Type::VOID, "a struct or an array cannot hold `void`");
            let member_align = if packed { Align::ONE } else { self.align(member) };
            size = member_align.round_up(size);
            offsets.push(size);
            size = (size + self.size(member)).min(Self::MAX_SIZE + 1);
            align = align.max(member_align);
            if member.is_aggregate() {
                depth = depth.max(self.laid_out(member).depth + 1);
            }
        }
        ensure!(depth <= Self::MAX_DEPTH, "this type nests more than {} deep", Self::MAX_DEPTH);
        match align.round_up(size).checked_mul(repeats) {
            Some(size) if size <= Self::MAX_SIZE => Ok(LaidOut { shape, offsets: offsets.into(), size, align, depth }),
            _ => bail!("this type is larger than 2^48 bytes"),
        }
    }

    #[inline]
    fn laid_out(&self, ty: Type) -> &LaidOut {
        &self.aggregates[ty.payload() as usize]
    }

    /// The shape of a struct or an array.
    #[inline]
    pub fn aggregate(&self, ty: Type) -> Option<&Aggregate> {
        ty.is_aggregate().then(|| &self.laid_out(ty).shape)
    }

    /// How many fields, elements or lanes a type has directly; 0 for a scalar.
    pub fn member_count(&self, ty: Type) -> u64 {
        match self.aggregate(ty) {
            Some(Aggregate::Struct { fields, .. }) => fields.len() as u64,
            Some(Aggregate::Array { length, .. }) => *length,
            None if ty.is_vector() => ty.lanes().into(),
            None => 0,
        }
    }

    /// The type and byte offset of a struct's field or an array's element.
    #[inline]
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        match self.aggregate(ty)? {
            Aggregate::Struct { fields, .. } => {
                Some((*fields.get(index as usize)?, self.laid_out(ty).offsets[index as usize]))
            }
            Aggregate::Array { element, length } => (index < *length).then(|| (*element, index * self.size(*element))),
        }
    }

    /// Each field or element, with its byte offset.
    pub fn members(&self, ty: Type) -> impl Iterator<Item = (Type, u64)> {
        (0..).map_while(move |index| self.member(ty, index))
    }

    /// The width of a scalar, or of each lane of a vector.
    #[inline]
    pub fn element_bits(&self, ty: Type) -> u32 {
        if ty.is_pointer() { self.layout.pointer_bits(ty.address_space()) } else { ty.element_bits() }
    }

    /// The width of a scalar or a whole vector, whose lanes lie side by side with no padding.
    #[inline]
    pub fn bits(&self, ty: Type) -> u32 {
        self.element_bits(ty) * ty.lanes()
    }

    /// The integer type of offsets from a pointer, or from each lane of a vector of them.
    #[inline]
    pub fn index_type(&self, pointer: Type) -> Type {
        pointer.with_element(Type::int(self.layout.index_bits(pointer.address_space())))
    }

    /// The bytes that a store of this type may write.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        if ty.is_aggregate() { self.laid_out(ty).size } else { self.bits(ty).div_ceil(8).into() }
    }

    /// The distance between neighbours in an array of this type.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        self.align(ty).round_up(self.store_size(ty))
    }

    /// The alignment that the target's ABI gives this type.
    #[inline]
    pub fn align(&self, ty: Type) -> Align {
        if ty.is_aggregate() {
            return self.laid_out(ty).align;
        }
        let natural = Align::at_least(self.store_size(ty));
        if ty.is_int() && !ty.is_vector() { natural.min(self.layout.widest_integer_align()) } else { natural }
    }

    /// The type as LLVM spells it.
    pub fn display(&self, ty: Type) -> TypeDisplay<'_> {
        TypeDisplay { types: Some(self), ty }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structs_pad_fields_and_tail() {
        let mut types = Types::new(DataLayout::Nvptx64 { short_pointers: true });
        let shared = Type::pointer(AddressSpace::SHARED);
        let ty = types.struct_of(&[Type::I8, Type::F32.vector(3), shared, Type::int(24)]).unwrap();
        assert_eq!(types.members(ty).map(|(_, offset)| offset).collect::<Vec<_>>(), [0, 16, 32, 36]);
        assert_eq!((types.size(ty), types.align(ty).bytes()), (48, 16));
    }

    #[test]
    fn vendors_align_wide_integers_differently() {
        assert_eq!(Types::new(DataLayout::Nvptx32).align(Type::I128).bytes(), 16);
        assert_eq!(Types::new(DataLayout::Amdgcn).align(Type::I128).bytes(), 8);
    }

    #[test]
    fn oversized_arrays_are_refused() {
        let mut types = Types::new(DataLayout::Amdgcn);
        assert!(types.intern(Aggregate::Array { element: Type::I64, length: u64::MAX / 2 }).is_err());
    }
}
