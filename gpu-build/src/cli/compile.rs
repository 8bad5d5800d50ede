//! `gpu-build compile`.

use std::path::{Path, PathBuf};

use jzon::{JsonValue, object};
use model::error::Result;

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
}

impl Form {
    fn format(self) -> Format {
        match self {
            Form::Fatbin => Format::Fatbin,
            Form::Cubin => Format::Cubin,
            Form::Ptx => Format::Ptx,
            Form::Bitcode => Format::Bitcode,
            Form::Hsaco => Format::Hsaco,
        }
    }
}

pub(super) fn run(arguments: Arguments) -> Result<Outcome> {
    let mut build = Build::new();
    build.name(arguments.name).out_dir(arguments.out_dir);
    for path in arguments.sources {
        if path.is_dir() {
            build.dir(path);
        } else if path.ends_with("Cargo.toml") {
            build.module(folder_name(&path), |module| module.rust_crate(&path));
        } else {
            build.file(path);
        }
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
    let generated = report.generated_file().display().to_string();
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
        Kind::Library { files } => fields["files"] = files.into(),
    }
    if !summary.log.is_empty() {
        fields["log"] = summary.log.clone().into();
    }
    fields
}
