//! Finds what a module needs compiled, who calls whom, and what each function needs of its callers.

use std::ops::Index;

use lanec_ir::*;

use super::{Inputs, is_elsewhere, resolve};
use crate::assembly::{self, Shape};

/// What one function does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    /// The functions that it calls by name.
    pub callees: Vec<GlobalId>,
    pub calls_indirectly: bool,
    /// The variables in LDS that it names itself.
    pub lds: Vec<GlobalId>,
    /// What it needs, or anything that it calls does.
    pub inputs: Inputs,
}

impl Facts {
    pub fn has_calls(&self) -> bool {
        self.calls_indirectly || !self.callees.is_empty()
    }
}

pub(crate) struct Survey {
    facts: Vec<Facts>,
    /// In the module's order. Internal and discardable globals that nothing refers to are left out.
    pub needed: Vec<GlobalId>,
    /// The functions that an indirect call may reach.
    pub address_taken: Vec<GlobalId>,
    /// The place of each variable in LDS that functions other than kernels name, which all kernels must agree on.
    pub common_lds: super::lds::Places,
    /// By [`AsmId`].
    pub shapes: Vec<Shape>,
}

impl Index<GlobalId> for Survey {
    type Output = Facts;

    fn index(&self, id: GlobalId) -> &Facts {
        &self.facts[id.index()]
    }
}

fn sort(ids: &mut Vec<GlobalId>) {
    ids.sort_unstable();
    ids.dedup();
}

/// The facts of a body, and the globals whose addresses it takes.
fn scan(module: &Module, body: &Body, read_by: &[Inputs]) -> (Facts, Vec<GlobalId>) {
    let (mut facts, mut named) = (Facts::default(), Vec::new());
    for value in body.placed().chain(body.values().filter(|&value| body.op(value) == Op::ConstParts)) {
        let mut args = body.args(value);
        match body.op(value) {
            Op::Intrinsic => facts.inputs |= read_by[body[value].imm as usize],
            Op::Call => match body.as_global(args[0]).filter(|&id| module.function(resolve(module, id).0).is_some()) {
                Some(callee) => {
                    facts.callees.push(callee);
                    args = &args[1..];
                }
                None => facts.calls_indirectly = true,
            },
            Op::Alloca if body.ty(value).address_space() == AddressSpace::GENERIC => {
                facts.inputs |= Inputs::FLAT_SCRATCH
            }
            Op::AddrSpaceCast if body.ty(args[0]).address_space() == AddressSpace::PRIVATE => {
                facts.inputs |= Inputs::FLAT_SCRATCH
            }
            _ => {}
        }
        // The further arguments of a variadic call lie on the stack, behind a generic pointer.
        if body.op(value) == Op::Call
            && module.signatures[SignatureId::from_u32(body[value].imm)].fixed_params.is_some()
        {
            facts.inputs |= Inputs::FLAT_SCRATCH;
        }
        named.extend(args.iter().filter_map(|&arg| body.as_global(arg)));
    }
    sort(&mut named);
    facts.lds = named.iter().map(|&id| resolve(module, id).0).filter(|&id| super::lds::is_in_lds(module, id)).collect();
    sort(&mut facts.lds);
    sort(&mut facts.callees);
    if facts.lds.iter().any(|&id| super::lds::is_dynamic(module, id)) {
        facts.inputs |= Inputs::DYNAMIC_LDS;
    }
    (facts, named)
}

impl Survey {
    pub fn new(module: &mut Module) -> Self {
        let (shapes, module) = (assembly::settle_shapes(module), &*module);
        let read_by: Vec<Inputs> =
            module.intrinsics.values().map(|intrinsic| Inputs::read_by(&intrinsic.name)).collect();
        let is_root = |&id: &GlobalId| {
            let global = &module.globals[id];
            let is_for_host = module.function(id).is_some_and(Function::is_kernel)
                || module.variable(id).is_some_and(|variable| variable.externally_initialized);
            !is_elsewhere(global)
                && (global.linkage != Linkage::Internal || global.used || is_for_host || !module.module_asm.is_empty())
        };
        let (mut facts, mut is_needed) =
            (vec![Facts::default(); module.globals.len()], vec![false; module.globals.len()]);
        let (mut pending, mut address_taken): (Vec<_>, _) =
            (module.globals.keys().filter(is_root).collect(), Vec::new());
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut is_needed[id.index()], true) {
                continue;
            }
            let (own, global) = (&mut facts[id.index()], &module.globals[id]);
            let mut named = Vec::new();
            match &global.definition {
                Definition::Function(function) => match function.body.as_ref().filter(|_| !is_elsewhere(global)) {
                    Some(body) => (*own, named) = scan(module, body, &read_by),
                    None => own.inputs = Inputs::allowed_for(function),
                },
                Definition::Variable(variable) => {
                    named.extend(
                        variable.initializer.iter().flat_map(|data| &data.relocations).map(|address| address.target),
                    );
                }
                Definition::Alias { target, .. } => pending.push(*target),
            }
            if let Some(function) =
                module.function(id).filter(|_| own.calls_indirectly || global.linkage.is_replaceable())
            {
                own.inputs |= Inputs::allowed_for(function);
            }
            pending.extend(named.iter().chain(&own.callees));
            own.callees.iter_mut().for_each(|callee| *callee = resolve(module, *callee).0);
            let is_callable = |&id: &GlobalId| module.function(id).is_some_and(|function| !function.is_kernel());
            address_taken.extend(named.into_iter().map(|id| resolve(module, id).0).filter(is_callable));
        }
        sort(&mut address_taken);
        let needed: Vec<GlobalId> = module.globals.keys().filter(|id| is_needed[id.index()]).collect();
        let in_functions = needed.iter().filter(|&&id| !module.function(id).is_some_and(Function::is_kernel));
        let mut common: Vec<GlobalId> = in_functions.flat_map(|id| &facts[id.index()].lds).copied().collect();
        sort(&mut common);
        let mut survey =
            Self { common_lds: super::lds::place(module, common, 0).0, facts, needed, address_taken, shapes };
        survey.pass_inputs_up();
        survey
    }

    /// The functions that one may call.
    pub fn callees(&self, id: GlobalId) -> impl Iterator<Item = GlobalId> {
        self[id].callees.iter().chain(if self[id].calls_indirectly { &self.address_taken[..] } else { &[] }).copied()
    }

    /// A function and all that may run within it, each after its callees unless they are recursive.
    pub fn reached_from(&self, id: GlobalId) -> Vec<GlobalId> {
        let (mut seen, mut order) = (rustc_hash::FxHashSet::from_iter([id]), Vec::new());
        let mut path = vec![(id, self.callees(id))];
        while let Some((caller, callees)) = path.last_mut() {
            match callees.find(|&callee| seen.insert(callee)) {
                Some(callee) => path.push((callee, self.callees(callee))),
                None => {
                    order.push(*caller);
                    path.pop();
                }
            }
        }
        order
    }

    fn pass_inputs_up(&mut self) {
        let mut callers = vec![Vec::new(); self.facts.len()];
        for &caller in &self.needed {
            self.callees(caller).for_each(|callee| callers[callee.index()].push(caller));
        }
        let mut pending = self.needed.clone();
        while let Some(callee) = pending.pop() {
            let inputs = self[callee].inputs;
            for &caller in &callers[callee.index()] {
                if !self[caller].inputs.contains(inputs) {
                    self.facts[caller.index()].inputs |= inputs;
                    pending.push(caller);
                }
            }
        }
    }
}
