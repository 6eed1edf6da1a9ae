//! The `lanec-sim` command: its exit statuses and what it prints.

use std::path::PathBuf;
use std::process::Command;

use safetensors::Dtype;
use safetensors::tensor::TensorView;

const KERNEL: &str = "define ptx_kernel void @add(ptr %x, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr i32, ptr %x, i32 %t
  %old = load i32, ptr %at
  %new = add i32 %old, %n
  store i32 %new, ptr %at
  ret void
}";

/// Saves the files as a Windows editor would, runs the command among them, and gives its status and output.
fn run(folder: &str, kernel: &str, threads: u32, n: i32, arguments: &str) -> (i32, String) {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("café").join(folder);
    std::fs::create_dir_all(&folder).unwrap();
    let case = format!(
        r#"{{"kernel": "add", "grid": [1, 1, 1], "block": [{threads}, 1, 1], "data": "add.safetensors",
            "args": [{{"buffer": "x", "expect": "sum"}}, {{"i32": {n}}}]}}"#
    );
    for (name, text) in [("add.json", &*case), ("add.ll", kernel)] {
        std::fs::write(folder.join(name), format!("\u{FEFF}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    let tensor = |bytes| TensorView::new(Dtype::I32, vec![2], bytes).unwrap();
    let tensors = [("x", tensor(&[1, 0, 0, 0, 2, 0, 0, 0])), ("sum", tensor(&[6, 0, 0, 0, 7, 0, 0, 0]))];
    std::fs::write(folder.join("add.safetensors"), safetensors::serialize(tensors, None).unwrap()).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_lanec-sim")).args(arguments.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_status_says_how_a_command_ended() {
    let unknown = KERNEL.replace("llvm.nvvm.read.ptx.sreg.tid.x", "elsewhere") + "\ndeclare i32 @elsewhere()";
    let cases = [
        (KERNEL, 2, 5, "run add.json add.ll", 0, "ok"),
        (KERNEL, 2, 5, "run add.json add.ll --compile -mcpu=sm_90 -O0 --stats", 0, "2  st"),
        (KERNEL, 2, 4, "run add.json add.ll", 1, "x[0] is 5 (0x5), expected 6 (0x6)"),
        (KERNEL, 3, 5, "run add.json add.ll", 1, "`%old = load i32, ptr %at`, line 4 in `add`\n  in thread [2, 0, 0]"),
        (KERNEL, 2, 5, "run add.json missing.ptx", 2, "cannot read missing.ptx"),
        (KERNEL, 2, 5, "run add.json add.ll --seed 1", 2, "--seed"),
        ("define", 2, 5, "run add.json add.ll", 2, "add.ll:1:"),
        (&unknown, 2, 5, "run add.json add.ll", 3, "`elsewhere`, which has no body"),
        (KERNEL, 2, 5, "check add.ll -mcpu=sm_80", 0, "1 checked, 0 differ, 0 skipped\n"),
        (KERNEL, 2, 5, "check add.ll -mcpu=sm_80 --function sub", 2, "no function `sub`"),
        (&unknown, 2, 5, "check add.ll -mcpu=sm_80", 3, "skipped: @add: cannot simulate a call to `elsewhere`"),
    ];
    for (index, (kernel, threads, n, arguments, status, text)) in cases.into_iter().enumerate() {
        let found = run(&index.to_string(), kernel, threads, n, arguments);
        assert!(found.0 == status && found.1.contains(text), "{arguments}: {found:?}");
    }
}
