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
    let mut names = Vec::new();
    for ModuleRequest { settings, .. } in modules {
        names.push((&settings.path[..], settings.sources[0].path.display().to_string()));
    }
    emit::check_names(&names)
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

    let mut c_header = None;
    if let Some(prefix) = c_prefix {
        let text = generator.c_header(prefix)?;
        files::write(
            c_header.insert(out_dir.own("include").join(format!("{prefix}.h"))),
            text.as_bytes(),
        )?;
    }
    let rust = generate_rust(&generator, services)?;
    replace_images(&out_dir.path.join(&out_dir.name), &generator.images())?;
    let path = out_dir.own("rs");
    files::write(&path, &rust)?;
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

/// Afterwards the folder holds these files and no others.
fn replace_images(folder: &Path, images: &[(String, &[u8])]) -> Result<()> {
    let mut current = BTreeSet::new();
    for (name, bytes) in images {
        files::write(&folder.join(name), bytes)?;
        current.insert(folder.join(name));
    }
    for entry in files::entries(folder) {
        if !current.contains(&entry.path()) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
