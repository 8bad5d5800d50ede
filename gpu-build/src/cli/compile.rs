//! `gpu-build compile`.

use std::path::{Path, PathBuf};

use jzon::{JsonValue, object};
use model::error::{self, Result};

use super::Outcome;
use crate::pipeline::{Kind, Summary};
use crate::settings::{Build, Format};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Source files, folders to scan for them, and the Cargo.toml of crates with kernels in Rust.
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    /// Where `gpu-build/<name>.rs` and the images go.
    #[arg(short, long, value_name = "FOLDER")]
    out_dir: PathBuf,
    /// The build's name.
    #[arg(long, default_value = "kernels")]
    name: String,
    /// The targets, such as "80;90a". GPU_BUILD_ARCHS replaces them. [default: portable]
    #[arg(long, value_name = "LIST")]
    archs: Option<String>,
    /// The forms to embed. [default: fatbin]
    #[arg(long, value_delimiter = ',')]
    format: Vec<Form>,
    /// Search this folder for headers.
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Define a macro.
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Give the compiler one argument.
    #[arg(long, allow_hyphen_values = true)]
    flag: Vec<String>,
    /// Leave matching files out of the scanned folders.
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// State a kernel's parameters, as in "clip(x: *const f32, n: i32)". This option and the next
    /// three are for every module, unless the value starts with a module's name and `=`.
    #[arg(long, value_name = "KERNEL(LIST)")]
    signature: Vec<String>,
    /// Build instances of a template or a Triton kernel, as in "clip<{256,1024}>".
    #[arg(long, value_name = "PATTERN")]
    instances: Vec<String>,
    /// Give one launcher to kernels that differ by type, as in "affine_{}".
    #[arg(long, value_name = "PATTERN")]
    family: Vec<String>,
    /// Vouch for a kernel's contract, as in "saxpy(x[n], y[n]; threads = n)". Safe code relies on it.
    #[arg(long, value_name = "KERNEL(TEXT)")]
    unsafe_contract: Vec<String>,
    /// Make the sources one static library of host code with this name, in place of modules.
    #[arg(long, value_name = "NAME", conflicts_with_all = ["signature", "instances", "family", "unsafe_contract", "format"])]
    library: Option<String>,
    /// Have the library link this one, as in "cublas".
    #[arg(short = 'l', long, value_name = "NAME", requires = "library")]
    link: Vec<String>,
    /// Also write a prebuilt bundle into this folder.
    #[arg(long, value_name = "FOLDER")]
    export: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Fatbin,
    Cubin,
    Ptx,
    Bitcode,
    Hsaco,
    OptixIr,
}

impl Form {
    fn format(self) -> Format {
        match self {
            Form::Fatbin => Format::Fatbin,
            Form::Cubin => Format::Cubin,
            Form::Ptx => Format::Ptx,
            Form::Bitcode => Format::Bitcode,
            Form::Hsaco => Format::Hsaco,
            Form::OptixIr => Format::OptixIr,
        }
    }
}

pub(super) fn run(arguments: Arguments) -> Result<Outcome> {
    let mut build = Build::new();
    build.name(&arguments.name).out_dir(&arguments.out_dir);
    match &arguments.library {
        Some(name) => add_library(name, &arguments, &mut build),
        None => add_modules(&arguments, &mut build)?,
    }
    if !arguments.format.is_empty() {
        build.formats(arguments.format.into_iter().map(Form::format));
    }
    for text in &arguments.define {
        let (name, value) = text.split_once('=').unzip();
        build.define(name.unwrap_or(text), value);
    }
    for folder in arguments.include {
        build.include(folder);
    }
    build.options.archs = arguments.archs;
    build.options.flags = arguments.flag;
    build.excludes = arguments.exclude;
    let report = match arguments.export {
        Some(folder) => build.prebuilt(folder).export()?,
        None => build.compile()?,
    };
    let generated = match &arguments.library {
        Some(name) => report.generated_file().with_file_name(format!("{name}.library.rs")),
        None => report.generated_file().to_owned(),
    };
    let generated = generated.display().to_string();
    let modules: Vec<_> = report.outcome.summaries.iter().map(summary).collect();
    let facts = object! {
        generated_file: generated.as_str(),
        cuda_version: report.cuda_version().map(|(major, minor)| format!("{major}.{minor}")),
        targets: report.targets(),
        modules: modules,
        warnings: report.warnings(),
    };
    Ok(Outcome::new(format!("{report}generated: {generated}"), facts))
}

fn add_library(name: &str, arguments: &Arguments, build: &mut Build) {
    build.library(name, |library| {
        for path in &arguments.sources {
            if path.is_dir() {
                library.dir(path)
            } else {
                library.file(path)
            };
        }
        arguments.link.iter().fold(library, |library, name| library.link(name))
    });
}

fn add_modules(arguments: &Arguments, build: &mut Build) -> Result<()> {
    for path in &arguments.sources {
        if path.is_dir() {
            build.dir(path);
        } else if path.ends_with("Cargo.toml") {
            build.module(folder_name(path), |module| module.rust_crate(path));
        } else {
            build.file(path);
        }
    }
    for (modules, pattern) in arguments.instances.iter().map(|value| for_modules(value)) {
        build.modules(modules, |module| module.instances(pattern));
    }
    for (modules, pattern) in arguments.family.iter().map(|value| for_modules(value)) {
        build.modules(modules, |module| module.family(pattern));
    }
    for (modules, value) in arguments.signature.iter().map(|value| for_modules(value)) {
        let (kernel, parameters) = kernel_and_text("--signature", value)?;
        build.modules(modules, |module| module.signature(kernel, parameters));
    }
    for (modules, value) in arguments.unsafe_contract.iter().map(|value| for_modules(value)) {
        let (kernel, text) = kernel_and_text("--unsafe-contract", value)?;
        // SAFETY: whoever gives this option vouches for the contract.
        build.modules(modules, |module| unsafe { module.contract(kernel, text) });
    }
    Ok(())
}

/// Splits `module=value`. A value without such a start is for every module.
fn for_modules(value: &str) -> (&str, &str) {
    value
        .split_once('=')
        .filter(|(modules, _)| !modules.contains(['<', '(']))
        .unwrap_or(("*", value))
}

/// Splits `kernel(text)`.
fn kernel_and_text<'a>(option: &str, value: &'a str) -> Result<(&'a str, &'a str)> {
    let parts = value.trim().strip_suffix(')').and_then(|rest| rest.split_once('('));
    let problem = "write the kernel's name, and then the rest in parentheses";
    let (kernel, text) =
        parts.ok_or_else(|| error::setting(format!("{option} {value:?}"), problem))?;
    Ok((kernel.trim(), text))
}

fn folder_name(file: &Path) -> String {
    let file = file.canonicalize().unwrap_or(file.to_owned());
    let folder = file.parent().and_then(Path::file_name).unwrap_or("kernels".as_ref());
    folder.to_string_lossy().into_owned()
}

fn summary(summary: &Summary) -> JsonValue {
    let mut fields = object! {
        name: summary.name.as_str(),
        objects: summary.objects.clone(),
        bytes: summary.bytes,
        compiler: summary.notes.first().and_then(|note| note.strip_prefix("by ")),
    };
    match summary.kind {
        Kind::Module { kernels } => fields["kernels"] = kernels.into(),
        Kind::Library { files } => {
            fields["files"] = files.into();
            fields["rustc_arguments"] = summary.link.clone().into();
        }
    }
    if !summary.log.is_empty() {
        fields["log"] = summary.log.clone().into();
    }
    fields
}
