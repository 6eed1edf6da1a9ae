//! Runs PTX on a real NVIDIA GPU.
//!
//! The memory behind each pointer argument is copied to the GPU, and the argument changed to point there. Pointers held
//! in memory are not followed.

mod driver;

use std::ops::Range;
use std::time::Duration;

use crate::{Error, Launch, Memory, Program, Result, Stats};

/// A case is timed this many times after its first run, each from fresh inputs.
const TIMED_RUNS: usize = 9;
/// The most memory that is copied for one pointer that a check made up.
const SPAN_LIMIT: u64 = 1 << 26;
/// What the driver's allocations are aligned to.
const ALIGN: u64 = 256;

trait Device {
    fn allocate(&self, size: usize) -> Result<u64>;
    fn free(&self, address: u64);
    fn upload(&self, address: u64, bytes: &[u8]) -> Result<()>;
    fn download(&self, address: u64, bytes: &mut [u8]) -> Result<()>;
    /// Runs a kernel to its end, and gives the time that it took.
    fn launch(&self, launch: &Launch) -> Result<Duration>;
}

/// PTX, loaded on the first GPU.
pub struct Gpu(Box<dyn Device>);

/// Memory that has a copy on the GPU.
struct Mirror<'a> {
    device: &'a dyn Device,
    host: Range<u64>,
    address: u64,
    before: Vec<u8>,
}

impl Drop for Mirror<'_> {
    fn drop(&mut self) {
        self.device.free(self.address);
    }
}

fn pointer(argument: &[u8]) -> Option<u64> {
    argument.try_into().ok().map(u64::from_le_bytes)
}

/// The parts of memory that a launch can reach.
fn spans(launch: &Launch, memory: &Memory) -> Result<Vec<Range<u64>>> {
    let mut spans: Vec<Range<u64>> = Vec::new();
    let pointers = launch.arguments.iter().filter_map(|argument| pointer(argument));
    spans.extend(
        pointers
            .filter(|address| memory.is_open() && memory.map().open.contains(address))
            .map(|at| at / ALIGN * ALIGN..at + 1),
    );
    for line in memory.lines() {
        let span =
            spans.iter_mut().find(|span| span.start.abs_diff(line.start).max(span.end.abs_diff(line.end)) < SPAN_LIMIT);
        let span = span.ok_or_else(|| Error::unsupported("on a GPU an access far from every pointer argument"))?;
        *span = span.start.min(line.start / ALIGN * ALIGN)..span.end.max(line.end);
    }
    spans.extend(memory.allocations().iter().map(|buffer| buffer.address..buffer.address + buffer.bytes.len() as u64));
    Ok(spans)
}

impl Gpu {
    pub fn load(ptx: &str) -> Result<Self> {
        Ok(Self(Box::new(driver::Driver::load(ptx)?)))
    }
}

impl Program for Gpu {
    fn launch(&self, launch: &Launch, memory: &mut Memory) -> Result<Stats> {
        let (device, mut mirrors, mut launch) = (&*self.0, Vec::new(), launch.clone());
        for host in spans(&launch, memory)? {
            let mut before = vec![0; (host.end - host.start) as usize];
            memory.read(host.start, &mut before)?;
            mirrors.push(Mirror { device, host, address: device.allocate(before.len().max(1))?, before });
        }
        for argument in &mut launch.arguments {
            let Some(at) = pointer(argument) else { continue };
            if let Some(mirror) = mirrors.iter().find(|mirror| (mirror.host.start..=mirror.host.end).contains(&at)) {
                *argument = (mirror.address + (at - mirror.host.start)).to_le_bytes().to_vec();
            }
        }
        let run = || {
            mirrors.iter().try_for_each(|mirror| device.upload(mirror.address, &mirror.before))?;
            device.launch(&launch)
        };
        run()?;
        for mirror in &mirrors {
            let mut after = mirror.before.clone();
            device.download(mirror.address, &mut after)?;
            let mut changed = mirror.host.clone().zip(after).zip(&mirror.before).filter(|&((_, new), &old)| new != old);
            changed.try_for_each(|((address, byte), _)| memory.write(address, &[byte]))?;
        }
        let mut times =
            (0..if memory.is_open() { 0 } else { TIMED_RUNS }).map(|_| run()).collect::<Result<Vec<_>>>()?;
        times.sort();
        Ok(Stats { time: times.get(TIMED_RUNS / 2).copied(), ..Stats::default() })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::ptx;

    /// The PTX simulator in the driver's place. It has only what was allocated, and at other addresses.
    struct Simulated(ptx::Module, RefCell<Memory>);

    impl Device for Simulated {
        fn allocate(&self, size: usize) -> Result<u64> {
            Ok(self.1.borrow_mut().allocate("device", vec![0; size], true))
        }

        fn free(&self, _: u64) {}

        fn upload(&self, address: u64, bytes: &[u8]) -> Result<()> {
            self.1.borrow_mut().write(address, bytes)
        }

        fn download(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
            self.1.borrow().read(address, bytes)
        }

        fn launch(&self, launch: &Launch) -> Result<Duration> {
            self.0.launch(launch, &mut self.1.borrow_mut()).map(|_| Duration::from_micros(7))
        }
    }

    fn increment(memory: &mut Memory, address: u64) -> Stats {
        let text = ".version 7.0 .target sm_80 .address_size 64 .entry k(.param .u64 p) { .reg .b64 a;
            ld.param.u64 a, [p]; red.global.add.u32 [a+4], 1; }";
        let mut device = Memory::bounded(64);
        device.allocate("taken", vec![0], true);
        let gpu = Gpu(Box::new(Simulated(ptx::Module::parse(text).unwrap(), RefCell::new(device))));
        gpu.launch(&Launch::new("k", 3, vec![address.to_le_bytes().to_vec()]), memory).unwrap()
    }

    #[test]
    fn a_case_gets_the_result_of_one_run_and_a_time() {
        let mut memory = Memory::bounded(64);
        let address = memory.allocate("x", vec![1, 0, 0, 0, 2, 0, 0, 0], true);
        assert_eq!(increment(&mut memory, address).time, Some(Duration::from_micros(7)));
        assert_eq!(memory.load(address, 8).unwrap(), 5 << 32 | 1);
    }

    #[test]
    fn a_check_gets_the_memory_around_a_made_up_pointer() {
        let mut memory = Memory::open(64, 0);
        let address = memory.map().open.start + 1020;
        memory.preset(address + 4, &[9, 0, 0, 0]).unwrap();
        increment(&mut memory, address);
        assert_eq!((memory.load(address + 4, 4).unwrap(), memory.written()), (12, vec![address + 4]));
    }
}
