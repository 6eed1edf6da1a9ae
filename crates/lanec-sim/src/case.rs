//! A case: a launch described in JSON, with its inputs and right answers in a safetensors file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use crate::float::{self, Format};
use crate::{Error, Launch, Memory, Program, Result, Stats, read_file, read_text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    kernel: String,
    grid: [u32; 3],
    block: [u32; 3],
    #[serde(default)]
    dynamic_shared: u32,
    data: PathBuf,
    args: Vec<serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Buffer {
    buffer: String,
    expect: Option<String>,
    rtol: Option<f64>,
    atol: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Immediate {
    I32(i64),
    I64(i128),
    F32(f32),
    F64(f64),
    Bytes(#[serde(with = "hex")] Vec<u8>),
    Null(serde::de::IgnoredAny),
}

enum Argument {
    Buffer(Buffer),
    Null,
    Bytes(Vec<u8>),
}

impl Argument {
    fn parse(json: serde_json::Value) -> serde_json::Result<Self> {
        if json.get("buffer").is_some() {
            return serde_json::from_value(json).map(Self::Buffer);
        }
        Ok(Self::Bytes(match serde_json::from_value(json)? {
            Immediate::I32(value) if (i32::MIN.into()..=u32::MAX.into()).contains(&value) => {
                value.to_le_bytes()[..4].into()
            }
            Immediate::I32(value) => return Err(serde::de::Error::custom(format!("{value} does not fit in 32 bits"))),
            Immediate::I64(value) => value.to_le_bytes()[..8].into(),
            Immediate::F32(value) => value.to_le_bytes().into(),
            Immediate::F64(value) => value.to_le_bytes().into(),
            Immediate::Bytes(bytes) => bytes,
            Immediate::Null(_) => return Ok(Self::Null),
        }))
    }
}

#[derive(Clone, Copy)]
enum Element {
    Signed,
    Unsigned,
    Float(Format),
}

struct Tensor {
    element: Element,
    element_size: usize,
    bytes: Vec<u8>,
}

impl Tensor {
    fn read(file: &SafeTensors, name: &str) -> Result<Self> {
        let view = file.tensor(name).map_err(|_| Error::input(format!("no tensor is named `{name}`")))?;
        let element = match view.dtype() {
            Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Element::Signed,
            Dtype::BOOL | Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => Element::Unsigned,
            Dtype::F8_E4M3 => Element::Float(float::E4M3),
            Dtype::F8_E5M2 => Element::Float(float::E5M2),
            Dtype::F16 => Element::Float(float::F16),
            Dtype::BF16 => Element::Float(float::BF16),
            Dtype::F32 => Element::Float(float::F32),
            Dtype::F64 => Element::Float(float::F64),
            other => return Err(Error::unsupported(format!("the {other} elements of `{name}`"))),
        };
        Ok(Self { element, element_size: view.dtype().bitsize() / 8, bytes: view.data().to_vec() })
    }

    fn elements<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = u64> + use<'a> {
        bytes
            .chunks_exact(self.element_size)
            .map(|chunk| chunk.iter().rev().fold(0, |bits, &b| bits << 8 | u64::from(b)))
    }

    fn integer(&self, bits: u64) -> i128 {
        let unused = 64 - 8 * self.element_size;
        if matches!(self.element, Element::Signed) { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }

    /// Any NaN matches any other. With no tolerance, other values must have the same bits.
    fn matches(&self, found: u64, expected: u64, buffer: &Buffer) -> bool {
        let (distance, size) = match self.element {
            _ if found == expected => return true,
            Element::Float(format) if format.is_nan(expected) => return format.is_nan(found),
            Element::Float(format) => (format.to_f64(found) - format.to_f64(expected), format.to_f64(expected)),
            _ => ((self.integer(found) - self.integer(expected)) as f64, self.integer(expected) as f64),
        };
        let tolerance = buffer.atol.unwrap_or(0.0) + buffer.rtol.unwrap_or(0.0) * size.abs();
        buffer.atol.or(buffer.rtol).is_some() && size.is_finite() && distance.abs() <= tolerance
    }

    fn show(&self, bits: u64) -> String {
        match self.element {
            Element::Float(float::F64) => format!("{:?} ({bits:#x})", f64::from_bits(bits)),
            Element::Float(format) => format!("{:?} ({bits:#x})", format.to_f64(bits) as f32),
            _ => format!("{} ({bits:#x})", self.integer(bits)),
        }
    }
}

/// The first wrong element of a buffer.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub buffer: String,
    pub index: usize,
    pub found: String,
    pub expected: String,
    /// How many of the buffer's elements are wrong.
    pub count: usize,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { buffer, index, found, expected, count } = self;
        write!(f, "{buffer}[{index}] is {found}, expected {expected}; wrong elements: {count}")
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// Empty when the case passed.
    pub mismatches: Vec<Mismatch>,
    pub stats: Stats,
}

pub struct Case {
    /// The launch, less its arguments, which depend on where the buffers are put.
    pub launch: Launch,
    arguments: Vec<Argument>,
    tensors: BTreeMap<String, Tensor>,
}

impl Case {
    pub fn load(path: &Path) -> Result<Self> {
        let malformed = |cause: serde_json::Error| Error::input(cause.to_string()).within(path.display());
        let Description { kernel, grid, block, dynamic_shared, data, args } =
            serde_json::from_str(&read_text(path)?).map_err(malformed)?;
        let arguments = args.into_iter().map(Argument::parse).collect::<serde_json::Result<_>>().map_err(malformed)?;
        let launch = Launch { grid, block, dynamic_shared, ..Launch::new(&kernel, 1, Vec::new()) };
        let mut case = Self { launch, arguments, tensors: BTreeMap::new() };
        let data = path.parent().unwrap_or(path).join(data);
        case.tensors = case.read_tensors(&read_file(&data)?).map_err(|error| error.within(data.display()))?;
        Ok(case)
    }

    fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::Buffer(buffer) = argument { Some(buffer) } else { None })
    }

    fn read_tensors(&self, bytes: &[u8]) -> Result<BTreeMap<String, Tensor>> {
        let file = SafeTensors::deserialize(bytes).map_err(|cause| Error::input(cause.to_string()))?;
        let mut tensors = BTreeMap::new();
        for Buffer { buffer, expect, .. } in self.buffers() {
            let input = Tensor::read(&file, buffer)?;
            if let Some(expect) = expect {
                let expected = Tensor::read(&file, expect)?;
                if expected.bytes.len() != input.bytes.len() {
                    return Err(Error::input(format!("`{expect}` and `{buffer}` differ in size")));
                }
                tensors.insert(expect.clone(), expected);
            }
            tensors.insert(buffer.clone(), input);
        }
        Ok(tensors)
    }

    pub fn run(&self, program: &dyn Program) -> Result<Outcome> {
        let (mut memory, mut addresses) = (Memory::bounded(program.pointer_bits()), BTreeMap::new());
        for Buffer { buffer, .. } in self.buffers() {
            addresses
                .entry(buffer)
                .or_insert_with(|| memory.allocate(buffer, self.tensors[buffer].bytes.clone(), true));
        }
        let pointer = |address: u64| address.to_le_bytes()[..program.pointer_bits() as usize / 8].to_vec();
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Buffer(buffer) => pointer(addresses[&buffer.buffer]),
            Argument::Null => pointer(0),
            Argument::Bytes(bytes) => bytes.clone(),
        });
        let stats = program.launch(&Launch { arguments: arguments.collect(), ..self.launch.clone() }, &mut memory)?;
        let mismatch = |buffer: &Buffer| self.mismatch(buffer, memory.contents_mut(addresses[&buffer.buffer])?);
        Ok(Outcome { mismatches: self.buffers().filter_map(mismatch).collect(), stats })
    }

    fn mismatch(&self, buffer: &Buffer, bytes: &[u8]) -> Option<Mismatch> {
        let tensor = &self.tensors[buffer.expect.as_ref()?];
        let pairs = tensor.elements(bytes).zip(tensor.elements(&tensor.bytes)).enumerate();
        let mut wrong = pairs.filter(|&(_, (found, expected))| !tensor.matches(found, expected, buffer));
        let (index, (found, expected)) = wrong.next()?;
        let (found, expected) = (tensor.show(found), tensor.show(expected));
        Some(Mismatch { buffer: buffer.buffer.clone(), index, found, expected, count: 1 + wrong.count() })
    }
}
