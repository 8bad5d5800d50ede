//! Rewrites the places in compilers' messages so that a terminal can open them.

use super::Env;

/// How a line's number follows a file's name: for nvcc, for ptxas, and for all the others.
const NOTATIONS: [(&str, &str); 3] = [("(", "):"), (", line ", ";"), (":", ":")];
/// What may come before the name.
const LEADS: [&str; 4] = ["ptxas ", "In file included from ", "from ", ""];

impl Env {
    /// Each line that starts with a place in a file gets it as `path:line:`. In a build script the path is
    /// absolute, since Cargo may have been started in any folder of the workspace.
    pub fn with_open_places(&self, message: &str) -> String {
        let lines = message.split_inclusive('\n');
        lines.map(|line| self.with_open_place(line).unwrap_or_else(|| line.to_owned())).collect()
    }

    fn with_open_place(&self, line: &str) -> Option<String> {
        let text = LEADS.iter().find_map(|lead| line.trim_start().strip_prefix(lead))?;
        let lead = &line[..line.len() - text.len()];
        for (before, after) in NOTATIONS {
            for (at, _) in text.match_indices(before) {
                let path = &text[..at];
                if let Some((number, rest)) = text[at + before.len()..].split_once(after)
                    && number.parse::<u32>().is_ok()
                    && self.root.join(path).is_file()
                {
                    let path =
                        if self.is_build_script() { self.root.join(path) } else { path.into() };
                    return Some(format!("{lead}{}:{number}:{rest}", path.display()));
                }
            }
        }
        None
    }
}
