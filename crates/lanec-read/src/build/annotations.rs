//! The metadata that carries meaning: NVIDIA's annotations, value ranges and loop hints.

use lanec_ir::*;

/// An operand of a metadata tuple. `N` is how a reader refers to another node.
pub enum Metadata<'a, N> {
    Node(N),
    Text(Name<'a>),
    Int(i64),
    Float(f64),
    Global(GlobalId),
    Other,
}

impl<N> Metadata<'_, N> {
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = *self { Some(value) } else { None }
    }
}

/// The attachments and the named metadata that are kept as [`Notes`].
const NOTES: [&str; 8] = [
    "kernel_arg_name",
    "kernel_arg_type",
    "kernel_arg_base_type",
    "kernel_arg_access_qual",
    "kernel_arg_type_qual",
    "work_group_size_hint",
    "opencl.ocl.version",
    "llvm.printf.fmts",
];

/// The name of a note, if this metadata is one.
pub fn note_name(name: &[u8]) -> Option<&'static str> {
    NOTES.into_iter().find(|note| note.as_bytes() == name)
}

/// The strings and numbers of a note's operands.
pub fn note_items<'a, N>(operands: impl IntoIterator<Item = Metadata<'a, N>>) -> Vec<Name<'a>> {
    let text = |operand| match operand {
        Metadata::Text(text) => text,
        other => other.as_int().map_or(Name::Borrowed(""), |number| number.to_string().into()),
    };
    operands.into_iter().map(text).collect()
}

/// Applies one key of `!nvvm.annotations`, whose value is a number or a list of them.
pub fn annotate(global: &mut Global, key: &str, values: &[i64]) {
    match &mut global.definition {
        Definition::Function(function) => values.iter().for_each(|&value| annotate_function(function, key, value)),
        Definition::Variable(variable) if values == [1] => {
            variable.role = match key {
                "managed" => VariableRole::Managed,
                "texture" => VariableRole::Texture,
                "surface" => VariableRole::Surface,
                "sampler" => VariableRole::Sampler,
                _ => variable.role,
            }
        }
        _ => {}
    }
}

/// Annotations count parameters from 1, after the result.
fn param_at(signature: &mut Signature, position: i64) -> Option<&mut Param> {
    std::iter::once(&mut signature.result).chain(&mut signature.params).nth(position as usize)
}

/// Applies an entry of `align` or `!callalign`: a position in the upper half, an alignment in the lower.
pub fn align_param(signature: &mut Signature, entry: i64) {
    if let Some(param) = param_at(signature, entry >> 16) {
        param.stack_align = Some(Align::at_least(entry as u64 & 0xFFFF));
    }
}

fn annotate_function(function: &mut Function, key: &str, value: i64) {
    let signature = &mut function.signature;
    let (name, axis) = match key {
        "kernel" if value != 0 => return signature.convention = Convention::Kernel,
        "align" => return align_param(signature, value),
        "grid_constant" => {
            return param_at(signature, value).into_iter().for_each(|param| param.flags |= ParamFlags::GRID_CONSTANT);
        }
        "minctasm" => ("nvvm.minctasm", 0),
        "maxnreg" => ("nvvm.maxnreg", 0),
        "maxclusterrank" | "cluster_max_blocks" => ("nvvm.maxclusterrank", 0),
        _ => {
            let Some(stem) = key.strip_suffix(['x', 'y', 'z']) else { return };
            let axis = usize::from(key.as_bytes()[stem.len()] - b'x');
            match stem {
                "maxntid" => ("nvvm.maxntid", axis),
                "reqntid" => ("nvvm.reqntid", axis),
                "cluster_dim_" => ("nvvm.cluster_dim", axis),
                _ => return,
            }
        }
    };
    let (old, value) = (function.attribute(name).unwrap_or("1"), value.to_string());
    let mut sizes: Vec<&str> = old.split(',').collect();
    sizes.resize(sizes.len().max(axis + 1), "1");
    sizes[axis] = &value;
    let sizes = sizes.join(",");
    function.attributes.retain(|(key, _)| key != name);
    function.attributes.push((name.into(), sizes.into()));
}

/// How many bits hold every number of some half-open ranges of an integer type, if none of them wraps.
pub fn range_bits(ty: Type, bounds: &[i64]) -> Option<u32> {
    let (ranges, mask) = (bounds.as_chunks::<2>().0, low_mask(ty.element_bits()));
    let bits = ranges.iter().try_fold(0, |bits, &[low, high]| {
        let (low, high) = (low as u64 & mask, high as u64 & mask);
        (low < high).then(|| bits.max(u64::BITS - (high - 1).leading_zeros()))
    });
    bits.filter(|_| !ranges.is_empty() && ty.is_int() && ty.element_bits() <= 64)
}

/// What one property of `!llvm.loop` says, as in [`BlockData::unroll`].
pub fn unroll_hint<N>(property: &[Metadata<N>]) -> Option<u32> {
    let [Metadata::Text(name), rest @ ..] = property else { return None };
    match name.strip_prefix("llvm.loop.unroll.")? {
        "disable" => Some(1),
        "full" | "enable" => Some(u32::MAX),
        "count" => u32::try_from(rest.first()?.as_int()?).ok(),
        _ => None,
    }
}
