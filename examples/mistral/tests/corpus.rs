//! The kernels of real templates get launchers with no setter for them.
#![cfg(feature = "corpus")]

const GENERATED: &str = include_str!(concat!(env!("OUT_DIR"), "/gpu-build/corpus.rs"));

#[test]
fn nearly_every_kernel_has_a_launcher() {
    let modules = mistral::corpus::MODULES;
    let kernels: usize = modules.iter().map(|module| module.kernels().len()).sum();
    // A kernel without a launcher of its own has a numbered table, which its module names once. A
    // generic launcher names it from a module further in.
    let numbered = GENERATED.matches("mod __kernel_").count();
    let missing = numbered - GENERATED.matches("super::__kernel_").count();
    println!(
        "{} of {kernels} kernels in {} files have a launcher",
        kernels - missing,
        modules.len()
    );
    assert_eq!(modules.len(), 26);
    assert!(missing * 20 <= kernels);
}
