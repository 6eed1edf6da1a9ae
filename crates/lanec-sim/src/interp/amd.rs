//! AMD's intrinsics.

use lanec_ir::{AddressSpace, Align, AsmId, RmwOp, Type, low_mask, sign_extend};

use super::floating::widen;
use super::shadow::Shadow;
use super::thread::{Context, Site, Step};
use super::value::{Byte, Doubt, Scalar, Scalars, decode, encode, exact_image, format_of, scalar_count};
use crate::amd::cross_lane;
use crate::block::{Offer, Party, Pause};
use crate::float::{F16, F32, Format, Rounding};
use crate::memory::Location;
use crate::{Error, Launch, Memory, Result};

/// Allocates the dispatch packet and the hidden kernel arguments (of code object version 5). Only the fields that describe
/// the launch have known values.
pub(super) fn hidden_arguments(
    launch: &Launch,
    shared_size: u64,
    memory: &mut Memory,
    shadow: &mut Shadow,
) -> [u64; 2] {
    let (mut packet, mut hidden) = (vec![0; 64], vec![0; 256]);
    let put = |bytes: &mut [u8], at: usize, size: usize, value: u32| {
        bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size])
    };
    for axis in 0..3 {
        put(&mut packet, 4 + 2 * axis, 2, launch.block[axis]);
        put(&mut packet, 12 + 4 * axis, 4, launch.block[axis].wrapping_mul(launch.grid[axis]));
        put(&mut hidden, 4 * axis, 4, launch.grid[axis]);
        put(&mut hidden, 12 + 2 * axis, 2, launch.block[axis]);
    }
    let dimensions = (0..3).rfind(|&axis| launch.block[axis] > 1 || launch.grid[axis] > 1).unwrap_or(0) as u32 + 1;
    put(&mut packet, 2, 2, dimensions);
    put(&mut packet, 28, 4, shared_size as u32);
    put(&mut hidden, 64, 2, dimensions);
    put(&mut hidden, 120, 4, launch.dynamic_shared);
    let [packet, hidden] =
        [(".dispatch", packet), (".hidden", hidden)].map(|(name, bytes)| memory.allocate(name, bytes, false));
    for (start, range) in [(packet, 0..2), (packet, 24..64), (hidden, 24..40), (hidden, 66..120), (hidden, 124..256)] {
        shadow.mark(start + range.start, std::iter::repeat_n(0, (range.end - range.start) as usize), Doubt::Unknown);
    }
    [packet, hidden]
}

fn unsupported(name: &str) -> Error {
    Error::unsupported(format_args!("`llvm.{name}`"))
}

/// The low bits of an argument, or zero where a call has too few.
pub(super) fn word(site: &Site, position: usize) -> u32 {
    site.args.get(position).and_then(|arg| arg.first()).map_or(0, |scalar| scalar.low() as u32)
}

impl Context<'_, '_> {
    pub fn lane(&self) -> u32 {
        self.who.index % self.world.wave_size
    }

    /// Only text that does nothing: a compiler barrier, or a value tied to its result.
    pub fn amd_assembly(&self, site: &Site) -> Result<Step> {
        let asm = &self.world.module.asms[AsmId::from_u32(site.inst.imm)];
        let is_idle = |line: &str| {
            line.is_empty() || [";", "//", "s_nop", "s_waitcnt"].iter().any(|start| line.starts_with(start))
        };
        let inputs = asm.constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~']));
        let mut tied: Vec<(usize, &Scalars)> =
            inputs.zip(site.args).filter_map(|(to, arg)| Some((to.parse().ok()?, arg))).collect();
        tied.sort_by_key(|&(output, _)| output);
        let result: Scalars = tied.into_iter().flat_map(|(_, arg)| arg.iter().cloned()).collect();
        if asm.text.lines().map(str::trim).all(is_idle)
            && result.len() == scalar_count(&self.world.module.types, site.inst.ty)
        {
            return Ok(Step::Done(result));
        }
        Err(Error::unsupported("inline AMD assembly in the interpreter"))
    }

    pub fn amd(&mut self, site: &Site, name: &str) -> Result<Step> {
        let words: Vec<&str> = name.strip_prefix("amdgcn.").ok_or_else(|| unsupported(name))?.split('.').collect();
        let axis =
            |letter: &str| ["x", "y", "z"].iter().position(|&axis| axis == letter).ok_or_else(|| unsupported(name));
        let number = |value: u32| Ok(Scalar::new(value.into()).into());
        match words[..] {
            ["workitem", "id", letter] => number(self.who.launch.thread_id(self.who.index)[axis(letter)?]),
            ["workgroup", "id", letter] => number(self.who.block[axis(letter)?]),
            ["wavefrontsize"] => number(self.world.wave_size),
            [which @ ("dispatch" | "implicitarg"), "ptr"] => {
                Ok(Scalar::new(self.world.hidden[usize::from(which != "dispatch")]).doubting(Doubt::Address).into())
            }
            ["s", "barrier"] if site.offers.is_none() => {
                Ok(Step::Pause(Pause::Meet(Party::Barrier { id: 0, count: None, waits: true }, Offer::new())))
            }
            ["s", "barrier" | "waitcnt" | "setprio" | "nop"] | ["sched", ..] | ["iglp", "opt"] => {
                Ok(Step::Done(Scalars::new()))
            }
            ["s", "sleep"] => Ok(Step::Yield(Scalars::new())),
            ["endpgm"] => Ok(Step::Pause(Pause::Exit)),
            ["make", "buffer", "rsrc", ..] if site.args.len() == 4 => {
                let field =
                    |position: usize, width, at: u32| u128::from(site.args[position][0].low() & low_mask(width)) << at;
                let bits = field(0, 48, 0) | field(1, 16, 48) | field(2, 32, 64) | field(3, 32, 96);
                Ok(Scalar::exact(bits).doubting(Doubt::of(site.args.iter().flatten())).into())
            }
            ["raw", "ptr", "buffer", ref action @ ..] | ["raw", "buffer", ref action @ ..] => {
                self.buffer(site, action, name)
            }
            [
                "ballot" | "readlane" | "readfirstlane" | "writelane" | "update" | "mov" | "wave" | "mfma" | "wmma",
                ..,
            ]
            | ["permlane16" | "permlanex16" | "permlane64", ..]
            | ["ds", "bpermute" | "permute" | "swizzle"] => {
                self.wave_wide(site, &words).ok_or_else(|| unsupported(name))
            }
            _ => {
                let result = self.integer_intrinsic(site, &words).or_else(|| float_intrinsic(site, &words));
                let result = result.ok_or_else(|| unsupported(name))?.doubting(Doubt::of(site.args.iter().flatten()));
                Ok(if site.inst.ty.is_vector() {
                    self.reinterpret(&[result], Type::I32, site.inst.ty)
                } else {
                    Step::from(result)
                })
            }
        }
    }

    fn reinterpret(&self, scalars: &[Scalar], from: Type, to: Type) -> Step {
        Step::Done(decode(&self.world.module.types, to, &encode(&self.world.module.types, from, scalars)))
    }

    fn integer_intrinsic(&self, site: &Site, words: &[&str]) -> Option<Scalar> {
        let [a, b, c] = [0, 1, 2].map(|position| word(site, position));
        let below = low_mask(self.lane());
        let field = |bits: u64, width: u32, is_signed: bool| match width {
            0 => 0,
            _ if is_signed => sign_extend(bits, width),
            _ => (bits & low_mask(width)) as i64,
        };
        let bits = match *words {
            ["mbcnt", "lo"] => (a & below as u32).count_ones().wrapping_add(b),
            ["mbcnt", "hi"] => (a & (below >> 32) as u32).count_ones().wrapping_add(b),
            ["perm"] => cross_lane::permute_bytes(a, b, c),
            ["alignbyte"] => ((u64::from(a) << 32 | u64::from(b)) >> (c % 4 * 8)) as u32,
            ["ubfe"] if site.inst.ty == Type::I32 => field((a >> (b % 32)).into(), c % 32, false) as u32,
            ["sbfe"] if site.inst.ty == Type::I32 => field((a as i32 >> (b % 32)) as u64, c % 32, true) as u32,
            [half @ ("mul" | "mulhi"), ty @ ("i24" | "u24")] if site.inst.ty == Type::I32 => {
                let product = field(a.into(), 24, ty == "i24") * field(b.into(), 24, ty == "i24");
                (product >> if half == "mul" { 0 } else { 32 }) as u32
            }
            [name @ ("sdot4" | "udot4" | "sdot8" | "udot8")] => {
                let (is_signed, width) = (name.starts_with('s'), if name.ends_with('4') { 8 } else { 4 });
                let term =
                    |at: u32| field((a >> at).into(), width, is_signed) * field((b >> at).into(), width, is_signed);
                let sum = (0..32).step_by(width as usize).map(term).sum::<i64>() + field(c.into(), 32, is_signed);
                let (low, high) = if is_signed { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
                (if word(site, 3) != 0 { sum.clamp(low, high) } else { sum }) as u32
            }
            ["is", space @ ("shared" | "private")] => match self.world.memory.locate(site.args.first()?[0].low()) {
                Location::Global(_) => 0,
                Location::Shared(_) => (space == "shared").into(),
                Location::Local(_) => (space == "private").into(),
            },
            _ => return None,
        };
        Some(Scalar::new(bits.into()))
    }

    /// Raw buffers: what lies past the end reads as zero and is not written, four bytes at a time.
    fn buffer(&mut self, site: &Site, action: &[&str], name: &str) -> Result<Step> {
        let (types, first) = (&self.world.module.types, usize::from(action.first() != Some(&"load")));
        let [resource, offset, scalar_offset, _] = &site.args[first.min(site.args.len())..] else {
            return Err(unsupported(name));
        };
        let resource = decode(types, Type::I128, &encode(types, site.arg_type(first), resource)).remove(0);
        let base = self.settled(&resource, "a buffer resource")? & low_mask(48);
        let (offset, length) = (self.settled(&offset[0], "an offset")?, resource.bits.limb(1) & low_mask(32));
        let start = base + offset + self.settled(&scalar_offset[0], "an offset")?;
        let ty = if first == 0 { site.inst.ty } else { site.arg_type(0) };
        let (size, space, pointer) = (types.store_size(ty), AddressSpace::GLOBAL, Scalar::new(start));
        let inside = if offset + size <= length { size } else { length.saturating_sub(offset) & !3 } as usize;
        let op = match *action {
            ["load"] if inside as u64 == size => return self.load(&pointer, space, ty, Align::ONE).map(Step::Done),
            ["load"] => {
                let mut image =
                    if inside == 0 { exact_image(&[]) } else { self.read(&pointer, space, inside, Align::ONE)? };
                image.resize(size as usize, Byte::exact(0));
                return Ok(Step::Done(decode(types, ty, &image)));
            }
            ["store"] if inside == 0 => return Ok(Step::Done(Scalars::new())),
            ["store"] => {
                self.write(&pointer, space, &encode(types, ty, &site.args[0])[..inside], Align::ONE)?;
                return Ok(Step::Done(Scalars::new()));
            }
            ["atomic", _] if (inside as u64) < size => {
                return Ok(Step::Done(Scalars::from_elem(Scalar::UNKNOWN, site.args[0].len())));
            }
            ["atomic", "swap"] => Some(RmwOp::Exchange),
            ["atomic", "inc"] => Some(RmwOp::IncrementWrap),
            ["atomic", "dec"] => Some(RmwOp::DecrementWrap),
            ["atomic", op @ ("smin" | "smax")] => RmwOp::from_name(&op[1..]),
            ["atomic", op] => RmwOp::from_name(op),
            _ => None,
        };
        self.update(site, op.ok_or_else(|| unsupported(name))?, &pointer, space, &site.args[0], Align::at_least(size))
    }
}

/// A result that hardware gives to within a unit or two, and may flush.
pub(super) fn approximate(ty: Type, format: Format, value: f64, absolute: f64) -> Scalar {
    let bits = format.nearest(value);
    match Scalar::new(bits) {
        scalar if value.is_nan() => Scalar { doubt: Doubt::Nan(ty), ..scalar },
        scalar if format.is_subnormal(bits) || !absolute.is_finite() => scalar.doubting(Doubt::Unknown),
        // The double-precision instructions give only about half their bits.
        scalar => widen(scalar, ty, if ty == Type::F64 { 1 << 29 } else { 2 }, absolute),
    }
}

fn float_intrinsic(site: &Site, words: &[&str]) -> Option<Scalar> {
    let first = site.args.first()?;
    let (ty, format) = (site.arg_type(0).element(), format_of(site.arg_type(0))?);
    let (a, second) = (first[0].low(), site.args.get(1));
    let x = format.to_f64(a);
    let exact = |bits: u64| Scalar {
        doubt: if format.is_nan(bits) { Doubt::Nan(ty) } else { Doubt::None },
        ..Scalar::new(bits)
    };
    let flushed = if format.is_subnormal(a) { Doubt::Unknown } else { Doubt::None };
    let near = |value: f64, absolute: f64| approximate(ty, format, value, absolute).doubting(flushed);
    let turn = x.fract() * std::f64::consts::TAU;
    Some(match *words {
        ["rcp"] => near(x.recip(), 0.0),
        ["rsq"] => near(x.sqrt().recip(), 0.0),
        ["sqrt"] => near(x.sqrt(), 0.0),
        ["exp2"] => near(x.exp2(), 0.0),
        ["log"] => near(x.log2(), 0.0),
        ["sin" | "cos"] if x.abs() > 256.0 => Scalar::UNKNOWN,
        ["sin"] => near(turn.sin(), 1e-6),
        ["cos"] => near(turn.cos(), 1e-6),
        ["fract"] => exact(format.round_f64(x - x.floor(), Rounding::NearestEven).min(if x.is_finite() {
            format.one() - 1
        } else {
            u64::MAX
        })),
        ["frexp", "mant"] => exact(format.frexp(a).0),
        ["frexp", "exp"] => Scalar::new(format.frexp(a).1 as u64 & low_mask(site.inst.ty.element_bits())),
        ["class"] => Scalar::new((format.class(a) & word(site, 1) != 0).into()),
        ["trig", "preop"] => Scalar::new(cross_lane::trig_preop(a, word(site, 1))),
        ["fmed3"] => {
            let (b, c) = (second?[0].low(), site.args.get(2)?[0].low());
            let median = format.max_number(format.min_number(a, b), format.min_number(format.max_number(a, b), c));
            if [a, b, c].iter().any(|&bits| format.is_nan(bits) || format.is_subnormal(bits)) {
                Scalar::new(median).doubting(Doubt::Unknown)
            } else {
                exact(median)
            }
        }
        ["cvt", "pkrtz"] => {
            let [low, high] = [a, second?[0].low()].map(|bits| F32.convert(bits, F16, Rounding::TowardZero));
            Scalar::new(high << 16 | low).doubting(if F16.is_nan(low) || F16.is_nan(high) {
                Doubt::Unknown
            } else {
                Doubt::None
            })
        }
        ["fdot2"] if word(site, 3) == 0 => {
            let products = first.iter().zip(second?).map(|(a, b)| format.to_f64(a.low()) * format.to_f64(b.low()));
            let terms: Vec<f64> = products.chain([F32.to_f64(word(site, 2).into())]).collect();
            approximate(
                Type::F32,
                F32,
                terms.iter().sum(),
                terms.iter().map(|term| term.abs()).sum::<f64>() * f64::from(f32::EPSILON),
            )
        }
        _ => return None,
    })
}
