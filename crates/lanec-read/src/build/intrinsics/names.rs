//! The name that an intrinsic has in LLVM 22, less the suffixes that only repeat its types.
//!
//! The types come from each call, so a wrong suffix does no harm. The difficulty is that many vendor intrinsics end in
//! a type that is a real part of the name (`nvvm.shfl.sync.up.i32`, `amdgcn.cvt.pk.u8.f32`).

/// NVIDIA's names keep a final scalar type, except for these.
const NVIDIA_OVERLOADED: &[&str] = &["atomic.", "ex2.", "fabs", "flo.", "fshl.", "fshr.", "ldg.", "ldu.", "tanh."];

/// AMD's names lose a final scalar type, except for these.
const AMD_EXACT: &[&str] =
    &["add.m", "ashr.pk.", "cvt.", "fdot2", "interp.", "mfma.", "pk.add.", "sat.pk4.", "smfmac.", "swmmac.", "wmma."];

/// Names that end in what looks like a type, and are followed by real ones.
const WHOLE: &[&str] =
    &["amdgcn.mul.i24", "amdgcn.mul.u24", "amdgcn.mulhi.i24", "convert.from.fp16", "convert.to.fp16"];

fn is_scalar_type(word: &str) -> bool {
    let is_integer = word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
    // tinygrad writes the names that types have in text.
    is_integer || matches!(word, "f16" | "bf16" | "f32" | "f64" | "f128" | "half" | "bfloat" | "float" | "double")
}

/// Whether this starts with a pointer, vector, array or struct type.
fn is_compound_type(word: &str) -> bool {
    let is_vector = matches!(word.as_bytes(), [b'v', b'0'..=b'9', next, ..] if *next != b'.');
    is_vector || matches!(word.as_bytes(), [b'p' | b'a', b'0'..=b'9', ..] | [b's', b'l', b'_', ..] | [b's', b'_', ..])
}

pub fn without_types(name: &str) -> &str {
    if let Some(whole) = WHOLE.iter().find(|&whole| name.starts_with(whole)) {
        return whole;
    }
    let is_any = |rest: &str, starts: &[&str]| starts.iter().any(|start| rest.starts_with(start));
    let keeps_scalars = match name.split_once('.') {
        // A texture's name has its vector type in the middle.
        Some(("nvvm", rest)) if is_any(rest, &["tex.", "tld4.", "suld.", "sust."]) => return name,
        Some(("nvvm", rest)) => !is_any(rest, NVIDIA_OVERLOADED),
        Some(("amdgcn", rest)) if rest.starts_with("interp.") => return name,
        Some(("amdgcn", rest)) => is_any(rest, AMD_EXACT),
        _ => false,
    };
    // All from the first compound type on is types: a typed pointer's suffix may hold a struct's dotted name.
    let mut dots = name.match_indices('.').map(|(at, _)| at);
    let mut stem = dots.find(|&at| is_compound_type(&name[at + 1..])).map_or(name, |at| &name[..at]);
    while let Some((rest, last)) = stem.rsplit_once('.')
        && !keeps_scalars
        && is_scalar_type(last)
    {
        stem = rest;
    }
    stem
}

/// What LLVM 22 calls an intrinsic that older or newer versions, or libNVVM, name otherwise.
pub fn current(name: &str) -> &str {
    match name {
        "nvvm.ex2.approx.f" | "nvvm.ex2.approx.d" | "nvvm.ex2.approx.f16x2" => "nvvm.ex2.approx",
        "nvvm.ex2.approx.ftz.f" => "nvvm.ex2.approx.ftz",
        "nvvm.fabs.f" | "nvvm.abs.bf16" | "nvvm.abs.bf16x2" => "nvvm.fabs",
        "nvvm.fabs.ftz.f" => "nvvm.fabs.ftz",
        "nvvm.barrier.n" | "nvvm.bar.sync" => "nvvm.barrier.cta.sync.aligned.all",
        "nvvm.barrier" => "nvvm.barrier.cta.sync.aligned.count",
        "nvvm.barrier.sync" => "nvvm.barrier.cta.sync.all",
        "nvvm.barrier.sync.cnt" => "nvvm.barrier.cta.sync.count",
        "nvvm.match.all.sync.i32" => "nvvm.match.all.sync.i32p",
        "nvvm.match.all.sync.i64" => "nvvm.match.all.sync.i64p",
        "nvvm.texsurf.handle" => "nvvm.texsurf.handle.internal",
        "nvvm.fabs.d" => "fabs",
        "nvvm.sqrt.f" => "sqrt",
        "nvvm.brev32" | "nvvm.brev64" => "bitreverse",
        "nvvm.popc.i" => "ctpop",
        "nvvm.h2f" => "convert.from.fp16",
        "nvvm.max.s" | "nvvm.max.i" | "nvvm.max.ll" => "smax",
        "nvvm.min.s" | "nvvm.min.i" | "nvvm.min.ll" => "smin",
        "nvvm.max.us" | "nvvm.max.ui" | "nvvm.max.ull" => "umax",
        "nvvm.min.us" | "nvvm.min.ui" | "nvvm.min.ull" => "umin",
        "amdgcn.ldexp" => "ldexp",
        "amdgcn.alignbit" => "fshr",
        "flt.rounds" => "get.rounding",
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::without_types;

    #[test]
    fn only_the_suffixes_that_repeat_types_go() {
        for (name, stem) in [
            ("memcpy.p0i8.p1i8.i64", "memcpy"),
            ("ssa.copy.p0s_struct.Foos", "ssa.copy"),
            ("vector.reduce.add.v4i32", "vector.reduce.add"),
            ("experimental.vector.reduce.v2.fadd.f32.v4f32", "experimental.vector.reduce.v2.fadd"),
            ("nvvm.shfl.sync.up.i32", "nvvm.shfl.sync.up.i32"),
            ("nvvm.ex2.approx.ftz.f32", "nvvm.ex2.approx.ftz"),
            ("nvvm.wmma.m16n16k16.load.a.row.f16.p1", "nvvm.wmma.m16n16k16.load.a.row.f16"),
            ("nvvm.tex.1d.v4f32.s32", "nvvm.tex.1d.v4f32.s32"),
            ("amdgcn.mul.i24.i32", "amdgcn.mul.i24"),
            ("amdgcn.readlane.i32", "amdgcn.readlane"),
            ("amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16", "amdgcn.wmma.f32.16x16x16.f16"),
        ] {
            assert_eq!(without_types(name), stem);
        }
    }
}
