//! Asks the compiler what its debug info leaves out: a type's alignment and qualified name, an
//! enum's underlying type, and the members of a struct that is only pointed to.
//!
//! A probe is C++ appended to the source. It reaches each type from a kernel's signature, so no
//! type is ever spelt, and instantiates a function whose debug info then holds the answers.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet, VecDeque};

use super::builtin;
use super::view::DebugUnit;
use crate::cache::Digest;
use crate::compile::{PROBE_FILE, kernel_pointer};
use crate::formats::declarations::functions_in_namespaces;
use crate::formats::dwarf::{Graph, Id, Node};
use crate::formats::symbol::{self, INSTANCE_PREFIX};

/// `bare` strips pointers, arrays and qualifiers; `known` puts `char` in place of what has no size.
const PRELUDE: &str = "namespace __gpu_build_probe { \
    template <class T> struct is { typedef T type; }; \
    template <class T> __host__ __device__ T& ref(); \
    template <class... A> __host__ __device__ void (*pointer(void (*)(A...)))(A...); \
    template <int I, class F> struct arg; \
    template <class T, class... A> struct arg<0, void (*)(T, A...)> : is<T> {}; \
    template <int I, class T, class... A> struct arg<I, void (*)(T, A...)> : arg<I - 1, void (*)(A...)> {}; \
    template <class T> __host__ __device__ T* unqualified(const volatile T*); \
    __host__ __device__ void* unqualified(...); \
    template <class T> struct bare; \
    template <class T> struct peel : is<T> {}; \
    template <class T> struct peel<T*> : bare<T> {}; \
    template <class T> struct peel<T* __restrict__> : bare<T> {}; \
    template <class T> struct peel<T[]> : bare<T> {}; \
    template <class T, decltype(sizeof 0) N> struct peel<T[N]> : bare<T> {}; \
    template <class P> struct pointee; template <class T> struct pointee<T*> : peel<T> {}; \
    template <class T> struct bare : pointee<decltype(__gpu_build_probe::unqualified((T*)0))> {}; \
    template <class T> struct bare<T&> : bare<T> {}; \
    template <class T> struct bare<T&&> : bare<T> {}; \
    template <class T, class = void> struct known : is<char> {}; \
    template <class T> struct known<T, decltype(void(sizeof(T[1])))> : is<T> {}; \
    template <class T, bool = __is_enum(T)> struct under : is<char> {}; \
    template <class T> struct under<T, true> : is<__underlying_type(T)> {}; \
    template <class T> struct of { static __device__ void answer(T* value, char (*align)[alignof(T)], typename under<T>::type) { ++value; } }; }";

const ANSWER: (&str, &str) = ("__gpu_build_probe::of<", ">::answer");

/// One question on each line, so that a line which the compiler refuses can be dropped.
#[derive(Clone, Debug, Default)]
pub(super) struct Probe {
    lines: Vec<String>,
}

/// What a probe learnt about a type.
pub(super) struct Answer {
    pub align: u64,
    pub qualified_name: String,
    pub underlying: Option<Id>,
}

impl Probe {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn text(&self) -> String {
        if self.is_empty() {
            String::new()
        } else {
            format!("{PRELUDE}\n{}\n", self.lines.join("\n"))
        }
    }

    pub fn asks_nothing_beyond(&self, other: &Self) -> bool {
        let asked: HashSet<_> = other.lines.iter().collect();
        self.lines.iter().all(|line| asked.contains(line))
    }

    /// The lines that errors point at, as `file(12)` or as `at line 12 of file`.
    pub fn lines_blamed_in(&self, output: &str) -> Vec<String> {
        let pieces: Vec<_> = output.split(PROBE_FILE).collect();
        let numbers = pieces.windows(2).filter_map(|around| {
            let after = around[1].strip_prefix('(').and_then(|rest| rest.split(')').next());
            after
                .or_else(|| around[0].strip_suffix(" of ")?.rsplit(' ').next())?
                .parse::<usize>()
                .ok()
        });
        numbers.filter_map(|number| self.lines.get(number.checked_sub(2)?).cloned()).collect()
    }
}

/// The questions that this debug info raises, less those that were refused.
pub(super) fn write(unit: &DebugUnit, names: &Names, refused: &HashSet<String>) -> Probe {
    let mut writer = Writer {
        graph: &unit.graph,
        refused,
        probe: Probe::default(),
        asked: HashSet::new(),
        queue: VecDeque::new(),
    };
    let mut entries: Vec<_> = unit.ptx.entries.iter().collect();
    entries.sort_by_key(|entry| &entry.symbol);
    for entry in entries {
        let Some(function) = unit.node(&entry.symbol) else { continue };
        for (index, parameter) in
            unit.graph.children(function, gimli::DW_TAG_formal_parameter).enumerate()
        {
            let Some(id) = writer.unasked(parameter.ty) else { continue };
            let ways = names.of_kernel(&entry.symbol, unit);
            writer.ask(
                id,
                ways.map(|name| {
                    (
                        String::new(),
                        format!("arg<{index}, decltype(__gpu_build_probe::pointer({name}))>::type"),
                    )
                }),
            );
        }
    }
    for (path, _, variable) in unit.variables() {
        if let Some(id) = writer.unasked(variable.ty) {
            writer.ask(id, [(String::new(), format!("is<decltype(::{})>::type", path.join("::")))]);
        }
    }
    while let Some((id, alias)) = writer.queue.pop_front() {
        writer.ask_members(id, &alias, &mut HashSet::new());
    }
    writer.probe
}

/// What is needed to name a source's kernels in C++.
pub(super) struct Names<'a> {
    /// The text that the compiler parses.
    text: &'a str,
    /// An expression for the address of each `instantiate`.
    instances: Vec<String>,
    in_namespaces: OnceCell<Vec<(String, &'a str)>>,
}

impl<'a> Names<'a> {
    pub fn new(text: &'a str, instances: Vec<String>) -> Self {
        Self { text, instances, in_namespaces: OnceCell::new() }
    }

    /// Expressions that may name the kernel, the likeliest first. The compiler refuses the wrong ones.
    fn of_kernel(&self, symbol: &str, unit: &DebugUnit) -> impl Iterator<Item = String> {
        let is_instance = |(index, _): &(usize, _)| {
            unit.pointer(&format!("{INSTANCE_PREFIX}{index}")) == Some(symbol)
        };
        let instance = self.instances.iter().enumerate().find(is_instance);
        let mut names = Vec::from_iter(instance.map(|(_, pointer)| pointer.clone()));
        names.push(format!("::{}", symbol::name(symbol)));
        let signature = symbol::signature(symbol);
        names.extend(signature.iter().map(|signature| kernel_pointer(&format!("::{signature}"))));
        // The namespace of an `extern "C"` kernel is recorded nowhere. It is looked for only if needed.
        let in_namespaces = signature.is_none().then_some(()).into_iter().flat_map(move |()| {
            let all = self.in_namespaces.get_or_init(|| functions_in_namespaces(self.text));
            let own = all.iter().filter(move |(_, name)| *name == symbol);
            own.map(|(scope, name)| format!("::{scope}::{name}"))
        });
        names.into_iter().chain(in_namespaces)
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    refused: &'a HashSet<String>,
    probe: Probe,
    asked: HashSet<Id>,
    /// Records whose members are still to be asked about, each with its alias in the probe.
    queue: VecDeque<(Id, String)>,
}

impl Writer<'_> {
    /// The user's record or enum behind all pointers and arrays, unless it has been asked about.
    fn unasked(&self, mut ty: Option<Id>) -> Option<Id> {
        for _ in 0..super::mirror::MAX_DEPTH {
            let node = self.graph.get(ty?)?;
            match node.tag {
                _ if builtin::recognise(self.graph, node).is_some() => return None,
                _ if super::mirror::is_definition(node) => {
                    return ty.filter(|id| !self.asked.contains(id));
                }
                gimli::DW_TAG_subroutine_type => return None,
                _ => ty = node.ty,
            }
        }
        None
    }

    /// Each way to reach the type is some declarations, and a type expression that uses them.
    /// The first way that has not been refused is taken.
    fn ask(&mut self, id: Id, ways: impl IntoIterator<Item = (String, String)>) {
        let lines = ways.into_iter().map(|(declarations, ty)| {
            let alias = format!("t{:.12}", Digest::of(format!("{declarations}{ty}").as_bytes()));
            let line = format!(
                "namespace __gpu_build_probe {{ {declarations} typedef bare<{ty}>::type {alias}; \
                 __device__ auto {alias}_ = &of<known<{alias}>::type>::answer; }}"
            );
            (alias, line)
        });
        if let Some((alias, line)) =
            lines.into_iter().find(|(_, line)| !self.refused.contains(line))
        {
            self.asked.insert(id);
            self.probe.lines.push(line);
            self.queue.push_back((id, alias));
        }
    }

    /// A member that is private or ambiguous gives `void`, and its type is inferred instead.
    fn ask_members(&mut self, record: Id, alias: &str, seen: &mut HashSet<Id>) {
        let graph = self.graph;
        let Some(record) = graph
            .get(record)
            .filter(|_| seen.len() < super::mirror::MAX_MEMBERS && seen.insert(record))
        else {
            return;
        };
        for member in graph.children(record, gimli::DW_TAG_member) {
            match member.name.as_deref().filter(|_| !super::mirror::is_base(member)) {
                Some(name) => {
                    let Some(id) = self.unasked(member.ty) else { continue };
                    let finder = format!("{alias}_{}", Digest::of(name.as_bytes()).0 as u32);
                    let declarations = format!(
                        "template <class T> __host__ __device__ is<decltype(ref<T>().{name})> {finder}(int); \
                         template <class T> __host__ __device__ is<void> {finder}(...);"
                    );
                    self.ask(id, [(declarations, format!("decltype({finder}<{alias}>(0))::type"))]);
                }
                // The members of a base or an anonymous union are reached as the record's own.
                None => {
                    member.ty.into_iter().for_each(|inner| self.ask_members(inner, alias, seen))
                }
            }
        }
    }
}

/// The answers in the debug info of a compile with a probe, by the type that each is about.
pub(super) fn answers(graph: &Graph) -> HashMap<Id, Answer> {
    let functions =
        graph.symbols.iter().filter(|(symbol, _)| symbol.starts_with("_ZN17__gpu_build_probe2ofI"));
    let answers = functions.filter_map(|(symbol, id)| {
        let parameters: Vec<_> =
            graph.children(graph.get(*id)?, gimli::DW_TAG_formal_parameter).collect();
        let [value, align, underlying] = parameters[..] else { return None };
        let pointee = |parameter: &Node| graph.resolve(graph.get(parameter.ty?)?.ty);
        let length = graph.children(pointee(align)?.1, gimli::DW_TAG_subrange_type).next()?.value?;
        let name = symbol::name(symbol);
        let qualified_name = name
            .strip_prefix(ANSWER.0)
            .and_then(|rest| rest.strip_suffix(ANSWER.1))
            .unwrap_or_default()
            .trim()
            .to_owned();
        Some((
            pointee(value)?.0,
            Answer { align: length.try_into().ok()?, qualified_name, underlying: underlying.ty },
        ))
    });
    answers.collect()
}
