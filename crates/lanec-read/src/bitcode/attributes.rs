//! Lists of attribute groups. Each group belongs to a function, its result or one parameter.

use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::Reader;
use super::stream::{Fields, Record, entry, signed, text};
use crate::build::{Attributed, DENORMAL_MODES, function_flag, param_flag, range_bits, set_attribute};

const OF_FUNCTION: u64 = u32::MAX as u64;

/// The attributes that carry meaning, by their numbers.
const NAMES: &[(u64, &str)] = &[
    (1, "align"),
    (2, "alwaysinline"),
    (3, "byval"),
    (5, "inreg"),
    (9, "noalias"),
    (11, "nocapture"),
    (14, "noinline"),
    (17, "noreturn"),
    (20, "readnone"),
    (21, "readonly"),
    (24, "signext"),
    (25, "alignstack"),
    (29, "sret"),
    (34, "zeroext"),
    (37, "optnone"),
    (39, "nonnull"),
    (41, "dereferenceable"),
    (43, "convergent"),
    (48, "norecurse"),
    (52, "writeonly"),
    (54, "strictfp"),
    (68, "noundef"),
    (69, "byref"),
    (92, "range"),
    (102, "captures"),
    (106, "denormal_fpenv"),
];

#[derive(Default)]
pub struct AttributeTable<'a> {
    pub lists: Vec<Record<'a>>,
    groups: FxHashMap<u64, Record<'a>>,
}

impl<'a> AttributeTable<'a> {
    pub fn add_groups(&mut self, records: &[Record<'a>], pool: &[u64]) {
        self.groups.extend(records.iter().map(|&record| (record.fields(pool).at(0), record)));
    }
}

enum Attribute<'p> {
    /// With its number, its type's number or its range, if it has one. An unknown one has no name.
    Named(&'static str, &'p [u64]),
    Text(&'p [u64], &'p [u64]),
}

fn next_attribute<'p>(fields: &mut Fields<'p>) -> Result<Attribute<'p>> {
    fn terminated<'p>(fields: &mut Fields<'p>) -> Result<&'p [u64]> {
        let string = fields.take(fields.0.iter().take_while(|&&byte| byte != 0).count() as u64)?;
        fields.next().map(|_| string)
    }
    let form = fields.next()?;
    if let 3 | 4 = form {
        return Ok(Attribute::Text(terminated(fields)?, if form == 4 { terminated(fields)? } else { &[] }));
    }
    let key = fields.next()?;
    let count = match form {
        0 | 5 => 0,
        1 | 6 => 1,
        7 if fields.at(0) <= 64 => 3,
        7 => 2 + (fields.at(1) >> 32) + (fields.at(1) & low_mask(32)),
        8 => fields.at(0).saturating_add(1).saturating_mul(2),
        _ => bail!("the bitcode has an attribute of unknown form {form}"),
    };
    let name = NAMES.iter().find(|&&(number, _)| number == key).map_or("", |&(_, name)| name);
    Ok(Attribute::Named(name, fields.take(count)?))
}

impl<'a> Reader<'a> {
    /// Visits the attributes that a list, counted from 1, gives to a position.
    fn each_attribute(
        &mut self,
        list: u64,
        position: u64,
        mut visit: impl FnMut(&mut Self, Attribute) -> Result<()>,
    ) -> Result<()> {
        let Some(index) = list.checked_sub(1) else { return Ok(()) };
        let pool = self.pool.clone();
        for number in entry(&self.attributes.lists, index, "attribute list")?.fields(&pool).0 {
            let Some(group) = self.attributes.groups.get(number) else { continue };
            let mut fields = group.fields(&pool);
            if fields.array::<2>()?[1] == position {
                while !fields.0.is_empty() {
                    visit(self, next_attribute(&mut fields)?)?;
                }
            }
        }
        Ok(())
    }

    /// The result (position 0) or a parameter. `typed` is the number of its type, if the bitcode gives it.
    pub(super) fn attributed(
        &mut self,
        list: u64,
        position: usize,
        ty: Type,
        typed: Option<u64>,
    ) -> Result<Attributed> {
        let mut found = Attributed { param: Param::of(ty), range: None };
        self.each_attribute(list, position as u64, |reader, attribute| {
            let param = &mut found.param;
            match attribute {
                Attribute::Text(key, _) if text(key) == "nvvm.grid_constant" => {
                    param.flags |= ParamFlags::GRID_CONSTANT
                }
                Attribute::Text(..) => {}
                Attribute::Named(name, operands) => {
                    param.flags |= param_flag(name.as_bytes());
                    match (name, operands) {
                        ("align", &[bytes]) => param.align = Some(Align::at_least(bytes)),
                        ("alignstack", &[bytes]) => param.stack_align = Some(Align::at_least(bytes)),
                        ("dereferenceable", &[bytes]) => param.dereferenceable = bytes,
                        ("captures", [0]) => param.flags |= ParamFlags::NO_CAPTURE,
                        ("byval" | "byref", &[pointee]) => param.pointee = reader.ty(pointee)?,
                        ("byval", _) => param.pointee = reader.ty(reader.pointee(typed.unwrap_or(u64::MAX))?)?,
                        ("range", &[..=64, low, high]) => found.range = range_bits(ty, &[signed(low), signed(high)]),
                        _ => {}
                    }
                }
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub(super) fn function_attributes(&mut self, list: u64, to: &mut Function<'a>) -> Result<()> {
        self.each_attribute(list, OF_FUNCTION, |_, attribute| {
            match attribute {
                Attribute::Text(key, value) => set_attribute(to, text(key).into(), text(value).into()),
                Attribute::Named("denormal_fpenv", &[modes]) => {
                    for (key, shift) in [("denormal-fp-math", 0), ("denormal-fp-math-f32", 4)] {
                        let [output, input] = [0, 2].map(|side| DENORMAL_MODES[(modes >> (shift + side) & 3) as usize]);
                        set_attribute(to, key.into(), format!("{output},{input}").into());
                    }
                }
                Attribute::Named(name, _) => to.flags |= function_flag(name.as_bytes()),
            }
            Ok(())
        })
    }
}

pub fn convention(number: u64) -> Result<Convention> {
    Ok(match number {
        71 | 76 | 91 => Convention::Kernel,
        100 => Convention::AmdGfx,
        87..=90 | 93 | 95 | 96 | 104 | 105 | 124 => bail!("shaders (calling convention {number}) are not supported"),
        _ => Convention::Device,
    })
}
