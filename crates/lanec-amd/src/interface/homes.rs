//! Where the arguments of a call go.
//!
//! They fill `v0` to `v30` dword by dword and then the stack. `inreg` ones try the SGPRs first, and `byval` ones are
//! always on the stack. A result that does not fit `v0` to `v31` goes to memory that a first, hidden argument names.

use lanec_amd_isa::{Cpu, Operand};
use lanec_ir::{Align, ParamFlags, Signature, Types};
use lanec_passes::abi;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Register(Operand),
    /// From the start of the callee's frame.
    Stack(u32),
}

#[derive(Default)]
pub(crate) struct Homes {
    /// For each parameter that is really passed, for each of its dwords.
    pub params: Vec<Vec<Home>>,
    pub stack_bytes: u32,
    pub returns_in_memory: bool,
}

impl Homes {
    pub fn new(types: &Types, signature: &Signature, cpu: &Cpu) -> Self {
        let returns_in_memory = abi::returns_in_memory(types, &signature.result);
        // The special inputs have their registers whether they are passed or not.
        let mut scalars = (0..4).filter(|_| cpu.architected_scratch).chain(16..30).map(Operand::sgpr);
        let (mut vectors, mut stack_bytes) = ((returns_in_memory.into()..31).map(Operand::vgpr), 0);
        let homes = |param| {
            let dwords: u32 = abi::words(types, &param).iter().map(|word| types.bits(word.ty).div_ceil(32)).sum();
            if param.is_by_value() {
                let align = param.align.unwrap_or(types.align(param.pointee)).max(Align::at_least(4));
                stack_bytes = align.round_up(u64::from(stack_bytes)) as u32;
            }
            let home = |_| {
                let scalar = param.flags.contains(ParamFlags::IN_REGISTER).then(|| scalars.next()).flatten();
                let register = (!param.is_by_value()).then(|| scalar.or_else(|| vectors.next())).flatten();
                register.map(Home::Register).unwrap_or_else(|| {
                    stack_bytes += 4;
                    Home::Stack(stack_bytes - 4)
                })
            };
            (0..dwords).map(home).collect()
        };
        Self { params: abi::passed_params(signature).map(homes).collect(), stack_bytes, returns_in_memory }
    }
}
