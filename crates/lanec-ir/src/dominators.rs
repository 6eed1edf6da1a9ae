//! The dominator tree, by Georgiadis's Semi-NCA: semidominators as in Lengauer and Tarjan, then nearest ancestors.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Cfg};

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    /// The position in [`Dominators::order`].
    position: u32,
    /// How many blocks it dominates, itself included; 0 if it is unreachable.
    size: u32,
    depth: u32,
}

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    order: Vec<Block>,
}

impl Dominators {
    pub fn new(body: &Body, cfg: &Cfg) -> Self {
        let unreachable = Node { parent: Block::NONE, position: u32::MAX, size: 0, depth: 0 };
        let mut nodes = vec![unreachable; body.block_count()];
        for (&(block, _), parent) in cfg.preorder.iter().zip(immediate_dominators(body, cfg)).skip(1) {
            nodes[block.index()].parent = cfg.preorder[parent as usize].0;
        }
        let blocks = cfg.reverse_postorder();
        for block in blocks.iter().rev() {
            nodes[block.index()].size += 1;
            let Node { parent, size, .. } = nodes[block.index()];
            if parent != Block::NONE {
                nodes[parent.index()].size += size;
            }
        }
        let mut order = vec![Block::ENTRY; blocks.len()];
        let mut next_child = vec![1; nodes.len()];
        nodes[0].position = 0;
        for &block in &blocks[1..] {
            let Node { parent, size, .. } = nodes[block.index()];
            let position = next_child[parent.index()];
            next_child[parent.index()] += size;
            next_child[block.index()] = position + 1;
            nodes[block.index()] = Node { parent, position, size, depth: nodes[parent.index()].depth + 1 };
            order[position as usize] = block;
        }
        Self { nodes, order }
    }

    /// The reachable blocks, down the tree. Siblings are in reverse postorder, so a block also comes after every
    /// predecessor that does not close a cycle.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Where a block is in [`order`](Self::order).
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.nodes[block.index()].position
    }

    /// The nearest other block that dominates this one.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        Some(self.nodes[block.index()].parent).filter(|&parent| parent != Block::NONE)
    }

    /// How many other blocks dominate this one.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// Whether `below` is reachable, and only through `above`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = self.nodes[above.index()];
        self.position(below).wrapping_sub(above.position) < above.size
    }

    /// For each block, the joins at which its dominance ends.
    pub fn frontiers(&self, cfg: &Cfg) -> Vec<Vec<Block>> {
        let mut frontiers: Vec<Vec<Block>> = vec![Vec::new(); self.nodes.len()];
        for &join in self.order() {
            for &from in cfg.predecessors(join).iter().filter(|&&from| cfg.is_reachable(from)) {
                let mut above = std::iter::successors(Some(from), |&block| self.parent(block));
                while let Some(block) = above
                    .next()
                    .filter(|&block| Some(block) != self.parent(join) && frontiers[block.index()].last() != Some(&join))
                {
                    frontiers[block.index()].push(join);
                }
            }
        }
        frontiers
    }

    /// The nearest block that dominates two reachable ones.
    pub fn common(&self, first: Block, second: Block) -> Block {
        let (mut higher, lower) =
            if self.depth(first) <= self.depth(second) { (first, second) } else { (second, first) };
        while !self.dominates(higher, lower) {
            higher = self.nodes[higher.index()].parent;
        }
        higher
    }
}

/// The immediate dominator of each block, with both numbered in the search's preorder.
fn immediate_dominators(body: &Body, cfg: &Cfg) -> Vec<u32> {
    let mut number = vec![u32::MAX; body.block_count()];
    for (index, (block, _)) in cfg.preorder.iter().enumerate() {
        number[block.index()] = index as u32;
    }
    let mut dominator: Vec<u32> = cfg.preorder.iter().map(|(_, parent)| number[parent.index()]).collect();
    let mut ancestor = dominator.clone();
    let mut semi: Vec<u32> = (0..dominator.len() as u32).collect();
    // The least semidominator between a block and its `ancestor`.
    let mut least = semi.clone();
    let mut path = Vec::new();
    for current in (1..dominator.len()).rev() {
        for predecessor in cfg.predecessors(cfg.preorder[current].0).iter().filter(|&&from| cfg.is_reachable(from)) {
            let start = number[predecessor.index()] as usize;
            let mut node = start;
            while node > current && ancestor[node] as usize > current {
                path.push(node);
                node = ancestor[node] as usize;
            }
            while let Some(below) = path.pop() {
                (least[below], ancestor[below]) = (least[below].min(least[node]), ancestor[node]);
                node = below;
            }
            semi[current] = semi[current].min(least[start]);
        }
        least[current] = semi[current];
    }
    for current in 1..dominator.len() {
        while dominator[current] > semi[current] {
            dominator[current] = dominator[dominator[current] as usize];
        }
    }
    dominator
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches_avoiding(body: &Body, goal: Block, avoided: Block) -> bool {
        let (mut seen, mut stack) = (vec![false; body.block_count()], vec![Block::ENTRY]);
        while let Some(block) = stack.pop() {
            if block != avoided && !std::mem::replace(&mut seen[block.index()], true) {
                stack.extend(&body[block].successors);
            }
        }
        seen[goal.index()]
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut state = 1u64;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % below
        };
        for _ in 0..2000 {
            let mut body = Body::default();
            let blocks: Vec<Block> = (0..2 + random(12)).map(|_| body.add_block()).collect();
            for &block in &blocks {
                body[block].successors = (0..1 + random(3)).map(|_| blocks[1 + random(blocks.len() - 1)]).collect();
            }
            let cfg = Cfg::new(&body);
            let dominators = Dominators::new(&body, &cfg);
            for &above in &blocks {
                for &below in &blocks {
                    let expected = cfg.is_reachable(below) && !reaches_avoiding(&body, below, above);
                    assert_eq!(dominators.dominates(above, below), expected);
                }
            }
        }
    }
}
