//! Blocks, branches and phis: steers the wave as the [`Plan`](crate::structure::Plan) says.

use lanec_amd_isa::{Form, Op as Isa};
use lanec_ir::{EntityRef, Result, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use super::values::{Dword, Dwords, EXEC, ZERO};
use crate::mir::{self, Arg, Bank, Block, Exit, Flags, Opcode, Phi, Pseudo, Test};
use crate::structure::{Plan, Route, Targets};

/// The lanes that wait for the block at one position.
#[derive(Clone, Debug)]
struct Parked {
    target: u32,
    /// `None` if there are none on this path.
    lanes: Option<Dwords>,
    /// The mask already has every lane that is on its way there.
    is_complete: bool,
}

/// All that is waited for, by rising position.
#[derive(Clone, Debug, Default)]
struct Waiting(Vec<Parked>);

impl Waiting {
    fn entry(&mut self, target: u32) -> &mut Parked {
        let at = self.0.partition_point(|parked| parked.target < target);
        if self.0.get(at).is_none_or(|parked| parked.target != target) {
            self.0.insert(at, Parked { target, lanes: None, is_complete: false });
        }
        &mut self.0[at]
    }

    fn targets(&self) -> Targets {
        self.0.iter().map(|parked| parked.target).collect()
    }
}

/// What EXEC holds when the wave comes to a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Active {
    /// Lanes that are going there.
    Bound,
    Nobody,
    /// Lanes that have just been parked for another block.
    Strangers,
}

/// A linear edge into a block that has not been selected yet.
struct Arrival {
    from: Block,
    active: Active,
    waiting: Waiting,
}

/// The state of the walk over the blocks.
#[derive(Default)]
pub(super) struct Flow {
    /// By position.
    arrivals: Vec<Vec<Arrival>>,
    /// By position: the blocks on edges, which are laid out just before it.
    approaches: Vec<Vec<Block>>,
    /// For each loop that is being selected, the targets whose masks have phis in its header.
    carried: Vec<Targets>,
    /// Each phi operand, with its edge, in the order of the edges.
    operands: Vec<((u32, u32), Value, Value)>,
    layout: Vec<Block>,
}

fn arg(dword: Dword) -> Arg {
    if let Dword::Temp(temp) = dword { temp.into() } else { Arg::UNDEFINED }
}

impl Selector<'_> {
    /// Selects every block. The one at each position of the plan has that number until the last step.
    pub(super) fn blocks(&mut self) -> Result<()> {
        let (body, plan) = (self.body, self.plan);
        for &block in &plan.order {
            self.new_block(true, plan.loops.depth(block));
            for &phi in body.phis(block) {
                let edges = body
                    .incoming(phi)
                    .map(|(from, operand)| ((plan.position(from), plan.position(block)), phi, operand));
                self.flow.operands.extend(edges);
            }
        }
        self.flow.operands.sort_by_key(|&(edge, ..)| edge);
        self.flow.arrivals.resize_with(plan.order.len(), Vec::new);
        self.flow.approaches.resize_with(plan.order.len(), Vec::new);

        for (at, &block) in (0..).zip(&plan.order) {
            self.block = block;
            let waiting = self.enter(at);
            if at == 0 {
                self.start()?;
            }
            let (insts, terminator) = (&body[block].insts, body.terminator(block));
            for &value in &insts[body.phis(block).len()..insts.len() - 1] {
                self.origin = body.origin(value);
                self.instruction(value).map_err(|error| error.at(body.origin(value).offset))?;
            }
            self.origin = body.origin(terminator);
            self.leave(terminator, waiting).map_err(|error| error.at(body.origin(terminator).offset))?;
        }
        self.put_blocks_in_order();
        Ok(())
    }

    fn new_block(&mut self, is_logical: bool, loop_depth: u32) -> Block {
        self.mir.blocks.push(mir::BlockData { is_logical, loop_depth, ..Default::default() })
    }

    fn switch_to(&mut self, block: Block) {
        self.current = block;
        self.copies.clear();
        self.sums.clear();
    }

    fn jump(&mut self, from: Block, to: Block) {
        self.mir.blocks[from].exit = Exit::Jump(to);
        self.mir.blocks[to].linear_predecessors.push(from);
    }

    /// Goes on in a new block that follows this one.
    fn continue_in(&mut self, is_logical: bool) {
        let next = self.new_block(is_logical, self.mir.blocks[self.current].loop_depth);
        self.flow.layout.push(next);
        self.jump(self.current, next);
        self.switch_to(next);
    }

    /// Ends this block with a branch to two new ones, on the ways to two positions.
    fn branch(&mut self, test: Test, towards: [(u32, bool); 2]) -> [Block; 2] {
        let here = self.plan.position(self.block);
        let arms = towards.map(|(to, is_logical)| {
            let depth = self.plan.loops.depth(self.plan.order[to as usize]).min(self.plan.loops.depth(self.block));
            let arm = self.new_block(is_logical, depth);
            self.mir.blocks[arm].linear_predecessors.push(self.current);
            if to > here {
                self.flow.approaches[to as usize].push(arm)
            } else {
                self.flow.layout.push(arm)
            }
            arm
        });
        self.mir.blocks[self.current].exit = Exit::Branch(test, arms);
        arms
    }

    fn write_exec(&mut self, op: Isa, sources: &[&[Dword]]) {
        let (mut inst, [first, second]) = self.scalar_operands(op, sources);
        inst.flags = Flags::HAS_EFFECTS;
        self.push(inst, [&EXEC, &[], &first, &second, &[], &[]]);
    }

    fn no_lanes(&self) -> Dwords {
        Dwords::from_elem(ZERO, self.mask_dwords())
    }

    /// Gives a phi operand for a mask, at the end of a predecessor.
    fn mask_operand(&mut self, from: Block, lanes: Option<Dwords>) -> Dwords {
        lanes.unwrap_or_else(|| {
            let (here, none) = (std::mem::replace(&mut self.current, from), self.no_lanes());
            let zero = self.salu(self.for_masks(Isa::SMovB32, Isa::SMovB64), &[&none]);
            self.current = here;
            zero
        })
    }

    /// Joins the wave's ways into a block, and makes the masks of what is waited for agree.
    fn join(&mut self, at: u32, into: Block, arrivals: &mut [Arrival]) -> Waiting {
        arrivals.iter().for_each(|arrival| self.jump(arrival.from, into));
        let block = self.plan.order[at as usize];
        let headed = self.plan.loops.of(block).filter(|&of| self.plan.loops.header(of) == block);
        let (mut joined, mut carried) = (Waiting::default(), Targets::new());
        for &target in &self.plan.waiting[at as usize] {
            let incoming: Vec<Parked> =
                arrivals.iter_mut().map(|arrival| arrival.waiting.entry(target).clone()).collect();
            let is_complete = incoming.iter().all(|parked| parked.is_complete);
            let sources = self.plan.cfg.predecessors(self.plan.order[target as usize]);
            let grows =
                !is_complete && headed.is_some_and(|of| sources.iter().any(|&from| self.plan.loops.contains(of, from)));
            let mut lanes = incoming[0].lanes.clone();
            if grows || incoming.iter().any(|parked| parked.lanes != lanes) {
                let operands: Vec<Dwords> = arrivals
                    .iter()
                    .zip(incoming)
                    .map(|(arrival, parked)| self.mask_operand(arrival.from, parked.lanes))
                    .collect();
                let phis = (0..self.mask_dwords()).map(|dword| {
                    let result = self.temp(Bank::Scalar);
                    self.mir.blocks[into]
                        .phis
                        .push(Phi { result, operands: operands.iter().map(|mask| arg(mask[dword])).collect() });
                    Dword::Temp(result)
                });
                lanes = Some(phis.collect());
                carried.extend(grows.then_some(target));
            }
            joined.0.push(Parked { target, lanes, is_complete });
        }
        self.flow.carried.extend(headed.map(|_| carried));
        joined
    }

    /// Brings the wave to a block, with the lanes that are bound for it.
    fn enter(&mut self, at: u32) -> Waiting {
        let (own, mut arrivals) = (Block::from_u32(at), std::mem::take(&mut self.flow.arrivals[at as usize]));
        self.flow.layout.append(&mut self.flow.approaches[at as usize]);
        let waiting = if self.plan.is_awaited(self.block) {
            let gate = self.new_block(false, self.plan.loops.depth(self.block));
            self.flow.layout.push(gate);
            let mut waiting = self.join(at, gate, &mut arrivals);
            let Parked { lanes, is_complete, .. } = waiting.0.remove(0);
            let (lanes, none, copy) =
                (lanes.unwrap_or(self.no_lanes()), self.no_lanes(), self.for_masks(Isa::SMovB32, Isa::SMovB64));
            let keeps_active = !is_complete && arrivals.iter().any(|arrival| arrival.active == Active::Bound);
            for arrival in arrivals.iter().filter(|arrival| keeps_active && arrival.active == Active::Strangers) {
                self.switch_to(arrival.from);
                self.write_exec(copy, &[&none]);
            }
            self.switch_to(gate);
            match keeps_active {
                true => self.write_exec(self.for_masks(Isa::SOrB32, Isa::SOrB64), &[&EXEC, &lanes]),
                false => self.write_exec(copy, &[&lanes]),
            }
            // A complete mask was taken from active lanes, and with nothing else waited for, all lanes are here.
            if let Some(next) = waiting.0.first().map(|parked| parked.target).filter(|_| !is_complete) {
                let [entry, past] = self.branch(Test::WorthEntering, [(at, false), (next, false)]);
                self.arrive(next, past, Active::Nobody, waiting.clone());
                self.current = entry;
            }
            self.jump(self.current, own);
            waiting
        } else {
            self.join(at, own, &mut arrivals)
        };
        self.flow.layout.push(own);
        self.switch_to(own);

        let mut next = 0;
        for &phi in self.body.phis(self.block) {
            let count = self.phi_shape(phi).1;
            let dwords: Dwords =
                self.mir.blocks[own].phis[next..][..count].iter().map(|phi| Dword::Temp(phi.result)).collect();
            next += count;
            let is_widened = self.body.ty(phi) == Type::I1 && self.is_vector(dwords[0]);
            let dwords = if is_widened { self.mask_of_nonzero(dwords[0]) } else { dwords };
            self.define(phi, &dwords);
        }
        waiting
    }

    /// The bank of a phi and how many dwords it has. Where lanes come by different ways, a truth value is a word.
    fn phi_shape(&self, phi: Value) -> (Bank, usize) {
        let (ty, home) = (self.body.ty(phi), self.plan.homes[phi.index()]);
        match ty {
            Type::I1 if self.plan.is_awaited(home) => (Bank::Vector, 1),
            Type::I1 => (Bank::Scalar, self.mask_dwords()),
            _ if ty.is_float() || self.plan.is_divergent(phi) => (Bank::Vector, self.dword_count(ty)),
            _ => (Bank::Scalar, self.dword_count(ty)),
        }
    }

    /// Makes the logical edge from the current block to a position, with its phi operands.
    fn hand_over(&mut self, to: u32) {
        let (edge, target) = ((self.plan.position(self.block), to), Block::from_u32(to));
        let (first, mut next) = (self.flow.operands.partition_point(|entry| entry.0 < edge), 0);
        for index in first..self.flow.operands.partition_point(|entry| entry.0 <= edge) {
            let (_, phi, operand) = self.flow.operands[index];
            let (bank, mut dwords) = (self.phi_shape(phi).0, self.get(operand));
            if self.body.ty(phi) == Type::I1 && bank == Bank::Vector {
                dwords = Dwords::from_slice(&[self.one_where(&dwords)]);
            }
            for dword in dwords {
                // A register of its own can be given the phi's from the start.
                let operand = match (bank, dword) {
                    (Bank::Scalar, Dword::Constant(_)) => self.s(Isa::SMovB32, &[dword]),
                    (Bank::Scalar, _) => self.in_scalar(dword),
                    _ if self.is_vector(dword) => dword,
                    _ => self.copy_to_vector(dword),
                };
                if self.mir.blocks[target].logical_predecessors.is_empty() {
                    let result = self.temp(bank);
                    self.mir.blocks[target].phis.push(Phi { result, operands: SmallVec::new() });
                }
                self.mir.blocks[target].phis[next].operands.push(arg(operand));
                next += 1;
            }
        }
        self.link(self.current, target);
    }

    fn link(&mut self, from: Block, to: Block) {
        self.mir.blocks[from].logical_successors.push(to);
        self.mir.blocks[to].logical_predecessors.push(from);
    }

    fn arrive(&mut self, at: u32, from: Block, active: Active, mut waiting: Waiting) {
        if at > self.plan.position(self.block) {
            return self.flow.arrivals[at as usize].push(Arrival { from, active, waiting });
        }
        let header = Block::from_u32(at);
        self.jump(from, header);
        let carried = self.flow.carried.pop().unwrap_or_default();
        let operands: Dwords =
            carried.iter().flat_map(|&target| self.mask_operand(from, waiting.entry(target).lanes.take())).collect();
        let phis = self.mir.blocks[header].phis.iter_mut().filter(|phi| phi.operands.len() == 1);
        phis.zip(operands).for_each(|(phi, operand)| phi.operands.push(arg(operand)));
    }

    /// Adds the active lanes, or those of them that `filter` picks with its mask, to those that wait for a position.
    fn park(&mut self, waiting: &mut Waiting, target: u32, filter: Option<(Isa, &[Dword])>) {
        let parked = waiting.entry(target);
        if parked.is_complete {
            return;
        }
        let lanes = match filter {
            Some((op, mask)) => self.salu(op, &[&EXEC, mask]),
            None if parked.lanes.is_some() => Dwords::from_slice(&EXEC),
            None => self.salu(self.for_masks(Isa::SMovB32, Isa::SMovB64), &[&EXEC]),
        };
        parked.lanes = Some(match &parked.lanes {
            Some(before) => self.salu(self.for_masks(Isa::SOrB32, Isa::SOrB64), &[&lanes, before]),
            None => lanes,
        });
    }

    /// Sends all the active lanes from the current block, which is logical, to a position.
    fn go(&mut self, to: u32, mut waiting: Waiting) {
        self.hand_over(to);
        match Plan::route(&waiting.targets(), to) {
            Route::Direct if self.plan.is_awaited(self.plan.order[to as usize]) => {
                // What is done to EXEC on the way must come after this edge's copies.
                self.steer_towards(to);
                self.arrive(to, self.current, Active::Bound, waiting);
            }
            Route::Direct => self.arrive(to, self.current, Active::Bound, waiting),
            Route::After(first) => {
                self.steer_towards(first);
                self.park(&mut waiting, to, None);
                self.arrive(first, self.current, Active::Strangers, waiting);
            }
        }
    }

    /// Goes on in a block that only steers the wave, laid out straight after the current one.
    fn steer_towards(&mut self, at: u32) {
        let is_on_edge = self.flow.approaches[at as usize].iter().position(|&block| block == self.current);
        self.continue_in(false);
        if let Some(index) = is_on_edge {
            self.flow.layout.pop();
            self.flow.approaches[at as usize].insert(index + 1, self.current);
        }
    }

    /// Where the wave goes first, to take lanes to a position.
    fn heading(waiting: &Waiting, to: u32) -> u32 {
        if let Route::After(first) = Plan::route(&waiting.targets(), to) { first } else { to }
    }

    fn leave(&mut self, terminator: Value, mut waiting: Waiting) -> Result<()> {
        let (body, plan, block) = (self.body, self.plan, self.block);
        let targets: Targets = body[block].successors.iter().map(|&to| plan.position(to)).collect();
        let reunion = plan.reunion(body, block);
        match targets[..] {
            [] => return self.finish(terminator),
            [to] => {
                if let Some(reunion) = reunion {
                    self.park(&mut waiting, reunion, None);
                    waiting.entry(reunion).is_complete = true;
                }
                self.go(to, waiting);
            }
            [yes, no] if plan.ends_divergently(body, block) => {
                self.fork(body.arg(terminator, 0), [yes, no], reunion, waiting)
            }
            _ => {
                let (from, holds_when_set) = (self.current, self.set_scc(body.arg(terminator, 0)));
                let targets = if holds_when_set { [targets[0], targets[1]] } else { [targets[1], targets[0]] };
                let arms = self.branch(Test::Scc, targets.map(|to| (Self::heading(&waiting, to), true)));
                for (arm, to) in arms.into_iter().zip(targets) {
                    self.link(from, arm);
                    self.switch_to(arm);
                    self.go(to, waiting.clone());
                }
            }
        }
        Ok(())
    }

    /// A divergent branch: the lanes for the earlier target stay, and the others are parked.
    fn fork(&mut self, condition: Value, [yes, no]: [u32; 2], reunion: Option<u32>, mut waiting: Waiting) {
        let (mask, holds_when_set) = self.mask_and_sense(condition);
        let (near, far, stay_if_set) = (yes.min(no), yes.max(no), (yes < no) == holds_when_set);
        let mask = self.all_in_scalar(&mask);
        let from = self.current;
        self.hand_over(far);
        let mut fork = mir::Inst::new(Opcode::Pseudo(Pseudo::Fork), Form::Plain, self.origin);
        (fork.imm, fork.flags) = (u32::from(!stay_if_set), Flags::HAS_EFFECTS);
        self.push(fork, [&[], &[], &mask, &[], &[], &[]]);
        self.continue_in(false);

        let [and, and_not] = [(Isa::SAndB32, Isa::SAndB64), (Isa::SAndNot1B32, Isa::SAndNot1B64)]
            .map(|(short, long)| self.for_masks(short, long));
        let (staying, leaving) = if stay_if_set { (and, and_not) } else { (and_not, and) };
        let saves = reunion.filter(|&reunion| waiting.entry(reunion).lanes.is_none());
        if let Some(reunion) = reunion.filter(|_| saves.is_none()) {
            self.park(&mut waiting, reunion, None);
        }
        reunion.into_iter().for_each(|reunion| waiting.entry(reunion).is_complete = true);
        self.park(&mut waiting, far, Some((leaving, &mask)));
        if let Some(reunion) = saves {
            let op = match stay_if_set {
                true => self.for_masks(Isa::SAndSaveexecB32, Isa::SAndSaveexecB64),
                false => self.for_masks(Isa::SAndNot0SaveexecB32, Isa::SAndNot0SaveexecB64),
            };
            let prepared = self.scalar_operands(op, &[&mask]);
            waiting.entry(reunion).lanes = Some(self.push_scalar(prepared, Flags::HAS_EFFECTS));
        } else {
            self.write_exec(staying, &[&EXEC, &mask]);
        }

        let first = waiting.0[0].target;
        if near < first {
            let test = if near <= self.plan.position(self.block) { Test::AnyLane } else { Test::WorthEntering };
            let [entry, past] = self.branch(test, [(near, true), (first, false)]);
            self.arrive(first, past, Active::Nobody, waiting.clone());
            self.switch_to(entry);
        } else {
            self.continue_in(true);
        }
        self.link(from, self.current);
        self.mir.blocks[from].logical_successors.swap(0, 1);
        self.go(near, waiting);
    }

    fn put_blocks_in_order(&mut self) {
        let mut number = vec![Block::new(0); self.mir.blocks.len()];
        self.flow.layout.iter().enumerate().for_each(|(at, block)| number[block.index()] = Block::new(at));
        let renumber = |block: Block| number[block.index()];
        let mut blocks = std::mem::take(&mut self.mir.blocks);
        for &old in &self.flow.layout {
            let mut block = std::mem::take(&mut blocks[old]);
            for edges in
                [&mut block.linear_predecessors, &mut block.logical_predecessors, &mut block.logical_successors]
            {
                edges.iter_mut().for_each(|other| *other = renumber(*other));
            }
            block.exit = match block.exit {
                Exit::Stop => Exit::Stop,
                Exit::Jump(to) => Exit::Jump(renumber(to)),
                Exit::Branch(test, to) => Exit::Branch(test, to.map(renumber)),
            };
            self.mir.blocks.push(block);
        }
    }
}
