//! Everything that can fail a build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fmt, io};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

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

impl Error {
    pub(crate) fn setting(setting: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Setting { setting: setting.into(), problem: problem.into() }
    }

    pub(crate) fn in_source(path: &Path, problem: impl Into<String>) -> Self {
        Self::Source { path: path.to_owned(), problem: problem.into() }
    }

    /// One or more errors as one, with repeats removed.
    pub(crate) fn all(found: impl IntoIterator<Item = Self>) -> Self {
        let mut errors = Vec::new();
        for error in found {
            match error {
                Self::Several { errors: more } => errors.extend(more),
                error => errors.push(error),
            }
        }
        let mut seen = HashSet::new();
        errors.retain(|error| seen.insert(error.to_string()));
        if errors.len() == 1 { errors.remove(0) } else { Self::Several { errors } }
    }

    /// Whether a compiler judged the source, as it would again, and did not just break down.
    pub(crate) fn is_refusal(&self) -> bool {
        match self {
            Self::Several { errors } => errors.iter().all(Self::is_refusal),
            other => matches!(other, Self::Compile { hint: None, .. }),
        }
    }

    /// Gives each compiler's refusal that has no hint the one that is made from its messages.
    pub(crate) fn with_hint(self, make: &impl Fn(&str) -> Option<String>) -> Self {
        match self {
            Self::Several { errors } => Self::Several {
                errors: errors.into_iter().map(|error| error.with_hint(make)).collect(),
            },
            Self::Compile { path, targets, output, hint: None } => {
                Self::Compile { hint: make(&output), path, targets, output }
            }
            other => other,
        }
    }

    /// Rewrites a compiler's messages.
    pub(crate) fn with_output(mut self, rewrite: impl FnOnce(&str) -> String) -> Self {
        if let Self::Compile { output, .. } = &mut self {
            *output = rewrite(output);
        }
        self
    }

    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

/// All the values, or all the errors with repeats removed.
pub(crate) fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() { Ok(values) } else { Err(Error::all(errors)) }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting { setting, problem } => write!(f, "{setting}: {problem}"),
            Self::NoSources { dir: Some(dir) } => write!(
                f,
                "no kernel sources in `{}`: it holds no {} file, or `exclude` matches them all",
                dir.display(),
                crate::plan::Language::scanned_extensions()
            ),
            Self::NoSources { dir: None } => f.write_str(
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
            Self::Compile { path, targets, output, hint } => {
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
