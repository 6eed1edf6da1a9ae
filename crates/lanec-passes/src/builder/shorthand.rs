//! Short ways to make the common instructions, and to recognise them.

use lanec_ir::*;

use super::{Builder, Values};

impl Builder<'_> {
    /// The constant of any register type with these bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(Op::Const, ty, bits & low_mask(self.cx.types().bits(ty)))
    }

    #[inline]
    pub fn i32(&mut self, value: u32) -> Value {
        self.leaf(Op::Const, Type::I32, value.into())
    }

    #[inline]
    pub fn bool(&mut self, value: bool) -> Value {
        self.leaf(Op::Const, Type::I1, value.into())
    }

    /// A float constant, in both lanes if the type is a pair.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        let bits = fold::float_bits(ty.element(), value);
        self.constant(ty, if ty.is_vector() { bits | bits << ty.element_bits() } else { bits })
    }

    #[inline]
    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty, 0)
    }

    #[inline]
    pub fn unary(&mut self, op: Op, x: Value) -> Value {
        self.emit(Inst::new(op, self.ty(x)), &[x])
    }

    #[inline]
    pub fn binary(&mut self, op: Op, x: Value, y: Value) -> Value {
        self.emit(Inst::new(op, self.ty(x)), &[x, y])
    }

    /// An operation whose second operand is a constant.
    #[inline]
    pub fn with_constant(&mut self, op: Op, x: Value, y: u64) -> Value {
        let y = self.constant(if matches!(op, Op::Shl | Op::LShr | Op::AShr) { Type::I32 } else { self.ty(x) }, y);
        self.binary(op, x, y)
    }

    #[inline]
    pub fn cast(&mut self, op: Op, ty: Type, x: Value) -> Value {
        self.emit(Inst::new(op, ty), &[x])
    }

    pub fn not(&mut self, x: Value) -> Value {
        self.with_constant(Op::Xor, x, u64::MAX)
    }

    pub fn negate(&mut self, x: Value) -> Value {
        let zero = self.constant(self.ty(x), 0);
        self.binary(Op::Sub, zero, x)
    }

    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Value {
        self.emit(Inst::new(Op::ICmp, Type::I1).with_imm(predicate as u32), &[x, y])
    }

    pub fn icmp_constant(&mut self, predicate: IntPredicate, x: Value, y: u64) -> Value {
        let y = self.constant(self.ty(x), y);
        self.icmp(predicate, x, y)
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, x: Value, y: Value) -> Value {
        self.emit(Inst::new(Op::FCmp, Type::I1).with_imm(predicate as u32), &[x, y])
    }

    /// Whether any of these bits is set.
    pub fn test(&mut self, x: Value, mask: u64) -> Value {
        let masked = self.with_constant(Op::And, x, mask);
        self.icmp_constant(IntPredicate::Ne, masked, 0)
    }

    #[inline]
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Inst::new(Op::Select, self.ty(yes)), &[condition, yes, no])
    }

    /// A constant if the condition holds, and otherwise zero.
    pub fn constant_if(&mut self, condition: Value, ty: Type, bits: u64) -> Value {
        let (yes, no) = (self.constant(ty, bits), self.constant(ty, 0));
        self.select(condition, yes, no)
    }

    #[inline]
    pub fn bitcast(&mut self, ty: Type, x: Value) -> Value {
        if self.ty(x) == ty { x } else { self.cast(Op::Bitcast, ty, x) }
    }

    /// The bits of a register, as an integer of the same width.
    #[inline]
    pub fn as_integer(&mut self, x: Value) -> Value {
        self.bitcast(Type::int(self.width(x)), x)
    }

    #[inline]
    pub fn half(&mut self, ty: Type, x: Value, which: u32) -> Value {
        self.emit(Inst::new(Op::Half, ty).with_imm(which), &[x])
    }

    #[inline]
    pub fn concat(&mut self, ty: Type, low: Value, high: Value) -> Value {
        self.emit(Inst::new(Op::Concat, ty), &[low, high])
    }

    pub fn permute(&mut self, first: Value, second: Value, selector: [u8; 4]) -> Value {
        self.emit(Inst::new(Op::Permute, Type::I32).with_imm(Selector(selector).imm()), &[first, second])
    }

    /// Converts between `i32` and `i64`.
    #[inline]
    pub fn resize(&mut self, ty: Type, x: Value, signed: bool) -> Value {
        match self.width(x).cmp(&ty.element_bits()) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.half(ty, x, 0),
            std::cmp::Ordering::Less => self.cast(if signed { Op::SExt } else { Op::ZExt }, ty, x),
        }
    }

    /// Fills a register from bit `bits` up with zeros, or with the bit below.
    #[inline]
    pub fn extend_low(&mut self, x: Value, bits: u32, signed: bool) -> Value {
        match signed {
            _ if bits >= self.width(x) => x,
            true => self.emit(Inst::new(Op::SignExtendLow, self.ty(x)).with_imm(bits), &[x]),
            false => self.with_constant(Op::And, x, low_mask(bits)),
        }
    }

    /// A pointer moved by an `i32` or `i64` of bytes.
    pub fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        let bytes = self.resize(Type::int(self.width(pointer)), bytes, true);
        self.binary(Op::PtrAdd, pointer, bytes)
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::int(self.width(pointer)), bytes as u64);
        self.binary(Op::PtrAdd, pointer, bytes)
    }

    pub fn cast_space(&mut self, space: AddressSpace, pointer: Value) -> Value {
        self.cast(Op::AddrSpaceCast, Type::pointer(space), pointer)
    }

    /// The sum or difference of two numbers in limbs, lowest first.
    pub fn with_carries(&mut self, op: Op, x: &[Value], y: &[Value]) -> Values {
        // No carry leaves a limb to which nothing is added.
        let is_zero = |value| self.as_constant(value) == Some(0);
        let idle = x.iter().zip(y).take_while(|&(&x, &y)| is_zero(y) || op == Op::Add && is_zero(x)).count();
        let alone = if idle + 1 >= x.len() { x.len() } else { idle };
        let mut limbs: Values = x[..alone].iter().zip(y).map(|(&x, &y)| self.binary(op, x, y)).collect();
        if alone < x.len() {
            let types: Vec<Type> = x[alone..].iter().map(|&limb| self.ty(limb)).collect();
            let inst = Inst::new(if op == Op::Add { Op::AddLimbs } else { Op::SubLimbs }, Type::VOID);
            limbs.extend(self.emit_results(inst, &[&x[alone..], &y[alone..]].concat(), &types));
        }
        limbs
    }

    /// The first operand and the constant second operand, if `value` is such an `op`.
    #[inline]
    pub fn matches_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [x, y] = self.matches(value, op)?;
        Some((x, self.as_constant(y)?))
    }
}
