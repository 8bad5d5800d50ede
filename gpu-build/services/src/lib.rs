//! What a build needs from the machine: its variables and Cargo, job slots, the cache and the toolkit.
//!
//! Nothing here knows what is being built.
#![allow(missing_docs, reason = "it has no users outside gpu-build")]

pub mod cache;
pub mod code_page;
pub mod env;
pub mod files;
pub mod git;
pub mod jobs;
mod lock;
pub mod out_dir;
pub mod outer_cargo;
pub mod process;
pub mod scratch;
pub mod toolkit;
pub mod trace;
pub mod wrapper;

pub use lock::lock;
