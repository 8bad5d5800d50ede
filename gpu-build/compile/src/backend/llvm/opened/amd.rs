//! Defines the constants from which the ROCm device libraries read the target and the options.

use inkwell::module::{FlagBehavior, Linkage, Module};
use model::options::Ir;

use super::target_module::TargetModule;
use super::{ir, parse};
use crate::backend::llvm::interface::Request;

/// Sets the module's code object version, and returns a library that defines the constants.
pub(super) fn configure(module: &TargetModule, chip: &str, request: &Request) -> Ir {
    let rocdl = &request.amd;
    let (fast, abi) = (request.fast, rocdl.abi_for(chip));
    let flag = "amdhsa_code_object_version";
    if module.get_flag(flag).is_none() {
        let version = module.context.i32_type().const_int(abi.into(), false);
        module.add_basic_value_flag(flag, FlagBehavior::Error, version);
    }
    let switches = [
        ("finite_only_opt", rocdl.finite_only || fast),
        ("daz_opt", request.ftz),
        ("correctly_rounded_sqrt32", rocdl.correct_sqrt && !fast),
        ("unsafe_math_opt", rocdl.unsafe_math || fast),
        ("wavefrontsize64", rocdl.is_wave64(chip)),
    ];
    let switches = switches.map(|(name, is_on)| (name, "i8", u32::from(is_on)));
    let versions = [("ISA_version", "i32", isa_version(chip)), ("ABI_version", "i32", abi)];
    let mut text = String::new();
    for (name, ty, value) in switches.into_iter().chain(versions) {
        let name = format!("__oclc_{name}");
        rename_existing(module, &name);
        text += &format!("@{name} = addrspace(4) constant {ty} {value}\n");
    }
    parse::named("the ROCDL options", text)
}

/// Renames the module's own definition of a constant, so that ours is used. mlir-opt and clang
/// define some from their own options.
fn rename_existing(module: &Module, name: &str) {
    let mut definitions = module.get_globals().filter(|global| !global.is_declaration());
    if let Some(theirs) = definitions.find(|global| ir::name(*global) == name) {
        theirs.set_name(&format!("{name}.unused"));
        theirs.set_linkage(Linkage::Internal);
    }
}

/// Converts a chip's name to its ISA version: gfx90a is 9010. The name has the major version in
/// decimal, then one hexadecimal digit each for the minor version and the stepping.
fn isa_version(chip: &str) -> u32 {
    let number = model::amd::first_processor(chip).trim_start_matches("gfx");
    let (major, rest) = number.split_at(number.len().saturating_sub(2));
    let rest = u32::from_str_radix(rest, 16).unwrap_or(0);
    let major: u32 = major.parse().unwrap_or(0);
    let minor = rest / 16;
    let stepping = rest % 16;
    major * 1000 + minor * 100 + stepping
}
