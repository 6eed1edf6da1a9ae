//! `cvt` in all its forms.

use super::code::{Operation, SINK};
use super::decode::{Decoder, formula};
use super::floating::Finish;
use super::types::{B32, Type, mask};
use crate::float::{F32, F64, Format, Rounding, TF32};
use crate::{Error, Result};

#[derive(Clone, Copy)]
struct Conversion {
    to: Type,
    from: Type,
    rounding: Rounding,
    to_integral: bool,
    stays_finite: bool,
    finish: Finish,
}

impl Conversion {
    /// Converts one lane. An integer result is extended to 64 bits.
    #[inline]
    fn apply(self, bits: u64) -> u64 {
        let Self { to, from, rounding, .. } = self;
        // `.ftz` concerns single precision only.
        let finish = |format: Format| Finish { flush: self.finish.flush && format == F32, ..self.finish };
        let number = |format: Format| {
            let value = format.to_f64(finish(format).input(format, bits & mask(format.bits())));
            if self.to_integral { rounding.to_integral(value) } else { value }
        };
        let (format, rounded) = match (from.format(), to.format()) {
            (None, None) if self.finish.saturate => return to.saturate(from.value(bits)),
            (None, None) => return to.value(from.value(bits) as u64) as u64,
            (Some(source), None) if number(source).is_nan() && (source == F64 || to.lane_bits == 64) => {
                return to.value(1 << (to.lane_bits - 1)) as u64;
            }
            (Some(source), None) => return to.saturate(number(source) as i128),
            (None, Some(format)) => (format, format.round_integer(from.value(bits), rounding)),
            (Some(source), Some(format)) => {
                let limit = if self.stays_finite { format.to_f64(format.largest()) } else { f64::INFINITY };
                (format, format.round_f64(number(source).clamp(-limit, limit), rounding))
            }
        };
        finish(format).result(format, rounded) << if format == TF32 { F32.bits() - TF32.bits() } else { 0 }
    }

    /// Whether PTX takes the conversion with no rounding modifier.
    fn is_exact(self) -> bool {
        match (self.from.format(), self.to.format()) {
            (Some(from), Some(to)) => to.bits() >= from.bits(),
            (from, to) => from.is_none() && to.is_none(),
        }
    }
}

impl Decoder<'_, '_, '_> {
    pub fn conversion(&mut self) -> Result<Operation> {
        if self.flag("pack") {
            return self.pack();
        }
        let (to, from, integral) = (self.ty()?, self.ty()?, self.rounding("i"));
        let stated = integral.or_else(|| self.rounding(""));
        let conversion = Conversion {
            to,
            from,
            rounding: stated.unwrap_or(Rounding::NearestEven),
            to_integral: integral.is_some(),
            stays_finite: self.flag("satfinite"),
            finish: self.finish(),
        };
        if stated.is_none() && !conversion.is_exact() {
            return Err(Error::input("a rounding modifier is missing"));
        }
        let join = move |low, high| conversion.apply(low) | conversion.apply(high) << to.lane_bits;
        let result = self.operand()?;
        let held = Self::held_as(&result, to);
        let (outputs, keep) = ([self.write(&result, held)?, SINK], mask(held.width()));
        let source = self.operand()?;
        let input = self.read(&source, Self::held_as(&source, from))?;
        Ok(match (to.lanes, from.lanes) {
            (1, 1) => formula([input], outputs, move |[a]| (conversion.apply(a) & keep, 0)),
            (2, 1) => formula([input, self.input(from)?], outputs, move |[high, low]| (join(low, high), 0)),
            (2, 2) => formula([input], outputs, move |[a]| (join(from.lane(a, 0), from.lane(a, 1)), 0)),
            _ => return Err(self.unsupported()),
        })
    }

    fn pack(&mut self) -> Result<Operation> {
        let (to, from) = (self.ty()?, self.ty()?);
        self.one_of(&["sat"]);
        self.one_of(&["b32"]);
        let pair = move |high, low| {
            let narrow = |bits| to.saturate(from.value(bits)) & mask(to.lane_bits);
            narrow(high) << to.lane_bits | narrow(low)
        };
        match to.lane_bits {
            16 => self.compute(B32, [B32; 2], move |[a, b]| pair(a, b)),
            4 | 8 => self.compute(B32, [B32; 3], move |[a, b, c]| c << (2 * to.lane_bits) | pair(a, b)),
            _ => Err(self.unsupported()),
        }
    }
}
