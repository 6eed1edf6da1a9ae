//! Metadata as the YAML that `llvm-mc` reads.
//!
//! LLVM takes a scalar for a number or a truth value whenever it can, however it is quoted, unless it is tagged `!str`.
//! No YAML library writes that, so this walks the MessagePack form.

use rmp::Marker;
use rmp::decode::{read_array_len, read_bool, read_int, read_map_len, read_str_from_slice};

use super::syntax::push_number;
use crate::object::Metadata;

impl Metadata {
    /// Appends the `.amdgpu_metadata` block.
    pub fn print(&self, text: &mut String) {
        text.push_str("\t.amdgpu_metadata\n---");
        // Structs of strings and numbers always encode, and what was just encoded always decodes.
        value(&mut &rmp_serde::to_vec_named(self).unwrap_or_default()[..], 0, false, text);
        text.push_str("\n...\n\t.end_amdgpu_metadata\n");
    }
}

fn string<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let (string, rest) = read_str_from_slice(*bytes).ok()?;
    *bytes = rest;
    Some(string)
}

/// Prints what follows a key's colon or, if `is_item`, a list's dash.
fn value(bytes: &mut &[u8], depth: usize, is_item: bool, text: &mut String) -> Option<()> {
    let new_line = |text: &mut String| text.extend(std::iter::once("\n").chain(std::iter::repeat_n("  ", depth)));
    match Marker::from_u8(*bytes.first()?) {
        Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
            for entry in 0..read_map_len(bytes).ok()? {
                if entry == 0 && is_item {
                    text.push(' ')
                } else {
                    new_line(text)
                }
                text.extend([string(bytes)?, ":"]);
                value(bytes, depth + 1, false, text)?;
            }
        }
        Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
            let count = read_array_len(bytes).ok()?;
            text.push_str(if count == 0 { " []" } else { "" });
            for _ in 0..count {
                new_line(text);
                text.push('-');
                value(bytes, depth + 1, true, text)?;
            }
        }
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => scalar(string(bytes)?, text),
        Marker::True | Marker::False => text.push_str(if read_bool(bytes).ok()? { " true" } else { " false" }),
        _ => {
            text.push(' ');
            push_number(text, read_int::<u32, _>(bytes).ok()?);
        }
    }
    Some(())
}

fn scalar(string: &str, text: &mut String) {
    const OTHER_TYPES: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    let is_word = string.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && string.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    if is_word && !OTHER_TYPES.iter().any(|word| word.eq_ignore_ascii_case(string)) {
        return text.extend([" ", string]);
    }
    text.push_str(" !str \"");
    for character in string.chars() {
        match character {
            '"' | '\\' => text.extend(['\\', character]),
            _ if character.is_control() => text.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => text.push(character),
        }
    }
    text.push('"');
}
