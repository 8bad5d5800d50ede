//! Reads a probe's answers out of the debug info of the compile that had it.
//!
//! For each type `T` that it asks about, a probe instantiates this function:
//! `of<T>::answer(T* value, char (*align)[alignof(T)], <the underlying type of T>)`.

use std::collections::HashMap;

use formats::dwarf::{Graph, Id, Node, Tag};
use formats::symbol;

use crate::records::is_definition;

/// How the symbol of each such function starts.
const SYMBOL_START: &str = "_ZN17__gpu_build_probe2ofI";
/// What its demangled name has before and after the name of `T`.
const NAME_START: &str = "__gpu_build_probe::of<";
const NAME_END: &str = ">::answer";

/// What a probe learnt about a type.
#[derive(Clone)]
pub struct Answer {
    pub align: Option<u64>,
    /// This is empty if the symbol could not be demangled.
    pub qualified_name: String,
    pub underlying: Option<Id>,
}

/// The answers, by the type that each is about.
pub(crate) fn answers(graph: &Graph) -> HashMap<Id, Answer> {
    let functions = graph.symbols.iter().filter(|(symbol, _)| symbol.starts_with(SYMBOL_START));
    let answers = functions.filter_map(|(symbol, function)| read_answer(graph, symbol, *function));
    with_twins(graph, answers.collect())
}

/// nvcc often describes a member's type a second time, and the probe is answered for that description.
/// This gives the answer to the first too.
fn with_twins(graph: &Graph, mut answers: HashMap<Id, Answer>) -> HashMap<Id, Answer> {
    let key = |node: &Node| (node.name.clone(), node.file, node.line, node.size);
    let differences = |a: &Node, b: &Node| -> usize {
        let members = graph.children(a, Tag::Member).zip(graph.children(b, Tag::Member));
        members.map(|(a, b)| usize::from(a.name != b.name) + usize::from(a.ty != b.ty)).sum()
    };
    let mut answered = HashMap::<_, Vec<_>>::new();
    for (id, node) in graph.nodes().filter(|(id, _)| answers.contains_key(id)) {
        answered.entry(key(node)).or_default().push((id, node));
    }
    for (id, node) in graph.nodes().filter(|(_, node)| is_definition(node)) {
        // Two instances of a template can have one name, since that is spelled with typedefs.
        let twin =
            answered.get(&key(node)).into_iter().flatten().min_by_key(|(other_id, other)| {
                (*other_id != id, differences(other, node), *other_id)
            });
        answers.extend(twin.map(|(twin, _)| (id, answers[twin].clone())));
    }
    answers
}

fn read_answer(graph: &Graph, symbol: &str, function: Id) -> Option<(Id, Answer)> {
    let parameters = crate::view::parameters(graph, graph.get(function)?);
    let [value, align, underlying] = parameters[..] else { return None };
    let (ty, _) = pointee(graph, value)?;
    let (_, align_array) = pointee(graph, align)?;
    let length = graph.children(align_array, Tag::SubrangeType).next()?.value?;
    let answer = Answer {
        align: Some(length.try_into().ok()?),
        qualified_name: type_name(symbol).unwrap_or_default(),
        underlying: underlying.ty,
    };
    Some((ty, answer))
}

fn pointee<'a>(graph: &'a Graph, parameter: &Node) -> Option<(Id, &'a Node)> {
    let pointer = graph.get(parameter.ty?)?;
    graph.resolve(pointer.ty)
}

fn type_name(symbol: &str) -> Option<String> {
    let name = symbol::type_name(symbol, NAME_START);
    let is_cut_short = name.ends_with("…>");
    Some(if is_cut_short { &name } else { name.strip_suffix(NAME_END)? }.trim().to_owned())
}
