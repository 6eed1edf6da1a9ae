//! Loads, stores, atomics and asynchronous copies.

use smallvec::SmallVec;

use super::body::Operand;
use super::code::{Operation, SINK, Slot};
use super::decode::Decoder;
use super::execute::{Access, Host, Windows};
use super::floating::Finish;
use super::types::{B32, PRED, Space, Type, mask};
use crate::float::{F32, Rounding};
use crate::memory::Location;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Address {
    base: Slot,
    offset: u64,
    /// The sum wraps at the width of the base.
    mask: u64,
    space: Space,
}

impl Address {
    #[inline]
    pub fn value(&self, registers: &[u64]) -> u64 {
        registers[self.base as usize].wrapping_add(self.offset) & self.mask
    }

    #[inline]
    pub fn locate(&self, registers: &[u64], windows: &Windows, size: usize) -> Result<Location> {
        windows.locate(self.space, self.value(registers), size)
    }

    pub fn space(&self) -> Space {
        self.space
    }
}

pub(super) struct Transfer {
    address: Address,
    ty: Type,
    /// The register of each element, with the mask of its width.
    elements: SmallVec<[(Slot, u64); 4]>,
    pub access: Access,
}

/// The most that one instruction moves: `.v8.b32` or `.v4.b64`.
const MAX_TRANSFER: usize = 32;

fn element(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl Transfer {
    fn size(&self) -> usize {
        self.ty.size() * self.elements.len()
    }

    pub fn involves(&self, slot: Slot) -> bool {
        self.elements.iter().any(|element| element.0 == slot)
    }

    pub fn load(&self, registers: &mut [u64], host: &mut impl Host) -> Result<()> {
        let bytes = &mut [0; MAX_TRANSFER][..self.size()];
        host.read(self.address.locate(registers, host.windows(), bytes.len())?, bytes, self.access)?;
        for (&(slot, keep), bytes) in self.elements.iter().zip(bytes.chunks(self.ty.size())) {
            registers[slot as usize] = self.ty.value(element(bytes)) as u64 & keep;
        }
        Ok(())
    }

    pub fn store(&self, registers: &[u64], host: &mut impl Host) -> Result<()> {
        let bytes = &mut [0; MAX_TRANSFER][..self.size()];
        for (&(slot, _), bytes) in self.elements.iter().zip(bytes.chunks_mut(self.ty.size())) {
            bytes.copy_from_slice(&registers[slot as usize].to_le_bytes()[..bytes.len()]);
        }
        host.write(self.address.locate(registers, host.windows(), bytes.len())?, bytes, self.access)
    }
}

/// From the old value and the operand to the new value; the flag is set in global memory.
type Update = Box<dyn Fn(u64, u64, bool) -> u64 + Send + Sync>;

pub(super) struct Atomic {
    address: Address,
    element_size: usize,
    outputs: Vec<Slot>,
    /// For compare-and-swap, what memory must hold.
    expected: Vec<Slot>,
    inputs: Vec<Slot>,
    update: Update,
}

impl Atomic {
    pub fn execute(&self, registers: &mut [u64], host: &mut impl Host) -> Result<()> {
        let bytes = &mut [0; MAX_TRANSFER][..self.element_size * self.inputs.len()];
        let location = self.address.locate(registers, host.windows(), bytes.len())?;
        if matches!(location, Location::Local(_)) {
            return Err(Error::fault("atomic access to local memory"));
        }
        host.read(location, bytes, Access::Atomic)?;
        let old: SmallVec<[u64; 4]> = bytes.chunks(self.element_size).map(element).collect();
        if self.expected.iter().zip(&old).all(|(&slot, &old)| registers[slot as usize] == old) {
            for ((bytes, &old), &input) in bytes.chunks_mut(self.element_size).zip(&old).zip(&self.inputs) {
                let new = (self.update)(old, registers[input as usize], matches!(location, Location::Global(_)));
                bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
            }
            host.write(location, bytes, Access::Atomic)?;
        }
        self.outputs.iter().zip(old).for_each(|(&slot, old)| registers[slot as usize] = old);
        Ok(())
    }
}

pub(super) struct AsyncCopy {
    to: Address,
    from: Address,
    size: usize,
    /// How many bytes come from the source or, if `is_predicate`, whether none do. The rest are zero.
    limit: Slot,
    is_predicate: bool,
}

/// Copies that were issued and not yet awaited. They land as late as they may, so that a missing wait shows.
#[derive(Default)]
pub(crate) struct PendingCopies {
    copies: std::collections::VecDeque<(usize, Location, SmallVec<[u8; 16]>)>,
    committed: usize,
}

impl PendingCopies {
    pub(super) fn commit(&mut self) {
        self.committed += 1;
    }

    pub(super) fn land(&mut self, pending: usize, host: &mut impl Host) -> Result<()> {
        let done = self.committed.saturating_sub(pending);
        while let Some((_, location, bytes)) = self.copies.pop_front_if(|(group, ..)| *group < done) {
            host.write(location, &bytes, Access::Plain)?;
        }
        Ok(())
    }
}

impl AsyncCopy {
    pub fn issue(&self, registers: &[u64], host: &mut impl Host, pending: &mut PendingCopies) -> Result<()> {
        let length = match registers[self.limit as usize] as usize {
            ignored if self.is_predicate => self.size * (1 - ignored),
            length if length <= self.size => length,
            length => return Err(Error::fault(format!("{length} source bytes in a copy of {}", self.size))),
        };
        let mut bytes = SmallVec::from_elem(0, self.size);
        if length > 0 {
            host.read(self.from.locate(registers, host.windows(), self.size)?, &mut bytes[..length], Access::Plain)?;
        }
        pending.copies.push_back((pending.committed, self.to.locate(registers, host.windows(), self.size)?, bytes));
        Ok(())
    }
}

const CACHE_HINTS: &[&str] = &["ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "weak"];
const SCOPES: &[&str] = &["cta", "cluster", "gpu", "sys", "mmio"];
const ORDERS: &[&str] = &["volatile", "relaxed", "acquire", "release", "acq_rel"];

impl Decoder<'_, '_, '_> {
    /// Drops the modifiers that only steer caches, and says whether one of them brings an operand.
    fn hints(&mut self) -> bool {
        let has_policy = self.flag("L2::cache_hint");
        let is_hint = |name: &str| CACHE_HINTS.contains(&name) || SCOPES.contains(&name) || name.starts_with(['L']);
        while self.modifier(|name| is_hint(name).then_some(())).is_some() {}
        has_policy
    }

    fn policy(&mut self, present: bool) -> Result<()> {
        if present { self.input(Type::bits(64)).map(drop) } else { Ok(()) }
    }

    /// The element type and count. A 128-bit value counts as two halves.
    fn vector_type(&mut self) -> Result<(Type, usize)> {
        let count = self.one_of(&["v2", "v4", "v8"]).map_or(1, |name| usize::from(name.as_bytes()[1] - b'0'));
        let (ty, count) = if self.flag("b128") { (Type::bits(64), 2 * count) } else { (self.ty()?, count) };
        let limit = if self.body.module.sm < 100 { 16 } else { MAX_TRANSFER };
        if ty.width() < 8 || ty.size() * count > limit {
            return Err(Error::input("memory cannot be accessed with this type"));
        }
        Ok((ty, count))
    }

    fn counted_elements(&mut self, count: usize) -> Result<Vec<Operand>> {
        let elements = Some(self.elements()?).filter(|elements| elements.len() == count);
        elements.ok_or_else(|| Error::input(format!("the type has {count} elements, and an operand does not")))
    }

    pub fn address(&mut self, space: Space, size: usize) -> Result<Address> {
        let Operand::Address(base, offset) = self.operand()? else { return Err(Error::input("an address is missing")) };
        let full = self.body.module.address_bits;
        let (bits, space) = match *base {
            Operand::Register { bits: bits @ (32 | 64), .. } if bits >= full || !matches!(space, Space::Generic) => {
                (bits, space)
            }
            Operand::Named { offset: at, size: length, space: home, .. } => {
                if space != home && space != Space::Generic {
                    return Err(Error::input("the variable is in another state space"));
                }
                if home == Space::Param && length != 0 && at.saturating_add(size as u64) > length {
                    return Err(Error::fault(format!("the access runs past the {length} bytes of the parameter")));
                }
                (full, home)
            }
            _ => (full, space),
        };
        Ok(Address { base: self.read(&base, Type::bits(bits))?, offset, mask: mask(bits), space })
    }

    pub fn transfer(&mut self) -> Result<Operation> {
        let (space, has_policy, is_store) = (self.space(), self.hints(), self.mnemonic == "st");
        let access = if self.one_of(ORDERS).is_some() { Access::Atomic } else { Access::Plain };
        let (ty, count) = self.vector_type()?;
        let ty = if ty.lanes > 1 { Type::bits(ty.width()) } else { ty };
        let (address, operands) = if is_store {
            (self.address(space, ty.size() * count)?, self.counted_elements(count)?)
        } else {
            let operands = self.counted_elements(count)?;
            (self.address(space, ty.size() * count)?, operands)
        };
        self.policy(has_policy)?;
        let element = |operand: &Operand| {
            let held = Self::held_as(operand, ty);
            Ok((if is_store { self.read(operand, held)? } else { self.write(operand, held)? }, mask(held.width())))
        };
        let elements = operands.iter().map(element).collect::<Result<_>>()?;
        let transfer = Box::new(Transfer { address, ty, elements, access });
        Ok(if is_store { Operation::Store(transfer) } else { Operation::Load(transfer) })
    }

    pub fn atomic(&mut self) -> Result<Operation> {
        let (space, has_policy) = (self.space(), self.hints());
        self.one_of(ORDERS);
        let name = self.need(&["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"])?;
        let (ty, count) = self.vector_type()?;
        let update = self.update(name, ty)?;
        let slots = |decoder: &mut Self, present: bool, is_output: bool| {
            let operands = if present { decoder.counted_elements(count)? } else { Vec::new() };
            let slot = |operand| if is_output { decoder.write(operand, ty) } else { decoder.read(operand, ty) };
            operands.iter().map(slot).collect::<Result<Vec<_>>>()
        };
        let outputs = slots(self, self.mnemonic == "atom", true)?;
        let address = self.address(space, ty.size() * count)?;
        let (expected, inputs) = (slots(self, name == "cas", false)?, slots(self, true, false)?);
        self.policy(has_policy)?;
        Ok(Operation::Atomic(Box::new(Atomic { address, element_size: ty.size(), outputs, expected, inputs, update })))
    }

    fn update(&mut self, name: &str, ty: Type) -> Result<Update> {
        self.flag("noftz");
        Ok(match (name, ty.format()) {
            ("add", Some(format)) => Box::new(move |old, operand, is_global| {
                let finish = Finish { flush: is_global && format == F32, saturate: false, relu: false };
                let sum = |a, b| format.add(finish.input(format, a), finish.input(format, b), Rounding::NearestEven);
                ty.each_lane([old, operand], |[a, b]| finish.result(format, sum(a, b)))
            }),
            ("min", Some(format)) => Box::new(move |a, b, _| ty.each_lane([a, b], |[a, b]| format.min_number(a, b))),
            ("max", Some(format)) => Box::new(move |a, b, _| ty.each_lane([a, b], |[a, b]| format.max_number(a, b))),
            (_, Some(_)) => return Err(self.unsupported()),
            ("inc", _) => Box::new(|old, limit, _| if old >= limit { 0 } else { old + 1 }),
            ("dec", _) => Box::new(|old, limit, _| if old == 0 || old > limit { limit } else { old - 1 }),
            ("exch" | "cas", _) => Box::new(|_, new, _| new),
            _ => {
                let combine = integer_reduction(name);
                Box::new(move |a, b, _| combine(ty.value(a), ty.value(b)) as u64)
            }
        })
    }

    pub fn async_copy(&mut self) -> Result<Operation> {
        self.need(&["async"])?;
        if self.one_of(&["bulk", "mbarrier"]).is_some() {
            return Err(self.unsupported());
        }
        match self.one_of(&["commit_group", "wait_group", "wait_all"]) {
            Some("commit_group") => return Ok(Operation::CommitCopies),
            Some("wait_group") => {
                return Ok(Operation::AwaitCopies { commit: false, pending: self.immediate()? as usize });
            }
            Some(_) => return Ok(Operation::AwaitCopies { commit: true, pending: 0 }),
            None => {}
        }
        let (to, from, has_policy) = (self.space(), self.space(), self.hints());
        let (to, from, size) = (self.address(to, 0)?, self.address(from, 0)?, self.immediate()?);
        if !matches!(size, 4 | 8 | 16) {
            return Err(Error::input("a copy has 4, 8 or 16 bytes"));
        }
        let is_predicate = matches!(self.peek(), Some(Operand::Register { bits: 1, .. }));
        let limit = match self.operands_left() > usize::from(has_policy) {
            true => self.input(if is_predicate { PRED } else { B32 })?,
            false => self.body.constant(size),
        };
        self.policy(has_policy)?;
        Ok(Operation::AsyncCopy(Box::new(AsyncCopy { to, from, size: size as usize, limit, is_predicate })))
    }

    pub fn address_conversion(&mut self) -> Result<Operation> {
        let space = self.space();
        if self.mnemonic == "isspacep" {
            let (output, input) = (self.output(PRED)?, self.input(Type::bits(self.body.module.address_bits))?);
            return Ok(Operation::IsSpace { output, input, space });
        }
        let ty = self.ty()?;
        if ty.width() != self.body.module.address_bits {
            return Err(Error::input("the type must have the width of `.address_size`"));
        }
        let (output, input) = (self.output(ty)?, self.input(ty)?);
        Ok(match self.flag("to") {
            _ if output == SINK => Operation::Nothing,
            true => Operation::FromGeneric { output, input, space },
            false => Operation::ToGeneric { output, input, space },
        })
    }
}

/// An operation that `atom`, `red` and `redux` share.
pub(super) fn integer_reduction(name: &str) -> fn(i128, i128) -> i128 {
    match name {
        "min" => i128::min,
        "max" => i128::max,
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        _ => |a, b| a + b,
    }
}
