//! In `gpu-runtime`, only the `driver` module calls the driver.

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
    sources.retain(|source| !source.path.starts_with("driver/"));
    let mut calls: Vec<_> = sources.iter().flat_map(driver_calls).collect();
    // The crate's root exports the module's own function of that name.
    calls.retain(|call| call != "lib.rs: synchronize");
    assert!(calls.is_empty(), "these belong in `driver`: {calls:#?}");
}

#[test]
fn a_call_of_the_driver_is_found() {
    let found = |code| driver_calls(&Source::new("global.rs", code)).len();
    assert_eq!(found("// Calls cuInit.\nuse cudarc::driver::sys::CUresult;"), 0);
    assert_eq!(found("unsafe { sys::cuCtxSynchronize() }"), 1);
    assert_eq!(found("use cudarc::driver::{CudaStream, result};"), 1);
    assert_eq!(found("context.bind_to_thread()?;"), 1);
}
