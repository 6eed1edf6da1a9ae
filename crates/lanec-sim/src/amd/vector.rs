//! Runs vector ALU instructions.

use lanec_amd_isa::{Form, Inst, Modifier, Op, Operand, Slot, Type};

use super::Row;
use super::counters::Touch;
use super::cross_lane::{dpp_source, dpp8_source, permlane_source};
use super::lane::{Lane, extend, saturate};
use super::matrix::Product;
use super::plan::{Field, Pass, Plan, Rest, Source};
use super::space::Spaces;
use super::wave::{Mode, Wave, lanes_in};
use crate::float::{F16, F32, F64, Format};
use crate::random::scramble;
use crate::{Error, Result};

type Values = [u64; 64];

pub(super) fn execute(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst, plan: &Plan) -> Result<()> {
    let (enabled, routes) = if inst.form.is_dpp() { route(wave, inst) } else { (wave.exec(), None) };
    // Every pass reads before any writes.
    let mut results = [([0; 64], 0); 2];
    for (pass, (values, flags)) in plan.iter().zip(&mut results) {
        *flags = compute(wave, spaces, inst, pass, enabled, routes.as_ref(), values)?;
    }
    for (pass, (values, flags)) in plan.iter().zip(&results) {
        if let Some((field, rest)) = pass.result {
            place(wave, field, rest, enabled, values);
        }
        wave.set_mask(pass.flags, *flags);
        if inst.op.info().exec {
            wave.set_exec(*flags);
        }
    }
    Ok(())
}

/// The lane that each lane's first source comes from; none means zero.
type Routes = [Option<u8>; 64];

/// The lanes that a DPP instruction writes, and what they read.
fn route(wave: &Wave, inst: &Inst) -> (u64, Option<Routes>) {
    let (exec, eight) = (wave.exec(), matches!(inst.form, Form::Dpp8 | Form::LongDpp8));
    let readable =
        |&source: &usize| source < wave.isa.lanes() && (exec >> source & 1 == 1 || inst.has(Modifier::FETCH_INACTIVE));
    let source = |lane| if eight { Some(dpp8_source(inst.imm, lane)) } else { dpp_source(inst.imm, lane) };
    let routes: Routes = std::array::from_fn(|lane| source(lane).filter(readable).map(|source| source as u8));
    let writes = |&lane: &usize| {
        let unmasked =
            inst.get(Modifier::ROW_MASK) >> (lane / 16) & inst.get(Modifier::BANK_MASK) >> (lane / 4 % 4) & 1 == 1;
        eight || unmasked && (routes[lane].is_some() || inst.has(Modifier::BOUND_CTRL))
    };
    (lanes_in(exec).filter(writes).map(|lane| 1 << lane).sum(), Some(routes))
}

fn fetch(wave: &Wave, spaces: &Spaces<'_>, source: &Source, routes: Option<&Routes>, values: &mut [u64]) -> Result<()> {
    let Field { operand, dwords, shift, bits } = source.field;
    let modified = |raw: u64| extend(raw >> shift, bits, source.sign_extends) & source.keep ^ source.flip;
    if !operand.is_vector() {
        let raw = wave.scalar(operand, source.ty, dwords, source.literal, spaces)?;
        if source.ty == Type::Mask {
            values.iter_mut().enumerate().for_each(|(lane, value)| *value = raw >> lane & 1);
        } else {
            values.fill(modified(raw));
        }
    } else if let Some(routes) = routes {
        for (value, route) in values.iter_mut().zip(routes) {
            *value = modified(route.map_or(0, |lane| wave.lane(operand, dwords, lane.into())));
        }
    } else if let [low, high, ..] = wave.rows(operand)
        && dwords == 2
    {
        for ((value, &low), &high) in values.iter_mut().zip(low).zip(high) {
            *value = modified(u64::from(high) << 32 | u64::from(low));
        }
    } else {
        values.iter_mut().zip(&wave.rows(operand)[0]).for_each(|(value, &raw)| *value = modified(raw.into()));
    }
    if source.widens {
        values.iter_mut().for_each(|value| *value = F32.nearest(F16.to_f64(*value)));
    }
    if let Some(format) = source.flushes.filter(|&format| wave.mode.flushes_inputs(format)) {
        values.iter_mut().for_each(|value| *value = format.flush(*value));
    }
    Ok(())
}

/// Fills `values` for the enabled lanes, and returns their flags.
fn compute(
    wave: &Wave,
    spaces: &Spaces<'_>,
    inst: &Inst,
    pass: &Pass,
    enabled: u64,
    mut routes: Option<&Routes>,
    values: &mut Values,
) -> Result<u64> {
    let mut inputs = [[0; 64]; 3];
    for (source, input) in pass.sources.iter().zip(&mut inputs) {
        if let Some(source) = source {
            fetch(wave, spaces, source, routes.take(), &mut input[..wave.isa.lanes()])?;
        }
    }
    let mut x = Lane {
        a: 0,
        b: 0,
        c: 0,
        number: 0,
        bits: pass.bits,
        source_bits: pass.source_bits,
        signed: pass.signed,
        from: pass.from,
        to: pass.result_format.unwrap_or(pass.from),
        mode: wave.mode,
        vcc: wave.mask(Operand::VCC),
        variant: pass.variant,
    };
    let saturates = inst.has(Modifier::CLAMP) && pass.result_format.is_none() && pass.result.is_some();
    let (mut flags, mask) = (0, u64::MAX >> (64 - pass.bits));
    for lane in lanes_in(enabled) {
        (x.a, x.b, x.c, x.number) = (inputs[0][lane], inputs[1][lane], inputs[2][lane], lane as u32);
        let exact = (pass.function)(&x);
        flags |= u64::from(exact as u128 > u128::from(mask)) << lane;
        values[lane] = if saturates { saturate(exact, pass.bits, pass.result_signed) } else { exact } as u64 & mask;
    }
    if let Some(format) = pass.result_format
        && (inst.has(Modifier::CLAMP) || inst.has(Modifier::OMOD) || wave.mode.flushes_results(format))
    {
        values.iter_mut().for_each(|value| *value = finish_float(*value, format, inst, wave.mode));
    }
    Ok(flags)
}

/// Applies the output modifier, the denormal mode and `clamp`.
fn finish_float(mut value: u64, format: Format, inst: &Inst, mode: Mode) -> u64 {
    if mode.flushes_results(format) {
        // Hardware ignores the output modifier in IEEE mode, and where it keeps subnormals.
        if inst.has(Modifier::OMOD) && !mode.is_ieee() {
            value = format.ldexp(value, [0, 1, 2, -1][inst.get(Modifier::OMOD) as usize], mode.rounding(format));
        }
        value = format.flush(value);
    }
    match value {
        _ if !inst.has(Modifier::CLAMP) => value,
        _ if format.is_nan(value) && !mode.clamps_nan_to_zero() => value,
        _ if format.is_nan(value) || format.is_negative(value) => 0,
        _ => value.min(format.one()),
    }
}

fn place(wave: &mut Wave, field: Field, rest: Rest, enabled: u64, values: &Values) {
    let kept = if rest == Rest::Kept { !((u64::MAX >> (64 - field.bits)) << field.shift) } else { 0 };
    for (row, from) in wave.rows_mut(field.operand)[..field.dwords.into()].iter_mut().zip([0, 32]) {
        if field.bits >= 32 && enabled == u64::MAX {
            row.iter_mut().zip(values).for_each(|(dword, value)| *dword = (value >> from) as u32);
            continue;
        }
        for lane in lanes_in(enabled) {
            let value = extend(values[lane], field.bits, rest == Rest::Sign) << field.shift;
            row[lane] = row[lane] & kept as u32 | (value >> from) as u32;
        }
    }
}

/// Matrix instructions take no notice of EXEC.
pub(super) fn multiply(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst, product: &Product) -> Result<()> {
    let operand = |slot: Slot| -> Result<Vec<Row>> {
        let dwords = usize::from(inst.dwords(slot, wave.isa));
        if inst[slot].is_vector() {
            return Ok(wave.rows(inst[slot])[..dwords].to_vec());
        }
        let (ty, width) = match product.output_format() {
            Some(F64) => (Type::F64, 2),
            Some(F16) => (Type::F16, 1),
            _ => (Type::F32, 1),
        };
        let value = wave.scalar(inst[slot], ty, width, inst.imm, spaces)?;
        let value = if ty == Type::F16 { value << 16 | value } else { value };
        Ok((0..dwords).map(|dword| [(value >> (32 * (dword % usize::from(width)))) as u32; 64]).collect())
    };
    let mut accumulator = operand(Slot::Src2)?;
    product.accumulate(&operand(Slot::Src0)?, &operand(Slot::Src1)?, &mut accumulator);
    wave.rows_mut(inst[Slot::Dst0])[..accumulator.len()].copy_from_slice(&accumulator);
    Ok(())
}

#[rustfmt::skip]
pub(super) fn is_move(op: Op) -> bool {
    use Op::*;
    matches!(op, VNop | VPipeflush | VClrexcp | VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32 | VPermlane16B32
        | VPermlanex16B32 | VPermlane64B32 | VSwapB32 | VSwapB16 | VMovrelsB32 | VMovreldB32 | VMovrelsdB32)
}

/// Whether M0 is added to the register number in `slot`.
pub(super) fn is_indexed(op: Op, slot: Slot) -> bool {
    match slot {
        Slot::Dst0 => matches!(op, Op::VMovreldB32 | Op::VMovrelsdB32 | Op::SMovreldB32 | Op::SMovreldB64),
        Slot::Src0 => matches!(op, Op::VMovrelsB32 | Op::VMovrelsdB32 | Op::SMovrelsB32 | Op::SMovrelsB64),
        _ => false,
    }
}

fn read_row(wave: &Wave, spaces: &Spaces<'_>, inst: &Inst, slot: Slot) -> Result<Row> {
    if inst[slot].is_vector() {
        return Ok(wave.rows(inst[slot])[0]);
    }
    Ok([wave.scalar(inst[slot], Type::B32, 1, inst.imm, spaces)? as u32; 64])
}

/// Sets the active lanes for which `value` has one.
pub(super) fn write_row(wave: &mut Wave, register: Operand, value: impl Fn(usize, u32) -> Option<u32>) -> Result<()> {
    if !register.is_vector() {
        return Err(Error::fault("an operand is not valid here"));
    }
    let (exec, row) = (wave.exec(), &mut wave.rows_mut(register)[0]);
    lanes_in(exec).for_each(|lane| row[lane] = value(lane, row[lane]).unwrap_or(row[lane]));
    Ok(())
}

pub(super) fn move_data(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst) -> Result<()> {
    let (op, target, exec) = (inst.op, inst[Slot::Dst0], wave.exec());
    let source = read_row(wave, spaces, inst, Slot::Src0)?;
    let scalar = |slot| wave.scalar(inst[slot], Type::B32, 1, inst.imm, spaces);
    match op {
        Op::VReadfirstlaneB32 => wave.set_scalar(target, 1, source[lanes_in(exec).next().unwrap_or(0)].into()),
        Op::VReadlaneB32 => wave.set_scalar(target, 1, source[scalar(Slot::Src1)? as usize % wave.isa.lanes()].into()),
        Op::VWritelaneB32 => {
            wave.set_lane(target, 1, scalar(Slot::Src1)? as usize % wave.isa.lanes(), source[0].into())
        }
        Op::VPermlane64B32 if wave.isa.wave64 => write_row(wave, target, |lane, _| Some(source[lane ^ 32]))?,
        Op::VPermlane16B32 | Op::VPermlanex16B32 => {
            let selectors = scalar(Slot::Src2)? << 32 | scalar(Slot::Src1)?;
            let [fetch_inactive, bound] = [Slot::Src0, Slot::Src1].map(|slot| inst.has_on(Modifier::OP_SEL, slot));
            write_row(wave, target, |lane, _| {
                let from = permlane_source(selectors, op == Op::VPermlanex16B32, lane);
                if fetch_inactive || exec >> from & 1 == 1 { Some(source[from]) } else { bound.then_some(0) }
            })?;
        }
        Op::VSwapB32 | Op::VSwapB16 => {
            let (other, mask) = (wave.rows(target)[0], if op == Op::VSwapB16 { 0xffff } else { !0 });
            let shift = |slot| if inst.has_on(Modifier::OP_SEL, slot) { 16 } else { 0 };
            for (to, from, values) in [(Slot::Dst0, Slot::Src0, source), (Slot::Src0, Slot::Dst0, other)] {
                write_row(wave, inst[to], |lane, old| {
                    Some(old & !(mask << shift(to)) | (values[lane] >> shift(from) & mask) << shift(to))
                })?;
            }
        }
        Op::VMovrelsB32 | Op::VMovreldB32 | Op::VMovrelsdB32 => {
            indexed_move(
                wave,
                spaces,
                inst,
                [Slot::Src0, Slot::Dst0].map(|slot| if is_indexed(op, slot) { wave.m0() } else { 0 }),
            )?;
        }
        _ => {}
    }
    Ok(())
}

/// A vector instruction between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`.
pub(super) fn indexed_by_mode(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst) -> Result<()> {
    if inst.op != Op::VMovB32 || inst.form != Form::Plain {
        return Err(Error::unsupported("VGPR indexing of anything but `v_mov_b32`"));
    }
    indexed_move(wave, spaces, inst, [12, 15].map(|bit| (wave.m0() >> bit & 1) * (wave.m0() & 0xff)))
}

/// An index out of range only makes poison, so it is no fault: the read gives garbage, and the write is dropped.
fn indexed_move(wave: &mut Wave, spaces: &Spaces<'_>, inst: &Inst, [from, to]: [u32; 2]) -> Result<()> {
    let moved = |operand: Operand, by: u32| match u32::from(operand.number()).checked_add(by) {
        _ if !operand.is_vgpr() => Some(operand),
        number => {
            number.filter(|&number| number < wave.limits.registers[1].into()).map(|number| Operand::vgpr(number as u8))
        }
    };
    let (source, target) = (moved(inst[Slot::Src0], from), moved(inst[Slot::Dst0], to));
    for register in [source, target].into_iter().flatten().filter(|operand| operand.is_register()) {
        wave.counters.check(&[Touch::whole(register, 1)])?;
    }
    let mut shifted = *inst;
    shifted[Slot::Src0] = source.unwrap_or(Operand::LITERAL);
    shifted.imm = if source.is_some() { inst.imm } else { scramble(from.into()) as u32 };
    let values = read_row(wave, spaces, &shifted, Slot::Src0)?;
    target.map_or(Ok(()), |target| write_row(wave, target, |lane, _| Some(values[lane])))
}
