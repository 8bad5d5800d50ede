//! The files of a git repository at one commit, which are fetched once and then never change.
//!
//! A checkout appears by a rename, so a folder with a commit's name is always whole.

pub mod offline;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use model::error::{self, Error, Result};
use model::options::Checkout;
use walkdir::WalkDir;

use crate::cache::shared_folder;
use crate::env::Env;
use crate::out_dir::OutDir;
use crate::{files, process};

/// Names a folder that holds checkouts which the user supplies, each named by its commit.
const SUPPLIED: &str = "GPU_BUILD_GIT_DIR";

/// A commit has SHA-1's 40 digits, or these of SHA-256.
pub const LONG_HASH_DIGITS: usize = 64;

/// Under a git hook, these would lead to the repository that runs the hook.
const OF_ANOTHER_REPOSITORY: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/// Where the checkout of this commit is, or is to be put.
pub fn place(commit: &str, env: &Env, out_dir: &OutDir) -> PathBuf {
    let supplied = env.var_os(SUPPLIED).map(|folder| env.root.join(folder).join(commit));
    let shared = shared_folder(env).map(|cache| cache.with_file_name("git").join(commit));
    let is_usable = |path: &PathBuf| path.is_dir() || open_lock(path).is_ok();
    let found = supplied.filter(|path| path.is_dir()).or_else(|| shared.filter(is_usable));
    found.unwrap_or_else(|| out_dir.path.join("git.d").join(commit))
}

/// Afterwards the checkout is there, and has its folder of headers.
pub fn fetch(checkout: &Checkout, env: &Env) -> Result<()> {
    fetch_once(checkout, env)?;
    if checkout.path.join(&checkout.folder).is_dir() {
        return Ok(());
    }
    let problem =
        format!("that commit has no such folder. Its files are in {}", checkout.path.display());
    Err(error::setting(checkout.setting(), problem))
}

fn fetch_once(checkout: &Checkout, env: &Env) -> Result<()> {
    let path = &checkout.path;
    if path.is_dir() {
        return Ok(());
    }
    if offline::is_offline(env) {
        return Err(unavailable(checkout, "it has not been fetched yet, and Cargo is offline"));
    }
    // The system releases the lock of a build that is killed.
    let lock = open_lock(path).map_err(error::io("create", path))?;
    lock.lock().map_err(error::io("lock", path))?;
    if path.is_dir() {
        return Ok(());
    }

    let prefix = format!("{}.partial-", checkout.commit);
    for entry in files::entries(path.parent().unwrap_or(path)) {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let partial = path.with_file_name(prefix + &files::unique_name());
    let result = fetch_into(checkout, &partial);
    let _ = fs::remove_dir_all(&partial);
    result
}

fn open_lock(checkout: &Path) -> io::Result<File> {
    fs::create_dir_all(checkout.parent().unwrap_or(checkout))?;
    File::options().create(true).append(true).open(checkout.with_extension("lock"))
}

fn fetch_into(checkout: &Checkout, partial: &Path) -> Result<()> {
    let Checkout { url, commit, path, .. } = checkout;
    let repository = partial.join("repository");
    let tree = partial.join("tree");
    fs::create_dir_all(&tree).map_err(error::io("create", &tree))?;
    let git = |arguments: &[&str]| {
        run(&repository, &tree, arguments).map_err(|reason| unavailable(checkout, &reason))
    };

    let mut init = vec!["init", "--quiet", "--template="];
    init.extend((commit.len() == LONG_HASH_DIGITS).then_some("--object-format=sha256"));
    git(&init)?;
    // The files are to be what the commit has, whatever the user's configuration would make of them.
    files::write(&repository.join("info/attributes"), b"* -text -filter -ident\n")?;
    // Not every server gives out a single commit.
    if git(&["fetch", "--quiet", "--depth=1", "--", url, commit]).is_err() {
        git(&["fetch", "--quiet", "--", url, "+refs/*:refs/fetched/*"])?;
    }
    if !git(&["cat-file", "-t", commit]).is_ok_and(|kind| kind.trim() == "commit") {
        return Err(error::setting(checkout.setting(), "the repository has no such commit"));
    }
    git(&["read-tree", "--reset", "-u", commit])?;
    backdate(&tree);
    fs::rename(&tree, path).map_err(error::io("create", path))
}

/// What git printed, or why it failed.
fn run(repository: &Path, tree: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new("git");
    for name in OF_ANOTHER_REPOSITORY {
        command.env_remove(name);
    }
    // A build script has no terminal on which to ask for a password.
    command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_DIR", repository).env("GIT_WORK_TREE", tree);
    command.args(["-c", "maintenance.auto=false", "-c", "gc.auto=0"]).args(arguments);
    let finished = process::run(&mut command).map_err(|error| error.to_string())?;
    if !finished.status.success() {
        return Err(format!("`git {}` failed:\n{}", arguments[0], finished.stderr.trim()));
    }
    Ok(String::from_utf8_lossy(&finished.stdout).into_owned())
}

/// Cargo would run the script again for files that are newer than its start.
fn backdate(tree: &Path) {
    const YEAR_2000: Duration = Duration::from_secs(946_684_800);
    for entry in WalkDir::new(tree).into_iter().flatten().filter(|one| !one.path_is_symlink()) {
        let file = File::open(entry.path());
        let _ = file.and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH + YEAR_2000));
    }
}

fn unavailable(checkout: &Checkout, reason: &str) -> Error {
    let commit = &checkout.commit;
    let problem = format!(
        "{reason}\nTo supply it yourself, put the repository's files at that commit in a folder \
         named {commit}, and set {SUPPLIED} to the folder that holds that one"
    );
    error::setting(checkout.setting(), problem)
}
