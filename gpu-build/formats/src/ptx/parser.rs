//! Reads the declarations at the top level of a PTX file. The bodies of functions are skipped.

use model::interface::Bounds;
use model::types::{Layout, Scalar};

use super::lexer::{Lexer, Token};
use super::{Declaration, Entry, Ptx, Variable, sections};

const MAX_ALIGN: u64 = 1 << 16;

/// What should have come next. It completes a message that starts with "expected".
type Expected = &'static str;

pub fn parse(text: &[u8]) -> Result<Ptx, String> {
    let mut lexer = Lexer::new(text);
    top_level(&mut lexer).map_err(|expected| format!("line {}: expected {expected}", lexer.line()))
}

fn top_level(lexer: &mut Lexer) -> Result<Ptx, Expected> {
    let mut ptx = Ptx::default();
    let mut follows_extern = false;
    while let Some(token) = lexer.next() {
        match token {
            Token::Directive("entry") => ptx.entries.extend(entry(lexer)?),
            Token::Directive("global" | "const") if !follows_extern => {
                ptx.variables.extend(variable(lexer))
            }
            Token::Directive("file") => source_file(lexer, &mut ptx),
            Token::Directive("section") => {
                let section = match lexer.next() {
                    Some(Token::Directive("debug_abbrev")) => &mut ptx.debug_abbrev,
                    Some(Token::Directive("debug_info")) => &mut ptx.debug_info,
                    _ => continue,
                };
                if lexer.eat(b'{') {
                    let content = lexer.block().ok_or("`}`")?;
                    sections::assemble(content, section);
                }
            }
            Token::Punct(b'{') => {
                lexer.block().ok_or("a `}` for each `{`")?;
            }
            _ => {}
        }
        follows_extern = matches!(token, Token::Directive("extern"));
    }
    Ok(ptx)
}

/// Reads what follows `.file`: a number and a path.
fn source_file(lexer: &mut Lexer, ptx: &mut Ptx) {
    if let (Ok(index), Some(Token::Text(path))) = (number(lexer), lexer.next()) {
        ptx.files.insert(index, crate::unescape(path));
    }
}

/// Reads what follows `.global` or `.const`. Textures and other variables that hold no plain data
/// give `None`, since they get no accessor.
fn variable(lexer: &mut Lexer) -> Option<Variable> {
    let declaration = declaration(lexer).ok();
    let mut points_to = None;
    if lexer.eat(b'=')
        && let Some(Token::Word(symbol)) = lexer.peek()
    {
        points_to = Some(symbol.to_owned());
    }
    Some(Variable { declaration: declaration?, points_to })
}

/// Reads what follows `.entry`. A declaration without a body gives `None`.
fn entry(lexer: &mut Lexer) -> Result<Option<Entry>, Expected> {
    let Some(Token::Word(symbol)) = lexer.next() else { return Err("the kernel's name") };
    let position = lexer.at;
    let parameters = parameter_list(lexer)?;
    let mut bounds = Bounds::default();
    loop {
        match lexer.next().ok_or("the kernel's body")? {
            Token::Directive("maxntid") => {
                let [x, y, z] = dimensions(lexer)?;
                bounds.max_threads = Some(x.saturating_mul(y).saturating_mul(z));
            }
            Token::Directive("minnctapersm") => bounds.min_blocks = Some(dimensions(lexer)?[0]),
            Token::Directive("reqntid") => bounds.block = Some(dimensions(lexer)?),
            Token::Directive("reqnctapercluster") => bounds.cluster = Some(dimensions(lexer)?),
            Token::Directive("blocksareclusters") => bounds.grid_counts_clusters = true,
            // A pragma has a `;` of its own, which does not end the kernel's declaration.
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

/// A kernel that takes nothing may leave the list out.
fn parameter_list(lexer: &mut Lexer) -> Result<Vec<Declaration>, Expected> {
    let mut parameters = Vec::new();
    if lexer.eat(b'(') {
        while !lexer.eat(b')') {
            if lexer.next() != Some(Token::Directive("param")) {
                return Err("`.param` or `)`");
            }
            parameters.push(declaration(lexer)?);
            lexer.eat(b',');
        }
    }
    Ok(parameters)
}

/// Reads what follows `.param`, `.global` or `.const`, up to the name and its array sizes.
fn declaration(lexer: &mut Lexer) -> Result<Declaration, Expected> {
    let mut stated_align = None;
    let mut element = None;
    let mut type_name = "";
    let mut len = None;
    let mut is_pointer = false;
    let name = loop {
        match lexer.next().ok_or("a name")? {
            Token::Directive("align") => {
                let align = number(lexer)?;
                // After `.ptr`, this is the alignment of what is pointed to.
                if !is_pointer {
                    stated_align = Some(align);
                }
            }
            Token::Directive("ptr") => is_pointer = true,
            Token::Directive("v2") => len = Some(2),
            Token::Directive("v4") => len = Some(4),
            Token::Directive(word) if element.is_none() => {
                element = scalar(word);
                type_name = word;
            }
            Token::Word(name) => break name.to_owned(),
            // The parentheses are those of `.attribute(.managed)`.
            Token::Directive(_) | Token::Punct(b'(' | b')') => {}
            _ => return Err("a type and a name"),
        }
    };
    let element = element.ok_or("a type such as `.u64` or `.f32`")?;
    // A vector is aligned to its whole size, and an array only as its element is.
    let align = stated_align.unwrap_or(element.size() * len.unwrap_or(1));
    while lexer.eat(b'[') {
        let count = number(lexer)?;
        len = Some(count.checked_mul(len.unwrap_or(1)).ok_or("a smaller array")?);
        lexer.eat(b']');
    }
    let size = element.size().checked_mul(len.unwrap_or(1)).ok_or("a smaller array")?;
    if !align.is_power_of_two() || align > MAX_ALIGN {
        return Err("an alignment that is a power of two");
    }
    let layout = Layout { size, align };
    Ok(Declaration { name, type_name: type_name.to_owned(), element, len, layout })
}

fn scalar(name: &str) -> Option<Scalar> {
    Some(match name.split_at_checked(1)? {
        ("f", "16") => Scalar::F16,
        ("f", "32") => Scalar::F32,
        ("f", "64") => Scalar::F64,
        ("b", "f16") => Scalar::Bf16,
        ("s", bits) => Scalar::Int(integer_bytes(bits)?),
        ("u" | "b", bits) => Scalar::Uint(integer_bytes(bits)?),
        _ => return None,
    })
}

fn integer_bytes(bits: &str) -> Option<u8> {
    let index = ["8", "16", "32", "64", "128"].iter().position(|known| *known == bits)?;
    Some(1 << index)
}

/// The value of a decimal or hexadecimal literal, which may end in `U`.
pub(super) fn integer(word: &str) -> Option<u64> {
    let word = word.trim_end_matches('U');
    match word.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => word.parse().ok(),
    }
}

fn number(lexer: &mut Lexer) -> Result<u64, Expected> {
    match lexer.next() {
        Some(Token::Word(word)) => integer(word).ok_or("a number"),
        _ => Err("a number"),
    }
}

/// Reads up to three sizes. Those that are left out are 1.
fn dimensions(lexer: &mut Lexer) -> Result<[u32; 3], Expected> {
    let mut sizes = [1; 3];
    for size in &mut sizes {
        *size = match u32::try_from(number(lexer)?) {
            Ok(size) if size > 0 => size,
            _ => return Err("a size above zero"),
        };
        if !lexer.eat(b',') {
            break;
        }
    }
    Ok(sizes)
}
