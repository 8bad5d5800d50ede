//! Tests that need a toolkit and no GPU.

mod amd;
mod cache;
mod command;
mod compilers;
#[cfg(unix)]
mod cudarc;
#[cfg(target_os = "linux")]
mod declarations;
mod differential;
#[cfg(target_os = "linux")]
mod distributed;
mod docs;
#[cfg(target_os = "linux")]
mod doubts;
mod downstream;
mod editor;
mod errors;
#[cfg(target_os = "linux")]
mod faults;
mod flags;
mod generated;
#[cfg(unix)]
mod git;
mod inputs;
mod inspect;
mod ir;
mod layouts;
mod levers;
mod linking;
#[cfg(all(has_llvm, target_os = "linux"))]
mod llvm;
#[cfg(unix)]
mod lowered;
#[path = "../bench/src/machine_code.rs"]
mod machine_code;
mod mlir;
#[cfg(target_os = "linux")]
mod plain;
mod prebuilt;
mod project;
mod readers;
mod rebuilds;
mod rust;
#[cfg(unix)]
mod script;
mod selection;
#[cfg(target_os = "linux")]
mod shared;
mod shortcuts;
mod snapshots;
mod split;
#[cfg(unix)]
mod stale;
mod targets;
mod templates;
#[cfg(unix)]
mod toolkits;
#[cfg(target_os = "linux")]
mod traced;
mod triton;
mod tutorial;
mod types;
mod users_files;
