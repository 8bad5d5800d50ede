//! Reads a probe's answers out of the debug info of the compile that had it.
//!
//! For each type `T` that it asks about, a probe instantiates this function:
//! `of<T>::answer(T* value, char (*align)[alignof(T)], <the underlying type of T>)`.

use std::collections::HashMap;

use formats::dwarf::{Graph, Id, Node, Tag};
use formats::symbol;

/// How the symbol of each such function starts.
const SYMBOL_START: &str = "_ZN17__gpu_build_probe2ofI";
/// What its demangled name has before and after the name of `T`.
const NAME_START: &str = "__gpu_build_probe::of<";
const NAME_END: &str = ">::answer";

/// What a probe learnt about a type.
#[derive(Clone)]
pub(crate) struct Answer {
    pub align: Option<u64>,
    /// This is empty if the symbol could not be demangled.
    pub qualified_name: String,
    pub underlying: Option<Id>,
}

/// The answers, by the type that each is about.
pub(crate) fn answers(graph: &Graph) -> HashMap<Id, Answer> {
    let mut answers = HashMap::new();
    for (symbol, function) in &graph.symbols {
        if symbol.starts_with(SYMBOL_START)
            && let Some((ty, answer)) = read_answer(graph, symbol, *function)
        {
            answers.insert(ty, answer);
        }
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
    let function = symbol::name(symbol);
    let name = function.strip_prefix(NAME_START)?.strip_suffix(NAME_END)?;
    Some(name.trim().to_owned())
}
