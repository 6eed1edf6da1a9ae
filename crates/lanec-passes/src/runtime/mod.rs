//! Replaces what no GPU has by helpers that are written in IR: wide division, `frem`, `fp128` and the maths library.
//!
//! Runs on a whole module as it was read. The helpers go through the same passes as the user's code, and a module
//! that needs none pays only for one look at each instruction. `choose` says which helper does what, `emitter`
//! copies it in, and `library` reads it.

mod choose;
mod emitter;
mod library;

use lanec_ir::*;

use self::emitter::{Emitter, Linker};
use crate::Target;

/// Rewrites every function, and adds the helpers that are called as internal functions, and then inlines whatever is
/// marked for it.
pub fn link(module: &mut Module, target: &dyn Target) -> Result<()> {
    let mut linker = Linker::new(target);
    for id in module.globals.keys() {
        let needs_helpers = |body: &Body| body.placed().any(|value| is_replaced(target, &module.types, body, value));
        let is_affected = module.function(id).and_then(|function| function.body.as_ref()).is_some_and(needs_helpers);
        let Some(mut body) = module.function_mut(id).and_then(|function| function.body.take_if(|_| is_affected)) else {
            continue;
        };
        let stand_in = module.function(id).map_or(Type::F32, |function| target.stand_in(function, Type::BF16));
        let mut emitter = Emitter::new(module, &mut linker, &mut body);
        emitter.bfloat_stand_in = stand_in;
        rewrite(emitter)?;
        if let Some(function) = module.function_mut(id) {
            function.body = Some(body);
        }
    }
    linker.define_helpers(module)?;
    crate::inline::run(module, crate::inline::Policy::Marked);
    Ok(())
}

#[inline]
fn is_replaced(target: &dyn Target, types: &Types, body: &Body, value: Value) -> bool {
    choose::needs_helper(target, types, body, body[value], || body.args(value))
}

fn rewrite(mut emitter: Emitter) -> Result<()> {
    let mut replacements: Vec<Value> = emitter.body.values().collect();
    for block in emitter.body.blocks() {
        emitter.enter(block);
        for value in std::mem::take(&mut emitter.body[block].insts) {
            if !is_replaced(emitter.target, &emitter.module.types, emitter.body, value) {
                emitter.body[block].insts.push(value);
                continue;
            }
            emitter.origin = emitter.body.origin(value);
            let (inst, args) = (emitter.body[value], emitter.body.args(value).to_vec());
            replacements[value.index()] = emitter.emit(inst, &args).map_err(|error| error.at(emitter.origin.offset))?;
        }
    }
    for value in emitter.body.values() {
        for arg in emitter.body.args_mut(value) {
            *arg = replacements.get(arg.index()).copied().unwrap_or(*arg);
        }
    }
    Ok(())
}
