//! The harness, under the names that the files shared with `tests/gpu` use.

pub use amd_tests::kernels::{features, random};
use gpu_runtime::hip;
use libtest_mimic::Trial;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
pub type Stream = std::sync::Arc<hip::Stream>;

/// Lists functions as tests. `: emulator` marks one whose outcome on hardware would be up to chance.
macro_rules! gpu_tests {
    ($($test:ident $(: $only:ident)?),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().rsplit("::").next().unwrap();
            vec![$($crate::vendor::trial(
                format!("{module}::{}", stringify!($test)),
                stringify!($($only)?) == "emulator",
                $test,
            )),*]
        }
    };
}
pub(crate) use gpu_tests;

/// Without a GPU the test is ignored, unless `GPU_BUILD_REQUIRE_GPU` is set; then it fails.
pub fn trial(name: String, needs_emulator: bool, test: fn(&Stream) -> Outcome) -> Trial {
    let is_set = |variable| std::env::var_os(variable).is_some();
    let has_gpu = is_set("GPU_BUILD_REQUIRE_GPU") || hip::context(0).is_ok();
    let can_run = has_gpu && (is_set("AMD_EMULATOR_CHIP") || !needs_emulator);
    let run = move || Ok(test(&hip::context(0)?.default_stream())?);
    Trial::test(name, run).with_kind("amd").with_ignored_flag(!can_run)
}

/// Fails unless the text has every one of the parts.
#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
