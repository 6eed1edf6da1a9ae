//! Truth values: comparisons, logic on lane masks, selects, and the way from a mask to SCC.

use lanec_amd_isa::Op as Isa;
use lanec_ir::{EntityRef, IntPredicate, Op, Type, Value};

use super::Selector;
use super::emit::Source;
use super::values::{Dword, Dwords, EXEC, ZERO};
use crate::mir::Flags;

/// By [`IntPredicate`]: the scalar comparison of 32 bits, and the vector ones of 32 and 64.
const INTEGER: [[Isa; 3]; 10] = {
    use Isa::*;
    [
        [SCmpEqU32, VCmpEqU32, VCmpEqU64],
        [SCmpLgU32, VCmpNeU32, VCmpNeU64],
        [SCmpLtU32, VCmpLtU32, VCmpLtU64],
        [SCmpGeU32, VCmpGeU32, VCmpGeU64],
        [SCmpGtU32, VCmpGtU32, VCmpGtU64],
        [SCmpLeU32, VCmpLeU32, VCmpLeU64],
        [SCmpLtI32, VCmpLtI32, VCmpLtI64],
        [SCmpGeI32, VCmpGeI32, VCmpGeI64],
        [SCmpGtI32, VCmpGtI32, VCmpGtI64],
        [SCmpLeI32, VCmpLeI32, VCmpLeI64],
    ]
};

/// By [`FloatPredicate`](lanec_ir::FloatPredicate): the comparisons of 16, 32 and 64 bits.
const FLOAT: [[Isa; 3]; 16] = {
    use Isa::*;
    [
        [VCmpFF16, VCmpFF32, VCmpFF64],
        [VCmpEqF16, VCmpEqF32, VCmpEqF64],
        [VCmpGtF16, VCmpGtF32, VCmpGtF64],
        [VCmpGeF16, VCmpGeF32, VCmpGeF64],
        [VCmpLtF16, VCmpLtF32, VCmpLtF64],
        [VCmpLeF16, VCmpLeF32, VCmpLeF64],
        [VCmpLgF16, VCmpLgF32, VCmpLgF64],
        [VCmpOF16, VCmpOF32, VCmpOF64],
        [VCmpUF16, VCmpUF32, VCmpUF64],
        [VCmpNlgF16, VCmpNlgF32, VCmpNlgF64],
        [VCmpNleF16, VCmpNleF32, VCmpNleF64],
        [VCmpNltF16, VCmpNltF32, VCmpNltF64],
        [VCmpNgeF16, VCmpNgeF32, VCmpNgeF64],
        [VCmpNgtF16, VCmpNgtF32, VCmpNgtF64],
        [VCmpNeqF16, VCmpNeqF32, VCmpNeqF64],
        [VCmpTF16, VCmpTF32, VCmpTF64],
    ]
};

/// Of the instructions for `half`, `float` and `double`, the one for a type.
pub(super) fn for_float(ty: Type, ops: [Isa; 3]) -> Isa {
    ops[ty.element_bits().ilog2() as usize - 4]
}

impl Selector<'_> {
    /// The scalar instruction that makes a comparison, if there is one.
    fn scalar_comparison(&self, value: Value) -> Option<Isa> {
        let [x, _] = self.peek(value, Op::ICmp).filter(|_| self.has_scalar_operands(value))?;
        match (self.dword_count(self.body.ty(x)), self.body[value].int_predicate()) {
            (1, predicate) => Some(INTEGER[predicate as usize][0]),
            (_, IntPredicate::Eq) => Some(Isa::SCmpEqU64),
            (_, IntPredicate::Ne) => Some(Isa::SCmpLgU64),
            _ => None,
        }
    }

    pub fn compare(&mut self, value: Value) -> Dwords {
        let (inst, args) = (self.body[value], self.body.args(value));
        if self.scalar_comparison(value).is_some() {
            let (all, none) = (
                Dwords::from_elem(Dword::Constant(u32::MAX), self.mask_dwords()),
                Dwords::from_elem(ZERO, self.mask_dwords()),
            );
            let choice = self.scalar_operands(self.for_masks(Isa::SCselectB32, Isa::SCselectB64), &[&all, &none]);
            self.set_scc(value);
            return self.push_scalar(choice, Flags::READS_SCC);
        }
        match inst.op {
            Op::IsFloatClass => {
                let op = for_float(self.body.ty(args[0]), [Isa::VCmpClassF16, Isa::VCmpClassF32, Isa::VCmpClassF64]);
                let mut sources = [self.whole_float_source(args[0]), Dword::Constant(inst.imm).into()];
                self.valu(op, &mut sources)
            }
            _ => self.compare_lanes(inst.op, inst.imm, args[0], args[1]),
        }
    }

    /// `ICmp` or `FCmp` with a predicate, on the vector unit. Inactive lanes yield 0.
    pub fn compare_lanes(&mut self, op: Op, predicate: u32, x: Value, y: Value) -> Dwords {
        let ty = self.body.ty(x);
        let (op, mut sources) = match op {
            Op::ICmp => {
                (INTEGER[predicate as usize][self.dword_count(ty)], [x, y].map(|side| Source::from(self.get(side))))
            }
            _ => (for_float(ty, FLOAT[predicate as usize]), [x, y].map(|side| self.whole_float_source(side))),
        };
        self.valu(op, &mut sources)
    }

    /// A truth value's mask, and whether a set bit stands for true.
    pub fn mask_and_sense(&mut self, condition: Value) -> (Dwords, bool) {
        match self.negated(condition) {
            Some(opposite) => (self.get(opposite), false),
            None => (self.get(condition), true),
        }
    }

    /// Puts a uniform truth value in SCC, as the last thing that it does, and tells whether set stands for true.
    pub fn set_scc(&mut self, condition: Value) -> bool {
        if let Some(opposite) = self.negated(condition) {
            return !self.set_scc(opposite);
        }
        let Some(op) = self.scalar_comparison(condition) else {
            let mask = self.get(condition);
            self.salu(self.for_masks(Isa::SAndB32, Isa::SAndB64), &[&mask, &EXEC]);
            return true;
        };
        let (x, y) = (self.body.arg(condition, 0), self.body.arg(condition, 1));
        if let Some([word, bit]) =
            self.peek(x, Op::And).filter(|_| self.uses[x.index()] == 1 && self.has_scalar_operands(x))
            && let Some(bit) = self.body.as_constant(bit).filter(|bit| bit.is_power_of_two())
            && self.body.as_constant(y) == Some(0)
            && matches!(op, Isa::SCmpEqU32 | Isa::SCmpLgU32)
        {
            let word = self.get(word);
            self.salu(
                if op == Isa::SCmpEqU32 { Isa::SBitcmp0B32 } else { Isa::SBitcmp1B32 },
                &[&word, &[Dword::Constant(bit.ilog2())]],
            );
            return true;
        }
        let (x, y) = (self.get(x), self.get(y));
        self.salu(op, &[&x, &y]);
        true
    }

    /// `And`, `Or` or `Xor` of truth values.
    pub fn logic(&mut self, value: Value) -> Dwords {
        let (op, args) = (self.body.op(value), self.body.args(value));
        if let Some(opposite) = self.negated(value) {
            let mask = self.get(opposite);
            return self.salu(self.for_masks(Isa::SNotB32, Isa::SNotB64), &[&mask]);
        }
        let (first, second) = if self.negated(args[0]).is_some() { (args[1], args[0]) } else { (args[0], args[1]) };
        let (first, (second, is_plain)) = (self.get(first), self.mask_and_sense(second));
        let (wave32, wave64) = match (op, is_plain) {
            (Op::And, true) => (Isa::SAndB32, Isa::SAndB64),
            (Op::And, false) => (Isa::SAndNot1B32, Isa::SAndNot1B64),
            (Op::Or, true) => (Isa::SOrB32, Isa::SOrB64),
            (Op::Or, false) => (Isa::SOrNot1B32, Isa::SOrNot1B64),
            (_, true) => (Isa::SXorB32, Isa::SXorB64),
            (_, false) => (Isa::SXnorB32, Isa::SXnorB64),
        };
        self.salu(self.for_masks(wave32, wave64), &[&first, &second])
    }

    pub fn mask_of_nonzero(&mut self, word: Dword) -> Dwords {
        self.valu(Isa::VCmpNeU32, &mut [ZERO.into(), word.into()])
    }

    /// 1 in the lanes of a mask, and 0 in the others.
    pub fn one_where(&mut self, mask: &[Dword]) -> Dword {
        match mask[0] {
            Dword::Constant(bits) => Dword::Constant(bits & 1),
            Dword::Undefined => Dword::Undefined,
            _ => self.choose(mask, Dword::Constant(1), ZERO),
        }
    }

    /// `yes` in the lanes of a mask, and `no` in the others.
    pub fn choose(&mut self, mask: &[Dword], yes: impl Into<Source>, no: impl Into<Source>) -> Dword {
        self.valu(Isa::VCndmaskB32, &mut [no.into(), yes.into(), mask.into()])[0]
    }

    pub fn select(&mut self, value: Value) -> Dwords {
        let (ty, args) = (self.body.ty(value), self.body.args(value));
        let (mut yes, mut no) = (self.get(args[1]), self.get(args[2]));
        if ty == Type::I1 {
            let (condition, xor) = (self.get(args[0]), self.for_masks(Isa::SXorB32, Isa::SXorB64));
            let difference = self.salu(xor, &[&yes, &no]);
            let change = self.salu(self.for_masks(Isa::SAndB32, Isa::SAndB64), &[&difference, &condition]);
            return self.salu(xor, &[&no, &change]);
        }
        if self.has_scalar_operands(value) {
            let mut condition = args[0];
            while let Some(opposite) = self.negated(condition) {
                (condition, yes, no) = (opposite, no, yes);
            }
            // Moves leave SCC alone, but each choice must follow what sets it or the choice before.
            let choices: Vec<_> = (0..yes.len())
                .map(|at| self.scalar_operands(Isa::SCselectB32, &[&yes[at..=at], &no[at..=at]]))
                .collect();
            self.set_scc(condition);
            return choices.into_iter().flat_map(|choice| self.push_scalar(choice, Flags::READS_SCC)).collect();
        }
        let (mask, is_plain) = self.mask_and_sense(args[0]);
        if !is_plain {
            std::mem::swap(&mut yes, &mut no);
        }
        if ty == Type::F32 {
            let [yes, no] = [is_plain, !is_plain].map(|is_first| self.float_source(args[if is_first { 1 } else { 2 }]));
            return Dwords::from_slice(&[self.choose(&mask, yes, no)]);
        }
        yes.into_iter().zip(no).map(|(yes, no)| if yes == no { yes } else { self.choose(&mask, yes, no) }).collect()
    }

    /// The lanes in which a truth value holds, as a number of `dwords` dwords.
    pub fn ballot(&mut self, condition: Value, dwords: usize) -> Dwords {
        let is_exact = matches!(self.body.op(condition), Op::ICmp | Op::FCmp)
            && self.plan.homes[condition.index()] == self.block
            && self.scalar_comparison(condition).is_none();
        let mut mask = self.get(condition);
        if !is_exact {
            mask = self.salu(self.for_masks(Isa::SAndB32, Isa::SAndB64), &[&mask, &EXEC]);
            // It reads EXEC, so it must not be moved or repeated elsewhere.
            self.last().flags |= Flags::HAS_EFFECTS;
        }
        mask.resize(dwords, ZERO);
        mask
    }
}
