//! The record of each instruction.

use lanec_ir::*;
use rustc_hash::FxHashSet;

use super::stream::{Fields, entry, signed};
use super::{Reader, address_space, alignment};
use crate::build::{Values, with_scope};

/// Gathers the flags that stand for the bits of a field, lowest first.
fn flags(field: u64, meanings: &[Flags]) -> Flags {
    (0..).zip(meanings).filter(|(bit, _)| field >> bit & 1 != 0).fold(Flags::empty(), |all, (_, &flag)| all | flag)
}

const WRAPPING: &[Flags] = &[Flags::NO_UNSIGNED_WRAP, Flags::NO_SIGNED_WRAP];

pub fn float_flags(field: u64) -> Flags {
    use Flags as F;
    flags(
        field,
        &[
            F::FAST,
            F::NO_NANS,
            F::NO_INFS,
            F::NO_SIGNED_ZEROS,
            F::RECIPROCAL,
            F::CONTRACT,
            F::APPROXIMATE,
            F::REASSOCIATE,
        ],
    )
}

pub fn address_flags(field: u64) -> Flags {
    flags(field, &[Flags::IN_BOUNDS | Flags::NO_SIGNED_WRAP, Flags::NO_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP])
}

pub fn binary(number: u64, ty: Type, field: u64) -> Result<Inst> {
    use Op::*;
    let op = *entry(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], number, "operation")?;
    let (op, flags) = match op {
        Add if ty.is_float() => (FAdd, float_flags(field)),
        Sub if ty.is_float() => (FSub, float_flags(field)),
        Mul if ty.is_float() => (FMul, float_flags(field)),
        SDiv if ty.is_float() => (FDiv, float_flags(field)),
        SRem if ty.is_float() => (FRem, float_flags(field)),
        Add | Sub | Mul | Shl => (op, flags(field, WRAPPING)),
        UDiv | SDiv | LShr | AShr => (op, flags(field, &[Flags::EXACT])),
        Or => (op, flags(field, &[Flags::DISJOINT])),
        _ => (op, Flags::empty()),
    };
    Ok(Inst::new(op, ty).with_flags(flags))
}

pub fn cast(number: u64, ty: Type, field: u64) -> Result<Inst> {
    use Op::*;
    const CASTS: [Op; 14] = [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddrSpaceCast,
        PtrToInt,
    ];
    let op = *entry(&CASTS, number, "conversion")?;
    Ok(Inst::new(op, ty).with_flags(match op {
        Trunc => flags(field, WRAPPING),
        ZExt | UiToFp => flags(field, &[Flags::NON_NEGATIVE]),
        FpTrunc | FpExt => float_flags(field),
        _ => Flags::empty(),
    }))
}

/// A comparison that yields `ty`.
pub fn comparison(number: u64, ty: Type, field: u64) -> Result<Inst> {
    use IntPredicate::*;
    if number < 16 {
        return Ok(Inst::new(Op::FCmp, ty).with_imm(number as u32).with_flags(float_flags(field)));
    }
    let predicate = *entry(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle], number.wrapping_sub(32), "comparison")?;
    Ok(Inst::new(Op::ICmp, ty).with_imm(predicate as u32).with_flags(flags(field, &[Flags::NON_NEGATIVE])))
}

fn atomic_operation(number: u64) -> Result<RmwOp> {
    use RmwOp::*;
    const OPERATIONS: [RmwOp; 23] = [
        Exchange,
        Add,
        Sub,
        And,
        Nand,
        Or,
        Xor,
        SMax,
        SMin,
        UMax,
        UMin,
        FAdd,
        FSub,
        FMax,
        FMin,
        IncrementWrap,
        DecrementWrap,
        SubIfNoBorrow,
        SubSaturate,
        FMaximum,
        FMinimum,
        FMaximumNum,
        FMinimumNum,
    ];
    entry(&OPERATIONS, number, "atomic operation").copied()
}

fn ordering(number: u64) -> Result<Ordering> {
    entry(Ordering::ALL, number, "atomic ordering").copied()
}

/// The kinds of record.
mod code {
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const EXTRACT_ELEMENT: u32 = 6;
    pub const INSERT_ELEMENT: u32 = 7;
    pub const SHUFFLE: u32 = 8;
    pub const RETURN: u32 = 10;
    pub const BRANCH: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const VA_ARG: u32 = 23;
    pub const EXTRACT_VALUE: u32 = 26;
    pub const INSERT_VALUE: u32 = 27;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const CALL: u32 = 34;
    pub const FENCE: u32 = 36;
    /// Up to LLVM 12, when the pointer gave the operand's type.
    pub const UNTYPED_RMW: u32 = 38;
    pub const ATOMIC_LOAD: u32 = 41;
    pub const ELEMENT_ADDRESS: u32 = 43;
    pub const STORE: u32 = 44;
    pub const ATOMIC_STORE: u32 = 45;
    pub const COMPARE_EXCHANGE: u32 = 46;
    pub const NEGATE: u32 = 56;
    pub const FREEZE: u32 = 58;
    pub const RMW: u32 = 59;
}

impl Reader<'_> {
    /// Builds an instruction. [`Value::NONE`] is one that came to nothing.
    pub(super) fn instruction(&mut self, kind: u32, mut fields: Fields) -> Result<Value> {
        use code::*;
        let fields = &mut fields;
        match kind {
            BINARY | CAST | EXTRACT_ELEMENT | INSERT_ELEMENT | SHUFFLE | EXTRACT_VALUE | INSERT_VALUE | COMPARE
            | SELECT | NEGATE | FREEZE => self.expression(kind, fields),
            LOAD | ATOMIC_LOAD | STORE | ATOMIC_STORE | COMPARE_EXCHANGE | RMW | UNTYPED_RMW => {
                self.memory_access(kind, fields)
            }
            RETURN | BRANCH | SWITCH | UNREACHABLE => self.terminator(kind, fields),
            CALL => self.call(fields),
            PHI => self.phi(fields),
            FENCE => {
                let access = self.synchronisation(Access::default(), fields)?;
                Ok(self.builder.push(Inst::new(Op::Fence, Type::VOID).with_access(access), &[]))
            }
            ELEMENT_ADDRESS => {
                let (flags, ty, base) = (fields.next()?, self.ty(fields.next()?)?, self.typed_value(fields)?);
                let mut indices = Values::new();
                while !fields.0.is_empty() {
                    indices.push(self.typed_value(fields)?);
                }
                self.builder.element_address(ty, base, &indices, address_flags(flags))
            }
            ALLOCA => {
                let [ty, count_type, count, packed] = fields.array()?;
                let (ty, count_type) = (self.value_type(ty)?, self.value_type(count_type)?);
                let count = self.numbered(count, Some(count_type))?;
                let align =
                    alignment(packed & 31 | (packed >> 8 & 7) << 5).unwrap_or(self.builder.module.types.align(ty));
                let space = fields.optional().map_or(Ok(self.stack_space), address_space)?;
                Ok(self.builder.alloca(ty, Some(count), align, space))
            }
            VA_ARG => {
                let list = self.value_type(fields.next()?).and_then(|ty| self.value(fields, ty))?;
                let ty = self.value_type(fields.next()?)?;
                Ok(self.builder.emit(Op::VaArg, ty, &[list]))
            }
            13 | 39 | 40 | 47..=52 => bail!("exception handling is not supported on a GPU"),
            31 | 57 => bail!("`indirectbr` and `callbr` are not supported on a GPU"),
            _ => bail!("the bitcode has an instruction of unknown kind {kind}"),
        }
    }

    fn expression(&mut self, kind: u32, fields: &mut Fields) -> Result<Value> {
        use code::*;
        let first = self.typed_value(fields)?;
        let ty = self.builder.ty(first);
        let path = |fields: &Fields| {
            ensure!(!fields.0.is_empty(), "this instruction needs an index");
            Ok(fields.0.iter().map(|&index| index as u32).collect::<smallvec::SmallVec<[u32; 4]>>())
        };
        Ok(match kind {
            BINARY | COMPARE => {
                let (second, op, flags) = (self.value(fields, ty)?, fields.next()?, fields.at(0));
                let inst = if kind == BINARY {
                    binary(op, ty, flags)
                } else {
                    comparison(op, ty.with_element(Type::I1), flags)
                };
                self.builder.push(inst?, &[first, second])
            }
            CAST => {
                let (to, op) = (self.value_type(fields.next()?)?, fields.next()?);
                self.builder.cast(cast(op, to, fields.at(0))?, first)
            }
            NEGATE => self.builder.push(Inst::new(Op::FNeg, ty).with_flags(float_flags(fields.at(1))), &[first]),
            FREEZE => self.builder.emit(Op::Freeze, ty, &[first]),
            SELECT => {
                let (second, condition) = (self.value(fields, ty)?, self.typed_value(fields)?);
                self.builder
                    .push(Inst::new(Op::Select, ty).with_flags(float_flags(fields.at(0))), &[condition, first, second])
            }
            EXTRACT_ELEMENT => {
                let index = self.typed_value(fields)?;
                self.builder.emit(Op::ExtractElement, ty.element(), &[first, index])
            }
            INSERT_ELEMENT => {
                let (element, index) = (self.value(fields, ty.element())?, self.typed_value(fields)?);
                self.builder.emit(Op::InsertElement, ty, &[first, element, index])
            }
            SHUFFLE => {
                let (second, mask) = (self.value(fields, ty)?, self.typed_value(fields)?);
                self.builder.shuffle(first, second, mask)?
            }
            EXTRACT_VALUE => self.builder.extract_value(first, &path(fields)?)?,
            _ => {
                let member = self.typed_value(fields)?;
                self.builder.insert_value(first, member, &path(fields)?)?
            }
        })
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Value> {
        let ty = self.value_type(fields.next()?)?;
        let (pairs, flags) = fields.0.as_chunks();
        let (mut blocks, mut values, mut seen) = (Vec::new(), Values::new(), FxHashSet::default());
        // A predecessor has an entry for each edge from it.
        for &[distance, block] in pairs.iter().filter(|[_, block]| seen.insert(*block)) {
            values.push(self.numbered(self.absolute(signed(distance) as u64), Some(ty))?);
            blocks.push(self.block(block)?);
        }
        self.builder.phi(ty, float_flags(Fields(flags).at(0)), &blocks, &values)
    }

    fn synchronisation(&self, access: Access, fields: &mut Fields) -> Result<Access> {
        let [order, scope] = fields.array()?;
        with_scope(access.with_ordering(ordering(order)?), entry(&self.scopes, scope, "scope")?)
    }

    fn memory_access(&mut self, kind: u32, fields: &mut Fields) -> Result<Value> {
        use code::*;
        let mut args = Values::from_slice(&[self.typed_value(fields)?]);
        match kind {
            LOAD | ATOMIC_LOAD => {}
            UNTYPED_RMW => args.push(self.numbered(self.absolute(fields.next()?), None)?),
            _ => args.push(self.typed_value(fields)?),
        }
        let data = match args.get(1) {
            Some(&value) => self.builder.ty(value),
            None => self.value_type(fields.next()?)?,
        };
        let (mut access, mut align) = (Access::default(), 0);
        let (op, ty) = match kind {
            COMPARE_EXCHANGE => {
                args.push(self.value(fields, data)?);
                (Op::CmpXchg, self.builder.module.types.struct_of(&[data, Type::I1])?)
            }
            RMW | UNTYPED_RMW => {
                access = access.with_rmw_op(atomic_operation(fields.next()?)?);
                (Op::AtomicRmw, data)
            }
            _ => {
                align = fields.next()?;
                if args.len() == 1 { (Op::Load, data) } else { (Op::Store, Type::VOID) }
            }
        };
        access = access.with_volatile(fields.next()? & 1 != 0);
        if !matches!(kind, LOAD | STORE) {
            access = self.synchronisation(access, fields)?;
        }
        match op {
            Op::CmpXchg => (access, align) = (access.with_failure_ordering(ordering(fields.next()?)?), fields.at(1)),
            Op::AtomicRmw => align = fields.at(0),
            _ => {}
        }
        let types = &self.builder.module.types;
        let natural = if access.is_atomic() { Align::at_least(types.store_size(data)) } else { types.align(data) };
        Ok(self
            .builder
            .push(Inst::new(op, ty).with_access(access.with_align(alignment(align).unwrap_or(natural))), &args))
    }

    fn terminator(&mut self, kind: u32, fields: &mut Fields) -> Result<Value> {
        let (mut args, mut successors) = (Values::new(), smallvec::SmallVec::new());
        let op = match (kind, fields.0) {
            (code::UNREACHABLE, _) => Op::Unreachable,
            (code::RETURN, []) => Op::Return,
            (code::RETURN, _) => {
                args.push(self.typed_value(fields)?);
                Op::Return
            }
            (code::BRANCH, &[to]) => {
                successors.push(self.block(to)?);
                Op::Jump
            }
            (code::BRANCH, _) => {
                successors.extend([self.block(fields.next()?)?, self.block(fields.next()?)?]);
                args.push(self.value(fields, Type::I1)?);
                Op::Branch
            }
            _ => {
                let ty = self.value_type(fields.next()?)?;
                args.push(self.value(fields, ty)?);
                successors.push(self.block(fields.next()?)?);
                for &[case, to] in fields.0.as_chunks().0 {
                    args.push(self.constant(case)?);
                    successors.push(self.block(to)?);
                }
                Op::Switch
            }
        };
        self.builder.body[self.builder.block].successors = successors;
        Ok(self.builder.emit(op, Type::VOID, &args))
    }
}
