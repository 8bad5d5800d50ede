//! Stands in for a `build.rs`, so that tests can vary a build's settings and environment without
//! compiling one for each. Every argument is `setter=value`; those after `module=name` or
//! `library=name` are that one's.

use gpu_build::{
    Build, Compiler, CudaRuntime, Format, Library, Module, Resolved, Rocdl, Select, Spills,
};

/// Its value is the URL, the commit and the folder, with a `|` between them.
macro_rules! git_include {
    ($builder:expr, $text:expr) => {{
        let parts: Vec<_> = $text.split('|').collect();
        $builder.git_include(parts[0], parts[1], parts[2])
    }};
}

/// The setters that a build and a module share.
macro_rules! set {
    ($builder:expr, $setter:expr, $value:expr) => {
        match ($setter, $value) {
            ("file", path) => $builder.file(path),
            ("include", path) => $builder.include(path),
            ("git_include", text) => git_include!($builder, text),
            ("max_jobs", count) => $builder.max_jobs(count.parse().unwrap()),
            ("define", text) => $builder.define(pair(text).0, pair(text).1),
            ("flag", flag) => $builder.flag(flag),
            ("archs", list) => $builder.archs(list),
            ("std", standard) => $builder.std(standard),
            ("opt_level", level) => $builder.opt_level(level.parse().unwrap()),
            ("fast_math", _) => $builder.fast_math(true),
            ("line_info", _) => $builder.line_info(true),
            ("device_debug", _) => $builder.device_debug(true),
            ("max_registers", count) => $builder.max_registers(count.parse().unwrap()),
            ("spills", "warn") => $builder.spills(Spills::Warn),
            ("spills", _) => $builder.spills(Spills::Deny),
            ("ptxas", options) => $builder.ptxas_options(options),
            ("fatbinary", option) => $builder.fatbinary_options([option]),
            ("host_compiler", path) => $builder.host_compiler(path),
            ("formats", list) => $builder.formats(list.split(',').map(format)),
            ("compiler", "nvcc") => $builder.compiler(Compiler::Nvcc),
            ("compiler", _) => $builder.compiler(Compiler::Nvrtc),
            ("no_launchers", _) => $builder.launchers(false),
            ("split", _) => $builder.split(true),
            ("fast_compile", _) => $builder.fast_compile(true),
            ("relocatable", _) => $builder.relocatable(true),
            ("lto", _) => $builder.lto(true),
            ("ftz", _) => $builder.ftz(true),
            ("keep", _) => $builder.keep_intermediates(true),
            ("nvptxcompiler", _) => $builder.nvptxcompiler(true),
            ("nvfatbin", _) => $builder.nvfatbin(true),
            ("section", name) => $builder.section(name),
            ("select", "first") => $builder.select(Select::First),
            ("select", which) => {
                $builder.select(which.parse().map_or(Select::Target(which.into()), Select::Index))
            }
            ("link", path) => $builder.link_bitcode(path),
            ("link_bytes", text) => $builder.link_bitcode_bytes("in memory", text),
            ("triple", triple) => $builder.triple(triple),
            ("features", features) => $builder.features(features),
            ("libnvvm", options) => $builder.libnvvm(true).libnvvm_options(options),
            ("rocdl", _) => $builder.rocdl(
                Rocdl::new()
                    .abi(400)
                    .wave64(true)
                    .finite_only(true)
                    .unsafe_math(true)
                    .correct_sqrt(false),
            ),
            ("mlir_pipeline", passes) => $builder.mlir_pipeline(passes),
            ("mlir_opt", path) => $builder.mlir_opt(path),
            ("clang", path) => $builder.clang(path),
            ("rocm", path) => $builder.rocm(path),
            (setter, _) => panic!("no setter `{setter}`"),
        }
    };
}

fn pair(text: &str) -> (&str, &str) {
    text.split_once('=').unwrap_or((text, ""))
}

fn format(name: &str) -> Format {
    match name {
        "ptx" => Format::Ptx,
        "cubin" => Format::Cubin,
        "bitcode" => Format::Bitcode,
        "hsaco" => Format::Hsaco,
        "optix-ir" => Format::OptixIr,
        _ => Format::Fatbin,
    }
}

fn configure<'a>(module: &'a mut Module, settings: &[(&str, &str)]) -> &'a mut Module {
    settings.iter().fold(module, |module, &(setter, value)| match setter {
        "min_arch" => module.min_arch(value),
        "instantiate" => module.instantiate(pair(value).1, pair(value).0),
        "instances" => module.instances(value),
        "family" => module.family(value),
        "signature" => module.signature(pair(value).0, pair(value).1),
        // SAFETY: nothing launches the kernels of this script.
        "contract" => unsafe { module.contract(pair(value).0, pair(value).1) },
        "rust_crate" => module.rust_crate(value),
        "cargo_features" => module.cargo_features(value),
        "gpu_module" => module.gpu_module(value),
        _ => set!(module, setter, value),
    })
}

fn configure_library<'a>(library: &'a mut Library, settings: &[(&str, &str)]) -> &'a mut Library {
    settings.iter().fold(library, |library, setting| match *setting {
        ("file", path) => library.file(path),
        ("dir", path) => library.dir(path),
        ("min_arch", arch) => library.min_arch(arch),
        ("archs", list) => library.archs(list),
        ("optional", _) => library.optional(true),
        ("max_jobs", count) => library.max_jobs(count.parse().unwrap()),
        ("git_include", text) => git_include!(library, text),
        ("flag", flag) => library.flag(flag),
        ("link", name) => library.link(name),
        ("define_in", text) => library.files(pair(text).0, |files| files.define(pair(text).1, "1")),
        ("archs_in", text) => library.files(pair(text).0, |files| files.archs(pair(text).1)),
        ("relocatable", _) => library.relocatable(true),
        ("runtime", "shared") => library.cuda_runtime(CudaRuntime::Shared),
        ("runtime", _) => library.cuda_runtime(CudaRuntime::None),
        (setter, _) => panic!("no setter `{setter}`"),
    })
}

/// Prints what was resolved, and defines a macro by it as a real script would.
fn show<'a>(resolved: &Resolved, build: &'a mut Build) -> &'a mut Build {
    let is_ampere = resolved.arch_at_least(80);
    let targets = resolved.targets().join(" ");
    let has_toolkit = resolved.cuda_root().is_some() && !resolved.cuda_include_dirs().is_empty();
    let version = resolved.cuda_version();
    println!("resolved: {targets}; ampere {is_ampere}; toolkit {has_toolkit}; {version:?}");
    build.define("IS_AMPERE", if is_ampere { "1" } else { "0" })
}

fn main() -> Result<(), gpu_build::Error> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let args: Vec<_> = args.iter().map(|arg| pair(arg)).collect();
    let mut build = Build::new();
    for group in args.chunk_by(|_, next| !["module", "modules", "library"].contains(&next.0)) {
        if let [(kind @ ("module" | "modules" | "library"), name), settings @ ..] = group {
            match *kind {
                "module" => build.module(*name, |module| configure(module, settings)),
                "library" => build.library(*name, |library| configure_library(library, settings)),
                _ => build.modules(*name, |module| configure(module, settings)),
            };
            continue;
        }
        for &(setter, value) in group {
            match setter {
                "name" => build.name(value),
                "dir" => build.dir(value),
                "exclude" => build.exclude(value),
                "source" => build.source(pair(value).0, pair(value).1),
                "embed" => build.embed(pair(value).0, pair(value).1),
                "embed_libdevice" => build.embed_libdevice(true),
                "map_type" => build.map_type(pair(value).0, pair(value).1),
                "prebuilt" => build.prebuilt(value),
                "c_symbols" => build.c_symbols(value),
                "toolkit" => build.toolkit(value),
                "out_dir" => build.out_dir(value),
                "resolve" => show(&build.resolve()?, &mut build),
                _ => set!(build, setter, value),
            };
        }
    }
    build.compile().map(drop)
}
