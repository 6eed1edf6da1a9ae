//! The one table of operations.

use crate::Effects;

/// The operand and result types that a family of operations shares. `T` may be a vector, worked on lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A constant or a parameter, which lies in no block.
    Leaf,
    /// This many operands and the result, all of one integer type `T`.
    Int(u8),
    /// This many operands and the result, all of one float type `T`.
    Float(u8),
    /// `(T, T) -> {T, i1}`.
    Overflow,
    /// One operand, converted lane by lane.
    Cast,
    /// Lane by lane, with types as the operation's own comment gives them.
    Lanewise,
    /// As the operation's own comment gives them.
    Other,
    /// Ends a block, whose successors it chooses between.
    Terminator,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $shape:expr $(, $($effect:ident)|+)?;)*) => {
        /// What an instruction does. Comments list the operands, then what the immediate holds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $op,)* }

        const TABLE: &[(Op, &str, Shape, Effects)] = {
            use Shape::*;
            &[$((Op::$op, $name, $shape, Effects::empty()$($(.union(Effects::$effect))+)?),)*]
        };
    };
}

operations! {
    /// A scalar of up to 64 bits, zero-extended: see [`Body::as_constant`](crate::Body::as_constant). Null is 0.
    Const "const" Leaf;
    /// A constant made of others: a vector's lanes, an aggregate's members, or the `i64` limbs of a scalar of over
    /// 64 bits, lowest first and zero-extended.
    ConstParts "constant" Leaf;
    /// All bits zero, in a type that `Const` cannot hold.
    Zero "zeroinitializer" Leaf;
    Undef "undef" Leaf;
    Poison "poison" Leaf;
    /// The address of a global. Immediate: its [`GlobalId`](crate::GlobalId).
    Global "global" Leaf;
    /// Immediate: the parameter's position.
    Param "param" Leaf;
    /// Made by passes: where a parameter that arrives in memory lies. Immediate: its position. One past the last is
    /// the hidden parameter that points to a variadic function's further arguments.
    ParamAddress "paramaddress" Leaf;

    Add "add" Int(2);
    Sub "sub" Int(2);
    Mul "mul" Int(2);
    UDiv "udiv" Int(2);
    SDiv "sdiv" Int(2);
    URem "urem" Int(2);
    SRem "srem" Int(2);
    Shl "shl" Int(2);
    LShr "lshr" Int(2);
    AShr "ashr" Int(2);
    And "and" Int(2);
    Or "or" Int(2);
    Xor "xor" Int(2);
    SMin "smin" Int(2);
    SMax "smax" Int(2);
    UMin "umin" Int(2);
    UMax "umax" Int(2);
    UAddSat "uadd.sat" Int(2);
    SAddSat "sadd.sat" Int(2);
    USubSat "usub.sat" Int(2);
    SSubSat "ssub.sat" Int(2);
    UShlSat "ushl.sat" Int(2);
    SShlSat "sshl.sat" Int(2);
    /// With [`Flags::EDGE_IS_POISON`](crate::Flags::EDGE_IS_POISON), the least integer gives poison.
    Abs "abs" Int(1);
    /// With `EDGE_IS_POISON`, zero gives poison. In legal IR all three counts are `i32`, whatever they count.
    LeadingZeros "ctlz" Int(1);
    TrailingZeros "cttz" Int(1);
    PopCount "ctpop" Int(1);
    ByteSwap "bswap" Int(1);
    BitReverse "bitreverse" Int(1);
    /// `(high, low, amount)`.
    FunnelLeft "fshl" Int(3);
    FunnelRight "fshr" Int(3);
    UAddOverflow "uadd.with.overflow" Overflow;
    SAddOverflow "sadd.with.overflow" Overflow;
    USubOverflow "usub.with.overflow" Overflow;
    SSubOverflow "ssub.with.overflow" Overflow;
    UMulOverflow "umul.with.overflow" Overflow;
    SMulOverflow "smul.with.overflow" Overflow;

    FAdd "fadd" Float(2);
    FSub "fsub" Float(2);
    FMul "fmul" Float(2);
    FDiv "fdiv" Float(2);
    FRem "frem" Float(2);
    FNeg "fneg" Float(1);
    FAbs "fabs" Float(1);
    CopySign "copysign" Float(2);
    Fma "fma" Float(3);
    FMulAdd "fmuladd" Float(3);
    Sqrt "sqrt" Float(1);
    MinNum "minnum" Float(2);
    MaxNum "maxnum" Float(2);
    Minimum "minimum" Float(2);
    Maximum "maximum" Float(2);
    MinimumNum "minimumnum" Float(2);
    MaximumNum "maximumnum" Float(2);
    /// To a whole number: `floor`, `ceil`, `trunc`, `round`, `rint` and kin. Immediate: [`Rounding`](crate::Rounding).
    Round "round" Float(1);
    Canonicalize "canonicalize" Float(1);
    /// Immediate: the [`MathFunction`](crate::MathFunction), which says what the operands are.
    Math "math" Lanewise;
    /// `(float) -> {fraction, exponent}`.
    Frexp "frexp" Other;
    /// `(float) -> i1`. Immediate: [`FloatClass`](crate::FloatClass).
    IsFloatClass "is.fpclass" Lanewise;
    /// Two integers or pointers. Immediate: [`IntPredicate`](crate::IntPredicate).
    ICmp "icmp" Lanewise;
    /// Immediate: [`FloatPredicate`](crate::FloatPredicate).
    FCmp "fcmp" Lanewise;

    Trunc "trunc" Cast;
    ZExt "zext" Cast;
    SExt "sext" Cast;
    /// Immediate: [`Rounding`](crate::Rounding), where 0 is to nearest even. So for `SiToFp` and `UiToFp`.
    FpTrunc "fptrunc" Cast;
    FpExt "fpext" Cast;
    FpToSi "fptosi" Cast;
    FpToUi "fptoui" Cast;
    FpToSiSat "fptosi.sat" Cast;
    FpToUiSat "fptoui.sat" Cast;
    SiToFp "sitofp" Cast;
    UiToFp "uitofp" Cast;
    PtrToInt "ptrtoint" Cast;
    IntToPtr "inttoptr" Cast;
    AddrSpaceCast "addrspacecast" Cast;
    /// In legal IR, also between a pointer and an integer.
    Bitcast "bitcast" Other;

    /// `(condition, if true, if false)`.
    Select "select" Other;
    Freeze "freeze" Other;
    /// A value for each predecessor, once each: see [`Body::incoming`](crate::Body::incoming).
    Phi "phi" Other;
    /// A scalar integer, unchanged, from `!range` or `range()`: poison unless it is below 2 to the immediate.
    Bounded "bounded" Int(1);
    /// `(pointer, bytes)`, both scalars or both vectors: what `getelementptr` comes down to. The offset has the
    /// pointer's [`index_type`](crate::Types::index_type).
    PtrAdd "ptradd" Lanewise;

    /// A vector or an aggregate, from all its members.
    Build "build" Other;
    /// `(vector, index)`.
    ExtractElement "extractelement" Other;
    /// `(vector, element, index)`.
    InsertElement "insertelement" Other;
    /// `(vector, vector, constant mask of i32)`.
    Shuffle "shufflevector" Other;
    /// `(vector)`, or `(start, vector)` for `FAdd` and `FMul`. Immediate: the `Op` that combines two lanes.
    Reduce "reduce" Other;
    /// `(aggregate)`. Immediate: one index.
    ExtractValue "extractvalue" Other;
    /// `(aggregate, member)`. Immediate: one index.
    InsertValue "insertvalue" Other;

    /// `(bytes)`, an integer of any width. Immediate: an [`Access`](crate::Access), as for all down to `Scatter`.
    Alloca "alloca" Other, UNIQUE;
    /// `(pointer)`. In legal IR a tuple reads neighbouring registers' worth at once.
    Load "load" Other, READS;
    /// `(pointer, value)`. In legal IR further values go to the addresses that follow.
    Store "store" Other, WRITES;
    /// `(pointer, value) -> old value`.
    AtomicRmw "atomicrmw" Other, READS | WRITES;
    /// `(pointer, expected, new) -> {old value, i1}`; in legal IR only the old value. It never fails spuriously.
    CmpXchg "cmpxchg" Other, READS | WRITES;
    Fence "fence" Other, READS | WRITES;
    /// `(to, from, bytes)`.
    MemCpy "memcpy" Other, READS | WRITES;
    MemMove "memmove" Other, READS | WRITES;
    /// `(to, i8, bytes)`.
    MemSet "memset" Other, WRITES;
    /// `(pointer, mask, what the other lanes get)`.
    MaskedLoad "masked.load" Other, READS;
    ExpandLoad "masked.expandload" Other, READS;
    /// `(pointers, mask, what the other lanes get)`.
    Gather "masked.gather" Other, READS;
    /// `(pointer, vector, mask)`.
    MaskedStore "masked.store" Other, WRITES;
    CompressStore "masked.compressstore" Other, WRITES;
    /// `(pointers, vector, mask)`.
    Scatter "masked.scatter" Other, WRITES;
    /// `(list)`: the address of a `va_list`, which is one generic pointer.
    VaStart "va_start" Other, WRITES;
    /// `(list) -> the next argument`.
    VaArg "va_arg" Other, READS | WRITES;
    StackSave "stacksave" Other, READS | WRITES;
    StackRestore "stackrestore" Other, READS | WRITES;
    /// `(i1)`: undefined behaviour unless true.
    Assume "assume" Other, UNIQUE;
    Trap "trap" Other, READS | WRITES;
    /// `(callee, arguments...)`. Immediate: the call's [`SignatureId`](crate::SignatureId).
    Call "call" Other, READS | WRITES | CONVERGENT;
    /// A call to an intrinsic that has no `Op`. Immediate: its [`IntrinsicId`](crate::IntrinsicId).
    Intrinsic "intrinsic" Other;
    /// Immediate: its [`AsmId`](crate::AsmId).
    InlineAsm "asm" Other;

    /// To the only successor.
    Jump "jump" Terminator;
    /// `(i1)`: to the first successor if true, else to the second.
    Branch "branch" Terminator;
    /// `(integer, constants...)`: to successor `n` if the integer equals operand `n`, else to successor 0.
    Switch "switch" Terminator;
    /// `()` or `(value)`; in legal IR, the parts of the value.
    Return "ret" Terminator;
    Unreachable "unreachable" Terminator;

    // What follows is made only by legalisation.

    /// `(tuple)`. Immediate: a position. An instruction's results all follow it at once, in the block and in number.
    Result "result" Other;
    /// `(low, high)`: two registers as one of twice the size.
    Concat "concat" Other;
    /// `(value)`: one half of a register; legal IR has no `Trunc`. Immediate: 0 for the low half, 1 for the high.
    Half "half" Other;
    /// Copies bit `immediate - 1` to all above it.
    SignExtendLow "sext.low" Int(1);
    /// `(i32, i32)`: any four of their eight bytes. Immediate: [`Selector`](crate::Selector).
    Permute "permute" Int(2);
    /// The upper half of the full product.
    UMulHigh "umulhigh" Int(2);
    SMulHigh "smulhigh" Int(2);
    /// `(i32, i32) -> i64`.
    UMulWide "umulwide" Other;
    SMulWide "smulwide" Other;
    /// `(limbs of a..., limbs of b...) -> tuple of limbs`, lowest first, with the carries between them.
    AddLimbs "add.limbs" Other;
    SubLimbs "sub.limbs" Other;
    /// `(generic pointer) -> i1`: whether it points into the thread's stack.
    IsPrivate "is.private" Other;
    /// `(value)`, as the first active lane of the wave has it.
    FirstLane "firstlane" Other, CONVERGENT;
}

impl Op {
    /// The name in text. For generic intrinsics it is LLVM's, less `llvm.` and the type suffix.
    pub const fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    #[inline]
    pub const fn shape(self) -> Shape {
        TABLE[self as usize].2
    }

    /// What every instruction with this operation does. [`Module::effects`](crate::Module::effects) knows more.
    #[inline]
    pub const fn effects(self) -> Effects {
        TABLE[self as usize].3
    }

    /// The inverse of `op as u32`.
    pub const fn from_imm(imm: u32) -> Self {
        TABLE[imm as usize].0
    }

    /// Whether values of this operation lie in no block.
    #[inline]
    pub const fn is_leaf(self) -> bool {
        self as u8 <= Self::ParamAddress as u8
    }

    /// Whether values of this operation are known when the module is loaded.
    #[inline]
    pub const fn is_constant(self) -> bool {
        self as u8 <= Self::Global as u8
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(self.shape(), Shape::Terminator)
    }

    /// Whether the immediate is an [`Access`](crate::Access).
    #[inline]
    pub fn has_access(self) -> bool {
        (Self::Alloca..=Self::Scatter).contains(&self)
    }

    /// Whether the first two operands may change places.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | UAddSat | SAddSat)
            || matches!(self, UMulHigh | SMulHigh | UMulWide | SMulWide | FAdd | FMul | Fma | FMulAdd)
            || matches!(self, MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum)
    }
}
