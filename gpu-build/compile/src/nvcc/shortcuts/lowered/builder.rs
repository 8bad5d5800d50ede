//! Holds the graph of types while it is built from lowered C.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use formats::cpp::places::Places;
use formats::dwarf::{Graph, Id, Node, Tag};
use formats::ptx::Ptx;
use model::types::Layout;
use reflect::Files;
use reflect::probe::Answer;

use super::integers::Integers;
use super::syntax::{Lowered, Place};

/// What the front end was given, and what it wrote.
#[derive(Clone, Copy)]
pub struct FrontEndRun<'a> {
    pub text: &'a str,
    pub places: &'a Places,
    pub lowered: &'a str,
    /// The host's functions that launch the kernels.
    pub stub: &'a str,
    pub is_char_signed: bool,
}

/// The error says what only debug info can describe.
pub(super) type Described<T> = Result<T, String>;

pub(super) struct Builder<'a> {
    pub run: FrontEndRun<'a>,
    files: Files<'a>,
    pub lowered: &'a Lowered<'a>,
    pub integers: Integers<'a>,
    pub graph: Graph,
    nodes: u64,
    /// What debug PTX would declare.
    pub ptx: Ptx,
    file_numbers: BTreeMap<String, u64>,
    pub answers: HashMap<Id, Answer>,
    /// The types so far. Typedefs have a name space of their own.
    pub named: BTreeMap<(&'a str, bool), Id>,
    /// Layouts as C sees them, where an empty struct has no size. A type that is being read has none yet.
    pub layouts: HashMap<Id, Layout>,
    /// Set for the kernels of the toolkit's own libraries, such as CUB's, which no program names. Their
    /// layouts must be right, but an enum may be taken for an integer.
    pub is_lenient: bool,
    /// Each parameter that is a reference, as its kernel's symbol and its index.
    pub references: Vec<(&'a str, usize)>,
    pub depth: usize,
}

impl<'a> Builder<'a> {
    pub fn new(run: FrontEndRun<'a>, lowered: &'a Lowered<'a>, files: Files<'a>) -> Self {
        Self {
            run,
            files,
            lowered,
            integers: Integers::new(run.text, &lowered.enums),
            graph: Graph::default(),
            nodes: 0,
            ptx: Ptx::default(),
            file_numbers: BTreeMap::new(),
            answers: HashMap::new(),
            named: BTreeMap::new(),
            layouts: HashMap::new(),
            is_lenient: false,
            references: Vec::new(),
            depth: 0,
        }
    }

    pub fn add(&mut self, node: Node) -> Id {
        let id = self.next_id();
        self.graph.insert(id, node);
        id
    }

    pub fn next_id(&mut self) -> Id {
        self.nodes += 1;
        Id(self.nodes)
    }

    pub fn node_at(&mut self, tag: Tag, place: Place) -> Node {
        let path = self.run.places.source_file(&place.file.path()).to_owned();
        let count = self.file_numbers.len() as u64;
        let number = *self.file_numbers.entry(path.clone()).or_insert(count);
        if self.files.is_foreign(path.as_ref()) {
            self.graph.foreign_files.insert(number);
        }
        self.ptx.files.insert(number, path);
        let line = self.run.places.source_line(place.line);
        Node { file: Some(number), line: Some(line), ..Node::new(tag) }
    }

    /// Whether the place is in a header of the toolkit or the system.
    pub fn is_in_toolkit(&self, place: Place) -> bool {
        let file = place.file.path();
        self.files.inputs.system.contains(Path::new(self.run.places.source_file(&file)))
    }
}

/// Makes the error for an item in a form that is not known here.
pub(super) fn unknown(symbol: &str) -> String {
    format!("lowered C does not describe `{:.60}`", formats::symbol::own_name(symbol))
}
