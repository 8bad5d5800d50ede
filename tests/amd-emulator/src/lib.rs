//! An AMD GPU for tests. Preloaded into a program, this takes the place of `libhsa-runtime64` below AMD's real HIP
//! library. So HIP itself reads the code objects and lays out the arguments, and [`machine`] runs the machine code.
//!
//! `AMD_EMULATOR_CHIP` is `gfx942` or `gfx1100`, and `AMD_EMULATOR_OBJDUMP` names the `llvm-objdump` that decodes.
//!
//! It ends the process at an instruction that it does not know, and at any access outside an allocation. It has no
//! matrix instructions, no caches and no wait counts, so a pass is no proof on hardware.

mod hsa;
pub mod machine;

fn chip() -> &'static str {
    static CHIP: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("AMD_EMULATOR_CHIP").unwrap_or("gfx942".into()));
    &CHIP
}

/// gfx942 is of the ninth generation, whose wavefronts have 64 lanes.
fn is_gfx9() -> bool {
    chip().starts_with("gfx9")
}

/// A panic could not cross HIP's frames.
fn fail(problem: impl std::fmt::Display) -> ! {
    eprintln!("amd-emulator: {problem}");
    std::process::abort()
}
