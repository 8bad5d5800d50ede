//! The text that is compiled around a user's source, which is itself never changed or copied.

use std::fmt::Write;

use crate::formats::symbol::INSTANCE_PREFIX;
use crate::jobs::Cost;
use crate::plan::{Link, ModulePlan};

/// The file name that messages give for the lines of a probe.
pub(crate) const PROBE_FILE: &str = "gpu-build-probe";

/// CUB and Thrust put their types in a namespace named after the target, which would give a kernel
/// that takes one another symbol on each. That guards against linking code for different
/// targets, which is not done here.
const SAME_NAMES_ON_EVERY_TARGET: [&str; 4] = [
    "CUB_DISABLE_NAMESPACE_MAGIC",
    "CUB_IGNORE_NAMESPACE_MAGIC_ERROR",
    "THRUST_DISABLE_ABI_NAMESPACE",
    "THRUST_IGNORE_ABI_NAMESPACE_ERROR",
];

/// What comes before a module's source.
pub(crate) fn head(plan: &ModulePlan) -> String {
    // Symbols with internal linkage are named after the file's first external definition,
    // which must not depend on the target or on what is appended.
    let suffix = if plan.options.link == Link::None { "" } else { &plan.seed };
    let mut head = format!("__device__ void __gpu_build{suffix}() {{}}\n");
    for name in SAME_NAMES_ON_EVERY_TARGET {
        let _ = writeln!(head, "#ifndef {name}\n#define {name}\n#endif");
    }
    head
}

/// Without the optimiser, a compile is several times shorter.
pub(crate) fn debug_cost(plan: &ModulePlan) -> Cost {
    Cost(plan.cost().0 / 8)
}

/// A variable in this memory space for each `instantiate`, which points at its kernel.
pub(crate) fn instances(plan: &ModulePlan, space: &str) -> String {
    let lines = plan.instances.iter().enumerate().map(|(index, instance)| {
        let (name, pointer) = (&instance.rust_name, kernel_pointer(&instance.expression));
        format!("#line 1 \"instantiate({name})\"\n{space}void* {INSTANCE_PREFIX}{index} = (void*){pointer};\n")
    });
    lines.collect()
}

/// A C++ expression for a kernel's address. `add(float*, int)` selects that overload.
pub(crate) fn kernel_pointer(expression: &str) -> String {
    let expression = expression.trim();
    let mut depth = 0;
    let parameters = expression.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == '(' && depth == 0
    });
    match parameters.map(|at| expression.split_at(at)) {
        Some((name, parameters)) if !name.is_empty() && !name.starts_with("static_cast") => {
            format!("static_cast<void (*){parameters}>({name})")
        }
        _ => format!("({expression})"),
    }
}

/// The expression for each instance's address in text that has those variables, where the
/// preprocessor has expanded its macros. Otherwise it is as the script gave it.
pub(crate) fn instance_pointers(plan: &ModulePlan, text: &str) -> Vec<String> {
    let expanded = |index: usize| {
        let (_, rest) = text.rsplit_once(&format!("{INSTANCE_PREFIX}{index} = (void*)"))?;
        let lines = rest.split_once(';')?.0.lines().filter(|line| !line.starts_with('#'));
        Some(lines.collect::<Vec<_>>().join(" "))
    };
    let instances = plan.instances.iter().enumerate();
    let pointers = instances.map(|(index, instance)| {
        expanded(index).unwrap_or_else(|| kernel_pointer(&instance.expression))
    });
    pointers.collect()
}

#[cfg(test)]
mod tests {
    use super::kernel_pointer;

    #[test]
    fn only_a_trailing_parameter_list_selects_an_overload() {
        assert_eq!(kernel_pointer("gemm<(Mode)1, 8>"), "(gemm<(Mode)1, 8>)");
        assert_eq!(
            kernel_pointer("a::add<2>(float*, int)"),
            "static_cast<void (*)(float*, int)>(a::add<2>)"
        );
        assert_eq!(kernel_pointer("(void (*)(int))add"), "((void (*)(int))add)");
    }
}
