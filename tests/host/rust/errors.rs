//! What fails the build of a crate, and what is said then.

use gpu_build_tests::harness::assert_has;

use super::{BUILD, SAXPY, with};
use crate::project::Project;

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn each_fault_is_named_with_its_cure() {
    let project = Project::with_kernel_crate("[features]\nwide = []");
    rustc_s_errors_arrive_whole(&project);
    what_a_gpu_cannot_run(&project);
    no_address_of_the_host_reaches_a_kernel(&project);
    both_sides_agree_on_a_type(&project);
    wrong_instances(&project);
    what_no_gpu_has_room_for(&project);
}

fn rustc_s_errors_arrive_whole(project: &Project) {
    let error = project.kernels("#[kernel]\nfn k(x: &[u8]) { let _: bool = x[0]; }").error(&BUILD);
    assert_has(error, &["error[E0308]", "k/src/lib.rs:3:32", "expected `bool`, found `u8`"]);
}

fn what_a_gpu_cannot_run(project: &Project) {
    let code = r#"
        #[inline(never)] fn grow(n: usize) -> usize { core::hint::black_box(vec![1; n]).len() }
        fn helper(n: usize) -> usize { grow(n) }
        #[kernel] fn allocates(mut y: Disjoint<usize>) { y.all_mine().for_each(|(i, y)| *y = helper(i)) }
        #[kernel] fn prints() { std::println!("hello") }
        #[kernel] fn spawns() { std::thread::spawn(|| ()); }
        #[kernel] fn waits() { let _ = std::time::Instant::now(); }
        #[kernel] unsafe fn assembles() { unsafe { core::arch::asm!("nop") } }
        unsafe extern "C" { fn from_c(); }
        #[kernel] unsafe fn calls_c() { unsafe { from_c() } }
        pub fn only_for_the_host() -> Vec<u8> { std::fs::read("a").unwrap() }
        #[kernel] fn innocent() { if !ON_GPU { only_for_the_host(); } }"#;
    let error = project.kernels(code).error(&BUILD);
    let parts = [
        "k/src/lib.rs:5: the kernel `allocates` allocates memory",
        "calls k::helper\n",
        "calls k::grow\n",
        "k/src/lib.rs:6: the kernel `prints` does input or output",
        "gpu_device::println!",
        "k/src/lib.rs:7: the kernel `spawns` uses the host's threads",
        "k/src/lib.rs:8: the kernel `waits` needs the operating system",
        "k/src/lib.rs:9: the kernel `assembles` uses instructions of the host's processor",
        "calls from_c",
    ];
    assert_has(&error, &parts);
    assert!(!error.contains("innocent"), "{error}");

    if cfg!(target_arch = "x86_64") {
        let code = "use std::arch::x86_64::*;
            #[kernel] unsafe fn simd(x: *mut f32) { unsafe { _mm_store_ps(x, _mm_rcp_ps(_mm_load_ps(x))) } }";
        assert_has(project.kernels(code).error(&BUILD), &["`simd`", "_mm_rcp_ps", "scalar-math"]);
    }
}

fn no_address_of_the_host_reaches_a_kernel(project: &Project) {
    let code = "
        #[derive(Clone, Copy)] pub struct Label { pub id: u8, text: Option<&'static str> }
        #[derive(Clone, Copy)] pub enum Step { Stop, Call([fn(); 2]) }
        #[derive(Clone, Copy)] pub struct Raw(*const u8);
        #[derive(Clone, Copy)] pub union Either { number: usize, reference: &'static u8 }
        #[kernel] fn by_value(label: Label) {}
        #[kernel] fn in_a_slice(steps: &[Step]) {}
        #[kernel] fn by_address(raw: Disjoint<(u8, Raw)>) {}
        #[kernel] fn hidden(either: Either) {}";
    let parts = [
        "k/src/lib.rs:7: the kernel `by_value` cannot take `label`: `Label.text",
        "is a reference or a function",
        "cannot take `steps`: `Step::Call",
        "is a raw pointer, which a safe launcher cannot vouch for",
        "cannot take `either`: `Either.reference",
    ];
    assert_has(project.kernels(code).error(&BUILD), &parts);

    let code = "#[derive(Clone, Copy)] struct Private(u8);\n#[kernel] fn k(_: Private) {}";
    assert_has(project.kernels(code).error(&BUILD), &["`k::Private`", "cannot name", "pub use"]);
}

fn both_sides_agree_on_a_type(project: &Project) {
    // The two have the same size and alignment.
    let code = r#"
        #[derive(Clone, Copy)] pub struct Outer(pub u8, Inner);
        #[derive(Clone, Copy)] struct Inner {
            #[cfg(feature = "wide")] count: f32,
            #[cfg(not(feature = "wide"))] count: u32,
        }
        #[kernel] fn k(_: &[Outer]) {}"#;
    let error = project.kernels(code).error(&with(&["cargo_features=wide"]));
    assert_has(error, &["disagree on `Outer`", "`Outer.1.count`", "f32", "u32", "same features"]);
    assert_has(project.error(&with(&["cargo_features=narrow"])), &["`narrow`"]);
}

fn wrong_instances(project: &Project) {
    project.kernels("#[kernel] pub fn k<T: Copy>(_: &[T]) {}\npub fn plain<T>() {}");
    let cases = [
        ("instances=k<{f32,String}>", "`String: Copy` is not satisfied"),
        ("instances=missing<f32>", "cannot find value `missing`"),
        ("instances=plain<f32>", "it is not a `#[kernel]` function"),
    ];
    for (setting, expected) in cases {
        assert_has(project.error(&with(&[setting])), &["instances(", expected]);
    }
}

fn what_no_gpu_has_room_for(project: &Project) {
    let cases = [
        ("#[kernel(block = (64, 32))] fn k() {}", "blocks of 2048 threads"),
        ("#[kernel] fn k(_: Shared<f32>, _: Shared<u8>) {}", "would overlap"),
        ("#[kernel] fn k(_: Shared<f32, 20000>) {}", "80000 bytes of shared memory"),
    ];
    for (code, expected) in cases {
        assert_has(
            project.kernels(code).error(&BUILD),
            &["k/src/lib.rs:2: the kernel `k`", expected],
        );
    }
}

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn wrong_settings_are_refused_before_anything_is_compiled() {
    let project = Project::with_kernel_crate("");
    project.write("k.cu", "").write("lib.rs", SAXPY);
    project.write("plain/Cargo.toml", "[package]\nname = 'plain'").write("plain/src/lib.rs", "");
    project.write("broken/Cargo.toml", "[package");
    let cases: [(&[&str], &str); 8] = [
        (&["rust_crate=nowhere"], "has no Cargo.toml"),
        (&["rust_crate=."], "it is this crate"),
        (&["rust_crate=plain"], "does not depend on gpu-device"),
        (&["rust_crate=broken"], "broken/Cargo.toml"),
        (&["rust_crate=k", "file=k.cu"], "a module by itself"),
        (&["rust_crate=k", "libnvvm="], "libNVVM cannot read"),
        (&["file=k.cu", "cargo_features=fast"], "cargo_features"),
        (&["file=lib.rs"], "rust_crate"),
    ];
    for (settings, expected) in cases {
        assert_has(project.error(&[&BUILD[..3], settings].concat()), &[expected]);
    }
}
