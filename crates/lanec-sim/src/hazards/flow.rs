//! A function's instructions, what each reads and writes, and a backward search over its paths.

use std::hash::Hash;
use std::ops::Range;

use lanec_amd_isa::{Decoded, Format, Inst, Isa, Modifier, Op, Operand, Slot};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{Error, Result};

/// Consecutive registers, by operand code.
pub(super) type Registers = Range<usize>;

pub(super) const SCALARS: Registers = 0..128;
pub(super) const VECTORS: Registers = 256..Operand::CODES;
pub(super) const VCC: Registers = Operand::VCC.code()..Operand::VCC.code() + 2;
pub(super) const EXEC: Registers = Operand::EXEC.code()..Operand::EXEC.code() + 2;
pub(super) const M0: Registers = Operand::M0.code()..Operand::M0.code() + 1;

pub(super) fn overlap(a: &Registers, b: &Registers) -> bool {
    a.start < b.end && b.start < a.end
}

pub(super) struct Node {
    pub offset: u64,
    pub decoded: Decoded,
    pub format: Format,
    /// The registers that the operands name. The EXEC that masks a vector instruction is not among them.
    pub reads: SmallVec<[Registers; 4]>,
    pub writes: SmallVec<[Registers; 2]>,
    /// The first instruction's registers, by slot.
    slots: [Registers; 6],
    predecessors: SmallVec<[usize; 2]>,
}

impl Node {
    fn new(isa: Isa, offset: u64, decoded: Decoded) -> Self {
        let registers = |inst: &Inst, slot| {
            inst.registers(slot, isa).map(|(first, dwords)| first.code()..first.code() + usize::from(dwords))
        };
        let (mut reads, mut writes) = (SmallVec::new(), SmallVec::new());
        for inst in [Some(&decoded.inst), decoded.partner.as_ref()].into_iter().flatten() {
            let info = inst.op.info();
            reads.extend(
                Slot::SOURCES
                    .into_iter()
                    .chain(info.tied.then_some(Slot::Dst0))
                    .filter_map(|slot| registers(inst, slot)),
            );
            let swapped = matches!(inst.op, Op::VSwapB32 | Op::VSwapB16).then_some(Slot::Src0);
            writes.extend(Slot::DESTINATIONS.into_iter().chain(swapped).filter_map(|slot| registers(inst, slot)));
            writes.extend(info.exec.then_some(EXEC));
        }
        let slots = Slot::ALL.map(|slot| registers(&decoded.inst, slot).unwrap_or(0..0));
        Self { offset, decoded, format: decoded.inst.op.format(), reads, writes, slots, predecessors: SmallVec::new() }
    }

    pub fn inst(&self) -> &Inst {
        &self.decoded.inst
    }

    pub fn op(&self) -> Op {
        self.inst().op
    }

    /// Empty where the operand is not a register.
    pub fn slot(&self, slot: Slot) -> &Registers {
        &self.slots[slot as usize]
    }

    pub fn reads_any(&self, registers: &Registers) -> bool {
        self.reads.iter().any(|read| overlap(read, registers))
    }

    pub fn writes_any(&self, registers: &Registers) -> bool {
        self.writes.iter().any(|written| overlap(written, registers))
    }

    /// Whether `reader` reads a register of `file` that this writes.
    pub fn feeds(&self, reader: &Node, file: &Registers) -> bool {
        self.writes.iter().any(|written| overlap(written, file) && reader.reads_any(written))
    }

    /// Whether it goes to vector memory or LDS.
    pub fn is_memory(&self) -> bool {
        self.format.is_vector_memory() || self.format == Format::Ds
    }

    /// The issue slots that it fills.
    pub fn wait_states(&self) -> u32 {
        if self.op() == Op::SNop { 1 + (self.inst().get(Modifier::IMM16) & 15) } else { 1 }
    }
}

/// What a search makes of one earlier instruction.
pub(super) enum Verdict<State> {
    Hazard(String),
    /// Nothing before it on this path matters.
    Clear,
    Continue(State),
}

/// The earlier instruction of a hazard, and the rule.
pub(super) type Found = Option<(usize, String)>;

pub(super) struct Flow {
    pub isa: Isa,
    pub nodes: Vec<Node>,
}

impl Flow {
    pub fn decode(isa: Isa, code: &[u8]) -> Result<Self> {
        let (mut nodes, mut offset) = (Vec::new(), 0);
        while offset < code.len() {
            let decoded =
                isa.decode(&code[offset..]).map_err(|error| Error::unsupported(format!("this code: {error}")))?;
            nodes.push(Node::new(isa, offset as u64, decoded));
            offset += decoded.size;
        }
        for index in 0..nodes.len() {
            let target =
                target(&nodes, index).and_then(|target| nodes.binary_search_by_key(&target, |node| node.offset).ok());
            let falls_through =
                !matches!(nodes[index].op(), Op::SBranch | Op::SEndpgm | Op::SSetpcB64) && index + 1 < nodes.len();
            for successor in target.into_iter().chain(falls_through.then_some(index + 1)) {
                nodes[successor].predecessors.push(index);
            }
        }
        Ok(Self { isa, nodes })
    }

    /// Shows `judge` the instructions before `start`, nearest first, along each path.
    pub fn search<State: Copy + Eq + Hash>(
        &self,
        start: usize,
        state: State,
        judge: impl Fn(State, &Node) -> Verdict<State>,
    ) -> Found {
        let mut pending: SmallVec<[_; 8]> = SmallVec::from_slice(&[(start, state)]);
        let mut joins = FxHashSet::default();
        while let Some((index, state)) = pending.pop() {
            let predecessors = &self.nodes[index].predecessors;
            if predecessors[..] != [index.wrapping_sub(1)] && !joins.insert((index, state)) {
                continue;
            }
            for &earlier in predecessors {
                match judge(state, &self.nodes[earlier]) {
                    Verdict::Hazard(rule) => return Some((earlier, rule)),
                    Verdict::Clear => {}
                    Verdict::Continue(state) => pending.push((earlier, state)),
                }
            }
        }
        None
    }
}

/// Where the instruction at `index` jumps. A long branch adds a literal to the program counter.
fn target(nodes: &[Node], index: usize) -> Option<u64> {
    let node = &nodes[index];
    if node.op() != Op::SSetpcB64 {
        return Some(node.offset.wrapping_add_signed(node.inst().branch_offset()?));
    }
    let mut before = nodes[..index].iter().rev().take(6);
    let add = before.find(|add| {
        add.op() == Op::SAddU32 && add.inst().has_literal() && overlap(add.slot(Slot::Dst0), node.slot(Slot::Src0))
    })?;
    let origin = before.find(|origin| origin.op() == Op::SGetpcB64)?;
    Some((origin.offset + 4).wrapping_add_signed((add.inst().imm as i32).into()))
}
