//! What comes with the PTX of a compile.

use std::path::PathBuf;

use formats::compact::Places;
use model::codec;
use services::env::Env;

use crate::backend::messages::Said;
use crate::route::device::Split;

pub(super) struct Notes {
    pub said: Said,
    /// The folder that the compiler ran in, which may be another checkout's. Debug info's paths start there.
    pub root: PathBuf,
    /// Gives the source's files and lines for those in debug info.
    pub places: Places,
    pub split: Split,
}

codec!(struct Notes { said, root, places, split });

impl Notes {
    pub fn new(said: Said, env: &Env) -> Self {
        let root = env.root.to_string_lossy().into_owned().into();
        Self { said, root, places: Places::default(), split: Split::Whole }
    }
}
