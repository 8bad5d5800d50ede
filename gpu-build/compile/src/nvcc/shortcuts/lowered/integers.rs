//! Checks that an integer in lowered C is one in the source too.
//!
//! The front end writes `__int128` as `long long`, a texture or surface object as `unsigned long long`,
//! and an enum that states its underlying type as that type. It also says on which line each name is
//! declared. An integer is trusted only if the tokens there leave no other reading.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;

use formats::cpp::marker::markers;
use formats::cpp::{Tokens, statement_start};
use formats::search::{self, contains};
use formats::symbol;
use model::text::is_identifier;

use super::syntax::{Base, Item, Place, Rank};

const KEYWORDS: [&str; 7] = ["bool", "char", "short", "int", "long", "signed", "unsigned"];
/// These may stand before a type, and do not change which it is.
const PREFIXES: [&str; 13] = [
    "const",
    "volatile",
    "mutable",
    "static",
    "inline",
    "extern",
    "typedef",
    "__extension__",
    "public",
    "protected",
    "private",
    ":",
    "\"C\"",
];

/// The kind of declaration that a type is written in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site {
    Parameter,
    /// A member, a variable or a typedef.
    Statement,
    /// A member that the front end has added.
    Padding,
}

/// Where a type is written.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub site: Site,
    /// The name that is declared with it, as the source has it.
    pub name: &'a str,
    pub place: Place<'a>,
    /// Mangled text with the arguments of the templates around the declaration.
    pub owner: &'a str,
}

/// How a declaration starts.
#[derive(PartialEq)]
enum Specifier<'a> {
    Keywords,
    /// One word, such as a template's parameter.
    Name(&'a str),
    Other,
}

/// A stretch of the text between two markers, with the number of its first line.
type Stretch = (u64, Range<usize>);

pub(super) struct Integers<'a> {
    /// The text that was compiled.
    text: &'a str,
    /// Its stretches by file.
    stretches: OnceCell<BTreeMap<String, Vec<Stretch>>>,
    /// Each named enum, with its own name.
    enums: Vec<(String, &'a Item<'a>)>,
    /// The last answer of `may_hold_enum`, by the owner's address. All parameters have one owner.
    last_owner: RefCell<(*const str, bool)>,
}

impl<'a> Integers<'a> {
    pub fn new(text: &'a str, enums: &'a [Item<'a>]) -> Self {
        let enums = enums.iter().map(|item| (symbol::own_name(item.name), item)).collect();
        Self { text, stretches: OnceCell::new(), enums, last_owner: RefCell::new(("", false)) }
    }

    /// Whether the source has this very type. With `is_lenient`, another of its size will do.
    pub fn is_true(&self, base: Base, written: Written, is_lenient: bool) -> bool {
        let is_long_long =
            matches!(base, Base::Signed(Rank::LongLong) | Base::Unsigned(Rank::LongLong));
        if matches!(base, Base::Float | Base::Double) || written.site == Site::Padding {
            return true;
        }
        // In a symbol, `__int128` is a letter like any other. The stub spells it out.
        let may_be_int128 =
            is_long_long && (written.site != Site::Parameter || contains(written.owner, "int128"));
        if is_lenient && (written.site != Site::Parameter || !may_be_int128) {
            return true;
        }
        let is_argument = || {
            !may_be_int128
                && base != Base::Unsigned(Rank::LongLong)
                && !self.may_hold_enum(written.owner)
        };
        if written.site == Site::Parameter && is_argument() {
            return true;
        }
        let specifiers = self.specifiers(written);
        let is_integer = |specifier: &Specifier| match specifier {
            Specifier::Keywords => true,
            // Lowered C keeps typedefs, so any other name is an enum's or a template parameter's.
            Specifier::Name(name) => self.enums.iter().all(|(own, _)| own != name) && is_argument(),
            Specifier::Other => false,
        };
        !specifiers.is_empty() && specifiers.iter().all(is_integer)
    }

    /// Whether an enum may state its underlying type.
    pub fn is_written_as_integer(&self, item: &Item) -> bool {
        let states_a_type = |at: &usize| {
            let mut head =
                Tokens::new(self.text, *at).take_while(|token| !matches!(*token, "{" | ";"));
            head.any(|token| token == ":")
        };
        let heads = self.find("enum", item.place);
        heads.is_empty() || heads.iter().any(states_a_type)
    }

    /// Whether a symbol may name an enum that is written as an integer, or a type without a name.
    fn may_hold_enum(&self, owner: &str) -> bool {
        let mut last = self.last_owner.borrow_mut();
        if !std::ptr::eq(last.0, owner) {
            let is_unnamed = |at: usize| {
                owner[at + 2..].trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('_')
            };
            let is_hidden = |(name, item): &(String, &Item)| {
                contains(owner, &format!("{}{name}", name.len()))
                    && self.is_written_as_integer(item)
            };
            *last = (
                owner,
                search::positions(owner, "Ut").into_iter().any(is_unnamed)
                    || self.enums.iter().any(is_hidden),
            );
        }
        last.1
    }

    /// Reads how the declaration starts, for each time that the name is on its line.
    fn specifiers(&self, written: Written) -> Vec<Specifier<'a>> {
        let read = |at: usize| {
            let start = match written.site {
                Site::Parameter => self.text[..at].rfind(['(', ',']).map_or(0, |before| before + 1),
                _ => statement_start(self.text, at),
            };
            let mut tokens = Tokens::new(self.text, start);
            let is_alias = tokens.clone().take(4).any(|token| token == "using");
            if is_alias && written.site == Site::Statement {
                tokens.at = at + written.name.len();
                tokens.next().filter(|token| *token == "=")?;
            } else if written.site == Site::Parameter && self.text[start..at].contains(['>', ')']) {
                // The comma or the parenthesis was inside the type.
                return None;
            }
            specifier(tokens)
        };
        self.find(written.name, written.place)
            .into_iter()
            .map(|at| read(at).unwrap_or(Specifier::Other))
            .collect()
    }

    /// Gives the position of each time that a line has this token.
    fn find(&self, wanted: &str, place: Place) -> Vec<usize> {
        let bytes = self.text.as_bytes();
        let stretches = self.stretches.get_or_init(|| stretches(self.text)).get(&place.file.path());
        let mut found = Vec::new();
        for (first, stretch) in
            stretches.into_iter().flatten().filter(|(first, _)| *first <= place.line)
        {
            let (mut start, mut number) = (stretch.start, *first);
            while number < place.line && start < stretch.end {
                start = search::next(bytes, start, b'\n') + 1;
                number += 1;
            }
            if start < stretch.end {
                let mut tokens =
                    Tokens::new(&self.text[..search::next(bytes, start, b'\n')], start);
                while let Some(token) = tokens.next() {
                    found.extend((token == wanted).then(|| tokens.at - token.len()));
                }
            }
        }
        found
    }
}

fn stretches(text: &str) -> BTreeMap<String, Vec<Stretch>> {
    let markers = markers(text);
    let mut by_name = BTreeMap::<_, (_, Vec<Stretch>)>::new();
    for (index, (line, marker)) in markers.iter().enumerate() {
        let end = markers.get(index + 1).map_or(text.len(), |(next, _)| next.start);
        by_name
            .entry(marker.file.name)
            .or_insert((marker.file, Vec::new()))
            .1
            .push((marker.line, line.end + 1..end));
    }
    by_name.into_values().map(|(file, stretches)| (file.path(), stretches)).collect()
}

fn specifier<'a>(mut tokens: Tokens<'a>) -> Option<Specifier<'a>> {
    let mut has_keyword = false;
    loop {
        match tokens.next()? {
            "__attribute__" | "alignas" => skip_parentheses(&mut tokens)?,
            "__int128" | "enum" | "typename" => return None,
            word if KEYWORDS.contains(&word) => has_keyword = true,
            word if PREFIXES.contains(&word) => {}
            _ if has_keyword => return Some(Specifier::Keywords),
            name => {
                let is_alone = is_identifier(name) && !matches!(tokens.peek()?, ":" | "<" | "(");
                return is_alone.then_some(Specifier::Name(name));
            }
        }
    }
}

fn skip_parentheses(tokens: &mut Tokens) -> Option<()> {
    let mut depth = 0usize;
    loop {
        match tokens.next()? {
            "(" => depth += 1,
            ")" if depth <= 1 => return Some(()),
            ")" => depth -= 1,
            _ => {}
        }
    }
}
