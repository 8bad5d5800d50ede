//! Errors for IR that a newer LLVM wrote. Each names the writer and the reader.

use formats::ir_producer;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::BasicValue;
use model::options::Ir;

use super::{ir, library};
use crate::backend::llvm::interface::{Identity, USE_A_NEWER_ONE};

fn reader() -> &'static Identity {
    &library::current().expect("a job runs only on an open library").identity
}

/// Whether launch bounds are attributes. Before LLVM 21 they were `!nvvm.annotations`.
pub(super) fn has_nvvm_attributes() -> bool {
    reader().version.major >= 21
}

/// Rejects bitcode from a later release, which LLVM could misread without an error.
pub(super) fn check_bitcode(input: &Ir) -> Result<(), String> {
    let reader = reader();
    match ir_producer::of_bitcode(&input.bytes) {
        Some(writer) if writer.major > reader.version.major => Err(format!(
            "{} is bitcode from LLVM {}, which {reader} is too old to read\n\
             help: make it with LLVM {} or older; or {USE_A_NEWER_ONE}",
            input.name, writer.version, reader.version.major
        )),
        _ => Ok(()),
    }
}

/// Adds the versions of the writer and the reader to an error. Text may not name its writer.
pub(super) fn explain(error: &str, inputs: &[Ir]) -> String {
    let reader = reader();
    let writer = inputs.iter().find_map(|input| ir_producer::of_text(&input.bytes));
    let writer = writer.map_or(String::new(), |writer| format!("written by `{writer}` and "));
    format!(
        "{}\nhelp: the IR was {writer}read by {reader}. \
         If it is for a later release, {USE_A_NEWER_ONE}",
        error.trim_end()
    )
}

/// Rejects unknown intrinsics, which LLVM would call as ordinary functions.
pub(super) fn check_intrinsics(module: &Module, inputs: &[Ir]) -> Result<(), String> {
    let unknown: Vec<_> = module
        .get_functions()
        .filter(|function| function.get_intrinsic_id() == 0)
        .map(|function| function.as_global_value())
        .filter(|function| function.as_pointer_value().get_first_use().is_some())
        .map(ir::name)
        .filter(|name| name.starts_with("llvm."))
        .collect();
    if unknown.is_empty() {
        return Ok(());
    }
    Err(explain(&format!("unknown intrinsic: `{}`", unknown.join("`, `")), inputs))
}

/// Rejects launch bounds that this LLVM would silently ignore. The kernel would lose its block or
/// cluster shape.
pub(super) fn check_launch_bounds(module: &Module, input: &Ir) -> Result<(), String> {
    const BOUNDS: [&str; 6] = [
        "nvvm.maxntid",
        "nvvm.reqntid",
        "nvvm.cluster_dim",
        "nvvm.minctasm",
        "nvvm.maxnreg",
        "nvvm.maxclusterrank",
    ];
    if has_nvvm_attributes() {
        return Ok(());
    }
    for function in module.get_functions() {
        for name in BOUNDS {
            if function.get_string_attribute(AttributeLoc::Function, name).is_some() {
                let error = format!("the attribute `{name}` needs LLVM 21 or later");
                return Err(explain(&error, std::slice::from_ref(input)));
            }
        }
    }
    Ok(())
}
