//! Uses the crates as a stranger would: from their packages and from a git URL, outside the checkout.

mod languages;
mod rust;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, cargo, output_of, root, run, target_dir};

/// The crates that gpu-build is made of. A registry would supply them, so here a patch does.
pub const PARTS: [&str; 6] = [
    "gpu-build-compile",
    "gpu-build-emit",
    "gpu-build-formats",
    "gpu-build-model",
    "gpu-build-reflect",
    "gpu-build-services",
];

const RUST_PARTS: [&str; 2] = ["gpu-device-macros", "gpu-device"];

/// Those of candle-core, and those of a program that pins a release and loads at run time.
const USERS_CUDARC_FEATURES: [&str; 2] = [
    "'std', 'cublas', 'cublaslt', 'curand', 'driver', 'nvrtc', 'f16', 'f8', \
     'cuda-version-from-build-system', 'dynamic-linking'",
    "'driver', 'cuda-12040', 'dynamic-loading'",
];

/// Where the app gets the crates from.
#[derive(Clone, Copy)]
enum Origin {
    Git,
    Packages,
}

/// A crate outside the checkout, with the unpacked packages beside it.
struct App {
    outside: tempfile::TempDir,
}

pub fn packages() -> Result {
    let app = App::beside_packages()?;
    for origin in [Origin::Git, Origin::Packages] {
        app.depend(origin, "")?;
        expect(app.cargo("run").env("GPU_BUILD_EXPORT", "app"), "saxpy")?;
        app.install_the_command(origin)?;
        let compile = ["compile", "kernels", "--out-dir", "out"];
        expect(app.installed().args(compile), "module blas: 1 kernels")?;
        expect(app.installed().arg("inspect").arg(target().join("debug/app")), "module blas: ")?;
    }
    app.use_the_bundle()?;
    app.document_the_packages()?;
    app.check_beside_users_cudarc()?;
    for origin in [Origin::Git, Origin::Packages] {
        languages::build_each(&app, origin)?;
    }
    rust::use_kernels_in_rust(&app)?;
    println!(
        "The packages, the git URL (as last committed), the installed command, the bundle, and \
         each language all work."
    );
    Ok(())
}

fn target() -> PathBuf {
    target_dir().join("packages")
}

fn cargo_in_target(subcommand: &str) -> Command {
    let mut command = cargo(subcommand);
    command.env("CARGO_TARGET_DIR", target()).env("CARGO_PROFILE_DEV_DEBUG", "false");
    command
}

fn versioned(package: &str) -> String {
    format!("{package}-{}", env!("CARGO_PKG_VERSION"))
}

fn git_url() -> String {
    format!("file://{}", root().display())
}

impl App {
    /// Packages every crate, and makes the README's example into an app.
    fn beside_packages() -> Result<Self> {
        let app = Self { outside: tempfile::tempdir()? };
        let packages = [&PARTS[..], &RUST_PARTS[..], &["gpu-build", "gpu-runtime"]].concat();
        // Cargo's own check would reuse an earlier run's parts, which have the same version. The app
        // builds them all.
        for (subcommand, options) in [("publish", &["--dry-run"][..]), ("package", &[])] {
            let mut command = cargo_in_target(subcommand);
            command.args(packages.iter().map(|name| format!("--package={name}")));
            run(command.args(options).args(["--allow-dirty", "--no-verify"]))?;
        }
        for name in packages {
            let archive = target().join(format!("package/{}.crate", versioned(name)));
            run(Command::new("tar").current_dir(&app.outside).arg("-xzf").arg(archive))?;
            for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
                if fs::read(app.unpacked(name).join(licence))? != fs::read(root().join(licence))? {
                    return Err(format!("the package {name} lacks the text of {licence}").into());
                }
            }
        }

        for file in ["src/main.rs", "kernels/blas.cu"] {
            fs::create_dir_all(app.path(file).with_file_name(""))?;
            fs::copy(root().join("examples/saxpy").join(file), app.path(file))?;
        }
        let script = fs::read_to_string(root().join("examples/saxpy/build.rs"))?;
        fs::write(
            app.path("build.rs"),
            script.replace(".compile()", ".prebuilt(\"prebuilt\").compile()"),
        )?;
        Ok(app)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.outside.path().join("app").join(file)
    }

    fn unpacked(&self, package: &str) -> PathBuf {
        self.outside.path().join(versioned(package))
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo_in_target(subcommand);
        command.current_dir(self.path(""));
        command
    }

    fn installed(&self) -> Command {
        let mut command = Command::new(self.path("installed/bin/gpu-build"));
        // Cargo put rustc's libraries on this path, which a user's shell does not have.
        command.current_dir(self.path("")).env_remove("LD_LIBRARY_PATH");
        command
    }

    /// The `[patch]` table that leads Cargo to the unpacked parts.
    fn patch(&self) -> String {
        let mut table = "[patch.crates-io]\n".to_owned();
        for part in [&PARTS[..], &RUST_PARTS, &["gpu-runtime"]].concat() {
            table += &format!("{part}.path = {:?}\n", self.unpacked(part));
        }
        table
    }

    /// The key and value that tell Cargo where a package is.
    fn source(&self, origin: Origin, package: &str) -> String {
        match origin {
            Origin::Git => format!("git = {:?}", git_url()),
            Origin::Packages => format!("path = {:?}", self.unpacked(package)),
        }
    }

    /// Writes the manifest, whose last entry is gpu-build. `more` is another dependency.
    fn depend(&self, origin: Origin, more: &str) -> Result {
        fs::copy(root().join("Cargo.lock"), self.path("Cargo.lock"))?;
        let patch = match origin {
            Origin::Git => String::new(),
            Origin::Packages => self.patch(),
        };
        let runtime = self.source(origin, "gpu-runtime");
        let build = self.source(origin, "gpu-build");
        let manifest = format!(
            "[package]\nname = 'app'\nedition = '2024'\n{patch}\
             [dependencies]\ngpu-runtime.{runtime}\n{more}\n\
             [build-dependencies]\ngpu-build.{build}\n"
        );
        Ok(fs::write(self.path("Cargo.toml"), manifest)?)
    }

    fn install_the_command(&self, origin: Origin) -> Result {
        let mut install = self.cargo("install");
        install.args(["--debug", "--force", "--root", "installed"]);
        match origin {
            Origin::Git => {
                install.args(["--locked", "--git", &git_url(), "gpu-build", "--features=cli"])
            }
            Origin::Packages => {
                let package = self.unpacked("gpu-build");
                fs::write(self.path("patch.toml"), self.patch())?;
                install.arg("--config").arg(self.path("patch.toml"));
                install.arg("--path").arg(package).arg("--features=cli,llvm")
            }
        };
        run(&mut install)
    }

    /// No build can get past a CUDA_PATH that holds nothing, so these two must use the bundle.
    fn use_the_bundle(&self) -> Result {
        expect(self.cargo("run").env("CUDA_PATH", self.path("")), "saxpy")?;
        let mut doc = self.cargo("doc");
        doc.args(["--no-deps", "--document-private-items"]);
        run(doc.env("CUDA_PATH", self.path("")).env("DOCS_RS", "1"))?;
        let page = target().join("doc/app/kernels/blas/fn.saxpy.html");
        fs::metadata(page).map_err(|error| format!("the launcher has no page: {error}"))?;
        Ok(())
    }

    /// As on docs.rs, each package is documented alone, and no toolkit can be found.
    fn document_the_packages(&self) -> Result {
        let packages = [
            ("gpu-build", "--features=llvm"),
            ("gpu-device", "--lib"),
            ("gpu-runtime", "--all-features"),
        ];
        for (package, option) in packages {
            let mut doc = cargo_in_target("doc");
            doc.current_dir(self.unpacked(package)).args(["--no-deps", option, "--config"]);
            doc.arg(self.path("patch.toml")).env("RUSTDOCFLAGS", "-D warnings");
            run(doc.env("CUDA_PATH", self.path("")).env("DOCS_RS", "1"))?;
        }
        Ok(())
    }

    fn check_beside_users_cudarc(&self) -> Result {
        let listed = output_of(self.installed().args(["toolkit", "list", "--json"]))?;
        let listed: serde_json::Value = serde_json::from_str(&listed)?;
        let toolkit = Path::new(listed[0]["root"].as_str().ok_or("no toolkit is listed")?);
        let mut folders = vec![toolkit.join("bin")];
        folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
        let path = std::env::join_paths(folders)?;
        for features in USERS_CUDARC_FEATURES {
            let cudarc = format!(
                "cudarc = {{ version = '0.19', default-features = false, features = [{features}] }}"
            );
            self.depend(Origin::Packages, &cudarc)?;
            run(self.cargo("check").env("PATH", &path).env("CUDA_PATH", toolkit))?;
        }
        Ok(())
    }
}

fn expect(command: &mut Command, text: &str) -> Result {
    let printed = output_of(command)?;
    if printed.contains(text) {
        return Ok(());
    }
    Err(format!("{command:?} did not print `{text}`:\n{printed}").into())
}
