//! Brings control flow to one shape: two-way branches, one exit, and loops with one way in and one way round.

use lanec_ir::*;

/// Up to this many cases of a switch are tested one by one.
const LINEAR_CASES: usize = 3;

fn terminate(body: &mut Body, block: Block, condition: Option<Value>, successors: &[Block], origin: Origin) {
    let op = if condition.is_some() { Op::Branch } else { Op::Jump };
    body.append(block, Inst::new(op, Type::VOID), condition.as_slice(), origin);
    body[block].successors = successors.into();
}

/// Ends `block` with a search of sorted cases, and gives each edge that this makes to a case's block.
fn search(
    body: &mut Body,
    block: Block,
    tested: Value,
    cases: &[(u64, Block)],
    default: Block,
    origin: Origin,
) -> Vec<(Block, Block)> {
    let (mut pending, mut edges) = (vec![(block, cases)], Vec::new());
    while let Some((block, cases)) = pending.pop() {
        let is_linear = cases.len() <= LINEAR_CASES;
        let (lower, upper) = cases.split_at(if is_linear { 1 } else { cases.len() / 2 });
        let (predicate, bound) =
            if is_linear { (IntPredicate::Eq, lower[0].0) } else { (IntPredicate::Ult, upper[0].0) };
        let bound = body.constant(body.ty(tested), bound);
        let holds =
            body.append(block, Inst::new(Op::ICmp, Type::I1).with_imm(predicate as u32), &[tested, bound], origin);
        let settled = [is_linear.then_some(lower[0].1), upper.is_empty().then_some(default)];
        let mut successors = [block; 2];
        for ((successor, settled), rest) in successors.iter_mut().zip(settled).zip([lower, upper]) {
            *successor = settled.unwrap_or_else(|| body.add_block());
            match settled {
                Some(to) => edges.push((to, block)),
                None => pending.push((*successor, rest)),
            }
        }
        terminate(body, block, Some(holds), &successors, origin);
    }
    edges
}

pub(super) fn lower_switches(body: &mut Body) {
    for block in body.blocks() {
        let terminator = body.terminator(block);
        if body.op(terminator) != Op::Switch {
            continue;
        }
        let (args, successors) = (body.args(terminator), &body[block].successors);
        let (tested, default) = (args[0], successors[0]);
        let cases = args[1..].iter().map(|&case| body.payload(case)).zip(successors[1..].iter().copied());
        let mut cases: Vec<(u64, Block)> = cases.filter(|&(_, to)| to != default).collect();
        cases.sort_unstable();
        body[block].insts.pop();
        let mut edges = search(body, block, tested, &cases, default, body.origin(terminator));
        edges.sort_unstable();
        for edges in edges.chunk_by(|x, y| x.0 == y.0) {
            for phi in body.phis(edges[0].0).to_vec() {
                let (replaced, mut incoming): (Vec<_>, Vec<_>) =
                    body.incoming(phi).partition(|&(from, _)| from == block);
                incoming.extend(edges.iter().map(|&(_, from)| (from, replaced[0].1)));
                set_incoming(body, phi, incoming);
            }
        }
    }
}

fn set_incoming(body: &mut Body, phi: Value, incoming: Vec<(Block, Value)>) {
    let (blocks, values): (Vec<Block>, Vec<Value>) = incoming.into_iter().unzip();
    body.set_incoming(phi, &blocks, &values);
}

/// What comes into the end of a new block's phis from each predecessor.
fn join(body: &mut Body, block: Block, incoming: Vec<(Block, Value)>) -> Value {
    let first = incoming[0].1;
    if incoming.iter().all(|&(_, value)| value == first) {
        return first;
    }
    let phi = body.append(block, Inst::new(Op::Phi, body.ty(first)), &[], Origin::default());
    set_incoming(body, phi, incoming);
    phi
}

fn blocks_that_reach(body: &Body, cfg: &Cfg, goal: Block) -> Vec<bool> {
    let (mut reaches, mut pending) = (vec![false; body.block_count()], vec![goal]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reaches[block.index()], true) {
            pending.extend(cfg.predecessors(block));
        }
    }
    reaches
}

fn has_endless_loop(body: &Body, exit: Block) -> bool {
    body.block_count() > 1 && blocks_that_reach(body, &Cfg::new(body), exit).contains(&false)
}

/// Makes every return, and every `unreachable`, a jump to one block that returns.
pub(super) fn unify_exits(body: &mut Body) -> Block {
    let ends: Vec<Block> = body.blocks().filter(|&block| body[block].successors.is_empty()).collect();
    let model = ends.iter().map(|&block| body.terminator(block)).find(|&last| body.op(last) == Op::Return);
    // An endless loop will need an edge to the exit, past which the exit's operands would not be defined.
    if let [only] = ends[..]
        && !has_endless_loop(body, only)
    {
        return only;
    }
    let exit = body.add_block();
    let results: Vec<Value> = (0..model.map_or(0, |model| body.args(model).len()))
        .map(|position| {
            let undefined = body.undef(body.ty(body.arg(model.unwrap_or(Value::NONE), position)));
            let result =
                |&block: &Block| (block, body.args(body.terminator(block)).get(position).copied().unwrap_or(undefined));
            let incoming = ends.iter().map(result).collect();
            let phi = body.append(exit, Inst::new(Op::Phi, body.ty(undefined)), &[], Origin::default());
            set_incoming(body, phi, incoming);
            phi
        })
        .collect();
    let (op, origin) = model.map_or((Op::Unreachable, Origin::default()), |model| (Op::Return, body.origin(model)));
    body.append(exit, Inst::new(op, Type::VOID), &results, origin);
    for block in ends {
        body.redefine(body.terminator(block), Inst::new(Op::Jump, Type::VOID), &[]);
        body[block].successors.push(exit);
    }
    exit
}

/// Sends edges through one new block, which takes over their phi operands and then finds the target that each meant.
pub(super) fn funnel(body: &mut Body, edges: &[(Block, Block)]) -> Block {
    let mut edges = edges.to_vec();
    edges.sort_unstable();
    for index in 1..edges.len() {
        // A phi cannot tell two edges from one block apart.
        if edges[index].0 == edges[index - 1].0 {
            edges[index - 1].0 = funnel(body, &edges[index - 1..index]);
        }
    }
    edges.sort_unstable();
    let mut targets: Vec<Block> = edges.iter().map(|&(_, to)| to).collect();
    targets.sort_unstable();
    targets.dedup();

    let (funnel, origin) = (body.add_block(), body.origin(body.terminator(edges[0].0)));
    let mut handed_on = Vec::new();
    for &to in &targets {
        for phi in body.phis(to).to_vec() {
            let undefined = body.undef(body.ty(phi));
            let (mut moved, mut kept) =
                (edges.iter().map(|&(from, _)| (from, undefined)).collect::<Vec<_>>(), Vec::new());
            for (from, value) in body.incoming(phi) {
                match edges.binary_search(&(from, to)) {
                    Ok(index) => moved[index].1 = value,
                    Err(_) => kept.push((from, value)),
                }
            }
            handed_on.push((to, phi, kept, join(body, funnel, moved)));
        }
    }
    let mut exits = vec![(targets[0], funnel)];
    if let [only] = targets[..] {
        terminate(body, funnel, None, &[only], origin);
    } else {
        let choices = edges.iter().map(|&(from, to)| (from, body.constant(Type::I32, to.as_u32().into()))).collect();
        let choice = join(body, funnel, choices);
        let cases: Vec<(u64, Block)> = targets[1..].iter().map(|&to| (to.as_u32().into(), to)).collect();
        exits = search(body, funnel, choice, &cases, targets[0], origin);
    }
    for (to, phi, mut kept, value) in handed_on {
        kept.extend(exits.iter().filter(|exit| exit.0 == to).map(|&(_, from)| (from, value)));
        set_incoming(body, phi, kept);
    }
    for (from, to) in edges {
        body[from]
            .successors
            .iter_mut()
            .filter(|successor| **successor == to)
            .for_each(|successor| *successor = funnel);
    }
    funnel
}

/// Gives each loop a preheader that only jumps to it, one latch of its own, and a way to the exit.
pub(super) fn simplify_loops(body: &mut Body, exit: Block) {
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let loops = Loops::new(body, &cfg, &dominators);
    if loops.is_empty() {
        return;
    }
    let reaches_exit = blocks_that_reach(body, &cfg, exit);
    for current in loops.iter() {
        let header = loops.header(current);
        let edges = cfg.predecessors(header).iter().map(|&from| (from, header));
        let (back, entering): (Vec<_>, Vec<_>) = edges.partition(|&(from, _)| loops.contains(current, from));
        if !matches!(entering[..], [(from, _)] if body[from].successors.len() == 1) {
            funnel(body, &entering);
        }
        let is_endless = !reaches_exit[header.index()];
        if is_endless || !matches!(back[..], [(from, _)] if loops.of(from) == Some(current)) {
            let latch = funnel(body, &back);
            if is_endless {
                // Without this edge, which is never taken, the exit could come first and end lanes that are parked.
                let always = body.constant(Type::I1, 1);
                body.redefine(body.terminator(latch), Inst::new(Op::Branch, Type::VOID), &[always]);
                body[latch].successors.push(exit);
                for phi in body.phis(exit).to_vec() {
                    let undefined = body.undef(body.ty(phi));
                    let incoming = body.incoming(phi).chain([(latch, undefined)]).collect();
                    set_incoming(body, phi, incoming);
                }
            }
        }
    }
}
