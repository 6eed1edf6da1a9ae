//! What a function's calling convention decides: what arrives where, the stack, calls and returns.

use lanec_ir::*;
use lanec_passes::Context;

use super::values::{Dword, Dwords};
use super::{Selector, Spread};
use crate::mir::{Flags, Stack};

/// The spread of a `Param`, `ParamAddress`, `Call`, `InlineAsm`, `Alloca` or `StackSave`.
pub(super) fn spread(cx: Context, body: &Body, value: Value) -> Spread {
    match body.op(value) {
        Op::Param | Op::ParamAddress if cx.function.is_kernel() => Spread::Uniform,
        Op::Alloca | Op::StackSave => Spread::Uniform,
        _ => Spread::Divergent,
    }
}

impl Selector<'_> {
    /// Begins the entry block with what arrives in registers.
    pub fn start(&mut self) -> Result<()> {
        Ok(())
    }

    /// A `Global`, `Param` or `ParamAddress`.
    pub fn leaf(&mut self, value: Value) -> Dwords {
        Dwords::from_elem(Dword::Undefined, self.dword_count(self.body.ty(value)))
    }

    /// Selects a load from parameter space, unless it is an ordinary load from the kernel's argument segment.
    pub fn load_argument(&mut self, _load: Value) -> bool {
        false
    }

    /// What an intrinsic that reads one of the function's inputs yields: ids, the dispatch pointer and the like.
    pub fn input(&mut self, _intrinsic: &str) -> Option<Dwords> {
        None
    }

    /// How private memory is reached.
    pub fn stack(&mut self) -> Stack {
        Stack { resource: None, frame: None }
    }

    /// A `Call`, `InlineAsm`, `Alloca`, `StackSave`, `StackRestore` or `Trap`.
    pub fn convention(&mut self, value: Value) -> Result<()> {
        bail!("`{}` is not supported on AMD", self.body.op(value).name())
    }

    /// The function's one `Return`, or an `Unreachable` if it never returns.
    pub fn finish(&mut self, _terminator: Value) -> Result<()> {
        self.control(lanec_amd_isa::Op::SEndpgm, 0, Flags::ORDERS_MEMORY);
        Ok(())
    }
}
