//! Compiles IR to PTX or to an AMD object: link, apply the options, optimise, generate.

use inkwell::OptimizationLevel;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::llvm_sys;
use inkwell::module::{FlagBehavior, Linkage, Module};
use inkwell::targets::FileType;
use model::options::DebugInfo;
use model::target::{Target, Vendor};

use super::target_module::TargetModule;
use super::value::Value;
use super::{amd, atomics, barriers, ir, load, nvidia, parse, remainders, version_checks};
use crate::backend::llvm::interface::{Failure, Generated, Request};

pub(super) fn generate(context: &Context, request: &Request) -> Result<Generated, Failure> {
    let program = &request.program;
    let is_nvidia = program.target.nvidia().is_some();
    let level = match request.level {
        0 => OptimizationLevel::None,
        1 => OptimizationLevel::Less,
        2 => OptimizationLevel::Default,
        _ => OptimizationLevel::Aggressive,
    };
    let chip = program.target.chip();
    let machine = ir::machine(&program.triple, &chip, &request.features, level)?;
    let mut module = load::load(context, program, &machine)?;
    ask_for_dwarf(&module);
    match request.debug {
        DebugInfo::None => _ = module.strip_debug_info(),
        DebugInfo::Lines if is_nvidia => module.inner = nvidia::with_line_directives_only(&module)?,
        _ => {}
    }
    let mut generated = Generated::default();
    let mut keep = |extension: &str, module: &Module| {
        if request.keep_intermediates {
            let text = module.print_to_string().to_bytes().to_vec();
            generated.intermediates.push((extension.to_owned(), text));
        }
    };
    keep("initial.ll", &module);

    link_with_options(&module, request)?;
    keep("linked.ll", &module);

    module.run_passes(&format!("default<O{}>,globaldce", request.level))?;
    version_checks::check_intrinsics(&module, &program.modules)?;
    keep("optimized.ll", &module);

    generated.bitcode = ir::bitcode(&module);
    if let Some(arch) = program.target.nvidia() {
        atomics::keep_ordering_and_scope(&module, arch)?;
    }
    if request.keep_intermediates && !is_nvidia {
        // Generating code changes the module, so the listing is made from a copy.
        let copy = TargetModule { inner: module.inner.clone(), ..module };
        generated.intermediates.push(("s".into(), copy.emit(FileType::Assembly)?));
    }
    let kind = if is_nvidia { FileType::Assembly } else { FileType::Object };
    generated.code = module.emit(kind)?;
    Ok(generated)
}

/// IR that was compiled for Windows asks for CodeView alone, and LLVM would then give a GPU no debug info.
fn ask_for_dwarf(module: &TargetModule) {
    const FLAG: &str = "Dwarf Version";
    if module.get_flag("CodeView").is_some() && module.get_flag(FLAG).is_none() {
        let version = module.context.i32_type().const_int(4, false);
        module.add_basic_value_flag(FLAG, FlagBehavior::Warning, version);
    }
}

/// Adds what the module needs from the libraries, and applies the floating-point options to both.
fn link_with_options(module: &TargetModule, request: &Request) -> Result<(), Failure> {
    let target = &request.program.target;
    let mut libraries = request.libraries.clone();
    if request.fast {
        allow_approximations(module);
    }
    match target {
        Target::Amd(chip) => libraries.insert(0, amd::configure(module, chip, request)),
        _ if request.fast => nvidia::use_fast_functions(module),
        _ => {}
    }
    module.link_libraries(&libraries)?;
    barriers::mark_convergent(module);
    if target.nvidia().is_some() {
        // The libraries may have remainders too, and those need libdevice again.
        if remainders::make_exact(module, Vendor::Nvidia)? {
            module.link_libraries(&libraries)?;
        }
        nvidia::resolve_nvvm_reflect(module, request);
    }
    check_resolved(module, request)?;
    set_attributes(module, request)?;
    ir::verify(module)?;
    Ok(())
}

/// Adds the fast-math flags. Call it before linking, since the libraries have their own switches.
fn allow_approximations(module: &Module) {
    let flags = llvm_sys::LLVMFastMathAllowReciprocal
        | llvm_sys::LLVMFastMathAllowContract
        | llvm_sys::LLVMFastMathApproxFunc;
    for instruction in Value::instructions_of(module) {
        instruction.add_fast_math_flags(flags);
    }
}

/// Adds the attributes for `ftz`, and removes those that name a chip, because IR that was made for
/// one chip is compiled for each of the module's targets.
fn set_attributes(module: &TargetModule, request: &Request) -> Result<(), String> {
    let added = if request.ftz { flush_to_zero(module.context)? } else { Vec::new() };
    for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
        function.remove_string_attribute(AttributeLoc::Function, "target-cpu");
        function.remove_string_attribute(AttributeLoc::Function, "target-features");
        for attribute in &added {
            function.add_attribute(AttributeLoc::Function, *attribute);
        }
    }
    Ok(())
}

/// Returns this release's attributes for `ftz`. LLVM 23 ignores the old attribute on a function,
/// but upgrades it when it parses IR.
fn flush_to_zero(context: &Context) -> Result<Vec<Attribute>, String> {
    let text =
        r#"define void @f() "denormal-fp-math-f32"="preserve-sign,preserve-sign" { ret void }"#;
    let module = parse::parse(context, &parse::named("the option `ftz`", text))?;
    // Attributes belong to the context, so they outlive the module.
    Ok(module.get_functions().flat_map(|one| one.attributes(AttributeLoc::Function)).collect())
}

fn check_resolved(module: &Module, request: &Request) -> Result<(), Failure> {
    let provided = if request.program.target.nvidia().is_some() { nvidia::PROVIDED } else { &[] };
    let mut missing = Vec::new();
    for value in ir::needs(module) {
        let space = value.as_pointer_value().get_type().get_address_space();
        let is_dynamic_shared = space == ir::SHARED_MEMORY.into();
        let is_optional = value.get_linkage() == Linkage::ExternalWeak;
        let name = ir::name(value);
        if !is_dynamic_shared && !is_optional && !provided.contains(&name.as_str()) {
            missing.push(name);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let mut searched = vec!["the source"];
    searched.extend(request.libraries.iter().map(|library| library.name.as_str()));
    let searched = model::text::list(searched);
    let message = format!(
        "undefined: `{}`. Searched: {searched}. \
         Check the spelling, or add the library that defines it with `link_bitcode`",
        missing.join("`, `")
    );
    Err(Failure { message, undefined: missing })
}
