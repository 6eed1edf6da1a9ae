//! Which object each pointer points into, and what follows: whether two may overlap, and whether memory can change.

use lanec_ir::*;

use crate::Context;

/// The operands that a pointer is derived from, or `None` if it starts here.
pub(crate) fn sources(body: &Body, pointer: Value) -> Option<&[Value]> {
    match body.op(pointer) {
        Op::PtrAdd | Op::AddrSpaceCast | Op::Freeze => Some(&body.args(pointer)[..1]),
        Op::Select => Some(&body.args(pointer)[1..]),
        Op::Phi => Some(body.args(pointer)),
        _ => None,
    }
}

/// Finds for each of `derived` the one fact that all its sources share, or `mixed`. Values start at `open`, which
/// agrees with anything, so a loop that only steps a pointer keeps the fact that it entered with.
pub(crate) fn propagate<T: Copy + Eq>(body: &Body, derived: &[Value], facts: &mut [T], open: T, mixed: T) {
    // Each round carries news over one more back edge. Past a depth that real code has, the rest is given up.
    const ROUNDS: usize = 16;
    for _ in 0..ROUNDS {
        let mut changed = false;
        for &value in derived {
            let known = sources(body, value).into_iter().flatten().map(|source| facts[source.index()]);
            let fact = known.filter(|&fact| fact != open).reduce(|x, y| if x == y { x } else { mixed }).unwrap_or(open);
            changed |= std::mem::replace(&mut facts[value.index()], fact) != fact;
        }
        if !changed {
            return;
        }
    }
    derived.iter().for_each(|value| facts[value.index()] = mixed);
}

/// The value that each pointer starts from; [`Value::NONE`] where there are several.
pub(crate) struct Roots(Vec<Value>);

impl Roots {
    pub fn new(body: &Body) -> Self {
        let open = Value::new(body.value_count());
        let mut roots: Vec<Value> =
            body.values().map(|value| if body.op(value) == Op::Undef { open } else { value }).collect();
        let derived: Vec<Value> =
            body.placed().filter(|&value| body.ty(value).is_pointer() && sources(body, value).is_some()).collect();
        derived.iter().for_each(|value| roots[value.index()] = open);
        propagate(body, &derived, &mut roots, open, Value::NONE);
        roots.iter_mut().filter(|root| **root == open).for_each(|root| *root = Value::NONE);
        Self(roots)
    }

    pub fn of(&self, pointer: Value) -> Option<Value> {
        Some(self.0[pointer.index()]).filter(|&root| root != Value::NONE)
    }

    /// Whether accesses through two pointers can never meet.
    pub fn are_apart(&self, cx: Context, body: &Body, x: Value, y: Value) -> bool {
        use AddressSpace as Space;
        let [first, second] = [x, y].map(|pointer| match body.ty(pointer).address_space() {
            Space::CLUSTER => Space::SHARED,
            Space::CONSTANT => Space::GLOBAL,
            space => space,
        });
        if first != second && first != Space::GENERIC && second != Space::GENERIC {
            return true;
        }
        let (Some(x), Some(y)) = (self.of(x), self.of(y)) else { return false };
        // Every array of dynamic shared memory has no size, and all start at the same address.
        let is_object = |root| match body.op(root) {
            Op::Global => (body.as_global(root).and_then(|id| cx.module.variable(id)))
                .is_some_and(|variable| variable.initializer.is_some() && cx.types().size(variable.ty) != 0),
            Op::Param => param_flags(cx, body, root).contains(ParamFlags::NO_ALIAS),
            op => op == Op::Alloca,
        };
        let is_start = |root| matches!(body.op(root), Op::Global | Op::Param | Op::Alloca);
        let excludes =
            |object, other| is_object(object) && (is_object(other) || body.op(object) != Op::Global && is_start(other));
        x != y && (excludes(x, y) || excludes(y, x))
    }
}

fn param_flags(cx: Context, body: &Body, param: Value) -> ParamFlags {
    cx.function.signature.params[body[param].imm as usize].flags
}

/// Marks the loads from memory that nothing writes while the kernel runs.
pub(crate) fn mark_invariant_loads(cx: Context, body: &mut Body, roots: &Roots) {
    for value in body.values() {
        let access = body[value].access();
        if body.op(value) == Op::Load
            && access.is_plain()
            && let Some(root) = roots.of(body.arg(value, 0))
        {
            let is_invariant = match body.op(root) {
                Op::Param => {
                    cx.function.is_kernel()
                        && param_flags(cx, body, root).contains(ParamFlags::NO_ALIAS | ParamFlags::READ_ONLY)
                }
                _ => body
                    .as_global(root)
                    .and_then(|id| cx.module.variable(id))
                    .is_some_and(|variable| variable.is_constant),
            };
            body[value].imm = access.with_invariant(access.invariant() || is_invariant).0;
        }
    }
}
