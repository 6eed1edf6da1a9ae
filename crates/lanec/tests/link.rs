//! Several modules, and libraries.

use lanec::{Diagnostic, Inputs, Options, Trace};

fn link(flags: &[&str], modules: &[&str], libraries: &[&str]) -> Result<String, Diagnostic> {
    let [modules, libraries] =
        [modules, libraries].map(|files| files.iter().map(|file| file.as_bytes()).collect::<Vec<_>>());
    let inputs = Inputs { modules: &modules, libraries: &libraries };
    let code = lanec::compile_traced(inputs, &Options::from_flags(flags)?, &mut Trace::default())?;
    Ok(String::from_utf8_lossy(&code).into_owned())
}

const KERNEL: &str = "declare i32 @f()
    define ptx_kernel void @k(ptr addrspace(1) %out) { %x = call i32 @f()  store i32 %x, ptr addrspace(1) %out  ret void }";

fn returning(linkage: &str, name: &str, number: u32) -> String {
    format!("define {linkage} i32 @{name}() {{ ret i32 {number} }}\n")
}

fn calling(name: &str, callee: &str) -> String {
    format!("define i32 @{name}() {{ %x = call i32 @{callee}()  %y = add i32 %x, 1000  ret i32 %y }}\n")
}

#[test]
fn the_stronger_definition_stays_and_otherwise_the_first() {
    for (first, second, kept) in
        [("weak", "", 222), ("", "weak", 111), ("weak", "weak", 111), ("linkonce", "weak", 222), ("internal", "", 222)]
    {
        let code = link(&[], &[KERNEL, &returning(first, "f", 111), &returning(second, "f", 222)], &[]).unwrap();
        assert!(code.contains(&kept.to_string()) && !code.contains(&(333 - kept).to_string()), "{first}: {code}");
    }
}

#[test]
fn two_strong_definitions_are_an_error_in_the_second() {
    let error =
        link(&[], &[KERNEL, &returning("", "f", 1), &format!("\n\n{}", returning("", "f", 2))], &[]).unwrap_err();
    assert_eq!((error.file(), error.offset()), (2, Some(2)));
    assert!(error.message().contains("`f` is defined in an earlier file"));
}

#[test]
fn internal_names_stay_apart() {
    let first = calling("a", "helper") + &returning("internal", "helper", 1);
    let second = calling("b", "helper") + &returning("internal", "helper", 2);
    let code = link(&["--optimize"], &[&first, &second], &[]).unwrap();
    assert!(code.contains("1001") && code.contains("1002") && !code.contains("helper"), "{code}");
}

#[test]
fn libraries_give_only_what_is_needed_in_any_order() {
    let outer = calling("f", "g") + "declare i32 @g()\ndefine i32 @unread() { this is never parsed }";
    let inner = returning("", "g", 7) + &returning("", "unused", 8);
    for libraries in [[&*outer, &*inner], [&*inner, &*outer]] {
        let code = link(&["--optimize"], &[KERNEL], &libraries).unwrap();
        assert!(code.contains("1007") && !code.contains(".func"), "{code}");
    }
}

#[test]
fn a_library_brings_its_tables_and_types() {
    let library = "@table = internal addrspace(1) constant { i8, [2 x ptr] } { i8 1, [2 x ptr] [ptr @g, ptr null] }
        define internal { i32, i8 } @g() { ret { i32, i8 } { i32 4321, i8 1 } }
        define i32 @f() {
          %g = load volatile ptr, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @table, i64 8)
          %both = call { i32, i8 } %g()
          %x = extractvalue { i32, i8 } %both, 0
          ret i32 %x
        }";
    let code = link(&[], &[&format!("@first = global [3 x i16] zeroinitializer\n{KERNEL}")], &[library]).unwrap();
    assert!(code.contains("4321") && code.contains("table") && !code.contains(".extern"), "{code}");
}

#[test]
fn a_fault_in_a_library_names_it() {
    let error = link(&[], &[KERNEL], &["define i32 @f() { ret i64 1 }"]).unwrap_err();
    assert_eq!((error.file(), error.offset()), (1, Some(18)));
    let error = link(&[], &[KERNEL], &["target triple = \"amdgcn-amd-amdhsa\""]).unwrap_err();
    assert!(error.file() == 1 && error.message().contains("another vendor"), "{error}");
}

#[test]
fn the_switches_of_ocml_follow_the_cpu() {
    let library = "@__oclc_ISA_version = external addrspace(4) constant i32
        define i32 @f() { %x = load i32, ptr addrspace(4) @__oclc_ISA_version  ret i32 %x }";
    for (cpu, version) in [("gfx90a", 9010), ("gfx942", 9402), ("gfx1030", 10300), ("gfx1100", 11000)] {
        let code = link(&["-mcpu", cpu, "--optimize"], &[&KERNEL.replace("ptx", "amdgpu")], &[library]).unwrap();
        assert!(code.contains(&format!("{version:#x}")) && !code.contains("s_getpc"), "{code}");
    }
}

#[test]
fn a_loadable_object_names_the_library_that_it_lacks() {
    let kernel = KERNEL.replace("ptx", "amdgpu").replace("@f", "@__ocml_sin_f32");
    let error = link(&["-mcpu=gfx942", "-filetype=hsaco"], &[&kernel], &[]).unwrap_err();
    assert!(error.message().contains("`__ocml_sin_f32`") && error.help().unwrap().contains("ocml.bc"), "{error}");
}

#[test]
fn a_variable_gets_the_greatest_alignment_that_any_module_asks_for() {
    let module = |name: &str, align: u32| {
        format!(
            "@common = common addrspace(1) global [16 x i8] zeroinitializer, align {align}
             @dynamic = external addrspace(3) global [0 x i8], align {align}
             define void @{name}() {{ store i8 1, ptr addrspace(3) @dynamic  ret void }}"
        )
    };
    for [first, second] in [[1, 16], [16, 1]] {
        let code = link(&[], &[&module("a", first), &module("b", second)], &[]).unwrap();
        assert_eq!(code.matches(".align 16 ").count(), 2, "{code}");
    }
}
