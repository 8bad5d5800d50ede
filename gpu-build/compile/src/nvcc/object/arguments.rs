//! The arguments with which nvcc makes an object file.

use std::process::Command;

use model::error::Result;
use model::options::DebugInfo;
use model::target::{Arch, Code};
use services::env::Env;
use services::scratch::Scratch;

use crate::backend::cuda::code_options;
use crate::backend::fatbinary;
use crate::nvcc::arguments::{forward, gencode};
use crate::nvcc::driver::Nvcc;

/// The object file's name in the scratch folder.
pub(super) const OUTPUT: &str = "output.o";

/// nvcc records the names of its intermediate files in the object. They are fixed only if the files
/// are kept.
pub(super) fn write_into(scratch: &Scratch, command: &mut Command) {
    command.args(["--keep", "--keep-dir"]).arg(scratch.path());
    command.arg("-o").arg(scratch.path().join(OUTPUT));
}

/// Asks for machine code and PTX, as each target needs.
pub(super) fn gencodes(targets: &[(Arch, Code)]) -> Vec<String> {
    let mut arguments = Vec::new();
    for &(arch, code) in targets {
        if code.has_cubin() {
            arguments.push(gencode(arch, "sm"));
        }
        if code.has_ptx() {
            arguments.push(gencode(arch, "compute"));
        }
    }
    arguments
}

/// Gives the arguments beyond the library's own flags and its targets.
pub(super) fn options(nvcc: &Nvcc) -> Result<Vec<String>> {
    let options = nvcc.unit.options;
    let mut arguments = Vec::new();
    // Left alone, nvcc does not optimise host code.
    let is_level = |flag: &String| flag.starts_with("--optimize") || flag.starts_with("-O");
    if options.opt_level.is_none() && !options.flags.iter().any(is_level) {
        arguments.push("-O3".into());
    }
    // nvcc's own `-O` reaches only the host compiler.
    if let Some(level) = options.opt_level.filter(|_| options.debug != DebugInfo::Full) {
        arguments.extend(["-Xcicc".into(), format!("-O{level}"), format!("-Xptxas=-O{level}")]);
    }
    arguments.extend(code_options(options));
    arguments.extend(options.tile.is_only.then(|| "--tile-only".into()));
    arguments.push(format!("-Xcompiler={}", option_to_link_with_rust(nvcc.services.env)));

    let mut for_fatbinary = fatbinary::options(options, nvcc.services.cuda()?);
    // nvcc gives fatbinary `-64` itself, and the tool refuses it twice.
    for_fatbinary.retain(|option| option != "-64");
    forward("fatbin", &for_fatbinary, &mut arguments)?;
    forward("ptxas", &options.ptxas, &mut arguments)?;
    forward("nvlink", &options.nvlink, &mut arguments)?;
    Ok(arguments)
}

/// Rust's executables are position-independent, and with MSVC they choose one kind of C runtime.
fn option_to_link_with_rust(env: &Env) -> &'static str {
    if !env.target_triple().ends_with("msvc") {
        return "-fPIC";
    }
    let features = Env::from_cargo("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    if features.contains("crt-static") { "/MT" } else { "/MD" }
}
