//! Has rustc instantiate generic kernels, in a generated crate that takes the address of each.

use std::path::PathBuf;

use model::error::{self, Result, gather};
use model::plan::Instance;
use model::rust_crate::{GPU_DEVICE, RustCrate};
use services::process;
use services::scratch::Scratch;

use super::artifacts::Artifacts;
use super::compiler::{self, Compiler, Side};
use crate::backend::llvm::rust::INSTANCE_PREFIX;

const FILE_NAME: &str = "instances.rs";
/// The most errors to report, since one mistake may be in thousands of instances.
const MAX_REPORTED: usize = 5;

/// Compiles the instances and returns the bitcode file, or `None` if there are none.
pub(super) fn compile(
    instances: &[Instance],
    compiler: &Compiler,
    artifacts: &Artifacts,
    scratch: &Scratch,
) -> Result<Option<PathBuf>> {
    if instances.is_empty() {
        return Ok(None);
    }
    let own = compiler.rust_crate.own();
    let mut externs = vec![(own.crate_name.as_str(), 0)];
    externs.extend(own.dependencies.iter().map(|one| (one.name.as_str(), one.package)));
    externs.extend(gpu_device_extern(compiler.rust_crate));

    // An instance has three lines, of which the middle one is shown in errors.
    let mut source = String::new();
    for (index, instance) in instances.iter().enumerate() {
        source += &format!(
            "#[unsafe(export_name = \"{INSTANCE_PREFIX}{index}\")] static __INSTANCE_{index}: __Address = __Address((\n\
             {}\n) as *const ());\n",
            as_expression(&instance.expression)
        );
    }
    source += &format!("use ::{}::*;\n", identifier(&own.crate_name));
    source += "use ::__gpu_device::{__private::Address as __Address, bf16, f16};\n";

    let output = scratch.path().join("instances.bc");
    let mut command =
        compiler.rustc(Side::Device, &scratch.write(FILE_NAME, source)?, artifacts, &externs);
    let finished = process::run(command.args(["--emit=llvm-bc", "-o"]).arg(&output))?;
    if finished.status.success() {
        return Ok(Some(output));
    }
    let mut errors = Vec::new();
    for diagnostic in compiler::diagnostics(&finished, FILE_NAME).into_iter().take(MAX_REPORTED) {
        errors.push(match diagnostic.lines.first().and_then(|line| instances.get(line / 3)) {
            Some(instance) => error::setting(
                instance.setting(),
                format!("rustc refuses it:\n{}", diagnostic.text),
            ),
            None => compiler.refusal(compiler::rendered(&finished)),
        });
    }
    error::none_of(errors)?;
    Err(compiler.failure("rustc", &finished, compiler::rendered(&finished)))
}

/// Returns the name by which generated crates use gpu-device, and its package's index.
pub(super) fn gpu_device_extern(rust_crate: &RustCrate) -> Option<(&'static str, usize)> {
    Some(("__gpu_device", rust_crate.packages.iter().position(|one| one.name == GPU_DEVICE)?))
}

/// Escapes a crate's name, which may be a keyword.
pub(super) fn identifier(name: &str) -> String {
    format!("r#{name}")
}

/// `shift<f32>` becomes `shift::<f32>`.
fn as_expression(instance: &str) -> String {
    match instance.split_once('<') {
        Some((path, arguments)) => {
            format!("{}::<{arguments}", path.trim_end().trim_end_matches("::"))
        }
        None => instance.to_owned(),
    }
}

/// The index of each one's kernel. `found` has `None` for a function that is no kernel.
pub(super) fn kernels(instances: &[Instance], found: &[Option<usize>]) -> Result<Vec<usize>> {
    gather(instances.iter().zip(found).map(|(instance, kernel)| {
        kernel.ok_or_else(|| error::setting(instance.setting(), "it is not a `#[kernel]` function"))
    }))
}
