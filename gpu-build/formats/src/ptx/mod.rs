//! Reads the declarations of a PTX file: its kernels, variables and debug sections.

pub mod items;
pub mod join;
mod lexer;
mod parser;
mod sections;

use std::collections::BTreeMap;

use model::interface::Bounds;
use model::target::Arch;
use model::types::{Layout, Scalar};

use lexer::{Lexer, Token};
pub use parser::parse;

#[derive(Debug, Default)]
pub struct Ptx {
    pub entries: Vec<Entry>,
    pub variables: Vec<Variable>,
    /// The source files that debug info refers to, by number.
    pub files: BTreeMap<u64, String>,
    pub debug_abbrev: Vec<u8>,
    pub debug_info: Vec<u8>,
}

#[derive(Debug)]
pub struct Header {
    pub version: String,
    pub target: Arch,
}

#[derive(Debug)]
pub struct Entry {
    pub symbol: String,
    /// Where its name is in the text, in bytes.
    pub position: usize,
    pub parameters: Vec<Declaration>,
    pub bounds: Bounds,
}

/// A `.global` or `.const` variable that this file defines.
#[derive(Debug)]
pub struct Variable {
    pub declaration: Declaration,
    /// The symbol whose address initialises it.
    pub points_to: Option<String>,
}

#[derive(Debug)]
pub struct Declaration {
    pub name: String,
    /// Such as `u64` or `b8`.
    pub type_name: String,
    pub element: Scalar,
    /// The number of elements, if it is an array. A struct is declared as an array of bytes.
    pub len: Option<u64>,
    pub layout: Layout,
}

/// Adds the NUL that the driver needs at the end of PTX.
pub fn terminated(text: &[u8]) -> Vec<u8> {
    [text, &[0]].concat()
}

/// Turns PTX as people save it into the form that ptxas and the driver take: ASCII, with line feeds
/// and without any NUL.
pub fn clean(text: &[u8]) -> Result<Vec<u8>, String> {
    let mut text = crate::without_byte_order_mark(text);
    while let [rest @ .., 0] = text {
        text = rest;
    }
    if let Some(position) = text.iter().position(|byte| *byte == 0) {
        let line = lexer::line_at(text, position);
        return Err(format!(
            "line {line} holds a NUL byte, where the driver would stop reading. Remove it"
        ));
    }
    let mut text = crate::text(text);
    if !text.is_ascii() {
        // Such characters can only be in comments and file names, so the code does not change.
        text = text.replace(|c: char| !c.is_ascii(), "?");
    }
    Ok(text.into_bytes())
}

/// Reads the `.version` and `.target` that every PTX file starts with.
pub fn header(text: &[u8]) -> Result<Header, String> {
    let mut lexer = Lexer::new(text);
    if let Some(Token::Directive("version")) = lexer.next()
        && let Some(Token::Word(version)) = lexer.next()
        && let Some(Token::Directive("target")) = lexer.next()
        && let Some(Token::Word(name)) = lexer.next()
    {
        return match Arch::parse(name) {
            Some(target) => Ok(Header { version: version.to_owned(), target }),
            None => Err(format!("`.target {name}` is not an NVIDIA target")),
        };
    }
    Err("it is not PTX, which starts with `.version` and `.target`".into())
}

/// Whether the text has its header, and stops neither inside a line nor inside a function.
pub(crate) fn is_whole(text: &[u8]) -> bool {
    let mut lexer = Lexer::new(text);
    let mut awaits_body = false;
    while let Some(token) = lexer.next() {
        match token {
            Token::Directive("entry" | "func") => awaits_body = true,
            Token::Punct(b'{') if lexer.block().is_none() => return false,
            Token::Punct(b'{' | b';') => awaits_body = false,
            _ => {}
        }
    }
    let ends_in_whitespace = text.trim_ascii_end().len() < text.len();
    !awaits_body && ends_in_whitespace && header(text).is_ok()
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
