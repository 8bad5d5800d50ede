//! Writes a probe's questions: one for each of the user's types that a kernel or a variable leads to.

use std::collections::HashSet;

use formats::dwarf::{Graph, Id, Tag};
use model::digest::Digest;

use super::{Names, Probe};
use crate::builtin;
use crate::records::{MAX_DEPTH, MAX_MEMBERS, is_base, is_definition};
use crate::sort::sort_by;
use crate::view::{self, DebugUnit};

/// The questions that this debug info raises, less those that were refused.
pub fn write(unit: &DebugUnit, names: &Names, refused: &HashSet<String>) -> Probe {
    let mut writer = Writer {
        graph: &unit.graph,
        refused,
        probe: Probe::default(),
        asked: HashSet::new(),
        reached: Vec::new(),
    };
    // Sorting keeps the probe's text independent of the order in which the kernels were compiled.
    let mut symbols = Vec::from_iter(unit.ptx.entries.iter().map(|entry| entry.symbol.as_str()));
    sort_by(&mut symbols, &|a, b| a.cmp(b));
    for symbol in symbols {
        writer.ask_about_parameters(symbol, unit, names);
    }
    for (path, _, variable) in unit.variables() {
        if let Some(id) = writer.unasked(variable.ty) {
            writer.ask(id, &format!("is<decltype(::{})>::type", path.join("::")));
        }
    }
    for name in unit.template_enums() {
        writer.add_question(&format!("::{name}"));
    }
    // Asking about members adds to the list, so the types are visited breadth first.
    let mut next = 0;
    while let Some((id, ty)) = writer.reached.get(next).cloned() {
        writer.ask_about_members(id, &ty, &mut HashSet::new());
        next += 1;
    }
    writer.probe
}

struct Writer<'a> {
    graph: &'a Graph,
    refused: &'a HashSet<String>,
    probe: Probe,
    asked: HashSet<Id>,
    /// Each type that has been asked about, in order, with the C++ that names it.
    reached: Vec<(Id, String)>,
}

impl Writer<'_> {
    /// The user's record or enum behind all pointers and arrays, unless it has been asked about.
    fn unasked(&self, mut ty: Option<Id>) -> Option<Id> {
        for _ in 0..MAX_DEPTH {
            let id = ty?;
            let node = self.graph.get(id)?;
            if node.tag == Tag::SubroutineType || builtin::recognise(self.graph, node).is_some() {
                return None;
            }
            if is_definition(node) {
                return if self.asked.contains(&id) { None } else { Some(id) };
            }
            ty = node.ty;
        }
        None
    }

    /// Asks about the type that the expression `ty` leads to, unless the compiler has refused that
    /// question, and says whether it did.
    fn ask(&mut self, id: Id, ty: &str) -> bool {
        let Some(alias) = self.add_question(ty) else { return false };
        self.asked.insert(id);
        self.reached.push((id, alias));
        true
    }

    /// Gives the alias that the probe has for the type, or `None` if the question was refused.
    fn add_question(&mut self, ty: &str) -> Option<String> {
        let alias = format!("t{:.12}", Digest::of(ty.as_bytes()));
        let code = format!(
            "typedef bare<{ty}>::type {alias}; __device__ auto {alias}_ = &of<known<{alias}>::type>::answer;"
        );
        self.add_line(&code).then_some(alias)
    }

    /// Says whether the line was added, which it is not if the compiler has refused it.
    fn add_line(&mut self, code: &str) -> bool {
        let line = format!("namespace __gpu_build_probe {{ {code} }}");
        let is_new = !self.refused.contains(&line);
        self.probe.lines.extend(is_new.then_some(line));
        is_new
    }

    fn ask_about_parameters(&mut self, symbol: &str, unit: &DebugUnit, names: &Names) {
        let Some(function) = unit.node(symbol) else { return };
        for (index, parameter) in view::parameters(self.graph, function).iter().enumerate() {
            let Some(id) = self.unasked(parameter.ty) else { continue };
            if !self.ask_through_kernel(id, index, &names.likely(symbol, unit)) {
                self.ask_through_kernel(id, index, &names.in_namespaces(symbol));
            }
        }
    }

    /// Asks about a parameter through the first of its kernel's names that has not been refused,
    /// and says whether there was one.
    fn ask_through_kernel(&mut self, id: Id, index: usize, kernel_names: &[String]) -> bool {
        kernel_names.iter().any(|name| {
            self.ask(
                id,
                &format!("arg<{index}, decltype(__gpu_build_probe::pointer({name}))>::type"),
            )
        })
    }

    /// `owner` names the record. `seen` holds the bases and anonymous members that have been visited under it.
    fn ask_about_members(&mut self, id: Id, owner: &str, seen: &mut HashSet<Id>) {
        let graph = self.graph;
        let Some(record) = graph.get(id) else { return };
        if seen.len() >= MAX_MEMBERS || !seen.insert(id) {
            return;
        }
        for member in graph.children(record, Tag::Member) {
            if let Some(name) = &member.name
                && !is_base(member)
            {
                if let Some(ty) = self.unasked(member.ty) {
                    self.ask_about_member(ty, owner, name);
                }
            } else if let Some(inner) = member.ty {
                // The members of a base or an anonymous union are reached as the record's own.
                self.ask_about_members(inner, owner, seen);
            }
        }
    }

    /// C++ does not check access in an explicit instantiation, so that reaches a private member too. Its
    /// type cannot have an alias, and the questions about its own members repeat the expression.
    fn ask_about_member(&mut self, id: Id, owner: &str, name: &str) {
        let ty = format!("bare<decltype(ref<{owner}>().{name})>::type");
        let number = Digest::of(ty.as_bytes()).0 as u64;
        if self.add_line(&format!("template struct member<{number}ull, known<{ty}>::type>;")) {
            self.asked.insert(id);
            self.reached.push((id, ty));
        }
    }
}
