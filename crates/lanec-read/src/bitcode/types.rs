//! The table of types. What a typed pointer points to is left alone, as in text.

use lanec_ir::*;

use super::stream::{Record, entry};
use super::{Reader, address_space};

const ENTRY_COUNT: u32 = 1;
const TYPED_POINTER: u32 = 8;
const METADATA: u32 = 16;
const STRUCT_NAME: u32 = 19;
const FUNCTION: u32 = 21;

#[derive(Default)]
pub struct TypeTable<'a>(Vec<(Record<'a>, Option<Type>)>);

impl<'a> TypeTable<'a> {
    pub fn add(&mut self, records: Vec<Record<'a>>) {
        let is_type = |record: &Record| !matches!(record.code, ENTRY_COUNT | STRUCT_NAME);
        self.0.extend(records.into_iter().filter(is_type).map(|record| (record, None)));
    }

    pub fn is_metadata(&self, number: u64) -> bool {
        self.0.get(number as usize).is_some_and(|(record, _)| record.code == METADATA)
    }
}

/// A function's type, by the numbers of its parts.
pub struct FunctionType<'p> {
    pub result: u64,
    pub params: &'p [u64],
    pub is_variadic: bool,
}

impl FunctionType<'_> {
    pub fn fixed_params(&self) -> Option<u32> {
        self.is_variadic.then_some(self.params.len() as u32)
    }
}

impl Reader<'_> {
    #[inline]
    pub(super) fn ty(&mut self, number: u64) -> Result<Type> {
        match *entry(&self.types.0, number, "type")? {
            (_, Some(ty)) => Ok(ty),
            (record, None) => {
                let ty = self.nested(record.offset, |reader| reader.build_type(record))?;
                self.types.0[number as usize].1 = Some(ty);
                Ok(ty)
            }
        }
    }

    /// The type of a value.
    pub(super) fn value_type(&mut self, number: u64) -> Result<Type> {
        let ty = self.ty(number)?;
        ensure!(ty != Type::VOID, "no value has the type `void`");
        Ok(ty)
    }

    fn build_type(&mut self, record: Record) -> Result<Type> {
        let pool = self.pool.clone();
        let mut fields = record.fields(&pool);
        Ok(match record.code {
            2 => Type::VOID,
            3 => Type::F32,
            4 => Type::F64,
            10 => Type::F16,
            14 => Type::F128,
            23 => Type::BF16,
            // An opaque struct, or a token.
            6 | 22 => self.builder.module.types.struct_of(&[])?,
            7 => {
                let (bits, most) = (fields.next()?, Type::MAX_INT_BITS);
                ensure!((1..=most.into()).contains(&bits), "an integer must have from 1 to {most} bits");
                Type::int(bits as u32)
            }
            TYPED_POINTER => Type::pointer(address_space(fields.at(1))?),
            25 => Type::pointer(address_space(fields.next()?)?),
            11 => {
                let (length, element) = (fields.next()?, self.value_type(fields.next()?)?);
                self.builder.module.types.intern(Aggregate::Array { element, length })?
            }
            12 => {
                let (lanes, element) = (fields.next()?, self.ty(fields.next()?)?);
                ensure!(fields.at(0) == 0, "scalable vectors are not supported");
                let Some(ty) = element.checked_vector(lanes) else {
                    bail!("a vector cannot hold {lanes} of {}", self.builder.show(element))
                };
                ty
            }
            18 | 20 => {
                let packed = fields.next()? != 0;
                let fields = fields.0.iter().map(|&field| self.value_type(field)).collect::<Result<_>>()?;
                self.builder.module.types.intern(Aggregate::Struct { fields, packed })?
            }
            13 => bail!("the type `x86_fp80` is not supported here"),
            15 => bail!("the type `ppc_fp128` is not supported here"),
            26 => bail!("target extension types are not supported"),
            code => bail!("types of kind {code} are not supported here"),
        })
    }

    /// The number of the type that a typed pointer points to.
    pub(super) fn pointee(&self, number: u64) -> Result<u64> {
        let (record, _) = entry(&self.types.0, number, "type")?;
        ensure!(record.code == TYPED_POINTER, "the bitcode needs a typed pointer here");
        record.fields(&self.pool).next()
    }

    /// A function's type, or that of the function that a typed pointer points to.
    pub(super) fn function_type<'p>(&self, number: u64, pool: &'p [u64]) -> Result<FunctionType<'p>> {
        let is_pointer = entry(&self.types.0, number, "type")?.0.code == TYPED_POINTER;
        let (record, _) = entry(&self.types.0, if is_pointer { self.pointee(number)? } else { number }, "type")?;
        ensure!(record.code == FUNCTION, "the bitcode needs the type of a function here");
        let mut fields = record.fields(pool);
        let [is_variadic, result] = fields.array()?;
        Ok(FunctionType { result, params: fields.0, is_variadic: is_variadic != 0 })
    }
}
