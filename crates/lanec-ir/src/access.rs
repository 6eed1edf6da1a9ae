//! How an instruction touches memory, packed to fit its immediate.

use crate::named_enum;

/// An alignment: a power of two of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);
    /// Larger alignments promise nothing more that a GPU can use.
    pub const MAX: Self = Self(31);

    /// The least alignment of at least this many bytes.
    #[inline]
    pub const fn at_least(bytes: u64) -> Self {
        Self::from_log2(u64::BITS - bytes.saturating_sub(1).leading_zeros())
    }

    #[inline]
    pub const fn from_log2(log2: u32) -> Self {
        if log2 < Self::MAX.0 as u32 { Self(log2 as u8) } else { Self::MAX }
    }

    #[inline]
    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment of an address `offset` bytes past one with this alignment.
    #[inline]
    #[must_use]
    pub fn at_offset(self, offset: u64) -> Self {
        self.min(Self::from_log2(offset.trailing_zeros()))
    }

    /// The first multiple of this alignment from `offset` on.
    #[inline]
    pub const fn round_up(self, offset: u64) -> u64 {
        (offset + self.bytes() - 1) & !(self.bytes() - 1)
    }
}

named_enum! {
    /// How an atomic operation is ordered with the thread's other accesses.
    Ordering {
        NotAtomic = "",
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
        SequentiallyConsistent = "seq_cst",
    }
}

impl Ordering {
    pub fn acquires(self) -> bool {
        self >= Self::Acquire && self != Self::Release
    }

    pub fn releases(self) -> bool {
        self >= Self::Release
    }

    /// The weakest order that is as strong as both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        match self.max(other) {
            Self::Release if self.min(other) == Self::Acquire => Self::AcquireRelease,
            stronger => stronger,
        }
    }
}

named_enum! {
    /// The threads that an atomic operation synchronises with, widest first.
    Scope {
        System = "system",
        /// `agent` on AMD.
        Device = "device",
        Cluster = "cluster",
        /// `workgroup` on AMD.
        Block = "block",
        Wave = "wavefront",
        Thread = "singlethread",
    }
}

named_enum! {
    /// What `atomicrmw` does to memory.
    RmwOp {
        Exchange = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        SMax = "max",
        SMin = "min",
        UMax = "umax",
        UMin = "umin",
        IncrementWrap = "uinc_wrap",
        DecrementWrap = "udec_wrap",
        SubIfNoBorrow = "usub_cond",
        SubSaturate = "usub_sat",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
        FMaximumNum = "fmaximumnum",
        FMinimumNum = "fminimumnum",
    }
}

impl RmwOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

/// The immediate of every instruction that touches memory. Each field has a getter and a `with_` setter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access(pub u32);

macro_rules! fields {
    ($($(#[$doc:meta])* $get:ident, $set:ident: $ty:ty = $at:literal + $width:literal, $decode:expr, $encode:expr;)*) => {
        impl Access {$(
            $(#[$doc])*
            #[inline]
            pub fn $get(self) -> $ty {
                $decode(self.0 >> $at & ((1 << $width) - 1))
            }

            #[inline]
            #[must_use]
            pub fn $set(self, value: $ty) -> Self {
                Self(self.0 & !(((1 << $width) - 1) << $at) | $encode(value) << $at)
            }
        )*}
    };
}

fields! {
    /// Of the address; for a copy, of its destination.
    align, with_align: Align = 0 + 5, Align::from_log2, Align::log2;
    /// Of a copy's source. Shares its bits with `rmw_op`.
    source_align, with_source_align: Align = 5 + 5, Align::from_log2, Align::log2;
    rmw_op, with_rmw_op: RmwOp = 5 + 5, RmwOp::from_imm, |op| op as u32;
    ordering, with_ordering: Ordering = 10 + 3, Ordering::from_imm, |order| order as u32;
    /// Of a `cmpxchg` whose comparison fails.
    failure_ordering, with_failure_ordering: Ordering = 13 + 3, Ordering::from_imm, |order| order as u32;
    scope, with_scope: Scope = 16 + 3, Scope::from_imm, |scope| scope as u32;
    /// AMD's `-one-as` scopes: only the address space that is accessed is ordered.
    one_space, with_one_space: bool = 19 + 1, is_set, u32::from;
    volatile, with_volatile: bool = 20 + 1, is_set, u32::from;
    nontemporal, with_nontemporal: bool = 21 + 1, is_set, u32::from;
    /// Nothing writes this memory while the kernel runs.
    invariant, with_invariant: bool = 22 + 1, is_set, u32::from;
    /// In legal IR, 1 or 2 when each register stands for only that many bytes of memory; otherwise 0.
    narrow_bytes, with_narrow_bytes: u32 = 23 + 2, u32::from, u32::from;
    /// A narrow load fills the rest of its register with the sign, not with zeros.
    signed, with_signed: bool = 25 + 1, is_set, u32::from;
    /// `!amdgpu.no.fine.grained.memory`.
    coarse_grained, with_coarse_grained: bool = 26 + 1, is_set, u32::from;
    /// `!amdgpu.no.remote.memory`.
    not_remote, with_not_remote: bool = 27 + 1, is_set, u32::from;
    /// `!amdgpu.ignore.denormal.mode`.
    any_denormal_mode, with_any_denormal_mode: bool = 28 + 1, is_set, u32::from;
    /// `!noalias.addrspace` rules out private memory.
    not_private, with_not_private: bool = 29 + 1, is_set, u32::from;
}

fn is_set(bit: u32) -> bool {
    bit != 0
}

impl Access {
    /// An ordinary access.
    #[inline]
    pub fn aligned(align: Align) -> Self {
        Self(align.log2())
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.ordering() != Ordering::NotAtomic
    }

    /// Whether the access may be split, merged, repeated or dropped.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.volatile() && !self.is_atomic()
    }

    /// The same kind of access, `offset` bytes further on.
    #[inline]
    #[must_use]
    pub fn at_offset(self, offset: u64) -> Self {
        self.with_align(self.align().at_offset(offset))
    }
}
