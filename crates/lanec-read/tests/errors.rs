//! Bad input gets an error that names the cause and points at it.

use lanec_ir::DataLayout;

/// Reads a text in which `»` marks where the error belongs.
#[track_caller]
fn refuses(marked: &str, message: &str) {
    let text = marked.replace('»', "");
    let error = lanec_read::read(text.as_bytes(), DataLayout::Amdgcn).unwrap_err();
    assert!(error.message().contains(message), "{error}");
    assert_eq!(error.offset().map(|offset| offset as usize), marked.find('»'), "{error}");
}

#[track_caller]
fn refuses_body(marked: &str, message: &str) {
    refuses(&format!("define i32 @f(i32 %x, ptr %p) {{\n{marked}\n}}"), message);
}

#[test]
fn syntax() {
    refuses("»int main() {}", "expected a function");
    refuses("define void @f() »{ ret void", "never closed");
    refuses("@s = global [1 x i8] c»\"a", "never ends");
    refuses("!0 = !{}\n»stray", "found `stray`");
    refuses_body("%y = »addd i32 %x, 1", "expected an instruction, found `addd`");
    refuses_body("%y = add i32 %x »1", "expected `,`");
    refuses_body("%y = add i32 %x, 1\n»next:\nret i32 0", "does not end in a terminator");
    refuses_body("%y = load i32, ptr %p, align »3", "power of two");
}

#[test]
fn names() {
    refuses_body("ret i32 »%nothing", "`%nothing` is not defined");
    refuses_body("br label »%nowhere", "`%nowhere` is not defined");
    refuses_body("call void »@g()\nret i32 0", "`@g` is not defined");
    refuses_body("»%x = add i32 1, 1\nret i32 0", "`%x` is defined twice");
    refuses_body("ret i32 0, !dbg »!4", "`!4` is not defined");
    refuses_body("%a = bitcast i32 »%a to i32\nret i32 %a", "defined by itself");
    refuses("@g = global i8 0\n»@g = global i8 0", "defined twice");
    refuses("»@a = alias i8, ptr @a", "leads back to itself");
    refuses("%t = type { »%t }\n@g = external global %t", "contains itself");
}

#[test]
fn types() {
    refuses_body("%y = add i64 »%x, 1", "has type i32, but i64 is expected");
    refuses_body("»%y = fadd i32 %x, %x\nret i32 %y", "`fadd` cannot take (i32, i32)");
    refuses_body("ret i32 »1.5", "expected an integer");
    refuses_body("»%y = call i32 @llvm.ctlz.i32(i32 %x)\nret i32 %y", "does not suit `llvm.ctlz.i32`");
    refuses_body("»%y = getelementptr { i8 }, ptr %p, i32 0, i32 %x", "names no member");
    refuses("@g = global [2 x i8] »[i8 1]", "has 1 members");
    refuses("@g = global »<vscale x 2 x i8> undef", "scalable");
    refuses("@g = global »x86_fp80 undef", "`x86_fp80` is not supported");
}

#[test]
fn structure() {
    refuses_body("»%a = add i32 %b, 1\n%b = add i32 %x, 1\nret i32 %a", "does not dominate");
    refuses_body("br label %b\nb:\n»%y = phi i32 [ 1, %0 ], [ 2, %0 ]\nret i32 %y", "two values");
}

#[test]
fn deep_nesting_is_an_error_even_on_a_small_stack() {
    let deep = format!("@g = global {}i8{} undef", "[1 x ".repeat(5000), "]".repeat(5000));
    let sum = format!("@g = global {}i8 1{}", "i8 add (i8 1, ".repeat(5000), ")".repeat(5000));
    for text in [deep, sum] {
        let read = move || lanec_read::read(text.as_bytes(), DataLayout::Amdgcn).map(drop);
        let error = std::thread::Builder::new().stack_size(1 << 20).spawn(read).unwrap().join().unwrap().unwrap_err();
        assert!(error.message().contains("nest"), "{error}");
    }
}

#[test]
fn no_truncation_or_lost_byte_panics() {
    let text = br#"%t = type { i8, <2 x float> }
        @g = addrspace(1) global %t { i8 1, <2 x float> splat (float 0x3FF0000000000000) }, section "s"
        define i32 @f(ptr noundef %p, i32 %n) #0 {
          %q = getelementptr inbounds %t, ptr %p, i32 %n, i32 1
          %r = cmpxchg ptr %q, i32 0, i32 %n syncscope("agent") acquire monotonic, !dbg !0
          %s = extractvalue { i32, i1 } %r, 0
          br label %end
        end:
          %v = phi i32 [ %s, %0 ]
          %w = call i32 asm "mov $0, $1", "=r,r"(i32 %v)
          %z = call i32 @llvm.smul.fix.i32(i32 %w, i32 ptrtoint (ptr addrspace(1) @g to i32), i32 2)
          ret i32 %z
        }
        attributes #0 = { "a"="b" }
        !0 = !DILocation(line: 1, scope: !DIFile(filename: "a"))"#;
    lanec_read::read(text, DataLayout::Amdgcn).unwrap();
    for cut in 0..text.len() {
        for damaged in [text[..cut].to_vec(), [&text[..cut], &text[cut + 1..]].concat()] {
            if let Err(error) = lanec_read::read(&damaged, DataLayout::Amdgcn) {
                assert!(error.offset().is_some_and(|offset| offset as usize <= damaged.len()), "{error}");
            }
        }
    }
}
