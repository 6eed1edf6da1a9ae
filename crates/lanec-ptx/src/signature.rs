//! The heads of functions: linkage, parameters and launch bounds.

use lanec_ir::*;
use lanec_passes::abi::{self, Passing};

use crate::target::{Features, Requirement};
use crate::text::{List, Text, put};

pub(crate) fn linkage(global: &Global) -> &'static str {
    match global.linkage {
        _ if is_elsewhere(global) => ".extern ",
        Linkage::External => ".visible ",
        Linkage::Internal | Linkage::Appending => "",
        _ => ".weak ",
    }
}

/// Whether another module holds the definition that counts.
pub(crate) fn is_elsewhere(global: &Global) -> bool {
    global.is_declaration() || global.linkage == Linkage::AvailableExternally
}

/// The name of a state space, with its dot; nothing for the generic space.
pub(crate) fn state_space(space: AddressSpace) -> Result<&'static str> {
    Ok(match space {
        AddressSpace::GENERIC => "",
        AddressSpace::GLOBAL => ".global",
        AddressSpace::SHARED => ".shared",
        AddressSpace::CONSTANT => ".const",
        AddressSpace::PRIVATE => ".local",
        AddressSpace::CLUSTER => ".shared::cluster",
        AddressSpace::PARAM => ".param",
        AddressSpace(number) => bail!("NVIDIA's GPUs have no ordinary memory in address space {number}"),
    })
}

/// The name of a parameter or an argument, by its position.
#[derive(Clone, Copy)]
pub(crate) struct Numbered(pub &'static str, pub usize);

impl Text for Numbered {
    fn put(&self, out: &mut String) {
        put!(out, self.0, self.1);
    }
}

pub(crate) const PARAM: &str = "$param";
pub(crate) const RESULT: &str = "$result";

/// Declares a device function's parameter, or a call's argument.
pub(crate) fn declare_param(out: &mut String, types: &Types, passing: Passing, name: impl Text) {
    match passing {
        Passing::Scalar(ty) => put!(out, ".param .b", types.bits(ty), " ", name),
        Passing::Bytes { size, align } => put!(out, ".param .align ", align.bytes(), " .b8 ", name, "[", size, "]"),
    }
}

/// A kernel's scalars are not widened, since the host lays them out.
fn declare_kernel_param(out: &mut String, types: &Types, param: &Param, passing: Passing, name: Numbered) {
    let Passing::Scalar(ty) = passing else { return declare_param(out, types, passing, name) };
    put!(out, ".param ", if ty.is_float() { ".f" } else { ".u" }, 8 * types.size(param.ty));
    if ty.is_pointer() {
        let space = state_space(ty.address_space())
            .ok()
            .filter(|space| ["", ".global", ".shared", ".const", ".local"].contains(space));
        let space = space.unwrap_or_default();
        put!(
            out,
            " .ptr",
            if space.is_empty() { "" } else { " " },
            space,
            " .align ",
            param.align.map_or(1, Align::bytes)
        );
    }
    put!(out, " ", name);
}

/// Each parameter that travels, with its position.
pub(crate) fn passed(types: &Types, signature: &Signature) -> impl Iterator<Item = (usize, Param, Passing)> {
    abi::passed_params(signature)
        .enumerate()
        .filter_map(|(position, param)| Some((position, param, abi::passing(types, &param)?)))
}

/// What a declaration and a definition share.
pub(crate) fn write_head(
    out: &mut String,
    types: &Types,
    global: &Global,
    function: &Function,
    name: &str,
) -> Result<()> {
    let signature = &function.signature;
    ensure!(!function.is_kernel() || signature.fixed_params.is_none(), "a kernel cannot be variadic");
    put!(out, linkage(global), if function.is_kernel() { ".entry " } else { ".func " });
    if let Some(passing) = abi::passing(types, &signature.result) {
        put!(out, "(");
        declare_param(out, types, passing, RESULT);
        put!(out, ") ");
    }
    put!(out, name, "(");
    let mut is_empty = true;
    for (position, param, passing) in passed(types, signature) {
        put!(out, if std::mem::take(&mut is_empty) { "\n\t" } else { ",\n\t" });
        if function.is_kernel() {
            declare_kernel_param(out, types, &param, passing, Numbered(PARAM, position));
        } else {
            declare_param(out, types, passing, Numbered(PARAM, position));
        }
    }
    put!(out, if is_empty { ")" } else { "\n)" });
    Ok(())
}

const CLUSTERS: Requirement = Requirement::new(90, 78);

/// The attributes that become a kernel's directives. One that the cpu has no use for is only a hint, and is left out.
const LAUNCH_BOUNDS: [(&str, &str, Requirement); 6] = [
    ("nvvm.reqntid", ".reqntid", Requirement::NONE),
    ("nvvm.maxntid", ".maxntid", Requirement::NONE),
    ("nvvm.minctasm", ".minnctapersm", Requirement::NONE),
    ("nvvm.maxnreg", ".maxnreg", Requirement::NONE),
    ("nvvm.cluster_dim", ".reqnctapercluster", CLUSTERS),
    ("nvvm.maxclusterrank", ".maxclusterrank", CLUSTERS),
];

pub(crate) fn write_launch_bounds(out: &mut String, function: &Function, features: &mut Features) -> Result<()> {
    let has = |attribute| function.attribute(attribute).is_some();
    for (attribute, directive, requirement) in LAUNCH_BOUNDS {
        let Some(text) = function.attribute(attribute).filter(|_| features.has(requirement)) else { continue };
        let numbers: Result<Vec<u32>, _> = text.split(',').map(|number| number.trim().parse()).collect();
        let Some(numbers) = numbers.ok().filter(|numbers| numbers.len() <= 3) else {
            bail!("`{attribute}` must be up to three whole numbers, not {text:?}");
        };
        if attribute == "nvvm.cluster_dim" && !has("nvvm.blocksareclusters") {
            put!(out, ".explicitcluster\n");
        }
        // ptxas refuses a limit beside an exact size, which says more.
        let is_implied = attribute == "nvvm.maxntid" && has("nvvm.reqntid")
            || attribute == "nvvm.maxclusterrank" && has("nvvm.cluster_dim");
        if !numbers.contains(&0) && !is_implied {
            put!(out, directive, " ", List(&numbers), "\n");
        }
    }
    if has("nvvm.blocksareclusters") {
        features.require(Requirement::new(90, 90), "nvvm.blocksareclusters")?;
        put!(out, ".blocksareclusters\n");
    }
    Ok(())
}
