//! Inline PTX and NVVM intrinsics, which run on the PTX simulator against the interpreter's memory.

use lanec_ir::{AddressSpace, Align, AsmId, EntityRef, InlineAsm, Type};

use super::floating::widen;
use super::nvvm;
use super::real::Real;
use super::shadow::{Shadow, Touch};
use super::thread::{Context, Site, Step};
use super::value::{Byte, Doubt, Image, Scalar, Scalars, decode, encode, exact_image};
use crate::block::{Party, Pause, Reach};
use crate::memory::Location;
use crate::ptx::{Access, Host, Snippet, SnippetRun, Windows};
use crate::{Error, ErrorKind, Result};

/// The errors that the PTX manual states, for arguments of modest size. The first row that the text contains counts.
const APPROXIMATIONS: [(&str, (u32, f64)); 6] = [
    ("sin.approx", (0, 1e-4)),
    ("cos.approx", (0, 1e-4)),
    ("lg2.approx", (2, 3e-7)),
    ("tanh.approx", (0, 1e-3)),
    (".approx", (2, 0.0)),
    ("div.full", (2, 0.0)),
];

/// PTX whose first operands are an instruction's results.
pub(super) struct InlinePtx {
    snippet: Snippet,
    /// The operand that each argument goes into; none for a constant that went into the text.
    inputs: Vec<Option<usize>>,
    /// How far a float result may be off: in units in the last place, and absolutely.
    error: (u32, f64),
}

pub(super) struct PtxRun {
    run: SnippetRun,
    /// Whether anything in doubt has gone in, from an operand, from memory or from another lane.
    is_tainted: bool,
}

struct Shadowed<'a> {
    shadow: &'a mut Shadow,
    reach: Reach<'a>,
    windows: &'a Windows,
    thread: u32,
    is_tainted: &'a mut bool,
}

impl Host for Shadowed<'_> {
    fn windows(&self) -> &Windows {
        self.windows
    }

    fn read(&mut self, location: Location, out: &mut [u8], _: Access) -> Result<()> {
        let location = self.reach.global.resolve(location);
        self.shadow.note_alignment(location, Align::at_least(out.len() as u64));
        let image = self.shadow.read(&mut self.reach, location, out.len(), self.thread, Touch::Read)?;
        for (out, byte) in out.iter_mut().zip(image) {
            *out = byte.value;
            *self.is_tainted |= byte.known != 0xFF;
        }
        Ok(())
    }

    fn write(&mut self, location: Location, bytes: &[u8], _: Access) -> Result<()> {
        let location = self.reach.global.resolve(location);
        self.shadow.note_alignment(location, Align::at_least(bytes.len() as u64));
        let byte = |&value: &u8| if *self.is_tainted { Byte { value, ..Byte::UNKNOWN } } else { Byte::exact(value) };
        self.shadow.write(
            &mut self.reach,
            location,
            &bytes.iter().map(byte).collect::<Image>(),
            self.thread,
            Touch::Write,
        )
    }
}

/// Replaces `$0` and `${0:x}` with the text of that operand.
fn substitute(text: &str, operands: &[String]) -> String {
    let reference = |part: &str| {
        let (name, rest) = match part.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len())),
        };
        let operand =
            if name == ":uid" { "0" } else { operands.get(name.split(':').next()?.parse::<usize>().ok()?)? };
        Some(format!("{operand}{rest}"))
    };
    let piece = |piece: &str| {
        let mut parts = piece.split('$');
        let start = parts.next().unwrap_or("").to_owned();
        parts.fold(start, |done, part| done + &reference(part).unwrap_or_else(|| format!("${part}")))
    };
    text.split("$$").map(piece).collect::<Vec<_>>().join("$")
}

impl Context<'_, '_> {
    fn result_types(&self, ty: Type) -> Vec<Type> {
        match ty {
            Type::VOID => Vec::new(),
            _ if ty.is_aggregate() => self.world.module.types.members(ty).map(|(member, _)| member).collect(),
            _ => vec![ty],
        }
    }

    fn parse_ptx(&self, text: &str, widths: &[u32], inputs: Vec<Option<usize>>, what: &str) -> Result<InlinePtx> {
        let address_bits = self.world.module.types.layout().pointer_bits(AddressSpace::GENERIC);
        // The text may lean on declarations elsewhere in the PTX file, so an error does not prove it wrong.
        let snippet = Snippet::parse(text, widths, address_bits).map_err(|error| match error.kind() {
            ErrorKind::Unsupported => error,
            _ => Error::unsupported(format_args!("{what}: {error}")),
        })?;
        let error = APPROXIMATIONS.iter().find(|(name, _)| text.contains(name)).map_or((0, 0.0), |&(_, error)| error);
        Ok(InlinePtx { snippet, inputs, error })
    }

    fn assembly(&self, site: &Site, asm: &InlineAsm) -> Result<InlinePtx> {
        let (mut widths, mut texts, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        for constraint in
            asm.constraints.split(',').filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'))
        {
            let (letter, position) = (constraint.trim_start_matches(['=', '&']), inputs.len());
            let constant = match letter {
                "n" | "i" => {
                    site.plan.body.args(site.value).get(position).and_then(|&arg| site.plan.body.as_signed(arg))
                }
                _ => None,
            };
            let tied = letter.parse().ok().filter(|&output: &usize| output < widths.len());
            let width = match letter {
                "b" => 1,
                "c" | "h" => 16,
                "r" | "f" => 32,
                "l" | "d" | "N" => 64,
                "q" => 128,
                _ if constant.is_some() || tied.is_some() => 64,
                _ => return Err(Error::unsupported(format_args!("the constraint `{constraint}`"))),
            };
            if !constraint.starts_with('=') {
                inputs.push(Some(tied.unwrap_or(widths.len())).filter(|_| constant.is_none()));
            }
            texts
                .push(constant.map_or_else(|| format!("%{}", tied.unwrap_or(widths.len())), |value| value.to_string()));
            widths.push(width);
        }
        if inputs.len() != site.args.len() || widths.len() != inputs.len() + self.result_types(site.inst.ty).len() {
            return Err(Error::input("the constraints do not match the operands"));
        }
        self.parse_ptx(&substitute(&asm.text, &texts), &widths, inputs, "this inline PTX")
    }

    fn intrinsic(&self, site: &Site, name: &str) -> Result<InlinePtx> {
        let (types, results) = (&self.world.module.types, self.result_types(site.inst.ty));
        let arguments: Vec<Type> = (0..site.args.len()).map(|position| site.arg_type(position)).collect();
        let constants: Vec<u64> = site.args.iter().map(|arg| arg.first().map_or(0, Scalar::low)).collect();
        let what = format!("`llvm.{name}`");
        let call = nvvm::Call { results: &results, arguments: &arguments, constants: &constants };
        let text =
            name.strip_prefix("nvvm.").and_then(|name| call.ptx(name)).ok_or_else(|| Error::unsupported(&what))?;
        let widths: Vec<u32> = results.iter().chain(&arguments).map(|&ty| types.bits(ty)).collect();
        self.parse_ptx(&text, &widths, (results.len()..widths.len()).map(Some).collect(), &what)
    }

    /// `__nvvm_reflect`, which asks about the target by name.
    pub fn reflect(&mut self, args: &[Scalars], ty: Type) -> Result<Scalar> {
        let (pointer, mut name) =
            (args.first().ok_or_else(|| Error::input("`__nvvm_reflect` takes a name"))?, Vec::new());
        loop {
            let address = Scalar::new(pointer[0].low() + name.len() as u64);
            match self.read(&address, ty.address_space(), 1, Align::ONE)?[0].value {
                0 => break,
                byte => name.push(byte),
            }
        }
        let sm = self.world.cpu.trim_start_matches("sm_").trim_end_matches(['a', 'f']).parse().unwrap_or(0u64);
        Ok(Scalar::new(match &name[..] {
            b"__CUDA_ARCH" => sm * 10,
            b"__CUDA_FTZ" => self.world.module.flag("nvvm-reflect-ftz").unwrap_or(0) as u64,
            b"__CUDA_PREC_SQRT" => self.world.module.flag("nvvm-reflect-prec-sqrt").unwrap_or(0) as u64,
            _ => 0,
        }))
    }

    /// Runs the intrinsic of this name or, without one, inline assembly.
    pub fn nvidia(&mut self, site: &Site, name: Option<&str>) -> Result<Step> {
        let (module, who) = (self.world.module, self.who);
        if name == Some("nvvm.reflect") {
            return Ok(self.reflect(site.args, site.arg_type(0))?.into());
        }
        let make = || match name {
            Some(name) => self.intrinsic(site, name),
            None => self.assembly(site, &module.asms[AsmId::from_u32(site.inst.imm)]),
        };
        let InlinePtx { snippet, inputs, error } =
            Result::as_ref(site.plan.ptx[site.value.index()].get_or_init(|| Box::new(make()))).map_err(Error::clone)?;
        let PtxRun { mut run, mut is_tainted } = match self.thread.ptx.take() {
            Some(paused) => paused,
            None => self.start_ptx(site, snippet, inputs)?,
        };
        // Each offer ends with whether its thread is tainted.
        is_tainted |= site.offers.iter().copied().flatten().flatten().any(|offer| offer.last() == Some(&1));
        let reach = Reach { global: self.world.memory, shared: &mut self.world.shared, stack: &mut self.thread.stack };
        let windows = &self.world.layout.windows;
        let host =
            &mut Shadowed { shadow: self.world.shadow, reach, windows, thread: who.index, is_tainted: &mut is_tainted };
        if let Some(mut pause) = snippet.resume(&mut run, who, &mut self.thread.state, host, site.offers)? {
            if let Pause::Meet(party, offer) = &mut pause {
                offer.push(is_tainted.into());
                if matches!(party, Party::Converged(_)) {
                    *party = self.converged();
                }
            }
            self.thread.ptx = Some(PtxRun { run, is_tainted });
            return Ok(Step::Pause(pause));
        }
        self.thread.carry = run.carry();
        let mut results = Scalars::new();
        for (operand, ty) in self.result_types(site.inst.ty).into_iter().enumerate() {
            for scalar in decode(&module.types, ty, &exact_image(&snippet.operand(&run, operand).to_le_bytes())) {
                let is_nan = ty.is_float() && Real { ty: ty.element(), bits: scalar.bits.low128() }.is_nan();
                let doubt = if is_tainted {
                    Doubt::Unknown
                } else if is_nan {
                    Doubt::Nan(ty.element())
                } else {
                    Doubt::None
                };
                results.push(widen(Scalar { doubt, ..scalar }, ty.element(), error.0, error.1));
            }
        }
        Ok(Step::Done(results))
    }

    fn start_ptx(&self, site: &Site, snippet: &Snippet, inputs: &[Option<usize>]) -> Result<PtxRun> {
        let (types, mut is_tainted, mut values) = (&self.world.module.types, false, Vec::new());
        for (position, (arg, operand)) in site.args.iter().zip(inputs).enumerate() {
            let (ty, doubt) = (site.arg_type(position), Doubt::of(arg));
            if types.store_size(ty) > 16 {
                return Err(Error::unsupported("an operand of more than 128 bits"));
            }
            if self.world.is_check() && (ty.is_pointer() || ty == Type::I1) {
                self.settled(&arg[0], "an address or a predicate")?;
            }
            is_tainted |= !doubt.is_settled();
            let value = encode(types, ty, arg).iter().rev().fold(0, |value, byte| value << 8 | u128::from(byte.value));
            values.extend(operand.map(|operand| (operand, value)));
        }
        Ok(PtxRun { run: snippet.start(values.into_iter(), self.thread.carry, self.who), is_tainted })
    }
}
