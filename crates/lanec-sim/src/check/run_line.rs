//! A call with stated values: the `; run:` line of a file test. `docs/simulator.md` gives the syntax.

use lanec_ir::{Function, Rounding, Type, Types};
use num_bigint::BigInt;

use super::caller::{Entry, promoted, promoted_arguments};
use super::compare::{Difference, first_difference};
use crate::interp::value::{Bits, Byte, Doubt, Image, Scalar, each_scalar, encode, image_bytes};
use crate::interp::{Interpreter, Real, Shadow, passed_type, widen};
use crate::random::garbage;
use crate::{Error, Launch, Memory, Program, Result};

/// A number as written, and the type that was last named before it.
#[derive(Clone, Copy)]
struct Literal<'a> {
    ty: Option<Type>,
    text: &'a str,
    /// Units in the last place that a float may be off by.
    units: u32,
}

/// An argument. For a pointer, what its buffer holds before the call and what it must hold after.
#[derive(Default)]
struct Argument<'a> {
    before: Vec<Literal<'a>>,
    after: Option<Vec<Literal<'a>>>,
}

/// `@f(1, <2, 3>) == 6`, or `@kernel<<<2>>>([i32 1, 2], -> [float 1.0, 2.0])`.
pub struct RunLine<'a> {
    function: &'a str,
    threads: u32,
    arguments: Vec<Argument<'a>>,
    result: Option<Vec<Literal<'a>>>,
}

fn malformed(what: impl std::fmt::Display) -> Error {
    Error::input(format!("malformed run line: {what}"))
}

fn scalar_type(name: &str) -> Option<Type> {
    let floats = [
        ("half", Type::F16),
        ("bfloat", Type::BF16),
        ("float", Type::F32),
        ("double", Type::F64),
        ("fp128", Type::F128),
    ];
    let width = || name.strip_prefix('i')?.parse().ok().filter(|width| (1..=Type::MAX_INT_BITS).contains(width));
    floats.iter().find(|(float, _)| *float == name).map(|&(_, ty)| ty).or_else(|| width().map(Type::int))
}

/// The numbers in a value, whatever brackets surround them. `ty` carries over from the text before.
fn literals<'a>(text: &'a str, ty: &mut Option<Type>) -> Result<Vec<Literal<'a>>> {
    let mut words = text.split(|c: char| c.is_whitespace() || ",<>[]{}".contains(c)).filter(|word| !word.is_empty());
    let mut literals: Vec<Literal> = Vec::new();
    while let Some(word) = words.next() {
        match (word, scalar_type(word), literals.last().copied()) {
            (_, Some(named), _) => *ty = Some(named),
            ("x" | "~", _, Some(last)) => {
                let count = words
                    .next()
                    .and_then(|count| count.parse::<u16>().ok())
                    .ok_or_else(|| malformed(format!("`{word}` needs a count")))?;
                literals.pop();
                literals.extend(if word == "x" {
                    vec![last; count.into()]
                } else {
                    vec![Literal { units: count.into(), ..last }]
                });
            }
            _ => literals.push(Literal { ty: *ty, text: word, units: 0 }),
        }
    }
    Ok(literals)
}

impl Literal<'_> {
    fn scalar(self, types: &Types, ty: Type) -> Result<Scalar> {
        let (digits, sign) = self.text.strip_prefix('-').map_or((self.text, 1), |digits| (digits, -1));
        let integer = match digits.strip_prefix("0x") {
            Some(hex) => BigInt::parse_bytes(hex.as_bytes(), 16),
            None if ty.is_float() => None,
            None => ["false", "true"]
                .iter()
                .position(|word| *word == digits)
                .map(BigInt::from)
                .or_else(|| digits.parse().ok()),
        };
        let width = types.bits(ty);
        let scalar = match (integer, self.text.parse::<f64>()) {
            _ if self.text == "_" => Scalar::UNKNOWN,
            _ if self.text == "null" => Scalar::new(0),
            (Some(number), _) if number.bits() <= width.into() => Scalar::exact(Bits::wrapping(number * sign, width)),
            (None, Ok(value)) if ty.is_float() => {
                let bits = Real { ty: Type::F64, bits: value.to_bits().into() }.convert(ty, Rounding::NearestEven);
                Scalar { doubt: if value.is_nan() { Doubt::Nan(ty) } else { Doubt::None }, ..Scalar::exact(bits) }
            }
            _ => return Err(malformed(format!("`{}` is not a value of type {}", self.text, types.display(ty)))),
        };
        Ok(widen(scalar, ty, self.units, 0.0))
    }
}

fn value(types: &Types, ty: Type, literals: &[Literal]) -> Result<Image> {
    let mut elements = Vec::new();
    each_scalar(types, ty, 0, &mut |element, _| elements.push(element));
    if elements.len() != literals.len() {
        return Err(malformed(format!(
            "{} needs {} numbers, not {}",
            types.display(ty),
            elements.len(),
            literals.len()
        )));
    }
    let scalars = literals.iter().zip(elements).map(|(literal, element)| literal.scalar(types, element));
    Ok(encode(types, ty, &scalars.collect::<Result<Vec<_>>>()?))
}

/// An array's elements, each at the stride of its type.
fn buffer(types: &Types, literals: &[Literal]) -> Result<Image> {
    let mut image = Image::new();
    for literal in literals {
        let ty = literal.ty.ok_or_else(|| malformed("a buffer must name the type of its elements"))?;
        let end = image.len() + types.size(ty) as usize;
        image.extend(value(types, ty, &[*literal])?);
        image.resize(end, Byte::UNKNOWN);
    }
    Ok(image)
}

fn require_same(what: impl std::fmt::Display, expected: &Image, found: &[u8]) -> Result<()> {
    match first_difference(expected, found) {
        Some(Difference { start, found, expected, .. }) => {
            Err(Error::fault(format!("byte {start} of {what}: {found}, expected {expected}")))
        }
        None => Ok(()),
    }
}

impl<'a> RunLine<'a> {
    /// `text` is what follows `; run:`.
    pub fn parse(text: &'a str) -> Result<Self> {
        let split = text
            .trim()
            .strip_prefix('@')
            .and_then(|text| text.split_once('('))
            .and_then(|(head, rest)| Some((head, rest.rsplit_once(')')?)));
        let (head, (list, tail)) = split.ok_or_else(|| malformed("expected `@function(arguments)`"))?;
        let (function, threads) = head.split_once("<<<").unwrap_or((head, "1"));
        let threads = threads.trim_end_matches('>').parse().map_err(|_| malformed("expected `<<<threads>>>`"))?;
        let mut depth = 0;
        let mut previous = ' ';
        let is_separator = |c: char| {
            depth += i32::from("<[{".contains(c)) - i32::from(">]}".contains(c) && previous != '-');
            previous = c;
            c == ',' && depth == 0
        };
        let argument = |text: &'a str| {
            let ((before, after), ty) =
                (text.split_once("->").map_or((text, None), |(before, after)| (before, Some(after))), &mut None);
            Ok(Argument { before: literals(before, ty)?, after: after.map(|after| literals(after, ty)).transpose()? })
        };
        let arguments: Vec<_> =
            list.split(is_separator).filter(|text| !text.trim().is_empty()).map(argument).collect::<Result<_>>()?;
        let result = match tail.trim().strip_prefix("==") {
            Some(result) => Some(literals(result, &mut None)?),
            None if tail.trim().is_empty() && arguments.iter().any(|argument| argument.after.is_some()) => None,
            None => return Err(malformed("expected `== value`, or a buffer with `-> [values]`")),
        };
        Ok(Self { function, threads, arguments, result })
    }

    /// Makes the call on `code` or, without it, on the interpreter. A wrong value is a [fault](crate::ErrorKind::Fault).
    pub fn run(&self, interpreter: &Interpreter, code: Option<&dyn Program>) -> Result<()> {
        let (types, function) = (&interpreter.module.types, interpreter.function(self.function)?.1);
        let signature = &function.signature;
        if signature.params.len() != self.arguments.len() || (self.threads != 1 && !function.is_kernel()) {
            return Err(malformed(format!(
                "`@{}` takes {} arguments, and only kernels take a thread count",
                self.function,
                signature.params.len()
            )));
        }
        let mut memory = Memory::bounded(interpreter.pointer_bits());
        let (mut arguments, mut outputs) = (Vec::new(), Vec::new());
        for (index, (param, Argument { before, after })) in signature.params.iter().zip(&self.arguments).enumerate() {
            let ty = passed_type(param);
            let is_buffer = ty.is_pointer() && ty.is_scalar() && !matches!(before[..], [Literal { text: "null", .. }]);
            let mut bytes = if is_buffer {
                let after = after.as_deref().map(|after| buffer(types, after)).transpose()?;
                let mut bytes = image_bytes(&buffer(types, before)?);
                bytes.extend(garbage(0, after.as_ref().map_or(0, Image::len).saturating_sub(bytes.len())));
                let address = memory.allocate(&format!("argument {index}"), bytes, true);
                outputs.extend(after.map(|after| (index, address, after)));
                address.to_le_bytes().to_vec()
            } else if after.is_some() {
                return Err(malformed(format!("argument {index} is not a pointer")));
            } else {
                image_bytes(&value(types, ty, before)?)
            };
            bytes.resize(types.size(ty) as usize, 0);
            arguments.push(bytes);
        }
        let mut expected =
            self.result.as_deref().map(|result| value(types, signature.result.ty, result)).transpose()?;
        let launch = Launch::new(self.function, self.threads, arguments);
        let returned = match code {
            None => {
                let returned = interpreter.run(&launch, &mut memory, &mut Shadow::default())?.1;
                returned.iter().map(|byte| if byte.doubt == Doubt::Poison { !byte.value } else { byte.value }).collect()
            }
            Some(code) => match Entry::of(interpreter, code, self.function)? {
                Entry::Kernel => code.launch(&launch, &mut memory).map(|_| Vec::new())?,
                Entry::Caller(kernel) => {
                    through_caller(types, function, code, Launch { kernel, ..launch }, &mut memory)?
                }
                Entry::Direct => {
                    expected = expected.map(|image| promoted(types, &signature.result, image));
                    code.call(
                        &Launch { arguments: promoted_arguments(types, function, &launch.arguments), ..launch },
                        &mut memory,
                    )?
                }
            },
        };
        expected.map_or(Ok(()), |expected| require_same("the result", &expected, &returned))?;
        outputs.into_iter().try_for_each(|(index, address, expected)| {
            let mut bytes = vec![0; expected.len()];
            memory.read(address, &mut bytes)?;
            require_same(format_args!("argument {index}"), &expected, &bytes)
        })
    }
}

fn through_caller(
    types: &Types,
    function: &Function,
    code: &dyn Program,
    mut launch: Launch,
    memory: &mut Memory,
) -> Result<Vec<u8>> {
    let mut result = garbage(1, types.size(function.signature.result.ty) as usize);
    launch.arguments.push(result.clone());
    let mut address = 0;
    for bytes in &mut launch.arguments {
        address = memory.allocate_aligned("an argument or the result", std::mem::take(bytes), true, 4096);
        *bytes = address.to_le_bytes()[..code.pointer_bits() as usize / 8].to_vec();
    }
    code.launch(&launch, memory)?;
    memory.read(address, &mut result).map(|()| result)
}
