//! Finds the multiplications that ptxas may fuse into an addition: those where neither states a rounding.
//!
//! The simulator fuses them within a block, as ptxas mostly does, so that a missing `.rn` shows in the values.

use super::code::{Operation, Slot};
use super::types::Type;

/// Older products are forgotten, which keeps decoding linear.
const WINDOW: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Product {
    pub result: Slot,
    pub factors: [Slot; 2],
    pub ty: Type,
    pub flushes: bool,
}

/// The products whose registers still hold what the multiplication saw and gave.
#[derive(Default)]
pub(super) struct Products {
    live: Vec<Product>,
    /// That of the instruction being decoded.
    pub pending: Option<Product>,
}

impl Products {
    pub fn find(&self, result: Slot, ty: Type, flushes: bool) -> Option<[Slot; 2]> {
        let matches = |product: &&Product| (product.result, product.ty, product.flushes) == (result, ty, flushes);
        self.live.iter().find(matches).map(|product| product.factors)
    }

    pub fn forget(&mut self) {
        self.live.clear();
    }

    pub fn follow(&mut self, operation: &Operation, is_guarded: bool) {
        self.live.retain(|&Product { result, factors: [a, b], .. }| match operation {
            Operation::Compute { outputs, .. } => [result, a, b].iter().all(|slot| !outputs.contains(slot)),
            Operation::Load(transfer) => [result, a, b].iter().all(|&slot| !transfer.involves(slot)),
            other => matches!(other, Operation::Store(_)),
        });
        if self.live.len() == WINDOW {
            self.live.remove(0);
        }
        self.live
            .extend(self.pending.take().filter(|product| !is_guarded && !product.factors.contains(&product.result)));
    }
}
