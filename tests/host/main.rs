//! Tests that need a toolkit and no GPU.

mod amd;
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
mod targets;
#[cfg(unix)]
mod toolkits;
