//! An instruction made ready to run, and the rules that hold wherever it stands.

use lanec_amd_isa::{Decoded, Form, Format, Generation, Inst, Isa, Op, Operand, Slot, Type};
use smallvec::SmallVec;

use super::access::Access;
use super::counters::Touch;
use super::matrix::Product;
use super::plan::{Plan, plan};
use super::scalar::{self, Arithmetic};
use super::space::Spaces;
use super::vector;
use super::wave::Wave;
use crate::{Error, Result};

enum Action {
    Arithmetic(Arithmetic),
    /// The rest of the scalar unit: branches, waits, modes.
    Control,
    ScalarLoad,
    Lanes(Plan),
    /// A vector instruction that moves data between lanes or registers.
    Move,
    Matrix(Product),
    Memory(Access),
}

pub(super) struct Step {
    pub decoded: Decoded,
    action: Action,
    touches: SmallVec<[Touch; 4]>,
    /// How many SGPRs, VGPRs and AGPRs the wave must have.
    needs: [u16; 3],
}

pub(super) fn unsupported(isa: Isa, op: Op) -> Error {
    Error::unsupported(format!("the instruction `{}`", op.spelling(isa.generation)))
}

impl Step {
    pub fn new(isa: Isa, decoded: Decoded) -> Result<Self> {
        let inst = &decoded.inst;
        let action = match inst.op.format() {
            Format::Smem => Some(Action::ScalarLoad),
            format if format.is_scalar_alu() => Some(Arithmetic::of(inst).map_or(Action::Control, Action::Arithmetic)),
            _ if vector::is_move(inst.op) && !inst.form.is_dpp() && inst.form != Form::Sdwa => Some(Action::Move),
            format if format == Format::Mfma || inst.ty(Slot::Dst0) == Type::Tile => {
                Product::of(isa, inst).map(Action::Matrix)
            }
            format if format.is_vector_alu() => plan(isa, &decoded).map(Action::Lanes),
            _ => Access::of(isa, inst).map(Action::Memory),
        };
        let action = action.ok_or_else(|| unsupported(isa, inst.op))?;
        let mut step = Self { decoded, action, touches: SmallVec::new(), needs: [0; 3] };
        for inst in [Some(inst), decoded.partner.as_ref()].into_iter().flatten() {
            step.note_registers(isa, inst)?;
        }
        check_constant_bus(isa, &decoded)?;
        check_banks(&decoded)?;
        Ok(step)
    }

    fn note_registers(&mut self, isa: Isa, inst: &Inst) -> Result<()> {
        for slot in Slot::ALL {
            let Some((first, dwords)) = inst.registers(slot, isa) else { continue };
            let number = u16::from(first.number());
            let alignment = match first.is_vector() {
                true if isa.generation.is_cdna() => dwords.min(2),
                true => 1,
                false => dwords.min(4),
            };
            if !number.is_multiple_of(alignment) {
                return Err(Error::fault(format!(
                    "an operand of {dwords} registers must start at a multiple of {alignment}"
                )));
            }
            if first.is_vector() || number < isa.sgprs() {
                let need = &mut self.needs[first.code() / 256];
                *need = (*need).max(number + dwords);
            }
            // The register that an index starts from is not itself used.
            if !vector::is_indexed(inst.op, slot) {
                let touch = Touch::whole(first, dwords);
                self.touches.push(if let Action::Memory(access) = &self.action {
                    access.narrow(isa, slot, touch)
                } else {
                    touch
                });
            }
        }
        if matches!(inst.op, Op::SCbranchVccz | Op::SCbranchVccnz | Op::VDivFmasF32 | Op::VDivFmasF64) {
            self.touches.push(Touch::whole(Operand::VCC, 1 + u16::from(isa.wave64)));
        }
        Ok(())
    }

    /// Returns the address of the next instruction.
    #[inline]
    pub fn execute(&self, wave: &mut Wave, spaces: &mut Spaces<'_>) -> Result<u64> {
        if let Some(file) = (0..3).find(|&file| self.needs[file] > wave.limits.registers[file]) {
            let (prefix, name) = [("s", "SGPRs"), ("v", "VGPRs"), ("a", "AGPRs")][file];
            let (last, limit) = (self.needs[file] - 1, wave.limits.registers[file]);
            return Err(Error::fault(format!(
                "{prefix}{last} is beyond the {limit} {name} that the descriptor declares"
            )));
        }
        let inst = &self.decoded.inst;
        let next = wave.pc + self.decoded.size as u64;
        if wave.indexing && inst.op.format().is_vector_alu() {
            return vector::indexed_by_mode(wave, spaces, inst).map(|()| next);
        }
        wave.counters.check(&self.touches)?;
        match &self.action {
            Action::Control => return scalar::control(wave, spaces, inst, next),
            Action::Arithmetic(arithmetic) => arithmetic.execute(wave, spaces, inst)?,
            Action::ScalarLoad => scalar::load(wave, spaces, inst)?,
            Action::Lanes(plan) => vector::execute(wave, spaces, inst, plan)?,
            Action::Move => vector::move_data(wave, spaces, inst)?,
            Action::Matrix(product) => vector::multiply(wave, spaces, inst, product)?,
            Action::Memory(access) => access.execute(wave, spaces, inst)?,
        }
        Ok(next)
    }
}

/// A vector instruction has only so many paths for SGPRs and literals.
fn check_constant_bus(isa: Isa, decoded: &Decoded) -> Result<()> {
    let op = decoded.inst.op;
    if !op.format().is_vector_alu() {
        return Ok(());
    }
    let mut scalars = SmallVec::<[Operand; 8]>::new();
    for inst in [Some(&decoded.inst), decoded.partner.as_ref()].into_iter().flatten() {
        let free_lane = |operand| op == Op::VWritelaneB32 && operand == Operand::M0;
        let sources = Slot::SOURCES.into_iter().map(|slot| inst[slot]);
        scalars.extend(
            sources
                .filter(|&operand| operand == Operand::LITERAL || operand.is_scalar_register() && !free_lane(operand)),
        );
    }
    scalars.sort_unstable();
    scalars.dedup();
    let wide_shift = matches!(op, Op::VLshlrevB64 | Op::VLshrrevB64 | Op::VAshrrevI64);
    let limit = if wide_shift && isa.generation >= Generation::Gfx10 { 1 } else { isa.constant_bus_limit() };
    if scalars.len() > limit {
        return Err(Error::fault(format!(
            "it reads {} scalar values, and the constant bus carries {limit}",
            scalars.len()
        )));
    }
    Ok(())
}

/// The halves of a VOPD pair must read their VGPRs from different banks.
fn check_banks(decoded: &Decoded) -> Result<()> {
    let Some(partner) = &decoded.partner else { return Ok(()) };
    for (slot, banks) in [(Slot::Src0, 4), (Slot::Src1, 4), (Slot::Src2, 2)] {
        let [first, second] = [&decoded.inst, partner]
            .map(|inst| inst[if slot == Slot::Src2 && inst.op.info().tied { Slot::Dst0 } else { slot }]);
        if first.is_vgpr() && second.is_vgpr() && first.number() % banks == second.number() % banks {
            return Err(Error::fault("the two halves read the same VGPR bank"));
        }
    }
    Ok(())
}
