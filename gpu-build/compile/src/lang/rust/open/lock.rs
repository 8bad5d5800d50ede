//! The `Cargo.lock` of the build that is running.

use std::path::{Path, PathBuf};

use services::env::Env;
use toml::Table;

use super::host::Host;
use super::manifest::{self, texts};
use super::outer::Outer;

pub(super) struct Lock {
    pub path: PathBuf,
    pub text: String,
    /// The root of the workspace that it is for.
    pub workspace: PathBuf,
}

impl Lock {
    /// Cargo does not tell a script which workspace is being built. That of a dependent comes before
    /// the host's own, and is found by its target folder or by where Cargo was started.
    pub fn of_host(host: &Host, outer: &Outer, env: &Env) -> Option<Self> {
        if let Some(path) = outer.chosen_lock_file(env)
            && let Ok(text) = std::fs::read_to_string(&path)
        {
            let is_root = |folder: &&Path| {
                manifest::read_in(folder)
                    .is_ok_and(|all| all.is_some_and(|all| all.contains_key("workspace")))
            };
            let nearest =
                outer.folder.ancestors().find(|one| one.join(manifest::FILE_NAME).is_file());
            let workspace = outer.folder.ancestors().find(is_root).or(nearest).unwrap_or(&env.root);
            return Some(Self { path, text, workspace: workspace.to_owned() });
        }
        let starts =
            [env.cargo_out_dir.clone(), Some(outer.folder.clone()), Some(env.root.clone())];
        let folders = starts.iter().flatten().flat_map(|start| start.ancestors());
        Self::listing(host.name.as_ref()?, folders)
    }

    /// Finds the first lock file in these folders that has the package.
    pub fn listing<'a>(package: &str, folders: impl Iterator<Item = &'a Path>) -> Option<Self> {
        folders.filter_map(Self::read_in).find(|lock| lock.lists(package))
    }

    pub fn read_in(folder: &Path) -> Option<Self> {
        let path = folder.join("Cargo.lock");
        let text = std::fs::read_to_string(&path).ok()?;
        Some(Self { path, text, workspace: folder.to_owned() })
    }

    pub fn lists(&self, package: &str) -> bool {
        !self.entries(package).is_empty()
    }

    /// Each version of the package that it has.
    pub fn versions(&self, package: &str) -> Vec<String> {
        let version = |entry: &Table| Some(entry.get("version")?.as_str()?.to_owned());
        self.entries(package).iter().filter_map(version).collect()
    }

    pub fn depends_on(&self, package: &str, dependency: &str) -> bool {
        !self.mentions(package, dependency).is_empty()
    }

    /// The versions of a dependency that a package has. It has none listed if there is only one.
    pub fn versions_for(&self, package: &str, dependency: &str) -> Vec<String> {
        let mentions = self.mentions(package, dependency);
        mentions.iter().filter_map(|mention| mention.split(' ').nth(1).map(str::to_owned)).collect()
    }

    /// Lists a package's entries for a dependency, such as `glam` or `glam 0.30.1`.
    fn mentions(&self, package: &str, dependency: &str) -> Vec<String> {
        let entries = self.entries(package);
        let all = entries.iter().flat_map(|entry| texts(entry.get("dependencies")));
        all.filter(|one| one.split(' ').next() == Some(dependency)).map(str::to_owned).collect()
    }

    /// The file can be long, and a build script is not optimised. So only these entries are parsed.
    fn entries(&self, package: &str) -> Vec<Table> {
        let start = format!("name = \"{package}\"");
        let blocks =
            self.text.split("[[package]]").filter(|block| block.trim_start().starts_with(&start));
        blocks.filter_map(|block| block.parse().ok()).collect()
    }
}
