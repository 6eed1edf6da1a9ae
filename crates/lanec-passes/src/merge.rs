//! Merges loads, and stores, of neighbouring addresses into wider ones.
//!
//! Needs addresses in the form base + constant, which the builder gives. A merged load stands where the first of its
//! parts stood and a merged store where the last did, so no part may cross an access that could overlap it, nor
//! anything that orders memory.

use lanec_ir::*;

use crate::abi::{Chunk, Chunks};
use crate::builder::{Field, Piece};
use crate::legalise::{load_chunks, store_chunks};
use crate::promote::moved_registers;
use crate::provenance::Roots;
use crate::sweep::{Rewrite, Sweep, sweep_field};
use crate::{Context, dead};

/// How many other accesses a part may be moved across.
const REACH: usize = 256;

#[derive(Clone, Copy)]
struct Candidate {
    inst: Value,
    is_store: bool,
    base: Value,
    offset: i64,
    bytes: i64,
    /// With the alignment and the narrowing left out.
    kind: Access,
}

/// Accesses that become one.
struct Group {
    base: Value,
    offset: i64,
    access: Access,
    chunks: Chunks,
    /// By address.
    members: Vec<Candidate>,
    /// The member in whose place it stands.
    anchor: Value,
}

pub(crate) fn run(cx: Context, body: &mut Body, roots: &Roots) -> Result<()> {
    let mut planner = Planner { cx, body, roots, stretch: Vec::new(), groups: Vec::new() };
    for value in body.placed() {
        let inst = body[value];
        if matches!(inst.op, Op::Load | Op::Store) && inst.access().is_plain() {
            planner.add(value);
        } else if inst.op.is_terminator() || cx.module.effects(inst).intersects(Effects::READS | Effects::WRITES) {
            planner.end_stretch();
        }
    }
    let groups = planner.groups;
    if !groups.is_empty() {
        let mut group_of = vec![u32::MAX; body.value_count()];
        for (index, group) in (0..).zip(&groups) {
            group.members.iter().for_each(|member| group_of[member.inst.index()] = index);
        }
        *body = Merge { sweep: Sweep::new(cx, body), groups: &groups, group_of }.run()?;
        dead::remove(cx, body);
    }
    Ok(())
}

struct Planner<'a> {
    cx: Context<'a>,
    body: &'a Body,
    roots: &'a Roots,
    /// The accesses since the last instruction that none may cross.
    stretch: Vec<Candidate>,
    groups: Vec<Group>,
}

impl Planner<'_> {
    fn add(&mut self, inst: Value) {
        let (body, access) = (self.body, self.body[inst].access());
        let (base, offset) = body.base_and_offset(body.arg(inst, 0));
        let bytes = moved_registers(self.cx.types(), body, inst).map(|(_, bytes)| bytes as i64).sum();
        let kind = access.with_align(Align::ONE).with_narrow_bytes(0).with_signed(false);
        // ptxas reads parameters straight from the constant bank, at whatever width they are used.
        if body.op(base) != Op::ParamAddress && i32::try_from(offset).is_ok() {
            self.stretch.push(Candidate { inst, is_store: body.op(inst) == Op::Store, base, offset, bytes, kind });
        } else if body.op(inst) == Op::Store || !access.invariant() {
            self.end_stretch();
        }
    }

    fn end_stretch(&mut self) {
        if self.stretch.len() > 1 {
            let stretch = std::mem::take(&mut self.stretch);
            let family = |index: usize| (stretch[index].base, stretch[index].is_store, stretch[index].kind.0);
            let mut order: Vec<usize> = (0..stretch.len()).collect();
            order.sort_unstable_by_key(|&index| (family(index), stretch[index].offset, index));
            let mut places: Vec<usize> = (0..stretch.len()).collect();
            for indices in order.chunk_by(|&x, &y| family(x) == family(y)).filter(|indices| indices.len() > 1) {
                self.plan_family(&stretch, indices, &mut places);
            }
            self.stretch = stretch;
        }
        self.stretch.clear();
    }

    /// Groups accesses of one kind from one base, given by address. `places` is where each access stands by now.
    fn plan_family(&mut self, stretch: &[Candidate], indices: &[usize], places: &mut [usize]) {
        let stated = |index: usize| (self.body[stretch[index].inst].access().align(), stretch[index].offset);
        // All of a stretch runs, so the alignment that one access promises holds for its neighbours too.
        let (best, best_offset) = indices.iter().map(|&index| stated(index)).max().unwrap_or_default();
        let mut is_taken = vec![false; indices.len()];
        for start in 0..indices.len() {
            let first = stretch[indices[start]];
            let align = stated(indices[start]).0.max(best.at_offset(first.offset.wrapping_sub(best_offset) as u64));
            let space = self.body.ty(first.base).address_space();
            let room =
                self.cx.target.usable_alignment(space, align).bytes().min(self.cx.target.widest_access(space)) as i64;
            if is_taken[start] || room <= first.bytes {
                continue;
            }
            let (mut run, mut end) = (vec![start], first.offset + first.bytes);
            for next in (start + 1..indices.len()).take(REACH) {
                let candidate = stretch[indices[next]];
                if candidate.offset > end {
                    break;
                }
                if candidate.offset == end && !is_taken[next] && end + candidate.bytes <= first.offset + room {
                    run.push(next);
                    let members: Vec<usize> = run.iter().map(|&at| indices[at]).collect();
                    if self.can_gather(stretch, &members, places) {
                        end += candidate.bytes;
                    } else {
                        run.pop();
                    }
                }
            }
            let mut members: Vec<usize> = run.iter().map(|&at| indices[at]).collect();
            let size = |members: &[usize]| members.iter().map(|&index| stretch[index].bytes as u64).sum::<u64>();
            while members.len() > 1 && !size(&members).is_power_of_two() {
                members.pop();
            }
            if members.len() > 1 {
                run[..members.len()].iter().for_each(|&at| is_taken[at] = true);
                let anchor = anchor(stretch, &members);
                members.iter().for_each(|&index| places[index] = anchor);
                let (chunks, access) = (self.chunks(stretch, &members, size(&members)), first.kind.with_align(align));
                let members = members.iter().map(|&index| stretch[index]).collect();
                self.groups.push(Group {
                    base: first.base,
                    offset: first.offset,
                    access,
                    chunks,
                    members,
                    anchor: stretch[anchor].inst,
                });
            }
        }
    }

    /// Whether every member can move to the place of the merged access.
    fn can_gather(&self, stretch: &[Candidate], members: &[usize], places: &[usize]) -> bool {
        let anchor = anchor(stretch, members);
        members.iter().all(|&index| {
            let (moved, crossed) = (stretch[index], index.min(anchor)..=index.max(anchor));
            if moved.kind.invariant() {
                return index.abs_diff(anchor) <= REACH;
            }
            // An access that has itself been moved may now stand among these, from up to `REACH` away.
            let nearby = crossed.start().saturating_sub(REACH)..stretch.len().min(crossed.end() + REACH + 1);
            index.abs_diff(anchor) <= REACH
                && nearby
                    .filter(|other| crossed.contains(&places[*other]) && *other != index)
                    .all(|other| self.commute(moved, stretch[other]))
        })
    }

    fn commute(&self, x: Candidate, y: Candidate) -> bool {
        !(x.is_store || y.is_store)
            || y.kind.invariant()
            || x.base == y.base && (x.offset + x.bytes <= y.offset || y.offset + y.bytes <= x.offset)
            || self.roots.are_apart(self.cx, self.body, x.base, y.base)
    }

    /// The members' own registers if they are alike and whole, and otherwise words.
    fn chunks(&self, stretch: &[Candidate], members: &[usize], size: u64) -> Chunks {
        let mut registers =
            members.iter().flat_map(|&index| moved_registers(self.cx.types(), self.body, stretch[index].inst));
        let (ty, bytes) = match registers.next().map(|(value, bytes)| (self.body.ty(value), bytes)) {
            Some((ty, bytes @ 4..)) if registers.all(|(_, other)| other == bytes) => (ty, bytes),
            _ => (Type::I32, size.min(4)),
        };
        (0..size).step_by(bytes as usize).map(|offset| Chunk { offset, bytes, ty }).collect()
    }
}

fn anchor(stretch: &[Candidate], members: &[usize]) -> usize {
    let pick = if stretch[members[0]].is_store { usize::max } else { usize::min };
    members.iter().copied().fold(members[0], pick)
}

struct Merge<'a> {
    sweep: Sweep<'a>,
    groups: &'a [Group],
    group_of: Vec<u32>,
}

impl<'a> Rewrite<'a> for Merge<'a> {
    sweep_field!('a);

    fn instruction(&mut self, old: Value) -> Result<()> {
        let (body, sweep) = (self.sweep.old, &mut self.sweep);
        let Some(group) = self.groups.get(self.group_of[old.index()] as usize) else {
            sweep.copy(old);
            return Ok(());
        };
        if old != group.anchor {
            return Ok(());
        }
        // The old registers, each with its place in the merged access.
        let (mut parts, mut start) = (Vec::new(), 0);
        for (value, bytes) in
            group.members.iter().flat_map(|member| moved_registers(sweep.b.cx.types(), body, member.inst))
        {
            parts.push(Field::new(start, 8 * bytes as u32, value));
            start += 8 * bytes;
        }
        let base = sweep.get(group.base);
        let address = sweep.b.offset(base, group.offset);
        if body.op(old) == Op::Store {
            parts.iter_mut().for_each(|part| part.piece = Piece::from(sweep.get(part.piece.value)));
            store_chunks(&mut sweep.b, address, group.access, &group.chunks, &parts);
            return Ok(());
        }
        let image = load_chunks(&mut sweep.b, address, group.access, &group.chunks);
        for Field { start, width, piece } in parts {
            let loaded = sweep.b.window_as(&image, start, width, body.ty(piece.value));
            let is_signed = body.op(piece.value) == Op::Load && body[piece.value].access().signed();
            let loaded = sweep.b.extend_low(loaded, width, is_signed);
            sweep.set(piece.value, loaded);
        }
        Ok(())
    }
}
