//! Finds the sources, and names their modules.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::Language;
use crate::cache::Blob;
use crate::env::{Watch, is_passed_over};
use crate::error::{Error, Result, gather};
use crate::files;
use crate::session::Session;
use crate::settings::{Bitcode, Build, Input, Library, Module};

/// Folders that link to each other have more paths than could ever be walked.
const MAX_VISITS: u32 = 64;

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub language: Language,
    pub content: Blob,
}

pub(super) struct Found<'a> {
    pub path: Vec<String>,
    pub sources: Vec<Source>,
    pub module: Option<&'a Module>,
}

/// The sources of modules. `dir` passes over those that are a library's.
pub(super) fn collect<'a, 'b>(
    build: &'a Build,
    in_libraries: impl Iterator<Item = &'b Source>,
    session: &Session,
) -> Result<Vec<Found<'a>>> {
    let named = build.modules.iter().map(|module| {
        let setting = |problem| Error::setting(format!("module({:?})", module.name), problem);
        let path: Vec<_> = module.name.split("::").map(str::to_owned).collect();
        match module.inputs.as_slice() {
            _ if path.iter().any(String::is_empty) => {
                Err(setting("the name, or a part of it, is empty"))
            }
            [] => Err(setting("it has no source. Call `file` or `source` in its closure")),
            inputs => {
                let sources =
                    gather(inputs.iter().map(|input| load(input, &module.name, session)))?;
                Ok(Found { sources: without_repeats(sources), path, module: Some(module) })
            }
        }
    });
    let single = build.inputs.iter().map(|input| {
        let source = load(input, "", session)?;
        Ok(Found { path: vec![stem(&source.path)], sources: vec![source], module: None })
    });
    let mut found = gather(named.chain(single))?;
    // A library that is linked into modules is not one itself.
    let all_options = build
        .modules
        .iter()
        .chain(&build.patterns)
        .map(|module| &module.options)
        .chain([&build.options]);
    let libraries =
        all_options.flat_map(|options| &options.libraries).filter_map(|library| match library {
            Bitcode::File(path) => Some(path),
            Bitcode::Bytes { .. } => None,
        });
    let taken: HashSet<_> = found
        .iter()
        .flat_map(|found| &found.sources)
        .map(|source| &source.path)
        .chain(libraries)
        .map(|path| identity(path))
        .chain(in_libraries.map(|source| identity(&source.path)))
        .collect();
    let excludes = excludes(build)?;
    let scanned =
        gather(build.dirs.iter().map(|dir| scan(dir, Language::scanned, &excludes, session)))?;
    let scanned =
        scanned.into_iter().flatten().filter(|(_, file)| !taken.contains(&identity(file)));
    found.extend(gather(scanned.map(|(path, file)| {
        Ok(Found { path, sources: vec![load(&Input::File(file), "", session)?], module: None })
    }))?);
    // The same file given twice is one module.
    let mut seen = HashSet::new();
    found.retain(|found| {
        found.module.is_some() || seen.insert((found.path.clone(), found.sources[0].path.clone()))
    });
    Ok(found)
}

pub(super) fn of_library(
    library: &Library,
    build: &Build,
    session: &Session,
) -> Result<Vec<Source>> {
    let excludes = excludes(build)?;
    let scanned =
        gather(library.dirs.iter().map(|dir| scan(dir, Language::of_host, &excludes, session)))?;
    let scanned = scanned.into_iter().flatten().map(|(_, file)| Input::File(file));
    let sources = gather(library.inputs.iter().cloned().chain(scanned).map(|input| {
        let source = load(&input, "", session)?;
        files::check_encoding(&source.path, &source.content)?;
        Ok(Source {
            language: Language::of_host(&source.path).unwrap_or(Language::Other),
            ..source
        })
    }))?;
    Ok(without_repeats(sources))
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn without_repeats(mut sources: Vec<Source>) -> Vec<Source> {
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(identity(&source.path)));
    sources
}

fn excludes(build: &Build) -> Result<Vec<Pattern>> {
    gather(build.excludes.iter().map(|glob| {
        Pattern::new(glob.trim_start_matches("./").trim_end_matches('/'))
            .map_err(|error| Error::setting(format!("exclude({glob:?})"), error.to_string()))
    }))
}

/// Each source below `dir`, with its module path.
fn scan(
    dir: &Path,
    language: fn(&Path) -> Option<Language>,
    excludes: &[Pattern],
    session: &Session,
) -> Result<Vec<(Vec<String>, PathBuf)>> {
    let dir = &session.env.shorten(dir);
    if !dir.is_dir() {
        let root = session.env.root.display();
        return Err(Error::setting(
            format!("dir({dir:?})"),
            format!("there is no such folder. Relative paths start at {root}"),
        ));
    }
    session.env.watch_folder(dir, Watch::Always);
    let below = |path: &Path| path.strip_prefix(dir).unwrap_or(path).to_owned();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let is_left_out = |entry: &walkdir::DirEntry| {
        let spellings =
            [entry.file_name().into(), below(entry.path()), session.env.shorten(entry.path())];
        is_passed_over(entry)
            || session.env.root.join(entry.path()) == session.out_dir
            || excludes
                .iter()
                .any(|glob| spellings.iter().any(|path| glob.matches_path_with(path, options)))
    };
    let (mut sources, mut visits) = (Vec::new(), HashMap::new());
    let walk = WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_left_out(entry)) {
        let file = match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                let count = visits.entry(identity(entry.path())).or_insert(0);
                *count += 1;
                if *count > MAX_VISITS {
                    let problem = format!(
                        "symbolic links lead to this folder in more than {MAX_VISITS} ways, each of which would be modules of its own. `exclude` the links"
                    );
                    return Err(Error::in_source(&identity(entry.path()), problem));
                }
                continue;
            }
            Ok(entry) => entry.into_path(),
            // All that is behind a link to an ancestor has been seen already.
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => {
                let path = error.path().unwrap_or(dir).to_owned();
                // Editors leave dangling links, as lock files.
                let is_hidden =
                    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                if path.is_symlink() && (is_hidden || language(&path).is_none()) {
                    continue;
                }
                return Err(Error::io("read", &path)(error.into()));
            }
        };
        if language(&file).is_some() {
            let folders = below(&file).parent().map(Path::to_owned).unwrap_or_default();
            let folders = folders.iter().map(|part| part.to_string_lossy().into_owned());
            sources.push((folders.chain([stem(&file)]).collect(), file));
        }
    }
    if sources.is_empty() {
        return Err(Error::NoSources { dir: Some(dir.clone()) });
    }
    Ok(sources)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn load(input: &Input, module: &str, session: &Session) -> Result<Source> {
    let path = match input {
        Input::File(path) => session.env.shorten(path),
        Input::Text { file_name, text } => {
            if Path::new(file_name).file_name() != Some(file_name.as_ref()) {
                return Err(Error::setting(
                    format!("source({file_name:?}, …)"),
                    "give a file name with no folder, such as `tables.cu`",
                ));
            }
            let folder = session.output(format!("{}.sources", session.name));
            let path = folder.join(module.replace([':', '/', '\\', '.'], "_")).join(file_name);
            files::write(&path, text)?;
            session.env.shorten(&path)
        }
    };
    let language = Language::named(&path);
    let content = files::read(&path)?;
    session.env.watch_file(&path);
    if language.has_targets() {
        files::check_encoding(&path, &content)?;
    }
    Ok(Source { path, language, content: content.into() })
}
