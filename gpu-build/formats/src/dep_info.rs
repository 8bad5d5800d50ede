//! Reads the `.d` file in which rustc, or nvcc with `-MP`, lists the files that it read.

use std::path::PathBuf;

#[derive(Debug, Default, PartialEq)]
pub struct DepInfo {
    pub files: Vec<PathBuf>,
    /// Those that `env!` and `option_env!` read.
    pub variables: Vec<String>,
}

pub fn parse(text: &str) -> DepInfo {
    let mut info = DepInfo::default();
    for line in text.lines() {
        if let Some(assignment) = line.strip_prefix("# env-dep:") {
            info.variables.extend(assignment.split('=').next().map(str::to_owned));
        } else if let Some(file) = line.strip_suffix(':').filter(|_| !line.starts_with('#')) {
            // After the rules for the outputs, each input has a rule with nothing in it.
            info.files.push(file.replace("\\ ", " ").into());
        }
    }
    info
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_and_variables_are_read() {
        let text = "/t/k.d: /a\\ b/lib.rs /c.txt\n\n/a\\ b/lib.rs:\n/c.txt:\n\n\
                    # env-dep:SET=a:\n# env-dep:UNSET\n";
        let expected = DepInfo {
            files: vec!["/a b/lib.rs".into(), "/c.txt".into()],
            variables: vec!["SET".into(), "UNSET".into()],
        };
        assert_eq!(parse(text), expected);
    }
}
