//! A module: its globals, and the tables that their code points into.

use std::borrow::Cow;

use bitflags::bitflags;
use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{AddressSpace, Align, Body, DataLayout, Effects, Inst, Intrinsic, Op, Type, Types, Value};

/// Text from the input, borrowed unless it had escapes.
pub type Name<'a> = Cow<'a, str>;

/// A function, variable or alias of one [`Module`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "@");

/// An entry of [`Module::signatures`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SignatureId(u32);
entity_impl!(SignatureId, "signature");

/// An entry of [`Module::intrinsics`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct IntrinsicId(u32);
entity_impl!(IntrinsicId, "intrinsic");

/// An entry of [`Module::asms`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AsmId(u32);
entity_impl!(AsmId, "asm");

/// One unit of compilation. `'a` is the lifetime of the input.
#[derive(Clone, Debug)]
pub struct Module<'a> {
    pub types: Types,
    /// Intrinsics and LLVM's own variables (`llvm.used`) are not among these.
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    /// The signatures of calls.
    pub signatures: PrimaryMap<SignatureId, Signature>,
    /// One entry for each name that is called.
    pub intrinsics: PrimaryMap<IntrinsicId, Intrinsic<'a>>,
    pub asms: PrimaryMap<AsmId, InlineAsm<'a>>,
    /// The lines of `module asm`.
    pub module_asm: Vec<Name<'a>>,
    /// The entries of `!llvm.module.flags` whose values are integers.
    pub flags: Vec<(Name<'a>, i64)>,
    pub debug: DebugInfo<'a>,
    /// `opencl.ocl.version` and `llvm.printf.fmts`.
    pub notes: Notes<'a>,
}

/// Metadata that changes no code, but that AMD's runtime is told: named lists, with their numbers as text.
#[derive(Clone, Debug, Default)]
pub struct Notes<'a>(pub Vec<(&'static str, Vec<Name<'a>>)>);

impl<'a> Notes<'a> {
    /// A kernel's own names for its parameters, with `""` for those that are only numbered.
    pub const PARAMETER_NAMES: &'static str = "parameter names";

    pub fn get(&self, name: &str) -> Option<&[Name<'a>]> {
        self.0.iter().find(|(key, _)| *key == name).map(|(_, list)| &list[..])
    }
}

impl<'a> Module<'a> {
    pub fn new(layout: DataLayout) -> Self {
        Self {
            types: Types::new(layout),
            globals: PrimaryMap::new(),
            signatures: PrimaryMap::new(),
            intrinsics: PrimaryMap::new(),
            asms: PrimaryMap::new(),
            module_asm: Vec::new(),
            flags: Vec::new(),
            debug: DebugInfo::default(),
            notes: Notes::default(),
        }
    }

    /// The value of a module flag.
    pub fn flag(&self, name: &str) -> Option<i64> {
        self.flags.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
    }

    /// The global of this name, by a linear search.
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.globals.iter().find(|(_, global)| global.name == name).map(|(id, _)| id)
    }

    /// The global, if it is a function.
    pub fn function(&self, id: GlobalId) -> Option<&Function<'a>> {
        if let Definition::Function(function) = &self.globals[id].definition { Some(function) } else { None }
    }

    pub fn function_mut(&mut self, id: GlobalId) -> Option<&mut Function<'a>> {
        if let Definition::Function(function) = &mut self.globals[id].definition { Some(function) } else { None }
    }

    /// The global, if it is a variable.
    pub fn variable(&self, id: GlobalId) -> Option<&Variable> {
        if let Definition::Variable(variable) = &self.globals[id].definition { Some(variable) } else { None }
    }

    /// Every function, defined or only declared.
    pub fn functions(&self) -> impl Iterator<Item = (GlobalId, &Function<'a>)> {
        self.globals.keys().filter_map(|id| Some((id, self.function(id)?)))
    }

    /// Makes internal and empty each global that may be left out and that nothing needs, so that no back end writes it.
    pub fn drop_unused(&mut self) {
        let is_root = |&id: &GlobalId| {
            let global = &self.globals[id];
            let is_for_host = self.function(id).is_some_and(Function::is_kernel)
                || self.variable(id).is_some_and(|variable| variable.externally_initialized);
            !global.linkage.is_discardable() || global.used || is_for_host || !self.module_asm.is_empty()
        };
        let mut pending: Vec<GlobalId> = self.globals.keys().filter(is_root).collect();
        let mut is_needed = vec![false; self.globals.len()];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_needed[id.as_u32() as usize], true) {
                self.globals[id].for_each_reference(|target| pending.push(target));
            }
        }
        for (global, _) in self.globals.values_mut().zip(is_needed).filter(|&(_, is_needed)| !is_needed) {
            global.linkage = Linkage::Internal;
            if let Definition::Function(function) = &mut global.definition {
                function.body = None;
            }
        }
    }

    /// What an instruction does besides yielding a value.
    #[inline]
    pub fn effects(&self, inst: Inst) -> Effects {
        match inst.op {
            Op::Intrinsic => self.intrinsics[IntrinsicId::from_u32(inst.imm)].effects,
            Op::InlineAsm => self.asms[AsmId::from_u32(inst.imm)].effects(),
            Op::Load if !inst.access().is_plain() => Effects::READS | Effects::WRITES,
            op => op.effects(),
        }
    }
}

/// Something with an address and a name.
#[derive(Clone, Debug)]
pub struct Global<'a> {
    /// Unique in the module. A global that the input only numbers has its number.
    pub name: Name<'a>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub space: AddressSpace,
    pub section: Option<Name<'a>>,
    /// Named in `llvm.used` or `llvm.compiler.used`, so kept even if nothing refers to it.
    pub used: bool,
    /// The byte of the input at which it is defined.
    pub offset: u32,
    pub definition: Definition<'a>,
}

impl Global<'_> {
    /// Visits the globals that its code or its contents name.
    pub fn for_each_reference(&self, mut visit: impl FnMut(GlobalId)) {
        match &self.definition {
            Definition::Function(function) => {
                let Some(body) = &function.body else { return };
                let is_compound = |&value: &Value| body.op(value) == Op::ConstParts;
                let users = body.placed().chain(body.values().filter(is_compound));
                users.flat_map(|user| body.args(user)).filter_map(|&arg| body.as_global(arg)).for_each(visit);
            }
            Definition::Variable(variable) => {
                variable.initializer.iter().flat_map(|contents| &contents.relocations).for_each(|to| visit(to.target));
            }
            Definition::Alias { target, .. } => visit(*target),
        }
    }

    /// Whether another module must define it.
    pub fn is_declaration(&self) -> bool {
        match &self.definition {
            Definition::Function(function) => function.body.is_none(),
            Definition::Variable(variable) => variable.initializer.is_none(),
            Definition::Alias { .. } => false,
        }
    }
}

/// What a global is.
#[derive(Clone, Debug)]
pub enum Definition<'a> {
    Function(Box<Function<'a>>),
    Variable(Variable),
    /// Another name for an address within `target`, which is not itself an alias.
    Alias {
        target: GlobalId,
        addend: i64,
    },
}

/// How a global is seen from other modules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// `internal` or `private`.
    Internal,
    /// Defined elsewhere; the definition here is only for the optimiser.
    AvailableExternally,
    /// May be dropped when unused. With `odr`, every definition means the same.
    LinkOnce {
        odr: bool,
    },
    Weak {
        odr: bool,
    },
    Common,
    ExternWeak,
    Appending,
}

impl Linkage {
    /// Whether the global may be left out when nothing refers to it.
    pub fn is_discardable(self) -> bool {
        matches!(self, Self::Internal | Self::AvailableExternally | Self::LinkOnce { .. })
    }

    /// Whether the linker may choose a definition that means something else.
    pub fn is_replaceable(self) -> bool {
        matches!(self, Self::LinkOnce { odr: false } | Self::Weak { odr: false } | Self::Common | Self::ExternWeak)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub ty: Type,
    /// As stated, or else the type's.
    pub align: Align,
    pub is_constant: bool,
    pub externally_initialized: bool,
    /// From `!nvvm.annotations`.
    pub role: VariableRole,
    /// `None` for a declaration.
    pub initializer: Option<Initializer>,
}

/// What NVIDIA's annotations say that a variable is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VariableRole {
    #[default]
    Plain,
    Managed,
    Texture,
    Surface,
    Sampler,
}

/// A variable's first contents, as bytes and the addresses among them.
#[derive(Clone, Debug, Default)]
pub struct Initializer {
    /// The leading bytes; those after them are zero, and so are undefined ones and those under relocations.
    pub bytes: Vec<u8>,
    /// By rising offset.
    pub relocations: Vec<Relocation>,
    /// The whole initialiser is `undef` or `poison`.
    pub is_undefined: bool,
}

/// The address of a global within an initialiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    /// How many bytes hold the address.
    pub size: u32,
    pub target: GlobalId,
    pub addend: i64,
    /// The space that the address is in: the target's own, or one that it was cast to.
    pub space: AddressSpace,
}

#[derive(Clone, Debug, Default)]
pub struct Function<'a> {
    pub signature: Signature,
    pub flags: FunctionFlags,
    /// String attributes, with `""` for no value. `!nvvm.annotations` are here under their newer names
    /// (`nvvm.maxntid`, `nvvm.reqntid`, `nvvm.minctasm`, `nvvm.maxnreg`, `nvvm.cluster_dim`, `nvvm.maxclusterrank`),
    /// `!reqd_work_group_size` as `reqd_work_group_size`, and denormal modes as `denormal-fp-math[-f32]`.
    /// Each entry of `llvm.global_ctors` or `llvm.global_dtors` is a `global_ctors` or `global_dtors`, with its priority.
    pub attributes: Vec<(Name<'a>, Name<'a>)>,
    /// A kernel's [`Notes::PARAMETER_NAMES`], and OpenCL's `kernel_arg_*` and `work_group_size_hint`.
    pub notes: Notes<'a>,
    /// Where its `DISubprogram` puts it, as in [`Origin::location`](crate::Origin::location).
    pub location: u32,
    /// `None` for a declaration.
    pub body: Option<Body>,
}

impl Function<'_> {
    pub fn is_kernel(&self) -> bool {
        self.signature.convention == Convention::Kernel
    }

    /// The value of a string attribute.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u16 {
        const NO_INLINE = 1;
        const ALWAYS_INLINE = 1 << 1;
        const OPT_NONE = 1 << 2;
        const CONVERGENT = 1 << 3;
        const NO_RETURN = 1 << 4;
        const NO_RECURSE = 1 << 5;
        const STRICT_FP = 1 << 6;
        /// Not an attribute: the function is as its front end wrote it, and is to be optimised.
        const UNOPTIMISED = 1 << 15;
    }
}

/// What a function takes and returns, or what one call passes and expects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub convention: Convention,
    /// For a call, every argument, variadic ones too.
    pub params: Vec<Param>,
    pub result: Param,
    /// For a variadic function, how many parameters come before the `...`.
    pub fixed_params: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    #[default]
    Device,
    /// `ptx_kernel`, `amdgpu_kernel`, or annotated as a kernel.
    Kernel,
    /// `amdgpu_gfx`.
    AmdGfx,
}

/// A parameter or a result, with the attributes that carry meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Param {
    pub ty: Type,
    pub flags: ParamFlags,
    /// The type in `byval(..)` or `byref(..)`; otherwise `void`.
    pub pointee: Type,
    /// `align`: of what a pointer points to.
    pub align: Option<Align>,
    /// `alignstack`, or NVIDIA's `align` annotation: of the parameter itself in memory.
    pub stack_align: Option<Align>,
    /// `dereferenceable`, in bytes.
    pub dereferenceable: u64,
}

impl Param {
    /// A parameter with no attributes.
    pub fn of(ty: Type) -> Self {
        Self { ty, ..Self::default() }
    }

    pub fn is_by_value(&self) -> bool {
        self.flags.contains(ParamFlags::BY_VALUE)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ParamFlags: u16 {
        const ZERO_EXTEND = 1;
        const SIGN_EXTEND = 1 << 1;
        const BY_VALUE = 1 << 2;
        const BY_REFERENCE = 1 << 3;
        const IN_REGISTER = 1 << 4;
        const NO_ALIAS = 1 << 5;
        /// `readonly` or `readnone`.
        const READ_ONLY = 1 << 6;
        /// `writeonly` or `readnone`.
        const WRITE_ONLY = 1 << 7;
        /// `nocapture` or `captures(none)`.
        const NO_CAPTURE = 1 << 8;
        const NON_NULL = 1 << 9;
        const NO_UNDEF = 1 << 10;
        /// `"nvvm.grid_constant"`, or the older annotation.
        const GRID_CONSTANT = 1 << 11;
        const STRUCT_RETURN = 1 << 12;
    }
}

/// The text and constraints of an `asm` expression, with escapes resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm<'a> {
    pub text: Name<'a>,
    pub constraints: Name<'a>,
    /// Marked `sideeffect`, clobbers memory or has an indirect operand.
    pub has_side_effects: bool,
}

impl InlineAsm<'_> {
    /// Even without side effects the text may read memory or other lanes, so it is dropped when unused but never
    /// moved or merged.
    fn effects(&self) -> Effects {
        Effects::READS | Effects::CONVERGENT | if self.has_side_effects { Effects::WRITES } else { Effects::empty() }
    }
}

/// The line table.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo<'a> {
    pub files: Vec<SourceFile<'a>>,
    /// Indexed by [`Origin::location`](crate::Origin::location); entry 0 is not used.
    pub locations: Vec<SourceLocation>,
}

impl DebugInfo<'_> {
    /// The place that an origin names, if it names a line.
    #[inline]
    pub fn location(&self, index: u32) -> Option<&SourceLocation> {
        self.locations.get(index as usize).filter(|location| index != 0 && location.line != 0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile<'a> {
    pub directory: Name<'a>,
    pub name: Name<'a>,
}

impl SourceFile<'_> {
    /// The name within the directory, unless it is absolute on Unix or on Windows.
    pub fn path(&self) -> String {
        let stands_alone =
            self.directory.is_empty() || self.name.starts_with(['/', '\\']) || self.name.get(1..2) == Some(":");
        if stands_alone { self.name.to_string() } else { format!("{}/{}", self.directory, self.name) }
    }
}

/// A place in the program's source. Line 0 is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLocation {
    /// An index into [`DebugInfo::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
}
