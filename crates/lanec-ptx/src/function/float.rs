//! Float arithmetic, comparison and conversion.

use lanec_ir::*;

use super::patterns::Pattern;
use super::{Printer, emit};
use crate::Division;
use crate::operand::float_suffix;

/// `setp`'s name for each predicate, by its number.
const COMPARISONS: [&str; 16] =
    ["", "eq", "gt", "ge", "lt", "le", "ne", "num", "nan", "equ", "gtu", "geu", "ltu", "leu", "neu", ""];

fn rounding(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::TowardZero => ".rz",
        Rounding::Down => ".rm",
        Rounding::Up => ".rp",
        Rounding::NearestEven | Rounding::NearestAway => ".rn",
    }
}

impl Printer<'_, '_> {
    /// Any instruction whose result or first operand is a float.
    pub fn float(&mut self, value: Value) -> Result<()> {
        use Op::*;
        let (inst, args) = (self.body[value], self.body.args(value));
        let from = self.body.ty(args[0]);
        if !(matches!(inst.op, FAdd | FSub | FMul | Fma) && from.element_bits() > 16) {
            self.require_optional(value)?;
        }
        let suffix = float_suffix(from);
        let flush = if self.flushes && (from == Type::F32 || inst.ty == Type::F32) { ".ftz" } else { "" };
        // Without a rounding mode, ptxas is free to fuse.
        let exact = if inst.flags.contains(Flags::CONTRACT) { "" } else { ".rn" };
        let is_loose = inst.flags.contains(Flags::APPROXIMATE);
        let (name, modifier) = match inst.op {
            FAdd => ("add", exact),
            FSub => ("sub", exact),
            FMul => ("mul", exact),
            Fma => ("fma", ".rn"),
            MinimumNum => ("min", ""),
            MaximumNum => ("max", ""),
            Minimum => ("min", ".NaN"),
            Maximum => ("max", ".NaN"),
            FCmp => ("setp.", COMPARISONS[inst.imm as usize]),
            Sqrt if from == Type::F32 && (is_loose || self.options.approximate_sqrt) => ("sqrt", ".approx"),
            Sqrt => ("sqrt", ".rn"),
            FDiv => return self.divide(value, flush),
            Math => match MathFunction::from_imm(inst.imm) {
                MathFunction::Exp2 => ("ex2", ".approx"),
                MathFunction::Log2 => ("lg2", ".approx"),
                MathFunction::Tanh => {
                    self.plain(["tanh.approx.f32", "", "", ""], value);
                    return Ok(());
                }
                function => (function.name(), ".approx"),
            },
            // These only change a bit, so they flush nothing.
            FNeg | FAbs => {
                self.plain([if inst.op == FNeg { "neg" } else { "abs" }, suffix, "", ""], value);
                return Ok(());
            }
            CopySign => {
                emit!(self, ["copysign", suffix], self.result(value), self.operand(args[1]), self.operand(args[0]));
                return Ok(());
            }
            _ => {
                self.convert(value, flush);
                return Ok(());
            }
        };
        self.plain([name, modifier, flush, suffix], value);
        Ok(())
    }

    fn divide(&mut self, value: Value, flush: &str) -> Result<()> {
        let inst = self.body[value];
        let accuracy = match self.options.division {
            _ if inst.ty == Type::F64 => Division::Ieee,
            _ if inst.flags.contains(Flags::APPROXIMATE) => Division::Approximate,
            Division::Ieee if inst.flags.contains(Flags::LOW_ACCURACY) => Division::Full,
            chosen => chosen,
        };
        let (suffix, reciprocal) = (float_suffix(inst.ty), if accuracy == Division::Ieee { ".rn" } else { ".approx" });
        match self.pattern(value) {
            Some(Pattern::ReciprocalRoot(square)) => {
                emit!(self, ["rsqrt.approx", flush, suffix], self.result(value), self.operand(square))
            }
            Some(Pattern::Reciprocal(divisor)) => {
                emit!(self, ["rcp", reciprocal, flush, suffix], self.result(value), self.operand(divisor))
            }
            _ => {
                self.plain(["div", if accuracy == Division::Full { ".full" } else { reciprocal }, flush, suffix], value)
            }
        }
        Ok(())
    }

    fn convert(&mut self, value: Value, flush: &str) {
        use Op::*;
        let (inst, to) = (self.body[value], self.result(value));
        let signed = matches!(inst.op, SiToFp | FpToSi | FpToSiSat);
        if let Some(Pattern::ConvertLow(source, bits)) = self.pattern(value) {
            let from = self.register(source);
            return emit!(
                self,
                ["cvt", rounding(inst.rounding()), float_suffix(to.ty), if signed { ".s" } else { ".u" }, bits],
                to,
                from
            );
        }
        let (source, to_whole) = match self.pattern(value) {
            Some(Pattern::ConvertRounded(source, direction)) => (source, direction),
            _ => (self.body.arg(value, 0), Rounding::TowardZero),
        };
        let from = self.register(source);
        let [to_suffix, from_suffix] =
            [to, from].map(|side| if side.ty.is_float() { float_suffix(side.ty) } else { side.class.integer(signed) });
        let (mode, whole, flush) = match inst.op {
            FpExt => ("", "", flush),
            FpTrunc => (rounding(inst.rounding()), "", if to.ty == Type::BF16 { "" } else { flush }),
            SiToFp | UiToFp => (rounding(inst.rounding()), "", ""),
            Round => (rounding(inst.rounding()), "i", flush),
            _ => (rounding(to_whole), "i", flush),
        };
        emit!(self, ["cvt", mode, whole, flush, to_suffix, from_suffix], to, from);
    }
}
