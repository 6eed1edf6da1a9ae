//! One thread's control flow: branches, phis and calls.

use std::ops::Range;
use std::rc::Rc;

use lanec_ir::{
    AddressSpace, Align, Block, EntityRef, GlobalId, Op, Param, ParamFlags, SignatureId, Type, Value, Vendor, low_mask,
};
use smallvec::SmallVec;

use super::launch::{World, passed_type};
use super::nvidia::PtxRun;
use super::plan::Plan;
use super::value::{Bits, Byte, Doubt, Image, Scalar, Scalars, checked_size, encode};
use crate::block::{Offers, Party, Pause, Stack};
use crate::ptx::{Identity, ThreadState};
use crate::{Error, Launch, Result};

const CALL_DEPTH_LIMIT: usize = 10_000;

pub(super) struct Frame<'a> {
    pub plan: Rc<Plan<'a>>,
    values: Vec<Scalars>,
    block: Block,
    position: usize,
    /// How often each loop has gone round since it was entered, by its header.
    trips: Vec<u32>,
    /// The top of the stack before the call.
    top: u64,
    /// The generic address of a variadic function's further arguments.
    pub further_arguments: u64,
}

impl Frame<'_> {
    pub fn instruction(&self) -> Value {
        self.plan.body[self.block].insts[self.position]
    }

    fn get(&self, value: Value) -> &Scalars {
        if self.plan.body.op(value).is_constant() {
            &self.plan.constants[value.index()]
        } else {
            &self.values[value.index()]
        }
    }

    fn jump(&mut self, target: Block) {
        let (body, order, from) = (self.plan.body, &self.plan.order, self.block);
        let incoming = |&phi: &Value| {
            body.incoming(phi).find(|&(block, _)| block == from).map(|(_, value)| self.get(value).clone())
        };
        let chosen: SmallVec<[_; 8]> = body.phis(target).iter().map(incoming).collect();
        for (phi, scalars) in body.phis(target).iter().zip(chosen) {
            self.values[phi.index()] = scalars.unwrap_or_default();
        }
        let trips = &mut self.trips[target.index()];
        *trips = if order[target.index()] <= order[from.index()] { trips.wrapping_add(1) } else { 0 };
        (self.block, self.position) = (target, body.phis(target).len());
    }

    /// Numbers that order this point among all others in a run of the function.
    fn progress(&self) -> impl Iterator<Item = u32> {
        let (loops, order) = (&self.plan.loops, &self.plan.order);
        let nest: SmallVec<[_; 4]> =
            std::iter::successors(loops.of(self.block), |&inner| loops.parent(inner)).collect();
        let headers = nest.into_iter().rev().map(|around| loops.header(around).index());
        headers
            .flat_map(|header| [order[header], self.trips[header]])
            .chain([order[self.block.index()], self.position as u32])
    }
}

pub(super) struct Thread<'a> {
    pub frames: Vec<Frame<'a>>,
    pub stack: Stack,
    /// The live variables on the stack.
    pub objects: Vec<Range<u64>>,
    pub state: ThreadState,
    /// Inline PTX that has paused.
    pub ptx: Option<PtxRun>,
    pub carry: bool,
    pub result: Scalars,
}

impl Thread<'_> {
    pub fn new(launch: &Launch) -> Self {
        let (frames, stack, objects, result) = Default::default();
        Self { frames, stack, objects, state: ThreadState::new(launch), ptx: None, carry: false, result }
    }
}

/// What an instruction came to.
pub(super) enum Step {
    Done(Scalars),
    /// Done, but others should get a turn.
    Yield(Scalars),
    /// The instruction runs again when the thread resumes.
    Pause(Pause),
}

impl From<Scalar> for Step {
    fn from(scalar: Scalar) -> Self {
        Self::Done(Scalars::from_elem(scalar, 1))
    }
}

/// An instruction about to run.
pub(super) struct Site<'s, 'a> {
    pub plan: &'s Plan<'a>,
    pub value: Value,
    pub inst: lanec_ir::Inst,
    pub args: &'s [Scalars],
    /// The answer to the meeting that it paused for.
    pub offers: Option<&'s Offers>,
}

impl Site<'_, '_> {
    pub fn arg_type(&self, position: usize) -> Type {
        self.plan.body.ty(self.plan.body.arg(self.value, position))
    }
}

/// A thread, with all that it can reach.
pub(super) struct Context<'c, 'a> {
    pub world: &'c mut World<'a>,
    pub thread: &'c mut Thread<'a>,
    pub who: Identity<'a>,
}

pub(super) fn undefined(what: impl std::fmt::Display) -> Error {
    Error::fault(format!("undefined behaviour: {what}"))
}

impl<'a> Context<'_, 'a> {
    /// The bits of a scalar that steers execution. A check also gives up on one that is in any doubt.
    pub fn settled(&self, scalar: &Scalar, role: &str) -> Result<u64> {
        match scalar.doubt {
            Doubt::Poison => Err(undefined(format_args!("{role} is poison"))),
            doubt if doubt.is_settled() || !self.world.is_check() => Ok(scalar.low()),
            _ => Err(Error::fault(format!("{role} is undefined or approximate"))),
        }
    }

    /// The lanes that are at this instruction in the same trip of every loop.
    pub fn converged(&self) -> Party {
        Party::Converged(self.thread.frames.iter().flat_map(Frame::progress).collect())
    }

    pub fn run(&mut self, mut offers: Option<&Offers>) -> Result<Pause> {
        while let Some(frame) = self.thread.frames.last_mut() {
            let (plan, value) = (frame.plan.clone(), frame.instruction());
            let inst = plan.body[value];
            self.thread.state.fuel =
                self.thread.state.fuel.checked_sub(1).ok_or_else(|| Error::endless(self.who.launch.step_limit))?;
            self.world.shadow.spend(1)?;
            if let Some(count) = self.world.counts.get_mut(inst.op as usize) {
                *count += u64::from(offers.is_none());
            }
            let args: SmallVec<[Scalars; 3]> =
                plan.body.args(value).iter().map(|&arg| frame.get(arg).clone()).collect();
            let successors = &plan.body[frame.block].successors;
            let site = Site { plan: &plan, value, inst, args: &args, offers: offers.take() };
            match inst.op {
                Op::Jump => frame.jump(successors[0]),
                Op::Branch | Op::Switch => {
                    let condition = self.settled(&args[0][0], "a branch's condition")?;
                    let case =
                        args.iter().skip(1).position(|case| case[0].bits == args[0][0].bits).map_or(0, |case| case + 1);
                    let target = successors[if inst.op == Op::Branch { usize::from(condition == 0) } else { case }];
                    self.thread.frames.last_mut().into_iter().for_each(|frame| frame.jump(target));
                }
                Op::Return => {
                    let mut result = args.into_iter().next().unwrap_or_default();
                    self.require_defined(&plan.function.signature.result, &result)?;
                    let top = self.thread.frames.pop().map_or(0, |frame| frame.top);
                    self.release_stack(top);
                    let asked = self.thread.frames.last().map(|caller| caller.plan.body.ty(caller.instruction()));
                    if let Some(narrower) = asked.filter(|&ty| ty != plan.function.signature.result.ty) {
                        result[0].bits = Bits::Narrow(result[0].low() & low_mask(narrower.element_bits()));
                    }
                    self.finish(result);
                }
                Op::Unreachable => return Err(undefined("`unreachable` is reached")),
                Op::Call => self.call(&site)?,
                _ => match self.execute(&site)? {
                    Step::Done(result) => self.finish(result),
                    Step::Yield(result) => {
                        self.finish(result);
                        return Ok(Pause::Yield);
                    }
                    Step::Pause(pause) => return Ok(pause),
                },
            }
        }
        Ok(Pause::Exit)
    }

    /// Gives the present instruction its value, and moves on.
    fn finish(&mut self, result: Scalars) {
        let Some(frame) = self.thread.frames.last_mut() else { return self.thread.result = result };
        let value = frame.instruction();
        frame.values[value.index()] = result;
        frame.position += 1;
    }

    fn require_defined(&self, param: &Param, scalars: &[Scalar]) -> Result<()> {
        if param.flags.contains(ParamFlags::NO_UNDEF) && Doubt::of(scalars) == Doubt::Poison {
            return Err(undefined("a `noundef` value is poison"));
        }
        Ok(())
    }

    fn call(&mut self, site: &Site) -> Result<()> {
        let (module, address) = (self.world.module, self.settled(&site.args[0][0], "a callee")?);
        let callee = self.world.layout.function_at(address).and_then(|id| Some((id, module.function(id)?)));
        let (id, function) =
            callee.ok_or_else(|| undefined(format_args!("a call to {address:#x}, where there is no function")))?;
        if function.body.is_none() && module.globals[id].name == "__nvvm_reflect" {
            let answer = self.reflect(&site.args[1..], site.arg_type(site.args.len() - 1))?;
            self.finish(Scalars::from_elem(answer, 1));
            return Ok(());
        }
        self.world.plan(id)?;
        let (passed, wanted) = (&module.signatures[SignatureId::from_u32(site.inst.imm)], &function.signature);
        let fixed = passed.fixed_params.map_or(passed.params.len(), |count| count as usize);
        let types = |params: &'a [Param]| params.iter().map(|param| param.ty);
        // Triton declares some library functions with too narrow a result. Both ABIs give it the low bits.
        let is_small = |ty: Type| ty.is_int() && ty.is_scalar() && ty.element_bits() <= 64;
        let (asked, given) = (passed.result.ty, wanted.result.ty);
        let is_cut = is_small(asked) && is_small(given) && asked.element_bits() < given.element_bits();
        if !types(&passed.params[..fixed]).eq(types(&wanted.params))
            || !(asked == given || is_cut)
            || function.is_kernel()
        {
            return Err(undefined(format_args!("the call does not match the type of `{}`", module.globals[id].name)));
        }
        self.enter(id, site.args[1..].to_vec(), &passed.params[fixed..], None)
    }

    /// `further` describes the variadic arguments. With `by_value_space`, `byval` arguments point into that space.
    pub fn enter(
        &mut self,
        id: GlobalId,
        mut arguments: Vec<Scalars>,
        further: &[Param],
        by_value_space: Option<AddressSpace>,
    ) -> Result<()> {
        if self.thread.frames.len() >= CALL_DEPTH_LIMIT {
            return Err(Error::fault(format!("stack overflow: calls are nested {CALL_DEPTH_LIMIT} deep")));
        }
        let (plan, top, types) = (self.world.plan(id)?, self.thread.stack.top(), &self.world.module.types);
        let params = &plan.function.signature.params;
        let further_arguments = self.pack_further_arguments(further, &arguments.split_off(params.len()))?;
        for (param, argument) in params.iter().zip(&mut arguments) {
            self.require_defined(param, argument)?;
            if param.is_by_value() {
                let (space, size) = (param.ty.address_space(), types.size(param.pointee));
                // A caller promises the alignment of what it passes; the host lays a kernel's arguments out itself.
                let promised = param.align.filter(|_| by_value_space.is_none()).unwrap_or(Align::ONE);
                let image = self.read(&argument[0], by_value_space.unwrap_or(space), checked_size(size)?, promised)?;
                argument[0] =
                    self.allocate(size, types.align(param.pointee).max(param.align.unwrap_or_default()), space)?;
                self.write(&argument[0], space, &image, Align::ONE)?;
            }
        }
        let mut values = vec![Scalars::new(); plan.body.value_count()];
        for &parameter in &plan.parameters {
            values[parameter.index()] = arguments[plan.body.payload(parameter) as usize].clone();
        }
        let trips = vec![0; plan.body.block_count()];
        self.thread.frames.push(Frame {
            plan,
            values,
            block: Block::ENTRY,
            position: 0,
            trips,
            top,
            further_arguments,
        });
        Ok(())
    }

    /// Where a variadic argument of this type goes, at or after `offset`.
    pub fn variadic_slot(&self, offset: u64, ty: Type) -> u64 {
        let types = &self.world.module.types;
        (if types.layout().vendor() == Vendor::Amd { Align::at_least(4) } else { types.align(ty) }).round_up(offset)
    }

    fn pack_further_arguments(&mut self, params: &[Param], arguments: &[Scalars]) -> Result<u64> {
        if params.is_empty() {
            return Ok(0);
        }
        let (types, mut image) = (&self.world.module.types, Image::new());
        for (param, argument) in params.iter().zip(arguments) {
            let ty = passed_type(param);
            let start = self.variadic_slot(image.len() as u64, ty) as usize;
            image.resize(start, Byte::UNKNOWN);
            image.extend(match param.is_by_value() {
                true => self.read(&argument[0], param.ty.address_space(), checked_size(types.size(ty))?, Align::ONE)?,
                false => encode(types, ty, argument),
            });
            image.resize(start + types.size(ty) as usize, Byte::UNKNOWN);
        }
        let buffer = self.allocate(image.len() as u64, Align::at_least(256), AddressSpace::GENERIC)?;
        self.write(&buffer, AddressSpace::GENERIC, &image, Align::ONE)?;
        Ok(buffer.low())
    }
}
