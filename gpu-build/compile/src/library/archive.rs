//! A library's objects become an archive, which is linked into the crate with what it needs.

use model::digest::Blob;
use model::error::{self, Result, gather};
use model::library::Archive;
use model::options::Link;
use model::plan::{LibraryPlan, Linkage};
use services::env::Env;
use services::files;
use services::out_dir::OutDir;
use services::toolkit::Toolkit;

/// The toolkit's libraries that this one needs, by their files' names.
pub fn runtimes(plan: &LibraryPlan, toolkit: &Toolkit, env: &Env) -> Result<Vec<(String, Blob)>> {
    let is_for_windows = env.target_triple().contains("windows");
    let archive =
        |name| if is_for_windows { format!("{name}.lib") } else { format!("lib{name}.a") };
    let mut names = Vec::new();
    if plan.options.link != Link::None {
        names.push(archive("cudadevrt"));
    }
    names.extend(plan.runtime.map(|linkage| match linkage {
        Linkage::Static => archive("cudart_static"),
        Linkage::Shared if is_for_windows => archive("cudart"),
        Linkage::Shared => format!("libcudart.so.{}", toolkit.release.major),
    }));
    gather(names.iter().map(|name| {
        let path = toolkit.target_library(name, env)?;
        env.watch_file(&path);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, files::read(&path)?.into()))
    }))
}

/// Writes the archive into the output folder, and tells Cargo to link it. It needs no toolkit.
pub fn link(library: &Archive, out_dir: &OutDir, env: &Env) -> Result<()> {
    let folder = &out_dir.own("libraries");
    let name = &library.name;
    let mut paths = Vec::new();
    for (index, bytes) in library.objects.iter().enumerate() {
        let path = folder.join(format!("{name}-{index}.o"));
        out_dir.write_until_next_build(&path, bytes)?;
        paths.push(path);
    }

    let mut build = cc::Build::new();
    build.cpp(true).out_dir(folder).host(&env.host_triple()).target(&env.target_triple());
    build.opt_level(0).debug(false).cargo_metadata(env.is_build_script());
    // The linker takes a function from the first archive that has it, so one crate could call
    // another's. With every object linked, two that define one name are an error.
    build.link_lib_modifier("+whole-archive");
    let failure = |cause: cc::Error| {
        error::setting(format!("library({name:?})"), format!("it could not be archived: {cause}"))
    };
    let archive = build.try_create_archive(name, &paths).map_err(failure)?;
    out_dir.remove_at_next_build(&archive)?;
    cc::try_emit_link_directives(&build, &archive).map_err(failure)?;

    // They are copied beside the archive. The toolkit's own folder may hold others, such as conda's
    // libstdc++, which the linker must not find first.
    for (file, bytes) in &library.runtimes {
        out_dir.write_until_next_build(&folder.join(file), bytes)?;
        for name in link_names(file) {
            env.directive("rustc-link-lib", &name);
        }
    }
    Ok(())
}

/// How Cargo names one of the toolkit's libraries, and then what that one needs.
fn link_names(file: &str) -> Vec<String> {
    let unix_archive = file.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".a"));
    match (unix_archive, file.strip_suffix(".lib")) {
        (Some("cudart_static"), _) => {
            ["static=cudart_static", "dl", "rt", "pthread"].map(str::to_owned).into()
        }
        (_, Some("cudart")) => vec!["dylib=cudart".into()],
        (Some(name), _) | (_, Some(name)) => vec![format!("static={name}")],
        _ => vec![format!("dylib:+verbatim={file}")],
    }
}
