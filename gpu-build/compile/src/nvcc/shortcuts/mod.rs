//! The ways to do less work than whole nvcc would, one in each file. `policy` decides among them.
//!
//! None changes what a source means. A function here that gives an `Err` with a `&str` did not take its
//! shortcut, and the text says why for the report.

pub(super) mod compact;
pub(crate) mod lowered;
pub(crate) mod pieces;
mod policy;
pub(super) mod shared_targets;
pub(crate) mod split;
pub(super) mod steps;
pub(crate) mod unbuilt;

pub(crate) use policy::{Output, Shortcut, Shortcuts};
