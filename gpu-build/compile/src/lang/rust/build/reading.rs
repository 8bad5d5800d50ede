//! The files and variables that a crate of kernels was made from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use model::digest::Digest;
use model::error::Result;
use model::inputs::Inputs;
use model::rust_crate::Package;
use services::cache::Reading;
use services::env::Env;

use super::artifacts::Artifacts;
use super::compiler::Compiler;

/// Cargo sets these to folders of this machine.
const PLACES: [&str; 3] = ["OUT_DIR", "CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"];

/// The names of the variables come with it. The files of a package from a registry or from git are left
/// out, since its version stands for them.
pub(super) fn of(
    artifacts: &Artifacts,
    compiler: &Compiler,
    started: SystemTime,
) -> Result<(Reading, Vec<String>)> {
    let packages = &compiler.rust_crate.packages;
    let env = compiler.services.env;
    let mut reader =
        Reader { inputs: Inputs::default(), variables: BTreeSet::new(), is_repeatable: true, env };
    for compile in &artifacts.compiles {
        let package = &packages[compile.package];
        let info = compile.dep_info(package)?;
        let is_generated =
            |file: &PathBuf| artifacts.scripts.iter().any(|(_, folder)| file.starts_with(folder));
        for file in info.files.iter().filter(|file| !is_generated(file)) {
            reader.add_file(file, package);
        }
        for name in info.variables {
            reader.add_variable(name, package);
        }
    }
    for (package, out_dir) in &artifacts.scripts {
        reader.add_script(out_dir, &packages[*package]);
    }
    let Reader { mut inputs, variables, is_repeatable, .. } = reader;
    for package in packages.iter().filter(|package| package.is_local) {
        inputs.system.insert(env.shorten(&package.manifest()));
    }
    // Rust has no preprocessor, so the files alone decide.
    let text = Digest(0);
    Ok((Reading { inputs, text, started, is_repeatable }, Vec::from_iter(variables)))
}

struct Reader<'a> {
    inputs: Inputs,
    variables: BTreeSet<String>,
    is_repeatable: bool,
    env: &'a Env,
}

impl Reader<'_> {
    fn add_file(&mut self, path: &Path, package: &Package) {
        if package.is_local {
            let files =
                if package.is_ours() { &mut self.inputs.system } else { &mut self.inputs.own };
            files.insert(self.env.shorten(path));
        }
    }

    fn add_variable(&mut self, name: String, package: &Package) {
        if PLACES.contains(&name.as_str()) {
            self.is_repeatable &= !package.is_local;
        } else if !name.starts_with("CARGO_") {
            self.variables.insert(name);
        }
    }

    /// A local script may read anything, so no result is cached. Cargo still knows when to run it.
    fn add_script(&mut self, out_dir: &Path, package: &Package) {
        let output = std::fs::read_to_string(out_dir.with_file_name("output"));
        self.is_repeatable &= !package.is_local && output.is_ok();
        let mut has_named_its_inputs = false;
        for line in output.unwrap_or_default().lines() {
            let directive = line
                .strip_prefix("cargo:")
                .and_then(|rest| rest.trim_start_matches(':').split_once('='));
            match directive {
                Some(("rerun-if-env-changed", name)) => self.add_variable(name.to_owned(), package),
                Some(("rerun-if-changed", path)) => {
                    self.add_path(&package.folder.join(path), package)
                }
                _ => continue,
            }
            has_named_its_inputs = true;
        }
        if !has_named_its_inputs {
            self.add_path(&package.folder, package);
        }
    }

    fn add_path(&mut self, path: &Path, package: &Package) {
        if path.is_file() {
            self.add_file(path, package);
        } else if package.is_local {
            self.inputs.searched.insert(self.env.shorten(path));
        }
    }
}
