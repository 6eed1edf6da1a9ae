//! Blocks and branches.

use lanec_ir::*;

use super::{Printer, emit};
use crate::operand::Operand;
use crate::signature::{Numbered, PARAM};
use crate::target::Requirement;
use crate::text::{List, put};

const JUMP_TABLE: Requirement = Requirement::new(30, 60);
/// Up to this many cases are tested one by one.
const LINEAR_CASES: usize = 3;
/// A table pays from this many cases, if they fill a quarter of it.
const TABLE_CASES: usize = 6;

fn label(number: usize) -> Numbered {
    Numbered("$L", number)
}

impl Printer<'_, '_> {
    pub fn blocks(&mut self) -> Result<()> {
        let (body, is_printed) = (self.body, self.printed_values());
        self.locate(self.cx.function.location);
        for param in body.values().filter(|&value| body.op(value) == Op::Param && is_printed[value.index()]) {
            let register = self.result(param);
            put!(
                &mut self.out,
                "\tld.param",
                register.class.untyped(),
                " ",
                register,
                ", [",
                Numbered(PARAM, body[param].imm as usize),
                "];\n"
            );
        }

        let (plan, forbids_unrolling) = (self.plan_phis(&is_printed), self.loops_kept_rolled());
        let mut deliveries = plan.deliveries.iter().peekable();
        for block in body.blocks() {
            self.block = block;
            if block != Block::ENTRY {
                put!(&mut self.out, label(block.index()), ":\n");
            }
            if forbids_unrolling[block.index()] {
                put!(&mut self.out, "\t.pragma \"nounroll\";\n");
            }
            let (phis, terminator) = (body.phis(block), body.terminator(block));
            for &phi in phis {
                let (own, inbox) = (self.result(phi), self.inbox(&plan, phi));
                self.copy(own, inbox);
            }
            for &value in body[block].insts[phis.len()..]
                .iter()
                .filter(|&&value| is_printed[value.index()] && value != terminator)
            {
                self.instruction(value).map_err(|error| error.at(body.origin(value).offset))?;
            }
            self.locate(body.origin(terminator).location);
            while let Some(delivery) = deliveries.next_if(|delivery| delivery.from == block) {
                let (inbox, source) = (self.inbox(&plan, delivery.phi), self.source(delivery.operand));
                self.copy(inbox, source);
            }
            self.terminator(block, terminator)?;
        }
        Ok(())
    }

    /// The headers of the loops that ask not to be unrolled.
    fn loops_kept_rolled(&self) -> Vec<bool> {
        let mut headers = vec![false; self.body.block_count()];
        for latch in self.body.blocks().filter(|&block| self.body[block].unroll == 1) {
            self.body[latch].successors.iter().filter(|&&to| to <= latch).for_each(|to| headers[to.index()] = true);
        }
        headers
    }

    fn branch_if(&mut self, predicate: Operand, holds: bool, to: usize) {
        put!(&mut self.out, if holds { "\t@" } else { "\t@!" }, predicate, " bra ", label(to), ";\n");
    }

    fn jump(&mut self, to: usize) {
        put!(&mut self.out, "\tbra.uni ", label(to), ";\n");
    }

    fn terminator(&mut self, block: Block, terminator: Value) -> Result<()> {
        let (body, next) = (self.body, Block::new(block.index() + 1));
        let (args, successors) = (body.args(terminator), &body[block].successors);
        match body.op(terminator) {
            Op::Jump if successors[0] == next => {}
            Op::Jump => self.jump(successors[0].index()),
            Op::Branch => {
                let (condition, holds) = (self.register(args[0]), successors[0] != next);
                self.branch_if(condition, holds, successors[usize::from(!holds)].index());
                if !successors.contains(&next) {
                    self.jump(successors[1].index());
                }
            }
            Op::Switch => {
                let tested = self.register(args[0]);
                let mut cases: Vec<(u64, Block)> =
                    args[1..].iter().map(|&case| body.payload(case)).zip(successors[1..].iter().copied()).collect();
                cases.sort_unstable();
                let is_total = body[successors[0]].insts.iter().all(|&value| body.op(value) == Op::Unreachable);
                self.switch(tested, &cases, (!is_total).then_some(successors[0]));
            }
            Op::Return => self.return_values(args),
            // Falling into the next block would give ptxas an edge that is not there.
            _ => put!(&mut self.out, "\texit;\n"),
        }
        Ok(())
    }

    fn compare(&mut self, test: &str, tested: Operand, constant: u64) -> Operand {
        let holds = self.temporary(Type::I1);
        emit!(self, ["setp.", test, tested.class.integer(false)], holds, tested, self.immediate(tested.ty, constant));
        holds
    }

    /// Searches sorted cases. Without a `default`, one of them is sure to match.
    fn switch(&mut self, tested: Operand, cases: &[(u64, Block)], default: Option<Block>) {
        let (first, last) = (cases[0], cases[cases.len() - 1]);
        let otherwise = default.unwrap_or(last.1).index();
        if cases.len() <= LINEAR_CASES {
            for &(case, to) in &cases[..cases.len() - usize::from(default.is_none())] {
                let matches = self.compare("eq", tested, case);
                self.branch_if(matches, true, to.index());
            }
            return self.jump(otherwise);
        }
        let (own, span) = (self.labels, last.0 - first.0);
        self.labels += 1;
        // A table is not worth a later PTX version than the rest of the code needs.
        let has_tables = self.shared.features.has(JUMP_TABLE) && self.shared.features.version().number() >= 60;
        if cases.len() < TABLE_CASES || span / 4 >= cases.len() as u64 || !has_tables {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let is_upper = self.compare("ge", tested, upper[0].0);
            self.branch_if(is_upper, true, own);
            self.switch(tested, lower, default);
            put!(&mut self.out, label(own), ":\n");
            return self.switch(tested, upper, default);
        }
        let (distance, index) = (self.temporary(tested.ty), self.temporary(Type::I32));
        emit!(self, ["sub", tested.class.integer(false)], distance, tested, self.immediate(tested.ty, first.0));
        if default.is_some() {
            let is_outside = self.compare("gt", distance, span);
            self.branch_if(is_outside, true, otherwise);
        }
        let mut table = vec![label(otherwise); span as usize + 1];
        cases.iter().for_each(|&(case, to)| table[(case - first.0) as usize] = label(to.index()));
        emit!(self, ["cvt.u32", tested.class.integer(false)], index, distance);
        put!(
            &mut self.out,
            label(own),
            ": .branchtargets ",
            List(&table),
            ";\n\tbrx.idx ",
            index,
            ", ",
            label(own),
            ";\n"
        );
    }
}
