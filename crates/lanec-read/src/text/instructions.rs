//! Instructions, and the constant expressions that are spelled like them.

use lanec_ir::*;
use smallvec::SmallVec;

use super::Parser;
use crate::build::{Values, with_scope};

/// The first word of an instruction, by how the rest is spelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opcode {
    Binary(Op),
    Cast(Op),
    /// `tail` and its kin, which come before `call`.
    Tail,
    /// Exceptions and computed jumps.
    Unsupported,
    Other(Op),
}

impl Opcode {
    #[inline]
    pub fn of(word: &[u8]) -> Option<Self> {
        use Opcode::*;
        Some(match word {
            b"add" => Binary(Op::Add),
            b"sub" => Binary(Op::Sub),
            b"mul" => Binary(Op::Mul),
            b"udiv" => Binary(Op::UDiv),
            b"sdiv" => Binary(Op::SDiv),
            b"urem" => Binary(Op::URem),
            b"srem" => Binary(Op::SRem),
            b"shl" => Binary(Op::Shl),
            b"lshr" => Binary(Op::LShr),
            b"ashr" => Binary(Op::AShr),
            b"and" => Binary(Op::And),
            b"or" => Binary(Op::Or),
            b"xor" => Binary(Op::Xor),
            b"fadd" => Binary(Op::FAdd),
            b"fsub" => Binary(Op::FSub),
            b"fmul" => Binary(Op::FMul),
            b"fdiv" => Binary(Op::FDiv),
            b"frem" => Binary(Op::FRem),
            b"trunc" => Cast(Op::Trunc),
            b"zext" => Cast(Op::ZExt),
            b"sext" => Cast(Op::SExt),
            b"fptrunc" => Cast(Op::FpTrunc),
            b"fpext" => Cast(Op::FpExt),
            b"fptosi" => Cast(Op::FpToSi),
            b"fptoui" => Cast(Op::FpToUi),
            b"sitofp" => Cast(Op::SiToFp),
            b"uitofp" => Cast(Op::UiToFp),
            b"ptrtoint" | b"ptrtoaddr" => Cast(Op::PtrToInt),
            b"inttoptr" => Cast(Op::IntToPtr),
            b"addrspacecast" => Cast(Op::AddrSpaceCast),
            b"bitcast" => Cast(Op::Bitcast),
            b"fneg" => Other(Op::FNeg),
            b"freeze" => Other(Op::Freeze),
            b"icmp" => Other(Op::ICmp),
            b"fcmp" => Other(Op::FCmp),
            b"select" => Other(Op::Select),
            b"getelementptr" => Other(Op::PtrAdd),
            b"extractelement" => Other(Op::ExtractElement),
            b"insertelement" => Other(Op::InsertElement),
            b"shufflevector" => Other(Op::Shuffle),
            b"extractvalue" => Other(Op::ExtractValue),
            b"insertvalue" => Other(Op::InsertValue),
            b"phi" => Other(Op::Phi),
            b"alloca" => Other(Op::Alloca),
            b"load" => Other(Op::Load),
            b"store" => Other(Op::Store),
            b"atomicrmw" => Other(Op::AtomicRmw),
            b"cmpxchg" => Other(Op::CmpXchg),
            b"fence" => Other(Op::Fence),
            b"va_arg" => Other(Op::VaArg),
            b"call" => Other(Op::Call),
            b"tail" | b"musttail" | b"notail" => Tail,
            b"br" => Other(Op::Branch),
            b"switch" => Other(Op::Switch),
            b"ret" => Other(Op::Return),
            b"unreachable" => Other(Op::Unreachable),
            b"invoke" | b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad"
            | b"cleanupret" | b"indirectbr" | b"callbr" => Unsupported,
            _ => return None,
        })
    }
}

impl Parser<'_> {
    /// Reads an instruction up to its metadata. [`Value::NONE`] is one that came to nothing.
    #[inline]
    pub(super) fn instruction(&mut self) -> Result<Value> {
        let word = self.text.peek_word();
        let Some(opcode) = Opcode::of(word) else { return Err(self.not_an_instruction()) };
        self.text.advance(word.len());
        match opcode {
            Opcode::Tail => self.text.expect_word("call").and_then(|()| self.call()),
            Opcode::Unsupported => bail!("`{}` is not supported on a GPU", word.escape_ascii()),
            Opcode::Other(Op::Call) => self.call(),
            Opcode::Other(Op::Phi) => self.phi(),
            Opcode::Other(Op::Alloca) => self.alloca(),
            Opcode::Other(op @ (Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::Fence)) => {
                self.memory_access(op)
            }
            Opcode::Other(op) if op.is_terminator() => self.terminator(op),
            _ => self.expression(opcode),
        }
    }

    #[cold]
    fn not_an_instruction(&self) -> Error {
        let mut ahead = self.text;
        if ahead.peek() == b'}' || ahead.key(0).is_ok() && ahead.peek() == b':' {
            return self.text.error("the block before this does not end in a terminator");
        }
        self.text.expected("an instruction")
    }

    /// Reads what follows the opcode of an instruction without effects. In a constant the operands are in
    /// parentheses, and each has its type.
    #[inline]
    pub(super) fn expression(&mut self, opcode: Opcode) -> Result<Value> {
        let (Opcode::Binary(op) | Opcode::Cast(op) | Opcode::Other(op)) = opcode else {
            bail!("this is not a constant")
        };
        let flags = self.flags();
        let imm = match op {
            Op::ICmp => self.text.keyword("a comparison", IntPredicate::from_name)? as u32,
            Op::FCmp => self.text.keyword("a comparison", FloatPredicate::from_name)? as u32,
            _ => 0,
        };
        let is_constant = self.builder.in_constant;
        if is_constant {
            self.skip_in_range()?;
            self.text.expect(b'(')?;
        }
        let value = match op {
            Op::PtrAdd => self.element_address(flags)?,
            _ => self.operands(opcode, Inst::new(op, Type::VOID).with_flags(flags).with_imm(imm))?,
        };
        if is_constant {
            self.text.expect(b')')?;
        }
        Ok(value)
    }

    #[inline]
    fn operands(&mut self, opcode: Opcode, inst: Inst) -> Result<Value> {
        let ty = self.ty()?;
        let first = self.value(ty)?;
        Ok(match (opcode, inst.op) {
            (Opcode::Binary(_), _) | (_, Op::ICmp | Op::FCmp) => {
                self.text.expect(b',')?;
                let second = if self.builder.in_constant { self.typed_value()? } else { self.value(ty)? };
                let ty = if let Opcode::Binary(_) = opcode { ty } else { ty.with_element(Type::I1) };
                self.builder.push(inst.with_type(ty), &[first, second])
            }
            (Opcode::Cast(_), _) => {
                self.text.expect_word("to")?;
                let to = self.ty()?;
                self.builder.cast(inst.with_type(to), first)
            }
            (_, Op::FNeg | Op::Freeze) => self.builder.push(inst.with_type(ty), &[first]),
            (_, Op::ExtractElement) => {
                let index = self.next_typed_value()?;
                self.builder.push(inst.with_type(ty.element()), &[first, index])
            }
            (_, Op::InsertElement | Op::Select | Op::Shuffle) => {
                let (second, third) = (self.next_typed_value()?, self.next_typed_value()?);
                match inst.op {
                    Op::Shuffle => self.builder.shuffle(first, second, third)?,
                    Op::Select => self.builder.push(inst.with_type(self.builder.ty(second)), &[first, second, third]),
                    _ => self.builder.push(inst.with_type(ty), &[first, second, third]),
                }
            }
            (_, Op::ExtractValue) => self.path().and_then(|path| self.builder.extract_value(first, &path))?,
            (_, Op::InsertValue) => {
                let (member, path) = (self.next_typed_value()?, self.path()?);
                self.builder.insert_value(first, member, &path)?
            }
            (_, Op::VaArg) if !self.builder.in_constant => {
                self.text.expect(b',')?;
                let ty = self.ty()?;
                self.builder.emit(Op::VaArg, ty, &[first])
            }
            _ => bail!("this is not a constant"),
        })
    }

    /// Any of the words that promise or permit something.
    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        // Most instructions have none, and go on with one of the commonest types.
        while !matches!(self.text.rest(), [b'i', b'0'..=b'9', ..] | [b'f', b'l', ..] | [b'<' | b'p', ..]) {
            let word = self.text.peek_word();
            flags |= match word {
                b"nuw" => Flags::NO_UNSIGNED_WRAP,
                b"nsw" | b"nusw" => Flags::NO_SIGNED_WRAP,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" | b"samesign" => Flags::NON_NEGATIVE,
                b"inbounds" => Flags::IN_BOUNDS | Flags::NO_SIGNED_WRAP,
                b"contract" => Flags::CONTRACT,
                b"fast" => Flags::FAST,
                b"nnan" => Flags::NO_NANS,
                b"ninf" => Flags::NO_INFS,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                b"arcp" => Flags::RECIPROCAL,
                b"afn" => Flags::APPROXIMATE,
                b"reassoc" => Flags::REASSOCIATE,
                _ => break,
            };
            self.text.advance(word.len());
        }
        flags
    }

    /// Steps over a comma, unless metadata follows it.
    #[inline]
    fn has_more_operands(&mut self) -> bool {
        let mut ahead = self.text;
        let has_more = ahead.eat(b',') && ahead.peek() != b'!';
        if has_more {
            self.text = ahead;
        }
        has_more
    }

    fn path(&mut self) -> Result<SmallVec<[u32; 4]>> {
        let mut path = SmallVec::new();
        while self.has_more_operands() {
            path.push(self.text.number()?);
        }
        if path.is_empty() { Err(self.text.expected("an index")) } else { Ok(path) }
    }

    fn skip_in_range(&mut self) -> Result<()> {
        if self.text.eat_word("inrange") { self.skip_arguments() } else { Ok(()) }
    }

    fn element_address(&mut self, flags: Flags) -> Result<Value> {
        let (ty, base, mut indices) = (self.ty()?, self.next_typed_value()?, Values::new());
        while self.has_more_operands() {
            self.skip_in_range()?;
            indices.push(self.typed_value()?);
        }
        self.builder.element_address(ty, base, &indices, flags)
    }

    fn phi(&mut self) -> Result<Value> {
        let (flags, ty) = (self.flags(), self.ty()?);
        let (mut blocks, mut values) = (SmallVec::<[Block; 8]>::new(), Values::new());
        let this = self.builder.origin.offset;
        while if blocks.is_empty() { self.text.peek() == b'[' } else { self.has_more_operands() } {
            self.text.expect(b'[')?;
            let value = self.value(ty)?;
            self.text.expect(b',')?;
            let label = self.label()?;
            self.text.expect(b']')?;
            // A predecessor has an entry for each edge from it.
            match &mut self.locals.phi_entries[label.index()] {
                &mut (phi, position) if phi == this => {
                    let may_be_equal =
                        [value, values[position]].map(|value| self.builder.body.op(value)) == [Op::ConstParts; 2];
                    ensure!(value == values[position] || may_be_equal, "this phi has two values for one predecessor");
                }
                entry => {
                    *entry = (this, values.len());
                    blocks.push(label);
                    values.push(value);
                }
            }
        }
        self.builder.phi(ty, flags, &blocks, &values)
    }

    fn alloca(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        ensure!(ty != Type::VOID, "`alloca` needs a type with a size");
        let (mut count, mut align, mut space) = (None, self.builder.module.types.align(ty), AddressSpace::GENERIC);
        while self.has_more_operands() {
            if self.text.eat_word("align") {
                align = self.alignment()?;
            } else if self.text.is_word("addrspace") {
                space = self.address_space()?;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        Ok(self.builder.alloca(ty, count, align, space))
    }

    fn memory_access(&mut self, op: Op) -> Result<Value> {
        let is_atomic = !matches!(op, Op::Load | Op::Store) || self.text.eat_word("atomic");
        if op == Op::CmpXchg {
            self.text.eat_word("weak");
        }
        let mut access = Access::default().with_volatile(self.text.eat_word("volatile"));
        let mut args = SmallVec::<[Value; 3]>::new();
        let mut data = Type::VOID;
        match op {
            Op::Fence => {}
            Op::Load => {
                data = self.ty()?;
                args.push(self.next_typed_value()?);
            }
            _ => {
                if op == Op::AtomicRmw {
                    access = access.with_rmw_op(self.text.keyword("an atomic operation", RmwOp::from_name)?);
                }
                args.extend([self.typed_value()?, self.next_typed_value()?]);
                match op {
                    Op::Store => args.swap(0, 1),
                    Op::CmpXchg => args.push(self.next_typed_value()?),
                    _ => {}
                }
                data = self.builder.ty(args[1]);
            }
        }
        if is_atomic {
            access = self.synchronisation(access, op)?;
        }
        let align = if self.has_more_operands() {
            self.text.expect_word("align")?;
            self.alignment()?
        } else if is_atomic {
            Align::at_least(self.builder.module.types.store_size(data))
        } else {
            self.builder.module.types.align(data)
        };
        let ty = match op {
            Op::Store => Type::VOID,
            Op::CmpXchg => self.builder.module.types.struct_of(&[data, Type::I1])?,
            _ => data,
        };
        Ok(self.builder.push(Inst::new(op, ty).with_access(access.with_align(align)), &args))
    }

    /// The scope and the orderings of an atomic instruction.
    fn synchronisation(&mut self, mut access: Access, op: Op) -> Result<Access> {
        if self.text.eat_word("syncscope") {
            self.text.expect(b'(')?;
            let (at, name) = (self.text.offset(), self.text.string()?);
            self.text.expect(b')')?;
            access = with_scope(access, &name).map_err(|error| error.at(at))?;
        }
        access = access.with_ordering(self.text.keyword("an atomic ordering", Ordering::from_name)?);
        if op == Op::CmpXchg {
            access = access.with_failure_ordering(self.text.keyword("an atomic ordering", Ordering::from_name)?);
        }
        Ok(access)
    }

    fn successor(&mut self) -> Result<()> {
        self.text.expect_word("label")?;
        let label = self.label()?;
        self.builder.body[self.builder.block].successors.push(label);
        Ok(())
    }

    fn next_successor(&mut self) -> Result<()> {
        self.text.expect(b',').and_then(|()| self.successor())
    }

    fn terminator(&mut self, mut op: Op) -> Result<Value> {
        let mut args = Values::new();
        match op {
            Op::Branch if self.text.is_word("label") => {
                op = Op::Jump;
                self.successor()?;
            }
            Op::Branch => {
                args.push(self.typed_value()?);
                self.next_successor()?;
                self.next_successor()?;
            }
            Op::Switch => {
                args.push(self.typed_value()?);
                self.next_successor()?;
                self.text.expect(b'[')?;
                while !self.text.eat(b']') {
                    args.push(self.typed_value()?);
                    self.next_successor()?;
                }
            }
            Op::Return => match self.ty()? {
                Type::VOID => {}
                ty => args.push(self.value(ty)?),
            },
            _ => {}
        }
        Ok(self.builder.emit(op, Type::VOID, &args))
    }
}
