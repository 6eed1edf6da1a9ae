//! Barriers, shuffles, votes and the other instructions at which threads meet.

use smallvec::smallvec;

use super::access::integer_reduction;
use super::code::{Operation, SINK, Slot, ZERO};
use super::decode::Decoder;
use super::types::{B32, PRED, mask};
use crate::block::{Offer, Offers, Party};
use crate::random::scramble;
use crate::{Error, Result};

/// From a thread's lane, its operands and everyone's first operand to its two results.
type Outcome = Box<dyn Fn(usize, [u64; 3], &Values) -> (u64, u64) + Send + Sync>;

enum Members {
    Barrier { id: Slot, count: Option<Slot>, waits: bool },
    Mask(Slot),
    Active,
}

pub(super) struct Collective {
    members: Members,
    inputs: [Slot; 3],
    outputs: [Slot; 2],
    outcome: Outcome,
}

/// The value that each member offered.
struct Values<'a>(&'a Offers);

impl Values<'_> {
    fn get(&self, lane: usize) -> Option<u64> {
        self.0.get(lane)?.as_ref()?.first().copied()
    }

    fn all(&self) -> impl Iterator<Item = u64> {
        (0..self.0.len()).filter_map(|lane| self.get(lane))
    }

    fn lanes_where(&self, test: impl Fn(u64) -> bool) -> u64 {
        (0..32).filter(|&lane| self.get(lane).is_some_and(&test)).map(|lane| 1 << lane).sum()
    }
}

impl Collective {
    /// `position` tells instructions apart, for those that take whichever lanes are active.
    pub fn meeting(&self, registers: &[u64], lane: usize, kind: u16, position: u32) -> Result<(Party, Offer)> {
        let read = |slot: Slot| registers[slot as usize] as u32;
        let party = match self.members {
            Members::Barrier { id, count, waits } => Party::Barrier { id: read(id), count: count.map(read), waits },
            Members::Mask(slot) if read(slot) >> lane & 1 == 0 => {
                return Err(Error::fault(format!("lane {lane} is not in its own member mask {:#x}", read(slot))));
            }
            Members::Mask(slot) => Party::Lanes { mask: read(slot), kind: kind.into() },
            Members::Active => Party::Converged(smallvec![position]),
        };
        Ok((party, smallvec![registers[self.inputs[0] as usize]]))
    }

    pub fn finish(&self, registers: &mut [u64], lane: usize, offers: &Offers) {
        let (first, second) = (self.outcome)(lane, self.inputs.map(|slot| registers[slot as usize]), &Values(offers));
        registers[self.outputs[1] as usize] = second;
        registers[self.outputs[0] as usize] = first;
    }
}

/// Outputs, inputs and outcome.
type Parts = ([Slot; 2], [Slot; 3], Outcome);

fn no_result() -> Parts {
    ([SINK; 2], [ZERO; 3], Box::new(|_, _, _| (0, 0)))
}

impl Decoder<'_, '_, '_> {
    pub fn collective(&mut self) -> Result<Operation> {
        let is_barrier = self.mnemonic.starts_with("bar") && !self.flag("warp");
        let (members, (outputs, inputs, outcome)) = if is_barrier {
            self.barrier()?
        } else {
            let (has_mask, parts) = (self.flag("sync"), self.warp_operation()?);
            (if has_mask { Members::Mask(self.input(B32)?) } else { Members::Active }, parts)
        };
        Ok(Operation::Collective(Box::new(Collective { members, inputs, outputs, outcome })))
    }

    fn barrier(&mut self) -> Result<(Members, Parts)> {
        self.flag("cta");
        self.flag("aligned");
        let action = self.need(&["sync", "arrive", "red"])?;
        if self.flag("cluster") {
            return Err(self.unsupported());
        }
        let reduction = if action == "red" { Some((self.need(&["popc", "and", "or"])?, self.ty()?)) } else { None };
        let output = reduction.map_or(Ok(SINK), |(_, ty)| self.output(ty))?;
        let id = self.input(B32)?;
        let count = if self.operands_left() > usize::from(reduction.is_some()) { Some(self.input(B32)?) } else { None };
        let members = Members::Barrier { id, count, waits: action != "arrive" };
        let Some((name, _)) = reduction else { return Ok((members, no_result())) };
        let combine = integer_reduction(name);
        let outcome: Outcome =
            Box::new(move |_, _, values| (values.all().map(i128::from).reduce(combine).unwrap_or(0) as u64, 0));
        Ok((members, ([output, SINK], [self.input(PRED)?, ZERO, ZERO], outcome)))
    }

    fn warp_operation(&mut self) -> Result<Parts> {
        let (result, operand, outcome): (_, _, Outcome) = match self.mnemonic {
            "shfl" => return self.shuffle(),
            "activemask" => (self.ty()?, None, Box::new(|_, _, values| (values.lanes_where(|_| true), 0))),
            "elect" => {
                let leader = |values: &Values| u64::from(values.lanes_where(|_| true).trailing_zeros());
                (B32, None, Box::new(move |lane, _, values| (leader(values), (leader(values) == lane as u64).into())))
            }
            "vote" => {
                let tally: fn(u64, u64) -> u64 = match self.need(&["all", "any", "uni", "ballot"])? {
                    "all" => |yes, all| (yes == all).into(),
                    "any" => |yes, _| (yes != 0).into(),
                    "uni" => |yes, all| (yes == 0 || yes == all).into(),
                    _ => |yes, _| yes,
                };
                let outcome =
                    move |values: &Values| tally(values.lanes_where(|vote| vote != 0), values.lanes_where(|_| true));
                (self.ty()?, Some(PRED), Box::new(move |_, _, values| (outcome(values), 0)))
            }
            "match" => {
                let needs_all = self.need(&["any", "all"])? == "all";
                let outcome: Outcome = Box::new(move |_, [own, ..], values| {
                    let same = values.lanes_where(|value| value == own);
                    if needs_all && values.all().any(|value| value != own) { (0, 0) } else { (same, 1) }
                });
                (B32, Some(self.ty()?), outcome)
            }
            "redux" => {
                let (combine, ty) =
                    (integer_reduction(self.need(&["add", "min", "max", "and", "or", "xor"])?), self.ty()?);
                if ty.format().is_some() {
                    return Err(self.unsupported());
                }
                let total = move |values: &Values| values.all().map(|bits| ty.value(bits)).reduce(combine).unwrap_or(0);
                (ty, Some(ty), Box::new(move |_, _, values| (total(values) as u64 & mask(32), 0)))
            }
            _ => return Ok(no_result()),
        };
        Ok((self.output_pair(result)?, [operand.map_or(Ok(ZERO), |ty| self.input(ty))?, ZERO, ZERO], outcome))
    }

    fn shuffle(&mut self) -> Result<Parts> {
        let (mode, ty) = (self.need(&["up", "down", "bfly", "idx"])?.as_bytes()[0], self.ty()?);
        let outcome: Outcome = Box::new(move |lane, [_, b, c], values| {
            let (lane, b, clamp, segment) = (lane as i32, b as i32 & 31, c as i32 & 31, (c >> 8) as i32 & 31);
            let bound = lane & segment | clamp & !segment;
            let source = match mode {
                b'u' => lane - b,
                b'd' => lane + b,
                b'b' => lane ^ b,
                _ => lane & segment | b & !segment,
            };
            let in_range = if mode == b'u' { source >= bound } else { source <= bound };
            let source = if in_range { source } else { lane };
            (values.get(source as usize).unwrap_or_else(|| scramble(source as u64) & mask(32)), in_range.into())
        });
        Ok((self.output_pair(ty)?, self.inputs([B32; 3])?, outcome))
    }
}
