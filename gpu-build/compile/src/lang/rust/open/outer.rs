//! The settings of the Cargo that runs this build, as far as the kernels must follow them.

use std::path::{Path, PathBuf};

use model::paths::folder_of;
use services::env::Env;
use services::outer_cargo::OuterCargo;
use toml::{Table, Value};

use super::manifest;

pub(super) struct Outer {
    pub cargo: OuterCargo,
    /// Where it was started, or else the crate's root.
    pub folder: PathBuf,
}

impl Outer {
    pub fn find(env: &Env) -> Self {
        let cargo = OuterCargo::find(env);
        Self { folder: cargo.folder.clone().unwrap_or(env.root.clone()), cargo }
    }

    /// Its `--config` arguments, in a form that means the same in any folder.
    pub fn settings(&self, env: &Env) -> Vec<String> {
        let setting = |value: &str| {
            let file = self.folder.join(value);
            if !file.is_file() {
                return format!("--config={value}");
            }
            env.watch_file(&file);
            format!("--config={}", file.display())
        };
        self.cargo.values(&["--config"]).into_iter().map(setting).collect()
    }

    /// The lock file that `resolver.lockfile-path` names, by Cargo's order of settings.
    pub fn chosen_lock_file(&self, env: &Env) -> Option<PathBuf> {
        let read = |table: Table, base: &Path| {
            Some(base.join(table.get("resolver")?.get("lockfile-path").and_then(Value::as_str)?))
        };
        let in_file = |path: &Path| read(manifest::read(path).ok()??, folder_of(folder_of(path)));
        let given = self.cargo.values(&["--config"]).into_iter().rev().find_map(|value| {
            in_file(&self.folder.join(value)).or_else(|| read(value.parse().ok()?, &self.folder))
        });
        given
            .or_else(|| Some(self.folder.join(env.var_os("CARGO_RESOLVER_LOCKFILE_PATH")?)))
            .or_else(|| configuration_files(&self.folder).iter().find_map(|path| in_file(path)))
    }

    /// The name of the profile that is being built. A script is told only the folder of its output.
    pub fn profile(&self, env: &Env) -> String {
        let Some(out_dir) = &env.cargo_out_dir else { return "release".into() };
        if let Some(name) = self.cargo.values(&["--profile"]).pop() {
            return name.to_owned();
        }
        // It is `<profile>/build/<package>-<hash>/out` or `<profile>/build/<package>/<hash>/out`.
        let scripts =
            out_dir.ancestors().skip(2).take(2).filter(|one| one.ends_with("build")).last();
        let folder = scripts.filter(|_| out_dir.ends_with("out")).map(folder_of);
        let name = folder.and_then(|folder| Some(folder.file_name()?.to_str()?.to_owned()));
        match name.or(Env::from_cargo("PROFILE")).as_deref().unwrap_or("release") {
            "debug" if self.cargo.has(&["test", "t"]) => "test",
            "debug" => "dev",
            "release" if self.cargo.has(&["bench"]) => "bench",
            name => name,
        }
        .into()
    }
}

/// The paths at which a Cargo that runs in this folder looks for its configuration, the nearest first.
pub(super) fn configuration_files(folder: &Path) -> Vec<PathBuf> {
    let folders = folder.ancestors().map(|folder| folder.join(".cargo"));
    let all = folders.chain(Env::from_cargo("CARGO_HOME").map(PathBuf::from));
    all.flat_map(|folder| [folder.join("config"), folder.join("config.toml")]).collect()
}
