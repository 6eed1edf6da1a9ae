//! A kernel's argument segment, and the metadata that tells the runtime how to fill it.

use lanec_amd_isa::object::Argument;
use lanec_ir::*;

use super::attributes::number;

/// The hidden arguments: name, offset, size, and the `amdgpu-no-` attribute that leaves one out.
const HIDDEN: [(&str, u32, u32, &str); 21] = [
    ("block_count_x", 0, 4, ""),
    ("block_count_y", 4, 4, ""),
    ("block_count_z", 8, 4, ""),
    ("group_size_x", 12, 2, ""),
    ("group_size_y", 14, 2, ""),
    ("group_size_z", 16, 2, ""),
    ("remainder_x", 18, 2, ""),
    ("remainder_y", 20, 2, ""),
    ("remainder_z", 22, 2, ""),
    ("global_offset_x", 40, 8, ""),
    ("global_offset_y", 48, 8, ""),
    ("global_offset_z", 56, 8, ""),
    ("grid_dims", 64, 2, ""),
    ("printf_buffer", 72, 8, ""),
    ("hostcall_buffer", 80, 8, "amdgpu-no-hostcall-ptr"),
    ("multigrid_sync_arg", 88, 8, "amdgpu-no-multigrid-sync-arg"),
    ("heap_v1", 96, 8, "amdgpu-no-heap-ptr"),
    ("default_queue", 104, 8, "amdgpu-no-default-queue"),
    ("completion_action", 112, 8, "amdgpu-no-completion-action"),
    ("dynamic_lds_size", 120, 4, ""),
    ("queue_ptr", 200, 8, "amdgpu-no-queue-ptr"),
];
const HIDDEN_BYTES: u32 = 256;
const HIDDEN_ALIGN: Align = Align::at_least(8);

pub(crate) struct Arguments {
    /// The bytes of each parameter.
    pub places: Vec<std::ops::Range<u32>>,
    /// Where the hidden arguments start, and where they end.
    pub hidden: u32,
    pub bytes: u32,
    pub align: Align,
}

fn is_in_place(param: &Param) -> bool {
    param.flags.intersects(ParamFlags::BY_REFERENCE | ParamFlags::BY_VALUE)
}

impl Arguments {
    pub(super) fn new(types: &Types, function: &Function, has_hidden: bool) -> Result<Self> {
        let (mut end, mut most_aligned, mut places) = (0, Align::at_least(4), Vec::new());
        for param in &function.signature.params {
            let ty = if is_in_place(param) { param.pointee } else { param.ty };
            let align = param.align.filter(|_| is_in_place(param)).unwrap_or(types.align(ty));
            let start = align.round_up(end);
            (end, most_aligned) = (start + types.size(ty), most_aligned.max(align));
            ensure!(end < 1 << 31, "a kernel's arguments cannot take {end} bytes");
            places.push(start as u32..end as u32);
        }
        let hidden = HIDDEN_ALIGN.round_up(end) as u32;
        let hidden_bytes =
            number(function, "amdgpu-implicitarg-num-bytes", 0).map_or(HIDDEN_BYTES, |bytes| bytes.min(1 << 16));
        let (end, align) = match has_hidden && hidden_bytes != 0 {
            true => (hidden + hidden_bytes, most_aligned.max(HIDDEN_ALIGN)),
            false => (end as u32, most_aligned),
        };
        Ok(Self { places, hidden, bytes: end.next_multiple_of(4), align })
    }

    pub fn metadata(&self, module: &Module, function: &Function, has_dynamic_lds: bool) -> Vec<Argument> {
        let params = &function.signature.params;
        let mut arguments: Vec<Argument> =
            params.iter().zip(&self.places).map(|(param, place)| describe(param, place)).collect();
        arguments
            .iter_mut()
            .enumerate()
            .for_each(|(position, argument)| add_source_facts(argument, &function.notes, position));
        let has_dynamic_lds = has_dynamic_lds || arguments.iter().any(|argument| argument.pointee_align.is_some());
        for (name, offset, size, promise) in HIDDEN.into_iter().filter(|_| self.bytes > self.hidden) {
            let is_wanted = match name {
                "printf_buffer" => module.notes.get("llvm.printf.fmts").is_some(),
                "dynamic_lds_size" => has_dynamic_lds,
                _ => function.attribute(promise).is_none(),
            };
            if is_wanted {
                arguments.push(Argument {
                    kind: format!("hidden_{name}"),
                    offset: self.hidden + offset,
                    size,
                    ..Argument::default()
                });
            }
        }
        arguments
    }
}

fn describe(param: &Param, place: &std::ops::Range<u32>) -> Argument {
    let mut argument =
        Argument { kind: "by_value".into(), offset: place.start, size: place.end - place.start, ..Argument::default() };
    if !param.ty.is_pointer() || param.ty.is_vector() || is_in_place(param) {
        return argument;
    }
    let space = param.ty.address_space();
    let names = ["generic", "global", "region", "local", "constant", "private"];
    argument.address_space = names.get(space.0 as usize).map(|&name| name.into());
    argument.kind = if space == AddressSpace::SHARED { "dynamic_shared_pointer" } else { "global_buffer" }.into();
    argument.pointee_align = (space == AddressSpace::SHARED).then(|| param.align.unwrap_or(Align::ONE).bytes() as u32);
    let accesses = [(ParamFlags::READ_ONLY, "read_only"), (ParamFlags::WRITE_ONLY, "write_only")];
    let access = accesses.into_iter().find(|access| param.flags.contains(access.0 | ParamFlags::NO_ALIAS));
    argument.actual_access = access.map(|access| access.1.into());
    argument
}

/// The argument's name, and what OpenCL says of its type.
fn add_source_facts(argument: &mut Argument, notes: &Notes, position: usize) {
    let note = |name| notes.get(name)?.get(position).map(|text| &**text).filter(|text| !text.is_empty());
    let qualified = |word| note("kernel_arg_type_qual")?.split(' ').any(|own| own == word).then_some(true);
    argument.name = note("kernel_arg_name").or(note(Notes::PARAMETER_NAMES)).map(String::from);
    argument.type_name = note("kernel_arg_type").map(String::from);
    argument.access = note("kernel_arg_access_qual").filter(|&access| access != "none").map(String::from);
    [argument.is_const, argument.is_restrict, argument.is_volatile, argument.is_pipe] =
        ["const", "restrict", "volatile", "pipe"].map(qualified);
    let kind = match note("kernel_arg_base_type").unwrap_or_default() {
        _ if argument.is_pipe.is_some() => "pipe",
        "sampler_t" => "sampler",
        "queue_t" => "queue",
        name if name.starts_with("image") && name.ends_with("_t") => "image",
        _ => return,
    };
    (argument.kind, argument.address_space) = (kind.into(), None);
}
