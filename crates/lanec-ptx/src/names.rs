//! The names of globals in PTX, and which globals the output needs.
//!
//! A PTX name has only letters, digits, `_` and `$`. Any other character becomes `_$_`, as with llc, and a number is
//! added where two names would then be one. The printer's own names are `$` and a letter, so no global may start so.

use lanec_ir::{EntityRef, GlobalId, Module, Name};
use rustc_hash::FxHashSet;

pub(crate) struct Names<'a> {
    names: Vec<Name<'a>>,
    is_needed: Vec<bool>,
    /// Needed, but not yet taken by [`next_needed`](Self::next_needed).
    pending: Vec<GlobalId>,
}

fn is_legal(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// ptxas keeps a few ordinary words for itself.
fn starts_legally(name: &str) -> bool {
    match name.as_bytes() {
        [b'$', next, ..] => !next.is_ascii_alphabetic(),
        [b'_', _, ..] => true,
        [first, ..] => {
            first.is_ascii_alphabetic() && !matches!(name, "WARP_SZ" | "A7" | "function_name" | "inlined_at")
        }
        [] => false,
    }
}

impl<'a> Names<'a> {
    pub fn new(module: &Module<'a>) -> Self {
        let mut names: Vec<Name> = module.globals.values().map(|global| global.name.clone()).collect();
        let mut taken: Option<FxHashSet<Name>> = None;
        for name in names.iter_mut().filter(|name| !starts_legally(name) || !name.bytes().all(is_legal)) {
            let taken =
                taken.get_or_insert_with(|| module.globals.values().map(|global| global.name.clone()).collect());
            let mut spelled = name.replace(|c| !u8::try_from(c).is_ok_and(is_legal), "_$_");
            if !starts_legally(&spelled) {
                spelled.insert_str(0, "_$_");
            }
            while !taken.insert(spelled.clone().into()) {
                spelled = format!("{spelled}${}", taken.len());
            }
            *name = spelled.into();
        }
        Self { is_needed: vec![false; names.len()], names, pending: Vec::new() }
    }

    pub fn of(&self, id: GlobalId) -> &str {
        &self.names[id.index()]
    }

    pub fn add_suffix(&mut self, id: GlobalId, suffix: &str) {
        self.names[id.index()].to_mut().push_str(suffix);
    }

    /// The name of a global that the output refers to, and must therefore declare.
    pub fn need(&mut self, id: GlobalId) -> &str {
        if !std::mem::replace(&mut self.is_needed[id.index()], true) {
            self.pending.push(id);
        }
        self.of(id)
    }

    pub fn is_needed(&self, id: GlobalId) -> bool {
        self.is_needed[id.index()]
    }

    pub fn next_needed(&mut self) -> Option<GlobalId> {
        self.pending.pop()
    }
}
