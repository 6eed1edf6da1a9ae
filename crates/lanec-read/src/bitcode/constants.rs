//! Constants and constant expressions, which are built anew in each body that uses them.

use std::rc::Rc;

use lanec_ir::*;

use super::instructions::{address_flags, binary, cast, comparison};
use super::stream::{Fields, Record, entry, signed};
use super::{Reader, Slot};
use crate::build::{Builder, Values};

const SET_TYPE: u32 = 1;
const UNDEF: u32 = 3;
const AGGREGATE: u32 = 7;
const STRING: u32 = 8;
const TERMINATED_STRING: u32 = 9;
const DATA: u32 = 22;
const POISON: u32 = 26;

impl<'a> Reader<'a> {
    pub(super) fn add_constants(&mut self, records: &[Record<'a>], pool: &[u64]) {
        let mut ty = 0;
        for &record in records {
            match record.code {
                SET_TYPE => ty = record.fields(pool).at(0),
                _ => self.slots.push(Slot::Constant(record, ty)),
            }
        }
    }

    /// The pool that holds the record of a constant.
    pub(super) fn pool_of(&self, number: u64) -> Rc<Vec<u64>> {
        if (number as usize) < self.module_slots { self.pool.clone() } else { self.local_pool.clone() }
    }

    pub(super) fn start_body(&mut self, values: usize) {
        self.builder.start_body(values);
        self.built = Default::default();
    }

    pub(super) fn is_undefined(&self, number: u64) -> bool {
        matches!(self.slots.get(number as usize), Some(Slot::Constant(Record { code: UNDEF | POISON, .. }, _)))
    }

    pub(super) fn constant(&mut self, number: u64) -> Result<Value> {
        let (record, ty) = match *entry(&self.slots, number, "value")? {
            Slot::Constant(record, ty) => (record, ty),
            Slot::Global(id) => {
                return Ok(self.builder.body.global(Type::pointer(self.builder.module.globals[id].space), id));
            }
            Slot::Intrinsic(_) | Slot::Special => bail!("an intrinsic has no address"),
            Slot::Local(_) => bail!("this is not a constant"),
        };
        if let Some(&value) = self.built.get(&number) {
            return Ok(value);
        }
        let (pool, was_constant) = (self.pool_of(number), std::mem::replace(&mut self.builder.in_constant, true));
        let value = self.nested(record.offset, |reader| {
            let ty = reader.value_type(ty)?;
            let value = reader.build_constant(record.code, record.fields(&pool), ty)?;
            reader.builder.expect_type(value, ty).map(|()| value)
        })?;
        self.builder.in_constant = was_constant;
        self.built.insert(number, value);
        Ok(value)
    }

    fn constants(&mut self, numbers: &[u64]) -> Result<Values> {
        numbers.iter().map(|&number| self.constant(number)).collect()
    }

    /// A number in every lane of a type.
    fn number(&mut self, ty: Type, limbs: &[u64]) -> Result<Value> {
        ensure!(ty.is_int() || ty.is_float(), "a number cannot have the type {}", self.builder.show(ty));
        let scalar = self.builder.body.wide_constant(ty.element(), limbs);
        Ok(self.builder.splat(ty, scalar))
    }

    /// The type of a member of a constant, and where it lies in an aggregate.
    fn member(&self, ty: Type, position: usize) -> (Type, u64) {
        self.builder.module.types.member(ty, position as u64).unwrap_or((ty.element(), 0))
    }

    fn expect_members(&self, ty: Type, code: u32, fields: Fields) -> Result<()> {
        let count = fields.0.len() as u64 + u64::from(code == TERMINATED_STRING);
        let wanted = self.builder.module.types.member_count(ty);
        ensure!(count == wanted && !ty.is_scalar(), "this constant has {count} members, but its type has {wanted}");
        Ok(())
    }

    fn build_constant(&mut self, code: u32, mut fields: Fields, ty: Type) -> Result<Value> {
        Ok(match code {
            2 => self.builder.body.zero(ty),
            UNDEF => self.builder.body.undef(ty),
            POISON => self.builder.body.poison(ty),
            4 | 5 => self.number(
                ty,
                &fields.0.iter().map(|&limb| signed(limb) as u64).collect::<smallvec::SmallVec<[_; 2]>>(),
            )?,
            6 => self.number(ty, fields.0)?,
            AGGREGATE | STRING | TERMINATED_STRING | DATA => {
                self.expect_members(ty, code, fields)?;
                let mut members = Values::new();
                for (position, &field) in fields.0.iter().chain((code == TERMINATED_STRING).then_some(&0)).enumerate() {
                    let expected = self.member(ty, position).0;
                    members.push(if code == AGGREGATE {
                        self.constant(field)?
                    } else {
                        self.number(expected, &[field])?
                    });
                    self.builder.expect_type(members[position], expected)?;
                }
                self.builder.compose(ty, &members)
            }
            10 => {
                let (inst, args) = (binary(fields.next()?, ty, fields.at(2))?, self.constants(fields.take(2)?)?);
                self.builder.push(inst, &args)
            }
            11 => {
                let [op, _, value] = fields.array()?;
                let value = self.constant(value)?;
                self.builder.cast(cast(op, ty, 0)?, value)
            }
            12 | 20 | 24 | 31 | 32 => self.constant_address(code, fields)?,
            17 => {
                let [_, left, right, predicate] = fields.array()?;
                let args = self.constants(&[left, right])?;
                self.builder.push(comparison(predicate, ty, 0)?, &args)
            }
            21 => bail!("`blockaddress` is not supported"),
            27 | 29 => self.constant(fields.at(1))?,
            _ => {
                // Between the operands stand the types of some of them.
                let (op, positions): (Op, &[usize]) = match code {
                    13 => (Op::Select, &[0, 1, 2]),
                    14 => (Op::ExtractElement, &[1, 3]),
                    15 => (Op::InsertElement, &[0, 1, 3]),
                    16 => (Op::Shuffle, &[0, 1, 2]),
                    19 => (Op::Shuffle, &[1, 2, 3]),
                    25 => (Op::FNeg, &[1]),
                    _ => bail!("constants of kind {code} are not supported here"),
                };
                let args: Values = positions.iter().map(|&at| self.constant(fields.at(at))).collect::<Result<_>>()?;
                self.builder.emit(op, ty, &args)
            }
        })
    }

    /// `getelementptr`, in any of the forms that it has had.
    fn constant_address(&mut self, code: u32, mut fields: Fields) -> Result<Value> {
        let ty = self.ty(fields.next()?)?;
        let flags = match code {
            12 | 20 => (code == 20).into(),
            24 => fields.next()? & 1,
            _ => fields.next()?,
        };
        if code == 31 {
            ensure!(fields.array::<3>()?[0] <= 64, "`inrange` is wider than an address");
        }
        let operands: Values =
            fields.0.iter().skip(1).step_by(2).map(|&at| self.constant(at)).collect::<Result<_>>()?;
        let Some((&base, indices)) = operands.split_first() else { bail!("`getelementptr` needs a pointer") };
        self.builder.element_address(ty, base, indices, address_flags(flags))
    }

    /// Puts a constant into an initialiser. Aggregates go straight to bytes, since they may be huge.
    pub(super) fn initializer(&mut self, to: &mut Initializer, ty: Type, offset: u64, number: u64) -> Result<()> {
        let (record, stated) = match *entry(&self.slots, number, "value")? {
            Slot::Constant(record, stated)
                if ty.is_aggregate() && matches!(record.code, AGGREGATE | STRING | TERMINATED_STRING | DATA) =>
            {
                (record, self.ty(stated)?)
            }
            _ => {
                let value = self.constant(number)?;
                self.builder.expect_type(value, ty)?;
                return self.builder.write_constant(to, offset, value);
            }
        };
        if stated != ty {
            return Err(self.builder.wrong_type(stated, ty));
        }
        let pool = self.pool.clone();
        let fields = record.fields(&pool);
        self.expect_members(ty, record.code, fields)?;
        self.nested(record.offset, |reader| {
            fields.0.iter().enumerate().try_for_each(|(position, &field)| {
                let (member, within) = reader.member(ty, position);
                match reader.builder.module.types.store_size(member) {
                    0 => Ok(()),
                    _ if record.code == AGGREGATE => reader.initializer(to, member, offset + within, field),
                    size => Builder::write_bytes(to, offset + within, &field.to_le_bytes()[..size.min(8) as usize]),
                }
            })
        })
    }
}
