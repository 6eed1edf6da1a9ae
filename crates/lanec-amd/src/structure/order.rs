//! The order in which the wave meets the blocks.

use lanec_ir::{Block, Dominators, EntityRef, Loop, Loops};

/// The dominator tree's order, with each loop gathered at its header. A block's subtree stays together as far as loops
/// allow, so the wave enters it only through that block, and a scalar that dominates its uses still does.
pub(super) fn with_contiguous_loops(dominators: &Dominators, loops: &Loops) -> Vec<Block> {
    // What lies directly in each loop, and last in the function itself. A header also stands for its loop outside it.
    let mut members: Vec<Vec<Block>> = vec![Vec::new(); loops.iter().count() + 1];
    let outermost = members.len() - 1;
    let list = |of: Option<Loop>| of.map_or(outermost, Loop::index);
    let headed = |block| loops.of(block).filter(|&of| loops.header(of) == block);
    for &block in dominators.order() {
        members[list(headed(block).map_or(loops.of(block), |of| loops.parent(of)))].push(block);
    }
    let (mut order, mut stack) = (Vec::with_capacity(dominators.order().len()), vec![members[outermost].iter()]);
    while let Some(rest) = stack.last_mut() {
        match rest.next() {
            Some(&block) => {
                order.push(block);
                stack.extend(headed(block).map(|of| members[of.index()].iter()));
            }
            None => drop(stack.pop()),
        }
    }
    order
}
