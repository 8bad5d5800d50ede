//! The text that is compiled around a user's source, which is itself never changed or copied.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::cache::Inputs;
use crate::error::Result;
use crate::files;
use crate::formats::symbol::INSTANCE_PREFIX;
use crate::jobs::Cost;
use crate::plan::{DebugInfo, Link, ModulePlan};
use crate::report::Stage;
use crate::session::Session;
use crate::target::Arch;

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

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Build,
    /// An unoptimised compile for its debug info, with this C++ appended.
    Reflect {
        probe: &'a str,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub plan: &'a ModulePlan,
    pub arch: Arch,
    pub purpose: Purpose<'a>,
}

impl Unit<'_> {
    /// What comes before the source.
    pub fn head(&self) -> String {
        // Symbols with internal linkage are named after the file's first external definition,
        // which must not depend on the target or on what is appended.
        let suffix = if self.plan.options.link == Link::None { "" } else { &self.plan.seed };
        let mut head = format!("__device__ void __gpu_build{suffix}() {{}}\n");
        for name in SAME_NAMES_ON_EVERY_TARGET {
            let _ = writeln!(head, "#ifndef {name}\n#define {name}\n#endif");
        }
        head += &defines(self.plan);
        if let Purpose::Reflect { .. } = self.purpose {
            // Debug info leaves out an unused parameter that has this attribute.
            head.push_str("#undef __grid_constant__\n#define __grid_constant__\n");
        }
        head
    }

    /// What comes after the source.
    pub fn tail(&self) -> String {
        // A host variable instantiates the kernel, and leaves nothing in the device code.
        let space = if let Purpose::Build = self.purpose { "" } else { "__device__ " };
        instances(self.plan, space) + &self.probe()
    }

    pub fn probe(&self) -> String {
        match self.purpose {
            Purpose::Build => String::new(),
            Purpose::Reflect { probe } => format!("#line 1 \"{PROBE_FILE}\"\n{probe}"),
        }
    }

    /// As both nvcc and NVRTC spell them.
    pub fn debug_flags(&self) -> Vec<&'static str> {
        let debug = self.plan.options.debug;
        match self.purpose {
            Purpose::Build if debug == DebugInfo::Lines => vec!["-lineinfo"],
            Purpose::Build if debug == DebugInfo::Full => vec!["-G"],
            Purpose::Build => {
                Vec::from_iter(self.plan.options.fast_compile.then_some("--Ofast-compile=max"))
            }
            // A struct could depend on the macro, and a probe's warnings would look like its errors.
            Purpose::Reflect { probe } => {
                let flags = [
                    (true, "-G"),
                    (debug != DebugInfo::Full, "-U__CUDACC_DEBUG__"),
                    (!probe.is_empty(), "-w"),
                ];
                flags.into_iter().filter(|(applies, _)| *applies).map(|(_, flag)| flag).collect()
            }
        }
    }

    /// Without the optimiser, a compile is several times shorter.
    pub fn cost(&self) -> Cost {
        let share = if let Purpose::Build = self.purpose { 1 } else { 8 };
        Cost(self.plan.cost().0 / share)
    }

    pub fn stage(&self) -> Stage {
        if let Purpose::Build = self.purpose { Stage::Compile } else { Stage::Reflect }
    }
}

pub(crate) fn defines(plan: &ModulePlan) -> String {
    let lines = plan.options.defines.iter().map(|(name, definition)| {
        format!("#undef {name}\n#define {name}{} {}\n", definition.parameters, definition.value)
    });
    lines.collect()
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

/// Sorts the files that a compiler read into the user's and the system's, and notes where a new
/// file would change what is read.
pub(crate) fn inputs(
    read: impl IntoIterator<Item = PathBuf>,
    toolkit_roots: &[&PathBuf],
    plan: &ModulePlan,
    session: &Session,
) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    inputs.searched.extend(plan.options.includes.iter().cloned());
    inputs
        .searched
        .extend(super::HEADER_VARIABLES.into_iter().flat_map(|name| session.env.path_list(name)));
    let system = toolkit_roots
        .iter()
        .map(|root| ["bin", "include", "targets", "llvm"].map(|dir| root.join(dir)));
    let system: Vec<_> = system
        .into_iter()
        .flatten()
        .chain(["/usr/include", "/usr/lib", "/nix/store"].map(PathBuf::from))
        .collect();
    let read: BTreeSet<_> = read.into_iter().chain([plan.source.path.clone()]).collect();
    for path in read {
        if path != plan.source.path && system.iter().any(|dir| path.starts_with(dir)) {
            inputs.system.insert(path);
            continue;
        }
        let path = session.env.shorten(&path);
        let text = files::read(&path)?;
        files::check_encoding(&path, &text)?;
        for question in String::from_utf8_lossy(&text).split("__has_include").skip(1) {
            let name = question.lines().next().and_then(|line| line.split(['"', '<', '>']).nth(1));
            inputs.optional.extend(name.map(PathBuf::from));
        }
        inputs.searched.insert(session.env.shorten(path.parent().unwrap_or(Path::new(""))));
        inputs.own.insert(path);
    }
    Ok(inputs)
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
