//! A crate with kernels in Rust: in a workspace, with vendored sources, and as it is published.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{App, PARTS, RUST_PARTS, cargo_in_target, expect, target};
use crate::{Result, output_of, root, run};

const MAIN: &str = r#"mod kernels { gpu_runtime::include_kernels!(); }
    fn main() { println!("{:?}", kernels::k::apply::KERNEL.parameters()) }"#;
const SCRIPT: &str = r#"fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new().archs("90").module("k", |m| m.rust_crate("kernels")).compile().map(drop)
}"#;
const KERNELS: &str = "#[derive(Clone, Copy)] pub struct Shared(pub u8);
    #[gpu_device::kernel] pub fn apply(_shared: Shared) {}";

pub fn use_kernels_in_rust(app: &App) -> Result {
    let host = app.outside.path().join("host");
    write_workspace(&host, app)?;
    let cargo = |folder: &Path, subcommand| {
        let mut command = cargo_in_target(subcommand);
        // A shell sets `PWD`.
        command.current_dir(folder).env("PWD", folder).env("GPU_BUILD_CACHE_DIR", "off");
        command
    };
    expect(&mut cargo(&host, "run"), "Shared")?;
    let compile = ["compile", "../host/kernels/Cargo.toml", "--archs=90", "--out-dir", "out"];
    expect(app.installed().args(compile), "module kernels: 1 kernels")?;

    // Its check builds the host without the nested crate.
    run(cargo(&host, "package").args(["--workspace", "--allow-dirty"]))?;
    use_the_published_crates(app, &cargo)?;

    let replacement = output_of(&mut cargo(&host, "vendor"))?;
    fs::create_dir_all(host.join(".cargo"))?;
    fs::write(host.join(".cargo/config.toml"), replacement)?;
    let without_a_registry = tempfile::tempdir()?;
    let mut offline = cargo(&host, "run");
    expect(offline.arg("--offline").env("CARGO_HOME", without_a_registry.path()), "Shared")
}

fn write_workspace(host: &Path, app: &App) -> Result {
    let mut patch = "[patch.crates-io]\n".to_owned();
    for name in [&PARTS[..], &RUST_PARTS, &["gpu-build", "gpu-runtime"]].concat() {
        patch += &format!("{name}.path = {:?}\n", app.unpacked(name));
    }
    let package = |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'");
    let manifest = format!(
        "{}\n[workspace]\n[dependencies]\ngpu-runtime = '0.2'\n\
         its-kernels = {{ path = 'kernels', version = '1' }}\n\
         [build-dependencies]\ngpu-build = {{ version = '0.2', features = ['llvm'] }}",
        package("host")
    );
    let kernels = format!("{}\n[dependencies]\ngpu-device = '0.2'", package("its-kernels"));
    let files = [
        // It stands in for a registry that has the project's crates.
        ("../.cargo/config.toml", &*patch),
        ("Cargo.toml", &manifest),
        ("build.rs", SCRIPT),
        ("src/main.rs", MAIN),
        ("kernels/Cargo.toml", &kernels),
        ("kernels/src/lib.rs", KERNELS),
    ];
    for (path, text) in files {
        fs::create_dir_all(host.join(path).with_file_name(""))?;
        fs::write(host.join(path), text)?;
    }
    fs::copy(root().join("Cargo.lock"), host.join("Cargo.lock"))?;
    Ok(())
}

/// The two packages are unpacked side by side, as a registry's are.
fn use_the_published_crates(app: &App, cargo: &dyn Fn(&Path, &'static str) -> Command) -> Result {
    for name in ["host-1.0.0", "its-kernels-1.0.0"] {
        let archive = target().join(format!("package/{name}.crate"));
        run(Command::new("tar").current_dir(&app.outside).arg("-xzf").arg(archive))?;
    }
    let host = app.outside.path().join("host-1.0.0");
    fs::copy(root().join("Cargo.lock"), host.join("Cargo.lock"))?;
    fs::create_dir_all(host.join(".cargo"))?;
    let patch = "[patch.crates-io]\nits-kernels.path = '../its-kernels-1.0.0'";
    fs::write(host.join(".cargo/config.toml"), patch)?;
    expect(&mut cargo(&host, "run"), "Shared")
}
