//! The helpers' text, and how it becomes IR.
//!
//! Each file in `ir` is a template that serves several types: `$T` and `$I` are types, and other `$NAME`s numbers.
//! Three intrinsics of our own keep it short. `llvm.resize` truncates, zero-extends or does nothing, `llvm.build`
//! makes a struct of its operands, and `llvm.series.NAME` is a polynomial from [`series`].

use std::f64::consts;

use lanec_ir::*;

const EXACT: &str = include_str!("ir/exact.ll");
const PAIRS: &str = include_str!("ir/pairs.ll");
const EXPONENTIAL: &str = include_str!("ir/exponential.ll");
const CIRCULAR: &str = include_str!("ir/circular.ll");
const DIVISION: &str = include_str!("ir/division.ll");
const QUAD: &str = include_str!("ir/quad.ll");
const QUAD_INTEGER: &str = include_str!("ir/quad_integer.ll");

/// A set of helpers that may call one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Exact,
    Exponential,
    Circular,
    Division,
    Quad,
    QuadInteger,
}

impl Topic {
    fn files(self) -> &'static [&'static str] {
        match self {
            Self::Exact => &[EXACT],
            Self::Exponential => &[EXACT, PAIRS, EXPONENTIAL],
            Self::Circular => &[EXACT, PAIRS, CIRCULAR],
            Self::Division => &[DIVISION],
            Self::Quad => &[QUAD],
            Self::QuadInteger => &[QUAD, QUAD_INTEGER],
        }
    }
}

/// One helper for one type, and all that it refers to.
pub struct Library {
    pub root: GlobalId,
    pub types: Types,
    pub items: PrimaryMap<GlobalId, Item>,
    pub intrinsics: Vec<String>,
}

pub struct Item {
    /// The same for the same code, whichever library it was read with.
    pub name: String,
    pub space: AddressSpace,
    pub content: Content,
}

pub enum Content {
    Function { signature: Signature, flags: FunctionFlags, body: Body },
    Table(Variable),
    Unused,
}

impl Library {
    pub fn read(layout: DataLayout, topic: Topic, ty: Type, root: &str) -> Result<Self> {
        let text = instantiate(topic, ty);
        let failure = |error: Error| Error::new(format!("internal error in the helper `{root}`: {error}"));
        let module = lanec_read::read_library(text.as_bytes(), layout, &[root]).map_err(failure)?;
        let root = module.find(root).ok_or_else(|| failure(Error::new("it is missing")))?;
        let spelling = module.types.display(ty).to_string();
        let item = |(_, global): (_, Global)| {
            let content = match global.definition {
                Definition::Function(function) => match *function {
                    Function { signature, flags, body: Some(body), .. } => Content::Function { signature, flags, body },
                    _ => Content::Unused,
                },
                Definition::Variable(variable) => Content::Table(variable),
                Definition::Alias { .. } => Content::Unused,
            };
            Item { name: ["__lanec_", &global.name, "_", &spelling].concat(), space: global.space, content }
        };
        let intrinsics = module.intrinsics.values().map(|intrinsic| intrinsic.name.to_string()).collect();
        Ok(Self { root, items: module.globals.into_iter().map(item).collect(), types: module.types, intrinsics })
    }
}

fn instantiate(topic: Topic, ty: Type) -> String {
    let mut text = String::with_capacity(topic.files().iter().map(|file| file.len() * 5 / 4).sum());
    let mut known: Vec<(&str, String)> = Vec::new();
    for file in topic.files() {
        let mut parts = file.split('$');
        text.extend(parts.next());
        for part in parts {
            let is_name = |byte: &u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.');
            let (name, rest) = part.split_at(part.bytes().take_while(is_name).count());
            let position = known.iter().position(|&(old, _)| old == name).unwrap_or_else(|| {
                known.push((name, definition(name, ty).unwrap_or_default()));
                known.len() - 1
            });
            text.extend([&known[position].1, rest]);
        }
    }
    text
}

/// Each constant is the sum of three doubles.
const CONSTANTS: &[(&str, [f64; 3])] = &[
    ("LN_2", [consts::LN_2, 2.3190468138462996e-17, 5.707708438416212e-34]),
    ("LN_10", [consts::LN_10, -2.1707562233822494e-16, -9.984262454465777e-33]),
    ("LOG2_E", [consts::LOG2_E, 2.0355273740931033e-17, -1.0614659956117258e-33]),
    ("LOG10_E", [consts::LOG10_E, 1.098319650216765e-17, 3.717181233110959e-34]),
    ("TWO_THIRDS", [2.0 / 3.0, 3.700743415417188e-17, 2.0543252740130515e-33]),
    ("HALF_PI", [consts::FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33]),
    ("QUARTER_PI", [consts::FRAC_PI_4, 3.061616997868383e-17, -7.486924524295849e-34]),
    ("ATAN_HALF", [0.4636476090008061, 2.2698777452961687e-17, -5.247356382839165e-34]),
];

fn definition(name: &str, ty: Type) -> Option<String> {
    let (bits, fraction) = (ty.element_bits(), ty.fraction_bits());
    let pattern = |bits: u128| format!("f0x{bits:X}");
    let number = |value: f64| pattern(fold::float_bits(ty, value).into());
    let by_type = |single: f64, double: f64| number(if ty == Type::F32 { single } else { double });
    Some(match name {
        "I" => format!("i{bits}"),
        "WIDTH" => bits.to_string(),
        _ if !ty.is_float() => return None,
        "T" => Types::new(DataLayout::Nvptx32).display(ty).to_string(),
        "FRACTION" => fraction.to_string(),
        "BIAS" => low_mask(ty.exponent_bits() - 1).to_string(),
        "INFINITY_BITS" => (u128::from(low_mask(ty.exponent_bits())) << fraction).to_string(),
        "LEAST_NORMAL" => pattern(1 << fraction),
        "ROUNDER" => number(1.5 * 2f64.powi(fraction as i32)),
        "EXP_LIMIT" => by_type(110.0, 750.0),
        // Below this, three parts of pi leave enough bits of even the worst cancellation.
        "REDUCTION_LIMIT" => by_type(32768.0, 1073741824.0),
        // `NAME.0` is the nearest float, `NAME.1` the nearest to what that misses, and so on.
        _ => {
            let (name, part) = name.split_once('.')?;
            let mut rest = CONSTANTS.iter().find(|&&(known, _)| known == name)?.1;
            for _ in 0..part.parse().ok()? {
                rest = if ty == Type::F64 {
                    [rest[1], rest[2], 0.0]
                } else {
                    let missed = rest[0] - f64::from(rest[0] as f32);
                    let sum = missed + rest[1];
                    [sum, (missed - sum) + rest[1], 0.0]
                };
            }
            number(rest[0])
        }
    })
}

/// The coefficients of a Taylor series, highest first, as many as a type needs over the interval that it is used on.
pub fn series(name: &str, ty: Type) -> Vec<f64> {
    fn factorial(n: u32) -> f64 {
        (1..=n).map(f64::from).product()
    }
    fn alternating(k: u32) -> f64 {
        if k.is_multiple_of(2) { 1.0 } else { -1.0 }
    }
    let (terms, coefficient): ([u32; 2], fn(u32) -> f64) = match name {
        // (e^x - 1 - x) / x^2
        "exp" => ([6, 12], |k| 1.0 / factorial(k + 2)),
        // The rest are in z = x^2. (2 atanh x - 2x) / x^3
        "log" => ([4, 10], |k| 2.0 / f64::from(2 * k + 3)),
        // (2 atanh x - 2x - 2x^3/3) / x^5
        "pow" => ([5, 11], |k| 2.0 / f64::from(2 * k + 5)),
        // (sin x - x) / x^3
        "sin" => ([4, 8], |k| -alternating(k) / factorial(2 * k + 3)),
        // (cos x - 1 + x^2/2) / x^4
        "cos" => ([4, 7], |k| alternating(k) / factorial(2 * k + 4)),
        // (atan x - x) / x^3
        _ => ([5, 12], |k| -alternating(k) / f64::from(2 * k + 3)),
    };
    (0..terms[usize::from(ty == Type::F64)]).rev().map(coefficient).collect()
}
