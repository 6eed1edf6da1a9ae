//! The NVVM intrinsics.

use lanec_ir::{Result, bail};

use crate::operand::Operand;
use crate::target::{Features, Requirement};
use crate::text::put;

/// How one intrinsic is printed.
pub(crate) struct Lowering {
    register: String,
}

impl Lowering {
    pub fn lookup(name: &str) -> Result<Self> {
        match name.strip_prefix("nvvm.read.ptx.sreg.") {
            Some(register) => Ok(Self { register: register.into() }),
            None => bail!("the intrinsic `llvm.{name}` is not supported"),
        }
    }

    pub fn write(&self, out: &mut String, features: &mut Features, results: &[Operand], _: &[Operand]) -> Result<()> {
        features.require(Requirement::specific("", 0), &self.register)?;
        put!(out, "\tmov.u32 ", results[0], ", %", self.register, ";\n");
        Ok(())
    }
}
