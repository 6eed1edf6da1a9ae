//! A function's block: its own constants and metadata, its instructions, and how they name values.

use std::rc::Rc;

use lanec_ir::*;

use super::globals::value_names;
use super::stream::{Entry, Fields, Record, Stream};
use super::{Reader, Slot, block};
use crate::build::Nodes;

const BLOCK_COUNT: u32 = 1;
const LOCATION_AGAIN: u32 = 33;
const LOCATION: u32 = 35;

/// A body that has not been read yet.
pub struct PendingBody<'a> {
    pub block: Stream<'a>,
    /// How many bits the range of each parameter leaves it.
    pub ranges: Vec<Option<u32>>,
}

/// Operand bundles, the users of block addresses, and debug records.
fn is_ignored(code: u32) -> bool {
    matches!(code, 55 | 60..=66)
}

impl<'a> Reader<'a> {
    pub(super) fn body(&mut self, id: GlobalId, pending: PendingBody<'a>) -> Result<Body> {
        self.slots.truncate(self.module_slots);
        self.metadata.start_function();
        // Attachments come last, but a range must be known where its value is defined.
        let (mut stream, mut pool) = (pending.block.enter(&self.info), Vec::new());
        let (mut records, mut constants, mut attachments) = (Vec::new(), Vec::new(), Vec::new());
        let (module, mut symbols) = (&self.builder.module, Vec::new());
        let keeps_names =
            module.types.layout() == DataLayout::Amdgcn && module.function(id).is_some_and(Function::is_kernel);
        while let Some(entry) = stream.next(&mut pool)? {
            match entry {
                Entry::Record(record) => records.extend(Some(record).filter(|record| !is_ignored(record.code))),
                Entry::Block(inner) => match inner.id {
                    block::CONSTANTS => constants.extend(inner.enter(&self.info).records(&mut pool)?),
                    block::METADATA => self.metadata.add(&inner.enter(&self.info).records(&mut pool)?, &pool)?,
                    block::ATTACHMENTS => attachments.extend(inner.enter(&self.info).records(&mut pool)?),
                    block::SYMBOLS if keeps_names => symbols = inner.enter(&self.info).records(&mut pool)?,
                    _ => {}
                },
            }
        }
        let pool = Rc::new(pool);
        self.local_pool = pool.clone();

        let count =
            records.first().filter(|record| record.code == BLOCK_COUNT).map_or(0, |record| record.fields(&pool).at(0));
        ensure!((1..records.len() as u64).contains(&count), "the bitcode gives a wrong number of blocks");
        self.start_body(records.len() + records.len() / 2);
        for _ in 0..count {
            self.builder.body.add_block();
        }
        (self.builder.block, self.builder.in_constant) = (Block::ENTRY, false);
        self.builder.origin = Origin { offset: self.builder.module.globals[id].offset, location: 0 };
        for (position, range) in pending.ranges.into_iter().enumerate() {
            let ty =
                self.builder.module.function(id).map_or(Type::VOID, |function| function.signature.params[position].ty);
            let param = self.builder.body.param(ty, position);
            self.slots.push(Slot::Local(range.map_or(param, |bits| self.builder.bounded(param, bits))));
        }
        if let Some(kernel) = self.builder.module.function_mut(id).filter(|_| keeps_names) {
            let mut names = value_names(&symbols, &pool);
            let name = |number: usize| names.remove(&(number as u64)).unwrap_or_default().into();
            kernel.notes.0.push((Notes::PARAMETER_NAMES, (self.module_slots..self.slots.len()).map(name).collect()));
        }
        self.add_constants(&constants, &pool);

        // The function's own attachments have no instruction's number before their pairs.
        let (own, others): (Vec<Fields>, Vec<Fields>) =
            attachments.iter().map(|record| record.fields(&pool)).partition(|fields| fields.0.len() % 2 == 0);
        own.iter().try_for_each(|fields| self.function_attachments(id, fields.0))?;
        self.instructions(&records[1..], &pool, &others)?;
        ensure!(self.builder.block.index() as u64 == count, "the last block does not end in a terminator");
        ensure!(self.awaited.is_empty(), "the bitcode uses a value that it never defines");
        self.builder.finish_body()
    }

    fn function_attachments(&mut self, id: GlobalId, pairs: &[u64]) -> Result<()> {
        for &[kind, node] in pairs.as_chunks().0 {
            let mut function = self.builder.module.function_mut(id).map(std::mem::take).unwrap_or_default();
            match self.metadata.kinds.get(&kind).cloned().as_deref().unwrap_or_default() {
                "dbg" => function.location = self.function_location(node),
                name => self.attach_to_function(&mut function, name.as_bytes(), node)?,
            }
            self.builder.module.globals[id].definition = Definition::Function(Box::new(function));
        }
        Ok(())
    }

    fn instructions(&mut self, records: &[Record], pool: &[u64], attachments: &[Fields]) -> Result<()> {
        let (mut records, mut attachments) = (records.iter().peekable(), attachments.iter().peekable());
        let mut last_location = 0;
        for number in 0.. {
            let Some(record) = records.next() else { break };
            let place = records.next_if(|next| matches!(next.code, LOCATION | LOCATION_AGAIN));
            if let Some(place) = place.filter(|place| place.code == LOCATION).map(|place| place.fields(pool)) {
                last_location = self.location([place.at(0), place.at(1), place.at(2).wrapping_sub(1)]);
            }
            self.builder.origin = Origin { offset: record.offset, location: 0 };
            let pairs = attachments.next_if(|fields| fields.at(0) == number).map_or(&[][..], |fields| &fields.0[1..]);
            self.statement(record.code, record.fields(pool), pairs, place.map_or(0, |_| last_location))
                .map_err(|error| error.at(record.offset))?;
        }
        Ok(())
    }

    fn statement(&mut self, code: u32, fields: Fields, attachments: &[u64], location: u32) -> Result<()> {
        let block = self.builder.block;
        ensure!(block.index() < self.builder.body.block_count(), "this instruction follows the last block");
        let first = self.builder.body[block].insts.len();
        let mut value = self.instruction(code, fields)?;
        let named = |&[kind, node]: &[u64; 2]| Some((self.metadata.kinds.get(&kind)?.clone(), node));
        let attachments: Vec<_> = attachments.as_chunks().0.iter().filter_map(named).collect();
        if location != 0 || !attachments.is_empty() {
            let attachments: Vec<_> = attachments.iter().map(|(name, node)| (name.as_bytes(), *node)).collect();
            value = self.attach_all(first, value, location, &attachments)?;
        }
        if value == Value::NONE {
            return Ok(());
        }
        if self.builder.body.op(value).is_terminator() {
            self.builder.block = Block::new(block.index() + 1);
        } else if self.builder.ty(value) != Type::VOID {
            if let Some(placeholder) = self.awaited.remove(&self.slots.len()) {
                self.builder.resolve(placeholder, value)?;
            }
            self.slots.push(Slot::Local(value));
        }
        Ok(())
    }

    /// The number of the value that lies this far before the one being defined. Later ones wrap around.
    #[inline]
    pub(super) fn absolute(&self, distance: u64) -> u64 {
        (self.slots.len() as u32).wrapping_sub(distance as u32).into()
    }

    /// The value with this number, whose type is needed if it is not defined yet.
    #[inline]
    pub(super) fn numbered(&mut self, number: u64, ty: Option<Type>) -> Result<Value> {
        let value = match (self.slots.get(number as usize), ty) {
            (Some(&Slot::Local(value)), _) => value,
            (Some(_), _) => self.constant(number)?,
            (None, Some(ty)) => {
                let builder = &mut self.builder;
                *self.awaited.entry(number as usize).or_insert_with(|| builder.placeholder(ty, builder.origin.offset))
            }
            (None, None) => bail!("this value is used before the bitcode gives its type"),
        };
        ty.map_or(Ok(()), |ty| self.builder.expect_type(value, ty)).map(|()| value)
    }

    /// An operand whose type follows from the others.
    #[inline]
    pub(super) fn value(&mut self, fields: &mut Fields, ty: Type) -> Result<Value> {
        self.numbered(self.absolute(fields.next()?), Some(ty))
    }

    /// An operand whose type follows it if it is not defined yet.
    #[inline]
    pub(super) fn typed_value(&mut self, fields: &mut Fields) -> Result<Value> {
        let number = self.absolute(fields.next()?);
        let ty = if (number as usize) < self.slots.len() { None } else { Some(self.value_type(fields.next()?)?) };
        self.numbered(number, ty)
    }

    pub(super) fn block(&self, number: u64) -> Result<Block> {
        ensure!(number < self.builder.body.block_count() as u64, "the bitcode has no block number {number}");
        Ok(Block::new(number as usize))
    }
}
