//! Reads the string attributes of a function.

use lanec_amd_isa::Isa;
use lanec_ir::{Function, Module};

use crate::Options;
use crate::select::Machine;

/// One of the numbers in an attribute such as `"1,256"`.
pub(super) fn number(function: &Function, attribute: &str, position: usize) -> Option<u32> {
    function.attribute(attribute)?.split(',').nth(position)?.trim().parse().ok()
}

/// An attribute that is `"true"` or `"false"`. Without a value it is true.
pub(super) fn switch(function: &Function, attribute: &str) -> Option<bool> {
    function.attribute(attribute).map(|value| value != "false")
}

/// Whether `"target-features"` turns a feature on or off. The last mention counts.
fn feature(function: &Function, name: &str) -> Option<bool> {
    let features = function.attribute("target-features").filter(|features| features.contains(name))?;
    features.rsplit(',').find(|feature| feature.get(1..) == Some(name)).map(|feature| feature.starts_with('+'))
}

fn wave64(function: &Function) -> Option<bool> {
    let is_on = |name| feature(function, name) == Some(true);
    if is_on("wavefrontsize64") { Some(true) } else { is_on("wavefrontsize32").then_some(false) }
}

/// Whether subnormal results are flushed and whether subnormal operands are, by the first of these attributes.
pub(super) fn denormal_mode(function: &Function, attributes: &[&str]) -> [bool; 2] {
    let mode = attributes.iter().find_map(|name| function.attribute(name)).unwrap_or_default();
    let (results, operands) = mode.split_once(',').unwrap_or((mode, mode));
    [results, operands].map(|mode| mode == "preserve-sign")
}

pub(crate) fn float_denormal_mode(function: &Function) -> [bool; 2] {
    denormal_mode(function, &["denormal-fp-math-f32", "denormal-fp-math"])
}

/// The machine that the options and a module's attributes choose, for each of its functions.
///
/// Functions that call each other must agree on the wave size, so one that states none follows the first that does.
pub(crate) fn machine(module: &Module, options: &Options) -> impl Fn(&Function) -> Machine + use<> {
    let (cpu, options) = (options.target.cpu, *options);
    let usual = module.functions().find_map(|(_, function)| wave64(function));
    move |function| {
        let is_cdna = cpu.generation.is_cdna();
        let splits_groups = match is_cdna {
            true => options.split_groups.or_else(|| feature(function, "tgsplit")) == Some(true),
            false => options.cu_mode.or_else(|| feature(function, "cumode")) != Some(true),
        };
        let stated = float_denormal_mode(function);
        Machine {
            cpu,
            isa: Isa {
                wave64: is_cdna || options.wave64.or_else(|| wave64(function)).or(usual) == Some(true),
                ..cpu.isa()
            },
            flushes: options.flush_f32.unwrap_or(stated == [true; 2]),
            splits_groups,
        }
    }
}
