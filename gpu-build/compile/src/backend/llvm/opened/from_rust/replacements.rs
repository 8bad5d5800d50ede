//! Replaces functions that would be slow or fail on a GPU with gpu-device's versions.
//!
//! Functions are matched by name, which a Rust release may change. A missed function costs speed or
//! fails the build, but never changes a result.

use formats::rust_names;

use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::names::REPORTERS;

/// The start of the names of the functions by which a crate asks an x86 processor for its features.
pub(super) const CPUID: &str = "core::core_arch::x86::cpuid::__cpuid";

/// The prefix and suffix of a function's name, and its replacement. The types must match too.
const REPLACEMENTS: &[(&str, &str, &str)] = &[
    ("__rustc::rust_begin_unwind", "", "handler"),
    ("std::process::abort", "::abort", "abort"),
    // `panic!` with a plain message, before the edition of 2021.
    ("std::panicking::begin_panic::<&str>", "<&str>", "message"),
    ("core::option::expect_failed", "", "message"),
    ("core::panicking::panic_bounds_check", "", "index"),
    ("core::slice::index::slice_index_fail", "fail", "range"),
    ("core::slice::index::slice_start_index_len_fail", "fail", "range_start"),
    ("core::slice::index::slice_end_index_len_fail", "fail", "range_end"),
    ("core::slice::index::slice_index_order_fail", "fail", "range_order"),
    ("core::slice::", "::len_mismatch_fail", "copy"),
    ("<[_]>::copy_from_slice", "::len_mismatch_fail", "copy"),
    ("<f32>::clamp", "::do_panic::runtime", "clamp_f32"),
    ("<f64>::clamp", "::do_panic::runtime", "clamp_f64"),
    ("core::f32::<impl f32>::clamp", "::do_panic::runtime", "clamp_f32"),
    ("core::f64::<impl f64>::clamp", "::do_panic::runtime", "clamp_f64"),
    ("half::bfloat::convert::f32_to_bf16", "bf16", "f32_to_bf16"),
    ("half::bfloat::convert::bf16_to_f32", "f32", "bf16_to_f32"),
    ("<half::bfloat::bf16 as core::ops::arith::Add>::", "add", "add_bf16"),
    ("<half::bfloat::bf16 as core::ops::arith::Sub>::", "sub", "subtract_bf16"),
    ("<half::bfloat::bf16 as core::ops::arith::Mul>::", "mul", "multiply_bf16"),
    (CPUID, "count", "cpuid_count"),
    (CPUID, "cpuid", "cpuid"),
    ("std_detect::detect::cache::test", "test", "has_feature"),
    // These two crates ask the host's processor what it can do.
    ("half::binary16::arch::f32_to_f16", "f16", "f32_to_f16"),
    ("half::binary16::arch::f64_to_f16", "f16", "f64_to_f16"),
    ("half::binary16::arch::f16_to_f32", "f32", "f16_to_f32"),
    ("half::binary16::arch::f16_to_f64", "f64", "f16_to_f64"),
    ("half::binary16::arch::add_f16", "f16", "add_f16"),
    ("half::binary16::arch::subtract_f16", "f16", "subtract_f16"),
    ("half::binary16::arch::multiply_f16", "f16", "multiply_f16"),
    ("half::binary16::arch::divide_f16", "f16", "divide_f16"),
    ("libm::math::arch::", "::sqrtf", "sqrt_f32"),
    ("libm::math::arch::", "::sqrt", "sqrt_f64"),
    ("libm::math::arch::", "::fmaf", "fma_f32"),
    ("libm::math::arch::", "::fma", "fma_f64"),
];

/// The replacements for C library functions, by exact name.
const FROM_C: [(&str, &str); 3] = [("memcmp", "compare"), ("bcmp", "compare"), ("abort", "abort")];

pub(super) fn apply(module: &TargetModule) -> Result<(), String> {
    module.link_text(include_str!("numbers.ll"))?;

    for function in Value::functions_of(module) {
        let name = rust_names::demangle(&function.name());
        let replacement = replacement_of(&name, function.is_declaration())
            .and_then(|own| Value::function(module, &format!("__gpu_replace.{own}")));
        if let Some(own) = replacement.filter(|own| own.content_type() == function.content_type()) {
            function.replace_uses(own);
        }
        // Inline the path to a panic, so that its message is constant and its kernel is known.
        if REPORTERS.contains(&name.as_str()) {
            function.add_attribute(module.context, "noinline");
            function.add_attribute(module.context, "cold");
            // Merged calls would have their arguments chosen before the branch, on the usual path.
            function.add_attribute(module.context, "nomerge");
        } else if function.has_attribute("noreturn") && !function.is_declaration() {
            function.remove_attribute("noinline");
            function.add_attribute(module.context, "alwaysinline");
        }
    }
    // rustc repeats the attribute at each call.
    for function in
        Value::functions_of(module).into_iter().filter(|one| one.has_attribute("alwaysinline"))
    {
        function.calls().into_iter().for_each(|call| call.remove_call_attribute("noinline"));
    }
    Ok(())
}

fn replacement_of(name: &str, is_declaration: bool) -> Option<&'static str> {
    let in_rust =
        REPLACEMENTS.iter().find(|(start, end, _)| name.starts_with(start) && name.ends_with(end));
    let in_c = FROM_C.iter().find(|(own, _)| is_declaration && name == *own);
    in_rust.map(|(_, _, own)| *own).or(in_c.map(|(_, own)| *own))
}
