//! What atomic instructions compute, for LDS and for memory alike.

use super::lane::{Name, Suffix, extend};
use crate::float::{Format, Rounding};

#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    /// From the old value and two data operands to the new value.
    function: fn(Suffix, u64, u64, u64) -> u64,
    ty: Suffix,
    /// Two 16-bit floats side by side.
    packed: bool,
}

fn equal(ty: Suffix, a: u64, b: u64) -> bool {
    ty.float.map_or(a == b, |format| format.to_f64(a) == format.to_f64(b))
}

/// The one that `integers` or `floats` picks.
fn pick(ty: Suffix, old: u64, data: u64, integers: fn(i128, i128) -> i128, floats: fn(Format, u64, u64) -> u64) -> u64 {
    let number = |bits| if ty.signed { i128::from(extend(bits, ty.bits, true) as i64) } else { bits.into() };
    ty.float.map_or_else(|| integers(number(old), number(data)) as u64, |format| floats(format, old, data))
}

impl Atomic {
    /// From a name such as `add_rtn_u32` or `pk_add_f16`.
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "fmin_x2" => "min_f64",
            "fmax_x2" => "max_f64",
            "fcmpswap_x2" => "cmpswap_f64",
            _ => name,
        };
        let Name { stem, source: ty, .. } = Name::parse(name);
        let stem = stem.strip_suffix("_rtn").unwrap_or(stem);
        let function: fn(Suffix, u64, u64, u64) -> u64 = match stem {
            "swap" | "storexchg" => |_, _, data, _| data,
            "cmpswap" | "cmpstore" => |ty, old, new, expected| if equal(ty, old, expected) { new } else { old },
            "cmpst" => |ty, old, expected, new| if equal(ty, old, expected) { new } else { old },
            "add" | "pk_add" => |ty, old, data, _| {
                ty.float.map_or(old.wrapping_add(data), |format| format.add(old, data, Rounding::NearestEven))
            },
            "sub" => |_, old, data, _| old.wrapping_sub(data),
            "rsub" => |_, old, data, _| data.wrapping_sub(old),
            "csub" => |_, old, data, _| old.saturating_sub(data),
            "inc" => |_, old, limit, _| if old >= limit { 0 } else { old + 1 },
            "dec" => |_, old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
            "min" => |ty, old, data, _| pick(ty, old, data, i128::min, Format::min_number),
            "max" => |ty, old, data, _| pick(ty, old, data, i128::max, Format::max_number),
            "and" => |_, old, data, _| old & data,
            "or" => |_, old, data, _| old | data,
            "xor" => |_, old, data, _| old ^ data,
            "mskor" => |_, old, mask, data| old & !mask | data,
            _ => return None,
        };
        Some(Self { function, ty, packed: stem == "pk_add" })
    }

    pub fn dwords(self) -> u16 {
        self.ty.bits.div_ceil(32) as u16
    }

    pub fn apply(self, old: u64, first: u64, second: u64) -> u64 {
        let half = |shift: u32| (self.function)(self.ty, old >> shift & 0xffff, first >> shift & 0xffff, 0) << shift;
        if self.packed { half(0) | half(16) } else { (self.function)(self.ty, old, first, second) }
    }
}
