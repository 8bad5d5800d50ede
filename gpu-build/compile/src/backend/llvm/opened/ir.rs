//! Reading and linking IR modules.

use std::collections::HashSet;
use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::{comdat, core, ir_reader, linker};
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, RelocMode, TargetMachine, TargetTriple};
use inkwell::values::{AsValueRef, BasicValue, FunctionValue, GlobalValue};
use model::options::Ir;
use model::target::Vendor;

use super::{nvidia, sandbox, too_new};
use crate::backend::llvm::Program;

pub(super) const PTX_KERNEL: u32 = 71;
const SPIR_KERNEL: u32 = 76;
const AMDGPU_KERNEL: u32 = 91;

pub(super) fn is_kernel(function: &FunctionValue) -> bool {
    [PTX_KERNEL, SPIR_KERNEL, AMDGPU_KERNEL].contains(&function.get_call_conventions())
        && function.count_basic_blocks() > 0
}

pub(super) fn name(value: GlobalValue) -> String {
    value.get_name().to_string_lossy().into_owned()
}

/// Functions and variables.
pub(super) fn symbols<'c>(module: &Module<'c>) -> Vec<GlobalValue<'c>> {
    module.get_functions().map(FunctionValue::as_global_value).chain(module.get_globals()).collect()
}

/// Every instruction of every function. They are collected first, so the caller may erase some.
pub(super) fn instructions(module: &Module) -> Vec<LLVMValueRef> {
    let mut instructions = Vec::new();
    for function in module.get_functions() {
        for block in function.get_basic_blocks() {
            instructions.extend(block.get_instructions().map(|each| each.as_value_ref()));
        }
    }
    instructions
}

/// What the module uses and does not define.
pub(super) fn needs<'c>(module: &Module<'c>) -> Vec<GlobalValue<'c>> {
    let is_needed = |value: &GlobalValue| {
        value.is_declaration()
            && value.as_pointer_value().get_first_use().is_some()
            && !name(*value).starts_with("llvm.")
    };
    symbols(module).into_iter().filter(is_needed).collect()
}

/// LLVM brings all of an older release's IR up to date only when it reads it as bitcode. In text,
/// release 23 would ignore the older attributes for denormals, and so change what is computed.
pub(super) fn parse<'c>(context: &'c Context, input: &Ir) -> Result<Module<'c>, String> {
    too_new::check_bitcode(input)?;
    if input.bytes.starts_with(b"BC") {
        return parse_as_it_is(context, input);
    }
    // A context that had met the structs before would rename them.
    let scratch = sandbox::new_context();
    let module = parse_as_it_is(&scratch, input)?;
    // Invalid IR cannot be written. Saying what is wrong with it is left to the caller.
    if module.verify().is_err() {
        return parse_as_it_is(context, input);
    }
    let bytes = module.write_bitcode_to_memory().as_slice().to_vec().into();
    parse_as_it_is(context, &Ir { name: input.name.clone(), bytes })
}

fn parse_as_it_is<'c>(context: &'c Context, input: &Ir) -> Result<Module<'c>, String> {
    let bytes = input.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&input.bytes);
    let buffer = ManuallyDrop::new(MemoryBuffer::create_from_memory_range_copy(bytes, &input.name));
    let mut module = null_mut();
    let mut message = null_mut();
    // inkwell's own method calls a function that LLVM has only since release 22.
    #[expect(deprecated, reason = "its successor is that function")]
    // SAFETY: LLVM frees the buffer, which is not dropped here. It sets the module if it succeeds
    // and the message if it fails, and either is then ours to free.
    unsafe {
        let status = ir_reader::LLVMParseIRInContext(
            context.raw(),
            buffer.as_mut_ptr(),
            &mut module,
            &mut message,
        );
        if status == 0 {
            return Ok(Module::new(module));
        }
        let error = CStr::from_ptr(message).to_string_lossy().into_owned();
        core::LLVMDisposeMessage(message);
        Err(too_new::explain(&error, std::slice::from_ref(input)))
    }
}

pub(super) fn vendor(module: &Module) -> Result<Option<Vendor>, String> {
    let triple = module.get_triple().as_str().to_string_lossy().into_owned();
    if triple.is_empty() {
        return Ok(None);
    }
    match Vendor::of_triple(&triple) {
        Some(vendor) => Ok(Some(vendor)),
        None => Err(format!(
            "its triple is `{triple}`, which is not a GPU's. \
             Generate it for nvptx64-nvidia-cuda or amdgcn-amd-amdhsa"
        )),
    }
}

pub(super) fn machine(
    triple: &str,
    chip: &str,
    features: &str,
    level: OptimizationLevel,
) -> Result<TargetMachine, String> {
    let triple = TargetTriple::create(triple);
    let backend = targets::Target::from_triple(&triple).map_err(|error| error.to_string())?;
    let machine = backend.create_target_machine(
        &triple,
        chip,
        features,
        level,
        RelocMode::PIC,
        CodeModel::Default,
    );
    machine.ok_or_else(|| format!("LLVM cannot generate code for {chip}"))
}

pub(super) fn retarget(module: &Module, machine: &TargetMachine) {
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
}

pub(super) fn verify(module: &Module) -> Result<(), String> {
    module.verify().map_err(|error| format!("the IR is invalid: {}", error.to_string_lossy()))
}

/// `passes` is a pipeline as `opt` takes it.
pub(super) fn run_passes(
    module: &Module,
    passes: &str,
    machine: &TargetMachine,
) -> Result<(), String> {
    run_passes_with(module, passes, machine, PassBuilderOptions::create())
}

pub(super) fn run_passes_with(
    module: &Module,
    passes: &str,
    machine: &TargetMachine,
    options: PassBuilderOptions,
) -> Result<(), String> {
    module.run_passes(passes, machine, options).map_err(|error| error.to_string())?;
    sandbox::check()
}

/// Takes what the module needs from IR that we wrote, and makes it internal.
pub(super) fn link_text(
    context: &Context,
    module: &Module,
    text: &str,
    machine: &TargetMachine,
) -> Result<(), String> {
    link_libraries(context, module, &[own_text(text)], machine)
}

pub(super) fn own_text(text: &str) -> Ir {
    Ir { name: "gpu-build's own IR".into(), bytes: Vec::from(text).into() }
}

/// The program as one verified module for the machine.
pub(super) fn load<'c>(
    context: &'c Context,
    program: &Program,
    machine: &TargetMachine,
) -> Result<Module<'c>, String> {
    let convention = if program.target.nvidia().is_some() { PTX_KERNEL } else { AMDGPU_KERNEL };
    let mut whole: Option<Module> = None;
    for input in &program.modules {
        let module = parse(context, input)?;
        too_new::check_launch_bounds(&module, input)?;
        nvidia::mark_annotated_kernels(&module);
        retarget(&module, machine);
        for function in module.get_functions() {
            if is_kernel(&function) {
                function.set_call_conventions(convention);
                let name = name(function.as_global_value());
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
        verify(&module).map_err(|error| too_new::explain(&error, std::slice::from_ref(input)))?;
        match &whole {
            Some(whole) => link(whole, module)?,
            None => whole = Some(module),
        }
    }
    whole.ok_or_else(|| "it holds no `gpu.module`".into())
}

/// inkwell's own method would replace the diagnostic handler with one that dangles.
pub(super) fn link(module: &Module, other: Module) -> Result<(), String> {
    let other = ManuallyDrop::new(other);
    // SAFETY: both belong to one context, and LLVM frees `other`, which is not dropped here.
    let failed = unsafe { linker::LLVMLinkModules2(module.as_mut_ptr(), other.as_mut_ptr()) } != 0;
    // LLVM's own message says more than ours, so it comes first.
    sandbox::check()?;
    if failed { Err("linking failed".into()) } else { Ok(()) }
}

/// Takes from the libraries what the module needs, and makes it internal. An earlier library wins,
/// and one may need what is in any other. A library for another vendor's GPUs is passed over.
pub(super) fn link_libraries(
    context: &Context,
    module: &Module,
    libraries: &[Ir],
    machine: &TargetMachine,
) -> Result<(), String> {
    let definitions = symbols(module).into_iter().filter(|value| !value.is_declaration());
    let own: HashSet<_> = definitions.map(name).collect();
    let own_vendor = vendor(module)?;
    // What each library can still give, once it has been read. This spares reading it again.
    let mut offers: Vec<Option<HashSet<String>>> = vec![None; libraries.len()];
    let mut index = 0;
    while let Some(input) = libraries.get(index) {
        let wanted: Vec<_> = needs(module).into_iter().map(name).collect();
        let offers_some = |offer: &HashSet<String>| wanted.iter().any(|name| offer.contains(name));
        if wanted.is_empty() || offers[index].as_ref().is_some_and(|offer| !offers_some(offer)) {
            index += 1;
            continue;
        }
        let library = parse(context, input)?;
        let exported = exports(&library, own_vendor);
        let offer =
            offers[index].get_or_insert_with(|| exported.iter().copied().map(name).collect());
        if !offers_some(offer) {
            continue;
        }
        offer.retain(|name| !wanted.contains(name));
        // The linker copies a definition with this linkage only if something uses it.
        for value in &exported {
            value.set_linkage(Linkage::LinkOnceODR);
        }
        retarget(&library, machine);
        link(module, library).map_err(|error| format!("{}: {error}", input.name))?;
        // What was just linked may need something from an earlier library.
        index = 0;
    }
    make_internal_except(module, &own);
    Ok(())
}

/// What a library defines for other modules. One for another vendor's GPUs has nothing to give.
fn exports<'c>(library: &Module<'c>, own_vendor: Option<Vendor>) -> Vec<GlobalValue<'c>> {
    if let Ok(Some(other)) = vendor(library)
        && Some(other) != own_vendor
    {
        return Vec::new();
    }
    let is_exported = |value: &GlobalValue| {
        let is_local = matches!(
            value.get_linkage(),
            Linkage::Internal | Linkage::Private | Linkage::Appending
        );
        !value.is_declaration() && !is_local
    };
    symbols(library).into_iter().filter(is_exported).collect()
}

/// The optimiser may inline and then drop an internal definition, so that it is not in the image.
pub(super) fn make_internal_except(module: &Module, own: &HashSet<String>) {
    for value in symbols(module) {
        if !value.is_declaration()
            && value.get_linkage() != Linkage::Appending
            && !own.contains(&name(value))
        {
            value.set_linkage(Linkage::Internal);
            // SAFETY: the value is a global object, and null removes it from its group.
            unsafe { comdat::LLVMSetComdat(value.as_value_ref(), null_mut()) };
        }
    }
}
