//! Reaches a device function from outside: directly where the target's ABI is simple, else through a kernel that calls it.

use std::fmt::Write;

use lanec_ir::{
    AddressSpace, Aggregate, Convention, EntityRef, Function, GlobalId, Linkage, Module, Param, ParamFlags, Type,
    Types, Vendor,
};

use crate::interp::value::{Bits, Image, Scalar, decode, each_scalar, encode, exact_image, image_bytes};
use crate::interp::{Interpreter, passed_type};
use crate::{Error, ErrorKind, Program, Result, ptx};

const PREFIX: &str = "lanec_sim_call_";

pub(super) fn is_caller(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Whether the PTX ABI passes a type as memory holds it.
fn is_plain(types: &Types, ty: Type) -> bool {
    let mut is_plain = true;
    each_scalar(types, ty, 0, &mut |element, _| is_plain &= matches!(types.bits(element), 8 | 16 | 32 | 64 | 128));
    is_plain || (ty.is_scalar() && types.bits(ty) <= 64)
}

fn has_plain_signature(module: &Module, function: &Function) -> bool {
    let signature = &function.signature;
    let mut params = signature.params.iter().chain([&signature.result]);
    signature.fixed_params.is_none() && params.all(|param| param.is_by_value() || is_plain(&module.types, param.ty))
}

/// How a function is run.
pub(super) enum Entry {
    Kernel,
    Direct,
    /// Through this kernel, which takes an array for each argument and one for the result, with an element per thread.
    Caller(String),
}

impl Entry {
    pub fn of(interpreter: &Interpreter, code: &dyn Program, name: &str) -> Result<Self> {
        let (id, function) = interpreter.function(name)?;
        let caller = format!("{PREFIX}{}", id.index());
        if function.is_kernel() {
            Ok(Self::Kernel)
        } else if interpreter.function(&caller).is_ok() {
            Ok(Self::Caller(caller))
        } else if code.can_call(name) && has_plain_signature(&interpreter.module, function) {
            Ok(Self::Direct)
        } else {
            Err(Error::new(
                ErrorKind::Unsupported,
                "the given code has no way to call this device function from outside",
            ))
        }
    }
}

/// A direct call passes an integer in at least 32 bits. Above its own, they count only if an attribute says what they are.
pub(super) fn promoted(types: &Types, param: &Param, image: Image) -> Image {
    if !param.ty.is_int() || param.ty.is_vector() || param.ty.element_bits() >= 32 {
        return image;
    }
    let Scalar { bits, doubt } = decode(types, param.ty, &image).remove(0);
    let number =
        if param.flags.contains(ParamFlags::SIGN_EXTEND) { bits.signed(param.ty.element_bits()) } else { bits.big() };
    let mut wide = encode(types, Type::I32, &[Scalar::exact(Bits::wrapping(number, 32)).doubting(doubt)]);
    if !param.flags.intersects(ParamFlags::SIGN_EXTEND | ParamFlags::ZERO_EXTEND) {
        let known = image.iter().map(|byte| byte.known).chain([0; 4]);
        wide.iter_mut().zip(known).for_each(|(byte, known)| byte.known = known);
    }
    wide
}

pub(super) fn promoted_arguments(types: &Types, function: &Function, arguments: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let params = function.signature.params.iter();
    params.zip(arguments).map(|(param, bytes)| image_bytes(&promoted(types, param, exact_image(bytes)))).collect()
}

/// A type in full, where messages abbreviate.
fn spelled(types: &Types, ty: Type) -> String {
    match types.aggregate(ty) {
        Some(Aggregate::Array { element, length }) => format!("[{length} x {}]", spelled(types, *element)),
        Some(Aggregate::Struct { fields, packed }) => {
            let fields = fields.iter().map(|&field| spelled(types, field)).collect::<Vec<_>>().join(", ");
            if *packed { format!("<{{ {fields} }}>") } else { format!("{{ {fields} }}") }
        }
        None => types.display(ty).to_string(),
    }
}

fn quoted(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_graphic() && !b"\"\\".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:02X}")
        }
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// The text of a module, with a kernel added for each device function that compiled code could not be asked to call.
pub(crate) fn with_callers(source: &[u8], module: &Module, for_all: bool) -> Vec<u8> {
    let mut text = String::new();
    for (id, function) in module.functions().filter(|(_, function)| function.body.is_some() && !function.is_kernel()) {
        let global = &module.globals[id];
        let is_direct = !for_all
            && module.types.layout().vendor() == Vendor::Nvidia
            && !global.linkage.is_discardable()
            && ptx::is_identifier(&global.name)
            && has_plain_signature(module, function);
        if !is_direct && global.linkage != Linkage::AvailableExternally {
            // Writing to a string cannot fail.
            let _ = write_caller(&mut text, module, id, function);
        }
    }
    [source, text.as_bytes()].concat()
}

fn write_caller(text: &mut String, module: &Module, id: GlobalId, function: &Function) -> std::fmt::Result {
    let (types, signature) = (&module.types, &function.signature);
    let (convention, thread_id) = match types.layout().vendor() {
        Vendor::Nvidia => ("ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x"),
        Vendor::Amd => ("amdgpu_kernel", "llvm.amdgcn.workitem.id.x"),
    };
    let attributes = |param: &Param| {
        let flags = [
            (ParamFlags::ZERO_EXTEND, "zeroext "),
            (ParamFlags::SIGN_EXTEND, "signext "),
            (ParamFlags::IN_REGISTER, "inreg "),
        ];
        let mut text: String =
            flags.iter().filter(|(flag, _)| param.flags.contains(*flag)).map(|(_, name)| *name).collect();
        text.extend(param.is_by_value().then(|| format!("byval({}) ", spelled(types, param.pointee))));
        text.extend(param.align.filter(|_| param.is_by_value()).map(|align| format!("align {} ", align.bytes())));
        text.extend(param.stack_align.map(|align| format!("alignstack({}) ", align.bytes())));
        text
    };
    let arrays: String = (0..signature.params.len()).map(|index| format!("ptr addrspace(1) %array{index}, ")).collect();
    let inherited =
        function.attributes.iter().filter(|(key, _)| key.starts_with("denormal-fp-math") || key.starts_with("target-"));
    let inherited: String = inherited.map(|(key, value)| format!("{}={} ", quoted(key), quoted(value))).collect();
    writeln!(
        text,
        "\ndefine {convention} void @{PREFIX}{}({arrays}ptr addrspace(1) %results) {inherited}{{",
        id.index()
    )?;
    writeln!(text, "  %thread = call i32 @{thread_id}()")?;
    let mut arguments = Vec::new();
    for (index, param) in signature.params.iter().enumerate() {
        let (ty, space) = (spelled(types, passed_type(param)), param.ty.address_space());
        // An `inreg` argument must be the same in every lane.
        let element = if param.flags.contains(ParamFlags::IN_REGISTER) { "0" } else { "%thread" };
        writeln!(text, "  %at{index} = getelementptr {ty}, ptr addrspace(1) %array{index}, i32 {element}")?;
        writeln!(text, "  %value{index} = load {ty}, ptr addrspace(1) %at{index}")?;
        let mut argument = format!("%value{index}");
        if passed_type(param) != param.ty {
            let stack =
                if types.layout().vendor() == Vendor::Amd { AddressSpace::PRIVATE } else { AddressSpace::GENERIC };
            let align = types.align(param.pointee).max(param.align.unwrap_or_default()).bytes();
            writeln!(text, "  %copy{index} = alloca {ty}, align {align}, addrspace({})", stack.0)?;
            writeln!(text, "  store {ty} {argument}, ptr addrspace({}) %copy{index}", stack.0)?;
            let cast = if space == stack { "bitcast" } else { "addrspacecast" };
            writeln!(
                text,
                "  %cast{index} = {cast} ptr addrspace({}) %copy{index} to {}",
                stack.0,
                spelled(types, param.ty)
            )?;
            argument = format!("%cast{index}");
        }
        arguments.push(format!("{} {}{argument}", spelled(types, param.ty), attributes(param)));
    }
    let name = &module.globals[id].name;
    let name = if name.bytes().all(|byte| byte.is_ascii_digit()) { name.to_string() } else { quoted(name) };
    let result = spelled(types, signature.result.ty);
    let fixed: String = signature.params.iter().map(|param| format!("{}, ", spelled(types, param.ty))).collect();
    let call = format!(
        "call {}{}{result} {}@{name}({}) noinline",
        if signature.convention == Convention::AmdGfx { "amdgpu_gfx " } else { "" },
        attributes(&signature.result),
        signature.fixed_params.map_or(String::new(), |_| format!("({fixed}...) ")),
        arguments.join(", "),
    );
    if signature.result.ty == Type::VOID {
        writeln!(text, "  {call}")?;
    } else {
        writeln!(text, "  %result = {call}\n  %at = getelementptr {result}, ptr addrspace(1) %results, i32 %thread")?;
        writeln!(text, "  store {result} %result, ptr addrspace(1) %at")?;
    }
    writeln!(text, "  ret void\n}}")
}
