//! The first example of each language, in a crate outside the checkout.

use std::fs;

use super::{App, Origin, expect};
use crate::{Result, root};

/// Each file of the app, and where it comes from: a file, or a page's first block in that language.
const SOURCES: [(&str, &str); 6] = [
    ("cuda.cu", "README.md#cpp"),
    ("rust/src/lib.rs", "docs/rust.md#rust"),
    ("clip.py", "docs/triton.md#python"),
    ("mlir.mlir", "docs/llvm.md#mlir"),
    ("hip.hip", "tests/routes/wave.hip"),
    ("ptx.ptx", "tests/kernels/inputs/hand.ptx"),
];

const SCRIPT: &str = r#"fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .archs("90;gfx942")
        .file("cuda.cu").file("mlir.mlir").file("ir.ll").file("hip.hip").file("ptx.ptx")
        .module("rust", |m| m.rust_crate("rust"))
        .module("clip", |m| m.file("clip.py").signature("clip", "*const f32, *mut f32, i32").instances("clip<256>"))
        .compile()
        .map(drop)
}"#;

const MAIN: &str = r#"mod kernels { gpu_runtime::include_kernels!(); }
    fn main() {
        let with_kernels = kernels::MODULES.iter().filter(|module| !module.kernels().is_empty());
        println!("{} modules have kernels", with_kernels.count())
    }"#;

pub fn build_each(app: &App, origin: Origin) -> Result {
    fs::create_dir_all(app.path("rust/src"))?;
    for (file, from) in SOURCES {
        let (path, language) = from.split_once('#').unwrap_or((from, ""));
        let text = fs::read_to_string(root().join(path))?;
        let block = text
            .split_once(&format!("```{language}\n"))
            .and_then(|(_, rest)| rest.split("```").next());
        fs::write(app.path(file), block.unwrap_or(&text))?;
    }
    fs::write(
        app.path("ir.ll"),
        "target triple = \"nvptx64-nvidia-cuda\"\ndefine ptx_kernel void @from_ir(ptr %p) { ret void }",
    )?;
    let device = app.source(origin, "gpu-device");
    let manifest =
        format!("[package]\nname = 'rust'\nedition = '2024'\n[dependencies]\ngpu-device.{device}");
    fs::write(app.path("rust/Cargo.toml"), manifest)?;
    app.depend(origin, "rust.path = 'rust'")?;
    let manifest = fs::read_to_string(app.path("Cargo.toml"))?;
    fs::write(app.path("Cargo.toml"), manifest + "gpu-build.features = ['llvm']\n")?;
    fs::write(app.path("src/main.rs"), MAIN)?;
    fs::write(app.path("build.rs"), SCRIPT)?;
    expect(&mut app.cargo("run"), "7 modules have kernels")?;
    // The command that was installed last has the feature `llvm`.
    expect(app.installed().args(["compile", "ir.ll", "--out-dir", "out"]), "module ir: 1 kernels")
}
