//! Launches: lays out a module's variables, and gives each thread a call stack.

use super::code::{Control, Derived, Function, Module, Symbol};
use super::execute::{Access, Activation, Host, Identity, KERNEL_PARAMETERS, Stop, ThreadState, Windows};
use super::types::Space;
use crate::block::{self, Offers, Pause, Reach, Stack, Threads};
use crate::memory::Location;
use crate::{Error, Launch, Memory, Program, Result, Stats};

/// Function addresses are tokens that count up from here; nothing can be read at them.
const FIRST_FUNCTION: u64 = 0x0300_0000;
const CALL_DEPTH_LIMIT: usize = 10_000;

/// Where everything lies during one launch.
struct Layout {
    windows: Windows,
    /// Each variable's address in its own state space.
    addresses: Vec<u64>,
    shared_size: u64,
}

impl Layout {
    fn new(module: &Module, launch: &Launch, memory: &mut Memory) -> Self {
        // No variable has the null address.
        let (mut shared_size, mut constant_size) = (0u64, 16u64);
        let mut addresses = Vec::new();
        for variable in &module.variables {
            let end = if variable.space == Space::Shared { &mut shared_size } else { &mut constant_size };
            addresses.push(if variable.space == Space::Global {
                memory.allocate_aligned(&variable.name, vec![0; variable.size as usize], true, variable.align)
            } else {
                *end = end.next_multiple_of(variable.align) + variable.size;
                *end - variable.size
            });
        }
        // The swizzles of `wgmma` repeat every 1,024 bytes, and code counts on dynamic shared memory starting one.
        let dynamic = shared_size.next_multiple_of(1024);
        for (variable, address) in module.variables.iter().zip(&mut addresses) {
            if variable.space == Space::Shared && variable.size == 0 {
                (*address, shared_size) = (dynamic, dynamic + u64::from(launch.dynamic_shared));
            }
        }
        let mut windows = Windows::new(memory, module.address_bits);
        let bank = memory.allocate_aligned(".const", vec![0; constant_size as usize], false, 4096);
        windows.constant = bank..bank + constant_size;
        let layout = Self { windows, addresses, shared_size };
        layout.initialise(module, memory);
        layout
    }

    fn initialise(&self, module: &Module, memory: &mut Memory) {
        for (variable, &address) in module.variables.iter().zip(&self.addresses) {
            let (allocation, offset) = match variable.space {
                Space::Global => (address, 0),
                Space::Const => (self.windows.constant.start, address as usize),
                _ => continue,
            };
            let Some(bytes) = memory.contents_mut(allocation).map(|bytes| &mut bytes[offset..]) else { continue };
            bytes[..variable.initial.len()].copy_from_slice(&variable.initial);
            for relocation in &variable.relocations {
                let mut value = self.address(relocation.symbol);
                if let (Symbol::Variable(index), true) = (relocation.symbol, relocation.generic) {
                    value = self.windows.generic(module.variables[index as usize].space, value);
                }
                let value = u128::from(value.wrapping_add(relocation.addend) >> relocation.shift);
                bytes[relocation.offset..][..relocation.size].copy_from_slice(&value.to_le_bytes()[..relocation.size]);
            }
        }
    }

    fn address(&self, symbol: Symbol) -> u64 {
        match symbol {
            Symbol::Variable(index) => self.addresses[index as usize],
            Symbol::Function(index) => FIRST_FUNCTION + 16 * u64::from(index),
        }
    }
}

struct Thread<'a> {
    /// Each activation, with the top of the stack before it.
    frames: Vec<(Activation<'a>, u64)>,
    stack: Stack,
    state: ThreadState,
}

impl<'a> Thread<'a> {
    /// A callee works directly on the `.param` variables of its caller, whose addresses are `parameters`.
    fn enter(&mut self, function: &'a Function, parameters: &[u64], who: Identity, layout: &Layout) -> Result<()> {
        if self.frames.len() >= CALL_DEPTH_LIMIT {
            return Err(Error::fault(format!("stack overflow: calls are nested {CALL_DEPTH_LIMIT} deep")));
        }
        let top = self.stack.top();
        let frame = self.stack.push(function.frame_size, function.frame_align)?;
        let mut registers = function.registers.clone();
        for &(slot, base, addend) in &function.derived {
            registers[slot as usize] = addend.wrapping_add(match base {
                Derived::Special(special) => who.special(special),
                Derived::Symbol(symbol) => layout.address(symbol),
                Derived::Frame => frame,
                Derived::Parameter(index) => parameters.get(index as usize).copied().unwrap_or(0),
            });
        }
        self.frames.push((Activation { function, registers, position: 0 }, top));
        Ok(())
    }
}

struct Block<'a> {
    module: &'a Module,
    launch: &'a Launch,
    layout: &'a Layout,
    id: [u32; 3],
    memory: &'a mut Memory,
    shared: Vec<u8>,
    threads: Vec<Thread<'a>>,
    counts: &'a mut [u64],
}

struct Direct<'a>(Reach<'a>, &'a Windows);

impl Host for Direct<'_> {
    fn windows(&self) -> &Windows {
        self.1
    }

    fn read(&mut self, location: Location, out: &mut [u8], _: Access) -> Result<()> {
        self.0.read(location, out)
    }

    fn write(&mut self, location: Location, bytes: &[u8], _: Access) -> Result<()> {
        self.0.write(location, bytes)
    }
}

impl Threads for Block<'_> {
    fn resume(&mut self, index: usize, mut offers: Option<&Offers>) -> Result<Pause> {
        let who = Identity { launch: self.launch, block: self.id, index: index as u32 };
        let thread = &mut self.threads[index];
        while let Some((frame, top)) = thread.frames.last_mut() {
            let reach = Reach { global: self.memory, shared: &mut self.shared, stack: &mut thread.stack };
            let host = &mut Direct(reach, &self.layout.windows);
            let control = match frame.run(who, &mut thread.state, host, offers.take(), self.counts)? {
                Stop::Pause(pause) => return Ok(pause),
                Stop::Control(control) => control,
            };
            let registers = &mut frame.registers;
            match *control {
                Control::Exit => break,
                Control::Return => {
                    thread.stack.pop_to(*top);
                    thread.frames.pop();
                }
                Control::Call { callee, ref parameters, results } => {
                    let callee = self.module.callee(registers[callee as usize], parameters, results)?;
                    let addresses: Vec<u64> = parameters.iter().map(|&(slot, _)| registers[slot as usize]).collect();
                    thread.enter(callee, &addresses, who, self.layout)?;
                    continue;
                }
                Control::Alloca { output, size, align } => {
                    registers[output as usize] = thread.stack.push(registers[size as usize], align)?;
                }
                Control::StackSave(output) => registers[output as usize] = thread.stack.top(),
                Control::StackRestore(input) => thread.stack.pop_to(registers[input as usize]),
            }
            if let Some((frame, _)) = thread.frames.last_mut() {
                frame.position += 1;
            }
        }
        Ok(Pause::Exit)
    }

    fn blame(&self, index: usize, error: Error) -> Error {
        let Some((frame, _)) = self.threads[index].frames.last() else { return error };
        let (before, rest) = self
            .module
            .source
            .split_at_checked(frame.function.code[frame.position].offset as usize)
            .unwrap_or_default();
        let text = rest.split(';').next().unwrap_or(rest).split_whitespace().collect::<Vec<_>>().join(" ");
        let place = format!("`{text:.200}`, line {} in `{}`", before.matches('\n').count() + 1, frame.function.name);
        error.at(place, self.id, self.launch.thread_id(index as u32))
    }
}

/// Whether PTX can spell a name as it is.
pub(crate) fn is_identifier(name: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
    name.starts_with(is_letter) && name != "_" && name.chars().all(|c| is_letter(c) || c.is_ascii_digit() || c == '$')
}

impl Module {
    fn definition(&self, name: &str) -> Option<&Function> {
        let Some(&Symbol::Function(index)) = self.names.get(name) else { return self.respelled(name) };
        Some(&self.functions[index as usize]).filter(|function| function.is_defined)
    }

    /// Compilers change the characters that PTX does not allow, each in its own way. The letters and digits remain.
    fn respelled(&self, name: &str) -> Option<&Function> {
        let letters = |name: &str| name.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
        let mut alike =
            self.functions.iter().filter(|function| function.is_defined && letters(&function.name) == letters(name));
        alike.next().filter(|_| !is_identifier(name) && alike.next().is_none())
    }

    fn callee(&self, address: u64, passed: &[(u32, u64)], results: usize) -> Result<&Function> {
        let offset = address.wrapping_sub(FIRST_FUNCTION);
        let declared = self.functions.get((offset / 16) as usize).filter(|_| offset.is_multiple_of(16));
        let declared =
            declared.ok_or_else(|| Error::fault(format!("call to {address:#x}, where there is no function")))?;
        let name = &declared.name;
        let callee = Some(declared).filter(|function| function.is_defined).or_else(|| self.definition(name));
        let callee = callee.ok_or_else(|| match name.as_str() {
            "__assertfail" => Error::fault("an assertion failed"),
            _ => Error::unsupported(format_args!("a call to `{name}`, which has no body")),
        })?;
        // The open-ended array of a variadic function takes any size, and may be left out.
        let fixed = callee.parameters.iter().take_while(|parameter| parameter.size != 0).count();
        let sizes_agree =
            callee.parameters[..fixed].iter().zip(passed).all(|(parameter, &(_, size))| parameter.size == size);
        if results != callee.results || !(fixed..=callee.parameters.len()).contains(&passed.len()) || !sizes_agree {
            return Err(Error::fault(format!("the call does not match the parameters of `{name}`")));
        }
        Ok(callee)
    }

    fn entry(&self, launch: &Launch, is_kernel: bool) -> Result<&Function> {
        let found = self.definition(&launch.kernel).filter(|function| function.is_kernel == is_kernel);
        let what = if is_kernel { "kernel" } else { "device function" };
        let function = found.ok_or_else(|| match &launch.kernel {
            name if is_identifier(name) => Error::input(format!("the code has no {what} named `{name}`")),
            name => Error::unsupported(format_args!("`{name}`, whose name in PTX cannot be worked out")),
        })?;
        if function.required_block.is_some_and(|required| required != launch.block)
            || function.max_threads.is_some_and(|limit| limit < launch.threads_per_block().into())
        {
            return Err(Error::input(format!(
                "the launch bounds of `{}` refuse a block of {:?}",
                function.name, launch.block
            )));
        }
        Ok(function)
    }

    /// Runs a grid whose parameters are laid out one after another, and gives the first thread's results.
    fn run(&self, function: &Function, launch: &Launch, memory: &mut Memory) -> Result<(Stats, Vec<u8>)> {
        let (results, inputs) = function.parameters.split_at(function.results);
        let sizes: Vec<usize> = inputs.iter().map(|parameter| parameter.size as usize).collect();
        let blank: Vec<_> = results.iter().map(|result| crate::random::garbage(0, result.size as usize)).collect();
        let (mut packed, mut offsets) = (Vec::new(), Vec::new());
        for (parameter, bytes) in
            function.parameters.iter().zip(blank.iter().map(|bytes| &bytes[..]).chain(launch.arguments_for(&sizes)?))
        {
            packed.resize(packed.len().next_multiple_of(parameter.align as usize), 0xA5);
            offsets.push(packed.len() as u64);
            packed.extend(bytes);
        }
        let mut layout = Layout::new(self, launch, memory);
        let start = memory.allocate_aligned(".param", packed.clone(), false, 4096);
        layout.windows.parameters = start..start + packed.len() as u64;
        let mut counts = vec![0; self.kinds.len()];
        let mut returned = blank.concat();
        for id in launch.block_ids() {
            let shared = block::shared_memory(layout.shared_size)?;
            let mut block = Block {
                module: self,
                launch,
                layout: &layout,
                id,
                memory,
                shared,
                threads: Vec::new(),
                counts: &mut counts,
            };
            let mut base = KERNEL_PARAMETERS;
            for index in 0..launch.threads_per_block() {
                let mut thread =
                    Thread { frames: Vec::new(), stack: Stack::default(), state: ThreadState::new(launch) };
                if !function.is_kernel {
                    base = thread.stack.push(packed.len() as u64, 256)?;
                    Reach { global: block.memory, shared: &mut [], stack: &mut thread.stack }
                        .write(Location::Local(base), &packed)?;
                }
                let addresses: Vec<u64> = offsets.iter().map(|offset| base + offset).collect();
                thread.enter(function, &addresses, Identity { launch, block: id, index }, &layout)?;
                block.threads.push(thread);
            }
            block::run(&mut block, launch.threads_per_block() as usize, 32)?;
            if !returned.is_empty() {
                let stack = &mut block.threads[0].stack;
                Reach { global: block.memory, shared: &mut [], stack }.read(Location::Local(base), &mut returned)?;
            }
        }
        let mut stats = Stats::default();
        self.kinds.iter().zip(counts).for_each(|(kind, count)| stats.add(kind, count));
        Ok((stats, returned))
    }
}

impl Program for Module {
    fn launch(&self, launch: &Launch, memory: &mut Memory) -> Result<Stats> {
        Ok(self.run(self.entry(launch, true)?, launch, memory)?.0)
    }

    fn call(&self, launch: &Launch, memory: &mut Memory) -> Result<Vec<u8>> {
        Ok(self.run(self.entry(launch, false)?, launch, memory)?.1)
    }

    fn can_call(&self, function: &str) -> bool {
        self.definition(function).is_some_and(|function| !function.is_kernel)
    }

    fn pointer_bits(&self) -> u32 {
        self.address_bits
    }
}
