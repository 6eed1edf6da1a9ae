//! Inline PTX, run on behalf of the interpreter.

use super::body::Body;
use super::code::{CARRY, Control, Derived, Function, Module, Slot};
use super::execute::{Activation, Host, Identity, Stop, ThreadState};
use super::lex::Tokens;
use super::types::mask;
use crate::block::{Offers, Pause};
use crate::{Error, Result};

/// Statements in which `%0`, `%1`, ... are registers that the caller fills and reads.
pub(crate) struct Snippet {
    function: Function,
    /// The slot and width of each operand.
    operands: Vec<(Slot, u32)>,
    kinds: usize,
}

/// A snippet's registers, while it runs or waits.
pub(crate) struct SnippetRun {
    registers: Vec<u64>,
    position: usize,
}

impl Snippet {
    pub fn parse(text: &str, operand_bits: &[u32], address_bits: u32) -> Result<Self> {
        let source = format!("{text}\n}}");
        let names: Vec<String> = (0..operand_bits.len()).map(|index| format!("%{index}")).collect();
        let mut module = Module { address_bits, sm: u32::MAX, ..Module::default() };
        let mut body = Body::new(&mut module, Function::default());
        let declare = |(name, &bits)| (body.declare_register(String::as_str(name), bits), bits);
        let operands = names.iter().zip(operand_bits).map(declare).collect();
        let function = body.parse(&mut Tokens::new(&source)?)?;
        if function.derived.iter().any(|(_, base, _)| !matches!(base, Derived::Special(_))) {
            return Err(Error::input("it declares memory"));
        }
        Ok(Self { function, operands, kinds: module.kinds.len() })
    }

    /// `carry` is what the thread's last snippet left.
    pub fn start(&self, inputs: impl Iterator<Item = (usize, u128)>, carry: bool, who: Identity) -> SnippetRun {
        let mut registers = self.function.registers.clone();
        registers[CARRY as usize] = carry.into();
        for &(slot, base, _) in &self.function.derived {
            if let Derived::Special(special) = base {
                registers[slot as usize] = who.special(special);
            }
        }
        for (operand, value) in inputs {
            let (slot, bits) = self.operands[operand];
            registers[slot as usize] = value as u64 & mask(bits);
            if bits > 64 {
                registers[slot as usize + 1] = (value >> 64) as u64;
            }
        }
        SnippetRun { registers, position: 0 }
    }

    /// Runs to the end, or to a pause.
    pub fn resume(
        &self,
        run: &mut SnippetRun,
        who: Identity,
        state: &mut ThreadState,
        host: &mut impl Host,
        offers: Option<&Offers>,
    ) -> Result<Option<Pause>> {
        let registers = std::mem::take(&mut run.registers);
        let mut activation = Activation { function: &self.function, registers, position: run.position };
        let stop = activation.run(who, state, host, offers, &mut vec![0; self.kinds])?;
        *run = SnippetRun { registers: activation.registers, position: activation.position };
        match stop {
            Stop::Pause(pause) => Ok(Some(pause)),
            Stop::Control(Control::Exit) => Ok(Some(Pause::Exit)),
            Stop::Control(_) if run.position + 1 == self.function.code.len() => Ok(None),
            Stop::Control(_) => Err(Error::unsupported("inline PTX that calls, returns or uses the stack")),
        }
    }

    pub fn operand(&self, run: &SnippetRun, operand: usize) -> u128 {
        let (slot, bits) = self.operands[operand];
        let high = if bits > 64 { run.registers[slot as usize + 1] } else { 0 };
        u128::from(high) << 64 | u128::from(run.registers[slot as usize])
    }
}

impl SnippetRun {
    pub fn carry(&self) -> bool {
        self.registers[CARRY as usize] != 0
    }
}
