//! Refuses values that no GPU could hold, before any time or memory is spent on them.

use lanec_ir::*;

use super::Legaliser;
use super::memory::is_blank;

/// The most pieces that one value may have, and the most bytes of a `byval` argument. Real programs stay a hundred
/// times below it.
const LARGEST: u64 = 1 << 20;

impl Legaliser<'_> {
    pub fn check_sizes(&mut self) -> Result<()> {
        let (body, cx) = (self.old, self.sweep.b.cx);
        if !cx.function.is_kernel() {
            self.check_copies(&cx.function.signature)?;
        }
        let mut has_large_value = false;
        for value in body.values() {
            if body.op(value) == Op::Call {
                let signature = &cx.module.signatures[SignatureId::from_u32(body[value].imm)];
                self.check_copies(signature).map_err(|error| error.at(body.origin(value).offset))?;
            }
            has_large_value |= self.is_too_large(body.ty(value));
        }
        if has_large_value { body.placed().try_for_each(|value| self.check_instruction(value)) } else { Ok(()) }
    }

    #[inline]
    fn is_too_large(&mut self, ty: Type) -> bool {
        !ty.is_scalar() && self.piece_count(ty) > LARGEST
    }

    fn check_instruction(&mut self, value: Value) -> Result<()> {
        let (body, args) = (self.old, self.old.args(value));
        // Storing one of these takes no registers.
        if body.op(value) == Op::Store && is_blank(body.op(args[1])) {
            return Ok(());
        }
        let Some(ty) = args.iter().chain([&value]).map(|&arg| body.ty(arg)).find(|&ty| self.is_too_large(ty)) else {
            return Ok(());
        };
        let message = format!("a value of type {} is too large for registers", self.types.display(ty));
        Err(Error::new(message).at(body.origin(value).offset).with_help("copy it with `llvm.memcpy`"))
    }

    fn check_copies(&self, signature: &Signature) -> Result<()> {
        for param in signature.params.iter().filter(|param| param.is_by_value()) {
            let size = self.types.size(param.pointee);
            ensure!(size <= LARGEST, "{size} bytes are too many to pass by value");
        }
        Ok(())
    }
}
