//! Follows bytes back through shifts, masks and permutes, so that any shuffle of two words is one `Permute`.

use lanec_ir::*;

use crate::builder::Builder;

/// Where one byte of a word comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Any,
    Zero,
    Of(Value, u8),
}

/// How many instructions a byte is followed through.
const DEPTH: u32 = 4;

fn trace(b: &Builder, word: Value, byte: u8, depth: u32) -> Byte {
    let here = Byte::Of(word, byte);
    let lane = |bits: u64| (bits >> (8 * byte)) as u8;
    if b.op(word) == Op::Undef {
        return Byte::Any;
    }
    if depth == 0 {
        return here;
    }
    if lane(b.known(word).zeros) == 0xFF {
        return Byte::Zero;
    }
    let &[x, y] = b.args(word) else {
        let keeps = b.op(word) == Op::SignExtendLow && 8 * u32::from(byte + 1) <= b[word].imm;
        return if keeps { trace(b, b.arg(word, 0), byte, depth - 1) } else { here };
    };
    let (from, byte) = match (b.op(word), b.as_constant(y)) {
        (Op::Permute, _) => match Selector::from_imm(b[word].imm).0[usize::from(byte)] {
            Selector::ANY => return Byte::Any,
            from => (if from < 4 { x } else { y }, from % 4),
        },
        (Op::And, Some(mask)) if lane(mask) == 0xFF => (x, byte),
        (Op::Or, _) if lane(b.known(y).zeros) == 0xFF => (x, byte),
        (Op::Or, _) if lane(b.known(x).zeros) == 0xFF => (y, byte),
        (Op::Shl, Some(count @ (8 | 16 | 24))) if count / 8 <= byte.into() => (x, byte - count as u8 / 8),
        (Op::LShr | Op::AShr, Some(count @ (8 | 16 | 24))) if byte + count as u8 / 8 < 4 => (x, byte + count as u8 / 8),
        _ => return here,
    };
    trace(b, from, byte, depth - 1)
}

/// The operands and selector that give these bytes, if two words hold them all.
fn gather(b: &mut Builder, bytes: [Byte; 4]) -> Option<([Value; 2], [u8; 4])> {
    let (mut sources, mut selector) = ([None; 2], [Selector::ANY; 4]);
    for (position, byte) in (0..).zip(bytes) {
        let (word, byte) = match byte {
            Byte::Any => continue,
            Byte::Zero => (b.i32(0), position),
            Byte::Of(word, byte) => (word, byte),
        };
        let slot = sources.iter_mut().position(|source| *source.get_or_insert(word) == word)?;
        selector[usize::from(position)] = 4 * slot as u8 + byte;
    }
    Some((sources.map(|source| source.unwrap_or_else(|| b.undef(Type::I32))), selector))
}

pub(super) fn permute(b: &mut Builder, selector: Selector, first: Value, second: Value) -> Option<Value> {
    let (sources, simpler) =
        [[DEPTH, DEPTH], [1, 1], [DEPTH, 0], [0, DEPTH], [0, 0]].into_iter().find_map(|depths| {
            let bytes = selector.0.map(|from| match from {
                Selector::ANY => Byte::Any,
                _ => trace(b, if from < 4 { first } else { second }, from % 4, depths[usize::from(from / 4)]),
            });
            gather(b, bytes)
        })?;
    if (0..).zip(simpler).all(|(position, from)| from == position || from == Selector::ANY) {
        return Some(sources[0]);
    }
    ((sources, simpler) != ([first, second], selector.0)).then(|| b.permute(sources[0], sources[1], simpler))
}

/// An `or` of whole bytes of two words, each shifted or masked into place, is a permute of them.
pub(super) fn or(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let is_moved = |word| matches!(b.op(word), Op::And | Op::Shl | Op::LShr | Op::Or | Op::Permute);
    if b.ty(x) != Type::I32 || b.known(x).max() & b.known(y).max() != 0 || !is_moved(x) || !is_moved(y) {
        return None;
    }
    let mut bytes = [Byte::Any; 4];
    for (position, byte) in (0..).zip(&mut bytes) {
        *byte = match (trace(b, x, position, DEPTH), trace(b, y, position, DEPTH)) {
            (Byte::Zero, byte) | (byte, Byte::Zero) => byte,
            _ => return None,
        };
    }
    let (sources, selector) = gather(b, bytes).filter(|(sources, _)| !sources.contains(&x) && !sources.contains(&y))?;
    Some(b.permute(sources[0], sources[1], selector))
}
