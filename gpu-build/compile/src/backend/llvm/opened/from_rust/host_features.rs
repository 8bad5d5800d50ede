//! Lets crates with code for the host's SIMD instructions build with their default features.
//!
//! Nearly all of SSE and SSE2 is plain vector IR, and `sse.ll` has the rest that such crates use. For any later extension a
//! crate must ask first, and on a GPU the answer is no.

use formats::rust_names;
use inkwell::attributes::AttributeLoc;

use super::super::insert::Inserter;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::replacements::CPUID;

/// What every x86-64 processor has.
const BASELINE: [&str; 3] = ["+sse", "+sse2", "+fxsr"];
const PREFIX: &str = "llvm.x86.";

/// Call it while the functions have the host's attributes.
pub(super) fn apply(module: &TargetModule) -> Result<(), String> {
    let functions = Value::functions_of(module);
    // A crate may keep the answer in a static, so the optimiser cannot tell that these functions are never called.
    if functions.iter().any(|function| rust_names::demangle(&function.name()).starts_with(CPUID)) {
        let inserter = Inserter::new(module);
        for (function, value) in module.get_functions().zip(&functions) {
            let Some(features) =
                function.get_string_attribute(AttributeLoc::Function, "target-features")
            else {
                continue;
            };
            let is_optional = features
                .get_string_value()
                .to_string_lossy()
                .split(',')
                .any(|one| !BASELINE.contains(&one));
            if let Some(start) = value
                .instructions()
                .into_iter()
                .find(|one| !one.is_alloca())
                .filter(|_| is_optional)
            {
                inserter.call_before(start, "__gpu_replace.host_feature", &[]);
            }
        }
    }
    if functions.iter().any(|function| function.name().starts_with(PREFIX)) {
        module.link_text(include_str!("sse.ll"))?;
        for function in Value::functions_of(module) {
            let own = function
                .name()
                .strip_prefix(PREFIX)
                .and_then(|name| Value::function(module, &format!("__gpu_replace.{name}")));
            own.filter(|own| own.content_type() == function.content_type())
                .inspect(|own| function.replace_uses(*own));
        }
    }
    Ok(())
}
