//! Shortcut: compile preprocessed text without its blank lines, line numbers and folders. The cache then
//! finds the result after an edit to comments, and in another checkout.

use formats::cpp::compact::Compact;
use formats::cpp::places::Places;
use model::digest::Blob;
use model::error::{Error, Verdict};

use crate::backend::messages::Diagnostics;
use crate::nvcc::driver::Nvcc;

/// Preprocessed text as a compiler is given it.
pub(crate) struct Text {
    pub code: Blob,
    pub places: Places,
    pub is_compact: bool,
}

impl Text {
    pub fn compact(preprocessed: &[u8], nvcc: &Nvcc) -> Result<Self, &'static str> {
        let env = nvcc.services.env;
        let text = std::str::from_utf8(preprocessed).map_err(|_| "its code is not UTF-8")?;
        let compact = Compact::read(text, &|file| nvcc.file_macro(file));
        let Compact { text, mut places } =
            compact.ok_or("its code asks for its own line or file")?;
        let root = format!("{}{}", env.root.display(), std::path::MAIN_SEPARATOR);
        places.rename_files(&|name| {
            name.strip_prefix(&root).unwrap_or(name).trim_start_matches("./").to_owned()
        });
        Ok(Self { code: text.into_bytes().into(), places, is_compact: true })
    }

    pub fn exact(preprocessed: &[u8]) -> Self {
        Self { code: preprocessed.to_vec().into(), places: Places::default(), is_compact: false }
    }

    /// Puts the source's files and lines into a compiler's messages.
    pub fn restore(&self, diagnostics: &Diagnostics) -> Diagnostics {
        let warnings = diagnostics.warnings.iter().map(|warning| self.places.restore(warning));
        Diagnostics { warnings: warnings.collect(), log: diagnostics.log.clone() }
    }

    pub fn restore_error(&self, error: Error) -> Error {
        error.with_output(&|output| self.places.restore(output))
    }
}
