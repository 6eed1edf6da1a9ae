//! The PTX that an NVVM intrinsic stands for. Most names spell their instruction, so a few rules cover them.

use std::ops::Range;

use lanec_ir::{AddressSpace, Kind, Type};

/// Intrinsics with a fixed text, in which `%0` is the result, if there is one, and the arguments follow.
const FIXED: &[(&str, &str)] = &[
    ("d2i.hi", "mov.b64 {_, %0}, %1;"),
    ("d2i.lo", "mov.b64 {%0, _}, %1;"),
    ("lohi.i2d", "mov.b64 %0, {%1, %2};"),
    ("read.ptx.sreg.warpsize", "mov.b32 %0, 32;"),
    ("activemask", "activemask.b32 %0;"),
    ("bar.warp.sync", "bar.warp.sync %0;"),
    ("cp.async.commit.group", "cp.async.commit_group;"),
    ("cp.async.wait.all", "cp.async.wait_all;"),
    ("elect.sync", "elect.sync %0|%1, %2;"),
    ("exit", "exit;"),
    ("nanosleep", "nanosleep.u32 %0;"),
    ("fns", "fns.b32 %0, %1, %2, %3;"),
];

/// The words in names that are modifiers of arithmetic.
const MODIFIERS: &[&str] =
    &["rn", "rna", "rz", "rm", "rp", "approx", "full", "ftz", "sat", "satfinite", "relu", "nan", "xorsign", "abs"];

/// Types, as they are abbreviated in names.
const TYPES: &[(&str, &str)] = &[
    ("f", "f32"),
    ("ff", "f32"),
    ("d", "f64"),
    ("h", "f16"),
    ("s", "s16"),
    ("us", "u16"),
    ("i", "s32"),
    ("ui", "u32"),
    ("ll", "s64"),
    ("ull", "u64"),
];

fn abbreviated(name: &str) -> &str {
    TYPES.iter().find(|(short, _)| *short == name).map_or(name, |(_, long)| long)
}

fn type_name(ty: Type) -> String {
    let element = match ty.kind() {
        Kind::BFloat => "bf16".to_owned(),
        _ if ty == Type::I1 => "pred".to_owned(),
        _ => format!("{}{}", if ty.is_float() { 'f' } else { 'b' }, ty.element_bits()),
    };
    if ty.lanes() == 2 { element + "x2" } else { element }
}

fn operands(range: Range<usize>) -> String {
    range.map(|index| format!("%{index}")).collect::<Vec<_>>().join(", ")
}

fn space_of(pointer: Type) -> &'static str {
    match pointer.address_space() {
        AddressSpace::GLOBAL => ".global",
        AddressSpace::SHARED => ".shared",
        _ => "",
    }
}

pub(super) struct Call<'a> {
    pub results: &'a [Type],
    pub arguments: &'a [Type],
    /// The value of each argument, which matters where it must be a constant.
    pub constants: &'a [u64],
}

impl Call<'_> {
    /// `name` is without `llvm.nvvm.`.
    pub fn ptx(&self, name: &str) -> Option<String> {
        if let Some((_, text)) = FIXED.iter().find(|(fixed, _)| *fixed == name) {
            return Some((*text).to_owned());
        }
        let words: Vec<&str> = name.split('.').collect();
        self.arithmetic(&words).or_else(|| self.collective(&words)).or_else(|| self.memory(&words))
    }

    fn count(&self) -> usize {
        self.results.len() + self.arguments.len()
    }

    fn arithmetic(&self, words: &[&str]) -> Option<String> {
        // Older versions held bfloats in integers, so the name knows better than the type.
        let result = match *words {
            [.., name @ ("bf16" | "bf16x2")] => name.to_owned(),
            ["abs" | "neg", ..] if self.results == [Type::I16] => "bf16".to_owned(),
            ["abs" | "neg", ..] if self.results == [Type::I32] => "bf16x2".to_owned(),
            _ => type_name(*self.results.first()?),
        };
        let modifiers = words[1..].iter().filter(|word| MODIFIERS.contains(word));
        let modifiers: String = modifiers.map(|word| format!(".{word}").replace(".nan", ".NaN")).collect();
        let last = abbreviated(words.last()?);
        let opcode = match *words {
            ["read", "ptx", "sreg", ref register @ ..] => {
                let separator = if matches!(register, [_, "x" | "y" | "z"]) { "." } else { "_" };
                return Some(format!("mov.{result} %0, %{};", register.join(separator)));
            }
            [op @ ("add" | "sub" | "mul" | "div" | "fma" | "rcp" | "sqrt" | "rsqrt" | "neg" | "abs"), ..]
            | [op @ ("ex2" | "lg2" | "sin" | "cos" | "tanh"), ..] => format!("{op}{modifiers}.{result}"),
            [op @ ("fmin" | "fmax" | "fabs"), ..] => format!("{}{modifiers}.{result}", &op[1..]),
            ["floor", ..] => format!("cvt.rmi{modifiers}.{result}.{result}"),
            ["ceil", ..] => format!("cvt.rpi{modifiers}.{result}.{result}"),
            ["trunc", ..] => format!("cvt.rzi{modifiers}.{result}.{result}"),
            ["round", ..] => format!("cvt.rni{modifiers}.{result}.{result}"),
            ["saturate", ..] => format!("cvt.sat{modifiers}.{result}.{result}"),
            ["mulhi", _] => format!("mul.hi.{last}"),
            ["mul24", _] => format!("mul24.lo.{last}"),
            ["sad", _] => format!("sad.{last}"),
            ["prmt"] => "prmt.b32".to_owned(),
            ["prmt", mode @ ("f4e" | "b4e")] => format!("prmt.b32.{mode}"),
            ["prmt", mode] => return Some(format!("prmt.b32.{mode} %0, %1, 0, %2;")),
            ["bmsk", mode] => format!("bmsk.{mode}.b32"),
            ["sext", mode] => format!("szext.{mode}.s32"),
            ["zext", mode] => format!("szext.{mode}.u32"),
            [op @ ("fshl" | "fshr"), "clamp", ..] => {
                return Some(format!("shf.{}.clamp.b32 %0, %2, %1, %3;", &op[3..]));
            }
            ["flo", sign, ..] => {
                let shift = if *self.constants.get(1)? != 0 { ".shiftamt" } else { "" };
                return Some(format!("bfind{shift}.{sign}{} %0, %1;", self.arguments[0].element_bits()));
            }
            ["idp4a", a, b] => format!("dp4a.{a}32.{b}32"),
            ["idp2a", a, b] => {
                let half = if *self.constants.get(2)? != 0 { "hi" } else { "lo" };
                return Some(format!("dp2a.{half}.{a}32.{b}32 %0, %1, %2, %4;"));
            }
            ["isspacep", space] => format!("isspacep.{space}"),
            [from, "to", to, ..] => format!(
                "cvt{modifiers}{}.{to}.{}",
                if to.starts_with('e') && !modifiers.contains("satfinite") { ".satfinite" } else { "" },
                abbreviated(from)
            ),
            [pair, ..] => {
                let (from, to) = pair.split_once('2').filter(|(from, _)| abbreviated(from) != *from)?;
                let integral = abbreviated(to).starts_with(['s', 'u']);
                let modifiers =
                    if integral { format!("{}i{}", modifiers.get(..3)?, &modifiers[3..]) } else { modifiers };
                format!("cvt{modifiers}.{}.{}", abbreviated(to), abbreviated(from))
            }
            [] => return None,
        };
        Some(format!("{opcode} {};", operands(0..self.count())))
    }

    fn collective(&self, words: &[&str]) -> Option<String> {
        let (results, all) = (self.results.len(), operands(0..self.count()));
        let outputs = if results == 2 { "%0|%1" } else { "%0" };
        // The member mask is an intrinsic's first argument, and an instruction's last operand.
        let mask_last = format!("{outputs}, {}, %{results}", operands(results + 1..self.count()));
        let result = || Some(type_name(*self.results.first()?));
        Some(match *words {
            ["barrier", "cta", "red", op, ..] => {
                format!("bar.red.{op}.{} {all};", if op == "popc" { "u32" } else { "pred" })
            }
            ["barrier", "cta", action, ..] => format!("bar.{action} {all};"),
            ["shfl", "sync", mode, ..] => format!("shfl.sync.{mode}.b32 {mask_last};"),
            ["shfl", mode, ..] => format!("shfl.{mode}.b32 {outputs}, {};", operands(results..self.count())),
            ["vote", mode, "sync"] => format!("vote.sync.{mode}.{} {mask_last};", result()?),
            ["vote", mode] => format!("vote.{mode}.{} {all};", result()?),
            ["match", mode, "sync", ..] => {
                format!("match.{mode}.sync.{} {mask_last};", type_name(*self.arguments.last()?))
            }
            ["redux", "sync", op @ ("umin" | "umax")] => format!("redux.sync.{}.u32 {all};", &op[1..]),
            ["redux", "sync", op] => format!("redux.sync.{op}.s32 {all};"),
            ["membar" | "fence" | "prefetch" | "prefetchu" | "griddepcontrol" | "setmaxnreg", ..] => String::new(),
            ["wgmma", "fence" | "commit_group" | "wait_group", ..] => String::new(),
            ["mma", shape, "row", "col", ref rest @ ..] => self.matrix_product(shape, rest)?,
            _ => return None,
        })
    }

    fn matrix_product(&self, shape: &str, words: &[&str]) -> Option<String> {
        let (results, inputs) = (self.results.len(), self.arguments.len());
        let (saturate, words) = words.strip_prefix(&["satfinite"]).map_or(("", words), |rest| (".satfinite", rest));
        let accumulator = |ty: Type| if ty.is_float() { type_name(ty.element()) } else { "s32".to_owned() };
        let (d, c) = (accumulator(*self.results.first()?), accumulator(*self.arguments.last()?));
        let (a, b) = match *words {
            ["f16" | "f32", "f16" | "f32"] => ("f16", "f16"),
            [both] => (both, both),
            [a, b] | [_, a, b, _] => (a, b),
            _ => return None,
        };
        let is_tall = shape.starts_with("m16");
        let c_count = if is_tall { 4 } else { 2 } / self.arguments.last()?.lanes() as usize;
        let b_count = inputs.checked_sub(c_count)? / if is_tall { 3 } else { 2 };
        let bounds = [0, results, self.count() - c_count - b_count, self.count() - c_count, self.count()];
        let fragments: Vec<String> =
            bounds.windows(2).map(|pair| format!("{{{}}}", operands(pair[0]..pair[1]))).collect();
        Some(format!("mma.sync.aligned.{shape}.row.col{saturate}.{d}.{a}.{b}.{c} {};", fragments.join(", ")))
    }

    fn memory(&self, words: &[&str]) -> Option<String> {
        let (results, space) = (self.results.len(), space_of(*self.arguments.first()?));
        Some(match *words {
            ["ldmatrix", ..] => format!("{}{space} {{{}}}, [%{results}];", words.join("."), operands(0..results)),
            ["stmatrix", ..] => format!("{}{space} [%0], {{{}}};", words.join("."), operands(1..self.count())),
            ["ldu", "global", ..] if self.results.first().is_some_and(|ty| ty.is_scalar() && !ty.is_pointer()) => {
                format!("ld{space}.{} %0, [%1];", type_name(self.results[0]).replace("bf", "b").replace('f', "b"))
            }
            ["cp", "async", "wait", "group"] => format!("cp.async.wait_group {};", self.constants[0]),
            ["cp", "async", "ca" | "cg", "shared", "global", size, ref rest @ ..] => {
                format!("cp.async.ca.shared.global [%0], [%1], {size}{};", if rest.is_empty() { "" } else { ", %2" })
            }
            _ => return None,
        })
    }
}
