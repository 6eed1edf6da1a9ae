//! Checks lanec on the vendors' maths libraries, which the user brings.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use lanec::{Format, Inputs, Options, Trace};
use lanec_sim::random::scramble;
use lanec_sim::{Launch, Memory, Program, amd, ptx};

const SAMPLES: u64 = 200;

/// A function of one operand: the host's, the interval to try, and its error in ulp as CUDA's manual gives it for
/// `float` and `double` and as OpenCL does for both.
type Row = (&'static str, fn(f64) -> f64, [f64; 2], [u64; 3]);

const FUNCTIONS: &[Row] = &[
    ("sin", f64::sin, [-20.0, 20.0], [2, 2, 4]),
    ("sin", f64::sin, [1e6, 1e12], [2, 2, 4]),
    ("cos", f64::cos, [-20.0, 20.0], [2, 2, 4]),
    ("tan", f64::tan, [-20.0, 20.0], [4, 2, 5]),
    ("asin", f64::asin, [-1.0, 1.0], [4, 2, 4]),
    ("acos", f64::acos, [-1.0, 1.0], [3, 2, 4]),
    ("atan", f64::atan, [-20.0, 20.0], [2, 2, 5]),
    ("sinh", f64::sinh, [-20.0, 20.0], [3, 2, 4]),
    ("cosh", f64::cosh, [-20.0, 20.0], [2, 1, 4]),
    ("tanh", f64::tanh, [-5.0, 5.0], [2, 1, 5]),
    ("exp", f64::exp, [-80.0, 80.0], [2, 1, 3]),
    ("exp2", f64::exp2, [-120.0, 120.0], [2, 1, 3]),
    ("expm1", f64::exp_m1, [-2.0, 2.0], [1, 1, 3]),
    ("log", f64::ln, [0.0, 100.0], [1, 1, 3]),
    ("log2", f64::log2, [0.0, 100.0], [1, 1, 3]),
    ("log10", f64::log10, [0.0, 100.0], [2, 1, 3]),
    ("log1p", f64::ln_1p, [-0.9, 3.0], [1, 1, 2]),
    ("cbrt", f64::cbrt, [-100.0, 100.0], [1, 1, 2]),
    ("sqrt", f64::sqrt, [0.0, 100.0], [1, 0, 3]),
];

/// Compiles all of the first file, and runs its common functions. The others are libraries that it needs.
pub fn run(paths: Vec<PathBuf>) -> Result<()> {
    let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let contents: Vec<Vec<u8>> = paths.iter().map(read).collect::<Result<_>>()?;
    let files: Vec<&[u8]> = contents.iter().map(Vec::as_slice).collect();
    let first = files.first().context("`libraries` needs libdevice or ocml")?;
    let is_amd = lanec::data_layout(first, &Options::default())? == lanec::DataLayout::Amdgcn;
    let mut failures = 0;
    for cpu in if is_amd { &["gfx942", "gfx1100"][..] } else { &["sm_80"] } {
        let mut options = Options::for_cpu(*cpu);
        options.format = if is_amd { Format::Loadable } else { Format::Assembly };
        for optimize_ir in [false, true] {
            options.optimize_ir = optimize_ir;
            compile(Inputs { modules: &files[..1], libraries: &files[1..] }, &options)?;
            for (row, is_double) in FUNCTIONS.iter().flat_map(|row| [(row, false), (row, true)]) {
                if let Err(error) = check(row, is_double, &files, &options) {
                    println!("FAILED {} on {cpu} (double: {is_double}, optimised: {optimize_ir}): {error:#}", row.0);
                    failures += 1;
                }
            }
        }
        println!("{cpu}: the whole library compiles, and {} kernels were run", 4 * FUNCTIONS.len());
    }
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

fn compile(inputs: Inputs, options: &Options) -> Result<Vec<u8>> {
    lanec::compile_traced(inputs, options, &mut Trace::default()).map_err(|error| anyhow!("{error}"))
}

fn check(
    &(name, host, [low, high], errors): &Row,
    is_double: bool,
    libraries: &[&[u8]],
    options: &Options,
) -> Result<()> {
    let (ty, bits, is_amd) =
        (if is_double { "double" } else { "float" }, 32 << u32::from(is_double), options.format == Format::Loadable);
    let (convention, group, callee) = match is_amd {
        true => ("amdgpu_kernel", "amdgcn.workgroup.id.x", format!("__ocml_{name}_f{bits}")),
        false => {
            ("ptx_kernel", "nvvm.read.ptx.sreg.ctaid.x", format!("__nv_{name}{}", if is_double { "" } else { "f" }))
        }
    };
    let kernel = format!(
        "declare {ty} @{callee}({ty})
         define {convention} void @map(ptr addrspace(1) %cells) {{
           %index = call i32 @llvm.{group}()
           %cell = getelementptr i64, ptr addrspace(1) %cells, i32 %index
           %x = load {ty}, ptr addrspace(1) %cell
           %y = call {ty} @{callee}({ty} %x)
           store {ty} %y, ptr addrspace(1) %cell
           ret void
         }}"
    );
    let code = compile(Inputs { modules: &[kernel.as_bytes()], libraries }, options)?;
    let program: Box<dyn Program> = match is_amd {
        true => Box::new(amd::AmdProgram::new(amd::read_object(&code)?)),
        false => Box::new(ptx::Module::parse(str::from_utf8(&code)?)?),
    };

    let encode = |x: f64| if is_double { x.to_bits() } else { (x as f32).to_bits().into() };
    let decode = |cell: u64| if is_double { f64::from_bits(cell) } else { f32::from_bits(cell as u32).into() };
    let operands: Vec<u64> =
        (1..=SAMPLES).map(|seed| encode(low + (high - low) * (scramble(seed) as f64 / u64::MAX as f64))).collect();
    let mut memory = Memory::bounded(64);
    let address = memory.allocate("cells", operands.iter().flat_map(|cell| cell.to_le_bytes()).collect(), true);
    let launch = Launch { grid: [SAMPLES as u32, 1, 1], ..Launch::new("map", 1, vec![address.to_le_bytes().into()]) };
    program.launch(&launch, &mut memory)?;

    // The host's own `double` may be an ulp off.
    let allowed = errors[if is_amd { 2 } else { is_double.into() }] + u64::from(is_double);
    let results = memory.contents_mut(address).context("the buffer is gone")?;
    for (&operand, &result) in operands.iter().zip(results.as_chunks().0) {
        let (x, found) = (decode(operand), u64::from_le_bytes(result));
        let distance = encode(host(x)).abs_diff(found);
        ensure!(distance <= allowed, "{x:e} gives {:e}, which is {distance} ulp from {:e}", decode(found), host(x));
    }
    Ok(())
}
