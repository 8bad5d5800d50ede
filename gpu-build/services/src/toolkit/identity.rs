//! What stands for a compiler in a key. The program that is started may be a wrapper, such as a link
//! to ccache or a script, so it is asked which commands it would run.

use std::path::{Path, PathBuf};
use std::process::Command;

use formats::dry_run;
use model::digest::Digest;

use crate::cache::{Cache, Key};
use crate::env::Env;
use crate::process;

/// Makes gcc and clang print the commands that would compile an empty source.
const SHOW_COMMANDS: [&str; 8] =
    ["-###", "-pipe", "-c", "-x", "c++", "/dev/null", "-o", "/dev/null"];

#[derive(Clone, Copy)]
pub struct Identity {
    /// The same for a copy of the compiler in another folder.
    pub anywhere: Digest,
    /// With the folders that its commands name.
    pub here: Digest,
}

model::encode!(struct Identity { anywhere, here });

impl Identity {
    /// For gcc, clang, or any other compiler of C++.
    pub fn of_compiler(program: &Path, env: &Env, cache: &Cache) -> Self {
        let mut command = Command::new(program);
        command.args(SHOW_COMMANDS).env("LC_ALL", "C");
        let shown = cfg!(unix).then(|| process::run(&mut command).ok()).flatten();
        let shown = shown.map(|finished| finished.stderr).unwrap_or_default();
        let commands = shown.lines().filter(|line| line.starts_with(' '));
        Self::of_commands(program, &Vec::from_iter(commands), env, cache)
    }

    /// For a program that would run these commands.
    pub(super) fn of_commands(program: &Path, commands: &[&str], env: &Env, cache: &Cache) -> Self {
        watch_script_variables(program, env);
        // clang's commands name the working folder.
        let root = env.root.to_string_lossy();
        let mut files = vec![program.to_owned()];
        let mut options = Vec::new();
        let mut paths = Vec::new();
        for command in commands {
            for (index, word) in dry_run::words(command).into_iter().enumerate() {
                if word.contains('/') {
                    files.extend(Some(PathBuf::from(&word)).filter(|path| path.is_file()));
                    paths.push(word.replace(&*root, ""));
                } else {
                    files.extend((index == 0).then(|| env.program(&word)).flatten());
                    options.push(word);
                }
            }
        }
        files.iter().for_each(|file| env.watch_file(file));
        let contents = Vec::from_iter(files.iter().map(|file| cache.digest_of(file)));
        let anywhere = Key::new("compiler").with(&contents).with(&options).digest();
        Self { anywhere, here: Digest::of_value(&(anywhere, paths)) }
    }
}

/// Has Cargo watch each variable that a shell script mentions. One too many does no harm.
fn watch_script_variables(program: &Path, env: &Env) {
    const LONGEST_SCRIPT: u64 = 64 << 10;
    /// These differ between two shells that run the same build.
    const OF_THE_SHELL: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "PWD", "_"];
    if program.metadata().is_ok_and(|file| file.len() > LONGEST_SCRIPT) {
        return;
    }
    let text = std::fs::read_to_string(program).unwrap_or_default();
    for after_dollar in text.split('$').skip(1) {
        let mut words = after_dollar
            .trim_start_matches('{')
            .split(|c: char| c != '_' && !c.is_ascii_alphanumeric());
        let name = words.next().filter(|name| model::text::is_identifier(name));
        if let Some(name) = name.filter(|name| !OF_THE_SHELL.contains(name)) {
            env.watch_variable(name);
        }
    }
}
