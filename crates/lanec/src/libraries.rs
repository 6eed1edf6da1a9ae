//! What the vendors' device libraries expect of a compiler.

use lanec_ir::*;

/// The library that defines the names that start so.
const HOMES: [(&str, &str); 3] = [("__nv_", "libdevice.10.bc"), ("__ocml_", "ocml.bc"), ("__ockl_", "ockl.bc")];

/// Defines the constants by which ocml and ockl ask what they are compiled for, unless the inputs have.
pub fn define_switches(module: &mut Module, options: &lanec_amd::Options) {
    for id in module.globals.keys() {
        let global = &module.globals[id];
        let Some(name) = global.name.strip_prefix("__oclc_").filter(|_| global.is_declaration()) else { continue };
        let Some(setting) = switch(name, module, options) else { continue };
        let global = &mut module.globals[id];
        if let Definition::Variable(variable) = &mut global.definition
            && variable.ty.is_int()
        {
            let bytes = setting.to_le_bytes().into_iter().take(module.types.store_size(variable.ty) as usize).collect();
            (variable.initializer, variable.is_constant) =
                (Some(Initializer { bytes, ..Initializer::default() }), true);
            global.linkage = Linkage::Internal;
        }
    }
}

fn switch(name: &str, module: &Module, options: &lanec_amd::Options) -> Option<u32> {
    let kernels = || module.functions().map(|(_, function)| function).filter(|function| function.is_kernel());
    let flushes = |kernel: &Function| {
        let mode = kernel.attribute("denormal-fp-math-f32").or(kernel.attribute("denormal-fp-math"));
        mode.is_some_and(|mode| mode.starts_with("preserve-sign"))
    };
    let has_wide_waves =
        |kernel: &Function| kernel.attribute("target-features").is_some_and(|all| all.contains("+wavefrontsize64"));
    let cpu = options.target.cpu;
    Some(match name {
        "finite_only_opt" | "unsafe_math_opt" => 0,
        "correctly_rounded_sqrt32" => 1,
        "daz_opt" => options.flush_f32.unwrap_or_else(|| kernels().next().is_some() && kernels().all(flushes)).into(),
        "wavefrontsize64" => {
            (cpu.generation.is_cdna() || options.wave64 == Some(true) || kernels().any(has_wide_waves)).into()
        }
        "wavefrontsize_log2" => 5 + switch("wavefrontsize64", module, options)?,
        "ABI_version" => match module.flag("amdhsa_code_object_version") {
            Some(hundreds) => hundreds as u32,
            None => 100 * u32::from(options.code_object_version.unwrap_or(6)),
        },
        // `gfx90a` is major version 9, minor version 0 and stepping 10.
        "ISA_version" => {
            let (major, rest) = cpu.name["gfx".len()..].split_at(cpu.name.len() - "gfx".len() - 2);
            let rest = u32::from_str_radix(rest, 16).ok()?;
            1000 * major.parse::<u32>().ok()? + 100 * (rest >> 4) + (rest & 15)
        }
        _ => return None,
    })
}

/// Adds to an error about a name which library has that name.
pub fn with_advice(error: Error) -> Error {
    let names = |start: &str| error.message().contains(&format!("`{start}"));
    match HOMES.iter().find(|(start, _)| names(start) && error.message().contains("defined")) {
        Some((_, library)) => {
            error.with_help(format!("the vendor's `{library}` has it: add `--link path/to/{library}`"))
        }
        None => error,
    }
}
