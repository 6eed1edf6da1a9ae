//! Rewrites a body, in one sweep, to the types and operations that the target has.
//!
//! Each value becomes a list of [`Piece`]s, one for each scalar in it and one for each 64 bits of a wide scalar. So
//! inserting, extracting, shuffling, truncating and most bitcasts only rename pieces, and nothing goes through memory.
//! An integer narrower than its register may have anything in the high bits. An operation that minds extends its
//! operand first, which the builder drops wherever known bits show that the high bits are right already.

mod atomics;
mod calls;
mod convert;
mod float;
mod integer;
mod limits;
mod memory;
mod number;
mod scalar;
mod transfer;
mod values;
mod vector;

use lanec_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::memory::{load_chunks, store_chunks};
use self::number::Number;
use self::values::{Span, Usage};
use crate::Context;
use crate::builder::Piece;
use crate::sweep::{Rewrite, Sweep, sweep_field};

type Pieces = SmallVec<[Piece; 4]>;

pub(crate) fn run(cx: Context, body: &Body) -> Result<Body> {
    let mut legaliser = Legaliser {
        sweep: Sweep::new(cx, body),
        old: body,
        types: cx.types(),
        spans: vec![Span::NONE; body.value_count()],
        pool: Vec::with_capacity(body.value_count() * 2),
        usage: Usage::of(body),
        member_starts: FxHashMap::default(),
        sees_stack: !cx.function.is_kernel() || body.values().any(|value| body.op(value) == Op::Alloca),
    };
    legaliser.check_sizes()?;
    legaliser.run()
}

struct Legaliser<'a> {
    sweep: Sweep<'a>,
    old: &'a Body,
    types: &'a Types,
    /// Where the pieces of each old value lie in `pool`.
    spans: Vec<Span>,
    pool: Vec<Piece>,
    usage: Vec<Usage>,
    /// For each struct, how many pieces come before each field, and how many there are in all.
    member_starts: FxHashMap<Type, Box<[u64]>>,
    /// Whether a generic pointer may point into the stack.
    sees_stack: bool,
}

impl<'a> Rewrite<'a> for Legaliser<'a> {
    sweep_field!('a);

    fn begin(&mut self) {
        self.receive_leaves();
    }

    fn instruction(&mut self, old: Value) -> Result<()> {
        use Op::*;
        let (inst, args) = (self.old[old], self.old.args(old));
        let pieces = match inst.op {
            ExtractValue | InsertValue | ExtractElement | InsertElement => {
                self.access_member(old);
                return Ok(());
            }
            Bitcast => self.bitcast(inst.ty, args[0]),
            Select => self.select(old),
            Freeze => self.freeze(args[0]),
            Build => args.iter().flat_map(|&arg| self.pieces(arg)).collect(),
            Shuffle => self.shuffle(old),
            Reduce => self.reduce(old)?,
            Alloca => self.alloca(old),
            Load | Store => self.load_or_store(old)?,
            AtomicRmw | CmpXchg => self.read_modify_write(old)?,
            MemCpy | MemMove | MemSet => self.transfer(old),
            MaskedLoad | ExpandLoad | Gather | MaskedStore | CompressStore | Scatter => self.masked(old)?,
            VaStart | VaArg => self.variadic(old),
            Call => self.call(old),
            Intrinsic | InlineAsm | Fence | Trap | StackSave | StackRestore => self.opaque(old),
            Assume => return Ok(()),
            _ => self.lanewise(old)?,
        };
        self.define(old, &pieces);
        Ok(())
    }

    fn exit(&mut self, terminator: Value, out: &mut Vec<Value>) -> Result<()> {
        match (self.old.op(terminator), self.old.args(terminator)) {
            (Op::Return, &[result]) => {
                let (param, pieces) = (self.sweep.b.cx.function.signature.result, self.pieces(result));
                out.extend(self.send(&param, &pieces, true));
            }
            (Op::Switch, &[tested, ref cases @ ..]) => self.switch(tested, cases, out),
            (_, args) => out.extend(args.iter().map(|&arg| self.register(arg))),
        }
        Ok(())
    }

    fn phi_types(&mut self, phi: Value, out: &mut Vec<Type>) {
        self.register_types(self.old.ty(phi), out);
    }

    fn phi_operands(&mut self, _: Value, operand: Value, out: &mut Vec<Value>) {
        let pieces = self.pieces(operand);
        out.extend(self.fill_registers(self.old.ty(operand), &pieces));
    }

    fn define_phi(&mut self, phi: Value, parts: &[Value]) {
        let pieces = self.in_registers(self.old.ty(phi), parts);
        self.record(phi, &pieces);
    }
}

impl Legaliser<'_> {
    /// A switch on more than 64 bits becomes one on the number of the case that matches.
    fn switch(&mut self, tested: Value, cases: &[Value], out: &mut Vec<Value>) {
        let tested = self.number(tested);
        if tested.limbs.len() == 1 {
            out.push(tested.extended(&mut self.sweep.b, false).limbs[0]);
            return out.extend(cases.iter().map(|&case| self.number(case).limbs[0]));
        }
        out.push(self.sweep.b.i32(0));
        for (position, &case) in (1..).zip(cases) {
            let (case, b): (Number, _) = (self.number(case), &mut self.sweep.b);
            let (matches, position) = (tested.compare(b, IntPredicate::Eq, &case), b.i32(position));
            out[0] = b.select(matches, position, out[0]);
            out.push(position);
        }
    }
}
