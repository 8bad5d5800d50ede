//! Reads what `nvcc --dryrun` prints: the variables that it sets, and the commands that it would run.

/// What starts each such line, with `--verbose` too.
pub(crate) const PREFIX: &str = "#$ ";

#[derive(Debug, Default)]
pub(crate) struct DryRun<'a> {
    pub variables: Vec<(&'a str, &'a str)>,
    /// Each is a line for the shell.
    pub commands: Vec<&'a str>,
}

impl<'a> DryRun<'a> {
    pub fn read(text: &'a str) -> Self {
        let is_name = |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let mut this = Self::default();
        for line in text.lines().filter_map(|line| line.strip_prefix(PREFIX)) {
            match line.split_once('=').filter(|(name, _)| is_name(name)) {
                Some(variable) => this.variables.push(variable),
                // nvcc removes such files itself, if they are there.
                None if line.starts_with("rm ") => {}
                None => this.commands.push(line),
            }
        }
        this
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.variables.iter().rfind(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    /// The commands that run the host compiler as a preprocessor.
    pub fn preprocessors(&self) -> impl Iterator<Item = &'a str> {
        self.commands.iter().copied().filter(|line| words(line).iter().any(|word| word == "-E"))
    }

    /// The options of the first run of ptxas, without those that name its target and its files.
    pub fn ptxas_options(&self) -> Option<Vec<String>> {
        let is_ptxas = |program: &String| program.trim_end_matches(".exe").ends_with("ptxas");
        let mut lines = self.commands.iter().map(|line| words(line));
        let line = lines.find(|words| words.first().is_some_and(is_ptxas))?;
        let output = line.iter().rposition(|word| word == "-o")?;
        let options = line.get(1..output.checked_sub(1)?)?.iter();
        let is_ours = |word: &&String| word.starts_with("-arch=") || *word == "-m64";
        Some(options.filter(|word| !is_ours(word)).cloned().collect())
    }
}

/// The words of a command. On Windows a backslash separates folders, and is no escape.
pub(crate) fn words(line: &str) -> Vec<String> {
    let line = if cfg!(windows) { line.replace('\\', "/") } else { line.to_owned() };
    shlex::split(&line).unwrap_or_default()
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
