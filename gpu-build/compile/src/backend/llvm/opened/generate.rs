//! IR to PTX or to an AMD object: link, apply the options, optimise, generate.

use inkwell::OptimizationLevel;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::llvm_sys::{self, core};
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetMachine};
use inkwell::values::AsValueRef;
use model::options::{DebugInfo, Ir};
use model::target::Target;

use super::{amd, ir, nvidia, sandbox, too_new};
use crate::backend::llvm::{Failure, Generated, Request};

pub(super) fn generate(context: &Context, request: &Request) -> Result<Generated, Failure> {
    let program = &request.program;
    let is_nvidia = program.target.nvidia().is_some();
    let levels = [OptimizationLevel::None, OptimizationLevel::Less, OptimizationLevel::Default];
    let machine = ir::machine(
        &program.triple,
        &program.target.to_string(),
        &request.features,
        levels.get(request.level as usize).copied().unwrap_or(OptimizationLevel::Aggressive),
    )?;
    let mut module = ir::load(context, program, &machine)?;
    match request.debug {
        DebugInfo::None => _ = module.strip_debug_info(),
        DebugInfo::Lines if is_nvidia => {
            module = nvidia::with_line_directives_only(context, &module)?
        }
        _ => {}
    }
    let mut generated = Generated::default();
    let mut keep = |extension: &str, module: &Module| {
        generated.intermediates.extend(
            request
                .keep_intermediates
                .then(|| (extension.to_owned(), module.print_to_string().to_bytes().to_vec())),
        );
    };
    keep("initial.ll", &module);

    let mut libraries: Vec<Ir> = request.libraries.clone();
    if request.fast {
        allow_approximations(&module);
    }
    match &program.target {
        Target::Amd(chip) => libraries.insert(0, amd::configure(context, &module, chip, request)),
        _ if request.fast => nvidia::use_fast_functions(&module),
        _ => {}
    }
    ir::link_libraries(context, &module, &libraries, &machine)?;
    if is_nvidia {
        nvidia::answer_precision_questions(&module, request);
    }
    check_resolved(&module, request)?;
    set_attributes(context, &module, request)?;
    ir::verify(&module)?;
    keep("linked.ll", &module);

    let passes = format!("default<O{}>,globaldce", request.level);
    module
        .run_passes(&passes, &machine, PassBuilderOptions::create())
        .map_err(|error| error.to_string())?;
    sandbox::check()?;
    too_new::check_intrinsics(&module, &program.modules)?;
    keep("optimized.ll", &module);

    generated.bitcode = module.write_bitcode_to_memory().as_slice().to_vec();
    if request.keep_intermediates && !is_nvidia {
        generated
            .intermediates
            .push(("s".into(), emit(&machine, &module.clone(), FileType::Assembly)?));
    }
    generated.code =
        emit(&machine, &module, if is_nvidia { FileType::Assembly } else { FileType::Object })?;
    Ok(generated)
}

pub(super) fn emit(
    machine: &TargetMachine,
    module: &Module,
    kind: FileType,
) -> Result<Vec<u8>, String> {
    let buffer = machine.write_to_memory_buffer(module, kind).map_err(|error| error.to_string())?;
    Ok(buffer.as_slice().to_vec())
}

/// On the user's code only: the libraries have switches of their own.
fn allow_approximations(module: &Module) {
    let flags = llvm_sys::LLVMFastMathAllowReciprocal
        | llvm_sys::LLVMFastMathAllowContract
        | llvm_sys::LLVMFastMathApproxFunc;
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    for instruction in blocks
        .flat_map(|block| block.get_instructions())
        .map(|instruction| instruction.as_value_ref())
    {
        // SAFETY: it is a live instruction, and flags are set only where LLVM says that they can be.
        unsafe {
            if core::LLVMCanValueUseFastMathFlags(instruction) != 0 {
                core::LLVMSetFastMathFlags(
                    instruction,
                    core::LLVMGetFastMathFlags(instruction) | flags,
                );
            }
        }
    }
}

/// IR made for one chip is compiled for each of the module's targets.
fn set_attributes(context: &Context, module: &Module, request: &Request) -> Result<(), String> {
    let added = if request.ftz { flush_to_zero(context)? } else { Vec::new() };
    for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
        function.remove_string_attribute(AttributeLoc::Function, "target-cpu");
        function.remove_string_attribute(AttributeLoc::Function, "target-features");
        for attribute in &added {
            function.add_attribute(AttributeLoc::Function, *attribute);
        }
    }
    Ok(())
}

/// LLVM 23 has another attribute for this, and ignores the old one if it is added to a function.
/// So the old one is read as IR, which gives what stands for it in this release.
fn flush_to_zero(context: &Context) -> Result<Vec<Attribute>, String> {
    let text =
        r#"define void @f() "denormal-fp-math-f32"="preserve-sign,preserve-sign" { ret void }"#;
    let input = Ir { name: "the option `ftz`".into(), bytes: Vec::from(text).into() };
    let module = ir::parse(context, &input)?;
    // Attributes belong to the context, so they outlive the module.
    Ok(module
        .get_functions()
        .flat_map(|function| function.attributes(AttributeLoc::Function))
        .collect())
}

fn check_resolved(module: &Module, request: &Request) -> Result<(), Failure> {
    const SHARED_MEMORY: u16 = 3;
    let provided = if request.program.target.nvidia().is_some() { nvidia::PROVIDED } else { &[] };
    let missing = ir::needs(module).into_iter().filter(|value| {
        let is_dynamic_shared =
            value.as_pointer_value().get_type().get_address_space() == SHARED_MEMORY.into();
        !is_dynamic_shared && value.get_linkage() != Linkage::ExternalWeak
    });
    let missing: Vec<_> =
        missing.map(ir::name).filter(|name| !provided.contains(&name.as_str())).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let searched = model::text::list(
        ["the source"]
            .into_iter()
            .chain(request.libraries.iter().map(|library| library.name.as_str())),
    );
    let message = format!(
        "undefined: `{}`. Searched: {searched}. Check the spelling, or add the library that defines it with `link_bitcode`",
        missing.join("`, `")
    );
    Err(Failure { message, undefined: missing })
}
