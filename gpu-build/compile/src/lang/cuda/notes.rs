//! What comes with the PTX of a compile.

use std::path::PathBuf;

use formats::compact::LineMap;
use model::codec;
use services::env::Env;

use crate::backend::messages::Said;

pub(super) struct Notes {
    pub said: Said,
    /// The folder that the compiler ran in, which may be another checkout's. Debug info's paths start there.
    pub root: PathBuf,
    /// Gives the source's lines for those in debug info.
    pub lines: LineMap,
    pub split: Split,
}

/// What became of compiling the source in parts.
#[derive(Clone, Copy)]
pub(super) enum Split {
    NotTried,
    Into(usize),
    Unsafe,
}

codec!(struct Notes { said, root, lines, split });
codec!(
    enum Split {
        NotTried,
        Into(parts),
        Unsafe,
    }
);

impl Notes {
    pub fn new(said: Said, env: &Env) -> Self {
        let root = env.root.to_string_lossy().into_owned().into();
        Self { said, root, lines: LineMap::default(), split: Split::NotTried }
    }
}
