//! Turns what rustc compiled for the host into a GPU's IR.
//!
//! Stable Rust has no GPU target with a standard library. But before it is optimised, the host's IR
//! has little that belongs to the host: only attributes, unwinding, and what a crate asks of the
//! processor or the system by name. Types keep the host's layout, which is what lets the two share them.
//!
//! The names that start with `__gpu_` are those of gpu-device's `device` module.

mod crates;
mod describe;
mod entries;
mod fixed_block;
mod foreign;
mod graph;
mod library;
mod math;
mod names;
mod placeholders;
mod replace;
mod stack;
mod unsupported;

use std::collections::HashSet;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::LLVMFastMathAllowContract;
use inkwell::llvm_sys::transforms::pass_builder::LLVMPassBuilderOptionsSetInlinerThreshold;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;
use model::options::Ir;
use model::target::Vendor;

use super::insert::Inserter;
use super::target_module::TargetModule;
use super::value::Value;
use super::{as_written, ir, parse};
use crate::backend::llvm::rust::{Crates, Linked, Request, Retargeted};
use names::{PANIC_RECORD, REPORT, REPORT_OVERFLOW, REPORT_SITE};

/// LLVM multiplies it by 11 for a GPU. So nearly all is inlined, as under nvcc, since a call puts
/// what its arguments point to into memory.
const INLINE_THRESHOLD: i32 = 3000;

/// Nothing here depends on the chip, so it is the oldest of each vendor.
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
    if !crates.keeps_debug_info {
        module.strip_debug_info();
    }
    foreign::remove(&module)?;
    replace::standard_functions(&module)?;
    as_written::keep_barriers_single(&module);

    let (kernels, instances) = describe::read(&module, crates)?;
    let mut kept: HashSet<_> = (0..kernels.len()).map(names::entry_name).collect();
    // While those two are exported, the optimiser leaves their parameters as they are.
    kept.extend([PANIC_RECORD, REPORT, REPORT_SITE, REPORT_OVERFLOW].map(str::to_owned));
    ir::make_internal_except(&module, &kept);
    module.run_passes("globaldce")?;
    Ok(Linked { bitcode: bitcode(&module)?, kernels, instances })
}

pub(super) fn retarget(context: &Context, request: &Request) -> Result<Retargeted, String> {
    let Request { kernels, vendor, .. } = request;
    let machine = machine(*vendor)?;
    let module =
        parse::parse(context, &Ir { name: "the crate".into(), bytes: request.bitcode.clone() })?;
    // Once functions have been inlined, only this copy knows who called whom.
    let as_rustc_wrote_it = module.clone();
    let module = TargetModule::new(context, module, &machine);

    if request.fuses_products {
        allow_fused_products(&module);
    }
    entries::add(&module, kernels, *vendor)?;
    library::link(&module, *vendor)?;
    if *vendor == Vendor::Amd {
        move_stack(&module);
    }
    ir::verify(&module)?;
    // This is the half of the pipeline that simplifies. It shows what a kernel really uses.
    let options = PassBuilderOptions::create();
    // SAFETY: the options are alive.
    unsafe { LLVMPassBuilderOptionsSetInlinerThreshold(options.as_mut_ptr(), INLINE_THRESHOLD) };
    module.run_passes_with("thinlto-pre-link<O3>,globaldce", options)?;

    placeholders::fill(&module, kernels);
    library::link(&module, *vendor)?;
    module.run_passes("globaldce")?;
    math::use_vendor_functions(&module, *vendor)?;
    unsupported::refuse(&module, &as_rustc_wrote_it, request)?;
    if *vendor == Vendor::Nvidia {
        fixed_block::apply(&module, kernels)?;
        stack::state_needs(&module, kernels)?;
    }
    if let Some(reporter) = Value::function(&module, REPORT_OVERFLOW) {
        reporter.make_internal();
    }
    module.run_passes("globaldce")?;
    entries::finish(&module, kernels, *vendor)?;
    bitcode(&module)
}

fn bitcode(module: &Module) -> Result<Vec<u8>, String> {
    ir::verify(module)?;
    Ok(ir::bitcode(module))
}

/// The crate `libm` is left alone, since it relies on how each step rounds.
fn allow_fused_products(module: &Module) {
    for function in Value::functions_of(module) {
        if !formats::rust_names::demangle(&function.name()).starts_with("libm::") {
            for instruction in function.instructions() {
                instruction.add_fast_math_flags(LLVMFastMathAllowContract);
            }
        }
    }
}

/// AMD's stack has an address space of its own.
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
            inserter.move_to_own_space(instruction);
        }
    }
}
