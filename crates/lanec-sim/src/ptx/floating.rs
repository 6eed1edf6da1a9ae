//! Floating-point arithmetic, and comparisons of every type.
//!
//! An approximate instruction gives the nearest value here, which hardware need not.

use std::cmp::Ordering;

use super::code::{Operation, SINK};
use super::decode::{Decoder, formula};
use super::fusion::Product;
use super::types::{B32, PRED, Type, mask};
use crate::float::{F32, F64, Format, Rounding};
use crate::{Error, Result};

/// What modifiers do to an instruction's inputs and result.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub flush: bool,
    pub saturate: bool,
    pub relu: bool,
}

impl Finish {
    /// Applies an operation to each lane.
    #[inline]
    fn around<const N: usize>(
        self,
        ty: Type,
        format: Format,
        operands: [u64; N],
        operation: impl Fn([u64; N]) -> u64,
    ) -> u64 {
        ty.each_lane(operands, |lanes| self.result(format, operation(lanes.map(|bits| self.input(format, bits)))))
    }

    #[inline]
    pub fn input(self, format: Format, bits: u64) -> u64 {
        if self.flush { format.flush(bits) } else { bits }
    }

    #[inline]
    pub fn result(self, format: Format, bits: u64) -> u64 {
        match format.is_nan(bits) {
            true if self.saturate => 0,
            true => format.sign_mask() - 1,
            false if (self.saturate || self.relu) && format.is_negative(bits) => 0,
            false if self.saturate => self.input(format, bits).min(format.one()),
            false => self.input(format, bits),
        }
    }
}

/// For each comparison, whether it holds when less, equal, greater and unordered (bits 0 to 3).
const COMPARISONS: [(&str, u8); 18] = [
    ("lt", 1),
    ("lo", 1),
    ("eq", 2),
    ("le", 3),
    ("ls", 3),
    ("gt", 4),
    ("hi", 4),
    ("ne", 5),
    ("ge", 6),
    ("hs", 6),
    ("num", 7),
    ("nan", 8),
    ("ltu", 9),
    ("equ", 10),
    ("leu", 11),
    ("gtu", 12),
    ("neu", 13),
    ("geu", 14),
];

/// The classes of `testp`, as masks of [`Format::class`]. It counts zeros as normal.
const CLASSES: [(&str, u32); 6] = [
    ("finite", 0x1F8),
    ("infinite", 0x204),
    ("number", 0x3FC),
    ("notanumber", 3),
    ("normal", 0x168),
    ("subnormal", 0x90),
];

impl Decoder<'_, '_, '_> {
    pub fn finish(&mut self) -> Finish {
        Finish { flush: self.flag("ftz"), saturate: self.flag("sat"), relu: self.flag("relu") }
    }

    fn arithmetic<const N: usize>(
        &mut self,
        ty: Type,
        format: Format,
        operation: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<Operation> {
        let finish = self.finish();
        self.compute(ty, [ty; N], move |operands| finish.around(ty, format, operands, &operation))
    }

    fn fusible(&mut self, ty: Type, format: Format) -> Result<Operation> {
        let (finish, outputs, [a, b]) = (self.finish(), [self.output(ty)?, SINK], self.inputs([ty; 2])?);
        let (rounding, products) = (Rounding::NearestEven, &mut self.body.products);
        if self.mnemonic == "mul" {
            products.pending = (!finish.saturate).then_some(Product {
                result: outputs[0],
                factors: [a, b],
                ty,
                flushes: finish.flush,
            });
            return Ok(formula([a, b], outputs, move |all| {
                (finish.around(ty, format, all, |[a, b]| format.mul(a, b, rounding)), 0)
            }));
        }
        let sign = if self.mnemonic == "sub" { format.sign_mask() } else { 0 };
        let (inputs, [product_sign, addend_sign]) = match [a, b].map(|slot| products.find(slot, ty, finish.flush)) {
            [Some([x, y]), _] => ([x, y, b], [0, sign]),
            [_, Some([x, y])] => ([x, y, a], [sign, 0]),
            _ => {
                let sum = move |[a, b]: [u64; 2]| format.add(a, b ^ sign, rounding);
                return Ok(formula([a, b], outputs, move |all| (finish.around(ty, format, all, sum), 0)));
            }
        };
        let fused = move |[x, y, z]: [u64; 3]| format.fma(x ^ product_sign, y, z ^ addend_sign, rounding);
        Ok(formula(inputs, outputs, move |all| (finish.around(ty, format, all, fused), 0)))
    }

    pub fn floating(&mut self, ty: Type, format: Format) -> Result<Operation> {
        let (stated, approximate) = (self.rounding(""), self.one_of(&["approx", "full"]));
        if stated.is_none() && approximate.is_none() && matches!(self.mnemonic, "fma" | "mad" | "div" | "rcp" | "sqrt")
        {
            return Err(Error::input("a rounding modifier is missing"));
        }
        let rounding = stated.unwrap_or(Rounding::NearestEven);
        let mnemonic = self.mnemonic;
        let function: fn(f64) -> f64 = match mnemonic {
            "add" | "sub" | "mul" if stated.is_none() => return self.fusible(ty, format),
            "add" => return self.arithmetic(ty, format, move |[a, b]| format.add(a, b, rounding)),
            "sub" => return self.arithmetic(ty, format, move |[a, b]| format.sub(a, b, rounding)),
            "mul" => return self.arithmetic(ty, format, move |[a, b]| format.mul(a, b, rounding)),
            "fma" | "mad" => return self.arithmetic(ty, format, move |[a, b, c]| format.fma(a, b, c, rounding)),
            "div" if approximate == Some("approx") => {
                return self.arithmetic(ty, format, |[a, b]| approximate_quotient(a, b));
            }
            "div" => return self.arithmetic(ty, format, move |[a, b]| format.div(a, b, rounding)),
            // The approximate forms for doubles see and give only the upper word.
            "rcp" if approximate.is_some() && format == F64 => return self.upper_word(ty, f64::recip),
            "rsqrt" if format == F64 && self.flag("ftz") => return self.upper_word(ty, |x| x.sqrt().recip()),
            "rcp" => return self.arithmetic(ty, format, move |[a]| format.div(format.one(), a, rounding)),
            "sqrt" => return self.arithmetic(ty, format, move |[a]| format.sqrt(a, rounding)),
            "min" | "max" => return self.extremum(ty, format),
            "abs" | "neg" | "copysign" | "testp" => return self.sign_or_class(ty, format),
            "rsqrt" => |x| x.sqrt().recip(),
            "sin" => f64::sin,
            "cos" => f64::cos,
            "lg2" => f64::log2,
            "ex2" => f64::exp2,
            "tanh" => f64::tanh,
            _ => return Err(self.unsupported()),
        };
        self.arithmetic(ty, format, move |[a]| format.nearest(function(format.to_f64(a))))
    }

    fn upper_word(&mut self, ty: Type, function: fn(f64) -> f64) -> Result<Operation> {
        self.flag("ftz");
        let upper = |bits: u64| F64.flush(bits) & !mask(32);
        self.compute(ty, [ty], move |[a]| {
            upper(F64.nearest(function(f64::from_bits(if F64.is_nan(a) { a } else { upper(a) }))))
        })
    }

    fn sign_or_class(&mut self, ty: Type, format: Format) -> Result<Operation> {
        let (sign, finish) = (format.sign_mask(), self.finish());
        match self.mnemonic {
            "abs" => self.compute(ty, [ty], move |a| ty.each_lane(a, |[a]| finish.input(format, a) & !sign)),
            "neg" => self.compute(ty, [ty], move |a| ty.each_lane(a, |[a]| finish.input(format, a) ^ sign)),
            "copysign" => self.compute(ty, [ty; 2], move |[from, to]| from & sign | to & !sign),
            _ => {
                let class = self.modifier(|name| CLASSES.iter().find(|class| class.0 == name));
                let classes = class.ok_or_else(|| self.unsupported())?.1;
                self.compute(PRED, [ty], move |[a]| (format.class(a) & classes != 0).into())
            }
        }
    }

    fn extremum(&mut self, ty: Type, format: Format) -> Result<Operation> {
        let (is_min, spreads_nan) = (self.mnemonic == "min", self.flag("NaN"));
        let sign = if self.flag("xorsign") { format.sign_mask() } else { 0 };
        let keep = if self.flag("abs") { !format.sign_mask() } else { !0 };
        let pick = move |a: u64, b: u64| match is_min {
            _ if spreads_nan && (format.is_nan(a) || format.is_nan(b)) => format.nan(),
            true => format.min_number(a & keep, b & keep) | (a ^ b) & sign,
            false => format.max_number(a & keep, b & keep) | (a ^ b) & sign,
        };
        if self.operands_left() == 4 {
            return self.arithmetic(ty, format, move |[a, b, c]| pick(pick(a, b), c));
        }
        self.arithmetic(ty, format, move |[a, b]| pick(a, b))
    }

    pub fn comparison(&mut self) -> Result<Operation> {
        let result = if self.mnemonic == "set" { self.ty()? } else { PRED };
        let (ty, finish) = (self.ty()?, self.finish());
        let found = self.modifier(|name| COMPARISONS.iter().find(|comparison| comparison.0 == name));
        let outcomes = found.ok_or_else(|| self.unsupported())?.1;
        let holds = move |a: u64, b: u64| {
            let ordering = match ty.format() {
                Some(format) => {
                    format.to_f64(finish.input(format, a)).partial_cmp(&format.to_f64(finish.input(format, b)))
                }
                None => Some(ty.value(a).cmp(&ty.value(b))),
            };
            u64::from(outcomes >> ordering.map_or(3, |ordering: Ordering| ordering as i8 + 1) & 1)
        };
        let logic = self.one_of(&["and", "or", "xor"]);
        let combine: fn(u64, u64) -> u64 = match logic {
            Some("or") => |a, b| a | b,
            Some("xor") => |a, b| a ^ b,
            _ => |a, b| a & b,
        };
        let outputs = if result == PRED { self.output_pair(PRED)? } else { [self.output(result)?, SINK] };
        let [a, b] = self.inputs([ty; 2])?;
        let inputs = [a, b, if logic.is_some() { self.input(PRED)? } else { self.body.constant(1) }];
        if result == PRED {
            return Ok(formula(inputs, outputs, move |[a, b, c]| {
                let first = holds(ty.lane(a, 0), ty.lane(b, 0));
                let second = if ty.lanes == 2 { holds(ty.lane(a, 1), ty.lane(b, 1)) } else { first ^ 1 };
                (combine(first, c), combine(second, c))
            }));
        }
        let lane_bits = result.width() / ty.lanes;
        let truth = result.format().map_or(mask(lane_bits), Format::one);
        Ok(formula(inputs, outputs, move |[a, b, c]| {
            let lane = |index| (combine(holds(ty.lane(a, index), ty.lane(b, index)), c) * truth) << (index * lane_bits);
            ((0..ty.lanes).map(lane).sum(), 0)
        }))
    }

    pub fn selection(&mut self) -> Result<Operation> {
        let ty = self.ty()?;
        if ty.width() < 16 {
            return Err(Error::input("has no form this narrow"));
        }
        if self.mnemonic == "selp" {
            return self.compute(ty, [ty, ty, PRED], |[a, b, choice]| if choice != 0 { a } else { b });
        }
        let (choice_type, finish) = (self.ty()?, self.finish());
        let is_first = move |choice: u64| match choice_type.format() {
            Some(format) => format.to_f64(finish.input(format, choice)) >= 0.0,
            None => choice as i32 >= 0,
        };
        self.compute(ty, [ty, ty, B32], move |[a, b, choice]| if is_first(choice) { a } else { b })
    }
}

/// `div.approx` multiplies by a reciprocal, which is zero for divisors above 2^126.
fn approximate_quotient(a: u64, b: u64) -> u64 {
    let rounding = Rounding::NearestEven;
    if F32.to_f64(b).abs() > 2f64.powi(126) {
        F32.mul(a, b & F32.sign_mask(), rounding)
    } else {
        F32.div(a, b, rounding)
    }
}
