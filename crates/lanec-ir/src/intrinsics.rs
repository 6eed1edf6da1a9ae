//! What passes need to know of the vendors' intrinsics. The back ends know how to emit them.

use bitflags::bitflags;

use crate::Name;

bitflags! {
    /// What an instruction does besides yielding a value. With none, it may be dropped, merged and moved.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Its result depends on memory, or on other state that changes.
        const READS = 1;
        /// It changes memory or other state, so it stays even if its result is unused.
        const WRITES = 2;
        /// It depends on which threads run it together, so it stays under the same branches.
        const CONVERGENT = 4;
        /// Two of them are never the same, even with the same operands.
        const UNIQUE = 8;
    }
}

/// An intrinsic that has no [`Op`](crate::Op) of its own. Its signature is that of each call.
#[derive(Clone, Debug)]
pub struct Intrinsic<'a> {
    /// LLVM 22's name, less `llvm.` and the suffixes that only repeat types: `nvvm.ex2.approx.ftz`.
    pub name: Name<'a>,
    pub effects: Effects,
}

impl<'a> Intrinsic<'a> {
    pub fn new(name: Name<'a>) -> Self {
        let listed = EFFECTS.iter().find_map(|&(vendor, families, effects)| {
            let name = name.strip_prefix(vendor)?;
            families.split_ascii_whitespace().any(|family| is_in_family(name, family)).then_some(effects)
        });
        Self { name, effects: listed.unwrap_or(Effects::READS | Effects::WRITES | Effects::CONVERGENT) }
    }
}

/// A family is a run of whole words at the start of a name, or any start if it ends in `*`.
fn is_in_family(name: &str, family: &str) -> bool {
    match family.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
    }
}

const PURE: Effects = Effects::empty();

/// The first row that matches counts. What no row matches is taken to do anything.
const EFFECTS: &[(&str, &str, Effects)] = &[
    ("nvvm.read.ptx.sreg.", "clock* globaltimer* pm* smid warpid", Effects::READS.union(Effects::WRITES)),
    (
        "nvvm.",
        "read.ptx.sreg abs add sub mul mul24 mulhi div rcp sqrt rsqrt fma fmin fmax fabs neg floor ceil trunc round saturate \
         ex2 lg2 sin cos tanh sad idp* prmt bmsk sext zext fns flo fshl fshr lohi d2* f2* ff ff2* i2* ui2* ll2* ull2* \
         bf2* bf16* f16* f32* e2m* e3m* e4m* e5m* ue8m* isspacep mapa getctarank texsurf.handle istypep \
         is_explicit_cluster reflect move clusterlaunchcontrol.query_cancel",
        PURE,
    ),
    ("nvvm.", "tex tld4 suld txq suq", Effects::READS),
    ("nvvm.", "ldmatrix", Effects::READS.union(Effects::CONVERGENT)),
    ("nvvm.", "mma movmatrix", Effects::CONVERGENT),
    (
        "amdgcn.",
        "workitem.id workgroup.id dispatch.ptr dispatch.id implicitarg.ptr kernarg.segment.ptr queue.ptr \
         wavefrontsize groupstaticsize mbcnt rcp rsq sqrt exp2 log sin cos fract frexp ldexp class fmed3 \
         div.scale div.fmas div.fixup trig.preop cvt perm alignbyte ubfe sbfe sffbh mul mulhi lerp sad msad \
         fdot2 sdot* udot* sudot* is.shared is.private make.buffer.rsrc",
        PURE,
    ),
    (
        "amdgcn.",
        "mfma smfmac wmma swmmac ballot icmp fcmp readlane readfirstlane writelane ds.bpermute ds.permute ds.swizzle \
         update.dpp mov.dpp* permlane* wave.reduce",
        Effects::CONVERGENT,
    ),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_match_whole_words() {
        let effects = |name: &'static str| Intrinsic::new(name.into()).effects;
        assert_eq!(effects("nvvm.read.ptx.sreg.tid.x"), PURE);
        assert_eq!(effects("nvvm.f2i.rn"), PURE);
        assert!(effects("nvvm.read.ptx.sreg.clock64").contains(Effects::WRITES));
        assert!(effects("nvvm.addition").contains(Effects::WRITES));
    }
}
