//! Finds the toolkit behind a program named nvcc, which may be a link or a wrapper in any folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use formats::dry_run::DryRun;

use super::answers::Answers;
use crate::cache::{Cache, Key};
use crate::env::executable;
use crate::{files, process};

/// Where an install's programs are. The fields are those of [`Toolkit`](super::Toolkit).
pub(super) struct Layout {
    pub root: PathBuf,
    pub home: PathBuf,
    pub nvcc: PathBuf,
    /// Whether that is NVIDIA's program, and not a script around it.
    pub is_real: bool,
    pub ptxas: PathBuf,
    pub fatbinary: PathBuf,
    pub has_cicc: bool,
    /// The files that shape its output. Some may not exist.
    pub files: Vec<PathBuf>,
}

impl Layout {
    pub fn of(program: &Path) -> Result<Self, String> {
        let real = files::real_path(program).ok_or("there is no such program")?;
        let above = |file: &Path| file.ancestors().nth(2).unwrap_or(file).to_owned();
        let is_real = real.with_file_name("nvcc.profile").exists();
        let home = match is_real {
            true => above(&real),
            false => home_behind(program).unwrap_or_else(|| above(program)),
        };
        // Debian, conda and Nix gather a toolkit's parts below another folder than nvcc's own.
        let is_gathered = executable(&above(program).join("bin"), "ptxas").is_file();
        let root = if is_gathered { above(program) } else { home.clone() };
        // A link to nvcc cannot find its profile, so the real file is run.
        let nvcc = if is_real { real } else { program.to_owned() };

        let find = |name: &str, folders: &[PathBuf]| {
            folders.iter().map(|folder| executable(folder, name)).find(|path| path.is_file())
        };
        // The tools beside a wrapper may be wrappers too.
        let folders =
            if is_real { [&home, &root] } else { [&root, &home] }.map(|top| top.join("bin"));
        let required = |name: &str| {
            let found = find(name, &folders);
            found.ok_or(format!("it has nvcc, but no {name}"))
        };
        let ptxas = required("ptxas")?;
        let fatbinary = required("fatbinary")?;
        let cicc = find("cicc", &[home.join("nvvm/bin"), home.join("bin"), root.join("nvvm/bin")]);
        let profile = nvcc.with_file_name("nvcc.profile");
        let mut files = vec![nvcc.clone(), ptxas.clone(), fatbinary.clone(), profile];
        files.extend(cicc.clone());
        files.push(executable(&home.join("bin"), "cudafe++"));
        files.push(home.join("nvvm/libdevice/libdevice.10.bc"));
        Ok(Self { root, home, nvcc, is_real, ptxas, fatbinary, has_cicc: cicc.is_some(), files })
    }

    /// Without a cache nothing is looked up, so nothing is hashed.
    pub fn key(&self, cache: Option<&Cache>) -> Key {
        let contents = Vec::from_iter(self.files.iter().map(|file| cache?.digest_of(file)));
        Key::new("toolkit").with(&contents)
    }

    pub fn answers(&self, cache: Option<&Cache>) -> Result<Answers, String> {
        let ask = || Answers::ask([&self.nvcc, &self.ptxas, &self.fatbinary]);
        // A wrapper may run another nvcc each time, so it is always asked.
        let has_profile = self.nvcc.with_file_name("nvcc.profile").exists();
        let Some(cache) = cache.filter(|_| has_profile) else { return ask() };
        let key = cache.with_own_code(self.key(Some(cache)));
        if let Some(answers) = cache.get(&key) {
            return Ok(answers);
        }
        let answers = ask()?;
        if answers.are_whole() {
            cache.put(&key, &answers);
        }
        Ok(answers)
    }
}

/// Asks a wrapper for the folder of the nvcc that it runs. A dry run starts by naming that one's `bin`.
fn home_behind(wrapper: &Path) -> Option<PathBuf> {
    let finished = process::run(Command::new(wrapper).args(["--dryrun", "-E", "empty.cu"])).ok()?;
    let bin = files::real_path(DryRun::read(&finished.messages()).variable("_HERE_")?.as_ref())?;
    Some(bin.parent()?.to_owned())
}
