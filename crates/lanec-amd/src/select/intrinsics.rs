//! The `llvm.amdgcn` intrinsics.

use std::ops::Range;

use lanec_amd_isa::{Form, Format, Modifier, Op as Isa, Slot, Type as Kind};
use lanec_ir::{
    AddressSpace, Body, Effects, EntityRef, Error, Intrinsic, IntrinsicId, Op, Result, RmwOp, Type, Value, bail, ensure,
};
use smallvec::SmallVec;

use super::address::Address;
use super::atomics::atomic_name;
use super::emit::{Source, inline, with_modifier};
use super::values::{Dword, Dwords, ZERO};
use super::{Selector, Spread};
use crate::mir::{self, Bank, Flags, Opcode, Pseudo};

/// How an intrinsic is selected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lowering {
    /// One vector instruction on the same operands. A last operand of `i1` is its clamp.
    Vector(&'static str),
    /// The same, where the instruction's name ends in the type of the first operand.
    Typed(&'static str),
    Matrix(Isa),
    /// A scalar instruction with at most an immediate.
    Control(Isa),
    Ballot,
    ReadFirstLane,
    ReadLane,
    WriteLane,
    Dpp,
    PermuteLanes(Isa),
    Crossbar(Isa),
    IsSpace(AddressSpace),
    MakeResource,
    /// With or without an index.
    Buffer(bool, BufferOp),
    ScheduleBarrier,
    /// A hint that changes nothing.
    Nothing,
    Input,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BufferOp {
    Load,
    Store,
    /// `None` is compare-and-swap.
    Atomic(Option<RmwOp>),
}

#[rustfmt::skip]
const TABLE: &[(&str, Lowering)] = {
    use Lowering::*;
    &[
        ("rcp", Typed("v_rcp")), ("rsq", Typed("v_rsq")), ("sqrt", Typed("v_sqrt")), ("exp2", Typed("v_exp")),
        ("log", Typed("v_log")), ("sin", Typed("v_sin")), ("cos", Typed("v_cos")), ("fract", Typed("v_fract")),
        ("frexp.mant", Typed("v_frexp_mant")), ("frexp.exp", Typed("v_frexp_exp_i32")), ("ldexp", Typed("v_ldexp")),
        ("fmed3", Typed("v_med3")), ("class", Typed("v_cmp_class")), ("div.fixup", Typed("v_div_fixup")),
        ("div.fmas", Typed("v_div_fmas")), ("trig.preop", Typed("v_trig_preop")),
        ("fmul.legacy", Vector("v_mul_dx9_zero_f32")), ("fma.legacy", Vector("v_fma_dx9_zero_f32")),
        ("mbcnt.lo", Vector("v_mbcnt_lo_u32_b32")), ("mbcnt.hi", Vector("v_mbcnt_hi_u32_b32")),
        ("perm", Vector("v_perm_b32")), ("alignbyte", Vector("v_alignbyte_b32")), ("lerp", Vector("v_lerp_u8")),
        ("ubfe", Vector("v_bfe_u32")), ("sbfe", Vector("v_bfe_i32")), ("sffbh", Vector("v_cls_i32")),
        ("mul.u24", Vector("v_mul_u32_u24")), ("mul.i24", Vector("v_mul_i32_i24")),
        ("mulhi.u24", Vector("v_mul_hi_u32_u24")), ("mulhi.i24", Vector("v_mul_hi_i32_i24")),
        ("sad.u8", Vector("v_sad_u8")), ("sad.hi.u8", Vector("v_sad_hi_u8")), ("sad.u16", Vector("v_sad_u16")),
        ("msad.u8", Vector("v_msad_u8")), ("cvt.pkrtz", Vector("v_cvt_pk_rtz_f16_f32")),
        ("cvt.pknorm.i16", Vector("v_cvt_pk_norm_i16_f32")), ("cvt.pknorm.u16", Vector("v_cvt_pk_norm_u16_f32")),
        ("cvt.pk.i16", Vector("v_cvt_pk_i16_i32")), ("cvt.pk.u16", Vector("v_cvt_pk_u16_u32")),
        ("cvt.pk.u8.f32", Vector("v_cvt_pk_u8_f32")), ("cvt.pk.u8", Vector("v_cvt_pk_u8_f32")),
        ("fdot2", Vector("v_dot2_f32_f16")), ("sdot2", Vector("v_dot2_i32_i16")), ("udot2", Vector("v_dot2_u32_u16")),
        ("sdot4", Vector("v_dot4_i32_i8")), ("udot4", Vector("v_dot4_u32_u8")),
        ("sdot8", Vector("v_dot8_i32_i4")), ("udot8", Vector("v_dot8_u32_u4")),
        ("fdot2.f16.f16", Vector("v_dot2_f16_f16")), ("fdot2.f32.bf16", Vector("v_dot2_f32_bf16")),
        ("cubeid", Vector("v_cubeid_f32")), ("cubesc", Vector("v_cubesc_f32")), ("cubetc", Vector("v_cubetc_f32")),
        ("cubema", Vector("v_cubema_f32")), ("fmad.ftz", Typed("v_mad")), ("cvt.off.f32.i4", Vector("v_cvt_off_f32_i4")),
        ("s.incperflevel", Control(Isa::SIncperflevel)), ("s.decperflevel", Control(Isa::SDecperflevel)),
        ("s.dcache.wb", Control(Isa::SDcacheWb)), ("s.dcache.wb.vol", Control(Isa::SDcacheWbVol)),
        ("s.dcache.inv.vol", Control(Isa::SDcacheInvVol)), ("buffer.wbinvl1", Control(Isa::BufferWbinvl1)),
        ("buffer.wbinvl1.vol", Control(Isa::BufferWbinvl1Vol)), ("unreachable", Nothing),
        ("s.barrier", Control(Isa::SBarrier)), ("s.sleep", Control(Isa::SSleep)), ("s.nop", Control(Isa::SNop)),
        ("s.setprio", Control(Isa::SSetprio)), ("s.waitcnt", Control(Isa::SWaitcnt)), ("s.sethalt", Control(Isa::SSethalt)),
        ("s.sendmsg", Control(Isa::SSendmsg)), ("s.sendmsghalt", Control(Isa::SSendmsghalt)),
        ("s.dcache.inv", Control(Isa::SDcacheInv)), ("endpgm", Control(Isa::SEndpgm)),
        ("ballot", Ballot), ("readfirstlane", ReadFirstLane), ("readlane", ReadLane), ("writelane", WriteLane),
        ("update.dpp", Dpp), ("mov.dpp", Dpp),
        ("permlane16", PermuteLanes(Isa::VPermlane16B32)), ("permlanex16", PermuteLanes(Isa::VPermlanex16B32)),
        ("ds.bpermute", Crossbar(Isa::DsBpermuteB32)), ("ds.permute", Crossbar(Isa::DsPermuteB32)),
        ("ds.swizzle", Crossbar(Isa::DsSwizzleB32)),
        ("is.shared", IsSpace(AddressSpace::SHARED)), ("is.private", IsSpace(AddressSpace::PRIVATE)),
        ("make.buffer.rsrc", MakeResource),
        ("sched.barrier", ScheduleBarrier), ("wave.barrier", ScheduleBarrier),
        ("sched.group.barrier", Nothing), ("iglp.opt", Nothing),
    ]
};

#[rustfmt::skip]
const BUFFER_ATOMICS: [(&str, Option<RmwOp>); 16] = {
    use RmwOp::*;
    [
        ("swap", Some(Exchange)), ("add", Some(Add)), ("sub", Some(Sub)), ("and", Some(And)), ("or", Some(Or)),
        ("xor", Some(Xor)), ("smin", Some(SMin)), ("smax", Some(SMax)), ("umin", Some(UMin)), ("umax", Some(UMax)),
        ("inc", Some(IncrementWrap)), ("dec", Some(DecrementWrap)), ("fadd", Some(FAdd)), ("fmin", Some(FMin)),
        ("fmax", Some(FMax)), ("cmpswap", None),
    ]
};

pub(super) fn spread(intrinsic: &Intrinsic) -> Spread {
    let name = intrinsic.name.strip_prefix("amdgcn.").unwrap_or_default();
    match name {
        "readfirstlane" | "readlane" | "ballot" | "icmp" | "fcmp" => Spread::Uniform,
        "inverse.ballot" => Spread::Divergent,
        _ if name.starts_with("s.") => Spread::Uniform,
        _ if name.starts_with("workitem.id") || name.starts_with("mbcnt") || intrinsic.effects != Effects::empty() => {
            Spread::Divergent
        }
        _ => Spread::AsOperands,
    }
}

fn buffer(name: &str) -> Option<Lowering> {
    let (kind, rest) = name.split_once('.').filter(|(kind, _)| matches!(*kind, "raw" | "struct"))?;
    let op = match rest.strip_prefix("ptr.").unwrap_or(rest).strip_prefix("buffer.")? {
        "load" => BufferOp::Load,
        "store" => BufferOp::Store,
        other => BufferOp::Atomic(BUFFER_ATOMICS.iter().find(|row| other.strip_prefix("atomic.") == Some(row.0))?.1),
    };
    Some(Lowering::Buffer(kind == "struct", op))
}

/// Where a buffer access has its resource: two `i64` for a pointer, or four `i32`.
fn resource_operands(body: &Body, args: &[Value], is_indexed: bool) -> Option<Range<usize>> {
    let end = args.len().checked_sub(3 + usize::from(is_indexed))?;
    Some(end.checked_sub(if body.ty(*args[..end].last()?) == Type::I64 { 2 } else { 4 })?..end)
}

pub(super) fn uniform_operands(intrinsic: &Intrinsic, body: &Body, value: Value) -> SmallVec<[usize; 5]> {
    let args = body.args(value);
    match intrinsic.name.strip_prefix("amdgcn.").and_then(buffer) {
        Some(Lowering::Buffer(is_indexed, _)) => resource_operands(body, args, is_indexed)
            .into_iter()
            .flat_map(|resource| resource.chain([args.len() - 2]))
            .collect(),
        _ => SmallVec::new(),
    }
}

impl Selector<'_> {
    fn lookup(&self, name: &str) -> Lowering {
        let name = name.strip_prefix("amdgcn.").unwrap_or_default();
        let matrix = || {
            let spelling = (name.starts_with("mfma.") || name.starts_with("wmma."))
                .then(|| format!("v_{}", name.replace('.', "_")))?;
            Isa::from_spelling(self.isa.generation, &spelling).map(Lowering::Matrix)
        };
        TABLE
            .iter()
            .find(|row| row.0 == name)
            .map(|row| row.1)
            // gfx11 has these only with a sign for each operand.
            .filter(|_| !matches!(name, "sdot4" | "sdot8") || self.isa.generation < lanec_amd_isa::Generation::Gfx11)
            .or_else(|| buffer(name))
            .or_else(matrix)
            .unwrap_or(Lowering::Input)
    }

    pub fn immediate(&self, value: Value) -> Result<u32> {
        self.body
            .as_constant(value)
            .map(|bits| bits as u32)
            .ok_or_else(|| Error::new("an operand of this intrinsic must be a constant"))
    }

    pub fn instruction_named(&self, spelling: &str) -> Result<Isa> {
        Isa::from_spelling(self.isa.generation, spelling)
            .ok_or_else(|| Error::new(format!("{} has no `{spelling}`", self.machine.cpu.name)))
    }

    pub fn intrinsic(&mut self, value: Value) -> Result<()> {
        let (id, args) = (IntrinsicId::from_u32(self.body[value].imm), self.body.args(value));
        let name = &*self.cx.module.intrinsics[id].name;
        let lowering = self.lowerings[id.index()].unwrap_or_else(|| self.lookup(name));
        self.lowerings[id.index()] = Some(lowering);
        let wrong = || Error::new(format!("this call does not have the signature of `llvm.{name}`"));
        let dwords = match (lowering, args) {
            (Lowering::Vector(spelling), _) => {
                self.one_instruction(self.instruction_named(spelling)?, args).ok_or_else(wrong)?
            }
            (Lowering::Typed(stem), &[first, ..]) if self.body.ty(first).is_float() => {
                let name = format!("{stem}_f{}", self.body.ty(first).element_bits());
                let op = self.instruction_named(&name.replace("_i32_f16", "_i16_f16"))?;
                self.one_instruction(op, args).ok_or_else(wrong)?
            }
            (Lowering::Matrix(op), _) => self.matrix(op, value)?.ok_or_else(wrong)?,
            (Lowering::Control(op), _) => {
                self.instruction_named(op.name())?;
                if let &[_, message] = args {
                    let word = self.get(message);
                    let (mut inst, [word, _]) = self.scalar_operands(Isa::SMovB32, &[&word]);
                    inst.flags = Flags::HAS_EFFECTS | Flags::ORDERS_MEMORY;
                    self.push(inst, [&[Dword::Fixed(lanec_amd_isa::Operand::M0)], &[], &word, &[], &[], &[]]);
                }
                let immediate = args.first().map_or(Ok(0), |&arg| self.immediate(arg))?;
                self.control(op, immediate & 0xFFFF, Flags::ORDERS_MEMORY);
                Dwords::new()
            }
            (Lowering::Ballot, &[condition]) if self.body.ty(condition) == Type::I1 => {
                self.ballot(condition, self.result_dwords(value))
            }
            (Lowering::ReadFirstLane, _) => {
                self.gather(args).into_iter().map(|dword| self.read_lane(dword, None)).collect()
            }
            (Lowering::ReadLane, &[ref data @ .., lane]) => {
                let lane = self.word(lane);
                self.gather(data).into_iter().map(|dword| self.read_lane(dword, Some(lane))).collect()
            }
            (Lowering::WriteLane, &[new, lane, old]) => {
                let (lane, pairs) = (self.word(lane), self.get(new).into_iter().zip(self.get(old)));
                pairs.map(|(new, old)| self.write_lane(new, lane, old)).collect()
            }
            (Lowering::Dpp, &[ref data @ .., control, rows, banks, bound]) if !data.is_empty() => {
                let controls =
                    [self.immediate(control)?, self.immediate(rows)?, self.immediate(banks)?, self.immediate(bound)?];
                let (data, count) = (self.gather(data), self.result_dwords(value));
                let (old, new) = data.split_at_checked(data.len().saturating_sub(count)).ok_or_else(wrong)?;
                new.iter().enumerate().map(|(at, &new)| self.move_across(new, old.get(at).copied(), controls)).collect()
            }
            (Lowering::PermuteLanes(op), &[ref data @ .., low, high, fetch_inactive, bound]) => {
                ensure!(op.opcode(self.isa.generation).is_some(), "`llvm.{name}` needs gfx1030 or later");
                let (data, selectors) = (self.gather(data), [low, high].map(|selector| self.word(selector)));
                let select = self.immediate(fetch_inactive)? | self.immediate(bound)? << 1;
                let (old, new) = data.split_at(data.len() / 2);
                old.iter().zip(new).map(|(&old, &new)| self.permute_lanes(op, [old, new], selectors, select)).collect()
            }
            (Lowering::Crossbar(op), &[first, second]) => {
                let (pattern, data) = if op == Isa::DsSwizzleB32 {
                    (self.immediate(second)?, Dwords::new())
                } else {
                    (0, self.get(second))
                };
                let first = self.get(first);
                let address = Address::new(Format::Ds, self.all_in_vector(&first), (pattern & 0xFFFF).into());
                self.access(op, &address, &data, 1, Flags::INVARIANT)
            }
            (Lowering::IsSpace(space), &[pointer]) if self.get(pointer).len() == 2 => self.points_into(pointer, space),
            (Lowering::MakeResource, &[pointer, stride, records, flags]) => {
                let (pointer, stride) = (self.get(pointer), self.word(stride));
                let (high, stride) = (
                    self.extract_bits(*pointer.get(1).ok_or_else(wrong)?, 0, 16, false),
                    self.combine(Op::Shl, stride, Dword::Constant(16)),
                );
                let words = [pointer[0], self.combine(Op::Or, high, stride), self.word(records), self.word(flags)];
                // In registers from the start, so that every access shares them.
                let words =
                    words.map(|word| if let Dword::Constant(_) = word { self.s(Isa::SMovB32, &[word]) } else { word });
                words
                    .into_iter()
                    .map(|word| if self.plan.is_divergent(value) { word } else { self.in_scalar(word) })
                    .collect()
            }
            (Lowering::Buffer(is_indexed, op), _) => self.buffer(value, is_indexed, op)?.ok_or_else(wrong)?,
            (Lowering::ScheduleBarrier, _) => {
                let mut inst = mir::Inst::new(Opcode::Pseudo(Pseudo::ScheduleBarrier), Form::Plain, self.origin);
                // A wave barrier holds only memory accesses in place.
                inst.imm = args.first().map_or(Ok(0b1111), |&arg| self.immediate(arg))?;
                inst.flags = Flags::HAS_EFFECTS | Flags::ORDERS_MEMORY;
                self.push(inst, [&[]; 6]);
                Dwords::new()
            }
            (Lowering::Nothing, _) => Dwords::new(),
            (Lowering::Input, _) if name == "amdgcn.wavefrontsize" => {
                Dwords::from_slice(&[Dword::Constant(self.isa.lanes() as u32)])
            }
            (Lowering::Input, _) => {
                match self.input(name).map_or_else(|| self.special_intrinsic(name, value), |dwords| Ok(Some(dwords)))? {
                    Some(dwords) => dwords,
                    None => bail!("the intrinsic `llvm.{name}` is not supported on {}", self.machine.cpu.name),
                }
            }
            _ => return Err(wrong()),
        };
        if dwords.len() != self.result_dwords(value) {
            return Err(wrong());
        }
        self.define_results(value, &dwords);
        Ok(())
    }

    fn one_instruction(&mut self, op: Isa, args: &[Value]) -> Option<Dwords> {
        let kinds = &op.info().types[2..];
        let count = kinds.iter().filter(|&&kind| kind != Kind::None).count()
            + usize::from(matches!(op, Isa::VDivFmasF32 | Isa::VDivFmasF64));
        let (operands, rest) = args.split_at_checked(count)?;
        let source = |(&arg, kind): (&Value, &Kind)| match kind {
            Kind::F16 | Kind::F32 | Kind::F64 if self.body.ty(arg).is_float() => self.whole_float_source(arg),
            _ => self.get(arg).into(),
        };
        let mut sources: SmallVec<[Source; 4]> = operands.iter().zip(kinds).map(source).collect();
        let shape = lanec_amd_isa::Inst::new(op, Form::Long);
        let fits = |(source, slot): (&Source, Slot)| {
            slot == Slot::Src3 || source.dwords.len() == shape.dwords(slot, self.isa).into()
        };
        if !sources.iter().zip(Slot::SOURCES).all(fits) {
            return None;
        }
        let result = self.valu(op, &mut sources);
        rest.iter().for_each(|&clamp| self.clamp_if(clamp));
        Some(result)
    }

    fn read_lane(&mut self, dword: Dword, lane: Option<Dword>) -> Dword {
        if !self.is_vector(dword) {
            return dword;
        }
        let Some(lane) = lane else { return self.v(Isa::VReadfirstlaneB32, &[dword]) };
        let lane = self.lane_operand(lane);
        self.v(Isa::VReadlaneB32, &[dword, lane])
    }

    /// A uniform operand of an instruction that takes neither a VGPR nor a literal there.
    fn lane_operand(&mut self, dword: Dword) -> Dword {
        match dword {
            Dword::Undefined => ZERO,
            _ if inline(&[dword], Kind::B32).is_some() => dword,
            _ => self.in_scalar(dword),
        }
    }

    /// An instruction whose result starts from `old`, if that is defined.
    pub fn tied(&mut self, mut inst: mir::Inst, sources: [&[Dword]; 3], old: Dword) -> Dword {
        let (result, old) = (self.temps(Bank::Vector, 1), [self.in_vector(old)]);
        inst.flags.set(Flags::TIED, old[0] != Dword::Undefined);
        self.push(
            inst,
            [&result, &[], sources[0], sources[1], sources[2], if old[0] == Dword::Undefined { &[] } else { &old }],
        );
        result[0]
    }

    /// Two SGPRs are one too many before gfx10, so the lane is picked by a comparison instead.
    fn write_lane(&mut self, new: Dword, lane: Dword, old: Dword) -> Dword {
        let (new, lane) = (self.lane_operand(new), self.lane_operand(lane));
        if self.fit_together(&[new, lane]) {
            return self.tied(self.inst(Isa::VWritelaneB32, Form::Long), [&[new], &[lane], &[]], old);
        }
        let mask = self.salu(Isa::SLshlB64, &[&[Dword::Constant(1), ZERO], &[lane]]);
        self.choose(&mask, new, old)
    }

    fn move_across(&mut self, new: Dword, old: Option<Dword>, [control, rows, banks, bound]: [u32; 4]) -> Dword {
        let (mut inst, new) = (self.inst(Isa::VMovB32, Form::Dpp), self.all_in_vector(&[new]));
        let fields = [(Modifier::ROW_MASK, rows), (Modifier::BANK_MASK, banks), (Modifier::BOUND_CTRL, bound)];
        (inst.imm, inst.modifiers) = (
            control,
            fields.into_iter().fold(inst.modifiers, |bits, (field, value)| with_modifier(bits, field, value)),
        );
        let writes_every_lane = rows == 15 && banks == 15 && bound == 1;
        self.tied(inst, [&new, &[], &[]], if writes_every_lane { Dword::Undefined } else { old.unwrap_or(new[0]) })
    }

    fn permute_lanes(&mut self, op: Isa, [old, new]: [Dword; 2], selectors: [Dword; 2], select: u32) -> Dword {
        let (mut inst, new) = (self.inst(op, Form::Long), self.all_in_vector(&[new]));
        let [low, high] = selectors.map(|selector| self.lane_operand(selector));
        inst.modifiers = with_modifier(inst.modifiers, Modifier::OP_SEL, select);
        // Fetching from inactive lanes too, every lane has a source.
        self.tied(inst, [&new, &[low], &[high]], if select & 1 != 0 { Dword::Undefined } else { old })
    }

    /// MFMA and WMMA: two matrices, an accumulator, and constants around them.
    fn matrix(&mut self, op: Isa, value: Value) -> Result<Option<Dwords>> {
        let (args, is_wmma) = (self.body.args(value), op.format() != Format::Mfma);
        let is_option = |position: usize| {
            if is_wmma { self.body.ty(args[position]) == Type::I1 } else { position + 3 >= args.len() }
        };
        let (options, data): (Vec<usize>, Vec<usize>) = (0..args.len()).partition(|&position| is_option(position));
        let options: Vec<u32> =
            options.into_iter().map(|position| self.immediate(args[position])).collect::<Result<_>>()?;
        let data: Dwords = data.into_iter().flat_map(|position| self.get(args[position])).collect();
        let mut inst = self.inst(op, Form::Plain);
        let [a, b, c] = [Slot::Src0, Slot::Src1, Slot::Src2]
            .map(|slot| usize::from(lanec_amd_isa::Inst::new(op, Form::Plain).dwords(slot, self.isa)));
        if data.len() != a + b + c {
            return Ok(None);
        }
        let fields: &[(Modifier, u32)] = match options[..] {
            [] => &[],
            [broadcast, block, swizzle] if !is_wmma => {
                &[(Modifier::CBSZ, broadcast), (Modifier::ABID, block), (Modifier::BLGP, swizzle)]
            }
            [a_is_signed, b_is_signed, clamp] => {
                &[(Modifier::NEG, a_is_signed | b_is_signed << 1), (Modifier::CLAMP, clamp)]
            }
            [upper_half] if is_wmma => &[(Modifier::OP_SEL, upper_half << 2)],
            _ => return Ok(None),
        };
        inst.modifiers = fields.iter().fold(inst.modifiers, |bits, &(field, value)| with_modifier(bits, field, value));
        let (left, right) = (self.all_in_vector(&data[..a]), self.all_in_vector(&data[a..a + b]));
        let starts_at_zero = !is_wmma && data[a + b..].iter().all(|&dword| dword == ZERO);
        let accumulator = if starts_at_zero { Dwords::from_slice(&[ZERO]) } else { self.all_in_vector(&data[a + b..]) };
        inst.flags = if starts_at_zero { Flags::EARLY_CLOBBER } else { Flags::TIED };
        let result = self.temps(Bank::Vector, c);
        self.push(inst, [&result, &[], &left, &right, &accumulator, &[]]);
        Ok(Some(result))
    }

    /// The operands are the data, the resource, the index if there is one, two offsets and the cache policy.
    fn buffer(&mut self, value: Value, is_indexed: bool, op: BufferOp) -> Result<Option<Dwords>> {
        let args = self.body.args(value);
        let Some((resource, &[.., offset, scalar_offset, policy])) =
            resource_operands(self.body, args, is_indexed).zip(Some(args))
        else {
            return Ok(None);
        };
        let (data, index, resource) = (&args[..resource.start], &args[resource.end..args.len() - 3], &args[resource]);
        let small = |[_, constant]: &[Value; 2]| self.body.as_constant(*constant).is_some_and(|bits| bits < 4096);
        let (offset, constant) = match (self.peek(offset, Op::Add).filter(small), self.body.as_constant(offset)) {
            (_, Some(bits @ ..4096)) => (Dwords::new(), bits),
            (Some([base, constant]), _) => (self.get(base), self.body.payload(constant)),
            _ => (self.get(offset), 0),
        };
        let (mut vector, policy) = (self.gather(index), self.immediate(policy)?);
        vector.extend_from_slice(&offset);
        let (resource, scalar_offset) = (self.gather(resource), self.word(scalar_offset));
        let mut address = Address::new(Format::Buffer, self.all_in_vector(&vector), constant as i64);
        (address.base, address.scalar_offset) =
            (self.all_in_scalar(&resource), Dwords::from_slice(&[self.lane_operand(scalar_offset)]));
        let returns = matches!(op, BufferOp::Atomic(_)) && self.uses[value.index()] != 0;
        let (is_rdna, is_gfx942) =
            (!self.isa.generation.is_cdna(), self.isa.generation == lanec_amd_isa::Generation::Gfx942);
        let bits = [
            (Modifier::OFFEN, !offset.is_empty()),
            (Modifier::IDXEN, is_indexed),
            (Modifier::GLC, if let BufferOp::Atomic(_) = op { returns } else { policy & 1 != 0 }),
            (Modifier::SLC, policy & 2 != 0),
            (Modifier::DLC, policy & 4 != 0 && is_rdna),
            (Modifier::SCC, policy & 16 != 0 && is_gfx942),
        ];
        address.modifiers =
            bits.into_iter().fold(0, |modifiers, (bit, is_set)| with_modifier(modifiers, bit, is_set.into()));
        let flags = if policy >> 31 != 0 { Flags::ORDERS_MEMORY | Flags::HAS_EFFECTS } else { Flags::empty() };

        let bytes = self.moved_bytes(value, data);
        Ok(match op {
            _ if !matches!(bytes, 1 | 2 | 4 | 8 | 12 | 16) => None,
            BufferOp::Load => Some(self.load_bytes(&address, bytes, false, flags)),
            BufferOp::Store => {
                let dwords = self.gather(data);
                self.store_bytes(&address, &dwords, (bytes < 4).then(|| (data[0], bytes)), flags);
                Some(Dwords::new())
            }
            BufferOp::Atomic(rmw) => {
                let (ty, dwords) = (self.body.ty(value), self.gather(data));
                let Some((name, suffix)) = atomic_name(rmw, ty, 32 * self.result_dwords(value) as u32) else {
                    return Ok(None);
                };
                let op = self.instruction_named(&format!("buffer_atomic_{name}_{suffix}"))?;
                let flags =
                    Flags::ORDERS_MEMORY | Flags::HAS_EFFECTS | if returns { Flags::TIED } else { Flags::empty() };
                let mut found = self.access(op, &address, &dwords, if returns { dwords.len() } else { 0 }, flags);
                found.resize(self.result_dwords(value), Dword::Undefined);
                Some(found)
            }
        })
    }

    /// How many bytes a buffer access moves.
    fn moved_bytes(&self, value: Value, data: &[Value]) -> usize {
        if self.body[value].flags.contains(lanec_ir::Flags::ON_ONE_BYTE) {
            return 1;
        }
        let bits: u32 = match data {
            [] => self.results(value).map(|result| self.cx.types().bits(self.body.ty(result))).sum(),
            _ => data.iter().map(|&arg| self.cx.types().bits(self.body.ty(arg))).sum(),
        };
        bits as usize / 8
    }
}
