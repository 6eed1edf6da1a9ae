//! Natural loops: cycles with one header that dominates them. An irreducible cycle is not a loop.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::{Block, Body, Cfg, Dominators};

/// One of a body's [`Loops`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// The loops within it, itself included, have the positions `position..position + size`.
    position: u32,
    size: u32,
}

/// The loops of a body, and how they nest.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<Option<Loop>>,
}

impl Loops {
    pub fn new(body: &Body, cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops = PrimaryMap::<Loop, LoopData>::new();
        let mut innermost: Vec<Option<Loop>> = vec![None; body.block_count()];
        // For each loop, one around it: shortened as it is followed, to find the outermost so far.
        let mut outer: Vec<Loop> = Vec::new();
        let mut stack = Vec::new();
        for &header in dominators.order().iter().rev() {
            stack.extend(cfg.predecessors(header).iter().filter(|&&latch| dominators.dominates(header, latch)));
            if stack.is_empty() {
                continue;
            }
            let current = loops.push(LoopData { header, parent: None, depth: 1, position: 0, size: 1 });
            outer.push(current);
            innermost[header.index()] = Some(current);
            while let Some(mut block) = stack.pop() {
                if let Some(mut inner) = innermost[Block::index(block)] {
                    while outer[inner.index()] != inner {
                        inner = std::mem::replace(&mut outer[inner.index()], current);
                    }
                    if inner == current {
                        continue;
                    }
                    outer[inner.index()] = current;
                    loops[inner].parent = Some(current);
                    loops[current].size += loops[inner].size;
                    block = loops[inner].header;
                } else {
                    innermost[block.index()] = Some(current);
                }
                stack.extend(cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from)));
            }
        }
        let mut next_child = vec![0; loops.len() + 1];
        for current in loops.keys().rev() {
            let LoopData { parent, size, .. } = loops[current];
            let slot = parent.map_or(loops.len(), Loop::index);
            loops[current].position = next_child[slot];
            loops[current].depth = parent.map_or(1, |parent| loops[parent].depth + 1);
            next_child[current.index()] = next_child[slot] + 1;
            next_child[slot] += size;
        }
        Self { loops, innermost }
    }

    /// Every loop, inner ones before those around them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        self.loops.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// The innermost loop around a block.
    #[inline]
    pub fn of(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()]
    }

    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent
    }

    /// How many loops are around a block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |of| self.loops[of].depth)
    }

    /// Whether a block lies in a loop, or in one within it.
    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let outer = self.loops[outer];
        self.of(block).is_some_and(|inner| self.loops[inner].position.wrapping_sub(outer.position) < outer.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nests_loops_and_ignores_irreducible_cycles() {
        let edges: [&[usize]; 8] = [&[1], &[2], &[2, 3], &[4], &[4, 1, 5], &[6, 7], &[7], &[6]];
        let mut body = Body::default();
        for successors in edges {
            let block = body.add_block();
            body[block].successors = successors.iter().map(|&index| Block::new(index)).collect();
        }
        let cfg = Cfg::new(&body);
        let loops = Loops::new(&body, &cfg, &Dominators::new(&body, &cfg));
        assert_eq!(body.blocks().map(|block| loops.depth(block)).collect::<Vec<_>>(), [0, 1, 2, 1, 2, 0, 0, 0]);
        let (outer, first) = (loops.of(Block::new(1)).unwrap(), loops.of(Block::new(2)).unwrap());
        assert!(loops.contains(outer, Block::new(4)) && !loops.contains(first, Block::new(4)));
    }
}
