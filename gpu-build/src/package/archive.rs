//! A library's objects become an archive, which is linked into the crate with what it needs.

use std::path::Path;

use crate::cache::Blob;
use crate::error::{Error, Result};
use crate::files;
use crate::plan::{LibraryPlan, Link};
use crate::session::Session;
use crate::settings::CudaRuntime;

pub(crate) fn archive(library: &LibraryPlan, objects: &[Blob], session: &Session) -> Result<()> {
    let (env, name) = (&session.env, &library.name);
    let folder = session.output(format!("{}.libraries", session.name));
    let runtimes = runtimes(library, &folder, session)?;
    let paths: Vec<_> =
        (0..objects.len()).map(|index| folder.join(format!("{name}-{index}.o"))).collect();
    paths.iter().zip(objects).try_for_each(|(path, bytes)| files::write(path, bytes))?;

    let mut build = cc::Build::new();
    build.cpp(true).out_dir(&folder).host(&env.host_triple()).target(&env.target_triple());
    build.opt_level(0).debug(false).cargo_metadata(env.cargo_out_dir.is_some());
    let failure = |error: cc::Error| {
        Error::setting(format!("library({name:?})"), format!("it could not be archived: {error}"))
    };
    let archive = build.try_create_archive(name, &paths).map_err(failure)?;
    cc::try_emit_link_directives(&build, &archive).map_err(failure)?;
    runtimes.iter().for_each(|library| env.directive("rustc-link-lib", library));
    Ok(())
}

/// Copies the toolkit's libraries that it needs into `folder`, and gives them as Cargo names them.
/// The toolkit's own folder may hold other libraries, such as conda's libstdc++, which the linker
/// must not find first.
fn runtimes(library: &LibraryPlan, folder: &Path, session: &Session) -> Result<Vec<String>> {
    let (env, toolkit) = (&session.env, session.toolkit()?);
    let is_windows = env.target_triple().contains("windows");
    let copy = |pattern: String| {
        let path = toolkit.target_library(&pattern, env)?;
        env.watch_file(&path);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        files::write(&folder.join(&name), &files::read(&path)?).map(|()| name)
    };
    let archive = |name: &str| {
        copy(if is_windows { format!("{name}.lib") } else { format!("lib{name}.a") })
            .map(|_| format!("static={name}"))
    };
    let mut names = Vec::new();
    if library.files[0].options.link != Link::None {
        names.push(archive("cudadevrt")?);
    }
    match library.runtime {
        CudaRuntime::Static => {
            names.push(archive("cudart_static")?);
            if env.target_triple().contains("linux") {
                names.extend(["dl", "rt", "pthread"].map(String::from));
            }
        }
        CudaRuntime::Shared if is_windows => {
            names.push(copy("cudart.lib".into()).map(|_| "dylib=cudart".into())?)
        }
        CudaRuntime::Shared => {
            names.push(format!(
                "dylib:+verbatim={}",
                copy(format!("libcudart.so.{}", toolkit.release.major))?
            ));
        }
        CudaRuntime::None => {}
    }
    Ok(names)
}
