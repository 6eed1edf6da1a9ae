//! The line table, as DWARF 4. In assembly the assembler makes it from the `.loc` directives.
//!
//! Debuggers and profilers find a table through a compilation unit, so one unit stands for all the code.

use std::fmt::Write;

use lanec_amd_isa::object::{Definition, Fixup, FixupKind, SectionKind};
use lanec_ir::{DebugInfo, SourceLocation};

use super::{Output, line};

const VERSION: u16 = 4;
/// The one abbreviation: a compilation unit without children, with a producer, a line table, a start and a length.
const ABBREVIATIONS: [u8; 14] = [1, 0x11, 0, 0x25, 0x08, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0, 0];
const PRODUCER: &[u8] = b"lanec\0";
/// From the least size of an instruction to the operand counts of the standard opcodes, then no directories.
const PARAMETERS: [u8; 19] = [1, 1, 1, -5_i8 as u8, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0];

const COPY: u8 = 1;
const ADVANCE_ADDRESS: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const SET_ADDRESS: [u8; 3] = [0, 9, 2];
const END_SEQUENCE: [u8; 3] = [0, 1, 1];

/// An opcode with its operand. Writing to a vector cannot fail.
fn push(program: &mut Vec<u8>, opcode: u8, operand: i64) {
    program.push(opcode);
    let _ = if opcode == ADVANCE_LINE {
        leb128::write::signed(program, operand)
    } else {
        leb128::write::unsigned(program, operand as u64)
    };
}

/// The opcodes for the rows, which are by rising address, and for the end of the code.
fn program(rows: &[(u64, SourceLocation)], end: u64) -> Vec<u8> {
    let (mut program, mut address, mut place) = (Vec::new(), 0, SourceLocation { file: 0, line: 1, column: 0 });
    for &(next_address, next) in rows {
        if next.file != place.file {
            push(&mut program, SET_FILE, i64::from(next.file) + 1);
        }
        push(&mut program, SET_COLUMN, next.column.into());
        push(&mut program, ADVANCE_LINE, i64::from(next.line) - i64::from(place.line));
        push(&mut program, ADVANCE_ADDRESS, (next_address - address) as i64);
        program.push(COPY);
        (address, place) = (next_address, next);
    }
    push(&mut program, ADVANCE_ADDRESS, (end - address) as i64);
    program.extend(END_SEQUENCE);
    program
}

impl Output {
    /// A symbol for the start of the present section.
    fn start_label(&mut self, name: &str) -> usize {
        self.object.symbols.push(Definition {
            name: name.into(),
            place: Some((self.section, 0)),
            ..Definition::default()
        });
        self.object.symbols.len() - 1
    }

    fn enter_information(&mut self, section: &str, label: &str) -> usize {
        self.enter(SectionKind::Information, Some(section));
        line!(self, "{label}:");
        self.start_label(label)
    }

    fn raw(&mut self, bytes: &[u8]) {
        self.contents(bytes, 0..bytes.len());
    }

    /// Describes the code that has been written, if any of it has a place in the source.
    pub(super) fn line_table(&mut self, debug: &DebugInfo) {
        if self.rows.iter().all(|(_, place)| place.line == 0) {
            return;
        }
        self.enter(SectionKind::Code, None);
        let (code, end) = (self.start_label(super::CODE_START), self.bytes().len() as u64);
        line!(self, ".Lcode_end:");
        let abbreviations = self.enter_information(".debug_abbrev", ".Labbreviations");
        self.raw(&ABBREVIATIONS);

        let table = self.enter_information(".debug_line", ".Lline_table_start0");
        if self.text.is_none() {
            let (mut header, program) = (PARAMETERS.to_vec(), program(&self.rows, end));
            for file in &debug.files {
                let path = Some(file.path()).filter(|path| !path.is_empty()).unwrap_or("<unknown>".into());
                header.extend(path.bytes().filter(|&byte| byte != 0).chain([0; 4]));
            }
            header.push(0);
            let length = 6 + header.len() + SET_ADDRESS.len() + 8 + program.len();
            self.raw(
                &[
                    &(length as u32).to_le_bytes()[..],
                    &VERSION.to_le_bytes(),
                    &(header.len() as u32).to_le_bytes(),
                    &header,
                    &SET_ADDRESS,
                ]
                .concat(),
            );
            self.address(code, 0, 8);
            self.raw(&program);
        }

        self.enter(SectionKind::Information, Some(".debug_info"));
        self.raw(&[&(24 + PRODUCER.len() as u32).to_le_bytes()[..], &VERSION.to_le_bytes()].concat());
        self.address(abbreviations, 0, 4);
        self.raw(&[&[8, 1], PRODUCER].concat());
        self.address(table, 0, 4);
        self.address(code, 0, 8);
        self.bytes().extend((end as u32).to_le_bytes());
        line!(self, "\t.long .Lcode_end-{}", super::CODE_START);
    }

    /// A symbol's address, in 4 bytes or 8.
    pub(super) fn address(&mut self, symbol: usize, addend: i64, size: usize) {
        let (kind, directive) =
            if size == 8 { (FixupKind::Absolute64, "quad") } else { (FixupKind::Absolute32, "long") };
        let offset = self.bytes().len();
        self.object.sections[self.section].fixups.push(Fixup { offset: offset as u64, kind, symbol, addend });
        self.bytes().resize(offset + size, 0);
        line!(self, "\t.{directive} {}{addend:+}", super::Spelled(&self.object.symbols[symbol].name));
    }
}
