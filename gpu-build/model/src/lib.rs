//! The data that the stages of gpu-build exchange: targets, plans, interfaces, objects and errors.
//!
//! This is the lowest layer. It imports nothing of ours, reads no file and starts no process.
#![allow(missing_docs, reason = "it has no users outside gpu-build")]

pub mod amd;
pub mod binary;
pub mod codec;
pub mod compiled;
pub mod contract;
pub mod digest;
pub mod error;
pub mod generic;
pub mod inputs;
pub mod interface;
pub mod language;
pub mod library;
pub mod macros;
pub mod options;
pub mod paths;
pub mod plan;
pub mod rust_crate;
pub mod target;
pub mod text;
pub mod types;
