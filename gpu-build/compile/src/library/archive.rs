//! A library's objects become an archive, which is linked into the crate with what it needs.

use std::path::Path;

use model::digest::Blob;
use model::error::{self, Result};
use model::options::Link;
use model::plan::{LibraryPlan, Linkage};
use services::env::Env;
use services::files;
use services::toolkit::Toolkit;

/// Writes the archive into `folder`, and tells Cargo to link it.
pub fn archive(
    plan: &LibraryPlan,
    objects: &[Blob],
    folder: &Path,
    toolkit: &Toolkit,
    env: &Env,
) -> Result<()> {
    let name = &plan.name;
    let runtimes = Runtimes { folder, toolkit, env }.needed_by(plan)?;
    let mut paths = Vec::new();
    for (index, bytes) in objects.iter().enumerate() {
        let path = folder.join(format!("{name}-{index}.o"));
        files::write(&path, bytes)?;
        paths.push(path);
    }

    let mut build = cc::Build::new();
    build.cpp(true).out_dir(folder).host(&env.host_triple()).target(&env.target_triple());
    build.opt_level(0).debug(false).cargo_metadata(env.is_build_script());
    let failure = |cause: cc::Error| {
        error::setting(format!("library({name:?})"), format!("it could not be archived: {cause}"))
    };
    let archive = build.try_create_archive(name, &paths).map_err(failure)?;
    cc::try_emit_link_directives(&build, &archive).map_err(failure)?;
    for library in runtimes {
        env.directive("rustc-link-lib", &library);
    }
    Ok(())
}

/// Copies the toolkit's libraries beside the archive. The toolkit's own folder may hold others, such
/// as conda's libstdc++, which the linker must not find first.
struct Runtimes<'a> {
    folder: &'a Path,
    toolkit: &'a Toolkit,
    env: &'a Env,
}

impl Runtimes<'_> {
    /// As Cargo names them.
    fn needed_by(&self, plan: &LibraryPlan) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if plan.options.link != Link::None {
            names.push(self.copy_static("cudadevrt")?);
        }
        match plan.runtime {
            Some(Linkage::Static) => {
                names.push(self.copy_static("cudart_static")?);
                if self.env.target_triple().contains("linux") {
                    names.extend(["dl".into(), "rt".into(), "pthread".into()]);
                }
            }
            Some(Linkage::Shared) if self.is_for_windows() => {
                self.copy("cudart.lib")?;
                names.push("dylib=cudart".into());
            }
            Some(Linkage::Shared) => {
                let file = self.copy(&format!("libcudart.so.{}", self.toolkit.release.major))?;
                names.push(format!("dylib:+verbatim={file}"));
            }
            None => {}
        }
        Ok(names)
    }

    fn is_for_windows(&self) -> bool {
        self.env.target_triple().contains("windows")
    }

    fn copy_static(&self, name: &str) -> Result<String> {
        self.copy(&if self.is_for_windows() {
            format!("{name}.lib")
        } else {
            format!("lib{name}.a")
        })?;
        Ok(format!("static={name}"))
    }

    /// Gives the copy's name.
    fn copy(&self, pattern: &str) -> Result<String> {
        let path = self.toolkit.target_library(pattern, self.env)?;
        self.env.watch_file(&path);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        files::write(&self.folder.join(&name), &files::read(&path)?)?;
        Ok(name)
    }
}
