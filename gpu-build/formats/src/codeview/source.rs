//! Adds what CodeView leaves out, from the preprocessed text that the compiler read: where a function is,
//! which typedefs a declaration uses, and a struct's stated alignment.
//!
//! A typedef only chooses among names for one layout, as `usize` and `u64` are. A struct whose alignment
//! cannot be read becomes a declaration, which Rust can only point to.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use model::text::is_identifier;

use super::builder::Builder;
use crate::cpp::declarations::body_after;
use crate::cpp::marker::{self, Marker};
use crate::cpp::{Tokens, is_in_word, statement_start};
use crate::dwarf::{Id, Node, Tag};
use crate::search::positions;

/// Of typedefs for typedefs, and of pointers to pointers.
const MAX_DEPTH: usize = 16;

struct Source<'a> {
    builder: &'a mut Builder,
    text: &'a str,
    markers: Vec<(Range<usize>, Marker<'a>)>,
    /// The words that each typedef stands for. It has none if two scopes define it in different ways.
    typedefs: HashMap<&'a str, Vec<&'a str>>,
    /// The compiler's own list of typedefs, with their qualified names.
    listed: &'a [(Id, String)],
}

pub(super) fn complete(builder: &mut Builder, text: &str, listed: &[(Id, String)]) {
    let mut functions = Vec::from_iter(builder.graph.symbols.values().copied());
    functions.sort();
    let records = records_behind(&functions, builder);
    let (markers, typedefs) = (marker::markers(text), typedefs(text));
    let mut source = Source { builder, text, markers, typedefs, listed };
    for function in functions {
        source.complete_function(function);
    }
    for record in records {
        if source.complete_record(record).is_none() {
            source.builder.graph.change(record, |node| node.is_declaration = true);
        }
    }
}

/// The structs and unions that these functions lead to.
fn records_behind(functions: &[Id], builder: &Builder) -> Vec<Id> {
    let mut seen = HashSet::new();
    let mut pending = functions.to_vec();
    let mut records = Vec::new();
    while let Some(id) = pending.pop() {
        let Some(node) = builder.graph.get(id).filter(|_| seen.insert(id)) else { continue };
        pending.extend(node.children.iter().chain(&node.ty));
        let is_record = matches!(node.tag, Tag::StructureType | Tag::ClassType | Tag::UnionType);
        records.extend((is_record && !node.is_declaration).then_some(id));
    }
    records
}

/// Where the text has this whole word.
fn places_of<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_outside_word = |byte: Option<&u8>| !byte.is_some_and(|byte| is_in_word(*byte));
    positions(text, word).into_iter().filter(move |at| {
        let (before, rest) = text.as_bytes().split_at(*at);
        is_outside_word(before.last()) && is_outside_word(rest.get(word.len()))
    })
}

/// Reads a list up to the bracket that ends it, and gives each item's tokens that are outside all brackets.
fn items<'a>(tokens: Tokens<'a>, separators: &[&str]) -> Vec<Vec<&'a str>> {
    let mut items = Vec::new();
    let mut item = Vec::new();
    let (mut depth, mut angles) = (0usize, 0usize);
    for token in tokens {
        match token {
            ")" | "}" | "]" if depth == 0 => break,
            "(" | "{" | "[" => {
                item.extend((depth == 0 && angles == 0).then_some(token));
                depth += 1;
            }
            ")" | "}" | "]" => depth -= 1,
            _ if depth > 0 => {}
            "<" => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            _ if separators.contains(&token) && (angles == 0 || token == ";") => {
                items.push(std::mem::take(&mut item));
                angles = 0;
            }
            _ => item.extend((angles == 0).then_some(token)),
        }
    }
    items.push(item);
    items
}

/// Reads the statements such as `typedef const T *A, B;` and `using A = T;`.
fn typedefs(text: &str) -> HashMap<&str, Vec<&str>> {
    const LONGEST: usize = 32;
    let mut found: HashMap<&str, Vec<&str>> = HashMap::new();
    for at in places_of(text, "typedef").chain(places_of(text, "using")) {
        let tokens = Tokens::new(text, at).take(LONGEST).take_while(|token| *token != ";");
        let tokens = Vec::from_iter(tokens);
        let mut add = |name, words: &[_]| {
            let words = Vec::from(words);
            let known = found.entry(name).or_insert(words.clone());
            if *known != words {
                known.clear();
            }
        };
        match &tokens[..] {
            _ if tokens.iter().any(|token| ["(", "{", "[", "<"].contains(token)) => {}
            ["using", name, "=", words @ ..] => add(*name, words),
            ["typedef", rest @ ..] => {
                let declarators = rest.split(|token| *token == ",");
                let first = declarators.clone().next().and_then(<[_]>::split_last);
                let shared =
                    first.map_or(&[][..], |(_, words)| words).split(|word| *word == "*").next();
                for (name, own) in declarators.filter_map(<[_]>::split_last) {
                    let pointer = own.iter().filter(|word| **word == "*").take(1);
                    add(
                        *name,
                        &Vec::from_iter(shared.into_iter().flatten().chain(pointer).copied()),
                    );
                }
            }
            _ => {}
        }
    }
    // MSVC knows this one without any header.
    found.entry("size_t").or_default();
    found
}

impl<'a> Source<'a> {
    fn complete_function(&mut self, id: Id) -> Option<()> {
        let (graph, text) = (&self.builder.graph, self.text);
        let function = graph.get(id)?;
        let name = function.name.clone()?;
        let is_parameter =
            |child: &&Id| graph.get(**child).is_some_and(|one| one.tag == Tag::FormalParameter);
        let parameters = Vec::from_iter(function.children.iter().filter(is_parameter).copied());
        let (at, lists) = places_of(text, &name).find_map(|at| {
            let mut tokens = Tokens::new(text, at + name.len());
            let is_definition = tokens.eat(&["("]) && !body_after(text, at)?.is_empty();
            let lists = is_definition.then(|| items(tokens, &[","]))?;
            // A method or an overload may have the same name.
            let has_name = |(index, parameter): (usize, &Id)| {
                let name = graph.get(*parameter).and_then(|node| node.name.as_deref());
                let is_named = |list: &Vec<_>| {
                    name.is_none_or(|name| list.contains(&name) || list.contains(&"("))
                };
                lists.get(index).is_some_and(is_named)
            };
            parameters.iter().enumerate().all(has_name).then_some((at, lists))
        })?;
        if let Some((file, line)) = marker::place_at(text, at) {
            let file = self.builder.file(&file.path());
            self.builder.graph.change(id, |node| (node.file, node.line) = (Some(file), Some(line)));
        }
        let result = items(Tokens::new(&text[..at], statement_start(text, at)), &[]);
        for (id, words) in [id].into_iter().zip(result).chain(parameters.into_iter().zip(lists)) {
            self.add_typedefs(id, &words);
        }
        Some(())
    }

    /// `None` if its alignment is in doubt.
    fn complete_record(&mut self, id: Id) -> Option<()> {
        let record = self.builder.graph.get(id)?.clone();
        let (statement, body) = self.definition_of(&record)?;
        let align = stated_alignment(&self.text[statement])?;
        let statements = items(Tokens::new(self.text, body + 1), &[";"]);
        for member in &record.children {
            let name = self.builder.graph.get(*member)?.name.clone().unwrap_or_default();
            if let Some(words) = statements.iter().find(|words| words.contains(&name.as_str())) {
                self.add_typedefs(*member, words);
            }
        }
        self.builder.graph.change(id, |node| node.least_align = align);
        Some(())
    }

    /// Finds the statement that defines a record, and its opening brace. Compilers give the line of that
    /// brace, or of the name before it.
    fn definition_of(&self, record: &Node) -> Option<(Range<usize>, usize)> {
        let text = self.text;
        let path = self.builder.files.get(&record.file?)?;
        let own_name =
            record.name.as_deref().and_then(|name| name.split('<').next()?.rsplit("::").next());
        self.lines_at(path, record.line?).find_map(|line| {
            // A macro may define several on one line.
            let mut braces = positions(&text[line.clone()], "{");
            braces.extend(text[line.end..].find('{').map(|next| line.len() + next));
            braces.into_iter().map(|brace| line.start + brace).find_map(|brace| {
                let (start, end) = (statement_start(text, brace), body_after(text, brace)?.end);
                let after = &text[end..end + text[end..].find(';')?];
                let head = Vec::from_iter(Tokens::new(&text[..brace], start));
                let is_record = head.iter().any(|word| ["struct", "class", "union"].contains(word));
                let mut words = head.into_iter().chain(Tokens::new(after, 0));
                let has_name = own_name.is_none_or(|name| words.any(|word| word == name));
                (is_record && has_name).then_some((start..end + after.len(), brace))
            })
        })
    }

    /// The parts of the text that are this line of a file with this name. Folders may be spelt in another way.
    fn lines_at(&self, path: &str, line: u64) -> impl Iterator<Item = Range<usize>> {
        let file_name =
            |path: &str| path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        let name = file_name(path);
        self.markers.iter().enumerate().filter_map(move |(index, (own, marker))| {
            let below =
                line.checked_sub(marker.line).filter(|_| file_name(marker.file.name) == name)?;
            let end = self.markers.get(index + 1).map_or(self.text.len(), |(next, _)| next.start);
            let mut lines = self.text.get(own.end + 1..end)?.split_inclusive('\n');
            let start =
                own.end + 1 + lines.by_ref().take(below as usize).map(str::len).sum::<usize>();
            Some(start..start + lines.next()?.len())
        })
    }

    /// Gives a parameter, a member or a function the typedefs among the words that declare it.
    fn add_typedefs(&mut self, id: Id, words: &[&'a str]) -> Option<()> {
        let node = self.builder.graph.get(id)?;
        let words = words.split(|word| node.name.as_deref() == Some(word)).next()?;
        let ty = self.with_typedefs(node.ty?, words, 0)?;
        self.builder.graph.change(id, |node| node.ty = Some(ty));
        Some(())
    }

    /// Copies the pointers, arrays and qualifiers of a type, and puts the typedefs below them.
    fn with_typedefs(&mut self, ty: Id, words: &[&'a str], depth: usize) -> Option<Id> {
        let node = self.builder.graph.get(ty).filter(|_| depth < MAX_DEPTH)?.clone();
        if node.is_pointer() || node.is_transparent() || node.tag == Tag::ArrayType {
            let ty = Some(self.with_typedefs(node.ty?, words, depth + 1)?);
            return Some(self.builder.add(Node { ty, ..node }));
        }
        let (name, ty) = if node.tag == Tag::BaseType {
            let (name, meaning) =
                words.iter().find_map(|word| Some((*word, self.typedefs.get(word)?.clone())))?;
            let inner = self.with_typedefs(ty, &meaning, depth + 1);
            if meaning.iter().any(|word| !is_identifier(word) && *word != ":") {
                return inner;
            }
            (name.to_owned(), inner.unwrap_or(ty))
        } else {
            let is_used =
                |name: &str| name.rsplit("::").next().is_some_and(|own| words.contains(&own));
            let is_alias = |name: &String| node.name.as_ref() != Some(name) && is_used(name);
            (self.listed.iter().find(|(own, name)| *own == ty && is_alias(name))?.1.clone(), ty)
        };
        Some(self.builder.add(Node { name: Some(name), ty: Some(ty), ..Node::new(Tag::Typedef) }))
    }
}

/// The largest alignment that a definition states for itself or a member, if it states one. `None` if one
/// is not a plain number.
fn stated_alignment(definition: &str) -> Option<Option<u64>> {
    let mut largest = None;
    let mut tokens = Tokens::new(definition, 0);
    while let Some(token) = tokens.next() {
        let is_attribute = match token {
            "alignas" | "_Alignas" => tokens.eat(&["("]),
            "__declspec" => tokens.eat(&["(", "align", "("]),
            _ => false,
        };
        if is_attribute {
            let number = tokens.next()?.parse::<u64>().ok().filter(|_| tokens.eat(&[")"]))?;
            largest = largest.max(Some(number));
        }
    }
    Some(largest)
}
