//! Refuses invalid IR, so that no pass has to doubt what it is given.
//!
//! This file checks structure: blocks, phis and dominance. `typing` checks each instruction's types.

mod typing;

use cranelift_entity::EntityRef;

use crate::*;

/// Which rules a body is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As a reader builds it.
    Source,
    /// After legalisation, when calls, returns and memory accesses take values in parts.
    Legal,
}

/// Checks every function of a module as it was read.
pub fn verify(module: &Module) -> Result<()> {
    module.functions().try_for_each(|(id, function)| match &function.body {
        Some(body) => {
            verify_function(module, function, body, Form::Source).map_err(|error| error.at(module.globals[id].offset))
        }
        None => Ok(()),
    })
}

/// Checks one body. Blocks that cannot be reached may use values that do not dominate them, or be empty.
pub fn verify_function(module: &Module, function: &Function, body: &Body, form: Form) -> Result<()> {
    ensure!(body.block_count() > 0, "a function needs at least one block");
    let is_void = function.signature.result.ty == Type::VOID;
    ensure!(is_void || !function.is_kernel(), "a kernel must return `void`");
    let cfg = Cfg::new(body);
    ensure!(cfg.predecessors(Block::ENTRY).is_empty(), "nothing may branch to the entry block");
    let mut structure = Structure {
        body,
        dominators: Dominators::new(body, &cfg),
        homes: body.homes(),
        defined: vec![false; body.value_count()],
        expected_by: vec![Value::NONE; body.block_count()],
        cfg,
    };
    let typing = typing::Typing { module, function, body, form };
    for block in body.blocks() {
        let insts = &body[block].insts;
        ensure!(!insts.is_empty() || !structure.cfg.is_reachable(block), "a block must end in a terminator");
        for (position, &value) in insts.iter().enumerate() {
            structure
                .check(block, position, value)
                .and_then(|()| typing.check(block, value))
                .map_err(|error| error.at(body.origin(value).offset))?;
        }
    }
    Ok(())
}

struct Structure<'a> {
    body: &'a Body,
    cfg: Cfg,
    dominators: Dominators,
    homes: Vec<Block>,
    defined: Vec<bool>,
    /// For each block, the phi that still needs a value from it.
    expected_by: Vec<Value>,
}

impl Structure<'_> {
    fn check(&mut self, block: Block, position: usize, value: Value) -> Result<()> {
        let (body, insts) = (self.body, &self.body[block].insts);
        let inst = body[value];
        ensure!(!inst.op.is_leaf(), "a constant lies in a block");
        ensure!(
            inst.op.is_terminator() == (position + 1 == insts.len()),
            "a block must have one terminator, at its end"
        );
        if inst.op == Op::Phi {
            let follows_phis = position == 0 || body.op(insts[position - 1]) == Op::Phi;
            ensure!(follows_phis, "a phi must come before the other instructions of its block");
            self.check_phi(block, value)?;
        } else if self.cfg.is_reachable(block) {
            for &arg in body.args(value) {
                let in_reach = match self.homes[arg.index()] {
                    home if home == block => self.defined[arg.index()],
                    _ => self.reaches_end(arg, block),
                };
                ensure!(in_reach, "an operand's definition does not dominate this use");
            }
        }
        for index in 0..inst.ty.tuple_len() {
            let result = insts.get(position + 1 + index).filter(|&&result| result == value.result(index));
            ensure!(result.is_some_and(|&result| body.op(result) == Op::Result), "a tuple lacks a result");
        }
        self.defined[value.index()] = true;
        Ok(())
    }

    fn reaches_end(&self, value: Value, block: Block) -> bool {
        match self.homes[value.index()] {
            Block::NONE => self.body.op(value).is_leaf(),
            home => self.dominators.dominates(home, block),
        }
    }

    fn check_phi(&mut self, block: Block, phi: Value) -> Result<()> {
        let predecessors = self.cfg.predecessors(block);
        predecessors.iter().for_each(|from| self.expected_by[from.index()] = phi);
        for (from, arg) in self.body.incoming(phi) {
            let expected = std::mem::replace(&mut self.expected_by[from.index()], Value::NONE) == phi;
            ensure!(expected, "this phi names a block that is not a predecessor, or names one twice");
            let in_reach = !self.cfg.is_reachable(from) || self.reaches_end(arg, from);
            ensure!(in_reach, "a value of this phi is not defined on every path to the block that it comes from");
        }
        ensure!(self.body.args(phi).len() == predecessors.len(), "this phi needs a value for every predecessor");
        Ok(())
    }
}
