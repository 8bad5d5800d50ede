//! Packs what needs a GPU, and nothing else, into `dist/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{KERNEL_BENCH, Result, THIRD_PARTY, ours_and, root};

const RUN: &str = r#"#!/bin/sh
# Runs the GPU tests, which run the examples too. Arguments go to each test program.
# To run them under a tool: RUNNER='compute-sanitizer --target-processes all --error-exitcode 1' ./run.sh
cd "$(dirname "$0")" || exit 1
export GPU_BUILD_REQUIRE_GPU=1 GPU_BUILD_EXAMPLES="$PWD/bin"
status=0
for test in tests/*; do
    echo "== $test"
    $RUNNER "$test" "$@" || status=1
done
exit $status
"#;

pub fn bundle() -> Result {
    let dist = root().join("dist");
    for folder in ["bin", "tests"] {
        let old = dist.join(folder);
        if old.exists() {
            fs::remove_dir_all(old)?;
        }
    }
    let mut ours = ours_and("build", &[KERNEL_BENCH]);
    ours.args([
        "--exclude",
        "xtask",
        "--exclude",
        "bench",
        "--exclude",
        "fuzz",
        "--exclude",
        "msvc-stand-in",
    ]);
    // These are for another machine, so they get the default list of targets.
    ours.args(["--bins", "--test", "gpu"]).env_remove("CUDAARCHS");
    let mut theirs = ours_and("build", &[THIRD_PARTY]);
    theirs.args(["--test", "third_party"]);
    let mut built = executables(ours)?;
    built.extend(executables(theirs)?);
    for Executable { folder, name, path } in built {
        // These are for the tests that need a toolkit.
        if name == "build-script" || name == "command" {
            continue;
        }
        fs::create_dir_all(dist.join(folder))?;
        fs::copy(path, dist.join(folder).join(name + std::env::consts::EXE_SUFFIX))?;
    }
    let script = dist.join("run.sh");
    fs::write(&script, RUN)?;
    #[cfg(unix)]
    fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    println!("Copy {} to the GPU machine, and run run.sh there.", dist.display());
    Ok(())
}

struct Executable {
    /// Its folder in the bundle.
    folder: &'static str,
    name: String,
    path: PathBuf,
}

/// Builds for release, because a release build is never narrowed to this machine's GPU.
fn executables(mut build: Command) -> Result<Vec<Executable>> {
    build.arg("--release");
    let mut found = Vec::new();
    for message in crate::executables(build)? {
        let Some(name) = message["target"]["name"].as_str() else { continue };
        let Some(path) = message["executable"].as_str() else { continue };
        let folder = if message["profile"]["test"] == true { "tests" } else { "bin" };
        found.push(Executable { folder, name: name.to_owned(), path: path.into() });
    }
    Ok(found)
}
