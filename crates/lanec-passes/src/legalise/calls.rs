//! Values that cross a function's edge: parameters, results, calls, and the operands of intrinsics and assembly.

use lanec_ir::*;
use smallvec::SmallVec;

use super::memory::{load_chunks, store_chunks};
use super::number::{Fill, Number};
use super::values::Image;
use super::{Legaliser, Pieces};
use crate::abi::{self, Passing, Word, for_each_member};
use crate::builder::{Field, Piece, Values};

const GENERIC: Type = Type::pointer(AddressSpace::GENERIC);

impl Legaliser<'_> {
    /// A pointer stays a `Param`, since its attributes describe memory. Anything else is loaded like other data.
    pub fn receive_param(&mut self, position: usize) -> Pieces {
        let b = &mut self.sweep.b;
        let param = &b.cx.function.signature.params[position];
        let (ty, align) = match abi::passing(self.types, param) {
            None => return Pieces::new(),
            Some(Passing::Scalar(ty)) if ty.is_pointer() => {
                let pointer = b.leaf(Op::Param, ty, position as u64);
                return Pieces::from_slice(&[self.as_argument(pointer).into()]);
            }
            _ if b.cx.target.passes_in_registers() && !b.cx.function.is_kernel() => {
                return self.receive_words(position);
            }
            Some(Passing::Scalar(ty)) if ty.is_int() => {
                let size = self.types.size(param.ty);
                (Type::int(8 * size as u32), Align::at_least(size))
            }
            Some(Passing::Scalar(ty)) => (ty, self.types.align(ty)),
            Some(Passing::Bytes { align, .. }) => (param.ty, align),
        };
        let address = b.leaf(Op::ParamAddress, Type::pointer(AddressSpace::PARAM), position as u64);
        self.load(address, ty, Access::aligned(align))
    }

    fn receive_words(&mut self, position: usize) -> Pieces {
        let b = &mut self.sweep.b;
        let (param, access) =
            (&b.cx.function.signature.params[position], Access::aligned(Align::at_least(4)).with_invariant(true));
        let (address, mut image, mut offset) =
            (b.leaf(Op::ParamAddress, Type::pointer(AddressSpace::PARAM), position as u64), Image::new(), 0);
        for word in abi::words(self.types, param) {
            let place = b.offset(address, offset);
            let loaded = b.emit_results(Inst::new(Op::Load, Type::VOID).with_access(access), &[place], &[word.ty]);
            image.push(Field::new(word.start, word.bits, loaded[0]));
            offset += 4 * i64::from(word.bits.div_ceil(32));
        }
        self.read_image(param.ty, &image)
    }

    /// Notes, by a cast there and back, that a generic pointer from the host is global.
    pub fn as_argument(&mut self, value: Value) -> Value {
        let b = &mut self.sweep.b;
        if b.ty(value) != GENERIC || !b.cx.function.is_kernel() || !b.cx.target.kernel_pointers_are_global() {
            return value;
        }
        let global = b.cast_space(AddressSpace::GLOBAL, value);
        b.cast_space(AddressSpace::GENERIC, global)
    }

    /// The values in which an argument or a result travels.
    fn carriers(&self, param: &Param, is_result: bool) -> Vec<Word> {
        if self.sweep.b.cx.target.passes_in_registers() && !(is_result && abi::returns_in_memory(self.types, param)) {
            return abi::words(self.types, param);
        }
        let word = |chunk: &abi::Chunk| Word { start: 8 * chunk.offset, bits: 8 * chunk.bytes as u32, ty: chunk.ty };
        abi::param_chunks(self.types, param).iter().map(word).collect()
    }

    /// Cuts an argument or a result into its [`carriers`](Self::carriers).
    pub fn send(&mut self, param: &Param, pieces: &[Piece], is_result: bool) -> Values {
        let words = self.carriers(param, is_result);
        let image = match abi::passing(self.types, param) {
            None => return Values::new(),
            Some(Passing::Scalar(ty)) if ty.is_int() => {
                let fill = match param.flags {
                    flags if flags.contains(ParamFlags::SIGN_EXTEND) => Fill::Sign,
                    flags if flags.contains(ParamFlags::ZERO_EXTEND) || param.ty == Type::I1 => Fill::Zero,
                    _ => Fill::Any,
                };
                let b = &mut self.sweep.b;
                return Number::from_pieces(b, param.ty, pieces).resize(b, ty.element_bits(), fill).limbs;
            }
            Some(Passing::Bytes { size, .. }) if param.is_by_value() => self.copy_of(param, pieces[0], size),
            Some(_) => self.image(param.ty, pieces, true),
        };
        words.iter().map(|word| self.sweep.b.window_as(&image, word.start, word.bits, word.ty)).collect()
    }

    /// The bytes behind a `byval` argument.
    fn copy_of(&mut self, param: &Param, pointer: Piece, size: u64) -> Image {
        let b = &mut self.sweep.b;
        let pointer = b.register(pointer, param.ty);
        let align = param.align.unwrap_or(Align::ONE).max(b.alignment(pointer));
        load_chunks(b, pointer, Access::aligned(align), &abi::byte_chunks(size, align))
    }

    pub fn call(&mut self, old: Value) -> Pieces {
        let (inst, args) = (self.old[old], self.old.args(old));
        let signature = &self.sweep.b.cx.module.signatures[SignatureId::from_u32(inst.imm)];
        let fixed = signature.fixed_params.map_or(signature.params.len(), |count| count as usize);
        let mut registers = Values::from_slice(&[self.register(args[0])]);
        for (param, &arg) in signature.params[..fixed].iter().zip(&args[1..]) {
            let pieces = self.pieces(arg);
            registers.extend(self.send(param, &pieces, false));
        }
        if signature.fixed_params.is_some() {
            registers.push(self.spill_further_arguments(&signature.params[fixed..], &args[1 + fixed..]));
        }
        let words = self.carriers(&signature.result, true);
        let types: SmallVec<[Type; 4]> = words.iter().map(|word| word.ty).collect();
        let results = self.sweep.b.emit_results(inst.with_flags(Flags::empty()), &registers, &types);
        let image: Image =
            words.iter().zip(results).map(|(word, value)| Field::new(word.start, word.bits, value)).collect();
        self.read_image(inst.ty, &image)
    }

    /// The alignment of one of a variadic call's further arguments. With registers, each takes whole dwords.
    fn slot_align(&self, ty: Type) -> Align {
        if self.sweep.b.cx.target.passes_in_registers() { Align::at_least(4) } else { self.types.align(ty) }
    }

    /// Lays a variadic call's further arguments out like the fields of a struct, and gives its address.
    fn spill_further_arguments(&mut self, params: &[Param], args: &[Value]) -> Value {
        let (mut size, mut align, mut offsets) = (0, Align::at_least(8), Vec::new());
        for ty in params.iter().map(|param| if param.is_by_value() { param.pointee } else { param.ty }) {
            offsets.push(self.slot_align(ty).round_up(size));
            (size, align) = (offsets[offsets.len() - 1] + self.types.size(ty), align.max(self.slot_align(ty)));
        }
        if size == 0 {
            return self.sweep.b.constant(GENERIC, 0);
        }
        let buffer = self.sweep.b.stack_slot(size, align);
        for ((param, &arg), offset) in params.iter().zip(args).zip(offsets) {
            let (pieces, access) = (self.pieces(arg), Access::aligned(align).at_offset(offset));
            let slot = self.sweep.b.offset(buffer, offset as i64);
            if param.is_by_value() {
                let size = self.types.size(param.pointee);
                let image = self.copy_of(param, pieces[0], size);
                store_chunks(&mut self.sweep.b, slot, access, &abi::byte_chunks(size, access.align()), &image);
            } else {
                self.store(slot, param.ty, &pieces, access);
            }
        }
        self.sweep.b.cast_space(AddressSpace::GENERIC, buffer)
    }

    /// `VaStart` or `VaArg`. A `va_list` points to the next argument.
    pub fn variadic(&mut self, old: Value) -> Pieces {
        let (inst, list) = (self.old[old], self.register(self.old.arg(old, 0)));
        let access = Access::aligned(self.types.align(GENERIC));
        if inst.op == Op::VaStart {
            let position = self.sweep.b.cx.function.signature.params.len();
            let hidden = self.sweep.b.leaf(Op::ParamAddress, Type::pointer(AddressSpace::PARAM), position as u64);
            let first = self.load(hidden, GENERIC, access);
            self.store(list, GENERIC, &first, access);
            return Pieces::new();
        }
        let (cursor, align, b) = (self.load(list, GENERIC, access)[0], self.slot_align(inst.ty), &mut self.sweep.b);
        let (cursor, address) = (b.register(cursor, GENERIC), b.register(cursor, Type::I32));
        let negated = b.negate(address);
        let padding = b.with_constant(Op::And, negated, align.bytes() - 1);
        let argument = b.advance(cursor, padding);
        let next = b.offset(argument, self.types.size(inst.ty) as i64);
        self.store(list, GENERIC, &[next.into()], access);
        self.load(argument, inst.ty, Access::aligned(align))
    }

    /// The one register in which an intrinsic or assembly takes a value that legal IR would hold otherwise: an
    /// integer of up to 16 bits, or a short vector.
    fn whole_register(&self, op: Op, ty: Type) -> Option<Type> {
        let longest = if op == Op::InlineAsm { 64 } else { 32 };
        match self.types.bits(ty) {
            1 => None,
            32 if ty.is_float() && ty.is_vector() && ty.lanes() == 2 => Some(ty),
            bits if ty.is_vector() && ty.lanes() > 1 && bits <= longest => {
                Some(Type::int(bits.next_power_of_two().max(16)))
            }
            ..=16 if ty.is_int() => Some(Type::I16),
            _ => None,
        }
    }

    /// An instruction that the back end understands as it is, with its operands and results flattened.
    pub fn opaque(&mut self, old: Value) -> Pieces {
        let (inst, types) = (self.old[old], self.types);
        let mut args = Values::new();
        for &arg in self.old.args(old) {
            let (pieces, mut next) = (self.pieces(arg), 0);
            for_each_member(types, self.old.ty(arg), 0, &mut |member, _| {
                let own = &pieces[next..][..self.piece_count(member) as usize];
                next += own.len();
                match self.whole_register(inst.op, member) {
                    Some(ty) => args.push(self.sweep.b.pack_lanes(own, types.element_bits(member), ty)),
                    None => args.extend(self.fill_registers(member, own)),
                }
            });
        }
        let (mut result_types, mut members) = (SmallVec::<[Type; 8]>::new(), SmallVec::<[(Type, usize); 8]>::new());
        if inst.ty != Type::VOID {
            for_each_member(types, inst.ty, 0, &mut |member, _| {
                match self.whole_register(inst.op, member) {
                    Some(ty) => result_types.push(ty),
                    None => self.register_types(member, &mut result_types),
                }
                members.push((member, result_types.len()));
            });
        }
        let data =
            self.old.args(old).first().filter(|_| inst.ty == Type::VOID).map_or(inst.ty, |&arg| self.old.ty(arg));
        let flags = if data.element() == Type::I8 && data.lanes() == 1 { Flags::ON_ONE_BYTE } else { Flags::empty() };
        let results = self.sweep.b.emit_results(inst.with_flags(flags), &args, &result_types);
        let (mut pieces, mut start) = (Pieces::new(), 0);
        for (member, end) in members {
            let own = &results[std::mem::replace(&mut start, end)..end];
            pieces.extend(match self.whole_register(inst.op, member) {
                Some(_) => self.read_image(member, &[Field::new(0, types.bits(member), own[0])]),
                None => self.in_registers(member, own),
            });
        }
        pieces
    }
}
