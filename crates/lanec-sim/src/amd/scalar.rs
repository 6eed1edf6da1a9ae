//! The scalar unit: arithmetic, control and scalar loads.

use lanec_amd_isa::{Format, Generation, Inst, Modifier, Op, Operand, Slot, Type, Waits};

use super::counters::{Queue, Touch};
use super::integer::{self, bit_field, pack};
use super::lane::{Function, Lane, Name, extend, predicate, saturate};
use super::space::Spaces;
use super::step::unsupported;
use super::vector::is_indexed;
use super::wave::{State, Wave};
use crate::float::F32;
use crate::random::scramble;
use crate::{Error, Result};

/// What an instruction leaves in SCC.
#[derive(Clone, Copy)]
enum Condition {
    Unchanged,
    NonZero,
    /// The exact result does not fit: a carry, a borrow or an overflow.
    OutOfRange,
    FirstIsLess,
    FirstIsGreater,
}

/// Where the result of an instruction that writes EXEC goes besides.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exec {
    Untouched,
    SaveOld,
    CopyNew,
}

/// A scalar computation. Its function sees SCC as the third source, where it has one.
pub(super) struct Arithmetic {
    function: Function,
    condition: Condition,
    exec: Exec,
    reads_scc: bool,
    name: Name<'static>,
    variant: u32,
}

fn bit(x: &Lane, index: u64) -> u64 {
    1 << (index as u32 & (x.source_bits.max(x.bits) - 1))
}

fn quads(value: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| value >> (4 * quad) & 15 != 0)
}

impl Arithmetic {
    pub fn of(inst: &Inst) -> Option<Self> {
        use Condition::{FirstIsGreater, FirstIsLess, NonZero, OutOfRange, Unchanged};
        let name = Name::parse(&inst.op.name()[2..]);
        let (stem, exec) = match (name.stem.strip_suffix("_saveexec"), name.stem.strip_suffix("_wrexec")) {
            (Some(stem), _) => (stem, Exec::SaveOld),
            (_, Some(stem)) => (stem, Exec::CopyNew),
            _ => (name.stem, Exec::Untouched),
        };
        let variant = stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_")).and_then(predicate);
        let shared = integer::function;
        let (function, condition): (Function, _) = match stem {
            _ if variant.is_some() => (shared("cmp")?, NonZero),
            "mov" | "movk" => (shared("mov")?, Unchanged),
            "add" | "addc" | "addk" => (shared("add")?, OutOfRange),
            "sub" | "subb" => (shared("sub")?, OutOfRange),
            "mulk" => (shared("mul")?, Unchanged),
            "min" => (shared(stem)?, FirstIsLess),
            "max" => (shared(stem)?, FirstIsGreater),
            "mul" | "mul_hi" | "bfm" | "brev" | "clz" | "cls" | "ctz" | "ff0" => (shared(stem)?, Unchanged),
            "cselect" | "cmov" | "cmovk" => (|x| if x.c == 1 { x.a } else { x.b }.into(), Unchanged),
            "sext" if name.source.bits == 8 => (|x| (x.a as i8).into(), Unchanged),
            "sext" => (|x| (x.a as i16).into(), Unchanged),
            "bfe" => (|x| bit_field(x, x.b as u32 & (x.bits - 1), x.b as u32 >> 16 & 127), NonZero),
            "lshl1_add" => (|x| ((x.a << 1) + x.b).into(), OutOfRange),
            "lshl2_add" => (|x| ((x.a << 2) + x.b).into(), OutOfRange),
            "lshl3_add" => (|x| ((x.a << 3) + x.b).into(), OutOfRange),
            "lshl4_add" => (|x| ((x.a << 4) + x.b).into(), OutOfRange),
            "pack_ll" => (|x| pack(x.a.into(), x.b.into()), Unchanged),
            "pack_lh" => (|x| pack(x.a.into(), (x.b >> 16).into()), Unchanged),
            "pack_hl" => (|x| pack((x.a >> 16).into(), x.b.into()), Unchanged),
            "pack_hh" => (|x| pack((x.a >> 16).into(), (x.b >> 16).into()), Unchanged),
            "bitset0" => (|x| (x.b & !bit(x, x.a)).into(), Unchanged),
            "bitset1" => (|x| (x.b | bit(x, x.a)).into(), Unchanged),
            "bitcmp0" => (|x| (x.a & bit(x, x.b) == 0).into(), NonZero),
            "bitcmp1" => (|x| (x.a & bit(x, x.b) != 0).into(), NonZero),
            "bitreplicate" => (|x| (0..32).map(|at| (i128::from(x.a >> at & 1) * 3) << (2 * at)).sum(), Unchanged),
            "quadmask" => (|x| quads(x.a).map(|quad| 1 << quad).sum(), NonZero),
            "wqm" => (|x| quads(x.a).map(|quad| 15 << (4 * quad)).sum(), NonZero),
            _ => (shared(stem)?, NonZero),
        };
        let reads_scc = matches!(stem, "addc" | "subb" | "cselect" | "cmov" | "cmovk");
        Some(Self { function, condition, exec, reads_scc, name, variant: variant.unwrap_or(0) })
    }

    pub fn execute(&self, wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst) -> Result<()> {
        let (isa, signed) = (wave.isa, self.name.source.signed);
        let read = |operand, slot| -> Result<u64> {
            let dwords = inst.dwords(slot, isa);
            Ok(match inst.ty(slot) {
                Type::None => 0,
                Type::Imm => extend(inst.get(Modifier::IMM16).into(), 16, signed),
                ty => extend(wave.scalar(operand, ty, dwords, inst.imm, spaces)?, 32 * u32::from(dwords), signed),
            })
        };
        let a = read(inst[Slot::Src0], Slot::Src0)?;
        let b = match self.exec {
            Exec::Untouched if inst.op.info().tied => read(inst[Slot::Dst0], Slot::Dst0)?,
            Exec::Untouched => read(inst[Slot::Src1], Slot::Src1)?,
            _ => read(Operand::EXEC, Slot::Dst0)?,
        };
        let dwords = inst.dwords(Slot::Dst0, isa).max(1);
        let x = Lane {
            a,
            b,
            c: (self.reads_scc && wave.scc).into(),
            number: 0,
            bits: 32 * u32::from(dwords),
            source_bits: 32 * u32::from(inst.dwords(Slot::Src0, isa)),
            signed,
            from: F32,
            to: F32,
            mode: wave.mode,
            vcc: 0,
            variant: self.variant,
        };
        let exact = (self.function)(&x);
        let value = extend(exact as u64, x.bits, false);
        wave.scc = match self.condition {
            Condition::Unchanged => wave.scc,
            Condition::NonZero => value != 0,
            Condition::OutOfRange => saturate(exact, x.bits, signed) != exact,
            Condition::FirstIsLess => x.int(a) < x.int(b),
            Condition::FirstIsGreater => x.int(a) > x.int(b),
        };
        if self.exec != Exec::Untouched {
            wave.set_scalar(Operand::EXEC, dwords, value);
        }
        wave.set_scalar(inst[Slot::Dst0], dwords, if self.exec == Exec::SaveOld { b } else { value });
        Ok(())
    }
}

const MODE: u32 = 1;
const FLAT_SCRATCH_LOW: u32 = 20;
const FLAT_SCRATCH_HIGH: u32 = 21;
const SHADER_CYCLES: u32 = 29;
const GET_DOORBELL: usize = 128;

/// Reads the bit field of a hardware register that `inst` names, and writes `new` to it.
fn hardware_register(wave: &mut Wave, inst: &Inst, new: Option<u64>) -> Result<u64> {
    let immediate = inst.get(Modifier::IMM16);
    let (id, mut offset, width) = (immediate & 63, immediate >> 6 & 31, (immediate >> 11) + 1);
    let rdna = wave.isa.generation >= Generation::Gfx10;
    let old = match id {
        MODE => wave.mode.0.into(),
        FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH if rdna => wave.flat_scratch(),
        SHADER_CYCLES if rdna && new.is_none() => wave.executed & 0xf_ffff,
        _ => return Err(Error::unsupported(format!("hardware register {id}"))),
    };
    offset += if id == FLAT_SCRATCH_HIGH { 32 } else { 0 };
    let mask = ((1_u64 << width) - 1) << offset;
    match new.map(|new| old & !mask | new << offset & mask) {
        Some(mode) if id == MODE => wave.mode.0 = mode as u32,
        Some(address) => wave.set_flat_scratch(address),
        None => {}
    }
    Ok((old & mask) >> offset)
}

/// Runs a scalar instruction that is not [`Arithmetic`], and returns the address of the next.
pub(super) fn control(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst, next: u64) -> Result<u64> {
    let (isa, immediate, target) = (wave.isa, inst.get(Modifier::IMM16), inst[Slot::Dst0]);
    let read = |slot| wave.scalar(inst[slot], inst.ty(slot), inst.dwords(slot, isa), inst.imm, spaces);
    if let Some(offset) = inst.branch_offset() {
        let taken = match inst.op {
            Op::SCbranchScc0 => !wave.scc,
            Op::SCbranchScc1 => wave.scc,
            Op::SCbranchVccz | Op::SCbranchVccnz if wave.stale_vccz => {
                return Err(Error::fault("VCCZ is stale, because half of VCC was written last"));
            }
            Op::SCbranchVccz => wave.mask(Operand::VCC) == 0,
            Op::SCbranchVccnz => wave.mask(Operand::VCC) != 0,
            Op::SCbranchExecz => wave.exec() == 0,
            Op::SCbranchExecnz => wave.exec() != 0,
            _ => true,
        };
        wave.set_scalar(target, 2, next);
        return Ok(if taken { wave.pc.wrapping_add_signed(offset) } else { next });
    }
    match inst.op {
        Op::SWaitcnt => {
            let waits = Waits::decode(isa.generation, immediate);
            wave.counters.wait_vm(waits.vm.into());
            wave.counters.wait_lgkm(waits.lgkm.into());
        }
        Op::SWaitcntVmcnt => wave.counters.wait_vm((read(Slot::Src0)? as u32).wrapping_add(immediate) & 63),
        Op::SWaitcntLgkmcnt => wave.counters.wait_lgkm((read(Slot::Src0)? as u32).wrapping_add(immediate) & 63),
        Op::SWaitIdle => {
            wave.counters.wait_vm(0);
            wave.counters.wait_lgkm(0);
        }
        Op::SEndpgm => wave.state = State::Ended,
        Op::SBarrier => wave.state = State::AtBarrier,
        Op::SGetpcB64 => wave.set_scalar(target, 2, next),
        Op::SSetpcB64 | Op::SSwappcB64 => {
            let address = read(Slot::Src0)?;
            wave.set_scalar(target, 2, next);
            return Ok(address);
        }
        // Trap 3 is a debugger's breakpoint, which does nothing without one.
        Op::STrap if immediate == 3 => {}
        Op::STrap | Op::SSethalt | Op::SSendmsghalt => return Err(Error::fault("the kernel trapped")),
        Op::SSendmsgRtnB32 | Op::SSendmsgRtnB64 => {
            let answer = if inst[Slot::Src0].code() == GET_DOORBELL { 0 } else { wave.executed };
            wave.set_scalar(target, inst.dwords(Slot::Dst0, isa), answer);
            wave.counters.issue(Queue::Scalar, result_of(wave, inst));
        }
        Op::SGetregB32 => {
            let value = hardware_register(wave, inst, None)?;
            wave.set_scalar(target, 1, value);
        }
        Op::SSetregB32 | Op::SSetregImm32B32 => _ = hardware_register(wave, inst, Some(read(Slot::Src1)?))?,
        Op::SRoundMode => wave.mode.0 = wave.mode.0 & !0xf | immediate & 0xf,
        Op::SDenormMode => wave.mode.0 = wave.mode.0 & !0xf0 | (immediate & 0xf) << 4,
        Op::SSetGprIdxOn => {
            let m0 =
                wave.m0() & !0xf0ff | read(Slot::Src0)? as u32 & 0xff | (inst[Slot::Src1].code() as u32 & 15) << 12;
            (wave.scalars[Operand::M0.code()], wave.indexing) = (m0, true);
        }
        Op::SSetGprIdxIdx => wave.scalars[Operand::M0.code()] = wave.m0() & !0xff | read(Slot::Src0)? as u32 & 0xff,
        Op::SSetGprIdxMode => wave.scalars[Operand::M0.code()] = wave.m0() & !0xf000 | (immediate & 15) << 12,
        Op::SSetGprIdxOff => wave.indexing = false,
        Op::SMovrelsB32 | Op::SMovrelsB64 | Op::SMovreldB32 | Op::SMovreldB64 => indexed_move(wave, spaces, inst)?,
        Op::SCodeEnd => return Err(Error::fault("the wave has run past the end of its code")),
        Op::SWaitcntVscnt | Op::SWaitcntExpcnt | Op::SVersion => {}
        // Hints, delays and messages change nothing that is modelled.
        op if op.format() == Format::Sopp => {}
        op => return Err(unsupported(isa, op)),
    }
    Ok(next)
}

/// As with VGPRs, an index out of range reads garbage and writes nothing.
fn indexed_move(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst) -> Result<()> {
    let dwords = inst.dwords(Slot::Dst0, wave.isa);
    let [source, target] = [Slot::Src0, Slot::Dst0].map(|slot| {
        let number = inst[slot].code() as u64 + u64::from(wave.m0());
        let fits = number + u64::from(dwords) <= wave.limits.registers[0].into();
        if is_indexed(inst.op, slot) { fits.then(|| Operand::sgpr(number as u8)) } else { Some(inst[slot]) }
    });
    for register in [source, target].into_iter().flatten().filter(|operand| operand.is_register()) {
        wave.counters.check(&[Touch::whole(register, dwords)])?;
    }
    let read = |source| wave.scalar(source, inst.ty(Slot::Src0), dwords, inst.imm, spaces);
    let value = source.map_or(Ok(scramble(wave.executed)), read)?;
    wave.set_scalar(target.unwrap_or(Operand::NULL), dwords, value);
    Ok(())
}

pub(super) fn result_of(wave: &Wave, inst: &Inst) -> Option<Touch> {
    inst.registers(Slot::Dst0, wave.isa).map(|(first, dwords)| Touch::whole(first, dwords))
}

pub(super) fn load(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst) -> Result<()> {
    let (target, dwords) = (inst[Slot::Dst0], inst.dwords(Slot::Dst0, wave.isa));
    wave.counters.issue(Queue::Scalar, result_of(wave, inst));
    if inst.ty(Slot::Src0) == Type::None {
        // The clocks count instructions, and there are no caches to act on.
        wave.set_scalar(target, 2, wave.executed);
        return Ok(());
    }
    let read = |operand, dwords| wave.scalar(operand, Type::B32, dwords, 0, spaces);
    let offset = read(inst[Slot::Src1], 1)?.wrapping_add_signed((inst.imm as i32).into());
    let (mut base, mut limit) = (read(inst[Slot::Src0], 2)?, u64::MAX);
    if inst.ty(Slot::Src0) == Type::B128 {
        limit = read(inst[Slot::Src0].offset(2), 1)? * (base >> 48 & 0x3fff).max(1);
        base = extend(base, 48, false);
    }
    let start = base.wrapping_add(offset) & !3;
    let size = 4 * u64::from(dwords);
    for dword in 0..dwords {
        let (mut bytes, within) = ([0; 4], 4 * u64::from(dword));
        let address = start.wrapping_add(within);
        if offset.wrapping_add(within) < limit || limit == u64::MAX {
            // A compiler may widen an aligned load past the end of its data, since that cannot cross a page.
            spaces.read_global(address, &mut bytes).or_else(|error| {
                let widened = start.is_multiple_of(size.min(16)) && spaces.read_global(start, &mut [0]).is_ok();
                for (byte, address) in bytes.chunks_mut(1).zip(address..) {
                    spaces.read_global(address, byte).unwrap_or_else(|_| byte[0] = scramble(address) as u8);
                }
                if widened { Ok(()) } else { Err(error) }
            })?;
        }
        wave.set_scalar(target.offset(dword), 1, u32::from_le_bytes(bytes).into());
    }
    wave.stale_vccz &= target != Operand::VCC || dwords == 1;
    Ok(())
}
