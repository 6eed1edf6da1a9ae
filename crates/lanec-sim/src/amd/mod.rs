//! Runs AMD code objects, a whole wave at a time.
//!
//! Each instruction is decoded once, into a `Step` that holds what it does and which registers it touches. Where hardware
//! would silently compute something else, this faults: see `docs/amd-simulation.md`.

mod access;
pub(crate) mod atomic;
mod counters;
pub(crate) mod cross_lane;
mod dispatch;
mod floating;
mod integer;
pub(crate) mod lane;
pub(crate) mod matrix;
mod plan;
mod scalar;
mod space;
mod step;
mod vector;
mod wave;

use std::cell::OnceCell;

use lanec_amd_isa::object::{CodeObject, ObjectError};
use lanec_amd_isa::{Isa, Op};

use self::dispatch::Dispatch;
use self::space::{IMAGE, Spaces};
use self::step::Step;
use self::wave::{State, Wave};
use crate::{Error, ErrorKind, Launch, Memory, Program, Result, Stats};

/// One register: a dword for each lane.
pub(crate) type Row = [u32; 64];

/// How long a wave runs before the next gets a turn. Short and odd at first, so that a missing barrier shows.
const FIRST_TURN: u64 = 61;
const LONGEST_TURN: u64 = 1 << 14;

/// A code object that is ready to run.
pub struct AmdProgram {
    object: CodeObject,
    /// Where the executable segment starts.
    text: u64,
    /// A cell for each dword of code, for wave32 and for wave64.
    steps: [Vec<OnceCell<Box<Step>>>; 2],
}

/// Reads a `.hsaco` file.
pub fn read_object(bytes: &[u8]) -> Result<CodeObject> {
    CodeObject::read(bytes).map_err(|error| match error {
        ObjectError::UnknownCpu(_) | ObjectError::Relocation(_) => {
            Error::new(ErrorKind::Unsupported, error.to_string())
        }
        _ => Error::input(error.to_string()),
    })
}

/// Names the code at `address` as `function+0x1c`.
pub(crate) fn place(object: &CodeObject, address: u64) -> String {
    match object.function_at(address) {
        Some(function) => format!("{}+{:#x}", function.name, address - function.address),
        None => format!("{address:#x}"),
    }
}

impl AmdProgram {
    pub fn new(object: CodeObject) -> Self {
        let text = object.segments.iter().find(|segment| segment.executable);
        let (text, dwords) = text.map_or((0, 0), |segment| (segment.address, segment.bytes.len() / 4));
        Self { object, text, steps: [(); 2].map(|()| std::iter::repeat_with(OnceCell::new).take(dwords).collect()) }
    }

    fn step(&self, isa: Isa, pc: u64) -> Result<&Step> {
        let address = pc.wrapping_sub(IMAGE);
        let index = address.wrapping_sub(self.text).rotate_right(2) as usize;
        let cell =
            self.steps[usize::from(isa.wave64)].get(index).ok_or_else(|| Error::fault("the wave has left the code"))?;
        if let Some(step) = cell.get() {
            return Ok(step);
        }
        let decoded = isa
            .decode(self.object.bytes_at(address))
            .map_err(|error| Error::unsupported(format!("this code: {error}")))?;
        let step = Step::new(isa, decoded)?;
        Ok(cell.get_or_init(|| Box::new(step)))
    }

    /// Runs a wave for up to `turn` instructions.
    fn run_wave(&self, wave: &mut Wave, spaces: &mut Spaces<'_>, turn: u64, counts: &mut [u64]) -> Result<()> {
        let end = wave.executed + turn;
        while wave.state == State::Running && wave.executed < end {
            let step = self.step(wave.isa, wave.pc)?;
            counts[step.decoded.inst.op as usize] += 1;
            wave.executed += 1;
            wave.pc = step.execute(wave, spaces)?;
        }
        Ok(())
    }

    fn run_block(
        &self,
        dispatch: &Dispatch<'_>,
        block: [u32; 3],
        spaces: &mut Spaces<'_>,
        counts: &mut [u64],
    ) -> Result<()> {
        let launch = dispatch.launch;
        let mut waves = dispatch.start_block(block, spaces);
        let mut turn = FIRST_TURN;
        while waves.iter().any(|wave| wave.state != State::Ended) {
            if waves.iter().all(|wave| wave.state != State::Running) {
                waves
                    .iter_mut()
                    .filter(|wave| wave.state == State::AtBarrier)
                    .for_each(|wave| wave.state = State::Running);
                turn = FIRST_TURN;
            }
            for wave in &mut waves {
                let mut outcome = self.run_wave(wave, spaces, turn, counts);
                if outcome.is_ok() && wave.executed > launch.step_limit {
                    outcome = Err(Error::endless(launch.step_limit));
                }
                outcome
                    .map_err(|error| error.at(self.describe(wave), block, launch.thread_id(wave.faulting_thread())))?;
            }
            turn = (2 * turn).min(LONGEST_TURN);
        }
        Ok(())
    }

    fn describe(&self, wave: &Wave) -> String {
        let address = wave.pc.wrapping_sub(IMAGE);
        match wave.isa.decode(self.object.bytes_at(address)) {
            Ok(decoded) => format!("`{}` ({})", wave.isa.display_decoded(&decoded), place(&self.object, address)),
            Err(_) => place(&self.object, address),
        }
    }
}

impl Program for AmdProgram {
    fn launch(&self, launch: &Launch, memory: &mut Memory) -> Result<Stats> {
        let missing = || Error::input(format!("the code object has no kernel `{}`", launch.kernel));
        let kernel = self.object.kernel(&launch.kernel).ok_or_else(missing)?;
        let dispatch = Dispatch::new(&self.object, kernel, launch)?;
        let mut spaces = Spaces::new(&self.object, memory)?;
        dispatch.map_arguments(&mut spaces)?;
        let mut counts = vec![0; Op::all().len()];
        for block in launch.block_ids() {
            self.run_block(&dispatch, block, &mut spaces, &mut counts)?;
        }
        spaces.publish_variables(&self.object);
        let mut stats = Stats::default();
        Op::all()
            .iter()
            .zip(counts)
            .for_each(|(op, count)| stats.add(op.spelling(self.object.target.cpu.generation), count));
        Ok(stats)
    }
}
