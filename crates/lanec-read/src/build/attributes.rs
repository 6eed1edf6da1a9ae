//! What the attributes of parameters, functions and atomic instructions mean.

use lanec_ir::*;

/// In the order of their numbers in bitcode.
pub const DENORMAL_MODES: [&str; 4] = ["ieee", "preserve-sign", "positive-zero", "dynamic"];

/// A parameter or a result, and how many bits its `range` leaves it.
#[derive(Clone, Copy, Default)]
pub struct Attributed {
    pub param: Param,
    pub range: Option<u32>,
}

impl Attributed {
    /// The range, if leaving it is undefined behaviour and not only poison.
    pub fn firm_range(&self) -> Option<u32> {
        self.range.filter(|_| self.param.flags.contains(ParamFlags::NO_UNDEF))
    }
}

#[inline]
pub fn param_flag(name: &[u8]) -> ParamFlags {
    match name {
        b"noundef" => ParamFlags::NO_UNDEF,
        b"zeroext" => ParamFlags::ZERO_EXTEND,
        b"signext" => ParamFlags::SIGN_EXTEND,
        b"inreg" => ParamFlags::IN_REGISTER,
        b"noalias" => ParamFlags::NO_ALIAS,
        b"readonly" => ParamFlags::READ_ONLY,
        b"writeonly" => ParamFlags::WRITE_ONLY,
        b"readnone" => ParamFlags::READ_ONLY | ParamFlags::WRITE_ONLY,
        b"nocapture" => ParamFlags::NO_CAPTURE,
        b"nonnull" => ParamFlags::NON_NULL,
        b"sret" => ParamFlags::STRUCT_RETURN,
        b"byval" => ParamFlags::BY_VALUE,
        b"byref" => ParamFlags::BY_REFERENCE,
        _ => ParamFlags::empty(),
    }
}

pub fn function_flag(name: &[u8]) -> FunctionFlags {
    match name {
        b"noinline" => FunctionFlags::NO_INLINE,
        b"alwaysinline" => FunctionFlags::ALWAYS_INLINE,
        b"optnone" => FunctionFlags::OPT_NONE,
        b"convergent" => FunctionFlags::CONVERGENT,
        b"noreturn" => FunctionFlags::NO_RETURN,
        b"norecurse" => FunctionFlags::NO_RECURSE,
        b"strictfp" => FunctionFlags::STRICT_FP,
        _ => FunctionFlags::empty(),
    }
}

/// Gives a function a string attribute.
pub fn set_attribute<'a>(to: &mut Function<'a>, key: Name<'a>, value: Name<'a>) {
    if key == "nvvm.kernel" {
        to.signature.convention = Convention::Kernel;
    }
    // Up to LLVM 10, NVIDIA had its own way to ask for this.
    let is_flush = key == "nvptx-f32ftz" && value == "true";
    let (key, value) = if is_flush { ("denormal-fp-math-f32".into(), "preserve-sign".into()) } else { (key, value) };
    // Since LLVM 23 it has no value.
    let value = if key == "uniform-work-group-size" && value.is_empty() { "true".into() } else { value };
    to.attributes.retain(|(old, _)| *old != key);
    to.attributes.push((key, value));
}

/// Applies `syncscope`.
pub fn with_scope(access: Access, name: &str) -> Result<Access> {
    let narrowed = name.strip_suffix("one-as").map(|scope| scope.trim_end_matches('-'));
    let scope = match narrowed.unwrap_or(name) {
        "" => Some(Scope::System),
        "agent" => Some(Scope::Device),
        "workgroup" => Some(Scope::Block),
        other => Scope::from_name(other),
    };
    let scope = scope.ok_or_else(|| Error::new(format!("no GPU has the scope `{name}`")))?;
    Ok(access.with_scope(scope).with_one_space(narrowed.is_some()))
}
