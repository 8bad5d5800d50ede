//! The product's source files, and the modules that each one names.

use std::fs;
use std::path::Path;

/// A module's path inside its crate.
pub type ModulePath = Vec<String>;

/// One file of a crate.
pub struct Source {
    /// Its path inside `src`.
    pub path: String,
    pub module: ModulePath,
    /// Its text without the lines that are comments, since docs may link to anything.
    code: String,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Self {
        let parts = path.trim_end_matches(".rs").split('/');
        let module = parts.filter(|part| !["mod", "lib", "main"].contains(part));
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        Self {
            path: path.to_owned(),
            module: module.map(str::to_owned).collect(),
            code: lines.collect::<Vec<_>>().join("\n"),
        }
    }

    /// Every file of the crate in this folder of the workspace.
    pub fn all_in(package: &str) -> Vec<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src");
        let mut sources = Vec::new();
        read_folder(&folder, "", &mut sources);
        assert!(!sources.is_empty(), "{package} has no sources");
        sources
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.code.split(|c| !is_in_word(c))
    }

    /// Every path that starts with `crate` or `super`, as it reads from the crate's root.
    pub fn imports(&self) -> Vec<ModulePath> {
        // In a test module, `super` is the file itself.
        let code = self.code.replace("use super::*;", "");
        let mut imports = Vec::new();
        let mut rest = code.as_str();
        while !rest.is_empty() {
            let word = take_word(&mut rest);
            match word {
                "crate" if rest.starts_with("::") => follow(&mut rest, Vec::new(), &mut imports),
                "super" if rest.starts_with("::") => {
                    let parent = self.module[..self.module.len().saturating_sub(1)].to_vec();
                    follow(&mut rest, parent, &mut imports);
                }
                "" => rest = &rest[rest.chars().next().unwrap().len_utf8()..],
                _ => {}
            }
        }
        imports
    }
}

/// Adds every file in the folder and below it. `prefix` is the folder's path inside `src`.
fn read_folder(folder: &Path, prefix: &str, sources: &mut Vec<Source>) {
    for entry in folder.read_dir().unwrap() {
        let entry = entry.unwrap();
        let path = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            read_folder(&entry.path(), &format!("{path}/"), sources);
        } else {
            sources.push(Source::new(&path, &fs::read_to_string(entry.path()).unwrap()));
        }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn take_word<'a>(text: &mut &'a str) -> &'a str {
    let (word, rest) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
    *text = rest;
    word
}

/// Reads the rest of a path that starts in `module`. A group such as `{a, b::c}` gives several.
fn follow(text: &mut &str, mut module: ModulePath, imports: &mut Vec<ModulePath>) {
    loop {
        *text = text.trim_start().trim_start_matches("::");
        if let Some(group) = text.strip_prefix('{') {
            *text = group;
            while !text.trim_start().starts_with('}') {
                follow(text, module.clone(), imports);
                *text = text[text.find([',', '}']).unwrap()..].trim_start_matches(',');
            }
            *text = &text.trim_start()[1..];
            return;
        }
        match take_word(text) {
            "super" => drop(module.pop()),
            "self" | "" => {}
            name => module.push(name.to_owned()),
        }
        if !text.starts_with("::") {
            imports.push(module);
            return;
        }
    }
}

/// Lists the other files whose items `source` names, following re-exports to their origin.
///
/// A `pub use` is not itself an import. An item of a parent counts like any other.
pub fn imported_files<'a>(source: &Source, sources: &'a [Source]) -> Vec<&'a Source> {
    let (_, code) = split_reexports(source);
    let paths = paths_in(&code, &source.module);
    let files = paths.iter().filter_map(|path| defining_file(path, sources));
    files.filter(|file| file.path != source.path).collect()
}

/// Finds the file that defines the item or module at `path`.
fn defining_file<'a>(path: &[String], sources: &'a [Source]) -> Option<&'a Source> {
    let parents = sources.iter().filter(|source| path.starts_with(&source.module));
    let file = parents.max_by_key(|source| source.module.len())?;
    let Some(name) = path.get(file.module.len()) else { return Some(file) };
    let reexports = paths_in(&split_reexports(file).0, &file.module);
    match reexports.iter().find(|origin| origin.last() == Some(name) && *origin != path) {
        Some(origin) => defining_file(origin, sources),
        None => Some(file),
    }
}

/// Splits a file's code into its `pub use` statements and the rest.
fn split_reexports(source: &Source) -> (String, String) {
    let (mut reexports, mut rest) = (String::new(), String::new());
    let mut is_reexport = false;
    // In a test module, `super` is the file itself.
    for line in source.code.replace("    use super::*;", "").split_inclusive('\n') {
        is_reexport |= line.starts_with("pub") && line.split(' ').nth(1) == Some("use");
        if is_reexport { &mut reexports } else { &mut rest }.push_str(line);
        is_reexport &= !line.contains(';');
    }
    (reexports, rest)
}

/// Lists every path in the code of `module`, as it reads from the crate's root.
///
/// A path into another crate looks like an item of `module`.
fn paths_in(mut code: &str, module: &[String]) -> Vec<ModulePath> {
    let mut paths = Vec::new();
    while let Some(start) = code.find(is_in_word) {
        let mut path = &code[start..];
        code = path;
        let word = take_word(&mut code);
        if word == "crate" && code.starts_with("::") {
            follow(&mut code, Vec::new(), &mut paths);
        } else if code.starts_with("::") {
            follow(&mut path, module.to_vec(), &mut paths);
            code = path;
        }
    }
    paths
}
