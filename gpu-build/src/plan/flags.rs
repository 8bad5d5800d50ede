//! Reads flags as nvcc does, and turns those that have a meaning here into typed options.
//!
//! Some choose which steps run, which is this crate's business. Others hold text that is safe from
//! nvcc's shell only as a typed option. All the rest reach nvcc as they are, in their order.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use formats::command_line::{self, sets_optimiser_level};
use model::error::{self, Error, Result};
use model::language::FlagStyle;
use model::macros;
use model::options::{ChosenPath, CompileOptions, DebugInfo, Link};
use services::env::Env;
use services::files;

use super::flag_table::{NOT_LIBRARIES, OTHER_LINKS, PHASES, VALUED, Valued};
use super::link_flags;

/// Options files that go deeper than this include each other.
const MAX_NESTING: usize = 16;

const OPEN_QUOTE: &str = "a quote is not closed";

/// Where flags were written, for messages.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Setter,
    Variable(&'a str),
    File { path: &'a Path, depth: usize },
}

/// A row of [`VALUED`], and the flag's value.
type Flag = ((&'static str, &'static str, Valued), String);

pub(super) fn apply_variable(options: &mut CompileOptions, name: &str, env: &Env) -> Result<()> {
    let text = env.var(name).unwrap_or_default();
    let words = command_line::in_variable(&text)
        .ok_or_else(|| error::setting(format!("{name}={text}"), OPEN_QUOTE))?;
    apply(options, words, Origin::Variable(name), env)
}

pub(super) fn apply(
    options: &mut CompileOptions,
    words: Vec<String>,
    origin: Origin,
    env: &Env,
) -> Result<()> {
    let mut words = VecDeque::from(words);
    while let Some(word) = words.pop_front() {
        let reader = Reader { word: &word, origin, style: options.flag_style, env };
        match reader.valued(&mut words)? {
            Some(flag) => reader.apply_valued(flag, options)?,
            None => reader.apply_switch(options)?,
        }
    }
    Ok(())
}

/// Replaces each options file among the options of ptxas, fatbinary or nvlink by what it holds.
/// Those tools run in another folder, and the cache must see their real options.
pub(super) fn expand_files(
    options: &mut Vec<String>,
    files_read: &mut Vec<PathBuf>,
    env: &Env,
) -> Result<()> {
    let mut words = VecDeque::from(std::mem::take(options));
    while let Some(word) = words.pop_front() {
        let reader = Reader { word: &word, origin: Origin::Setter, style: FlagStyle::Nvcc, env };
        let is_file = word.starts_with("-optf") || word.starts_with("--options-file");
        if is_file && let Some((_, value)) = reader.valued(&mut words)? {
            for path in reader.paths(&value)? {
                options.extend(read_options_file(&path)?);
                files_read.push(path);
            }
        } else {
            options.push(word);
        }
    }
    Ok(())
}

/// Reads `C++17` and `17` as `c++17`.
pub(super) fn standard(text: &str) -> Result<String, &'static str> {
    let year = text.to_lowercase().trim_start_matches("c++").to_owned();
    let is_year = year.len() == 2 && year.bytes().all(|byte| byte.is_ascii_digit());
    is_year.then(|| format!("c++{year}")).ok_or("write it as `c++17` or `c++20`")
}

fn read_options_file(path: &Path) -> Result<Vec<String>> {
    let bytes = files::read(path)?;
    files::check_encoding(path, &bytes)?;
    command_line::in_options_file(&String::from_utf8_lossy(&bytes))
        .ok_or_else(|| error::in_source(path, OPEN_QUOTE))
}

/// Reads one flag.
struct Reader<'a> {
    word: &'a str,
    origin: Origin<'a>,
    style: FlagStyle,
    env: &'a Env,
}

impl Reader<'_> {
    /// The flag and where it was written, for messages.
    fn setting(&self) -> String {
        let word = self.word;
        match self.origin {
            Origin::Setter => format!("flag({word:?})"),
            Origin::Variable(name) => format!("`{word}` in {name}"),
            Origin::File { path, .. } => format!("`{word}` in {}", path.display()),
        }
    }

    fn fail(&self, problem: &str) -> Error {
        error::setting(self.setting(), problem)
    }

    /// A HIP source's flags are clang's, which has no lists and no escapes.
    fn is_for_clang(&self) -> bool {
        self.style == FlagStyle::Clang
    }

    /// The value follows `=`, a space or a one-letter name, or else it is the next word.
    fn valued(&self, rest: &mut VecDeque<String>) -> Result<Option<Flag>> {
        for (short, long, kind) in VALUED {
            let tail = self.word.strip_prefix(long).or_else(|| self.word.strip_prefix(short));
            let Some(tail) = tail else { continue };
            let is_joined = match kind {
                Valued::Define | Valued::Undefine | Valued::Include | Valued::LibraryFolder => {
                    !self.word.starts_with(long)
                }
                Valued::Library => {
                    let name = self.word.split(['=', ' ']).next().unwrap_or_default();
                    !self.word.starts_with(long) && !NOT_LIBRARIES.contains(&name)
                }
                Valued::SystemInclude => self.is_for_clang(),
                Valued::Threads => tail.bytes().all(|byte| byte.is_ascii_digit()),
                _ => false,
            };
            let value = match tail.strip_prefix(['=', ' ']) {
                // conda writes `-ccbin=$CXX`, whether or not that variable is set.
                Some("") if matches!(kind, Valued::HostCompiler) => String::new(),
                Some(value) if !value.is_empty() => value.to_owned(),
                None if !tail.is_empty() && is_joined => tail.to_owned(),
                None if !tail.is_empty() => continue,
                _ => rest.pop_front().ok_or_else(|| self.fail("it needs a value"))?,
            };
            return Ok(Some(((short, long, kind), value)));
        }
        Ok(None)
    }

    fn apply_switch(&self, options: &mut CompileOptions) -> Result<()> {
        match self.word {
            "-G" | "--device-debug" => options.debug = DebugInfo::Full,
            "-lineinfo" | "--generate-line-info" => {
                options.debug = options.debug.max(DebugInfo::Lines);
            }
            "-use_fast_math" | "--use_fast_math" => options.fast_math = true,
            "-dc" | "--device-c" => options.link = options.link.max(Link::Separate),
            "-dlto" | "--dlink-time-opt" | "-lto" | "--lto" => options.link = Link::Optimised,
            "-v" | "--verbose" => options.is_verbose = true,
            "-keep" | "--keep" | "-save-temps" | "--save-temps" => {
                options.intermediates.are_kept = true;
            }
            "-no-compress" | "--no-compress" => options.fatbinary.push("--compress=false".into()),
            "-optix-ir" | "--optix-ir" => options.has_optix_ir = true,
            "-tile-only" | "--tile-only" => options.tile.is_only = true,
            word if PHASES.contains(&word) => {
                return Err(self.fail("choose what is built with `formats`"));
            }
            word if OTHER_LINKS.contains(&word) => {
                options.host_link.refusals.push((self.setting(), link_flags::ALWAYS_STATIC));
            }
            word => {
                if link_flags::is_for_linker(word) {
                    options.host_link.refusals.push((self.setting(), link_flags::FOR_LINKER));
                }
                options.tile.is_enabled |= matches!(word, "-enable-tile" | "--enable-tile");
                options.tile.is_left_out |= matches!(word, "-simt-only" | "--simt-only");
                options.flags.push(word.to_owned());
            }
        }
        Ok(())
    }

    fn apply_valued(&self, flag: Flag, options: &mut CompileOptions) -> Result<()> {
        let ((short, long, kind), value) = flag;
        let as_bool = || value.parse().map_err(|_| self.fail("the value is `true` or `false`"));
        match kind {
            Valued::Define => {
                for definition in self.definitions(&value) {
                    let (head, value) = definition.split_once('=').unwrap_or((&definition, "1"));
                    options.macros.define(head, value).map_err(|problem| self.fail(problem))?;
                }
            }
            Valued::Undefine => {
                for name in self.items(&value)? {
                    options.macros.undefine(&name).map_err(|problem| self.fail(problem))?;
                }
            }
            Valued::Include => options.includes.extend(self.paths(&value)?),
            Valued::SystemInclude => options.system_includes.extend(self.paths(&value)?),
            Valued::OptionsFile => {
                for path in self.paths(&value)? {
                    self.apply_file(path, options)?;
                }
            }
            Valued::Std => {
                options.std = Some(standard(&value).map_err(|problem| self.fail(problem))?);
            }
            Valued::Ftz => options.ftz = Some(as_bool()?),
            Valued::HostCompiler if value.is_empty() => {}
            Valued::HostCompiler => {
                options.host_compiler =
                    Some(ChosenPath { path: value.into(), setting: self.setting() });
            }
            Valued::Library => {
                for name in self.items(&value)? {
                    link_flags::add_library(&mut options.host_link, &name)
                        .map_err(|problem| self.fail(problem))?;
                }
            }
            Valued::LibraryFolder => options.host_link.folders.extend(self.paths(&value)?),
            Valued::Runtime => {
                let runtime = link_flags::runtime(&value).map_err(|problem| self.fail(problem))?;
                options.host_link.runtime = Some(runtime);
            }
            Valued::DeviceRuntime => options.host_link.omits_device_runtime = value == "none",
            Valued::Linker => {
                options.host_link.refusals.push((self.setting(), link_flags::FOR_LINKER))
            }
            Valued::Archiver => {
                options.host_link.refusals.push((self.setting(), link_flags::FOR_ARCHIVER))
            }
            Valued::Relocatable if as_bool()? => options.link = options.link.max(Link::Separate),
            Valued::Relocatable => options.link = Link::None,
            Valued::Language if value == "cu" => options.is_all_cuda = true,
            // Cargo's job limit decides how many compilers run.
            Valued::Threads => {}
            Valued::KeepDir => options.intermediates.folder = Some(value.into()),
            Valued::Ptxas => options.ptxas.extend(self.tool_options(&value)?),
            Valued::Fatbinary => options.fatbinary.extend(self.tool_options(&value)?),
            Valued::Nvlink => options.nvlink.extend(self.tool_options(&value)?),
            Valued::CompressMode => options.fatbinary.push(format!("{long}={value}")),
            Valued::Arch => return Err(self.fail("choose targets with `archs` or GPU_BUILD_ARCHS")),
            Valued::Output => return Err(self.fail("choose where files go with `out_dir`")),
            Valued::Optimiser => options.optimiser_flags.push(format!("{long}={value}")),
            Valued::Cicc
                if self.tool_options(&value)?.iter().any(|word| sets_optimiser_level(word)) =>
            {
                options.optimiser_flags.extend([short.to_owned(), value]);
            }
            Valued::Shared if self.is_for_clang() => {}
            Valued::Shared => {
                options.flags.push(format!("{long}={value}"));
                options.shared_with_ptxas.push(format!("{long}={value}"));
            }
            Valued::Forwarded | Valued::Cicc | Valued::Language => {
                let forwarded = self.tool_options(&value)?;
                let response_files = forwarded.iter().filter_map(|word| word.strip_prefix('@'));
                options.options_files.extend(response_files.map(PathBuf::from));
                if forwarded.iter().any(|word| link_flags::is_for_linker(word)) {
                    options.host_link.refusals.push((self.setting(), link_flags::FOR_LINKER));
                }
                options.flags.extend([short.to_owned(), value]);
            }
        }
        Ok(())
    }

    fn apply_file(&self, path: PathBuf, options: &mut CompileOptions) -> Result<()> {
        let depth = match self.origin {
            Origin::File { depth: MAX_NESTING, .. } => {
                return Err(self.fail("options files include each other without end"));
            }
            Origin::File { depth, .. } => depth + 1,
            _ => 0,
        };
        let words = read_options_file(&path)?;
        apply(options, words, Origin::File { path: &path, depth }, self.env)?;
        options.options_files.push(path);
        Ok(())
    }

    /// `A=1,B` is two definitions. Where nvcc would cut a value into pieces that are not
    /// definitions, as with `S={1,2}`, the value is taken whole.
    fn definitions(&self, value: &str) -> Vec<String> {
        let is_definition = |text: &String| {
            let head = text.split('=').next().unwrap_or_default();
            macros::parse_head(head).is_some()
        };
        let pieces = command_line::list(value).filter(|_| !self.is_for_clang()).unwrap_or_default();
        let pieces: Vec<_> = pieces.iter().map(|piece| command_line::unescaped(piece)).collect();
        if !pieces.is_empty() && pieces.iter().all(is_definition) {
            return pieces;
        }
        vec![value.to_owned()]
    }

    /// The items of a list, without their quotes.
    fn items(&self, value: &str) -> Result<Vec<String>> {
        let items = command_line::list(value).ok_or_else(|| self.fail(OPEN_QUOTE))?;
        let plain = |item: &String| command_line::unescaped(&command_line::unquoted(item));
        Ok(items.iter().map(plain).collect())
    }

    /// A value that names something as it stands is one path, whatever its characters.
    fn paths(&self, value: &str) -> Result<Vec<PathBuf>> {
        let is_one = self.is_for_clang() || Path::new(value).exists();
        let items = if is_one { vec![value.to_owned()] } else { self.items(value)? };
        Ok(items.iter().map(|item| self.env.shorten(Path::new(item))).collect())
    }

    /// nvcc pastes each item into a command line, where spaces split it again.
    fn tool_options(&self, value: &str) -> Result<Vec<String>> {
        let items = self.items(value)?;
        Ok(items.join(" ").split_whitespace().map(str::to_owned).collect())
    }
}
