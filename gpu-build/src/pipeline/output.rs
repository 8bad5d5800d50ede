//! Writes what the crate includes: the generated Rust, the images, and the header for C.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use compile::Services;
use emit::{Embedded, Generator, Style};
use model::error::{self, Result, gather};
use services::cache::{Entry, Key};
use services::env::Env;
use services::files;
use services::out_dir::OutDir;

use crate::bundle::Contents;
use crate::plan::ModuleRequest;
use crate::settings::Build;

#[derive(Debug)]
pub(crate) struct Written {
    pub rust: PathBuf,
    pub c_header: Option<PathBuf>,
    /// For each module, the report's lines on the kernels that a launcher is missing for.
    pub omissions: Vec<Vec<String>>,
    /// The C++ name of each `map_type` that no module has a use for.
    pub unused_mappings: Vec<String>,
}

/// A clash between modules' names is found before anything is compiled.
pub(super) fn check_names(modules: &[ModuleRequest]) -> Result<()> {
    let names = modules.iter().map(|ModuleRequest { settings, .. }| {
        (&settings.path[..], settings.sources[0].path.display().to_string())
    });
    emit::check_names(&Vec::from_iter(names))
}

/// An image could replace a source that is among the images.
pub(super) fn check_sources(modules: &[ModuleRequest], out_dir: &OutDir) -> Result<()> {
    let Ok(images) = out_dir.path.join(&out_dir.name).canonicalize() else { return Ok(()) };
    let mut sources = modules.iter().flat_map(|module| &module.settings.sources);
    match sources.find(|one| one.path.canonicalize().is_ok_and(|real| real.starts_with(&images))) {
        Some(source) => Err(error::in_source(
            &source.path,
            "it is in the folder that this build writes its images to. Move it, or choose another output folder",
        )),
        None => Ok(()),
    }
}

/// Makes the folder for the header of `c_symbols`, if the build has one.
pub(super) fn c_header_folder(build: &Build, out_dir: &OutDir) -> Result<Option<PathBuf>> {
    if build.c_prefix.is_none() {
        return Ok(None);
    }
    let folder = out_dir.own("include");
    fs::create_dir_all(&folder).map_err(error::io("create", &folder))?;
    Ok(Some(folder))
}

/// The files of `embed`.
fn read_embedded(build: &Build, env: &Env) -> Result<Vec<Embedded>> {
    gather(build.embeds.iter().map(|(name, path)| {
        let path = env.shorten(path);
        env.watch_file(&path);
        Ok(Embedded { name: Some(name.clone()), bytes: files::read(&path)?.into(), path })
    }))
}

pub(super) fn write(contents: &Contents, build: &Build, services: Services) -> Result<Written> {
    let out_dir = services.out_dir;
    let mut embedded = read_embedded(build, services.env)?;
    if let Some(bytes) = contents.libdevice.clone() {
        embedded.insert(0, Embedded { name: None, path: "libdevice.10.bc".into(), bytes });
    }
    let c_prefix = build.c_prefix.as_deref();
    let style = Style { folder: &out_dir.name, c_prefix, type_mappings: &build.type_mappings };
    let generator = Generator::new(&contents.modules, &embedded, &style)?;

    let c_header = c_prefix.map(|prefix| out_dir.own("include").join(format!("{prefix}.h")));
    if let Some((prefix, path)) = c_prefix.zip(c_header.as_ref()) {
        out_dir.write_until_next_build(path, generator.c_header(prefix)?.as_bytes())?;
    }
    let rust = generate_rust(&generator, services)?;
    replace_images(out_dir, &generator.images())?;
    let path = out_dir.own("rs");
    files::write(&path, &rust)?;
    name_for_macro("KERNELS", &out_dir.name, &path, services.env);
    Ok(Written {
        rust: path,
        c_header,
        omissions: generator.omissions(),
        unused_mappings: generator.unused_mappings(),
    })
}

fn generate_rust(generator: &Generator, services: Services) -> Result<Vec<u8>> {
    let cache = services.cache;
    let trees = services.runner.jobs.map(&generator.trees(), &|tree| {
        let key = cache.with_own_code(Key::new("rust")).with(&tree.digest());
        cache.pure(key, || Ok(Entry::new((), generator.tree(tree)??.into_bytes())))
    });
    let mut rust = generator.top()??.into_bytes();
    for tree in gather(trees)? {
        rust.push(b'\n');
        rust.extend_from_slice(&tree.blob);
    }
    Ok(rust)
}

/// The macros find a generated file through a variable, so they cannot find an earlier build's. It has the
/// package's name, because what `cargo run` starts inherits it, and may build another crate.
pub(super) fn name_for_macro(kind: &str, name: &str, path: &Path, env: &Env) {
    let package = Env::from_cargo("CARGO_PKG_NAME").unwrap_or_default();
    env.directive("rustc-env", &format!("GPU_BUILD_{kind}_{package}_{name}={}", path.display()));
}

/// Writes these images, and removes the others that the last build listed.
fn replace_images(out_dir: &OutDir, images: &[(String, &[u8])]) -> Result<()> {
    let folder = out_dir.path.join(&out_dir.name);
    let list = out_dir.own("images");
    let current = BTreeSet::from_iter(images.iter().map(|(name, _)| name.as_str()));
    for name in fs::read_to_string(&list).unwrap_or_default().lines() {
        if !current.contains(name) && Path::new(name).file_name() == Some(name.as_ref()) {
            let _ = fs::remove_file(folder.join(name));
        }
    }
    files::write(&list, Vec::from_iter(current).join("\n").as_bytes())?;
    files::remove_abandoned(&folder);
    images.iter().try_for_each(|(name, bytes)| files::write(&folder.join(name), bytes))
}
