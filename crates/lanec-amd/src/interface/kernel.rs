//! How a kernel is started: the registers that its descriptor asks for, and what its metadata says.

use lanec_amd_isa::object::{Descriptor, DescriptorField as Field, KernelMetadata};
use lanec_amd_isa::{Generation, Operand};
use lanec_ir::*;

use super::Inputs;
use super::arguments::Arguments;
use super::attributes::{denormal_mode, number, switch};
use super::occupancy::largest_group;
use crate::select::Machine;

const MOST_USER_SGPRS: u64 = 16;

pub(crate) struct Kernel {
    pub arguments: Arguments,
    /// All but the resources, which are not known yet.
    pub descriptor: Descriptor,
    /// The first SGPR of the preloaded arguments.
    pub preloaded: Operand,
    /// The SGPR of each work-group id that is asked for.
    pub group_ids: [Option<Operand>; 3],
    /// Where the wave's offset in scratch arrives if the kernel has any, and the hardware does not add that itself.
    pub wave_offset: Operand,
}

fn required_size(function: &Function) -> Option<[u32; 3]> {
    let [x, y, z] = [0, 1, 2].map(|axis| number(function, "reqd_work_group_size", axis));
    Some([x?, y?, z?])
}

/// The first numbers of a note.
fn numbers<const N: usize>(notes: &Notes, name: &str) -> Option<[u32; N]> {
    notes.get(name)?.iter().take(N).filter_map(|number| number.parse().ok()).collect::<Vec<_>>().try_into().ok()
}

/// The two bits of a denormal mode: whether subnormal operands are kept, and whether subnormal results are.
fn denormal_bits([flushes_results, flushes_operands]: [bool; 2]) -> u64 {
    u64::from(!flushes_operands) | u64::from(!flushes_results) << 1
}

impl Kernel {
    /// As with LLVM, a kernel gets every input that its attributes do not rule out, whether it is `needed` or not.
    pub(super) fn new(module: &Module, function: &Function, machine: Machine, needed: Inputs) -> Result<Self> {
        let (Machine { cpu, isa, .. }, inputs) = (machine, Inputs::allowed_for(function) | needed | Inputs::GROUP_X);
        let arguments = Arguments::new(&module.types, function, inputs.contains(Inputs::HIDDEN_ARGUMENTS))?;
        let has_item = |axis: &usize| {
            inputs.contains(Inputs::ITEMS[*axis]) && required_size(function).is_none_or(|size| size[*axis] != 1)
        };
        let stated = super::float_denormal_mode(function);
        let single = if machine.flushes || stated == [true; 2] { [machine.flushes; 2] } else { stated };
        let mut descriptor = Descriptor::new(isa);
        for (field, is_set) in [
            (Field::SCRATCH_RESOURCE, !cpu.architected_scratch),
            (Field::DISPATCH_POINTER, inputs.contains(Inputs::DISPATCH)),
            (Field::QUEUE_POINTER, inputs.contains(Inputs::QUEUE)),
            (Field::KERNARG_POINTER, arguments.bytes > 0 || !arguments.places.is_empty()),
            (Field::DISPATCH_ID, inputs.contains(Inputs::DISPATCH_ID)),
            (Field::FLAT_SCRATCH_INIT, !cpu.architected_scratch && inputs.contains(Inputs::FLAT_SCRATCH)),
            (Field::IEEE_MODE, switch(function, "amdgpu-ieee") != Some(false)),
            (Field::DX10_CLAMP, switch(function, "amdgpu-dx10-clamp") != Some(false)),
            (
                if isa.generation.is_cdna() { Field::SPLIT_WORKGROUPS } else { Field::WORKGROUP_PROCESSOR_MODE },
                machine.splits_groups,
            ),
        ] {
            descriptor.set(field, is_set.into());
        }
        descriptor.set(
            Field::FLOAT_MODE,
            denormal_bits(single) << 4 | denormal_bits(denormal_mode(function, &["denormal-fp-math"])) << 6,
        );
        descriptor.set(Field::WORKITEM_IDS, (1..3).rfind(has_item).unwrap_or(0) as u64);
        descriptor.set(Field::KERNARG_BYTES, arguments.bytes.into());

        let preloaded = descriptor.requested_user_sgprs();
        let leading = function
            .signature
            .params
            .iter()
            .take_while(|param| cpu.kernarg_preload && param.flags.contains(ParamFlags::IN_REGISTER));
        let ends = leading.zip(&arguments.places).map(|(_, place)| u64::from(place.end.div_ceil(4)));
        descriptor
            .set(Field::PRELOAD_LENGTH, ends.take_while(|end| preloaded + end <= MOST_USER_SGPRS).last().unwrap_or(0));

        // Without clusters, a group's id is its cluster's too.
        let clusters = ["amdgpu-no-cluster-id-x", "amdgpu-no-cluster-id-y", "amdgpu-no-cluster-id-z"];
        let has_group =
            [0, 1, 2].map(|axis| inputs.contains(Inputs::GROUPS[axis]) || function.attribute(clusters[axis]).is_none());
        let mut next = descriptor.requested_user_sgprs();
        if isa.generation == Generation::Gfx11 && !isa.wave64 {
            // gfx1100 sets no SGPR right unless it is asked for 16.
            next = next.max(MOST_USER_SGPRS - has_group.iter().filter(|&&has| has).count() as u64);
        }
        descriptor.set(Field::USER_SGPRS, next);
        let group_ids = [0, 1, 2].map(|axis| {
            descriptor.set(Field::WORKGROUP_IDS.part(axis as u16, 1), has_group[axis].into());
            next += u64::from(has_group[axis]);
            has_group[axis].then(|| Operand::sgpr(next as u8 - 1))
        });
        let wave_offset = Operand::sgpr(next as u8 - u8::from(cpu.architected_scratch));
        Ok(Self { arguments, descriptor, preloaded: Operand::sgpr(preloaded as u8), group_ids, wave_offset })
    }

    /// The first of the user SGPRs that a field asks for.
    pub fn user_sgpr(&self, wanted: Field) -> Operand {
        let earlier = Descriptor::USER_SGPRS.iter().take_while(|(field, _)| *field != wanted);
        Operand::sgpr(earlier.filter(|(field, _)| self.descriptor.has(*field)).map(|(_, count)| count).sum())
    }

    pub fn preloaded_dwords(&self) -> u16 {
        self.descriptor.get(Field::PRELOAD_LENGTH) as u16
    }

    /// All but the name and the resources.
    pub fn metadata(
        &self,
        module: &Module,
        function: &Function,
        machine: Machine,
        has_dynamic_lds: bool,
    ) -> KernelMetadata {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            number(function, "amdgpu-max-num-workgroups", axis).filter(|count| !matches!(*count, 0 | u32::MAX))
        });
        let language_version = numbers(&module.notes, "opencl.ocl.version");
        KernelMetadata {
            language: language_version.map(|_| "OpenCL C".into()),
            language_version,
            workgroup_size_hint: numbers(&function.notes, "work_group_size_hint"),
            arguments: self.arguments.metadata(module, function, has_dynamic_lds),
            kernarg_align: self.arguments.align.bytes() as u32,
            kernarg_bytes: self.arguments.bytes,
            max_workgroup_size: largest_group(function),
            max_workgroups_x: x,
            max_workgroups_y: y,
            max_workgroups_z: z,
            required_workgroup_size: required_size(function),
            uniform_workgroup_size: (switch(function, "uniform-work-group-size") == Some(true)).then_some(1),
            wave_size: machine.isa.lanes() as u32,
            workgroup_processor_mode: (!machine.isa.generation.is_cdna()).then_some(machine.splits_groups.into()),
            ..KernelMetadata::default()
        }
    }
}
