//! What lanec writes for AMD: the three formats, long branches, inline assembly, and the limits of a kernel.

use lanec::Options;
use lanec_amd_isa::object::CodeObject;
use lanec_sim::check::RunLine;
use lanec_sim::{Ir, hazards};

const CPUS: [&str; 4] = ["gfx90a", "gfx942", "gfx1030", "gfx1100"];

fn compile(source: &[u8], flags: &[&str]) -> Result<Vec<u8>, String> {
    lanec::compile(source, &Options::from_flags(flags).unwrap()).map_err(|error| error.message().to_owned())
}

/// Runs a call on compiled code, which must have no hazard, and gives the assembly.
fn run(source: &str, flags: &[&str], call: &str) -> String {
    let ir = Ir::new("test", source.into(), flags).unwrap().with_callers(false).unwrap();
    RunLine::parse(call).unwrap().run(&ir.interpreter().unwrap(), Some(&*ir.compile().unwrap())).unwrap();
    assert!(hazards::check(&ir.code_object().unwrap()).unwrap().is_empty());
    ir.assembly().unwrap()
}

/// The code object that is made from the assembly must be the one that is made directly.
fn assert_formats_agree(source: &str, cpu: &str) {
    let read = |bytes: Vec<u8>| CodeObject::read(&bytes).unwrap();
    let assembly = compile(source.as_bytes(), &["-mcpu", cpu]).unwrap();
    let direct = read(compile(source.as_bytes(), &["-mcpu", cpu, "-filetype=hsaco"]).unwrap());
    let assembled = read(compile(&assembly, &["-filetype=hsaco"]).unwrap());
    let code = |object: &CodeObject| object.segments.iter().find(|segment| segment.executable).unwrap().bytes.clone();
    assert!(code(&direct) == code(&assembled), "the code differs on {cpu}");
    let kernels = |object: &CodeObject| {
        object.kernels.iter().map(|kernel| (kernel.descriptor, kernel.metadata.clone())).collect::<Vec<_>>()
    };
    assert_eq!(kernels(&direct), kernels(&assembled));
}

#[test]
fn assembly_and_code_object_agree() {
    for cpu in CPUS {
        assert_formats_agree(include_str!("../../../tests/amd/kernel.ll"), cpu);
        assert_formats_agree(
            "@\"caf\\C3\\A9 1\" = addrspace(1) global i32 5
            define amdgpu_kernel void @\"true\"(i32 %\"0x1: y\") {
              store i32 %\"0x1: y\", ptr addrspace(1) @\"caf\\C3\\A9 1\"
              ret void
            }",
            cpu,
        );
    }
}

#[test]
fn branches_reach_across_any_distance() {
    let source = r#"define amdgpu_kernel void @far(ptr addrspace(1) %out, i32 %rounds) {
        entry:
          %skips = icmp eq i32 %rounds, 0
          br i1 %skips, label %end, label %loop
        loop:
          %done = phi i32 [ 0, %entry ], [ %next, %loop ]
          call void asm sideeffect "s_branch 1f\0A.fill 32000, 4, 0xbf800000\0A1f:\0A.fill 1000, 4, 0xbf800000", ""()
          %next = add i32 %done, 1
          store volatile i32 %next, ptr addrspace(1) %out
          %again = icmp ult i32 %next, %rounds
          br i1 %again, label %loop, label %end
        end:
          ret void
        }"#
    .replace("1f", ".Lpast");
    for cpu in CPUS {
        assert!(run(&source, &["-mcpu", cpu], "@far([i32 9] -> [3], 3)").contains("s_setpc_b64"));
        run(&source, &["-mcpu", cpu], "@far([i32 9] -> [9], 0)");
        assert_formats_agree(&source, cpu);
    }
}

#[test]
fn inline_assembly_gets_its_operands_and_its_waits() {
    let source = r#"define amdgpu_kernel void @mix(ptr addrspace(1) %data, i32 %scale) {
          %x = load volatile i32, ptr addrspace(1) %data
          %tied = call i32 asm "v_xor_b32 $0, $2, $0", "=v,0,i"(i32 %x, i32 3)
          %scalar = call i32 asm "s_mul_i32 $0, $1, ${2}", "=s,{s20},s,~{v1}"(i32 %scale, i32 %scale)
          %all = call <4 x i32> asm "global_load_dwordx4 $0, $1, off", "=&v,v"(ptr addrspace(1) %data)
          %last = extractelement <4 x i32> %all, i32 3
          %a = insertelement <4 x i32> poison, i32 %tied, i32 0
          %b = insertelement <4 x i32> %a, i32 %x, i32 1
          %c = insertelement <4 x i32> %b, i32 %last, i32 2
          %d = insertelement <4 x i32> %c, i32 %scalar, i32 3
          store <4 x i32> %d, ptr addrspace(1) %data, align 4
          ret void
        }"#;
    for cpu in CPUS {
        run(source, &["-mcpu", cpu], "@mix([i32 6, 0, 0, 8] -> [5, 6, 8, 49], 7)");
    }
}

#[test]
fn calls_survive_a_low_register_budget_and_wide_waves() {
    for cpu in CPUS {
        let flags = ["-mcpu", cpu, "-max-sgprs=20", "-max-vgprs=8", "-mattr=+wavefrontsize64"];
        run(include_str!("../../../tests/amd/calls.ll"), &flags, "@outlives(10, 3) == 61");
        run(include_str!("../../../tests/amd/calls.ll"), &flags, "@on_the_stack(1000, -3) == 1210");
        run(include_str!("../../../tests/amd/stack.ll"), &flags, "@dynamic(200, 5) == 5");
    }
}

#[test]
fn a_kernel_that_cannot_fit_is_told_the_need_and_the_limit() {
    let error = |body: &str| {
        let source = format!(
            "@tile = addrspace(3) global [70000 x i8] poison\ndefine amdgpu_kernel void @k() {{\n{body}\nret void\n}}"
        );
        compile(source.as_bytes(), &["-mcpu=gfx90a"]).unwrap_err()
    };
    assert_eq!(
        error("store volatile i8 0, ptr addrspace(3) @tile"),
        "`k` needs 70000 bytes of LDS, but gfx90a has only 65536"
    );
    assert_eq!(
        error("call void asm sideeffect \"\", \"~{v199}\"()"),
        "`k` needs 200 vector registers, but its work-group size leaves only 128"
    );
    assert_eq!(
        error("%a = alloca [200000 x i8], addrspace(5)\nstore volatile i8 0, ptr addrspace(5) %a"),
        "`k` needs 200000 bytes of scratch for each lane, but gfx90a allows only 131056"
    );
}
