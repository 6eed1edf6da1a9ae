//! Integer arithmetic, and moving bits between registers.

use lanec_ir::*;

use super::patterns::{CONVERT_PAIR, Pattern};
use super::{Printer, emit};
use crate::description::requirement;
use crate::operand::{Class, Operand, float_suffix};
use crate::text::{Hex, put};

/// The type suffix that an instruction takes.
#[derive(Clone, Copy)]
enum Suffix {
    Bits,
    Signed,
    Unsigned,
}

/// The instructions that take an operation's operands as they are, and are typed by the first.
fn direct(op: Op) -> Option<(&'static str, Suffix)> {
    use Suffix::*;
    Some(match op {
        Op::Add | Op::PtrAdd => ("add", Signed),
        Op::Sub => ("sub", Signed),
        Op::SAddSat => ("add.sat", Signed),
        Op::SSubSat => ("sub.sat", Signed),
        Op::Mul => ("mul.lo", Signed),
        Op::UMulHigh => ("mul.hi", Unsigned),
        Op::SMulHigh => ("mul.hi", Signed),
        Op::UMulWide => ("mul.wide", Unsigned),
        Op::SMulWide => ("mul.wide", Signed),
        Op::UDiv => ("div", Unsigned),
        Op::SDiv => ("div", Signed),
        Op::URem => ("rem", Unsigned),
        Op::SRem => ("rem", Signed),
        Op::Shl => ("shl", Bits),
        Op::LShr => ("shr", Unsigned),
        Op::AShr => ("shr", Signed),
        Op::And => ("and", Bits),
        Op::Or => ("or", Bits),
        Op::Xor => ("xor", Bits),
        Op::UMin => ("min", Unsigned),
        Op::SMin => ("min", Signed),
        Op::UMax => ("max", Unsigned),
        Op::SMax => ("max", Signed),
        Op::Abs => ("abs", Signed),
        Op::LeadingZeros => ("clz", Bits),
        Op::PopCount => ("popc", Bits),
        Op::BitReverse => ("brev", Bits),
        Op::ZExt => ("cvt.u64", Unsigned),
        Op::SExt => ("cvt.s64", Signed),
        _ => return None,
    })
}

impl Printer<'_, '_> {
    /// Notes the use of an instruction that not every cpu has.
    pub fn require_optional(&mut self, value: Value) -> Result<()> {
        let (inst, operand) = (self.body[value], self.body.ty(self.body.arg(value, 0)));
        let name = if inst.op == Op::Math { MathFunction::from_imm(inst.imm).name() } else { inst.op.name() };
        match requirement(inst, operand) {
            Some(requirement) => self.shared.features.require(requirement, name),
            None => bail!("internal error: PTX has no `{name}` on {operand:?}"),
        }
    }

    pub fn integer(&mut self, value: Value) -> Result<()> {
        let (body, inst) = (self.body, self.body[value]);
        let args = body.args(value);
        let class = self.class(body.ty(args[0]));
        match (inst.op, direct(inst.op)) {
            (Op::Xor, _) if body.as_constant(args[1]) == Some(low_mask(class.bits())) => {
                emit!(self, ["not", class.untyped()], self.result(value), self.operand(args[0]));
            }
            (Op::Sub, _) if body.as_constant(args[0]) == Some(0) => {
                emit!(self, ["neg", class.integer(true)], self.result(value), self.operand(args[1]));
            }
            (_, Some((name, suffix))) if inst.ty.is_vector() => {
                self.require_optional(value)?;
                self.plain([name, if matches!(suffix, Suffix::Signed) { ".s16x2" } else { ".u16x2" }, "", ""], value);
            }
            (_, Some((name, Suffix::Bits))) => self.plain([name, class.untyped(), "", ""], value),
            (_, Some((name, suffix))) => {
                self.plain([name, class.integer(matches!(suffix, Suffix::Signed)), "", ""], value)
            }
            (Op::ICmp, _) => {
                let predicate = inst.int_predicate();
                let name = predicate.name();
                self.plain(["setp.", &name[name.len() - 2..], class.integer(predicate.is_signed()), ""], value);
            }
            (Op::FunnelLeft | Op::FunnelRight, _) => {
                let name = if inst.op == Op::FunnelLeft { "shf.l.wrap.b32" } else { "shf.r.wrap.b32" };
                emit!(
                    self,
                    [name],
                    self.result(value),
                    self.operand(args[1]),
                    self.operand(args[0]),
                    self.operand(args[2])
                );
            }
            (Op::SignExtendLow, _) => {
                let (to, from, suffix) = (self.result(value), self.register(args[0]), class.integer(true));
                match inst.imm {
                    8 | 16 => emit!(self, ["cvt", suffix, ".s", inst.imm], to, from),
                    bits => put!(&mut self.out, "\tbfe", suffix, " ", to, ", ", from, ", 0, ", bits, ";\n"),
                }
            }
            (Op::Permute, _) => {
                let nibble = |(position, from): (u64, u8)| if from == Selector::ANY { position } else { from.into() } << (4 * position);
                let selector = (0..).zip(Selector::from_imm(inst.imm).0).map(nibble).sum();
                let [first, second] = [0, 1].map(|position| match body.op(args[position]) {
                    Op::Undef => self.immediate(Type::I32, 0),
                    _ => self.operand(args[position]),
                });
                let to = self.result(value);
                put!(&mut self.out, "\tprmt.b32 ", to, ", ", first, ", ", second, ", 0x", Hex(selector, 4), ";\n");
            }
            (Op::AddLimbs | Op::SubLimbs, _) => {
                let (limbs, name) = (self.results(value), if inst.op == Op::AddLimbs { "add" } else { "sub" });
                let sources: Vec<Operand> = args.iter().map(|&arg| self.operand(arg)).collect();
                if limbs.iter().any(|limb| limb.class == Class::B64) {
                    self.shared.features.require(crate::target::Requirement::new(20, 43), "a sum of over 64 bits")?;
                }
                for (position, &limb) in limbs.iter().enumerate() {
                    let (takes, gives) =
                        (if position == 0 { "" } else { "c" }, if position + 1 == limbs.len() { "" } else { ".cc" });
                    emit!(
                        self,
                        [name, takes, gives, limb.class.integer(false)],
                        limb,
                        sources[position],
                        sources[limbs.len() + position]
                    );
                }
            }
            _ => bail!("internal error: `{}` was not legalised", inst.op.name()),
        }
        Ok(())
    }

    /// `Select`, `Half` or `Concat`, on any type.
    pub fn move_bits(&mut self, value: Value) -> Result<()> {
        let (body, inst, to) = (self.body, self.body[value], self.result(value));
        match (inst.op, body.args(value)) {
            (Op::Select, &[condition, yes, no]) => {
                let (condition, yes, no) = (self.register(condition), self.source(yes), self.source(no));
                if to.class == Class::Predicate {
                    self.copy(to, no);
                    put!(&mut self.out, "\t@", condition, " mov.pred ", to, ", ", yes, ";\n");
                } else {
                    let suffix = if matches!(inst.ty, Type::F32 | Type::F64) {
                        float_suffix(inst.ty)
                    } else {
                        to.class.untyped()
                    };
                    emit!(self, ["selp", suffix], to, yes, no, condition);
                }
            }
            (Op::Half, &[whole]) if inst.imm == 0 && to.class == Class::B32 => {
                emit!(self, ["cvt.u32.u64"], to, self.register(whole))
            }
            (Op::Half, &[whole]) => {
                let (whole, other) = (self.register(whole), self.temporary(inst.ty));
                let (low, high) = if inst.imm == 0 { (to, other) } else { (other, to) };
                put!(&mut self.out, "\tmov", whole.class.untyped(), " {", low, ", ", high, "}, ", whole, ";\n");
            }
            (_, args) => {
                if let Some(Pattern::ConvertPair([low, high])) = self.pattern(value) {
                    self.shared.features.require(CONVERT_PAIR, "fptrunc")?;
                    emit!(self, ["cvt.rn", float_suffix(inst.ty), ".f32"], to, self.register(high), self.register(low));
                } else if body.op(args[1]) == Op::Undef || body.as_constant(args[1]) == Some(0) {
                    let low = self.register(args[0]);
                    emit!(self, ["cvt", to.class.integer(false), low.class.integer(false)], to, low);
                } else {
                    let (low, high) = (self.register(args[0]), self.register(args[1]));
                    put!(&mut self.out, "\tmov", to.class.untyped(), " ", to, ", {", low, ", ", high, "};\n");
                }
            }
        }
        Ok(())
    }
}
