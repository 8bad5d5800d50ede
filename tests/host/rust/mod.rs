//! Crates of kernels in Rust.
//!
//! A project's first build compiles gpu-device and its macros. So each test is a list of steps that
//! share one project.

mod bundles;
mod code;
mod errors;
mod outer_cargo;
mod rebuilds;
mod speed;
mod tensor;

use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{CARGO, Project};

pub const SAXPY: &str = "#[kernel]
pub fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
    if let Some((i, y)) = y.mine() { *y += a * x[i]; }
}";

const BUILD: [&str; 4] = ["archs=90", "formats=fatbin,ptx", "module=k", "rust_crate=k"];

fn checkout() -> PathBuf {
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()).unwrap()
}

pub fn gpu_device() -> PathBuf {
    checkout().join("gpu-runtime/device")
}

impl Project {
    /// A host that depends on the crate `k` in its folder. `more` ends that crate's manifest, whose
    /// last table is that of its dependencies.
    pub fn with_kernel_crate(more: &str) -> Self {
        let project = Self::named("a host");
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        let host = format!("{}[workspace]\n[dependencies]\nk.path = 'k'\n", package("a-crate"));
        let kernels =
            format!("{}[dependencies]\ngpu-device.path = {:?}\n{more}", package("k"), gpu_device());
        project.write("Cargo.toml", host).write("src/lib.rs", "");
        project.write("k/Cargo.toml", kernels).kernels(SAXPY);
        project.write("Cargo.lock", fs::read(checkout().join("Cargo.lock")).unwrap());
        project
    }

    /// Makes the lock file the host's own, as Cargo has done by the time that it runs a build script.
    pub fn resolve(&self) -> &Self {
        let mut cargo = self.program(CARGO);
        let output = cargo.args(["update", "--workspace", "--offline"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        self
    }

    /// Replaces the crate's source. The code starts in its second line.
    pub fn kernels(&self, code: &str) -> &Self {
        self.write("k/src/lib.rs", format!("use gpu_device::*;\n{code}"))
    }
}

/// The build with more settings for its module.
fn with<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&BUILD[..], more].concat()
}
