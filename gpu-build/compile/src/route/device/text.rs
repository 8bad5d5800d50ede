//! Preprocessed text as the compilers are given it.

use formats::compact::{Compact, Places};
use model::digest::Blob;
use model::error::{Error, Verdict};

use crate::backend::messages::Said;
use crate::backend::nvcc::Nvcc;

pub(crate) struct Text {
    pub code: Blob,
    pub places: Places,
    /// Whether it is free of comments' lines and of paths.
    pub is_compact: bool,
}

impl Text {
    /// It stays as it is where the program could tell the difference.
    pub fn compact(preprocessed: &[u8], nvcc: &Nvcc) -> Self {
        let env = nvcc.services.env;
        let text = std::str::from_utf8(preprocessed).ok();
        let compact = text.and_then(|text| Compact::read(text, &|file| nvcc.file_macro(file)));
        let Some(Compact { text, mut places }) = compact else { return Self::exact(preprocessed) };
        let root = format!("{}{}", env.root.display(), std::path::MAIN_SEPARATOR);
        places.rename_files(&|name| {
            name.strip_prefix(&root).unwrap_or(name).trim_start_matches("./").to_owned()
        });
        Self { code: text.into_bytes().into(), places, is_compact: true }
    }

    pub fn exact(preprocessed: &[u8]) -> Self {
        Self { code: preprocessed.to_vec().into(), places: Places::default(), is_compact: false }
    }

    /// With the source's files and lines.
    pub fn restore(&self, said: &Said) -> Said {
        let warnings = said.warnings.iter().map(|warning| self.places.restore(warning));
        Said { warnings: warnings.collect(), log: said.log.clone() }
    }

    pub fn restore_error(&self, error: Error) -> Error {
        error.with_output(&|output| self.places.restore(output))
    }
}
