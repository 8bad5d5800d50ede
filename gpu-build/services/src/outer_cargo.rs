//! The Cargo that runs this build script. It tells a script little about how it was started.

use std::path::PathBuf;

use crate::env::Env;

/// It is empty outside a build script. Only Linux shows another process's command line.
#[derive(Default)]
pub struct OuterCargo {
    /// Without the program, and without those after `--`.
    arguments: Vec<String>,
    /// Where it was started.
    pub folder: Option<PathBuf>,
}

impl OuterCargo {
    pub fn find(env: &Env) -> Self {
        let shell_folder =
            Env::unwatched("PWD").map(PathBuf::from).filter(|folder| folder.is_dir());
        let parent = env.is_build_script().then(Self::of_parent).flatten();
        parent.unwrap_or(Self { arguments: Vec::new(), folder: shell_folder })
    }

    #[cfg(target_os = "linux")]
    fn of_parent() -> Option<Self> {
        let process = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
        let cargo = PathBuf::from(Env::unwatched("CARGO")?).canonicalize().ok()?;
        if process.join("exe").read_link().ok()?.file_name() != cargo.file_name() {
            return None;
        }
        let line = std::fs::read(process.join("cmdline")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let own = line.split_terminator('\0').skip(1).take_while(|word| *word != "--");
        Some(Self {
            arguments: own.map(str::to_owned).collect(),
            folder: process.join("cwd").read_link().ok(),
        })
    }

    #[cfg(not(target_os = "linux"))]
    fn of_parent() -> Option<Self> {
        None
    }

    /// Whether its command line and its folder could be read.
    pub fn is_known(&self) -> bool {
        !self.arguments.is_empty()
    }

    /// Whether any of these words is among its arguments.
    pub fn has(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|word| words.contains(&word.as_str()))
    }

    /// The values of an option with these spellings, in their order.
    pub fn values(&self, spellings: &[&str]) -> Vec<&str> {
        let mut values = Vec::new();
        let mut words = self.arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            for spelling in spellings {
                let Some(rest) = word.strip_prefix(spelling) else { continue };
                let is_short = !spelling.starts_with("--");
                values.extend(match rest {
                    "" => words.next(),
                    rest => rest.strip_prefix('=').or(is_short.then_some(rest)),
                });
            }
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::OuterCargo;

    #[test]
    fn an_option_is_read_in_each_of_its_forms() {
        let line = "build -p a -pb --package=c --package d --packages e";
        let cargo =
            OuterCargo { arguments: line.split(' ').map(str::to_owned).collect(), folder: None };
        assert_eq!(cargo.values(&["-p", "--package"]), ["a", "b", "c", "d"]);
    }
}
