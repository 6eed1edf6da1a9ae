//! The symbolic spellings of 16-bit immediates: counters, delays, hardware registers and messages.

use super::syntax::{argument, integer, push_hex, push_number};
use crate::{Dependency, Isa, Type, Waits};

#[rustfmt::skip]
const DELAYS: &[&str] = &[
    "NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2", "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
/// The name, mask and values of each field of `s_delay_alu`.
const DELAY_FIELDS: [(&str, u32, &[&str]); 3] =
    [("instid0", 0xf, DELAYS), ("instskip", 0x70, SKIPS), ("instid1", 0x780, DELAYS)];

const DEPENDENCIES: [(&str, Dependency); 7] = [
    ("depctr_hold_cnt", Dependency::HoldCount),
    ("depctr_sa_sdst", Dependency::SaSdst),
    ("depctr_va_vdst", Dependency::VaVdst),
    ("depctr_va_sdst", Dependency::VaSdst),
    ("depctr_va_ssrc", Dependency::VaSsrc),
    ("depctr_va_vcc", Dependency::VaVcc),
    ("depctr_vm_vsrc", Dependency::VmVsrc),
];

#[rustfmt::skip]
const HARDWARE_REGISTERS: [(&str, u32); 15] = [
    ("MODE", 1), ("STATUS", 2), ("TRAPSTS", 3), ("HW_ID", 4), ("GPR_ALLOC", 5), ("LDS_ALLOC", 6), ("IB_STS", 7),
    ("SH_MEM_BASES", 15), ("FLAT_SCR_LO", 20), ("XCC_ID", 20), ("FLAT_SCR_HI", 21), ("HW_ID1", 23), ("HW_ID2", 24),
    ("IB_STS2", 28), ("SHADER_CYCLES", 29),
];

#[rustfmt::skip]
const MESSAGES: [(&str, u32); 10] = [
    ("MSG_INTERRUPT", 1), ("MSG_DEALLOC_VGPRS", 3), ("MSG_GET_DOORBELL", 10), ("MSG_RTN_GET_DOORBELL", 128),
    ("MSG_RTN_GET_DDID", 129), ("MSG_RTN_GET_TMA", 130), ("MSG_RTN_GET_REALTIME", 131), ("MSG_RTN_SAVE_WAVE", 132),
    ("MSG_RTN_GET_TBA", 133), ("MSG_RTN_GET_TBA_TO_PC", 134),
];

fn push_call(text: &mut String, name: &str, argument: &str) {
    text.extend([name, "(", argument, ")"]);
}

/// Appends the immediate `bits`: by name where the names say all of it, else as a number.
pub(super) fn print(isa: Isa, ty: Type, bits: u32, text: &mut String) {
    let start = text.len();
    let separate = |text: &mut String, separator| text.push_str(if text.len() > start { separator } else { "" });
    match ty {
        Type::Waits if Waits::decode(isa.generation, bits).encode(isa.generation) == bits => {
            let (waits, none) = (Waits::decode(isa.generation, bits), Waits::none(isa.generation));
            let counters =
                [("vmcnt", waits.vm, none.vm), ("expcnt", waits.exp, none.exp), ("lgkmcnt", waits.lgkm, none.lgkm)];
            for (name, count, _) in counters.into_iter().filter(|(_, count, none)| count != none) {
                separate(text, " ");
                push_call(text, name, itoa::Buffer::new().format(count));
            }
        }
        Type::Depctr if bits & !Dependency::NONE == 0 => {
            for (name, counter) in DEPENDENCIES.into_iter().filter(|&(_, counter)| !bits & counter as u32 != 0) {
                separate(text, " ");
                push_call(text, name, itoa::Buffer::new().format(counter.count(bits)));
            }
        }
        Type::Delay if bits >> 11 == 0 => {
            for (name, mask, values) in DELAY_FIELDS.into_iter().filter(|(_, mask, _)| bits & mask != 0) {
                let Some(value) = values.get(((bits & mask) >> mask.trailing_zeros()) as usize) else {
                    text.truncate(start);
                    break;
                };
                separate(text, " | ");
                push_call(text, name, value);
            }
        }
        Type::Hwreg => {
            for (before, number) in [("hwreg(", bits & 63), (", ", bits >> 6 & 31), (", ", (bits >> 11) + 1)] {
                text.push_str(before);
                push_number(text, number);
            }
            text.push(')');
        }
        Type::Label => push_number(text, bits as i16),
        _ => {}
    }
    match (text.len() == start, bits) {
        (true, ..=64) => push_number(text, bits),
        (true, _) => push_hex(text, bits),
        (false, _) => {}
    }
}

/// Each `name(argument)` of a list.
fn calls(text: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    let parts = text.split([' ', '\t', '|', '&', ',']).filter(|part| !part.is_empty());
    parts.map(|part| part.strip_suffix(')')?.split_once('('))
}

fn with_field(bits: u32, mask: u32, value: u32) -> Option<u32> {
    (value <= mask >> mask.trailing_zeros()).then(|| bits & !mask | value << mask.trailing_zeros())
}

fn lookup<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

/// Reads an immediate of type `ty`.
pub(super) fn parse(isa: Isa, ty: Type, text: &str) -> Option<u32> {
    if let Some(number) = integer(text) {
        return (-0x8000..0x10000).contains(&number).then_some(number as u32 & 0xffff);
    }
    let number = |text: &str| u32::try_from(integer(text.trim())?).ok();
    match ty {
        Type::Waits => {
            let mut waits = Waits::none(isa.generation);
            for call in calls(text) {
                let (name, count) = call?;
                let counter = match name {
                    "vmcnt" => &mut waits.vm,
                    "expcnt" => &mut waits.exp,
                    "lgkmcnt" => &mut waits.lgkm,
                    _ => return None,
                };
                *counter = count.parse().ok().filter(|count: &u8| *count <= *counter)?;
            }
            Some(waits.encode(isa.generation))
        }
        Type::Depctr => calls(text).try_fold(Dependency::NONE, |bits, call| {
            with_field(bits, lookup(&DEPENDENCIES, call?.0)? as u32, number(call?.1)?)
        }),
        Type::Delay => calls(text).try_fold(0, |bits, call| {
            let (name, value) = call?;
            let (_, mask, values) = DELAY_FIELDS.into_iter().find(|field| field.0 == name)?;
            with_field(bits, mask, values.iter().position(|&known| known == value)? as u32)
        }),
        Type::Hwreg => {
            let mut parts = argument(text, "hwreg")?.split(',');
            let name = parts.next()?.trim();
            let id =
                name.strip_prefix("HW_REG_").map_or_else(|| number(name), |name| lookup(&HARDWARE_REGISTERS, name))?;
            let (offset, width) = (parts.next().map_or(Some(0), number)?, parts.next().map_or(Some(32), number)?);
            with_field(with_field(with_field(0, 0x3f, id)?, 0x7c0, offset)?, 0xf800, width.checked_sub(1)?)
        }
        Type::Msg | Type::Index => match argument(text, "gpr_idx") {
            Some(modes) => modes.split(',').try_fold(0, |bits, mode| {
                Some(bits | lookup(&[("", 0), ("SRC0", 1), ("SRC1", 2), ("SRC2", 4), ("DST", 8)], mode.trim())?)
            }),
            None => argument(text, "sendmsg").and_then(|name| lookup(&MESSAGES, name).or_else(|| number(name))),
        },
        _ => None,
    }
}

/// Reads the `swizzle(...)` pattern of `ds_swizzle_b32`.
pub(super) fn parse_swizzle(text: &str) -> Option<u32> {
    let mut parts = argument(text, "swizzle")?.split(',').map(str::trim);
    let mode = parts.next()?;
    let masks = |and: u32, or: u32, xor: u32| ((and | or | xor) < 32).then_some(and | or << 5 | xor << 10);
    if mode == "BITMASK_PERM" {
        let pattern = parts.next()?.trim_matches('"');
        let bits = |wanted: &str| pattern.chars().fold(0, |bits, c| bits << 1 | u32::from(wanted.contains(c)));
        return masks(bits("pi"), bits("1"), bits("i")).filter(|_| pattern.len() == 5 && bits("01pi") == 31);
    }
    let numbers: Vec<u32> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    match (mode, &numbers[..]) {
        ("QUAD_PERM", &[a, b, c, d]) if (a | b | c | d) < 4 => Some(0x8000 | a | b << 2 | c << 4 | d << 6),
        ("SWAP", &[size]) if size.is_power_of_two() => masks(31, 0, size),
        ("REVERSE", &[size]) if size.is_power_of_two() => masks(31, 0, size - 1),
        ("BROADCAST", &[size, lane]) if size.is_power_of_two() && lane < size => {
            masks(32_u32.checked_sub(size)?, lane, 0)
        }
        _ => None,
    }
}
