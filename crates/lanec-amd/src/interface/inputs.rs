//! The values that the hardware hands to a kernel, and that it hands on to the functions that it calls.

use bitflags::bitflags;
use lanec_amd_isa::Operand;
use lanec_ir::Function;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Inputs: u16 {
        const DISPATCH = 1;
        const QUEUE = 1 << 1;
        const HIDDEN_ARGUMENTS = 1 << 2;
        const DISPATCH_ID = 1 << 3;
        const GROUP_X = 1 << 4;
        const GROUP_Y = 1 << 5;
        const GROUP_Z = 1 << 6;
        /// Where the kernel's dynamic LDS starts. It takes the register in which LLVM passes a kernel's number, which
        /// likewise means nothing outside the module.
        const DYNAMIC_LDS = 1 << 7;
        const ITEM_X = 1 << 8;
        const ITEM_Y = 1 << 9;
        const ITEM_Z = 1 << 10;
        /// Not a value: generic pointers to the stack must work.
        const FLAT_SCRATCH = 1 << 11;
    }
}

/// Each input, the `llvm.amdgcn` intrinsic that reads it, and the attribute that promises that nothing does.
const NAMES: [(Inputs, &str, &str); 12] = [
    (Inputs::DISPATCH, "dispatch.ptr", "dispatch-ptr"),
    (Inputs::QUEUE, "queue.ptr", "queue-ptr"),
    (Inputs::HIDDEN_ARGUMENTS, "implicitarg.ptr", "implicitarg-ptr"),
    (Inputs::DISPATCH_ID, "dispatch.id", "dispatch-id"),
    (Inputs::GROUP_X, "workgroup.id.x", "workgroup-id-x"),
    (Inputs::GROUP_Y, "workgroup.id.y", "workgroup-id-y"),
    (Inputs::GROUP_Z, "workgroup.id.z", "workgroup-id-z"),
    (Inputs::DYNAMIC_LDS, "", "lds-kernel-id"),
    (Inputs::ITEM_X, "workitem.id.x", "workitem-id-x"),
    (Inputs::ITEM_Y, "workitem.id.y", "workitem-id-y"),
    (Inputs::ITEM_Z, "workitem.id.z", "workitem-id-z"),
    (Inputs::FLAT_SCRATCH, "", "flat-scratch-init"),
];

impl Inputs {
    pub const GROUPS: [Self; 3] = [Self::GROUP_X, Self::GROUP_Y, Self::GROUP_Z];
    pub const ITEMS: [Self; 3] = [Self::ITEM_X, Self::ITEM_Y, Self::ITEM_Z];
    pub const ANY_ITEM: Self = Self::ITEM_X.union(Self::ITEM_Y).union(Self::ITEM_Z);

    /// Where a function that is not a kernel finds each, and in how many dwords. The work-item ids share one VGPR.
    pub const IN_FUNCTIONS: [(Self, Operand, u8); 9] = [
        (Self::DISPATCH, Operand::sgpr(4), 2),
        (Self::QUEUE, Operand::sgpr(6), 2),
        (Self::HIDDEN_ARGUMENTS, Operand::sgpr(8), 2),
        (Self::DISPATCH_ID, Operand::sgpr(10), 2),
        (Self::GROUP_X, Operand::sgpr(12), 1),
        (Self::GROUP_Y, Operand::sgpr(13), 1),
        (Self::GROUP_Z, Operand::sgpr(14), 1),
        (Self::DYNAMIC_LDS, Operand::sgpr(15), 1),
        (Self::ANY_ITEM, Operand::vgpr(31), 1),
    ];

    /// The input that an intrinsic reads, if any.
    pub fn read_by(intrinsic: &str) -> Self {
        let name = intrinsic.strip_prefix("amdgcn.");
        NAMES.iter().find(|row| Some(row.1) == name).map_or(Self::empty(), |row| row.0)
    }

    /// Those that a function's attributes do not rule out.
    pub fn allowed_for(function: &Function) -> Self {
        let promises = function.attributes.iter().filter_map(|(name, _)| name.strip_prefix("amdgpu-no-"));
        promises
            .filter_map(|name| NAMES.iter().find(|row| row.2 == name))
            .fold(Self::all(), |allowed, row| allowed - row.0)
    }
}
