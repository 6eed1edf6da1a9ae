//! The interpreter against the Language Reference, and `check` against code that is wrong on purpose.

use lanec_sim::check::{RunLine, Verdict, check};
use lanec_sim::{ErrorKind, Ir, ptx};

fn ir(cpu: &str, text: &str) -> Ir {
    Ir::new("test.ll", text.into(), &["-mcpu", cpu]).unwrap()
}

fn run(cpu: &str, text: &str, line: &str) -> lanec_sim::Result<()> {
    RunLine::parse(line)?.run(&ir(cpu, text).interpreter()?, None)
}

/// The result type, an instruction, and its value.
const VALUES: &[(&str, &str, &str)] = &[
    ("i1", "add i1 true, true", "0"),
    ("i64", "mul i64 -1, -1", "1"),
    ("i7", "sdiv i7 -63, 2", "-31"),
    ("i7", "srem i7 -63, 2", "-1"),
    ("i200", "lshr i200 -1, 190", "1023"),
    ("i128", "ashr i128 -170141183460469231731687303715884105728, 127", "-1"),
    ("i8", "call i8 @llvm.fshl.i8(i8 255, i8 0, i8 15)", "128"),
    ("i8", "call i8 @llvm.fshr.i8(i8 15, i8 15, i8 11)", "225"),
    ("i4", "call i4 @llvm.sshl.sat.i4(i4 -5, i4 1)", "-8"),
    ("i48", "call i48 @llvm.bswap.i48(i48 u0x010203040506)", "0x060504030201"),
    ("{i64, i1}", "call {i64, i1} @llvm.umul.with.overflow.i64(i64 -1, i64 -1)", "{1, true}"),
    ("i6", "bitcast <3 x i2> <i2 1, i2 2, i2 3> to i6", "0x39"),
    ("bfloat", "uitofp i32 16842753 to bfloat", "0x4B81"),
    ("half", "uitofp i128 -1 to half", "inf"),
    ("half", "fptrunc double 0x3FF0020000000001 to half", "0x3C01"),
    ("i1", "fptosi float -1.5 to i1", "true"),
    ("i8", "call i8 @llvm.fptoui.sat.i8.f32(float 0x7FF8000000000000)", "0"),
    ("float", "frem float 1.0e10, 3.0", "1.0"),
    ("float", "call float @llvm.minimum.f32(float 0.0, float -0.0)", "-0.0"),
    ("float", "call float @llvm.maximum.f32(float 1.0, float 0x7FF8000000000000)", "nan"),
    ("float", "call float @llvm.ldexp.f32.i32(float 1.5, i32 -149)", "0x2"),
    ("{float, i32}", "call {float, i32} @llvm.frexp.f32.i32(float 12.0)", "{0.75, 4}"),
    (
        "fp128",
        "call fp128 @llvm.sqrt.f128(fp128 0xL00000000000000004000000000000000)",
        "0x3FFF6A09E667F3BCC908B2FB1366EA95",
    ),
    ("i32", "call i32 @llvm.nvvm.mulhi.ui(i32 -1, i32 16)", "15"),
    ("i32", "call i32 @llvm.nvvm.f2i.rm(float -0.5)", "-1"),
    ("i32", "call i32 asm \"add.s32 $0, $1, $2;\", \"=r,0,n\"(i32 40, i32 2)", "42"),
];

#[test]
fn operations_give_the_references_values() {
    for (ty, instruction, value) in VALUES {
        let text = format!("define {ty} @f() {{\n %r = {instruction}\n ret {ty} %r\n}}");
        assert_eq!(
            run("sm_80", &text, &format!("@f() == {value}")).map_err(|e| e.to_string()),
            Ok(()),
            "{instruction}"
        );
    }
}

#[test]
fn a_run_line_can_fail() {
    let text = "define i32 @f(ptr %p) {\n store i16 3, ptr %p\n ret i32 1\n}";
    assert!(run("sm_80", text, "@f(-> [i16 3]) == 1").is_ok());
    assert!(run("sm_80", text, "@f(-> [i16 3]) == 2").unwrap_err().to_string().contains("the result"));
    assert!(run("sm_80", text, "@f(-> [i16 4]) == 1").unwrap_err().to_string().contains("argument 0"));
    assert_eq!(run("sm_80", text, "@f([i16 3])").unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn undefined_behaviour_is_a_fault_that_quotes_the_instruction() {
    let cases = [
        ("%r = udiv i32 1, 0", "division by zero"),
        ("%r = sdiv i8 -128, -1", "overflows"),
        ("%x = add nsw i8 127, 1\n %r = udiv i8 1, %x", "divisor is poison"),
        ("%x = shl i1 true, true\n br i1 %x, label %a, label %a\na:", "condition is poison"),
        ("%p = alloca i16\n %r = load i32, ptr %p, align 2", "outside every object"),
        ("%p = alloca i64\n %q = getelementptr i8, ptr %p, i64 1\n store i16 0, ptr %q", "not aligned to 2"),
        ("call void @llvm.assume(i1 false)", "assumption is false"),
    ];
    for (body, cause) in cases {
        let message =
            run("sm_80", &format!("define i32 @f() {{\n {body}\n ret i32 0\n}}"), "@f() == 0").unwrap_err().to_string();
        let last = body.lines().rfind(|line| !line.ends_with(':')).unwrap().trim();
        assert!(message.contains(cause) && message.contains(last), "{message}");
    }
}

#[test]
fn a_wave_keeps_the_trips_of_a_loop_apart() {
    // Lane n votes only in trip n, so each is alone.
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        entry:  %lane = call i32 @llvm.amdgcn.workitem.id.x()
                br label %loop
        loop:   %trip = phi i32 [0, %entry], [%next, %latch]
                %mine = icmp eq i32 %trip, %lane
                br i1 %mine, label %vote, label %latch
        vote:   %all = call i64 @llvm.amdgcn.ballot.i64(i1 true)
                %at = getelementptr i64, ptr addrspace(1) %out, i32 %lane
                store i64 %all, ptr addrspace(1) %at
                br label %latch
        latch:  %next = add i32 %trip, 1
                %done = icmp eq i32 %next, 3
                br i1 %done, label %exit, label %loop
        exit:   ret void
    }";
    run("gfx90a", text, "@k<<<3>>>(-> [i64 1, 2, 4])").unwrap();
}

/// Checks PTX statements against the body of `i32 @f(i32 %x, float %y, ptr %p)`. They give their result in `r`.
fn verdict(body: &str, statements: &str) -> Verdict {
    let ir = ir("sm_80", &format!("define i32 @f(i32 %x, float %y, ptr %p) {{\n {body}\n}}"));
    let code = ptx::Module::parse(&format!(
        ".version 8.0\n.target sm_80\n.address_size 64
        .func (.param .b32 result) f(.param .b32 a, .param .b32 b, .param .b64 c) {{
        .reg .b32 x, y, r; .reg .b64 p; .reg .b16 h; .reg .pred q;
        ld.param.b32 x, [a]; ld.param.b32 y, [b]; ld.param.b64 p, [c];
        {statements}
        st.param.b32 [result], r; ret; }}"
    ));
    check(&ir.interpreter().unwrap(), &code.unwrap(), 0, |_| true).verdicts.remove(0).1
}

#[test]
fn check_tells_right_code_from_wrong() {
    let square_plus = |flags| {
        format!(
            "%m = fmul {flags} float %y, %y\n %s = fsub {flags} float %m, %y\n %r = bitcast float %s to i32\n ret i32 %r"
        )
    };
    let fused = "neg.f32 r, y; fma.rn.f32 r, y, y, r;";
    let to_bfloat = "%b = uitofp i32 %x to bfloat\n store bfloat %b, ptr %p\n ret i32 %x";
    let cases = [
        // Poison allows any result, and nothing else does.
        ("%r = shl i32 1, %x\n ret i32 %r", "shf.l.wrap.b32 r, 0, 1, x;", true),
        ("%r = ashr i32 %x, 1\n ret i32 %r", "div.s32 r, x, 2;", false),
        (&square_plus("contract"), fused, true),
        (&square_plus(""), fused, false),
        (&square_plus(""), "mul.f32 r, y, y; sub.f32 r, r, y;", false),
        (&square_plus(""), "mul.rn.f32 r, y, y; sub.f32 r, r, y;", true),
        (&square_plus("contract"), "mul.f32 r, y, y; sub.f32 r, r, y;", true),
        (to_bfloat, "cvt.rz.f32.u32 y, x; cvt.rn.bf16.f32 h, y; st.b16 [p], h; mov.b32 r, x;", false),
        // Padding bits may be anything; the next byte may not.
        ("store i4 5, ptr %p\n ret i32 %x", "st.b8 [p], 0xF5; mov.b32 r, x;", true),
        ("store i8 5, ptr %p, align 2\n ret i32 %x", "st.b16 [p], 5; mov.b32 r, x;", false),
        ("%v = load i4, ptr %p\n %r = zext i4 %v to i32\n ret i32 %r", "ld.u8 r, [p];", true),
        ("%r = load i32, ptr %p\n ret i32 %r", "ld.b32 r, [p];", true),
        ("%r = load i32, ptr %p, align 1\n ret i32 %r", "ld.b32 r, [p];", false),
    ];
    for (body, statements, is_right) in cases {
        let verdict = verdict(body, statements);
        assert!(
            if is_right { verdict == Verdict::Same } else { matches!(verdict, Verdict::Differs(_)) },
            "{body}: {verdict:?}"
        );
    }
}

#[test]
fn check_says_why_it_skips() {
    for (body, reason) in [("unreachable", "`unreachable`"), ("ret i32 poison", "poison")] {
        assert!(matches!(verdict(body, ""), Verdict::Skipped(why) if why.contains(reason)), "{body}");
    }
}
