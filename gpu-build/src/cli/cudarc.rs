//! Tells whether cudarc's build script will accept this machine.
//!
//! The script takes its CUDA release from `CUDARC_CUDA_VERSION`, else from a `cuda-*` feature, else
//! from the first nvcc on `PATH`, whichever toolkit builds the kernels. It panics at a release that
//! it does not know. gpu-runtime cannot prevent that: a feature of its choosing would clash with an
//! application's own.

use model::target::Release;
use services::env::Env;
use services::process;
use services::toolkit::Toolkit;

/// The releases that cudarc 0.19.10 knows, which is the oldest cudarc that gpu-runtime accepts.
const KNOWN: [(u32, &[u32]); 3] =
    [(11, &[4, 5, 6, 7, 8]), (12, &[0, 1, 2, 3, 4, 5, 6, 8, 9]), (13, &[0, 1, 2, 3, 4])];
const VARIABLE: &str = "CUDARC_CUDA_VERSION";

/// In ascending order.
fn known() -> impl Iterator<Item = Release> {
    KNOWN
        .iter()
        .flat_map(|&(major, minors)| minors.iter().map(move |&minor| Release { major, minor }))
}

/// As the variable and the features spell it: 13.4 is 13040.
fn spelling(Release { major, minor }: Release) -> String {
    format!("{major}0{minor}0")
}

fn cure(toolkit: Option<Release>) -> String {
    let fitting = known().filter(|release| toolkit.is_none_or(|toolkit| *release <= toolkit));
    let version = fitting.last().or(known().next()).map(spelling).unwrap_or_default();
    format!("set {VARIABLE}={version}, or turn on cudarc's feature `cuda-{version}` in your crate")
}

pub(super) fn check(toolkit: Option<&Toolkit>, env: &Env) -> Result<String, String> {
    let toolkit = toolkit.map(|toolkit| toolkit.release);
    if let Some(value) = env.var_os(VARIABLE) {
        let value = value.to_string_lossy();
        if known().any(|release| spelling(release) == value) {
            return Ok(format!("{VARIABLE}={value}"));
        }
        return Err(format!(
            "its build script panics at {VARIABLE}={value}, unless a newer cudarc knows that. Unset it, or {}",
            cure(toolkit)
        ));
    }
    let nvcc = env.program("nvcc");
    let answer = nvcc.and_then(|nvcc| Some((process::query(&nvcc, &["--version"]).ok()?, nvcc)));
    let Some((banner, nvcc)) = answer else {
        let mut detail = "no nvcc on PATH answers, so it takes its newest bindings".to_owned();
        if toolkit.is_some_and(|toolkit| !known().any(|release| release == toolkit)) {
            detail += &format!(". If you put this toolkit on PATH, {}", cure(toolkit));
        }
        return Ok(detail);
    };
    let nvcc = nvcc.display();
    match release_as_cudarc_reads_it(&banner) {
        Some(release) if known().any(|known| known == release) => {
            Ok(format!("it takes its bindings for CUDA {release}, from {nvcc}"))
        }
        Some(release) => Err(format!(
            "its build script panics at CUDA {release}, which {nvcc} reports, unless a newer cudarc knows that. To avoid it, {}",
            cure(toolkit.or(Some(release)))
        )),
        None => Err(format!(
            "its build script panics, since the fourth line of `{nvcc} --version` names no release. To avoid it, {}",
            cure(toolkit)
        )),
    }
}

/// It reads the fourth line alone, so a wrapper that prints a line of its own defeats it.
fn release_as_cudarc_reads_it(banner: &str) -> Option<Release> {
    let phrase = banner.lines().nth(3)?.split(", ").nth(1)?;
    Release::parse(phrase.strip_prefix("release ")?)
}
