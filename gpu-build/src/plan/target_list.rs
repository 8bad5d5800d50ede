//! Reads target lists such as `80;90a-real;120-virtual`.

use model::amd;
use model::target::{Arch, Code, Target};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Target(Target, Code),
    Portable,
    Native,
    All,
    AllMajor,
}

pub(crate) fn parse(list: &str) -> Result<Vec<Item>, String> {
    const EXAMPLES: &str =
        "`80;90a-real;120-virtual`, `gfx942`, `native`, `all-major` or `portable`";
    let list = list.to_lowercase();
    let words = list.split(|c: char| ";,\"'".contains(c) || c.is_whitespace());
    let mut items = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        let unknown = || format!("`{word}` is not a target. Write, for example, {EXAMPLES}");
        items.push(match word {
            "portable" => Item::Portable,
            "native" => Item::Native,
            "all" => Item::All,
            "all-major" => Item::AllMajor,
            _ if word.starts_with("gfx") => {
                let name =
                    amd::parse(word).map_err(|cure| format!("`{word}` is not a target. {cure}"))?;
                Item::Target(Target::Amd(name), Code::Real)
            }
            _ => target(word).ok_or_else(unknown)?,
        });
    }
    if items.is_empty() { Err("the list is empty".into()) } else { Ok(items) }
}

fn target(word: &str) -> Option<Item> {
    let suffixes = [("-real", Code::Real), ("-virtual", Code::Virtual), ("+ptx", Code::Both)];
    let suffixed =
        suffixes.iter().find_map(|(suffix, code)| Some((word.strip_suffix(suffix)?, *code)));
    // Without a suffix, `compute_90` and `sm_90` follow nvcc, and are PTX and machine code. `9.0`
    // follows PyTorch, and is machine code. `90` follows CMake, and is both.
    let (name, code) = suffixed.unwrap_or(match word {
        _ if word.starts_with("compute_") => (word, Code::Virtual),
        _ if word.starts_with("sm") || word.contains('.') => (word, Code::Real),
        _ => (word, Code::Both),
    });
    Some(Item::Target(Target::Nvidia(Arch::parse(name)?), code))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(list: &str) -> String {
        let items = parse(list).unwrap().into_iter().map(|item| match item {
            Item::Target(target, code) => format!("{target} {code:?}"),
            keyword => format!("{keyword:?}"),
        });
        model::text::list(items)
    }

    #[test]
    fn every_spelling_is_read() {
        assert_eq!(
            read("80;90a-real;100f;120-virtual"),
            "sm_80 Both, sm_90a Real, sm_100f Both, sm_120 Virtual"
        );
        assert_eq!(
            read(" SM_90, Compute_90  9.0 9.0+PTX;12.0a;gfx90A;;NATIVE all-major"),
            "sm_90 Real, sm_90 Virtual, sm_90 Real, sm_90 Both, sm_120a Real, gfx90a Real, Native, AllMajor"
        );
    }

    #[test]
    fn a_typo_is_named() {
        for word in ["9", "90b", "9.00", "sm_", "90-rael", "gfx", "+90", "hopper", "９０"] {
            assert!(
                parse(&format!("80;{word}")).unwrap_err().contains(&format!("`{word}`")),
                "{word}"
            );
        }
        assert_eq!(parse(" ; ").unwrap_err(), "the list is empty");
    }
}
