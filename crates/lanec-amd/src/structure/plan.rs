//! Which values differ between lanes, and where lanes wait for the wave.

use lanec_ir::*;
use lanec_passes::Context;
use smallvec::SmallVec;

use crate::select::{Spread, spread};

/// Blocks for which lanes may be parked, by their rising positions in the order.
pub(crate) type Targets = SmallVec<[u32; 4]>;

/// How lanes get along one edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// The wave goes there with them.
    Direct,
    /// They are parked, since others wait for the block at this earlier position.
    After(u32),
}

pub(crate) struct Plan {
    pub cfg: Cfg,
    pub loops: Loops,
    pub order: Vec<Block>,
    position: Vec<u32>,
    /// By position: what may be waited for when the wave comes to a block, the block itself included.
    pub waiting: Vec<Targets>,
    /// By position: the first block that every lane leaving this one must come to.
    meeting: Vec<u32>,
    is_divergent: Vec<bool>,
    /// Whether lanes may leave a loop in different rounds.
    is_divergent_loop: Vec<bool>,
    pub homes: Vec<Block>,
    changed: bool,
}

fn insert(targets: &mut Targets, target: u32) -> bool {
    targets.binary_search(&target).map_err(|at| targets.insert(at, target)).is_err()
}

impl Plan {
    pub(super) fn new(cx: Context, body: &Body, cfg: Cfg, loops: Loops, order: Vec<Block>) -> Self {
        let mut position = vec![u32::MAX; body.block_count()];
        (0..).zip(&order).for_each(|(at, block)| position[block.index()] = at);
        let mut meeting = vec![0; order.len()];
        for (at, &block) in order.iter().enumerate().rev() {
            let mut next = at as u32 + 1;
            let mut last = body[block].successors.iter().map(|to| position[to.index()]).fold(next, u32::max);
            while next < last {
                next = meeting[next as usize];
                last = last.max(next);
            }
            meeting[at] = last;
        }
        let mut plan = Self {
            waiting: vec![Targets::new(); order.len()],
            is_divergent: body
                .values()
                .map(|value| body.op(value).is_leaf() && spread(cx, body, value) == Spread::Divergent)
                .collect(),
            is_divergent_loop: vec![false; loops.iter().count()],
            homes: body.homes(),
            changed: true,
            cfg,
            loops,
            order,
            position,
            meeting,
        };
        // Only what goes round a loop takes another pass.
        while std::mem::take(&mut plan.changed) {
            for at in 0..plan.order.len() {
                plan.find_divergent_values(cx, body, plan.order[at]);
                plan.follow_lanes(body, at as u32);
            }
            plan.changed &= !plan.loops.is_empty();
        }
        plan
    }

    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.position[block.index()]
    }

    /// Whether a value may differ between the lanes that compute it together.
    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.is_divergent[value.index()]
    }

    /// Whether the lanes that use a value in `block` may have computed it in different rounds of a loop.
    #[inline]
    pub fn is_from_other_rounds(&self, value: Value, block: Block) -> bool {
        let home = self.homes[value.index()];
        if home == block || home == Block::NONE {
            return false;
        }
        let around = std::iter::successors(self.loops.of(home), |&inner| self.loops.parent(inner));
        around.take_while(|&left| !self.loops.contains(left, block)).any(|left| self.is_divergent_loop[left.index()])
    }

    #[inline]
    pub fn is_divergent_in(&self, value: Value, block: Block) -> bool {
        self.is_divergent(value) || self.is_from_other_rounds(value, block)
    }

    /// Whether some lanes come to a block by being parked for it.
    pub fn is_awaited(&self, block: Block) -> bool {
        self.waiting[self.position(block) as usize].first() == Some(&self.position(block))
    }

    /// What may be waited for while a block runs.
    pub fn waiting_during(&self, block: Block) -> Targets {
        self.waiting[self.position(block) as usize][usize::from(self.is_awaited(block))..].into()
    }

    pub fn ends_divergently(&self, body: &Body, block: Block) -> bool {
        let terminator = body.terminator(block);
        body.op(terminator) == Op::Branch && self.is_divergent_in(body.arg(terminator, 0), block)
    }

    /// Where the lanes that part at the end of this block, or in the loop after it, are sure to be all together again.
    /// They can then all be parked for it at once, and simply be switched off as each gets there.
    pub fn reunion(&self, body: &Body, block: Block) -> Option<u32> {
        let at = self.position(block);
        let entered = self
            .order
            .get(at as usize + 1)
            .and_then(|&next| self.loops.of(next).filter(|&of| self.loops.header(of) == next));
        let meeting = match entered {
            Some(entered) if self.is_divergent_loop[entered.index()] => {
                let latch =
                    self.cfg.predecessors(self.loops.header(entered)).iter().map(|&from| self.position(from)).max()?;
                std::iter::successors(Some(at + 1), |&next| self.meeting.get(next as usize).copied())
                    .find(|&next| next > latch)?
            }
            _ if self.ends_divergently(body, block) => self.meeting[at as usize],
            _ => return None,
        };
        let is_alongside = self.loops.of(*self.order.get(meeting as usize)?) == self.loops.of(block);
        (is_alongside && self.waiting_during(block).first().is_none_or(|&first| first >= meeting)).then_some(meeting)
    }

    pub fn route(waiting: &[u32], to: u32) -> Route {
        waiting.first().filter(|&&first| first < to).map_or(Route::Direct, |&first| Route::After(first))
    }

    fn find_divergent_values(&mut self, cx: Context, body: &Body, block: Block) {
        for &value in &body[block].insts {
            if self.is_divergent(value) {
                continue;
            }
            let is_divergent = match spread(cx, body, value) {
                Spread::Uniform => false,
                Spread::Divergent => true,
                Spread::AsOperands => {
                    body.op(value) == Op::Phi && self.is_awaited(block)
                        || body.args(value).iter().any(|&arg| self.is_divergent_in(arg, block))
                }
            };
            self.is_divergent[value.index()] = is_divergent;
            self.changed |= is_divergent;
        }
    }

    fn arrive(&mut self, at: u32, waiting: &[u32]) {
        for &target in waiting {
            self.changed |= insert(&mut self.waiting[at as usize], target);
        }
    }

    fn park(&mut self, from: Block, to: u32, waiting: &mut Targets) {
        insert(waiting, to);
        let mut left = self.loops.of(from);
        while let Some(current) = left.filter(|&current| !self.loops.contains(current, self.order[to as usize])) {
            self.changed |= !std::mem::replace(&mut self.is_divergent_loop[current.index()], true);
            left = self.loops.parent(current);
        }
    }

    /// Hands on what is waited for, along every way that the wave may go from a block. Selection goes the same ways.
    fn follow_lanes(&mut self, body: &Body, at: u32) {
        let block = self.order[at as usize];
        let mut waiting = self.waiting_during(block);
        if let Some(&next) = waiting.first().filter(|_| self.is_awaited(block)) {
            self.arrive(next, &waiting);
        }
        if let Some(reunion) = self.reunion(body, block) {
            insert(&mut waiting, reunion);
        }
        let mut targets: Targets = body[block].successors.iter().map(|&to| self.position(to)).collect();
        if self.ends_divergently(body, block) {
            targets.sort_unstable();
            self.park(block, targets.remove(1), &mut waiting);
            if targets[0] < waiting[0] {
                self.arrive(waiting[0], &waiting);
            }
        }
        for to in targets {
            let mut waiting = waiting.clone();
            let next = match Self::route(&waiting, to) {
                Route::Direct => to,
                Route::After(first) => {
                    self.park(block, to, &mut waiting);
                    first
                }
            };
            self.arrive(next, &waiting);
        }
    }
}
