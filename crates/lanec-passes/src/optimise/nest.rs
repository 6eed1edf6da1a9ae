//! A body's loops, with the blocks and edges of each.

use lanec_ir::*;

/// Loops with more loops than this around them are left alone, which keeps the work on each block bounded.
const MAX_DEPTH: u32 = 12;

pub(super) struct Nest {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

/// A loop with one edge back to its header.
pub(super) struct Cycle {
    pub id: Loop,
    pub header: Block,
    pub latch: Block,
    /// The blocks outside it that lead to its header.
    pub entries: Vec<Block>,
    /// Those of inner loops included, down the dominator tree.
    pub blocks: Vec<Block>,
}

impl Nest {
    pub fn new(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(body, &cfg);
        Self { loops: Loops::new(body, &cfg, &dominators), cfg, dominators }
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.loops.of(block).is_some_and(|around| self.loops.header(around) == block)
    }

    /// The loops around a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.loops.of(block), |&inner| self.loops.parent(inner))
    }

    /// The loops that have one latch, inner ones before those around them.
    pub fn cycles(&self) -> Vec<Cycle> {
        let mut blocks = vec![Vec::new(); self.loops.iter().count()];
        if self.dominators.order().iter().any(|&block| self.loops.depth(block) > MAX_DEPTH) {
            return Vec::new();
        }
        for &block in self.dominators.order() {
            self.around(block).for_each(|around| blocks[around.index()].push(block));
        }
        let cycle = |(id, blocks)| {
            let header = self.loops.header(id);
            let (latches, entries): (Vec<Block>, _) =
                self.cfg.predecessors(header).iter().partition(|&&from| self.loops.contains(id, from));
            let [latch] = latches[..] else { return None };
            Some(Cycle { id, header, latch, entries, blocks })
        };
        self.loops.iter().zip(blocks).filter_map(cycle).collect()
    }

    /// Where a block's branch leads within a loop and where out of it, if it does both.
    pub fn stay_and_leave(&self, body: &Body, cycle: &Cycle, block: Block) -> Option<[Block; 2]> {
        let [yes, no] = body[block].successors[..] else { return None };
        let stays = [yes, no].map(|to| self.loops.contains(cycle.id, to));
        (body.op(body.terminator(block)) == Op::Branch && stays[0] != stays[1]).then_some(if stays[0] {
            [yes, no]
        } else {
            [no, yes]
        })
    }
}
