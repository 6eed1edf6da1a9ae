//! Calls, and the start and the end of a function that is not a kernel.

use lanec_amd_isa::{Generation, Op as Isa, Operand};
use lanec_ir::*;
use lanec_passes::abi::{self, Chunk};

use super::Selector;
use super::abi::{ITEM_BITS, Runs};
use super::values::{Dword, Dwords};
use crate::interface::{Home, Homes, Inputs, RETURN_ADDRESS, STACK_POINTER, caller_saved, resolve};
use crate::mir::{Flags, PinnedKind, Place};

/// The messages with which gfx11 asks for its queue's doorbell and interrupts the host, the doorbell's bits, and the
/// bit that reports an aborted wave.
const GET_DOORBELL: u32 = 128;
const INTERRUPT: u32 = 1;
const DOORBELL_MASK: u32 = 0x3ff;
const WAVE_ABORTED: u32 = 0x400;
const HALT_FATALLY: u32 = 5;

impl Selector<'_> {
    pub fn start_function(&mut self) {
        let (mut runs, homes) =
            (Runs::default(), Homes::new(self.cx.types(), &self.cx.function.signature, self.machine.cpu));
        self.received.return_address = self.arriving(&mut runs, RETURN_ADDRESS, 2);
        for (input, first, count) in
            Inputs::IN_FUNCTIONS.into_iter().filter(|row| self.interface.facts.inputs.intersects(row.0))
        {
            let dwords = self.arriving(&mut runs, first, count.into());
            if input == Inputs::ANY_ITEM {
                self.received.items = dwords
            } else {
                self.received.scalars.push((input, dwords))
            }
        }
        if homes.returns_in_memory {
            self.received.result_address = self.arriving(&mut runs, Operand::vgpr(0), 1);
        }
        for home in homes.params.iter().flatten() {
            if let Home::Register(register) = *home {
                let dword = self.arriving(&mut runs, register, 1)[0];
                self.received.fetched.insert(register.code() as u32, dword);
            }
        }
        self.push_pinned(PinnedKind::Start, runs, Runs::default(), Vec::new());
        (self.mir.frame_bytes, self.received.homes) = (homes.stack_bytes, homes);
    }

    /// Some dwords of a parameter of this function.
    pub fn passed(&mut self, position: usize, dwords: std::ops::Range<usize>) -> Dwords {
        let is_uniform = self.cx.function.signature.params.get(position).is_some_and(super::abi::is_uniform);
        let dword = |index| {
            let dword = match self.received.homes.params[position].get(index) {
                Some(&Home::Register(register)) => self.received.fetched[&(register.code() as u32)],
                Some(&Home::Stack(offset)) => {
                    let address = self.stack_address(self.stack().frame, offset);
                    self.load_bytes(&address, 4, false, Flags::INVARIANT)[0]
                }
                None => Dword::Undefined,
            };
            if is_uniform { self.in_scalar(dword) } else { dword }
        };
        dwords.map(dword).collect()
    }

    /// Selects a load from one of this function's parameters, and tells whether it was one.
    pub fn load_passed(&mut self, load: Value) -> bool {
        let (access, (base, offset)) = (self.body[load].access(), self.body.base_and_offset(self.body.arg(load, 0)));
        if self.body.op(base) != Op::ParamAddress {
            return false;
        }
        let first = offset as usize / 4;
        let mut dwords = self.passed(self.body[base].imm as usize, first..first + self.result_dwords(load));
        if let Some(bytes) = self.results(load).next().and_then(|first| self.narrow_bytes(access, first)) {
            dwords[0] = self.extract_bits(dwords[0], 8 * (offset as u32 % 4), 8 * bytes as u32, access.signed());
        }
        self.define_results(load, &dwords);
        true
    }

    /// Pins each dword to its register. One that two registers want is copied.
    fn pin(&mut self, wanted: &[(Operand, Dword)]) -> Runs {
        let mut runs = Runs::default();
        for &(register, dword) in wanted.iter().filter(|(_, dword)| *dword != Dword::Undefined) {
            let mut own = if register.is_vector() { self.in_vector(dword) } else { self.in_scalar(dword) };
            if runs.dwords.contains(&own) {
                own = self.copy_of(own);
            }
            runs.add(Place::At(register), &[own]);
        }
        runs
    }

    /// A temp's value in another of the same bank.
    pub fn copy_of(&mut self, dword: Dword) -> Dword {
        if self.is_vector(dword) { self.copy_to_vector(dword) } else { self.s(Isa::SMovB32, &[dword]) }
    }

    /// The inputs that a callee needs, each dword with its register.
    fn inputs_for(&mut self, needed: Inputs) -> Vec<(Operand, Dword)> {
        let mut wanted = Vec::new();
        for (input, first, count) in Inputs::IN_FUNCTIONS.into_iter().filter(|row| needed.intersects(row.0)) {
            let dwords = if input == Inputs::ANY_ITEM {
                Dwords::from_slice(&[self.packed_items()])
            } else {
                self.special(input)
            };
            wanted.extend((0..count.into()).map(|at| first.offset(at)).zip(dwords));
        }
        wanted
    }

    fn packed_items(&mut self) -> Dword {
        let mut ids = (0..).zip(self.received.items.clone());
        let first = ids.next().map_or(Dword::Undefined, |(_, id)| id);
        ids.fold(first, |packed, (axis, id)| self.v(Isa::VLshlOrB32, &[id, Dword::Constant(ITEM_BITS * axis), packed]))
    }

    pub fn call(&mut self, value: Value) -> Result<()> {
        let (args, types) = (self.body.args(value), self.cx.types());
        let signature = &self.cx.module.signatures[SignatureId::from_u32(self.body[value].imm)];
        let callee = self.body.as_global(args[0]).map(|global| resolve(self.cx.module, global).0);
        let function = callee.and_then(|callee| self.cx.module.function(callee));
        ensure!(!function.is_some_and(Function::is_kernel), "a kernel cannot be called");
        let (homes, dwords) = (Homes::new(types, signature, self.machine.cpu), self.gather(&args[1..]));
        let needed = callee
            .filter(|_| function.is_some())
            .map_or(self.interface.facts, |callee| &self.interface.survey[callee])
            .inputs;
        let mut wanted = self.inputs_for(needed);
        let result = homes
            .returns_in_memory
            .then(|| self.reserve(types.size(signature.result.ty), types.align(signature.result.ty)));
        if let Some(object) = result {
            wanted.push((Operand::vgpr(0), self.object_address(object)));
        }
        for (&home, dword) in homes.params.iter().flatten().zip(dwords) {
            match home {
                Home::Register(register) => wanted.push((register, dword)),
                Home::Stack(offset) => {
                    let address = self.stack_address(Some(STACK_POINTER), offset);
                    self.store_bytes(&address, &[dword], None, Flags::ORDERS_MEMORY);
                }
            }
        }

        let (mut operands, mut results, mut address) = (Runs::default(), Runs::default(), self.get(args[0]));
        address.resize(2, super::values::ZERO);
        let (address, arguments) = (self.all_in_scalar(&address), self.pin(&wanted));
        let address: Dwords = address
            .into_iter()
            .map(|dword| if arguments.dwords.contains(&dword) { self.copy_of(dword) } else { dword })
            .collect();
        operands.add(Place::Anywhere { early_clobber: false }, &address);
        operands.constraints.extend(arguments.constraints);
        operands.dwords.extend(arguments.dwords);
        let count = if homes.returns_in_memory { 0 } else { self.result_dwords(value) };
        let mut returned: Dwords =
            (0..count).map(|at| self.arriving(&mut results, Operand::vgpr(at as u8), 1)[0]).collect();
        self.push_pinned(PinnedKind::Call { callee }, results, operands, caller_saved(self.machine));

        if let Some(object) = result {
            let start = self.object_address(object);
            for (offset, bytes) in abi::param_chunks(types, &signature.result).into_iter().flat_map(dwords_of) {
                let address = self.private_address_of(start, offset, true);
                returned.extend(self.load_bytes(&address, bytes, false, Flags::empty()));
            }
        }
        self.define_results(value, &returned);
        Ok(())
    }

    /// The function's one `Return`, or an `Unreachable` if it never returns.
    pub fn finish(&mut self, terminator: Value) -> Result<()> {
        if self.interface.kernel.is_some() || self.body.op(terminator) != Op::Return {
            self.control(Isa::SEndpgm, 0, Flags::ORDERS_MEMORY);
            return Ok(());
        }
        let (args, mut wanted) = (self.body.args(terminator), Vec::new());
        wanted.extend((0..).map(|at| RETURN_ADDRESS.offset(at)).zip(self.received.return_address.clone()));
        if let [start] = self.received.result_address[..] {
            for (&arg, chunk) in args.iter().zip(abi::param_chunks(self.cx.types(), &self.cx.function.signature.result))
            {
                for (dword, (offset, bytes)) in self.get(arg).into_iter().zip(dwords_of(chunk)) {
                    let address = self.private_address_of(start, offset, true);
                    self.store_bytes(&address, &[dword], (bytes < 4).then_some((arg, bytes)), Flags::empty());
                }
            }
        } else {
            wanted.extend((0..=u8::MAX).map(Operand::vgpr).zip(self.gather(args)));
        }
        let operands = self.pin(&wanted);
        self.push_pinned(PinnedKind::Return, Runs::default(), operands, Vec::new());
        Ok(())
    }

    /// gfx11 ignores `s_trap` in a wave that is being debugged, so it goes on to report the fault itself.
    pub fn trap(&mut self) {
        self.control(Isa::STrap, 2, Flags::ORDERS_MEMORY);
        if self.isa.generation != Generation::Gfx11 {
            return;
        }
        let doorbell = self.ask(GET_DOORBELL, 1);
        let doorbell = self.s(Isa::SAndB32, &[doorbell[0], Dword::Constant(DOORBELL_MASK)]);
        self.set_register(Operand::M0, Isa::SOrB32, &[doorbell, Dword::Constant(WAVE_ABORTED)]);
        self.control(Isa::SSendmsg, INTERRUPT, Flags::ORDERS_MEMORY);
        self.control(Isa::SSethalt, HALT_FATALLY, Flags::ORDERS_MEMORY);
    }
}

/// The offset and the size of each dword of a chunk.
fn dwords_of(chunk: Chunk) -> impl Iterator<Item = (i64, usize)> {
    (0..chunk.bytes).step_by(4).map(move |at| ((chunk.offset + at) as i64, chunk.bytes.min(4) as usize))
}
