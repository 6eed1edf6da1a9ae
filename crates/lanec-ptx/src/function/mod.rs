//! Prints one function from legal IR.

mod calls;
mod control;
mod float;
mod integer;
mod memory;
mod patterns;
mod phis;

use lanec_ir::*;
use lanec_passes::Context;
use smallvec::SmallVec;

use crate::Options;
use crate::inline_asm::Template;
use crate::intrinsics::Lowering;
use crate::names::Names;
use crate::operand::{Class, Operand, Place};
use crate::signature::{Numbered, PARAM, write_head, write_launch_bounds};
use crate::target::Features;
use crate::text::{List, put};

type Operands = SmallVec<[Operand; 8]>;

/// What the functions of a module share while they are printed.
pub(crate) struct Shared<'a> {
    pub names: Names<'a>,
    pub features: Features,
    pub is_referred_to: Vec<bool>,
    /// The source files that some `.loc` names.
    pub files_named: Vec<bool>,
    lowerings: Vec<Option<Lowering>>,
    templates: Vec<Option<Template>>,
    /// How many pieces of inline assembly there have been, for `${:uid}`.
    asm_count: u32,
}

impl<'a> Shared<'a> {
    pub fn new(module: &Module, names: Names<'a>, features: Features) -> Self {
        Self {
            names,
            features,
            is_referred_to: vec![false; module.globals.len()],
            files_named: vec![false; module.debug.files.len()],
            lowerings: module.intrinsics.keys().map(|_| None).collect(),
            templates: module.asms.keys().map(|_| None).collect(),
            asm_count: 0,
        }
    }

    pub fn refer_to(&mut self, id: GlobalId) {
        self.is_referred_to[id.index()] = true;
        self.names.need(id);
    }
}

pub(crate) fn write(cx: Context, body: &Body, options: &Options, shared: &mut Shared) -> Result<String> {
    let mut printer = Printer {
        cx,
        body,
        options,
        shared,
        flushes: cx.target.flushes_floats(cx.function),
        out: String::with_capacity(32 * body.value_count()),
        declarations: String::new(),
        registers: vec![0; body.value_count()],
        counts: [0; 4],
        labels: body.block_count(),
        block: Block::ENTRY,
        location: SourceLocation::default(),
    };
    printer.blocks()?;

    let Printer { out: code, declarations, counts, .. } = printer;
    let mut out = String::with_capacity(1024 + declarations.len() + code.len());
    put!(&mut out, "\n");
    write_head(&mut out, cx.types(), &cx.module.globals[cx.id], cx.function, shared.names.of(cx.id))?;
    put!(&mut out, "\n");
    if cx.function.is_kernel() {
        write_launch_bounds(&mut out, cx.function, &mut shared.features)?;
    }
    put!(&mut out, "{\n");
    for (class, count) in Class::ALL.into_iter().zip(counts).filter(|&(_, count)| count != 0) {
        put!(&mut out, "\t.reg ", class.untyped(), " ", class.prefix(), "<", count + 1, ">;\n");
    }
    put!(&mut out, declarations, "\n", code, "}\n");
    Ok(out)
}

struct Printer<'a, 'b> {
    cx: Context<'a>,
    body: &'a Body,
    options: &'a Options,
    shared: &'a mut Shared<'b>,
    /// Whether subnormal `float`s count as zero.
    flushes: bool,
    out: String,
    /// The stack objects.
    declarations: String,
    /// The number of each value's register within its class; 0 until it has one.
    registers: Vec<u32>,
    /// How many registers of each class there are.
    counts: [u32; 4],
    /// How many labels there are. The first are the blocks'.
    labels: usize,
    block: Block,
    location: SourceLocation,
}

/// Prints an instruction: the pieces of its name, then its operands.
macro_rules! emit {
    ($printer:expr, [$($name:expr),+] $(, $operand:expr)+) => {{
        let operands = [$($operand),+];
        $crate::text::put!(&mut $printer.out, "\t", $($name,)+ " ", $crate::text::List(&operands), ";\n");
    }};
}
use emit;

impl Printer<'_, '_> {
    #[inline]
    fn class(&self, ty: Type) -> Class {
        Class::for_bits(self.cx.types().bits(ty))
    }

    /// A register that nothing else uses.
    #[inline]
    fn temporary(&mut self, ty: Type) -> Operand {
        let class = self.class(ty);
        self.counts[class as usize] += 1;
        Operand { ty, class, place: Place::Register(self.counts[class as usize]) }
    }

    fn immediate(&self, ty: Type, bits: u64) -> Operand {
        Operand { ty, class: self.class(ty), place: Place::Constant(bits) }
    }

    /// The register that an instruction's result has, given on first mention.
    #[inline]
    fn result(&mut self, value: Value) -> Operand {
        let ty = self.body.ty(value);
        let class = self.class(ty);
        if self.registers[value.index()] == 0 {
            self.counts[class as usize] += 1;
            self.registers[value.index()] = self.counts[class as usize];
        }
        Operand { ty, class, place: Place::Register(self.registers[value.index()]) }
    }

    fn results(&mut self, value: Value) -> Operands {
        match self.body.ty(value) {
            Type::VOID => Operands::new(),
            ty if ty.is_tuple() => (0..ty.tuple_len()).map(|position| self.result(value.result(position))).collect(),
            _ => Operands::from_slice(&[self.result(value)]),
        }
    }

    /// A value as `mov` takes it: any constant is an immediate.
    #[inline]
    fn source(&mut self, value: Value) -> Operand {
        let inst = self.body[value];
        match inst.op {
            Op::Const => self.immediate(inst.ty, self.body.payload(value)),
            Op::Undef => self.temporary(inst.ty),
            Op::Global | Op::ParamAddress => {
                let address = self.temporary(inst.ty);
                put!(&mut self.out, "\tmov", address.class.integer(false), " ", address, ", ");
                self.symbol(value);
                put!(&mut self.out, ";\n");
                address
            }
            _ => self.result(value),
        }
    }

    /// A value as most instructions take it: there are no immediates of 16-bit floats, nor of predicates.
    #[inline]
    fn operand(&mut self, value: Value) -> Operand {
        let ty = self.body.ty(value);
        let has_immediates = !ty.is_vector() && !matches!(ty, Type::I1 | Type::F16 | Type::BF16);
        if has_immediates { self.source(value) } else { self.register(value) }
    }

    #[inline]
    fn register(&mut self, value: Value) -> Operand {
        let source = self.source(value);
        if source.as_constant().is_none() {
            return source;
        }
        let register = self.temporary(source.ty);
        self.copy(register, source);
        register
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        if to.place != from.place {
            emit!(self, ["mov", to.class.untyped()], to, from);
        }
    }

    /// Prints the name of a global or a parameter.
    fn symbol(&mut self, value: Value) {
        match self.body.as_global(value) {
            Some(id) => {
                self.shared.refer_to(id);
                put!(&mut self.out, self.shared.names.of(id));
            }
            None => put!(&mut self.out, Numbered(PARAM, self.body[value].imm as usize)),
        }
    }

    /// Prints an instruction that takes an IR instruction's operands as they are.
    #[inline]
    fn plain(&mut self, name: [&str; 4], value: Value) {
        let mut operands = [self.result(value); 4];
        let args = self.body.args(value);
        args.iter().zip(&mut operands[1..]).for_each(|(&arg, operand)| *operand = self.operand(arg));
        put!(&mut self.out, "\t", name[0], name[1], name[2], name[3], " ", List(&operands[..=args.len()]), ";\n");
    }

    #[inline]
    fn locate(&mut self, index: u32) {
        if let Some(&location) = self.cx.module.debug.location(index).filter(|&&location| location != self.location) {
            self.location = location;
            self.shared.files_named[location.file as usize] = true;
            put!(&mut self.out, "\t.loc ", location.file + 1, " ", location.line, " ", location.column, "\n");
        }
    }

    fn instruction(&mut self, value: Value) -> Result<()> {
        use Op::*;
        let inst = self.body[value];
        if matches!(inst.op, Bitcast | Freeze | Bounded) {
            // The same register under another type.
            if let Place::Register(number) = self.register(self.body.arg(value, 0)).place {
                self.registers[value.index()] = number;
            }
            return Ok(());
        }
        self.locate(self.body.origin(value).location);
        match inst.op {
            Result => Ok(()),
            Call => self.call(value),
            Intrinsic => self.intrinsic(value),
            InlineAsm => self.inline_asm(value),
            Load | Store => self.load_or_store(value),
            AtomicRmw | CmpXchg => self.atomic(value),
            Fence => self.fence(inst.access().ordering(), inst.access().scope()),
            Alloca | StackSave | StackRestore => self.stack(value),
            AddrSpaceCast => {
                let (to, from) = (self.result(value), self.register(self.body.arg(value, 0)));
                self.convert_address(to, from)
            }
            IsPrivate => {
                emit!(self, ["isspacep.local"], self.result(value), self.register(self.body.arg(value, 0)));
                Ok(())
            }
            Trap => {
                put!(&mut self.out, "\ttrap;\n");
                Ok(())
            }
            Select | Half | Concat => self.move_bits(value),
            _ if inst.ty.is_float() || self.body.ty(self.body.arg(value, 0)).is_float() => self.float(value),
            _ => self.integer(value),
        }
    }
}
