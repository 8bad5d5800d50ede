//! Has Cargo build a crate of kernels, and finds the files and variables that it was made from.
//!
//! Cargo knows what rustc reports and what a build script declares. A trace shows the rest, such as a
//! file that a macro reads. That is noted in the target folder, and a change to it cleans the user's packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use model::codec::{Decode, Encode};
use model::digest::Digest;
use model::error::Result;
use model::inputs::Inputs;
use model::paths::{extension, folder_of};
use model::rust_crate::Package;
use services::env::Env;
use services::files;
use services::trace::Trace;

use super::artifacts::Artifacts;
use super::compiler::{Compiler, Side};

/// What only a trace showed, with the digest of its state. That is `None` if it changed during the run.
type Note = (Inputs, Option<Digest>);

/// The files of a package from a registry or from git are left out, since its version stands for them.
pub(super) fn build(compiler: &Compiler) -> Result<(Artifacts, Inputs)> {
    let cache = compiler.services.cache;
    let folder = compiler.target_folder();
    let path = folder.join("untracked-inputs");
    let note = std::fs::read(&path).ok().and_then(|bytes| Note::decode(&mut &bytes[..]));
    let is_current = |(inputs, state): &Note| state.is_some() && cache.state_of(inputs) == *state;
    let mut untracked = match note.filter(is_current) {
        Some((inputs, _)) => inputs,
        None => compiler.clean().map(|()| Inputs::default())?,
    };

    // A run that is killed leaves crates whose reads were not noted.
    let _ = std::fs::remove_file(&path);
    let started = SystemTime::now();
    let mut traces = Vec::new();
    let built = compiler.build(Side::Device, &mut traces);
    let built = built.and_then(|artifacts| Ok((tracked(&artifacts, compiler)?, artifacts)));
    for trace in traces {
        untracked.extend(of_users_code(trace, compiler)?);
    }
    match &built {
        Ok((tracked, _)) => untracked.others.retain(|path| !tracked.own.contains(path)),
        // The next edit to a source then costs no more than Cargo's own rebuild.
        Err(_) => untracked.others.retain(|path| extension(path) != "rs"),
    }
    compiler.services.env.watch_inputs(&untracked);
    let state = cache.state_of(&untracked).filter(|_| cache.is_settled(&untracked, started));
    let mut bytes = Vec::new();
    (&untracked, state).encode(&mut bytes);
    files::write(&path, &bytes)?;

    let (mut inputs, artifacts) = built?;
    inputs.extend(untracked);
    Ok((artifacts, inputs))
}

/// Lists the user's files that rustc, macros and build scripts used.
fn of_users_code(trace: Trace, compiler: &Compiler) -> Result<Inputs> {
    let env = compiler.services.env;
    let packages = &compiler.rust_crate.packages;
    let mut installed = vec![compiler.target_folder(), compiler.sysroot()?];
    installed.extend(Env::from_cargo("CARGO_HOME").map(PathBuf::from));
    installed.extend(Env::from_cargo("RUSTUP_HOME").map(PathBuf::from));
    let fixed = packages.iter().filter(|package| !package.is_local || package.is_ours());
    installed.extend(fixed.map(|package| package.folder.clone()));
    let runs_users_code =
        |program: &str| program == "rustc" || program.replace('_', "-").starts_with("build-script");
    let mut inputs = trace.of_programs(&runs_users_code).own_inputs(&installed, env);
    let manifests = BTreeSet::from_iter(packages.iter().map(|one| env.shorten(&one.manifest())));
    inputs.others.retain(|path| !manifests.contains(path));
    let is_generated =
        |path: &PathBuf| env.root.join(path).starts_with(&compiler.services.out_dir.path);
    inputs.others.retain(|path| !is_generated(path));
    inputs.absent.retain(|path| !is_generated(path));
    Ok(inputs)
}

/// Lists the inputs that Cargo itself tracks.
fn tracked(artifacts: &Artifacts, compiler: &Compiler) -> Result<Inputs> {
    let packages = &compiler.rust_crate.packages;
    let env = compiler.services.env;
    let mut reader = Reader { inputs: Inputs::default(), env };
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
    for package in packages.iter().filter(|package| package.is_local) {
        reader.inputs.system.insert(env.shorten(&package.manifest()));
    }
    Ok(reader.inputs)
}

struct Reader<'a> {
    inputs: Inputs,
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
        if name == "OUT_DIR" || name.starts_with("CARGO_") {
            return;
        }
        self.env.watch_variable(&name);
        if package.is_users {
            self.inputs.variables.insert(name);
        }
    }

    fn add_script(&mut self, out_dir: &Path, package: &Package) {
        // Cargo has two layouts of its build folder.
        let read = |name: &str| std::fs::read_to_string(folder_of(out_dir).join(name));
        let output = read("output").or_else(|_| read("run/stdout"));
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
            self.env.watch_folder(&self.env.shorten(path));
        }
    }
}
