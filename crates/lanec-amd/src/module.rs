//! Compiles what a module needs, function by function, and then describes its kernels.

use lanec_amd_isa::object::TargetId;
use lanec_ir::*;
use lanec_passes::{Context, Contraction, Observer};
use rustc_hash::FxHashMap;

use crate::description::Amdgpu;
use crate::finish::{self, Listing, Resources};
use crate::interface::{self, Interface, Survey, is_elsewhere};
use crate::output::{Launch, Output, write_object};
use crate::structure::Plan;
use crate::{allocate, schedule, select, structure};

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: TargetId,
    /// The wave size on RDNA. For this and the next two, `None` leaves it to each function's features.
    pub wave64: Option<bool>,
    /// RDNA: whether a work-group stays on one compute unit.
    pub cu_mode: Option<bool>,
    /// CDNA: whether a work-group may span several compute units.
    pub split_groups: Option<bool>,
    /// 5 or 6. A module's own flag comes first, and the default is 6.
    pub code_object_version: Option<u8>,
    pub format: Format,
    /// Whether a loadable object may call functions that only the loader can find.
    pub allows_undefined: bool,
    pub optimize: bool,
    pub contraction: Contraction,
    /// Whether subnormal `float`s are flushed to zero. `None` leaves it to each function's attributes.
    pub flush_f32: Option<bool>,
    /// Bounds on the registers that are allocated, below those that a function's attributes set.
    pub max_sgprs: Option<u16>,
    pub max_vgprs: Option<u16>,
}

/// The form of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Assembly,
    /// An object for a linker.
    Relocatable,
    /// A code object that the runtime loads as it is.
    Loadable,
}

/// The names that an [`Observer`] hears after those of [`lanec_passes::PASSES`], in order.
pub const PASSES: [&str; 6] = [STRUCTURE, "select", "schedule", "allocate", "finish", EMIT];
const STRUCTURE: &str = "structure";
const EMIT: &str = "emit";

const UNKNOWN_CALLEE_VGPRS: u16 = 256;

/// The code for a verified module. Internal functions and variables that nothing needs are left out.
pub fn compile(mut module: Module, options: &Options, observer: &mut dyn Observer) -> Result<Vec<u8>> {
    if !module.module_asm.is_empty() && options.format != Format::Assembly {
        // Such lines may define anything, so only the assembler can join them with the rest.
        let text = compile(module, &Options { format: Format::Assembly, ..*options }, observer)?;
        return assemble(&String::from_utf8_lossy(&text), options)
            .map_err(|error| Error::new(format!("`module asm` is not valid: {error}")));
    }
    let version = module.flag("amdhsa_code_object_version").map(|hundreds| hundreds / 100);
    let version = version.or(options.code_object_version.map(i64::from)).unwrap_or(6);
    ensure!(matches!(version, 5 | 6), "code object version {version} is not supported; 5 and 6 are");
    let described = |isa| Amdgpu { isa, flush_f32: options.flush_f32 };
    lanec_passes::runtime::link(&mut module, &described(options.target.cpu.isa()))?;
    let (survey, machine_of) = (Survey::new(&mut module), interface::machine(&module, options));
    let mut output = Output::new(&module, options, version as u8);

    let defined: Vec<GlobalId> =
        survey.needed.iter().copied().filter(|&id| !is_elsewhere(&module.globals[id])).collect();
    let (mut resources, mut launches) = (FxHashMap::default(), Vec::new());
    for &id in &defined {
        // An empty body stays behind, to show that the function is defined here.
        let body = module.function_mut(id).and_then(|function| function.body.replace(Body::default()));
        let Some((body, function)) = body.zip(module.function(id)) else { continue };
        let (machine, at_function) = (machine_of(function), |error: Error| error.at(module.globals[id].offset));
        let passes = lanec_passes::Options { optimize: options.optimize, contraction: options.contraction };
        let cx = Context { module: &module, id, function, target: &described(machine.isa), options: passes };
        let mut body = lanec_passes::lower(cx, body, observer).map_err(at_function)?;
        let plan = structure::run(cx, &mut body);
        let mut done = |pass| observer.after_pass(pass, &module, id, &body);
        done(STRUCTURE);
        let interface = Interface::new(cx, machine, options, &survey, select::has_dynamic_allocas(&body, &plan))
            .map_err(at_function)?;
        let listing = machine_code(cx, &interface, &body, &plan, &mut done).map_err(at_function)?;
        let own = output.function(&module, id, function.is_kernel(), &listing).map_err(at_function)?;
        resources.insert(id, own);
        match &interface.kernel {
            Some(kernel) => launches.push(Launch {
                id,
                machine,
                descriptor: kernel.descriptor,
                metadata: kernel.metadata(&module, function, machine, interface.lds.has_dynamic_part),
                occupancy: interface.occupancy,
                lds_bytes: interface.lds.bytes,
            }),
            None => output.comment(&module, id, "Function", own),
        }
        done(EMIT);
    }
    for launch in launches {
        let (offset, total) = (module.globals[launch.id].offset, with_callees(&launch, &survey, &resources));
        output.kernel(&module, launch, total).map_err(|error| error.at(offset))?;
    }
    for &id in &defined {
        output.variable(&module, id).map_err(|error| error.at(module.globals[id].offset))?;
    }
    defined.iter().for_each(|&id| output.alias(&module, id));
    if options.format == Format::Loadable && !options.allows_undefined {
        output.refuse_undefined_functions(&module)?;
    }
    output.finish(&module)
}

fn machine_code(
    cx: Context,
    interface: &Interface,
    body: &Body,
    plan: &Plan,
    mut done: impl FnMut(&'static str),
) -> Result<Listing> {
    let [_, select, schedule, allocate, finish, _] = PASSES;
    let mut function = select::run(cx, interface, body, plan)?;
    done(select);
    if cx.options.optimize {
        schedule::run(interface.machine.cpu, &mut function, &interface.limits);
        done(schedule);
    }
    let code = allocate::run(interface.machine.cpu, &mut function, &interface.limits)?;
    done(allocate);
    let listing = finish::run(cx, interface, &function, &code)?;
    done(finish);
    Ok(listing)
}

/// What a kernel takes together with all that may run within it.
///
/// A function from another module is taken to use all the SGPRs and VGPRs that the kernel may. How deep the stack
/// gets is then unknown, as it is with recursion, and the runtime must add its own allowance.
fn with_callees(launch: &Launch, survey: &Survey, resources: &FxHashMap<GlobalId, Resources>) -> Resources {
    let (mut total, mut depths) = (resources[&launch.id], FxHashMap::<GlobalId, u32>::default());
    let (unknown, reached) = (
        Resources { scalars: launch.machine.isa.sgprs(), has_dynamic_stack: true, ..Resources::default() },
        survey.reached_from(launch.id),
    );
    for &id in &reached {
        let own = resources.get(&id).unwrap_or(&unknown);
        let below = survey.callees(id).map(|callee| depths.get(&callee).copied());
        let (deepest, recurses) = below
            .fold((0, false), |(most, recurses), depth| (most.max(depth.unwrap_or(0)), recurses || depth.is_none()));
        total.stack_bytes = own.stack_bytes.saturating_add(deepest);
        depths.insert(id, total.stack_bytes);
        total.has_dynamic_stack |= own.has_dynamic_stack || recurses || survey[id].calls_indirectly;
        total.scalars = total.scalars.max(own.scalars);
        total.vectors = total.vectors.max(own.vectors);
        total.accumulators = total.accumulators.max(own.accumulators);
    }
    if reached.iter().any(|id| !resources.contains_key(id)) {
        let room = launch.occupancy.most_vectors().saturating_sub(total.accumulators.next_multiple_of(4));
        total.vectors = total.vectors.max(room.min(UNKNOWN_CALLEE_VGPRS));
    }
    total
}

/// The object for a file of assembly.
pub fn assemble(source: &str, options: &Options) -> Result<Vec<u8>> {
    ensure!(
        options.format != Format::Assembly,
        "the input is assembly already; choose `-filetype=obj` or `-filetype=hsaco`"
    );
    let object = lanec_amd_isa::object::Module::assemble(source, options.target, options.wave64 == Some(true))
        .map_err(|error| {
            let start: usize = source.split_inclusive('\n').take(error.line - 1).map(str::len).sum();
            Error::new(error.message).at((source.len() - source[start..].trim_start().len()) as u32)
        })?;
    write_object(&object, options.format)
}
