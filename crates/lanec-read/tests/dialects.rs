//! What the spellings of LLVM 7 to 24 come down to.

use lanec_ir::*;

const NVIDIA: DataLayout = DataLayout::Nvptx64 { short_pointers: false };

fn read(text: &str) -> Module<'_> {
    lanec_read::read(text.as_bytes(), NVIDIA).unwrap_or_else(|error| panic!("{error} at {:?}", error.offset()))
}

fn function<'m>(module: &'m Module) -> &'m Function<'m> {
    module.function(module.find("f").unwrap()).unwrap()
}

fn body<'m>(module: &'m Module) -> &'m Body {
    function(module).body.as_ref().unwrap()
}

fn ops(text: &str) -> Vec<Op> {
    let module = read(text);
    body(&module).placed().map(|value| body(&module).op(value)).collect()
}

fn printed(text: &str) -> String {
    let module = read(text);
    BodyDisplay { module: &module, body: body(&module) }.to_string()
}

fn initializer(text: &str) -> Initializer {
    let module = read(text);
    module.variable(module.find("v").unwrap()).unwrap().initializer.clone().unwrap()
}

fn literal_bits(ty: &str, literal: &str) -> u128 {
    let mut bytes = initializer(&format!("@v = global {ty} {literal}")).bytes;
    bytes.resize(16, 0);
    u128::from_le_bytes(bytes.try_into().unwrap())
}

#[test]
fn typed_and_opaque_pointers_read_alike() {
    let typed = "%node = type { i32, %node*, void (%node)* }
        define i32 @f(%node addrspace(1)* %n) {
          %raw = bitcast %node addrspace(1)* %n to i32 addrspace(1)*
          %p = getelementptr inbounds %node, %node addrspace(1)* %n, i64 1, i32 0
          %x = load i32, i32 addrspace(1)* %p
          store i32 %x, i32 addrspace(1)* %raw
          ret i32 %x
        }";
    let opaque = "define i32 @f(ptr addrspace(1) %0) {
          %2 = getelementptr inbounds i8, ptr addrspace(1) %0, i64 24
          %3 = load i32, ptr addrspace(1) %2, align 4
          store i32 %3, ptr addrspace(1) %0, align 4
          ret i32 %3
        }";
    let without_numbers =
        |text| printed(text).split('%').map(|part| part.trim_start_matches(char::is_numeric)).collect::<String>();
    assert_eq!(without_numbers(typed), without_numbers(opaque));
}

#[test]
fn line_ends_marks_and_comments_change_nothing() {
    let clean = "target triple = \"nvptx64\"\ndefine i32 @f(i32 %x) {\nstart:\n  ret i32 %x\n}\n";
    let messy = format!("\u{FEFF}{}", clean.trim_end().replace('\n', " ; a } and a \" /* é\r\n /* b */ "));
    assert_eq!(printed(clean), printed(&messy));
    assert_eq!(printed(clean), printed(&messy.replace('\n', "")));
    assert_eq!(printed(clean), printed(&format!("%t = type {{ i8 }} !0 = !{{}} {}", clean.replace('\n', " "))));
    assert_eq!(lanec_read::triple(messy.as_bytes()).as_deref(), Some("nvptx64"));
    assert_eq!(lanec_read::triple(b"; target triple = \"x\"\n@g = global i8 0"), None);
}

#[test]
fn addresses_put_variable_terms_first_and_one_constant_last() {
    let module = read(
        "define ptr @f(ptr %p, i32 %i, i64 %j) {
           %q = getelementptr inbounds { i32, [4 x [3 x float]] }, ptr %p, i64 1, i32 1, i32 %i, i64 %j
           ret ptr %q
         }",
    );
    let body = body(&module);
    let ops: Vec<Op> = body.placed().map(|value| body.op(value)).collect();
    assert_eq!(ops, [Op::SExt, Op::Mul, Op::Shl, Op::Add, Op::PtrAdd, Op::PtrAdd, Op::Return]);
    let (base, offset) = body.base_and_offset(body.arg(body.terminator(Block::ENTRY), 0));
    assert_eq!(offset, 52 + 4);
    assert!(!body[base].flags.contains(Flags::IN_BOUNDS), "the reordered partial sum may be out of bounds");
}

#[test]
fn constant_expressions_are_computed_once_at_the_entry() {
    let text = "@s = addrspace(3) global [4 x i32] undef
        define void @f() {
          br label %next
        next:
          store i32 1, ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @s to ptr), i64 4)
          store i32 2, ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @s to ptr), i64 4)
          ret void
        }";
    assert_eq!(ops(text), [Op::AddrSpaceCast, Op::PtrAdd, Op::Jump, Op::Store, Op::Store, Op::Return]);
}

#[test]
fn a_phi_has_one_entry_for_each_predecessor_and_may_look_ahead() {
    let module = read(
        "define i32 @f(i32 %x) {
           switch i32 %x, label %loop [ i32 1, label %loop ]
         end:
           ret i32 %next
         loop:
           %i = phi i32 [ 0, %0 ], [ 0, %0 ], [ %next, %loop ]
           %next = add i32 %i, 1
           br i1 true, label %loop, label %end
         }",
    );
    let (body, last) = (body(&module), Block::new(2));
    let incoming: Vec<_> = body.incoming(body.phis(last)[0]).map(|(from, value)| (from, body.op(value))).collect();
    assert_eq!(incoming, [(Block::ENTRY, Op::Const), (last, Op::Add)]);
}

#[test]
fn float_literals_in_every_spelling() {
    for (ty, literal, bits) in [
        ("float", "1.500000e+00", 0x3FC0_0000),
        ("float", "0x3FB99999A0000000", 0x3DCC_CCCD),
        ("float", "0x7FF0000020000000", 0x7F80_0001),
        ("float", "f0x3FB8AA3B", 0x3FB8_AA3B),
        ("float", "-inf", 0xFF80_0000),
        ("float", "0x1.8p1", 0x4040_0000),
        ("double", "+qnan", 0x7FF8 << 48),
        ("double", "-0.0", 1 << 63),
        ("half", "0xH3C00", 0x3C00),
        ("half", "-2.0", 0xC000),
        ("half", "0x3FF0000000000000", 0x3C00),
        ("bfloat", "+nan(0x3F)", 0x7FFF),
        ("bfloat", "+snan(0x1)", 0x7F81),
        ("fp128", "0xL00000000000000013FFF000000000000", 0x3FFF << 112 | 1),
        ("i128", "-2", u128::MAX - 1),
        ("i128", "18446744073709551616", 1 << 64),
        ("i16", "u0x8001", 0x8001),
        ("<3 x i3>", "<i3 1, i3 -1, i3 4>", 0b100_111_001),
    ] {
        assert_eq!(literal_bits(ty, literal), bits, "{ty} {literal}");
    }
}

#[test]
fn initialisers_become_bytes_and_relocations() {
    let data = initializer(
        r#"@v = addrspace(1) global { [3 x i8], ptr, [1000000000 x i64] }
             { [3 x i8] c"a\0A\\", ptr addrspacecast (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @v, i64 2) to ptr),
               [1000000000 x i64] zeroinitializer }, align 8"#,
    );
    assert_eq!(data.bytes, b"a\n\\");
    let address = Relocation { offset: 8, size: 8, target: GlobalId::new(0), addend: 2, space: AddressSpace::GENERIC };
    assert_eq!(data.relocations, [address]);
}

#[test]
fn annotations_become_attributes() {
    let module = read(
        r#"%pair = type { i32, i64 }
           define void @f(%pair* byval %p) #7 { ret void }
           !nvvm.annotations = !{!0, !1}
           !0 = !{void (%pair*)* @f, !"kernel", i32 1, !"maxntidy", i32 4, !"grid_constant", !2}
           !1 = !{void (%pair*)* @f, !"maxntidx", i32 64}
           !2 = !{i32 1}"#,
    );
    let (function, param) = (function(&module), function(&module).signature.params[0]);
    assert!(function.is_kernel() && param.flags.contains(ParamFlags::GRID_CONSTANT));
    assert_eq!((function.attribute("nvvm.maxntid"), module.types.size(param.pointee)), (Some("64,4"), 16));
}

#[test]
fn newer_denormal_modes_get_their_older_names() {
    let module =
        read("define void @f() #0 { ret void }\nattributes #0 = { novel(1) denormal_fpenv(float: preservesign) }");
    assert_eq!(function(&module).attribute("denormal-fp-math-f32"), Some("preserve-sign,preserve-sign"));
}

#[test]
fn intrinsics_are_mapped_upgraded_or_dropped() {
    let text = "define i32 @f(ptr %p, i64 %x, <4 x i8> %v) {
          call void @llvm.lifetime.start.p0i8(i64 4, ptr %p)
          call void @llvm.dbg.value(metadata i64 %x, metadata !{}, metadata !DIExpression()) nounwind
            #dbg_value(i64 %x, !0, !DIExpression(DW_OP_deref), !0)
          call void @llvm.nvvm.barrier0()
          %r = call <4 x i8> @llvm.experimental.vector.reverse.v4i8(<4 x i8> %v)
          %m = call i64 @llvm.umax.i32(i64 %x, i64 1)
          %n = tail call noundef range(i32 0, 65) i32 @llvm.nvvm.clz.ll(i64 %m)
          ret i32 %n
        }";
    assert_eq!(ops(text), [Op::Intrinsic, Op::Shuffle, Op::UMax, Op::LeadingZeros, Op::Trunc, Op::Bounded, Op::Return]);
    assert_eq!(read(text).intrinsics.values().next().unwrap().name, "nvvm.barrier.cta.sync.aligned.all");
}

#[test]
fn a_range_counts_only_where_leaving_it_is_undefined() {
    let load = |notes| {
        ops(&format!("define i8 @f(ptr %p) {{ %x = load i8, ptr %p, {notes}\n ret i8 %x }}\n!0 = !{{i8 0, i8 2}}"))
    };
    assert_eq!(load("!range !0"), [Op::Load, Op::Return]);
    assert_eq!(load("!range !0, !noundef !{}"), [Op::Load, Op::Bounded, Op::Return]);
}

#[test]
fn calls_through_casts_and_aliases_are_direct() {
    let module = read(
        "@a = alias void (), void ()* @g
         define void @g() { ret void }
         define void @f() { call void bitcast (void ()* @a to void (i32)*)(i32 1)\n ret void }",
    );
    let body = body(&module);
    assert_eq!(body.as_global(body.arg(body[Block::ENTRY].insts[0], 0)), module.find("g"));
}

#[test]
fn locations_find_their_file_through_scopes() {
    let module = read(
        r#"define void @f() !dbg !1 { ret void, !dbg !3 }
           !0 = !DIFile(filename: "a, (b).c", directory: "/src")
           !1 = distinct !DISubprogram(name: "f", scope: null, file: !0, line: 2, flags: DIFlagA | DIFlagB)
           !2 = !DILexicalBlock(scope: !1, line: 3)
           !3 = !DILocation(line: 7, column: 9, scope: !2)"#,
    );
    let place = module.debug.location(body(&module).origin(body(&module).terminator(Block::ENTRY)).location).unwrap();
    assert_eq!((place.line, place.column, &*module.debug.files[place.file as usize].name), (7, 9, "a, (b).c"));
}

#[test]
fn different_globals_keep_different_names() {
    let module = read("@0 = global i8 0\n@\"0\" = global i8 1\n@\"\\FF\" = global i8 2\n@\"\\FE\" = global i8 3");
    let names: std::collections::HashSet<_> = module.globals.values().map(|global| &global.name).collect();
    assert_eq!(names.len(), 4);
}

#[test]
fn a_library_gives_only_the_bodies_that_are_needed() {
    let text =
        b"define void @f() { call void @g()\n ret void }\ndefine void @g() { ret void }\ndefine void @h() { nonsense }";
    let module = lanec_read::read_library(text, NVIDIA, &["f"]).unwrap();
    assert_eq!(module.globals.values().map(Global::is_declaration).collect::<Vec<_>>(), [false, false, true]);
}
