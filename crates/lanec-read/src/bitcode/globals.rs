//! The module's own records: variables, aliases and the headers of functions.

use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::attributes::convention;
use super::calls::DeclaredIntrinsic;
use super::function::PendingBody;
use super::stream::{Fields, Record, Stream, entry, text};
use super::{Reader, Slot, address_space, alignment};
use crate::build::flatten_aliases;

pub const TRIPLE: u32 = 2;
const VERSION: u32 = 1;
const DATA_LAYOUT: u32 = 3;
const ASM: u32 = 4;
const SECTION: u32 = 5;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const ALIAS: u32 = 14;
const INDIRECT_FUNCTION: u32 = 18;

/// What remains to be done for a global once the constants are known, with the number of the constant.
pub enum Remainder {
    Initializer(GlobalId, u64),
    Aliasee(GlobalId, u64),
    Special(String, u64),
}

fn linkage(number: u64) -> Linkage {
    match number {
        2 => Linkage::Appending,
        3 | 9 | 13 | 14 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        12 => Linkage::AvailableExternally,
        1 | 10 | 16 | 17 => Linkage::Weak { odr: matches!(number, 10 | 17) },
        4 | 11 | 18 | 19 => Linkage::LinkOnce { odr: matches!(number, 11 | 19) },
        _ => Linkage::External,
    }
}

/// The names in a symbol table, by the numbers of their values. A function's entry also says where its body lies.
pub fn value_names(symbols: &[Record], pool: &[u64]) -> FxHashMap<u64, String> {
    let named = |record: &Record| match (record.code, record.fields(pool).0) {
        (1, [number, name @ ..]) | (3, [number, _, name @ ..]) => Some((*number, text(name))),
        _ => None,
    };
    symbols.iter().filter_map(named).collect()
}

/// What declaring the globals has gathered so far.
struct Declarations<'a> {
    sections: Vec<String>,
    blocks: std::vec::IntoIter<Stream<'a>>,
    remainders: Vec<(u32, Remainder)>,
    unnamed: usize,
    /// In version 1 of the format, the names of values by their numbers.
    symbols: Option<FxHashMap<u64, String>>,
}

impl<'a> Reader<'a> {
    pub(super) fn declare_globals(
        &mut self,
        records: &[Record],
        names: &'a [u8],
        symbols: &[Record],
        blocks: Vec<Stream<'a>>,
    ) -> Result<Vec<(u32, Remainder)>> {
        let pool = self.pool.clone();
        let mut found = Declarations {
            sections: Vec::new(),
            blocks: blocks.into_iter(),
            remainders: Vec::new(),
            unnamed: 0,
            symbols: None,
        };
        if records.iter().any(|record| record.code == VERSION && record.fields(&pool).at(0) == 1) {
            found.symbols = Some(value_names(symbols, &pool));
        }
        for record in records {
            self.module_record(record, record.fields(&pool), names, &mut found)
                .map_err(|error| error.at(record.offset))?;
        }
        self.builder.make_names_unique();
        Ok(found.remainders)
    }

    fn module_record(
        &mut self,
        record: &Record,
        mut fields: Fields,
        names: &'a [u8],
        found: &mut Declarations<'a>,
    ) -> Result<()> {
        match record.code {
            VERSION => ensure!(
                matches!(fields.at(0), 1 | 2),
                "version {} of the bitcode format is not supported",
                fields.at(0)
            ),
            DATA_LAYOUT => {
                let stated = text(fields.0).split('-').find_map(|part| part.strip_prefix('A')?.parse().ok());
                self.stack_space = address_space(stated.unwrap_or(0))?;
            }
            ASM => self.builder.module.module_asm.extend(text(fields.0).lines().map(|line| line.to_owned().into())),
            SECTION => found.sections.push(text(fields.0)),
            INDIRECT_FUNCTION => bail!("`ifunc` is not supported"),
            VARIABLE | FUNCTION | ALIAS => {
                let name = match &mut found.symbols {
                    Some(symbols) => symbols.remove(&(self.slots.len() as u64)).unwrap_or_default().into(),
                    None => {
                        let [start, length] = fields.array()?;
                        let name = names.get(start as usize..).and_then(|rest| rest.get(..length as usize));
                        let Some(name) = name else { bail!("the bitcode's table of names is missing or cut short") };
                        String::from_utf8_lossy(name)
                    }
                };
                let slot = self.declare(record, fields, name, found)?;
                self.slots.push(slot);
            }
            _ => {}
        }
        Ok(())
    }

    fn declare(
        &mut self,
        record: &Record,
        fields: Fields,
        mut name: Name<'a>,
        found: &mut Declarations<'a>,
    ) -> Result<Slot<'a>> {
        let id = self.builder.module.globals.next_key();
        let mut later = |remainder| found.remainders.push((record.offset, remainder));
        if let Some(name) = name.strip_prefix("llvm.") {
            if record.code == VARIABLE {
                fields
                    .at(2)
                    .checked_sub(1)
                    .into_iter()
                    .for_each(|contents| later(Remainder::Special(name.into(), contents)));
                return Ok(Slot::Special);
            }
            ensure!(record.code == FUNCTION && fields.at(2) != 0, "an intrinsic cannot be defined");
            self.intrinsics.push(DeclaredIntrinsic { name: name.into(), attributes: fields.at(4), known: None });
            return Ok(Slot::Intrinsic(self.intrinsics.len() - 1));
        }
        if name.is_empty() {
            (name, found.unnamed) = (found.unnamed.to_string().into(), found.unnamed + 1);
        }
        let (definition, space, section, visibility) = match record.code {
            VARIABLE => {
                fields
                    .at(2)
                    .checked_sub(1)
                    .into_iter()
                    .for_each(|contents| later(Remainder::Initializer(id, contents)));
                (Definition::Variable(self.variable(fields)?), fields.at(1) >> 2, fields.at(5), fields.at(6))
            }
            FUNCTION => {
                let (function, ranges) = self.function_header(fields)?;
                if fields.at(2) == 0 {
                    let Some(block) = found.blocks.next() else { bail!("the bitcode lacks the body of `{name}`") };
                    self.bodies.insert(id, PendingBody { block, ranges });
                }
                (Definition::Function(Box::new(function)), fields.at(16), fields.at(6), fields.at(7))
            }
            _ => {
                later(Remainder::Aliasee(id, fields.at(2)));
                (Definition::Variable(Variable::default()), fields.at(1), 0, fields.at(4))
            }
        };
        let section = section.checked_sub(1).map(|index| entry(&found.sections, index, "section")).transpose()?;
        Ok(Slot::Global(self.builder.module.globals.push(Global {
            name,
            linkage: linkage(fields.at(3)),
            visibility: *entry(
                &[Visibility::Default, Visibility::Hidden, Visibility::Protected],
                visibility,
                "visibility",
            )?,
            space: address_space(space)?,
            section: section.map(|section| section.clone().into()),
            used: false,
            offset: record.offset,
            definition,
        })))
    }

    fn variable(&mut self, fields: Fields) -> Result<Variable> {
        ensure!(fields.at(7) == 0, "thread-local variables are not supported");
        let ty = self.value_type(fields.at(0))?;
        Ok(Variable {
            ty,
            align: alignment(fields.at(4)).unwrap_or(self.builder.module.types.align(ty)),
            is_constant: fields.at(1) & 1 != 0,
            externally_initialized: fields.at(9) != 0,
            ..Variable::default()
        })
    }

    /// A function without its body, and how many bits the range of each parameter leaves it.
    fn function_header(&mut self, fields: Fields) -> Result<(Function<'a>, Vec<Option<u32>>)> {
        for (position, feature) in [(8, "gc"), (10, "prologue"), (13, "prefix")] {
            ensure!(fields.at(position) == 0, "`{feature}` is not supported");
        }
        let (pool, list) = (self.pool.clone(), fields.at(4));
        let shape = self.function_type(fields.at(0), &pool)?;
        let result = self.ty(shape.result)?;
        let mut signature = Signature {
            convention: convention(fields.at(1))?,
            params: Vec::with_capacity(shape.params.len()),
            result: self.attributed(list, 0, result, None)?.param,
            fixed_params: shape.fixed_params(),
        };
        let mut ranges = Vec::new();
        for (position, &number) in (1..).zip(shape.params) {
            let ty = self.value_type(number)?;
            let found = self.attributed(list, position, ty, Some(number))?;
            signature.params.push(found.param);
            ranges.push(found.firm_range());
        }
        let mut function = Function { signature, ..Function::default() };
        self.function_attributes(list, &mut function)?;
        Ok((function, ranges))
    }

    pub(super) fn define_globals(&mut self, remainders: Vec<(u32, Remainder)>) -> Result<()> {
        for (offset, remainder) in remainders {
            self.start_body(0);
            self.define_global(remainder).map_err(|error| error.at(offset))?;
        }
        flatten_aliases(&mut self.builder.module.globals)
    }

    fn define_global(&mut self, remainder: Remainder) -> Result<()> {
        match remainder {
            Remainder::Initializer(id, contents) => {
                let mut variable = self.builder.module.variable(id).cloned().unwrap_or_default();
                let is_undefined = self.is_undefined(contents);
                let initializer = variable.initializer.insert(Initializer { is_undefined, ..Initializer::default() });
                self.initializer(initializer, variable.ty, 0, contents)?;
                self.builder.module.globals[id].definition = Definition::Variable(variable);
            }
            Remainder::Aliasee(id, aliasee) => {
                let address = self.constant(aliasee)?;
                self.builder.define_alias(id, address)?;
            }
            Remainder::Special(name, contents)
                if let Some(list) = ["global_ctors", "global_dtors"].into_iter().find(|list| *list == name) =>
            {
                let (value, mut entries) = (self.constant(contents)?, Initializer::default());
                self.builder.write_constant(&mut entries, 0, value)?;
                self.builder.mark_structors(list, self.builder.ty(value), &entries)?;
            }
            Remainder::Special(name, contents) if name.ends_with("used") => {
                let list = self.constant(contents)?;
                for member in self.builder.body.args(list).to_vec() {
                    if let Some((id, _)) = self.builder.symbolic(member)?.base {
                        self.builder.module.globals[id].used = true;
                    }
                }
            }
            Remainder::Special(..) => {}
        }
        Ok(())
    }
}
