//! Loads the modules of a program as one.

use inkwell::context::Context;
use inkwell::module::Linkage;
use inkwell::targets::TargetMachine;

use super::ir::{self, AMDGPU_KERNEL, PTX_KERNEL};
use super::target_module::TargetModule;
use super::{nvidia, parse, version_checks};
use crate::backend::llvm::interface::Program;

/// Parses, verifies and links the program's modules for the machine.
pub(super) fn load<'c>(
    context: &'c Context,
    program: &Program,
    machine: &'c TargetMachine,
) -> Result<TargetModule<'c>, String> {
    let convention = if program.target.nvidia().is_some() { PTX_KERNEL } else { AMDGPU_KERNEL };
    let mut whole: Option<TargetModule> = None;
    for input in &program.modules {
        let module = parse::parse(context, input)?;
        version_checks::check_launch_bounds(&module, input)?;
        nvidia::mark_annotated_kernels(&module);
        let module = TargetModule::new(context, module, machine);
        for function in module.get_functions() {
            if ir::is_kernel(&function) {
                function.set_call_conventions(convention);
                let name = ir::name(function.as_global_value());
                if whole.as_ref().is_some_and(|whole| whole.get_function(&name).is_some()) {
                    return Err(format!(
                        "several `gpu.module`s have a kernel `{name}`. \
                         Make a module of each, with `gpu_module`"
                    ));
                }
            } else if program.modules.len() > 1 && function.count_basic_blocks() > 0 {
                // Each module may have a function of its own by this name.
                function.set_linkage(Linkage::Internal);
            }
        }
        ir::verify(&module)
            .map_err(|error| version_checks::explain(&error, std::slice::from_ref(input)))?;
        match &whole {
            Some(whole) => whole.link(module.inner)?,
            None => whole = Some(module),
        }
    }
    whole.ok_or_else(|| "it holds no `gpu.module`".into())
}
