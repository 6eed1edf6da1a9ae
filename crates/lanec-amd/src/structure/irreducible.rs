//! Gives each cycle that has several entries one header, which dispatches on the entry that was meant.

use lanec_ir::*;

use super::normalise::funnel;

/// Each round mends the outermost such cycles, which may uncover others within them.
pub(super) fn add_dispatch_headers(body: &mut Body) {
    while body.block_count() > 2 {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(body, &cfg);
        // Without the back edges of proper loops, whatever cycles remain have several entries.
        let is_kept = |from: Block, to: Block| cfg.is_reachable(from) && !dominators.dominates(to, from);

        // Kosaraju's method: in reverse postorder, each block's component is what still reaches it.
        let mut component = vec![Block::NONE; body.block_count()];
        let mut cycles: Vec<Vec<Block>> = Vec::new();
        for &root in cfg.reverse_postorder() {
            let (mut members, mut pending) = (Vec::new(), smallvec::SmallVec::<[Block; 8]>::from_slice(&[root]));
            while let Some(block) = pending.pop() {
                if component[block.index()] == Block::NONE {
                    component[block.index()] = root;
                    members.extend((block != root).then_some(block));
                    pending.extend(cfg.predecessors(block).iter().copied().filter(|&from| is_kept(from, block)));
                }
            }
            if !members.is_empty() {
                members.push(root);
                cycles.push(members);
            }
        }
        if cycles.is_empty() {
            return;
        }
        for members in cycles {
            let into = |&to: &Block| {
                cfg.predecessors(to).iter().map(move |&from| (from, to)).filter(|&(from, to)| is_kept(from, to))
            };
            let is_entry = |to: &&Block| into(to).any(|(from, to)| component[from.index()] != component[to.index()]);
            funnel(body, &members.iter().filter(is_entry).flat_map(into).collect::<Vec<_>>());
        }
    }
}
