//! Records which machine the crate is compiled for. Outside a build script, Cargo is not there to say.
#![expect(clippy::disallowed_methods, reason = "`Env` is the library's door, not this script's")]

fn main() {
    let triple = std::env::var("TARGET").unwrap_or_default();
    println!("cargo::rustc-env=GPU_BUILD_OWN_TRIPLE={triple}");
    println!("cargo::rerun-if-changed=build.rs");
}
