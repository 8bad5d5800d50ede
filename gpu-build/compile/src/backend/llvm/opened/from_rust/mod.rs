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
mod placeholders;
mod replace;
mod stack;
mod unsupported;

use std::collections::HashSet;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::transforms::pass_builder::LLVMPassBuilderOptionsSetInlinerThreshold;
use inkwell::llvm_sys::{LLVMFastMathAllowContract, LLVMLinkage};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;
use model::options::Ir;
use model::target::Vendor;

use super::insert::Inserter;
use super::value::Value;
use super::{as_written, ir};
use crate::backend::llvm::rust::{Crates, Linked, Request, Retargeted};

/// The variable through which gpu-runtime tells a module where to report a panic.
const PANIC_RECORD: &str = "__gpu_panic_record";
/// The function that reports a panic, and the one that takes its constant arguments as a struct.
const REPORT: &str = "__gpu_report";
const REPORT_SITE: &str = "__gpu_report_site";
/// The function that reports a stack overflow. Calls of it are added last.
const REPORT_OVERFLOW: &str = "__gpu_report_overflow";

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
    let module = context.create_module("rust");
    ir::retarget(&module, &machine);
    crates::link(context, &module, crates, &machine)?;
    if !crates.keeps_debug_info {
        module.strip_debug_info();
    }
    foreign::remove(context, &module, &machine)?;
    replace::standard_functions(context, &module, &machine)?;
    as_written::keep_barriers_single(context, &module);

    let (kernels, instances) = describe::read(context, &module, crates, &machine)?;
    let mut kept: HashSet<_> = (0..kernels.len()).map(describe::entry_name).collect();
    // While those two are exported, the optimiser leaves their parameters as they are.
    kept.extend([PANIC_RECORD, REPORT, REPORT_SITE, REPORT_OVERFLOW].map(str::to_owned));
    ir::make_internal_except(&module, &kept);
    ir::run_passes(&module, "globaldce", &machine)?;
    Ok(Linked { bitcode: bitcode(&module)?, kernels, instances })
}

pub(super) fn retarget(context: &Context, request: &Request) -> Result<Retargeted, String> {
    let Request { kernels, vendor, .. } = request;
    let machine = machine(*vendor)?;
    let module =
        ir::parse(context, &Ir { name: "the crate".into(), bytes: request.bitcode.clone() })?;
    // Once functions have been inlined, only this copy knows who called whom.
    let as_rustc_wrote_it = module.clone();
    ir::retarget(&module, &machine);

    if request.fuses_products {
        allow_fused_products(&module);
    }
    entries::add(context, &module, kernels, *vendor, &machine)?;
    library::link(context, &module, *vendor, &machine)?;
    if *vendor == Vendor::Amd {
        move_stack(context, &module);
    }
    ir::verify(&module)?;
    // This is the half of the pipeline that simplifies. It shows what a kernel really uses.
    let options = PassBuilderOptions::create();
    // SAFETY: the options are alive.
    unsafe { LLVMPassBuilderOptionsSetInlinerThreshold(options.as_mut_ptr(), INLINE_THRESHOLD) };
    ir::run_passes_with(&module, "thinlto-pre-link<O3>,globaldce", &machine, options)?;

    placeholders::fill(context, &module, kernels);
    library::link(context, &module, *vendor, &machine)?;
    ir::run_passes(&module, "globaldce", &machine)?;
    math::use_vendor_functions(context, &module, *vendor, &machine)?;
    unsupported::refuse(context, &module, &as_rustc_wrote_it, request)?;
    if *vendor == Vendor::Nvidia {
        fixed_block::apply(context, &module, kernels, &machine)?;
        stack::state_needs(context, &module, kernels, &machine)?;
    }
    if let Some(reporter) = Value::function(&module, REPORT_OVERFLOW) {
        reporter.set_linkage(LLVMLinkage::LLVMInternalLinkage);
    }
    ir::run_passes(&module, "globaldce", &machine)?;
    entries::finish(context, &module, kernels, *vendor, &machine)?;
    bitcode(&module)
}

fn bitcode(module: &Module) -> Result<Vec<u8>, String> {
    ir::verify(module)?;
    Ok(module.write_bitcode_to_memory().as_slice().to_vec())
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
fn move_stack<'c>(context: &'c Context, module: &Module<'c>) {
    let inserter = Inserter::new(context, module);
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
