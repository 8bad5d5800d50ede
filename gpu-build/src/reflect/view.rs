//! Reads the kernels and globals out of PTX that has debug info.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::mirror::Mirror;
use super::{View, builtin, comments, identity, probe, spelling};
use crate::cache::{Entry, Inputs};
use crate::compile::Notes;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::formats::dwarf::{self, Graph, Node};
use crate::formats::ptx::{self, Declaration, Ptx};
use crate::formats::symbol::{self, INSTANCE_PREFIX};
use crate::interface::{Global, Location, Parameter, Signature};

pub(super) struct DebugUnit {
    pub ptx: Ptx,
    pub graph: Graph,
}

impl DebugUnit {
    pub fn parse(compiled: &Entry<Notes>, inputs: &Inputs, env: &Env) -> Result<Self, String> {
        let Notes { root, lines, .. } = &compiled.facts;
        let mut ptx = ptx::parse(&compiled.blob)?;
        for path in ptx.files.values_mut() {
            if let Ok(inside) = Path::new(path).strip_prefix(root) {
                *path = inside.to_string_lossy().into_owned();
            }
        }
        let mut graph = dwarf::parse(&ptx.debug_abbrev, &ptx.debug_info)?;
        graph.renumber_lines(|line| lines.source_line(line));
        for (number, path) in &ptx.files {
            let path = Path::new(path);
            if inputs.own.contains(&env.shorten(path)) || !builtin::is_header(path) {
                graph.foreign_files.insert(*number);
            }
        }
        Ok(Self { ptx, graph })
    }

    pub fn node(&self, symbol: &str) -> Option<&Node> {
        self.graph.get(*self.graph.symbols.get(symbol)?)
    }

    pub fn file(&self, node: &Node) -> Option<&Path> {
        self.ptx.files.get(&node.file?).map(Path::new)
    }

    /// The symbol whose address a variable holds.
    pub fn pointer(&self, variable: &str) -> Option<&str> {
        self.ptx.variables.iter().find(|v| v.declaration.name == variable)?.points_to.as_deref()
    }

    /// The variables that a program can read and write. The value of a `const` one is folded into
    /// the code, so it is left out.
    pub fn variables(&self) -> impl Iterator<Item = (Vec<String>, &Declaration, &Node)> {
        self.ptx.variables.iter().filter_map(|ptx::Variable { declaration, .. }| {
            let (path, node) =
                (symbol::variable_path(&declaration.name)?, self.node(&declaration.name)?);
            (!self.graph.is_const(node.ty)).then_some((path, declaration, node))
        })
    }
}

/// For documentation, which must not depend on the machine: a path inside the crate, or the name
/// of a file outside it or among its build output.
pub(crate) fn shown_path(short: &Path) -> String {
    let parts: Vec<_> = short.iter().map(|part| part.to_string_lossy()).collect();
    let is_generated = parts.iter().any(|part| part.ends_with(".sources"))
        || parts.windows(3).any(|parts| parts[0] == "build" && parts[2] == "out");
    let shown = if short.is_relative() && !is_generated {
        short.as_os_str()
    } else {
        short.file_name().unwrap_or_default()
    };
    shown.to_string_lossy().replace('\\', "/")
}

/// `instances` is how many the module has.
pub(super) fn read(
    unit: &DebugUnit,
    source: &Path,
    instances: usize,
    inputs: &Inputs,
    env: &Env,
) -> Result<View> {
    let graph = &unit.graph;
    let file = |node: &Node| unit.file(node).map(|path| env.shorten(path));
    let locate = |node: &Node| {
        Some(Location { file: shown_path(&file(node)?), line: node.line?.try_into().ok()? })
    };
    let mut mirror = Mirror::new(graph, probe::answers(graph), &locate);
    let mut functions = Vec::new();
    for entry in &unit.ptx.entries {
        let function = unit.node(&entry.symbol);
        let parameters: Vec<_> = function
            .iter()
            .flat_map(|node| graph.children(node, gimli::DW_TAG_formal_parameter))
            .collect();
        if parameters.len() != entry.parameters.len() {
            let (name, described, real) =
                (symbol::name(&entry.symbol), parameters.len(), entry.parameters.len());
            let problem = format!(
                "the debug info of `{name}` has {described} parameters and its code has {real}. Remove any flag that turns debug info off"
            );
            return Err(Error::Layout { path: source.to_owned(), problem });
        }
        for (parameter, slot) in parameters.iter().zip(&entry.parameters) {
            if slot.len.is_some() {
                mirror.note_alignment(parameter.ty, slot.layout.align);
            }
        }
        functions.push((entry, function, parameters));
    }

    let texts: HashMap<PathBuf, String> =
        (unit.ptx.files.values().map(|path| env.shorten(path.as_ref())))
            .filter(|path| inputs.own.contains(path))
            .filter_map(|path| {
                Some((path.clone(), crate::formats::text(&std::fs::read(path).ok()?)))
            })
            .collect();
    let lines: HashMap<_, Vec<_>> =
        texts.iter().map(|(path, text)| (path, text.lines().collect())).collect();
    let mut view = View::default();
    for (entry, function, parameters) in functions {
        let parameters =
            parameters.iter().zip(&entry.parameters).map(|(parameter, slot)| Parameter {
                name: parameter.name.clone(),
                spelling: spelling::spell(graph, parameter.ty),
                ty: mirror.parameter(parameter.ty, slot.layout),
            });
        let docs = function
            .and_then(|node| Some(comments::above(lines.get(&file(node)?)?, node.line? as usize)));
        let (symbol, location) = (entry.symbol.clone(), function.and_then(locate));
        let signature = Signature::new(symbol, parameters.collect());
        view.kernels.push(Signature { location, docs: docs.unwrap_or_default(), ..signature });
    }
    for (path, declaration, node) in unit.variables() {
        if file(node).is_some_and(|path| !inputs.system.contains(&path)) {
            let (spelling, ty) =
                (spelling::spell(graph, node.ty), mirror.value(node.ty, declaration.layout));
            view.globals.push(Global {
                symbol: declaration.name.clone(),
                path,
                spelling,
                ty,
                location: locate(node),
            });
        }
    }
    view.types = mirror.finish();
    view.instances = (0..instances)
        .map(|index| unit.pointer(&format!("{INSTANCE_PREFIX}{index}")).map(str::to_owned))
        .collect();
    identity::rekey(&mut view);
    Ok(view)
}
