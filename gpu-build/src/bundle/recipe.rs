//! What a module was made from, in terms that depend on no machine, folder or line end.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::places::Places;
use crate::cache::Digest;
use crate::compile::includes;
use crate::env::Watch;
use crate::error::{Error, Result};
use crate::files;
use crate::plan::{Language, Request};
use crate::session::Session;
use crate::settings::{Bitcode, Build, Module, Options, Select, Words};

#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub module: Vec<String>,
    /// By setter. One that was not called is absent, so a new setter changes no older recipe.
    settings: BTreeMap<String, Value>,
    files: BTreeMap<String, Digest>,
    /// A file of one of `names` in one of these could shadow a header, unless it is among `files`.
    folders: BTreeSet<String>,
    names: BTreeSet<String>,
}

/// Text is the same with a byte-order mark or CRLF.
fn digest(bytes: &[u8]) -> Digest {
    if bytes.contains(&0) {
        return Digest::of(bytes);
    }
    let lines = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).split(|byte| *byte == b'\n');
    Digest::of(
        &lines
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
            .collect::<Vec<_>>()
            .join(&b'\n'),
    )
}

impl Recipe {
    /// For a module that has just been compiled.
    pub fn of(request: &Request, build: &Build, session: &Session) -> Result<Self> {
        let (places, includes) = (Places::new(request, session), &request.options.includes);
        let mut read = session.files_read_for(&request.path.join("::"));
        let mut names = BTreeSet::new();
        for source in &request.sources {
            read.insert(source.path.clone());
            if matches!(source.language, Language::Cuda | Language::Hip) {
                let scan = includes::scan(&source.path, includes, &[]);
                names.extend(
                    scan.names
                        .iter()
                        .filter(|name| name.is_relative())
                        .map(|name| name.to_string_lossy().into_owned()),
                );
            }
        }
        read.extend(request.options.libraries.iter().filter_map(|library| match library {
            Bitcode::File(path) => Some(path.clone()),
            Bitcode::Bytes { .. } => None,
        }));
        let folders = read
            .iter()
            .filter_map(|path| path.parent())
            .chain(includes.iter().map(PathBuf::as_path));
        let folders = folders.filter_map(|folder| places.name(folder)).collect();
        let settings = settings(request, build, &places);
        let mut recipe =
            Self { module: request.path.clone(), settings, files: BTreeMap::new(), folders, names };
        read.extend(recipe.candidates(&places).collect::<Vec<_>>());
        for path in read {
            let Some(name) = places.name(&path) else {
                session.warn(format!("{} is outside the crate and its `include` folders, so the bundle will not notice changes to it", path.display()));
                continue;
            };
            let bytes = files::read(&path)?;
            let modified = path.metadata().and_then(|file| file.modified());
            let is_ours = session.env.root.join(&path).starts_with(&session.out_dir);
            if !is_ours
                && modified.is_ok_and(|time| time > session.started && time.elapsed().is_ok())
            {
                return Err(Error::in_source(
                    &path,
                    "it was saved during the export. Export again",
                ));
            }
            recipe.files.insert(name, digest(&bytes));
        }
        Ok(recipe)
    }

    fn candidates(&self, places: &Places) -> impl Iterator<Item = PathBuf> {
        let folders = self.folders.iter().filter_map(|folder| places.path(folder));
        folders
            .flat_map(|folder| self.names.iter().map(move |name| folder.join(name)))
            .filter(|path| path.is_file())
    }

    /// Each way in which the request differs, as a phrase. Cargo is told to watch what was compared.
    pub fn changes(&self, request: &Request, build: &Build, session: &Session) -> Vec<String> {
        let (places, env, module) =
            (Places::new(request, session), &session.env, self.module.join("::"));
        let (mut changes, now) = (Vec::new(), settings(request, build, &places));
        for setter in self.settings.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [&self.settings, &now]
                .map(|settings| settings.get(setter).map_or("not set".into(), Value::to_string));
            if before != after {
                changes.push(format!(
                    "`{setter}` of the module `{module}` was {before}, and is {after}"
                ));
            }
        }
        let mut known = HashSet::new();
        for (name, expected) in &self.files {
            let path = places.path(name).unwrap_or(name.into());
            env.watch_file(&path);
            known.extend(path.canonicalize());
            match path.is_file().then(|| std::fs::read(&path)) {
                Some(Ok(bytes)) if digest(&bytes) == *expected => {}
                Some(Ok(_)) => changes.push(format!("{} has changed", path.display())),
                _ => changes.push(format!("{} is missing", path.display())),
            }
        }
        for folder in self.folders.iter().filter_map(|folder| places.path(folder)) {
            env.watch_folder(&folder, Watch::UnlessRust);
        }
        let new = self
            .candidates(&places)
            .filter(|path| path.canonicalize().is_ok_and(|real| !known.contains(&real)));
        changes.extend(
            new.map(|path| {
                format!("{} is new, and would be included", env.shorten(&path).display())
            }),
        );
        changes
    }
}

/// Those that shape the result. Which tools run, and where they are, is left out.
fn settings(request: &Request, build: &Build, places: &Places) -> BTreeMap<String, Value> {
    let Module { min_arch, instances, signatures, gpu_module, options: own, name: _, inputs: _ } =
        &request.module;
    #[rustfmt::skip]
    let Options {
        includes, defines, flags, ptxas, fatbinary, libnvvm_options, libraries, custom_targets, formats, std,
        opt_level, fast_math, ftz, line_info, device_debug, max_registers, fast_compile, relocatable, lto,
        select, section, triple, features, libnvvm, rocdl, mlir_pipeline,
        archs: _, spills: _, host_compiler: _, compiler: _, split: _, nvptxcompiler: _, nvfatbin: _,
        keep_intermediates: _, mlir_opt: _, clang: _, rocm: _,
    } = &request.options;
    let place = |path: &Path| places.name(path);
    let text = |text: &String| places.in_text(text);
    let words = |all: &[Words]| {
        let each = all.iter().map(|words| match words {
            Words::Quoted(line) => json!(text(line)),
            Words::List(list) => list.iter().map(text).collect(),
        });
        each.collect::<Value>()
    };
    let libraries = libraries.iter().map(|library| match library {
        Bitcode::File(path) => json!(place(path)),
        Bitcode::Bytes { bytes, .. } => json!(digest(bytes)),
    });
    let select = select.as_ref().map(|select| match select {
        Select::All => Value::Null,
        Select::First => json!(0),
        Select::Index(index) => json!(index),
        Select::Target(name) => json!(name),
    });
    let all = [
        ("file", request.sources.iter().map(|source| place(&source.path)).collect()),
        ("archs", json!(build.options.archs)),
        ("Module::archs", json!(own.archs)),
        ("min_arch", json!(min_arch)),
        (
            "instantiate",
            instances.iter().map(|one| json!([one.expression, one.rust_name])).collect(),
        ),
        ("signature", json!(signatures)),
        ("gpu_module", json!(gpu_module)),
        ("include", includes.iter().map(|folder| place(folder)).collect()),
        (
            "define",
            defines.iter().map(|(name, value)| json!([name, value.as_ref().map(text)])).collect(),
        ),
        ("flag", flags.iter().map(text).collect()),
        ("ptxas_options", words(ptxas)),
        ("fatbinary_options", words(fatbinary)),
        ("libnvvm_options", words(libnvvm_options)),
        ("link_bitcode", libraries.collect()),
        ("custom_target", custom_targets.iter().map(|target| target.name()).collect()),
        ("formats", json!(formats)),
        ("std", json!(std)),
        ("opt_level", json!(opt_level)),
        ("fast_math", json!(fast_math)),
        ("ftz", json!(ftz)),
        ("line_info", json!(line_info)),
        ("device_debug", json!(device_debug)),
        ("max_registers", json!(max_registers)),
        ("fast_compile", json!(fast_compile)),
        ("relocatable", json!(relocatable)),
        ("lto", json!(lto)),
        ("select", json!(select)),
        ("section", json!(section)),
        ("triple", json!(triple)),
        ("features", json!(features)),
        ("libnvvm", json!(libnvvm)),
        ("rocdl", json!(rocdl)),
        ("mlir_pipeline", json!(mlir_pipeline)),
    ];
    let set = all.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
    set.map(|(setter, value)| (setter.to_owned(), value)).collect()
}
