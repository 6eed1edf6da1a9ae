//! Calls: to functions, to intrinsics and to inline assembly.

use lanec_ir::*;

use super::attributes::convention;
use super::instructions::float_flags;
use super::stream::{Fields, Record, text};
use super::{Reader, Slot};
use crate::build::{Call, KnownIntrinsic, Target, inline_asm};

/// The bit of a call's convention that says that flags follow.
const HAS_FLAGS: u64 = 1 << 17;
/// The form of inline assembly that starts with its type, and the older ones.
const TYPED_ASM: u32 = 30;
const UNTYPED_ASM: [u32; 3] = [18, 23, 28];

pub struct DeclaredIntrinsic {
    /// After `llvm.`.
    pub name: String,
    pub attributes: u64,
    pub known: Option<KnownIntrinsic>,
}

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, fields: &mut Fields) -> Result<Value> {
        let [list, packed] = fields.array()?;
        let flags = float_flags(if packed & HAS_FLAGS == 0 { 0 } else { fields.next()? });
        let pool = self.pool.clone();
        let shape = self.function_type(fields.next()?, &pool)?;
        let ty = self.ty(shape.result)?;
        let target = self.target(fields, ty)?;
        let (convention, result) = (convention(packed >> 1 & 1023)?, self.attributed(list, 0, ty, None)?);
        let mut call = Call { flags, convention, result, fixed_params: shape.fixed_params(), ..Call::default() };
        if matches!(&target, Target::Intrinsic(name, _) if name.starts_with(b"dbg.")) {
            return self.builder.finish_call(target, &call);
        }
        for position in 1.. {
            let typed = shape.params.get(position - 1).copied();
            let value = match typed {
                Some(number) if self.types.is_metadata(number) => {
                    let note = self.note(self.absolute(fields.next()?))?;
                    call.note = call.note.or(note);
                    continue;
                }
                Some(number) => self.value_type(number).and_then(|ty| self.value(fields, ty))?,
                None if fields.0.is_empty() => break,
                None => self.typed_value(fields)?,
            };
            call.params.push(self.attributed(list, position, self.builder.ty(value), typed)?.param);
            call.values.push(value);
        }
        self.builder.finish_call(target, &call)
    }

    fn target(&mut self, fields: &mut Fields, result: Type) -> Result<Target<'a>> {
        let number = self.absolute(fields.at(0));
        let target = match self.slots.get(number as usize) {
            Some(&Slot::Intrinsic(index)) => {
                let DeclaredIntrinsic { ref name, attributes, known } = self.intrinsics[index];
                let name = name.clone();
                let known = match known {
                    Some(known) => known,
                    None => KnownIntrinsic {
                        callee: self.builder.callee(&name),
                        range: self.attributed(attributes, 0, result, None)?.range,
                    },
                };
                Target::Intrinsic(name.into_bytes().into(), *self.intrinsics[index].known.insert(known))
            }
            Some(&Slot::Constant(record, _)) if record.code == TYPED_ASM || UNTYPED_ASM.contains(&record.code) => {
                Target::Asm(self.inline_asm(record, number)?)
            }
            _ => return self.typed_value(fields).map(Target::Function),
        };
        fields.next().map(|_| target)
    }

    fn inline_asm(&mut self, record: Record, number: u64) -> Result<AsmId> {
        let pool = self.pool_of(number);
        let mut fields = record.fields(&pool);
        fields.take((record.code == TYPED_ASM).into())?;
        let is_marked = fields.next()? & 1 != 0;
        let mut string = || fields.next().and_then(|length| fields.take(length)).map(|bytes| Name::from(text(bytes)));
        let asm = inline_asm(string()?, string()?, is_marked);
        Ok(*self.asms.entry(asm).or_insert_with_key(|asm| self.builder.module.asms.push(asm.clone())))
    }
}
