//! Refuses the settings of a module that do not fit its sources.

use std::collections::BTreeSet;

use super::{Language, ModulePlan, Source};
use crate::error::{Error, Result, gather};
use crate::formats::symbol::is_identifier;
use crate::settings::{Compiler, Instance, Module, Options};
use crate::target::Vendor;

pub(super) fn linkable(plan: &ModulePlan, sources: &[Source]) -> Result<()> {
    let problem = if let Some(other) =
        sources.iter().find(|source| source.language != Language::Cuda)
    {
        format!(
            "only CUDA sources can be linked, and {} is not one. Give it a module of its own",
            other.path.display()
        )
    } else if plan.targets.declared.iter().any(|target| target.vendor() == Vendor::Amd) {
        "device linking is for NVIDIA targets. For AMD, `#include` the sources from one file".into()
    } else if plan.options.compiler == Compiler::Nvrtc {
        "device linking needs nvcc. Remove `compiler(Compiler::Nvrtc)`".into()
    } else {
        return Ok(());
    };
    Err(Error::setting(format!("module({:?})", plan.name), problem))
}

/// Refuses the settings that are malformed, or mean nothing for this source.
pub(super) fn applies(module: &Module, options: &Options, source: &Source) -> Result<()> {
    let (language, file) = (source.language, source.path.display());
    let is_cpp = matches!(language, Language::Cuda | Language::Hip);
    let mut problems = Vec::new();
    for Instance { expression, rust_name } in &module.instances {
        let problem = if !is_cpp {
            format!("{file} is not C++, so it has no templates")
        } else if expression.trim().is_empty() || expression.contains([';', '\n', '\r']) {
            "the expression must name one kernel, on one line, such as `gemm<128>`".into()
        } else if !is_identifier(rust_name) {
            "the Rust name must be an identifier".into()
        } else {
            continue;
        };
        problems
            .push(Error::setting(format!("instantiate({expression:?}, {rust_name:?})"), problem));
    }
    if let Some((kernel, _)) = module.signatures.first().filter(|_| is_cpp) {
        problems.push(Error::setting(
            format!("signature({kernel:?}, …)"),
            format!("{file} is C++, whose types come from the compiler"),
        ));
    }
    if let Some(name) = module.gpu_module.as_ref().filter(|_| language != Language::Mlir) {
        problems
            .push(Error::setting(format!("gpu_module({name:?})"), format!("{file} is not MLIR")));
    }
    let is_plain = |name: &str| {
        !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.,$-".contains(&b))
    };
    if let Some(name) = options.section.as_ref().filter(|name| !is_plain(name)) {
        problems.push(Error::setting(
            format!("section({name:?})"),
            "use letters, digits and `_.,$-`, as in `.nv_fatbin`",
        ));
    }
    let mut names = BTreeSet::new();
    for name in options
        .custom_targets
        .iter()
        .map(|target| target.name())
        .filter(|name| !is_identifier(name) || !names.insert(*name))
    {
        problems.push(Error::setting(
            format!("the custom target {name:?}"),
            "its name must be an identifier that no other target of the module has",
        ));
    }
    if language == Language::Other && options.custom_targets.is_empty() {
        let known = Language::scanned_extensions();
        problems.push(Error::in_source(
            &source.path,
            format!("a source's name must end in {known} or .cuh. Use `embed` for other files"),
        ));
    }
    gather(problems.into_iter().map(Err::<(), _>)).map(drop)
}
