//! The code that comes of a crate says what its source does.

use gpu_build_tests::harness::assert_has;

use super::{BUILD, SAXPY, with};
use crate::project::{Built, Project};

/// The same test before and after a barrier tempts an optimiser to copy it into both branches.
const TRAPS: &str = "
use gpu_device::atomic::{Atomic, Ordering::*, System};

fn between(y: &mut u32, is_odd: bool, wait: impl Fn()) {
    if is_odd { *y += 1 }
    wait();
    if is_odd { *y *= 3 }
}
#[kernel]
fn direct(mut y: Disjoint<u32>) {
    if let Some((i, y)) = y.mine() { between(y, i % 2 == 1, barrier) }
}
#[kernel]
fn through_core(mut y: Disjoint<u32>) {
    if let Some((i, y)) = y.mine() { between(y, i % 2 == 1, || [()].into_iter().for_each(|()| barrier())) }
}
#[kernel]
fn atomics(x: &[Atomic<u32>], far: &[Atomic<u64, System>], std: &[std::sync::atomic::AtomicI32]) {
    x[0].fetch_add(1, Acquire);
    x[1].fetch_max(1, Release);
    far[0].fetch_or(1, Relaxed);
    let _ = far[1].compare_exchange(1, 2, AcqRel, Relaxed);
    std[0].fetch_min(1, SeqCst);
}
#[kernel]
fn wide(x: &[f32], mut y: Disjoint<f32, Chunks<4>>) {
    if let Some((first, y)) = y.mine() { vector::store(y, 0, vector::load::<_, 4>(x, first)) }
}
#[kernel]
fn remainder(by: f32, mut y: Disjoint<f32>) {
    if let Some((_, y)) = y.mine() { *y %= by }
}";

/// The PTX of one kernel.
pub(super) fn entry(built: &Built, name: &str) -> String {
    let ptx = built.text("k.sm_90.ptx");
    let (_, rest) = ptx.split_once(&format!(".entry {name}(")).unwrap();
    rest.split("\n}\n").next().unwrap().to_owned()
}

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn the_code_is_as_written_under_each_option() {
    let project = Project::with_kernel_crate("");
    // A profile of the user's would bring back the optimiser that copies barriers.
    let profiles = "[profile.release.package.k]\nopt-level = 3\n[build]\nrustflags = ['-O']";
    project.write(".cargo/config.toml", profiles).kernels(&format!("{SAXPY}{TRAPS}"));
    barriers_atomics_and_remainders(&project);
    options(&project);
    super::speed::check(&project);
    if cfg!(all(has_hip, has_llvm_tools)) {
        amd(&project);
    }
}

fn barriers_atomics_and_remainders(project: &Project) {
    let built = project.build(&with(&["keep"]));
    for name in ["direct", "through_core"] {
        assert_eq!(entry(&built, name).matches("barrier.sync").count(), 1, "{name}");
    }
    let atomics = [
        "atom.acquire.gpu.global.add.u32",
        "atom.release.gpu.global.max.u32",
        "atom.relaxed.sys.global.or.b64",
        "atom.acq_rel.sys.global.cas.b64",
        "fence.sc.sys; atom.acq_rel.sys.global.min.s32",
    ];
    assert_has(entry(&built, "atomics"), &atomics);
    assert_has(entry(&built, "wide"), &["ld.global.nc.v", "st.global.v"]);
    let optimised = built.intermediate("k.sm_90.optimized.ll");
    assert!(!optimised.contains(" frem "));
    assert_has(built.intermediate("k.sm_90.linked.ll"), &["@__nv_fmodf("]);
}

fn options(project: &Project) {
    project.kernels(SAXPY);
    let saxpy = |setting| entry(&project.build(&with(&[setting])), "saxpy");
    assert_has(saxpy("max_jobs=1"), &["ld.global.nc", "fma.rn.f32"]);
    assert!(!saxpy("flag=--fmad=false").contains("fma"));
    assert_has(saxpy("ftz"), &["fma.rn.ftz.f32"]);
    for setting in ["line_info", "device_debug"] {
        let built = project.build(&with(&[setting]));
        assert_has(built.text("k.sm_90.ptx").replace(r"\\", "/"), &[".loc\t", "k/src/lib.rs\""]);
    }
    let everywhere = project.build(&["module=k", "rust_crate=k"]);
    assert_has(everywhere.objects("k"), &["sm_75", "sm_90"]);
    assert_eq!(
        everywhere.objects("k").contains("sm_120"),
        crate::project::real_release() >= (12, 8)
    );
}

/// `tests/amd` builds and runs the kernels that AMD can have.
fn amd(project: &Project) {
    project.kernels(r#"#[kernel] unsafe fn k() { unsafe { ptx!("membar.gl;") } }"#);
    let error = project.error(&[&["archs=gfx90a"], &BUILD[2..]].concat());
    assert_has(error, &["`k`", "has inline PTX", "nvidia_arch()"]);
}
