//! The `lanec` command, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const SAXPY: &str = include_str!("../../../examples/saxpy.ll");
const DIVIDE: &str = "define float @f(float %x, float %y) {\n  %q = fdiv float %x, %y\n  ret float %q\n}\n";

/// Runs the command in a directory, with `input` both as standard input and in `in.ll`.
fn run_in(directory: &Path, input: &str, arguments: &str) -> Output {
    fs::write(directory.join("in.ll"), input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanec"));
    command.args(arguments.split_whitespace()).current_dir(directory);
    command.stdin(fs::File::open(directory.join("in.ll")).unwrap()).output().unwrap()
}

fn run(input: &str, arguments: &str) -> Output {
    run_in(tempfile::tempdir().unwrap().path(), input, arguments)
}

#[track_caller]
fn printed(input: &str, arguments: &str) -> String {
    let output = run(input, arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn complaint(input: &str, arguments: &str) -> String {
    let output = run(input, arguments);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn every_spelling_of_the_options_gives_the_same_code() {
    let ptx = printed(SAXPY, "-mcpu=sm_90");
    assert!(ptx.contains(".target sm_90") && ptx.contains(".entry saxpy"));
    assert_eq!(ptx, printed(SAXPY, "--mcpu sm_90 -O3 in.ll -o - -filetype=asm -march=nvptx64"));
    assert_eq!(ptx, printed(SAXPY, "- -mcpu=sm_90 -asm-verbose=0 -verify-machineinstrs -frame-pointer all"));
    assert_eq!(ptx, printed(&format!("\u{FEFF}{}", SAXPY.trim_end().replace('\n', "\r\n")), "-mcpu=sm_90"));
}

#[test]
fn options_choose_the_target_and_the_arithmetic() {
    for (input, arguments, expected) in [
        (SAXPY, "", ".target sm_75"),
        (SAXPY, "-mcpu=sm_80", ".version 7.0"),
        (SAXPY, "-mattr=+ptx87", ".version 8.7"),
        (SAXPY, "-march=nvptx", ".address_size 32"),
        (SAXPY, "", "fma.rn.f32"),
        (SAXPY, "-fp-contract=off", "mul.rn.f32"),
        (DIVIDE, "", "div.rn.f32"),
        (DIVIDE, "-nvptx-prec-divf32=1", "div.full.f32"),
        (DIVIDE, "-denormal-fp-math-f32=preserve-sign", "div.rn.ftz.f32"),
        ("", "-mcpu=help", "sm_121a\n"),
        ("", "--help", "Usage: lanec"),
    ] {
        assert!(printed(input, arguments).contains(expected), "`{arguments}` should give `{expected}`");
    }
    assert_eq!(printed(SAXPY, "-filetype=null"), "");
}

#[test]
fn a_file_is_compiled_beside_itself() {
    let directory = tempfile::tempdir().unwrap();
    assert!(run_in(directory.path(), SAXPY, "in.ll").status.success());
    assert_eq!(fs::read_to_string(directory.path().join("in.s")).unwrap(), printed(SAXPY, ""));
}

#[test]
fn an_error_shows_the_file_the_line_and_the_cause() {
    let expected = "error: `%z` is not defined\n --> in.ll:2:23\n  |\n2 |   %q = fdiv float %x, %z\n  |                       ^^\n";
    assert_eq!(complaint(&DIVIDE.replace("x, %y\n", "x, %z\n"), "in.ll"), expected);
}

#[test]
fn what_no_gpu_could_hold_is_refused_where_it_is_used() {
    for (instruction, cause) in [
        ("call void %f([9999999999 x i8] zeroinitializer)", "too large for registers"),
        ("%all = load [9999999999 x i8], ptr %f", "too large for registers"),
        ("call void %f(ptr byval([9999999999 x i8]) %f)", "too many to pass by value"),
    ] {
        let message = complaint(&format!("define void @f(ptr %f) {{\n  {instruction}\n  ret void\n}}\n"), "");
        assert!(message.contains(cause) && message.contains(instruction), "{message}");
    }
}

#[test]
fn bad_command_lines_name_their_fault() {
    for (arguments, cause) in [
        ("-mcpu=sm_91", "`sm_91` is not an NVIDIA cpu"),
        ("-mtriple=x86_64-linux-gnu", "`x86_64` is not an architecture"),
        ("-mattr=+avx", "`+avx` is not a feature"),
        ("-frobnicate", "no option `-frobnicate`"),
        ("-O7", "not `7`"),
        ("-o", "needs a value"),
        ("-filetype=obj", "ptxas"),
        ("--print-after=lunch", "legalise"),
        ("a.ll b.ll", "`-o` must name"),
        ("missing.ll", "cannot read `missing.ll`"),
        ("-o no/such/place.ptx", "cannot write `no/such/place.ptx`"),
    ] {
        assert!(complaint(DIVIDE, arguments).contains(cause), "`{arguments}` should give `{cause}`");
    }
}

#[test]
fn a_failed_run_leaves_the_old_output_and_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let output = directory.path().join("out.ptx");
    fs::write(&output, "old").unwrap();
    assert_eq!(run_in(directory.path(), "define", "-o out.ptx").status.code(), Some(1));
    assert_eq!(fs::read_to_string(&output).unwrap(), "old");
    assert!(run_in(directory.path(), SAXPY, "-o out.ptx").status.success());
    assert!(fs::read_to_string(&output).unwrap().contains("saxpy"));
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn links_and_devices_are_written_through() {
    assert_eq!(printed(SAXPY, "-o /dev/stdout"), printed(SAXPY, ""));
    let directory = tempfile::tempdir().unwrap();
    let [link, target] = ["link.ptx", "target.ptx"].map(|name| directory.path().join(name));
    fs::write(&target, "old").unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    assert!(run_in(directory.path(), SAXPY, "-o link.ptx").status.success());
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), printed(SAXPY, ""));
}

#[test]
fn passes_are_listed_and_timed_on_standard_error() {
    let output = run(DIVIDE, "--print-after=read,legalise --time-passes");
    let report = String::from_utf8(output.stderr).unwrap();
    for expected in ["; @f after read", "; @f after legalise", "fdiv", "%  emit", "100.0%  total"] {
        assert!(report.contains(expected), "{report}");
    }
    assert_eq!(output.stdout, printed(DIVIDE, "").as_bytes());
}
