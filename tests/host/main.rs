//! Tests that need a toolkit and no GPU.

mod amd;
mod cache;
mod command;
mod compilers;
mod docs;
mod downstream;
mod errors;
#[cfg(target_os = "linux")]
mod faults;
mod generated;
mod inputs;
mod ir;
mod layouts;
mod linking;
#[cfg(all(has_llvm, target_os = "linux"))]
mod llvm;
mod mlir;
mod prebuilt;
mod project;
mod readers;
mod rebuilds;
mod selection;
mod snapshots;
mod split;
mod targets;
#[cfg(unix)]
mod toolkits;
