//! Compares bytes with what the interpreter allows for them.

use lanec_ir::{Type, Types};

use crate::interp::Real;
use crate::interp::value::{Byte, Doubt, decode, each_scalar, exact_image, format_of};

pub(super) struct Difference {
    /// Where the values that are shown begin.
    pub start: usize,
    /// The first wrong byte.
    pub byte: usize,
    pub found: String,
    pub expected: String,
}

fn number(bytes: impl DoubleEndedIterator<Item = u8>) -> u128 {
    bytes.rev().fold(0, |number, byte| number << 8 | u128::from(byte))
}

fn show_float(ty: Type, bits: u128) -> String {
    match format_of(ty) {
        Some(format) if ty == Type::F64 => format!("{:?} ({bits:#x})", format.to_f64(bits as u64)),
        Some(format) => format!("{:?} ({bits:#x})", format.to_f64(bits as u64) as f32),
        None => format!("{bits:#x}"),
    }
}

/// A value for people to read.
pub(super) fn show(types: &Types, ty: Type, bytes: &[u8]) -> String {
    const MOST: usize = 8;
    let (mut scalars, mut texts) = (decode(types, ty, &exact_image(bytes)).into_iter(), Vec::new());
    each_scalar(types, ty, 0, &mut |element, _| match scalars.next() {
        _ if texts.len() == MOST => texts.push("...".to_owned()),
        Some(scalar) if texts.len() < MOST && element.is_float() => {
            texts.push(show_float(element, scalar.bits.low128()))
        }
        Some(scalar) if texts.len() < MOST => texts.push(format!("{:#x}", scalar.bits.big())),
        _ => {}
    });
    if ty.is_scalar() {
        format!("{} {}", types.display(ty), texts.concat())
    } else {
        format!("{} <{}>", types.display(ty), texts.join(", "))
    }
}

/// Whether any of the bytes says something about a right result.
pub(super) fn is_informative(expected: &[Byte]) -> bool {
    expected.iter().any(|byte| byte.known != 0 || matches!(byte.doubt, Doubt::Nan(_) | Doubt::Near { .. }))
}

/// The float that starts at the first byte, if all its bytes are there and it may have more than one value.
fn doubtful_float(expected: &[Byte]) -> Option<(Type, usize)> {
    let (Doubt::Nan(ty) | Doubt::Near { ty, .. }) = expected[0].doubt else { return None };
    let bytes = expected.get(..ty.element_bits() as usize / 8)?;
    (0..).zip(bytes).all(|(part, byte)| byte.part == part && byte.doubt == bytes[0].doubt).then_some((ty, bytes.len()))
}

pub(super) fn first_difference(expected: &[Byte], found: &[u8]) -> Option<Difference> {
    if found.len() < expected.len() {
        let [found, expected] = [found.len(), expected.len()].map(|length| format!("{length} bytes long"));
        return Some(Difference { start: 0, byte: 0, found, expected });
    }
    (0..expected.len()).find_map(|at| {
        if let Some((ty, size)) = doubtful_float(&expected[at..]) {
            let real = |bits: u128| Real { ty, bits };
            let value = real(number(found[at..at + size].iter().copied()));
            let expected = match expected[at].doubt {
                Doubt::Near { low, high, .. }
                    if (real(low.into()).rank()..=real(high.into()).rank()).contains(&value.rank()) =>
                {
                    return None;
                }
                Doubt::Near { low, high, .. } => {
                    format!("{} to {}", show_float(ty, low.into()), show_float(ty, high.into()))
                }
                _ if value.is_nan() => return None,
                _ => "a NaN".to_owned(),
            };
            return Some(Difference { start: at, byte: at, found: show_float(ty, value.bits), expected });
        }
        ((expected[at].value ^ found[at]) & expected[at].known != 0).then(|| {
            // The word around the byte is easier to recognise than the byte.
            let bytes = at & !3..expected.len().min((at | 3) + 1);
            let width = 2 + 2 * bytes.len();
            let merged =
                bytes.clone().map(|at| expected[at].value & expected[at].known | found[at] & !expected[at].known);
            let [found, expected] =
                [number(found[bytes.clone()].iter().copied()), number(merged)].map(|bits| format!("{bits:#0width$x}"));
            Difference { start: bytes.start, byte: at, found, expected }
        })
    })
}
