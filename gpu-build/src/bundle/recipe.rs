//! What a module was made from, in terms that depend on no machine, folder or line end.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::headers;
use super::places::Places;
use super::settings::settings;
use crate::cache::Digest;
use crate::env::{Env, Watch};
use crate::error::{Error, Result};
use crate::files;
use crate::plan::{CompileOptions, Request};
use crate::session::Session;
use crate::settings::{Bitcode, Build};

/// Stands for the folders of `CPATH` and `CPLUS_INCLUDE_PATH`, which differ between machines. A file
/// below it need not be there, and must be the same if it is.
const FROM_VARIABLES: &str = "$CPATH";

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
pub(super) fn digest(bytes: &[u8]) -> Digest {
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
        let env = &session.env;
        let places = Places::new(request, session);
        let options = compile_options(request, session)?;
        let inputs = session.inputs_of(&request.path.join("::"));
        let toolkit = session.toolkit_if_used().map(|toolkit| &*toolkit.root);
        let folders = headers::folders_searched(&inputs, toolkit, env);
        let mut recipe = Self {
            module: request.path.clone(),
            settings: settings(request, build, &places),
            files: BTreeMap::new(),
            folders: folders.iter().filter_map(|folder| places.name(folder)).collect(),
            names: headers::names_read(&inputs, &options, env),
        };
        recipe.folders.insert(FROM_VARIABLES.into());

        let mut read = inputs.own;
        read.extend(request.sources.iter().map(|source| source.path.clone()));
        read.extend(options.options_files.iter().cloned());
        read.extend(request.options.libraries.iter().filter_map(|library| match library {
            Bitcode::File(path) => Some(path.clone()),
            Bitcode::Bytes { .. } => None,
        }));
        read.extend(recipe.candidates(&recipe.names, &options, &places));
        for (name, path) in headers::found_through_variables(&recipe.names, &options.includes, env)
        {
            if places.name(&path).is_none() {
                recipe
                    .files
                    .insert(format!("{FROM_VARIABLES}/{name}"), digest(&files::read(&path)?));
                read.remove(&path);
            } else {
                read.insert(path);
            }
        }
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

    fn candidates(
        &self,
        names: &BTreeSet<String>,
        options: &CompileOptions,
        places: &Places,
    ) -> BTreeSet<PathBuf> {
        let mut searched = [&options.includes[..], &options.system_includes].concat();
        searched
            .retain(|folder| places.name(folder).is_some() && !headers::is_system_folder(folder));
        let recorded = self.folders.iter().filter_map(|folder| places.path(folder));
        let folders: Vec<_> = recorded.chain(searched.iter().cloned()).collect();
        headers::candidates(names, &folders, &searched)
    }

    /// Whether it was written with the names and folders that the compiler reported. An earlier one
    /// has only the names that were written out in `#include` lines, and the folders of `include`.
    fn is_from_compiler(&self) -> bool {
        self.folders.contains(FROM_VARIABLES)
    }

    /// The files that would now be included, and that the module was not made from.
    fn new_headers(
        &self,
        options: &CompileOptions,
        places: &Places,
        env: &Env,
    ) -> BTreeSet<PathBuf> {
        let recorded: Vec<_> = self.files.keys().filter_map(|name| places.path(name)).collect();
        let mut holders: Vec<_> =
            self.folders.iter().filter_map(|folder| places.path(folder)).collect();
        holders.extend(options.includes.iter().chain(&options.system_includes).cloned());
        let answered: BTreeSet<_> =
            recorded.iter().flat_map(|file| headers::spellings(file, &holders, env)).collect();
        let names = if self.is_from_compiler() { &self.names } else { &(&self.names & &answered) };

        let mut new = self.candidates(&self.names, options, places);
        let known: HashSet<_> =
            recorded.iter().filter_map(|path| path.canonicalize().ok()).collect();
        for (name, path) in headers::found_through_variables(names, &options.includes, env) {
            env.watch_file(&path);
            let expected = self.files.get(&format!("{FROM_VARIABLES}/{name}"));
            let found = std::fs::read(&path).map(|bytes| digest(&bytes));
            new.extend((expected != found.ok().as_ref()).then_some(path));
        }
        new.retain(|path| path.canonicalize().is_ok_and(|real| !known.contains(&real)));
        new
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
        for (name, expected) in
            self.files.iter().filter(|(name, _)| !name.starts_with(FROM_VARIABLES))
        {
            let path = places.path(name).unwrap_or(name.into());
            env.watch_file(&path);
            match path.is_file().then(|| std::fs::read(&path)) {
                Some(Ok(bytes)) if digest(&bytes) == *expected => {}
                Some(Ok(_)) => changes.push(format!("{} has changed", path.display())),
                _ => changes.push(format!("{} is missing", path.display())),
            }
        }
        for folder in self.folders.iter().filter_map(|folder| places.path(folder)) {
            env.watch_folder(&folder, Watch::UnlessRust);
        }
        // Settings that cannot be used are reported by the compile, if it comes to one.
        let options = compile_options(request, session).unwrap_or_default();
        for path in self.new_headers(&options, &places, env) {
            changes.push(format!("{} is new, and would be included", env.shorten(&path).display()));
        }
        changes
    }
}

fn compile_options(request: &Request, session: &Session) -> Result<CompileOptions> {
    CompileOptions::resolve(&request.options, request.sources[0].language, session)
}
