//! The intrinsics whose operands become fields of an instruction, and those that reach the wave's own registers.

use lanec_amd_isa::{Form, Format, Generation, Modifier, Op as Isa, Operand};
use lanec_ir::*;

use super::Selector;
use super::address::Address;
use super::emit::{Source, with_modifier};
use super::values::{Dword, Dwords, EXEC, ZERO, float};
use crate::mir::{self, Bank, Flags, Opcode, Pseudo};

/// The 20 bits of RDNA's cycle counter, as the immediate of `s_getreg_b32`, and gfx11's message that asks for the time.
const SHADER_CYCLES: u32 = 29 | 19 << 11;
const GET_REAL_TIME: u32 = 131;
/// The SDWA selector of a register's lower word.
const LOWER_WORD: u32 = 4;

/// By LLVM's numbers for them, from 0 and from 32.
const FLOAT_PREDICATES: [&str; 16] =
    ["f", "eq", "gt", "ge", "lt", "le", "lg", "o", "u", "nlg", "nle", "nlt", "nge", "ngt", "neq", "t"];
const INTEGER_PREDICATES: [&str; 10] = ["eq_u", "ne_u", "gt_u", "ge_u", "lt_u", "le_u", "gt_i", "ge_i", "lt_i", "le_i"];

const VOLATILE: Flags = Flags::HAS_EFFECTS.union(Flags::ORDERS_MEMORY);

impl Selector<'_> {
    /// Selects an intrinsic that the table lacks, if it is one of these and has its signature.
    pub fn special_intrinsic(&mut self, name: &str, value: Value) -> Result<Option<Dwords>> {
        let (name, args) = (name.strip_prefix("amdgcn.").unwrap_or(name), self.body.args(value));
        let (one, own_instruction) = (|dword| Dwords::from_slice(&[dword]), || format!("v_{}", name.replace('.', "_")));
        let has_messages = self.isa.generation >= Generation::Gfx11;
        let mut dwords = match (name, args) {
            ("cvt.f32.fp8" | "cvt.f32.bf8" | "cvt.pk.f32.fp8" | "cvt.pk.f32.bf8", &[packed, part]) => {
                let (mut inst, packed) =
                    (self.inst(self.instruction_named(&own_instruction())?, Form::Sdwa), self.get(packed));
                let part = self.immediate(part)? % 4 + if name.contains("pk") { LOWER_WORD } else { 0 };
                inst.modifiers = with_modifier(inst.modifiers, Modifier::SRC0_SEL, part);
                let (result, packed) =
                    (self.temps(Bank::Vector, self.result_dwords(value)), self.all_in_vector(&packed));
                self.push(inst, [&result, &[], &packed, &[], &[], &[]]);
                result
            }
            (
                "cvt.pk.fp8.f32" | "cvt.pk.bf8.f32" | "cvt.sr.fp8.f32" | "cvt.sr.bf8.f32",
                &[first, second, old, part],
            ) => {
                let mut inst = self.inst(self.instruction_named(&own_instruction())?, Form::Long);
                inst.modifiers = with_modifier(
                    inst.modifiers,
                    Modifier::OP_SEL,
                    self.immediate(part)? << if name.contains("pk") { 3 } else { 2 },
                );
                let ([first, second], old) = ([first, second].map(|arg| self.vector_operand(arg)), self.word(old));
                one(self.tied(inst, [&first, &second, &[]], if old == Dword::Undefined { ZERO } else { old }))
            }
            ("sudot4" | "sudot8", &[a_is_signed, a, b_is_signed, b, sum, clamp]) => {
                let signs = self.immediate(a_is_signed)? | self.immediate(b_is_signed)? << 1;
                self.mixed_dot(name, [a, b, sum], signs, clamp)?
            }
            ("sdot4" | "sdot8", &[a, b, sum, clamp]) => self.mixed_dot(name, [a, b, sum], 3, clamp)?,
            ("div.scale", &[dividend, divisor, which]) if self.body.ty(dividend).is_float() => {
                let op = self.instruction_named(&format!("v_div_scale_f{}", self.body.ty(dividend).element_bits()))?;
                let scaled = if self.immediate(which)? != 0 { dividend } else { divisor };
                let mut sources = [scaled, divisor, dividend].map(|arg| Source::from(self.vector_operand(arg)));
                let (scaled, mask) = self.valu_with_mask(op, &mut sources);
                scaled.into_iter().chain(mask).collect()
            }
            ("rsq.clamp", &[x]) if self.body.ty(x) == Type::F32 => {
                let x = self.word(x);
                let root = self.v(Isa::VRsqF32, &[x]);
                let below = self.v(Isa::VMinF32, &[float(f32::MAX), root]);
                one(self.v(Isa::VMaxF32, &[float(f32::MIN), below]))
            }
            ("mov.dpp8", &[ref data @ .., lanes]) if !self.isa.generation.is_cdna() => {
                let mut inst = self.inst(Isa::VMovB32, Form::Dpp8);
                inst.imm = self.immediate(lanes)? & 0xff_ffff;
                self.for_each_dword(inst, data)
            }
            ("permlane64", _) if has_messages => self.for_each_dword(self.inst(Isa::VPermlane64B32, Form::Plain), args),
            ("icmp" | "fcmp", &[a, b, predicate]) => self.compared_lanes(a, b, self.immediate(predicate)? as usize)?,
            ("inverse.ballot", &[lanes]) => {
                let mut mask = self.get(lanes);
                mask.resize(self.mask_dwords(), ZERO);
                self.all_in_scalar(&mask)
            }
            ("ds.append" | "ds.consume", &[pointer, _])
                if self.body.ty(pointer).address_space() == AddressSpace::SHARED =>
            {
                self.set_m0(pointer);
                let op = if name == "ds.append" { Isa::DsAppend } else { Isa::DsConsume };
                self.access(op, &Address::new(Format::Ds, Dwords::new(), 0), &[], 1, VOLATILE)
            }
            ("s.memtime", []) => self.read_state(self.instruction_named("s_memtime")?, 0, &[]),
            ("readcyclecounter", []) if self.isa.generation.is_cdna() => self.read_state(Isa::SMemtime, 0, &[]),
            ("readcyclecounter", []) => self.read_state(Isa::SGetregB32, SHADER_CYCLES, &[]),
            ("readsteadycounter", []) if has_messages => self.ask(GET_REAL_TIME, 2),
            ("readsteadycounter" | "s.memrealtime", []) => {
                self.read_state(self.instruction_named("s_memrealtime")?, 0, &[])
            }
            ("s.sendmsg.rtn", &[message]) if has_messages => {
                self.ask(self.immediate(message)?, self.result_dwords(value))
            }
            ("s.getpc", []) => self.read_state(Isa::SGetpcB64, 0, &[]),
            ("s.getreg", &[field]) => self.read_state(Isa::SGetregB32, self.immediate(field)? & 0xffff, &[]),
            ("s.setreg", &[field, word]) => {
                let (mut inst, word) = (self.inst(Isa::SSetregB32, Form::Plain), self.get(word));
                (inst.modifiers, inst.flags) = (self.immediate(field)? & 0xffff, VOLATILE);
                let word = self.all_in_scalar(&word);
                // It may change how arithmetic rounds.
                let mut barrier = mir::Inst::new(Opcode::Pseudo(Pseudo::ScheduleBarrier), Form::Plain, self.origin);
                barrier.flags = VOLATILE;
                self.push(barrier, [&[]; 6]);
                self.push(inst, [&[], &[], &[], &word, &[], &[]]);
                self.push(barrier, [&[]; 6]);
                Dwords::new()
            }
            ("read_register.exec", []) => self.read_state(self.for_masks(Isa::SMovB32, Isa::SMovB64), 0, &EXEC),
            ("read_register.exec_lo", []) => self.read_state(Isa::SMovB32, 0, &EXEC),
            ("read_register.exec_hi", []) => self.read_state(Isa::SMovB32, 0, &[Dword::Fixed(Operand::EXEC.offset(1))]),
            ("read_register.m0", []) => self.read_state(Isa::SMovB32, 0, &[Dword::Fixed(Operand::M0)]),
            ("write_register.m0", &[word]) => {
                self.set_m0(word);
                Dwords::new()
            }
            ("debugtrap", []) => {
                self.control(Isa::STrap, 3, Flags::ORDERS_MEMORY);
                Dwords::new()
            }
            ("global.load.lds" | "load.to.lds", &[from, to, size, offset, policy])
                if self.body.ty(from).address_space() == AddressSpace::GLOBAL =>
            {
                let address = Address::new(Format::Global, self.vector_operand(from), 0);
                self.load_into_lds("global_load_lds", address, [to, size, offset, policy])?
            }
            (
                "raw.buffer.load.lds" | "raw.ptr.buffer.load.lds",
                &[ref resource @ .., to, size, per_lane, scalar, offset, policy],
            ) if !has_messages => {
                let is_divergent =
                    resource.iter().chain([&scalar]).any(|&arg| self.plan.is_divergent_in(arg, self.block));
                ensure!(!is_divergent, "a buffer load into LDS needs one resource and one scalar offset for all lanes");
                let (resource, scalar) = (self.gather(resource), self.get(scalar));
                let address = Address {
                    base: self.all_in_scalar(&resource),
                    scalar_offset: self.all_in_scalar(&scalar),
                    modifiers: with_modifier(with_modifier(0, Modifier::OFFEN, 1), Modifier::LDS, 1),
                    ..Address::new(Format::Buffer, self.vector_operand(per_lane), 0)
                };
                self.load_into_lds("buffer_load", address, [to, size, offset, policy])?
            }
            ("addrspacecast.nonnull", &[pointer]) => {
                let mut dwords = self.get(pointer);
                dwords.extend((dwords.len() == 1).then(|| self.aperture(self.body.ty(pointer).address_space())));
                dwords
            }
            ("fdiv.fast", &[dividend, divisor]) if self.body.ty(value) == Type::F32 => {
                // The reciprocal of a huge divisor would be flushed, so both are scaled down.
                let (dividend, divisor) = (self.word(dividend), self.word(divisor));
                let is_huge = self.valu(
                    Isa::VCmpGtF32,
                    &mut [Source { absolute: true, ..divisor.into() }, float(2f32.powi(96)).into()],
                );
                let scale = self.choose(&is_huge, float(2f32.powi(-32)), float(1.0));
                let scaled = self.v(Isa::VMulF32, &[divisor, scale]);
                let reciprocal = self.v(Isa::VRcpF32, &[scaled]);
                let quotient = self.v(Isa::VMulF32, &[dividend, reciprocal]);
                one(self.v(Isa::VMulF32, &[scale, quotient]))
            }
            _ => return Ok(None),
        };
        // A lane mask or a counter may be asked for in more bits than it has, or in fewer.
        if !self.body.ty(value).is_tuple() {
            dwords.resize(self.result_dwords(value), ZERO);
        }
        Ok(Some(dwords))
    }

    /// Each lane's data goes to its own dword from `to` on. The offset applies to both addresses.
    fn load_into_lds(
        &mut self,
        stem: &str,
        mut address: Address,
        [to, size, offset, policy]: [Value; 4],
    ) -> Result<Dwords> {
        let suffix = match self.immediate(size)? {
            1 => "ubyte",
            2 => "ushort",
            4 => "dword",
            bytes => bail!("{} cannot load {bytes} bytes straight into LDS", self.machine.cpu.name),
        };
        let (op, policy, generation) =
            (self.instruction_named(&format!("{stem}_{suffix}"))?, self.immediate(policy)?, self.isa.generation);
        address.offset = self.immediate(offset)? as i32;
        ensure!((0..4096).contains(&address.offset), "the offset {} is out of range", address.offset);
        let bits = [
            (Modifier::GLC, 1),
            (Modifier::SLC, 2),
            if generation == Generation::Gfx942 {
                (Modifier::SCC, 16)
            } else {
                (Modifier::DLC, 4 * u32::from(!generation.is_cdna()))
            },
        ];
        address.modifiers = bits
            .into_iter()
            .fold(address.modifiers, |all, (bit, mask)| with_modifier(all, bit, (policy & mask != 0).into()));
        self.set_m0(to);
        Ok(self.access(op, &address, &[], 0, VOLATILE))
    }

    fn vector_operand(&mut self, value: Value) -> Dwords {
        let dwords = self.get(value);
        self.all_in_vector(&dwords)
    }

    fn for_each_dword(&mut self, inst: mir::Inst, data: &[Value]) -> Dwords {
        let sources = self.gather(data);
        let moved = |dword| {
            let source = self.all_in_vector(&[dword]);
            self.tied(inst, [&source, &[], &[]], Dword::Undefined)
        };
        sources.into_iter().map(moved).collect()
    }

    fn set_m0(&mut self, value: Value) {
        let word = self.word(value);
        self.set_register(Operand::M0, Isa::SOrB32, &[word, ZERO]);
    }

    /// A scalar instruction whose result depends on when it runs.
    fn read_state(&mut self, op: Isa, immediate: u32, source: &[Dword]) -> Dwords {
        let mut inst = self.inst(op, Form::Plain);
        inst.modifiers = immediate;
        self.push_scalar((inst, [source.into(), Dwords::new()]), VOLATILE)
    }

    /// Sends one of gfx11's messages that are answered.
    pub fn ask(&mut self, message: u32, dwords: usize) -> Dwords {
        let op = if dwords == 1 { Isa::SSendmsgRtnB32 } else { Isa::SSendmsgRtnB64 };
        self.read_state(op, 0, &[Dword::Fixed(Operand::sgpr(message as u8))])
    }

    /// gfx11's dot product of bytes or nibbles, where a bit of `signs` says of each operand whether it is signed.
    fn mixed_dot(&mut self, name: &str, operands: [Value; 3], signs: u32, clamp: Value) -> Result<Dwords> {
        let op = self.instruction_named(if name.ends_with('4') { "v_dot4_i32_iu8" } else { "v_dot8_i32_iu4" })?;
        let mut sources = operands.map(|arg| Source::from(self.get(arg)));
        let sum = self.valu(op, &mut sources);
        self.modify(Modifier::NEG, signs);
        self.clamp_if(clamp);
        Ok(sum)
    }

    /// The active lanes in which a comparison holds.
    fn compared_lanes(&mut self, a: Value, b: Value, predicate: usize) -> Result<Dwords> {
        let (ty, bits) = (self.body.ty(a), self.cx.types().bits(self.body.ty(a)));
        let mut sources = [a, b].map(|arg| self.get(arg));
        if ty == Type::I1 {
            // As signed numbers, true is less than false.
            sources = sources.map(|mask| Dwords::from_slice(&[self.choose(&mask, Dword::Constant(u32::MAX), ZERO)]));
        }
        let spelling = match (
            ty.is_float(),
            FLOAT_PREDICATES.get(predicate),
            INTEGER_PREDICATES.get(predicate.wrapping_sub(32)),
        ) {
            (true, Some(&"t"), _) => return Ok(self.read_state(self.for_masks(Isa::SMovB32, Isa::SMovB64), 0, &EXEC)),
            (true, Some(order), _) => format!("v_cmp_{order}_f{bits}"),
            (false, _, Some(order)) => format!("v_cmp_{order}{}", if bits == 1 { 32 } else { bits }),
            // Any other predicate gives poison.
            _ => return Ok(Dwords::new()),
        };
        let op = self.instruction_named(&spelling)?;
        Ok(self.valu(op, &mut sources.map(Source::from)))
    }
}
