//! Finds the comment above a declaration.

/// How far a declaration may start above the line that has its name.
const MAX_PREFIX_LINES: usize = 8;

/// The text of the comment that ends right above the declaration whose name is on `line`, which
/// counts from 1.
pub(super) fn above(lines: &[&str], line: usize) -> Vec<String> {
    let mut above = lines.get(..line.saturating_sub(1)).unwrap_or_default();
    for _ in 0..MAX_PREFIX_LINES {
        match above.split_last() {
            Some((last, rest)) if is_prefix(last.trim()) => above = rest,
            _ => break,
        }
    }
    let trimmed = above.iter().rev().map(|line| line.trim_start_matches('\u{feff}').trim());
    let mut comment: Vec<_> = trimmed.clone().map_while(|line| line.strip_prefix("//")).collect();
    if comment.is_empty() && above.last().is_some_and(|line| line.trim().ends_with("*/")) {
        for line in trimmed {
            let text = line.strip_suffix("*/").unwrap_or(line);
            match text.split_once("/*") {
                // It trails code, and is about that code.
                Some((code, _)) if !code.is_empty() => return Vec::new(),
                Some((_, first)) => {
                    comment.push(first);
                    break;
                }
                None => comment.push(text),
            }
        }
    }
    let is_rule = |text: &str| text.chars().all(|c| "-=*/#_~ ".contains(c));
    let texts = comment.iter().rev().map(|text| text.trim_start_matches(['/', '!', '*']).trim());
    // The second is the note that compilers put above a kernel in PTX.
    let texts = texts
        .filter(|text| !text.starts_with(".globl"))
        .map(|text| if is_rule(text) { "" } else { text });
    texts.collect::<Vec<_>>().join("\n").trim().lines().map(str::to_owned).collect()
}

/// Whether the line is the start of a declaration that goes on below.
fn is_prefix(line: &str) -> bool {
    let signs = [
        "template",
        "typename",
        "__global__",
        "__launch_bounds__",
        "__cluster_dims__",
        "extern",
        "static",
        "void",
    ];
    let is_closed = line.starts_with("//")
        || line.starts_with('#')
        || line.ends_with("*/")
        || line.ends_with([';', '{', '}']);
    !is_closed && (line.ends_with([',', '>']) || signs.iter().any(|sign| line.contains(sign)))
}

#[cfg(test)]
mod tests {
    fn above_last(text: &str) -> Vec<String> {
        let lines: Vec<_> = text.lines().collect();
        super::above(&lines, lines.len())
    }

    #[test]
    fn both_kinds_of_comment_are_found_past_the_start_of_the_declaration() {
        assert_eq!(
            above_last(
                "// old\n\n// -----\n/// a\n///\n//! b\ntemplate <int N,\n int M>\n__global__ void\nk()"
            ),
            ["a", "", "b"]
        );
        assert_eq!(above_last("\u{feff}/**\n * a\n * b */\nk()"), ["a", "b"]);
    }

    #[test]
    fn a_neighbour_s_comment_is_not_taken() {
        assert!(above_last("// first\nOP(float, first)\nOP(double, second)").is_empty());
        assert!(above_last("int x; /* of x */\nk()").is_empty());
        assert!(above_last("// a section\n\nk()").is_empty());
    }
}
