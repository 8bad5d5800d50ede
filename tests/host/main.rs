//! Tests that need a toolkit and no GPU.

mod amd;
mod cache;
mod compilers;
mod downstream;
mod errors;
mod generated;
mod inputs;
mod ir;
mod layouts;
mod mlir;
mod project;
mod rebuilds;
mod selection;
mod snapshots;
mod split;
mod targets;
#[cfg(unix)]
mod toolkits;
