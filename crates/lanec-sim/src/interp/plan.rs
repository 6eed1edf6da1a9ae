//! What the threads of a launch share: the addresses of globals, and facts about each function.

use std::cell::OnceCell;
use std::ops::Range;

use lanec_ir::{
    AddressSpace, Body, Cfg, Definition, Dominators, EntityRef, Function, GlobalId, Initializer, Linkage, Loops,
    Module, Op, Type, Value, Vendor, low_mask,
};
use num_bigint::BigInt;

use super::floating::Mode;
use super::nvidia::InlinePtx;
use super::shadow::Shadow;
use super::value::{Bits, Doubt, Scalar, Scalars, checked_size, scalar_count};
use crate::ptx::{Space, Windows};
use crate::{Error, Launch, Memory, Result};

/// Function addresses are tokens that count up from here.
const FIRST_FUNCTION: u64 = 0x0300_0000;

/// How much of a variable with no known contents is marked so. Each trial pays for it.
const MARK_LIMIT: u64 = 1 << 12;

pub(super) struct Layout {
    pub windows: Windows,
    /// Each global's address in its own space.
    addresses: Vec<u64>,
    /// Where each shared variable lies.
    pub shared: Vec<Range<u64>>,
    pub shared_size: u64,
    /// Where each variable lies in the constant bank.
    pub constants: Vec<Range<u64>>,
    vendor: Vendor,
}

pub(super) fn state_space(space: AddressSpace) -> Result<Space> {
    Ok(match space {
        AddressSpace::GENERIC => Space::Generic,
        AddressSpace::GLOBAL => Space::Global,
        AddressSpace::SHARED => Space::Shared,
        AddressSpace::CONSTANT => Space::Const,
        AddressSpace::PRIVATE => Space::Local,
        AddressSpace::PARAM => Space::Param,
        AddressSpace(number) => return Err(Error::unsupported(format_args!("address space {number}"))),
    })
}

impl Layout {
    pub fn new(module: &Module, launch: &Launch, memory: &mut Memory, shadow: &mut Shadow) -> Result<Self> {
        let (types, vendor) = (&module.types, module.types.layout().vendor());
        let windows = Windows::new(memory, types.layout().pointer_bits(AddressSpace::GENERIC));
        let mut layout =
            Self { windows, addresses: Vec::new(), shared: Vec::new(), shared_size: 0, constants: Vec::new(), vendor };
        let (mut constant_size, mut dynamic) = (16u64, Vec::new());
        for (id, global) in &module.globals {
            let Definition::Variable(variable) = &global.definition else {
                layout.addresses.push(FIRST_FUNCTION + 16 * id.index() as u64);
                continue;
            };
            let size = types.size(variable.ty);
            if size >> 31 != 0 {
                return Err(Error::unsupported(format_args!("the {size} bytes of `{}`", global.name)));
            }
            let place = |end: &mut u64| {
                *end = variable.align.round_up(*end) + size;
                *end - size
            };
            layout.addresses.push(match global.space {
                AddressSpace::SHARED if global.is_declaration() && size == 0 => {
                    dynamic.push(id);
                    0
                }
                AddressSpace::SHARED => {
                    let start = place(&mut layout.shared_size);
                    layout.shared.push(start..start + size);
                    layout.shared_size += 1;
                    start
                }
                // NVIDIA's constant pointers may be short, so its constants lie together in a bank.
                AddressSpace::CONSTANT if vendor == Vendor::Nvidia => {
                    let start = place(&mut constant_size);
                    layout.constants.push(start..start + size);
                    constant_size += 1;
                    start
                }
                _ => memory.allocate_aligned(
                    &global.name,
                    vec![0; size as usize],
                    !variable.is_constant,
                    variable.align.bytes(),
                ),
            });
        }
        let start = layout.shared_size.next_multiple_of(1024);
        dynamic.iter().for_each(|id| layout.addresses[id.index()] = start);
        layout.shared_size = start + u64::from(launch.dynamic_shared);
        layout.shared.push(start..layout.shared_size);
        if vendor == Vendor::Nvidia {
            let bank = memory.allocate_aligned(".const", vec![0; constant_size as usize], false, 4096);
            layout.windows.constant = bank..bank + constant_size;
        }
        for (id, global) in &module.globals {
            if let Definition::Alias { target, addend } = global.definition {
                layout.addresses[id.index()] = layout.addresses[target.index()].wrapping_add_signed(addend);
            }
        }
        layout.initialise(module, memory, shadow)?;
        Ok(layout)
    }

    fn initialise(&self, module: &Module, memory: &mut Memory, shadow: &mut Shadow) -> Result<()> {
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != AddressSpace::SHARED) {
            let Some(variable) = module.variable(id) else { continue };
            let address = self.addresses[id.index()];
            let in_bank = global.space == AddressSpace::CONSTANT && self.vendor == Vendor::Nvidia;
            let (allocation, offset) = if in_bank { (self.windows.constant.start, address) } else { (address, 0) };
            let Some(bytes) = memory.contents_mut(allocation).map(|bytes| &mut bytes[offset as usize..]) else {
                continue;
            };
            let is_known = |initializer: &&Initializer| {
                !initializer.is_undefined && global.linkage != Linkage::AvailableExternally
            };
            let Some(initializer) = variable.initializer.as_ref().filter(is_known) else {
                let length = module.types.size(variable.ty).min(MARK_LIMIT) as usize;
                shadow.mark(allocation + offset, std::iter::repeat_n(0, length), Doubt::Unknown);
                continue;
            };
            bytes[..initializer.bytes.len()].copy_from_slice(&initializer.bytes);
            for relocation in &initializer.relocations {
                let target = self.addresses[relocation.target.index()].wrapping_add_signed(relocation.addend);
                let value = self.cast(target, module.globals[relocation.target].space, relocation.space)?;
                let field = &mut bytes[relocation.offset as usize..][..(relocation.size as usize).min(8)];
                field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
                shadow.mark(allocation + offset + relocation.offset, field.iter().copied(), Doubt::Address);
            }
        }
        Ok(())
    }

    /// `addrspacecast`, before the result is cut to its width.
    pub fn cast(&self, address: u64, from: AddressSpace, to: AddressSpace) -> Result<u64> {
        // On AMD, the null of a 32-bit space is all ones.
        let null = |space| if matches!(space, AddressSpace::SHARED | AddressSpace::PRIVATE) { low_mask(32) } else { 0 };
        Ok(match self.vendor {
            _ if from == to => address,
            Vendor::Amd if address == null(from) => null(to),
            _ => self.windows.specific(state_space(to)?, self.windows.generic(state_space(from)?, address)),
        })
    }

    pub fn function_at(&self, address: u64) -> Option<GlobalId> {
        let offset = address.wrapping_sub(FIRST_FUNCTION);
        (offset.is_multiple_of(16) && offset / 16 < self.addresses.len() as u64)
            .then(|| GlobalId::new(offset as usize / 16))
    }
}

pub(super) struct Plan<'a> {
    pub name: &'a str,
    pub function: &'a Function<'a>,
    pub body: &'a Body,
    /// The value of each constant; empty for everything else.
    pub constants: Vec<Scalars>,
    pub parameters: Vec<Value>,
    pub use_counts: Vec<u32>,
    pub loops: Loops,
    /// Each block's place in reverse postorder.
    pub order: Vec<u32>,
    pub mode: Mode,
    /// The PTX of each piece of inline assembly and each NVVM intrinsic, made when first reached.
    pub ptx: Vec<OnceCell<Box<Result<InlinePtx>>>>,
}

impl<'a> Plan<'a> {
    pub fn new(module: &'a Module<'a>, id: GlobalId, layout: &Layout, is_check: bool) -> Result<Self> {
        let name = &*module.globals[id].name;
        let defined = module.function(id).and_then(|function| Some((function, function.body.as_ref()?)));
        let (function, body) =
            defined.ok_or_else(|| Error::unsupported(format_args!("a call to `{name}`, which has no body")))?;
        let cfg = Cfg::new(body);
        let mut order = vec![0; body.block_count()];
        (0..).zip(cfg.reverse_postorder()).for_each(|(position, block)| order[block.index()] = position);
        let value = |value: Value| {
            checked_size(module.types.store_size(body.ty(value)))?;
            Ok(constant(module, layout, body, value))
        };
        let flushes = |mode: Option<&str>| mode.is_some_and(|mode| mode.split(',').any(|part| part != "ieee"));
        let general = function.attribute("denormal-fp-math");
        Ok(Self {
            name,
            function,
            body,
            constants: body.values().map(value).collect::<Result<_>>()?,
            parameters: body.values().filter(|&value| body.op(value) == Op::Param).collect(),
            use_counts: body.use_counts(),
            loops: Loops::new(body, &cfg, &Dominators::new(body, &cfg)),
            order,
            mode: Mode {
                flushes: [flushes(function.attribute("denormal-fp-math-f32").or(general)), flushes(general)],
                is_check,
            },
            ptx: body.values().map(|_| OnceCell::new()).collect(),
        })
    }
}

fn constant(module: &Module, layout: &Layout, body: &Body, value: Value) -> Scalars {
    let ty: Type = body.ty(value);
    let filled = |scalar: Scalar| Scalars::from_elem(scalar, scalar_count(&module.types, ty));
    match body.op(value) {
        Op::Const => filled(Scalar::new(body.payload(value) & low_mask(module.types.element_bits(ty)))),
        Op::Zero => filled(Scalar::new(0)),
        Op::Undef => filled(Scalar::UNKNOWN),
        Op::Poison => filled(Scalar::POISON),
        Op::Global => filled(Scalar::new(layout.addresses[body.payload(value) as usize]).doubting(Doubt::Address)),
        Op::ConstParts if ty.is_scalar() => {
            let number =
                body.args(value).iter().rev().fold(BigInt::ZERO, |number, &limb| (number << 64u8) + body.payload(limb));
            filled(Scalar::exact(Bits::wrapping(number, module.types.element_bits(ty))))
        }
        Op::ConstParts => body.args(value).iter().flat_map(|&part| constant(module, layout, body, part)).collect(),
        _ => Scalars::new(),
    }
}
