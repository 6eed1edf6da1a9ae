//! The types that each operation takes and yields.

use rustc_hash::FxHashSet;

use super::Form;
use crate::*;

pub(super) struct Typing<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub body: &'a Body,
    pub form: Form,
}

fn is_scalar_int(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

fn is_scalar_pointer(ty: Type) -> bool {
    ty.is_pointer() && !ty.is_vector()
}

/// The type of a comparison of two `ty`.
fn mask_of(ty: Type) -> Type {
    ty.with_element(Type::I1)
}

impl Typing<'_> {
    pub fn check(&self, block: Block, value: Value) -> Result<()> {
        let (inst, args) = (self.body[value], self.body.args(value));
        let mut first = [Type::VOID; 4];
        first.iter_mut().zip(args).for_each(|(ty, &arg)| *ty = self.body.ty(arg));
        let operands = &first[..args.len().min(first.len())];
        let legal_only = if self.form == Form::Legal { self.legal_rule(inst, operands) } else { None };
        if !legal_only.unwrap_or_else(|| self.rule(block, value, operands)) {
            return Err(self.mismatch(value));
        }
        match inst.op {
            Op::Switch => {
                let mut seen = FxHashSet::default();
                let mut cases = args[1..].iter().filter_map(|&case| self.body.as_constant(case));
                ensure!(cases.all(|case| seen.insert(case)), "this switch has the same case twice");
                Ok(())
            }
            op if op.has_access() && self.form == Form::Source => self.check_atomic(inst, operands),
            _ => Ok(()),
        }
    }

    #[cold]
    fn mismatch(&self, value: Value) -> Error {
        let (inst, show) = (self.body[value], |ty| self.module.types.display(ty).to_string());
        let operands: Vec<String> = self.body.args(value).iter().map(|&arg| show(self.body.ty(arg))).collect();
        let (name, operands) = (inst.op.name(), operands.join(", "));
        Error::new(match inst.op {
            Op::Return => {
                format!("this function returns {}, not ({operands})", show(self.function.signature.result.ty))
            }
            _ if inst.ty == Type::VOID => format!("`{name}` cannot take ({operands})"),
            _ => format!("`{name}` cannot take ({operands}) and yield {}", show(inst.ty)),
        })
    }

    fn all_are(&self, args: &[Value], ty: Type) -> bool {
        args.iter().all(|&arg| self.body.ty(arg) == ty)
    }

    fn is_pair(&self, ty: Type, first: Type, second: impl Fn(Type) -> bool) -> bool {
        let shape = self.module.types.aggregate(ty);
        matches!(shape, Some(Aggregate::Struct { fields, .. }) if matches!(**fields, [a, b] if a == first && second(b)))
    }

    /// The rule for an operation that legalisation makes or changes.
    fn legal_rule(&self, inst: Inst, operands: &[Type]) -> Option<bool> {
        use Op::*;
        let (ty, bits) = (inst.ty, |ty| self.module.types.bits(ty));
        Some(match (inst.op, operands) {
            (LeadingZeros | TrailingZeros | PopCount, &[x]) => x.is_int() && ty == Type::I32,
            (Shl | LShr | AShr, &[x, amount]) if !ty.is_vector() => x == ty && ty.is_int() && amount == Type::I32,
            (Bitcast, &[x]) => bits(x) == bits(ty),
            (Result, &[tuple]) => (inst.imm as usize) < tuple.tuple_len(),
            (Concat, &[low, high]) => low == high && bits(ty) == 2 * bits(low),
            (IsPrivate, &[pointer]) => is_scalar_pointer(pointer) && ty == Type::I1,
            (Half, &[x]) => bits(x) == 2 * bits(ty),
            (UMulWide | SMulWide, &[Type::I32, Type::I32]) => ty == Type::I64,
            (Load | Store | CmpXchg | AtomicRmw, &[pointer, ..]) => is_scalar_pointer(pointer),
            (AddLimbs | SubLimbs | Frexp | Call | Return, _) => true,
            _ => return None,
        })
    }

    fn rule(&self, block: Block, value: Value, operands: &[Type]) -> bool {
        use Op::*;
        let (body, types) = (self.body, &self.module.types);
        let (inst, args) = (body[value], body.args(value));
        let (ty, successors) = (inst.ty, body[block].successors.len());
        match (inst.op.shape(), operands) {
            (Shape::Int(count), _) => {
                let whole_pairs = inst.op != ByteSwap || ty.element_bits().is_multiple_of(16);
                return ty.is_int() && whole_pairs && args.len() == count.into() && self.all_are(args, ty);
            }
            (Shape::Float(count), _) => return ty.is_float() && args.len() == count.into() && self.all_are(args, ty),
            (Shape::Overflow, &[a, b]) => {
                return a.is_int() && a == b && self.is_pair(ty, a, |flag| flag == mask_of(a));
            }
            (Shape::Cast, &[from]) => return mask_of(from) == mask_of(ty) && is_conversion(inst.op, from, ty),
            _ => {}
        }
        match (inst.op, operands) {
            (Math, &[x, ref rest @ ..]) => {
                let function = MathFunction::from_imm(inst.imm);
                let fits =
                    |&y: &Type| if function.takes_integer() { y.is_int() && mask_of(y) == mask_of(x) } else { y == x };
                x == ty && ty.is_float() && args.len() == function.operand_count() && rest.iter().all(fits)
            }
            (Frexp, &[x]) => x.is_float() && self.is_pair(ty, x, |e| e.is_int() && mask_of(e) == mask_of(x)),
            (IsFloatClass, &[x]) => x.is_float() && ty == mask_of(x),
            (ICmp, &[a, b]) => (a.is_int() || a.is_pointer()) && a == b && ty == mask_of(a),
            (FCmp, &[a, b]) => a.is_float() && a == b && ty == mask_of(a),
            (Bitcast, &[from]) if from.is_pointer() || ty.is_pointer() => {
                from.element() == ty.element() && from.lanes() == ty.lanes()
            }
            (Bitcast, &[from]) => {
                let is_number = |ty: Type| ty.is_int() || ty.is_float();
                is_number(from) && is_number(ty) && types.bits(from) == types.bits(ty)
            }
            (Select, &[test, a, b]) => (test == Type::I1 || test == mask_of(ty)) && a == ty && b == ty,
            (Freeze | FirstLane, &[x]) => x == ty,
            (Phi, _) => ty != Type::VOID && self.all_are(args, ty),
            (PtrAdd, &[base, offset]) => base == ty && ty.is_pointer() && offset == types.index_type(ty),
            (Build, _) if ty.is_vector() => args.len() == ty.lanes() as usize && self.all_are(args, ty.element()),
            (Build, _) => {
                ty.is_aggregate()
                    && types.members(ty).map(|(member, _)| member).eq(args.iter().map(|&arg| body.ty(arg)))
            }
            (ExtractElement, &[vector, index]) => vector.is_vector() && ty == vector.element() && is_scalar_int(index),
            (InsertElement, &[vector, element, index]) => {
                vector == ty && ty.is_vector() && element == ty.element() && is_scalar_int(index)
            }
            (Shuffle, &[a, b, mask]) => {
                let in_range = |lane| body.mask_lane(args[2], lane).is_none_or(|from| from < u64::from(2 * a.lanes()));
                (a.is_vector() && a == b && mask.is_vector() && mask.element() == Type::I32)
                    && ty == mask.with_element(a.element())
                    && body.op(args[2]).is_constant()
                    && (0..mask.lanes() as usize).all(in_range)
            }
            (Reduce, &[ref start @ .., vector]) => {
                let op = Op::from_imm(inst.imm);
                let start_fits = if matches!(op, FAdd | FMul) { *start == [ty] } else { start.is_empty() };
                let lanes_fit = if op.shape() == Shape::Int(2) { ty.is_int() } else { ty.is_float() };
                vector.is_vector() && vector.element() == ty && start_fits && lanes_fit
            }
            (ExtractValue, &[whole]) => types.member(whole, inst.imm.into()).is_some_and(|(member, _)| member == ty),
            (InsertValue, &[whole, part]) => {
                whole == ty && types.member(whole, inst.imm.into()).is_some_and(|(member, _)| member == part)
            }
            (Alloca, &[bytes]) => is_scalar_int(bytes) && is_scalar_pointer(ty),
            (Load | VaArg, &[pointer]) => is_scalar_pointer(pointer) && ty != Type::VOID,
            (Store, &[pointer, stored]) => is_scalar_pointer(pointer) && stored != Type::VOID,
            (AtomicRmw, &[pointer, operand]) => {
                let suits = match inst.access().rmw_op() {
                    RmwOp::Exchange => ty.is_scalar(),
                    op if op.is_float() => ty.is_float(),
                    _ => is_scalar_int(ty),
                };
                is_scalar_pointer(pointer) && operand == ty && suits
            }
            (CmpXchg, &[pointer, old, new]) => {
                let suits = is_scalar_int(old) || is_scalar_pointer(old);
                is_scalar_pointer(pointer) && suits && old == new && self.is_pair(ty, old, |flag| flag == Type::I1)
            }
            (MemCpy | MemMove, &[to, from, bytes]) => {
                is_scalar_pointer(to) && is_scalar_pointer(from) && is_scalar_int(bytes)
            }
            (MemSet, &[to, Type::I8, bytes]) => is_scalar_pointer(to) && is_scalar_int(bytes),
            (MaskedLoad | ExpandLoad | Gather, &[pointer, mask, vector]) => {
                vector == ty && is_masked_access(inst.op == Gather, pointer, vector, mask)
            }
            (MaskedStore | CompressStore | Scatter, &[pointer, vector, mask]) => {
                is_masked_access(inst.op == Scatter, pointer, vector, mask)
            }
            (VaStart, &[list]) => is_scalar_pointer(list) && self.function.signature.fixed_params.is_some(),
            (StackRestore, &[pointer]) => is_scalar_pointer(pointer),
            (StackSave, []) => is_scalar_pointer(ty),
            (Assume, [Type::I1]) | (Fence | Trap, []) => ty == Type::VOID,
            (Call, &[callee, ..]) => {
                let signature = &self.module.signatures[SignatureId::from_u32(inst.imm)];
                let params = signature.params.iter();
                (is_scalar_pointer(callee) && ty == signature.result.ty)
                    && params.clone().map(|param| param.ty).eq(args[1..].iter().map(|&arg| body.ty(arg)))
                    && params.filter(|param| param.is_by_value()).all(|param| is_scalar_pointer(param.ty))
            }
            (Intrinsic | InlineAsm, _) => true,
            (Jump, []) => successors == 1,
            (Branch, [Type::I1]) => successors == 2,
            (Switch, &[tested, ..]) => {
                let is_case = |&case: &Value| matches!(body.op(case), Const | ConstParts | Zero);
                (is_scalar_int(tested) && successors == args.len() && self.all_are(args, tested))
                    && args[1..].iter().all(is_case)
            }
            (Return, []) => self.function.signature.result.ty == Type::VOID && successors == 0,
            (Return, &[result]) => self.function.signature.result.ty == result && successors == 0,
            (Unreachable, []) => successors == 0,
            _ => false,
        }
    }

    fn check_atomic(&self, inst: Inst, operands: &[Type]) -> Result<()> {
        use Ordering::*;
        let (access, name) = (inst.access(), inst.op.name());
        let order = access.ordering();
        let allowed = match inst.op {
            Op::Load => !matches!(order, Release | AcquireRelease),
            Op::Store => !matches!(order, Acquire | AcquireRelease),
            Op::AtomicRmw => order >= Monotonic,
            Op::CmpXchg => {
                order >= Monotonic && matches!(access.failure_ordering(), Monotonic | Acquire | SequentiallyConsistent)
            }
            Op::Fence => order >= Acquire,
            _ => order == NotAtomic,
        };
        ensure!(allowed, "`{name}` cannot have this atomic ordering");
        if order != NotAtomic && inst.op != Op::Fence {
            let ty = operands.get(1).copied().unwrap_or(inst.ty);
            let bits = if ty.is_aggregate() { 0 } else { self.module.types.bits(ty) };
            let shown = self.module.types.display(ty);
            ensure!(
                bits >= 8 && bits.is_power_of_two(),
                "an atomic `{name}` needs a power of two of bytes, not {shown}"
            );
        }
        Ok(())
    }
}

fn is_masked_access(per_lane: bool, pointer: Type, vector: Type, mask: Type) -> bool {
    let addresses = if per_lane { mask } else { Type::I1 };
    vector.is_vector() && mask == mask_of(vector) && pointer.is_pointer() && mask_of(pointer) == addresses
}

fn is_conversion(op: Op, from: Type, to: Type) -> bool {
    let widens = from.element_bits() < to.element_bits();
    let narrows = from.element_bits() > to.element_bits();
    match op {
        Op::Trunc => from.is_int() && to.is_int() && narrows,
        Op::ZExt | Op::SExt => from.is_int() && to.is_int() && widens,
        Op::FpTrunc => from.is_float() && to.is_float() && narrows,
        Op::FpExt => from.is_float() && to.is_float() && widens,
        Op::FpToSi | Op::FpToUi | Op::FpToSiSat | Op::FpToUiSat => from.is_float() && to.is_int(),
        Op::SiToFp | Op::UiToFp => from.is_int() && to.is_float(),
        Op::PtrToInt => from.is_pointer() && to.is_int(),
        Op::IntToPtr => from.is_int() && to.is_pointer(),
        _ => from.is_pointer() && to.is_pointer() && from != to,
    }
}
