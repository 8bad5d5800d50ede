//! Tests that need a toolkit and no GPU.

#[cfg(unix)]
mod amd;
mod cache;
#[cfg(unix)]
mod choices;
mod command;
mod compilers;
mod contracts;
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
#[cfg(target_os = "linux")]
mod host_link;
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
mod names;
mod optix;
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
mod tile;
#[cfg(unix)]
mod toolkits;
#[cfg(target_os = "linux")]
mod traced;
#[cfg(unix)]
mod triton;
#[cfg(unix)]
mod triton_files;
mod tutorial;
mod types;
mod users_files;
#[cfg(windows)]
mod windows;
