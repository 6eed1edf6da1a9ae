//! Starts the threads of a kernel, or one call of a device function.

use std::rc::Rc;

use lanec_ir::{AddressSpace, Function, GlobalId, Module, Op, Param, ParamFlags, Type, Vendor};
use rustc_hash::FxHashMap;

use super::plan::{Layout, Plan};
use super::shadow::Shadow;
use super::thread::{Context, Thread};
use super::value::{Doubt, Image, Scalar, Scalars, checked_size, decode, encode, exact_image};
use crate::block::{self, Offers, Pause, Threads};
use crate::ptx::Identity;
use crate::{Error, Launch, Memory, Program, Result, Stats};

/// A module that can run.
pub struct Interpreter<'a> {
    pub(crate) module: Module<'a>,
    /// The text that the module was read from, for quoting in faults.
    source: &'a [u8],
    cpu: String,
}

/// Everything that the threads of a launch share.
pub(super) struct World<'a> {
    pub module: &'a Module<'a>,
    pub cpu: &'a str,
    pub launch: &'a Launch,
    pub layout: Layout,
    pub memory: &'a mut Memory,
    pub shared: Vec<u8>,
    pub shadow: &'a mut Shadow,
    pub wave_size: u32,
    /// The addresses of AMD's dispatch packet and hidden arguments.
    pub hidden: [u64; 2],
    pub counts: [u64; Op::Result as usize],
    plans: FxHashMap<GlobalId, Rc<Plan<'a>>>,
}

impl<'a> World<'a> {
    pub fn is_check(&self) -> bool {
        self.shadow.trial.is_some()
    }

    pub fn plan(&mut self, id: GlobalId) -> Result<Rc<Plan<'a>>> {
        if !self.plans.contains_key(&id) {
            self.plans.insert(id, Rc::new(Plan::new(self.module, id, &self.layout, self.is_check())?));
        }
        Ok(self.plans[&id].clone())
    }
}

struct Block<'w, 'a> {
    world: &'w mut World<'a>,
    source: &'a [u8],
    id: [u32; 3],
    threads: Vec<Thread<'a>>,
}

impl<'a> Block<'_, 'a> {
    fn context(&mut self, index: usize) -> Context<'_, 'a> {
        let who = Identity { launch: self.world.launch, block: self.id, index: index as u32 };
        Context { world: self.world, thread: &mut self.threads[index], who }
    }
}

impl Threads for Block<'_, '_> {
    fn resume(&mut self, index: usize, offers: Option<&Offers>) -> Result<Pause> {
        self.context(index).run(offers)
    }

    fn blame(&self, index: usize, error: Error) -> Error {
        let Some(frame) = self.threads[index].frames.last() else { return error };
        let (body, value) = (frame.plan.body, frame.instruction());
        let (before, rest) = self.source.split_at_checked(body.origin(value).offset as usize).unwrap_or_default();
        let text = String::from_utf8_lossy(rest.split(|&byte| byte == b'\n').next().unwrap_or(rest));
        let place = match before.iter().filter(|&&byte| byte == b'\n').count() {
            0 => format!("`{}` in `{}`", body.op(value).name(), frame.plan.name),
            lines => format!("`{:.200}`, line {} in `{}`", text.trim(), lines + 1, frame.plan.name),
        };
        error.at(place, self.id, self.world.launch.thread_id(index as u32))
    }

    fn synchronised(&mut self) {
        self.world.shadow.epoch += 1;
    }
}

/// The type whose bytes a launch passes for a parameter.
pub(crate) fn passed_type(param: &Param) -> Type {
    if param.flags.intersects(ParamFlags::BY_VALUE | ParamFlags::BY_REFERENCE) { param.pointee } else { param.ty }
}

impl<'a> Interpreter<'a> {
    /// `cpu` decides the size of a wave and what `__nvvm_reflect` answers.
    pub fn new(module: Module<'a>, source: &'a [u8], cpu: &str) -> Self {
        Self { module, source, cpu: cpu.to_owned() }
    }

    pub(crate) fn function(&self, name: &str) -> Result<(GlobalId, &Function<'a>)> {
        let found = self.module.find(name).and_then(|id| Some((id, self.module.function(id)?)));
        found
            .filter(|(_, function)| function.body.is_some())
            .ok_or_else(|| Error::input(format!("the code has no function named `{name}`")))
    }

    fn wave_size(&self, function: &Function) -> u32 {
        let features = function.attribute("target-features").unwrap_or("");
        let is_wide = features.contains("+wavefrontsize64")
            || !(self.cpu.starts_with("gfx1") || features.contains("+wavefrontsize32"));
        if self.module.types.layout().vendor() == Vendor::Amd && is_wide { 64 } else { 32 }
    }

    /// Runs a kernel or a device function. Gives what the first thread returned.
    pub(crate) fn run(&self, launch: &Launch, memory: &mut Memory, shadow: &mut Shadow) -> Result<(Stats, Image)> {
        let (module, types) = (&self.module, &self.module.types);
        let (id, function) = self.function(&launch.kernel)?;
        let params = &function.signature.params;
        let sizes =
            params.iter().map(|param| checked_size(types.size(passed_type(param)))).collect::<Result<Vec<_>>>()?;
        let arguments = launch.arguments_for(&sizes)?;
        let layout = Layout::new(module, launch, memory, shadow)?;
        let hidden = match types.layout().vendor() {
            Vendor::Amd => super::amd::hidden_arguments(launch, layout.shared_size, memory, shadow),
            Vendor::Nvidia => [0; 2],
        };
        let mut values = Vec::new();
        for (param, bytes) in params.iter().zip(arguments) {
            // Entering the function copies a `byval` argument from here to the stack.
            values.push(match passed_type(param) == param.ty {
                true => decode(types, param.ty, &exact_image(bytes)),
                false => {
                    let address = memory.allocate_aligned(".argument", bytes.to_vec(), !function.is_kernel(), 4096);
                    Scalars::from_elem(Scalar::new(address).doubting(Doubt::Address), 1)
                }
            });
        }
        let mut world = World {
            module,
            cpu: &self.cpu,
            launch,
            layout,
            memory,
            shared: Vec::new(),
            shadow,
            wave_size: self.wave_size(function),
            hidden,
            counts: [0; _],
            plans: FxHashMap::default(),
        };
        let (count, mut result) = (launch.threads_per_block() as usize, Scalars::new());
        for block_id in launch.block_ids() {
            world.shared = block::shared_memory(world.layout.shared_size)?;
            world.shadow.forget(crate::memory::Location::Shared(0), 0, world.layout.shared_size);
            let (threads, wave_size) = ((0..count).map(|_| Thread::new(launch)).collect(), world.wave_size as usize);
            let mut block = Block { world: &mut world, source: self.source, id: block_id, threads };
            for index in 0..count {
                block.context(index).enter(id, values.clone(), &[], Some(AddressSpace::GLOBAL))?;
            }
            block::run(&mut block, count, wave_size)?;
            result = std::mem::take(&mut block.threads[0].result);
        }
        let mut stats = Stats::default();
        (0..).zip(world.counts).for_each(|(op, count)| stats.add(Op::from_imm(op).name(), count));
        Ok((stats, encode(types, function.signature.result.ty, &result)))
    }
}

impl Program for Interpreter<'_> {
    fn launch(&self, launch: &Launch, memory: &mut Memory) -> Result<Stats> {
        if !self.function(&launch.kernel)?.1.is_kernel() {
            return Err(Error::input(format!("`{}` is not a kernel", launch.kernel)));
        }
        Ok(self.run(launch, memory, &mut Shadow::default())?.0)
    }

    fn pointer_bits(&self) -> u32 {
        self.module.types.layout().pointer_bits(AddressSpace::GENERIC)
    }
}
