//! Links for another processor.

use crate::{Result, cargo, run, target_dir, the_command};

/// It needs `rustup target add aarch64-unknown-linux-gnu`, and Debian's g++-aarch64-linux-gnu.
pub fn cross() -> Result {
    const TRIPLE: &str = "aarch64-unknown-linux-gnu";
    const EM_AARCH64: [u8; 2] = 183u16.to_le_bytes();
    let mut build = cargo("build");
    build.args(["--package", "saxpy", "--package", "linking", "--target", TRIPLE]);
    run(build.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc"))?;
    let program = target_dir().join(TRIPLE).join("debug/saxpy");
    let elf = std::fs::read(&program)?;
    // These two bytes of an ELF header name the processor.
    if elf.get(18..20) != Some(&EM_AARCH64) {
        return Err(format!("{} is not for aarch64", program.display()).into());
    }
    run(the_command(&["inspect"]).arg(program))
}
