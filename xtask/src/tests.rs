//! Runs the tests in three groups: those for every change, the slow ones, and the slowest.

use crate::{Result, THIRD_PARTY, ours, ours_and, output_of, run};

/// How the names of the slow tests in `tests/host` start. `.ci/run` has time for these.
const SLOW: &[&str] = &["downstream::", "prebuilt::", "rust::", "stale::"];

/// These take precedence. Most of them run Cargo in an empty folder, or a build for each of many inputs.
const SLOWEST: &[&str] = &[
    "amd::",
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
    "rebuilds::",
    "rust::bundles::",
    "rust::errors::",
    "rust::outer_cargo::",
    "rust::rebuilds::",
    "rust::tensor::",
    "shared::",
    "shortcuts::",
    "split::",
    "toolkits::",
    "traced::",
    "triton::",
    "triton_files::",
    "tutorial::",
];

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Quick,
    Slow,
    Slowest,
}

impl Group {
    fn of(name: &str) -> Self {
        let is_in = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if is_in(SLOWEST) {
            Self::Slowest
        } else if is_in(SLOW) {
            Self::Slow
        } else {
            Self::Quick
        }
    }
}

/// Lists host tests by their whole names, since other packages have modules that are called the same.
fn host_tests(is_wanted: impl Fn(Group) -> bool) -> Result<Vec<String>> {
    let listed = output_of(ours("test").args(["--quiet", "--test=build", "--", "--list"]))?;
    let names = listed.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(names.filter(|name| is_wanted(Group::of(name))).map(str::to_owned).collect())
}

pub fn quick() -> Result {
    // Building everything in one command keeps the cores busy while the longest build script runs.
    run(ours("test").arg("--no-run"))?;
    let others = host_tests(|group| group != Group::Quick)?;
    let skips = others.iter().map(|name| format!("--skip={name}"));
    run(ours("test").args(["--", "--exact"]).args(skips))?;
    println!("`cargo xtask test slow` and `slowest` run {} more.", others.len());
    Ok(())
}

pub fn slow() -> Result {
    only(Group::Slow)
}

pub fn slowest() -> Result {
    only(Group::Slowest)
}

fn only(group: Group) -> Result {
    let names = host_tests(|other| other == group)?;
    run(ours("test").args(["--test=build", "--", "--exact"]).args(names))
}

pub fn all() -> Result {
    run(&mut ours("test"))?;
    run(ours_and("test", &[THIRD_PARTY]).arg("--test=third_party"))
}
