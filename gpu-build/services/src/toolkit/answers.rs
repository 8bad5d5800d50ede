//! What a toolkit's programs say about themselves. Releases differ in their options and targets, so
//! none is assumed from a version number.

use std::collections::BTreeSet;
use std::path::Path;

use crate::process;

/// The programs whose options differ between releases.
#[derive(Clone, Copy)]
pub enum Tool {
    Nvcc,
    Ptxas,
    Fatbinary,
}

#[derive(Debug)]
pub(super) struct Answers {
    /// From `nvcc --version`.
    pub banner: String,
    /// From `nvcc --list-gpu-code`, which leaves out targets such as `sm_90a`.
    pub gpu_codes: String,
    /// By [`Tool`]: the long options and the targets that its `--help` names. `None` if it gave no help.
    help: [Option<BTreeSet<String>>; 3],
}

model::codec!(struct Answers { banner, gpu_codes, help });

impl Answers {
    /// The programs are in the order of [`Tool`].
    pub fn ask(programs: [&Path; 3]) -> Result<Self, String> {
        let nvcc = programs[Tool::Nvcc as usize];
        Ok(Self {
            banner: process::query(nvcc, &["--version"])?,
            gpu_codes: process::query(nvcc, &["--list-gpu-code"]).unwrap_or_default(),
            help: programs.map(words_of_help),
        })
    }

    /// Whether every program answered, so that asking again would tell no more.
    pub fn are_whole(&self) -> bool {
        !self.gpu_codes.is_empty() && self.help.iter().all(Option::is_some)
    }

    pub fn mention(&self, tool: Tool, word: &str) -> bool {
        self.help[tool as usize].as_ref().is_some_and(|words| words.contains(word))
    }
}

fn words_of_help(program: &Path) -> Option<BTreeSet<String>> {
    let help = process::query(program, &["--help"]).ok()?;
    let lines = help.lines().filter(|line| line.starts_with("--"));
    let options = lines.filter_map(|line| line.split_whitespace().next());
    // The targets are listed in single quotes.
    let targets = help.split('\'').filter(|word| word.starts_with("sm_"));
    let mut words = BTreeSet::new();
    words.extend(options.chain(targets).map(str::to_owned));
    Some(words)
}
