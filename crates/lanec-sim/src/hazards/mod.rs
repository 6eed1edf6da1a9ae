//! Finds the places where AMD machine code lacks a wait that the hardware does not supply.
//!
//! It reads only the bytes, and shares no logic with the compiler's pass. Where the known descriptions of a rule disagree,
//! it demands the shorter wait. Each function is checked alone, along every path, back edges included.

mod cdna;
mod flow;
mod rdna;

use std::fmt;

use lanec_amd_isa::object::CodeObject;

use self::flow::Flow;
use crate::amd::place;
use crate::{Error, Result};

/// Two instructions that are too close.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    /// What goes wrong, and what would cure it.
    pub rule: String,
    /// Each instruction's place and text.
    pub first: String,
    pub second: String,
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  {}\n  {}", self.rule, self.first, self.second)
    }
}

/// Checks every function of `object`.
pub fn check(object: &CodeObject) -> Result<Vec<Hazard>> {
    let mut hazards = Vec::new();
    for function in &object.functions {
        // Only a kernel records its wave size, so other functions are taken to have the first kernel's.
        let kernel = object.kernels.iter().find(|kernel| kernel.entry == function.address).or(object.kernels.first());
        let isa = kernel.map_or(object.target.cpu.isa(), |kernel| object.isa(kernel));
        let code = object.bytes_at(function.address).get(..function.size as usize);
        let code = code.ok_or_else(|| Error::input(format!("`{}` lies outside the code", function.name)))?;
        let flow = Flow::decode(isa, code).map_err(|error| error.within(&function.name))?;
        let describe = |index: usize| {
            let node = &flow.nodes[index];
            format!("{}: {}", place(object, function.address + node.offset), isa.display_decoded(&node.decoded))
        };
        for second in 0..flow.nodes.len() {
            let found = match isa.generation.is_cdna() {
                true => cdna::find(&flow, second)
                    .or_else(|| cdna::replay(&flow, second).filter(|_| object.target.may_replay())),
                false => rdna::find(&flow, second, object.target.cpu),
            };
            hazards.extend(found.map(|(first, rule)| Hazard {
                rule,
                first: describe(first),
                second: describe(second),
            }));
        }
    }
    Ok(hazards)
}
