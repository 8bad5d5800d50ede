//! Turns planned modules and libraries into objects, and objects into what is embedded or linked.
//!
//! | Part | Job |
//! |---|---|
//! | [`lang`], [`library`], [`package`] | Each language; host code; the images of a module |
//! | `route` | The steps that several languages share |
//! | `language` | The one trait that a language implements |
//! | `backend`, [`editor`] | One tool each: nvcc, ptxas, nvlink, fatbinary, clang, LLVM and libNVVM; clangd |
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
pub mod package;
mod route;
mod unit;

pub use backend::messages::{Said, component_hint};
pub use context::Services;
pub use language::{Language, Objects, Output};
pub use unit::cost_of;
