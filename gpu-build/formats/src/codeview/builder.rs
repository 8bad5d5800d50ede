//! A graph that is being filled. Types keep CodeView's indices as their ids.

use std::collections::BTreeMap;

use crate::dwarf::{Graph, Id, Node};

#[derive(Default)]
pub(super) struct Builder {
    pub graph: Graph,
    pub files: BTreeMap<u64, String>,
    added: u64,
}

impl Builder {
    /// Adds a node that has no index.
    pub fn add(&mut self, node: Node) -> Id {
        self.added += 1;
        let id = Id(u64::from(u32::MAX) + self.added);
        self.graph.insert(id, node);
        id
    }

    /// The number by which nodes name a file.
    pub fn file(&mut self, path: &str) -> u64 {
        let known = self.files.iter().find(|(_, known)| *known == path).map(|(number, _)| *number);
        let number = known.unwrap_or(self.files.len() as u64 + 1);
        self.files.entry(number).or_insert_with(|| path.to_owned());
        number
    }
}
