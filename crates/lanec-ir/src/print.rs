//! Prints IR for people to read, in a notation close to LLVM's.

use std::fmt::{self, Debug, Display, Formatter};

use crate::*;

/// A type as LLVM spells it: see [`Types::display`].
pub struct TypeDisplay<'a> {
    pub(crate) types: Option<&'a Types>,
    pub(crate) ty: Type,
}

impl Debug for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(&TypeDisplay { types: None, ty: *self }, f)
    }
}

impl Display for TypeDisplay<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (ty, inner) = (self.ty, |ty| TypeDisplay { types: self.types, ty });
        match ty.kind() {
            _ if ty.is_vector() => write!(f, "<{} x {}>", ty.lanes(), inner(ty.element())),
            Kind::Void => f.write_str("void"),
            Kind::Int => write!(f, "i{}", ty.element_bits()),
            Kind::Half => f.write_str("half"),
            Kind::BFloat => f.write_str("bfloat"),
            Kind::Float => f.write_str("float"),
            Kind::Double => f.write_str("double"),
            Kind::Fp128 => f.write_str("fp128"),
            Kind::Pointer if ty.address_space() == AddressSpace::GENERIC => f.write_str("ptr"),
            Kind::Pointer => write!(f, "ptr addrspace({})", ty.address_space().0),
            Kind::Tuple => write!(f, "tuple({})", ty.tuple_len()),
            Kind::Aggregate => match self.types.and_then(|types| types.aggregate(ty)) {
                // Named structs can repeat one another exponentially, so inner aggregates are not spelled out.
                Some(Aggregate::Struct { fields, packed }) => {
                    f.write_str(if *packed { "<{ " } else { "{ " })?;
                    separated(f, fields.iter(), |f, field| write!(f, "{field:?}"))?;
                    f.write_str(if *packed { " }>" } else { " }" })
                }
                Some(Aggregate::Array { element, length }) => write!(f, "[{length} x {}]", inner(*element)),
                None => f.write_str("{...}"),
            },
        }
    }
}

fn separated<T>(
    f: &mut Formatter<'_>,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    items.enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write(f, item)
    })
}

/// The blocks of a body, as text.
pub struct BodyDisplay<'a> {
    pub module: &'a Module<'a>,
    pub body: &'a Body,
}

impl BodyDisplay<'_> {
    fn operand(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let (body, inst) = (self.body, self.body[value]);
        match inst.op {
            Op::Const if inst.ty.is_int() => write!(f, "{}", body.as_signed(value).unwrap_or(0)),
            Op::Const => write!(f, "{:#x}", body.payload(value)),
            Op::ConstParts => {
                f.write_str("<")?;
                separated(f, body.args(value).iter(), |f, &part| self.operand(f, part))?;
                f.write_str(">")
            }
            Op::Global => write!(f, "@{}", self.module.globals[GlobalId::from_u32(inst.imm)].name.escape_debug()),
            Op::Param | Op::ParamAddress => write!(f, "%{}{}", inst.op.name(), inst.imm),
            op if op.is_leaf() => f.write_str(op.name()),
            _ => write!(f, "{value}"),
        }
    }

    fn flags(f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let is_float = inst.op == Op::FCmp || inst.ty.is_float() && inst.op != Op::UiToFp;
        let names = if is_float {
            ["reassoc", "nnan", "nsz", "arcp", "ninf", "contract", "afn", "fpmath"]
        } else {
            ["nuw", "nsw", "exact", "disjoint", "nneg", "inbounds", "edge_is_poison", ""]
        };
        (0..8).filter(|bit| inst.flags.bits() >> bit & 1 != 0).try_for_each(|bit| write!(f, " {}", names[bit]))
    }

    fn immediate(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        match inst.op {
            Op::ICmp => write!(f, " {}", inst.int_predicate().name()),
            Op::FCmp => write!(f, " {}", inst.float_predicate().name()),
            Op::Math => write!(f, " {}", MathFunction::from_imm(inst.imm).name()),
            Op::Reduce => write!(f, " {}", Op::from_imm(inst.imm).name()),
            Op::Round | Op::FpTrunc | Op::SiToFp | Op::UiToFp => write!(f, " {}", inst.rounding().name()),
            Op::Permute => write!(f, " {:#010x}", inst.imm),
            Op::Intrinsic => write!(f, " {}", self.module.intrinsics[IntrinsicId::from_u32(inst.imm)].name),
            Op::InlineAsm => write!(f, " {:?}", self.module.asms[AsmId::from_u32(inst.imm)].text),
            Op::ExtractValue | Op::InsertValue | Op::Result | Op::Half => write!(f, " {}", inst.imm),
            Op::Bounded | Op::SignExtendLow | Op::IsFloatClass => write!(f, " {}", inst.imm),
            op if op.has_access() => Self::access(f, inst),
            _ => Ok(()),
        }
    }

    fn access(f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let access = inst.access();
        if inst.op == Op::AtomicRmw {
            write!(f, " {}", access.rmw_op().name())?;
        }
        if access.is_atomic() {
            write!(f, " {} {}", access.ordering().name(), access.scope().name())?;
        }
        if access.narrow_bytes() != 0 {
            write!(f, " {}{}", if access.signed() { 's' } else { 'u' }, access.narrow_bytes() * 8)?;
        }
        for (is_set, name) in [(access.volatile(), " volatile"), (access.invariant(), " invariant")] {
            f.write_str(if is_set { name } else { "" })?;
        }
        write!(f, " align({})", access.align().bytes())
    }

    fn instruction(&self, f: &mut Formatter<'_>, block: Block, value: Value) -> fmt::Result {
        let (body, inst) = (self.body, self.body[value]);
        f.write_str("  ")?;
        if inst.ty != Type::VOID {
            write!(f, "{value}: {} = ", self.module.types.display(inst.ty))?;
        }
        f.write_str(inst.op.name())?;
        Self::flags(f, inst)?;
        self.immediate(f, inst)?;
        f.write_str(if body.args(value).is_empty() { "" } else { " " })?;
        if inst.op == Op::Phi {
            separated(f, body.incoming(value), |f, (from, arg)| {
                write!(f, "{from}: ")?;
                self.operand(f, arg)
            })?;
        } else {
            separated(f, body.args(value).iter(), |f, &arg| self.operand(f, arg))?;
        }
        if inst.op.is_terminator() && !body[block].successors.is_empty() {
            f.write_str(" -> ")?;
            separated(f, body[block].successors.iter(), |f, successor| write!(f, "{successor}"))?;
        }
        f.write_str("\n")
    }
}

impl Display for BodyDisplay<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.body.blocks().filter(|&block| !self.body[block].insts.is_empty()).try_for_each(|block| {
            writeln!(f, "{block}:")?;
            self.body[block].insts.iter().try_for_each(|&value| self.instruction(f, block, value))
        })
    }
}

impl Display for Module<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let display = |ty| self.types.display(ty);
        for global in self.globals.values() {
            let name = global.name.escape_debug();
            match &global.definition {
                Definition::Variable(variable) => {
                    writeln!(f, "@{name} = addrspace({}) global {}", global.space.0, display(variable.ty))?;
                }
                Definition::Alias { target, addend } => {
                    writeln!(f, "@{name} = alias @{} + {addend}", self.globals[*target].name.escape_debug())?;
                }
                Definition::Function(function) => {
                    let verb = if function.body.is_some() { "define" } else { "declare" };
                    let kernel = if function.is_kernel() { " kernel" } else { "" };
                    write!(f, "{verb}{kernel} {} @{name}(", display(function.signature.result.ty))?;
                    separated(f, function.signature.params.iter(), |f, param| write!(f, "{}", display(param.ty)))?;
                    match &function.body {
                        Some(body) => writeln!(f, ") {{\n{}}}", BodyDisplay { module: self, body })?,
                        None => writeln!(f, ")")?,
                    }
                }
            }
        }
        Ok(())
    }
}
