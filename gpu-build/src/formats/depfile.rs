//! Reads the list of headers that nvcc writes with `-MD`.

use std::path::PathBuf;

/// nvcc puts one path on each line, and escapes nothing but spaces.
pub(crate) fn parse(text: &str) -> Vec<PathBuf> {
    let paths = text.split_once(" : ").map_or("", |(_, paths)| paths);
    let lines = paths.lines().map(|line| line.strip_suffix(" \\").unwrap_or(line).trim_start());
    lines.filter(|line| !line.is_empty()).map(|line| line.replace("\\ ", " ").into()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn spaces_and_shell_characters_are_part_of_a_path() {
        let paths =
            super::parse("out.ptx : /a/unit.cu \\\r\n    ./my\\ dir/#a$b.h \\\n    C:\\x\\y.h\n\n");
        assert_eq!(
            paths,
            ["/a/unit.cu", "./my dir/#a$b.h", "C:\\x\\y.h"].map(std::path::PathBuf::from)
        );
    }
}
