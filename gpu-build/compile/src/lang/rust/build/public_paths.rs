//! Finds the paths by which the host can name types.
//!
//! rustc names a type by where it is defined, which may be a private module. It is mostly exported
//! from a module above that, or by a crate that uses it. rustc says which of those paths exist.

use std::collections::{BTreeMap, BTreeSet};

use formats::rust_names;
use model::error::Result;
use model::rust_crate::RustCrate;
use services::jobs::Stage;
use services::process;

use super::artifacts::Artifacts;
use super::compiler::{self, Compiler, Side};
use super::instances::{gpu_device_extern, identifier};

const FILE_NAME: &str = "paths.rs";
/// Each module above a type doubles its candidates. Those past this many are always left out.
const MAX_MODULES: usize = 6;

/// Generated code has `half` by way of gpu-runtime, and this gives a probe the same paths.
pub(super) const PRELUDE: &str =
    "mod __rt { pub mod half { pub use ::__gpu_device::{bf16, f16}; } }\n";

/// The crates that a probe can use: those of the host, and gpu-device for the [`PRELUDE`].
pub(super) fn externs(rust_crate: &RustCrate) -> Vec<(&str, usize)> {
    let mut externs =
        Vec::from_iter(rust_crate.in_host.iter().map(|one| (one.name.as_str(), one.package)));
    externs.extend(gpu_device_extern(rust_crate));
    externs
}

/// For each path in these names of types, the host's path, if it has one.
pub(super) fn find<'a>(
    names: impl Iterator<Item = &'a str>,
    compiler: &Compiler,
    artifacts: &Artifacts,
) -> Result<BTreeMap<&'a str, String>> {
    let paths = BTreeSet::from_iter(
        names.flat_map(|name| rust_names::paths(name).into_iter().map(|range| &name[range])),
    );
    let mut lines = Vec::new();
    for path in paths {
        lines.extend(candidates(path, compiler.rust_crate).into_iter().map(|one| (path, one)));
    }
    if lines.is_empty() {
        return Ok(BTreeMap::new());
    }
    let source: String =
        lines.iter().map(|(_, candidate)| format!("use {candidate} as _;\n")).collect();
    let finished = compiler.job(Stage::Reflect, |scratch| {
        let file = scratch.write(FILE_NAME, format!("{source}{PRELUDE}"))?;
        let mut command =
            compiler.rustc(Side::Device, &file, artifacts, &externs(compiler.rust_crate));
        process::run(command.args(["--emit=metadata", "--out-dir"]).arg(scratch.path()))
    })?;
    let diagnostics = compiler::diagnostics(&finished, FILE_NAME);
    let refused = BTreeSet::from_iter(diagnostics.iter().flat_map(|one| one.lines.iter().copied()));
    if !finished.status.success() && refused.is_empty() {
        return Err(compiler.failure("rustc", &finished, compiler::rendered(&finished)));
    }
    let mut found = BTreeMap::new();
    for (line, (path, candidate)) in lines.into_iter().enumerate() {
        if !refused.contains(&line) {
            found.entry(path).or_insert(candidate);
        }
    }
    Ok(found)
}

/// The likeliest to be the same type come first.
fn candidates(path: &str, rust_crate: &RustCrate) -> Vec<String> {
    let parts = Vec::from_iter(path.split("::"));
    let [home, modules @ .., name] = &parts[..] else { return Vec::new() };
    if rust_names::scalar(path).is_some() {
        return vec![format!("__rt::half::{name}")];
    }
    let RustCrate { in_host, packages, .. } = rust_crate;
    let defining = in_host.iter().filter(|one| packages[one.package].crate_name == *home);
    let mut starts = Vec::from_iter(defining.map(|one| identifier(&one.name)));
    if ["core", "alloc", "std"].contains(home) {
        starts.push("std".into());
    } else if starts.is_empty() {
        for one in in_host {
            let exporter = identifier(&one.name);
            starts.extend([format!("{exporter}::{}", identifier(home)), exporter]);
        }
    }

    let modules = &modules[..modules.len().min(MAX_MODULES)];
    let mut choices = Vec::from_iter(0..1u32 << modules.len());
    choices.sort_by_key(|kept| kept.count_zeros());
    let mut candidates = Vec::new();
    for start in &starts {
        for kept in &choices {
            let between = modules.iter().enumerate().filter(|(index, _)| kept >> index & 1 == 1);
            let between: String = between.map(|(_, module)| format!("{module}::")).collect();
            candidates.push(format!("::{start}::{between}{name}"));
        }
    }
    candidates
}
