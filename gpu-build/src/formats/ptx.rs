//! Reads the declarations of a PTX file: its kernels, variables and debug sections.

use std::collections::BTreeMap;

use super::ptx_lexer::{Lexer, Token};
use crate::interface::{Bounds, Layout, Scalar};
use crate::target::Arch;

#[derive(Debug, Default)]
pub(crate) struct Ptx {
    pub entries: Vec<Entry>,
    pub variables: Vec<Variable>,
    /// The source files that debug info refers to, by number.
    pub files: BTreeMap<u64, String>,
    pub debug_abbrev: Vec<u8>,
    pub debug_info: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Header {
    pub version: String,
    pub target: Arch,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub symbol: String,
    /// Where its name is in the text, in bytes.
    pub position: usize,
    pub parameters: Vec<Declaration>,
    pub bounds: Bounds,
}

/// A `.global` or `.const` variable that this file defines.
#[derive(Debug)]
pub(crate) struct Variable {
    pub declaration: Declaration,
    /// The symbol whose address initialises it.
    pub points_to: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Declaration {
    pub name: String,
    /// Such as `u64` or `b8`.
    pub type_name: String,
    pub element: Scalar,
    /// `Some` for an array, which is also how structs are declared.
    pub len: Option<u64>,
    pub layout: Layout,
}

/// Exactly one NUL at the end, as the driver wants it.
pub(crate) fn terminated(text: &[u8]) -> Vec<u8> {
    [text, b"\0"].concat()
}

/// PTX as people save it, in the form that ptxas and the driver take: ASCII, line feeds, and no NUL.
pub(crate) fn clean(text: &[u8]) -> Result<Vec<u8>, String> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let text = &text[..text.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
    if let Some(position) = text.iter().position(|byte| *byte == 0) {
        let line = text[..position].split(|byte| *byte == b'\n').count();
        return Err(format!(
            "line {line} holds a NUL byte, where the driver would stop reading. Remove it"
        ));
    }
    // Other characters can only be in comments and file names.
    let text = super::text(text);
    Ok(if text.is_ascii() { text } else { text.replace(|c: char| !c.is_ascii(), "?") }.into_bytes())
}

pub(crate) fn header(text: &[u8]) -> Result<Header, String> {
    match Lexer::new(text).take(4).collect::<Vec<_>>()[..] {
        [
            Token::Directive("version"),
            Token::Word(version),
            Token::Directive("target"),
            Token::Word(target),
        ] => {
            let target =
                Arch::parse(target).ok_or(format!("`.target {target}` is not an NVIDIA target"))?;
            Ok(Header { version: version.to_owned(), target })
        }
        _ => Err("it is not PTX, which starts with `.version` and `.target`".into()),
    }
}

/// Whether it has its header, and ends after a line and outside every kernel.
pub(super) fn is_whole(text: &[u8]) -> bool {
    let (mut lexer, mut awaits_body) = (Lexer::new(text), false);
    while let Some(token) = lexer.next() {
        match token {
            Token::Directive("entry" | "func") => awaits_body = true,
            Token::Punct(b'{') if lexer.block().is_none() => return false,
            Token::Punct(b'{' | b';') => awaits_body = false,
            _ => {}
        }
    }
    !awaits_body && text.trim_ascii_end().len() < text.len() && header(text).is_ok()
}

pub(crate) fn parse(text: &[u8]) -> Result<Ptx, String> {
    let mut lexer = Lexer::new(text);
    read(&mut lexer).map_err(|expected| format!("line {}: expected {expected}", lexer.line()))
}

type Expected = &'static str;

fn read(lexer: &mut Lexer) -> Result<Ptx, Expected> {
    let (mut ptx, mut previous) = (Ptx::default(), None);
    while let Some(token) = lexer.next() {
        match token {
            Token::Directive("entry") => ptx.entries.extend(entry(lexer)?),
            Token::Directive("global" | "const")
                if previous != Some(Token::Directive("extern")) =>
            {
                // Textures and other variables that hold no plain data are of no interest.
                let declaration = declaration(lexer).ok();
                let points_to = match (lexer.eat(b'='), lexer.peek()) {
                    (true, Some(Token::Word(symbol))) => Some(symbol.to_owned()),
                    _ => None,
                };
                ptx.variables
                    .extend(declaration.map(|declaration| Variable { declaration, points_to }));
            }
            Token::Directive("file") => {
                if let (Ok(index), Some(Token::Text(path))) = (number(lexer), lexer.next()) {
                    ptx.files.insert(index, super::unescape(path));
                }
            }
            Token::Directive("section") => {
                let section = match lexer.next() {
                    Some(Token::Directive("debug_abbrev")) => &mut ptx.debug_abbrev,
                    Some(Token::Directive("debug_info")) => &mut ptx.debug_info,
                    _ => continue,
                };
                if lexer.eat(b'{') {
                    section_bytes(lexer.block().ok_or("`}`")?, section);
                }
            }
            Token::Punct(b'{') => _ = lexer.block().ok_or("a `}` for each `{`")?,
            _ => {}
        }
        previous = Some(token);
    }
    Ok(ptx)
}

/// `None` for a declaration without a body.
fn entry(lexer: &mut Lexer) -> Result<Option<Entry>, Expected> {
    let Some(Token::Word(symbol)) = lexer.next() else { return Err("the kernel's name") };
    let (position, mut parameters, mut bounds) = (lexer.at, Vec::new(), Bounds::default());
    if lexer.eat(b'(') {
        while !lexer.eat(b')') {
            if lexer.next() != Some(Token::Directive("param")) {
                return Err("`.param` or `)`");
            }
            parameters.push(declaration(lexer)?);
            lexer.eat(b',');
        }
    }
    loop {
        match lexer.next().ok_or("the kernel's body")? {
            Token::Directive("maxntid") => {
                bounds.max_threads =
                    Some(dimensions(lexer)?.into_iter().fold(1, u32::saturating_mul));
            }
            Token::Directive("minnctapersm") => bounds.min_blocks = Some(dimensions(lexer)?[0]),
            Token::Directive("reqntid") => bounds.block = Some(dimensions(lexer)?),
            Token::Directive("reqnctapercluster") => bounds.cluster = Some(dimensions(lexer)?),
            Token::Directive("blocksareclusters") => bounds.grid_counts_clusters = true,
            Token::Directive("pragma") => {
                while !matches!(lexer.next(), None | Some(Token::Punct(b';'))) {}
            }
            Token::Punct(b';') => return Ok(None),
            Token::Punct(b'{') => {
                lexer.block().ok_or("a `}` to end the kernel")?;
                return Ok(Some(Entry { symbol: symbol.to_owned(), position, parameters, bounds }));
            }
            _ => {}
        }
    }
}

/// What follows `.param`, `.global` or `.const`, up to the name and its array sizes.
fn declaration(lexer: &mut Lexer) -> Result<Declaration, Expected> {
    let (mut align, mut ty, mut len, mut is_pointer) = (None, None, None, false);
    let name = loop {
        match lexer.next().ok_or("a name")? {
            // After `.ptr` it is the alignment of what is pointed to.
            Token::Directive("align") => {
                align = Some(number(lexer)?).filter(|_| !is_pointer).or(align)
            }
            Token::Directive("ptr") => is_pointer = true,
            Token::Directive("v2") => len = Some(2),
            Token::Directive("v4") => len = Some(4),
            Token::Directive(word) => ty = ty.or(scalar(word).map(|scalar| (word, scalar))),
            Token::Word(name) => break name.to_owned(),
            Token::Punct(b'(' | b')') => {}
            _ => return Err("a type and a name"),
        }
    };
    let (type_name, element) = ty.ok_or("a type such as `.u64` or `.f32`")?;
    let align = align.unwrap_or(element.size() * len.unwrap_or(1));
    while lexer.eat(b'[') {
        len = Some(number(lexer)?.checked_mul(len.unwrap_or(1)).ok_or("a smaller array")?);
        lexer.eat(b']');
    }
    let size = element.size().checked_mul(len.unwrap_or(1)).ok_or("a smaller array")?;
    if !align.is_power_of_two() || align > 1 << 16 {
        return Err("an alignment that is a power of two");
    }
    Ok(Declaration {
        name,
        type_name: type_name.to_owned(),
        element,
        len,
        layout: Layout { size, align },
    })
}

fn scalar(name: &str) -> Option<Scalar> {
    let bytes = |bits: &str| {
        ["8", "16", "32", "64", "128"]
            .iter()
            .position(|known| *known == bits)
            .map(|index| 1 << index)
    };
    Some(match name.split_at_checked(1)? {
        ("f", "16") => Scalar::F16,
        ("f", "32") => Scalar::F32,
        ("f", "64") => Scalar::F64,
        ("b", "f16") => Scalar::Bf16,
        ("s", bits) => Scalar::Int(bytes(bits)?),
        ("u" | "b", bits) => Scalar::Uint(bytes(bits)?),
        _ => return None,
    })
}

fn integer(word: &str) -> Option<u64> {
    match word.trim_end_matches('U').split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => word.trim_end_matches('U').parse().ok(),
    }
}

fn number(lexer: &mut Lexer) -> Result<u64, Expected> {
    match lexer.next() {
        Some(Token::Word(word)) => integer(word).ok_or("a number"),
        _ => Err("a number"),
    }
}

fn dimensions(lexer: &mut Lexer) -> Result<[u32; 3], Expected> {
    let mut sizes = [1; 3];
    for size in &mut sizes {
        *size = u32::try_from(number(lexer)?)
            .ok()
            .filter(|size| *size > 0)
            .ok_or("a size above zero")?;
        if !lexer.eat(b',') {
            break;
        }
    }
    Ok(sizes)
}

/// Assembles `.b8` to `.b64` lists. Addresses are of no use here, so a symbol becomes zero.
fn section_bytes(text: &[u8], out: &mut Vec<u8>) {
    let (len, mut at, mut width) = (text.len(), 0, 0);
    while at < len {
        let start = at;
        match text[at] {
            0..=b' ' | b',' => at += 1,
            b'/' => {
                while at < len && text[at] != b'\n' {
                    at += 1;
                }
            }
            _ => {
                let (mut value, mut is_decimal) = (0u64, true);
                while at < len && text[at] > b' ' && text[at] != b',' {
                    is_decimal &= text[at] >= b'0' && text[at] <= b'9';
                    value = value.wrapping_mul(10).wrapping_add((text[at] & 15) as u64);
                    at += 1;
                }
                if !is_decimal {
                    let word = std::str::from_utf8(&text[start..at]).unwrap_or_default();
                    if let Some(bits @ ("8" | "16" | "32" | "64")) = word.strip_prefix(".b") {
                        width = bits.parse().unwrap_or(0) / 8;
                        continue;
                    }
                    // A label takes no room.
                    if word.ends_with(':') {
                        continue;
                    }
                    value = integer(word)
                        .or(word.parse::<i64>().ok().map(|signed| signed as u64))
                        .unwrap_or(0);
                }
                out.extend_from_slice(&value.to_le_bytes()[..width]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_read_and_bodies_are_skipped() {
        let ptx = parse(
            br#".version 8.0 .target sm_80 /* .entry no() {} */
            .extern .global .u32 elsewhere; .global .attribute(.managed) .align 8 .u64 p = k;
            .file 1 "caf\303\251.cu"
            .entry k(.param .u32 a);
            .visible .entry k(.param .u64 .ptr.global.align 16 x, .param .align 16 .b8 s[0x20])
            .maxntid 16, 4 .reqnctapercluster 2, 1, 1 { { // }
              .pragma "}"; } ret; }
            .section .debug_info { .b32 258 $L: .b8 1,2 // 3
              .b32 .debug_abbrev+4 }"#,
        )
        .unwrap();
        let [entry] = &ptx.entries[..] else { panic!("{ptx:?}") };
        let layouts: Vec<_> =
            entry.parameters.iter().map(|p| (p.layout.size, p.layout.align)).collect();
        assert_eq!(layouts, [(8, 8), (32, 16)]);
        assert_eq!((entry.bounds.max_threads, entry.bounds.cluster), (Some(64), Some([2, 1, 1])));
        assert_eq!(ptx.variables.len(), 1);
        assert_eq!(ptx.variables[0].points_to.as_deref(), Some("k"));
        assert_eq!(ptx.files[&1], "café.cu");
        assert_eq!(ptx.debug_info, [2, 1, 0, 0, 1, 2, 0, 0, 0, 0]);
    }

    #[test]
    fn a_broken_declaration_gives_its_line() {
        assert_eq!(
            parse(b"\n.entry k(\n.param x) {}").unwrap_err(),
            "line 3: expected a type such as `.u64` or `.f32`"
        );
    }
}
