//! Names for a module's files that are the same on every machine.

use std::path::{Component, Path, PathBuf};

use crate::plan::Request;
use crate::session::Session;

/// The folders that paths are given from, each with what stands for it.
pub(super) struct Places<'a> {
    anchors: Vec<(String, PathBuf)>,
    session: &'a Session,
}

impl<'a> Places<'a> {
    pub fn new(request: &Request, session: &'a Session) -> Self {
        let env = &session.env;
        // Outside Cargo it may be the crate's own folder, which has its own name.
        let out_dir = if env.root.starts_with(session.outer_out_dir()) {
            &session.out_dir
        } else {
            session.outer_out_dir()
        }
        .to_owned();
        let sources =
            request.sources.iter().map(|source| source.path.parent().unwrap_or(Path::new("")));
        let sources =
            sources.enumerate().map(|(index, folder)| (format!("$source{index}"), folder));
        let includes = request
            .options
            .includes
            .iter()
            .enumerate()
            .map(|(index, folder)| (format!("$include{index}"), &**folder));
        let outside = includes.chain(sources).map(|(name, folder)| (name, env.root.join(folder)));
        let anchors = [("$OUT_DIR".into(), out_dir), (".".into(), env.root.clone())]
            .into_iter()
            .chain(outside);
        Self { anchors: anchors.collect(), session }
    }

    /// Such as `./kernels/a.cu` or `$include0/cute/layout.hpp`. `None` if it is below no anchor.
    pub fn name(&self, path: &Path) -> Option<String> {
        let path = self.session.env.root.join(path);
        self.anchors.iter().find_map(|(anchor, folder)| {
            let parts = path
                .strip_prefix(folder)
                .ok()?
                .components()
                .filter(|part| *part != Component::CurDir);
            Some(parts.fold(anchor.clone(), |name, part| {
                format!("{name}/{}", part.as_os_str().to_string_lossy())
            }))
        })
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let (anchor, below) = name.split_once('/').unwrap_or((name, ""));
        let (_, folder) = self.anchors.iter().find(|(known, _)| known == anchor)?;
        Some(self.session.env.shorten(&folder.join(below)))
    }

    /// A setting's text, with names in place of the output folder and the crate's.
    pub fn in_text(&self, text: &str) -> String {
        let own = self.anchors[..2].iter().filter(|(_, folder)| folder.parent().is_some());
        own.fold(text.to_owned(), |text, (name, folder)| {
            text.replace(&*folder.to_string_lossy(), name)
        })
    }
}
