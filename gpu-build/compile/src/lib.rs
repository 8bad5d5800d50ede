//! Turns planned modules and libraries into objects, and objects into what is embedded or linked.
//!
//! | Part | Job |
//! |---|---|
//! | [`lang`], [`library`], [`package`] | Each language; host code; the images of a module |
//! | `nvcc`, `route` | All that knows nvcc; the steps that several languages share |
//! | `language` | The one trait that a language implements |
//! | `backend`, [`editor`] | One tool each: ptxas, nvlink, fatbinary, clang, LLVM and libNVVM; clangd |
//! | `unit`, `context` | What a tool is given: a source, and the services |
//!
//! A part imports only from the rows below its own.
#![allow(missing_docs, reason = "it has no users outside gpu-build")]

mod backend;
mod context;
pub mod editor;
pub mod lang;
mod language;
pub mod library;
mod nvcc;
pub mod package;
mod route;
mod unit;

pub use backend::messages::{Diagnostics, component_hint};
pub use context::Services;
pub use language::{Language, Objects, Output};
pub use unit::cost_of;

/// The readers of nvcc's and NVRTC's output, for the fuzzer.
pub mod readers {
    pub use crate::lang::cuda::nvrtc::prune::without_unused_constants;
    pub use crate::nvcc::shortcuts::lowered::syntax::Lowered;
    pub use crate::nvcc::shortcuts::lowered::{FrontEndRun, read as read_lowered};
    pub use crate::nvcc::shortcuts::pieces::cut;
    pub use crate::nvcc::shortcuts::split::join::join;
    pub use crate::nvcc::shortcuts::split::parts::{Definitions, Share};
    pub use crate::nvcc::shortcuts::unbuilt::declarations;
}
