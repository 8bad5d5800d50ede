//! Reads the kernels and globals out of PTX that has debug info.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use formats::appended::{CHAR_SIGN, INSTANCE_PREFIX};
use formats::cpp::places::Places;
use formats::dwarf::{self, Graph, Id, Node, Tag};
use formats::ptx::{self, Declaration, Entry, Ptx};
use formats::{instance, symbol};
use model::error::{self, Result};
use model::interface::{Global, Parameter, Signature};

use crate::mirror::Mirror;
use crate::probe::Answer;
use crate::{Files, View, builtin, comments, identity, probe, spelling};

/// PTX that has debug info, with that debug info as a graph.
pub struct DebugUnit {
    pub ptx: Ptx,
    pub graph: Graph,
    /// Whether plain `char` was compiled without a sign, if that is known.
    pub is_char_unsigned: Option<bool>,
    /// The symbol of each instance that the script asks for and this target has, by its index.
    instances: HashMap<usize, String>,
    /// The first of those indices for each symbol.
    instance_indices: HashMap<String, usize>,
    template_enums: OnceCell<BTreeSet<String>>,
    /// What is known of its types beyond the graph.
    answers: HashMap<Id, Answer>,
}

impl DebugUnit {
    pub fn new(ptx: Ptx, mut graph: Graph) -> Self {
        let answers = probe::answers(&graph);
        // From CUDA 13, debug info spells a template's arguments as the source first did, with its typedefs.
        // The name in a symbol is the same on every release, and whatever else the source has.
        for (id, answer) in answers.iter().filter(|(_, one)| one.qualified_name.ends_with('>')) {
            graph.change(*id, |node| node.name = symbol::segments(&answer.qualified_name).pop());
        }
        let char_sign = ptx.variables.iter().find(|one| one.declaration.name == CHAR_SIGN);
        let is_char_unsigned = char_sign.map(|array| array.declaration.layout.size > 1);
        if is_char_unsigned == Some(true) {
            graph.make_char_unsigned();
        }
        Self { is_char_unsigned, ..Self::with_answers(ptx, graph, answers) }
    }

    pub fn with_answers(ptx: Ptx, graph: Graph, answers: HashMap<Id, Answer>) -> Self {
        let mut instances = HashMap::new();
        let mut instance_indices = HashMap::new();
        for ptx::Variable { declaration, points_to, .. } in &ptx.variables {
            if let Some(index) = declaration.name.strip_prefix(INSTANCE_PREFIX)
                && let Ok(index) = index.parse()
                && let Some(symbol) = points_to
            {
                instances.insert(index, symbol.clone());
                instance_indices.entry(symbol.clone()).or_insert(index);
            }
        }
        Self {
            ptx,
            graph,
            is_char_unsigned: None,
            instances,
            instance_indices,
            template_enums: OnceCell::new(),
            answers,
        }
    }

    /// `places` turns the files and lines of the compiled text into the source's.
    pub fn parse(text: &[u8], places: &Places, files: Files) -> Result<Self, String> {
        let mut ptx = ptx::parse(text)?;
        for path in ptx.files.values_mut() {
            *path = places.source_file(path).to_owned();
            if let Ok(inside) = Path::new(path).strip_prefix(files.root) {
                *path = inside.to_string_lossy().into_owned();
            }
        }
        let mut graph = dwarf::parse(&ptx.debug_abbrev, &ptx.debug_info)?;
        graph.renumber_lines(|line| places.source_line(line));
        files.mark_foreign(&ptx.files, &mut graph);
        Ok(Self::new(ptx, graph))
    }

    pub fn node(&self, symbol: &str) -> Option<&Node> {
        self.graph.by_symbol(symbol)
    }

    pub fn file(&self, node: &Node) -> Option<&Path> {
        self.ptx.files.get(&node.file?).map(Path::new)
    }

    pub(crate) fn instance_index(&self, symbol: &str) -> Option<usize> {
        self.instance_indices.get(symbol).copied()
    }

    /// The qualified names of the enums of which kernel templates take values.
    pub(crate) fn template_enums(&self) -> &BTreeSet<String> {
        self.template_enums.get_or_init(|| template_enums(&self.ptx.entries))
    }

    /// The variables that a program can read and write, each with its namespaces and name. The
    /// value of a `const` one is folded into the code, so it is left out.
    pub fn variables(&self) -> impl Iterator<Item = (Vec<String>, &Declaration, &Node)> {
        self.ptx.variables.iter().filter_map(|ptx::Variable { declaration, .. }| {
            let path = symbol::variable_path(&declaration.name)?;
            let node = self.node(&declaration.name)?;
            (!self.graph.is_const(node.ty)).then_some((path, declaration, node))
        })
    }

    /// The debug info of a kernel's parameters. It has none if the kernel is not described.
    fn described_parameters(&self, entry: &Entry) -> Vec<&Node> {
        self.node(&entry.symbol).map_or(Vec::new(), |function| parameters(&self.graph, function))
    }
}

/// Finds the enums of which these kernels take values as template arguments.
pub fn template_enums(kernels: &[Entry]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for entry in kernels.iter().filter(|entry| may_have_enum_value(&entry.symbol)) {
        let Some(instance) = instance::read(&entry.symbol) else { continue };
        for item in instance.arguments.into_iter().flat_map(|given| given.items) {
            if let instance::Argument::Integer { ty, .. } = item
                && builtin::integer_by_cpp_name(&ty).is_none()
            {
                names.insert(ty);
            }
        }
    }
    names
}

/// A value is mangled as `L` and its type, which for an enum is a name or a reference to an earlier one.
/// This spares most symbols the demangler.
fn may_have_enum_value(symbol: &str) -> bool {
    symbol
        .split('L')
        .skip(1)
        .any(|rest| matches!(rest.as_bytes(), [b'N' | b'S' | b'Z' | b'1'..=b'9', ..]))
}

pub(crate) fn parameters<'a>(graph: &'a Graph, function: &'a Node) -> Vec<&'a Node> {
    graph.children(function, Tag::FormalParameter).collect()
}

/// Reads the view. `instances` is how many the script asks for.
pub fn read(unit: &DebugUnit, source: &Path, instances: usize, files: Files) -> Result<View> {
    let locate = |node: &Node| files.locate(node, &unit.ptx.files);
    let mut mirror = Mirror::new(&unit.graph, unit.answers.clone(), &locate);
    // A type is defined where it is first used, so every kernel's alignments are noted before that.
    for entry in &unit.ptx.entries {
        let described = unit.described_parameters(entry);
        let (count, real) = (described.len(), entry.parameters.len());
        if count != real {
            let name = symbol::name(&entry.symbol);
            let problem = format!(
                "the debug info of `{name}` has {count} parameters and its code has {real}. Remove \
                 any flag that turns debug info off"
            );
            return Err(error::layout(source, problem));
        }
        let pairs = entry.parameters.iter().zip(described);
        for (aggregate, node) in pairs.filter(|(slot, _)| slot.len.is_some()) {
            mirror.note_alignment(node.ty, aggregate.layout.align);
        }
    }

    let mut view = View { is_char_unsigned: unit.is_char_unsigned, ..View::default() };
    for entry in &unit.ptx.entries {
        let mut signature = signature(unit, entry, &mut mirror);
        signature.location = unit.node(&entry.symbol).and_then(locate);
        view.kernels.push(signature);
    }
    let nodes: Vec<_> = view.kernels.iter().map(|kernel| unit.node(&kernel.symbol)).collect();
    let all_docs = comments::above_each(&nodes, &unit.ptx.files, files);
    for (kernel, docs) in view.kernels.iter_mut().zip(all_docs) {
        kernel.docs = docs;
    }
    view.globals = globals(unit, &mut mirror, files);
    view.enums = unit.template_enums().iter().filter_map(|name| mirror.enum_named(name)).collect();
    view.types = mirror.finish();
    view.instances = (0..instances).map(|index| unit.instances.get(&index).cloned()).collect();
    identity::rekey(&mut view);
    Ok(view)
}

/// The kernel's parameter count must have been checked.
fn signature(unit: &DebugUnit, entry: &Entry, mirror: &mut Mirror) -> Signature {
    let described = unit.described_parameters(entry);
    if !symbol::name(&entry.symbol).contains('<') {
        described.iter().for_each(|node| mirror.note_alias(node.ty));
    }
    let pairs = described.into_iter().zip(&entry.parameters);
    let parameters = pairs.map(|(node, slot)| Parameter {
        name: node.name.clone(),
        spelling: spelling::spell(&unit.graph, node.ty),
        ty: mirror.parameter(node.ty, slot.layout),
    });
    Signature::new(entry.symbol.clone(), parameters.collect())
}

/// The variables that do not come from a system header.
fn globals(unit: &DebugUnit, mirror: &mut Mirror, files: Files) -> Vec<Global> {
    let mut globals = Vec::new();
    for (path, declaration, node) in unit.variables() {
        let Some(file) = unit.file(node) else { continue };
        if files.inputs.system.contains(&files.shorten(file)) {
            continue;
        }
        mirror.note_alias(node.ty);
        globals.push(Global {
            symbol: declaration.name.clone(),
            path,
            spelling: spelling::spell(&unit.graph, node.ty),
            ty: mirror.value(node.ty, declaration.layout),
            location: files.locate(node, &unit.ptx.files),
        });
    }
    globals
}
