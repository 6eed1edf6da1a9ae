//! Turns LLVM's constructs into the IR, whether they came as text or as bitcode.
//!
//! Nothing here trusts its operands' types: what is ill-typed must come out ill-typed, for the verifier to refuse.

mod address;
mod annotations;
mod attributes;
mod calls;
mod globals;
mod initializer;
mod intrinsics;
mod nodes;

pub use annotations::{Metadata, range_bits};
pub use attributes::{Attributed, DENORMAL_MODES, function_flag, param_flag, set_attribute, with_scope};
pub use calls::{Call, KnownIntrinsic, Target, inline_asm};
pub use globals::{Bodies, flatten_aliases};
pub use intrinsics::{Callee, IntrinsicCall};
use lanec_ir::*;
pub use nodes::{Nodes, Tuple};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// A short list of operands.
pub type Values = SmallVec<[Value; 8]>;

/// What stands for a value that is used before it is defined. Its immediate is the real value's number plus one.
const PLACEHOLDER: Op = Op::Result;

/// A module, and the one body that is being added to it.
pub struct Builder<'a> {
    pub module: Module<'a>,
    pub body: Body,
    /// Where instructions go.
    pub block: Block,
    pub origin: Origin,
    /// Whether instructions are parts of a constant expression.
    pub in_constant: bool,
    /// The instructions of constant expressions, which go to the head of the entry block.
    prologue: Vec<Value>,
    expressions: FxHashMap<(Op, Type, u32, Flags, Values), Value>,
    placeholders: Vec<Value>,
    signatures: FxHashMap<Signature, SignatureId>,
    intrinsics: FxHashMap<Name<'a>, IntrinsicId>,
    files: FxHashMap<SourceFile<'a>, u32>,
}

impl Builder<'_> {
    pub fn new(layout: DataLayout) -> Self {
        Self {
            module: Module::new(layout),
            body: Body::default(),
            block: Block::ENTRY,
            origin: Origin::default(),
            in_constant: false,
            prologue: Vec::new(),
            expressions: FxHashMap::default(),
            placeholders: Vec::new(),
            signatures: FxHashMap::default(),
            intrinsics: FxHashMap::default(),
            files: FxHashMap::default(),
        }
    }

    /// Forgets the present body and starts one with room for about this many values.
    pub fn start_body(&mut self, values: usize) {
        self.body = Body::with_capacity(values);
        self.prologue.clear();
        self.expressions.clear();
    }

    /// Hands over the body, once every placeholder has been resolved.
    pub fn finish_body(&mut self) -> Result<Body> {
        let mut body = std::mem::take(&mut self.body);
        if !self.prologue.is_empty() {
            body[Block::ENTRY].insts.splice(0..0, self.prologue.drain(..));
        }
        // By way of a cast that changes nothing, one placeholder may stand for another.
        for &placeholder in &self.placeholders {
            let mut steps = 0..self.placeholders.len();
            while let target = Value::from_u32(body[placeholder].imm - 1)
                && body.op(target) == PLACEHOLDER
            {
                if steps.next().is_none() {
                    return Err(Error::new("this value is defined by itself").at(body.origin(placeholder).offset));
                }
                body[placeholder].imm = body[target].imm;
            }
        }
        let first = self.placeholders.first().map_or(body.value_count(), |first| first.index());
        for user in (first..body.value_count()).map(Value::new) {
            for position in 0..body.args(user).len() {
                let arg = body[body.arg(user, position)];
                if arg.op == PLACEHOLDER {
                    body.args_mut(user)[position] = Value::from_u32(arg.imm - 1);
                }
            }
        }
        for placeholder in self.placeholders.drain(..) {
            body[placeholder].op = Op::Poison;
        }
        Ok(body)
    }

    /// A stand-in for a value that is defined later.
    pub fn placeholder(&mut self, ty: Type, offset: u32) -> Value {
        let value = self.body.create(Inst::new(PLACEHOLDER, ty), &[], Origin { offset, location: 0 });
        self.placeholders.push(value);
        value
    }

    /// Says what a placeholder stands for.
    pub fn resolve(&mut self, placeholder: Value, value: Value) -> Result<()> {
        self.expect_type(value, self.ty(placeholder))
            .map_err(|error| error.at(self.body.origin(placeholder).offset))?;
        self.body[placeholder].imm = value.as_u32() + 1;
        Ok(())
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.body.ty(value)
    }

    #[inline]
    pub fn expect_type(&self, value: Value, expected: Type) -> Result<()> {
        if self.ty(value) == expected { Ok(()) } else { Err(self.wrong_type(self.ty(value), expected)) }
    }

    #[cold]
    pub fn wrong_type(&self, found: Type, expected: Type) -> Error {
        Error::new(format!("this value has type {}, but {} is expected", self.show(found), self.show(expected)))
    }

    pub fn show(&self, ty: Type) -> TypeDisplay<'_> {
        self.module.types.display(ty)
    }

    #[inline]
    pub fn push(&mut self, inst: Inst, args: &[Value]) -> Value {
        if self.in_constant {
            return self.push_constant(inst, args);
        }
        self.body.append(self.block, inst, args, self.origin)
    }

    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.push(Inst::new(op, ty), args)
    }

    /// An operation that yields the type of its first operand.
    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(op, self.ty(a), &[a, b])
    }

    fn push_constant(&mut self, inst: Inst, args: &[Value]) -> Value {
        if let Some(bits) = self.fold(inst, args) {
            return self.body.constant(inst.ty, bits);
        }
        *self.expressions.entry((inst.op, inst.ty, inst.imm, inst.flags, args.into())).or_insert_with(|| {
            let value = self.body.create(inst, args, self.origin);
            self.prologue.push(value);
            value
        })
    }

    /// The bits of a well-typed integer or address computation on plain numbers.
    fn fold(&self, inst: Inst, args: &[Value]) -> Option<u64> {
        let bits: SmallVec<[u64; 2]> = args.iter().map(|&arg| self.body.as_constant(arg)).collect::<Option<_>>()?;
        let (from, to, types) = (self.ty(*args.first()?), inst.ty, &self.module.types);
        let is_small = |ty: Type| ty.is_scalar() && types.bits(ty) <= 64;
        if !is_small(from) || !is_small(to) {
            return None;
        }
        let (from_bits, to_bits) = (types.bits(from), types.bits(to));
        let are_integers = from.is_int() && to.is_int();
        let evaluates = match (inst.op, &bits[..]) {
            (Op::IntToPtr, &[x]) if from.is_int() && to.is_pointer() => return Some(x & low_mask(to_bits)),
            (Op::PtrToInt, &[x]) if from.is_pointer() && to.is_int() => return Some(x),
            (Op::PtrAdd, &[base, offset]) => return Some(base.wrapping_add(offset) & low_mask(to_bits)),
            (Op::Bitcast, &[x]) if !from.is_pointer() && !to.is_pointer() && from_bits == to_bits => return Some(x),
            (Op::Trunc, _) => are_integers && from_bits > to_bits,
            (Op::ZExt | Op::SExt, _) => are_integers && from_bits < to_bits,
            (op, _) => are_integers && op.shape() == Shape::Int(2) && args.iter().all(|&arg| self.ty(arg) == to),
        };
        if evaluates { fold::evaluate(inst, from, &bits) } else { None }
    }

    /// An integer constant of any width, in every lane.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        if !ty.is_int() {
            return self.body.poison(ty);
        }
        let mut limbs: SmallVec<[u64; 2]> = smallvec![(value >> 63) as u64; ty.element_bits().div_ceil(64) as usize];
        limbs[0] = value as u64;
        let scalar = self.body.wide_constant(ty.element(), &limbs);
        self.splat(ty, scalar)
    }

    /// A scalar in as many lanes as `shape` has; the value itself if it is a vector, or if `shape` is none.
    pub fn splat(&mut self, shape: Type, scalar: Value) -> Value {
        if !shape.is_vector() || self.ty(scalar).is_vector() {
            return scalar;
        }
        let lanes: Values = smallvec![scalar; shape.lanes() as usize];
        self.compose(shape.with_element(self.ty(scalar)), &lanes)
    }

    /// A vector or an aggregate, from all its members.
    pub fn compose(&mut self, ty: Type, members: &[Value]) -> Value {
        if members.iter().all(|&member| self.body.op(member).is_constant()) {
            self.body.constant_parts(ty, members)
        } else {
            self.emit(Op::Build, ty, members)
        }
    }

    /// An integer, truncated or extended (by `extend`) to the width of `element`.
    pub fn resize(&mut self, value: Value, element: Type, extend: Op) -> Value {
        let from = self.ty(value);
        match from.element_bits().cmp(&element.element_bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.emit(extend, from.with_element(element), &[value]),
            std::cmp::Ordering::Greater => self.emit(Op::Trunc, from.with_element(element), &[value]),
        }
    }

    /// Any conversion. One that changes nothing, as a cast between typed pointers does, is no instruction.
    pub fn cast(&mut self, inst: Inst, value: Value) -> Value {
        if inst.op == Op::Bitcast && inst.ty == self.ty(value) { value } else { self.push(inst, &[value]) }
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::ICmp, self.ty(a).with_element(Type::I1)).with_imm(predicate as u32), &[a, b])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, self.ty(a), &[condition, a, b])
    }

    pub fn phi(&mut self, ty: Type, flags: Flags, blocks: &[Block], values: &[Value]) -> Result<Value> {
        let last = self.body[self.block].insts.last();
        let follows_phis = last.is_none_or(|&last| self.body.op(last) == Op::Phi);
        ensure!(follows_phis, "a phi must come before the other instructions of its block");
        let phi = self.push(Inst::new(Op::Phi, ty).with_flags(flags), &[]);
        self.body.set_incoming(phi, blocks, values);
        Ok(phi)
    }

    pub fn shuffle(&mut self, a: Value, b: Value, mask: Value) -> Result<Value> {
        let ty = self.ty(a).element().checked_vector(self.ty(mask).lanes().into());
        let Some(ty) = ty else { bail!("`shufflevector` cannot take {}", self.show(self.ty(a))) };
        Ok(self.emit(Op::Shuffle, ty, &[a, b, mask]))
    }

    /// `extractvalue` with any number of indices.
    pub fn extract_value(&mut self, mut whole: Value, path: &[u32]) -> Result<Value> {
        for &index in path {
            let Some((member, _)) = self.module.types.member(self.ty(whole), index.into()) else {
                bail!("{} has no member {index}", self.show(self.ty(whole)))
            };
            whole = self.push(Inst::new(Op::ExtractValue, member).with_imm(index), &[whole]);
        }
        Ok(whole)
    }

    /// `insertvalue` with any number of indices.
    pub fn insert_value(&mut self, whole: Value, mut member: Value, path: &[u32]) -> Result<Value> {
        let mut levels: Values = smallvec![whole];
        for (depth, &index) in path[..path.len() - 1].iter().enumerate() {
            levels.push(self.extract_value(levels[depth], &[index])?);
        }
        for (&level, &index) in levels.iter().zip(path).rev() {
            member = self.push(Inst::new(Op::InsertValue, self.ty(level)).with_imm(index), &[level, member]);
        }
        Ok(member)
    }

    /// A value that is known to fit in `bits` bits.
    pub fn bounded(&mut self, value: Value, bits: u32) -> Value {
        let ty = self.ty(value);
        if !ty.is_int() || ty.is_vector() || bits >= ty.element_bits() {
            return value;
        }
        self.push(Inst::new(Op::Bounded, ty).with_imm(bits), &[value])
    }
}
