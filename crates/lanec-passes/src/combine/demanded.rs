//! Which bits of each value some user needs, over the whole function.

use lanec_ir::*;

use crate::builder::known_bits;
use crate::{Context, dead};

pub(super) struct Demand {
    /// No bit at all for a dead value.
    pub bits: Vec<u64>,
    pub known: Vec<KnownBits>,
}

/// The bits at and below the highest set one, on which carries depend.
fn and_below(bits: u64) -> u64 {
    low_mask(64 - bits.leading_zeros())
}

/// How many leading results of a tuple are needed. Its demand has bit `n` for the first `n` results, and bit 0 for the
/// low half of the first alone.
pub(super) fn results_needed(wanted: u64) -> usize {
    if wanted >> 63 == 0 { wanted.ilog2().max(1) as usize } else { usize::MAX }
}

impl Demand {
    pub fn new(cx: Context, body: &Body) -> Self {
        let mut demand = Self { bits: vec![0; body.value_count()], known: known_throughout(cx, body) };
        let mut pending = Vec::new();
        for value in body.blocks().rev().flat_map(|block| body[block].insts.iter().rev().copied()) {
            if dead::is_root(cx, body[value]) {
                demand.bits[value.index()] = u64::MAX;
            }
            let is_phi = body.op(value) == Op::Phi;
            demand.pass_on(body, value, false, |arg| pending.extend((is_phi && arg > value).then_some(arg)));
        }
        while let Some(value) = pending.pop() {
            demand.pass_on(body, value, true, |arg| pending.push(arg));
        }
        demand
    }

    /// Adds what a value needs to the demands on its operands. Round a loop, a demand that grows again jumps to a
    /// whole byte, half or word, so that it settles in a few steps.
    #[inline]
    fn pass_on(&mut self, body: &Body, value: Value, in_loop: bool, mut grew: impl FnMut(Value)) {
        let wanted = self.bits[value.index()];
        if wanted == 0 {
            return;
        }
        for (position, &arg) in body.args(value).iter().enumerate() {
            let (before, all) = (self.bits[arg.index()], self.all(arg));
            let mut after = before | self.of_operand(body, value, position, wanted) & all;
            if after != before {
                if in_loop && before != 0 {
                    after = low_mask((64 - after.leading_zeros()).next_power_of_two().max(8)) & all;
                }
                self.bits[arg.index()] = after;
                grew(arg);
            }
        }
    }

    /// Every bit of a value.
    #[inline]
    pub fn all(&self, value: Value) -> u64 {
        low_mask(self.known[value.index()].bits.into())
    }

    /// The bits of one operand on which the `wanted` bits of a result depend.
    #[inline]
    pub fn of_operand(&self, body: &Body, value: Value, position: usize, wanted: u64) -> u64 {
        use Op::*;
        let (inst, args) = (body[value], body.args(value));
        let width = u32::from(self.known[value.index()].bits);
        let constant = || body.as_constant(args[1]);
        let sign_if = |is_wanted: bool, bits: u32| u64::from(is_wanted) << (bits - 1);
        match (inst.op, position) {
            (Phi | Bitcast | Bounded, _) | (Select, 1..) => wanted,
            (Half, _) => wanted << (inst.imm * width),
            (Concat, _) => wanted >> (position as u32 * width / 2),
            (Store, 1..) if inst.access().narrow_bytes() != 0 => low_mask(8 * inst.access().narrow_bytes()),
            (Result, _) => 1 << if inst.imm == 0 && wanted >> 32 == 0 { 0 } else { inst.imm.min(62) + 1 },
            (AddLimbs | SubLimbs, _) if position % (args.len() / 2) >= results_needed(wanted) => 0,
            (AddLimbs | SubLimbs, _) if wanted == 1 => low_mask(32),
            _ if inst.ty.is_vector() => u64::MAX,
            (Xor | ZExt, _) => wanted,
            (Add | Sub | Mul | UMulWide | SMulWide, _) | (PtrAdd, _) => and_below(wanted),
            // A mask that changes none of the wanted bits goes, and its operand must then be right in all of them.
            (And, 0) => constant()
                .filter(|mask| wanted & !mask & self.known[args[0].index()].max() != 0)
                .map_or(wanted, |mask| wanted & mask),
            (Or, 0) => wanted & !constant().unwrap_or(0),
            (And | Or, _) => wanted,
            (Shl, 0) => constant().map_or(and_below(wanted), |count| wanted >> count.min(63)),
            (LShr | AShr, 0) => constant().filter(|&count| count < width.into()).map_or(u64::MAX, |count| {
                wanted << count | sign_if(inst.op == AShr && wanted & !low_mask(width - count as u32) != 0, width)
            }),
            (SExt, _) => wanted | sign_if(wanted >> 32 != 0, 32),
            (SignExtendLow, _) if self.known[args[0].index()].signed_bits() <= inst.imm => u64::MAX,
            (SignExtendLow, _) => wanted & low_mask(inst.imm) | sign_if(wanted >> inst.imm != 0, inst.imm),
            (Permute, _) => (0..4).zip(Selector::from_imm(inst.imm).0).fold(0, |bits, (byte, from)| {
                let is_from_here = usize::from(from / 4) == position;
                if is_from_here { bits | (wanted >> (8 * byte) & 0xFF) << (8 * (from % 4)) } else { bits }
            }),
            _ => u64::MAX,
        }
    }
}

/// Known bits of every value. A loop's phi gets what its operands have when nothing is assumed of the phi itself.
pub fn known_throughout(cx: Context, body: &Body) -> Vec<KnownBits> {
    let mut known: Vec<KnownBits> = Vec::with_capacity(body.value_count());
    let joined = |known: &[KnownBits], phi| {
        body.args(phi).iter().map(|arg| known.get(arg.index()).copied()).reduce(|x, y| Some(x?.either(y?))).flatten()
    };
    let mut loop_phis = Vec::new();
    for value in body.values() {
        let is_phi = body.op(value) == Op::Phi;
        let fact =
            if is_phi { joined(&known, value) } else { Some(known_bits(cx, body, value, |arg| known[arg.index()])) };
        loop_phis.extend(fact.is_none().then_some(value));
        known.push(fact.unwrap_or(KnownBits::unknown(cx.types().bits(body.ty(value)))));
    }
    for phi in loop_phis {
        known[phi.index()] = joined(&known, phi).unwrap_or(known[phi.index()]);
    }
    known
}
