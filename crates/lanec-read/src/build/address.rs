//! `getelementptr` and `alloca`, as arithmetic on bytes.

use lanec_ir::*;

use super::Builder;

impl Builder<'_> {
    /// The address that `getelementptr` computes: the variable terms first, then one constant, where a memory
    /// instruction can absorb it.
    pub fn element_address(&mut self, mut ty: Type, base: Value, indices: &[Value], flags: Flags) -> Result<Value> {
        ensure!(self.ty(base).is_pointer(), "`getelementptr` needs a pointer, not {}", self.show(self.ty(base)));
        let shape = indices.iter().map(|&index| self.ty(index)).find(|ty| ty.is_vector()).unwrap_or(self.ty(base));
        let mut address = self.splat(shape, base);
        let pointer = self.ty(address);
        let offset_type = self.module.types.index_type(pointer);
        let wrapping = flags & (Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP);
        let (mut variable, mut constant, mut sum_flags) = (None, 0i64, flags);
        for (position, &index) in indices.iter().enumerate() {
            ensure!(self.ty(index).is_int(), "an index must be an integer, not {}", self.show(self.ty(index)));
            let (known, types) = (self.uniform_constant(index), &self.module.types);
            if position > 0 {
                ty = match types.aggregate(ty) {
                    Some(Aggregate::Array { element, .. }) => *element,
                    None if ty.is_vector() => ty.element(),
                    _ => {
                        let Some((field, offset)) = known.and_then(|field| types.member(ty, field as u64)) else {
                            bail!("index {position} names no member of {}", self.show(ty))
                        };
                        (ty, constant) = (field, constant.wrapping_add(offset as i64));
                        continue;
                    }
                };
            }
            let stride = types.size(ty);
            if let Some(known) = known {
                constant = constant.wrapping_add(known.wrapping_mul(stride as i64));
            } else if stride != 0 {
                if constant != 0 {
                    // The promises were made of the partial sums in their written order.
                    sum_flags &= Flags::NO_UNSIGNED_WRAP;
                }
                let index = self.resize(index, offset_type.element(), Op::SExt);
                let term = self.scaled(index, stride, wrapping);
                let term = self.splat(pointer, term);
                let add = Inst::new(Op::Add, offset_type).with_flags(sum_flags & wrapping);
                variable = Some(variable.map_or(term, |sum| self.push(add, &[sum, term])));
            }
        }
        let constant = (constant != 0).then(|| self.int(offset_type, constant));
        for offset in [variable, constant].into_iter().flatten() {
            address = self.push(Inst::new(Op::PtrAdd, pointer).with_flags(sum_flags), &[address, offset]);
        }
        Ok(address)
    }

    /// Room on the stack for `count` values of a type, or for one.
    pub fn alloca(&mut self, ty: Type, count: Option<Value>, align: Align, space: AddressSpace) -> Value {
        let size = self.module.types.size(ty);
        let bytes = match count {
            None => self.body.constant(Type::I64, size),
            Some(count) => match self.body.as_constant(count).filter(|_| self.ty(count).is_int()) {
                Some(count) => self.body.constant(Type::I64, count.saturating_mul(size)),
                None => {
                    let width = self.module.types.index_type(Type::pointer(space));
                    let count = self.resize(count, width, Op::ZExt);
                    self.scaled(count, size, Flags::empty())
                }
            },
        };
        self.push(Inst::new(Op::Alloca, Type::pointer(space)).with_access(Access::aligned(align)), &[bytes])
    }

    fn scaled(&mut self, value: Value, factor: u64, flags: Flags) -> Value {
        let ty = self.ty(value);
        let (op, amount) = match factor {
            1 => return value,
            _ if factor.is_power_of_two() && factor.ilog2() + 1 < ty.element_bits() => (Op::Shl, factor.ilog2().into()),
            _ => (Op::Mul, factor),
        };
        let amount = self.int(ty, amount as i64);
        self.push(Inst::new(op, ty).with_flags(flags), &[value, amount])
    }

    /// The number that every lane of an integer constant holds.
    fn uniform_constant(&self, value: Value) -> Option<i64> {
        match self.body.op(value) {
            Op::Zero => Some(0),
            Op::ConstParts if self.ty(value).is_vector() => {
                let (&first, rest) = self.body.args(value).split_first()?;
                self.body.as_signed(first).filter(|_| rest.iter().all(|&lane| lane == first))
            }
            _ => self.body.as_signed(value),
        }
    }
}
