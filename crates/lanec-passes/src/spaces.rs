//! Infers address spaces across phis, so that loops over generic pointers use the faster specific accesses.
//!
//! The builder's rules already carry a cast forward through offsets and selects and into accesses. All that is left is
//! to find the phis whose every source is cast from one space, and to move the cast past them.

use lanec_ir::*;

use crate::Context;
use crate::provenance::{propagate, sources};
use crate::sweep::{Rewrite, Sweep, sweep_field};

const GENERIC: Type = Type::pointer(AddressSpace::GENERIC);
const OPEN: AddressSpace = AddressSpace(u32::MAX);

pub(crate) fn infer(cx: Context, body: &mut Body) -> Result<()> {
    let old = &*body;
    let phis = || old.blocks().flat_map(|block| old.phis(block)).filter(|&&phi| old.ty(phi) == GENERIC);
    if phis().next().is_none() {
        return Ok(());
    }
    let is_derived =
        |&value: &Value| old.ty(value) == GENERIC && old.op(value) != Op::Freeze && sources(old, value).is_some();
    let derived: Vec<Value> = old.placed().filter(is_derived).collect();
    let start = |value| if old.op(value) == Op::Undef { OPEN } else { old.ty(value).address_space() };
    let mut spaces: Vec<AddressSpace> = old.values().map(start).collect();
    derived.iter().for_each(|value| spaces[value.index()] = OPEN);
    propagate(old, &derived, &mut spaces, OPEN, AddressSpace::GENERIC);
    spaces.iter_mut().filter(|space| **space == OPEN).for_each(|space| *space = AddressSpace::GENERIC);
    if phis().any(|phi| spaces[phi.index()] != AddressSpace::GENERIC) {
        *body = Retype { sweep: Sweep::new(cx, old), spaces }.run()?;
        crate::dead::remove(cx, body);
    }
    Ok(())
}

struct Retype<'a> {
    sweep: Sweep<'a>,
    spaces: Vec<AddressSpace>,
}

impl<'a> Rewrite<'a> for Retype<'a> {
    sweep_field!('a);

    fn phi_types(&mut self, phi: Value, out: &mut Vec<Type>) {
        let ty = self.sweep.old.ty(phi);
        out.push(if ty == GENERIC { Type::pointer(self.spaces[phi.index()]) } else { ty });
    }

    fn phi_operands(&mut self, phi: Value, operand: Value, out: &mut Vec<Value>) {
        let (value, b) = (self.sweep.get(operand), &mut self.sweep.b);
        out.push(match self.spaces[phi.index()] {
            _ if b.ty(value) != GENERIC => value,
            space if b.op(value) == Op::Undef => b.undef(Type::pointer(space)),
            space => b.cast_space(space, value),
        });
    }

    fn define_phi(&mut self, phi: Value, parts: &[Value]) {
        let is_generic = self.sweep.old.ty(phi) == GENERIC;
        let value = if is_generic { self.sweep.b.cast_space(AddressSpace::GENERIC, parts[0]) } else { parts[0] };
        self.sweep.set(phi, value);
    }
}
