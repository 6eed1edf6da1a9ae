//! Where each IR value is, dword by dword, and moving dwords between banks.

use lanec_amd_isa::{Op as Isa, Operand};
use lanec_ir::*;
use smallvec::SmallVec;

use super::Selector;
use crate::mir::{Bank, Temp};

/// 32 bits of a value. Constants take no register until an instruction cannot do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dword {
    Temp(Temp),
    Constant(u32),
    /// EXEC, M0 and the like. It stands alone for its whole operand.
    Fixed(Operand),
    Undefined,
}

/// A value's dwords, lowest first. A truth value is a lane mask whose inactive lanes hold anything.
pub(crate) type Dwords = SmallVec<[Dword; 2]>;

pub(crate) const ZERO: Dword = Dword::Constant(0);
pub(crate) const EXEC: [Dword; 1] = [Dword::Fixed(Operand::EXEC)];

pub(crate) fn constant64(bits: u64) -> [Dword; 2] {
    [Dword::Constant(bits as u32), Dword::Constant((bits >> 32) as u32)]
}

pub(crate) fn float(value: f32) -> Dword {
    Dword::Constant(value.to_bits())
}

impl Selector<'_> {
    /// How many dwords a value of a legal type has.
    #[inline]
    pub fn dword_count(&self, ty: Type) -> usize {
        if ty == Type::I1 { self.mask_dwords() } else { self.cx.types().bits(ty).div_ceil(32) as usize }
    }

    #[inline]
    pub fn mask_dwords(&self) -> usize {
        1 + usize::from(self.isa.wave64)
    }

    #[inline]
    pub fn temp(&mut self, bank: Bank) -> Temp {
        self.mir.banks.push(bank)
    }

    #[inline]
    pub fn temps(&mut self, bank: Bank, count: usize) -> Dwords {
        (0..count).map(|_| Dword::Temp(self.temp(bank))).collect()
    }

    #[inline]
    pub fn is_vector(&self, dword: Dword) -> bool {
        matches!(dword, Dword::Temp(temp) if self.mir.banks[temp] != Bank::Scalar)
    }

    /// A value, as the block that is being selected sees it.
    #[inline]
    pub fn get(&mut self, value: Value) -> Dwords {
        let (ty, count) = (self.body.ty(value), self.dword_count(self.body.ty(value)));
        let dwords = match self.body.op(value) {
            Op::Const if ty == Type::I1 => constant64(self.body.payload(value).wrapping_neg()),
            Op::Const => constant64(self.body.payload(value)),
            Op::Undef => [Dword::Undefined; 2],
            Op::Global | Op::Param | Op::ParamAddress => return self.leaf(value),
            _ if self.outlives_loop[value.index()] && self.plan.is_from_other_rounds(value, self.block) => {
                let kept = self.kept_per_lane[&value].clone();
                return if ty == Type::I1 { self.mask_of_nonzero(kept[0]) } else { kept };
            }
            _ => self.values[value.index()],
        };
        Dwords::from_buf_and_len(dwords, count)
    }

    /// The lowest dword of a value.
    #[inline]
    pub fn word(&mut self, value: Value) -> Dword {
        self.get(value)[0]
    }

    /// Records a result. Dwords that known bits settle become constants.
    #[inline]
    pub fn define(&mut self, value: Value, dwords: &[Dword]) {
        let mut own = [dwords[0], dwords[dwords.len() - 1]];
        let known = self.known[value.index()];
        if known.bits == 64 && (known.zeros | known.ones) >> 32 == u64::from(u32::MAX) {
            own[1] = Dword::Constant((known.ones >> 32) as u32);
        }
        self.values[value.index()] = own;
        if self.outlives_loop[value.index()] {
            // A scalar register has only the last round's value, and each lane must keep that of its own last round.
            let kept = match self.body.ty(value) {
                Type::I1 => Dwords::from_slice(&[self.one_where(dwords)]),
                _ => own[..dwords.len()]
                    .iter()
                    .map(|&dword| if let Dword::Temp(_) = dword { self.in_vector(dword) } else { dword })
                    .collect(),
            };
            self.kept_per_lane.insert(value, kept);
        }
    }

    /// Records the results of an instruction that yields all of `dwords`, in order.
    pub fn define_results(&mut self, value: Value, mut dwords: &[Dword]) {
        for result in self.results(value) {
            let own;
            (own, dwords) = dwords.split_at(self.dword_count(self.body.ty(result)));
            self.define(result, own);
        }
    }

    /// The values that an instruction yields.
    pub fn results(&self, value: Value) -> impl Iterator<Item = Value> + use<> {
        let ty = self.body.ty(value);
        let count = if ty.is_tuple() { ty.tuple_len() } else { usize::from(ty != Type::VOID) };
        (0..count).map(move |position| if ty.is_tuple() { value.result(position) } else { value })
    }

    pub fn result_dwords(&self, value: Value) -> usize {
        self.results(value).map(|result| self.dword_count(self.body.ty(result))).sum()
    }

    /// The dwords of several values, one after another.
    pub fn gather(&mut self, values: &[Value]) -> Dwords {
        values.iter().flat_map(|&value| self.get(value)).collect()
    }

    /// Whether a value is uniform and needs no VGPR.
    #[inline]
    pub fn is_scalar(&self, value: Value) -> bool {
        !self.plan.is_divergent_in(value, self.block)
            && self.values[value.index()].iter().all(|&dword| !self.is_vector(dword))
    }

    /// Whether the scalar unit can have all the operands of an instruction.
    #[inline]
    pub fn has_scalar_operands(&self, value: Value) -> bool {
        self.body.args(value).iter().all(|&arg| self.is_scalar(arg))
    }

    /// A dword in a VGPR of its own.
    pub fn copy_to_vector(&mut self, dword: Dword) -> Dword {
        if dword == Dword::Undefined { dword } else { self.v(Isa::VMovB32, &[dword]) }
    }

    /// A dword in a VGPR, or undefined.
    #[inline]
    pub fn in_vector(&mut self, dword: Dword) -> Dword {
        if self.is_vector(dword) || dword == Dword::Undefined { dword } else { self.moved(dword, Bank::Vector) }
    }

    /// A uniform dword in an SGPR, or undefined.
    #[inline]
    pub fn in_scalar(&mut self, dword: Dword) -> Dword {
        if self.is_vector(dword) || matches!(dword, Dword::Constant(_)) {
            self.moved(dword, Bank::Scalar)
        } else {
            dword
        }
    }

    /// An operand in VGPRs. A dword that it has twice gets two.
    pub fn all_in_vector(&mut self, dwords: &[Dword]) -> Dwords {
        let mut moved = Dwords::new();
        for &dword in dwords {
            let own = self.in_vector(dword);
            moved.push(if moved.contains(&own) { self.copy_to_vector(dword) } else { own });
        }
        self.with_a_register(moved, Bank::Vector)
    }

    pub fn all_in_scalar(&mut self, dwords: &[Dword]) -> Dwords {
        let mut moved = Dwords::new();
        for &dword in dwords {
            // A constant that several operands share would have to be copied into each.
            let own = if dwords.len() > 1 && matches!(dword, Dword::Constant(_)) {
                self.s(Isa::SMovB32, &[dword])
            } else {
                self.in_scalar(dword)
            };
            moved.push(if own != Dword::Undefined && moved.contains(&own) {
                self.s(Isa::SMovB32, &[own])
            } else {
                own
            });
        }
        self.with_a_register(moved, Bank::Scalar)
    }

    /// An operand needs one temp, from which allocation can tell its bank.
    fn with_a_register(&mut self, mut dwords: Dwords, bank: Bank) -> Dwords {
        if !dwords.is_empty() && dwords.iter().all(|&dword| dword == Dword::Undefined) {
            dwords[0] = self.moved(ZERO, bank);
        }
        dwords
    }

    /// The copy of a dword in another bank, made once in each block.
    fn moved(&mut self, dword: Dword, bank: Bank) -> Dword {
        let key = (dword, bank == Bank::Scalar);
        if let Some(&copy) = self.copies.get(&key) {
            return copy;
        }
        let copy = match bank {
            Bank::Scalar if self.is_vector(dword) => self.v(Isa::VReadfirstlaneB32, &[dword]),
            Bank::Scalar => self.s(Isa::SMovB32, &[dword]),
            _ => self.copy_to_vector(dword),
        };
        self.copies.insert(key, copy);
        copy
    }

    /// The instruction that made `value`, if this block may read its operands instead.
    #[inline]
    pub fn peek<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.body.matches(value, op).filter(|_| !self.plan.is_from_other_rounds(value, self.block))
    }

    /// The same, if `value` is also of this block and has no other user, so that it goes when it is folded in.
    #[inline]
    pub fn absorb<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.body
            .matches(value, op)
            .filter(|_| self.uses[value.index()] == 1 && self.plan.homes[value.index()] == self.block)
    }

    /// A value without the instructions that only rename it.
    #[inline]
    pub fn plain(&self, mut value: Value) -> Value {
        while let Some([inner]) = self.peek(value, Op::Bitcast).or_else(|| self.peek(value, Op::Bounded)) {
            value = inner;
        }
        value
    }
}
