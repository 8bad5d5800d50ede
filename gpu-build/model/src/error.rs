//! Everything that can fail a build.
//!
//! [`Error`] is a part of gpu-build's API. What makes and inspects one is kept outside its `impl`,
//! so that it is not.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::text::list;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a build failed. `Debug` prints the same text as `Display`, so `?` in `main` reads well.
#[non_exhaustive]
pub enum Error {
    /// A setter or an environment variable has a value that cannot be used.
    #[non_exhaustive]
    Setting {
        /// The call or variable, with its value.
        setting: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The build has nothing to compile or embed.
    #[non_exhaustive]
    NoSources {
        /// The folder that held none, if one was given.
        dir: Option<PathBuf>,
        /// The extensions that were looked for in it, such as `cu`.
        extensions: Vec<String>,
    },
    /// A source or a ready-made image cannot be used.
    #[non_exhaustive]
    Source {
        /// The file.
        path: PathBuf,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// A toolkit, compiler or library that the build needs was not found.
    #[non_exhaustive]
    NotFound {
        /// What is needed.
        what: String,
        /// Each place tried, with the reason why it did not serve.
        tried: Vec<String>,
        /// How to get it.
        cure: String,
    },
    /// A compiler rejected a source, or crashed.
    #[non_exhaustive]
    Compile {
        /// The source file.
        path: PathBuf,
        /// The targets that failed in this way.
        targets: Vec<String>,
        /// The compiler's messages.
        output: String,
        /// What to do, where the messages do not say.
        hint: Option<String>,
        /// Whether the compiler crashed or was killed, and so gave no verdict on the source.
        broke_down: bool,
    },
    /// A type or signature is not the same on every target, so no one Rust type can mirror it.
    #[non_exhaustive]
    Layout {
        /// The source file.
        path: PathBuf,
        /// The type, the targets and the difference.
        problem: String,
    },
    /// Two things would get the same Rust name.
    #[non_exhaustive]
    NameClash {
        /// The Rust path.
        name: String,
        /// Where each comes from.
        sources: [String; 2],
    },
    /// Kernels spill registers, and the build has `spills(Spills::Deny)`.
    #[non_exhaustive]
    Spills {
        /// One line for each kernel and target.
        kernels: Vec<String>,
    },
    /// A file could not be read or written, or a program could not be started.
    #[non_exhaustive]
    Io {
        /// What was being done: `read`, `write`, `run`.
        action: &'static str,
        /// The file or program.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// Several independent problems.
    #[non_exhaustive]
    Several {
        /// Each of them; none is itself `Several`.
        errors: Vec<Error>,
    },
}

pub fn setting(setting: impl Into<String>, problem: impl Into<String>) -> Error {
    Error::Setting { setting: setting.into(), problem: problem.into() }
}

pub fn no_sources(dir: Option<&Path>, extensions: &[&str]) -> Error {
    let extensions = extensions.iter().map(ToString::to_string).collect();
    Error::NoSources { dir: dir.map(Path::to_owned), extensions }
}

pub fn in_source(path: &Path, problem: impl Into<String>) -> Error {
    Error::Source { path: path.to_owned(), problem: problem.into() }
}

pub fn not_found(what: impl Into<String>, tried: Vec<String>, cure: impl Into<String>) -> Error {
    Error::NotFound { what: what.into(), tried, cure: cure.into() }
}

/// Makes a repeatable compile error, as opposed to a crash.
pub fn refusal(path: &Path, targets: Vec<String>, output: String) -> Error {
    Error::Compile { path: path.to_owned(), targets, output, hint: None, broke_down: false }
}

/// Makes the error for a compiler that crashed or was killed. Another run might succeed.
pub fn breakdown(path: &Path, targets: Vec<String>, output: String, hint: String) -> Error {
    Error::Compile { path: path.to_owned(), targets, output, hint: Some(hint), broke_down: true }
}

pub fn layout(path: &Path, problem: String) -> Error {
    Error::Layout { path: path.to_owned(), problem }
}

pub fn name_clash(name: String, sources: [String; 2]) -> Error {
    Error::NameClash { name, sources }
}

pub fn spills(kernels: Vec<String>) -> Error {
    Error::Spills { kernels }
}

/// Makes a function for `map_err` that adds the action and the path to an I/O error.
pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { action, path: path.to_owned(), source }
}

/// Combines one or more errors, without duplicates.
pub fn all(found: Vec<Error>) -> Error {
    let mut errors = Vec::new();
    for error in found {
        match error {
            Error::Several { errors: more } => errors.extend(more),
            error => errors.push(error),
        }
    }
    let mut seen = HashSet::new();
    errors.retain(|error| seen.insert(error.to_string()));
    if errors.len() == 1 { errors.remove(0) } else { Error::Several { errors } }
}

/// Fails with all of these, if there are any.
pub fn none_of(errors: Vec<Error>) -> Result<()> {
    if errors.is_empty() { Ok(()) } else { Err(all(errors)) }
}

/// Both values, or the errors of either.
pub fn both<A, B>(first: Result<A>, second: Result<B>) -> Result<(A, B)> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (Err(first), Err(second)) => Err(all(vec![first, second])),
        (Err(error), _) | (_, Err(error)) => Err(error),
    }
}

/// What the stages ask of a compiler's error, and add to it.
pub trait Verdict {
    /// Checks whether this is a repeatable compile error, as opposed to a crash.
    fn is_refusal(&self) -> bool;

    /// The compiler's own messages, if it is one refusal.
    fn refusal_output(&self) -> Option<&str>;

    /// Gives the hint to each compiler's error that has none.
    fn with_hint(self, hint: impl Into<String>) -> Self;

    /// As `with_hint`, with a hint that is made from the compiler's messages.
    fn with_hint_from(self, make: &dyn Fn(&str) -> Option<String>) -> Self;

    /// Rewrites the compiler's messages.
    fn with_output(self, rewrite: &dyn Fn(&str) -> String) -> Self;
}

impl Verdict for Error {
    fn is_refusal(&self) -> bool {
        match self {
            Self::Several { errors } => errors.iter().all(Self::is_refusal),
            other => other.refusal_output().is_some(),
        }
    }

    fn refusal_output(&self) -> Option<&str> {
        match self {
            Self::Compile { output, broke_down: false, .. } => Some(output),
            _ => None,
        }
    }

    fn with_hint(self, hint: impl Into<String>) -> Self {
        let hint = hint.into();
        self.with_hint_from(&|_| Some(hint.clone()))
    }

    fn with_hint_from(mut self, make: &dyn Fn(&str) -> Option<String>) -> Self {
        for error in self.each_mut() {
            if let Self::Compile { output, hint: hint @ None, .. } = error {
                *hint = make(output);
            }
        }
        self
    }

    fn with_output(mut self, rewrite: &dyn Fn(&str) -> String) -> Self {
        for error in self.each_mut() {
            if let Self::Compile { output, .. } = error {
                *output = rewrite(output);
            }
        }
        self
    }
}

impl Error {
    fn each_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Several { errors } => errors.as_mut_slice(),
            one => std::slice::from_mut(one),
        }
    }
}

/// All the values, or all the errors with repeats removed.
pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    let mut errors = Vec::new();
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => errors.push(error),
        }
    }
    none_of(errors)?;
    Ok(values)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting { setting, problem } => write!(f, "{setting}: {problem}"),
            Self::NoSources { dir: Some(dir), extensions } => write!(
                f,
                "no kernel sources in `{}`: it holds no {} file, or `exclude` matches them all",
                dir.display(),
                list(extensions.iter().map(|extension| format!(".{extension}")))
            ),
            Self::NoSources { dir: None, .. } => f.write_str(
                "no kernel sources: call `dir`, `file`, `module`, `library` or `embed` on the `Build`",
            ),
            Self::Source { path, problem } | Self::Layout { path, problem } => {
                write!(f, "{}: {problem}", path.display())
            }
            Self::NotFound { what, tried, cure } => {
                writeln!(f, "{what} was not found. Tried:")?;
                tried.iter().try_for_each(|place| writeln!(f, "  - {place}"))?;
                f.write_str(cure)
            }
            Self::Compile { path, targets, output, hint, .. } => {
 write!(f, "could not compile {}", path.display())?;
                if !targets.is_empty() {
                    write!(f, " for {}", targets.join(", "))?;
                }
                write!(f, ":\n{}", output.trim_end())?;
                hint.iter().try_for_each(|hint| write!(f, "\nhelp: {hint}"))
            }
            Self::NameClash { name, sources: [first, second] } => write!(
                f,
                "{first} and {second} would both be `{name}` in Rust. Rename one, or name it \
                 yourself with `module` or `instantiate`"
            ),
            Self::Spills { kernels } => write!(
                f,
                "{}\nhelp: raise `max_registers` or the launch bounds' room, or use `spills(Spills::Warn)`",
                kernels.join("\n")
            ),
            Self::Io { action, path, source } => {
                write!(f, "could not {action} {}: {source}", path.display())
            }
            Self::Several { errors } => {
                write!(f, "{} problems:", errors.len())?;
                errors.iter().try_for_each(|error| write!(f, "\n\n{error}"))
            }
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io { source, .. } => Some(source),
            _ => None,
        }
    }
}
