//! Integer arithmetic and bit manipulation.

use super::code::{CARRY, Operation, SINK, ZERO};
use super::decode::{Decoder, formula};
use super::types::{B32, PRED, Type, mask};
use crate::{Error, Result};

/// The source byte of each result byte of `prmt`, as nibbles, by mode and by the low two bits of the selector.
const PERMUTE_MODES: [(&str, [u64; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

impl Decoder<'_, '_, '_> {
    pub fn integer(&mut self, ty: Type) -> Result<Operation> {
        let is_logic = matches!(self.mnemonic, "and" | "or" | "xor" | "not");
        if ty.lane_bits < 16 && !(is_logic && ty == PRED) {
            return Err(Error::input("has no form this narrow"));
        }
        if ty.lanes > 1 && !matches!(self.mnemonic, "add" | "min" | "max") {
            return Err(self.unsupported());
        }
        let value = move |bits| ty.value(bits);
        match self.mnemonic {
            "add" | "sub" | "addc" | "subc" => self.addition(ty),
            "mul" | "mad" | "madc" | "mul24" | "mad24" => self.multiplication(ty),
            // Division by zero gives an unspecified value.
            "div" => self.compute(ty, [ty; 2], move |[a, b]| value(a).checked_div(value(b)).unwrap_or(-1) as u64),
            "rem" => self.compute(ty, [ty; 2], move |[a, b]| value(a).checked_rem(value(b)).unwrap_or(-1) as u64),
            "abs" => self.compute(ty, [ty], move |[a]| value(a).unsigned_abs() as u64),
            "neg" => self.compute(ty, [ty], |[a]| a.wrapping_neg()),
            "sad" => self.compute(ty, [ty; 3], move |[a, b, c]| c.wrapping_add(value(a).abs_diff(value(b)) as u64)),
            "min" | "max" => {
                let (is_min, floor) = (self.mnemonic == "min", if self.flag("relu") { 0 } else { i128::MIN });
                let pick = move |[a, b]: [u64; 2]| {
                    value(if (value(a) < value(b)) == is_min { a } else { b }).max(floor) as u64
                };
                self.compute(ty, [ty; 2], move |operands| ty.each_lane(operands, pick))
            }
            "dp4a" | "dp2a" => self.dot_product(ty),
            "and" => self.compute(ty, [ty; 2], |[a, b]| a & b),
            "or" => self.compute(ty, [ty; 2], |[a, b]| a | b),
            "xor" => self.compute(ty, [ty; 2], |[a, b]| a ^ b),
            "not" => self.compute(ty, [ty], |[a]| !a),
            "cnot" => self.compute(ty, [ty], |[a]| (a == 0).into()),
            "shl" => self.compute(ty, [ty, B32], |[a, b]| a.unbounded_shl(b as u32)),
            "shr" => self.compute(ty, [ty, B32], move |[a, b]| (value(a) >> b.min(64)) as u64),
            _ if ty.lane_bits < 32 => Err(self.unsupported()),
            _ => self.bit_manipulation(ty),
        }
    }

    fn addition(&mut self, ty: Type) -> Result<Operation> {
        let (subtracts, carries_in) = (self.mnemonic.starts_with("sub"), self.mnemonic.ends_with('c'));
        let sign = if subtracts { -1 } else { 1 };
        if self.flag("sat") {
            return self.compute(ty, [ty; 2], move |[a, b]| ty.saturate(ty.value(a) + sign * ty.value(b)));
        }
        if ty.lanes > 1 {
            return self.compute(ty, [ty; 2], move |operands| ty.each_lane(operands, |[a, b]| a + b));
        }
        let outputs = [self.output(ty)?, if self.flag("cc") { CARRY } else { SINK }];
        let [a, b] = self.inputs([ty; 2])?;
        Ok(formula([a, b, if carries_in { CARRY } else { ZERO }], outputs, move |[a, b, carry]| {
            with_carry(ty, i128::from(a) + sign * (i128::from(b) + i128::from(carry)))
        }))
    }

    fn multiplication(&mut self, ty: Type) -> Result<Operation> {
        let is_24_bit = self.mnemonic.ends_with("24");
        let factor = if is_24_bit { Type { lane_bits: 24, ..ty } } else { ty };
        let (result, shift) = match self.need(&["lo", "hi", "wide"])? {
            "wide" if ty.lane_bits == 64 => return Err(Error::input("there is no 128-bit product")),
            "wide" => (Type { lane_bits: 2 * ty.lane_bits, ..ty }, 0),
            "hi" => (ty, if is_24_bit { 16 } else { ty.lane_bits }),
            _ => (ty, 0),
        };
        let product =
            move |a, b| (factor.value(a).wrapping_mul(factor.value(b)) >> shift) as u64 & mask(result.lane_bits);
        if self.mnemonic.starts_with("mul") {
            return self.compute(result, [ty; 2], move |[a, b]| product(a, b));
        }
        if self.flag("sat") {
            return self.compute(ty, [ty; 3], move |[a, b, c]| ty.saturate(ty.value(product(a, b)) + ty.value(c)));
        }
        let outputs = [self.output(result)?, if self.flag("cc") { CARRY } else { SINK }];
        let [a, b, c] = self.inputs([ty, ty, result])?;
        Ok(formula([a, b, c, if self.mnemonic == "madc" { CARRY } else { ZERO }], outputs, move |[a, b, c, carry]| {
            with_carry(result, i128::from(product(a, b)) + i128::from(c) + i128::from(carry))
        }))
    }

    fn dot_product(&mut self, a_type: Type) -> Result<Operation> {
        let count = if self.mnemonic == "dp4a" { 4 } else { 2 };
        let skipped = if count == 2 && self.need(&["lo", "hi"])? == "hi" { 2 } else { 0 };
        let (a_type, b_type) = (Type { lane_bits: 32 / count, ..a_type }, Type { lane_bits: 8, ..self.ty()? });
        self.compute(B32, [B32; 3], move |[a, b, c]| {
            let term = |index| a_type.value(a_type.lane(a, index)) * b_type.value(b_type.lane(b, skipped + index));
            c.wrapping_add((0..count).map(term).sum::<i128>() as u64)
        })
    }

    fn bit_manipulation(&mut self, ty: Type) -> Result<Operation> {
        let bits = ty.lane_bits;
        match self.mnemonic {
            "popc" => self.compute(B32, [ty], |[a]| a.count_ones().into()),
            "clz" => self.compute(B32, [ty], move |[a]| (a.leading_zeros() - (64 - bits)).into()),
            "brev" => self.compute(ty, [ty], move |[a]| a.reverse_bits() >> (64 - bits)),
            "bfind" => {
                let from_top = self.flag("shiftamt");
                self.compute(B32, [ty], move |[a]| {
                    let position = ty.value(a).max(!ty.value(a)).checked_ilog2();
                    position.map_or(u32::MAX, |position| if from_top { bits - 1 - position } else { position }).into()
                })
            }
            "bfe" => self.compute(ty, [ty, B32, B32], move |[a, position, length]| {
                low_field(ty, (ty.value(a) >> (position & 0xFF).min(64)) as u64, (length & 0xFF) as u32)
            }),
            "bfi" => self.compute(ty, [ty, ty, B32, B32], |[field, into, position, length]| {
                let place = |bits: u64| bits.unbounded_shl(position as u32 & 0xFF);
                let hole = place(mask(length as u32 & 0xFF));
                into & !hole | place(field) & hole
            }),
            "szext" => {
                let amount = self.shift_amount()?;
                self.compute(ty, [ty, B32], move |[a, length]| low_field(ty, a, amount(length)))
            }
            "bmsk" => {
                let amount = self.shift_amount()?;
                self.compute(B32, [B32; 2], move |[position, length]| mask(amount(length)) << amount(position))
            }
            "shf" => {
                let (is_left, amount) = (self.need(&["l", "r"])? == "l", self.shift_amount()?);
                self.compute(B32, [B32; 3], move |[low, high, by]| {
                    (high << 32 | low) >> if is_left { 32 - amount(by) } else { amount(by) }
                })
            }
            "prmt" => {
                let mode = self.modifier(|name| PERMUTE_MODES.iter().find(|mode| mode.0 == name));
                self.compute(B32, [B32; 3], move |[a, b, c]| {
                    permute(b << 32 | a, mode.map_or(c, |mode| mode.1[c as usize % 4]))
                })
            }
            "lop3" => self.compute(B32, [B32; 4], |[a, b, c, table]| {
                let pick = |bits: u64, wanted: u32| if wanted != 0 { bits } else { !bits };
                let rows = (0..8).filter(|row| table >> row & 1 == 1);
                rows.fold(0, |result, row| result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
            }),
            "fns" => self.compute(B32, [B32; 3], |[bits, base, offset]| nth_set_bit(bits, base as i32, offset as i32)),
            _ => Err(self.unsupported()),
        }
    }

    fn shift_amount(&mut self) -> Result<impl Fn(u64) -> u32 + use<>> {
        let wraps = self.need(&["wrap", "clamp"])? == "wrap";
        Ok(move |amount: u64| if wraps { amount % 32 } else { amount.min(32) } as u32)
    }
}

/// The sum, and whether it carried or borrowed.
fn with_carry(ty: Type, sum: i128) -> (u64, u64) {
    (sum as u64 & mask(ty.lane_bits), (sum >> ty.lane_bits != 0).into())
}

/// The low `length` bits, extended as the type says.
fn low_field(ty: Type, bits: u64, length: u32) -> u64 {
    if length == 0 { 0 } else { Type { lane_bits: length.min(64), ..ty }.value(bits) as u64 }
}

fn permute(source: u64, selectors: u64) -> u64 {
    (0..4).fold(0, |result, index| {
        let selector = selectors >> (4 * index);
        let byte = (source >> (8 * (selector & 7))) as i8;
        result | u64::from(if selector & 8 != 0 { byte >> 7 } else { byte } as u8) << (8 * index)
    })
}

fn nth_set_bit(bits: u64, base: i32, offset: i32) -> u64 {
    let positions = (0..32).map(|step| base.wrapping_add(step * offset.signum())).take_while(|at| (0..32).contains(at));
    let found = positions.filter(|at| bits >> at & 1 == 1).nth(offset.unsigned_abs().saturating_sub(1) as usize);
    found.unwrap_or(-1) as u64
}
