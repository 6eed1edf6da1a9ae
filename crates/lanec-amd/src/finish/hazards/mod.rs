//! Keeps apart the instructions that the hardware does not keep apart itself.
//!
//! Each generation's pass carries the few recent instructions that can still harm a later one. gfx10.3 interlocks
//! everything that lanec emits.

mod cdna;
mod clauses;
mod gfx11;

use lanec_amd_isa::Generation;
use lanec_amd_isa::object::TargetId;

use super::{Forward, Listing};

pub(super) fn avoid(listing: &mut Listing, target: TargetId) {
    let isa = listing.isa;
    match isa.generation {
        Generation::Gfx90a | Generation::Gfx942 => {
            cdna::Padder { isa, may_replay: target.may_replay() }.run(&mut listing.blocks, Default::default());
        }
        Generation::Gfx10 => {}
        Generation::Gfx11 => {
            gfx11::Guard { isa, has_trans_use_hazard: target.cpu.trans_use_hazard }
                .run(&mut listing.blocks, Default::default());
        }
    }
}
