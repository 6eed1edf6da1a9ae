//! Inline assembly: puts its operands where its constraints want them.

use lanec_amd_isa::Operand;
use lanec_ir::*;
use lanec_passes::Context;

use super::abi::Runs;
use super::values::{Dword, Dwords, ZERO};
use super::{Selector, Spread};
use crate::assembly::{Constraints, Demand};
use crate::mir::{Bank, PinnedKind, Place};

/// The most dwords that one operand can have, and that all can have together.
const WIDEST_OPERAND: usize = 32;
const MOST_DWORDS: usize = 255;

/// What is in SGPRs is uniform, unless it is a lane mask.
pub(super) fn spread(cx: Context, body: &Body, value: Value) -> Spread {
    let mut results = cx.module.asms[AsmId::from_u32(body[value].imm)]
        .constraints
        .split(',')
        .filter_map(|text| text.strip_prefix('='));
    let is_mask =
        body.ty(value) == Type::I1 || (0..body.ty(value).tuple_len()).any(|at| body.ty(value.result(at)) == Type::I1);
    if !is_mask && results.all(|text| text.trim_start_matches(['&', '{']).starts_with(['s', 'r'])) {
        Spread::Uniform
    } else {
        Spread::Divergent
    }
}

fn bank(demand: Demand) -> Bank {
    match demand {
        Demand::Scalar => Bank::Scalar,
        Demand::Registers(first, _) if !first.is_vector() => Bank::Scalar,
        _ => Bank::Vector,
    }
}

/// AGPRs are handed out from the bottom, clear of any that the assembly names. Allocation moves values there and back.
struct Accumulators(u16);

impl Accumulators {
    fn place(&mut self, demand: Demand, dwords: usize, early_clobber: bool) -> Result<Place> {
        Ok(match demand {
            Demand::Registers(first, count) => {
                ensure!(
                    dwords <= count.into() || count == 1,
                    "a value of {dwords} dwords does not fit the {count} registers that are named"
                );
                Place::At(first)
            }
            Demand::Accumulator => {
                let first = self.0.next_multiple_of(2);
                self.0 = first + dwords as u16;
                ensure!(self.0 <= 256, "the assembly needs {} AGPRs, but there are only 256", self.0);
                Place::At(Operand::agpr(first as u8))
            }
            Demand::Tied(result) => Place::Tied(result),
            _ => Place::Anywhere { early_clobber },
        })
    }
}

impl Selector<'_> {
    /// How many registers of a bank hold a value.
    fn width_in(&self, bank: Bank, ty: Type) -> Result<usize> {
        let dwords = if ty == Type::I1 && bank == Bank::Scalar {
            self.mask_dwords()
        } else {
            self.cx.types().store_size(ty).div_ceil(4) as usize
        };
        ensure!(
            (1..=WIDEST_OPERAND).contains(&dwords) && !ty.is_aggregate(),
            "no register of inline assembly can hold `{}`",
            self.cx.types().display(ty)
        );
        Ok(dwords)
    }

    pub fn inline_assembly(&mut self, value: Value) -> Result<()> {
        let id = AsmId::from_u32(self.body[value].imm);
        let (constraints, shape) = (
            Constraints::parse(&self.cx.module.asms[id].constraints, self.isa)?,
            &self.interface.survey.shapes[id.index()],
        );
        ensure!(
            shape.len() == constraints.results.len() + constraints.operands.len(),
            "the assembly needs one constraint for each result and each operand"
        );
        let demands = constraints.results.iter().map(|result| result.0).chain(constraints.operands.iter().copied());
        let named =
            demands.filter_map(
                |demand| if let Demand::Registers(first, count) = demand { Some((first, count)) } else { None },
            );
        let named = named.chain(constraints.clobbers.iter().copied()).filter(|run| run.0.is_agpr());
        let mut accumulators =
            Accumulators(named.map(|(first, count)| u16::from(first.number()) + count).max().unwrap_or(0));

        let (mut results, mut defined) = (Runs::default(), Vec::new());
        for (&(demand, early_clobber), &ty) in constraints.results.iter().zip(shape) {
            let width = self.width_in(bank(demand), ty)?;
            let temps = self.temps(bank(demand), width);
            results.add(accumulators.place(demand, width, early_clobber)?, &temps);
            defined.push((temps, ty));
        }
        let (mut operands, mut args) = (Runs::default(), self.body.args(value).iter());
        for (&demand, &ty) in constraints.operands.iter().zip(&shape[defined.len()..]) {
            if demand == Demand::Immediate {
                let constant =
                    args.next().and_then(|&arg| self.body.as_constant(arg)).filter(|_| self.cx.types().bits(ty) <= 64);
                let bits =
                    constant.ok_or_else(|| Error::new("an immediate operand of the assembly is not a constant"))?;
                operands.add(
                    Place::Immediate(if ty == Type::I1 {
                        bits as i64
                    } else {
                        sign_extend(bits, self.cx.types().bits(ty))
                    }),
                    &[],
                );
                continue;
            }
            let (bank, width) = match demand {
                Demand::Tied(result) => {
                    let result = constraints.results.get(usize::from(result)).zip(defined.get(usize::from(result)));
                    result
                        .map(|(demand, own)| (bank(demand.0), own.0.len()))
                        .ok_or_else(|| Error::new("an operand is tied to a result that the assembly does not have"))?
                }
                _ => (bank(demand), self.width_in(bank(demand), ty)?),
            };
            let mut dwords = Dwords::new();
            while dwords.len() < self.width_in(bank, ty)?
                && let Some(&arg) = args.next()
            {
                dwords.extend(self.get(arg));
            }
            if ty == Type::I1 && bank == Bank::Vector {
                dwords = Dwords::from_slice(&[self.one_where(&dwords)]);
            }
            dwords.resize(width, ZERO);
            let dwords = if bank == Bank::Scalar { self.all_in_scalar(&dwords) } else { self.all_in_vector(&dwords) };
            let own = |dword| {
                if dword != Dword::Undefined && operands.dwords.contains(&dword) || matches!(dword, Dword::Fixed(_)) {
                    self.copy_of(dword)
                } else {
                    dword
                }
            };
            let dwords: Dwords = dwords.into_iter().map(own).collect();
            operands.add(accumulators.place(demand, width, false)?, &dwords);
        }
        let total = results.dwords.len() + operands.dwords.len();
        ensure!(
            total <= MOST_DWORDS,
            "the assembly's operands take {total} registers, but only {MOST_DWORDS} are supported"
        );
        self.push_pinned(PinnedKind::InlineAsm(id), results, operands, constraints.clobbers);

        let mut legal = self.results(value);
        for (mut dwords, ty) in defined {
            if ty == Type::I1 && self.is_vector(dwords[0]) {
                let bit = self.extract_bits(dwords[0], 0, 1, false);
                dwords = self.mask_of_nonzero(bit);
            }
            while !dwords.is_empty()
                && let Some(result) = legal.next()
            {
                let count = self.dword_count(self.body.ty(result));
                dwords.resize(dwords.len().max(count), Dword::Undefined);
                self.define(result, &dwords.drain(..count).collect::<Dwords>());
            }
        }
        Ok(())
    }
}
