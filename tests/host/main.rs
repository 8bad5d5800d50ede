//! Tests that need a toolkit and no GPU.

mod downstream;
mod errors;
mod generated;
mod inputs;
mod layouts;
mod project;
mod rebuilds;
mod snapshots;
mod targets;
#[cfg(unix)]
mod toolkits;
