//! The PTX simulator on small programs, with values worked out from the PTX manual.

use lanec_sim::{Error, ErrorKind, Launch, Memory, Program, ptx};

/// Runs statements that leave a result in `x`, and gives it for each thread.
fn run_on(target: &str, threads: u32, declarations: &str, statements: &str) -> Result<Vec<u32>, Error> {
    let module = ptx::Module::parse(&format!(
        ".version 8.0\n.target {target}\n.address_size 64\n{declarations}\n.entry k(.param .u64 out) {{
        .reg .pred p, q; .reg .b16 h, g; .reg .b32 x, y, z, t; .reg .b64 a, b;
        mov.u32 t, %tid.x;
        {statements}
        ld.param.u64 a, [out]; mad.wide.u32 a, t, 4, a; st.global.b32 [a], x; }}"
    ))?;
    let mut memory = Memory::bounded(64);
    let out = memory.allocate("out", vec![0; 4 * threads as usize], true);
    module.launch(&Launch::new("k", threads, vec![out.to_le_bytes().to_vec()]), &mut memory)?;
    (0..threads.into()).map(|thread: u64| Ok(memory.load(out + 4 * thread, 4)? as u32)).collect()
}

fn run(threads: u32, statements: &str) -> Result<Vec<u32>, Error> {
    run_on("sm_90", threads, "", statements)
}

const VALUES: &[(&str, u32)] = &[
    ("add.cc.u32 y, -1, 2; addc.u32 x, 10, 0;", 11),
    ("sub.cc.u32 y, 1, 2; subc.u32 x, 10, 0;", 9),
    ("mad.lo.cc.u32 y, -1, -1, -1; madc.hi.u32 x, -1, -1, 0;", 0xFFFF_FFFF),
    ("mul.hi.s32 x, -2, 3;", 0xFFFF_FFFF),
    ("mul.wide.s16 x, -2, 300;", -600i32 as u32),
    ("mul24.hi.u32 x, 0xFF800000, 0x100;", 0x8000),
    ("add.sat.s32 x, 0x7FFFFFFF, 5;", 0x7FFF_FFFF),
    ("add.s16x2 x, 0x0001FFFF, 0x00010001;", 0x0002_0000),
    ("prmt.b32 x, 0x03020180, 0x07060504, 0x8741;", 0xFF07_0401),
    ("prmt.b32.b4e x, 0x03020100, 0x07060504, 1;", 0x0607_0001),
    ("lop3.b32 x, 0xF0, 0xCC, 0xAA, 0x96;", 0x96),
    ("bfe.s32 x, 0x00000A00, 8, 4;", -6i32 as u32),
    ("bfe.s32 x, 0x80000000, 40, 4;", 0xFFFF_FFFF),
    ("bfi.b32 x, 0xFF, 0, 28, 8;", 0xF000_0000),
    ("bfind.shiftamt.s32 x, -16;", 28),
    ("shf.l.wrap.b32 x, 0x80000000, 1, 33;", 3),
    ("shf.r.clamp.b32 x, 1, 2, 99;", 2),
    ("shl.b32 x, 1, 32;", 0),
    ("shr.s32 x, -8, 200;", 0xFFFF_FFFF),
    ("clz.b64 x, 0;", 64),
    ("bmsk.wrap.b32 x, 1, 2;", 6),
    ("fns.b32 x, 0xAAAAAAAA, 2, -1;", 1),
    ("dp4a.s32.u32 x, 0xFF020304, 0xFF010101, 1;", -245i32 as u32),
    ("mov.b16 h, 0x1234; mov.b16 g, 0xABCD; mov.b32 y, {h, g}; mov.b32 {_, h}, y; cvt.s32.s8 x, h;", 0xFFFF_FFCD),
    ("cvt.sat.u8.s32 x, 300;", 255),
    ("cvt.rzi.s32.f32 x, 0f7FC00000;", 0),
    ("cvt.rzi.s32.f64 x, 0d7FF8000000000000;", 0x8000_0000),
    ("cvt.rmi.s32.f32 x, -2.5;", -3i32 as u32),
    ("cvt.rz.f32.u32 x, 0xFFFFFFFF;", 0x4F7F_FFFF),
    ("cvt.rn.bf16.u32 h, 16842753; cvt.u32.u16 x, h;", 0x4B81),
    ("cvt.rn.relu.f16x2.f32 x, 1.0, -1.0;", 0x3C00_0000),
    ("cvt.rn.satfinite.e4m3x2.f32 h, 1000.0, -1.0; cvt.u32.u16 x, h;", 0x7EB8),
    ("cvt.rna.tf32.f32 x, 0f3F801000;", 0x3F80_2000),
    ("add.rp.f32 x, 1.0, 0f00000001;", 0x3F80_0001),
    ("add.rp.ftz.f32 x, 1.0, 0f00000001;", 0x3F80_0000),
    ("mov.b32 y, 0x40003C00; fma.rn.f16x2 x, y, y, y;", 0x4600_4000),
    ("min.f32 x, 0f7FC00000, 2.0;", 0x4000_0000),
    ("min.NaN.f32 x, 0f7FC00000, 2.0;", 0x7FFF_FFFF),
    ("copysign.f32 x, -1.0, 2.0;", 0xC000_0000),
    ("testp.subnormal.f32 p, 0f00000001; selp.b32 x, 1, 0, p;", 1),
    ("mov.pred q, 0; setp.ltu.and.f32 p|q, 0f7FC00000, 0.0, !q; selp.b32 x, 1, 0, p; @q mov.b32 x, 7;", 1),
    ("mov.b32 x, 1; T: .branchtargets A, B; brx.idx x, T; A: mov.b32 x, 5; B: add.s32 x, x, 1;", 2),
    ("stacksave.u64 b; alloca.u64 a, 8, 4; st.local.b32 [a+4], 9; ld.local.b32 x, [a+4]; stackrestore.u64 b;", 9),
];

#[test]
fn instructions_give_the_manuals_values() {
    for &(statements, expected) in VALUES {
        assert_eq!(run(1, statements).map_err(|error| error.to_string()), Ok(vec![expected]), "{statements}");
    }
}

#[test]
fn threads_meet() {
    assert_eq!(run(4, "shfl.sync.down.b32 x, t, 1, 0x1C03, 15;").unwrap(), [1, 2, 3, 3]);
    assert_eq!(run(4, "setp.ne.u32 p, t, 2; vote.sync.ballot.b32 x, p, -1;").unwrap(), [11; 4]);
    assert_eq!(run(4, "and.b32 y, t, 1; match.any.sync.b32 x, y, 15;").unwrap(), [5, 10, 5, 10]);
    assert_eq!(run(64, "setp.lt.u32 p, t, 40; bar.red.popc.u32 x, 0, p;").unwrap(), [40; 64]);
}

#[test]
fn a_thread_that_spins_lets_the_others_run() {
    let statements = "setp.eq.u32 p, t, 63; @p st.volatile.global.u32 [flag], 5;
        L: ld.volatile.global.u32 x, [flag]; setp.eq.u32 p, x, 0; @p bra L;";
    assert_eq!(run_on("sm_80", 64, ".global .u32 flag;", statements).unwrap(), [5; 64]);
}

#[test]
fn calls_and_initialisers_carry_addresses() {
    let declarations = ".const .u32 seven = 7;
        .func (.param .b32 r) get(.param .b64 at) { .reg .b64 a; .reg .b32 v; ld.param.b64 a, [at]; ld.b32 v, [a];
            st.param.b32 [r], v; ret; }
        .global .u64 callee = get;
        .global .align 8 .u8 bytes[8] = {0xFF(generic(seven)), 0xFF00(generic(seven)), 0xFF0000(generic(seven)),
            0xFF000000(generic(seven)), 0xFF00000000(generic(seven)), 0xFF0000000000(generic(seven)), 0, 0};";
    let statements = "ld.global.b64 a, [callee]; ld.global.b64 b, [bytes];
        { .param .b64 in; .param .b32 back; P: .callprototype (.param .b32 _) _ (.param .b64 _);
          st.param.b64 [in], b; call (back), a, (in), P; ld.param.b32 x, [back]; }";
    assert_eq!(run_on("sm_20", 1, declarations, statements).unwrap(), [7]);
}

#[test]
fn wrong_code_is_refused_with_its_cause() {
    let cases = [
        ("ld.param.u64 a, [out]; ld.global.b32 x, [a+2];", ErrorKind::Fault, "misaligned"),
        ("ld.param.u64 a, [out]; ld.global.b32 x, [a+8];", ErrorKind::Fault, "offset 8 of `out`"),
        (".shared .b32 s; ld.shared.b32 x, [s+4];", ErrorKind::Fault, "`ld.shared.b32 x, [s+4]`, line 8"),
        ("setp.eq.u32 p, t, 0; @p bar.sync 0; @!p bar.sync 1;", ErrorKind::Fault, "deadlock"),
        ("setp.eq.u32 p, t, 1; @p trap;", ErrorKind::Fault, "thread [1, 0, 0]"),
        ("L: bra L;", ErrorKind::Endless, "does not end"),
        ("add.s32 x, a, 1;", ErrorKind::Input, "64-bit register stands where 32 bits"),
        ("add.s32 x, w, 1;", ErrorKind::Input, "`w` is not declared"),
        ("ld.param.b32 x, [out+8];", ErrorKind::Fault, "past the 8 bytes"),
        ("vadd4.u32.u32.u32 x, y, z, t;", ErrorKind::Unsupported, "`vadd4.u32.u32.u32`"),
    ];
    for (statements, kind, cause) in cases {
        let error = run(2, statements).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{statements}: {error}");
    }
    let error = run_on("sm_30", 1, "", "shf.l.wrap.b32 x, 1, 2, 3;").unwrap_err();
    assert!(error.to_string().contains("needs sm_32"), "{error}");
}
