//! What the runtime and the hardware set up before a wave's first instruction.

use lanec_amd_isa::Isa;
use lanec_amd_isa::object::{CodeObject, Descriptor, DescriptorField as Field, Kernel};

use super::space::{IMAGE, KERNARG, PACKET, QUEUE, SCRATCH, Spaces};
use super::wave::{Limits, Mode, Wave};
use crate::random::{garbage, scramble};
use crate::{Error, Launch, Result};

/// What the runtime adds to the scratch of a kernel whose stack depth is unknown.
const DYNAMIC_STACK_BYTES: u64 = 16 << 10;
/// Firmware that preloads arguments skips the code that would load them.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;
const MAX_KERNARG_BYTES: u64 = 1 << 20;

pub(super) struct Dispatch<'a> {
    pub launch: &'a Launch,
    object: &'a CodeObject,
    kernel: &'a Kernel,
    descriptor: &'a Descriptor,
    isa: Isa,
    limits: Limits,
    lds_bytes: u64,
}

impl<'a> Dispatch<'a> {
    pub fn new(object: &'a CodeObject, kernel: &'a Kernel, launch: &'a Launch) -> Result<Self> {
        let (cpu, descriptor, isa) = (object.target.cpu, &kernel.descriptor, object.isa(kernel));
        let lds_bytes = descriptor.get(Field::LDS_BYTES) + u64::from(launch.dynamic_shared);
        if lds_bytes > cpu.lds_bytes.into() {
            return Err(Error::fault(format!(
                "the launch needs {lds_bytes} bytes of LDS; {} has {}",
                cpu.name, cpu.lds_bytes
            )));
        }
        let (threads, most) = (launch.threads_per_block(), kernel.metadata.max_workgroup_size);
        if threads > most {
            return Err(Error::input(format!(
                "`{}` takes blocks of at most {most} threads, not {threads}",
                launch.kernel
            )));
        }
        let (vgprs, agprs) = descriptor.vector_registers(isa);

        let reserved = object.target.special_sgprs(false, false);
        let stack = if descriptor.has(Field::DYNAMIC_STACK) { DYNAMIC_STACK_BYTES } else { 0 };
        let scratch_bytes =
            if descriptor.has(Field::SCRATCH) { descriptor.get(Field::SCRATCH_BYTES) + stack } else { 0 };
        let limits = Limits { registers: [descriptor.scalar_registers(isa) - reserved, vgprs, agprs], scratch_bytes };
        Ok(Self { launch, object, kernel, descriptor, isa, limits, lds_bytes })
    }

    /// Lays out the kernel arguments and the dispatch packet.
    pub fn map_arguments(&self, spaces: &mut Spaces<'_>) -> Result<()> {
        let (launch, declared) = (self.launch, &self.kernel.metadata.arguments);
        let size = u64::from(self.kernel.metadata.kernarg_bytes);
        if size > MAX_KERNARG_BYTES {
            return Err(Error::unsupported(format!("{size} bytes of kernel arguments")));
        }
        let sizes: Vec<_> =
            declared.iter().filter(|argument| !argument.is_hidden()).map(|argument| argument.size as usize).collect();
        let mut given = launch.arguments_for(&sizes)?.into_iter();
        let mut kernarg = garbage(KERNARG, size.next_multiple_of(16) as usize);
        for argument in declared {
            let hidden = argument.kind.strip_prefix("hidden_").map(|name| self.hidden_argument(name).to_le_bytes());
            let value = hidden.as_ref().map_or_else(|| given.next().unwrap_or_default(), |value| &value[..]);
            let place = kernarg.get_mut(argument.offset as usize..argument.offset as usize + argument.size as usize);
            let place =
                place.ok_or_else(|| Error::input("the metadata puts an argument beyond the argument segment"))?;
            place.iter_mut().zip(value).for_each(|(byte, &value)| *byte = value);
        }
        spaces.map(KERNARG, "kernel arguments", kernarg);

        let mut packet = [2, self.dimensions()].map(u16::to_le_bytes).concat();
        packet.extend(launch.block.iter().chain(&[0]).flat_map(|&size| (size as u16).to_le_bytes()));
        packet.extend((0..3).flat_map(|axis| launch.grid[axis].wrapping_mul(launch.block[axis]).to_le_bytes()));
        packet.extend([self.limits.scratch_bytes, self.lds_bytes].iter().flat_map(|&size| (size as u32).to_le_bytes()));
        packet.extend([0, KERNARG, 0, 0].iter().flat_map(|word| word.to_le_bytes()));
        spaces.map(PACKET, "dispatch packet", packet);
        Ok(())
    }

    fn dimensions(&self) -> u16 {
        (1..3).rfind(|&axis| self.launch.grid[axis] > 1 || self.launch.block[axis] > 1).unwrap_or(0) as u16 + 1
    }

    /// The services that this has no model of (hostcall, the heap, printf) get a null pointer.
    fn hidden_argument(&self, name: &str) -> u64 {
        let along = |prefix, sizes: [u32; 3]| {
            Some(sizes[["x", "y", "z"].iter().position(|&axis| name.strip_prefix(prefix) == Some(axis))?])
        };
        match name {
            "grid_dims" => self.dimensions().into(),
            "dynamic_lds_size" => self.launch.dynamic_shared.into(),
            "queue_ptr" => QUEUE,
            _ => {
                along("block_count_", self.launch.grid).or(along("group_size_", self.launch.block)).unwrap_or(0).into()
            }
        }
    }

    /// Fills LDS with garbage and makes the block's waves.
    pub fn start_block(&self, block: [u32; 3], spaces: &mut Spaces<'_>) -> Vec<Wave> {
        let seed = block.iter().fold(0, |seed, &id| scramble(seed ^ u64::from(id)));
        spaces.lds = garbage(seed, self.lds_bytes as usize);
        let waves = self.launch.threads_per_block().div_ceil(self.isa.lanes() as u32);
        (0..waves).map(|index| self.start_wave(block, index, waves, seed.wrapping_add(index.into()), spaces)).collect()
    }

    fn start_wave(&self, block: [u32; 3], index: u32, waves: u32, seed: u64, spaces: &Spaces<'_>) -> Wave {
        let (descriptor, cpu, lanes) = (self.descriptor, self.object.target.cpu, self.isa.lanes() as u32);
        let mode = descriptor.get(Field::FLOAT_MODE)
            | descriptor.get(Field::DX10_CLAMP) << 8
            | descriptor.get(Field::IEEE_MODE) << 9;
        let mut wave = Wave::new(self.isa, self.limits, Mode(mode as u32), index * lanes, seed);
        let preloads = cpu.kernarg_preload && descriptor.has(Field::PRELOAD_LENGTH);
        wave.pc = IMAGE.wrapping_add(self.kernel.entry).wrapping_add(if preloads { PRELOAD_PROLOGUE_BYTES } else { 0 });
        let active = lanes.min(self.launch.threads_per_block() - wave.first_thread);
        wave.set_exec(u64::MAX >> (64 - active));

        let mut sgprs = self.user_sgprs(spaces);
        sgprs.resize(descriptor.get(Field::USER_SGPRS) as usize, 0);
        sgprs.extend(
            (0..3).filter(|axis| descriptor.get(Field::WORKGROUP_IDS) >> axis & 1 == 1).map(|axis| block[axis]),
        );
        if descriptor.has(Field::WORKGROUP_INFO) {
            sgprs.push(u32::from(index == 0) << 31 | waves);
        }
        if cpu.architected_scratch {
            wave.set_flat_scratch(wave.scratch_base());
        } else if descriptor.has(Field::SCRATCH) {
            sgprs.push((wave.scratch_base() - SCRATCH) as u32);
        }
        wave.scalars[..sgprs.len()].copy_from_slice(&sgprs);

        let axes = (descriptor.get(Field::WORKITEM_IDS) as usize + 1).min(3);
        for lane in 0..active {
            let id = &self.launch.thread_id(wave.first_thread + lane)[..axes];
            if cpu.packed_workitem_ids {
                wave.vectors[0][lane as usize] = id.iter().rev().fold(0, |packed, id| packed << 10 | id);
            } else {
                wave.vectors.iter_mut().zip(id).for_each(|(row, &id)| row[lane as usize] = id);
            }
        }
        wave
    }

    fn user_sgprs(&self, spaces: &Spaces<'_>) -> Vec<u32> {
        let descriptor = self.descriptor;
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        // Swizzled, with the lane as the index, and as many lanes to a row as the wave has.
        let resource = [
            SCRATCH as u32,
            (SCRATCH >> 32) as u32 | 1 << 31,
            u32::MAX,
            1 << 23 | (2 + u32::from(self.isa.wave64)) << 21,
        ];
        let offered = [
            (Field::SCRATCH_RESOURCE, resource.to_vec()),
            (Field::DISPATCH_POINTER, pair(PACKET)),
            (Field::QUEUE_POINTER, pair(QUEUE)),
            (Field::KERNARG_POINTER, pair(KERNARG)),
            (Field::DISPATCH_ID, pair(0)),
            (Field::FLAT_SCRATCH_INIT, pair(SCRATCH)),
            (Field::SCRATCH_SIZE, vec![self.limits.scratch_bytes as u32]),
        ];
        let mut sgprs: Vec<_> =
            offered.into_iter().filter(|(field, _)| descriptor.has(*field)).flat_map(|(_, value)| value).collect();
        let first = descriptor.get(Field::PRELOAD_OFFSET);
        sgprs.extend((first..first + descriptor.get(Field::PRELOAD_LENGTH)).map(|dword| {
            let mut bytes = [0; 4];
            spaces
                .read_global(KERNARG + 4 * dword, &mut bytes)
                .map_or(scramble(dword) as u32, |()| u32::from_le_bytes(bytes))
        }));
        sgprs
    }
}
