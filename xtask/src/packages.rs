//! Uses the crates as a stranger would: from their packages and from a git URL, outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Result, cargo, root, run, target_dir};

/// Those of candle-core, and those of a program that pins a release and loads at run time.
const USERS_CUDARC_FEATURES: [&str; 2] = [
    "'std', 'cublas', 'cublaslt', 'curand', 'driver', 'nvrtc', 'f16', 'f8', 'cuda-version-from-build-system', 'dynamic-linking'",
    "'driver', 'cuda-12040', 'dynamic-loading'",
];

pub fn packages() -> Result {
    let target = target_dir().join("packages");
    let in_target = |subcommand| {
        let mut command = cargo(subcommand);
        command.env("CARGO_TARGET_DIR", &target).env("CARGO_PROFILE_DEV_DEBUG", "false");
        command
    };
    run(in_target("package").args([
        "--package",
        "gpu-build",
        "--package",
        "gpu-runtime",
        "--allow-dirty",
    ]))?;
    let folder = tempfile::tempdir()?;
    let versioned = |name| format!("{name}-{}", env!("CARGO_PKG_VERSION"));
    let unpacked = |name| folder.path().join(versioned(name));
    for name in ["gpu-build", "gpu-runtime"] {
        let package = target.join(format!("package/{}.crate", versioned(name)));
        run(Command::new("tar").current_dir(&folder).arg("-xzf").arg(package))?;
    }
    let url = format!("file://{}", root().display());

    let app = &folder.path().join("app");
    for file in ["src/main.rs", "kernels/blas.cu"] {
        fs::create_dir_all(app.join(file).with_file_name(""))?;
        fs::copy(root().join("examples/saxpy").join(file), app.join(file))?;
    }
    let script = "fn main() -> Result<(), gpu_build::Error> {\n    gpu_build::Build::new().dir(\"kernels\").prebuilt(\"prebuilt\").compile().map(drop)\n}\n";
    fs::write(app.join("build.rs"), script)?;
    let in_app = |subcommand| {
        let mut command = in_target(subcommand);
        command.current_dir(app);
        command
    };
    let depend = |source: &dyn Fn(&'static str) -> String, more: &str| {
        fs::copy(root().join("Cargo.lock"), app.join("Cargo.lock"))?;
        let (runtime, build) = (source("gpu-runtime"), source("gpu-build"));
        let manifest = format!(
            "[package]\nname = 'app'\nedition = '2024'\n[dependencies]\ngpu-runtime.{runtime}\n{more}\n[build-dependencies]\ngpu-build.{build}\n"
        );
        fs::write(app.join("Cargo.toml"), manifest)
    };
    let by_package = |name| format!("path = {:?}", unpacked(name));
    let by_git = |_| format!("git = {url:?}");
    let package_path = unpacked("gpu-build").display().to_string();
    let sources: [(&dyn Fn(&'static str) -> String, _); 2] = [
        (&by_git, vec!["--git", &url, "gpu-build", "--features=cli"]),
        (&by_package, vec!["--path", &package_path, "--features=cli,llvm"]),
    ];
    for (source, to_install) in sources {
        depend(source, "")?;
        expect(in_app("run").env("GPU_BUILD_EXPORT", "app"), "saxpy")?;
        run(in_app("install").args(to_install).args([
            "--debug",
            "--force",
            "--locked",
            "--root",
            "installed",
        ]))?;
        expect(
            installed(app).args(["compile", "kernels", "--out-dir", "out"]),
            "module blas: 1 kernels",
        )?;
        expect(installed(app).arg("inspect").arg(target.join("debug/app")), "module blas: ")?;
    }

    // No build can get past a CUDA_PATH that holds nothing.
    expect(in_app("run").env("CUDA_PATH", app), "saxpy")?;
    run(in_app("doc")
        .args(["--no-deps", "--document-private-items"])
        .env("CUDA_PATH", app)
        .env("DOCS_RS", "1"))?;
    fs::metadata(target.join("doc/app/kernels/blas/fn.saxpy.html"))
        .map_err(|error| format!("the launcher has no page: {error}"))?;

    let listed: serde_json::Value = serde_json::from_slice(
        &installed(app).args(["toolkit", "list", "--json"]).output()?.stdout,
    )?;
    let toolkit = Path::new(listed[0]["root"].as_str().ok_or("no toolkit is listed")?);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(
        [toolkit.join("bin")].into_iter().chain(std::env::split_paths(&path)),
    )?;
    for features in USERS_CUDARC_FEATURES {
        depend(
            &by_package,
            &format!(
                "cudarc = {{ version = '0.19', default-features = false, features = [{features}] }}"
            ),
        )?;
        run(in_app("check").env("PATH", &path).env("CUDA_PATH", toolkit))?;
    }

    depend(&by_package, "")?;
    use_llvm(app, &mut in_app("run"))?;
    println!(
        "The packages, the git URL (as last committed), the installed command, the bundle and the `llvm` feature all work."
    );
    Ok(())
}

/// Turns the app into one whose kernel is LLVM IR, and builds that with Cargo and with the command.
fn use_llvm(app: &Path, cargo_run: &mut Command) -> Result {
    // gpu-build is the manifest's last entry.
    let manifest = fs::read_to_string(app.join("Cargo.toml"))?;
    fs::write(app.join("Cargo.toml"), manifest + "gpu-build.features = ['llvm']\n")?;
    fs::write(app.join("ir.ll"), "define ptx_kernel void @from_ir(ptr %p) { ret void }")?;
    let script = "fn main() -> Result<(), gpu_build::Error> {\n    gpu_build::Build::new().file(\"ir.ll\").compile().map(drop)\n}\n";
    fs::write(app.join("build.rs"), script)?;
    let program = "mod kernels { gpu_runtime::include_kernels!(); }\n\
        fn main() { println!(\"{}\", kernels::ir::from_ir::KERNEL.name()) }\n";
    fs::write(app.join("src/main.rs"), program)?;
    expect(cargo_run, "from_ir")?;
    expect(installed(app).args(["compile", "ir.ll", "--out-dir", "out"]), "module ir: 1 kernels")
}

fn installed(app: &Path) -> Command {
    let mut command = Command::new(app.join("installed/bin/gpu-build"));
    // Cargo put rustc's libraries on this path, which a user's shell does not have.
    command.current_dir(app).env_remove("LD_LIBRARY_PATH");
    command
}

fn expect(command: &mut Command, text: &str) -> Result {
    let output = command.stderr(std::process::Stdio::inherit()).output()?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    if output.status.success() && stdout.contains(text) {
        return Ok(());
    }
    Err(format!("{command:?} ended with {} and did not print `{text}`:\n{stdout}", output.status)
        .into())
}
