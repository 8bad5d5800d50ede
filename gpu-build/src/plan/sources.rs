//! Reads the sources, and names their modules.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use model::error::{self, Result, gather};
use model::language::Production;
use model::plan::Source;
use model::rust_crate::CrateRequest;
use services::files;

use super::options::split;
use super::scan::{Scanner, identity, stem};
use super::{Context, Goal};
use crate::settings::{Bitcode, Build, Input, Library, Module};

/// A module's sources.
pub(super) struct Found<'a> {
    pub path: Vec<String>,
    /// There is none yet for a crate.
    pub sources: Vec<Source>,
    /// The call of `module` that named it, if one did.
    pub module: Option<&'a Module>,
}

pub(super) struct Sources<'a> {
    pub context: Context<'a>,
    scanner: Scanner<'a>,
}

impl<'a> Sources<'a> {
    pub fn new(build: &Build, context: Context<'a>) -> Result<Self> {
        let scanner = Scanner::new(&build.excludes, context.env, &context.out_dir.path)?;
        Ok(Self { context, scanner })
    }

    /// `dir` passes over the files that are named elsewhere, such as those `in_libraries`.
    pub fn of_modules<'b>(
        &self,
        build: &'b Build,
        in_libraries: &[&Path],
    ) -> Result<Vec<Found<'b>>> {
        let named = build.modules.iter().map(|module| self.of_named_module(module));
        let single = build.inputs.iter().map(|input| {
            let source = self.load(input, "")?;
            Ok(Found { path: vec![stem(&source.path)], sources: vec![source], module: None })
        });
        let mut found = gather(named.chain(single))?;

        let named = found.iter().flat_map(|module| &module.sources).map(|source| &*source.path);
        let named = named.chain(in_libraries.iter().copied()).chain(linked_bitcode(build));
        let taken = HashSet::<_>::from_iter(named.map(identity));
        let mut scanned = self.scanner.scan(&build.dirs, &self.context.languages.scanned)?;
        scanned.retain(|(_, file)| !taken.contains(&identity(file)));
        found.extend(gather(scanned.into_iter().map(|(path, file)| {
            Ok(Found { path, sources: vec![self.load(&Input::File(file), "")?], module: None })
        }))?);

        // The same file under the same name is one module, however often it was given.
        let mut seen = HashSet::new();
        found.retain(|found| {
            found.module.is_some()
                || seen.insert(format!("{:?} {:?}", found.path, found.sources[0].path))
        });
        Ok(found)
    }

    fn of_named_module<'b>(&self, module: &'b Module) -> Result<Found<'b>> {
        let fail = |problem| Err(error::setting(format!("module({:?})", module.name), problem));
        let path: Vec<_> = module.name.split("::").map(str::to_owned).collect();
        if path.iter().any(String::is_empty) {
            return fail("the name, or a part of it, is empty");
        }
        let count = module.inputs.len() + module.rust_crates.len();
        if count == 0 {
            return fail("it has no source. Call `file`, `source` or `rust_crate` in its closure");
        }
        if count > 1 && !module.rust_crates.is_empty() {
            return fail(
                "a crate is a module by itself. Give each other source a module of its own",
            );
        }
        let sources = gather(module.inputs.iter().map(|input| self.load(input, &module.name)))?;
        Ok(Found { sources: without_repeats(sources), path, module: Some(module) })
    }

    pub fn of_library(&self, library: &Library, extensions: &[&str]) -> Result<Vec<Source>> {
        let mut inputs = library.inputs.clone();
        let scanned = self.scanner.scan(&library.dirs, extensions)?;
        inputs.extend(scanned.into_iter().map(|(_, file)| Input::File(file)));
        let sources = gather(inputs.iter().map(|input| {
            let source = self.load(input, "")?;
            files::check_encoding(&source.path, &source.content)?;
            Ok(source)
        }))?;
        Ok(without_repeats(sources))
    }

    /// `module` keeps apart texts of the same name in different modules.
    fn load(&self, input: &Input, module: &str) -> Result<Source> {
        let path = self.context.env.shorten(&match input {
            Input::File(path) => path.clone(),
            Input::Text { file_name, text } => self.write(file_name, text, module)?,
        });
        let source = Source::new(path.clone(), files::read(&path)?.into());
        self.context.env.watch_file(&source.path);
        if (self.context.languages.profile)(&source).production == Production::Compiled {
            files::check_encoding(&source.path, &source.content)?;
        }
        Ok(source)
    }

    /// `settings` are all of its module's, since they may choose its features.
    pub fn of_crate(&self, path: &Path, settings: &Module) -> Result<Source> {
        let mut features = Vec::new();
        for word in split("cargo_features", &settings.cargo_features)? {
            features.extend(word.split(',').filter(|name| !name.is_empty()).map(str::to_owned));
        }
        let request = CrateRequest {
            path,
            features: (!settings.cargo_features.is_empty()).then_some(features),
            folder: self.folder_for("crates", &settings.name),
            is_export: self.context.goal == Goal::Export,
        };
        (self.context.languages.open_crate)(&request, self.context.env)
    }

    fn folder_for(&self, kind: &str, module: &str) -> PathBuf {
        self.context.out_dir.own(kind).join(module.replace([':', '/', '\\', '.'], "_"))
    }

    /// Compilers take files, so a text that the script made becomes one.
    fn write(&self, file_name: &str, text: &[u8], module: &str) -> Result<PathBuf> {
        if Path::new(file_name).file_name() != Some(file_name.as_ref()) {
            let problem = "give a file name with no folder, such as `tables.cu`";
            return Err(error::setting(format!("source({file_name:?}, …)"), problem));
        }
        let path = self.folder_for("sources", module).join(file_name);
        self.context.out_dir.write_until_next_build(&path, text)?;
        Ok(path)
    }
}

/// A file that `link_bitcode` links into modules is not a module itself.
fn linked_bitcode(build: &Build) -> Vec<&Path> {
    let of_modules = build.modules.iter().chain(&build.patterns).map(|module| &module.options);
    let libraries = of_modules.chain([&build.options]).flat_map(|options| &options.libraries);
    libraries.filter_map(Bitcode::path).collect()
}

fn without_repeats(mut sources: Vec<Source>) -> Vec<Source> {
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(identity(&source.path)));
    sources
}
