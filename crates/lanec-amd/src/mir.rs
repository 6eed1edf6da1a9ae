//! The machine IR: AMD's instructions on virtual registers, in SSA form.
//!
//! Every [`Temp`] is one 32-bit register. An operand of several registers is a list of temps, which allocation must
//! put side by side; so splitting and joining values takes no instruction, and each dword dies on its own.
//!
//! One list of blocks carries two graphs. *Linear* edges are what the wave runs, and scalar temps live along them.
//! *Logical* edges are what each lane runs, and vector temps live along those: a lane that is switched off keeps its
//! registers, whatever the others do meanwhile. A block without logical edges only steers the wave, and has no vector
//! instruction. In both graphs a definition dominates its uses, blocks come after all their predecessors but for a
//! loop's one back edge, and a loop's blocks are contiguous.
//!
//! No edge of either graph is critical, but for the parked edge of a [`Pseudo::Fork`].
//!
//! SCC and EXEC are not temps. An instruction that reads SCC has [`Flags::READS_SCC`] and reads what the nearest
//! earlier scalar instruction of its block left there, so nothing that writes SCC may come between the two. Any scalar
//! arithmetic may write it.

use std::ops::Range;

use bitflags::bitflags;
use cranelift_entity::{PrimaryMap, entity_impl};
use lanec_amd_isa::{self as isa, Form, Isa, Operand, Slot};
use lanec_ir::{AsmId, GlobalId, Origin};
use smallvec::SmallVec;

/// A virtual register of 32 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Temp(u32);
entity_impl!(Temp, "t");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// Which register file a temp lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// An SGPR or VCC. A lane mask is one of these in wave32 and two in wave64.
    Scalar,
    Vector,
    /// An AGPR, as inline assembly may demand. Allocation puts other vector temps there when VGPRs run short.
    Accumulator,
}

/// One dword of an operand: a temp, a fixed operand (an inline constant, the literal, EXEC, M0, null), or nothing in
/// particular. A fixed operand stands alone in its slot, however many dwords that has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arg(u32);

const FIXED: u32 = 1 << 31;

impl Arg {
    /// Any register will do: its value does not matter. Only within a list of temps, or as a phi's operand.
    pub const UNDEFINED: Self = Self(u32::MAX);

    #[inline]
    pub const fn fixed(operand: Operand) -> Self {
        Self(FIXED | operand.code() as u32)
    }

    #[inline]
    pub fn temp(self) -> Option<Temp> {
        (self.0 < FIXED).then_some(Temp(self.0))
    }

    #[inline]
    pub fn as_fixed(self) -> Option<Operand> {
        (self.0 >= FIXED && self != Self::UNDEFINED).then(|| Operand::sgpr(0).offset(self.0 as u16))
    }
}

impl From<Temp> for Arg {
    #[inline]
    fn from(temp: Temp) -> Self {
        Self(temp.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// The operands are by [`Slot`]. Where the result is also read (`tied` in the table, the `old` value of a DPP move,
    /// an accumulator, the data of a buffer atomic), [`Flags::TIED`] is set and [`Inst::tied_slot`] has it.
    Machine(isa::Op),
    Pseudo(Pseudo),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pseudo {
    /// `Dst0 = Src0`, for one temp, between any banks but from vector to scalar and from scalar to accumulator.
    Copy,
    /// The last instruction of a block that ends in a divergent branch. The lanes of the mask in `Src0` go on to the
    /// first logical successor and the rest are parked for the second; with `imm` 1, the other way round. It makes no
    /// code: the blocks that follow steer the wave. But copies for the parked edge go here, for those lanes alone.
    Fork,
    /// `Dst0` (two scalars) = the address of the global that `imm` names, plus `modifiers` as a signed offset. It writes
    /// SCC. See [`Relocation`](crate::code::Relocation).
    Address,
    /// An instruction whose operands must be in given registers: `imm` indexes [`Function::pinned`].
    Pinned,
    /// Instructions of the kinds that `imm` leaves out (as in `llvm.amdgcn.sched.barrier`) are not moved across it.
    ScheduleBarrier,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        const READS_SCC = 1;
        /// `Dst0` must get the registers of the operand in [`Inst::tied_slot`].
        const TIED = 1 << 1;
        /// It stays even if its results are unused: a store, an atomic, a barrier, a wait, a write to EXEC or M0.
        const HAS_EFFECTS = 1 << 2;
        /// No memory access may be moved across it: it is volatile, atomic, a fence, a barrier or a wait.
        const ORDERS_MEMORY = 1 << 3;
        /// A load of memory that nothing writes.
        const INVARIANT = 1 << 4;
        /// `Dst0` and `Dst1` must not overlap any source.
        const EARLY_CLOBBER = 1 << 5;
        /// The mask in `Src3` must be in VCC, where the instruction reads it without naming it.
        const READS_VCC = 1 << 6;
        /// A wait of the memory model, which may leave out the counters that have nothing outstanding.
        const SOFT = 1 << 7;
    }
}

/// An instruction. A vector one is selected in [`Form::Long`], unless it has only a short form or needs a literal that
/// its long form cannot have; once registers are known, it is shortened where it can be.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    pub form: Form,
    pub flags: Flags,
    /// Where each slot's dwords end, counted from `first`.
    ends: [u8; 6],
    first: u32,
    /// As in [`isa::Inst`].
    pub imm: u32,
    pub modifiers: u32,
    pub origin: Origin,
}

impl Inst {
    /// An instruction without operands yet: see [`Function::with_operands`].
    #[inline]
    pub fn new(opcode: Opcode, form: Form, origin: Origin) -> Self {
        Self { opcode, form, flags: Flags::empty(), ends: [0; 6], first: 0, imm: 0, modifiers: 0, origin }
    }

    #[inline]
    pub fn op(&self) -> Option<isa::Op> {
        if let Opcode::Machine(op) = self.opcode { Some(op) } else { None }
    }

    /// The slot of the operand that a [`Flags::TIED`] result starts from.
    pub fn tied_slot(&self) -> Slot {
        match self.op().map(|op| (op.format(), op.info().types[0])) {
            Some((isa::Format::Buffer, _)) => Slot::Src1,
            Some((isa::Format::Mfma, _) | (_, isa::Type::Tile)) => Slot::Src2,
            _ => Slot::Src3,
        }
    }

    /// Where a slot's dwords lie in [`Function::args`].
    #[inline]
    pub fn slot(&self, slot: Slot) -> Range<usize> {
        let start = if slot == Slot::Dst0 { 0 } else { self.ends[slot as usize - 1] };
        self.first as usize + usize::from(start)..self.first as usize + usize::from(self.ends[slot as usize])
    }

    /// Both destinations.
    #[inline]
    pub fn definitions(&self) -> Range<usize> {
        self.first as usize..self.slot(Slot::Dst1).end
    }

    /// All sources.
    #[inline]
    pub fn uses(&self) -> Range<usize> {
        self.slot(Slot::Dst1).end..self.slot(Slot::Src3).end
    }
}

/// What a [`Pseudo::Pinned`] instruction is. Its results are all in `Dst0` and its operands, all temps, in `Src0`.
#[derive(Clone, Debug)]
pub struct Pinned {
    pub kind: PinnedKind,
    /// For each run of results, and of operands, in order.
    pub results: Vec<Constraint>,
    pub operands: Vec<Constraint>,
    /// The registers that lose their values, each run by its first and its length.
    pub clobbers: Vec<(Operand, u16)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PinnedKind {
    /// The first instruction of a function: what arrives in registers. It makes no code.
    Start,
    /// The first two operands are the callee's address. `callee` is known for a direct call.
    Call {
        callee: Option<GlobalId>,
    },
    /// Leaves a function that is not a kernel. The first two operands are the return address.
    Return,
    InlineAsm(AsmId),
}

/// Where a run of dwords must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub dwords: u8,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Side by side, anywhere in their own bank. A result so placed may share registers with an operand unless
    /// `early_clobber`.
    Anywhere { early_clobber: bool },
    /// From this register on.
    At(Operand),
    /// An operand in the registers of the result run with this index.
    Tied(u8),
    /// An immediate of inline assembly, which has no dwords.
    Immediate(i64),
}

/// A scalar phi has an operand for each linear predecessor, and a vector phi for each logical one.
#[derive(Clone, Debug)]
pub struct Phi {
    pub result: Temp,
    /// Temps of the result's bank, or undefined.
    pub operands: SmallVec<[Arg; 2]>,
}

/// What a conditional branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// SCC, as the block's last scalar instruction left it.
    Scc,
    /// Whether any lane is active.
    AnyLane,
    /// The same, but only to save time: the first successor may be run with no lane active, as long as the code up to
    /// the second has nothing that then misbehaves (scalar memory, barriers, lane reads, calls, loops, traps).
    WorthEntering,
}

/// Where the wave goes from the end of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit<B = Block> {
    /// Nowhere: the last instruction ends the program or returns.
    #[default]
    Stop,
    Jump(B),
    /// To the first block if the test holds, and otherwise to the second.
    Branch(Test, [B; 2]),
}

impl<B> Exit<B> {
    #[inline]
    pub fn successors(&self) -> &[B] {
        match self {
            Self::Stop => &[],
            Self::Jump(to) => std::slice::from_ref(to),
            Self::Branch(_, to) => to,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub phis: Vec<Phi>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// A loop's header has the edge from before the loop first, and its back edge second, in both graphs.
    pub linear_predecessors: SmallVec<[Block; 2]>,
    pub logical_predecessors: SmallVec<[Block; 2]>,
    pub logical_successors: SmallVec<[Block; 2]>,
    /// Whether lanes run it, rather than only the wave.
    pub is_logical: bool,
    pub loop_depth: u32,
}

/// The registers that a function may use, and what else allocation must know of its surroundings.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most registers of each kind. On CDNA `vectors` counts VGPRs and AGPRs together.
    pub scalars: u16,
    pub vectors: u16,
    /// Fewer vector registers than this allow no more waves, because of LDS or `amdgpu-waves-per-eu`.
    pub free_vectors: u16,
    /// Registers that allocation must leave alone, each run by its first and its length.
    pub reserved: Vec<(Operand, u16)>,
    /// Registers that cost a save and a restore if used.
    pub callee_saved: Vec<(Operand, u16)>,
    /// Whether memory instructions may be replayed, so that one's results must not overlap its addresses.
    pub may_replay: bool,
    pub stack: Stack,
}

/// How a function reaches its private memory. The registers named here are among the reserved ones whenever the frame
/// is not empty; see [`Limits::reserved`].
#[derive(Clone, Copy, Debug)]
pub struct Stack {
    /// The buffer resource for `buffer_*` accesses; without one, `scratch_*` instructions are used.
    pub resource: Option<Operand>,
    /// The SGPR that points to the frame (scaled by the wave's size if there is a `resource`). A kernel's is at 0.
    pub frame: Option<Operand>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub isa: Isa,
    /// In the order of the code. The first starts with [`PinnedKind::Start`].
    pub blocks: PrimaryMap<Block, BlockData>,
    pub banks: PrimaryMap<Temp, Bank>,
    /// The operands of all instructions.
    pub args: Vec<Arg>,
    pub pinned: Vec<Pinned>,
    /// The bytes of each lane's frame that stack objects take. Spills go after them.
    pub frame_bytes: u32,
}

impl Function {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            blocks: PrimaryMap::new(),
            banks: PrimaryMap::new(),
            args: Vec::new(),
            pinned: Vec::new(),
            frame_bytes: 0,
        }
    }

    /// Gives an instruction its operands, by slot: at most 255 dwords in all.
    #[inline]
    pub fn with_operands(&mut self, mut inst: Inst, slots: [&[Arg]; 6]) -> Inst {
        inst.first = self.args.len() as u32;
        for (end, dwords) in inst.ends.iter_mut().zip(slots) {
            self.args.extend(dwords.iter().copied());
            *end = (self.args.len() - inst.first as usize) as u8;
        }
        inst
    }
}
