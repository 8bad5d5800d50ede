//! Runs each case in a process of its own, which finds the stand-in in place of the driver.
//!
//! The runtime opens the driver and loads each module once for a process, so cases that describe
//! different machines cannot share one.

use std::env;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use gpu_build_tests::harness::Outcome;
use libtest_mimic::{Arguments, Failed, Trial};

/// Names the case that a child process is to run.
const CASE_VARIABLE: &str = "GPU_BUILD_TEST_CASE";

/// The names under which gpu-runtime and cudarc look for the driver, in that order.
pub const DRIVER_NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };
/// The variable whose first folder has the stand-in.
const SEARCH_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
/// Names the emulator that this program runs on, which must start the child too.
const RUNNER_VARIABLE: &str = "GPU_BUILD_TEST_RUNNER";

pub struct Case {
    pub name: String,
    pub run: fn() -> Outcome,
    /// False if this build lacks a tool that the case's kernels need. It then shows as ignored.
    pub is_built: bool,
}

/// Lists functions as cases. One may be followed by `if` and whether its kernels were built.
macro_rules! cases {
    ($($case:ident $(if $is_built:expr)?),* $(,)?) => {
        pub fn cases() -> Vec<$crate::harness::Case> {
            let module = module_path!().rsplit("::").next().unwrap();
            vec![$($crate::harness::Case {
                name: format!("{module}::{}", stringify!($case)),
                run: $case,
                is_built: true $(&& $is_built)?,
            }),*]
        }
    };
}
pub(crate) use cases;

pub fn main(groups: impl IntoIterator<Item = Vec<Case>>) -> ExitCode {
    let mut cases = groups.into_iter().flatten();
    if let Ok(name) = env::var(CASE_VARIABLE) {
        let case = cases.find(|case| case.name == name).expect("no case has that name");
        #[cfg(windows)]
        search_first(&library_path()[0]);
        (case.run)().unwrap();
        return ExitCode::SUCCESS;
    }
    let trials = cases.map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(case: Case) -> Trial {
    let can_run = case.is_built && cfg!(any(target_os = "linux", windows));
    let name = case.name.clone();
    Trial::test(case.name, move || run_in_child(&name))
        .with_kind("stand-in")
        .with_ignored_flag(!can_run)
}

fn run_in_child(name: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let stand_in = built_stand_in()?;
    for driver_name in DRIVER_NAMES {
        link(&stand_in, &folder.path().join(driver_name))?;
    }
    let mut search_path = library_path();
    search_path.insert(0, folder.path().to_owned());

    let mut words = env::var_os(RUNNER_VARIABLE).into_iter().chain([env::current_exe()?.into()]);
    let mut child = Command::new(words.next().expect("the program is one"));
    child.args(words);
    child.env(CASE_VARIABLE, name);
    child.env(SEARCH_PATH, env::join_paths(search_path)?);
    let output = child.output()?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{}\n{messages}", output.status).into());
    }
    Ok(())
}

/// Cargo builds the stand-in as a dependency, and leaves it beside the test or on the search path.
fn built_stand_in() -> Result<PathBuf, Failed> {
    let mut folders = library_path();
    folders.insert(0, env::current_exe()?.with_file_name(""));
    let name = format!("{DLL_PREFIX}driver_stand_in{DLL_SUFFIX}");
    let mut candidates = folders.iter().map(|folder| folder.join(&name));
    let found = candidates.find(|path| path.exists());
    found.ok_or_else(|| format!("{name} is in none of {folders:?}").into())
}

fn library_path() -> Vec<PathBuf> {
    match env::var_os(SEARCH_PATH) {
        Some(list) => env::split_paths(&list).collect(),
        None => Vec::new(),
    }
}

/// For a case that has not opened the driver yet: puts another file in the stand-in's place.
pub fn replace_driver(file: &Path) -> std::io::Result<()> {
    // `run_in_child` made this folder for the case alone.
    let folder = &library_path()[0];
    for name in DRIVER_NAMES {
        let path = folder.join(name);
        std::fs::remove_file(&path)?;
        link(file, &path)?;
    }
    Ok(())
}

#[cfg(unix)]
fn link(file: &Path, link: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(file, link)
}

#[cfg(not(unix))]
fn link(file: &Path, copy: &Path) -> std::io::Result<()> {
    std::fs::copy(file, copy).map(drop)
}

/// Windows searches its own folder, where a real driver is, before those on `PATH`.
#[cfg(windows)]
fn search_first(folder: &Path) {
    use std::os::windows::ffi::OsStrExt;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetDllDirectoryW(folder: *const u16) -> i32;
    }
    let folder = Vec::from_iter(folder.as_os_str().encode_wide().chain([0]));
    // SAFETY: that is its type in winbase.h, and the string ends in a NUL.
    assert_ne!(unsafe { SetDllDirectoryW(folder.as_ptr()) }, 0);
}
