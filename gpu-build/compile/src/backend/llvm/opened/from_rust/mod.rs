//! Turns what rustc compiled for the host into a GPU's IR.
//!
//! Stable Rust has no GPU target with a standard library. But unoptimised host IR has little that
//! is specific to the host: attributes, unwinding, and explicit uses of the processor or the
//! system. Types keep the host's layout, so the host and the GPU can share them.
//!
//! Names that start with `__gpu_` come from gpu-device's `device` module.

mod arrays;
mod call_graph;
mod copies;
mod crates;
mod describe;
mod device_library;
mod entries;
mod fixed_block;
mod host_features;
mod math;
mod names;
mod opening;
mod placeholders;
mod products;
mod replacements;
mod stack;
mod strip_host;
mod tensor_cores;
mod unsupported;

use std::collections::HashSet;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::transforms::pass_builder::LLVMPassBuilderOptionsSetInlinerThreshold;
use inkwell::llvm_sys::{LLVMFastMathAllowContract, LLVMOpcode};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;
use model::options::Ir;
use model::target::Vendor;

use super::insert::Inserter;
use super::target_module::TargetModule;
use super::value::Value;
use super::{barriers, ir, parse};
use crate::backend::llvm::rust::{Crates, Linked, Request, Retargeted};
use names::{PANIC_RECORD, REPORT, REPORT_OVERFLOW, REPORT_SITE};

/// LLVM multiplies this threshold by 11 for a GPU, so nearly everything is inlined, as with nvcc. A
/// call would force the data behind its pointer arguments into memory.
const INLINE_THRESHOLD: i32 = 3000;

/// Creates a machine for the vendor's oldest chip, since no step here depends on the chip.
fn machine(vendor: Vendor) -> Result<TargetMachine, String> {
    let (triple, chip) = match vendor {
        Vendor::Nvidia => ("nvptx64-nvidia-cuda", "sm_70"),
        Vendor::Amd => ("amdgcn-amd-amdhsa", "gfx900"),
    };
    ir::machine(triple, chip, "", OptimizationLevel::Default)
}

pub(super) fn link(context: &Context, crates: &Crates) -> Result<Linked, String> {
    let machine = machine(Vendor::Nvidia)?;
    let module = TargetModule::new(context, context.create_module("rust"), &machine);
    crates::link(&module, crates)?;
    arrays::name_by_line(&module);
    if !crates.keeps_debug_info {
        module.strip_debug_info();
    }
    host_features::apply(&module)?;
    strip_host::apply(&module)?;
    replacements::apply(&module)?;
    barriers::mark_convergent(&module);

    let (kernels, instances) = describe::read(&module, crates)?;
    let mut kept: HashSet<_> = (0..kernels.len()).map(names::entry_name).collect();
    // While the reporters are exported, the optimiser does not change their parameters.
    kept.extend([PANIC_RECORD, REPORT, REPORT_SITE, REPORT_OVERFLOW].map(str::to_owned));
    ir::make_internal_except(&module, &kept);
    module.run_passes("globaldce")?;
    Ok(Linked { bitcode: bitcode(&module)?, kernels, instances })
}

pub(super) fn retarget(context: &Context, request: &Request) -> Result<Retargeted, String> {
    let vendor = &request.vendor;
    let machine = machine(*vendor)?;
    let module =
        parse::parse(context, &Ir { name: "the crate".into(), bytes: request.bitcode.clone() })?;
    // Errors need the call graph from before inlining.
    let original = module.clone();
    let module = TargetModule::new(context, module, &machine);
    let request = &Request {
        kernels: tensor_cores::apply(&module, &request.kernels, request.cores)?,
        ..request.clone()
    };
    let kernels = &request.kernels;

    if request.fuses_products {
        allow_fused_products(&module);
    }
    entries::add(&module, kernels, *vendor)?;
    device_library::link(&module, *vendor)?;
    if *vendor == Vendor::Amd {
        move_stack(&module);
        placeholders::protect(&module);
    }
    ir::verify(&module)?;
    // This is the half of the pipeline that simplifies. It shows what a kernel really uses.
    let options = PassBuilderOptions::create();
    // SAFETY: the options are alive.
    unsafe { LLVMPassBuilderOptionsSetInlinerThreshold(options.as_mut_ptr(), INLINE_THRESHOLD) };
    module.run_passes_with("thinlto-pre-link<O3>,globaldce", options)?;

    if *vendor == Vendor::Nvidia {
        // An iterator's `next` makes an `Option` that its caller tests at once. Until those two branches are joined, the loop
        // has no known length. LLVM never does that for a GPU, though it is safe: it copies no block that has a barrier.
        module.run_generic_passes(c"function(jump-threading)")?;
        fixed_block::apply(&module, kernels)?;
    }
    arrays::unroll_loops(&module)?;
    opening::simplify(&module, *vendor);
    placeholders::fill(&module, kernels);
    device_library::link(&module, *vendor)?;
    module.run_passes("globaldce")?;
    math::use_vendor_functions(&module, *vendor)?;
    unsupported::check(&module, &original, request)?;
    // For AMD, LLVM itself widens copies, and can index registers.
    let mut warnings = Vec::new();
    if *vendor == Vendor::Nvidia {
        warnings = arrays::report(&module, kernels)?;
        copies::widen(&module)?;
        pair_halves(&module)?;
    }
    arrays::forget_lines(&module);
    stack::reserve(&module, kernels, *vendor)?;
    if let Some(reporter) = Value::function(&module, REPORT_OVERFLOW) {
        reporter.make_internal();
    }
    module.run_passes("globaldce")?;
    entries::finish(&module, kernels, *vendor)?;
    Ok(Retargeted { bitcode: bitcode(&module)?, warnings })
}

/// Joins arithmetic on `f16` and `bf16` into pairs, as for a chip that has instructions for both. LLVM takes the pairs apart
/// again for one that has not.
fn pair_halves(module: &TargetModule) -> Result<(), String> {
    use LLVMOpcode::{LLVMFAdd, LLVMFMul, LLVMFSub};
    let is_on_halves = |one: &Value| {
        matches!(one.opcode(), Some(LLVMFAdd | LLVMFMul | LLVMFSub))
            && matches!(&*one.type_text(), "half" | "bfloat")
    };
    if !Value::instructions_of(module).iter().any(is_on_halves) {
        return Ok(());
    }
    let hopper = ir::machine("nvptx64-nvidia-cuda", "sm_90", "+ptx78", OptimizationLevel::Default)?;
    module
        .inner
        .run_passes("function(slp-vectorizer)", &hopper, PassBuilderOptions::create())
        .map_err(|error| error.to_string())
}

fn bitcode(module: &Module) -> Result<Vec<u8>, String> {
    ir::verify(module)?;
    Ok(ir::bitcode(module))
}

/// Allows fused multiply-add, except in the crate `libm`, which relies on how each step rounds.
fn allow_fused_products(module: &Module) {
    for function in Value::functions_of(module) {
        if !formats::rust_names::demangle(&function.name()).starts_with("libm::") {
            for instruction in function.instructions() {
                instruction.add_fast_math_flags(LLVMFastMathAllowContract);
            }
        }
    }
}

/// Moves the allocas to AMD's address space for the stack.
fn move_stack(module: &TargetModule) {
    let inserter = Inserter::new(module);
    // These mark the lifetimes of allocas, and cannot take a cast of one.
    for function in Value::functions_of(module) {
        if function.name().starts_with("llvm.lifetime.") {
            function.calls().into_iter().for_each(Value::erase);
        }
    }
    for instruction in Value::instructions_of(module) {
        if instruction.is_alloca() && instruction.address_space() == Some(0) {
            inserter.move_to_stack_space(instruction);
        }
    }
}
