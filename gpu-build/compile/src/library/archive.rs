//! A library's objects become an archive, which is linked into the crate with what it needs.

use std::path::{Path, PathBuf};

use model::error::{self, Result};
use model::library::Archive;
use model::options::HostLink;
use services::files;
use services::toolkit::components::component_for_library;
use services::toolkit::library_in;

use super::runtimes::found_by_linker;
use crate::context::Services;

/// Writes the archive into the output folder, and tells Cargo to link it. It needs no toolkit. `more` is
/// what the settings link besides. The result is rustc's arguments, for a build without Cargo.
pub fn link(library: &Archive, more: &HostLink, services: Services) -> Result<Vec<String>> {
    let folder = &services.out_dir.own("libraries");
    write_archive(library, folder, services)?;
    let mut linker = Linker { services, arguments: Vec::new(), owner: &library.name };
    linker.search(folder);
    // The linker takes a function from the first archive that has it, so one crate could call
    // another's. With every object linked, two that define one name are an error.
    linker.link(&format!("static:+whole-archive={}", library.name));

    for folder in &more.folders {
        linker.search_and_load(&services.env.root.join(folder))?;
    }
    for name in &more.libraries {
        linker.link_named(name, more)?;
    }
    // They are copied beside the archive. Their own folder may hold others, such as conda's, which
    // the linker must not find first.
    for (file, bytes) in &library.runtimes {
        services.out_dir.write_until_next_build(&folder.join(file), bytes)?;
        linker.link(&spelling(file, "static"));
        if file == "libcudart_static.a" {
            ["dl", "rt", "pthread"].into_iter().for_each(|name| linker.link(name));
        }
    }
    // A bundle for Windows may name gcc's runtime, which MSVC's objects do not need.
    if !services.env.target_triple().ends_with("msvc") {
        library.system_libraries.iter().for_each(|name| linker.link(name));
    }
    Ok(linker.arguments)
}

fn write_archive(library: &Archive, folder: &Path, services: Services) -> Result<()> {
    let Services { env, out_dir, .. } = services;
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
    let archive = build.try_create_archive(name, &paths).map_err(|cause| {
        error::setting(format!("library({name:?})"), format!("it could not be archived: {cause}"))
    })?;
    out_dir.remove_at_next_build(&archive)
}

/// Gives Cargo the instructions for one library, and keeps them as rustc's arguments.
struct Linker<'a> {
    services: Services<'a>,
    owner: &'a str,
    arguments: Vec<String>,
}

impl Linker<'_> {
    fn link(&mut self, spelling: &str) {
        self.services.env.directive("rustc-link-lib", spelling);
        self.arguments.push(format!("-l{spelling}"));
    }

    fn search(&mut self, folder: &Path) {
        let spelling = format!("native={}", folder.display());
        self.services.env.directive("rustc-link-search", &spelling);
        self.arguments.push(format!("-L{spelling}"));
    }

    /// As `search`, and the program also finds the folder's libraries under `cargo run` and `cargo test`.
    /// Cargo sees to that for folders in its own, so this one is named by a link there. Stubs must never
    /// be loaded.
    fn search_and_load(&mut self, folder: &Path) -> Result<()> {
        let Services { env, out_dir, .. } = self.services;
        if folder.ends_with("stubs") || !env.is_build_script() || cfg!(not(unix)) {
            self.search(folder);
            return Ok(());
        }
        let name = format!("{}-folder-{}", self.owner, self.arguments.len());
        let link = out_dir.own("libraries").join(name);
        out_dir.link_until_next_build(&link, folder)?;
        self.search(&link);
        Ok(())
    }

    /// Links what `link` or `-l` names.
    fn link_named(&mut self, name: &str, settings: &HostLink) -> Result<()> {
        let Services { env, toolkit, .. } = self.services;
        let in_folders = settings.folders.iter().find_map(|folder| library_in(folder, name, env));
        if let Some(file) = in_folders {
            self.link_file(&file);
            return Ok(());
        }
        let of_system = found_by_linker(&format!("lib{name}.so"));
        match toolkit.get().ok().and_then(|toolkit| toolkit.library_to_link(name, env)) {
            Some(file) if file.canonicalize().ok() != of_system => {
                self.search_and_load(&real_folder(&file))?;
                self.link_file(&file);
            }
            found => {
                let is_missing = found.is_none() && of_system.is_none();
                if let Some(component) = component_for_library(name).filter(|_| is_missing) {
                    env.warn(&format!(
                        "the library `{}` links {name}, which the toolkit does not have. For a managed \
                         toolkit, run `gpu-build toolkit install --with {component}`",
                        self.owner
                    ));
                }
                self.link(
                    &name
                        .strip_prefix(':')
                        .map_or(name.into(), |file| spelling(file, "static:-bundle")),
                );
            }
        }
        Ok(())
    }

    /// Some of NVIDIA's archives have hundreds of megabytes, so none is copied into the crate's own.
    fn link_file(&mut self, file: &Path) {
        self.services.env.watch_file(file);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.link(&spelling(&name, "static:-bundle"));
    }
}

/// The folder that a library is really in. conda's `lib` has links to NVIDIA's, among much else.
fn real_folder(file: &Path) -> PathBuf {
    let real = files::real_path(file)
        .map(|real| real.with_file_name(file.file_name().unwrap_or_default()));
    model::paths::folder_of(real.as_deref().filter(|real| real.is_file()).unwrap_or(file))
        .to_owned()
}

/// How rustc names a library's file. `archive` is the kind that an archive gets.
fn spelling(file: &str, archive: &str) -> String {
    let between = |end| file.strip_prefix("lib")?.strip_suffix(end);
    match (between(".a"), between(".so"), file.strip_suffix(".lib")) {
        (Some(name), ..) => format!("{archive}={name}"),
        (.., Some(name @ ("cudart_static" | "cudadevrt"))) => format!("{archive}={name}"),
        (_, Some(name), _) | (.., Some(name)) => format!("dylib={name}"),
        _ => format!("dylib:+verbatim={file}"),
    }
}
