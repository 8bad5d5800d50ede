//! Redirects float math from LLVM's intrinsics and the C library to the vendor's library.

use model::target::Vendor;

use super::super::remainders;
use super::super::target_module::TargetModule;
use super::super::value::Value;

/// The C names of the `double` versions. LLVM has instructions for the rest, such as `sqrt`.
const FUNCTIONS: &[&str] = &[
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fdim",
    "fmod",
    "hypot",
    "ldexp",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "pow",
    "powi",
    "remainder",
    "rsqrt",
    "sin",
    "sinh",
    "tan",
    "tanh",
    "tgamma",
];

pub(super) fn use_vendor_functions(module: &TargetModule, vendor: Vendor) -> Result<(), String> {
    for function in Value::functions_of(module).into_iter().filter(|one| one.is_declaration()) {
        if let Some(name) = in_library(&function.name(), vendor)
            && let Some(ty) = function.content_type()
        {
            function.replace_uses(Value::declare(module, &name, ty));
        }
    }
    remainders::make_exact(module, vendor).map(drop)
}

fn in_library(symbol: &str, vendor: Vendor) -> Option<String> {
    let (name, is_single) = match symbol.strip_prefix("llvm.") {
        Some(intrinsic) => match Vec::from_iter(intrinsic.split('.'))[..] {
            [name, "f32"] | [name, "f32", "i32"] => (name, true),
            [name, "f64"] | [name, "f64", "i32"] => (name, false),
            _ => return None,
        },
        None if FUNCTIONS.contains(&symbol) => (symbol, false),
        None => (symbol.strip_suffix('f')?, true),
    };
    if !FUNCTIONS.contains(&name) {
        return None;
    }
    Some(match vendor {
        Vendor::Nvidia => format!("__nv_{name}{}", if is_single { "f" } else { "" }),
        Vendor::Amd => {
            let name = if name == "powi" { "pown" } else { name };
            format!("__ocml_{name}_f{}", if is_single { 32 } else { 64 })
        }
    })
}
