//! A source's language, from its extension.

use std::path::Path;

use crate::target::list;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Cuda,
    Ptx,
    Cubin,
    Fatbin,
    LlvmIr,
    Mlir,
    Hip,
    /// Host code, for a library.
    Cpp,
    C,
    /// For custom targets alone.
    Other,
}

/// The extensions that `dir` picks up.
const SCANNED: [(&str, Language); 8] = [
    ("cu", Language::Cuda),
    ("ptx", Language::Ptx),
    ("cubin", Language::Cubin),
    ("fatbin", Language::Fatbin),
    ("ll", Language::LlvmIr),
    ("bc", Language::LlvmIr),
    ("mlir", Language::Mlir),
    ("hip", Language::Hip),
];

/// Sources only when named.
const HEADERS: [&str; 3] = ["cuh", "h", "hpp"];

impl Language {
    fn extension(path: &Path) -> String {
        path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub(super) fn scanned(path: &Path) -> Option<Self> {
        let extension = Self::extension(path);
        SCANNED.iter().find(|(known, _)| *known == extension).map(|(_, language)| *language)
    }

    pub(super) fn named(path: &Path) -> Self {
        let header = HEADERS.contains(&Self::extension(path).as_str()).then_some(Self::Cuda);
        Self::scanned(path).or(header).unwrap_or(Self::Other)
    }

    pub(super) fn of_host(path: &Path) -> Option<Self> {
        match Self::extension(path).as_str() {
            "cu" => Some(Self::Cuda),
            "cpp" | "cc" | "cxx" => Some(Self::Cpp),
            "c" => Some(Self::C),
            _ => None,
        }
    }

    pub fn has_host_code(self) -> bool {
        matches!(self, Self::Cuda | Self::Cpp | Self::C)
    }

    pub fn scanned_extensions() -> String {
        list(SCANNED.iter().map(|(extension, _)| format!(".{extension}")))
    }

    /// Whether its targets were chosen when it was made.
    pub fn is_ready_made(self) -> bool {
        matches!(self, Self::Cubin | Self::Fatbin)
    }

    pub fn has_targets(self) -> bool {
        !self.is_ready_made() && self != Self::Other
    }

    pub fn is_ir(self) -> bool {
        matches!(self, Self::LlvmIr | Self::Mlir)
    }
}
