//! A test harness in which a test that cannot run here shows as ignored, never as passed.

use std::sync::Arc;

use gpu_runtime::cudarc::driver::CudaStream;
use libtest_mimic::{Arguments, Trial};

/// What a test returns.
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A test on the default stream of GPU 0.
pub type GpuTest = fn(&Arc<CudaStream>) -> Outcome;

/// What a test needs of the GPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// Any GPU.
    Any,
    /// This major compute capability or a later one.
    AtLeast(i32),
    /// This major compute capability.
    Exactly(i32),
    /// Any GPU, and a tool that this build found or did not.
    Tool(bool),
}

/// Lists functions as tests, each with what it needs if that is more than a GPU.
#[macro_export]
macro_rules! gpu_tests {
    ($($test:ident $(: $needs:expr)?),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            use $crate::harness::{Needs::*, gpu_trial};
            let module = module_path!().rsplit("::").next().unwrap();
            vec![$({
                let name = format!("{module}::{}", stringify!($test));
                let stated = [$($needs)?];
                gpu_trial(name, stated.first().copied().unwrap_or(Any), $test)
            }),*]
        }
    };
}

/// The major compute capability of the first GPU, if there is one.
fn gpu_generation() -> Option<i32> {
    let context = gpu_runtime::context(0).ok()?;
    let (major, _) = context.compute_capability().ok()?;
    Some(major)
}

fn gpu_is_required() -> bool {
    let variable = std::env::var_os("GPU_BUILD_REQUIRE_GPU");
    variable.is_some_and(|value| !value.is_empty() && value != "0")
}

/// Without a GPU it is ignored, unless `GPU_BUILD_REQUIRE_GPU` is set; then it fails.
pub fn gpu_trial(name: String, needs: Needs, test: GpuTest) -> Trial {
    let is_ignored = match (gpu_generation(), needs) {
        (_, Needs::Tool(false)) => true,
        (None, _) => !gpu_is_required(),
        (Some(_), Needs::Any | Needs::Tool(true)) => false,
        (Some(major), Needs::AtLeast(lowest)) => major < lowest,
        (Some(major), Needs::Exactly(only)) => major != only,
    };
    let run = move || {
        let stream = gpu_runtime::context(0)?.default_stream();
        test(&stream)?;
        Ok(stream.context().synchronize()?)
    };
    Trial::test(name, run).with_kind("gpu").with_ignored_flag(is_ignored)
}

/// Stands for a file of tests whose kernels need a tool that this build lacks.
pub fn not_built(name: &str) -> Vec<Trial> {
    vec![gpu_trial(name.to_owned(), Needs::Tool(false), |_| Err("its tool is missing".into()))]
}

/// Runs the tests one at a time: a graph capture forbids what other threads would do.
pub fn main(trials: impl IntoIterator<Item = Vec<Trial>>) -> std::process::ExitCode {
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials.into_iter().flatten().collect()).exit_code()
}

/// Fails unless the text has every one of the parts.
#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
