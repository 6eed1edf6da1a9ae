//! The SSA intermediate representation that every part of lanec shares.
