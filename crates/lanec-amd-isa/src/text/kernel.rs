//! The `.amdhsa_` directives that make a kernel descriptor.

use super::syntax::push_number;
use crate::object::{Descriptor, DescriptorField as Field, RegisterCounts, TargetId};
use crate::{Cpu, Generation, Isa};

/// The directives that set one field each.
#[rustfmt::skip]
const FIELDS: [(&str, Field); 42] = [
    ("group_segment_fixed_size", Field::LDS_BYTES),
    ("private_segment_fixed_size", Field::SCRATCH_BYTES),
    ("kernarg_size", Field::KERNARG_BYTES),
    ("user_sgpr_count", Field::USER_SGPRS),
    ("user_sgpr_private_segment_buffer", Field::SCRATCH_RESOURCE),
    ("user_sgpr_dispatch_ptr", Field::DISPATCH_POINTER),
    ("user_sgpr_queue_ptr", Field::QUEUE_POINTER),
    ("user_sgpr_kernarg_segment_ptr", Field::KERNARG_POINTER),
    ("user_sgpr_dispatch_id", Field::DISPATCH_ID),
    ("user_sgpr_flat_scratch_init", Field::FLAT_SCRATCH_INIT),
    ("user_sgpr_private_segment_size", Field::SCRATCH_SIZE),
    ("user_sgpr_kernarg_preload_length", Field::PRELOAD_LENGTH),
    ("user_sgpr_kernarg_preload_offset", Field::PRELOAD_OFFSET),
    ("wavefront_size32", Field::WAVE32),
    ("uses_dynamic_stack", Field::DYNAMIC_STACK),
    ("enable_private_segment", Field::SCRATCH),
    ("system_sgpr_private_segment_wavefront_offset", Field::SCRATCH),
    ("system_sgpr_workgroup_id_x", Field::WORKGROUP_IDS.part(0, 1)),
    ("system_sgpr_workgroup_id_y", Field::WORKGROUP_IDS.part(1, 1)),
    ("system_sgpr_workgroup_id_z", Field::WORKGROUP_IDS.part(2, 1)),
    ("system_sgpr_workgroup_info", Field::WORKGROUP_INFO),
    ("system_vgpr_workitem_id", Field::WORKITEM_IDS),
    ("float_round_mode_32", Field::FLOAT_MODE.part(0, 2)),
    ("float_round_mode_16_64", Field::FLOAT_MODE.part(2, 2)),
    ("float_denorm_mode_32", Field::FLOAT_MODE.part(4, 2)),
    ("float_denorm_mode_16_64", Field::FLOAT_MODE.part(6, 2)),
    ("dx10_clamp", Field::DX10_CLAMP),
    ("ieee_mode", Field::IEEE_MODE),
    ("fp16_overflow", Field::FP16_OVERFLOW),
    ("tg_split", Field::SPLIT_WORKGROUPS),
    ("workgroup_processor_mode", Field::WORKGROUP_PROCESSOR_MODE),
    ("memory_ordered", Field::MEMORY_ORDERED),
    ("forward_progress", Field::FORWARD_PROGRESS),
    ("shared_vgpr_count", Field::SHARED_VGPRS),
    ("inst_pref_size", Field::PREFETCH_SIZE),
    ("exception_fp_ieee_invalid_op", Field::EXCEPTIONS.part(0, 1)),
    ("exception_fp_denorm_src", Field::EXCEPTIONS.part(1, 1)),
    ("exception_fp_ieee_div_zero", Field::EXCEPTIONS.part(2, 1)),
    ("exception_fp_ieee_overflow", Field::EXCEPTIONS.part(3, 1)),
    ("exception_fp_ieee_underflow", Field::EXCEPTIONS.part(4, 1)),
    ("exception_fp_ieee_inexact", Field::EXCEPTIONS.part(5, 1)),
    ("exception_int_div_zero", Field::EXCEPTIONS.part(6, 1)),
];

/// Whether `llvm-mc` takes a directive for a cpu.
fn applies(name: &str, cpu: &Cpu) -> bool {
    match name {
        "user_sgpr_private_segment_buffer"
        | "user_sgpr_flat_scratch_init"
        | "reserve_flat_scratch"
        | "system_sgpr_private_segment_wavefront_offset" => !cpu.architected_scratch,
        "enable_private_segment" => cpu.architected_scratch,
        "user_sgpr_kernarg_preload_length" | "user_sgpr_kernarg_preload_offset" => cpu.kernarg_preload,
        "tg_split" | "accum_offset" => cpu.generation.is_cdna(),
        "wavefront_size32"
        | "workgroup_processor_mode"
        | "memory_ordered"
        | "forward_progress"
        | "shared_vgpr_count" => !cpu.generation.is_cdna(),
        "inst_pref_size" => cpu.generation >= Generation::Gfx11,
        _ => true,
    }
}

impl Descriptor {
    /// Appends the directives that stand between `.amdhsa_kernel` and its end.
    pub fn print(&self, target: TargetId, counts: RegisterCounts, text: &mut String) {
        let registers = [
            ("next_free_vgpr", counts.vgprs.into()),
            ("next_free_sgpr", counts.sgprs.into()),
            ("accum_offset", counts.first_agpr.into()),
            ("reserve_vcc", 1),
            ("reserve_flat_scratch", counts.uses_flat_scratch.into()),
        ];
        let fields = FIELDS.iter().map(|&(name, field)| (name, self.get(field)));
        for (name, value) in fields.chain(registers).filter(|(name, _)| applies(name, target.cpu)) {
            text.extend(["\t\t.amdhsa_", name, " "]);
            push_number(text, value);
            text.push('\n');
        }
    }
}

/// A descriptor in the making.
pub(super) struct KernelDirectives {
    target: TargetId,
    descriptor: Descriptor,
    vgprs: Option<u16>,
    sgprs: Option<u16>,
    accum_offset: Option<u16>,
    uses_vcc: bool,
    uses_flat_scratch: bool,
}

impl KernelDirectives {
    pub fn new(target: TargetId, isa: Isa) -> Self {
        let descriptor = Descriptor::new(isa);
        Self {
            target,
            descriptor,
            vgprs: None,
            sgprs: None,
            accum_offset: None,
            uses_vcc: true,
            uses_flat_scratch: true,
        }
    }

    /// Takes the directive `.amdhsa_{name}`.
    pub fn set(&mut self, name: &str, value: i64) -> Result<(), String> {
        let out_of_range = || format!("{value} is out of range for `.amdhsa_{name}`");
        let count = |most: u16| u16::try_from(value).ok().filter(|&count| count <= most).ok_or_else(out_of_range);
        let isa = self.target.cpu.isa();
        match name {
            "next_free_vgpr" => self.vgprs = Some(count(if isa.generation.is_cdna() { 512 } else { 256 })?),
            "next_free_sgpr" => self.sgprs = Some(count(isa.sgprs() + 2)?),
            "accum_offset" if value >= 4 && value % 4 == 0 => self.accum_offset = Some(count(256)?),
            "accum_offset" => return Err(out_of_range()),
            "reserve_vcc" => self.uses_vcc = count(1)? == 1,
            "reserve_flat_scratch" => self.uses_flat_scratch = count(1)? == 1,
            "reserve_xnack_mask" if value == i64::from(self.target.may_replay()) => {}
            "reserve_xnack_mask" => return Err("`.amdhsa_reserve_xnack_mask` disagrees with the target id".to_owned()),
            _ => {
                let field = FIELDS.iter().find(|field| field.0 == name).map(|field| field.1);
                let field = field.ok_or_else(|| format!("`.amdhsa_{name}` is not a known directive"))?;
                self.descriptor.set(field, value as u64);
                if self.descriptor.get(field) != value as u64 {
                    return Err(out_of_range());
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Descriptor, String> {
        let required = |count: Option<u16>, name| count.ok_or_else(|| format!("`.amdhsa_{name}` is missing"));
        let isa = Isa { wave64: !self.descriptor.has(Field::WAVE32), ..self.target.cpu.isa() };
        let sgprs =
            required(self.sgprs, "next_free_sgpr")? + self.target.special_sgprs(self.uses_vcc, self.uses_flat_scratch);
        let first_agpr = if isa.generation.is_cdna() { required(self.accum_offset, "accum_offset")? } else { 0 };
        self.descriptor.set_registers(isa, sgprs, required(self.vgprs, "next_free_vgpr")?, first_agpr);
        let user_sgprs = self.descriptor.get(Field::USER_SGPRS).max(self.descriptor.requested_user_sgprs());
        self.set("user_sgpr_count", user_sgprs as i64)?;
        Ok(self.descriptor)
    }
}
