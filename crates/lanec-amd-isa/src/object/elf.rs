//! Lays out a list of sections as an ELF file, and gives the loaded ones segments.

use object::elf::{self, FileHeader64, Ident, ProgramHeader64, SectionHeader64};
use object::{LittleEndian as Le, U16, U32, U64, bytes_of};

const PAGE: u64 = 0x1000;
const HEADER_BYTES: u64 = 64;
const SEGMENT_HEADER_BYTES: u64 = 56;

pub(super) const READ: u32 = elf::SHF_ALLOC;
pub(super) const EXECUTE: u32 = READ | elf::SHF_EXECINSTR;
pub(super) const WRITE: u32 = READ | elf::SHF_WRITE;

#[derive(Default)]
pub(super) struct Output<'a> {
    pub name: std::borrow::Cow<'a, str>,
    pub kind: u32,
    pub flags: u32,
    pub align: u64,
    pub entry_size: u64,
    /// The name of the section that it refers to.
    pub link: &'a str,
    pub info: u32,
    /// The loader writes it, and the code only reads it.
    pub sealed: bool,
    pub bytes: std::borrow::Cow<'a, [u8]>,
}

impl Output<'_> {
    fn file_size(&self) -> u64 {
        if self.kind == elf::SHT_NOBITS { 0 } else { self.bytes.len() as u64 }
    }
}

/// A string table.
pub(super) struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Self {
        Self(vec![0])
    }

    pub fn add(&mut self, name: &str) -> U32<Le> {
        let start = self.0.len() as u32;
        self.0.extend(name.bytes().chain([0]));
        U32::new(Le, start)
    }
}

/// A span of the file, and where it is loaded.
#[derive(Clone, Copy, Default)]
struct Span {
    offset: u64,
    address: u64,
    file_size: u64,
    size: u64,
}

/// Where each section lies. It depends only on their sizes, so contents that hold addresses can be made again afterwards.
#[derive(Default)]
pub(super) struct Layout {
    sections: Vec<(String, Span)>,
    /// The type, flags and alignment of each segment.
    segments: Vec<(u32, u32, u64, Span)>,
    end: u64,
}

impl Layout {
    pub fn new(sections: &[Output<'_>], linked: bool) -> Self {
        // The program headers come first, so their count must be known before anything is placed.
        Self::after_headers(sections, linked, Self::after_headers(sections, linked, 0).segments.len() as u64)
    }

    fn after_headers(sections: &[Output<'_>], linked: bool, segment_count: u64) -> Self {
        let size = segment_count * SEGMENT_HEADER_BYTES;
        let headers = Span { offset: HEADER_BYTES, address: HEADER_BYTES, file_size: size, size };
        let mut layout = Self { end: HEADER_BYTES + size, ..Self::default() };
        let mut loads = vec![((READ, false), Span { file_size: layout.end, size: layout.end, ..Span::default() })];
        let mut others = Vec::new();
        for section in sections {
            let (align, access) = (section.align.max(1), (section.flags & (EXECUTE | WRITE), section.sealed));
            let offset = layout.end.next_multiple_of(align);
            let mut span =
                Span { offset, address: 0, file_size: section.file_size(), size: section.bytes.len() as u64 };
            if linked && section.flags & READ != 0 {
                let (last_access, last) = loads[loads.len() - 1];
                if last_access == access {
                    span.address = (last.address + last.size).next_multiple_of(align);
                    span.offset = if span.file_size == 0 { offset } else { last.offset + span.address - last.address };
                    loads.pop();
                    let file_size =
                        if span.file_size == 0 { last.file_size } else { span.offset + span.file_size - last.offset };
                    loads.push((access, Span { file_size, size: span.address + span.size - last.address, ..last }));
                } else {
                    span.address = (last.address + last.size).next_multiple_of(align.max(PAGE)) + offset % PAGE;
                    loads.push((access, span));
                }
                match section.kind {
                    elf::SHT_DYNAMIC => others.insert(0, (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, 8, span)),
                    elf::SHT_NOTE => others.push((elf::PT_NOTE, elf::PF_R, 4, span)),
                    _ => {}
                }
            }
            layout.end = span.offset + span.file_size;
            layout.sections.push((section.name.to_string(), span));
        }
        if linked {
            let permissions =
                |flags| elf::PF_R | if flags == WRITE { elf::PF_W } else { u32::from(flags == EXECUTE) * elf::PF_X };
            layout.segments.push((elf::PT_PHDR, elf::PF_R, 8, headers));
            layout
                .segments
                .extend(loads.iter().map(|&((flags, _), span)| (elf::PT_LOAD, permissions(flags), PAGE, span)));
            let sealed = loads
                .iter()
                .filter(|((_, sealed), _)| *sealed)
                .map(|&(_, span)| (elf::PT_GNU_RELRO, elf::PF_R, 1, span));
            others.splice(1..1, sealed.chain([(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0, Span::default())]));
            layout.segments.extend(others);
        }
        layout
    }

    /// The number of a section; 0 if there is none of that name.
    pub fn index(&self, name: &str) -> u32 {
        self.sections.iter().position(|section| section.0 == name).map_or(0, |index| index as u32 + 1)
    }

    pub fn address(&self, name: &str) -> u64 {
        self.sections.iter().find(|section| section.0 == name).map_or(0, |section| section.1.address)
    }

    pub fn write(&self, sections: &[Output<'_>], abi_version: u8, flags: u32) -> Vec<u8> {
        let (half, word, long) = (|n: usize| U16::new(Le, n as u16), |n| U32::new(Le, n), |n| U64::new(Le, n));
        let mut names = Strings::new();
        let mut headers = vec![0; size_of::<SectionHeader64<Le>>()];
        let mut describe = |section: &Output<'_>, span: Span, name| {
            headers.extend(bytes_of(&SectionHeader64 {
                sh_name: name,
                sh_type: word(section.kind),
                sh_flags: long(section.flags.into()),
                sh_addr: long(span.address),
                sh_offset: long(span.offset),
                sh_size: long(span.size),
                sh_link: word(self.index(section.link)),
                sh_info: word(section.info),
                sh_addralign: long(section.align),
                sh_entsize: long(section.entry_size),
            }));
        };
        sections
            .iter()
            .zip(&self.sections)
            .for_each(|(section, &(_, span))| describe(section, span, names.add(&section.name)));
        let own_name = names.add(".shstrtab");
        let span = Span { offset: self.end, size: names.0.len() as u64, ..Span::default() };
        describe(&Output { kind: elf::SHT_STRTAB, align: 1, ..Output::default() }, span, own_name);

        let (linked, table) = (!self.segments.is_empty(), (span.offset + span.size).next_multiple_of(8));
        let mut file = Vec::with_capacity(table as usize + headers.len());
        file.extend(bytes_of(&FileHeader64 {
            e_ident: Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: ELFOSABI_AMDGPU_HSA,
                abi_version,
                padding: [0; 7],
            },
            e_type: U16::new(Le, if linked { elf::ET_DYN } else { elf::ET_REL }),
            e_machine: U16::new(Le, elf::EM_AMDGPU),
            e_version: word(elf::EV_CURRENT.into()),
            e_entry: long(0),
            e_phoff: long(u64::from(linked) * HEADER_BYTES),
            e_shoff: long(table),
            e_flags: word(flags),
            e_ehsize: half(HEADER_BYTES as usize),
            e_phentsize: half(usize::from(linked) * SEGMENT_HEADER_BYTES as usize),
            e_phnum: half(self.segments.len()),
            e_shentsize: half(size_of::<SectionHeader64<Le>>()),
            e_shnum: half(sections.len() + 2),
            e_shstrndx: half(sections.len() + 1),
        }));
        for &(kind, permissions, align, span) in &self.segments {
            file.extend(bytes_of(&ProgramHeader64 {
                p_type: word(kind),
                p_flags: word(permissions),
                p_offset: long(span.offset),
                p_vaddr: long(span.address),
                p_paddr: long(span.address),
                p_filesz: long(span.file_size),
                p_memsz: long(span.size),
                p_align: long(align),
            }));
        }
        for (section, (_, span)) in sections.iter().zip(&self.sections) {
            file.resize(span.offset as usize, 0);
            file.extend_from_slice(&section.bytes[..span.file_size as usize]);
        }
        file.extend(names.0);
        file.resize(table as usize, 0);
        file.extend(headers);
        file
    }
}

const ELFOSABI_AMDGPU_HSA: u8 = 64;
