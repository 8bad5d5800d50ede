//! Runs the tests, with or without the slow ones.

use std::process::Stdio;

use crate::{Result, THIRD_PARTY, ours, ours_and, run};

/// How the names of the slow tests in `tests/host` start.
const SLOW: &[&str] = &[
    "cache::damaged_entries",
    "choices::",
    "command::doctor_",
    "compilers::",
    "cudarc::",
    "declarations::",
    "doubts::",
    "downstream::rust::",
    "editor::",
    "faults::",
    "host_link::",
    "levers::",
    "linking::",
    "lowered::",
    "optix::",
    "plain::",
    "readers::",
    "rust::bundles::",
    "rust::errors::",
    "rust::outer_cargo::",
    "rust::rebuilds::",
    "shared::",
    "shortcuts::",
    "split::after_random_edits",
    "toolkits::",
    "traced::",
    "triton::each_input",
    "triton_files::",
    "tutorial::",
];

/// Lists the slow tests by their whole names, since other packages have modules that are called the same.
fn slow_names() -> Result<Vec<String>> {
    let mut list = ours("test");
    list.args(["--test=build", "--", "--list"]);
    let listed = list.stderr(Stdio::inherit()).output()?;
    if !listed.status.success() {
        return Err(format!("{list:?} failed ({})", listed.status).into());
    }
    let listed = String::from_utf8(listed.stdout)?;
    let names = listed.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(names
        .filter(|name| SLOW.iter().any(|start| name.starts_with(start)))
        .map(str::to_owned)
        .collect())
}

pub fn quick() -> Result {
    let slow = slow_names()?;
    run(ours("test")
        .args(["--", "--exact"])
        .args(slow.iter().map(|name| format!("--skip={name}"))))?;
    println!("`cargo xtask test slow` runs {} more.", slow.len());
    Ok(())
}

pub fn slow() -> Result {
    run(ours("test").args(["--test=build", "--", "--exact"]).args(slow_names()?))
}

pub fn all() -> Result {
    run(&mut ours("test"))?;
    run(ours_and("test", &[THIRD_PARTY]).arg("--test=third_party"))
}
