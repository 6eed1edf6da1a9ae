//! Lines of instructions and labels to bytes.

use std::collections::BTreeMap;

use super::parse::Parsed;
use crate::{Form, Isa};

/// Machine code, and where its labels are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    pub code: Vec<u8>,
    /// The offset of each label in `code`.
    pub labels: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct AssembleError {
    /// From 1.
    pub line: usize,
    pub message: String,
}

fn split_label(line: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
    line.split_once(':').filter(|(name, _)| is_name(name))
}

impl Isa {
    /// Assembles instructions and labels. A mnemonic without a suffix takes the shortest form that fits.
    pub fn assemble(self, source: &str) -> Result<Assembly, AssembleError> {
        let mut assembly = Assembly::default();
        let mut branches = Vec::new();
        for (text, line) in source.trim_start_matches('\u{feff}').lines().zip(1..) {
            let error = |message| AssembleError { line, message };
            let mut text = text.split(';').next().and_then(|text| text.split("//").next()).unwrap_or("").trim();
            while let Some((name, rest)) = split_label(text) {
                if assembly.labels.insert(name.to_owned(), assembly.code.len()).is_some() {
                    return Err(error(format!("the label `{name}` is defined twice")));
                }
                text = rest.trim();
            }
            let start = assembly.code.len();
            if !text.is_empty()
                && let Some(label) = self.assemble_line(text, &mut assembly.code).map_err(error)?
            {
                branches.push((line, start, label));
            }
        }
        for (line, start, label) in branches {
            let error = |problem| AssembleError { line, message: format!("the label `{label}` is {problem}") };
            let target = *assembly.labels.get(label).ok_or_else(|| error("not defined"))?;
            let distance = i16::try_from((target as i64 - start as i64) / 4 - 1).map_err(|_| error("too far away"))?;
            assembly.code[start..start + 2].copy_from_slice(&distance.to_le_bytes());
        }
        Ok(assembly)
    }

    /// Returns the label that the instruction branches to.
    fn assemble_line<'a>(self, text: &'a str, code: &mut Vec<u8>) -> Result<Option<&'a str>, String> {
        if let Some((first, second)) = text.split_once("::") {
            let [first, second] = [first, second].map(|half| self.first_form(half.trim(), |parsed| Ok(parsed.inst)));
            return self.encode_pair(&first?, &second?, code).map(|()| None).map_err(|error| error.to_string());
        }
        self.first_form(text, |parsed| {
            self.encode(&parsed.inst, code).map(|()| parsed.label).map_err(|error| error.to_string())
        })
    }

    /// Offers `accept` the instruction in each of its forms. The error is that of the roomiest form there is.
    fn first_form<'a, T>(
        self,
        text: &'a str,
        mut accept: impl FnMut(Parsed<'a>) -> Result<T, String>,
    ) -> Result<T, String> {
        let (mnemonic, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let unknown = || format!("`{mnemonic}` is not an instruction of this processor");
        let (op, forms) = self.parse_mnemonic(mnemonic, rest).ok_or_else(unknown)?;
        let exists = |&&form: &&Form| form == Form::Dual || self.has_form(op, form);
        let mut failure = None;
        for &form in forms.iter().filter(exists) {
            match self.parse_operands(op, form, rest.trim()).and_then(&mut accept) {
                Ok(value) => return Ok(value),
                Err(message) => failure = Some(format!("{mnemonic}: {message}")),
            }
        }
        Err(failure.unwrap_or_else(unknown))
    }
}
