//! Calls: to functions, to intrinsics and to inline assembly.

use std::borrow::Cow;

use lanec_ir::*;
use smallvec::SmallVec;

use super::{Attributed, Builder, Callee, IntrinsicCall, Values};

/// What is worked out once for each spelling of an intrinsic's name.
#[derive(Clone, Copy)]
pub struct KnownIntrinsic {
    pub callee: Callee,
    /// How many bits the `range` in its declaration leaves the result.
    pub range: Option<u32>,
}

pub enum Target<'a> {
    Function(Value),
    /// With its name after `llvm.`.
    Intrinsic(Cow<'a, [u8]>, KnownIntrinsic),
    Asm(AsmId),
}

/// All of a call but its target.
#[derive(Default)]
pub struct Call<'a> {
    pub flags: Flags,
    pub convention: Convention,
    pub result: Attributed,
    pub fixed_params: Option<u32>,
    pub values: Values,
    pub params: SmallVec<[Param; 8]>,
    /// The string in the first metadata operand.
    pub note: Option<Name<'a>>,
}

pub fn inline_asm<'a>(text: Name<'a>, constraints: Name<'a>, is_marked: bool) -> InlineAsm<'a> {
    let has_side_effects = is_marked || constraints.contains("~{memory}") || constraints.contains('*');
    InlineAsm { text, constraints, has_side_effects }
}

impl Builder<'_> {
    /// Builds a call. [`Value::NONE`] is one that came to nothing.
    #[inline]
    pub fn finish_call(&mut self, target: Target, call: &Call) -> Result<Value> {
        let &Call { flags, convention, result, fixed_params, .. } = call;
        let ty = result.param.ty;
        let (value, range) = match target {
            Target::Intrinsic(name, known) => {
                let note = call.note.as_deref().unwrap_or_default();
                let call = IntrinsicCall { ty, flags, args: &call.values, params: &call.params, note };
                let value = self.call_intrinsic(known.callee, &call);
                let Some(value) = value else { bail!("this call does not suit `llvm.{}`", name.escape_ascii()) };
                // A range that is only poison to leave could be frozen. The vendors' intrinsics state theirs as facts.
                let is_fact = value != Value::NONE && self.body.op(value) == Op::Intrinsic;
                let stated = [result.range, known.range].into_iter().flatten().min();
                (value, if is_fact { stated } else { result.firm_range().filter(|_| value != Value::NONE) })
            }
            Target::Asm(id) => {
                (self.push(Inst::new(Op::InlineAsm, ty).with_imm(id.as_u32()), &call.values), result.firm_range())
            }
            Target::Function(callee) => {
                let signature =
                    Signature { convention, params: call.params.to_vec(), result: result.param, fixed_params };
                let is_complete = fixed_params.is_none_or(|fixed| fixed as usize <= call.values.len());
                ensure!(is_complete, "this call has too few arguments");
                (self.call(callee, signature, &call.values, flags), result.firm_range())
            }
        };
        Ok(range.map_or(value, |bits| self.bounded(value, bits)))
    }

    pub fn signature_id(&mut self, signature: Signature) -> SignatureId {
        *self.signatures.entry(signature).or_insert_with_key(|key| self.module.signatures.push(key.clone()))
    }

    /// A call to anything but an intrinsic. A direct call also follows what its callee says about parameters.
    pub fn call(&mut self, mut callee: Value, mut signature: Signature, args: &[Value], flags: Flags) -> Value {
        let globals = &self.module.globals;
        if let Some(id) = self.body.as_global(callee)
            && let Definition::Alias { target, addend: 0 } = globals[id].definition
            && !globals[id].linkage.is_replaceable()
        {
            callee = self.body.global(Type::pointer(globals[target].space), target);
        }
        if let Some(function) = self.body.as_global(callee).and_then(|id| self.module.function(id)) {
            let passed = signature.params.iter_mut().chain([&mut signature.result]);
            let declared = function.signature.params.iter().chain([&function.signature.result]);
            if function.signature.params.len() == args.len() {
                for (passed, declared) in passed.zip(declared).filter(|(a, b)| a.ty == b.ty) {
                    let passing = ParamFlags::ZERO_EXTEND | ParamFlags::SIGN_EXTEND | ParamFlags::IN_REGISTER;
                    passed.flags |= declared.flags & passing;
                    passed.stack_align = passed.stack_align.or(declared.stack_align);
                    if declared.is_by_value() && !passed.is_by_value() {
                        *passed = *declared;
                    }
                }
            }
        }
        let ty = signature.result.ty;
        let id = self.signature_id(signature);
        let operands: Values = std::iter::once(callee).chain(args.iter().copied()).collect();
        self.push(Inst::new(Op::Call, ty).with_imm(id.as_u32()).with_flags(flags), &operands)
    }
}
