//! Exponentials and logarithms of a `float`, from the hardware's base-two instructions.
//!
//! Those are good to one unit in the last place but flush subnormals, which are therefore scaled out of their way.
//! Another base costs a product with a constant, done in two parts so that its rounding does not show.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use lanec_amd_isa::Op as Isa;
use lanec_ir::{Flags, MathFunction, Result, Type, Value, bail};

use super::Selector;
use super::emit::Source;
use super::values::{Dword, Dwords, ZERO, float};

impl Selector<'_> {
    pub fn math(&mut self, value: Value) -> Result<Dwords> {
        use MathFunction::*;
        let (inst, x) = (self.body[value], self.float_source(self.body.arg(value, 0)));
        let (function, is_loose) = (MathFunction::from_imm(inst.imm), inst.flags.contains(Flags::APPROXIMATE));
        let result = match function {
            Ldexp => {
                let exponent = self.get(self.body.arg(value, 1)).into();
                self.step(if inst.ty == Type::F64 { Isa::VLdexpF64 } else { Isa::VLdexpF32 }, &[&x, &exponent])
            }
            Exp2 => self.power_of_two(&x),
            Exp | Exp10 => self.exponential(&x, if function == Exp { LOG2_E } else { LOG2_10 }, is_loose),
            Log2 => self.logarithm(&x, None),
            Log | Log10 => self.logarithm(&x, Some(if function == Log { LN_2 } else { LOG10_2 })),
            Sin | Cos => {
                let turns = self.step(Isa::VMulF32, &[&float(0.5 * std::f32::consts::FRAC_1_PI).into(), &x]);
                self.step(if function == Sin { Isa::VSinF32 } else { Isa::VCosF32 }, &[&turns])
            }
            _ => bail!("internal error: `{}` was not given its helper", function.name()),
        };
        Ok(result.dwords)
    }

    fn power_of_two(&mut self, x: &Source) -> Source {
        if self.machine.flushes {
            return self.step(Isa::VExpF32, &[x]);
        }
        let is_tiny = self.step(Isa::VCmpLtF32, &[x, &float(-126.0).into()]).dwords;
        let [lift, back] = [float(64.0), Dword::Constant(-64i32 as u32)]
            .map(|amount| Source::from(self.choose(&is_tiny, amount, ZERO)));
        let lifted = self.step(Isa::VAddF32, &[x, &lift]);
        let power = self.step(Isa::VExpF32, &[&lifted]);
        self.step(Isa::VLdexpF32, &[&power, &back])
    }

    /// `x * factor` rounded, and what that lacks of the true product.
    fn exact_product(&mut self, x: &Source, factor: f64) -> [Source; 2] {
        let [high, low] =
            [factor as f32, (factor - f64::from(factor as f32)) as f32].map(|part| Source::from(float(part)));
        let product = self.step(Isa::VMulF32, &[&high, x]);
        let error = self.step(Isa::VFmaF32, &[x, &high, &product.negated()]);
        [product, self.step(Isa::VFmaF32, &[x, &low, &error])]
    }

    fn exponential(&mut self, x: &Source, log2_of_base: f64, is_loose: bool) -> Source {
        if is_loose {
            let power = self.step(Isa::VMulF32, &[&float(log2_of_base as f32).into(), x]);
            return self.power_of_two(&power);
        }
        let [power, rest] = self.exact_product(x, log2_of_base);
        let whole = self.step(Isa::VRndneF32, &[&power]);
        let fraction = self.step(Isa::VSubF32, &[&power, &whole]);
        let fraction = self.step(Isa::VAddF32, &[&fraction, &rest]);
        let (scaled, whole) = (self.step(Isa::VExpF32, &[&fraction]), self.step(Isa::VCvtI32F32, &[&whole]));
        let mut result = self.step(Isa::VLdexpF32, &[&scaled, &whole]);
        // Far out, the fraction is no longer small, and at infinity it is not a number.
        for (test, limit, outcome) in [(Isa::VCmpLtF32, -152.0, ZERO), (Isa::VCmpGtF32, 129.0, float(f32::INFINITY))] {
            let is_beyond = self.step(test, &[&power, &float(limit).into()]).dwords;
            result = self.choose(&is_beyond, outcome, result).into();
        }
        result
    }

    fn logarithm(&mut self, x: &Source, factor: Option<f64>) -> Source {
        const LIFT: u32 = 32;
        let is_tiny =
            (!self.machine.flushes).then(|| self.step(Isa::VCmpLtF32, &[x, &float(f32::MIN_POSITIVE).into()]).dwords);
        let lifted = is_tiny.as_ref().map(|is_tiny| {
            let lift = self.choose(is_tiny, Dword::Constant(LIFT), ZERO).into();
            self.step(Isa::VLdexpF32, &[x, &lift])
        });
        let mut result = self.step(Isa::VLogF32, &[lifted.as_ref().unwrap_or(x)]);
        if let Some(factor) = factor {
            let [product, rest] = self.exact_product(&result, factor);
            let sum = self.step(Isa::VAddF32, &[&product, &rest]);
            let is_finite = self
                .step(Isa::VCmpLtF32, &[&Source { absolute: true, ..result.clone() }, &float(f32::INFINITY).into()])
                .dwords;
            result = self.choose(&is_finite, sum, result).into();
        }
        let Some(is_tiny) = is_tiny else { return result };
        let excess = self.choose(&is_tiny, float((f64::from(LIFT) * factor.unwrap_or(1.0)) as f32), ZERO).into();
        self.step(Isa::VSubF32, &[&result, &excess])
    }
}
