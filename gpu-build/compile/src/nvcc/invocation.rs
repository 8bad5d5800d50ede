//! One command of nvcc's dry run, which gpu-build starts itself.

use std::path::PathBuf;
use std::process::Command;

use formats::dry_run::{DryRun, words};
use model::codec;
use services::env::executable;

/// One of nvcc's tools, as nvcc would start it.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

codec!(struct Invocation { program, arguments, variables });

impl Invocation {
    /// `None` if its program is nowhere.
    pub fn read(line: &str, run: &DryRun) -> Option<Self> {
        let mut arguments = words(line);
        let name = arguments.drain(..1.min(arguments.len())).next()?;
        let path = run.variable("PATH").unwrap_or_default();
        let mut places = vec![PathBuf::from(&name)];
        // Newer releases find cicc by this variable, and not on `PATH`.
        if let Some(folder) = run.variable("CICC_PATH").filter(|_| name.contains("CICC_PATH")) {
            places.push(executable(folder.as_ref(), "cicc"));
        }
        places.extend(std::env::split_paths(path).map(|folder| executable(&folder, &name)));
        let program = places.into_iter().find(|place| place.is_absolute() && place.is_file())?;

        let mut variables = Vec::new();
        for (name, value) in &run.variables {
            // These two repeat what the process had, which differs from one build to the next.
            if !matches!(*name, "PATH" | "LD_LIBRARY_PATH") {
                variables.push(((*name).to_owned(), (*value).to_owned()));
            }
        }
        Some(Self { program, arguments, variables })
    }

    pub fn is(&self, tool: &str) -> bool {
        self.program.file_name().is_some_and(|name| name == tool)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.variables.iter().cloned()).env("LC_ALL", "C");
        command
    }

    /// Gives another value to each option of this name.
    pub fn set(&mut self, option: &str, value: &str) {
        for index in 1..self.arguments.len() {
            if self.arguments[index - 1] == option {
                self.arguments[index] = value.to_owned();
            }
        }
    }

    pub fn value_of(&self, option: &str) -> Option<&str> {
        let index = self.arguments.iter().rposition(|argument| argument == option)?;
        Some(self.arguments.get(index + 1)?)
    }
}
