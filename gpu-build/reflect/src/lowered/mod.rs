//! Describes a source's kernels and variables from the lowered C of its real compile, in the form that
//! its debug info would have. That spares a second compile.
//!
//! Lowered C has lost some of what debug info says. Wherever that could matter, there is no answer
//! from here, and the debug info is made after all.

mod doubts;
mod records;
mod types;

use std::collections::{BTreeMap, HashMap};

use formats::appended::INSTANCE_PREFIX;
use formats::compact::Places;
use formats::dwarf::{Graph, Id, Node, Tag};
use formats::lowered::{Item, Lowered, Place, is_made_up};
use formats::ptx::{self, Ptx};
use formats::symbol;
use model::types::{Layout, Scalar};

use crate::Files;
use crate::probe::Answer;
use crate::view::DebugUnit;
use doubts::{Doubts, Site};

/// What the front end was given, and what it wrote.
#[derive(Clone, Copy)]
pub struct FrontEnd<'a> {
    pub text: &'a str,
    pub places: &'a Places,
    pub lowered: &'a str,
    /// The host's functions that launch the kernels.
    pub stub: &'a str,
    pub is_char_signed: bool,
}

/// `None` if only debug info can tell. `instances` is how many the script asks for.
pub fn read(front_end: FrontEnd, instances: usize, files: Files) -> Option<DebugUnit> {
    // MSVC has other sizes and layout rules.
    if cfg!(windows) {
        return None;
    }
    let lowered = Lowered::read(front_end.lowered)?;
    let mut builder = Builder {
        front_end,
        files,
        lowered: &lowered,
        doubts: Doubts::new(&lowered, front_end, files)?,
        graph: Graph::default(),
        nodes: 0,
        ptx: Ptx::default(),
        file_numbers: BTreeMap::new(),
        answers: HashMap::new(),
        named: HashMap::new(),
        layouts: HashMap::new(),
        is_lenient: false,
        depth: 0,
    };
    builder.add_all(instances)?;
    let Builder { ptx, graph, answers, .. } = builder;
    Some(DebugUnit::with_answers(ptx, graph, answers))
}

struct Builder<'a> {
    front_end: FrontEnd<'a>,
    files: Files<'a>,
    lowered: &'a Lowered<'a>,
    doubts: Doubts<'a>,
    graph: Graph,
    nodes: u64,
    /// What debug PTX would declare.
    ptx: Ptx,
    file_numbers: BTreeMap<String, u64>,
    answers: HashMap<Id, Answer>,
    /// Typedefs have a name space of their own.
    named: HashMap<(&'a str, bool), Id>,
    /// As C sees them, where an empty struct has no size. A type that is being read has none yet.
    layouts: HashMap<Id, Layout>,
    /// Set for the kernels of the toolkit's own libraries, such as CUB's, which no program names. Their
    /// layouts must be right, but their types need not be named as debug info would name them.
    is_lenient: bool,
    depth: usize,
}

impl<'a> Builder<'a> {
    fn add_all(&mut self, instances: usize) -> Option<()> {
        let asked_for = self.add_instances(instances)?;
        let (of_toolkit, own): (Vec<&Item>, Vec<_>) =
            self.lowered.kernels.iter().partition(|kernel| {
                self.is_in_toolkit(kernel.place) && !asked_for.contains(&kernel.name)
            });
        for kernel in own {
            self.add_kernel(kernel)?;
        }
        for variable in &self.lowered.variables {
            self.add_variable(variable)?;
        }
        self.add_template_enums(0)?;

        // A type is described once, so those that the user's code has come first.
        self.is_lenient = true;
        let first = self.ptx.entries.len();
        for kernel in of_toolkit {
            self.add_kernel(kernel)?;
        }
        self.add_template_enums(first)
    }

    /// Gives their symbols.
    fn add_instances(&mut self, count: usize) -> Option<Vec<&'a str>> {
        let mut symbols = Vec::new();
        for (index, symbol) in self.lowered.symbols_returned_by(INSTANCE_PREFIX) {
            self.lowered.kernels.iter().find(|kernel| kernel.name == symbol)?;
            let declaration = slot(format!("{INSTANCE_PREFIX}{index}"), types::POINTER, false);
            self.ptx.variables.push(ptx::Variable { declaration, points_to: Some(symbol.into()) });
            symbols.push(symbol);
        }
        (symbols.len() == count).then_some(symbols)
    }

    fn add_kernel(&mut self, kernel: &Item<'a>) -> Option<()> {
        let mut function = self.node_at(Tag::Subprogram, kernel.place);
        let mut slots = Vec::new();
        for parameter in kernel.parameters()? {
            let ty = self.convert(&parameter.ty, Site::Parameter)?;
            let name = source_name(parameter.name).map(str::to_owned);
            function.children.push(self.add(Node { name, ty, ..Node::new(Tag::FormalParameter) }));
            slots.push(self.slot_for(parameter.name, ty?)?);
        }
        let id = self.add(function);
        self.graph.symbols.insert(kernel.name.to_owned(), id);
        self.ptx.entries.push(ptx::Entry {
            symbol: kernel.name.to_owned(),
            position: 0,
            parameters: slots,
            bounds: Default::default(),
        });
        Some(())
    }

    /// Only those that may get an accessor are described.
    fn add_variable(&mut self, variable: &Item<'a>) -> Option<()> {
        // These are the symbols of tables for virtual functions, and of functions' own variables.
        let is_hidden = variable.name.starts_with("_ZT") || variable.name.starts_with("_ZZ");
        if is_hidden || self.is_in_toolkit(variable.place) {
            return Some(());
        }
        let declaration = variable.declaration()?;
        if declaration.ty.is_const() || symbol::variable_path(declaration.name).is_none() {
            return Some(());
        }
        let ty = self.convert(&declaration.ty, Site::Variable)?;
        let node = Node { ty, ..self.node_at(Tag::Variable, variable.place) };
        let id = self.add(node);
        self.graph.symbols.insert(declaration.name.to_owned(), id);
        let declaration = self.slot_for(declaration.name, ty?)?;
        self.ptx.variables.push(ptx::Variable { declaration, points_to: None });
        Some(())
    }

    /// The enums of which the kernels from this index on take values as template arguments.
    fn add_template_enums(&mut self, first_kernel: usize) -> Option<()> {
        for name in crate::view::template_enums(&self.ptx.entries[first_kernel..]) {
            let last = name.rsplit("::").next()?;
            let mut candidates = self.lowered.enums.iter().filter(|one| one.name.contains(last));
            let item = candidates.find(|one| symbol::name(one.name) == name)?;
            self.tagged(item.name, Site::Parameter)?;
        }
        Some(())
    }

    fn slot_for(&self, name: &str, ty: Id) -> Option<ptx::Declaration> {
        let Layout { size, align } = *self.layouts.get(&ty)?;
        let (_, node) = self.graph.resolve(Some(ty))?;
        let is_aggregate = matches!(node.tag, Tag::StructureType | Tag::UnionType);
        Some(slot(name.to_owned(), Layout { size: size.max(1), align }, is_aggregate))
    }

    fn add(&mut self, node: Node) -> Id {
        let id = self.next_id();
        self.graph.insert(id, node);
        id
    }

    fn next_id(&mut self) -> Id {
        self.nodes += 1;
        Id(self.nodes)
    }

    fn node_at(&mut self, tag: Tag, place: Place) -> Node {
        let path = self.front_end.places.source_file(&place.file()).to_owned();
        let count = self.file_numbers.len() as u64;
        let number = *self.file_numbers.entry(path.clone()).or_insert(count);
        if self.files.is_foreign(path.as_ref()) {
            self.graph.foreign_files.insert(number);
        }
        self.ptx.files.insert(number, path);
        let line = self.front_end.places.source_line(place.line);
        Node { file: Some(number), line: Some(line), ..Node::new(tag) }
    }

    fn is_in_toolkit(&self, place: Place) -> bool {
        doubts::is_system(place, self.front_end, self.files)
    }
}

fn slot(name: String, layout: Layout, is_aggregate: bool) -> ptx::Declaration {
    ptx::Declaration {
        name,
        type_name: "b8".into(),
        element: Scalar::Uint(1),
        len: is_aggregate.then_some(layout.size),
        layout,
    }
}

/// The front end calls a parameter without a name `__T0`, and an item of the pack `xs` `__1_20_3_xs`.
fn source_name(name: &str) -> Option<&str> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_made_up(name) {
        return None;
    }
    let pieces: Vec<_> = name.strip_prefix("__").unwrap_or_default().splitn(4, '_').collect();
    match pieces[..] {
        [index, line, column, own] if [index, line, column].into_iter().all(is_number) => Some(own),
        _ => Some(name),
    }
}
