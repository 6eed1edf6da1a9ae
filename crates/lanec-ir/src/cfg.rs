//! Predecessors and a depth-first order of the blocks.

use cranelift_entity::EntityRef;

use crate::{Block, Body};

/// The edges of a body, seen backwards, and the order in which a search from the entry meets its blocks.
#[derive(Clone, Debug)]
pub struct Cfg {
    /// Block `b` has `predecessors[starts[b]..starts[b + 1]]`.
    starts: Vec<u32>,
    predecessors: Vec<Block>,
    reverse_postorder: Vec<Block>,
    /// Each reachable block with its parent in the search tree.
    pub(crate) preorder: Vec<(Block, Block)>,
    reachable: Vec<bool>,
}

impl Cfg {
    pub fn new(body: &Body) -> Self {
        let count = body.block_count();
        let mut starts = vec![0u32; count + 2];
        for_each_edge(body, |_, to| starts[to.index() + 2] += 1);
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut predecessors = vec![Block::NONE; starts[count + 1] as usize];
        for_each_edge(body, |from, to| {
            predecessors[starts[to.index() + 1] as usize] = from;
            starts[to.index() + 1] += 1;
        });

        let mut reachable = vec![false; count];
        let mut postorder = Vec::with_capacity(count);
        let mut preorder = Vec::with_capacity(count);
        preorder.push((Block::ENTRY, Block::ENTRY));
        reachable[0] = true;
        // Later successors are searched first, which puts earlier ones first in the reverse postorder.
        let mut stack = vec![(Block::ENTRY, body[Block::ENTRY].successors.iter())];
        while let Some((block, successors)) = stack.last_mut() {
            let block = *block;
            if let Some(&next) = successors.rfind(|next| !reachable[next.index()]) {
                reachable[next.index()] = true;
                preorder.push((next, block));
                stack.push((next, body[next].successors.iter()));
            } else {
                postorder.push(block);
                stack.pop();
            }
        }
        postorder.reverse();
        Self { starts, predecessors, reverse_postorder: postorder, preorder, reachable }
    }

    /// The blocks that may branch to this one, reachable or not, once each.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The reachable blocks, each after all its predecessors but those that close a cycle.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.reachable[block.index()]
    }
}

/// Visits each pair of a block and a successor once, however many cases of a switch join them.
fn for_each_edge(body: &Body, mut visit: impl FnMut(Block, Block)) {
    let mut last_seen_from = vec![Block::NONE; body.block_count()];
    for from in body.blocks() {
        for &to in &body[from].successors {
            if std::mem::replace(&mut last_seen_from[to.index()], from) != from {
                visit(from, to);
            }
        }
    }
}
