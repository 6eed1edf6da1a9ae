//! Bitcode means what its text does, and a damaged file is an error.

use lanec::{Fault, Options};

const TEXT: &[u8] = include_bytes!("bitcode/sample.ll");
const TYPED_POINTERS: &[u8] = include_bytes!("bitcode/sample-14.bc");
const OPAQUE_POINTERS: &[u8] = include_bytes!("bitcode/sample-22.bc");

fn ptx(input: &[u8]) -> Result<String, lanec::Diagnostic> {
    lanec::compile(input, &Options::for_cpu("sm_80")).map(|code| String::from_utf8(code).unwrap())
}

#[test]
fn gives_the_same_code_as_text() {
    let expected = ptx(TEXT).unwrap();
    assert!(expected.contains(".maxntid 64") && expected.contains(".loc 1 6 2"), "{expected}");
    assert_eq!(ptx(TYPED_POINTERS).unwrap(), expected);
    assert_eq!(ptx(OPAQUE_POINTERS).unwrap(), expected);
}

#[test]
fn may_be_wrapped_and_padded() {
    let header = [0x0B17_C0DE, 0, 20, OPAQUE_POINTERS.len() as u32, 0].map(u32::to_le_bytes);
    let wrapped = [header.as_flattened(), OPAQUE_POINTERS, &[0; 12]].concat();
    assert_eq!(ptx(&wrapped).unwrap(), ptx(TEXT).unwrap());
}

#[test]
fn a_truncated_file_is_refused_with_an_offset() {
    for length in 4..TYPED_POINTERS.len() {
        let cut = &TYPED_POINTERS[..length];
        let error = ptx(cut).expect_err(&format!("{length} bytes were accepted"));
        assert!(error.fault() == Fault::Input && error.offset().is_some_and(|at| at <= length), "{length}: {error}");
        assert!(error.render("a.bc", cut).contains(" of a.bc"));
    }
}

#[test]
fn no_damaged_byte_makes_the_reader_panic() {
    for original in [TYPED_POINTERS, OPAQUE_POINTERS] {
        let refused = (4..original.len()).filter(|&at| {
            let mut damaged = original.to_vec();
            damaged[at] ^= 1 << (at % 8);
            lanec_read::read(&damaged, lanec::DataLayout::Nvptx64 { short_pointers: false }).is_err()
        });
        assert!(refused.count() > 100);
    }
}
