//! Copies functions into their callers.
//!
//! Runs on a whole module as it was read. Callees go first, so each body is copied as it finally is, and a call that
//! closes a cycle is left alone.

use lanec_ir::*;

/// A call costs a GPU its registers and its knowledge of address spaces, so even large functions are copied. Sizes
/// count values.
const MAX_CALLEE_SIZE: usize = 4_000;
/// Nothing more is copied into a function of this size, unless it is marked.
const MAX_CALLER_SIZE: usize = 100_000;
/// How many times its size a module may grow, beyond one such function.
const MAX_GROWTH: usize = 30;

/// Which calls are inlined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    /// Those to `alwaysinline` functions.
    Marked,
    /// Also all others that are allowed, within the limits.
    Worthwhile,
}

pub(crate) fn run(module: &mut Module, policy: Policy) {
    let is_wanted = |(_, function): (GlobalId, &Function)| {
        !function.is_kernel() && function.body.is_some() && (policy == Policy::Worthwhile || is_marked(function))
    };
    if !module.functions().any(is_wanted) {
        return;
    }
    let size: usize =
        module.functions().filter_map(|(_, function)| function.body.as_ref()).map(Body::value_count).sum();
    let mut budget = if policy == Policy::Marked { 0 } else { MAX_CALLER_SIZE + MAX_GROWTH * size };
    let mut is_seen = vec![false; module.globals.len()];
    let mut is_ready = vec![false; module.globals.len()];
    let mut stack: Vec<(GlobalId, bool)> = module.globals.keys().map(|id| (id, false)).collect();
    while let Some((id, has_callees)) = stack.pop() {
        let Some(body) = module.function(id).and_then(|function| function.body.as_ref()) else { continue };
        if !has_callees {
            if !std::mem::replace(&mut is_seen[id.index()], true) {
                stack.push((id, true));
                stack.extend(body.placed().filter_map(|value| callee(body, value)).map(|callee| (callee, false)));
            }
        } else if let Some(mut body) = module.function_mut(id).and_then(|function| function.body.take()) {
            inline_calls(module, &is_ready, id, &mut body, &mut budget);
            is_ready[id.index()] = can_be_inlined(module, id, &body);
            module.function_mut(id).into_iter().zip([body]).for_each(|(function, body)| function.body = Some(body));
        }
    }
}

fn is_marked(function: &Function) -> bool {
    function.flags.contains(FunctionFlags::ALWAYS_INLINE)
}

/// Whether the code of `callee` means the same within `caller`.
fn agree_on_floats(caller: &Function, callee: &Function) -> bool {
    fn modes<'a>(function: &'a Function) -> [&'a str; 2] {
        let general = function.attribute("denormal-fp-math").unwrap_or("ieee");
        [general, function.attribute("denormal-fp-math-f32").unwrap_or(general)]
            .map(|mode| mode.split(',').next().unwrap_or(mode))
    }
    modes(caller).into_iter().zip(modes(callee)).all(|(outer, inner)| inner == outer || inner == "dynamic")
}

fn callee(body: &Body, value: Value) -> Option<GlobalId> {
    body.as_global(*body.args(value).first().filter(|_| body.op(value) == Op::Call)?)
}

fn is_fixed_alloca(body: &Body, value: Value) -> bool {
    body.op(value) == Op::Alloca && body.op(body.arg(value, 0)) == Op::Const
}

/// A frame that grows would have to be cut back at each return.
fn can_be_inlined(module: &Module, id: GlobalId, body: &Body) -> bool {
    let is_allowed = |function: &Function| {
        (is_marked(function) || !function.flags.contains(FunctionFlags::NO_INLINE))
            && !function.is_kernel()
            && function.signature.fixed_params.is_none()
    };
    let grows_frame = |block: Block| {
        body[block]
            .insts
            .iter()
            .any(|&value| body.op(value) == Op::Alloca && (block != Block::ENTRY || !is_fixed_alloca(body, value)))
    };
    module.function(id).is_some_and(is_allowed)
        && !module.globals[id].linkage.is_replaceable()
        && !body.blocks().any(grows_frame)
}

fn inline_calls(module: &Module, is_ready: &[bool], caller: GlobalId, body: &mut Body, budget: &mut usize) {
    let target = |body: &Body, call| {
        let function = module.function(callee(body, call).filter(|callee| is_ready[callee.index()])?)?;
        let passed = body.args(call)[1..].iter().map(|&arg| body.ty(arg));
        let agrees = function.signature.params.iter().map(|param| param.ty).eq(passed)
            && function.signature.result.ty == body.ty(call);
        Some((function, function.body.as_ref()?)).filter(|_| agrees)
    };
    let mut is_worthwhile = |body: &Body, function: &Function, size: usize| {
        let fits = size <= MAX_CALLEE_SIZE.min(*budget) && body.value_count() < MAX_CALLER_SIZE;
        let is_chosen = fits && module.function(caller).is_some_and(|caller| agree_on_floats(caller, function));
        *budget -= if is_chosen { size } else { 0 };
        is_chosen || is_marked(function)
    };
    let mut inliner = Inliner { types: &module.types, body, allocas: Vec::new() };
    let mut last_part: Vec<Block> = inliner.body.blocks().collect();
    for block in inliner.body.blocks() {
        if !inliner.body[block].insts.iter().any(|&value| target(inliner.body, value).is_some()) {
            continue;
        }
        let (whole, mut current) = (std::mem::take(&mut inliner.body[block]), block);
        for value in whole.insts {
            match target(inliner.body, value) {
                Some((function, source)) if is_worthwhile(inliner.body, function, source.value_count()) => {
                    current = inliner.copy_in(current, value, &function.signature, source);
                }
                _ => inliner.body[current].insts.push(value),
            }
        }
        (inliner.body[current].successors, inliner.body[current].unroll) = (whole.successors, whole.unroll);
        last_part[block.index()] = current;
    }
    let Inliner { body, allocas, .. } = inliner;
    for block in (0..last_part.len()).map(Block::new) {
        for phi in body.phis(block).to_vec() {
            body.incoming_blocks_mut(phi).iter_mut().for_each(|from| *from = last_part[from.index()]);
        }
    }
    body[Block::ENTRY].insts.splice(0..0, allocas);
}

struct Inliner<'a> {
    types: &'a Types,
    body: &'a mut Body,
    /// What goes to the head of the entry block.
    allocas: Vec<Value>,
}

impl Inliner<'_> {
    /// What the callee sees for an argument: for `byval`, a copy of its own.
    fn argument(&mut self, block: Block, param: &Param, argument: Value, origin: Origin) -> Value {
        if !param.is_by_value() {
            return argument;
        }
        let (size, stated) =
            (self.body.constant(Type::I64, self.types.size(param.pointee)), param.align.unwrap_or(Align::ONE));
        let access = Access::aligned(stated.max(self.types.align(param.pointee)));
        let copy = self.body.create(Inst::new(Op::Alloca, param.ty).with_access(access), &[size], origin);
        self.allocas.push(copy);
        self.body.append(
            block,
            Inst::new(Op::MemCpy, Type::VOID).with_access(access.with_source_align(stated)),
            &[copy, argument, size],
            origin,
        );
        copy
    }

    /// Ends `block` with a copy of `source`, and gives the block in which the caller goes on.
    fn copy_in(&mut self, block: Block, call: Value, signature: &Signature, source: &Body) -> Block {
        let (origin, passed) = (self.body.origin(call), self.body.args(call)[1..].to_vec());
        let arguments: Vec<Value> =
            signature.params.iter().zip(passed).map(|(param, arg)| self.argument(block, param, arg, origin)).collect();
        let body = &mut *self.body;
        let blocks: Vec<Block> = source.blocks().map(|_| body.add_block()).collect();
        let (jump, after, first_copy) = (Inst::new(Op::Jump, Type::VOID), body.add_block(), body.value_count());
        let values: Vec<Value> = (source.values())
            .map(|value| match source.op(value) {
                Op::Param => arguments[source[value].imm as usize],
                op if op.is_leaf() && op != Op::ConstParts => body.leaf(op, source.ty(value), source.payload(value)),
                // Code without lines of its own belongs to the call's.
                _ if source.origin(value).location == 0 => body.create(
                    source[value],
                    source.args(value),
                    Origin { location: origin.location, ..source.origin(value) },
                ),
                _ => body.create(source[value], source.args(value), source.origin(value)),
            })
            .collect();
        for &copy in values.iter().filter(|copy| copy.index() >= first_copy) {
            body.args_mut(copy).iter_mut().for_each(|arg| *arg = values[arg.index()]);
        }

        let (mut returns, mut results) = (Vec::new(), Vec::new());
        for (old, &new) in source.blocks().zip(&blocks) {
            body[new].successors = source[old].successors.iter().map(|to| blocks[to.index()]).collect();
            body[new].unroll = source[old].unroll;
            for &value in &source[old].insts {
                let copy = values[value.index()];
                match source.op(value) {
                    Op::Alloca => self.allocas.push(copy),
                    _ => body[new].insts.push(copy),
                }
                if source.op(value) == Op::Phi {
                    let from: Vec<Block> =
                        source.incoming_blocks(value).iter().map(|from| blocks[from.index()]).collect();
                    body.set_incoming(copy, &from, &Vec::from(body.args(copy)));
                } else if source.op(value) == Op::Return {
                    returns.push(new);
                    results.extend_from_slice(body.args(copy));
                    body.redefine(copy, jump, &[]);
                    body[new].successors.push(after);
                }
            }
        }
        body.append(block, jump, &[], origin);
        body[block].successors.push(blocks[0]);
        if body.ty(call) != Type::VOID {
            body.redefine(call, Inst::new(Op::Phi, body.ty(call)), &[]);
            body.set_incoming(call, &returns, &results);
            body[after].insts.push(call);
        }
        after
    }
}
