//! In `gpu-runtime`, only `cuda/driver` and `hip` call a driver, and few other files name a back end.

use crate::source::Source;

/// Words that lead to the driver, besides the names of its own functions.
const WAYS_TO_THE_DRIVER: &[&str] = &[
    // These reach its functions without cudarc's safe types.
    "libloading",
    "extern",
    "culib",
    "result",
    // These give the handles that its functions take.
    "cu_ctx",
    "cu_device",
    "cu_event",
    "cu_stream",
    // These are cudarc's safe calls on contexts and streams.
    "bind_to_thread",
    "compute_capability",
    "fork",
    "load_module",
    "launch_builder",
    "new_event",
    "new_stream",
    "synchronize",
    "wait",
];

fn driver_calls(source: &Source) -> Vec<String> {
    let is_driver_function = |word: &str| {
        word.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    source
        .words()
        .filter(|word| is_driver_function(word) || WAYS_TO_THE_DRIVER.contains(word))
        .map(|word| format!("{}: {word}", source.path))
        .collect()
}

#[test]
fn only_the_driver_module_calls_the_driver() {
    let mut sources = Source::all_in("gpu-runtime");
    sources.retain(|source| {
        !source.path.starts_with("cuda/driver/") && !source.path.starts_with("hip/")
    });
    let mut calls: Vec<_> = sources.iter().flat_map(driver_calls).collect();
    // The crate has a function of its own with that name, which each back end provides.
    let with_own = ["lib.rs", "backend.rs", "transfer.rs", "cuda/backend.rs"];
    calls.retain(|call| {
        call.strip_suffix(": synchronize").is_none_or(|file| !with_own.contains(&file))
    });
    assert!(calls.is_empty(), "these belong in `cuda/driver`: {calls:#?}");
}

#[test]
fn only_two_files_reach_past_the_trait_of_the_back_ends() {
    let mut sources = Source::all_in("gpu-runtime");
    let back_end = |path: &[String]| {
        path.first().filter(|name| ["cuda", "hip"].contains(&name.as_str())).cloned()
    };
    sources.retain(|source| {
        source.imports().iter().any(|import| {
            back_end(import).is_some_and(|other| Some(other) != back_end(&source.module))
        })
    });
    let mut paths = Vec::from_iter(sources.iter().map(|source| &source.path));
    paths.sort();
    assert_eq!(paths, ["argument/vendors.rs", "launch/cuda_handle.rs"]);
}

#[test]
fn a_call_of_the_driver_is_found() {
    let found = |code| driver_calls(&Source::new("global.rs", code)).len();
    assert_eq!(found("// Calls cuInit.\nuse cudarc::driver::sys::CUresult;"), 0);
    assert_eq!(found("unsafe { sys::cuCtxSynchronize() }"), 1);
    assert_eq!(found("use cudarc::driver::{CudaStream, result};"), 1);
    assert_eq!(found("context.bind_to_thread()?;"), 1);
}
