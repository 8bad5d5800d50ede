//! The arguments with which nvcc makes an object file.

use std::process::Command;

use model::error::{self, Result};
use model::options::DebugInfo;
use model::target::{Arch, Code};
use services::env::Env;
use services::process::is_safe_to_forward;
use services::scratch::Scratch;

use crate::backend::fatbinary;
use crate::backend::nvcc::{Nvcc, code_options, gencode};

/// The object file's name in the scratch folder.
pub(super) const OUTPUT: &str = "output.o";

/// nvcc records the names of its intermediate files in the object. They are fixed only if the files
/// are kept.
pub(super) fn write_into(scratch: &Scratch, command: &mut Command) {
    command.args(["--keep", "--keep-dir"]).arg(scratch.path());
    command.arg("-o").arg(scratch.path().join(OUTPUT));
}

/// For machine code and PTX, as each target asks.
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

/// Those beyond the library's own flags and its targets.
pub(super) fn options(nvcc: &Nvcc) -> Result<Vec<String>> {
    let options = nvcc.unit.options;
    let mut arguments = vec!["-Xcudafe".into(), format!("--orig_src_path_name={}", nvcc.unit.seed)];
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

fn forward(tool: &str, options: &[String], arguments: &mut Vec<String>) -> Result<()> {
    for option in options {
        if !is_safe_to_forward(option) {
            let problem = "nvcc would hand its special characters to a shell. Remove them";
            return Err(error::setting(format!("the {tool} option {option:?}"), problem));
        }
        arguments.push(format!("-X{tool}={option}"));
    }
    Ok(())
}
