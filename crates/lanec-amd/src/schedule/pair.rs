//! Joins two LDS accesses from one address register into one instruction with two offsets.

use lanec_amd_isa::{Form, Format, Op as Isa, Operand, Slot};
use rustc_hash::FxHashMap;

use crate::mir::{Arg, Bank, Flags, Function, Inst, Opcode};

/// Each access that has a paired form: its size, that form, and the one whose offsets count 64 elements.
const PAIRS: [(Isa, u32, Isa, Isa); 4] = [
    (Isa::DsLoadB32, 4, Isa::DsLoad2addrB32, Isa::DsLoad2addrStride64B32),
    (Isa::DsLoadB64, 8, Isa::DsLoad2addrB64, Isa::DsLoad2addrStride64B64),
    (Isa::DsStoreB32, 4, Isa::DsStore2addrB32, Isa::DsStore2addrStride64B32),
    (Isa::DsStoreB64, 8, Isa::DsStore2addrB64, Isa::DsStore2addrStride64B64),
];

/// How many accesses may be waiting for a partner.
const WAITING: usize = 16;

pub(super) fn lds_accesses(function: &mut Function) {
    for id in function.blocks.keys() {
        let touches_lds = |inst: &Inst| inst.op().is_some_and(|op| matches!(op.format(), Format::Ds | Format::Flat));
        if !function.blocks[id].insts.iter().any(touches_lds) {
            continue;
        }
        let mut pairer = Pairer { function, insts: Vec::new(), sums: FxHashMap::default() };
        let mut waiting: Vec<usize> = Vec::new();
        for inst in std::mem::take(&mut pairer.function.blocks[id].insts) {
            let is_ordered = inst.flags.contains(Flags::ORDERS_MEMORY) || matches!(inst.opcode, Opcode::Pseudo(_));
            let row = PAIRS.iter().find(|row| Some(row.0) == inst.op() && !is_ordered);
            if is_ordered || touches_lds(&inst) && !inst.flags.contains(Flags::INVARIANT) {
                waiting.retain(|&at| {
                    pairer.insts[at][1].is_some_and(|other| !is_ordered && pairer.commute(&other, &inst))
                });
            }
            let partner =
                row.and_then(|row| (0..waiting.len()).rev().find(|&index| pairer.join(waiting[index], &inst, row)));
            match partner {
                Some(index) => _ = waiting.remove(index),
                None => {
                    waiting.drain(..waiting.len().saturating_sub(WAITING));
                    waiting.extend(row.map(|_| pairer.insts.len()));
                    pairer.insts.push([None, Some(inst)]);
                }
            }
        }
        let insts = pairer.insts.into_iter().flatten().flatten().collect();
        function.blocks[id].insts = insts;
    }
}

struct Pairer<'a> {
    function: &'a mut Function,
    /// Each instruction so far, after the sum that its address may need.
    insts: Vec<[Option<Inst>; 2]>,
    /// The addresses that have had a constant added, and where.
    sums: FxHashMap<(Arg, u32), (Arg, usize)>,
}

impl Pairer<'_> {
    fn args(&self, inst: &Inst, slot: Slot) -> Vec<Arg> {
        self.function.args[inst.slot(slot)].to_vec()
    }

    fn address(&self, inst: &Inst) -> Option<&Arg> {
        self.function.args[inst.slot(Slot::Src0)].first()
    }

    /// Whether a waiting access may still be joined by one that comes after `later`, or be put off until then.
    fn commute(&self, waiting: &Inst, later: &Inst) -> bool {
        let is_store = |inst: &Inst| inst.flags.contains(Flags::HAS_EFFECTS);
        let size = |inst: &Inst| PAIRS.iter().find(|row| Some(row.0) == inst.op()).map(|row| row.1);
        let are_apart = size(waiting)
            .zip(size(later))
            .is_some_and(|(own, other)| waiting.imm + own <= later.imm || later.imm + other <= waiting.imm);
        if is_store(waiting) { are_apart && self.address(waiting) == self.address(later) } else { !is_store(later) }
    }

    /// Replaces the access at a position, and a later one, by a pair: loads at the earlier place, stores at the later.
    fn join(&mut self, at: usize, second: &Inst, &(op, size, near, far): &(Isa, u32, Isa, Isa)) -> bool {
        let Some(first) =
            self.insts[at][1].filter(|first| first.op() == Some(op) && self.address(first) == self.address(second))
        else {
            return false;
        };
        let (low, high) = if first.imm < second.imm { (&first, second) } else { (second, &first) };
        let fits = |base: u32, unit: u32| {
            [low.imm, high.imm]
                .iter()
                .all(|offset| (offset - base).is_multiple_of(unit) && (offset - base) / unit < 256)
        };
        let ways = [(0, size, near), (0, 64 * size, far), (low.imm - low.imm % (256 * size), size, near)];
        let Some((base, unit, paired)) =
            ways.into_iter().find(|&(base, unit, _)| fits(base, unit) && low.imm != high.imm)
        else {
            return false;
        };
        let (results, data) = (
            [low, high].map(|inst| self.args(inst, Slot::Dst0)).concat(),
            [low, high].map(|inst| self.args(inst, Slot::Src1)),
        );
        let mut place = at;
        if results.is_empty() {
            (self.insts[at][1], place) = (None, self.insts.len());
            self.insts.push([None; 2]);
        }
        let address = self.sum(self.args(&first, Slot::Src0)[0], base, place, &first);
        let mut pair = first;
        (pair.opcode, pair.imm) =
            (Opcode::Machine(paired), ((low.imm - base) / unit) | ((high.imm - base) / unit) << 8);
        self.insts[place][1] =
            Some(self.function.with_operands(pair, [&results, &[], &[address], &data[0], &data[1], &[]]));
        true
    }

    /// An address plus a constant, at hand by the instruction at `place`.
    fn sum(&mut self, address: Arg, constant: u32, place: usize, user: &Inst) -> Arg {
        match self.sums.get(&(address, constant)) {
            _ if constant == 0 => address,
            Some(&(sum, made_at)) if made_at <= place => sum,
            _ => {
                let (sum, mut add) = (
                    Arg::from(self.function.banks.push(Bank::Vector)),
                    Inst::new(Opcode::Machine(Isa::VAddNcU32), Form::Plain, user.origin),
                );
                add.imm = constant;
                self.insts[place][0] = Some(
                    self.function
                        .with_operands(add, [&[sum], &[], &[Arg::fixed(Operand::LITERAL)], &[address], &[], &[]]),
                );
                self.sums.insert((address, constant), (sum, place));
                sum
            }
        }
    }
}
