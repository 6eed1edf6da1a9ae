//! Flattens constants into the bytes and relocations of an initialiser.

use lanec_ir::*;

use super::Builder;

/// How far into a variable its initialiser may have something other than zeros.
const MAX_BYTES: u64 = 1 << 28;

/// A constant that is known once the module is loaded.
#[derive(Clone, Copy)]
pub struct Symbolic {
    /// A global, and the space in which its address is taken.
    pub base: Option<(GlobalId, AddressSpace)>,
    pub addend: i64,
}

impl Builder<'_> {
    /// Puts bytes into an initialiser, over zeros.
    pub fn write_bytes(to: &mut Initializer, offset: u64, bytes: &[u8]) -> Result<()> {
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
        ensure!(offset + (last as u64) < MAX_BYTES, "this initialiser has data beyond its first 256 MiB");
        let (start, end) = (offset as usize, offset as usize + last + 1);
        to.bytes.resize(end.max(to.bytes.len()), 0);
        to.bytes[start..end].iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
        Ok(())
    }

    /// Puts a constant of the present body into an initialiser. Offsets must rise from call to call.
    pub fn write_constant(&self, to: &mut Initializer, offset: u64, value: Value) -> Result<()> {
        self.write_bits(to, offset * 8, value)
    }

    fn write_bits(&self, to: &mut Initializer, at: u64, value: Value) -> Result<()> {
        let (ty, types) = (self.ty(value), &self.module.types);
        let mut args = self.body.args(value).iter().enumerate();
        match self.body.op(value) {
            Op::Zero | Op::Undef | Op::Poison => Ok(()),
            Op::Bitcast => self.write_bits(to, at, self.body.arg(value, 0)),
            Op::ConstParts | Op::Build if ty.is_aggregate() => args
                .zip(types.members(ty))
                .try_for_each(|((_, &arg), (_, offset))| self.write_bits(to, at + offset * 8, arg)),
            Op::ConstParts | Op::Build => {
                let stride = if ty.is_vector() { types.element_bits(ty).into() } else { 64 };
                args.try_for_each(|(position, &part)| self.write_bits(to, at + position as u64 * stride, part))
            }
            _ => {
                let (Symbolic { base, addend }, bits) = (self.symbolic(value)?, types.bits(ty));
                let Some((target, space)) = base else {
                    let shifted = u128::from(addend as u64 & low_mask(bits)) << (at % 8);
                    return Self::write_bytes(to, at / 8, &shifted.to_le_bytes());
                };
                ensure!(at.is_multiple_of(8) && matches!(bits, 32 | 64), "an address needs 32 or 64 bits to itself");
                to.relocations.push(Relocation { offset: at / 8, size: bits / 8, target, addend, space });
                Ok(())
            }
        }
    }

    /// Gives the functions in `llvm.global_ctors` or `llvm.global_dtors` an attribute of that name, with their priority.
    pub fn mark_structors(&mut self, list: &'static str, ty: Type, entries: &Initializer) -> Result<()> {
        let module = &mut self.module;
        let Some((entry, _)) = module.types.member(ty, 0) else { return Ok(()) };
        let Some((_, field)) = module.types.member(entry, 1) else { bail!("an entry needs a priority and a function") };
        let stride = module.types.size(entry).max(1);
        for address in entries.relocations.iter().filter(|address| address.offset % stride == field) {
            let is_nvidia = module.types.layout().vendor() == Vendor::Nvidia;
            ensure!(is_nvidia, "global constructors and destructors are not supported on AMD");
            let bytes = entries.bytes.iter().skip((address.offset - field) as usize).take(4);
            let priority = bytes.rev().fold(0, |priority, &byte| priority << 8 | u32::from(byte));
            let id = match module.globals[address.target].definition {
                Definition::Alias { target, .. } => target,
                _ => address.target,
            };
            let Some(function) = module.function_mut(id) else { bail!("`llvm.{list}` can list only functions") };
            function.attributes.push((list.into(), priority.to_string().into()));
            module.globals[id].used = true;
        }
        Ok(())
    }

    /// A scalar constant as an address plus a number.
    pub fn symbolic(&self, value: Value) -> Result<Symbolic> {
        let (inst, types) = (self.body[value], &self.module.types);
        let operand = |position| self.symbolic(self.body.arg(value, position));
        let number = |addend| Symbolic { base: None, addend };
        Ok(match inst.op {
            Op::Const => number(self.body.as_signed(value).unwrap_or(self.body.payload(value) as i64)),
            Op::Undef | Op::Poison => number(0),
            Op::Global => Symbolic { base: self.body.as_global(value).zip(Some(inst.ty.address_space())), addend: 0 },
            Op::PtrToInt | Op::IntToPtr | Op::Trunc if inst.ty.is_scalar() => match operand(0)? {
                // All three fill with zeros.
                Symbolic { base: None, addend } => {
                    number(addend & low_mask(types.bits(self.ty(self.body.arg(value, 0)))) as i64)
                }
                address => address,
            },
            Op::AddrSpaceCast => match operand(0)? {
                Symbolic { base: Some((target, _)), addend } => {
                    Symbolic { base: Some((target, inst.ty.address_space())), addend }
                }
                // On AMD, the null of a 32-bit window is all ones, since offset 0 is in use.
                Symbolic { addend: 0, .. } if self.ty(self.body.arg(value, 0)).address_space().0 <= 1 => {
                    let is_window = matches!(inst.ty.address_space().0, 2 | 3 | 5);
                    number(-i64::from(is_window && types.layout().vendor() == Vendor::Amd))
                }
                _ => bail!("an initialiser cannot cast a plain number to another address space"),
            },
            Op::PtrAdd | Op::Add | Op::Sub => match (operand(0)?, operand(1)?) {
                (a, b) if inst.op == Op::Sub && (b.base.is_none() || a.base == b.base) => {
                    Symbolic { base: a.base.filter(|_| b.base.is_none()), addend: a.addend.wrapping_sub(b.addend) }
                }
                (a, b) if inst.op != Op::Sub && a.base.and(b.base).is_none() => {
                    Symbolic { base: a.base.or(b.base), addend: a.addend.wrapping_add(b.addend) }
                }
                _ => bail!("an initialiser cannot combine the addresses of two globals"),
            },
            op => bail!("an initialiser cannot compute this `{}`", op.name()),
        })
    }
}
