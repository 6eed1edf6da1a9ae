//! The SSA intermediate representation that every part of lanec shares.
//!
//! A [`Module`] holds globals; a function's [`Body`] holds fixed-size instructions, each named by a [`Value`].
//! Operations mean what LLVM's Language Reference says of their namesakes, and [`Op`] notes where they differ.
//! The same IR serves before and after legalisation: the later form has fewer types and a few more operations.

mod access;
mod body;
mod cfg;
mod dominators;
mod error;
pub mod fold;
mod inst;
mod intrinsics;
mod known_bits;
mod layout;
mod loops;
mod module;
mod op;
mod print;
mod types;
mod verify;

pub use access::{Access, Align, Ordering, RmwOp, Scope};
pub use body::{Block, BlockData, Body, Origin, Value};
pub use cfg::Cfg;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use dominators::Dominators;
pub use error::{Error, Result};
pub use inst::{Flags, FloatClass, FloatPredicate, Inst, IntPredicate, MathFunction, Rounding, Selector};
pub use intrinsics::{Effects, Intrinsic};
pub use known_bits::KnownBits;
pub use layout::{AddressSpace, DataLayout, Vendor};
pub use loops::{Loop, Loops};
pub use module::*;
pub use op::{Op, Shape};
pub use print::{BodyDisplay, TypeDisplay};
pub use types::{Aggregate, Kind, Type, Types};
pub use verify::{Form, verify, verify_function};

/// A mask of the lowest `bits` bits; all of them from 64 up.
#[inline]
pub const fn low_mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// The lowest `bits` bits (1 to 64) of `value`, read as a signed number.
#[inline]
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// Declares a field-less enum that fits an instruction's immediate, with the name that each variant has in text.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in text.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The variant that has this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }

            /// The inverse of `variant as u32`.
            #[inline]
            pub const fn from_imm(imm: u32) -> Self {
                Self::ALL[imm as usize]
            }
        }
    };
}
pub(crate) use named_enum;
