//! AMD's intrinsics that work across the lanes of a wave.

use lanec_ir::{Type, low_mask, sign_extend};

use super::amd::{approximate, word};
use super::thread::{Context, Site, Step};
use super::value::{Doubt, Scalar, Scalars, decode, encode, format_of, scalar_count};
use crate::amd::cross_lane;
use crate::block::{Offer, Offers, Pause};

/// What every active lane passed to a wave-wide intrinsic: for each scalar, its bits and whether they are in doubt.
struct Wave<'a> {
    offers: &'a Offers,
    /// Where each argument starts among the scalars.
    starts: Vec<usize>,
}

impl Wave<'_> {
    fn offer(site: &Site) -> Offer {
        site.args.iter().flatten().flat_map(|scalar| [scalar.low(), u64::from(scalar.doubt != Doubt::None)]).collect()
    }

    fn active(&self) -> impl Iterator<Item = u32> {
        (0..).zip(self.offers).filter(|(_, offer)| offer.is_some()).map(|(lane, _)| lane)
    }

    fn element(&self, lane: u32, argument: usize, index: usize) -> Option<Scalar> {
        let pair = self.offers.get(lane as usize)?.as_ref()?.get(2 * (self.starts.get(argument)? + index)..)?;
        Some(Scalar::new(*pair.first()?).doubting(if pair[1] == 0 { Doubt::None } else { Doubt::Unknown }))
    }

    fn argument(&self, lane: u32, argument: usize) -> Option<Scalars> {
        (0..self.starts.get(argument + 1)? - self.starts[argument])
            .map(|index| self.element(lane, argument, index))
            .collect()
    }
}

/// An MFMA's dimensions: `blocks` products of a `size × depth` and a `depth × size` matrix, over 64 lanes.
#[derive(Clone, Copy)]
struct MatrixShape {
    size: usize,
    depth: usize,
    blocks: usize,
    /// The results that lie in one lane for consecutive rows: 4, or 1 for doubles.
    run: usize,
}

impl MatrixShape {
    /// The lane, and the element in it, that hold element `k` of a row of A or a column of B.
    fn factor_place(self, block: usize, line: usize, k: usize) -> (usize, usize) {
        let per_lane = self.depth * self.size * self.blocks / 64;
        (line + self.size * (block + self.blocks * (k / per_lane)), k % per_lane)
    }

    /// The block, row and column of a lane's `index`th result.
    fn result_place(self, lane: usize, index: usize) -> (usize, usize, usize) {
        let row = (index / self.run * (64 / self.size) + lane / self.size) * self.run + index % self.run;
        (row / self.size, row % self.size, lane % self.size)
    }
}

impl Context<'_, '_> {
    /// Gives `None` for an intrinsic that is not known.
    pub fn wave_wide(&self, site: &Site, words: &[&str]) -> Option<Step> {
        let Some(offers) = site.offers else {
            return Some(Step::Pause(Pause::Meet(self.converged(), Wave::offer(site))));
        };
        let starts = (0..=site.args.len()).map(|count| site.args[..count].iter().map(Scalars::len).sum()).collect();
        self.across_lanes(site, words, &Wave { offers, starts }).map(Step::Done)
    }

    fn across_lanes(&self, site: &Site, words: &[&str], wave: &Wave) -> Option<Scalars> {
        let (lane, size) = (self.lane(), self.world.wave_size);
        let filled = |scalar| Scalars::from_elem(scalar, scalar_count(&self.world.module.types, site.inst.ty));
        let (zero, unknown) = (|| filled(Scalar::new(0)), || filled(Scalar::UNKNOWN));
        let doubt = |position: usize| site.args.get(position).map_or(Doubt::Unknown, Doubt::of);
        let steered =
            |scalars: Scalars, position| scalars.into_iter().map(|scalar| scalar.doubting(doubt(position))).collect();
        Some(match *words {
            ["ballot", ..] => {
                let votes: Vec<(u32, Scalar)> =
                    wave.active().filter_map(|lane| Some((lane, wave.element(lane, 0, 0)?))).collect();
                let bits: u64 = votes.iter().map(|(lane, vote)| vote.low() << lane).sum();
                filled(
                    Scalar::new(bits & low_mask(site.inst.ty.element_bits()))
                        .doubting(Doubt::of(votes.iter().map(|vote| &vote.1))),
                )
            }
            ["wave", "barrier"] => Scalars::new(),
            ["readfirstlane", ..] => wave.argument(wave.active().next()?, 0)?,
            // An inactive lane's register holds whatever it last did.
            ["readlane", ..] => steered(wave.argument(word(site, 1) % size, 0).unwrap_or_else(unknown), 1),
            ["writelane", ..] => steered(site.args.get(if word(site, 1) % size == lane { 0 } else { 2 })?.clone(), 1),
            ["ds", "bpermute"] => steered(wave.argument(word(site, 0) / 4 % size, 1).unwrap_or_else(zero), 0),
            ["ds", "permute"] => {
                let targets: Vec<(u32, Scalar)> =
                    wave.active().filter_map(|from| Some((from, wave.element(from, 0, 0)?))).collect();
                let sender = targets.iter().rfind(|(_, to)| to.low() as u32 / 4 % size == lane);
                let received = sender.map_or(Some(Scalar::new(0)), |&(from, _)| wave.element(from, 1, 0))?;
                filled(received.doubting(Doubt::of(targets.iter().map(|target| &target.1))))
            }
            ["ds", "swizzle"] => {
                wave.argument(cross_lane::swizzle_source(word(site, 1), lane as usize) as u32, 0).unwrap_or_else(zero)
            }
            [kind @ ("update" | "mov"), "dpp", ..] => {
                let source = usize::from(kind == "update");
                let old = if kind == "update" { site.args.first()?.clone() } else { unknown() };
                let [control, rows, banks, zeroes] = [1, 2, 3, 4].map(|position| word(site, source + position));
                match cross_lane::dpp_source(control, lane as usize).and_then(|from| wave.argument(from as u32, source))
                {
                    _ if rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 0 => old,
                    Some(scalars) => scalars,
                    None if zeroes != 0 => zero(),
                    None => old,
                }
            }
            [kind @ ("permlane16" | "permlanex16"), ..] => {
                let selectors = u64::from(word(site, 3)) << 32 | u64::from(word(site, 2));
                let from = cross_lane::permlane_source(selectors, kind == "permlanex16", lane as usize) as u32;
                match wave.argument(from, 1) {
                    Some(scalars) => scalars,
                    None if word(site, 4) != 0 => unknown(),
                    None if word(site, 5) != 0 => zero(),
                    None => site.args.first()?.clone(),
                }
            }
            ["permlane64", ..] => wave.argument((lane ^ 32) % size, 0).unwrap_or_else(unknown),
            ["mfma" | "wmma", _, shape, ..] => self.matrix_product(site, words, shape, wave)?,
            _ => return None,
        })
    }

    /// Products are summed in double precision and rounded once.
    fn matrix_product(&self, site: &Site, words: &[&str], shape: &str, wave: &Wave) -> Option<Scalars> {
        let (types, is_mfma, result) = (&self.world.module.types, words[0] == "mfma", site.inst.ty);
        let mut sizes = shape.split(|c: char| !c.is_ascii_digit()).map(str::parse::<usize>);
        let (size, depth) = (sizes.next()?.ok().filter(|size| matches!(size, 4 | 16 | 32))?, sizes.nth(1)?.ok()?);
        let named = |text: &str| words[2..].iter().any(|word| word.contains(text));
        let element = match () {
            () if named("bf16") => Type::BF16,
            () if named("f16") => Type::F16,
            () if named("i8") || named("iu8") => Type::I8,
            () if (named("f32") && !named("xf32")) || named("f64") => result.element(),
            () => return None,
        };
        let [a, b, c] = if named("iu8") { [1, 3, 4] } else { [0, 1, 2] };
        let is_modified = (c + 1..site.args.len()).any(|position| word(site, position) != 0);
        let per_lane =
            (types.bits(site.arg_type(a.min(site.args.len().checked_sub(1)?))) / element.element_bits()) as usize;
        let run = if element == Type::F64 { 1 } else { 4 };
        let layout = MatrixShape { size, depth, blocks: result.lanes() as usize * 64 / (size * size), run };
        let fits = if is_mfma {
            per_lane * 64 == depth * size * layout.blocks && per_lane > 0
        } else {
            per_lane == 16 && result.lanes() == 8
        };
        if is_modified || !fits || result.element_bits() < 32 {
            return None;
        }
        let unpack = |argument: usize| {
            let lane = |lane| {
                Some(decode(
                    types,
                    element.vector(per_lane as u32),
                    &encode(types, site.arg_type(argument), &wave.argument(lane, argument)?),
                ))
            };
            (0..self.world.wave_size).map(lane).collect::<Option<Vec<Scalars>>>()
        };
        let (factors, lane) = ([unpack(a)?, unpack(b)?], self.lane() as usize);
        let value = |ty: Type, scalar: &Scalar, is_signed: bool| match format_of(ty) {
            Some(format) => format.to_f64(scalar.low()),
            None if is_signed => sign_extend(scalar.low(), ty.element_bits()) as f64,
            None => scalar.low() as f64,
        };
        let output = |(index, addend): (usize, &Scalar)| {
            let (block, row, column) =
                if is_mfma { layout.result_place(lane, index) } else { (0, 2 * index + lane / 16, lane % 16) };
            let (mut sum, mut size, mut doubt) =
                (value(result.element(), addend, true), 0.0, Doubt::None.join(addend.doubt));
            for k in 0..depth {
                let [x, y] = [(0, row), (1, column)].map(|(side, line)| {
                    let (from, at) = if is_mfma { layout.factor_place(block, line, k) } else { (line, k) };
                    doubt = doubt.join(factors[side][from][at].doubt);
                    value(element, &factors[side][from][at], a == 0 || word(site, 2 * side) != 0)
                });
                sum += x * y;
                size += sum.abs() + (x * y).abs();
            }
            match format_of(result) {
                Some(format) => {
                    approximate(result.element(), format, sum, size / (1u64 << format.fraction_bits) as f64)
                }
                None => Scalar::new(sum as i64 as u64 & low_mask(32)),
            }
            .doubting(doubt)
        };
        Some(site.args.get(c)?.iter().enumerate().map(output).collect())
    }
}
