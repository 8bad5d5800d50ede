//! Reads what `nvcc --dryrun` prints: the variables that it sets, and the commands that it would run.

use model::text::is_made_of;

use crate::command_line;

/// nvcc starts each variable and command with this, under `--verbose` as under `--dryrun`.
pub const PREFIX: &str = "#$ ";

#[derive(Debug, Default)]
pub struct DryRun<'a> {
    /// Each is a name and its value, in the order in which they are set.
    pub variables: Vec<(&'a str, &'a str)>,
    /// Each is a line for the shell.
    pub commands: Vec<&'a str>,
}

impl<'a> DryRun<'a> {
    pub fn read(text: &'a str) -> Self {
        let mut this = Self::default();
        for line in text.lines() {
            let Some(line) = line.strip_prefix(PREFIX) else { continue };
            match line.split_once('=') {
                Some((name, value)) if is_made_of(name, "_") => this.variables.push((name, value)),
                // nvcc prints an `rm`, or on Windows an `erase`, but starts no process for it, and the file may not be there.
                _ if line.starts_with("rm ") || line.starts_with("erase ") => {}
                _ => this.commands.push(line),
            }
        }
        this
    }

    /// The last value that the variable is given.
    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.variables.iter().rfind(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    /// The commands that run the host compiler as a preprocessor.
    pub fn preprocessors(&self) -> impl Iterator<Item = &'a str> {
        self.commands.iter().copied().filter(|line| words(line).iter().any(|word| word == "-E"))
    }

    /// The options of the first run of ptxas, without those that name its target and its files.
    pub fn ptxas_options(&self) -> Option<Vec<String>> {
        // The command has the form `ptxas <options> <input> -o <output>`.
        let command = words(self.command_of("ptxas")?);
        let output_flag = command.iter().rposition(|word| word == "-o")?;
        let input = output_flag.checked_sub(1)?;
        let names_target = |option: &String| option.starts_with("-arch=") || option == "-m64";
        Some(
            command.get(1..input)?.iter().filter(|option| !names_target(option)).cloned().collect(),
        )
    }

    /// The first command that runs this one of nvcc's tools.
    pub fn command_of(&self, tool: &str) -> Option<&'a str> {
        self.commands.iter().copied().find(|line| {
            let command = words(line);
            command.first().is_some_and(|program| program.trim_end_matches(".exe").ends_with(tool))
        })
    }
}

/// The words of a command, as the system's shell reads them.
pub fn words(line: &str) -> Vec<String> {
    if cfg!(unix) {
        return shlex::split(line).unwrap_or_default();
    }
    // `cmd` takes a pair of quotes off a command that starts with one, so nvcc adds a pair.
    let inner = line.strip_prefix('"').filter(|rest| rest.starts_with('"'));
    let inner = inner.and_then(|rest| rest.trim_end().strip_suffix('"'));
    command_line::in_options_file(inner.unwrap_or(line)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_and_commands_are_told_apart() {
        let run = DryRun::read(
            "#$ PATH=/a:/b\nnvcc warning : x\n#$ \"/my tools\"/g++ -DA=1 -E \"k.cu\" -o \"k.ii\"\n\
             #$ ptxas -w -arch=sm_90 -m64  --fmad false \"k.ptx\"  -o \"k.cubin\" \n",
        );
        assert_eq!(run.variable("PATH"), Some("/a:/b"));
        let programs: Vec<_> = run.preprocessors().map(|line| words(line).remove(0)).collect();
        assert_eq!(programs, ["/my tools/g++"]);
        assert_eq!(run.ptxas_options().unwrap(), ["-w", "--fmad", "false"]);
    }
}
