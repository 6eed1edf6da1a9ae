//! Runs one function many times, in the interpreter and as compiled code.
//!
//! The interpreter goes first. It makes up a value for each place in memory as it first loads from there, so values suit
//! their types, and the compiled code then starts from that memory.

use lanec_ir::{AddressSpace, Align, Function, Linkage, Type};
use rustc_hash::FxHashMap;

use super::Verdict;
use super::caller::{Entry, promoted, promoted_arguments};
use super::compare::{Difference, first_difference, is_informative, show};
use crate::interp::value::{Byte, Image, Scalar, checked_size, encode, image_bytes};
use crate::interp::{Flavour, Inputs, Interpreter, Shadow, Trial, passed_type};
use crate::random::scramble;
use crate::{Error, ErrorKind, Launch, Memory, Program, Result};

/// A function is done after this many trials that count, with this many threads among them.
const ENOUGH: (u32, u32) = (24, 1000);
/// For a kernel, and for a direct call, which has one thread and so needs more.
const MOST_ATTEMPTS: [u64; 2] = [400, 2000];
/// Work is counted in instructions interpreted and bytes accessed. Past the first limit three trials that count are
/// enough; past the second, any number is.
const WORK_LIMITS: [usize; 2] = [150_000, 3_000_000];
const WORK_PER_TRIAL: usize = 1_500_000;
const INTERPRETER_STEPS: u64 = 30_000;
/// One IR instruction may become a long loop.
const COMPILED_STEPS: u64 = 3_000_000;
const DYNAMIC_SHARED: u32 = 48 << 10;

const FLAVOURS: [Flavour; 5] = [Flavour::Wild, Flavour::Mixed, Flavour::Wild, Flavour::Tame, Flavour::Wild];
/// Whole waves, and ragged ones.
const THREAD_COUNTS: [u32; 4] = [64, 5, 33, 1];

/// The generic address in each argument that is a pointer.
type Pointers = Vec<Option<u64>>;

enum Outcome {
    Same,
    /// The trial proves nothing, for this reason.
    Dropped(String),
    Final(Verdict),
}

struct Subject<'a> {
    interpreter: &'a Interpreter<'a>,
    code: &'a dyn Program,
    name: &'a str,
    function: &'a Function<'a>,
    is_direct: bool,
    /// What earlier trials assumed of each made-up pointer. Some trials align it no further, to catch code that does.
    alignments: FxHashMap<u64, Align>,
    work: usize,
    /// Whether any trial has had an input other than a pointer.
    has_inputs: bool,
}

pub(super) fn verdict(interpreter: &Interpreter, code: &dyn Program, name: &str, seed: u64) -> Verdict {
    let attempt = || {
        let entry = Entry::of(interpreter, code, name)?;
        // Each function gets values of its own, so that a family of similar ones covers more.
        let seed = name.bytes().fold(seed, |seed, byte| scramble(seed) ^ u64::from(byte));
        let name = if let Entry::Caller(caller) = &entry { caller } else { name };
        let (function, is_direct) = (interpreter.function(name)?.1, matches!(entry, Entry::Direct));
        Subject {
            interpreter,
            code,
            name,
            function,
            is_direct,
            alignments: FxHashMap::default(),
            work: 0,
            has_inputs: false,
        }
        .run(seed)
    };
    attempt().unwrap_or_else(|error| Verdict::Skipped(first_line(&error)))
}

fn first_line(error: &Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

impl Subject<'_> {
    fn run(&mut self, seed: u64) -> Result<Verdict> {
        let (mut counted, mut threads_counted, mut most_threads, mut reason) = (0, 0, THREAD_COUNTS[0], String::new());
        for attempt in 0..MOST_ATTEMPTS[usize::from(self.is_direct)] {
            let block = self.block(THREAD_COUNTS[counted as usize % THREAD_COUNTS.len()].min(most_threads));
            match self.trial(scramble(seed) ^ attempt, attempt, block)? {
                Outcome::Final(verdict) => return Ok(verdict),
                Outcome::Same => {
                    (counted, threads_counted) = (counted + 1, threads_counted + block.iter().product::<u32>());
                    most_threads = (most_threads * 2).min(THREAD_COUNTS[0]);
                }
                // Fewer threads make fewer chances of undefined behaviour, and one thread makes no race.
                Outcome::Dropped(why) => (most_threads, reason) = (most_threads.div_ceil(4), why),
            }
            let enough = if self.has_inputs { ENOUGH } else { (THREAD_COUNTS.len() as u32, 0) };
            let is_enough = counted >= enough.0 && threads_counted >= enough.1;
            if is_enough || self.work > WORK_LIMITS[usize::from(counted < 3)] {
                break;
            }
        }
        Ok(if counted > 0 {
            Verdict::Same
        } else {
            Verdict::Skipped(format!("every trial was dropped, the last for {reason}"))
        })
    }

    /// The block nearest to `threads` that the function's launch bounds allow.
    fn block(&self, threads: u32) -> [u32; 3] {
        let numbers = |key: &str| -> Option<Vec<u32>> {
            self.function.attribute(key)?.split(',').map(|n| n.trim().parse().ok()).collect()
        };
        if let Some(required) = numbers("nvvm.reqntid").or_else(|| numbers("reqd_work_group_size")) {
            return [0, 1, 2].map(|axis| required.get(axis).map_or(1, |&size| size.min(Launch::MAX_THREADS_PER_BLOCK)));
        }
        let (least, most) = match (numbers("amdgpu-flat-work-group-size").as_deref(), numbers("nvvm.maxntid")) {
            _ if self.is_direct => (1, 1),
            (Some(&[least, most]), _) => (least, most),
            (_, Some(sizes)) => (1, sizes.into_iter().fold(1, u32::saturating_mul)),
            _ => (1, threads),
        };
        [threads.min(most).max(least).min(Launch::MAX_THREADS_PER_BLOCK), 1, 1]
    }

    /// The generic address of a pointer that was made up.
    fn generic(&self, memory: &Memory, ty: Type, pointer: u64) -> u64 {
        match ty.address_space() {
            AddressSpace::SHARED => memory.map().shared.start + pointer,
            AddressSpace::PRIVATE => memory.map().local.start + pointer,
            _ => pointer,
        }
    }

    fn arguments(&self, inputs: &mut Inputs, memory: &Memory, is_skewed: bool) -> Result<(Vec<Vec<u8>>, Pointers)> {
        let (types, mut arguments, mut pointers) = (&self.interpreter.module.types, Vec::new(), Vec::new());
        for param in &self.function.signature.params {
            let (ty, size) = (passed_type(param), checked_size(types.size(passed_type(param)))?);
            let mut scalars = inputs.value(types, ty);
            let mut pointer = (ty.is_pointer() && ty.is_scalar()).then(|| self.generic(memory, ty, scalars[0].low()));
            if let Some(assumed) =
                pointer.and_then(|middle| self.alignments.get(&middle)).filter(|_| is_skewed && size <= 8)
            {
                let skew = param.align.unwrap_or_default().max(*assumed).bytes();
                (scalars[0], pointer) = (Scalar::new(scalars[0].low() + skew), pointer.map(|middle| middle + skew));
            }
            let mut bytes = image_bytes(&encode(types, ty, &scalars));
            bytes.resize(size, 0);
            arguments.push(bytes);
            pointers.push(pointer);
        }
        Ok((arguments, pointers))
    }

    fn trial(&mut self, seed: u64, attempt: u64, block: [u32; 3]) -> Result<Outcome> {
        let module = &self.interpreter.module;
        let mut expected = Memory::open(self.interpreter.pointer_bits(), seed);
        let mut inputs = Inputs::new(seed, FLAVOURS[attempt as usize % FLAVOURS.len()], expected.map());
        let (arguments, pointers) = self.arguments(&mut inputs, &expected, attempt % 3 == 2)?;
        let has_dynamic =
            module.globals.values().any(|global| global.space == AddressSpace::SHARED && global.is_declaration());
        let dynamic_shared = if has_dynamic { DYNAMIC_SHARED } else { 0 };
        let mut launch =
            Launch { block, dynamic_shared, step_limit: INTERPRETER_STEPS, ..Launch::new(self.name, 1, arguments) };
        let (alignments, initial) = (std::mem::take(&mut self.alignments), expected.clone());
        let mut shadow = Shadow::new(Trial { inputs, initial, alignments, budget: WORK_PER_TRIAL, loaded: Vec::new() });
        let interpreted = self.interpreter.run(&launch, &mut expected, &mut shadow);
        let Some(mut trial) = shadow.trial.take() else { return Err(Error::input("the trial was lost")) };
        (self.alignments, self.work) =
            (std::mem::take(&mut trial.alignments), self.work + WORK_PER_TRIAL - trial.budget);
        self.has_inputs |= shadow.has_read_global || pointers.contains(&None);
        let returned = match interpreted {
            Err(error) if matches!(error.kind(), ErrorKind::Fault | ErrorKind::Endless) => {
                return Ok(Outcome::Dropped(first_line(&error)));
            }
            other => promoted(&module.types, &self.function.signature.result, other?.1),
        };
        let given = launch.arguments.clone();
        let mut found = trial.initial.clone();
        shadow.touched().for_each(|address| found.keep(address));
        launch.step_limit = COMPILED_STEPS + 16 * (WORK_PER_TRIAL - trial.budget) as u64;
        let compiled = if self.is_direct {
            launch.arguments = promoted_arguments(&module.types, self.function, &given);
            self.code.call(&launch, &mut found)
        } else {
            self.code.launch(&launch, &mut found).map(|_| Vec::new())
        };
        let record = Record { subject: self, trial: &trial, shadow: &shadow, arguments: &given, pointers: &pointers };
        Ok(match compiled {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Err(error),
            Err(error) => record.differs(&error.to_string(), 0),
            Ok(result) => record.compare(&returned, &result, &expected, &found)?,
        })
    }
}

/// What the interpreter did in a trial.
struct Record<'a> {
    subject: &'a Subject<'a>,
    trial: &'a Trial,
    shadow: &'a Shadow,
    arguments: &'a [Vec<u8>],
    pointers: &'a [Option<u64>],
}

impl Record<'_> {
    fn place(&self, address: u64) -> String {
        let offsets = (0..)
            .zip(self.pointers)
            .filter_map(|(index, pointer)| Some((index, address.wrapping_sub((*pointer)?) as i64)));
        match offsets
            .min_by_key(|(_, offset)| offset.unsigned_abs())
            .filter(|(_, offset)| offset.unsigned_abs() < 1 << 19)
        {
            Some((index, offset)) => format!("argument {index}{offset:+}"),
            None => format!("{address:#x}"),
        }
    }

    /// Says what went wrong, and what one thread was given.
    fn differs(&self, what: &str, thread: u32) -> Outcome {
        let (types, params) = (&self.subject.interpreter.module.types, &self.subject.function.signature.params);
        let passed = (0..).zip(params.iter().zip(self.arguments)).filter(|(index, _)| self.pointers[*index].is_none());
        let passed = passed
            .map(|(index, (param, bytes))| format!("\n  argument {index}: {}", show(types, passed_type(param), bytes)));
        let loaded = self.trial.loaded.iter().filter(|load| load.0 == thread).take(8);
        let loaded = loaded.map(|(_, at, ty, bytes)| {
            format!("\n  thread {thread} loads from {}: {}", self.place(*at), show(types, *ty, bytes))
        });
        Outcome::Final(Verdict::Differs(passed.chain(loaded).fold(what.to_owned(), |text, line| text + &line)))
    }

    fn compare(&self, returned: &Image, result: &[u8], expected: &Memory, found: &Memory) -> Result<Outcome> {
        if let Some(Difference { start, found, expected, .. }) = first_difference(returned, result) {
            return Ok(self.differs(&format!("byte {start} of the result: {found}, expected {expected}"), 0));
        }
        let written = self.shadow.written();
        let cells: Vec<(u64, Byte)> = written.iter().map(|(&address, &byte)| (address, byte)).collect();
        let (mut has_output, mut is_informed) = (!returned.is_empty(), is_informative(returned));
        for run in cells.chunk_by(|a, b| a.0.wrapping_add(1) == b.0) {
            let (start, image): (u64, Vec<Byte>) = (run[0].0, run.iter().map(|&(_, byte)| byte).collect());
            let Some((address, variable)) = self.counterpart(start, expected, found) else { continue };
            let mut bytes = vec![0; run.len()];
            found.read(address, &mut bytes)?;
            (has_output, is_informed) = (true, is_informed || is_informative(&image));
            if let Some(Difference { start: offset, byte, found, expected }) = first_difference(&image, &bytes) {
                let at = start + offset as u64;
                let place = variable.map_or_else(|| self.place(at), |(name, base)| format!("@{name}+{}", at - base));
                let thread = self.shadow.writer(start + byte as u64).unwrap_or(0);
                return Ok(self.differs(&format!("memory at {place} holds {found}, expected {expected}"), thread));
            }
        }
        for address in found.written().into_iter().filter(|address| !written.contains_key(address)) {
            if found.load(address, 1)? != expected.load(address, 1)? {
                return Ok(self.differs(&format!("memory at {} is written, and should not be", self.place(address)), 0));
            }
        }
        Ok(if has_output && !is_informed {
            Outcome::Dropped("results that are all poison or undefined".to_owned())
        } else {
            Outcome::Same
        })
    }

    /// Where the compiled code keeps what the interpreter has at `address`; for a variable, also its name and start.
    /// A compiler may do as it likes with variables that only its module can see.
    fn counterpart<'m>(
        &self,
        address: u64,
        expected: &'m Memory,
        found: &Memory,
    ) -> Option<(u64, Option<(&'m str, u64)>)> {
        let Some((index, within)) = expected.find(address, 1) else { return Some((address, None)) };
        let (ours, module) = (&expected.allocations()[index], &self.subject.interpreter.module);
        module.find(&ours.name).filter(|&id| module.globals[id].linkage != Linkage::Internal)?;
        let theirs = found.allocations().iter().find(|allocation| allocation.name == ours.name)?;
        Some((theirs.address + within.start as u64, Some((&ours.name, ours.address))))
    }
}
