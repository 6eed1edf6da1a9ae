//! The AMD simulator and the hazard checker, on small programs that the assembler makes.

mod faults;
mod hazards;
mod values;

use lanec_amd_isa::Cpu;
use lanec_amd_isa::object::{CodeObject, Module, TargetId};
use lanec_sim::amd::AmdProgram;
use lanec_sim::{Launch, Memory, Program, Result};

/// A kernel with 32 VGPRs, 256 bytes of LDS, and one argument.
fn object(target: &str, code: &str, directives: &str) -> CodeObject {
    let target = TargetId::parse(target).unwrap();
    let agprs = if target.cpu.generation.is_cdna() { ".amdhsa_accum_offset 32" } else { "" };
    let source = format!(
        ".type k,@function\nk:\n{}\nend:\n.size k, end-k
        .rodata
        .amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_next_free_vgpr 32
        .amdhsa_next_free_sgpr 16
        .amdhsa_group_segment_fixed_size 256
        {agprs}\n{}
        .end_amdhsa_kernel
        .amdgpu_metadata\namdhsa.kernels: [{{.name: k, .symbol: k.kd, .kernarg_segment_size: 8, \
            .max_flat_workgroup_size: 256, .args: [{{.size: 8, .value_kind: global_buffer}}]}}]\n.end_amdgpu_metadata",
        code.replace(" / ", "\n"),
        directives.replace(" / ", "\n"),
    );
    let module = Module::assemble(&source, target, false).unwrap_or_else(|error| panic!("{code}: {error}"));
    CodeObject::read(&module.linked().unwrap()).unwrap()
}

/// Runs `body`, whose lines are parted by ` / `, and gives each thread's `v1`.
///
/// `v0` is the thread's id, `v31` four times that, and `s[14:15]` points at a dword for each thread that holds its id.
fn run_with(cpu: &str, threads: u32, body: &str, directives: &str) -> Result<Vec<u32>> {
    let kernarg = if directives.contains("private_segment_buffer") { "s[4:5]" } else { "s[0:1]" };
    let code = format!(
        "s_load_dwordx2 s[14:15], {kernarg}, 0 / v_lshlrev_b32 v31, 2, v0 / s_waitcnt 0 / {body} / \
         global_store_dword v31, v1, s[14:15] / s_endpgm"
    );
    let mut memory = Memory::bounded(64);
    let buffer = memory.allocate("out", (0..threads).flat_map(u32::to_le_bytes).collect(), true);
    let launch = Launch { step_limit: 10_000, ..Launch::new("k", threads, vec![buffer.to_le_bytes().to_vec()]) };
    AmdProgram::new(object(cpu, &code, directives)).launch(&launch, &mut memory)?;
    (0..u64::from(threads)).map(|thread| Ok(memory.load(buffer + 4 * thread, 4)? as u32)).collect()
}

/// The same, for one whole wave.
fn run(cpu: &str, body: &str) -> Result<Vec<u32>> {
    run_with(cpu, Cpu::named(cpu).unwrap().isa().lanes() as u32, body, "")
}
