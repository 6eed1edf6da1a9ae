//! The NVVM intrinsics: from a name to the PTX that it stands for.
//!
//! A row of `table` covers a family of names. It is a pattern, a signature and a template:
//!
//! ```text
//! ("mulhi.(i=s32|ui=u32)", "d:<1> = a:<1> b:<1>", "mul.hi.<1> $d, $a, $b")
//! ```
//!
//! Each choice in the pattern's parentheses is a part of the name and the values that it gives to `<1>`, `<1b>` and so
//! on. A choice that is no part of the name is settled by the signature, call by call: that is how one name serves
//! several types, address spaces or flags. `requirements` says which cpus have the resulting instruction.

mod form;
mod pattern;
pub(crate) mod requirements;
mod table;

use lanec_ir::{Error, Result, ensure};

use self::form::Form;
use crate::operand::Operand;
use crate::target::Features;

/// How one intrinsic is printed.
pub(crate) struct Lowering {
    name: String,
    forms: Vec<Form>,
}

impl Lowering {
    /// Takes the name as the IR has it, without `llvm.` and type suffixes.
    pub fn lookup(name: &str) -> Result<Self> {
        let stem = match name {
            "readcyclecounter" => "read.ptx.sreg.clock64",
            "readsteadycounter" => "read.ptx.sreg.globaltimer",
            "debugtrap" => name,
            _ => name.strip_prefix("nvvm.").unwrap_or_default(),
        };
        let mut forms = Vec::new();
        for &(pattern, signature, template) in table::rows() {
            pattern::each_match(pattern, stem, &mut |choices| {
                forms.push(Form::new(&choices.fill(signature), &choices.fill(template)));
            });
        }
        ensure!(!forms.is_empty(), "the intrinsic `llvm.{name}` is not supported on NVIDIA");
        Ok(Self { name: format!("llvm.{name}"), forms })
    }

    /// Prints one call.
    pub fn write(
        &self,
        out: &mut String,
        features: &mut Features,
        results: &[Operand],
        args: &[Operand],
    ) -> Result<()> {
        let form = self.forms.iter().find(|form| form.fits(results, args)).ok_or_else(|| self.mismatch())?;
        form.requirements.iter().try_for_each(|&requirement| features.require(requirement, &self.name))?;
        form.write(out, results, args);
        Ok(())
    }

    #[cold]
    fn mismatch(&self) -> Error {
        Error::new(format!("this call does not suit `{}`", self.name))
            .with_help(format!("register by register, it takes {}", self.forms[0].describe()))
    }
}

#[cfg(test)]
mod tests;
