//! What must come before what within one block, and by how long.

use std::ops::Range;

use lanec_amd_isa::{Format, Generation, Op as Isa, Slot, Type as Kind};
use lanec_ir::EntityRef;

use crate::mir::{Block, Exit, Flags, Function, Inst, Opcode, Pseudo, Temp, Test};

/// An instruction, with those after it that read its SCC.
#[derive(Clone)]
pub(super) struct Node {
    pub insts: Range<u32>,
    /// Its predecessors, in [`Graph::edges`].
    edges: Range<u32>,
    /// How many issue slots pass before its result can be used.
    pub latency: u16,
    pub is_load: bool,
    pub has_effects: bool,
    /// Only its operands hold it in place.
    pub is_free: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: u32,
    /// Whether the later node uses a result, rather than only keeping an order.
    pub is_use: bool,
}

/// The accesses to one kind of memory that a later one may have to follow.
#[derive(Default)]
struct Accesses {
    store: Option<u32>,
    loads: Vec<u32>,
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// For each temp, the block in which it was last seen defined, and by which node.
    definitions: Vec<(Option<Block>, u32)>,
    /// The nodes that nothing may cross.
    pub barriers: Vec<u32>,
    spare: Vec<Inst>,
}

/// The edges, seen from their starts.
pub(super) struct Successors {
    starts: Vec<usize>,
    edges: Vec<(u32, bool)>,
}

impl Successors {
    /// Each later node, and whether it uses a result.
    pub fn of(&self, node: u32) -> &[(u32, bool)] {
        &self.edges[self.starts[node as usize]..self.starts[node as usize + 1]]
    }
}

fn is_barrier(inst: &Inst) -> bool {
    match inst.opcode {
        Opcode::Machine(op) => {
            matches!(op, Isa::SDenormMode | Isa::SSetregImm32B32 | Isa::SSetregB32 | Isa::SEndpgm | Isa::SSetprio)
        }
        Opcode::Pseudo(pseudo) => !matches!(pseudo, Pseudo::Copy | Pseudo::Address),
    }
}

/// Whether an instruction touches LDS, and whether any other memory.
fn memories(inst: &Inst) -> [bool; 2] {
    match inst.op().map(Isa::format) {
        _ if inst.flags.contains(Flags::ORDERS_MEMORY) => [true; 2],
        _ if inst.flags.contains(Flags::INVARIANT) => [false; 2],
        Some(format) => [matches!(format, Format::Ds | Format::Flat), format.is_vector_memory()],
        None => [false; 2],
    }
}

/// How long a result takes, in issue slots. A CDNA slot is four cycles.
fn latency(generation: Generation, inst: &Inst) -> u16 {
    let (Some(op), is_cdna) = (inst.op(), generation.is_cdna()) else { return 1 };
    let (info, pick) = (op.info(), |cdna, rdna| if is_cdna { cdna } else { rdna });
    match op.format() {
        Format::Smem => pick(12, 30),
        Format::Ds => pick(16, 32),
        format if format.is_vector_memory() => pick(80, 320),
        Format::Mfma => u16::from(op.passes(generation)) + 3,
        _ if info.types[0] == Kind::Tile => 32,
        format if format.is_scalar_alu() => pick(1, 2),
        _ if info.types[2] == Kind::F64 => pick(2, 22),
        _ if info.trans
            || matches!(op, Isa::VMulLoU32 | Isa::VMulHiU32 | Isa::VMulHiI32 | Isa::VMadU64U32 | Isa::VMadI64I32) =>
        {
            pick(4, 10)
        }
        // gfx942 needs two idle slots between a vector instruction's write of an SGPR and the next one's read.
        _ if generation == Generation::Gfx942 && info.types[..2].contains(&Kind::Mask) => 3,
        _ => pick(1, 5),
    }
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            definitions: vec![(None, 0); function.banks.len()],
            barriers: Vec::new(),
            spare: Vec::new(),
        }
    }

    #[inline]
    pub fn predecessors(&self, node: u32) -> &[Edge] {
        let edges = &self.nodes[node as usize].edges;
        &self.edges[edges.start as usize..edges.end as usize]
    }

    /// The node of this block that defines a temp.
    #[inline]
    pub fn definer(&self, id: Block, temp: Temp) -> Option<u32> {
        let (home, node) = self.definitions[temp.index()];
        (home == Some(id)).then_some(node)
    }

    pub fn successors(&self) -> Successors {
        let mut starts = vec![0; self.nodes.len() + 2];
        self.edges.iter().for_each(|edge| starts[edge.from as usize + 2] += 1);
        (2..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut edges = vec![(0, false); self.edges.len()];
        for node in 0..self.nodes.len() as u32 {
            for edge in self.predecessors(node) {
                edges[starts[edge.from as usize + 1]] = (node, edge.is_use);
                starts[edge.from as usize + 1] += 1;
            }
        }
        Successors { starts, edges }
    }

    pub fn build(&mut self, function: &Function, id: Block) {
        let block = &function.blocks[id];
        self.nodes.clear();
        self.edges.clear();
        self.barriers.clear();
        let (mut accesses, mut last_effect, mut start) = (<[Accesses; 2]>::default(), None, 0);
        for insts in block.insts.chunk_by(|_, next| next.flags.contains(Flags::READS_SCC)) {
            let (node, first_edge, lead) = (self.nodes.len() as u32, self.edges.len(), &insts[0]);
            for inst in insts {
                for temp in function.args[inst.uses()].iter().filter_map(|arg| arg.temp()) {
                    let (home, from) = self.definitions[temp.index()];
                    if home == Some(id)
                        && from != node
                        && self.edges[first_edge..].last().is_none_or(|edge| edge.from != from)
                    {
                        self.edges.push(Edge { from, is_use: true });
                    }
                }
                function.args[inst.definitions()]
                    .iter()
                    .filter_map(|arg| arg.temp())
                    .for_each(|temp| self.definitions[temp.index()] = (Some(id), node));
            }
            let (has_effects, touched) = (lead.flags.contains(Flags::HAS_EFFECTS), memories(lead));
            let mut follow = |earlier: Option<u32>| self.edges.extend(earlier.map(|from| Edge { from, is_use: false }));
            if has_effects {
                follow(last_effect.replace(node));
            }
            for (memory, _) in accesses.iter_mut().zip(touched).filter(|&(_, is_touched)| is_touched) {
                if has_effects {
                    memory.store = Some(node);
                    memory.loads.drain(..).for_each(|load| follow(Some(load)));
                } else {
                    follow(memory.store);
                    memory.loads.push(node);
                }
            }
            let end = start + insts.len() as u32;
            let sets_exit = end as usize == block.insts.len() && matches!(block.exit, Exit::Branch(Test::Scc, _));
            let writes_fixed = function.args[lead.definitions()].iter().any(|arg| arg.as_fixed().is_some());
            // A block that only steers the wave changes EXEC, which its instructions read without naming it.
            if sets_exit || writes_fixed || is_barrier(lead) || !block.is_logical {
                self.barriers.push(node);
            }
            let (latency, format) = (latency(function.isa.generation, lead), lead.op().map(Isa::format));
            let is_load = !lead.slot(Slot::Dst0).is_empty()
                && format
                    .is_some_and(|format| format.is_vector_memory() || matches!(format, Format::Ds | Format::Smem));
            let is_free = !has_effects && touched == [false; 2] && self.barriers.last() != Some(&node);
            self.nodes.push(Node {
                insts: start..end,
                edges: first_edge as u32..self.edges.len() as u32,
                latency,
                is_load,
                has_effects,
                is_free,
            });
            start = end;
        }
    }

    /// Puts a block's instructions in the order of these nodes.
    pub fn apply(&mut self, function: &mut Function, id: Block, order: &[u32]) {
        let insts = &mut function.blocks[id].insts;
        self.spare.clear();
        self.spare.extend_from_slice(insts);
        insts.clear();
        insts.extend(
            order
                .iter()
                .flat_map(|&node| self.nodes[node as usize].insts.clone())
                .map(|index| self.spare[index as usize]),
        );
    }
}
