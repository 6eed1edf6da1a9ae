//! Calls to intrinsics. A name is looked up once; each call then becomes an operation, an expansion or nothing.

mod generic;
mod lanes;
mod names;
mod retired;

use lanec_ir::*;

use super::Builder;

/// What the calls of one intrinsic become.
#[derive(Clone, Copy)]
pub enum Callee {
    /// One instruction with the call's operands and this immediate.
    Plain(Op, u32),
    /// Whatever this function builds.
    Expanded(Expansion),
    /// The same, for an expansion that serves several names.
    Family(fn(&mut Builder, &IntrinsicCall, u32) -> Option<Value>, u32),
    /// A back end's intrinsic whose name a metadata operand completes.
    Named(&'static str),
}

/// Builds a call's value, or yields `None` if the operands do not suit. [`Value::NONE`] is no value.
type Expansion = fn(&mut Builder, &IntrinsicCall) -> Option<Value>;

/// One call of an intrinsic.
pub struct IntrinsicCall<'c> {
    pub ty: Type,
    pub flags: Flags,
    pub args: &'c [Value],
    /// The attributes of each of `args`.
    pub params: &'c [Param],
    /// The string in the first metadata operand, which is not among `args`.
    pub note: &'c str,
}

impl IntrinsicCall<'_> {
    fn operands<const N: usize>(&self) -> Option<[Value; N]> {
        self.args.try_into().ok()
    }

    /// The `align` attribute of an operand.
    fn align(&self, position: usize) -> Align {
        self.params[position].align.unwrap_or(Align::ONE)
    }
}

impl<'a> Builder<'a> {
    /// Looks up the intrinsic whose name, after `llvm.`, is this.
    pub fn callee(&mut self, name: &str) -> Callee {
        let name = names::current(names::without_types(name));
        let known =
            if name.starts_with("nvvm.") || name.starts_with("amdgcn.") { retired::find } else { generic::find };
        known(name).unwrap_or_else(|| Callee::Plain(Op::Intrinsic, self.intrinsic_id(name.to_owned().into())))
    }

    /// Builds one call, and yields its value if it has one.
    pub fn call_intrinsic(&mut self, callee: Callee, call: &IntrinsicCall) -> Option<Value> {
        let value = match callee {
            Callee::Plain(op, imm) => self.push(Inst::new(op, call.ty).with_imm(imm).with_flags(call.flags), call.args),
            Callee::Expanded(expand) => expand(self, call)?,
            Callee::Family(expand, member) => expand(self, call, member)?,
            Callee::Named(name) => self.emit_intrinsic(format!("{name}.{}", call.note), call.ty, call.args),
        };
        let ty = if value == Value::NONE { Type::VOID } else { self.ty(value) };
        (ty == call.ty).then_some(value)
    }

    fn intrinsic_id(&mut self, name: Name<'a>) -> u32 {
        let table = &mut self.module.intrinsics;
        self.intrinsics.entry(name).or_insert_with_key(|name| table.push(Intrinsic::new(name.clone()))).as_u32()
    }

    fn emit_intrinsic(&mut self, name: impl Into<Name<'a>>, ty: Type, args: &[Value]) -> Value {
        let id = self.intrinsic_id(name.into());
        self.push(Inst::new(Op::Intrinsic, ty).with_imm(id), args)
    }
}
