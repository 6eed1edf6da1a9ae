//! What every engine takes and gives.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Error, Memory, Result};

/// Loaded code that can run.
pub trait Program {
    /// Runs one kernel to its end. The code's own variables are allocated in `memory` under their names.
    fn launch(&self, launch: &Launch, memory: &mut Memory) -> Result<Stats>;

    /// Calls a device function on one thread, and gives the bytes of its result. Arguments and the result are as the
    /// target's ABI passes them. Only code for which [`can_call`](Self::can_call) holds has to implement this.
    fn call(&self, _launch: &Launch, _memory: &mut Memory) -> Result<Vec<u8>> {
        Err(Error::unsupported("a call from outside to a device function"))
    }

    fn can_call(&self, _function: &str) -> bool {
        false
    }

    /// The width of a generic pointer.
    fn pointer_bits(&self) -> u32 {
        64
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads in a block along each axis.
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    /// Each argument as memory would hold it: an address for a buffer, the contents for a by-value struct.
    pub arguments: Vec<Vec<u8>>,
    /// The instructions that one thread (on AMD, one wave) may execute before the kernel counts as endless.
    pub step_limit: u64,
}

impl Launch {
    pub const DEFAULT_STEP_LIMIT: u64 = 5_000_000;
    pub const MAX_THREADS_PER_BLOCK: u32 = 1024;

    /// One block of `threads` threads.
    pub fn new(kernel: &str, threads: u32, arguments: Vec<Vec<u8>>) -> Self {
        Self {
            kernel: kernel.to_owned(),
            grid: [1; 3],
            block: [threads, 1, 1],
            dynamic_shared: 0,
            arguments,
            step_limit: Self::DEFAULT_STEP_LIMIT,
        }
    }

    pub fn threads_per_block(&self) -> u32 {
        self.block.iter().fold(1, |product, &size| product.saturating_mul(size))
    }

    /// Every block's id, x fastest.
    pub fn block_ids(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let [width, height, depth] = self.grid;
        (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
    }

    /// The id of a block's `index`th thread, x fastest.
    pub fn thread_id(&self, index: u32) -> [u32; 3] {
        let [width, height, _] = self.block;
        [index % width, index / width % height, index / width / height]
    }

    /// Checks the launch against a kernel whose parameters have these sizes, and gives the argument for each.
    /// Empty arguments and parameters take no part: compilers differ on whether to declare them.
    pub fn arguments_for(&self, sizes: &[usize]) -> Result<Vec<&[u8]>> {
        if self.grid.contains(&0) || !(1..=Self::MAX_THREADS_PER_BLOCK).contains(&self.threads_per_block()) {
            return Err(Error::input(format!("no GPU launches a grid of {:?} blocks of {:?}", self.grid, self.block)));
        }
        let mut given = self.arguments.iter().enumerate().filter(|(_, bytes)| !bytes.is_empty());
        let (wanted_count, given_count) = (sizes.iter().filter(|&&size| size > 0).count(), given.clone().count());
        if wanted_count != given_count {
            return Err(Error::input(format!("`{}` takes {wanted_count} arguments, not {given_count}", self.kernel)));
        }
        let argument = |&size: &usize| match (size > 0).then(|| given.next()).flatten() {
            None => Ok(&[][..]),
            Some((_, bytes)) if bytes.len() == size => Ok(&bytes[..]),
            Some((index, bytes)) => Err(Error::input(format!(
                "argument {index} of `{}` takes {size} bytes, not {}",
                self.kernel,
                bytes.len()
            ))),
        };
        sizes.iter().map(argument).collect()
    }
}

/// Instructions executed, by kind: counted per thread for IR and PTX, and per wave for AMD.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub by_kind: BTreeMap<String, u64>,
    /// On a real GPU, which counts nothing: the median time of a launch.
    pub time: Option<std::time::Duration>,
}

impl Stats {
    /// Meant for folding an engine's own counters once a launch has ended, not for calling at each step.
    pub fn add(&mut self, kind: &str, count: u64) {
        if count > 0 {
            *self.by_kind.entry(kind.to_owned()).or_default() += count;
        }
    }

    pub fn total(&self) -> u64 {
        self.by_kind.values().sum()
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kinds: Vec<_> = self.by_kind.iter().collect();
        kinds.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        kinds.iter().try_for_each(|(kind, count)| writeln!(f, "{count:>12}  {kind}"))?;
        write!(f, "{:>12}  instructions", self.total())
    }
}
