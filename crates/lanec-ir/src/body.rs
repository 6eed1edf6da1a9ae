//! A function's code: its values, their operands and the blocks that order them.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, Keys, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{GlobalId, Inst, Op, Type, low_mask, sign_extend};

/// An instruction, a constant or a parameter of one [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%");

impl Value {
    /// No value: what a dense table holds where it has no entry.
    pub const NONE: Self = Self(u32::MAX - 1);

    /// One result of an instruction whose type is a tuple.
    #[inline]
    #[must_use]
    pub const fn result(self, position: usize) -> Self {
        Self(self.0 + 1 + position as u32)
    }
}

/// A basic block of one [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    /// Where a function starts. Nothing branches to it.
    pub const ENTRY: Self = Self(0);
    /// No block: what a dense table holds where it has no entry.
    pub const NONE: Self = Self(u32::MAX - 1);
}

/// A block's instructions (phis first, a terminator last), and where that terminator may go.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Vec<Value>,
    pub successors: SmallVec<[Block; 2]>,
    /// The `!llvm.loop` hint on this block's terminator: how many times to unroll. 0 is no hint, 1 forbids
    /// unrolling, and `u32::MAX` asks for all of it.
    pub unroll: u32,
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The byte of the input at which it starts, for errors.
    pub offset: u32,
    /// Its `!dbg`, as an index into [`DebugInfo::locations`](crate::DebugInfo::locations); 0 for none.
    pub location: u32,
}

/// The code of one function. It owns its constants, so bodies are compiled apart from one another.
#[derive(Clone, Debug, Default)]
pub struct Body {
    insts: PrimaryMap<Value, Inst>,
    origins: Vec<Origin>,
    operands: Vec<Value>,
    /// The predecessors of each phi, from the position in its immediate.
    incoming: Vec<Block>,
    blocks: PrimaryMap<Block, BlockData>,
    leaves: FxHashMap<(Op, Type, u64), Value>,
}

impl Body {
    /// An empty body with room for about this many values.
    pub fn with_capacity(values: usize) -> Self {
        Self {
            insts: PrimaryMap::with_capacity(values),
            origins: Vec::with_capacity(values),
            operands: Vec::with_capacity(values * 2),
            ..Self::default()
        }
    }

    /// How many values there are, those that no block holds any more included: the length of a dense table.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn values(&self) -> Keys<Value> {
        self.insts.keys()
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn blocks(&self) -> Keys<Block> {
        self.blocks.keys()
    }

    /// Every instruction that lies in a block.
    pub fn placed(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// Adds an empty block. The first is the entry.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Makes a value that lies in no block yet.
    #[inline]
    pub fn create(&mut self, inst: Inst, args: &[Value], origin: Origin) -> Value {
        let inst = self.store_operands(inst, args);
        self.origins.push(origin);
        self.insts.push(inst)
    }

    /// Makes an instruction at the end of a block.
    #[inline]
    pub fn append(&mut self, block: Block, inst: Inst, args: &[Value], origin: Origin) -> Value {
        let value = self.create(inst, args, origin);
        self.blocks[block].insts.push(value);
        value
    }

    /// Turns a value into another instruction, keeping its uses and its place. A reader defines so what it had to
    /// [`create`](Self::create) early, for a use that came first.
    #[inline]
    pub fn redefine(&mut self, value: Value, inst: Inst, args: &[Value]) {
        self.insts[value] = self.store_operands(inst, args);
    }

    #[inline]
    fn store_operands(&mut self, inst: Inst, args: &[Value]) -> Inst {
        let count = u16::try_from(args.len()).unwrap_or(u16::MAX);
        if count == u16::MAX {
            self.operands.push(Value::new(args.len()));
        }
        let first = self.operands.len() as u32;
        self.operands.extend(args.iter().copied());
        Inst { count, first, ..inst }
    }

    #[inline]
    fn operand_range(&self, value: Value) -> std::ops::Range<usize> {
        let Inst { count, first, .. } = self.insts[value];
        let first = first as usize;
        match count {
            0 => 0..0,
            u16::MAX => first..first + self.operands[first - 1].index(),
            _ => first..first + usize::from(count),
        }
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.operands[self.operand_range(value)]
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let range = self.operand_range(value);
        &mut self.operands[range]
    }

    #[inline]
    pub fn arg(&self, value: Value, position: usize) -> Value {
        debug_assert!(position < self.args(value).len());
        self.operands[self.insts[value].first as usize + position]
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.insts[value].op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    #[inline]
    pub fn origin(&self, value: Value) -> Origin {
        self.origins[value.index()]
    }

    #[inline]
    pub fn origin_mut(&mut self, value: Value) -> &mut Origin {
        &mut self.origins[value.index()]
    }

    /// The operands of `value`, if it is an `op` with `N` of them.
    #[inline]
    pub fn matches<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        if self.op(value) == op { self.args(value).try_into().ok() } else { None }
    }

    /// Sets what a phi yields from each predecessor.
    pub fn set_incoming(&mut self, phi: Value, blocks: &[Block], values: &[Value]) {
        debug_assert_eq!(blocks.len(), values.len());
        let inst = self.insts[phi].with_imm(self.incoming.len() as u32);
        self.incoming.extend_from_slice(blocks);
        self.redefine(phi, inst, values);
    }

    /// The predecessors that a phi's operands belong to.
    #[inline]
    pub fn incoming_blocks(&self, phi: Value) -> &[Block] {
        &self.incoming[self.insts[phi].imm as usize..][..self.args(phi).len()]
    }

    pub fn incoming_blocks_mut(&mut self, phi: Value) -> &mut [Block] {
        let count = self.args(phi).len();
        &mut self.incoming[self.insts[phi].imm as usize..][..count]
    }

    /// What a phi yields from each predecessor.
    #[inline]
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Block, Value)> {
        self.incoming_blocks(phi).iter().copied().zip(self.args(phi).iter().copied())
    }

    /// The phis at the head of a block.
    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self.blocks[block].insts;
        &insts[..insts.iter().take_while(|&&value| self.op(value) == Op::Phi).count()]
    }

    /// The last instruction of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        let insts = &self.blocks[block].insts;
        insts[insts.len() - 1]
    }

    /// The one value with this operation, type and payload, for a leaf that has no operands.
    #[inline]
    pub fn leaf(&mut self, op: Op, ty: Type, payload: u64) -> Value {
        *self.leaves.entry((op, ty, payload)).or_insert_with(|| {
            self.origins.push(Origin::default());
            self.insts.push(Inst { first: (payload >> 32) as u32, ..Inst::new(op, ty).with_imm(payload as u32) })
        })
    }

    /// What [`leaf`](Self::leaf) was given.
    #[inline]
    pub fn payload(&self, leaf: Value) -> u64 {
        let inst = self.insts[leaf];
        u64::from(inst.first) << 32 | u64::from(inst.imm)
    }

    /// A scalar constant of up to 64 bits, from its bit pattern. Bits beyond a number's width are dropped.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        debug_assert!(ty.is_scalar() && (ty.is_pointer() || ty.element_bits() <= 64));
        self.leaf(Op::Const, ty, if ty.is_pointer() { bits } else { bits & low_mask(ty.element_bits()) })
    }

    /// An integer or float constant of any width, from its limbs, lowest first. Missing limbs are zero.
    pub fn wide_constant(&mut self, ty: Type, limbs: &[u64]) -> Value {
        let (bits, limb) = (ty.element_bits(), |index: u32| limbs.get(index as usize).copied().unwrap_or(0));
        if bits <= 64 {
            return self.constant(ty, limb(0));
        }
        let parts: SmallVec<[Value; 4]> = (0..bits.div_ceil(64))
            .map(|index| self.constant(Type::I64, limb(index) & low_mask(bits - 64 * index)))
            .collect();
        self.constant_parts(ty, &parts)
    }

    /// A constant made of other constants: see [`Op::ConstParts`].
    pub fn constant_parts(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.create(Inst::new(Op::ConstParts, ty), parts, Origin::default())
    }

    /// The zero, null or `zeroinitializer` of any type.
    pub fn zero(&mut self, ty: Type) -> Value {
        let is_small = ty.is_scalar() && (ty.is_pointer() || ty.element_bits() <= 64);
        self.leaf(if is_small { Op::Const } else { Op::Zero }, ty, 0)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty, 0)
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.leaf(Op::Poison, ty, 0)
    }

    /// The address of a global, whose type is `pointer`.
    pub fn global(&mut self, pointer: Type, global: GlobalId) -> Value {
        self.leaf(Op::Global, pointer, global.as_u32().into())
    }

    pub fn param(&mut self, ty: Type, position: usize) -> Value {
        self.leaf(Op::Param, ty, position as u64)
    }

    /// The bits of an [`Op::Const`].
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        (self.op(value) == Op::Const).then(|| self.payload(value))
    }

    /// An integer [`Op::Const`], read as signed.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        let ty = self.ty(value);
        self.as_constant(value).filter(|_| ty.is_int()).map(|bits| sign_extend(bits, ty.element_bits()))
    }

    /// The global whose address this is.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        (self.op(value) == Op::Global).then(|| GlobalId::from_u32(self.insts[value].imm))
    }

    #[inline]
    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Undef | Op::Poison)
    }

    /// The lane that a shuffle's mask picks for a position, unless it leaves that position undefined.
    pub fn mask_lane(&self, mask: Value, position: usize) -> Option<u64> {
        match self.op(mask) {
            Op::Zero => Some(0),
            Op::ConstParts => self.as_constant(self.arg(mask, position)),
            _ => None,
        }
    }

    /// A pointer as a base and a constant number of bytes.
    #[inline]
    pub fn base_and_offset(&self, mut pointer: Value) -> (Value, i64) {
        let mut total = 0i64;
        while let Some([base, offset]) = self.matches(pointer, Op::PtrAdd)
            && let Some(offset) = self.as_signed(offset)
        {
            (pointer, total) = (base, total.wrapping_add(offset));
        }
        (pointer, total)
    }

    /// How many times each value is an operand of an instruction that lies in a block.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.value_count()];
        for value in self.placed() {
            self.args(value).iter().for_each(|arg| counts[arg.index()] += 1);
        }
        counts
    }

    /// The block that each value lies in; [`Block::NONE`] for leaves.
    pub fn homes(&self) -> Vec<Block> {
        let mut homes = vec![Block::NONE; self.value_count()];
        for (block, data) in &self.blocks {
            data.insts.iter().for_each(|value| homes[value.index()] = block);
        }
        homes
    }
}

impl Index<Value> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl IndexMut<Value> for Body {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}

impl Index<Block> for Body {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Body {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
