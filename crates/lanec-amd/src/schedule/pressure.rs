//! How many registers are live as a block's instructions are issued.

use lanec_ir::EntityRef;

use crate::allocate::{LiveIn, for_each_live_out};
use crate::mir::{Bank, Block, Function, Inst, Temp};

pub(super) struct Pressure {
    /// How many reads of each temp are still to come; one more if it outlives the block.
    reads: Vec<u32>,
    /// Scalars, then vectors.
    pub live: [u32; 2],
    /// The most vectors so far.
    pub peak: u32,
    outgoing: Vec<Temp>,
}

#[inline]
fn bank(function: &Function, temp: Temp) -> usize {
    usize::from(function.banks[temp] != Bank::Scalar)
}

#[inline]
pub(super) fn temps(function: &Function, args: std::ops::Range<usize>) -> impl Iterator<Item = Temp> {
    function.args[args].iter().filter_map(|arg| arg.temp())
}

impl Pressure {
    pub fn new(function: &Function) -> Self {
        Self { reads: vec![0; function.banks.len()], live: [0; 2], peak: 0, outgoing: Vec::new() }
    }

    pub fn start(&mut self, function: &Function, live_in: &LiveIn, id: Block) {
        self.outgoing.drain(..).for_each(|temp| self.reads[temp.index()] = 0);
        for_each_live_out(function, live_in, id, |temp| {
            self.reads[temp.index()] = 1;
            self.outgoing.push(temp);
        });
        let block = &function.blocks[id];
        block.insts.iter().flat_map(|inst| temps(function, inst.uses())).for_each(|temp| self.reads[temp.index()] += 1);
        self.live = live_in[id.index()].each_ref().map(|live| live.len() as u32);
        block.phis.iter().for_each(|phi| self.live[bank(function, phi.result)] += 1);
        self.peak = self.live[1];
    }

    /// By how much some instructions would change the counts, if the operands that `counts` were to die of it.
    #[inline]
    pub fn change(&self, function: &Function, insts: &[Inst], counts: impl Fn(Temp) -> bool) -> [i32; 2] {
        let mut change = [0; 2];
        for inst in insts {
            temps(function, inst.definitions())
                .for_each(|temp| change[bank(function, temp)] += i32::from(self.reads[temp.index()] != 0));
            let dying = temps(function, inst.uses()).filter(|&temp| self.reads[temp.index()] == 1 && counts(temp));
            dying.for_each(|temp| change[bank(function, temp)] -= 1);
        }
        change
    }

    #[inline]
    pub fn issue(&mut self, function: &Function, insts: &[Inst]) {
        for inst in insts {
            for temp in temps(function, inst.uses()) {
                self.reads[temp.index()] -= 1;
                self.live[bank(function, temp)] -= u32::from(self.reads[temp.index()] == 0);
            }
            temps(function, inst.definitions())
                .for_each(|temp| self.live[bank(function, temp)] += u32::from(self.reads[temp.index()] != 0));
            self.peak = self.peak.max(self.live[1]);
        }
    }
}
