//! The declarations of a library's `extern "C"` functions, from the host compiler's debug info.

mod by_value;
mod prototype;

use std::collections::HashMap;

use formats::cpp::places::Places;
use formats::dwarf::{Graph, Id, Node, Tag};
use formats::host_object::{HostObject, is_for_c};
use model::library::{Declarations, Function};
use model::text::list;
use model::types::{Shape, TypeKey};

use crate::mirror::Mirror;
use crate::probe::Answer;
use crate::records::{is_definition, scoped_name};
use crate::sort::sort_by;
use crate::{Files, comments, identity, spelling};

/// nvcc gives each `__device__` function a host body that only exits, with a variable of this name.
const IN_DEVICE_FUNCTIONS: &str = "___";

/// The object's functions must not include nvcc's stubs for the kernels.
/// `places` turns the files and lines of the compiled text into the source's.
pub fn read(object: HostObject, places: &Places, files: Files) -> Declarations {
    let HostObject { functions: mut symbols, mut graph, files: mut paths } = object;
    graph.renumber_lines(|line| places.source_line(line));
    paths.values_mut().for_each(|path| *path = places.source_file(path).to_owned());
    files.mark_foreign(&paths, &mut graph);
    let locate = |node: &Node| files.locate(node, &paths);
    let mut mirror = Mirror::for_host(&graph, answers(&graph), &locate);
    let mut declarations = Declarations::default();
    let mut nodes = Vec::new();
    sort_by(&mut symbols, &|a, b| a.cmp(b));
    for name in symbols {
        let node = graph.by_symbol(&name);
        let is_c = is_for_c(&name);
        let Some(node) = node.filter(|node| is_c && !is_device_function(&graph, node)) else {
            continue;
        };
        match prototype::read(&graph, node, &mut mirror) {
            Ok(prototype) => {
                let spelling = spelling(&graph, &name, node);
                let location = locate(node);
                let docs = Vec::new();
                declarations.functions.push(Function { name, location, docs, spelling, prototype });
                nodes.push(Some(node));
            }
            Err(reason) => declarations.omissions.push((name, reason)),
        }
    }

    let all_docs = comments::above_each(&nodes, &paths, files);
    for (function, docs) in declarations.functions.iter_mut().zip(all_docs) {
        function.docs = docs;
    }
    let Declarations { functions, types, .. } = &mut declarations;
    *types = mirror.finish();
    identity::rekey_types(types, &mut |visit| for_each_key(functions, visit));
    declarations
}

/// The declarations of a library, from those of its sources.
pub fn join(of_sources: Vec<Declarations>) -> Declarations {
    let mut all = Declarations::default();
    for mut one in of_sources {
        all.functions.append(&mut one.functions);
        all.omissions.append(&mut one.omissions);
        identity::add_missing(&one.types, &mut all.types);
        all.failure = all.failure.or(one.failure);
    }
    // Several sources may define a weak function, and the linker takes the first.
    sort_by(&mut all.functions, &|a, b| a.name.cmp(&b.name));
    all.functions.dedup_by(|later, first| later.name == first.name);
    complete_types(&mut all);
    all
}

/// A struct that one source defines and another only declares is one type.
fn complete_types(declarations: &mut Declarations) {
    let Declarations { functions, types, .. } = declarations;
    let mut complete = HashMap::new();
    for (key, definition) in types.iter().filter(|(_, one)| one.shape != Shape::Incomplete) {
        complete.insert(definition.cpp_name().to_owned(), *key);
    }
    for_each_key(functions, &mut |key| {
        let definition = &types[key];
        if definition.shape == Shape::Incomplete {
            *key = *complete.get(definition.cpp_name()).unwrap_or(key);
        }
    });
    identity::rekey_types(types, &mut |visit| for_each_key(functions, visit));
}

fn for_each_key(functions: &mut [Function], visit: &mut dyn FnMut(&mut TypeKey)) {
    for function in functions {
        function.prototype.for_each_type(&mut |ty| ty.key_mut().into_iter().for_each(&mut *visit));
    }
}

fn is_device_function(graph: &Graph, function: &Node) -> bool {
    let mut variables = graph.children(function, Tag::Variable);
    variables.any(|variable| variable.name.as_deref() == Some(IN_DEVICE_FUNCTIONS))
}

/// Host compilers state the scope of each type, so no probe is needed for its qualified name.
fn answers(graph: &Graph) -> HashMap<Id, Answer> {
    let answer =
        |node| Answer { align: None, qualified_name: scoped_name(graph, node), underlying: None };
    let definitions = graph.nodes().filter(|(_, node)| is_definition(node));
    definitions.map(|(id, node)| (id, answer(node))).collect()
}

fn spelling(graph: &Graph, name: &str, function: &Node) -> String {
    let mut parameters = Vec::new();
    for parameter in graph.children(function, Tag::FormalParameter) {
        let ty = spelling::spell(graph, parameter.ty);
        let text = format!("{ty} {}", parameter.name.as_deref().unwrap_or_default());
        parameters.push(text.trim_end().to_owned());
    }
    parameters.extend(graph.children(function, Tag::UnspecifiedParameters).map(|_| "...".into()));
    format!("{} {name}({})", spelling::spell(graph, function.ty), list(parameters))
}
